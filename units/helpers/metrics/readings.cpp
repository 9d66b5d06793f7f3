#include "units/helpers/metrics/readings.hpp"

#include <algorithm>

#include "supervisor/control/call.hpp"
#include "units/helpers/membership/live/live_world.hpp"

namespace blackstart::metrics {
namespace {

constexpr Duration source_patience = 1s;

// The folder may be shared, and another node's snapshots must not hide that this one takes none.
Result<std::vector<upkeep::Snapshot>> own_snapshots(const MetricsConfig& config) {
    auto found = TRY(upkeep::list_snapshots(config.snapshot_folder));
    const Strings& own = config.snapshot_series;
    std::erase_if(found,
                  [&](const upkeep::Snapshot& one) { return std::count(own.begin(), own.end(), one.series) == 0; });
    return found;
}

}  // namespace

Readings take_readings(io::Loop& loop, const MetricsConfig& config) {
    membership::LiveWorld world(loop, {.data = config.data_dir});
    const membership::LocalNode local(world,
                                      {.data_dir = config.data_dir, .certificate_seconds = config.certificate_seconds});
    Readings readings{.now = world.calendar_time(),
                      .supervisor = control::call(config.run_dir, {.verb = "timeline"}, source_patience),
                      .certificates = membership::list_certificates(local),
                      .snapshots_scheduled = config.snapshots_scheduled};
    for (const auto& named : config.proxies) {
        readings.proxies[named.first] = proxy::ask_backend_status(named.second, source_patience);
    }
    if (!config.snapshot_folder.empty()) readings.snapshots = own_snapshots(config);
    const Paths paths{config.data_dir, config.run_dir};
    if (auto alone = read_file(paths.alone_status()).and_then(decode_fact<AloneStatus>))
        readings.alone = std::move(*alone);
    return readings;
}

}  // namespace blackstart::metrics
