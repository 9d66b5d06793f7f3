#include "units/components/report_input.hpp"

#include "certs/crypto.hpp"
#include "units/components/components.hpp"
#include "units/components/settings_listing.hpp"
#include "units/facts/secret_values.hpp"
#include "units/helpers/addons/manifest_files.hpp"
#include "units/helpers/membership/core/secrets.hpp"

namespace blackstart {
namespace {

void add_registry_secrets(const Registries& registries, Strings& secrets) {
    for (const auto& named : registries.configs) {
        const RegistryAccess& access = named.second;
        secrets.insert(secrets.end(), {access.password, access.identity_token, access.auth,
                                       certs::from_base64(access.auth).value_or("")});
        if (!access.password.empty()) secrets.push_back(certs::to_base64(access.username + ":" + access.password));
    }
}

// Each value is also given in the other of its two forms, as it may be under the wrong one of `data` and `stringData`.
Strings values_of_secret_manifests(const Path& folder) {
    Strings values;
    for (const auto& manifest : addons::find_manifests(folder, {})) {
        if (!manifest.second) continue;
        for (const std::string& value : secret_values(read_file(folder / manifest.first).value_or(""))) {
            values.insert(values.end(), {value, certs::to_base64(value), certs::from_base64(value).value_or("")});
        }
    }
    return values;
}

}  // namespace

std::map<std::string, Strings> report_commands(const Node& node) {
    std::map<std::string, Strings> commands{{"addresses.txt", {"ip", "address"}},
                                            {"routes.txt", {"ip", "route", "show", "table", "all"}},
                                            {"disks.txt", {"df", "-k"}},
                                            {"inodes.txt", {"df", "-i"}}};
    if (node.settings.disable_agent) return commands;
    const std::string own = node.host.executable;
    commands["pods.txt"] = {own, "pods", "--run-dir", node.paths.run};
    commands["conditions.txt"] = {
        own,
        "kubectl",
        "--kubeconfig",
        tools_kubeconfig(node),
        "--request-timeout=3s",
        "get",
        "node",
        node.certified_name(),
        R"(-o=jsonpath={range .status.conditions[*]}{.type}={.status} since {.lastTransitionTime}: {.message}{"\n"}{end})"};
    return commands;
}

control::ReportInput report_input_of(const LoadedSettings& loaded) {
    const Settings& settings = loaded.settings;
    const Paths paths{settings.data_dir, settings.run_dir};
    control::ReportInput report_input{
        .settings = listing::as_shareable_text(loaded),
        .secret_files = {paths.server_token(), paths.agent_token()},
        .secret_marks = {"::server:", "::node:"}};  // in a token that is no longer configured
    for (const Path& file : {settings.token_file, settings.agent_token_file}) {
        if (!file.empty()) report_input.secret_files.push_back(file);
    }
    for (const auto& named : loaded.shown) {
        const auto* text = std::get_if<std::string>(&named.second.value);
        if (named.second.secret && text) report_input.secrets.push_back(*text);
    }
    if (const auto stored = load_fact<membership::ClusterSecrets>(paths)) {
        report_input.secrets.insert(report_input.secrets.end(),
                                    {stored->server_secret, stored->agent_secret, stored->encryption_key});
    }
    add_registry_secrets(settings.registries, report_input.secrets);
    report_input.unit_values["addons"] = values_of_secret_manifests(paths.manifests());
    return report_input;
}

}  // namespace blackstart
