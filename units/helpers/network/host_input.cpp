#include "units/helpers/network/host_input.hpp"

#include <netinet/in.h>
// The C library's header must come before the kernel's.
#include <linux/netfilter.h>

#include "units/facts/custom_dns.hpp"
#include "units/helpers/network/layout.hpp"

namespace blackstart::network {
namespace {

using nft::Rule;

// Firewalls filter at priorities from 0 to 50, and NetworkPolicy just before. Connection tracking begins at -200.
constexpr int before_firewall = -1, after_firewall = 1000, before_tracking = -350, before_host_ports = -110;
constexpr Duration input_check_interval = 10s;

struct Traffic {
    uint8_t protocol = 0;
    uint16_t port = 0;
    const char* purpose = "";
};

std::vector<Traffic> traffic_from_pods(const Config& config) {
    std::vector<Traffic> all;
    if (!config.dns_addresses.empty()) all.push_back({IPPROTO_UDP, dns_port, "DNS"});
    if (config.api_port != 0) all.push_back({IPPROTO_TCP, config.api_port, "the API"});
    return all;
}

}  // namespace

// The port changes only after the firewall, and changes back before anything sees the answer. So every rule that was
// written for port 53 holds.
nft::Table input_table(const Config& config) {
    std::vector<Rule> counters, inward, outward, claims;
    for (const Traffic& traffic : traffic_from_pods(config))
        counters.push_back(
            Rule().arrived_on(bridge_name).to_ports(traffic.protocol, traffic.port, traffic.port).count());
    for (const IpAddress& address : parse_each<IpAddress>(config.dns_addresses)) {
        for (const uint8_t protocol : {IPPROTO_UDP, IPPROTO_TCP}) {
            const Rule query = Rule().to(Cidr::of(address)).to_ports(protocol, dns_port, dns_port);
            inward.push_back(Rule(query).rewrite(protocol, Rule::Port::destination, coredns_port));
            outward.push_back(Rule()
                                  .from(Cidr::of(address))
                                  .from_port(protocol, coredns_port)
                                  .rewrite(protocol, Rule::Port::source, dns_port));
            // A connection is translated only once, so this keeps it from a pod that has host port 53.
            claims.push_back(Rule(query).dnat(address));
        }
    }
    return {{},
            {{"arrived", "filter", NF_INET_LOCAL_IN, before_firewall, counters},
             {"passed", "filter", NF_INET_LOCAL_IN, after_firewall, counters},
             {"queries", "filter", NF_INET_LOCAL_IN, after_firewall + 1, inward},
             {"answers", "filter", NF_INET_LOCAL_OUT, before_tracking, outward},
             {"from_pods", "nat", NF_INET_PRE_ROUTING, before_host_ports, claims},
             {"from_host", "nat", NF_INET_LOCAL_OUT, before_host_ports, claims}}};
}

HostInput::HostInput(kit::Helper& helper, Config config) : Routine(helper.routines), config_(std::move(config)) {
    tables_.watch(helper.loop, [this] { wake(); });
}

void HostInput::step() {
    if (config_.dns_addresses.empty() && (config_.api_port == 0 || config_.backend == Backend::none))
        return conclude(tables_.remove());
    if (tables_.are_intact()) return conclude(compare_counts(), input_check_interval);
    arrived_ = passed_ = std::vector<uint64_t>(traffic_from_pods(config_).size());
    conclude(with_context("cannot lead pods to their DNS, which takes the kernel's nf_tables and nft_nat",
                          tables_.replace(input_table(config_))),
             input_check_interval);
}

Result<> HostInput::compare_counts() {
    // In this order, a packet that is on its way counts as passed.
    const std::vector<uint64_t> arrived = TRY(tables_.counts_of("arrived")), passed = TRY(tables_.counts_of("passed"));
    const std::vector<Traffic> traffic = traffic_from_pods(config_);
    if (arrived.size() != traffic.size() || passed.size() != traffic.size()) return {};
    Strings warnings;
    for (size_t index = 0; index < traffic.size(); ++index) {
        const Traffic& kind = traffic[index];
        if (passed[index] > passed_[index]) {
            dropped_.erase(index);
        } else if (arrived[index] > arrived_[index] && arrived[index] > passed[index]) {
            dropped_[index] = fmt::format("this host's firewall keeps its pods from {}; allow {} {} from {}",
                                          kind.purpose, kind.protocol == IPPROTO_TCP ? "TCP" : "UDP", kind.port,
                                          join(config_.cluster_cidrs, " and "));
        }
        if (dropped_.contains(index)) warnings.push_back(dropped_[index]);
    }
    arrived_ = arrived;
    passed_ = passed;
    set_warning("host-firewall", join(warnings, "; "));
    return {};
}

}  // namespace blackstart::network
