#pragma once

#include <set>

#include "supervisor/base/time.hpp"
#include "units/facts/registry.hpp"

// The controller-manager and the scheduler work only while their server holds their Lease. These rules let a server
// take or free one sooner than an election would, where it knows that the holder no longer works. They are pure.
namespace blackstart::lease {

// The only server of a cluster holds no election. It writes a claim that never expires, which any other candidate
// obeys.
constexpr int64_t claim_seconds = INT32_MAX;

struct Lease {
    std::string holder{};
    int64_t seconds = 0;
};

// What a server knows just before it starts such a program, or just after it has stopped it.
struct Candidate {
    std::string lease{};  // its name
    std::string node_name{}, key_mark{};
    // The program takes this for its host's name, and so puts it into the Lease. It is of this key and this boot alone.
    std::string hostname{};
    Version version{};               // of the roster
    std::set<std::string> rivals{};  // the key marks of the other servers that may run the program
    bool is_sole = false;
};
JSON_FIELDS(Candidate, lease, node_name, key_mark, hostname, version, rivals, is_sole)

Candidate candidate_of(const std::string& lease, const Roster& roster, const std::string& node_name,
                       const std::string& boot);

enum class Move {
    leave,  // An election decides.
    free,
    claim,
    outwait,  // It may claim once the Lease has stood still for its seconds.
    refuse,   // Another server's claim stands.
};
Move before_start(const Candidate& candidate, const Lease& lease);
Move after_stop(const Candidate& candidate, const Lease& lease);

Lease claim_of(const Candidate& candidate);

}  // namespace blackstart::lease
