#include "units/helpers/membership/join/turned_away.hpp"

#include "supervisor/base/text.hpp"

namespace blackstart::membership {
namespace {

constexpr size_t most_turned_away = 64;
constexpr Duration insistent = 5s, given_up = 20s;

}  // namespace

void TurnedAway::refused(const std::string& address, const std::string& reason, Instant now) {
    if (callers_.size() >= most_turned_away && !callers_.contains(address)) return;
    Caller& caller = callers_.try_emplace(address, Caller{.first = now}).first->second;
    caller.reason = shortened(reason, 400);
    caller.last = now;
}

void TurnedAway::distrusted_by(const std::string& address, Instant now) {
    // A joiner with a wrong token is shown our certificate in the same handshake, and does not trust it either.
    const auto known = callers_.find(address);
    if (known == callers_.end() || now - known->second.last > 2s || known->second.reason.empty())
        refused(address, "", now);
}

Findings TurnedAway::findings(Instant now) {
    std::erase_if(callers_, [&](const auto& entry) { return now - entry.second.last > given_up; });
    Findings findings;
    for (const auto& [address, caller] : callers_) {
        if (caller.last - caller.first < insistent) continue;
        if (caller.reason.empty()) {
            findings.push_back({"foreign-node", fmt::format("a node of another cluster keeps calling from {}", address),
                                fmt::format("if this was its server, and has a blank disk, {}; else lead it to its own",
                                            replace_all(restore_advice, " there", "")),
                                "caller/" + address});
        } else {
            findings.push_back({"join-refused", fmt::format("{} is being turned away: {}", address, caller.reason),
                                "mend that, or stop blackstart there", "caller/" + address});
        }
    }
    return findings;
}

}  // namespace blackstart::membership
