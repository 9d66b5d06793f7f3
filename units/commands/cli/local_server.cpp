#include "units/commands/cli/local_server.hpp"

#include <thread>

#include "units/commands/cli/command_line.hpp"
#include "units/commands/cli/commands.hpp"

namespace blackstart {

Result<Json> LocalServer::ask(std::string_view path, const Json& body) {
    if (!local_.config.self.server) return fail("this node is an agent; run this on a server");
    if (!local_.enrolment) return fail("this server has not joined a cluster; see `supervisorctl why`");
    TRY(local_.establish_key());
    membership::JoinCall call = TRY(local_.join_call(path, body));
    call.deadline = 60s;
    // `why` may name a command before the unit listens.
    for (const Instant deadline = monotonic_now() + 5s;; std::this_thread::sleep_for(100ms)) {
        Result<io::HttpResponse> response;
        world_.call_server(local_.own_join_address(), call, [&](const Result<io::HttpResponse>& outcome) {
            response = outcome;
            loop_.stop();
        });
        loop_.run();
        if (!response && response.error().code == ECONNREFUSED && monotonic_now() < deadline) continue;
        return with_context("the membership unit", response).and_then(membership::read_answer);
    }
}

Result<MembershipConfig> running_membership_config(const Path& run_dir) {
    return with_context("run this as root on a running server",
                        read_json_file<MembershipConfig>(Paths{.run = run_dir}.generated("membership.json")));
}

int run_on_local_server(CLI::App& app, const Strings& arguments, const std::function<Result<>(LocalServer&)>& work) {
    std::string run_dir = Settings{}.run_dir;
    app.require_subcommand(1);
    for (CLI::App* subcommand : app.get_subcommands({})) subcommand->fallthrough();
    app.add_option("--run-dir", run_dir, "The running server's run-dir")->envname("BLACKSTART_RUN_DIR");
    return parse_and_run(app, arguments, [&]() -> Result<> {
        LocalServer server(TRY(running_membership_config(run_dir)));
        return work(server);
    });
}

}  // namespace blackstart
