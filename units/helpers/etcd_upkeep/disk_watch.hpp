#pragma once

#include "supervisor/io/http_client.hpp"
#include "units/helpers/kit/helper.hpp"

namespace blackstart::upkeep {

// What etcd has spent on syncing its log since it started.
struct SyncTotals {
    double seconds = 0, count = 0;

    void read_metric(std::string_view line);
};

// Returns the mean, where the syncs between the two were too slow and not too few to tell.
std::optional<Duration> slow_mean(const SyncTotals& before, const SyncTotals& after);

// Tells of a disk that is too slow for etcd. It asks etcd, as a trial of our own would wear the disk.
class DiskWatch : public kit::Routine {
public:
    DiskWatch(kit::Helper& helper, Endpoint etcd)
        : Routine(helper.routines, {.first_problem = ""}), helper_(helper), etcd_(std::move(etcd)) {}

private:
    void step() override;
    void judge(bool has_answered);

    kit::Helper& helper_;
    Endpoint etcd_;
    io::ClientTls tls_;
    std::optional<io::HttpClient> client_;
    std::string partial_line_;
    SyncTotals totals_;
    std::optional<SyncTotals> earlier_;
};

}  // namespace blackstart::upkeep
