#pragma once

#include <functional>
#include <set>
#include <string_view>

#include "supervisor/control/protocol.hpp"

// supervisorctl's verbs. Each prints its answer, and returns the exit status, or why the supervisor gave none.
namespace blackstart::control {

// The statuses are supervisord's, which are the LSB's.
namespace exit_status {
constexpr int failed = 1;
constexpr int bad_input = 2;
constexpr int not_ready = 3;
constexpr int unknown = 4;
constexpr int not_running = 7;
}  // namespace exit_status

struct Invocation {
    Path run_dir{};
    Strings units{};
    Duration timeout{};
    Strings groups{};  // those of `units` that were written as NAME:*
    bool json = false;
    bool strict = false;
    bool svg = false;
    std::string file{};
    bool follow = false;
    bool dry_run = false;
    size_t bytes = 0;
    int signal = 0;
};

Result<int> show_status(const Invocation& invocation);
Result<int> show_why(const Invocation& invocation);
Result<int> show_pid(const Invocation& invocation);
Result<int> show_version(const Invocation& invocation);
Result<int> wait_until_ready(const Invocation& invocation);
Result<int> tail_log(const Invocation& invocation);
Result<int> tail_main_log(const Invocation& invocation);
Result<int> show_history(const Invocation& invocation);
Result<int> show_timeline(const Invocation& invocation);
Result<int> write_report(const Invocation& invocation);

Result<int> start_units(const Invocation& invocation);
Result<int> stop_units(const Invocation& invocation);
Result<int> restart_units(const Invocation& invocation);
Result<int> signal_units(const Invocation& invocation);
Result<int> request_reexec(const Invocation& invocation);
Result<int> request_shutdown(const Invocation& invocation);

Result<int> request_update(const Invocation& invocation);
Result<int> reread_files(const Invocation& invocation);
Result<int> show_available(const Invocation& invocation);
Result<int> add_units(const Invocation& invocation);
Result<int> remove_units(const Invocation& invocation);
Result<int> reload_all(const Invocation& invocation);

// These are shared by the verbs that change something.
int report_refusal(const Reply& reply);
bool is_stopping(const UnitStatus& row);
// The named rows, once none is busy or the time is up.
Result<std::vector<UnitStatus>> settle_rows(const Invocation& invocation, const std::set<std::string>& names,
                                            const std::function<bool(const UnitStatus&)>& busy);

void print_unknown(const Invocation& invocation, const std::string& name);
void print_out(std::string_view text);
void print_unit_error(std::string_view name, std::string_view error);
void print_failure(std::string_view message);  // on standard error; may have several lines

}  // namespace blackstart::control
