#pragma once

#include <string>

#include "supervisor/base/files.hpp"

namespace blackstart {

// A record that lacks only its process. A child completes and stores it before it runs its program, and while it
// still shares the run folder's lock: so the next supervisor finds it, whenever this one dies.
struct SelfRecord {
    Path draft{}, file{};
    std::string other_fields{};  // the JSON object, less its opening brace

    // Makes system calls only. A failure shows when the supervisor stores the same record.
    void store() const;
};

}  // namespace blackstart
