#include "units/helpers/membership/core/local_node.hpp"

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "units/helpers/membership/core/rules.hpp"
#include "units/helpers/membership/core/soundness.hpp"

namespace blackstart::membership {

LocalNode::LocalNode(World& its_world, MembershipConfig its_config)
    : world(its_world),
      config(std::move(its_config)),
      paths{config.data_dir, config.run_dir},
      files(its_world),
      routines(its_world) {
    load(enrolment);
    load(roster);
    load(registry);
    load(secrets);
    load(seat);
    load(own);
    load(names);
    load(lifetime);
    load(peers);
    load(repairs_seen);
    load(trust_in_use);
    load(carried);
    if (!roster && !config.self.server) load(roster, roster_copy());
    // No name may be looked up again, which would replace it.
    if (!names && world.exists(fact_path<KnownNames>(paths))) {
        files.remember(fact_path<KnownNames>(paths), encode_stored(KnownNames{}), 0600);
    }
}

template <class Fact>
void LocalNode::load(std::optional<Fact>& slot, const Path& from) {
    const Path path = from.empty() ? fact_path<Fact>(paths) : from;
    const auto decode = [](const std::string& text) -> Result<Fact> {
        Fact fact = TRY(decode_fact<Fact>(text));
        TRY(check_sound(fact));
        return fact;
    };
    auto stored = world.read(path);
    auto fact = stored.and_then([&](const std::string& text) { return with_context(path.native(), decode(text)); });
    if (fact) {
        slot = std::move(*fact);
        files.remember(fact_path<Fact>(paths), std::move(*stored), 0600);
    } else if (fact.error().code == ENOTSUP) {
        unusable_ = fact.error().message;
        routines.halt();
    } else if (fact.error().code != ENOENT) {
        log::warning("doing without {}", fact.error().message);
    }
}

Result<> LocalNode::learn(const Roster& heard) {
    if (heard.servers.empty() || (roster && heard.version <= roster->version)) return {};
    return keep(roster, heard);
}

Result<> LocalNode::learn(const Registry& heard) {
    if (heard.nodes.empty()) return {};
    if (registry && heard.head.version > registry->head.version) {
        CarriedRemovals lacking = carried.value_or(CarriedRemovals{});
        for (const auto& entry : registry->removed) {
            if (!heard.removed.contains(entry.first) && registry->head.keeper.empty()) lacking.names.insert(entry);
        }
        if (!lacking.names.empty()) TRY(keep(carried, lacking));
    }
    if (!registry || heard.head.version > registry->head.version) TRY(keep(registry, heard));
    if (heard.removed.contains(fingerprint_)) return learn_of_removal();
    return learn(heard.roster());
}

const RegistryIndex& LocalNode::index() {
    if (std::exchange(indexed_, registry->head.version) != registry->head.version || !index_) index_.emplace(*registry);
    return *index_;
}

const NodeRecord* LocalNode::node_with_key(const std::string& key) {
    const auto found = registry->nodes.find(index().name_of_key(key));
    return found != registry->nodes.end() && found->second.key == key ? &found->second : nullptr;
}

Result<> LocalNode::learn_agents(const Registry& part) {
    index();
    bool is_pressing = false;
    for (const auto& [name, node] : part.nodes) {
        NodeRecord& known = registry->nodes[name];
        if (known == node) continue;
        // addons reads the file, and deletes the Node of a name that was removed and is not there again.
        for (const auto& entry : registry->removed) is_pressing = is_pressing || entry.second == name;
        index_->replace(known, node);
        known = node;
        ++unstored_agents_;
    }
    registry->head = part.head;
    indexed_ = part.head.version;
    return is_pressing || unstored_agents_ >= registry->nodes.size() / 16 ? store_agents() : Result<>();
}

Result<> LocalNode::store_agents() {
    if (unstored_agents_ == 0 || !registry) return {};
    TRY(files.put(fact_path<Registry>(paths), encode_stored(*registry), 0600));
    unstored_agents_ = 0;
    wake_all();
    return {};
}

Result<> LocalNode::learn_of_removal() {
    if (!enrolment) return {};
    Enrolment ended = *enrolment;
    ended.removed = true;
    TRY(keep(enrolment, ended));
    routines.on_progress();
    return {};
}

Result<> LocalNode::establish_key(IfLost if_lost) {
    if (node_key) return {};
    const std::array copies{paths.identity(Identity::node).key, paths.agent() / "node-key-copy.pem"};
    const auto read_key = [&](const Path& path) { return world.read(path).and_then(certs::PrivateKey::from_pem); };
    auto key = read_key(copies[0]);
    if (!key) key = read_key(copies[1]);
    if (!key && enrolment && if_lost == IfLost::refuse) return key_is_lost(copies[0], copies[1]);
    const bool can_wait = key && enrolment;  // the write can wait for a full disk to have room
    if (!key) key = TRY(certs::PrivateKey::generate());
    for (const Path& copy : copies) {
        if (!can_wait) TRY(world.write(copy, key->pem(), 0600));
        files.remember(copy, key->pem(), 0600);
    }
    fingerprint_ = key->public_key().fingerprint();
    node_key = *key;
    wake_all();
    return {};
}

Failure LocalNode::key_is_lost(const Path& first, const Path& second) const {
    const auto is_other_voter = [&](const NodeRecord& node) { return node.etcd_voter && node.name != enrolment->name; };
    const bool holds_only_etcd =
        seat && roster && std::none_of(roster->servers.begin(), roster->servers.end(), is_other_voter);
    const std::string way_back = holds_only_etcd
                                     ? "stop blackstart and run `blackstart server --cluster-reset`"
                                     : fmt::format("run `blackstart node remove {}` on a server, and move {} aside",
                                                   enrolment->name, paths.data);
    return fail("both copies of this node's key, {} and {}, are lost; {}", first, second, way_back);
}

WallTime LocalNode::signing_time() const {
    const WallTime own_time = world.calendar_time();
    if (!terms || world.clock_is_steered()) return own_time;
    return std::max(own_time, WallTime(std::chrono::seconds(terms->time)));
}

std::optional<WallTime> LocalNode::latest_end() const {
    if (!world.clock_is_steered()) return std::nullopt;
    return world.calendar_time() + std::chrono::seconds(config.certificate_seconds) + 24h;
}

NodeRecord LocalNode::description() const {
    NodeRecord node = config.self;
    // The id follows from the key, so it is the same at each try to join, and no image of a disk brings it along.
    if (config.with_node_id) node.name += "-" + change_mark(fingerprint_).substr(0, node_id_length);
    if (enrolment) node.name = enrolment->name;
    node.key = fingerprint_;
    node.relays_peers = node.etcd;
    node.rotates = true;
    // A server of an earlier release would sign certificates without it, and be asked again without end.
    node.carries_key =
        !roster || std::all_of(roster->servers.begin(), roster->servers.end(),
                               [&](const NodeRecord& server) { return server.rotates || server.key == fingerprint_; });
    if (trust_in_use) node.taken_up = trust_in_use->taken_up;
    if (own) node.addresses = own->addresses;
    if (const NodeRecord* recorded = doubted && registry ? find_by_key(*registry, fingerprint_) : nullptr) {
        node.addresses = recorded->addresses;
        node.external_addresses = recorded->external_addresses;
        node.advertise_address = recorded->advertise_address;
    }
    return node;
}

bool LocalNode::is_removed(const std::string& key) const {
    return (registry && registry->removed.contains(key)) || (carried && carried->names.contains(key));
}

std::string LocalNode::trusted(Authority server_or_client) const {
    const bool of_servers = server_or_client == Authority::server;
    if (roster && !roster->trust.servers.empty()) return of_servers ? roster->trust.servers : roster->trust.clients;
    if (!enrolment) return "";
    return of_servers ? enrolment->server_authority : enrolment->client_authority;
}

Result<std::optional<Token>> LocalNode::configured_token(const std::string& text, const std::string& file) const {
    if (text.empty() && file.empty()) return std::nullopt;
    if (file.empty()) return TRY(Token::parse(text));
    const std::string content = TRY(with_context("waiting for the token file", world.read(file)));
    return TRY(with_context(file, Token::parse(content)));
}

Result<JoinCall> LocalNode::join_call(std::string_view path, Json body) const {
    auto certificate = world.read(paths.identity(Identity::node).certificate).and_then(certs::Certificate::from_pem);
    if (!certificate || certificate->public_key() != node_key->public_key()) {
        certificate = TRY(certs::self_signed("blackstart:applicant", *node_key));
    }
    return JoinCall{.path = path,
                    .body = std::move(body),
                    .authority = enrolment ? trusted(Authority::server) : "",
                    .certificate = certificate->pem(),
                    .key = node_key->pem()};
}

std::string LocalNode::problem() const {
    if (!unusable_.empty()) return unusable_;
    if (enrolment && enrolment->removed) {
        return fmt::format("this node was removed from its cluster; to join again, stop blackstart and move {} aside",
                           paths.data);
    }
    return join(routines.problems(), "; ");
}

}  // namespace blackstart::membership
