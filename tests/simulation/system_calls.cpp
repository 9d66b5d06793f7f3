// The linker sends these calls here (--wrap), so that the product's own atomic write is what meets a power cut.
#include <fcntl.h>

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>

#include "tests/simulation/disk.hpp"

namespace {

blackstart::simulation::Disk& mounted_disk() {
    if (auto* disk = blackstart::simulation::Disk::mounted) return *disk;
    std::fputs("the product has reached for a disk outside World and load_facts()\n", stderr);
    std::abort();
}

ssize_t with_errno(ssize_t outcome) {
    if (outcome >= 0) return outcome;
    errno = -outcome;
    return -1;
}

}  // namespace

extern "C" {

int __wrap_open(const char* path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = (flags & O_CREAT) ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return with_errno(mounted_disk().open(path, flags, mode));
}
int __wrap_close(int fd) {
    return mounted_disk().close(fd);
}
ssize_t __wrap_read(int fd, char* into, size_t size) {
    return mounted_disk().read(fd, into, size);
}
ssize_t __wrap_write(int fd, const char* bytes, size_t size) {
    return mounted_disk().write(fd, {bytes, size});
}
int __wrap_fchmod(int fd, mode_t mode) {
    return mounted_disk().fchmod(fd, mode);
}
int __wrap_fsync(int fd) {
    return with_errno(mounted_disk().fsync(fd));
}
int __wrap_stat(const char* path, struct stat* status) {
    return with_errno(mounted_disk().stat(path, *status));
}
int __wrap_access(const char* path, int) {
    struct stat status {};
    return __wrap_stat(path, &status);
}
int __wrap_mkdir(const char* path, mode_t mode) {
    return with_errno(mounted_disk().mkdir(path, mode));
}
int __wrap_rename(const char* from, const char* to) {
    return with_errno(mounted_disk().rename(from, to));
}
int __wrap_unlink(const char* path) {
    return with_errno(mounted_disk().unlink(path));
}
}
