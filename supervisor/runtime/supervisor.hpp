#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "supervisor/control/server.hpp"
#include "supervisor/host/host.hpp"
#include "supervisor/io/folder_watch.hpp"
#include "supervisor/runtime/disk_keeper.hpp"
#include "supervisor/runtime/executor.hpp"
#include "supervisor/runtime/plans.hpp"

namespace blackstart {

// Joins the planner, the engine, the control socket and the host. Use it through supervise().
class Supervisor {
public:
    Supervisor(io::Loop& loop, const SupervisorOptions& options, Planner& planner);

    int run();

private:
    // supervise.cpp: from start to stop.
    Result<> claim_run_dir();
    void begin();
    void replan();
    void write_live_files();
    void keep_house();
    void look_at_disks();
    Result<UnitFiles> vet_new_files();
    Result<std::vector<control::UnitOutcome>> update();
    void reload();
    void stop();
    void on_settled();
    std::vector<UnitStatus> rows() const;

    // requests.cpp: the control socket's verbs.
    void handle(const control::Request& request, control::Server::Ticket ticket);
    control::Reply answer(const control::Request& request);
    control::Reply describe(const std::string& verb);
    std::vector<control::UnitOutcome> act_on_units(const control::Request& request);
    control::UnitOutcome act_on_unit(const control::Request& request, const std::string& name);
    void begin_reexec(control::Server::Ticket ticket);
    control::Reply finish_reexec(const Result<Command::Outcome>& check, const std::string& checked_binary);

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
    std::optional<control::Server> server_;

    UnitFiles unit_files_;
    Plan plan_;
    std::optional<Notice> unwritten_files_;
    std::vector<std::unique_ptr<io::FolderWatch>> watches_;
    std::unique_ptr<Command> reexec_check_;
    io::Timer housekeeping_, status_line_;
};

}  // namespace blackstart
