#include "units/helpers/addons/version_skew.hpp"

#include <fmt/format.h>

#include "supervisor/base/text.hpp"
#include "units/helpers/addons/nodes.hpp"

namespace blackstart::addons {
namespace {

constexpr int most_minors_behind = 3;
constexpr Duration version_interval = 10s, version_lifetime = 5min;

// Returns 34 for "v1.34.3+build".
std::optional<int> minor_of(const std::string& version) {
    const Strings parts = split(version, '.');
    return parts.size() >= 3 && parts[0] == "v1" ? parse_integer<int>(parts[1]) : std::nullopt;
}

std::string first_and_count(const Strings& kubelets) {
    return kubelets.front() + (kubelets.size() == 1 ? "" : fmt::format(", like {} more,", kubelets.size() - 1));
}

}  // namespace

std::string skew_warning(const std::string& apiserver, const std::map<std::string, std::string>& kubelets) {
    const auto served = minor_of(apiserver);
    Strings newer, older, warnings;
    for (const auto& [node, version] : kubelets) {
        const auto minor = minor_of(version);
        if (!served || !minor) continue;
        if (*minor > *served) newer.push_back(fmt::format("{} ({})", node, version));
        if (*served - *minor > most_minors_behind) older.push_back(fmt::format("{} ({})", node, version));
    }
    if (!newer.empty()) {
        warnings.push_back(fmt::format("the kubelet of {} is newer than the apiserver ({}); upgrade the servers first",
                                       first_and_count(newer), apiserver));
    }
    if (!older.empty()) {
        warnings.push_back(
            fmt::format("the kubelet of {} is over {} minor versions behind the apiserver ({}); upgrade it",
                        first_and_count(older), most_minors_behind, apiserver));
    }
    return join(warnings, "; ");
}

SkewWatch::SkewWatch(kit::Helper& helper)
    : Routine(helper.routines, {.first_problem = ""}), helper_(helper), nodes_(helper.api, all_nodes(), *this) {}

void SkewWatch::step() {
    if (!nodes_.current()) {
        api_version_.clear();
        asked_ = Instant::min();
        warn();
        return rest();
    }
    warn();
    // A warning may rest on the version of an apiserver that has since been upgraded.
    const Instant due = asked_ + (is_sure_ && findings().empty() ? version_lifetime : version_interval);
    if (due > clock().now()) return rest(due - clock().now());
    const Result<kube::Api> api = helper_.api.api();
    if (!api) return rest(version_interval);
    // The proxy leads a new connection to this server's own apiserver, while that is ready.
    client_.emplace(helper_.loop, *api).send(kube::get("/version"), [this](const Result<Json>& answer) {
        asked_ = clock().now();
        is_sure_ = answer.has_value();
        if (answer) api_version_ = string_at(*answer, "/gitVersion");
        rest(0ms);
    });
}

void SkewWatch::warn() {
    std::map<std::string, std::string> kubelets;
    for (const auto& [name, summary] : nodes_.objects()) kubelets[name] = string_at(summary, "/kubelet_version");
    set_warning("version-skew", skew_warning(api_version_, kubelets));
}

}  // namespace blackstart::addons
