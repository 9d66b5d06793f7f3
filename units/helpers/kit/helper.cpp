#include "units/helpers/kit/helper.hpp"

#include "supervisor/base/log.hpp"
#include "supervisor/io/heap_trimmer.hpp"

namespace blackstart::kit {
namespace {

// Routines wake one another, so a report is worth making only once they have settled.
constexpr Duration settling_time = 20ms;

Result<kube::Api> no_api() {
    return fail("this helper has no identity toward the API");
}

}  // namespace

Helper::Helper(io::Loop& its_loop, Json config, ApiAccess::Locate locate)
    : loop(its_loop),
      common(from_json_value<CommonConfig>(config).value_or(CommonConfig{})),
      paths{common.data_dir, common.run_dir},
      clock(loop),
      routines(clock),
      api(loop, clock, locate ? std::move(locate) : no_api),
      config_(std::move(config)),
      settle_(loop) {
    routines.on_progress = [this] { report_soon(); };
}

void Helper::report_soon() {
    if (!reporter_ || settle_.pending()) return;
    settle_.start(settling_time, [this] {
        Findings findings = more_findings();
        for (Finding& finding : routines.findings()) findings.push_back(std::move(finding));
        reporter_->report(summarize_(routines.problems()), findings);
    });
}

Result<> Helper::run(Summarize summarize) {
    summarize_ = std::move(summarize);
    reporter_ = TRY(io::Reporter::listen(loop, common.report_socket));
    report_soon();
    loop.run();
    return {};
}

Result<> run_helper(HelperMain main, std::optional<Identity> identity, const Path& config_file) {
    const Json config = TRY(read_json_file<Json>(config_file));
    const auto common = TRY(from_json_value<CommonConfig>(config));
    log::show_debug(common.debug);
    io::Loop loop;
    const io::HeapTrimmer trimmer(loop);
    Helper helper(loop, config, [&] {
        return identity ? kube::local_api({common.data_dir, common.run_dir}, *identity, common.proxy_port) : no_api();
    });
    return main(helper);
}

}  // namespace blackstart::kit
