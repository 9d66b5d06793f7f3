#include "units/helpers/membership/join/address_claims.hpp"

#include "units/helpers/membership/core/rules.hpp"

namespace blackstart::membership {
namespace {

struct Holder {
    std::string name{}, address{};
};

bool is_near(const std::optional<IpAddress>& source, const std::string& text, const std::vector<HostAddress>& own) {
    const IpAddress claimed = IpAddress::parse(text).value_or(IpAddress{});
    if (!source || source->v6 != claimed.v6) return true;
    const auto holds_both = [&](const IpAddress& inside, int prefix) {
        const auto subnet = Cidr::parse(fmt::format("{}/{}", inside.text(), prefix));
        return prefix > 0 && subnet && subnet->contains(claimed) && subnet->contains(*source);
    };
    return holds_both(claimed, claimed.v6 ? 64 : 24) ||
           std::any_of(own.begin(), own.end(),
                       [&](const HostAddress& host) { return holds_both(host.address, host.prefix); });
}

void ask_holders(LocalNode& local, std::vector<Holder> holders, const Then<>& then) {
    if (holders.empty()) return then({});
    const Holder holder = holders.back();
    holders.pop_back();
    local.world.check_kubelet({holder.address, KubeletPort::usual}, holder.name, [=, &local](const Result<>& answers) {
        if (!answers) return ask_holders(local, holders, then);
        then(refuse(refusal::conflict,
                    "{} is the address of {}, which still answers there; mend node-ip, or this host's address",
                    holder.address, holder.name));
    });
}

}  // namespace

void check_claims(LocalNode& local, const NodeRecord& claimant, const std::optional<IpAddress>& source,
                  const Then<>& then) {
    std::vector<Holder> holders;
    Strings claimed = claimant.server ? Strings{} : claimant.all_addresses();
    // Another node may be this one's router, and so have its external address.
    if (source && !contains(claimant.addresses, source->text())) std::erase(claimed, source->text());
    for (const IpAddress& address : parse_each<IpAddress>(claimed)) {
        for (const std::string& name : local.index().names_at(address.text())) {
            if (name != claimant.name && holders.size() < 4 &&
                is_near(source, address.text(), local.world.host_addresses()))
                holders.push_back({name, address.text()});
        }
    }
    ask_holders(local, holders, then);
}

}  // namespace blackstart::membership
