#include "units/membership/live/data_disk.hpp"

#include <algorithm>

#include "supervisor/host/mount_table.hpp"
#include "units/facts/facts.hpp"

namespace blackstart::membership {
namespace {

// With links followed, and a slash at its end.
std::string real_folder(const Path& folder) {
    std::error_code error;
    const Path real = std::filesystem::weakly_canonical(folder, error);
    return ((error ? folder : real) / "").native();
}

}  // namespace

std::optional<Path> missing_mount(const Path& folder, const Path& fstab, const Path& mounts) {
    const auto mounted = host::read_mount_table(mounts);
    for (const host::MountEntry& wanted : host::read_mount_table(fstab)) {
        if (!wanted.point.starts_with('/')) continue;  // swap
        const std::string point = real_folder(wanted.point);
        if (point == "/" || !real_folder(folder).starts_with(point)) continue;
        const auto is_it = [&](const host::MountEntry& entry) { return entry.point + "/" == point; };
        if (std::none_of(mounted.begin(), mounted.end(), is_it)) return wanted.point;
    }
    return std::nullopt;
}

std::string wait_for_data_disk(io::Loop& loop, io::Reporter& reporter, const Paths& paths) {
    const auto missing = [&] { return missing_mount(paths.data, "/etc/fstab", "/proc/self/mounts"); };
    const auto point = path_exists(fact_path<Enrolment>(paths)) ? std::nullopt : missing();
    if (!point) return "";
    reporter.report(
        fmt::format("{} is in /etc/fstab but is not mounted, so this node neither founds nor joins a cluster; mount "
                    "it, or take it out of /etc/fstab, and restart blackstart",
                    *point));
    io::Timer check(loop);
    check.repeat(1s, [&] {
        if (!missing()) loop.stop();
    });
    loop.run();
    // The supervisor still watches the folders beneath it.
    return fmt::format("{} was not mounted when blackstart started; restart blackstart", *point);
}

}  // namespace blackstart::membership
