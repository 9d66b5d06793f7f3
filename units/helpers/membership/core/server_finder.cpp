#include "units/helpers/membership/core/server_finder.hpp"

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "supervisor/base/text.hpp"

namespace blackstart::membership {
namespace {

constexpr int turns_of_hints = 8;

void add_server(std::vector<Endpoint>& servers, const Endpoint& server) {
    if (!contains(servers, server)) servers.push_back(server);
}

bool is_closed(const Error& error) {
    return error.code == ECONNREFUSED || error.code == ETIMEDOUT || error.code == EHOSTUNREACH;
}

}  // namespace

std::vector<Endpoint> join_addresses(const Roster& roster, const std::string& own_key) {
    std::vector<Endpoint> servers;
    for (const bool internal : {true, false}) {
        for (const NodeRecord& server : roster.servers) {
            if (server.key == own_key) continue;
            for (const auto& address : internal ? server.addresses : server.all_addresses()) {
                add_server(servers, {address, server.join_port});
            }
        }
    }
    return servers;
}

std::vector<Endpoint> known_servers(const LocalNode& local) {
    std::vector<Endpoint> servers;
    servers.reserve(local.hints.size());
    for (const auto& hint : local.hints) servers.push_back(hint.first);
    for (const auto& text : local.config.servers) {
        if (const auto server = Endpoint::parse(text)) servers.push_back(*server);
    }
    if (!local.roster) return servers;
    const auto listed = join_addresses(*local.roster, local.key_fingerprint());
    servers.insert(servers.end(), listed.begin(), listed.end());
    return servers;
}

void ServerFinder::run(std::vector<Endpoint> servers, Start start, Attempt attempt, Then<> then) {
    servers_.clear();
    for (const Endpoint& server : servers) add_server(servers_, server);
    if (const auto last = std::find(servers_.begin(), servers_.end(), last_good_); last != servers_.end()) {
        std::rotate(servers_.begin(), start == Start::at_last_good ? last : last + 1, servers_.end());
    }
    // Hinted servers that answer but cannot help must not keep the others from their turn.
    const bool passes_on = start == Start::after_last_good && !local_.hints.empty();
    turns_passed_on_ = passes_on ? std::min(turns_passed_on_ + 1, turns_of_hints) : 0;
    if (turns_passed_on_ < turns_of_hints) {
        std::stable_partition(servers_.begin(), servers_.end(),
                              [&](const Endpoint& one) { return local_.hints.contains(one); });
    }
    std::erase_if(errors_,
                  [&](const auto& entry) { return std::count(servers.begin(), servers.end(), entry.first) == 0; });
    attempt_ = std::move(attempt);
    then_ = std::move(then);
    try_server(0);
}

void ServerFinder::try_server(size_t index) {
    if (index == servers_.size()) {
        Strings errors;
        for (const auto& [server, error] : errors_)
            errors.push_back(fmt::format("{} {}", server.text(), error.message));
        return Then<>(then_)(fail("{}", errors.empty() ? "none is known; set `server`" : join(errors, ", ")));
    }
    const std::string name = servers_[index].host;
    if (IpAddress::parse(name)) return try_addresses(index, {name});
    local_.world.resolve(name, [this, index, name](Result<Strings> answer) {
        KnownNames names = local_.names.value_or(KnownNames{});
        if (answer) {
            std::sort(answer->begin(), answer->end());  // DNS rotates them, which is no change
            names.addresses[name] = *answer;
            if (const auto kept = local_.keep(local_.names, names); !kept) log::warning("{}", kept.error().message);
        }
        if (names.addresses[name].empty()) return move_on(index, answer ? Error{"name not found"} : answer.error());
        try_addresses(index, names.addresses[name]);
    });
}

void ServerFinder::try_addresses(size_t index, Strings untried) {
    const Endpoint address{untried.front(), servers_[index].port};
    untried.erase(untried.begin());
    attempt_(address, [this, index, untried, address](const Result<>& outcome) {
        if (outcome) {
            last_good_ = servers_[index];
            errors_.erase(servers_[index]);
            return Then<>(then_)({});
        }
        if (!untried.empty()) return try_addresses(index, untried);
        const Error& error = outcome.error();
        if (!contains(local_.config.servers, servers_[index].text())) return move_on(index, error);
        const bool speaks_otherwise = error.code == EPROTO || error.code == ENOKEY;
        if (speaks_otherwise && address.port != default_join_port) return try_usual_port(index, address.host, error);
        if (!is_closed(error) || address.port != default_join_port) return move_on(index, error);
        // A firewall or a balancer that was set up for k3s passes only the API's port.
        local_.world.knock({address.host, default_api_port}, [this, index, error](const Result<>& api) {
            move_on(index,
                    {error.message + (api ? " (6443 answers there: open or forward TCP 9345 too)" : ""), error.code});
        });
    });
}

// k3s joins at the API's port, so the port that was given may be a server's https-listen-port.
void ServerFinder::try_usual_port(size_t index, const std::string& address, const Error& first) {
    attempt_({address, default_join_port}, [this, index, address, first](const Result<>& outcome) {
        if (outcome) {
            last_good_ = Endpoint{address, default_join_port};
            errors_.erase(servers_[index]);
            return Then<>(then_)({});
        }
        if (!is_closed(outcome.error())) return move_on(index, outcome.error());
        move_on(index, {fmt::format("{}, or is the API's port, and nodes join at TCP 9345: {}", first.message,
                                    outcome.error().message),
                        first.code});
    });
}

void ServerFinder::move_on(size_t index, Error error) {
    errors_[servers_[index]] = std::move(error);
    // Each dead address takes seconds, so a hint that has come meanwhile goes before the rest.
    for (const auto& hint : local_.hints) {
        if (!contains(servers_, hint.first))
            servers_.insert(servers_.begin() + static_cast<int>(index) + 1, hint.first);
    }
    try_server(index + 1);
}

bool ServerFinder::has_met_stranger() const {
    return std::any_of(errors_.begin(), errors_.end(), [](const auto& one) { return one.second.code == EKEYREJECTED; });
}

std::string ServerFinder::strangers() const {
    Strings found;
    const Strings& configured = local_.config.servers;
    for (const auto& [server, error] : errors_) {
        if (error.code != EKEYREJECTED || std::count(configured.begin(), configured.end(), server.text()) == 0)
            continue;
        found.push_back(
            fmt::format("{} wrong CA: it belongs to another cluster, and this node stays in its own", server.text()));
    }
    return join(found, "; ");
}

}  // namespace blackstart::membership
