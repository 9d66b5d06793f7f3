#include "units/helpers/network/twin_tables.hpp"

#include "supervisor/base/log.hpp"

namespace blackstart::network {

Result<> TwinTables::replace(const nft::Table& table) {
    const bool is_first = !netfilter_;
    if (is_first) netfilter_ = TRY(Netlink::open(NETLINK_NETFILTER));
    state_.clear();
    Result<> owned = nft::replace(*netfilter_, owned_.c_str(), table, true);
    TRY(nft::replace(*netfilter_, lasting_.c_str(), table, false));
    if (!owned && owned.error().code != EINVAL && owned.error().code != EOPNOTSUPP) return owned;
    if (!owned && is_first) log::warning("before Linux 5.12, `nft flush ruleset` leaves the pods open for a moment");
    state_ = TRY(nft::state_of(*netfilter_, lasting_.c_str()));
    return {};
}

bool TwinTables::are_intact() {
    return !state_.empty() && nft::state_of(*netfilter_, lasting_.c_str()) == state_;
}

void TwinTables::watch(io::Loop& loop, std::function<void()> on_damage) {
    // A kernel that cannot tell of changes takes no table either, which replace() reports.
    Result<Fd> changes = subscribe_to_rulesets();
    if (!changes) return;
    changes_ = std::move(*changes);
    changes_watch_.emplace(loop, changes_.get(), [this, on_damage = std::move(on_damage)](int) {
        drain_changes(changes_.get());
        if (!state_.empty() && !are_intact()) on_damage();
    });
    changes_watch_->want(io::FdWatch::readable);
}

Result<std::vector<uint64_t>> TwinTables::counts_of(const char* chain) {
    if (!netfilter_) return fail("there is no table");
    return nft::counts_of(*netfilter_, lasting_.c_str(), chain);
}

Result<> TwinTables::remove() {
    netfilter_.reset();
    state_.clear();
    // A kernel that has no nftables has no table of ours.
    Result<Netlink> netfilter = Netlink::open(NETLINK_NETFILTER);
    if (!netfilter || nft::state_of(*netfilter, lasting_.c_str()).value_or("").empty()) return {};
    return with_context("remove the nftables table inet " + lasting_, nft::remove(*netfilter, lasting_.c_str()));
}

}  // namespace blackstart::network
