#pragma once

#include <CLI/CLI.hpp>

#include "units/membership/live/live_world.hpp"
#include "units/membership/member.hpp"

namespace blackstart {

// Asks this server's own join service, as this node.
class LocalServer {
public:
    explicit LocalServer(const MembershipConfig& config)
        : world_(loop_, {.data = config.data_dir}), member_(world_, config) {}

    Result<Json> ask(std::string_view path, const Json& body = Json::object());

    const std::string& name() const { return member_.enrolment->name; }
    const Paths& paths() const { return member_.paths; }

private:
    io::Loop loop_;
    membership::LiveWorld world_;
    membership::Member member_;
};

// Parses the arguments for `app`, which needs a subcommand, then does the work. Returns the exit status.
int run_on_local_server(CLI::App& app, const Strings& arguments, const std::function<Result<>(LocalServer&)>& work);

}  // namespace blackstart
