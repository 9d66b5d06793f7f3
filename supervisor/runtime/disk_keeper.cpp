#include "supervisor/runtime/disk_keeper.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "supervisor/base/fd.hpp"
#include "supervisor/base/log.hpp"

namespace blackstart {
namespace {

// These are multiples of the reserve's size. Between the two, the reserve is neither made nor given up, so a disk that
// hovers there sees no writes.
constexpr uint64_t ample_room = 4, scarce_room = 2;
constexpr Duration reserve_retry = 1h;

}  // namespace

bool blames_full_disk(const std::string& reason) {
    return reason.find("o space left on device") != std::string::npos;  // Go and C differ in the first letter
}

DiskKeeper::Reserve DiskKeeper::reserve() const {
    struct stat status {};
    if (::lstat(options_.reserve.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return Reserve::absent;
    if (status.st_size == 0) return Reserve::spent;
    // A copy of the folder may have made it sparse.
    return status.st_blocks * 512 >= status.st_size ? Reserve::held : Reserve::absent;
}

Result<> DiskKeeper::make_reserve() const {
    const auto create = [](const Path& file) {
        return Fd(::open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600));
    };
    const Fd file = create(options_.reserve);
    // This avoids posix_fallocate, which would write every block where it cannot simply claim them.
    if (!file || ::fallocate(file.get(), 0, 0, options_.reserve_bytes) != 0) return fail_errno("{}", options_.reserve);
    if (reserve() != Reserve::held) return fail("{}: its file system sets no room aside", options_.reserve);
    if (::mkdir(inode_folder().c_str(), 0700) != 0 && errno != EEXIST) return fail_errno("{}", inode_folder());
    for (uint64_t number = 0; number < reserved_inodes; ++number) {
        if (!create(inode_folder() / std::to_string(number))) return fail_errno("{}", inode_folder());
    }
    return {};
}

Result<> DiskKeeper::give_up_reserve() const {
    for (uint64_t number = 0; number < reserved_inodes; ++number) {
        ::unlink((inode_folder() / std::to_string(number)).c_str());
    }
    if (::truncate(options_.reserve.c_str(), 0) != 0) return fail_errno("{}", options_.reserve);
    return {};
}

void DiskKeeper::tend_reserve(const Circumstances& circumstances, Instant now) {
    const Path folder = options_.reserve.parent_path();
    const Room room = options_.measure(folder);
    const bool full = room.lacks_bytes() || room.lacks_inodes();
    // The disk must be full twice in a row, so that what is filling the disk has met its end, and does not get the
    // reserve as well.
    const bool stays_full = (std::exchange(was_full_, full) || circumstances.is_booting) && full;
    const auto has_room_for = [&](uint64_t reserves) {
        return room.bytes >= reserves * options_.reserve_bytes && room.inodes >= reserves * reserved_inodes;
    };
    if (reserve() == Reserve::held) {
        if (!stays_full && !(circumstances.is_room_needed && !has_room_for(scarce_room))) return;
        if (give_up_reserve()) log::repair("gave up the reserve {}, as its disk is short of room", options_.reserve);
    } else if (!circumstances.is_booting && now >= next_try_ && has_room_for(ample_room) && path_exists(folder)) {
        const auto made = make_reserve();
        if (made) return;
        if (next_try_ == Instant{}) log::warning("no reserve for a full disk: {}", made.error().message);
        next_try_ = now + reserve_retry;
        if (reserve() == Reserve::spent) ::unlink(options_.reserve.c_str());
    }
}

std::string DiskKeeper::problem_of(const Path& folder, const Room& room, bool has_reserve) const {
    const bool spent = has_reserve && reserve() == Reserve::spent;
    const char* and_reserve = spent ? ", and the reserve is given up" : "";
    if (room.lacks_bytes()) return fmt::format("the disk of {} is full{}", folder, and_reserve);
    if (room.lacks_inodes()) return fmt::format("the disk of {} is full: it has no inodes left{}", folder, and_reserve);
    // A disk that has room only because the reserve was given up is not well yet.
    if (spent && room.bytes < options_.reserve_bytes * 4 / 3) {
        return fmt::format("the disk of {} was full; giving up the reserve has left {} MiB", folder,
                           room.bytes / mebibyte);
    }
    if (spent && room.inodes < reserved_inodes * 4 / 3) {
        return fmt::format("the disk of {} was full; giving up the reserve has left {} inodes", folder, room.inodes);
    }
    return "";
}

void DiskKeeper::look(const Circumstances& circumstances, Instant now) {
    std::vector<Path> folders = options_.folders;
    const bool keeps_reserve = !options_.reserve.empty();
    if (keeps_reserve) {
        tend_reserve(circumstances, now);
        folders.insert(folders.begin(), options_.reserve.parent_path());
    }
    Strings problems;
    std::set<uint64_t> seen;
    for (const Path& folder : folders) {
        const Room room = options_.measure(folder);
        if (!seen.insert(room.device).second) continue;
        std::string problem = problem_of(folder, room, keeps_reserve && seen.size() == 1);
        if (!problem.empty()) problems.push_back(std::move(problem));
    }
    if (problems.empty()) {
        if (std::exchange(row_, std::nullopt)) log::info("disk-space: there is room again");
        return;
    }
    if (!row_) log::warning("disk-space: {}", join(problems, "; "));
    row_ = UnitStatus{.name = "disk-space",
                      .state = State::degraded,
                      .reason = join(problems, "; "),
                      .advice = {"make room on that disk; the rest recovers by itself"}};
}

}  // namespace blackstart
