#include "units/clients/containerd/set_aside.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>

#include "supervisor/base/fd.hpp"
#include "supervisor/host/mount_table.hpp"
#include "supervisor/process/identity.hpp"
#include "units/clients/containerd/pod_processes.hpp"
#include "units/facts/stored.hpp"

namespace blackstart::containerd {
namespace {

constexpr const char* set_aside_record = "why.json";

Path unfinished_folder(const Instance& instance) {
    return instance.root / "set-aside.part";
}

std::optional<SetAside> record_in(const Path& folder) {
    const auto record = read_file(folder / set_aside_record).and_then(decode_fact<SetAside>);
    return record ? std::optional(*record) : std::nullopt;
}

Result<> check_no_mounts_within(const Path& folder) {
    std::error_code ignored;
    const std::string prefix = (std::filesystem::weakly_canonical(folder, ignored) / "").native();
    for (const auto& mount : host::read_mount_table("/proc/self/mounts")) {
        if (mount.point.starts_with(prefix)) return fail("{} is a mount within it; unmount that", mount.point);
    }
    return {};
}

Result<> remove_all_of(const Path& path) {
    std::error_code error;
    std::filesystem::remove_all(path, error);
    if (error) return Failure({fmt::format("remove {}: {}", path, error.message()), error.value()});
    return {};
}

}  // namespace

std::optional<SetAside> last_set_aside(const Instance& instance) {
    return record_in(set_aside_folder(instance));
}

std::optional<SetAside> unfinished_set_aside(const Instance& instance) {
    return record_in(unfinished_folder(instance));
}

Result<> may_set_aside(const Instance& instance) {
    const auto processes = pod_processes(instance.socket);
    const auto is_container = [](const Process& process) { return process.role != Process::Role::shim; };
    if (std::any_of(processes.begin(), processes.end(), is_container)) {
        return fail("containers run from it; reboot the node, and it is mended then");
    }
    if (const auto last = last_set_aside(instance); last && last->boot == this_boot()) {
        return fail("that was done once since the node booted; check the disk, and reboot");
    }
    return check_no_mounts_within(instance.root);
}

Result<> set_root_aside(const Instance& instance, const std::string& reason) {
    TRY(may_set_aside(instance));
    const Fd database(::open(instance.database().c_str(), O_RDONLY | O_CLOEXEC));
    if (database && ::flock(database.get(), LOCK_EX | LOCK_NB) != 0) return fail("another containerd uses it");

    const Path copy = set_aside_folder(instance), unfinished = unfinished_folder(instance);
    TRY(remove_all_of(copy));
    TRY(make_folders(unfinished, 0700));  // its layers hold set-uid programs
    TRY(write_file(unfinished / set_aside_record, encode_stored(SetAside{reason, this_boot()})));
    for (const Path& entry : TRY(list_folder(instance.root))) {
        if (entry == unfinished || entry.filename() == "lost+found") continue;
        // Where this has moved already, containerd has since run on half a root.
        const Path place = unfinished / entry.filename();
        TRY(path_exists(place) ? remove_all_of(entry) : move_path(entry, place));
    }
    return move_path(unfinished, copy);
}

bool has_set_aside_copy(const Instance& instance) {
    return list_folder(set_aside_folder(instance)).value_or(std::vector<Path>{}).size() > 1;
}

Result<> discard_set_aside_copy(const Instance& instance) {
    TRY(check_no_mounts_within(set_aside_folder(instance)));
    for (const Path& entry : TRY(list_folder(set_aside_folder(instance)))) {
        if (entry.filename() != set_aside_record) TRY(remove_all_of(entry));
    }
    return {};
}

}  // namespace blackstart::containerd
