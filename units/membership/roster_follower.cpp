#include "units/membership/roster_follower.hpp"

#include "units/membership/rules.hpp"

namespace blackstart::membership {

void RosterFollower::step() {
    const bool server = member_.config.self.server;
    if (!member_.active() || (server && known_servers(member_).empty())) return rest();
    const Roster own = member_.roster.value_or(Roster{});
    // An etcd member that has been off asks every server before it waits on one: any of them may have been reset.
    const bool wait = in_touch_ && (!member_.seat || answers_ >= known_servers(member_).size());
    auto call = member_.join_call(roster_path, RosterRequest{own.version, wait, server ? own : Roster{}});
    if (!call) return retry(call.error().message);
    call->deadline = in_touch_ ? 45s : 10s;
    call->is_poll = true;

    const auto attempt = [this, call = *call](const Endpoint& address, const Then<>& then) {
        // These must show while the next server holds the poll.
        if (in_touch_) set_problem(warnings());
        member_.world.call_server(address, call, [this, then](const auto& response) { then(take(response)); });
    };
    sweep_.run(known_servers(member_), Sweep::Start::after_last_good, attempt, [this, server](const Result<>& heard) {
        if (in_touch_) lost_at_ = member_.world.now();
        in_touch_ = heard.has_value();
        // Twins displace each other's polls, as fast as they make them.
        if (heard) return rest(member_.world.now() < twin_forgotten_ ? 5s : 100ms, warnings());
        // A server has the registry from etcd, and says so itself when it has not.
        retry(server ? warnings() : "no server: " + heard.error().message + advice_if_stranded());
    });
}

// Agents listen on no port of ours, so a server that has moved cannot tell them.
std::string RosterFollower::advice_if_stranded() const {
    if (member_.world.now() - lost_at_ < 20s) return "";
    return "; if every server has a new address, put one in `server` and run `supervisorctl update`";
}

std::string RosterFollower::warnings() const {
    return member_.world.now() < twin_forgotten_ ? twin_ : sweep_.strangers();
}

Result<> RosterFollower::take(const Result<io::HttpResponse>& response) {
    const auto answer = response.and_then(read_answer).and_then(from_json_value<RosterAnswer>);
    if (!answer && answer.error().code == refusal::removed) return member_.learn_of_removal();
    if (!answer && answer.error().code == refusal::conflict) {
        twin_ = answer.error().message;
        twin_forgotten_ = member_.world.now() + 1min;
    }
    if (!answer) return Failure(answer.error());
    TRY(member_.learn(answer->roster));
    member_.terms = answer->terms;
    ++answers_;
    renewer_.wake();  // by that clock, a renewal may be due
    return {};
}

}  // namespace blackstart::membership
