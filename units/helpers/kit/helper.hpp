#pragma once

#include "supervisor/io/reporter.hpp"
#include "units/helpers/kit/api_access.hpp"
#include "units/helpers/kit/config.hpp"

namespace blackstart::kit {

// All that one helper's routines share. Its main function makes the routines, and then calls run().
class Helper {
public:
    // With no `locate`, every call to the API fails.
    Helper(io::Loop& its_loop, Json config, ApiAccess::Locate locate = {});

    io::Loop& loop;
    const CommonConfig common;
    const Paths paths;
    LoopClock clock;
    RoutineGroup routines;
    ApiAccess api;

    template <class Config>
    Result<Config> config() const {
        return from_json_value<Config>(config_);
    }

    // This is for findings that are no routine's, and for those of routines in another group.
    std::function<Findings()> more_findings = [] { return Findings{}; };
    // The helper reports soon after any routine's problems or findings have changed, and after a call of this.
    void report_soon();

    // Runs the routines, and returns only where it cannot. `summarize` makes one line of their problems.
    using Summarize = std::function<std::string(const Strings& problems)>;
    Result<> run(Summarize summarize = sum_up);

private:
    Json config_;
    Summarize summarize_;
    std::unique_ptr<io::Reporter> reporter_;
    io::Timer settle_;
};

using HelperMain = Result<> (*)(Helper&);

// Runs a helper as this process, with the config that the plan has written to that file. It shows the API
// that identity.
Result<> run_helper(HelperMain main, std::optional<Identity> identity, const Path& config_file);

}  // namespace blackstart::kit
