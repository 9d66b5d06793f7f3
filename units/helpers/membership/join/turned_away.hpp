#pragma once

#include <map>

#include "supervisor/base/finding.hpp"
#include "supervisor/base/time.hpp"

namespace blackstart::membership {

constexpr const char* restore_advice =
    "stop blackstart there, and restore a snapshot with the old token: `blackstart server --cluster-reset "
    "--cluster-reset-restore-path FILE`";

// The machines that keep calling this server in vain. A node tries every few seconds, which tells it from a passer-by.
class TurnedAway {
public:
    void refused(const std::string& address, const std::string& reason, Instant now);
    // It has asked for a join service, and has not trusted our certificate.
    void distrusted_by(const std::string& address, Instant now);

    Findings findings(Instant now);

private:
    struct Caller {
        std::string reason{};  // empty for one that does not trust us
        Instant first{}, last{};
    };

    std::map<std::string, Caller> callers_;  // by address
};

}  // namespace blackstart::membership
