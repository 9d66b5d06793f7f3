#include "supervisor/process/identity.hpp"

#include "supervisor/base/files.hpp"
#include "supervisor/base/text.hpp"

namespace blackstart {
namespace {

struct ProcessStat {
    bool running = false;
    uint64_t start_ticks = 0;
    pid_t parent = 0;
};

Result<ProcessStat> read_stat(pid_t pid) {
    const std::string stat = TRY(read_file(fmt::format("/proc/{}/stat", pid)));
    // The second field is the program's name, which may hold anything; these count from the third.
    constexpr size_t state = 0, parent = 1, threads = 17, start_time = 19;
    const Strings fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    const auto ticks = fields.size() > start_time ? parse_integer<uint64_t>(fields[start_time]) : std::nullopt;
    if (!ticks) return fail("/proc/{}/stat holds no start time", pid);
    // The state is that of the first thread, which others may outlive.
    const bool dead = fields[state] == "Z" || fields[state] == "X";
    return ProcessStat{!dead || parse_integer<int>(fields[threads]).value_or(0) > 1, *ticks,
                       parse_integer<pid_t>(fields[parent]).value_or(0)};
}

Result<uint64_t> start_ticks_of(pid_t pid) {
    return TRY(read_stat(pid)).start_ticks;
}

}  // namespace

Result<ProcessIdentity> identify_process(pid_t pid) {
    return start_ticks_of(pid).map([&](uint64_t ticks) { return ProcessIdentity{pid, ticks, this_boot()}; });
}

bool is_running(pid_t pid) {
    return read_stat(pid).value_or(ProcessStat{}).running;
}

pid_t parent_of(pid_t pid) {
    return read_stat(pid).value_or(ProcessStat{}).parent;
}

const std::string& this_boot() {
    static const std::string boot = fmt::format(
        "{}/{}", trim(read_file("/proc/sys/kernel/random/boot_id").value_or("")), start_ticks_of(1).value_or(0));
    return boot;
}

}  // namespace blackstart
