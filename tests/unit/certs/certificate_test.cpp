#include "certs/certificate.hpp"

#include <openssl/x509v3.h>

#include <set>
#include <string>

#include "certs/openssl.hpp"
#include "tests/unit/support/support.hpp"

namespace blackstart::certs {
using namespace testing;

namespace {

constexpr WallTime year_2033{2'000'000'000s};

struct Authority {
    Issuer issuer = must(Issuer::create("test-ca"));
    PrivateKey key = must(PrivateKey::generate());

    // Through PEM, so that tests see what a peer would.
    Certificate issue(const Subject& subject, WallTime end = year_2033) const {
        return must(Certificate::from_pem(must(issuer.issue(subject, key.public_key(), end)).pem()));
    }

    int verify(const Certificate& leaf, int purpose, time_t now = 1) const {
        const Owned<X509_STORE, X509_STORE_free> store(X509_STORE_new());
        X509_STORE_add_cert(store.get(), issuer.certificate().native());
        const Owned<X509_STORE_CTX, X509_STORE_CTX_free> context(X509_STORE_CTX_new());
        X509_STORE_CTX_init(context.get(), store.get(), leaf.native(), nullptr);
        X509_STORE_CTX_set_purpose(context.get(), purpose);
        X509_STORE_CTX_set_flags(context.get(), X509_V_FLAG_X509_STRICT);
        X509_STORE_CTX_set_time(context.get(), 0, now);
        X509_verify_cert(context.get());
        return X509_STORE_CTX_get_error(context.get());
    }
};

}  // namespace

TEST_CASE_FIXTURE(Authority, "a leaf passes strict verification from 1970 to its end, for its purposes alone") {
    const Certificate server = issue({.common_name = "api", .hosts = {"api.test"}, .server = true});
    const Certificate client = issue({.common_name = "admin", .client = true});
    const Certificate both = issue({.common_name = "etcd", .hosts = {"::1"}, .server = true, .client = true});
    CHECK(verify(server, X509_PURPOSE_SSL_SERVER) == X509_V_OK);
    CHECK(verify(server, X509_PURPOSE_SSL_CLIENT) == X509_V_ERR_INVALID_PURPOSE);
    CHECK(verify(client, X509_PURPOSE_SSL_CLIENT) == X509_V_OK);
    CHECK(verify(client, X509_PURPOSE_SSL_SERVER) == X509_V_ERR_INVALID_PURPOSE);
    CHECK(verify(both, X509_PURPOSE_SSL_CLIENT) == X509_V_OK);
    CHECK(verify(both, X509_PURPOSE_SSL_SERVER, 1'999'999'999) == X509_V_OK);
    CHECK(verify(both, X509_PURPOSE_SSL_SERVER, 2'000'000'001) == X509_V_ERR_CERT_HAS_EXPIRED);
    CHECK(X509_check_ca(both.native()) == 0);
    CHECK(X509_get_key_usage(both.native()) == KU_DIGITAL_SIGNATURE);
    CHECK(must(both.public_key()) == key.public_key());
}

TEST_CASE_FIXTURE(Authority, "addresses and names become alternative names of their own kind") {
    const Certificate leaf =
        issue({.common_name = "api", .hosts = {"192.0.2.1", "2001:db8::1", "API.test.", "*.lb.test"}, .server = true});
    CHECK(X509_check_ip_asc(leaf.native(), "192.0.2.1", 0) == 1);
    CHECK(X509_check_ip_asc(leaf.native(), "2001:db8::1", 0) == 1);
    CHECK(X509_check_host(leaf.native(), "api.test", 0, 0, nullptr) == 1);
    CHECK(X509_check_host(leaf.native(), "east.lb.test", 0, 0, nullptr) == 1);
    CHECK(X509_check_host(leaf.native(), "192.0.2.1", 0, 0, nullptr) == 0);
}

TEST_CASE_FIXTURE(Authority, "a subject reads back equal, and any real change makes it differ") {
    const Subject subject{.common_name = "system:node:" + std::string(200, 'n'),
                          .organisations = {"system:nodes", "a, O=b/é", "system:nodes"},
                          .hosts = {"Node.test.", "2001:DB8:0::1", "::ffff:192.0.2.1", "192.0.2.1"},
                          .server = true};
    const Subject read = issue(subject).subject();
    CHECK(read == subject);
    CHECK(read.hosts == Strings{"192.0.2.1", "2001:db8::1", "node.test"});
    CHECK(read.organisations == Strings{"a, O=b/é", "system:nodes"});

    Subject changed = subject;
    SUBCASE("name") {
        changed.common_name += "2";
    }
    SUBCASE("groups") {
        changed.organisations = {"system:nodes"};
    }
    SUBCASE("hosts") {
        changed.hosts.emplace_back("192.0.2.2");
    }
    SUBCASE("client") {
        changed.client = true;
    }
    SUBCASE("server") {
        changed.server = false;
    }
    CHECK_FALSE(read == changed);
}

TEST_CASE_FIXTURE(Authority, "each organisation is an RDN of its own") {
    const Certificate leaf = issue({.common_name = "admin", .organisations = {"one", "two"}, .client = true});
    const std::string name = written_by(
        [&](BIO* sink) { X509_NAME_print_ex(sink, X509_get_subject_name(leaf.native()), 0, XN_FLAG_RFC2253); });
    CHECK(name == "CN=admin,O=two,O=one");
}

TEST_CASE_FIXTURE(Authority, "serials differ and are positive, and key identifiers link leaf to authority") {
    std::set<std::string> serials;
    for (int count = 0; count < 10; ++count) {
        const Certificate leaf = issue({.common_name = "same", .client = true});
        const ASN1_INTEGER* serial = X509_get0_serialNumber(leaf.native());
        CHECK(ASN1_STRING_type(serial) == V_ASN1_INTEGER);
        CHECK(ASN1_STRING_length(serial) == 16);
        serials.insert(written_by([&](BIO* sink) { i2a_ASN1_INTEGER(sink, serial); }));

        const ASN1_OCTET_STRING* authority = X509_get0_subject_key_id(issuer.certificate().native());
        CHECK(ASN1_OCTET_STRING_cmp(X509_get0_authority_key_id(leaf.native()), authority) == 0);
        CHECK(ASN1_OCTET_STRING_cmp(X509_get0_subject_key_id(leaf.native()), authority) != 0);
    }
    CHECK(serials.size() == 10);
}

TEST_CASE_FIXTURE(Authority, "subjects that a verifier would misread are refused") {
    const auto refusal = [&](const Subject& subject) {
        return error_of(issuer.issue(subject, key.public_key(), year_2033));
    };
    CHECK(mentions(refusal({.common_name = "no purpose"}), "a server, a client or both"));
    for (const std::string& name : {std::string(), std::string("a\0b", 3), std::string("\xff")}) {
        CHECK(mentions(refusal({.common_name = name, .client = true}), "commonName"));
        CHECK(mentions(refusal({.common_name = "a", .organisations = {name}, .client = true}), "organizationName"));
    }
    for (const char* host : {"", "a.test,DNS:b.test", "bücher.test", "a.test:6443", "*"}) {
        CHECK(mentions(refusal({.common_name = "a", .hosts = {host}, .server = true}), "neither a host name"));
    }
    CHECK(ERR_peek_error() == 0);
}

TEST_CASE_FIXTURE(Authority, "an authority loads only with its own key, and knows its own leaves") {
    const std::string root = issuer.certificate().pem();
    const Certificate leaf = issue({.common_name = "leaf", .client = true}, WallTime{1s});
    CHECK(leaf.signed_by(must(Issuer::from_pem(root, issuer.key().pem())).certificate()));
    CHECK_FALSE(leaf.signed_by(must(Issuer::create("test-ca")).certificate()));
    CHECK(mentions(error_of(Issuer::from_pem(root, key.pem())), "does not match"));
    CHECK(mentions(error_of(Issuer::from_pem(leaf.pem(), key.pem())), "not an authority"));
    CHECK(error_of(Issuer::from_pem(root.substr(0, 200), key.pem())) == "not a PEM certificate");
}

TEST_CASE_FIXTURE(Authority, "ends are kept to the second, past 2038 and 2050, and stop at 9999") {
    const WallTime never = issuer.certificate().not_after();
    CHECK(never == WallTime{253'402'300'799s});
    for (const WallTime end : {year_2033, WallTime{2'200'000'001s}, WallTime{4'000'000'007s}, never + 1000h}) {
        CHECK(issue({.common_name = "leaf", .client = true}, end).not_after() == std::min(end, never));
    }
}

TEST_CASE_FIXTURE(Authority, "a self-signed certificate shows its key and is no authority") {
    const Certificate own = must(self_signed("node", key));
    CHECK(own.signed_by(own));
    CHECK(must(own.public_key()) == key.public_key());
    CHECK(own.subject() == Subject{.common_name = "node", .client = true});
    CHECK_FALSE(Issuer::from_pem(own.pem(), key.pem()));
}

}  // namespace blackstart::certs
