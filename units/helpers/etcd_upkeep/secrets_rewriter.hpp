#pragma once

#include <functional>
#include <optional>

#include "units/facts/registry.hpp"
#include "units/helpers/etcd_upkeep/quota_keeper.hpp"

namespace blackstart::upkeep {

// Once secrets-encryption is turned on, this takes the plain Secrets out of etcd, and likewise those of an old key. The
// leader's server sees that every apiserver encrypts, and has one rewrite each Secret. Then each member in turn drops
// its old revisions and free pages, which a snapshot would hold. Both are recorded in etcd, and every step may be taken
// again.
class SecretsRewriter {
public:
    struct Callbacks {
        EtcdCall call;
        std::function<Result<Json>(const NodeRecord& server, const io::HttpRequest&)> call_apiserver;
        std::function<Result<>(int64_t bytes)> check_room;  // on this member's disk
        std::function<void(const std::string&)> report;     // empty: there is nothing to do
    };

    SecretsRewriter(Callbacks callbacks, Paths paths, Endpoint local)
        : callbacks_(std::move(callbacks)), paths_(std::move(paths)), local_(std::move(local)) {}

    // Does a part of the work. Returns when to go on.
    Duration pass();

private:
    // One look at every Secret.
    struct Scan {
        std::string next_key{};
        NodeRecord server{};  // the server whose apiserver rewrites
        bool found_plain = false;
        std::string problem{};
    };

    Result<Json> ask(const std::string& path, const Json& body) const;
    Result<Json> read(const std::string& key) const;
    const char* old_way() const { return key_name_.empty() ? "in the clear" : "under an old key"; }
    void report(const std::string& what) const;
    Result<bool> step();
    Result<> check_encrypts(const NodeRecord& server) const;
    Result<> begin_scan(const Registry& registry);
    Result<> scan_on();
    Result<> rewrite(const std::string& key);
    Result<> take_turn(const etcd::MemberStatus& own) const;
    Result<> scrub(const etcd::MemberStatus& own, int64_t revision) const;

    Callbacks callbacks_;
    Paths paths_;
    Endpoint local_;
    std::string key_name_;
    std::optional<Scan> scan_;
    std::optional<uint64_t> done_in_generation_;  // a restore may bring plain Secrets back
    bool has_work_ = false;
    bool rewrote_last_time_ = false;  // then a scan that finds more is not followed by another at once
};

}  // namespace blackstart::upkeep
