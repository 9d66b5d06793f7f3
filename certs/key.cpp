#include "certs/key.hpp"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <array>

#include "certs/crypto.hpp"
#include "certs/openssl.hpp"
#include "supervisor/base/text.hpp"

namespace blackstart::certs {
namespace {

bool is_p256(const EVP_PKEY* key) {
    std::array<char, 64> group{};
    return EVP_PKEY_is_a(key, "EC") == 1 && EVP_PKEY_get_group_name(key, group.data(), group.size(), nullptr) == 1 &&
           std::string_view(group.data()) == SN_X9_62_prime256v1;
}

bool passes(int (*check)(EVP_PKEY_CTX*), EVP_PKEY* key) {
    const Owned<EVP_PKEY_CTX, EVP_PKEY_CTX_free> context(EVP_PKEY_CTX_new(key, nullptr));
    return context && check(context.get()) == 1;
}

}  // namespace

Result<std::shared_ptr<EVP_PKEY>> adopt_key(EVP_PKEY* key) {
    std::shared_ptr<EVP_PKEY> owned(key, EVP_PKEY_free);
    if (key == nullptr || !is_p256(key)) return refuse("not an ECDSA P-256 key");
    if (!passes(EVP_PKEY_public_check_quick, key)) return refuse("the key is damaged");
    // Go reads no other encoding.
    if (EVP_PKEY_set_utf8_string_param(key, OSSL_PKEY_PARAM_EC_ENCODING, OSSL_PKEY_EC_ENCODING_GROUP) != 1 ||
        EVP_PKEY_set_utf8_string_param(key, OSSL_PKEY_PARAM_EC_POINT_CONVERSION_FORMAT,
                                       OSSL_PKEY_EC_POINT_CONVERSION_FORMAT_UNCOMPRESSED) != 1) {
        return fail_openssl("encode the key");
    }
    return owned;
}

Result<PublicKey> PublicKey::from_pem(std::string_view pem) {
    EVP_PKEY* key = read_pem(PEM_read_bio_PUBKEY, pem);
    if (key == nullptr) return fail("not a PEM public key");
    return PublicKey(TRY(adopt_key(key)));
}

std::string PublicKey::pem() const {
    return written_by([&](BIO* sink) { PEM_write_bio_PUBKEY(sink, native()); });
}

std::string PublicKey::fingerprint() const {
    // The DER of every P-256 key is this and its point. OpenSSL 3.0's encoder takes longer than a handshake.
    constexpr std::string_view preamble(
        "\x30\x59\x30\x13\x06\x07\x2a\x86\x48\xce\x3d\x02\x01\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07\x03\x42\x00", 26);
    std::array<unsigned char, 65> point{};
    if (EVP_PKEY_get_octet_string_param(native(), OSSL_PKEY_PARAM_ENCODED_PUBLIC_KEY, point.data(), point.size(),
                                        nullptr) != 1) {
        throw std::bad_alloc();  // adopt_key() has ruled all else out
    }
    return to_hex(sha256(std::string(preamble).append(point.begin(), point.end())));
}

bool PublicKey::operator==(const PublicKey& other) const {
    return EVP_PKEY_eq(native(), other.native()) == 1;
}

Result<PrivateKey> PrivateKey::generate() {
    EVP_PKEY* key = EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", SN_X9_62_prime256v1);
    if (key == nullptr) return fail_openssl("generate a key");
    return PrivateKey(TRY(adopt_key(key)));
}

Result<PrivateKey> PrivateKey::from_pem(std::string_view pem) {
    EVP_PKEY* key = read_pem(PEM_read_bio_PrivateKey, pem);
    if (key == nullptr) {
        const bool encrypted = pem.find("ENCRYPTED") != std::string_view::npos;
        return fail("{}", encrypted ? "the private key is encrypted" : "not a PEM private key");
    }
    PrivateKey adopted(TRY(adopt_key(key)));
    // PEM has no checksum: a flipped bit in the secret half would otherwise show only as peers' refusals.
    if (!passes(EVP_PKEY_pairwise_check, key)) return refuse("the key is damaged");
    return adopted;
}

std::string PrivateKey::pem() const {
    return written_by(
        [&](BIO* sink) { PEM_write_bio_PrivateKey(sink, native(), nullptr, nullptr, 0, nullptr, nullptr); });
}

}  // namespace blackstart::certs
