#include "supervisor/runtime/disk_room.hpp"

#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

namespace blackstart {

// ext4 refuses even root its last 2%, up to 16 MiB.
bool Room::lacks_bytes() const {
    return bytes < std::min<uint64_t>(20 * mebibyte, size / 40);
}

bool Room::lacks_inodes() const {
    return inodes < 16;
}

Room measure_room(const Path& path) {
    struct stat status {};
    struct statvfs system {};
    if (::stat(path.c_str(), &status) != 0) return path.has_relative_path() ? measure_room(path.parent_path()) : Room{};
    Room room{.device = status.st_dev};
    if (::statvfs(path.c_str(), &system) != 0 || system.f_blocks == 0 || (system.f_flag & ST_RDONLY)) return room;
    room.size = uint64_t{system.f_blocks} * system.f_frsize;
    room.bytes = uint64_t{::geteuid() == 0 ? system.f_bfree : system.f_bavail} * system.f_frsize;
    if (system.f_files != 0) room.inodes = system.f_ffree;
    return room;
}

}  // namespace blackstart
