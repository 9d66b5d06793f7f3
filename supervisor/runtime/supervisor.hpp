#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "supervisor/control/server.hpp"
#include "supervisor/host/host.hpp"
#include "supervisor/io/folder_watch.hpp"
#include "supervisor/runtime/chronicle.hpp"
#include "supervisor/runtime/disk_keeper.hpp"
#include "supervisor/runtime/executor.hpp"
#include "supervisor/runtime/plans.hpp"
#include "supervisor/runtime/reloader.hpp"
#include "supervisor/runtime/trials.hpp"

namespace blackstart {

// Joins the planner, the engine, the control socket and the host. Use it through supervise().
class Supervisor {
public:
    Supervisor(io::Loop& loop, const SupervisorOptions& options, Planner& planner);

    int run();

private:
    // What the files now ask for.
    struct Proposal {
        UnitFiles files{};
        Plan built_in{};
        std::vector<control::UnitOutcome> changes{};
        bool needs_check = false;
        bool reloads = true;  // It takes up the settings too.
        Strings only{};       // the units that were named, or none for all
        Strings unknown{};
        Strings spared{};  // These stay on the settings that they have gone back to.
    };
    struct QueuedUpdate {
        control::Request request{};
        std::optional<control::Server::Ticket> ticket{};  // SIGHUP has none
    };

    static constexpr const char* too_late = "the supervisor is shutting down";

    // supervise.cpp: from start to stop.
    Result<> claim_run_dir();
    void begin();
    void replan();
    void write_live_files();
    void keep_house();
    void look_at_disks();
    UnitFiles read_unit_files() const;
    void follow_units();
    void review();
    void start_over();
    void stop();
    void on_settled();
    std::vector<UnitStatus> rows() const;

    // updates.cpp
    Trials::Callbacks trial_callbacks();
    void take_up_files(UnitFiles files);
    UnitFiles with_put_back(const UnitFiles& wanted, const std::function<bool(const std::string&)>& may) const;
    void review_trials();
    Result<Proposal> vet_new_files();
    Result<Proposal> vet_named(const Strings& names);
    Result<Proposal> vet_update(const Strings& names);
    void queue_update(const control::Request& request, std::optional<control::Server::Ticket> ticket);
    void begin_update();
    void finish_update(Result<Proposal> proposal);
    control::Reply apply_update(UnitFiles files, const Strings& only, const Strings& spared);
    control::UnitOutcome remove_unit(const std::string& name);
    control::Reply verdicts_on(const Strings& names) const;

    // requests.cpp: the control socket's verbs.
    void handle(const control::Request& request, control::Server::Ticket ticket);
    control::Reply answer(const control::Request& request);
    control::Reply describe(const std::string& verb);
    std::vector<control::UnitOutcome> act_on_units(const control::Request& request);
    control::UnitOutcome act_on_unit(const control::Request& request, const std::string& name);
    void begin_reexec(control::Server::Ticket ticket);
    control::Reply finish_reexec(const Result<Command::Outcome>& check, const std::string& checked_binary);
    std::unique_ptr<Command> run_check(const Path& program, const Strings& arguments, Command::Callback callback);
    Error run_in_place();
    static control::Reply unchanged_because(const std::string& problem, bool bad_input);

    io::Loop& loop_;
    const SupervisorOptions& options_;
    Planner& planner_;
    Path program_;
    std::string instance_;
    host::Host host_;
    Engine engine_;
    Reaper reaper_;
    Records records_;
    DiskKeeper disks_;
    Instant began_ = monotonic_now();
    UnitLogs logs_;
    Executor executor_;
    Reloader reloader_{loop_, engine_, executor_};
    std::optional<control::Server> server_;

    UnitFiles unit_files_;
    Plan plan_;
    Trials trials_;
    Chronicle chronicle_;
    Path main_log_;
    std::deque<QueuedUpdate> updates_;  // the first is under way
    std::string refused_reload_;
    bool starting_over_ = false;
    std::map<std::string, std::set<std::string>>
        variable_values_;  // all values that each unit has had, as its log outlasts them
    std::optional<Notice> unwritten_files_;
    std::vector<std::unique_ptr<io::FolderWatch>> watches_;
    std::unique_ptr<Command> reexec_check_, update_check_;
    bool live_files_wait_ = false;
    io::Timer housekeeping_, status_line_, review_;
};

}  // namespace blackstart
