#include "units/helpers/etcd_upkeep/helper.hpp"

#include "supervisor/base/log.hpp"
#include "supervisor/base/text.hpp"
#include "supervisor/io/folder_watch.hpp"
#include "units/helpers/etcd_upkeep/api_caller.hpp"
#include "units/helpers/etcd_upkeep/disk_watch.hpp"
#include "units/helpers/etcd_upkeep/quota_keeper.hpp"
#include "units/helpers/etcd_upkeep/room.hpp"
#include "units/helpers/etcd_upkeep/s3_copies.hpp"
#include "units/helpers/etcd_upkeep/scheduler.hpp"
#include "units/helpers/etcd_upkeep/secrets_rewriter.hpp"
#include "units/helpers/etcd_upkeep/snapshot_audit.hpp"
#include "units/helpers/etcd_upkeep/snapshot_folder.hpp"
#include "units/helpers/kit/worker.hpp"

namespace blackstart {
namespace upkeep {
namespace {

constexpr Duration longest_save = 1h;

// The helper is ready from its start, as its first steps may block for long.
const kit::RoutineOptions ready_at_once{.first_problem = ""};

// Alarms and encryption share a worker, as both defragment.
class Maintenance {
public:
    Maintenance(kit::Helper& helper, const SnapshotConfig& config)
        : paths_(helper.paths),
          gateway_(paths_),
          keeper_({call_etcd(), check_disk(), reporting_to(alarms_), monotonic_now}, config.etcd(), config.quota),
          rewriter_({call_etcd(), [this](const auto&... words) { return call_apiserver(paths_, words...); },
                     check_disk(), reporting_to(encryption_)},
                    paths_, config.etcd()),
          alarms_(
              helper.routines, worker_, [this] { return keeper_.pass(); }, ready_at_once),
          encryption_(
              helper.routines, worker_, [this] { return rewriter_.pass(); }, ready_at_once),
          // Without this, `status` would be green between a change of secrets-encryption and the next look.
          facts_(helper.loop, paths_.facts(), [&helper] { helper.routines.wake_all(); }),
          worker_(helper.loop) {}

private:
    EtcdCall call_etcd() {
        return [this](const auto&... words) { return gateway_.call(words...); };
    }
    std::function<Result<>(int64_t)> check_disk() const {
        return [data = paths_.etcd_data()](int64_t bytes) { return check_room(data, bytes, data); };
    }
    static std::function<void(const std::string&)> reporting_to(kit::BlockingRoutine& routine) {
        return [&routine](const std::string& problem) { routine.report(problem); };
    }

    Paths paths_;
    etcd::BlockingGateway gateway_;
    QuotaKeeper keeper_;
    SecretsRewriter rewriter_;
    kit::BlockingRoutine alarms_, encryption_;
    io::FolderWatch facts_;
    kit::Worker worker_;
};

// It has a worker of its own, as a folder on a hung mount must not keep an alarm from being cleared.
class ScheduledSnapshots {
public:
    ScheduledSnapshots(kit::Helper& helper, SnapshotConfig config, std::optional<CronSchedule> schedule)
        : config_(std::move(config)),
          schedule_(std::move(schedule)),
          audit_(config_, schedule_),
          routine_(
              helper.routines, worker_, [this] { return pass(); }, ready_at_once),
          auditor_(
              helper.routines, worker_, [this] { return audit(); }, ready_at_once),
          worker_(helper.loop) {}

    bool is_stuck() const { return routine_.busy_for() > longest_save; }

private:
    Duration pass() {
        if (!calendar_) begin();
        return scheduler_ ? scheduler_->pass() : 24h;
    }

    // It shares the worker, so it never looks while a snapshot is being saved.
    Duration audit() {
        auditor_.report("", audit_.look(calendar_ ? calendar_->now() : wall_now(), monotonic_now()));
        return 8s;
    }

    void begin() {
        if (const auto removed = remove_drafts(config_); !removed) log::info("{}", removed.error().message);
        calendar_.emplace(config_.paths());
        if (!schedule_) return;
        scheduler_.emplace(
            config_, *schedule_,
            Scheduler::Callbacks{
                .save = [this](WallTime time) { return save_from_etcd(config_, config_.scheduled_name, time); },
                .time = [this] { return calendar_->now(); },
                .now = monotonic_now,
                .report = [this](const std::string& problem) { routine_.report(problem); },
                .note = [](const std::string& line) { log::info("{}", line); }});
    }

