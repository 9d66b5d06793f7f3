#pragma once

#include "supervisor/base/json.hpp"
#include "units/facts/paths.hpp"

namespace blackstart {

// What the daily tools must know of a running node. It is among the generated files.
struct ToolsConfig {
    static constexpr std::string_view file_name = "tools.json";

    std::string kubeconfig{};         // the admin's on a server, and else the kubelet's
    std::string runtime_socket{};     // empty where the node has no kubelet
    std::string containerd_folder{};  // where to look for ctr first
    std::string search_path{};        // The supervisor's PATH may have components that the user's lacks.
};
JSON_FIELDS(ToolsConfig, kubeconfig, runtime_socket, containerd_folder, search_path)

inline Result<ToolsConfig> load_tools_config(const Path& run_dir) {
    return with_context("run this as root on a running node",
                        read_json_file<ToolsConfig>(Paths{.run = run_dir}.generated(ToolsConfig::file_name)));
}

}  // namespace blackstart
