#include "units/helpers/membership/live/self_reporter.hpp"

#include "supervisor/base/version.hpp"
#include "supervisor/control/call.hpp"
#include "supervisor/control/diagnosis.hpp"

namespace blackstart::membership {
namespace {

constexpr Duration report_look_interval = 5s, supervisor_patience = 250ms;
constexpr Duration longest_ordinary_start = 25s;

// Every server sees these for itself, and they would else be passed back and forth.
bool is_about_the_site(const control::UnitFinding& found) {
    return found.unit == "addons" || (found.unit == "membership" && !found.finding.subject.empty() &&
                                      !found.finding.subject.starts_with("caller/"));
}

}  // namespace

void SelfReporter::look(const std::vector<UnitStatus>& rows) {
    const Instant now = local_.world.now();
    const auto before = std::exchange(unready_since_, {});
    const UnitStatus* first = nullptr;
    SelfReport report{.versions = versions};
    report.versions["blackstart"] = version();
    for (const UnitStatus& row : rows) {
        // A unit that crashes in a loop is ready now and then.
        const bool has_fallen = before.contains(row.name) && row.state == State::running && row.restarts > 0 &&
                                row.uptime < report_look_interval;
        if (is_ready(row.state) && !has_fallen) continue;
        if (row.name == "proxy") last_without_api_ = now;
        const Instant since = unready_since_[row.name] = before.contains(row.name) ? before.at(row.name) : now;
        if (now - since < longest_ordinary_start) continue;
        report.lacks_etcd = report.lacks_etcd || row.name == "etcd";
        if (!first || (!first->causes.empty() && row.causes.empty())) first = &row;
    }
    if (first) {
        report.problem = first->has_file ? fmt::format("{} is {}", first->name, state_name(first->state))
                                         : control::state_line(*first);
    }
    std::vector<UnitStatus> built_in = rows;
    std::erase_if(built_in, [](const UnitStatus& row) { return row.has_file; });
    for (const control::UnitFinding& found : control::findings_of(built_in)) {
        if (report.problem.empty() && !found.finding.is_note && !is_about_the_site(found))
            report.problem = found.finding.message;
    }
    report.problem = shortened(report.problem, 500);
    local_.report = std::move(report);
}

void SelfReporter::step() {
    const Instant now = local_.world.now();
    if (now < next_look_) return rest(next_look_ - now);
    next_look_ = now + report_look_interval;
    if (const auto reply = control::call(local_.paths.run, {.verb = "status"}, supervisor_patience)) look(reply->units);
    // Servers are asked by their peers.
    if (local_.config.self.server || !local_.active() || !local_.roster || local_.report.problem == sent_.problem)
        return rest(report_look_interval);
    const SelfReport report = local_.report;
    const auto call = local_.join_call(roster_path, RosterRequest{.known = local_.roster->version, .report = report});
    if (!call) return rest(report_look_interval);
    const auto attempt = [this, call = *call](const Endpoint& server, const Then<>& then) {
        local_.world.call_server(server, call, [then](const Result<io::HttpResponse>& response) {
            then(response.and_then(read_answer).map([](const Json&) {}));
        });
    };
    // Where it fails, the next poll carries the report.
    sent_ = report;
    finder_.run(known_servers(local_), ServerFinder::Start::at_last_good, attempt,
                [this](const Result<>&) { rest(report_look_interval); });
}

}  // namespace blackstart::membership
