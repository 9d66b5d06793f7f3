#include "units/facts/lease_rules.hpp"

#include <optional>

namespace blackstart::lease {
namespace {

// Its holder reads NAME_sole_KEY_GENERATION_REVISION. An elected one reads HOSTNAME_UUID.
struct Claim {
    std::string key_mark{};
    Version version{};
};

std::optional<Claim> claim_in(const Lease& lease) {
    const Strings parts = split(lease.holder, '_');
    if (parts.size() != 5 || parts[1] != "sole") return std::nullopt;
    return Claim{parts[2],
                 {parse_integer<uint64_t>(parts[3]).value_or(0), parse_integer<uint64_t>(parts[4]).value_or(0)}};
}

bool is_own(const Candidate& candidate, const Lease& lease) {
    const std::optional<Claim> claim = claim_in(lease);
    return claim ? claim->key_mark == candidate.key_mark : lease.holder.starts_with(candidate.hostname + "_");
}

// A claim that came with a snapshot is void, and so is that of a server that has gone. Only a roster that is newer than
// the claim can tell.
bool is_void(const Candidate& candidate, const Claim& claim) {
    return candidate.version.generation > claim.version.generation ||
           (candidate.version > claim.version && !candidate.rivals.contains(claim.key_mark));
}

}  // namespace

Candidate candidate_of(const std::string& lease, const Roster& roster, const std::string& node_name,
                       const std::string& boot) {
    constexpr size_t longest_name = 47;  // A host's name has 64 bytes.
    Candidate candidate{.lease = lease, .node_name = node_name, .version = roster.version};
    for (const NodeRecord& server : roster.servers) {
        if (server.name == node_name) {
            candidate.key_mark = change_mark(server.key);
            // With the one etcd on its own disk, it is the first to hear of any other server.
            candidate.is_sole = roster.servers.size() == 1 && server.etcd && server.apiserver;
        } else if (!contains(server.idle_leases, lease)) {
            candidate.rivals.insert(change_mark(server.key));
        }
    }
    candidate.hostname = node_name.substr(0, longest_name) + "-" + change_mark(candidate.key_mark + boot);
    return candidate;
}

Move before_start(const Candidate& candidate, const Lease& lease) {
    const std::optional<Claim> claim = claim_in(lease);
    if (lease.holder.empty()) return candidate.is_sole ? Move::claim : Move::leave;
    if (is_own(candidate, lease) || (claim && is_void(candidate, *claim)))
        return candidate.is_sole ? Move::claim : Move::free;
    if (claim) return Move::refuse;
    return candidate.is_sole ? Move::outwait : Move::leave;
}

Move after_stop(const Candidate& candidate, const Lease& lease) {
    return is_own(candidate, lease) ? Move::free : Move::leave;
}

Lease claim_of(const Candidate& candidate) {
    return {fmt::format("{}_sole_{}_{}_{}", candidate.node_name, candidate.key_mark, candidate.version.generation,
                        candidate.version.revision),
            claim_seconds};
}

}  // namespace blackstart::lease
