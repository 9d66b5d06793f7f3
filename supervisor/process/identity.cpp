#include "supervisor/process/identity.hpp"

#include <algorithm>
#include <array>

#include "supervisor/base/files.hpp"
#include "supervisor/base/text.hpp"

namespace blackstart {

std::optional<ProcessStat> parse_process_stat(std::string_view line) {
    // The second field is the program's name, which may hold anything; these count from the third.
    constexpr size_t state = 0, parent = 1, threads = 17, start_time = 19;
    std::array<std::string_view, start_time + 1> fields;
    line.remove_prefix(line.rfind(')') + 1);
    for (std::string_view& field : fields) {
        line.remove_prefix(std::min<size_t>(1, line.size()));
        field = line.substr(0, line.find(' '));
        line.remove_prefix(field.size());
    }
    const auto ticks = parse_integer<uint64_t>(fields[start_time]);
    if (!ticks) return std::nullopt;
    // The state is that of the first thread, which others may outlive.
    const bool dead = fields[state] == "Z" || fields[state] == "X";
    return ProcessStat{!dead || parse_integer<int>(fields[threads]).value_or(0) > 1, *ticks,
                       parse_integer<pid_t>(fields[parent]).value_or(0)};
}

Result<ProcessStat> read_process_stat(pid_t pid) {
    const auto stat = parse_process_stat(TRY(read_file(fmt::format("/proc/{}/stat", pid))));
    if (!stat) return fail("/proc/{}/stat holds no start time", pid);
    return *stat;
}

Result<ProcessIdentity> identify_process(pid_t pid) {
    const ProcessStat stat = TRY(read_process_stat(pid));
    return ProcessIdentity{pid, stat.start_ticks, this_boot()};
}

bool is_running(pid_t pid) {
    return read_process_stat(pid).value_or(ProcessStat{}).running;
}

pid_t parent_of(pid_t pid) {
    return read_process_stat(pid).value_or(ProcessStat{}).parent;
}

const std::string& this_boot() {
    static const std::string boot =
        fmt::format("{}/{}", trim(read_file("/proc/sys/kernel/random/boot_id").value_or("")),
                    read_process_stat(1).value_or(ProcessStat{}).start_ticks);
    return boot;
}

}  // namespace blackstart
