#include "tests/unit/units/helpers/membership/fake_etcd.hpp"

#include <algorithm>

#include "certs/crypto.hpp"
#include "units/clients/etcd/answer.hpp"

namespace blackstart::membership {
namespace {

std::string bytes_at(const Json& json, const std::string& pointer) {
    return certs::from_base64(string_at(json, pointer)).value_or("");
}

}  // namespace

EtcdMember* FakeEtcd::find(const std::string& id) {
    const auto found = std::find_if(members.begin(), members.end(), [&](const auto& each) { return each.id == id; });
    return found == members.end() ? nullptr : &*found;
}

bool FakeEtcd::hears(const EtcdMember& one, const EtcdMember& other) const {
    return running.contains(other.id) && (&one == &other || linked(one, other));
}

const EtcdMember* FakeEtcd::leader_of(const EtcdMember& self) const {
    for (const EtcdMember& candidate : members) {
        if (candidate.learner || !hears(self, candidate)) continue;
        int majority = 0;
        for (const EtcdMember& each : members) {
            if (!each.learner) majority += hears(candidate, each) ? 1 : -1;
        }
        if (majority > 0) return &candidate;
    }
    return nullptr;
}

bool FakeEtcd::has_quorum(const EtcdMember& self) const {
    return leader_of(self) != nullptr;
}

Result<Json> FakeEtcd::answer(const std::string& own_id, const std::string& path, const Json& body) {
    const EtcdMember* self = find(own_id);
    if (!self || self->learner) return fail("says that it cannot serve");
    if (path == "/v3/cluster/member/list") return member_list(members);
    const EtcdMember* leader = leader_of(*self);
    if (!leader) return fail("timed out");
    if (path == "/health") return Json{{"health", "true"}};
    if (path == "/v3/kv/range") return range(body);
    if (path == "/v3/kv/txn") return transact(body);
    return change_members(*leader, path, body);
}

Json FakeEtcd::member_list(const EtcdMembers& members) {
    Json listed = Json::array();
    for (const EtcdMember& each : members) {
        listed.push_back({{"ID", each.id},
                          {"name", each.name},
                          {"peerURLs", Json::array({each.peer_url})},
                          {"isLearner", each.learner}});
    }
    return {{"header", {{"cluster_id", "1"}}}, {"members", listed}};
}

Result<Json> FakeEtcd::change_members(const EtcdMember& leader, const std::string& path, const Json& body) {
    if (path.ends_with("/add")) {
        const std::string url = string_at(body, "/peerURLs/0");
        for (const EtcdMember& each : members) {
            if (each.learner || each.peer_url == url || !hears(leader, each)) return fail("says no");
        }
        members.push_back({.id = std::to_string(++next_id), .peer_url = url, .learner = body.at("isLearner") == true});
        return member_list(members);
    }
    EtcdMember* target = find(string_at(body, "/ID"));
    if (!target) return fail("says that there is no such member");
    if (path.ends_with("/promote") && !hears(leader, *target)) return fail("says that it is not in sync");
    if (path.ends_with("/promote")) target->learner = false;
    if (path.ends_with("/update") && target->learner) return fail("would list a learner as a voter");
    if (path.ends_with("/update")) target->peer_url = string_at(body, "/peerURLs/0");
    if (path.ends_with("/remove")) members.erase(members.begin() + (target - members.data()));
    return member_list(members);
}

Json FakeEtcd::range(const Json& body) const {
    const std::string first = bytes_at(body, "/key"), end = bytes_at(body, "/range_end");
    Json found = Json::array();
    size_t count = 0;
    for (const auto& [key, value] : keys) {
        if (key != first && (key < first || key >= end)) continue;
        ++count;
        if (written_at_.contains(key) && written_at_.at(key) < etcd_number_at(body, "/min_mod_revision")) continue;
        found.push_back({{"key", certs::to_base64(key)}, {"value", certs::to_base64(value)}});
    }
    return {{"header", {{"revision", std::to_string(revision_)}}}, {"kvs", found}, {"count", std::to_string(count)}};
}

Json FakeEtcd::transact(const Json& body) {
    const auto guarded = keys.find(bytes_at(body, "/compare/0/key"));
    if ((guarded == keys.end() ? "" : guarded->second) != bytes_at(body, "/compare/0/value")) return Json::object();
    ++revision_;
    for (const Json& write : body.at("success")) {
        if (const std::string key = bytes_at(write, "/request_put/key"); !key.empty()) {
            keys[key] = bytes_at(write, "/request_put/value");
            written_at_[key] = revision_;
        }
        keys.erase(bytes_at(write, "/request_delete_range/key"));
    }
    return {{"succeeded", true}, {"header", {{"revision", std::to_string(revision_)}}}};
}

}  // namespace blackstart::membership
