#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "proxy/backend_status.hpp"
#include "proxy/balancer.hpp"
#include "proxy/checker.hpp"
#include "proxy/connection.hpp"
#include "proxy/list_file.hpp"
#include "proxy/poller.hpp"
#include "supervisor/io/lookup.hpp"
#include "supervisor/io/socket.hpp"

namespace blackstart::proxy {

struct Options {
    IpAddress address{};
    uint16_t port = 0;
    BackendList backends{};  // beside those in the file
    Path backends_file{};
    CheckOptions check{};
    std::string noun = "backend";
    Duration hold = 5s;
    // The clients of this second port are relayed to the socket `stand_in`, while that exists and every backend fails.
    uint16_t stand_in_port = 0;
    Path stand_in{};
    Path served_marker{};    // made once a backend has passed, or the stand-in has taken over
    Path answered_marker{};  // made once a backend has answered, if only that it is not ready
};

// The balancer on real sockets: it carries out the actions, and brings back the events.
class Proxy {
public:
    using Report = std::function<void(const std::string& problem)>;  // on each change; empty while a backend passes

    static Result<std::unique_ptr<Proxy>> start(io::Loop& loop, const Options& options, Report report);
    Proxy(io::Loop& loop, Fd epoll, Options options, Report report);

    uint16_t port() const { return listener_ ? listener_->port() : 0; }
    uint16_t stand_in_port() const { return stand_in_listener_ ? stand_in_listener_->port() : 0; }
    size_t connection_count() const { return connections_.size(); }
    std::vector<BackendStatus> backends() const;

private:
    void listen();
    void admit(Fd client, bool takes_stand_in);
    void follow_stand_in();
    void apply_list();
    void schedule();
    void advance();
    void perform(const Action& action);
    void resolve(const std::string& host);
    Hearing hear(TargetId id);
    void drop(TargetId id, const std::string& why);
    void each_connection(const std::function<void(Connection&)>& visit);
    std::string problem() const;

    io::Loop& loop_;
    Options options_;
    Report report_;
    std::optional<std::string> reported_;
    std::string listen_problem_;
    Balancer balancer_;
    Poller poller_;
    Checker checker_;
    io::Timer wake_, listen_again_;
    Instant wake_at_ = Instant::max();
    std::map<std::string, io::Lookup> lookups_;
    std::map<TargetId, std::vector<Fd>> knocks_;
    Connection::Shared shared_;
    std::map<uint64_t, Connection> connections_;  // oldest first
    uint64_t admitted_ = 0;
    std::optional<ListFile> list_file_;
    std::optional<io::FolderWatch> stand_in_watch_;
    bool stand_in_exists_ = false, marked_ = false, answer_marked_ = false;
    std::optional<io::Listener> listener_, stand_in_listener_;
};

}  // namespace blackstart::proxy
