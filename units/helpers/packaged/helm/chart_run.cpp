#include "units/helpers/packaged/helm/chart_run.hpp"

#include "supervisor/base/log.hpp"
#include "supervisor/base/remove_tree.hpp"
#include "units/clients/kube/api.hpp"

namespace blackstart::packaged {
namespace {

constexpr Duration claim_renewal_interval = 5s;
constexpr Duration claim_lapse = chart_takeover_time - 10s;  // so that this helm has ended before another starts

Json finalizers_patch(const Json& chart, bool with_ours) {
    Strings finalizers = strings_at(chart, "/metadata/finalizers");
    std::erase(finalizers, chart_finalizer);
    if (with_ours) finalizers.emplace_back(chart_finalizer);
    return {
        {"metadata", {{"resourceVersion", json_at(chart, "/metadata/resourceVersion")}, {"finalizers", finalizers}}}};
}

}  // namespace

ChartRun::ChartRun(kit::Helper& helper, Options options)
    : helper_(helper),
      options_(std::move(options)),
      input_{string_at(options_.chart, "/metadata/namespace"), string_at(options_.chart, "/metadata/name"),
             json_at(options_.chart, "/spec"), options_.config},
      path_(fmt::format("/apis/helm.cattle.io/v1/namespaces/{}/helmcharts/{}", input_.space, input_.name)),
      folder_(helper.paths.run / "helm" / change_mark(path_)),
      is_removal_(kube::is_being_deleted(options_.chart)),
      renewal_(helper.loop),
      lapse_(helper.loop) {}

// A run that the API refuses just ends: the chart has changed, or another server has it.
void ChartRun::send(io::HttpRequest request, Then then) {
    helper_.api.send(std::move(request),
                     [self = shared_from_this(), then = std::move(then)](const Result<Json>& answer) {
                         if (!self->options_.on_end) return;
                         if (!answer) log::debug("HelmChart {}: {}", self->input_.name, answer.error().message);
                         answer ? then(*answer) : self->end();
                     });
}

void ChartRun::begin() {
    const Strings paths = is_removal_ ? Strings{} : input_.source_paths();
    std::vector<io::HttpRequest> requests;
    std::transform(paths.begin(), paths.end(), std::back_inserter(requests), kube::get);
    helper_.api.send_all(std::move(requests),
                         [this, self = shared_from_this(), paths](const kit::ApiAccess::Answers& answers) {
                             for (size_t index = 0; index < answers.size(); ++index) {
                                 if (!answers[index] && answers[index].error().code != ENOENT) return end();
                                 if (answers[index]) input_.sources[paths[index]] = *answers[index];
                             }
                             decide();
                         });
}

void ChartRun::decide() {
    const Json& status = json_at(options_.chart, "/status");
    const bool has_failed = string_at(status, "/conditions/0/status") == "True";
    const std::string policy =
        string_at(input_.config.contains("failurePolicy") ? input_.config : input_.spec, "/failurePolicy");
    const bool is_as_tried = string_at(status, "/digest") == (is_removal_ ? "removal" : input_.digest()) &&
                             string_at(status, "/runner").empty();
    if (is_as_tried && (has_failed ? !options_.may_retry || (policy == "abort" && !is_removal_) : !is_removal_))
        return end();
    if (is_removal_ || contains(strings_at(options_.chart, "/metadata/finalizers"), chart_finalizer)) return claim();
    send(kube::merge_patch(path_, finalizers_patch(options_.chart, true)), [this](const Json& chart) {
        options_.chart = chart;
        claim();
    });
}

// The version in this patch lets only one server win, and only with the chart as it is.
void ChartRun::claim() {
    const Json patch{{"metadata", {{"resourceVersion", json_at(options_.chart, "/metadata/resourceVersion")}}},
                     {"status",
                      {{"runner", helper_.common.node_name},
                       {"renewals", renewals_ = integer_at(options_.chart, "/status/renewals") + 1}}}};
    lapse_.start(claim_lapse, [this] { end(); });
    send(kube::merge_patch(path_ + "/status", patch), [this](const Json&) {
        has_tried_ = true;
        renewal_.repeat(claim_renewal_interval, [this] { renew_claim(); });
        prepare();
    });
}

io::HttpRequest ChartRun::patch_as_runner(const Json& status) const {
    Json operations = Json::array({{{"op", "test"}, {"path", "/status/runner"}, {"value", helper_.common.node_name}}});
    for (const auto& field : status.items()) {
        operations.push_back({{"op", "add"}, {"path", "/status/" + field.key()}, {"value", field.value()}});
    }
    return kube::json_patch(path_ + "/status", operations);
}

void ChartRun::renew_claim() {
    helper_.api.send(patch_as_runner({{"renewals", ++renewals_}}),
                     [this, self = shared_from_this(), sent = helper_.clock.now()](const Result<Json>& renewed) {
                         if (renewed && options_.on_end)
                             lapse_.start(std::max(sent + claim_lapse - helper_.clock.now(), 0ms), [this] { end(); });
                     });
}

void ChartRun::prepare() {
    const std::string installed_in = string_at(options_.chart, "/status/releaseNamespace");
    const std::string space = is_removal_ && !installed_in.empty() ? installed_in : input_.target_space();
    const Result<HelmJob> job =
        is_removal_ ? removal_job(input_, space) : install_job(input_, folder_, helper_.paths.server() / "static");
    if (!job) return report(job.error().message);
    if (!is_host_name(space)) return report(is_removal_ ? "" : "targetNamespace is no name of a namespace");
    if (!installed_in.empty() && installed_in != space)
        return report(fmt::format("its release is in {}, and cannot move; delete the HelmChart first", installed_in));
    job_ = *job;
    remove_tree(folder_);
    Result<> written = make_folders(folder_, 0700);
    for (const auto& [name, content] : job_.files) {
        if (written) written = write_file(folder_ / name, content, 0600);
    }
    if (!written) return report(written.error().message);
    const std::string revisions = fmt::format("/api/v1/namespaces/{}/secrets?labelSelector={}", space,
                                              kube::url_escaped("owner=helm," + input_.release_label()));
    if (is_removal_) {
        return send(kube::get(revisions),
                    [this](const Json& list) { array_at(list, "/items").empty() ? report("") : run_command(0); });
    }
    // helm refuses every upgrade while a revision that a power cut broke off is still marked as pending.
    const std::string target =
        revisions + kube::url_escaped(",status in (pending-install,pending-upgrade,pending-rollback)");
    helper_.api.send({"DELETE", target}, [this, self = shared_from_this()](const Result<Json>&) {
        if (options_.on_end) run_command(0);
    });
}

void ChartRun::run_command(size_t index) {
    if (index == job_.commands.size()) return report("");
    Strings command = options_.helm;
    command.insert(command.end(), job_.commands[index].begin(), job_.commands[index].end());
    if (!helm_) helm_.emplace(helper_.loop);
    // helm's own timeout is for each wait, of which its hooks make several.
    helm_->run(command, "", 3 * job_.timeout + 2min, [this, index](const Result<>& outcome) {
        if (outcome) return run_command(index + 1);
        const bool is_missing = outcome.error().code == ENOENT;
        report(is_missing ? fmt::format("{} has no helm; run `blackstart-components` there", helper_.common.node_name)
                          : explain_helm_failure(outcome.error().message, job_));
    });
}

void ChartRun::report(const std::string& failure) {
    renewal_.stop();
    const std::string name = input_.space + "/" + input_.name;
    failure.empty() ? log::info("{} the release of HelmChart {}", is_removal_ ? "removed" : "installed", name)
                    : log::warning("HelmChart {}: {}", name, failure);
    const Json condition{{"type", "Failed"}, {"status", failure.empty() ? "False" : "True"}, {"message", failure}};
    Json status{{"runner", ""},
                {"digest", is_removal_ ? "removal" : input_.digest()},
                {"conditions", Json::array({condition})}};
    if (failure.empty() && !is_removal_) status["releaseNamespace"] = input_.target_space();
    send(patch_as_runner(status), [this, failure](const Json& chart) {
        if (!is_removal_ || !failure.empty()) return end();
        send(kube::merge_patch(path_, finalizers_patch(chart, false)), [this](const Json&) { end(); });
    });
}

void ChartRun::end() {
    const auto self = shared_from_this();
    renewal_.stop();
    lapse_.stop();
    helm_.reset();
    remove_tree(folder_);
    if (const auto on_end = std::exchange(options_.on_end, nullptr)) on_end(has_tried_);
}

}  // namespace blackstart::packaged
