#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>

#include "supervisor/base/result.hpp"

namespace blackstart {

// A PID is reused; together with these it is not.
struct ProcessIdentity {
    pid_t pid = 0;
    uint64_t start_ticks = 0;
    std::string boot{};

    bool operator==(const ProcessIdentity&) const = default;
};

Result<ProcessIdentity> identify_process(pid_t pid);

bool is_running(pid_t pid);  // a zombie is not
pid_t parent_of(pid_t pid);  // 0 where it is gone

// The kernel's boot id, and when PID 1 started: a container boots many times under one kernel.
const std::string& this_boot();

}  // namespace blackstart
