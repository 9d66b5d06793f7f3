#include "supervisor/runtime/supervise.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>

#include "supervisor/base/descriptor_limit.hpp"
#include "supervisor/base/log.hpp"
#include "supervisor/base/oom_score.hpp"
#include "supervisor/control/rows.hpp"
#include "supervisor/io/heap_trimmer.hpp"
#include "supervisor/process/unit_log.hpp"
#include "supervisor/runtime/generated_files.hpp"
#include "supervisor/runtime/own_program.hpp"
#include "supervisor/runtime/supervisor.hpp"
#include "supervisor/runtime/timeline_handover.hpp"

namespace blackstart {
namespace {

// Container runtimes commonly allow 30 s, we promise 25, and killing what is left takes 2. systemd allows a service 90.
constexpr Duration container_stop_limit = 22s;
constexpr Duration host_stop_limit = 80s;

constexpr Duration longest_boot = 15s;  // what can wait for the boot waits no longer

bool lacks_a_fact(const Unit& unit) {
    return std::any_of(unit.needs.begin(), unit.needs.end(),
                       [](const Need& need) { return need.kind == Need::Kind::fact; });
}

Path absolute_path(const Path& path) {
    std::error_code ignored;
    return std::filesystem::absolute(path, ignored);
}

// Nothing is written just to show that we live, so the logs are the best witness.
WallTime last_written_in(const Path& folder) {
    WallTime latest{};
    for (const Path& file : list_folder(folder).value_or(std::vector<Path>{})) {
        struct stat status {};
        if (::stat(file.c_str(), &status) == 0)
            latest = std::max(latest, WallTime(std::chrono::seconds(status.st_mtime)));
    }
    return latest;
}

// Without this, a socket or a log would get one of these numbers, and be taken for a standard stream.
void fill_standard_descriptors() {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; ++fd) {
        if (::fcntl(fd, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
    }
}

}  // namespace

Supervisor::Supervisor(io::Loop& loop, const SupervisorOptions& options, Planner& planner)
    : loop_(loop),
      options_(options),
      planner_(planner),
      program_(own_program_path()),
      instance_(std::to_string(std::chrono::steady_clock::now().time_since_epoch().count())),
      host_(loop, {options.kernel_modules, options.watchdog_device, options.stored_time_file, options.earliest_time},
            {.stop = [this] { stop(); }, .reload = [this] { queue_update({.verb = "update"}, std::nullopt); }}),
      engine_([](const std::string& path) { return path_exists(path); },
              static_cast<uint32_t>(std::hash<std::string>{}(instance_))),
      reaper_(loop),
      records_(options.run_dir),
      disks_({options.reserve_file,
              options.reserve_bytes,
              {absolute_path(options.log_dir), absolute_path(options.run_dir)}}),
      logs_(loop, absolute_path(options.log_dir), absolute_path(options.run_dir) / spare_log_folder),
      executor_(engine_, reaper_, records_, logs_, {options.program_folders, options.withheld_variables},
                [this] { on_settled(); }),
      trials_(options.trials_file, this_boot(), trial_callbacks()),
      chronicle_({options.history_file, options.outage_kinds}),
      main_log_(absolute_path(options.log_dir) / control::main_log_name),
      housekeeping_(loop),
      status_line_(loop),
      review_(loop) {}

int Supervisor::run() {
    disks_.look({.is_booting = true}, monotonic_now());  // first, as even the run folder may be on a full disk
    if (const auto claimed = claim_run_dir(); !claimed) {
        log::error("{}", claimed.error().message);
        // An init that cannot be asked how it is still beats none.
        if (!host::is_init(host::kind()) || claimed.error().code == EBUSY) return host_.finish(1);
    }
    begin();
    loop_.run();
    executor_.drop_idle_records();
    logs_.close_all();
    server_.reset();
    log::info("all units have stopped");
    if (!starting_over_) chronicle_.end(wall_now());
    log::send_events_to(nullptr);
    log::copy_to("");
    return host_.finish(0);
}

Result<> Supervisor::claim_run_dir() {
    server_.emplace(loop_, control::socket_path(options_.run_dir),
                    [this](const control::Request& request, auto ticket) { handle(request, ticket); });
    TRY(records_.lock());
    return server_->listen();
}

void Supervisor::begin() {
    const std::optional<Timeline> earlier = take_over_timeline(options_.run_dir);
    const bool after_reexec = earlier && records_.resumed();  // a crash hands nothing over
    engine_.continue_timeline(after_reexec ? *earlier : Timeline{.began = began_});
    chronicle_.begin(this_boot(), after_reexec, last_written_in(options_.log_dir), wall_now());
    log::send_events_to(
        [this](std::string_view kind, std::string_view text) { chronicle_.add(kind, text, wall_now()); });
    std::ignore = open_log(main_log_);  // makes its folder
    log::copy_to(main_log_);
    executor_.adopt_survivors();
    trials_.load();
    if (const auto choices = planner_.earlier_choices(); choices && *choices != planner_.choices()) {
        Strings names;
        for (const Unit& unit : planner_.plan().units) names.push_back(unit.name);
        trials_.assume_worked(names, *choices);
    }
    take_up_files(read_unit_files());
    // Watching comes first, so that no change can fall between the plan and the watch.
    for (const Path& folder : options_.watched_folders) {
        watches_.push_back(std::make_unique<io::FolderWatch>(loop_, folder, [this] {
            replan();
            executor_.settle();
        }));
    }
    replan();
    if (after_reexec) {
        executor_.replace_helpers();
    } else {
        executor_.replace_binaries(executor_.changed_binaries());
    }
    housekeeping_.repeat(2s, [this] { keep_house(); });
    host_.ready();
    executor_.settle();
}

UnitFiles Supervisor::read_unit_files() const {
    return options_.units_dir.empty() ? UnitFiles{} : load_unit_files(options_.units_dir);
}

void Supervisor::replan() {
    if (engine_.shutting_down()) return;
    starting_over_ = starting_over_ || planner_.outdated();
    Plan built_in =
        starting_over_ ? Plan{.notices = {{"data-dir", "has changed, so the node starts over"}}} : planner_.plan();
    if (!starting_over_) trials_.mend();
    std::vector<Notice> setbacks = trials_.notices();
    if (!refused_reload_.empty()) setbacks.push_back({"settings", refused_reload_});
    Plan plan = combine_plans(std::move(built_in), with_put_back(unit_files_, [](const std::string&) { return true; }),
                              setbacks);
    for (const Notice& notice : plan.notices) {
        const bool known = std::find(plan_.notices.begin(), plan_.notices.end(), notice) != plan_.notices.end();
        if (!known) log::warning("{}: {}", notice.name, notice.reason);
    }
    const bool same_units = plan.units == plan_.units;
    plan_ = std::move(plan);
    // Even an unchanged plan may come with a new file that a unit waits for.
    if (const auto applied = engine_.apply(plan_.units); !applied) log::error("{}", applied.error().message);
    executor_.drop_departed();
    if (same_units) return;
    write_live_files();
    follow_units();
}

void Supervisor::follow_units() {
    Strings names;
    for (const Unit& unit : plan_.units) {
        names.push_back(unit.name);
        for (const auto& variable : unit.environment) variable_values_[unit.name].insert(variable.second);
    }
    trials_.follow(std::move(names));
}

void Supervisor::review() {
    starting_over_ ? start_over() : review_trials();
}

// A unit that has left the plan has a row for as long as it has a process.
void Supervisor::start_over() {
    if (engine_.shutting_down() || engine_.status(monotonic_now()).size() > plan_.units.size()) return;
    if (!executor_.check_adoptable()) return;
    log::error("{}", run_in_place().message);
    review_.start(2s, [this] { review(); });
}

void Supervisor::write_live_files() {
    // A new backend could lead that process to a cluster in which another does its work.
    live_files_wait_ = engine_.has_outdated_process();
    if (live_files_wait_) return;
    Strings problems;
    for (const Unit& unit : plan_.units) {
        // A launch writes them anyway, and a unit that lacks a fact was described without it.
        if (engine_.memory(unit.name).value_or(UnitMemory{}).pid == 0 || lacks_a_fact(unit)) continue;
        const std::set<int> signals = reload_signals_due(unit);
        if (const auto written = write_generated_files(unit, true); !written) {
            problems.push_back(unit.name + ": " + written.error().message);
            continue;
        }
        for (const int signal : signals) reloader_.reload(unit, signal);
    }
    if (!problems.empty() && !unwritten_files_) log::warning("{}", join(problems, "; "));
    unwritten_files_.reset();
    if (!problems.empty()) unwritten_files_ = Notice{"generated-files", join(problems, "; ")};
}

// Retries all that has failed, or that no event would tell us of.
void Supervisor::keep_house() {
    if (engine_.shutting_down()) return;
    look_at_disks();
    // The socket is not ours to make while another supervisor holds the folder.
    if (const auto flushed = records_.flush(); flushed || flushed.error().code != EBUSY)
        std::ignore = server_->listen();
    if (unwritten_files_) write_live_files();
    const std::vector<UnitStatus> present = rows();
    executor_.slacken_timers(present);
    chronicle_.observe(present, wall_now(), monotonic_now());
    // The file may by now be that of another disk.
    if (!starting_over_ && !planner_.outdated()) chronicle_.save_when_due(monotonic_now());
    rotate_log(main_log_, mebibyte);
    review();
    if (std::none_of(plan_.units.begin(), plan_.units.end(), lacks_a_fact) && !planner_.outdated()) return;
    replan();
    executor_.settle();
}

void Supervisor::look_at_disks() {
    const Instant now = monotonic_now();
    const std::vector<UnitStatus> units = engine_.status(now);
    const auto is_up = [](const UnitStatus& row) { return is_ready(row.state); };
    const auto lacks_room = [](const UnitStatus& row) { return blames_full_disk(row.reason); };
    disks_.look({.is_booting = now - began_ < longest_boot && !std::all_of(units.begin(), units.end(), is_up),
                 .is_room_needed = std::any_of(units.begin(), units.end(), lacks_room)},
                now);
}

void Supervisor::stop() {
    if (engine_.shutting_down()) return;
    Shutdown shutdown{.host_goes_down = host_.stopping()};
    if (shutdown.host_goes_down) {
        shutdown.limit = host::kind() == host::Kind::container ? container_stop_limit : host_stop_limit;
    }
    log::info("stopping{}", shutdown.host_goes_down ? ", as the host goes down" : "");
    engine_.shut_down(shutdown, monotonic_now());
    executor_.settle();
}

void Supervisor::on_settled() {
    if (engine_.finished()) return loop_.stop();
    if (live_files_wait_) write_live_files();
    if ((starting_over_ || trials_.busy()) && !review_.pending()) review_.start(100ms, [this] { review(); });
    if (host::kind() != host::Kind::service || status_line_.pending()) return;
    status_line_.start(50ms, [this] { host_.show_status(control::status_summary(rows())); });
}

std::vector<UnitStatus> Supervisor::rows() const {
    std::vector<UnitStatus> all = engine_.status(monotonic_now());
    for (UnitStatus& row : all) row.has_file = unit_files_.sources.contains(row.name);
    const auto add = [&](const Notice& notice) {
        all.push_back({.name = notice.name, .state = State::degraded, .reason = notice.reason});
    };
    for (const Notice& notice : plan_.notices) add(notice);
    if (unwritten_files_) add(*unwritten_files_);
    if (const auto& disk = disks_.row()) {
        for (UnitStatus& row : all) {
            if (blames_full_disk(row.reason)) row.causes.push_back(disk->name);
        }
        all.push_back(*disk);
    }
    return all;
}

int supervise(const SupervisorOptions& options, Planner& planner) {
    host::prepare_early();
    fill_standard_descriptors();
    raise_descriptor_limit();
    set_oom_score(oom_score_of_supervisor);
    io::Loop loop;
    const io::HeapTrimmer trimmer(loop);
    return Supervisor(loop, options, planner).run();
}

}  // namespace blackstart
