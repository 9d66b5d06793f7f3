#include "units/helpers/membership/credentials/secrets_rescue.hpp"

#include "certs/crypto.hpp"
#include "supervisor/base/log.hpp"
#include "units/helpers/membership/credentials/secret_files.hpp"
#include "units/helpers/membership/etcd/etcd_data.hpp"
#include "units/helpers/membership/etcd/registry_keys.hpp"

namespace blackstart::membership {

Result<> SecretsRescue::from_files() {
    if (local_.secrets || !local_.config.self.server || !has_held_secrets(local_)) return {};
    const auto secrets = secrets_from_files(local_);
    if (!secrets) {
        if (damage_.empty()) noticed_ = local_.world.now();
        damage_ = secrets.error().message;
        return {};
    }
    TRY(local_.keep(local_.secrets, *secrets));
    log::repair("restored the cluster's keys from {}", local_.paths.server());
    return {};
}

Result<Token> SecretsRescue::token() {
    if (auto stored = stored_server_token(local_)) return stored;
    const auto configured =
        TRY(with_context(loss(), local_.configured_token(local_.config.token, local_.config.token_file)));
    if (configured) return *configured;
    return fail("{}; every other copy is sealed, so set `token` or `token-file` to the server token", loss());
}

void SecretsRescue::from_etcd(const Token& token, const Then<>& then) {
    etcd_.call("/v3/kv/range", {{"key", certs::to_base64(secrets_key)}}, [=, this](const Result<Json>& answer) {
        const Result<> restored = unseal(answer, token);
        if (!restored) etcd_error_ = restored.error().message;
        then(restored);
    });
}

Result<> SecretsRescue::unseal(const Result<Json>& answer, const Token& token) {
    const std::string sealed = TRY(answer.and_then(decode_sealed_secrets));
    const TokenKeys keys = TRY(local_.world.keys_of(token.secret));
    const auto secrets = ClusterSecrets::unseal(sealed, token.secret, keys);
    if (!secrets) return fail("the token does not open etcd's copy; set `token` to the server token");
    if (local_.enrolment && local_.enrolment->server_authority != secrets->founding(Authority::server)) {
        return fail("etcd's copy is another cluster's");
    }
    TRY(local_.keep(local_.secrets, *secrets));
    log::repair("restored the cluster's keys from etcd");
    return {};
}

std::string SecretsRescue::loss() const {
    return fmt::format("this node had a cluster, but its keys are lost from {} and from {}",
                       fact_path<ClusterSecrets>(local_.paths), damage_);
}

std::string SecretsRescue::problem(const std::string& peers_error) const {
    std::string said = fmt::format("{}; no other copy is in reach ({}; servers: {})", loss(), etcd_error_, peers_error);
    if (local_.world.now() - noticed_ < 15s || !local_.config.self.etcd) return said;  // etcd may be starting
    return fmt::format("{}. If no other server is left, stop blackstart and run `blackstart server --cluster-reset{}",
                       said,
                       has_etcd_data(local_) ? "`, which finds them in etcd's data"
                                             : " --cluster-reset-restore-path F`, where F is a snapshot");
}

}  // namespace blackstart::membership
