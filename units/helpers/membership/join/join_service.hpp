#pragma once

#include "units/helpers/membership/core/rules.hpp"
#include "units/helpers/membership/etcd/remover.hpp"
#include "units/helpers/membership/join/contacts.hpp"
#include "units/helpers/membership/join/rotator.hpp"
#include "units/helpers/membership/join/turned_away.hpp"

namespace blackstart::membership {

// What the connection has proven.
struct Caller {
    bool shares_key = false;                          // the handshake used a token's pre-shared key
    std::optional<certs::Certificate> certificate{};  // it holds this one's key; anybody may have signed it
    Proof token = Proof::none;
    std::optional<IpAddress> address{};
};

// Answers the join protocol. As a routine, it ends the long-polls that a change has made stale.
class JoinService : public Routine {
public:
    using Respond = std::function<void(const io::HttpResponse&)>;

    JoinService(LocalNode& local, RegistryStore& store, Remover& remover, Rotator& rotator)
        : Routine(local), store_(store), remover_(remover), rotator_(rotator) {}

    void handle(const io::HttpRequest& request, const Caller& caller, const Respond& respond);

    // Returns the registry's record of the caller.
    Result<NodeRecord> node_of(const Caller& caller) const;

    std::function<void(const Then<>&)> begin_rejoin;                               // on a server that runs etcd
    std::function<GreetingAnswer(const std::string& key, const Greeting&)> greet;  // likewise

    Contacts contacts;
    TurnedAway turned_away;

private:
    struct LongPoll {
        Version known{};
        Instant deadline{};
        Respond respond{};
    };

    // A caller that holds a key, and what this server knows of it.
    struct Visitor {
        std::string key{};
        Proof token = Proof::none;
        std::optional<certs::Subject> certified{};
        bool member = false, server = false;
        std::optional<IpAddress> address{};
        std::string name{};  // where the registry has it
    };

    void step() override;
    Result<> route(const io::HttpRequest& request, const Caller& caller, const Respond& respond);
    Respond noting_refusal(const Caller& caller, const Respond& respond);
    Result<> check_standing() const;
    Result<Visitor> identify(const Caller& caller, bool enrols) const;
    Result<> enrol(EnrolRequest request, const Visitor& visitor, const Respond& respond);
    void record(const EnrolRequest& request, const NodeRecord& at_arrival, const Visitor& visitor, Proof proof,
                bool certified, const Respond& respond);
    void rotate(const RotateRequest& request, const Respond& respond);
    Result<Json> enrol_answer(const EnrolRequest& request, Proof proof, const std::string& unrecorded);
    Result<> follow_roster(const RosterRequest& request, const Visitor& visitor, const Respond& respond);
    io::HttpResponse roster_response() const;

    RegistryStore& store_;
    Remover& remover_;
    Rotator& rotator_;
    // Both maps go by key, so that one node cannot crowd the others out.
    std::map<std::string, LongPoll> polls_;
    std::set<std::string> enrolling_;
};

}  // namespace blackstart::membership
