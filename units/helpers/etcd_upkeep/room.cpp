#include "units/helpers/etcd_upkeep/room.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>

namespace blackstart::upkeep {
namespace {

constexpr int64_t room_for_etcd = 128 * mebibyte;  // two files of its log

bool on_one_disk(const Path& one, const Path& other) {
    struct stat first {};
    struct stat second {};
    return ::stat(one.c_str(), &first) == 0 && ::stat(other.c_str(), &second) == 0 && first.st_dev == second.st_dev;
}

}  // namespace

std::string format_size(int64_t bytes) {
    const double mebibytes = static_cast<double>(bytes) / mebibyte;
    if (mebibytes < 1) return fmt::format("{:.0f} KiB", mebibytes * 1024);
    return mebibytes < 1024 ? fmt::format("{:.1f} MiB", mebibytes) : fmt::format("{:.2f} GiB", mebibytes / 1024);
}

Result<> check_room(const Path& folder, int64_t bytes, const Path& etcd_data) {
    struct statvfs disk {};
    if (::statvfs(folder.c_str(), &disk) != 0) return fail_errno("{}", folder);
    if (disk.f_blocks == 0) return {};  // a file system that does not tell
    const auto room = static_cast<int64_t>(disk.f_bavail * disk.f_frsize);
    const int64_t spare = on_one_disk(folder, etcd_data) ? room_for_etcd : 0;
    if (room >= bytes + spare) return {};
    return Failure({fmt::format("{} has {} free and needs {}{}; make room there", folder, format_size(room),
                                format_size(bytes + spare), spare > 0 ? ", with what is left for etcd" : ""),
                    ENOSPC});
}

}  // namespace blackstart::upkeep
