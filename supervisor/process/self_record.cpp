#include "supervisor/process/self_record.hpp"

#include <fcntl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "supervisor/base/fd.hpp"
#include "supervisor/process/identity.hpp"

namespace blackstart {
namespace {

uint64_t own_start_ticks() {
    std::array<char, kibibyte> line;
    const Fd stat(::open("/proc/self/stat", O_RDONLY | O_CLOEXEC));
    const size_t size = std::max<ssize_t>(::read(stat.get(), line.data(), line.size()), 0);
    return parse_process_stat({line.data(), size}).value_or(ProcessStat{}).start_ticks;
}

}  // namespace

void SelfRecord::store() const {
    std::array<char, 64> own;
    const auto made =
        fmt::format_to_n(own.data(), own.size(), R"({{"pid":{},"start_ticks":{},)", ::getpid(), own_start_ticks());
    const std::array<iovec, 2> parts{
        {{own.data(), made.size}, {const_cast<char*>(other_fields.data()), other_fields.size()}}};
    const Fd fd(::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
    const ssize_t written = ::writev(fd.get(), parts.data(), parts.size());
    if (written == static_cast<ssize_t>(made.size + other_fields.size())) std::rename(draft.c_str(), file.c_str());
}

}  // namespace blackstart
