#pragma once

#include <optional>
#include <string>
#include <vector>

#include "units/helpers/network/layout.hpp"
#include "units/helpers/network/twin_tables.hpp"

namespace blackstart::network {

// Who may reach pods, ClusterIPs and DNS through this node. A published port needs no entry, as its packets are judged
// before kube-proxy or portmap gives them a pod's address.
struct Admission {
    std::vector<Cidr> pods{}, services{};
    std::vector<Cidr> trusted{};       // sources, beside the bridge and the tunnel
    std::vector<Cidr> own{};           // this node's addresses, where its LAN overlaps those ranges
    std::vector<IpAddress> sources{};  // what this node must speak to other nodes' pods from

    bool operator==(const Admission&) const = default;
};

// `servers` has the addresses in the roster, as a server with disable-agent has no Node. `held` has this host's.
Admission admission_for(const Config& config, const Topology& topology, const Layout& layout, const Strings& servers,
                        const std::vector<IpAddress>& held);

constexpr const char* guard_table = "blackstart";

class Guard {
public:
    // Writes only for a change, or where another program has touched the table.
    Result<> enforce(const Admission& admission);
    void watch(io::Loop& loop, std::function<void()> on_damage) { tables_.watch(loop, std::move(on_damage)); }

private:
    TwinTables tables_{guard_table};
    std::optional<Admission> enforced_;
};

// Removes the table that outlasts a Guard.
inline Result<> remove_guard() {
    return TwinTables(guard_table).remove();
}

}  // namespace blackstart::network
