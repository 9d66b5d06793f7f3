#include "supervisor/runtime/executor.hpp"

#include <unistd.h>

#include <csignal>

#include "supervisor/base/log.hpp"
#include "supervisor/engine/digest.hpp"
#include "supervisor/process/timer_slack.hpp"
#include "supervisor/runtime/generated_files.hpp"

namespace blackstart {
namespace {

constexpr size_t searched_for_ports = 16 * kibibyte, searched_at_death = 4 * kibibyte;

// After a signal from outside, the last line of a log is only what the unit happened to be saying.
bool died_of_itself(const Termination& termination) {
    const int signal = termination.signal.value_or(SIGABRT);
    return signal == SIGABRT || signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE;
}

tl::unexpected<Obstacle> obstacle(const Error& error, std::string advice = {}) {
    return tl::make_unexpected(Obstacle{error.message, std::move(advice)});
}

const ReportProbe* report_probe_of(const Unit* unit) {
    return unit && unit->probe ? std::get_if<ReportProbe>(&unit->probe->check) : nullptr;
}

}  // namespace

Executor::Executor(Engine& engine, Reaper& reaper, Records& records, UnitLogs& logs, Surroundings surroundings,
                   std::function<void()> on_settled)
    : engine_(engine),
      reaper_(reaper),
      records_(records),
      logs_(logs),
      surroundings_(std::move(surroundings)),
      on_settled_(std::move(on_settled)),
      alarm_(reaper.loop()) {}

void Executor::adopt_survivors() {
    for (UnitRecord& record : records_.load()) {
        UnitMemory& memory = record.memory;
        Tracked& tracked = tracked_[memory.name];
        if (memory.pid != 0) {
            auto child =
                Child::adopt(reaper_, {memory.pid, record.start_ticks, this_boot()}, exit_handler(memory.name));
            if (child) {
                tracked = {.child = std::move(*child), .start_ticks = record.start_ticks, .binary = record.binary};
            } else {
                if (child.error().code != ESRCH) log::error("{}: not adopted: {}", memory.name, child.error().message);
                memory.pid = 0;
            }
        }
        memory.stopped_by_hand = memory.stopped_by_hand && records_.resumed();
        logs_.resume(record);
        engine_.restore(memory);
    }
}

Strings Executor::changed_binaries() const {
    Strings names;
    for (const auto& named : tracked_) {
        const Unit* unit = engine_.unit(named.first);
        if (!named.second.child || !unit || unit->command.empty()) continue;
        const auto binary = surroundings_.find_program(*unit, unit->command.front()).map(binary_identity);
        if (!binary || *binary == named.second.binary) continue;  // a program that has gone is no reason to stop
        names.push_back(named.first);
    }
    return names;
}

void Executor::replace_binaries(const Strings& names) {
    for (const std::string& name : names) engine_.replace(name, "its binary changed");
}

void Executor::replace_helpers() {
    for (const auto& named : tracked_) {
        const Unit* unit = engine_.unit(named.first);
        if (unit && unit->is_helper) engine_.replace(named.first, "the supervisor was replaced");
    }
}

void Executor::settle() {
    // A long burst of starts leaves the loop a turn now and then, for signals, the watchdog and `status`.
    const Instant pause_at = monotonic_now() + 200ms;
    while (const auto action = engine_.next(monotonic_now())) {
        perform(*action);
        if (monotonic_now() >= pause_at) return alarm_.start(1ms, [this] { settle(); });
    }
    if (const auto deadline = engine_.next_deadline()) {
        alarm_.start(std::max<Duration>(*deadline - monotonic_now(), 1ms), [this] { settle(); });
    } else {
        alarm_.stop();
    }
    on_settled_();
}

void Executor::perform(const Action& action) {
    const Unit* unit = engine_.unit(action.unit);
    if (!unit) return;
    switch (action.kind) {
        case Action::Kind::launch:
            return launch(*unit);
        case Action::Kind::prepare:
            return prepare(*unit);
        case Action::Kind::signal:
            if (action.signal == SIGKILL) log::warning("{}: has not stopped in time; killing it", action.unit);
            signal_group(action.unit, action.signal);
            return signal_group(action.unit, SIGCONT);  // a paused process handles no signal
        case Action::Kind::probe:
            return probe(*unit);
        case Action::Kind::run_hook:
            return run_hook(*unit, unit->before_host_shutdown, "before the host's shutdown", action.limit);
        case Action::Kind::clean_up:
            return run_hook(*unit, unit->after_stop, "after its stop", action.limit);
        case Action::Kind::announce:
            return announce(*unit, action);
    }
}

tl::expected<SpawnSpec, Obstacle> Executor::make_ready(const Unit& unit) {
    if (auto busy = tracked_[unit.name].ports.obstacle(unit)) return tl::make_unexpected(std::move(*busy));
    auto spec = surroundings_.prepare(unit, unit.command);
    if (!spec) {
        if (spec.error().code == ENOENT && !unit.install_advice.empty())
            spec.error().message += "; " + unit.install_advice;
        return obstacle(spec.error());
    }
    spec->oom_score = unit.oom_score;  // Its hooks and probes get no shield.
    spec->hostname = unit.hostname;
    spec->arguments.insert(spec->arguments.end(), unit.bootstrap_arguments.begin(), unit.bootstrap_arguments.end());
    if (const auto written = write_generated_files(unit, false); !written) {
        return obstacle(written.error(), written.error().code == ENOSPC ? "make room on that disk" : "");
    }
    tracked_[unit.name].binary = binary_identity(spec->program);
    return std::move(*spec);
}

Result<pid_t> Executor::spawn_recorded(const Unit& unit, const SpawnSpec& spec, const std::string& digest,
                                       Instant now) {
    Tracked& tracked = tracked_[unit.name];
    tracked.orphans.reset();  // any orphans here are from a before_start that SIGKILL has not ended
    tracked.ports.started();
    const Fd output = logs_.open(unit.name);
    UnitMemory memory = engine_.memory(unit.name).value_or(UnitMemory{});
    memory.digest = digest;
    memory.started = now;
    if (!is_preparation_digest(digest)) ++memory.starts;
    const SelfRecord record = records_.entrust(record_of(memory));
    auto pid = spawn(spec, output.get(), &record);
    if (!pid) {
        store(unit.name);
        return pid;
    }
    memory.pid = *pid;
    tracked.start_ticks = read_process_stat(*pid).value_or(ProcessStat{}).start_ticks;
    tracked.child = std::make_unique<Child>(reaper_, *pid, exit_handler(unit.name));
    records_.save(record_of(memory));
    return pid;
}

void Executor::launch(const Unit& unit) {
    const auto spec = make_ready(unit);
    if (!spec) return engine_.blocked(unit.name, spec.error(), monotonic_now());
    const Instant now = monotonic_now();
    const auto pid = spawn_recorded(unit, *spec, definition_digest(unit), now);
    if (!pid) return engine_.blocked(unit.name, {pid.error().message}, now);
    engine_.launched(unit.name, *pid, now);
}

void Executor::prepare(const Unit& unit) {
    // before_start runs only for a start that can follow, and with that start's files in place.
    if (const auto spec = make_ready(unit); !spec) return engine_.blocked(unit.name, spec.error(), monotonic_now());
    const Unit bare{.inherit_environment = false, .directory = unit.directory, .user = unit.user};
    const auto spec = surroundings_.prepare(bare, unit.before_start);
    const Instant now = monotonic_now();
    const auto pid = spec ? spawn_recorded(unit, *spec, preparation_digest(unit), now) : Failure(spec.error());
    if (pid) return engine_.preparing(unit.name, *pid, now);
    if (unit.preparation_must_succeed) return engine_.blocked(unit.name, {pid.error().message}, now);
    note_preparation(unit.name, pid.error().message);
    engine_.preparation_skipped(unit.name);
}

void Executor::note_preparation(const std::string& name, const std::string& failure) {
    const bool known = std::exchange(tracked_[name].preparation_failure, failure) == failure;
    if (!known && !failure.empty()) log::warning("{}: before its start: {}", name, failure);
}

void Executor::signal_group(const std::string& name, int number) {
    const Tracked& tracked = tracked_[name];
    if (tracked.child) tracked.child->signal_group(number);
    if (tracked.orphans) tracked.orphans->signal(number);
}

Child::Callback Executor::exit_handler(const std::string& name) {
    return [this, name](const Termination& termination) {
        Exit exit{termination.success(), termination.text()};
        if (died_of_itself(termination)) exit.description += cause_of_death(name);
        if (termination.status == exit_refusal) {
            exit.refusal = logs_.last_words(name);
            if (exit.refusal.empty()) exit.refusal = "what runs before it refuses the start";  // the log may be lost
        }
        on_exit(name, exit);
        settle();
    };
}

std::string Executor::cause_of_death(const std::string& name) {
    const std::string words = logs_.last_words(name);
    if (words.empty()) return "";
    Tracked& tracked = tracked_[name];
    const Unit* unit = engine_.unit(name);
    // One that was asked to stop did not die for want of a port.
    const bool asked_to = engine_.status(name, monotonic_now()).value_or(UnitStatus{}).state == State::stopping;
    if (!unit || asked_to) return ": " + words;
    const std::string last_lines = logs_.last_output(name, searched_at_death) + "\n" + words;
    const std::string held = tracked.ports.explain_death(*unit, tracked.child->pid(), last_lines);
    return ": " + words + (held.empty() ? "" : "; " + held);
}

// A unit has ended only once its process group has, or a wrapper that dies would leave its program beside the next.
void Executor::on_exit(const std::string& name, const Exit& exit) {
    Tracked& tracked = tracked_[name];
    const pid_t leader = std::exchange(tracked.child, nullptr)->pid();
    tracked.prober.reset();
    const Unit* unit = engine_.unit(name);
    const bool stopping = engine_.status(name, monotonic_now()).value_or(UnitStatus{}).state == State::stopping;
    const bool preparation = is_preparation_digest(engine_.memory(name).value_or(UnitMemory{}).digest);
    if (preparation) note_preparation(name, exit.success ? "" : exit.description);
    // A one-shot that has succeeded may mean to leave a process behind.
    const bool job_done = unit && unit->one_shot && exit.success && !stopping && !preparation;
    if (job_done || !OrphanedGroup::exists(leader)) return engine_.exited(name, exit, monotonic_now());
    engine_.left_orphans(name, exit, monotonic_now());
    tracked.orphans = std::make_unique<OrphanedGroup>(reaper_.loop(), leader, [this, name, exit] {
        tracked_[name].orphans.reset();
        engine_.exited(name, exit, monotonic_now());
        settle();
    });
}

Result<> Executor::check_adoptable() {
    for (const auto& named : tracked_) {
        if (named.second.orphans) return fail("{} is still stopping; try again when it has", named.first);
    }
    return with_context("the units could not be adopted", records_.flush());
}

void Executor::probe(const Unit& unit) {
    Tracked& tracked = tracked_[unit.name];
    if (!tracked.child) return;
    if (!unit.probe) return engine_.probed(unit.name, {}, monotonic_now());
    if (const auto* report = report_probe_of(&unit)) listen_for_news(report->socket.parent_path());
    if (!tracked.prober) tracked.prober = std::make_unique<Prober>(reaper_, surroundings_);
    tracked.prober->probe(unit, [this, name = unit.name](const ProbeResult& result) {
        Tracked& probed = tracked_[name];
        const auto output = [&] { return logs_.last_output(name, searched_for_ports); };
        engine_.probed(name, probed.ports.judge(*engine_.unit(name), probed.child->pid(), result, output),
                       monotonic_now());
        settle();
    });
}

// Asking every reporter costs less than finding out which one has touched its socket.
void Executor::listen_for_news(const Path& folder) {
    const auto ask_reporters = [this] {
        for (const auto& named : tracked_) {
            if (report_probe_of(engine_.unit(named.first))) engine_.has_news(named.first);
        }
        settle();
    };
    report_folders_.try_emplace(folder, reaper_.loop(), folder, ask_reporters, io::FolderWatch::Change::touch);
}

void Executor::slacken_timers(const std::vector<UnitStatus>& rows) {
    constexpr Duration end_of_start = 20s;  // A start is full of short sleeps, and would take twice as long.
    for (const UnitStatus& row : rows) {
        const Unit* unit = engine_.unit(row.name);
        if (!unit || unit->timer_slack == 0ms || row.state != State::running || row.uptime < end_of_start) continue;
        if (std::exchange(tracked_[row.name].slackened, row.pid) != row.pid)
            set_timer_slack(row.pid, unit->timer_slack);
    }
}

void Executor::cancel_probes() {
    for (auto& named : tracked_) {
        named.second.prober.reset();
        engine_.probe_cancelled(named.first);
    }
}

void Executor::run_hook(const Unit& unit, const Strings& command, const char* occasion, Duration limit) {
    const auto on_end = [this, name = unit.name, occasion](const Result<Command::Outcome>& outcome) {
        if (!outcome || !outcome->termination.success()) {
            log::warning("{}: {}: {}", name, occasion, outcome ? outcome->complaint() : outcome.error().message);
        }
        engine_.hook_finished(name);
        settle();
    };
    Unit told = unit;
    told.environment["BLACKSTART_HOOK_LIMIT"] = format_duration(limit);  // so that it can share its time out
    tracked_[unit.name].hook = std::make_unique<Command>(reaper_, surroundings_.prepare(told, command), limit, on_end);
}

void Executor::announce(const Unit& unit, const Action& action) {
    state_log_.write(action, unit.probe.has_value(), monotonic_now());
    // A launch has stored its own record, and a crash is followed by a launch.
    if (action.state != State::starting && action.state != State::backoff) store(action.unit);
}

void Executor::store(const std::string& name) {
    const auto memory = engine_.memory(name);
    if (!memory) return;
    const UnitRecord record = record_of(*memory);
    const bool worth_keeping = memory->starts > 0 || memory->pid != 0 || memory->stopped_by_hand;
    worth_keeping ? records_.save(record) : records_.remove(name);
}

UnitRecord Executor::record_of(const UnitMemory& memory) {
    const Tracked& tracked = tracked_[memory.name];
    return {memory, tracked.start_ticks, tracked.binary, logs_.file_of(memory.name), logs_.identity_of(memory.name)};
}

bool Executor::signal(const std::string& name, int number) {
    if (engine_.status(name, monotonic_now()).value_or(UnitStatus{}).pid == 0) return false;
    const auto found = tracked_.find(name);
    return found != tracked_.end() && found->second.child && found->second.child->signal(number);
}

void Executor::drop_departed() {
    std::erase_if(tracked_, [&](const auto& named) {
        if (engine_.unit(named.first)) return false;
        records_.remove(named.first);
        logs_.forget(named.first);
        state_log_.forget(named.first);
        return true;
    });
}

void Executor::drop_idle_records() {
    for (const auto& named : tracked_) {
        if (!named.second.child) records_.remove(named.first);
    }
}

}  // namespace blackstart
