#pragma once

#include <optional>

#include "units/helpers/network/nftables.hpp"

namespace blackstart::network {

// Two nftables tables with the same rules. One outlasts this process, as pods do. The other is owned by this process,
// and so outlasts a firewall's reload.
class TwinTables {
public:
    explicit TwinTables(std::string name) : lasting_(std::move(name)), owned_(lasting_ + "_owned") {}

    Result<> replace(const nft::Table& table);
    // Says whether no other program has touched the first table since.
    bool are_intact();
    // Calls back as soon as one has. Until the table is written again, this process's end would leave no rule.
    void watch(io::Loop& loop, std::function<void()> on_damage);
    Result<std::vector<uint64_t>> counts_of(const char* chain);
    // The table of an earlier process goes too.
    Result<> remove();

private:
    std::string lasting_, owned_;
    std::optional<Netlink> netfilter_;
    std::string state_;
    Fd changes_;
    std::optional<io::FdWatch> changes_watch_;
};

}  // namespace blackstart::network
