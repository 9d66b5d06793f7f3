#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "proxy/directory.hpp"
#include "proxy/health.hpp"
#include "proxy/silence.hpp"

namespace blackstart::proxy {

using TargetId = uint64_t;  // never reused, so that late news of a removed target is harmless

// A place, and what is known of it.
struct Target {
    Place place;
    Health health;
    Silence silence{};
    size_t clients = 0;  // connecting or connected
    size_t connected = 0;
};

struct Action {
    enum class Kind {
        resolve,     // look up the name in `text`, and answer with resolved()
        check,       // answer with checked()
        look,        // answer with looked()
        knock,       // open a spare connection, whose fate the next look takes into account
        drop,        // close its connections, and cancel its check; `text` says why
        announce,    // log `text`: the target's condition has changed
        reconsider,  // clients that are not yet connected may choose again
    };
    Kind kind{};
    TargetId target = 0;
    std::string text{};
};
using Actions = std::vector<Action>;

// Decides which backend a client gets, when each is checked, and when one loses its connections. It is pure: events and
// the time go in, and advance(), called whenever next_wake() has come, gives the actions.
class Balancer {
public:
    struct Options {
        bool checks = true;
        Duration tolerance{};
        uint32_t seed = 0;  // differs between nodes, so that they spread
        IpAddress own_address{};
        uint16_t own_port = 0;
    };
    explicit Balancer(const Options& options);

    void set_list(BackendList list, Instant now);
    void resolved(const std::string& host, Result<std::vector<IpAddress>> answer, Instant now);
    void checked(TargetId id, const Result<>& outcome, Instant now);
    void looked(TargetId id, const Hearing& hearing, Instant now);

    // The best target that a client has not tried; with none, it should wait. Each choice ends with release().
    std::optional<TargetId> choose(const std::vector<TargetId>& tried, Instant now);
    void dialled(TargetId id, const Result<>& outcome, Instant now);
    void release(TargetId id, bool was_connected);

    Actions advance(Instant now);
    Instant next_wake() const { return next_wake_; }

    const std::map<TargetId, Target>& targets() const { return targets_; }
    const Target* find(TargetId id) const;
    bool passes(TargetId id) const;
    bool any_answers() const;
    bool any_serves() const;  // counts one that is only slow too
    bool any_passes() const { return serving_rank().has_value(); }
    bool all_fail() const;
    Strings problems() const;  // "192.0.2.1:6443 refused", for each backend that does not pass

private:
    void place_targets(Instant now);
    void record(TargetId id, const Result<>& outcome, Instant now);
    void follow_change(TargetId id, const Health& before, Instant now);
    bool is_only_local(const Target& target) const;
    void drop(TargetId id, const std::string& why, Instant now);
    Instant run_checks(TargetId id, std::optional<int> serving, Instant now);
    Instant forgive(TargetId id, Instant now);
    Instant watch_silence(TargetId id, Instant now);
    Duration check_interval(const Target& target, std::optional<int> serving, Instant now) const;
    std::optional<int> serving_rank() const;
    void wake_by(Instant when) { next_wake_ = std::min(next_wake_, when); }

    bool checks_;
    Duration tolerance_;
    std::mt19937 random_;
    Directory directory_;
    std::map<TargetId, Target> targets_;
    TargetId last_id_ = 0;
    Actions actions_;
    bool reconsider_ = false;
    Instant hurry_until_ = Instant::min();
    Instant next_wake_ = Instant::max();
};

}  // namespace blackstart::proxy
