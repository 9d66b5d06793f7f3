#include "certs/certificate.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <chrono>
#include <ctime>

#include "certs/openssl.hpp"

namespace blackstart::certs {

Result<Certificate> Certificate::from_pem(std::string_view pem) {
    X509* certificate = read_pem(PEM_read_bio_X509, pem);
    if (certificate == nullptr) return fail("not a PEM certificate");
    return Certificate(std::shared_ptr<X509>(certificate, X509_free));
}

std::string Certificate::pem() const {
    return written_by([&](BIO* sink) { PEM_write_bio_X509(sink, native()); });
}

Result<PublicKey> Certificate::public_key() const {
    return PublicKey(TRY(adopt_key(EVP_PKEY_dup(X509_get0_pubkey(native())))));
}

WallTime Certificate::not_after() const {
    using namespace std::chrono;
    std::tm end{};
    if (ASN1_TIME_to_tm(X509_get0_notAfter(native()), &end) != 1) return {};  // unreadable counts as expired
    const sys_days date = year(end.tm_year + 1900) / (end.tm_mon + 1) / end.tm_mday;
    return date + hours(end.tm_hour) + minutes(end.tm_min) + seconds(end.tm_sec);
}

bool Certificate::signed_by(const Certificate& authority) const {
    const bool signed_by_it =
        X509_NAME_cmp(X509_get_issuer_name(native()), X509_get_subject_name(authority.native())) == 0 &&
        X509_verify(native(), X509_get0_pubkey(authority.native())) == 1;
    ERR_clear_error();
    return signed_by_it;
}

}  // namespace blackstart::certs
