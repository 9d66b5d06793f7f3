#pragma once

#include "tests/simulation/site.hpp"

namespace blackstart::simulation {

// An etcd that goes by its command line and its folder, as 3.4 does.
class EtcdProcess : public Process {
public:
    EtcdProcess(Machine& machine, const Unit& unit);
    ~EtcdProcess() override;

    std::optional<Result<Json>> answer(const std::string& path, const Json& body);  // none: it hangs

private:
    Result<> start() override;
    Result<> check() override;
    Result<> found();
    Result<> join_peers();
    Result<> create_log(EtcdCluster& cluster, const std::string& id);
    Result<Json> apply(const std::string& path, const Json& body);

    const Path folder_;
    const std::string member_name_, peer_url_, initial_cluster_;
    const bool founds_;
    EtcdCluster* cluster_ = nullptr;
    std::string id_;
    membership::EtcdMembers last_seen_;  // when it last had a quorum
};

}  // namespace blackstart::simulation
