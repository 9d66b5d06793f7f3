#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "supervisor/engine/engine.hpp"
#include "supervisor/io/folder_watch.hpp"
#include "supervisor/probes/prober.hpp"
#include "supervisor/process/orphaned_group.hpp"
#include "supervisor/process/records.hpp"
#include "supervisor/runtime/logs.hpp"
#include "supervisor/runtime/port_watch.hpp"
#include "supervisor/runtime/state_log.hpp"

namespace blackstart {

// Carries the engine's actions out on real processes, and tells it what comes of them.
class Executor {
public:
    Executor(Engine& engine, Reaper& reaper, Records& records, UnitLogs& logs, Surroundings surroundings,
             std::function<void()> on_settled);

    // Takes over what an earlier supervisor left running. Call it before the first plan.
    void adopt_survivors();

    // The units whose program is no longer the file that they run. The second has the engine replace them.
    Strings changed_binaries() const;
    void replace_binaries(const Strings& names);
    void replace_helpers();

    // Call after telling the engine anything.
    void settle();

    bool signal(const std::string& name, int number);
    void store(const std::string& name);  // stores the unit's record
    void drop_departed();                 // drops all that is kept of units that the engine has forgotten
    void drop_idle_records();             // at the end of a shutdown

    void slacken_timers(const std::vector<UnitStatus>& rows);  // Call it now and then.

    // Fails where the next supervisor would miss a process.
    Result<> check_adoptable();

    // Makes the processes of probes end, as they would be orphaned by an exec; the engine asks for them again.
    void cancel_probes();

    const Surroundings& surroundings() const { return surroundings_; }

private:
    struct Tracked {
        std::unique_ptr<Child> child{};
        std::unique_ptr<OrphanedGroup> orphans{};
        std::unique_ptr<Prober> prober{};
        std::unique_ptr<Command> hook{};
        PortWatch ports{};
        uint64_t start_ticks = 0;
        std::string binary{};
        pid_t slackened = 0;
        std::string preparation_failure{};  // the last, so that a crash loop does not repeat it
    };

    void perform(const Action& action);
    tl::expected<SpawnSpec, Obstacle> make_ready(const Unit& unit);
    Result<pid_t> spawn_recorded(const Unit& unit, const SpawnSpec& spec, const std::string& digest, Instant now);
    void launch(const Unit& unit);
    void prepare(const Unit& unit);
    void note_preparation(const std::string& name, const std::string& failure);
    void probe(const Unit& unit);
    void listen_for_news(const Path& folder);
    void run_hook(const Unit& unit, const Strings& command, const char* occasion, Duration limit);
    void announce(const Unit& unit, const Action& action);
    void signal_group(const std::string& name, int number);
    Child::Callback exit_handler(const std::string& name);
    std::string cause_of_death(const std::string& name);
    void on_exit(const std::string& name, const Exit& exit);
    UnitRecord record_of(const UnitMemory& memory);

    Engine& engine_;
    Reaper& reaper_;
    Records& records_;
    UnitLogs& logs_;
    Surroundings surroundings_;
    std::function<void()> on_settled_;
    std::map<std::string, Tracked> tracked_;
    std::map<Path, io::FolderWatch> report_folders_;
    StateLog state_log_;
    io::Timer alarm_;
};

}  // namespace blackstart
