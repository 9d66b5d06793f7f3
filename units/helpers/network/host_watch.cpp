#include "units/helpers/network/host_watch.hpp"

#include "units/helpers/network/host_ranges.hpp"

namespace blackstart::network {
namespace {

uint64_t conntrack_figure(const char* name) {
    return parse_integer<uint64_t>(trim(read_file(Path("/proc/sys/net/netfilter") / name).value_or(""))).value_or(0);
}

}  // namespace

void HostWatch::step() {
    // Another CNI has routes of its own to the pods.
    Strings warnings =
        config_.backend == Backend::none ? Strings{} : range_collisions(kernel_, config_).value_or(Strings{});
    const uint64_t most = conntrack_figure("nf_conntrack_max");
    if (most > 0 && conntrack_figure("nf_conntrack_count") >= most - most / 20) {
        warnings.push_back(
            fmt::format("the conntrack table is nearly full, and then drops new connections; raise "
                        "net.netfilter.nf_conntrack_max above {}",
                        most));
    }
    set_warning("host-network", join(warnings, "; "));
    rest(30s);
}

}  // namespace blackstart::network
