#include "units/helpers/membership/live/token_tls.hpp"

#include <openssl/ssl.h>

#include <array>

#include "certs/crypto.hpp"
#include "units/helpers/membership/credentials/subjects.hpp"

namespace blackstart::membership {
namespace {

// The keys are 32 bytes from SHA-256, and a pre-shared key works only with a suite of its own hash.
constexpr const char* suite_name = "TLS_AES_128_GCM_SHA256";
constexpr std::array<unsigned char, 2> suite_code{0x13, 0x01};

const unsigned char* bytes_of(std::string_view text) {
    return reinterpret_cast<const unsigned char*>(text.data());
}

void pin_protocol(SSL_CTX* context) {
    SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION);
    SSL_CTX_set_ciphersuites(context, suite_name);
}

// Also marks the connection, so that a resumption of any other kind cannot pass for this one.
SSL_SESSION* session_with_key(SSL* connection, std::string_view key) {
    SSL_SESSION* session = SSL_SESSION_new();
    if (!session || !SSL_SESSION_set1_master_key(session, bytes_of(key), key.size()) ||
        !SSL_SESSION_set_cipher(session, SSL_CIPHER_find(connection, suite_code.data())) ||
        !SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION)) {
        SSL_SESSION_free(session);
        return nullptr;
    }
    SSL_set_app_data(connection, connection);
    return session;
}

int offer_key(SSL* connection, const EVP_MD*, const unsigned char** identity, size_t* size, SSL_SESSION** session) {
    const auto* keys = static_cast<const TokenKeys*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection)));
    *identity = bytes_of(keys->identity);
    *size = keys->identity.size();
    *session = session_with_key(connection, keys->pre_shared);
    return *session != nullptr;
}

int find_key(SSL* connection, const unsigned char* identity, size_t size, SSL_SESSION** session) {
    const auto* finder = static_cast<const KeyFinder*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(connection)));
    const auto key = (*finder)({reinterpret_cast<const char*>(identity), size}, SSL_get_fd(connection));
    *session = key && *key ? session_with_key(connection, **key) : nullptr;
    return key.has_value();
}

int distrust_slot() {
    static const int slot = SSL_CTX_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
    return slot;
}

// Another authority of the same name shows as a signature that does not fit.
void on_tls_event(const SSL* connection, int event, int alert) {
    const int reason = alert & 0xff;
    if (event != SSL_CB_READ_ALERT || (reason != SSL_AD_UNKNOWN_CA && reason != SSL_AD_DECRYPT_ERROR)) return;
    const char* name = SSL_get_servername(connection, TLSEXT_NAMETYPE_host_name);
    if (!name || name != join_service_name) return;
    (*static_cast<const OnDistrust*>(SSL_CTX_get_ex_data(SSL_get_SSL_CTX(connection), distrust_slot())))(
        SSL_get_fd(connection));
}

}  // namespace

Result<std::unique_ptr<PreSharedClient>> PreSharedClient::make(TokenKeys keys) {
    auto client = std::make_unique<PreSharedClient>();
    client->context_ = TRY(io::TlsContext::client(io::TlsPem{}));
    client->keys_ = std::move(keys);
    SSL_CTX* context = client->context_.native();
    pin_protocol(context);
    // A server without the key falls back to its certificate. We trust no authority, so that fails.
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_app_data(context, &client->keys_);
    SSL_CTX_set_psk_use_session_callback(context, offer_key);
    return client;
}

Result<io::TlsContext> join_server_context(const io::TlsPem& pem, const KeyFinder& finder) {
    io::TlsContext made = TRY(io::TlsContext::server(pem));
    SSL_CTX* context = made.native();
    pin_protocol(context);
    SSL_CTX_set_session_id_context(context, bytes_of("join"), 4);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
    SSL_CTX_set_cert_verify_callback(
        context, [](X509_STORE_CTX*, void*) { return 1; }, nullptr);
    SSL_CTX_set_max_cert_list(context, 8 * kibibyte);
    SSL_CTX_set_app_data(context, const_cast<KeyFinder*>(&finder));
    SSL_CTX_set_psk_find_session_callback(context, find_key);
    return made;
}

void watch_distrust(const io::TlsContext& context, const OnDistrust& callback) {
    SSL_CTX_set_ex_data(context.native(), distrust_slot(), const_cast<OnDistrust*>(&callback));
    SSL_CTX_set_info_callback(context.native(), on_tls_event);
}

bool used_pre_shared_key(SSL* session) {
    return session && SSL_session_reused(session) && SSL_get_app_data(session) == session;
}

std::optional<certs::Certificate> peer_certificate(SSL* session) {
    X509* certificate = SSL_get1_peer_certificate(session);
    if (!certificate) return std::nullopt;
    return certs::Certificate(std::shared_ptr<X509>(certificate, X509_free));
}

Result<std::string> token_proof(SSL* session, const TokenKeys& keys) {
    constexpr std::string_view label = "EXPORTER-Channel-Binding";
    std::string binding(32, '\0');
    if (!session || SSL_export_keying_material(session, reinterpret_cast<unsigned char*>(binding.data()),
                                               binding.size(), label.data(), label.size(), nullptr, 0, 0) != 1) {
        return Failure(io::tls_error(session));
    }
    return "Token " + to_hex(certs::hmac_sha256(keys.proof, binding));
}

}  // namespace blackstart::membership
