#pragma once

#include "units/helpers/membership/core/local_node.hpp"

namespace blackstart::membership {

// The join addresses of a roster's servers, but for our own: every internal one, then every external one.
std::vector<Endpoint> join_addresses(const Roster& roster, const std::string& own_key);

// Returns the hints, the address of each `server` setting, and then those of the roster.
std::vector<Endpoint> known_servers(const LocalNode& local);

// Tries servers in turn until one serves, and remembers each one's last error.
class ServerFinder {
public:
    using Attempt = std::function<void(const Endpoint& address, const Then<>& then)>;

    explicit ServerFinder(LocalNode& local) : local_(local) {}

    // Starts at the server that served last, or at the one after it. The failure lists every server's error.
    enum class Start { at_last_good, after_last_good };
    void run(std::vector<Endpoint> servers, Start start, Attempt attempt, Then<> then);

    // Servers of the `server` setting that belong to another cluster, even while others serve.
    std::string strangers() const;
    bool has_met_stranger() const;  // at any address

private:
    void try_server(size_t index);
    void try_addresses(size_t index, Strings untried);
    void try_usual_port(size_t index, const std::string& address, const Error& first);
    void move_on(size_t index, Error error);

    LocalNode& local_;
    std::vector<Endpoint> servers_;
    Attempt attempt_;
    Then<> then_;
    std::map<Endpoint, Error> errors_;
    std::optional<Endpoint> last_good_;
    int turns_passed_on_ = 0;  // how many runs in a row have had hints, and started after the last good one
};

}  // namespace blackstart::membership
