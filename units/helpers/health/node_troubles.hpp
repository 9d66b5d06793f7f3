#pragma once

#include "supervisor/base/finding.hpp"
#include "supervisor/base/text.hpp"
#include "supervisor/base/time.hpp"
#include "units/helpers/health/kubelet_log.hpp"

namespace blackstart::health {

// What the kubelet says of the node as a whole. It repeats itself while a trouble lasts, so each ends by silence.
class NodeTroubles {
public:
    void hear(const LogLine& line, Instant now);

    // `conditions` are those of pressure that the API shows, which outlast their cause.
    Findings findings(const Strings& conditions, Instant now);

private:
    struct Trouble {
        Finding finding{};
        Duration patience{}, memory{};  // It shows after the first, and ends after so much silence.
        Path file{};                    // Where set, it ends once this has changed.
        std::string stamp{};
        Instant first{}, last{};
    };

    void note(Trouble trouble, Instant now);

    std::map<std::string, Trouble> troubles_;  // by subject
};

}  // namespace blackstart::health
