#pragma once

#include <malloc.h>

#include "supervisor/io/loop.hpp"

namespace blackstart::io {

// Gives freed memory back to the kernel now and then. By itself, glibc keeps all that lies below a block in use, so a
// process that runs for months would stay as large as its boot or its worst outage made it.
class HeapTrimmer {
public:
    explicit HeapTrimmer(Loop& loop) : timer_(loop) {
        ::mallopt(M_ARENA_MAX, 1);  // the top of a thread's own arena is never trimmed
        timer_.repeat(30s, [] { ::malloc_trim(0); });
    }

private:
    Timer timer_;
};

}  // namespace blackstart::io
