#include <openssl/x509v3.h>

#include "units/commands/cli/command_line.hpp"
#include "units/commands/cli/commands.hpp"
#include "units/commands/cli/local_server.hpp"
#include "units/helpers/membership/credentials/admin_kubeconfig.hpp"

namespace blackstart {
namespace {

// This server comes first. Its external address is the one that is meant for others.
Result<Endpoint> usual_api(const Paths& paths) {
    const std::string own = TRY(load_fact<Enrolment>(paths)).name;
    std::optional<Endpoint> chosen;
    for (const NodeRecord& server : TRY(load_fact<Roster>(paths)).servers) {
        const Strings& addresses = server.external_addresses.empty() ? server.addresses : server.external_addresses;
        if (server.apiserver && !addresses.empty() && (!chosen || server.name == own))
            chosen = Endpoint{addresses.front(), server.api_port};
    }
    if (!chosen) return fail("no server has an apiserver yet; name one with --server");
    return *chosen;
}

Result<Endpoint> api_at(std::string_view url, uint16_t usual_port) {
    constexpr std::string_view scheme = "https://";
    const bool has_scheme = url.starts_with(scheme);
    if (has_scheme) url.remove_prefix(scheme.size());
    if (url.ends_with('/')) url.remove_suffix(1);
    return with_context("--server takes https://HOST:PORT", Endpoint::parse(url, has_scheme ? 443 : usual_port));
}

bool is_certified_for(const Paths& paths, const std::string& host) {
    const auto serving =
        read_file(paths.identity(Identity::apiserver_serving).certificate).and_then(certs::Certificate::from_pem);
    return !serving || X509_check_ip_asc(serving->native(), host.c_str(), 0) == 1 ||
           X509_check_host(serving->native(), host.data(), host.size(), 0, nullptr) == 1;
}

}  // namespace

int kubeconfig_main(const Strings& arguments) {
    CLI::App app("Prints an admin's kubeconfig, for use on another machine. Run it on a server.",
                 "blackstart kubeconfig");
    std::string run_dir = Settings{}.run_dir, url, name;
    app.add_option("--server", url, "Where that machine reaches the API; by default, at this server's address");
    app.add_option("--name", name, "For its cluster, user and context");
    app.add_option("--run-dir", run_dir, "The running server's run-dir")->envname("BLACKSTART_RUN_DIR");
    return parse_and_run(app, arguments, [&]() -> Result<> {
        const MembershipConfig config = TRY(running_membership_config(run_dir));
        if (!config.self.server) return fail("this node is an agent; run this on a server");
        const Paths paths{config.data_dir, config.run_dir};
        const Endpoint api = TRY(url.empty() ? usual_api(paths) : api_at(url, config.self.api_port));
        const KeyPairFiles admin = paths.identity(Identity::admin);
        const io::TlsPem pem = TRY(io::read_tls_files({paths.trusted_servers(), admin.certificate, admin.key}));
        const WallTime end = TRY(certs::Certificate::from_pem(pem.certificate)).not_after();
        if (!url.empty() && !is_certified_for(paths, api.host))
            fmt::print(stderr, "warning: this apiserver's certificate lacks {}; add that to tls-san on every server\n",
                       api.host);
        fmt::print("# Its certificate ends at {}.\n{}", format_time(end),
                   membership::admin_kubeconfig_text(name.empty() ? config.kubeconfig_name : name,
                                                     "https://" + api.text(), pem));
        return {};
    });
}

}  // namespace blackstart
