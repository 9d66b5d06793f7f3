#include "units/components/balancer.hpp"

namespace blackstart {

Path status_socket(const Node& node, const std::string& unit) {
    return node.paths.run / (unit + ".status");
}

Unit balancer_unit(const Node& node, const Balancer& balancer) {
    const Path list = node.paths.generated(balancer.name + "-backends.json");
    const Path socket = node.paths.report_socket(balancer.name);
    const KeyPairFiles client = node.paths.identity(balancer.identity);
    const std::vector<std::pair<std::string, std::string>> options{
        {"--listen", balancer.listener.text()},
        {"--backends-file", list},
        {"--check", balancer.check_path},
        {"--check-tolerance", std::to_string(balancer.check_tolerance / 1s)},
        {"--check-ca", balancer.authority},
        {"--check-cert", client.certificate},
        {"--check-key", client.key},
        {"--check-server-name", balancer.server_name},
        {"--report-socket", socket},
        {"--status-socket", status_socket(node, balancer.name)},
        {"--noun", balancer.noun}};
    Strings command{node.host.executable, "proxy"};
    for (const auto& [option, value] : options) command.insert(command.end(), {option, value});
    return {.name = balancer.name,
            .command = command,
            .inherit_environment = false,
            .files = {{.path = list, .content = proxy::format_backend_list(balancer.backends), .live = true}},
            .needs = node.needs_roster(),
            .probe = Probe{.check = ReportProbe{socket}, .interval = report_interval},
            .is_helper = true,
            .explained_by = {balancer.noun}};  // the unit of the local backend, where there is one
}

}  // namespace blackstart
