#pragma once

#include <functional>
#include <vector>

#include "units/clients/etcd/blocking_gateway.hpp"

namespace blackstart::upkeep {

using EtcdCall =
    std::function<Result<Json>(const Endpoint&, const std::string& path, const Json& body, Duration deadline)>;

// Each returns once that member's own file is done, which may take minutes.
Result<> compact(const EtcdCall& call, const Endpoint& member, int64_t revision);
Result<> defragment(const EtcdCall& call, const Endpoint& member);

// Names etcd's alarms. Under NOSPACE, the leader's keeper compacts, defragments each member in turn, and clears the
// alarm if the data then fits. No lock can be written meanwhile, so it is leadership that keeps the turns apart.
class QuotaKeeper {
public:
    struct Callbacks {
        EtcdCall call;
        std::function<Result<>(int64_t bytes)> check_room;  // on this member's disk
        std::function<void(const std::string&)> report;     // empty: there is no alarm
        std::function<Instant()> now;
    };

    QuotaKeeper(Callbacks callbacks, Endpoint local, int64_t quota)
        : callbacks_(std::move(callbacks)), local_(std::move(local)), quota_(quota) {}

    // Looks once, and mends what it can, which may take minutes. Returns when to look again.
    Duration pass();

private:
    struct Voter {
        std::string id{}, name{};
        Endpoint endpoint{};
    };

    Result<Json> ask(const Endpoint& member, const std::string& path, const Json& body = Json::object()) const;
    Result<etcd::MemberStatus> status_of(const Endpoint& member) const;
    Result<std::vector<Voter>> voters(const std::string& own_id) const;
    void attend_to(const etcd::MemberStatus& own);
    void report_no_space(const std::string& what) const;
    std::string advice() const;
    Result<> mend(const etcd::MemberStatus& own);
    Result<> shrink(const Voter& voter, int64_t revision);
    Result<> disarm() const;

    Callbacks callbacks_;
    Endpoint local_;
    int64_t quota_;
    Instant next_try_{};
    std::string obstacle_;           // what stopped the last try
    int64_t hopeless_revision_ = 0;  // the revision at which the data did not fit; only deletions can change that
};

}  // namespace blackstart::upkeep
