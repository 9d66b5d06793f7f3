#pragma once

#include "units/membership/sweep.hpp"

namespace blackstart::membership {

// Long-polls for the roster. It moves to another server after each answer, as one that is cut off from the rest
// would go on answering with an old roster.
class RosterFollower : public Routine {
public:
    RosterFollower(Member& member, Routine& renewer) : Routine(member), renewer_(renewer), sweep_(member) {}

private:
    void step() override;
    std::string warnings() const;
    std::string advice_if_stranded() const;
    Result<> take(const Result<io::HttpResponse>& response);

    Routine& renewer_;
    Sweep sweep_;
    bool in_touch_ = false;
    size_t answers_ = 0;
    std::string twin_;  // what a server said of another machine with our key
    Instant twin_forgotten_{};
    Instant lost_at_ = member_.world.now();
};

}  // namespace blackstart::membership
