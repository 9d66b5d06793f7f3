#include "supervisor/process/timer_slack.hpp"

#include "supervisor/base/files.hpp"

namespace blackstart {

// A later thread inherits it. The file is not in the folder `task`, but each thread has a folder of its own too.
void set_timer_slack(pid_t pid, Duration slack) {
    for (const Path& thread : list_folder(fmt::format("/proc/{}/task", pid)).value_or(std::vector<Path>{}))
        (void)write_in_place("/proc" / thread.filename() / "timerslack_ns", std::to_string(slack / 1ns));
}

}  // namespace blackstart
