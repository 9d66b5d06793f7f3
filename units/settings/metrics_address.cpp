#include "units/settings/metrics_address.hpp"

#include <algorithm>

namespace blackstart {
namespace {

// The metrics helper needs nothing, so it would take such a port before its owner could.
bool is_component_port(const Settings& settings, uint16_t port) {
    const std::initializer_list<uint16_t> fixed{53,    2379,  2380,  2381,  6445,  6446, 10010,
                                                10248, 10249, 10250, 10256, 10257, 10259};
    if (std::count(fixed.begin(), fixed.end(), port) > 0) return true;
    if (port == settings.https_listen_port || port == settings.supervisor_port || port == settings.lb_server_port) {
        return true;
    }
    for (const Strings* flags : {&settings.etcd_args, &settings.apiserver_args, &settings.controller_manager_args,
                                 &settings.scheduler_args, &settings.kubelet_args, &settings.kube_proxy_args}) {
        for (const std::string& piece : split(join(*flags, ","), ',')) {
            if (piece.ends_with(fmt::format("port={}", port)) || piece.ends_with(fmt::format(":{}", port))) return true;
        }
    }
    return false;
}

}  // namespace

Result<Endpoint> metrics_listener(const Settings& settings) {
    const std::string text(trim(settings.metrics_address));
    auto endpoint = Endpoint::parse(text.starts_with(':') ? "[::]" + text : text);
    if (endpoint && endpoint->host == "localhost") endpoint->host = "127.0.0.1";
    if (!endpoint || !IpAddress::parse(endpoint->host)) {
        return fail("write an IP address and a port, like 127.0.0.1:9346, or :9346 for all addresses");
    }
    if (is_component_port(settings, endpoint->port)) {
        return fail("port {} belongs to one of a node's components; choose another, such as 9346", endpoint->port);
    }
    return endpoint;
}

}  // namespace blackstart
