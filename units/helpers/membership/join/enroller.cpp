#include "units/helpers/membership/join/enroller.hpp"

#include "supervisor/base/log.hpp"
#include "units/helpers/membership/core/rules.hpp"
#include "units/helpers/membership/credentials/secret_files.hpp"

namespace blackstart::membership {
namespace {

constexpr Duration ipv4_patience = 20s;

}  // namespace

void Enroller::step() {
    const auto application = prepare();
    if (!application) return retry(application.error().message);
    if (!*application) return rest();
    if (!rescue_.needed()) return ask_servers(**application);
    rescue_.from_etcd(*(*application)->token, [this, application = **application](const Result<>& restored) {
        restored ? rest(0ms, "restoring the cluster's keys") : ask_servers(application);
    });
}

void Enroller::ask_servers(const Application& application) {
    const auto attempt = [this, application](const Endpoint& server, const Then<>& then) {
        apply_to(server, application, then);
    };
    // A server that could not record a change may be unable to until another has: it may seek etcd at our old address.
    const auto start = unrecorded_.empty() ? ServerFinder::Start::at_last_good : ServerFinder::Start::after_last_good;
    finder_.run(servers_to_ask(), start, attempt, [this](const Result<>& outcome) {
        if (!outcome && rescue_.needed()) return retry(rescue_.problem(outcome.error().message));
        if (!outcome) return retry((local_.enrolment ? "no server: " : "cannot join: ") + outcome.error().message);
        if (!unrecorded_.empty()) return retry("the cluster has not recorded this node's changes: " + unrecorded_);
        rest(1s);
    });
}

// Does all that needs no other machine, and returns what is left to ask for.
Result<std::optional<Enroller::Application>> Enroller::prepare() {
    TRY(local_.establish_key());
    if (local_.enrolment && local_.enrolment->removed) return std::nullopt;
    TRY(restore_from_files());
    if (!local_.own) return std::nullopt;
    if (local_.registry) TRY(local_.learn(local_.registry->roster()));

    const MembershipConfig& config = local_.config;
    Application application{.request = {.node = local_.description()}};
    if (rescue_.needed()) {
        application.token = TRY(rescue_.token());
    } else if (!local_.enrolment || (config.self.server && !local_.secrets)) {
        application.token = TRY(local_.configured_token(config.token, config.token_file));
        const bool pinned = application.token && !application.token->pinned_authority.empty();
        const FirstStart start =
            decide_first_start({config.self.server, config.self.etcd, pinned || !config.servers.empty(),
                                config.cluster_init, !config.founding_doubt.empty()});
        if (!local_.enrolment && start != FirstStart::joins && start != FirstStart::lacks_server) {
            TRY(found(start, application.token));
            return std::nullopt;
        }
        if (!application.token)
            application.token = local_.configured_token("", local_.paths.server_token()).value_or(std::nullopt);
        if (!application.token) return fail("cannot join without a token; set `token` or `token-file`");
        if (const auto agent_token = TRY(local_.configured_token(config.agent_token, config.agent_token_file))) {
            application.request.agent_token_digest = shown_digest(agent_token->secret);
        }
    }
    // A cluster that was restored from a snapshot does not know the servers that joined after it.
    if (local_.secrets && local_.registry && local_.registry->head.version.follows_reset() &&
        !find_by_key(*local_.registry, local_.key_fingerprint())) {
        application.token = Token{.secret = local_.secrets->server_secret};
    }
    if (!config.self.server) application.request.public_keys = TRY(certificates_.keys_to_certify());
    const bool lacks_nothing = !application.token && application.request.public_keys.empty() && local_.roster;
    if (lacks_nothing && cluster_knows(application.request.node)) return std::nullopt;
    return application;
}

Result<> Enroller::restore_from_files() {
    TRY(rescue_.from_files());
    if (local_.enrolment) return {};
    if (local_.secrets) return enrol_from_secrets();
    const auto enrolment = enrolment_from_files(local_);
    if (!enrolment) return {};
    TRY(local_.keep(local_.enrolment, *enrolment));
    log::repair("restored {} from this node's certificates", fact_path<Enrolment>(local_.paths));
    return {};
}

// The secrets are written last: until they exist nothing has used this cluster, and a cut starts it over.
Result<> Enroller::found(FirstStart start, const std::optional<Token>& token) {
    const MembershipConfig& config = local_.config;
    const Paths& paths = local_.paths;
    if (start == FirstStart::lacks_server_or_init) return fail("with disable-etcd, set `server` or `cluster-init`");
    for (const Path& trace : {fact_path<Enrolment>(paths), paths.trusted_servers()}) {
        if (!local_.world.exists(trace)) continue;
        return fail(
            "{} shows that this node had a cluster, but {} is lost or damaged; restore it, or set `server` and "
            "`token` to fetch it from a peer",
            trace, fact_path<ClusterSecrets>(paths));
    }
    if (start == FirstStart::waits_in_doubt) {
        return fail(
            "{}, so this server founds no cluster; mend or remove that, or set `cluster-init`, and run `supervisorctl "
            "update`",
            config.founding_doubt);
    }
    const auto agent_token = TRY(local_.configured_token(config.agent_token, config.agent_token_file));
    // A router's advertisement often comes well before the DHCP lease, and a cluster's family never changes.
    if (has_only_ipv6(local_.description()) && config.self.addresses.empty() &&
        !config.self.settings.contains("cluster-cidr")) {
        if (!ipv4_awaited_until_) ipv4_awaited_until_ = local_.world.now() + ipv4_patience;
        if (local_.world.now() < *ipv4_awaited_until_)
            return fail("waiting for an IPv4 address, before it founds on IPv6");
    }
    const Registry registry = TRY(found_registry(local_.description(), local_.world.host_ranges()));
    const auto secrets =
        TRY(ClusterSecrets::create(token ? token->secret : "", agent_token ? agent_token->secret : ""));
    TRY(local_.keep(local_.registry, registry));
    TRY(local_.keep(local_.roster, registry.roster()));
    TRY(local_.keep(local_.secrets, secrets));
    log::info("founded a cluster, with pods in {} and Services in {}", registry.head.settings.at("cluster-cidr"),
              registry.head.settings.at("service-cidr"));
    return enrol_from_secrets();
}

Result<> Enroller::enrol_from_secrets() {
    const NodeRecord* known = local_.registry ? find_by_key(*local_.registry, local_.key_fingerprint()) : nullptr;
    return local_.keep(local_.enrolment, {.name = known ? known->name : local_.description().name,
                                          .server_authority = local_.secrets->founding(Authority::server),
                                          .client_authority = local_.secrets->founding(Authority::client)});
}

bool Enroller::cluster_knows(const NodeRecord& self) const {
    if (!self.server) return announced_ == self;
    return local_.registry && admit(*local_.registry, self, Proof::none) == *local_.registry;
}

std::vector<Endpoint> Enroller::servers_to_ask() const {
    std::vector<Endpoint> servers = known_servers(local_);
    const auto referred = join_addresses(referred_, local_.key_fingerprint());
    servers.insert(servers.end(), referred.begin(), referred.end());
    servers.insert(servers.end(), referred_hints_.begin(), referred_hints_.end());
    if (local_.config.self.server && local_.secrets) servers.insert(servers.begin(), local_.own_join_address());
    return servers;
}

void Enroller::apply_to(const Endpoint& server, const Application& application, const Then<>& then) {
    auto call = local_.join_call(enrol_path, application.request);
    if (!call) return then(Failure(call.error()));
    if (application.token) {
        const auto keys = local_.world.keys_of(application.token->secret);
        if (!keys) return then(Failure(keys.error()));
        call->token = *keys;
    }
    if (local_.enrolment) return send(server, *call, application, then);

    const auto with_authority = [=, this](const Result<io::HttpResponse>& response) mutable {
        const auto answer = response.and_then(read_answer);
        if (!answer) return then(Failure(answer.error()));
        // A token may pin an authority that has since been replaced. The server's certificate leads back to each.
        Strings authorities = strings_at(*answer, "/former");
        authorities.insert(authorities.begin(), string_at(*answer, "/authority"));
        const auto pinned = std::find_if(authorities.begin(), authorities.end(), [&](const std::string& pem) {
            return !pem.empty() && application.token->accepts(pem);
        });
        if (pinned == authorities.end()) return then(fail("wrong CA: the token is for another cluster"));
        call->authority = *pinned;
        if (const std::string& former = local_.config.former_authority;
            !former.empty() && !contains(authorities, former)) {
            return then(fail("is of another cluster than the one that this machine was in"));
        }
        send(server, *call, application, then);
    };
    local_.world.call_server(server, {.path = authority_path, .token = call->token}, with_authority);
}

void Enroller::send(const Endpoint& server, const JoinCall& call, const Application& application, const Then<>& then) {
    // A change may be recorded though its answer is lost, so a return to the former record must be said too.
    if (announced_ != application.request.node) announced_.reset();
    local_.world.call_server(server, call, [=, this](const Result<io::HttpResponse>& response) {
        then(response.and_then([&](const io::HttpResponse& answered) { return take(answered, call, application); }));
    });
}

Result<> Enroller::take(const io::HttpResponse& response, const JoinCall& call, const Application& application) {
    const auto answer = read_answer(response).and_then(from_json_value<EnrolAnswer>);
    if (!answer && answer.error().code == refusal::removed) {
        if (local_.enrolment) return local_.learn_of_removal();
        return fail("this node was removed; to join again, stop blackstart and move {} aside", local_.paths.data);
    }
    if (!answer) {
        const Json body = parse_json(response.body).value_or(Json());
        const auto referral = from_json_value<RosterAnswer>(body);
        if (referral && referral->roster.version > referred_.version) referred_ = referral->roster;
        if (const Strings hints = strings_at(body, "/hints"); !hints.empty())
            referred_hints_ = parse_each<Endpoint>(hints);
        return Failure(answer.error());
    }

    std::optional<ClusterSecrets> secrets;
    if (application.token && application.request.node.server) {
        if (answer->sealed_secrets.empty()) return fail("wrong token: a server needs the server token");
        secrets = TRY(ClusterSecrets::unseal(answer->sealed_secrets, application.token->secret, *call.token));
    }
    const std::string& founding = answer->roster.trust.founding_servers;
    const Enrolment enrolment{application.request.node.name, founding.empty() ? call.authority : founding,
                              answer->client_authority};
    if (!local_.enrolment) {
        // These may have been left by a cut in an earlier founding or join, perhaps of another cluster.
        local_.registry.reset();
        local_.roster.reset();
        log::info("joined as {}", enrolment.name);
    }
    TRY(local_.learn(answer->registry));
    TRY(local_.learn(answer->roster));
    if (secrets) TRY(local_.keep(local_.secrets, *secrets));
    // The certificates are stored before the enrolment, so that a node that has joined has all that its kubelet needs.
    TRY(certificates_.store(answer->certificates, local_.enrolment.value_or(enrolment)));
    if (!local_.enrolment) TRY(local_.keep(local_.enrolment, enrolment));
    unrecorded_ = answer->unrecorded;
    if (unrecorded_.empty()) announced_ = application.request.node;
    referred_ = {};
    referred_hints_.clear();
    return {};
}

}  // namespace blackstart::membership
