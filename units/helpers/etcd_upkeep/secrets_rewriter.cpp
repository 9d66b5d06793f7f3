#include "units/helpers/etcd_upkeep/secrets_rewriter.hpp"

#include "certs/crypto.hpp"
#include "supervisor/base/log.hpp"
#include "units/clients/etcd/answer.hpp"
#include "units/clients/kube/client.hpp"
#include "units/facts/facts.hpp"

namespace blackstart::upkeep {
namespace {

using certs::to_base64;

constexpr std::string_view secrets_begin = "/registry/secrets/", secrets_end = "/registry/secrets0";
constexpr const char* turn_key = "/blackstart/encryption/turn";
constexpr const char* probe_name = "blackstart-encryption-probe";
constexpr int secrets_per_page = 8;  // the largest must fit one answer
constexpr int pages_per_pass = 25;   // alarms are watched between passes
constexpr int turn_seconds = 300;
constexpr Duration rewriter_idle = 10s, rewriter_retry = 3s;

std::string scrubbed_key(const etcd::MemberStatus& member, const std::string& key_name) {
    return "/blackstart/encryption/scrubbed/" + member.id + (key_name.empty() ? "" : "/" + key_name);
}

std::string text_at(const Json& json, const std::string& pointer) {
    return certs::from_base64(string_at(json, pointer)).value_or("");
}

// A value begins like k8s:enc:aescbc:v1:NAME:. Until a key has been replaced, any will do.
bool is_encrypted(const Json& entry, const std::string& key_name) {
    const std::string start = text_at(entry, "/value").substr(0, 64);
    return start.starts_with("k8s:enc:") && (key_name.empty() || start.find(":v1:" + key_name + ":") < 24);
}

std::string secret_path(std::string_view space, std::string_view name) {
    return fmt::format("/api/v1/namespaces/{}/secrets/{}", kube::url_escaped(space), kube::url_escaped(name));
}

Json record_at(const std::string& key) {
    return {{"key", to_base64(key)}, {"value", to_base64(encode_stored(Json::object()))}};
}

}  // namespace

Result<Json> SecretsRewriter::ask(const std::string& path, const Json& body) const {
    return callbacks_.call(local_, path, body, 10s);
}

// Returns null where there is no such key.
Result<Json> SecretsRewriter::read(const std::string& key) const {
    const Json answer = TRY(ask("/v3/kv/range", {{"key", to_base64(key)}}));
    return json_at(answer, "/kvs/0");
}

Duration SecretsRewriter::pass() {
    const auto roster = load_fact<Roster>(paths_);
    if (roster && std::exchange(key_name_, roster->trust.encryption_key_name) != key_name_) {
        done_in_generation_.reset();
        scan_.reset();
        rewrote_last_time_ = false;
    }
    if (!roster || done_in_generation_ == roster->version.generation) return rewriter_idle;
    const auto setting = roster->settings.find("secrets-encryption");
    const bool is_on = setting != roster->settings.end() && setting->second == "true";
    const Result<bool> done = is_on ? step() : false;
    if (done && *done) done_in_generation_ = roster->version.generation;
    if (!is_on || done_in_generation_ == roster->version.generation) has_work_ = false;
    // Until it has shown that there is work, an etcd that does not answer is no problem of ours.
    report(done ? "rewriting them" : done.error().message);
    if (!done) scan_.reset();
    return done && has_work_ ? 0ms : has_work_ ? rewriter_retry : rewriter_idle;
}

void SecretsRewriter::report(const std::string& what) const {
    callbacks_.report(has_work_ ? fmt::format("snapshots may still hold Secrets {}: {}", old_way(), what) : "");
}

// Whether this member is done.
Result<bool> SecretsRewriter::step() {
    const Registry registry = TRY(load_fact<Registry>(paths_));
    if (registry.head.founded_encrypted && key_name_.empty()) return true;
    const etcd::MemberStatus own(TRY(ask(etcd::MemberStatus::path, Json::object())));
    if (!TRY(read(scrubbed_key(own, key_name_))).is_null()) return true;
    if (!std::exchange(has_work_, true)) report("rewriting them");

    if (const Json rewritten = TRY(read(rewritten_key(key_name_))); !rewritten.is_null()) {
        TRY(scrub(own, etcd_number_at(rewritten, "/mod_revision")));
        return true;
    }
    if (own.leader != own.id) return fail("the server of etcd's leader is rewriting them, and says how far it is");
    if (!scan_) TRY(begin_scan(registry));
    TRY(scan_on());
    return false;
}

// A server that encrypts has stored the setting, which cannot be turned off. One that is down may boot without it.
Result<> SecretsRewriter::begin_scan(const Registry& registry) {
    Scan scan{.next_key = std::string(secrets_begin)};
    for (const auto& [name, server] : registry.nodes) {
        if (!server.apiserver) continue;
        if (const Result<> encrypts = check_encrypts(server); !encrypts) {
            const bool is_down = encrypts.error().code == EHOSTDOWN;
            return fail("waiting for the apiserver on {} to encrypt: {}{}", name, encrypts.error().message,
                        is_down ? "; if that server is gone for good, run `blackstart node remove " + name + "`" : "");
        }
        scan.server = server;
    }
    if (scan.server.name.empty()) return fail("waiting for an apiserver");
    scan_ = scan;
    return {};
}

// What it writes to etcd is the only proof, as it may not have restarted yet, or may have a config of the user's.
Result<> SecretsRewriter::check_encrypts(const NodeRecord& server) const {
    const std::string path = secret_path("kube-system", probe_name);
    const Json probe{{"apiVersion", "v1"},
                     {"kind", "Secret"},
                     {"metadata", {{"name", probe_name}}},
                     {"data", {{"nonce", to_base64(certs::random_bytes(12))}}}};
    const Json written = TRY(callbacks_.call_apiserver(server, kube::apply(path, to_text(probe))));
    const auto stored =
        ask("/v3/kv/range", {{"key", to_base64(fmt::format("{}kube-system/{}", secrets_begin, probe_name))},
                             {"revision", string_at(written, "/metadata/resourceVersion")}});
    (void)callbacks_.call_apiserver(server, kube::remove(path, string_at(written, "/metadata/uid")));
    if (!stored) return Failure(stored.error());
    if (!stored->contains("kvs")) return fail("it keeps Secrets elsewhere than in {} of this etcd", secrets_begin);
    return is_encrypted(json_at(*stored, "/kvs/0"), key_name_) ? Result<>()
                                                               : fail("it still writes them {}", old_way());
}

// The work is recorded as done only after a whole scan has found nothing to do.
Result<> SecretsRewriter::scan_on() {
    for (int count = 0; count < pages_per_pass; ++count) {
        const Json page = TRY(ask(
            "/v3/kv/range",
            {{"key", to_base64(scan_->next_key)}, {"range_end", to_base64(secrets_end)}, {"limit", secrets_per_page}}));
        for (const Json& entry : array_at(page, "/kvs")) {
            if (!is_encrypted(entry, key_name_)) TRY(rewrite(text_at(entry, "/key")));
            scan_->next_key = text_at(entry, "/key") + '\0';
        }
        if (json_at(page, "/more") == true) continue;
        const Scan ended = *std::exchange(scan_, std::nullopt);
        if (!ended.problem.empty()) return fail("{}", ended.problem);
        if (ended.found_plain && std::exchange(rewrote_last_time_, true)) return fail("some are still {}", old_way());
        if (ended.found_plain) return {};
        TRY(ask("/v3/kv/put", record_at(rewritten_key(key_name_))));
        log::info("every stored Secret is encrypted");
        return {};
    }
    return {};
}

// The apiserver stores even an unchanged object again, where it would now store it in another way.
Result<> SecretsRewriter::rewrite(const std::string& key) {
    scan_->found_plain = true;
    const std::string name = key.substr(secrets_begin.size());
    const size_t slash = name.find('/');
    const auto patched = callbacks_.call_apiserver(
        scan_->server, kube::merge_patch(secret_path(name.substr(0, slash), name.substr(slash + 1)), Json::object()));
    if (patched || patched.error().code == ENOENT) return {};
    if (patched.error().code == EHOSTDOWN)
        return fail("the apiserver on {}: {}", scan_->server.name, patched.error().message);
    // One that a webhook refuses holds up no other. The refusal is left out, as it may quote the Secret.
    scan_->problem = fmt::format("the API refuses to rewrite the Secret {}; `kubectl patch` it with -p {{}} to see why",
                                 printable(name));
    return {};
}

// Defragmenting stops a member's reads, so they take turns. The lease ends the turn of one that has died.
Result<> SecretsRewriter::take_turn(const etcd::MemberStatus& own) const {
    const Json holder = TRY(read(turn_key));
    if (text_at(holder, "/value") == own.id) return {};
    if (holder.is_null()) {
        const Json lease = TRY(ask("/v3/lease/grant", {{"TTL", turn_seconds}}));
        const Json is_free{{"key", to_base64(turn_key)}, {"target", "CREATE"}, {"create_revision", 0}};
        const Json put{{"key", to_base64(turn_key)}, {"value", to_base64(own.id)}, {"lease", string_at(lease, "/ID")}};
        const Json answer = TRY(ask("/v3/kv/txn", {{"compare", Json::array({is_free})},
                                                   {"success", Json::array({Json{{"request_put", put}}})}}));
        if (json_at(answer, "/succeeded") == true) return {};
    }
    return fail("waiting for this member's turn to be defragmented");
}

Result<> SecretsRewriter::scrub(const etcd::MemberStatus& own, int64_t revision) const {
    TRY(with_context("cannot defragment this member", callbacks_.check_room(own.size_in_use)));
    TRY(take_turn(own));
    report("compacting and defragmenting this member");
    const Result<> scrubbed =
        compact(callbacks_.call, local_, revision).and_then([&] { return defragment(callbacks_.call, local_); });
    TRY(ask("/v3/kv/deleterange", {{"key", to_base64(turn_key)}}));
    TRY(scrubbed);
    TRY(ask("/v3/kv/put", record_at(scrubbed_key(own, key_name_))));
    log::info("this member's snapshots hold no Secret {} from now on; delete the earlier ones", old_way());
    return {};
}

}  // namespace blackstart::upkeep
