#pragma once

#include <cstddef>

namespace blackstart {

// Lifts this process's soft limit on descriptors, commonly 1,024, to the hard one. Returns the limit.
size_t raise_descriptor_limit();

// For programs that we run, as some use select(). Safe between fork and exec. False where it was never raised.
bool restore_descriptor_limit();

}  // namespace blackstart
