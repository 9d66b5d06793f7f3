#pragma once

#include "units/helpers/kit/helper.hpp"

namespace blackstart::health {

// Tells of the Nodes that are not Ready, and of the objects that nothing serves.
class ObjectWatch : public kit::Routine {
public:
    // It takes about this long for a pod to make way for its successor.
    explicit ObjectWatch(kit::Helper& helper, Duration patience = 40s);

private:
    void step() override;
    bool has_lasted(const std::string& subject);
    void look_at_nodes(Findings& findings);
    void look_at_pods(Findings& findings);
    void look_at_balancers(Findings& findings);
    void look_at_claims(Findings& findings);
    void look_at_ingresses(Findings& findings);

    Duration patience_;
    kit::Subscription nodes_, pods_, balancers_, claims_, ingresses_;
    kit::OnDemand storage_classes_, ingress_classes_;
    std::map<std::string, Instant> seen_since_, seen_before_;
    Duration next_look_{};
};

}  // namespace blackstart::health
