#include "units/helpers/metrics/exposition.hpp"

#include <set>

#include "supervisor/control/diagnosis.hpp"

namespace blackstart::metrics {
namespace {

struct Family {
    std::string_view name, help;
};

constexpr Family build_info{"build_info", "Always 1; its labels name the node and the supervisor's version."};
constexpr Family source_up{"source_up", "Whether this source of the other metrics could be read."};
constexpr Family unit_state{"unit_state", "1 for the state that the unit is in, and 0 for the others."};
constexpr Family unit_ready{"unit_ready", "Whether the unit is RUNNING or EXITED."};
constexpr Family unit_warning{"unit_warning", "Whether the unit is RUNNING with a warning."};
constexpr Family warning{"warning", "1 for each warning that `supervisorctl why` gives."};
constexpr Family warnings{"warnings", "How many warnings `supervisorctl why` gives."};
constexpr Family standing_note{"note", "1 for each kind of standing advice that `supervisorctl why` gives."};
constexpr Family unit_restarts{"unit_restarts_total", "Starts of the unit after its first, whatever their cause."};
constexpr Family time_to_ready{"unit_time_to_ready_seconds", "From spawning to ready, at its last successful start."};
constexpr Family boot_ready{"unit_boot_ready_seconds", "From the supervisor's start until the unit was first ready."};
constexpr Family backend_up{"backend_up", "Whether the backend passes this proxy's checks."};
constexpr Family backend_connections{"backend_connections", "Connections that this proxy relays to the backend."};
constexpr Family certificate_expiry{"certificate_expiry_timestamp_seconds", "When the certificate ends."};
constexpr Family certificate_overdue{"certificate_overdue", "Whether it should have been renewed, or is unusable."};
constexpr Family snapshots_kept{"snapshots", "How many etcd snapshots of this node are in its folder."};
constexpr Family snapshots_scheduled{"snapshots_scheduled", "Whether this node is set to take snapshots."};
constexpr Family snapshot_age{"snapshot_age_seconds", "The age of this node's newest snapshot."};
constexpr Family snapshot_size{"snapshot_size_bytes", "The size of this node's newest snapshot."};
constexpr Family runs_alone{"alone", "Whether this node runs its pods from stored state, for lack of an apiserver."};
constexpr Family alone_since{"alone_since_timestamp_seconds", "When it began to."};
constexpr Family alone_state_age{"alone_state_age_seconds", "The age of that state, at most."};
constexpr Family alone_held{"alone_pod_held", "1 for each pod that it holds back."};

using Labels = std::initializer_list<std::pair<std::string_view, std::string_view>>;

// One byte that is not UTF-8 would fail the whole scrape, and a notice may be named after any file.
std::string label_value(std::string_view text) {
    return to_text(Json(shortened(printable(text), 300)));
}

double seconds_in(Duration time) {
    return std::chrono::duration<double>(time).count();
}

// Keeps each family's samples together, and each series once, as the format demands.
class Page {
public:
    template <class Number>
    void add(const Family& family, Labels labels, Number value) {
        Strings pairs;
        for (const auto& label : labels) pairs.push_back(fmt::format("{}={}", label.first, label_value(label.second)));
        const std::string name = fmt::format("blackstart_{}", family.name);
        const std::string series = pairs.empty() ? name : name + "{" + join(pairs, ",") + "}";
        if (!series_.insert(series).second) return;
        std::string& text = families_[name];
        if (text.empty()) {
            text = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, family.help,
                               name.ends_with("_total") ? "counter" : "gauge");
        }
        text += fmt::format("{} {}\n", series, static_cast<double>(value));
    }

