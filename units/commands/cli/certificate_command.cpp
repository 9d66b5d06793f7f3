#include <CLI/CLI.hpp>
#include <unistd.h>

#include <algorithm>

#include "supervisor/control/call.hpp"
#include "units/commands/cli/command_line.hpp"
#include "units/commands/cli/commands.hpp"
#include "units/commands/cli/local_server.hpp"
#include "units/facts/data_format.hpp"
#include "units/helpers/membership/credentials/inventory.hpp"
#include "units/helpers/membership/live/live_world.hpp"
#include "units/settings/load.hpp"

namespace blackstart {
namespace {

using membership::ListedCertificate;

struct CertificateOptions {
    std::string config{}, data_dir{}, run_dir{};
    bool as_json = false;
};

struct CertifiedNode {
    MembershipConfig config{};
    Path run_dir{};
};

Result<MembershipConfig> running_config(const Path& run_dir) {
    return read_json_file<MembershipConfig>(Paths{.run = run_dir}.generated("membership.json"));
}

// A node that runs knows best, as it may have been given flags. Else the settings tell.
Result<CertifiedNode> find_certified_node(const CertificateOptions& options) {
    Strings flags;
    if (!options.config.empty()) flags.push_back("--config=" + options.config);
    if (!options.data_dir.empty()) flags.push_back("--data-dir=" + options.data_dir);
    const auto loaded = load_settings(NodeKind::server, flags, current_environment());
    const Settings settings = loaded ? loaded->settings : Settings{};
    const Path run_dir = options.run_dir.empty() ? settings.run_dir : Path(options.run_dir);
    if (auto running = running_config(run_dir); running && flags.empty()) return CertifiedNode{*running, run_dir};
    if (!loaded && options.data_dir.empty()) return fail("{}; or give --data-dir", loaded.error().message);
    return CertifiedNode{{.data_dir = loaded ? settings.data_dir.native() : options.data_dir,
                          .certificate_seconds = settings.certificate_lifetime / 1s},
                         run_dir};
}

// Membership's row of `status`, where it runs on this data folder.
std::optional<UnitStatus> running_membership(const CertifiedNode& node) {
    const auto running = running_config(node.run_dir);
    std::error_code ignored;
    if (!running || !std::filesystem::equivalent(running->data_dir, node.config.data_dir, ignored)) return std::nullopt;
    const auto reply = control::call(node.run_dir, {.verb = "status"}).value_or(control::Reply{});
    for (const UnitStatus& unit : reply.units) {
        if (unit.name == "membership" && unit.state != State::stopped) return unit;
    }
    return std::nullopt;
}

void print_certificates(const Paths& paths, const std::vector<ListedCertificate>& listed, bool as_json) {
    Json rows = Json::array();
    if (!as_json) fmt::print("{:26}  {:20}  {}\n", "NAME", "EXPIRES", "STATE");
    for (const ListedCertificate& each : listed) {
        const bool whole = each.fault.empty();
        rows.push_back({{"name", name_of(each.identity)},
                        {"path", paths.identity(each.identity).certificate},
                        {"expires", whole ? Json(format_rfc3339(each.end)) : Json()},
                        {"state", each.state()},
                        {"reason", each.fault}});
        if (as_json) continue;
        fmt::print("{:26}  {:20}  {}{}\n", name_of(each.identity), whole ? format_rfc3339(each.end) : "-", each.state(),
                   whole ? "" : ": " + printable(each.fault));
    }
    if (as_json) fmt::print("{}\n", to_text({{"certificates", rows}}, 2));
}

Result<> check_certificates(const membership::LocalNode& local, const CertifiedNode& node, bool as_json) {
    const auto listed = membership::list_certificates(local);
    print_certificates(local.paths, listed, as_json);
    std::fflush(stdout);
    if (listed.empty()) return fail("{} holds no certificates", local.paths.data);
    const auto count = std::count_if(listed.begin(), listed.end(), std::mem_fn(&ListedCertificate::needs_attention));
    if (count == 0) return {};
    return fail("{} of {} should have been renewed; {}", count, listed.size(),
                running_membership(node) ? "`supervisorctl why` says what stands in the way"
                                         : "start blackstart, which renews them");
}

Result<> await_rotation(const membership::LocalNode& local, const CertifiedNode& node,
                        const membership::RotationRequest& request) {
    const auto is_left = [&](const ListedCertificate& each) {
        return !each.fault.empty() || request.names(each.fingerprint);
    };
    for (const Instant deadline = monotonic_now() + 1min; monotonic_now() < deadline; ::usleep(500'000)) {
        const auto listed = membership::list_certificates(local);
        if (std::any_of(listed.begin(), listed.end(), is_left)) continue;
        fmt::print("Renewed {} certificates. The units that cannot reload theirs are restarting.\n", listed.size());
        return {};
    }
    const std::string reason = running_membership(node).value_or(UnitStatus{.reason = "the node has stopped"}).reason;
    return fail("the renewal is asked for, and goes on by itself: {}",
                reason.empty() ? "another server is renewing, and they go one at a time" : reason);
}

Result<> rotate_certificates(membership::LocalNode& local, const CertifiedNode& node) {
    if (!local.enrolment) return fail("{} holds no node that has joined a cluster", local.paths.data);
    if (local.enrolment->removed) return fail("{}", local.problem());
    const auto request = TRY(membership::request_rotation(local));
    if (running_membership(node)) return await_rotation(local, node, request);
    if (!local.secrets) {
        fmt::print("This node is stopped. It renews its certificates when it next reaches a server.\n");
        return {};
    }
    TRY(membership::reissue_in_place(local));
    fmt::print("Renewed {} certificates. The admin kubeconfig follows when this node starts.\n",
               request.certificates.size());
    return {};
}

Result<> run_certificate_command(const CertificateOptions& options, bool rotates) {
    const CertifiedNode node = TRY(find_certified_node(options));
    const Paths paths{.data = node.config.data_dir};
    TRY(refuse_later_data(paths.data));
    if (const auto read = read_file(fact_path<Enrolment>(paths)); !read && read.error().code == EACCES) {
        return fail("{}; run this as root", read.error().message);
    }
    io::Loop loop;
    membership::LiveWorld world(loop, paths);
    membership::LocalNode local(world, node.config);
    if (!local.unusable().empty()) return fail("{}", local.unusable());
    return rotates ? rotate_certificates(local, node) : check_certificates(local, node, options.as_json);
}

}  // namespace

int certificate_main(const Strings& arguments) {
    CLI::App app(
        "Shows or renews this node's certificates, whether it runs or is stopped, or replaces the cluster's "
        "authorities.",
        "blackstart certificate");
    CertificateOptions options;
    app.require_subcommand(1)->fallthrough();
    app.add_option("-c,--config", options.config, "The node's settings file");
    app.add_option("-d,--data-dir", options.data_dir, "Its data-dir, where that was given as a flag");
    app.add_option("--run-dir", options.run_dir, "Its run-dir, likewise")->envname("BLACKSTART_RUN_DIR");
    app.add_subcommand("check", "List when each expires; exit 1 if any is overdue, expired or damaged")
        ->add_flag("--json", options.as_json, "Print JSON");
    const CLI::App* rotate = app.add_subcommand("rotate", "Renew them all now; their keys stay");
    const CLI::App* rotate_ca =
        app.add_subcommand("rotate-ca", "On a running server: replace the cluster's authorities");
    return parse_and_run(app, arguments, [&]() -> Result<> {
        if (!rotate_ca->parsed()) return run_certificate_command(options, rotate->parsed());
        LocalServer server(TRY(with_context("run this as root on a running server",
                                            running_config(TRY(find_certified_node(options)).run_dir))));
        return rotate_authorities(server);
    });
}

}  // namespace blackstart
