#pragma once

#include "supervisor/base/finding.hpp"
#include "supervisor/base/time.hpp"
#include "units/helpers/membership/core/protocol.hpp"

namespace blackstart::membership {

// When each node was last heard of, by this server or by its peers, and what it said. It needs no API and no quorum.
class Contacts {
public:
    void hear(const std::string& name, const SelfReport& report, Instant at);
    void hear(const std::string& name, Instant at);
    // `asked` is before the peer has reckoned its ages, so that a contact gets no younger by being passed around.
    void merge(const ToldContacts& told, Instant asked);
    void excuse_silence(Instant until) { excused_until_ = until; }  // that of agents
    ToldContacts tell(Duration within, Instant now) const;

    struct View {
        const Registry& registry;
        std::string own_name{};
        size_t silent_peers = 0;
        bool heeds_problems = true;  // Others' problems are only echoes while there is no API.
        Instant now{};
        WallTime time{};
    };
    // Returns the nodes that are away or unwell, and what that means for etcd's quorum.
    Findings judge(const View& view);
    Strings away() const;  // as last judged

private:
    struct Contact {
        std::optional<Instant> at{};
        SelfReport report{};
        std::optional<Instant> expected_since{};
        std::string away_since{};  // It is worded once, as the two clocks drift.
    };

    Finding absence_of(const NodeRecord& node, const View& view);

    std::map<std::string, Contact> contacts_;
    Instant excused_until_{};
};

}  // namespace blackstart::membership
