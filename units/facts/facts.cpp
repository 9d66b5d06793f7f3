#include "units/facts/facts.hpp"

namespace blackstart {
namespace {

template <class Fact>
std::optional<Fact> known(const Paths& paths, const std::optional<Fact>& before = {}) {
    auto fact = load_fact<Fact>(paths);
    return fact && *fact != Fact{} ? std::optional(std::move(*fact)) : before;
}

std::optional<Clearance> present_clearance(const Paths& paths) {
    const auto clearance = read_file(paths.etcd_clearance()).and_then(decode_fact<Clearance>);
    const auto history = clearance ? read_file(paths.etcd_history()) : fail("no clearance");
    return history && change_mark(*history) == clearance->history ? std::optional(*clearance) : std::nullopt;
}

bool is_whole_certificate(const Result<std::string>& pem) {
    return pem && pem->find("-----END CERTIFICATE-----") != std::string::npos;
}

}  // namespace

Facts load_facts(const Paths& paths, const Facts& before) {
    const auto ingress = load_fact<IngressUse>(paths);
    Facts facts{.enrolment = known(paths, before.enrolment),
                .roster = known(paths, before.roster),
                .etcd = known(paths, before.etcd),
                .own = known<OwnAddresses>(paths).value_or(before.own),
                .names = known<KnownNames>(paths).value_or(before.names),
                .certificates = before.certificates,
                .cordoned = path_exists(fact_path<Cordon>(paths)),
                .peers = load_fact<KnownPeers>(paths).value_or(before.peers),
                .clearance = present_clearance(paths),
                .alone = path_exists(paths.alone_status()),
                .api_served = before.api_served || path_exists(paths.api_served_marker()),
                .api_answered = path_exists(paths.api_answered_marker()),
                .ingress = ingress ? std::optional(*ingress) : std::nullopt,
                .custom_dns = load_fact<CustomDns>(paths).value_or(CustomDns{}),
                .kubelet = load_fact<KubeletPort>(paths).value_or(before.kubelet),
                .trust = load_fact<TrustInUse>(paths).value_or(TrustInUse{before.trust}).written};
    // The bans are stored before this, and so are read after it.
    facts.is_caught_up = read_file(caught_up_marker(paths)) == caught_up_text(facts.roster);
    facts.bans = load_fact<Bans>(paths).value_or(before.bans);
    // etcd starts with a damaged authority as one that trusts nobody, and never reads it again.
    const bool trusts_etcd = is_whole_certificate(read_file(paths.authority(Authority::etcd).certificate));
    const bool trusts_api = is_whole_certificate(read_file(paths.trusted_servers())) &&
                            is_whole_certificate(read_file(paths.trusted_clients()));
    for (const IdentityRow& row : identity_rows()) {
        if (!(row.signer == Authority::etcd ? trusts_etcd : trusts_api)) continue;
        const auto pem = read_file(paths.identity(row.identity).certificate);
        if (is_whole_certificate(pem)) facts.certificates[row.identity] = change_mark(*pem);
    }
    return facts;
}

}  // namespace blackstart
