#include "units/helpers/membership/credentials/credentials.hpp"

#include <algorithm>

#include "certs/crypto.hpp"
#include "supervisor/base/log.hpp"
#include "units/facts/data_format.hpp"
#include "units/helpers/membership/core/rules.hpp"
#include "units/helpers/membership/credentials/admin_kubeconfig.hpp"
#include "units/helpers/membership/credentials/secret_files.hpp"
#include "units/helpers/membership/credentials/subjects.hpp"
#include "units/settings/cluster_settings.hpp"

namespace blackstart::membership {
namespace {

bool has_node_id(const std::string& name, const std::string& stem) {
    return name.starts_with(stem + "-") && name.size() == stem.size() + 1 + node_id_length &&
           parse_integer<uint32_t>(name.substr(stem.size() + 1), 16);
}

}  // namespace

Credentials::Credentials(LocalNode& local)
    : Routine(local), wallet_(local), turn_(local, [this] {
          next_check_ = {};
          wake();
      }) {}

void Credentials::step() {
    if (!local_.active()) return rest();
    const Instant now = local_.world.now();
    Result<> outcome = adopt_secrets().and_then([this] { return reconcile(); });
    if (now >= next_check_) {
        // One file that cannot be written must not let the certificates expire.
        for (const Result<>& part : {look_after_files(), renew_aged(), reconcile()}) {
            if (outcome) outcome = part;
        }
        if (outcome) next_check_ = now + std::clamp<Duration>(local_.certificate_lifetime() / 60, 1s, 5s);
    }
    outcome ? rest(next_check_ - now, ignored_settings()) : retry(outcome.error().message);
}

// New authorities or encryption keys restart etcd or the apiserver, so servers take turns. One that has just come, or
// has missed a stage, serves nobody meanwhile, and does not wait.
Result<> Credentials::adopt_secrets() {
    auto& next = local_.next_secrets;
    if (next && (!signs() || next->trust.id != local_.roster->trust.id || local_.has_current_secrets())) next.reset();
    if (!next) return {};
    const TrustSteps from = local_.secrets->trust.steps, to = next->trust.steps;
    const bool serves = local_.is_caught_up() && to.authorities <= from.authorities + 1;
    if (to != from && serves && !turn_.ask()) return {};
    TRY(local_.keep(local_.secrets, *next));
    next.reset();
    issuers_.clear();
    log::info("took up the cluster's new secrets");
    const Result<> written = reconcile();
    turn_.finish();
    return written;
}

Result<> Credentials::reconcile() {
    const Roster* roster = local_.roster ? &*local_.roster : nullptr;
    const Json inputs{local_.description(), local_.secrets ? Json(local_.secrets->trust.id) : Json(),
                      roster ? Json(roster->version) : Json()};
    if (inputs == reconciled_) return {};
    // A release of format 1 knows of no rotation, and would undo it.
    if (roster && (local_.config.self.server ? !roster->trust.id.empty() : roster->trust.steps.authorities > 0)) {
        const Path mark = data_format_file(local_.paths.data);
        if (marks_earlier_format(local_.world.read(mark).value_or("")))
            TRY(local_.world.write(mark, data_format_mark(), 0644));
    }
    TRY(write_trusted_authorities(local_, *local_.enrolment));
    if (roster && !local_.config.self.server) {
        TRY(local_.files.put(local_.roster_copy(), encode_stored(*roster), 0600));
    }
    if (signs()) {
        TRY(write_secret_files(local_, *local_.secrets,
                               with_shared_defaults(local_.roster->settings).at("secrets-encryption-provider")));
        const Strings hosts = TRY(api_hosts());
        for (const Identity identity : identities_of(local_.config.self)) {
            const Holding* holding = TRY(wallet_.open(identity));
            if (!holding->fits(subject_of(identity, local_.description(), hosts)) ||
                !is_of_present_signer(local_, identity, *holding))
                TRY(issue(identity));
        }
    }
    if (signs() || (roster && !local_.config.self.server)) {
        TrustInUse in_use = local_.trust_in_use.value_or(TrustInUse{});
        in_use.written = signs() ? local_.secrets->trust.steps : TrustSteps{roster->trust.steps.authorities};
        if (local_.trust_in_use || in_use != TrustInUse{}) TRY(local_.keep(local_.trust_in_use, in_use));
    }
    if (signs()) {
        TRY(write_admin_kubeconfig());
        TRY(local_.keep(local_.lifetime, {local_.config.certificate_seconds}));
    }
    reconciled_ = inputs;
    return {};
}

Result<> Credentials::look_after_files() {
    const RotationRequest rotation = local_.world.read(fact_path<RotationRequest>(local_.paths))
                                         .and_then(decode_fact<RotationRequest>)
                                         .value_or(RotationRequest{});
    if (rotation != std::exchange(local_.rotation, rotation)) local_.wake_all();
    const auto mended = local_.files.mend();
    if (mended != size_t{0}) reconciled_ = Json();  // the kubeconfig needs its group again
    return mended.map([](size_t) {});
}

Result<> Credentials::renew_aged() {
    if (!signs()) return {};
    const WallTime now = local_.signing_time();
    const std::chrono::seconds lifetime(local_.config.certificate_seconds);
    const auto latest_end = local_.latest_end();
    std::vector<Identity> batch;
    bool due = false, pressing = false;
    // An apiserver keeps in its cache what a damaged member gave it. A renewal restarts one server's at a time.
    const uint64_t repairs = local_.roster->repairs;
    const bool caches_suspect = repairs > local_.repairs_seen.value_or(RepairsSeen{}).count;
    for (const Identity identity : identities_of(local_.config.self)) {
        const Holding* holding = TRY(wallet_.open(identity));
        if (!holding->certified()) continue;
        const bool unwanted = local_.rotation.names(holding->fingerprint) ||
                              (latest_end && holding->end > *latest_end) ||
                              (caches_suspect && identity == Identity::apiserver_kubelet_client);
        const Age age = age_of(holding->end, now, lifetime);
        if (unwanted || age >= Age::ripe) batch.push_back(identity);
        due = due || unwanted || age >= Age::due;
        pressing = pressing || cannot_wait(holding->end, now, lifetime);
    }
    if (due && !pressing && !turn_.ask()) return {};
    if (!due) batch.clear();
    for (const Identity identity : batch) TRY(issue(identity));
    if (caches_suspect) TRY(local_.keep(local_.repairs_seen, {repairs}));
    if (!local_.next_secrets) turn_.finish();
    return {};
}

Result<> Credentials::issue(Identity identity) {
    const Authority signer = signer_of(identity);
    if (!issuers_.contains(signer)) issuers_.emplace(signer, TRY(local_.secrets->issuer(signer)));
    const Strings hosts = TRY(api_hosts());
    const Holding* holding = TRY(wallet_.open(identity));
    const WallTime end = local_.signing_time() + std::chrono::seconds(local_.config.certificate_seconds);
    const auto subject = subject_of(identity, local_.description(), hosts);
    const auto issued = TRY(issuers_.at(signer).issue(subject, holding->key.public_key(), end));
    TRY(wallet_.store(identity, with_lineage(issued, identity, *local_.secrets)));
    log::info("issued the {} certificate", name_of(identity));
    if (identity == Identity::admin) reconciled_ = Json();  // the kubeconfig holds a copy
    if (identity == Identity::join_serving) local_.wake_all();
    return {};
}

Result<Strings> Credentials::api_hosts() const {
    const ClusterSettings cluster = TRY(resolve_cluster_settings(local_.roster->settings));
    Strings hosts = local_.config.tls_sans;
    hosts.insert(hosts.end(), {"kubernetes", "kubernetes.default", "kubernetes.default.svc",
                               "kubernetes.default.svc." + cluster.cluster_domain});
    for (const Cidr& range : cluster.service_cidrs) hosts.push_back(range.at(1).text());
    return hosts;
}

Result<> Credentials::write_admin_kubeconfig() {
    const MembershipConfig& config = local_.config;
    const Holding* admin = TRY(wallet_.open(Identity::admin));
    const std::string text =
        admin_kubeconfig_text(config.kubeconfig_name, config.kubeconfig_server,
                              {local_.secrets->bundle_of(Authority::server), admin->certificate, admin->key.pem()});
    for (const std::string& path : config.kubeconfig_paths) {
        TRY(local_.files.put(path, text, config.kubeconfig_mode));
        if (config.kubeconfig_group.empty()) continue;
        TRY(with_context("write-kubeconfig-group", local_.world.set_group(path, config.kubeconfig_group)));
    }
    return {};
}

// What the settings ask for, and the cluster overrules.
std::string Credentials::ignored_settings() const {
    const MembershipConfig& config = local_.config;
    Strings ignored;
    if (config.self.name != local_.enrolment->name && !has_node_id(local_.enrolment->name, config.self.name)) {
        ignored.push_back(fmt::format("node-name is {}, but this node joined as {}, and keeps that name",
                                      config.self.name, local_.enrolment->name));
    }
    if (!config.self.server || !local_.secrets || !local_.roster) return join(ignored, "; ");
    for (auto& difference : disagreements(config.self.settings, local_.roster->settings)) {
        ignored.push_back(difference + ", whose value stays in force");
    }
    const auto agent_token = local_.configured_token(config.agent_token, config.agent_token_file);
    if (agent_token && *agent_token && (*agent_token)->secret != local_.secrets->agent_secret &&
        !contains(local_.secrets->former_agent_secrets, (*agent_token)->secret)) {
        ignored.push_back(fmt::format("agent-token is {} here, but {} in the cluster, whose value stays in force",
                                      shown_digest((*agent_token)->secret),
                                      shown_digest(local_.secrets->agent_secret)));
    }
    return join(ignored, "; ");
}

}  // namespace blackstart::membership