    std::string text() const {
        std::string whole;
        for (const auto& family : families_) whole += family.second;
        return whole;
    }

private:
    std::map<std::string, std::string> families_;
    std::set<std::string> series_;
};

void add_units(const control::Reply& reply, Page& page) {
    page.add(build_info, {{"node", reply.node}, {"version", reply.version}}, 1);
    for (const UnitStatus& row : reply.units) {
        for (const State state : {State::waiting, State::starting, State::running, State::degraded, State::backoff,
                                  State::stopping, State::stopped, State::exited}) {
            page.add(unit_state, {{"unit", row.name}, {"state", state_name(state)}}, row.state == state);
        }
        page.add(unit_ready, {{"unit", row.name}}, is_ready(row.state));
        page.add(unit_warning, {{"unit", row.name}}, row.state == State::running && !row.reason.empty());
        page.add(unit_restarts, {{"unit", row.name}}, row.restarts);
    }
    const std::vector<control::UnitFinding> findings = control::findings_of(reply.units);
    page.add(warnings, {}, control::count_warnings(findings));
    for (const auto& [unit, finding] : findings) {
        if (finding.is_note) {
            page.add(standing_note, {{"code", finding.code}}, 1);
        } else {
            page.add(warning,
                     {{"code", finding.code}, {"subject", finding.subject.empty() ? "unit/" + unit : finding.subject}},
                     1);
        }
    }
    for (const auto& named : reply.timeline.lanes) {
        const Lane& lane = named.second;
        if (lane.time_to_ready) page.add(time_to_ready, {{"unit", named.first}}, seconds_in(*lane.time_to_ready));
        if (const auto ready = lane.ready_at(); ready && !lane.late) {
            page.add(boot_ready, {{"unit", named.first}}, seconds_in(*ready - reply.timeline.began));
        }
    }
}

void add_backends(const std::string& unit, const std::vector<proxy::BackendStatus>& backends, Page& page) {
    for (const proxy::BackendStatus& backend : backends) {
        page.add(backend_up, {{"proxy", unit}, {"backend", backend.address}}, backend.passing);
        page.add(backend_connections, {{"proxy", unit}, {"backend", backend.address}}, backend.connections);
    }
}

void add_certificate(const membership::ListedCertificate& listed, Page& page) {
    const std::string_view name = name_of(listed.identity);
    page.add(certificate_overdue, {{"certificate", name}}, listed.needs_attention());
    if (listed.fault.empty()) page.add(certificate_expiry, {{"certificate", name}}, listed.end.time_since_epoch() / 1s);
}

void add_snapshots(const std::vector<upkeep::Snapshot>& kept, WallTime now, Page& page) {
    page.add(snapshots_kept, {}, kept.size());
    // One that a wrong clock dated in the future would pass for fresh until that day.
    const upkeep::Snapshot* newest = nullptr;
    for (const upkeep::Snapshot& snapshot : kept) {
        if (snapshot.taken <= now + 1min) newest = &snapshot;
    }
    if (!newest) return;
    page.add(snapshot_age, {}, std::max<int64_t>((now - newest->taken) / 1s, 0));
    page.add(snapshot_size, {}, newest->size);
}

void add_alone(const AloneStatus& alone, WallTime now, Page& page) {
    page.add(alone_since, {}, alone.since);
    page.add(alone_state_age, {}, std::max<int64_t>(now.time_since_epoch() / 1s - alone.state_time, 0));
    for (const auto& held : alone.held) page.add(alone_held, {{"pod", held.first}, {"reason", held.second}}, 1);
}

}  // namespace

std::string exposition_of(const Readings& readings) {
    Page page;
    const bool answered = readings.supervisor && readings.supervisor->error.empty();
    page.add(source_up, {{"source", "supervisor"}}, answered);
    if (answered) add_units(*readings.supervisor, page);
    for (const auto& named : readings.proxies) {
        page.add(source_up, {{"source", named.first}}, named.second.has_value());
        if (named.second) add_backends(named.first, *named.second, page);
    }
    for (const membership::ListedCertificate& listed : readings.certificates) add_certificate(listed, page);
    if (readings.snapshots) {
        page.add(source_up, {{"source", "snapshots"}}, readings.snapshots->has_value());
        page.add(snapshots_scheduled, {}, readings.snapshots_scheduled);
        if (*readings.snapshots) add_snapshots(**readings.snapshots, readings.now, page);
    }
    page.add(runs_alone, {}, readings.alone.has_value());
    if (readings.alone) add_alone(*readings.alone, readings.now, page);
    return page.text();
}

}  // namespace blackstart::metrics
