#include "units/helpers/network/cluster_dns.hpp"

#include "supervisor/base/remove_tree.hpp"

namespace blackstart::network {
namespace {

constexpr Duration dns_trial_length = 3s, dns_trial_retry = 5min;
constexpr const char* dns_trial_address = "127.0.53.53";

const kit::Collection custom_dns_map{
    .path = "/api/v1/namespaces/kube-system/configmaps",
    .summary = [](const Json& map) { return Json(CustomDns{string_map_at(map, "/data")}); },
    .longest_pause = 5s,
    .field_selector = "metadata.name=coredns-custom"};

}  // namespace

void NodeNames::step() {
    if (!nodes_.current() && has_written_) return rest();
    NodeNetworks nodes = nodes_.current() ? NodeNetworks{} : load_topology(paths_).value_or(Topology{}).nodes;
    for (const auto& [name, network] : nodes_.objects()) nodes[name] = network.get<NodeNetwork>();
    std::string hosts;
    for (const auto& [name, network] : nodes) {
        for (const IpAddress& address : parse_each<IpAddress>(network.internal_addresses)) {
            if (is_host_name(name)) hosts += fmt::format("{} {}\n", address.text(), name);
        }
    }
    const Result<> written = write_file(paths_.generated(node_hosts_file), hosts);
    has_written_ = written.has_value();
    conclude(written);
}

CustomDnsKeeper::CustomDnsKeeper(kit::Helper& helper)
    : Routine(helper.routines),
      paths_(helper.paths),
      coredns_(helper.loop),
      config_map_(helper.api, custom_dns_map, *this) {}

void CustomDnsKeeper::step() {
    if (!config_map_.current()) return rest();
    const auto& maps = config_map_.objects();
    const CustomDns wanted = maps.empty() ? CustomDns{} : maps.begin()->second.get<CustomDns>();
    if (wanted.files.empty() || load_fact<CustomDns>(paths_) == wanted) return take_up(wanted);
    set_problem("");
    if (const Result<> begun = try_out(wanted); !begun) refuse(begun.error().message);
}

// CoreDNS has no way to check a Corefile, but exits at once over a bad one.
Result<> CustomDnsKeeper::try_out(const CustomDns& custom) {
    const Path folder = paths_.run / "dns-trial";
    const CorefileParts parts = TRY(corefile_parts(custom, {dns_trial_address}, folder.native() + "/custom."));
    for (const auto& [key, content] : custom.files) TRY(write_file(folder / ("custom." + key), content, 0600));
    // These stand for our own plugins, most of which a server block may have only once.
    const std::string ours = fmt::format("errors\nready {}:6446\ncache 30\nloadbalance\n{}", dns_trial_address,
                                         parts.has_forward ? "" : "forward . 127.0.53.54\n");
    TRY(write_file(folder / "Corefile",
                   fmt::format(". {{\nbind {}\n{}{}}}\n{}", dns_trial_address, parts.overrides, ours, parts.servers),
                   0600));
    coredns_.run({"coredns", "-conf", folder / "Corefile", "-dns.port", std::to_string(coredns_port)}, "",
                 dns_trial_length, [this, custom, folder](const Result<>& ended) {
                     remove_tree(folder);
                     if (!ended && ended.error().code == ETIMEDOUT) return take_up(custom);
                     refuse(ended ? "CoreDNS exits"
                                  : replace_all(split(ended.error().message, '\n').back(), folder.native() + "/", ""));
                 });
    return {};
}

void CustomDnsKeeper::take_up(const CustomDns& custom) {
    const bool is_needless = custom.files.empty() && !path_exists(fact_path<CustomDns>(paths_));
    const Result<> stored = is_needless ? Result<>() : store_fact(paths_, custom);
    if (!stored) return refuse(stored.error().message);
    set_findings({});
    rest();
}

void CustomDnsKeeper::refuse(const std::string& reason) {
    set_warning("custom-dns",
                "the ConfigMap kube-system/coredns-custom is not used as it is now, and DNS goes on as before: " +
                    shortened(reason, 300));
    rest(dns_trial_retry);
}

}  // namespace blackstart::network
