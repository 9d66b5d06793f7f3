#pragma once

#include <CLI/CLI.hpp>

#include "units/helpers/membership/core/local_node.hpp"
#include "units/helpers/membership/live/live_world.hpp"

namespace blackstart {

// Asks this server's own join service, as this node.
class LocalServer {
public:
    explicit LocalServer(const MembershipConfig& config)
        : world_(loop_, {.data = config.data_dir}), local_(world_, config) {}

    Result<Json> ask(std::string_view path, const Json& body = Json::object());

    const std::string& name() const { return local_.enrolment->name; }
    bool runs_etcd() const { return local_.config.self.etcd; }
    const MembershipConfig& config() const { return local_.config; }
    const Paths& paths() const { return local_.paths; }

private:
    io::Loop loop_;
    membership::LiveWorld world_;
    membership::LocalNode local_;
};

Result<MembershipConfig> running_membership_config(const Path& run_dir);

// Parses the arguments for `app`, which needs a subcommand, then does the work. Returns the exit status.
int run_on_local_server(CLI::App& app, const Strings& arguments, const std::function<Result<>(LocalServer&)>& work);

// `blackstart certificate rotate-ca`
Result<> rotate_authorities(LocalServer& server);

}  // namespace blackstart
