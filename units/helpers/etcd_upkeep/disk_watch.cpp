#include "units/helpers/etcd_upkeep/disk_watch.hpp"

#include <cstdlib>

#include "units/clients/etcd/gateway.hpp"

namespace blackstart::upkeep {
namespace {

constexpr Duration sync_window = 20s;
// etcd asks for 10 ms, which few cards meet. At this much, every write to the API is felt to be slow.
constexpr Duration slow_sync = 250ms;
constexpr double fewest_syncs = 3;

}  // namespace

void SyncTotals::read_metric(std::string_view line) {
    constexpr std::string_view family = "etcd_disk_wal_fsync_duration_seconds_";
    if (!line.starts_with(family)) return;
    const Strings words = split(line.substr(family.size()), ' ');
    if (words.size() == 2 && words[0] == "sum") seconds = std::strtod(words[1].c_str(), nullptr);
    if (words.size() == 2 && words[0] == "count") count = std::strtod(words[1].c_str(), nullptr);
}

std::optional<Duration> slow_mean(const SyncTotals& before, const SyncTotals& after) {
    const double syncs = after.count - before.count;
    if (syncs < fewest_syncs) return std::nullopt;
    const std::chrono::duration<double> mean((after.seconds - before.seconds) / syncs);
    return mean >= slow_sync ? std::optional(std::chrono::round<Duration>(mean)) : std::nullopt;
}

void DiskWatch::step() {
    auto pem = etcd::stored_credentials(helper_.paths);
    const auto changed = pem ? tls_.follow(std::move(*pem)) : Failure(pem.error());
    if (!changed) return judge(false);
    if (*changed) client_.emplace(helper_.loop, etcd_, io::HttpClient::Options{.tls = tls_.context()});
    totals_ = {};
    partial_line_.clear();
    const auto on_bytes = [this](std::string_view bytes) {
        for (size_t end = 0; (end = bytes.find('\n')) != std::string_view::npos; bytes.remove_prefix(end + 1)) {
            totals_.read_metric(partial_line_.append(bytes.substr(0, end)));
            partial_line_.clear();
        }
        partial_line_ += bytes.substr(0, kibibyte - std::min(kibibyte, partial_line_.size()));
    };
    client_->stream({.target = "/metrics"}, sync_window, on_bytes,
                    [this](const Result<io::HttpResponse>& response) { judge(response && response->ok()); });
}

// An etcd that does not answer has a row of its own.
void DiskWatch::judge(bool has_answered) {
    const auto mean = has_answered && earlier_ ? slow_mean(*earlier_, totals_) : std::nullopt;
    earlier_ = has_answered ? std::optional(totals_) : std::nullopt;
    if (!mean) {
        set_findings({});
    } else if (findings().empty()) {
        set_findings(
            {{"slow-disk",
              fmt::format("the disk of {} is too slow for etcd: a sync takes {}, and every write waits for one",
                          helper_.paths.etcd_data(), format_duration(*mean)),
              "move what else writes to that disk, or give etcd a faster one", "disk/etcd"}});
    }
    rest(sync_window);
}

}  // namespace blackstart::upkeep
