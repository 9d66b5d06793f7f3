#include "units/components/etcd_advice.hpp"

#include <array>

namespace blackstart {
namespace {

// etcd's last words over a torn database or log.
constexpr std::array signs_of_damage{"failed to recover v3 backend",
                                     "failed to open database",
                                     "invalid database",
                                     "freepages: ",
                                     "invalid page type",
                                     "invalid freelist page",
                                     "Page expected to be",
                                     "fatal error: fault",
                                     "wal: ",
                                     "walpb: ",
                                     "snap: ",
                                     "cannot use none as id",
                                     "Was the raft log corrupted",
                                     "is out of range [",
                                     "cannot fetch cluster info",  // with a log, it would not have asked
                                     "has already been bootstrapped",
                                     "data inconsistency"};

std::string way_back(const Node& node) {
    Strings peers;
    const Roster roster = node.facts.roster.value_or(Roster{});
    for (const NodeRecord& server : roster.servers) {
        if (server.etcd_voter && server.name != node.certified_name()) peers.push_back(server.name);
    }
    if (peers.size() > 1) return "run `blackstart etcd rejoin` to take a new copy from the other members";
    if (peers.empty()) {
        return "restore a snapshot (`blackstart etcd-snapshot ls`): stop blackstart, and run `blackstart server "
               "--cluster-reset --cluster-reset-restore-path FILE`";
    }
    return fmt::format(
        "as {0} has no quorum alone, stop {0}, run `blackstart server --cluster-reset` there and start it again; then "
        "run `blackstart etcd rejoin` here",
        peers.front());
}

}  // namespace

std::string advice_for_lost_etcd_data(const Node& node) {
    return fmt::format("this member's data is gone, and it will not start empty: mount {}; or else {}",
                       node.paths.etcd_data(), way_back(node));
}

std::map<std::string, std::string> advice_for_damaged_etcd_data(const Node& node) {
    const std::string advice = "this member's data is damaged: " + way_back(node);
    std::map<std::string, std::string> by_sign;
    for (const char* sign : signs_of_damage) by_sign[sign] = advice;
    return by_sign;
}

}  // namespace blackstart
