#include "units/helpers/network/host_ports.hpp"

#include "supervisor/base/log.hpp"
#include "supervisor/io/tool.hpp"

namespace blackstart::network {
namespace {

constexpr Duration host_port_interval = 15s, portmap_deadline = 30s;

bool has_address_of_family(const Attachment& attachment, bool v6) {
    const Json& addresses = array_at(attachment.result, "/ips");
    return std::any_of(addresses.begin(), addresses.end(), [&](const Json& one) {
        return (string_at(one, "/address").find(':') != std::string::npos) == v6;
    });
}

// A mapping that names an address of the host is for that family alone.
bool maps_family(const Attachment& attachment, bool v6) {
    return has_address_of_family(attachment, v6) &&
           std::any_of(attachment.port_mappings.begin(), attachment.port_mappings.end(), [&](const Json& mapping) {
               return IpAddress::parse(string_at(mapping, "/HostIP")).value_or(IpAddress{.v6 = v6}).v6 == v6;
           });
}

}  // namespace

HostPorts::HostPorts(kit::Helper& helper, Config config)
    : config_(std::move(config)),
      worker_(helper.loop),
      routine_(helper.routines, worker_, [this] { return mend(); }, {.first_problem = ""}) {}

Duration HostPorts::mend() {
    std::vector<Attachment> attachments = read_attachments(read_leases(config_.paths()), cni_results_folder);
    // A pod that went while its rules were written again would leave them behind, to take its ports.
    for (const auto& entry : std::exchange(mended_, {})) {
        const auto is_it = [&](const Attachment& one) { return one.sandbox == entry.first; };
        if (std::none_of(attachments.begin(), attachments.end(), is_it)) (void)call_portmap("DEL", entry.second);
    }
    const Result<> v4 = mend_family(false, attachments), v6 = mend_family(true, attachments);
    const Result<>& mended = v4 ? v6 : v4;
    routine_.report("", {{"host-ports", mended ? "" : "cannot restore pods' host ports: " + mended.error().message}});
    return host_port_interval;
}

Result<> HostPorts::mend_family(bool v6, const std::vector<Attachment>& attachments) {
    const auto has_ports = [&](const Attachment& one) { return maps_family(one, v6); };
    if (std::none_of(attachments.begin(), attachments.end(), has_ports)) return {};
    const auto rules_of = [&](const char* chain) {
        return io::run_to_end({v6 ? "ip6tables" : "iptables", "--wait", "-t", "nat", "-S", chain}, "",
                              portmap_deadline);
    };
    const bool is_hooked = TRY(rules_of("PREROUTING")).find("CNI-HOSTPORT-DNAT") != std::string::npos;
    const std::string rules = is_hooked ? TRY(rules_of("CNI-HOSTPORT-DNAT")) : "";
    Result<> outcome;
    for (const Attachment& attachment : attachments) {
        if (!has_ports(attachment) || rules.find(attachment.sandbox) != std::string::npos) continue;
        log::repair("restoring the host ports of the sandbox {}", attachment.sandbox.substr(0, 12));
        mended_[attachment.sandbox] = attachment;
        if (Result<> added = call_portmap("ADD", attachment); !added) outcome = std::move(added);
    }
    return outcome;
}

// The plugin never enters the pod's namespace, but must be given one that is not its own.
Result<> HostPorts::call_portmap(const char* verb, const Attachment& attachment) const {
    const Json config{{"cniVersion", string_at(attachment.result, "/cniVersion")},
                      {"name", network_name},
                      {"type", "portmap"},
                      {"runtimeConfig", {{"portMappings", attachment.port_mappings}}},
                      {"prevResult", attachment.result}};
    const Strings command{"env",
                          fmt::format("CNI_COMMAND={}", verb),
                          "CNI_CONTAINERID=" + attachment.sandbox,
                          "CNI_NETNS=" + string_at(attachment.result, "/interfaces/2/sandbox"),
                          "CNI_IFNAME=eth0",
                          "CNI_PATH=" + config_.cni_plugins,
                          Path(config_.cni_plugins) / "portmap"};
    return io::run_to_end(command, to_text(config), portmap_deadline).map([](const std::string&) {});
}

}  // namespace blackstart::network
