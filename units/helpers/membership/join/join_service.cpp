#include "units/helpers/membership/join/join_service.hpp"

#include "units/helpers/membership/credentials/subjects.hpp"
#include "units/helpers/membership/join/address_claims.hpp"

namespace blackstart::membership {
namespace {

constexpr Duration longest_poll = 30s;
constexpr size_t most_enrolling = 256;

template <class Request>
Result<Request> request_body(const io::HttpRequest& request) {
    auto body = from_json_text<Request>(request.body);
    if (!body) body.error().code = refusal::malformed;
    return body;
}

}  // namespace

void JoinService::handle(const io::HttpRequest& request, const Caller& caller, const Respond& respond) {
    const Respond answer = request.target.ends_with("/enrol") ? noting_refusal(caller, respond) : respond;
    if (const auto routed = route(request, caller, answer); !routed) answer(refusal_response(routed.error()));
}

// A joiner that is only asked to wait is not turned away.
JoinService::Respond JoinService::noting_refusal(const Caller& caller, const Respond& respond) {
    return [this, respond, address = caller.address](const io::HttpResponse& response) {
        const Result<Json> answer = response.ok() ? Json() : read_answer(response);
        if (!answer && answer.error().code != refusal::not_now && address)
            turned_away.refused(address->text(), answer.error().message, local_.world.now());
        respond(response);
    };
}

Result<> JoinService::check_standing() const {
    if (local_.active() && local_.secrets && local_.registry && local_.roster) return {};
    return refuse(refusal::not_now, "this server is not part of a cluster");
}

Result<NodeRecord> JoinService::node_of(const Caller& caller) const {
    TRY(check_standing());
    const Visitor visitor = TRY(identify(caller, false));
    const NodeRecord* node = local_.node_with_key(visitor.key);
    if (!node) return refuse(refusal::not_now, "this server has not heard of this node yet");
    return *node;
}

Result<> JoinService::route(const io::HttpRequest& request, const Caller& caller, const Respond& respond) {
    TRY(check_protocol_version(request.target));
    TRY(check_standing());
    if (request.target == authority_path && caller.shares_key) {
        respond(io::json_response({{"authority", local_.secrets->pem_of(Authority::server).certificate},
                                   {"former", local_.secrets->former_authorities}}));
        return {};
    }
    const Visitor visitor = TRY(identify(caller, request.target == enrol_path));
    if (request.target == enrol_path) return enrol(TRY(request_body<EnrolRequest>(request)), visitor, respond);
    if (request.target == roster_path)
        return follow_roster(TRY(request_body<RosterRequest>(request)), visitor, respond);
    if (!visitor.server) return refuse(refusal::unauthorised, "only a server may ask this");
    const Then<> acknowledge = [respond](const Result<>& begun) {
        respond(begun ? io::json_response(Json::object()) : refusal_response(begun.error()));
    };
    if (request.target == nodes_path) {
        respond(io::json_response({{"nodes", local_.registry->nodes},
                                   {"contacts", contacts.tell(Duration::max(), local_.world.now())},
                                   {"away", contacts.away()},
                                   {"stale", store_.problem()},
                                   {"advice", exposure_advice(*local_.registry)}}));
    } else if (request.target == contacts_path) {
        const Duration within(integer_at(TRY(request_body<Json>(request)), "/within_ms"));
        respond(io::json_response({{"contacts", contacts.tell(within, local_.world.now())}}));
    } else if (request.target == greet_path) {
        if (!greet) return refuse(refusal::conflict, "this server runs no etcd");
        respond(io::json_response(greet(visitor.key, TRY(request_body<Greeting>(request)))));
    } else if (request.target == remove_path) {
        remover_.begin(string_at(TRY(request_body<Json>(request)), "/name"), acknowledge);
    } else if (request.target == secrets_path) {
        // A removed server can still make itself a certificate, so none counts here.
        const NodeRecord* known = find_by_key(*local_.registry, visitor.key);
        if (!known || known->leaving) return refuse(refusal::unauthorised, "this node's key is unknown here");
        respond(io::json_response(local_.next_secrets.value_or(*local_.secrets)));
    } else if (request.target == rotate_path) {
        if (visitor.key != local_.key_fingerprint()) return refuse(refusal::unauthorised, "only this server may ask");
        rotate(TRY(request_body<RotateRequest>(request)), respond);
    } else if (request.target == rejoin_path) {
        if (visitor.key != local_.key_fingerprint()) return refuse(refusal::unauthorised, "only this server may ask");
        if (!begin_rejoin) return refuse(refusal::conflict, "this server runs no etcd");
        begin_rejoin(acknowledge);
    } else {
        return refuse(refusal::unknown, "this release does not serve that path");
    }
    return {};
}

Result<JoinService::Visitor> JoinService::identify(const Caller& caller, bool enrols) const {
    const auto public_key = caller.certificate ? caller.certificate->public_key() : fail("");
    if (!public_key) return refuse(refusal::unauthorised, "show a certificate of this node's key");
    Visitor visitor{.key = public_key->fingerprint(), .token = caller.token, .address = caller.address};
    if (local_.is_removed(visitor.key)) return refuse(refusal::removed, "this node was removed");

    const NodeRecord* known = local_.node_with_key(visitor.key);
    // A server that was off when a node joined knows it by this alone. Dates do not matter: the key is the identity.
    // A removed server could have signed it. That matters once its token is void, until the authorities are too.
    const Exposure& exposed = local_.registry->head.exposed;
    const bool is_sure = (!exposed.authorities || exposed.server_token) &&
                         local_.secrets->trust.authority_stage != AuthorityStage::trusting &&
                         (local_.has_current_secrets() || local_.roster->trust.steps.authorities == 0);
    if ((!known || enrols) && is_sure) {
        const auto authority = certs::Certificate::from_pem(local_.secrets->pem_of(Authority::node).certificate);
        if (authority && caller.certificate->signed_by(*authority)) visitor.certified = caller.certificate->subject();
    }
    if (known) visitor.name = known->name;
    visitor.member = known || visitor.certified;
    visitor.server = known
                         ? known->server
                         : visitor.certified && visitor.certified->organisations == Strings{std::string(servers_group)};
    if (!visitor.member && visitor.token == Proof::none)
        return refuse(refusal::unauthorised, "this node's key is unknown here");
    return visitor;
}

Result<> JoinService::enrol(EnrolRequest request, const Visitor& visitor, const Respond& respond) {
    request.node.key = visitor.key;
    const bool certified =
        visitor.certified && visitor.certified->common_name == subject_of(Identity::node, request.node).common_name;
    const Proof proof = std::max(visitor.token, certified ? Proof::node_certificate : Proof::none);
    const std::string cluster_digest = shown_digest(local_.secrets->agent_secret);
    if (proof == Proof::server_token && request.node.server && !request.agent_token_digest.empty() &&
        request.agent_token_digest != cluster_digest) {
        return refuse(refusal::conflict, "agent-token is {} here, but {} in the cluster", request.agent_token_digest,
                      cluster_digest);
    }
    for (const auto& [identity, pem] : request.public_keys) {
        if (!certs::PublicKey::from_pem(pem)) return refuse(refusal::malformed, "keys must be ECDSA P-256, in PEM");
    }

    if (enrolling_.size() >= most_enrolling || !enrolling_.insert(visitor.key).second) {
        return refuse(refusal::not_now, "too many requests are waiting");
    }
    const NodeRecord* known = local_.node_with_key(visitor.key);
    const NodeRecord at_arrival = known ? *known : NodeRecord{};
    check_claims(local_, request.node, visitor.address, [=, this](const Result<>& fair) {
        if (fair) return record(request, at_arrival, visitor, proof, certified, respond);
        enrolling_.erase(visitor.key);
        respond(refusal_response(fair.error()));
    });
    return {};
}

void JoinService::record(const EnrolRequest& request, const NodeRecord& at_arrival, const Visitor& visitor, Proof proof,
                         bool certified, const Respond& respond) {
    const auto change = [node = request.node, at_arrival, proof,
                         trust = local_.secrets->trust](const Registry& registry) -> Result<Registry> {
        // The token that was shown, or the authority that would sign, may just have been replaced.
        if (registry.head.trust.id != trust.id && (proof >= Proof::agent_token || !node.server))
            return refuse(refusal::not_now, "this server is still taking up the cluster's new keys");
        Registry next = TRY(admit(registry, node, proof));
        // An agent says each change once, so a request that has waited here must not undo its later one elsewhere.
        const NodeRecord* present = node.server ? nullptr : find_by_key(registry, node.key);
        if (present && *present != at_arrival && next != registry)
            return refuse(refusal::not_now, "this node's record changed while its request waited");
        return next;
    };
    store_.commit_admission(request.node, change, [=, this](const Result<>& recorded) {
        enrolling_.erase(visitor.key);
        std::string unrecorded;
        if (!recorded) {
            if (recorded.error().code != refusal::not_now) return respond(refusal_response(recorded.error()));
            // Without a quorum, our own copy decides. It can renew a member, but never give out a name or a role.
            const auto admitted = change(*local_.registry);
            if (!admitted) return respond(refusal_response(admitted.error()));
            const NodeRecord* known = find_by_key(*local_.registry, visitor.key);
            if (known ? request.node.server && !known->server : !certified || request.node.server) {
                // The server that can admit it may have moved, and a new node has no key to ask its link with.
                Strings hints;
                for (const auto& hint : local_.hints) hints.push_back(hint.first.text());
                return respond(refusal_response(recorded.error(), *local_.roster, hints));
            }
            if (*admitted != *local_.registry) unrecorded = recorded.error().message;
        }
        const auto answer = enrol_answer(request, proof, unrecorded);
        respond(answer ? io::json_response(*answer) : refusal_response({answer.error().message, refusal::not_now}));
    });
}

void JoinService::rotate(const RotateRequest& request, const Respond& respond) {
    const Then<> report = [this, respond](const Result<>& begun) {
        if (!begun) return respond(refusal_response(begun.error()));
        rotator_.report([respond](const Result<RotationProgress>& progress) {
            respond(progress ? io::json_response(*progress) : refusal_response(progress.error()));
        });
    };
    request.what == Rotation::none ? report({}) : rotator_.begin(request, report);
}

Result<Json> JoinService::enrol_answer(const EnrolRequest& request, Proof proof, const std::string& unrecorded) {
    const ClusterSecrets& secrets = *local_.secrets;
    EnrolAnswer answer{
        .roster = *local_.roster, .client_authority = local_.enrolment->client_authority, .unrecorded = unrecorded};
    const WallTime end = local_.signing_time() + std::chrono::seconds(local_.config.certificate_seconds);
    for (const Identity identity : agent_identities()) {
        const auto pem = request.public_keys.find(std::string(name_of(identity)));
        if (pem == request.public_keys.end()) continue;
        const auto key = TRY(certs::PublicKey::from_pem(pem->second));
        // Without this, one node could vouch for a second key, which would outlive its removal.
        if (identity == Identity::node && key.fingerprint() != request.node.key) continue;
        const auto issuer = TRY(secrets.issuer(signer_of(identity)));
        answer.certificates[pem->first] = TRY(issuer.issue(subject_of(identity, request.node), key, end)).pem();
    }
    if (request.node.server) answer.registry = *local_.registry;
    if (request.node.server && proof == Proof::server_token) {
        const TokenKeys keys = TRY(local_.world.keys_of(secrets.server_secret));
        answer.sealed_secrets = TRY(secrets.seal(keys));
    }
    return Json(answer);
}

Result<> JoinService::follow_roster(const RosterRequest& request, const Visitor& visitor, const Respond& respond) {
    const std::string& key = visitor.key;
    if (!visitor.member) return refuse(refusal::unauthorised, "this node's key is unknown here");
    if (!visitor.name.empty()) contacts.hear(visitor.name, request.report, local_.world.now());
    if (visitor.server) TRY(local_.learn(request.own));
    if (!request.wait || local_.roster->version > request.known) {
        respond(roster_response());
        return {};
    }
    // A node polls once at a time, so whoever still hears this is another machine.
    if (polls_.contains(key)) {
        polls_[key].respond(
            refusal_response({"another machine runs with this node's key; was its disk copied?", refusal::conflict}));
    }
    // A short lifetime needs the time that comes with each answer more often.
    const Duration wait = std::min(longest_poll, local_.certificate_lifetime() / 12);
    if (polls_.empty()) wake();
    polls_[key] = {request.known, local_.world.now() + wait, respond};
    return {};
}

io::HttpResponse JoinService::roster_response() const {
    // We send our own time, not one that we have heard: servers would hand a wild one back and forth for ever.
    const SigningTerms terms{local_.world.calendar_time().time_since_epoch().count(), local_.config.certificate_seconds,
                             local_.latest_end().value_or(WallTime{}).time_since_epoch().count()};
    return io::json_response(RosterAnswer{*local_.roster, terms});
}

void JoinService::step() {
    const Instant now = local_.world.now();
    std::optional<io::HttpResponse> for_all;
    std::erase_if(polls_, [&](const auto& entry) {
        const LongPoll& poll = entry.second;
        if (local_.is_removed(entry.first)) {
            poll.respond(refusal_response({"this node was removed", refusal::removed}));
            return true;
        }
        if (now < poll.deadline && local_.roster->version <= poll.known) return false;
        if (!for_all) for_all = roster_response();
        poll.respond(*for_all);
        return true;
    });
    rest(polls_.empty() ? 1h : 2s);
}

}  // namespace blackstart::membership
