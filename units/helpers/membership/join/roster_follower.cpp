#include "units/helpers/membership/join/roster_follower.hpp"

#include "units/helpers/membership/core/rules.hpp"
#include "units/helpers/membership/join/turned_away.hpp"

namespace blackstart::membership {

void RosterFollower::step() {
    const bool server = local_.config.self.server;
    if (!local_.active() || (server && known_servers(local_).empty())) return rest();
    const Roster own = local_.roster.value_or(Roster{});
    // An etcd member that has been off asks every server before it waits on one: any of them may have been reset.
    const bool wait = in_touch_ && (!local_.seat || answers_ >= known_servers(local_).size());
    auto call = local_.join_call(roster_path, RosterRequest{own.version, wait, server ? own : Roster{}, local_.report});
    if (!call) return retry(call.error().message);
    call->deadline = in_touch_ ? 45s : 10s;
    call->is_poll = true;

    const auto attempt = [this, call = *call](const Endpoint& address, const Then<>& then) {
        // These must show while the next server holds the poll.
        if (in_touch_) set_problem(twin_problem());
        // Another cluster may just have taken over an old address, so this keeps nothing from being ready.
        set_warning("foreign-server", in_touch_ ? finder_.strangers() : "");
        local_.world.call_server(address, call, [this, then](const auto& response) { then(take(response)); });
    };
    finder_.run(known_servers(local_), ServerFinder::Start::after_last_good, attempt,
                [this, server](const Result<>& heard) {
                    if (in_touch_) lost_at_ = local_.world.now();
                    in_touch_ = heard.has_value();
                    // Twins displace each other's polls, as fast as they make them.
                    if (heard) return rest(local_.world.now() < twin_forgotten_ ? 5s : 100ms, twin_problem());
                    // A server has the registry from etcd, and says so itself when it has not.
                    retry(server ? twin_problem() : "no server: " + heard.error().message + advice_if_stranded());
                });
}

// Discovery finds only the servers that share a link with this node.
std::string RosterFollower::advice_if_stranded() const {
    if (finder_.has_met_stranger()) {
        return fmt::format("; that is a server of another cluster. If it is ours with a blank disk, {}",
                           restore_advice);
    }
    if (local_.world.now() - lost_at_ < 20s) return "";
    return "; if every server has a new address on another link, put one in `server` and run `supervisorctl update`";
}

std::string RosterFollower::twin_problem() const {
    return local_.world.now() < twin_forgotten_ ? twin_ : "";
}

Result<> RosterFollower::take(const Result<io::HttpResponse>& response) {
    const auto answer = response.and_then(read_answer).and_then(from_json_value<RosterAnswer>);
    if (!answer && answer.error().code == refusal::removed) return local_.learn_of_removal();
    if (!answer && answer.error().code == refusal::conflict) {
        twin_ = answer.error().message;
        twin_forgotten_ = local_.world.now() + 1min;
    }
    if (!answer) return Failure(answer.error());
    TRY(local_.learn(answer->roster));
    local_.terms = answer->terms;
    ++answers_;
    renewer_.wake();  // by that clock, a renewal may be due
    return {};
}

}  // namespace blackstart::membership
