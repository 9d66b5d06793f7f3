// The verbs that start, stop and signal.
#include <algorithm>
#include <functional>
#include <set>
#include <thread>

#include "supervisor/control/call.hpp"
#include "supervisor/control/verbs.hpp"

namespace blackstart::control {
namespace {

using Rows = std::vector<UnitStatus>;

struct Accepted {
    std::set<std::string> names{};
    int status = 0;
};

// As with supervisord, asking for what is already so prints an error but does not fail.
Accepted report_outcomes(const Invocation& invocation, const Reply& reply) {
    Accepted accepted{.status = reply.error.empty() ? 0 : report_refusal(reply)};
    for (const UnitOutcome& unit : reply.outcomes) {
        if (unit.error.empty()) {
            accepted.names.insert(unit.name);
            continue;
        }
        unit.error == outcome::unknown ? print_unknown(invocation, unit.name) : print_unit_error(unit.name, unit.error);
        if (unit.error != outcome::already_started && unit.error != outcome::not_running) {
            accepted.status = exit_status::failed;
        }
    }
    return accepted;
}

void print_unit_state(const UnitStatus& row) {
    print_unit_error(row.name, fmt::format("{}: {}", state_name(row.state), row.reason));
}

Result<int> await_start(const Invocation& invocation, const Accepted& accepted) {
    const auto busy = [](const UnitStatus& row) { return is_stopping(row) || row.state == State::starting; };
    int status = accepted.status;
    for (const UnitStatus& row : TRY(settle_rows(invocation, accepted.names, busy))) {
        if (is_ready(row.state) && !row.changing) {
            print_out(printable(row.name) + ": started\n");
        } else if (row.state == State::starting && !row.changing) {
            print_out(printable(fmt::format("{}: started, but not ready yet: {}", row.name, row.reason)) + "\n");
        } else {
            print_unit_state(row);
            status = exit_status::not_running;
        }
    }
    return status;
}

}  // namespace

int report_refusal(const Reply& reply) {
    print_failure(reply.error);
    return reply.bad_input ? exit_status::bad_input : exit_status::failed;
}

Result<Rows> settle_rows(const Invocation& invocation, const std::set<std::string>& names,
                         const std::function<bool(const UnitStatus&)>& busy) {
    const Instant began = monotonic_now();
    while (!names.empty()) {
        Rows rows = TRY(call(invocation.run_dir, {.verb = "status"})).units;
        std::erase_if(rows, [&](const UnitStatus& row) { return !names.contains(row.name); });
        const Duration waited = monotonic_now() - began;
        if (std::none_of(rows.begin(), rows.end(), busy) || waited >= invocation.timeout) return rows;
        std::this_thread::sleep_for(std::clamp<Duration>(waited / 10, 5ms, 200ms));
    }
    return Rows{};
}

bool is_stopping(const UnitStatus& row) {
    return row.changing || row.state == State::stopping;
}

Result<int> start_units(const Invocation& invocation) {
    return await_start(invocation,
                       report_outcomes(invocation, TRY(call(invocation.run_dir, {"start", invocation.units}))));
}

Result<int> stop_units(const Invocation& invocation) {
    Accepted accepted = report_outcomes(invocation, TRY(call(invocation.run_dir, {"stop", invocation.units})));
    const Rows rows = TRY(settle_rows(invocation, accepted.names, is_stopping));
    for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
        if (is_stopping(*row)) {
            print_unit_state(*row);
            accepted.status = exit_status::failed;
        } else {
            print_out(printable(row->name) + ": stopped\n");
        }
    }
    return accepted.status;
}

// A restart is one request, so that it is carried through even if this client dies with the unit.
Result<int> restart_units(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {"restart", invocation.units}));
    const Accepted accepted = report_outcomes(invocation, reply);
    const Rows rows = TRY(settle_rows(invocation, accepted.names, is_stopping));
    for (const UnitOutcome& unit : reply.outcomes) {
        const auto stuck = [&](const UnitStatus& row) { return row.name == unit.name && is_stopping(row); };
        if (unit.text.empty() || std::any_of(rows.begin(), rows.end(), stuck)) continue;
        print_out(printable(unit.name + ": " + unit.text) + "\n");
    }
    return await_start(invocation, accepted);
}

Result<int> signal_units(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {"signal", invocation.units, invocation.signal}));
    const Accepted accepted = report_outcomes(invocation, reply);
    for (const std::string& name : accepted.names) print_out(printable(name) + ": signalled\n");
    const bool missed = std::any_of(reply.outcomes.begin(), reply.outcomes.end(),
                                    [](const UnitOutcome& unit) { return unit.error == outcome::not_running; });
    return accepted.status == 0 && missed ? exit_status::not_running : accepted.status;
}

// Success has no reply: the exec closes the connection, and another instance answers next.
Result<int> request_reexec(const Invocation& invocation) {
    const Reply before = TRY(call(invocation.run_dir, {.verb = "status"}));
    const auto refusal = call(invocation.run_dir, {.verb = "reexec"}, invocation.timeout);
    if (refusal) return report_refusal(*refusal);
    if (refusal.error().code != ECONNRESET) return Failure(refusal.error());
    const Instant deadline = monotonic_now() + invocation.timeout;
    while (monotonic_now() < deadline) {
        const auto after = call(invocation.run_dir, {.verb = "status"});
        if (after && after->instance != before.instance) {
            print_out(printable(fmt::format("Now running version {}, as pid {}", after->version, after->pid)) + "\n");
            return 0;
        }
        std::this_thread::sleep_for(20ms);
    }
    return fail("the new supervisor has not answered in {}", format_duration(invocation.timeout));
}

Result<int> request_shutdown(const Invocation& invocation) {
    const Reply reply = TRY(call(invocation.run_dir, {.verb = "shutdown"}));
    if (!reply.error.empty()) return report_refusal(reply);
    print_out("Shut down\n");
    return 0;
}

}  // namespace blackstart::control
