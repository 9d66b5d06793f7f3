#include "supervisor/base/descriptor_limit.hpp"

#include <sys/resource.h>

#include <optional>

namespace blackstart {
namespace {

std::optional<rlimit> inherited_limit;

}  // namespace

size_t raise_descriptor_limit() {
    rlimit limit{};
    if (::getrlimit(RLIMIT_NOFILE, &limit) != 0) return 0;
    if (!inherited_limit) inherited_limit = limit;
    const rlimit raised{limit.rlim_max, limit.rlim_max};
    return ::setrlimit(RLIMIT_NOFILE, &raised) == 0 ? raised.rlim_cur : limit.rlim_cur;
}

bool restore_descriptor_limit() {
    return inherited_limit && ::setrlimit(RLIMIT_NOFILE, &*inherited_limit) == 0;
}

}  // namespace blackstart
