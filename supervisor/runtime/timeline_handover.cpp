#include "supervisor/runtime/timeline_handover.hpp"

#include <unistd.h>

#include "supervisor/base/log.hpp"
#include "supervisor/control/protocol.hpp"

namespace blackstart {
namespace {

// It holds a reply of the control socket, whose fields may only be added to. The number is the format's.
constexpr const char* handover_name = "timeline-1.json";

}  // namespace

void hand_over_timeline(const Path& run_dir, const Timeline& timeline) {
    const auto written = write_file(run_dir / handover_name, encode(control::Reply{.timeline = timeline}), 0600);
    if (!written) log::warning("the timeline will begin anew: {}", written.error().message);
}

std::optional<Timeline> take_over_timeline(const Path& run_dir) {
    const Path file = run_dir / handover_name;
    const auto stored = read_file(file).and_then(control::decode_reply);
    ::unlink(file.c_str());
    if (!stored) return std::nullopt;
    return stored->timeline;
}

}  // namespace blackstart