    SnapshotConfig config_;
    std::optional<CronSchedule> schedule_;
    std::optional<Calendar> calendar_;
    std::optional<Scheduler> scheduler_;
    SnapshotAudit audit_;
    kit::BlockingRoutine routine_, auditor_;
    kit::Worker worker_;
};

// It has a worker of its own, so that a store that is slow or away delays no snapshot.
class Uploads {
public:
    Uploads(kit::Helper& helper, SnapshotConfig config)
        : config_(std::move(config)),
          routine_(
              helper.routines, worker_, [this] { return pass(); }, ready_at_once),
          folder_(helper.loop, config_.folder,
                  [this] {
                      // A folder that is missing, or cannot be watched, calls back every second.
                      if (std::exchange(stamp_, stamp_of_folder()) != stamp_of_folder()) routine_.wake(1s);
                  }),
          worker_(helper.loop) {}

private:
    Duration pass() {
        const Result<> copied = copy();
        routine_.report(
            "",
            {{"snapshot-upload",
              copied ? "" : "snapshots are not reaching S3, and stay here until they do: " + copied.error().message}});
        if (copied) backoff_.reset();
        return copied ? 1h : backoff_.next();
    }

    std::filesystem::file_time_type stamp_of_folder() const {
        std::error_code missing;
        return std::filesystem::last_write_time(config_.folder, missing);
    }

    Result<> copy() {
        const S3Copies copies = TRY(S3Copies::open(config_));
        const WallTime now = Calendar(config_.paths()).now();
        const std::string& name = config_.scheduled_name;
        for (const Path& path : TRY(copies.upload_missing(now))) log::info("uploaded {}", path);
        for (const Path& path : TRY(prune_snapshots(config_, name, now))) log::info("removed {}", path);
        for (const Path& path : TRY(copies.prune(name, now))) log::info("removed {}", path);
        return {};
    }

    SnapshotConfig config_;
    std::filesystem::file_time_type stamp_ = std::filesystem::file_time_type::min();
    Backoff backoff_{2s, 5min, 0};
    kit::BlockingRoutine routine_;
    io::FolderWatch folder_;
    kit::Worker worker_;
};

// Tells of the snapshots that were not taken, where no step of the schedule can.
class SnapshotWatch : public kit::Routine {
public:
    SnapshotWatch(kit::Helper& helper, const SnapshotConfig& config, const ScheduledSnapshots& scheduled,
                  std::string zone_problem)
        : Routine(helper.routines), config_(config), scheduled_(scheduled), zone_problem_(std::move(zone_problem)) {}

private:
    void step() override {
        const auto missed = read_file(config_.missed_note());
        rest(5s, Strings{scheduled_.is_stuck()
                             ? fmt::format("{} has not answered for an hour; is its disk there?", config_.folder)
                             : "",
                         missed ? *missed + "; once that is mended, run `blackstart etcd-snapshot save`" : "",
                         zone_problem_});
    }

    const SnapshotConfig& config_;
    const ScheduledSnapshots& scheduled_;
    std::string zone_problem_;
};

// This must come before there are threads. It returns what is wrong, as the C library takes an unknown zone for UTC.
std::string enter_zone(const std::string& zone) {
    if (zone.empty() || zone == "Local") return "";
    ::setenv("TZ", zone.c_str(), 1);
    if (zone == "UTC" || path_exists(Path("/usr/share/zoneinfo") / zone)) return "";
    return fmt::format(
        "snapshots are scheduled in UTC, as the time zone {} is unknown here; mend etcd-snapshot-schedule-cron, or "
        "install tzdata and restart this unit",
        zone);
}

}  // namespace
}  // namespace upkeep

// A signal may end this at any moment, as no job leaves anything half done that counts.
Result<> run_etcd_upkeep(kit::Helper& helper) {
    using namespace upkeep;
    const auto config = TRY(helper.config<SnapshotConfig>());
    std::optional<CronSchedule> schedule;
    if (!config.schedule.empty()) schedule = TRY(CronSchedule::parse(config.schedule));
    const std::string zone_problem = schedule ? enter_zone(schedule->zone()) : "";
    Maintenance maintenance(helper, config);
    ScheduledSnapshots scheduled(helper, config, schedule);
    std::optional<Uploads> uploads;
    if (config.uses_s3) uploads.emplace(helper, config);
    SnapshotWatch watch(helper, config, scheduled, zone_problem);
    DiskWatch disk(helper, config.etcd());
    return helper.run([](const Strings& problems) { return join(problems, ". Also, "); });
}

}  // namespace blackstart
