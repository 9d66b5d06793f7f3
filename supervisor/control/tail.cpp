#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <thread>

#include "supervisor/base/fd.hpp"
#include "supervisor/control/call.hpp"
#include "supervisor/control/rows.hpp"
#include "supervisor/control/verbs.hpp"
#include "supervisor/process/unit_log.hpp"

namespace blackstart::control {
namespace {

// Returns the offset at which it stopped. Opens the file anew each time, as it may be replaced.
off_t print_from(const Path& file, off_t offset, off_t end) {
    const Fd log(::open(file.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    std::array<char, 64 * kibibyte> chunk;
    while (offset < end) {
        const ssize_t count = ::pread(log.get(), chunk.data(), std::min<off_t>(chunk.size(), end - offset), offset);
        // The lead byte of a control character must be seen with the byte after it.
        const ssize_t whole = count > 0 && chunk[count - 1] == '\xc2' ? count - 1 : count;
        if (whole <= 0) break;
        print_out(printable_lines({chunk.data(), static_cast<size_t>(whole)}));
        offset += whole;
    }
    return offset;
}

void print_end(const Path& file, const Invocation& invocation) {
    const Path rotated = file.native() + ".1";
    const off_t size = log_size(file), wanted = static_cast<off_t>(invocation.bytes);
    if (const off_t older = log_size(rotated); size < wanted) {
        print_from(rotated, std::max<off_t>(older - (wanted - size), 0), older);
    }
    off_t offset = print_from(file, std::max<off_t>(size - wanted, 0), size);
    while (invocation.follow && !std::ferror(stdout)) {
        std::this_thread::sleep_for(100ms);
        const off_t end = log_size(file);
        if (end < offset) print_from(rotated, std::exchange(offset, 0), log_size(rotated));
        offset = print_from(file, offset, end);
    }
}

}  // namespace

Result<int> tail_log(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {"log", invocation.units}));
    const UnitOutcome found = reply.outcomes.empty() ? UnitOutcome{.error = outcome::unknown} : reply.outcomes.front();
    if (!found.error.empty()) {
        print_unit_error(invocation.units.front(),
                         found.error == outcome::unknown ? "no such process name" : found.error);
        return exit_status::failed;
    }
    print_end(found.text, invocation);
    return 0;
}

Result<int> tail_main_log(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {.verb = "main-log"}));
    if (!reply.error.empty()) return report_refusal(reply);
    print_end(reply.main_log, invocation);
    return 0;
}

}  // namespace blackstart::control
