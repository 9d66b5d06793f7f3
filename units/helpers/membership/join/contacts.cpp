#include "units/helpers/membership/join/contacts.hpp"

namespace blackstart::membership {
namespace {

// A node polls some server twice a minute, and servers ask each other five times.
constexpr Duration poll_round = 30s, longest_absence = 50s;
constexpr size_t most_versions = 8, longest_version = 40, longest_problem = 500;

SelfReport fit_to_keep(const SelfReport& given) {
    SelfReport report{.problem = shortened(printable(given.problem), longest_problem), .lacks_etcd = given.lacks_etcd};
    for (const auto& [program, version] : given.versions) {
        if (report.versions.size() < most_versions)
            report.versions[shortened(printable(program), longest_version)] =
                shortened(printable(version), longest_version);
    }
    return report;
}

Finding quorum_finding(size_t voters, const Strings& lost) {
    if (voters == 1) {
        return note("single-server", "etcd has one member, so the API stops with that server",
                    "three servers survive the loss of one");
    }
    if (voters == 2) return note("two-members", "etcd has two members, and needs both", "add a third server");
    if (lost.empty() || voters - lost.size() != voters / 2 + 1) return {};
    return {"quorum-at-risk",
            fmt::format("without {}, etcd's quorum has none to spare: {} of {} members are left", join(lost, " and "),
                        voters - lost.size(), voters),
            "bring that member back or replace it, and restart no other server until then", "quorum"};
}

}  // namespace

void Contacts::hear(const std::string& name, const SelfReport& report, Instant at) {
    Contact& contact = contacts_[name];
    if (contact.at && *contact.at > at) return;
    contact.at = at;
    contact.report = fit_to_keep(report);
}

void Contacts::hear(const std::string& name, Instant at) {
    hear(name, SelfReport(contacts_[name].report), at);
}

void Contacts::merge(const ToldContacts& told, Instant asked) {
    constexpr int64_t oldest = Duration(24h * 3650).count();
    for (const auto& [name, contact] : told)
        hear(name, contact.report, asked - Duration(std::clamp<int64_t>(contact.age_ms, 0, oldest)));
}

ToldContacts Contacts::tell(Duration within, Instant now) const {
    ToldContacts told;
    for (const auto& [name, contact] : contacts_) {
        if (contact.at && now - *contact.at <= within) told[name] = {(now - *contact.at).count(), contact.report};
    }
    return told;
}

Strings Contacts::away() const {
    Strings names;
    for (const auto& [name, contact] : contacts_) {
        if (!contact.away_since.empty()) names.push_back(name);
    }
    return names;
}

Finding Contacts::absence_of(const NodeRecord& node, const View& view) {
    Contact& contact = contacts_[node.name];
    if (!contact.expected_since) contact.expected_since = view.now;
    // An agent may be polling a peer that we cannot ask, and each such poll takes a round.
    const Duration patience = longest_absence + (node.server ? 0 : static_cast<int>(view.silent_peers)) * poll_round;
    const Instant last = contact.at.value_or(*contact.expected_since);
    if (view.now - std::max({last, *contact.expected_since, node.server ? Instant{} : excused_until_}) <=
        (contact.away_since.empty() ? patience : longest_absence)) {
        contact.away_since.clear();
        return {};
    }
    if (contact.away_since.empty()) {
        contact.away_since = format_time(view.time - std::chrono::floor<std::chrono::seconds>(view.now - last)) +
                             (contact.at ? "" : " at least");
    }
    return {"node-away", fmt::format("the node {} has been away since {}", node.name, contact.away_since),
            fmt::format("see to its power and its network; if it is gone for good, run `blackstart node remove {}`",
                        node.name),
            "node/" + node.name};
}

Findings Contacts::judge(const View& view) {
    std::erase_if(contacts_, [&](const auto& entry) { return !view.registry.nodes.contains(entry.first); });
    Findings findings;
    Strings lost;
    size_t voters = 0;
    bool is_count_known = true;
    for (const auto& [name, node] : view.registry.nodes) {
        if (node.leaving) continue;
        const Finding away = absence_of(node, view);
        const SelfReport& report = contacts_[name].report;
        voters += node.etcd_voter;
        // A new member records its own vote, and may have gone just before it did.
        if (node.etcd && !node.etcd_voter && !away.message.empty()) is_count_known = false;
        if (node.etcd_voter && (!away.message.empty() || report.lacks_etcd)) lost.push_back(name);
        if (!away.message.empty()) {
            findings.push_back(away);
        } else if (view.heeds_problems && name != view.own_name && !report.problem.empty()) {
            findings.push_back({"node-problem", fmt::format("the node {} says: {}", name, report.problem),
                                "run `supervisorctl why` there", "node/" + name});
        }
    }
    const Finding quorum = quorum_finding(voters, lost);
    if (is_count_known || !quorum.is_note) findings.push_back(quorum);
    return findings;
}

}  // namespace blackstart::membership
