#include "units/helpers/packaged/helm/charts.hpp"

#include "units/clients/kube/api.hpp"
#include "units/helpers/packaged/helm/definitions.hpp"

namespace blackstart::packaged {
namespace {

constexpr const char* definitions_path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";
constexpr Duration chart_look_interval = 15s;  // for changes in the Secrets that a chart names
constexpr Duration first_chart_retry = 5s, last_chart_retry = 5min;
constexpr long most_helms_at_once = 2;

Json without_managed_fields(const Json& object) {
    Json kept = object;
    if (json_at(kept, "/metadata").is_object()) kept["metadata"].erase("managedFields");
    return kept;
}

const kit::Collection chart_definition{
    .path = definitions_path,
    .summary = [](const Json& found) { return Json(is_ours(found, "/f:spec/f:versions")); },
    .field_selector = "metadata.name=helmcharts.helm.cattle.io"};
const kit::Collection all_charts{"/apis/helm.cattle.io/v1/helmcharts", without_managed_fields};
const kit::Collection all_chart_configs{"/apis/helm.cattle.io/v1/helmchartconfigs",
                                        [](const Json& config) { return json_at(config, "/spec"); }};

}  // namespace

Charts::Charts(kit::Helper& helper, Strings helm)
    : Controller(helper, "helm-chart"),
      helm_(std::move(helm)),
      definition_(helper.api, chart_definition, *this),
      charts_(helper.api, all_charts, *this),
      configs_(helper.api, all_chart_configs, *this) {}

void Charts::step() {
    if (!definition_.current()) return wait_for_api();
    const bool is_our_job = !definition_.objects().empty() && definition_.objects().begin()->second == true;
    charts_.want(is_our_job);
    configs_.want(is_our_job);
    if (definition_.objects().empty()) {
        std::vector<io::HttpRequest> requests;
        for (const Json& definition : helm_definitions())
            requests.push_back(kube::create(definitions_path, definition));
        return write(std::move(requests));
    }
    if (!charts_.current() || !configs_.current()) return wait_for_api();

    std::erase_if(progress_,
                  [&](const auto& entry) { return !entry.second.run && !charts_.objects().contains(entry.first); });
    Instant next = clock().now() + 1h;
    for (const auto& [key, chart] : charts_.objects()) {
        Progress& progress = progress_[key];
        if (!progress.run) look_at(key, chart, progress);
        if (!progress.run && progress.next_look > clock().now()) next = std::min(next, progress.next_look);
    }
    write({}, warnings(), next - clock().now());
}

void Charts::look_at(const std::string& key, const Json& chart, Progress& progress) {
    const Instant now = clock().now();
    const Json config = configs_.objects().contains(key) ? configs_.objects().at(key) : Json();
    const std::string runner = string_at(chart, "/status/runner");
    const bool is_another = !runner.empty() && runner != helper_.common.node_name;
    const std::string seen = string_at(chart, "/metadata/resourceVersion") + change_mark(to_text(config));
    if (std::exchange(progress.seen, seen) != seen) progress.next_look = now + (is_another ? chart_takeover_time : 0ms);
    const bool is_deleted = kube::is_being_deleted(chart);
    if (now < progress.next_look ||
        (is_deleted && !contains(strings_at(chart, "/metadata/finalizers"), chart_finalizer)))
        return;
    // Other charts' hooks may be waiting for the CNI that this one brings.
    const auto running = std::count_if(progress_.begin(), progress_.end(),
                                       [](const auto& entry) { return entry.second.run != nullptr; });
    if (running >= most_helms_at_once && json_at(chart, "/spec/bootstrap") != true) return;

    if (string_at(chart, "/status/conditions/0/status") != "True") progress.retry_delay = {};
    const auto on_end = [this, &progress](bool has_tried) {
        const Instant ended = clock().now();
        if (has_tried) {
            progress.retry_delay = std::clamp(2 * progress.retry_delay, first_chart_retry, last_chart_retry);
            progress.next_retry = ended + progress.retry_delay;
        }
        progress.next_look =
            ended + (progress.next_retry > ended ? std::min(progress.next_retry - ended, chart_look_interval)
                                                 : chart_look_interval);
        progress.run.reset();
        wake();
    };
    progress.run = std::make_shared<ChartRun>(
        helper_, ChartRun::Options{helm_, chart, config, now >= progress.next_retry, on_end});
    progress.run->begin();
}

Strings Charts::warnings() const {
    Strings warnings;
    for (const auto& [key, chart] : charts_.objects()) {
        if (string_at(chart, "/status/conditions/0/status") == "True")
            warnings.push_back(
                fmt::format("the HelmChart {} fails: {}", key, string_at(chart, "/status/conditions/0/message")));
    }
    if (configs_.objects().contains("kube-system/traefik") && !charts_.objects().contains("kube-system/traefik")) {
        warnings.emplace_back(
            "the HelmChartConfig kube-system/traefik does nothing, as Traefik is a unit here; use traefik-arg");
    }
    return warnings;
}

}  // namespace blackstart::packaged
