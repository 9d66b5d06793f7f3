#include "units/commands/tools/pod_table.hpp"

#include <array>

namespace blackstart::tools {
namespace {

using ContainerState = cri::Container::State;

const char* state_of(const cri::Pod& pod) {
    const auto any = [&](auto holds) {
        return std::any_of(pod.containers.begin(), pod.containers.end(),
                           [&](const auto& one) { return holds(one.second); });
    };
    if (any([](const cri::Container& one) { return one.state == ContainerState::running; })) return "Running";
    if (any([](const cri::Container& one) { return one.exit_status != 0; }))
        return pod.has_sandbox ? "Failing" : "Stopped";
    return pod.has_sandbox || pod.containers.empty() ? "Starting" : "Completed";
}

}  // namespace

Json pod_rows(const cri::Pods& running, const health::ListedTroubles& troubles) {
    cri::Pods pods = running;
    for (const auto& [uid, trouble] : troubles) {
        const size_t slash = trouble.pod.find('/');
        pods.try_emplace(uid, cri::Pod{slash == std::string::npos ? "" : trouble.pod.substr(0, slash),
                                       trouble.pod.substr(slash + 1)});
    }
    std::multimap<std::pair<std::string, std::string>, Json> sorted;
    for (const auto& [uid, pod] : pods) {
        Json row{{"namespace", pod.space}, {"name", pod.name},   {"uid", uid},
                 {"state", state_of(pod)}, {"problem", nullptr}, {"containers", Json::array()}};
        for (const auto& [name, container] : pod.containers) {
            constexpr std::array states{"created", "running", "exited", "unknown"};
            row["containers"].push_back(
                {{"name", name},
                 {"state", states.at(static_cast<size_t>(container.state))},
                 {"restarts", container.restarts},
                 {"exit_status", container.state == ContainerState::exited ? Json(container.exit_status) : Json()}});
        }
        if (const auto trouble = troubles.find(uid); trouble != troubles.end()) {
            row["state"] = "Failing";
            row["problem"] = printable(trouble->second.detail);
        }
        sorted.emplace(std::pair(pod.space, pod.name), std::move(row));
    }
    Json rows = Json::array();
    for (auto& entry : sorted) rows.push_back(std::move(entry.second));
    return rows;
}

std::string pod_table(const Json& rows) {
    std::vector<Strings> table{{"NAMESPACE", "NAME", "STATE", "RUNNING", "RESTARTS", "PROBLEM"}};
    for (const Json& row : rows) {
        int64_t running = 0, restarts = 0;
        for (const Json& container : row["containers"]) {
            running += container["state"] == "running";
            restarts += integer_at(container, "/restarts");
        }
        const std::string space = string_at(row, "/namespace");
        table.push_back({space.empty() ? "-" : space, string_at(row, "/name"), string_at(row, "/state"),
                         std::to_string(running), std::to_string(restarts), string_at(row, "/problem")});
    }
    return table_text(table);
}

}  // namespace blackstart::tools
