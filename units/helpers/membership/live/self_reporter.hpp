#pragma once

#include "supervisor/engine/status.hpp"
#include "units/helpers/membership/core/server_finder.hpp"

namespace blackstart::membership {

// Keeps this node's word on itself, which goes with each poll. A change is sent at once.
class SelfReporter : public Routine {
public:
    explicit SelfReporter(LocalNode& local) : Routine(local), finder_(local) { set_problem(""); }

    std::map<std::string, std::string> versions;  // of the components
    Instant last_without_api() const { return last_without_api_; }

private:
    void step() override;
    void look(const std::vector<UnitStatus>& rows);

    ServerFinder finder_;
    std::map<std::string, Instant> unready_since_;
    Instant last_without_api_ = local_.world.now(), next_look_{};
    SelfReport sent_;
};

}  // namespace blackstart::membership
