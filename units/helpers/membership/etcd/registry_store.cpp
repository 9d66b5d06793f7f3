#include "units/helpers/membership/etcd/registry_store.hpp"

#include "units/clients/etcd/answer.hpp"
#include "units/helpers/membership/core/rules.hpp"
#include "units/helpers/membership/etcd/etcd_data.hpp"

namespace blackstart::membership {
namespace {

constexpr size_t writes_per_transaction = 100;  // etcd takes 128
constexpr Duration look_interval = 1s, lone_look_interval = 5s;

}  // namespace

void RegistryStore::commit(Change change, Then<> then, std::string sealed_secrets) {
    if (before_etcd() && !has_heard_of_etcd()) return then(commit_to_disk(change));
    if (!absence_.empty()) return then(refuse(refusal::not_now, "{}", absence_));

    arrivals_.push_back({std::move(change), std::move(then), std::move(sealed_secrets)});
    wake();
}

void RegistryStore::commit_admission(const NodeRecord& node, Change change, Then<> then) {
    if (node.server || before_etcd() || !absence_.empty()) return commit(std::move(change), std::move(then));
    arrivals_.push_back({std::move(change), std::move(then), "", node.name, node.key});
    wake();
}

void RegistryStore::catch_up(Then<> then) {
    commit([](const Registry& registry) -> Result<Registry> { return registry; }, std::move(then));
}

bool RegistryStore::has_heard_of_etcd() const {
    return local_.roster && local_.roster->version.generation > 0;
}

std::string RegistryStore::awaited_founding() const {
    const NodeRecord* grantee = find_by_key(*local_.registry, local_.registry->head.founding_grant);
    if (!grantee) return "waiting for a server with etcd to join";
    if (grantee->key == local_.key_fingerprint()) return "waiting for etcd to start";
    if (grantee->key == local_.registry->head.keeper) return fmt::format("waiting for {} to found etcd", grantee->name);
    return fmt::format(
        "waiting for {0} to found etcd; if it is gone for good, run `blackstart node remove {0}` on the "
        "first server",
        grantee->name);
}

Result<> RegistryStore::commit_to_disk(const Change& change) {
    const Registry& present = *local_.registry;
    const Registry next = TRY(change(present));
    if (next == present) return {};
    if (present.head.keeper != local_.key_fingerprint()) {
        return refuse(refusal::not_now, "only the first server changes the roster until etcd exists");
    }
    // The grantee carries its copy into etcd, so a later change would be lost; unless it takes the grant away.
    if (!present.head.founding_grant.empty() && next.head.founding_grant == present.head.founding_grant) {
        return refuse(refusal::not_now, "{}", awaited_founding());
    }
    return local_.learn(stamped(next, present));
}

void RegistryStore::step() {
    if (!local_.active()) return lose_touch("");
    if (etcd_.voters().empty()) return lose_touch(before_etcd() ? awaited_founding() : "no etcd member is known");
    refresh();
}

// The read is linearizable: an answer shows that there is a quorum.
void RegistryStore::refresh() {
    // A change that arrives during this read may find nothing to do in it, and be wrong; so it waits for the next.
    queue_ = std::exchange(arrivals_, {});
    etcd_.call("/v3/kv/range", head_query(), [this](const Result<Json>& answer) {
        const auto stored = answer.and_then(decode_registry);
        if (!stored && before_etcd() && !has_heard_of_etcd()) return lose_touch(awaited_founding());
        if (!stored) return lose_touch(stored.error().message + (answer ? "" : quorum_advice()));
        if (stored->head_bytes.empty()) return seed();
        if (!local_.registry || stored->registry.head != local_.registry->head) return read_changes();
        head_bytes_ = stored->head_bytes;
        commit_next();
    });
}

// The whole of a large registry takes a second to read.
void RegistryStore::read_changes() {
    if (etcd_revision_read_ == 0) return read_all();
    etcd_.call("/v3/kv/range", changes_query(etcd_revision_read_), [this](const Result<Json>& answer) {
        if (!answer) return lose_touch(answer.error().message);
        if (local_.registry->head.version != version_read_) return read_all();  // a peer has sent its copy
        const auto stored = apply_changes(*local_.registry, *answer);
        stored ? adopt(stored) : read_all();
    });
}

void RegistryStore::read_all() {
    etcd_.call("/v3/kv/range", registry_query(),
               [this](const Result<Json>& answer) { adopt(answer.and_then(decode_registry)); });
}

void RegistryStore::adopt(const Result<StoredRegistry>& stored) {
    const auto kept = stored.and_then([&](const StoredRegistry& read) -> Result<> {
        // A copy that an earlier release stored or sent lacks the fields that it did not know.
        if (local_.registry && local_.registry->head.version == read.registry.head.version) {
            TRY(local_.keep(local_.registry, read.registry));
        }
        if (local_.roster && local_.roster->version == read.registry.roster().version) {
            TRY(local_.keep(local_.roster, read.registry.roster()));
        }
        return local_.learn(read.registry);
    });
    if (!kept) return lose_touch(kept.error().message);
    if (local_.registry != stored->registry) return lose_touch("etcd's list of nodes is older than this server's");
    head_bytes_ = stored->head_bytes;
    version_read_ = stored->registry.head.version;
    etcd_revision_read_ = stored->etcd_revision;
    commit_next();
}

void RegistryStore::seed() {
    if (!before_etcd()) return lose_touch("etcd holds no list of nodes: its data is not this cluster's");
    const Registry& present = *local_.registry;
    const NodeRecord* self = find_by_key(present, local_.key_fingerprint());
    if (!self || present.head.founding_grant != self->key || !local_.secrets) return lose_touch(awaited_founding());

    const auto sealed = local_.world.keys_of(local_.secrets->server_secret).and_then([&](const TokenKeys& keys) {
        return local_.secrets->seal(keys);
    });
    if (!sealed) return lose_touch(sealed.error().message);
    std::vector<Json> writes = registry_writes({}, first_in_etcd(present));
    writes.insert(writes.begin(), secrets_write(*sealed));
    write_seed(std::move(writes));
}

void RegistryStore::write_seed(std::vector<Json> writes) {
    if (writes.empty()) return read_all();
    const auto batch_end = writes.begin() + std::min(writes.size(), writes_per_transaction);
    const Json transaction = guarded_transaction("", {writes.begin(), batch_end});
    writes.erase(writes.begin(), batch_end);
    etcd_.call("/v3/kv/txn", transaction, [this, writes](const Result<Json>& answer) {
        answer ? write_seed(writes) : lose_touch(answer.error().message);
    });
}

void RegistryStore::commit_next() {
    absence_.clear();
    absent_since_.reset();
    while (!queue_.empty()) {
        if (const size_t waiting = queue_.size(); commit_agents()) {
            if (queue_.size() == waiting) return;
            continue;
        }
        const auto next = queue_.front().change(*local_.registry);
        if (!next || *next == *local_.registry) {
            const Then<> then = std::move(queue_.front().then);
            queue_.pop_front();
            then(next.map([](const Registry&) {}));
            continue;
        }
        auto writes = registry_writes(*local_.registry, stamped(*next, *local_.registry));
        if (!queue_.front().sealed_secrets.empty()) writes.push_back(secrets_write(queue_.front().sealed_secrets));
        // The registry is read again whether the transaction won or lost: a change that has been made then finds
        // nothing left to do.
        etcd_.call("/v3/kv/txn", guarded_transaction(head_bytes_, writes), [this](const Result<Json>& answer) {
            answer ? read_changes() : lose_touch(answer.error().message);
        });
        return;
    }
    finish_turn();
}

// Adds what decides on that agent. A server that becomes one changes the roster, and the limit takes a count.
bool RegistryStore::add_agent(const Pending& pending, Registry& part) {
    const Registry& whole = *local_.registry;
    if (pending.agent_key.empty() || whole.nodes.size() + writes_per_transaction >= most_nodes) return false;
    for (const std::string& name : {pending.agent_name, local_.index().name_of_key(pending.agent_key)}) {
        const auto known = whole.nodes.find(name);
        if (known != whole.nodes.end() && known->second.server) return false;
        if (known != whole.nodes.end()) part.nodes.insert(*known);
    }
    if (const auto ban = whole.removed.find(pending.agent_key); ban != whole.removed.end()) part.removed.insert(*ban);
    return true;
}

// Either answers the agents at the front of the queue, or begins to write them. Returns false where there are none.
bool RegistryStore::commit_agents() {
    Registry before{.head = local_.registry->head};
    size_t count = 0;
    while (count < std::min(queue_.size(), writes_per_transaction) && add_agent(queue_[count], before)) ++count;
    if (count == 0) return false;
    Registry after = before;
    std::vector<Result<>> outcomes;
    for (size_t at = 0; at < count; ++at) {
        Result<Registry> next = queue_[at].change(after);
        outcomes.push_back(next.map([](const Registry&) {}));
        if (next) after = std::move(*next);
    }
    if (after != before) {
        write_agents(before, stamped(after, before));
        return true;
    }
    for (const Result<>& outcome : outcomes) {
        const Then<> then = std::move(queue_.front().then);
        queue_.pop_front();
        then(outcome);
    }
    return true;
}

// What has won needs no reading back. The changes then find nothing left to do.
void RegistryStore::write_agents(const Registry& before, const Registry& after) {
    const Json transaction = guarded_transaction(head_bytes_, registry_writes(before, after));
    etcd_.call("/v3/kv/txn", transaction, [this, after, base = before.head.version](const Result<Json>& answer) {
        if (!answer) return lose_touch(answer.error().message);
        if (json_at(*answer, "/succeeded") != true || local_.registry->head.version != base || version_read_ != base)
            return read_changes();
        head_bytes_ = encode_stored(after.head);
        version_read_ = after.head.version;
        etcd_revision_read_ = etcd_number_at(*answer, "/header/revision");
        admitted_at_ = local_.world.now();
        const Result<> kept = local_.learn_agents(after);
        kept ? commit_next() : lose_touch(kept.error().message);
    });
}

void RegistryStore::finish_turn() {
    const Result<> kept = local_.world.now() - admitted_at_ >= look_interval ? local_.store_agents() : Result<>();
    if (!kept) return lose_touch(kept.error().message);
    // The only server is the only writer, so it looks only to see that etcd is there.
    const bool is_only_server = local_.roster && local_.roster->servers.size() == 1;
    rest(is_only_server ? lone_look_interval : look_interval);
}

// The advice is given only where it can be followed, and not while an ordinary boot or election is under way.
std::string RegistryStore::quorum_advice() {
    const Instant now = local_.world.now();
    if (!absent_since_) absent_since_ = now;
    const bool holds_data = local_.seat && local_.seat->serves_clients(local_.roster) && has_etcd_data(local_);
    const bool barred = local_.history && local_.history->bar != Bar::none;
    if (!holds_data || barred || etcd_.voters().size() < 2 || now - *absent_since_ < 15s) return "";
    const NodeRecord* recorded = local_.registry ? find_by_key(*local_.registry, local_.key_fingerprint()) : nullptr;
    // The others know where to find a server that has stayed, but not one that has moved as they have.
    if (recorded && recorded->addresses != local_.own->addresses) {
        return fmt::format(
            "; waiting for a quorum. This server has moved from {} to {}; if the others have moved too, and share no "
            "link with it, put the new address of one in `server` and run `supervisorctl update`",
            join(recorded->addresses, ","), join(local_.own->addresses, ","));
    }
    return "; waiting for a quorum. If most of etcd's members are gone for good, stop blackstart and run `blackstart "
           "server --cluster-reset`";
}

void RegistryStore::lose_touch(const std::string& reason) {
    absence_ = reason.empty() ? "this server is not part of a cluster" : reason;
    for (const auto& waiting : {std::exchange(queue_, {}), std::exchange(arrivals_, {})}) {
        for (const Pending& pending : waiting) pending.then(refuse(refusal::not_now, "{}", absence_));
    }
    rest(reason.empty() ? 1h : 500ms, reason);
}

}  // namespace blackstart::membership
