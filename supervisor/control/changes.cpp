// The verbs that take up the files. They print supervisord's words, which scripts look for.
#include <unistd.h>

#include <algorithm>
#include <map>
#include <thread>

#include "supervisor/control/call.hpp"
#include "supervisor/control/verbs.hpp"

namespace blackstart::control {
namespace {

// Waits until each unit has worked for a while, or has failed and is ready again on what worked.
Result<int> await_verdicts(const Invocation& invocation, const Strings& names, Instant deadline) {
    if (names.empty()) return 0;
    Reply reply = TRY(call(invocation.run_dir, {"verdicts", names}));
    while (!reply.on_trial.empty() && monotonic_now() < deadline) {
        std::this_thread::sleep_for(100ms);
        reply = TRY(call(invocation.run_dir, {"verdicts", names}));
    }
    if (!reply.error.empty()) return report_refusal(reply);
    for (const UnitOutcome& unit : reply.outcomes) print_failure(unit.error);
    int status = reply.outcomes.empty() ? 0 : exit_status::failed;
    const std::vector<UnitStatus> rows = TRY(call(invocation.run_dir, {.verb = "status"})).units;
    for (const UnitStatus& row : rows) {
        const bool undecided = contains(reply.on_trial, row.name);
        if (!undecided || is_ready(row.state) || is_stopping(row)) continue;
        print_failure(fmt::format("{} is not ready yet, and the update goes on: {}", row.name, row.reason));
        status = exit_status::failed;
    }
    return status;
}

// A dry run is a verb of its own, as a supervisor that knew no such flag would update.
Result<Reply> preview(const Invocation& invocation) {
    return call(invocation.run_dir, {"dry-run", invocation.units}, 1min);
}

Result<> print_changes(const Invocation& invocation, std::vector<UnitOutcome> changes) {
    std::set<std::string> names;
    for (const UnitOutcome& change : changes) names.insert(change.name);
    std::map<std::string, UnitStatus> rows;
    for (UnitStatus& row : TRY(settle_rows(invocation, names, is_stopping))) rows[row.name] = std::move(row);
    const auto rank = [](const UnitOutcome& one) {
        return one.text == outcome::removed ? 0 : one.text == outcome::added ? 2 : 1;
    };
    std::stable_sort(changes.begin(), changes.end(),
                     [&](const UnitOutcome& left, const UnitOutcome& right) { return rank(left) < rank(right); });
    for (const UnitOutcome& change : changes) {
        const auto say = [&](const char* words) { print_out(fmt::format("{}: {}\n", printable(change.name), words)); };
        const UnitStatus& row = rows[change.name];
        const bool is_pending = std::any_of(row.findings.begin(), row.findings.end(),
                                            [](const Finding& one) { return one.code == "restart-pending"; });
        if (change.text == outcome::added) {
            say("added process group");
        } else if (is_stopping(row)) {
            say("still stopping; the update goes on");
        } else if (is_pending) {
            say("has changed, and restarts when it can");
        } else {
            say("stopped");
            say(change.text == outcome::removed ? "removed process group" : "updated process group");
        }
    }
    return {};
}

}  // namespace

Result<int> request_update(const Invocation& invocation) {
    Reply reply =
        TRY(invocation.dry_run ? preview(invocation) : call(invocation.run_dir, {"update", invocation.units}, 1min));
    const Instant deadline = monotonic_now() + invocation.timeout;
    if (!reply.error.empty()) return report_refusal(reply);
    int status = 0;
    for (const UnitOutcome& unit : reply.outcomes) {
        if (unit.error.empty()) continue;
        print_out(fmt::format("ERROR: no such group: {}\n", printable(unit.name)));
        status = exit_status::failed;
    }
    std::erase_if(reply.outcomes, [](const UnitOutcome& unit) { return !unit.error.empty(); });
    for (const std::string& remark : reply.remarks) print_failure(remark);
    // Scripts take any output for a change.
    if (reply.outcomes.empty() && (invocation.dry_run || ::isatty(STDOUT_FILENO))) print_out("No unit has changed.\n");
    if (invocation.dry_run) {
        for (const UnitOutcome& unit : reply.outcomes) print_out(printable(unit.name + ": " + unit.text) + "\n");
        print_out("This was a dry run, so nothing was applied.\n");
        return status;
    }
    TRY(print_changes(invocation, reply.outcomes));
    return std::max(status, TRY(await_verdicts(invocation, reply.on_trial, deadline)));
}

Result<int> reread_files(const Invocation& invocation) {
    const Reply reply = TRY(preview(invocation));
    if (!reply.error.empty()) {
        print_out(fmt::format("ERROR: CANT_REREAD: {}\n", printable(join(split(reply.error, '\n'), "; "))));
        return exit_status::failed;
    }
    for (const UnitOutcome& unit : reply.outcomes) {
        const char* word = unit.text == outcome::added     ? "available"
                           : unit.text == outcome::removed ? "disappeared"
                                                           : "changed";
        print_out(fmt::format("{}: {}\n", printable(unit.name), word));
    }
    if (reply.outcomes.empty()) print_out("No config updates to processes\n");
    return 0;
}

// Units have no priorities, and all start by themselves, so the last two columns are supervisord's defaults.
Result<int> show_available(const Invocation& invocation) {
    const Reply changes = TRY(preview(invocation));
    if (!changes.error.empty()) return report_refusal(changes);
    std::map<std::string, const char*> uses;
    for (const auto& lane : TRY(call(invocation.run_dir, {.verb = "timeline"})).timeline.lanes)
        uses[lane.first] = "in use";
    for (const UnitOutcome& unit : changes.outcomes) {
        if (unit.text == outcome::added) uses[unit.name] = "avail";
        if (unit.text == outcome::removed) uses.erase(unit.name);
    }
    for (const auto& [name, use] : uses)
        print_out(fmt::format("{:32} {:9} {:9} 999:999\n", printable(name), use, "auto"));
    return 0;
}

Result<int> add_units(const Invocation& invocation) {
    const auto in_use = TRY(call(invocation.run_dir, {.verb = "timeline"})).timeline.lanes;
    Strings wanted;
    for (const std::string& name : invocation.units) {
        if (name == "all") {
            print_out("ERROR: no such process/group: all\n");
            return exit_status::failed;
        }
        in_use.contains(name) ? print_out("ERROR: process group already active\n") : wanted.push_back(name);
    }
    if (wanted.empty()) return 0;
    const Reply reply = TRY(call(invocation.run_dir, {"update", wanted}, 1min));
    int status = reply.error.empty() ? 0 : report_refusal(reply);
    for (const UnitOutcome& unit : reply.outcomes) {
        if (!unit.error.empty()) status = exit_status::failed;
        print_out(printable(unit.error.empty() ? unit.name + ": added process group"
                                               : "ERROR: no such process/group: " + unit.name) +
                  "\n");
    }
    return status;
}

Result<int> remove_units(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {"remove", invocation.units}));
    int status = reply.error.empty() ? 0 : report_refusal(reply);
    for (const UnitOutcome& unit : reply.outcomes) {
        if (!unit.error.empty()) status = exit_status::failed;
        const std::string error = unit.error == outcome::unknown ? "no such process/group" : unit.error;
        print_out(printable(error.empty() ? unit.name + ": removed process group"
                                          : fmt::format("ERROR: {}: {}", error, unit.name)) +
                  "\n");
    }
    return status;
}

// It is one request, so that it is carried through even if this client dies with a unit.
Result<int> reload_all(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {.verb = "reload"}, 1min));
    if (!reply.error.empty()) return report_refusal(reply);
    for (const std::string& remark : reply.remarks) print_failure(remark);
    print_out("Restarted supervisord\n");
    return 0;
}

}  // namespace blackstart::control
