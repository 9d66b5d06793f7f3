#include "units/commands/version_guard/version_guard.hpp"

#include <set>
#include <thread>

#include "certs/crypto.hpp"
#include "supervisor/base/log.hpp"
#include "supervisor/process/surroundings.hpp"
#include "units/clients/etcd/blocking_gateway.hpp"
#include "units/clients/versions/etcd_past.hpp"
#include "units/clients/versions/last_run.hpp"
#include "units/clients/versions/version_question.hpp"
#include "units/helpers/etcd_upkeep/snapshot_folder.hpp"
#include "units/helpers/etcd_upkeep/timetable.hpp"

namespace blackstart {
namespace upkeep {
namespace {

std::string ask_version(const Path& program) {
    io::Loop loop;
    Reaper reaper(loop);
    std::string version;
    const Command command(reaper, version_question(program), version_deadline,
                          [&](const Result<Command::Outcome>& outcome) {
                              version = version_answered(outcome);
                              loop.stop();
                          });
    loop.run();
    return version;
}

// This comes before each start, as a restore or a rejoin changes the data under the same program.
Result<> admit_etcd(const Paths& paths, const std::string& version, const GuardCallbacks& callbacks) {
    const auto release = Release::parse(version);
    if (!release) return {};
    EtcdPast past = read_etcd_past(paths);
    if (depends_on_other_members(*release, past)) callbacks.ask_others(past);
    const auto admitted = check_etcd_rules(*release, past);
    if (!admitted) return Failure({admitted.error().message, refusal_code});
    return {};
}

Result<Path> save_stopped_etcd(const SnapshotConfig& config, const std::string& name, WallTime now) {
    const Path database = config.paths().etcd_data() / "member/snap/db";
    std::error_code missing;
    const auto size = static_cast<int64_t>(std::filesystem::file_size(database, missing));
    if (missing) return Path();
    return save_snapshot(config, name, now, size,
                         [&](const ByteSink& sink) { return read_stopped_database(database, sink); });
}

// The apiserver's prefix can be changed, so any key counts that is not ours.
Result<Path> save_kubernetes_data(const SnapshotConfig& config, const std::string& name, WallTime now) {
    etcd::BlockingGateway gateway(config.paths());
    for (const auto& [from, to] : {std::pair{"/blackstart0", "0"}, std::pair{"/", "/blackstart/"}}) {
        const Json range{
            {"key", certs::to_base64(from)}, {"range_end", certs::to_base64(to)}, {"limit", 1}, {"keys_only", true}};
        const Json found = TRY(gateway.call(config.etcd(), "/v3/kv/range", range, 30s));
        if (found.contains("kvs")) return save_from_etcd(config, name, now);
    }
    return Path();
}

// The apiserver can do nothing without etcd, so waiting out an election or a restart costs it no time.
Result<Path> save_when_etcd_answers(const SnapshotConfig& config, const std::string& name, WallTime now) {
    const std::set<int> not_the_disk{0, EHOSTDOWN, ECONNRESET, EPIPE, EPROTO, EKEYREJECTED, EKEYEXPIRED, ETIMEDOUT};
    for (const Instant deadline = monotonic_now() + 2min;; std::this_thread::sleep_for(1s)) {
        auto saved = save_kubernetes_data(config, name, now);
        if (saved || !not_the_disk.contains(saved.error().code) || monotonic_now() >= deadline) return saved;
    }
}

Result<Path> save_and_prune(const SnapshotConfig& config, const std::string& component) {
    const std::string name = "before-new-" + component;
    const WallTime now = Calendar(config.paths()).now();
    Path saved = TRY((component == "etcd" ? save_stopped_etcd : save_when_etcd_answers)(config, name, now));
    if (saved.empty()) return saved;
    if (const auto pruned = prune_snapshots(config, name, now, saved); !pruned) {
        log::warning("{}", pruned.error().message);
    }
    return saved;
}

Result<> run_guard(const Strings& arguments) {
    if (arguments.size() != 4) return fail("usage: blackstart snapshot-before-upgrade -- COMPONENT PROGRAM CONFIG");
    const std::string& component = arguments[1];
    const Path program = TRY(Surroundings{}.find_program({}, arguments[2]));
    auto config = TRY(read_json_file<SnapshotConfig>(arguments[3]));
    // The apiserver waits for etcd-proxy, not for an etcd on this node.
    config.etcd_port = config.etcd_proxy_port;
    return guard_version(config, component, program,
                         {.ask_version = [&] { return ask_version(program); },
                          .ask_others = [&](EtcdPast& past) { ask_other_members(config.paths(), past); },
                          .save = [&] { return save_and_prune(config, component); }});
}

}  // namespace

Result<> guard_version(const SnapshotConfig& config, const std::string& component, const Path& program,
                       const GuardCallbacks& callbacks) {
    const LastRun last = read_last_run(config.paths(), component);
    LastRun next{.binary = binary_identity(program)};
    next.version = next.binary == last.binary ? last.version : callbacks.ask_version();
    if (component == "etcd") TRY(admit_etcd(config.paths(), next.version, callbacks));
    if (next.binary == last.binary) return {};

    Result<> outcome;
    if (next.version.empty() || next.version != last.version) {
        const std::string newcomer = next.version.empty() ? "a new " + component : component + " " + next.version;
        const auto saved = callbacks.save();
        if (saved && !saved->empty()) {
            log::info("saved {} before running {} (last run here: {})", *saved, newcomer,
                      last.version.empty() ? "none known" : last.version);
        }
        if (!saved) {
            outcome = fail("{} starts with no snapshot from before it: {}", newcomer, saved.error().message);
            (void)write_file(config.missed_note(), outcome.error().message, 0600);
        }
    }
    store_last_run(config.paths(), component, next);
    return outcome;
}

}  // namespace upkeep

int snapshot_before_upgrade_main(const Strings& arguments) {
    const auto outcome = upkeep::run_guard(arguments);
    if (outcome) return 0;
    log::error("{}", outcome.error().message);
    return outcome.error().code == upkeep::refusal_code ? exit_refusal : 1;
}

}  // namespace blackstart
