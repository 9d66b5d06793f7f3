#pragma once

#include <sys/types.h>

#include "supervisor/base/time.hpp"

namespace blackstart {

// Lets the kernel wake each thread of that process up to so much late, so that its timers fall together. A wait for
// input still ends at once. It takes CAP_SYS_NICE, and without that nothing changes.
void set_timer_slack(pid_t pid, Duration slack);

}  // namespace blackstart
