#include "units/components/node_planner.hpp"

#include <unistd.h>

#include "supervisor/base/log.hpp"
#include "units/components/components.hpp"
#include "units/components/misplaced_pods.hpp"
#include "units/components/missing_data.hpp"
#include "units/components/plan.hpp"
#include "units/components/report_input.hpp"
#include "units/components/skipped_manifests.hpp"
#include "units/components/traces.hpp"
#include "units/facts/alone.hpp"
#include "units/facts/data_format.hpp"
#include "units/settings/choices.hpp"

namespace blackstart {
namespace {

// The supervisor takes these once, at start.
Result<> check_same_folders(const Settings& running, const Settings& wanted) {
    const std::initializer_list<std::pair<const char*, Path Settings::*>> folders{{"data-dir", &Settings::data_dir},
                                                                                  {"run-dir", &Settings::run_dir},
                                                                                  {"log-dir", &Settings::log_dir},
                                                                                  {"units-dir", &Settings::units_dir}};
    for (const auto& [key, folder] : folders) {
        if (running.*folder == wanted.*folder) continue;
        return fail("{} cannot change from {} to {} while the node runs; restart it", key, running.*folder,
                    wanted.*folder);
    }
    return {};
}

void forget_running_alone(const Paths& paths) {
    if (const auto erased = erase_stored_state(paths); !erased) log::warning("{}", erased.error().message);
    ::unlink(paths.alone_status().c_str());
}

}  // namespace

NodePlanner::NodePlanner(NodeKind kind, Strings arguments, const Result<LoadedSettings>& loaded, PlannerHost host)
    : host_(std::move(host)),
      arguments_(std::move(arguments)),
      in_force_(loaded.value_or(LoadedSettings{.settings = {.kind = kind}})),
      fault_(loaded ? loaded->fallback_reason : loaded.error().message),
      disk_(settings().data_dir),
      awaits_data_(find_missing_data(settings()).has_value()) {
    if (loaded) take_up(*loaded);
}

void NodePlanner::take_up(const LoadedSettings& loaded) {
    wanted_ = in_force_ = loaded;
    record_ = setting::decode_last_good(loaded.last_good_record).value_or(setting::LastGood{});
    has_settings_ = true;
    log::show_debug(settings().debug);
    if (const auto marked = awaits_data_ ? Result<>() : mark_data_format(settings().data_dir); !marked) {
        log::warning("cannot mark the data folder's format: {}", marked.error().message);
    }
    for (const Strings& warnings :
         {loaded.warnings, misplaced_pod_warnings(settings()), skipped_manifest_warnings(settings())}) {
        for (const auto& warning : warnings) log::warning("{}", warning);
    }
}

Plan NodePlanner::plan_for(const Settings& wanted, const Facts& facts) const {
    const HostFacts host = host_.observe(wanted);
    Plan planned = blackstart::plan(wanted, facts, host);
    if (!awaits_data_) return planned;
    // Once it is no longer missing, outdated() says so; until then nothing may start.
    const MissingData missing = find_missing_data(wanted).value_or(MissingData{"has changed"});
    hold_for_missing_data(missing, Node(wanted, facts, host), planned);
    return planned;
}

Plan NodePlanner::plan() {
    Plan planned;
    if (has_settings_) {
        facts_ = load_facts({settings().data_dir, settings().run_dir}, facts_);
        mend_own_files();
        planned = plan_for(settings(), facts_);
    }
    if (!fault_.empty()) planned.notices.push_back({"settings", fault_});
    return planned;
}

Result<Plan> NodePlanner::preview() {
    const auto loaded = load_again();
    if (loaded) return plan_for(loaded->settings, load_facts({settings().data_dir, settings().run_dir}, facts_));
    // The new program may be the one that reads this data folder; its own check will say.
    if (!has_settings_ && loaded.error().code == ENOTSUP) return plan();
    return Failure(loaded.error());
}

Result<> NodePlanner::reload() {
    take_up(TRY(load_again()));
    fault_.clear();
    if (awaits_data_) return {};
    if (const auto kept = remember_settings(wanted_); !kept) log::warning("{}", kept.error().message);
    return {};
}

Strings NodePlanner::remarks() {
    const auto loaded = load_again();
    if (!loaded || !has_settings_ || !facts_.enrolment || settings().disable_agent) return {};
    return unreached_node_settings(wanted_.settings, loaded->settings, facts_.enrolment->name);
}

Choices NodePlanner::choices() {
    return setting::reversible_choices(record_);
}

std::optional<Choices> NodePlanner::earlier_choices() {
    const auto earlier = setting::decode_last_good(wanted_.earlier_record);
    return earlier ? std::optional(setting::reversible_choices(*earlier)) : std::nullopt;
}

Result<Plan> NodePlanner::plan_with(const Choices& instead) {
    return plan_for(TRY(load_with(instead)).settings, facts_);
}

void NodePlanner::put_back(const Choices& instead) {
    if (has_settings_) in_force_ = load_with(instead).value_or(wanted_);
}

std::string NodePlanner::describe(const Choices& instead) {
    return setting::describe_replaced(record_, instead);
}

bool NodePlanner::outdated() {
    return disk_.was_replaced() || (awaits_data_ && !find_missing_data(settings()));
}

control::ReportInput NodePlanner::report_input() {
    control::ReportInput input = report_input_of(in_force_);
    const HostFacts host = host_.observe(settings());
    input.commands = report_commands(Node(settings(), facts_, host));
    return input;
}

// Writes only what differs. A write that fails is itself a change in the folder, hence the pause.
void NodePlanner::mend_own_files() {
    if (awaits_data_) return;
    // The helper that would erase this does not run. Until it has stopped it may write again, which the next plan sees.
    if (!settings().may_run_alone()) forget_running_alone({settings().data_dir, settings().run_dir});
    // The trace must be left before the plan that lets the kubelet start.
    const bool is_new = facts_.enrolment && facts_.enrolment->server_authority != traced_authority_;
    if (!is_new && host_.now() < next_mending_) return;
    if (is_new) traced_authority_ = facts_.enrolment->server_authority;
    const auto traced = facts_.enrolment ? Traces(settings()).leave(traced_authority_) : Result<>();
    if (!traced && is_new)
        log::warning("cannot note this node's cluster outside its data folder: {}", traced.error().message);
    const bool mended = mark_data_format(settings().data_dir) && (!fault_.empty() || remember_settings(wanted_));
    if (!mended || !traced) next_mending_ = host_.now() + 1min;
}

Result<LoadedSettings> NodePlanner::load_again() const {
    LoadedSettings loaded = TRY(load_settings(settings().kind, arguments_, current_environment()));
    if (loaded.help_asked) return fail("the command line asks for --help");
    TRY(check_same_folders(settings(), loaded.settings));
    return loaded;
}

Result<LoadedSettings> NodePlanner::load_with(const Choices& instead) const {
    if (instead.empty()) return wanted_;
    return setting::load_record(settings().kind, arguments_, current_environment(),
                                setting::with_choices(record_, instead));
}

}  // namespace blackstart
