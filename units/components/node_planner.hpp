#pragma once

#include "supervisor/runtime/supervise.hpp"
#include "units/components/host_facts.hpp"
#include "units/facts/facts.hpp"
#include "units/helpers/membership/live/data_disk.hpp"
#include "units/settings/last_good.hpp"

namespace blackstart {

// The planner learns this much of its machine other than from files. The simulation stands in for it.
struct PlannerHost {
    std::function<HostFacts(const Settings&)> observe = observe_host;
    std::function<Instant()> now = monotonic_now;
};

// Plans a node from its settings, its facts and its host.
class NodePlanner : public Planner {
public:
    // With no settings at all, it plans nothing until an update brings some.
    NodePlanner(NodeKind kind, Strings arguments, const Result<LoadedSettings>& loaded, PlannerHost host = {});

    const Settings& settings() const { return in_force_.settings; }

    // The data folder may be an empty mount point, in which nothing is to be left.
    bool awaits_data() const { return awaits_data_; }

    Plan plan() override;
    Result<Plan> preview() override;
    Result<> reload() override;
    Strings remarks() override;
    Choices choices() override;
    std::optional<Choices> earlier_choices() override;
    Result<Plan> plan_with(const Choices& instead) override;
    void put_back(const Choices& instead) override;
    std::string describe(const Choices& instead) override;
    bool outdated() override;
    control::ReportInput report_input() override;

private:
    Plan plan_for(const Settings& wanted, const Facts& facts) const;
    void take_up(const LoadedSettings& loaded);
    void mend_own_files();
    Result<LoadedSettings> load_again() const;
    Result<LoadedSettings> load_with(const Choices& instead) const;

    PlannerHost host_;
    Strings arguments_;
    LoadedSettings wanted_, in_force_;  // they differ by what has been put back
    setting::LastGood record_;          // of `wanted_`
    bool has_settings_ = false;
    std::string fault_;
    membership::DiskWatch disk_;
    bool awaits_data_;
    Facts facts_;
    std::string traced_authority_;
    Instant next_mending_{};
};

}  // namespace blackstart
