#pragma once

#include "units/helpers/membership/join/join_service.hpp"
#include "units/helpers/membership/live/self_reporter.hpp"

namespace blackstart::membership {

// On a server, tells of the other nodes: those that are away or unwell, and those that are turned away. Each node polls
// one server at a time, so the servers ask each other whom they have heard.
class SiteWatch : public Routine {
public:
    SiteWatch(LocalNode& local, JoinService& service, const SelfReporter& self)
        : Routine(local), service_(service), self_(self) {
        set_problem("");
    }

private:
    struct Peer {
        std::optional<Instant> asked{}, told{};  // `told` is when it was last asked with success
        size_t failures = 0;
        bool is_asked = false;
    };

    void step() override;
    void ask(const NodeRecord& server, Peer& peer);
    void take(const std::string& name, Instant asked, const Result<io::HttpResponse>& response);

    JoinService& service_;
    const SelfReporter& self_;
    std::map<std::string, Peer> peers_;
    Instant next_look_{};
};

}  // namespace blackstart::membership
