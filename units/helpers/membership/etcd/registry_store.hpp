#pragma once

#include <deque>

#include "units/helpers/membership/etcd/etcd_api.hpp"
#include "units/helpers/membership/etcd/registry_keys.hpp"

namespace blackstart::membership {

// A server's access to the registry: it keeps the copy on disk current, and makes changes one at a time. They go to
// etcd or, before that exists, to the founder's disk.
class RegistryStore : public Routine {
public:
    // A change is called with newer registries until it changes nothing, so it must be idempotent.
    using Change = std::function<Result<Registry>(const Registry&)>;

    RegistryStore(LocalNode& local, EtcdApi& etcd) : Routine(local), etcd_(etcd) {}

    // Fails with the change's own refusal, or with refusal::not_now; at once, while etcd is known to be away.
    // `sealed_secrets` replace etcd's copy in the same transaction.
    void commit(Change change, Then<> then, std::string sealed_secrets = {});

    // The same, for a change that admits this node. For an agent it is shown only the part of the registry that
    // decides, and shares a transaction with others, so that its cost does not grow with the cluster.
    void commit_admission(const NodeRecord& node, Change change, Then<> then);

    // Succeeds once the copy is no older than this call.
    void catch_up(Then<> then);

    bool in_touch() const { return absence_.empty(); }

private:
    struct Pending {
        Change change;
        Then<> then;
        std::string sealed_secrets;
        std::string agent_name{}, agent_key{};  // where it only admits an agent
    };

    void step() override;
    bool before_etcd() const { return local_.registry && !local_.registry->head.keeper.empty(); }
    bool has_heard_of_etcd() const;
    std::string awaited_founding() const;
    Result<> commit_to_disk(const Change& change);

    void refresh();
    void read_changes();
    void read_all();
    void adopt(const Result<StoredRegistry>& stored);
    void seed();
    void write_seed(std::vector<Json> writes);
    void commit_next();
    bool add_agent(const Pending& pending, Registry& part);
    bool commit_agents();
    void write_agents(const Registry& before, const Registry& after);
    void finish_turn();
    void lose_touch(const std::string& reason);
    std::string quorum_advice();

    EtcdApi& etcd_;
    std::deque<Pending> arrivals_, queue_;
    std::string head_bytes_;
    Version version_read_;
    int64_t etcd_revision_read_ = 0;
    Instant admitted_at_{};
    std::optional<Instant> absent_since_;
    std::string absence_ = "etcd has not answered yet";  // empty while in touch
};

}  // namespace blackstart::membership
