#include "units/helpers/addons/helper.hpp"

#include <csignal>

#include "supervisor/base/log.hpp"
#include "units/helpers/addons/aggregation_trust.hpp"
#include "units/helpers/addons/bootstrap.hpp"
#include "units/helpers/addons/evictor.hpp"
#include "units/helpers/addons/lockout.hpp"
#include "units/helpers/addons/manifests.hpp"
#include "units/helpers/addons/node_keeper.hpp"
#include "units/helpers/addons/policy_access.hpp"
#include "units/helpers/addons/runtime_classes.hpp"
#include "units/helpers/addons/version_skew.hpp"
#include "units/helpers/health/object_watch.hpp"
#include "units/helpers/packaged/balancer/balancer.hpp"
#include "units/helpers/packaged/helm/charts.hpp"
#include "units/helpers/packaged/ingress/ingress_keeper.hpp"
#include "units/helpers/packaged/top/metrics_service.hpp"
#include "units/helpers/packaged/volumes/provisioner.hpp"

namespace blackstart {

Result<> run_addons(kit::Helper& helper) {
    using namespace addons;
    const auto config = TRY(helper.config<Config>());
    const IpAddress metrics_address = TRY(IpAddress::parse(config.metrics_address));
    // The folder is made only so that an operator finds it.
    if (const Result<> made = make_folders(helper.paths.manifests(), 0700); !made) {
        log::warning("{}", made.error().message);
    }
    helper.more_findings = [&] { return config.notes; };
    Bootstrap bootstrap(helper, TRY(bootstrap_roles()), config.dns_addresses);
    NodeKeeper nodes(helper);
    Evictor evictor(helper);
    Lockout lockout(helper, TRY(Endpoint::parse(config.apiserver)));
    AggregationTrust aggregation(helper);
    Manifests manifests(helper, config);
    SkewWatch skew(helper);

    PolicyAccess policy_access(helper, config.enforces_policy);
    packaged::Balancer balancer(helper, config.balances);
    packaged::Provisioner provisioner(helper, config.provisions);
    packaged::IngressKeeper ingress(helper, {config.has_traefik, config.runs_traefik, config.traefik_addresses});
    packaged::MetricsService metrics(helper, config.serves_metrics, metrics_address);
    health::ObjectWatch unserved(helper);
    std::optional<packaged::Charts> charts;
    if (!config.helm.empty()) charts.emplace(helper, config.helm);
    std::optional<RuntimeClasses> runtimes;
    if (config.makes_runtime_classes) runtimes.emplace(helper);

    const io::SignalWatch on_stop(helper.loop, SIGTERM, [&] {
        helper.routines.halt();
        helper.clock.after(1s, [] { std::_Exit(0); });
        metrics.withdraw([] { std::_Exit(0); });
    });
    // While the API is away, all other problems follow from that one.
    return helper.run(
        [&](const Strings& problems) { return nodes.api_problem().empty() ? sum_up(problems) : nodes.api_problem(); });
}

}  // namespace blackstart
