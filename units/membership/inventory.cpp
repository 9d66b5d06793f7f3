#include "units/membership/inventory.hpp"

#include "units/membership/identities.hpp"
#include "units/membership/wallet.hpp"

namespace blackstart::membership {
namespace {

std::chrono::seconds issued_lifetime(const Member& member) {
    return std::chrono::seconds(member.lifetime ? member.lifetime->seconds : member.config.certificate_seconds);
}

// By the roster where there is one, as an earlier role leaves certificates that nothing uses or renews.
std::vector<Identity> identities_held(const Member& member) {
    if (member.enrolment && member.roster) {
        for (const NodeRecord& server : member.roster->servers) {
            if (server.name == member.enrolment->name) return identities_of(server);
        }
        if (!member.secrets) return identities_of({});
    }
    std::vector<Identity> held = identities_of({.server = true, .etcd = true, .apiserver = true});
    std::erase_if(held, [&](Identity each) { return !member.world.exists(member.paths.identity(each).certificate); });
    return held;
}

Result<certs::Certificate> usable_certificate(const Member& member, Identity identity) {
    const KeyPairFiles files = member.paths.identity(identity);
    const std::string pem = TRY(member.world.read(files.certificate));
    const std::string key_pem = TRY(member.world.read(files.key));
    const auto key = TRY(with_context(files.key.native(), certs::PrivateKey::from_pem(key_pem)));
    return with_context(files.certificate.native(), certificate_for(key, pem, known_authority(member, identity)));
}

}  // namespace

std::string_view ListedCertificate::state() const {
    if (!fault.empty()) return "damaged";
    if (age == Age::expired) return "expired";
    if (age == Age::overdue) return "overdue";
    return age == Age::due ? "due" : "good";
}

std::vector<ListedCertificate> list_certificates(const Member& member) {
    std::vector<ListedCertificate> listed;
    const WallTime now = member.world.calendar_time();
    for (const Identity identity : identities_held(member)) {
        const auto certificate = usable_certificate(member, identity);
        if (!certificate) {
            listed.push_back({.identity = identity, .fault = certificate.error().message});
            continue;
        }
        const WallTime end = certificate->not_after();
        listed.push_back({identity, "", end, age_of(end, now, issued_lifetime(member)), fingerprint_of(*certificate)});
    }
    return listed;
}

Result<RotationRequest> request_rotation(Member& member) {
    RotationRequest request;
    for (const ListedCertificate& listed : list_certificates(member)) {
        if (listed.fault.empty()) request.certificates.push_back(listed.fingerprint);
    }
    TRY(member.world.write(fact_path<RotationRequest>(member.paths), encode_stored(request), 0600));
    return request;
}

Result<> reissue_in_place(Member& member) {
    TRY(member.establish_key());
    Wallet wallet(member);
    const WallTime end = member.signing_time() + issued_lifetime(member);
    for (const Identity identity : identities_held(member)) {
        const Holding* holding = TRY(wallet.open(identity));
        if (!holding->certified()) continue;  // only the settings can tell its names
        const auto issuer = TRY(member.secrets->issuer(signer_of(identity)));
        const auto issued = TRY(issuer.issue(holding->subject, holding->key.public_key(), end));
        TRY(wallet.store(identity, issued.pem()));
    }
    return {};
}

}  // namespace blackstart::membership
