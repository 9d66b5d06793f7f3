#include "proxy/flags.hpp"

#include <CLI/CLI.hpp>

#include <algorithm>
#include <string>

namespace blackstart::proxy {
namespace {

// The flags as typed.
struct Words {
    std::string listen{}, backends_file{}, check = "tcp", authority{}, certificate{}, key{}, server_name{};
    std::string report_socket{}, status_socket{}, noun = "backend";
    Strings backends{};
    std::string stand_in{}, served_marker{}, answered_marker{};
    uint16_t stand_in_port = 0, tolerance = 0;
};

void declare(CLI::App& app, Words& words) {
    const auto flag = [&](const char* name, auto& value, const char* form, const char* meaning) {
        return app.add_option(name, value, meaning)->type_name(form);
    };
    flag("--listen", words.listen, "IP:PORT", "Where clients connect")->required();
    flag("--backend", words.backends, "HOST:PORT", "A backend; may repeat")->delimiter(',');
    flag("--backends-file", words.backends_file, "FILE", "A JSON list of ranked backends, followed as it changes");
    flag("--check", words.check, "none|tcp|/PATH", "How to tell that a backend is usable (default: tcp)");
    flag("--check-tolerance", words.tolerance, "SECONDS", "For how long errors that come late count as slowness");
    auto* authority = flag("--check-ca", words.authority, "FILE", "Check over TLS, and trust this authority alone");
    auto* certificate = flag("--check-cert", words.certificate, "FILE", "The checks' client certificate");
    auto* key = flag("--check-key", words.key, "FILE", "Its key");
    certificate->needs(authority, key);
    key->needs(certificate);
    flag("--check-server-name", words.server_name, "NAME", "What a backend's certificate must hold (default: its host)")
        ->needs(authority);
    flag("--report-socket", words.report_socket, "FILE", "A Unix socket that says whether any backend is usable");
    flag("--status-socket", words.status_socket, "FILE", "A Unix socket that lists each backend's health, in JSON");
    auto* stand_in = flag("--stand-in", words.stand_in, "FILE", "A Unix socket that serves while every backend fails");
    flag("--stand-in-port", words.stand_in_port, "PORT", "A second port, whose clients alone may be sent there")
        ->needs(stand_in);
    stand_in->needs("--stand-in-port");
    flag("--served-marker", words.served_marker, "FILE",
         "Made once a backend has passed, or the stand-in has taken over");
    flag("--answered-marker", words.answered_marker, "FILE", "Made once a backend has answered a check, even wrongly");
    flag("--noun", words.noun, "WORD", "What messages call a backend");
}

Result<CheckOptions> check_from(const Words& words) {
    CheckOptions check{.tls = {words.authority, words.certificate, words.key}, .server_name = words.server_name};
    check.tolerance = words.tolerance * 1s;
    const auto fits_a_url = [](char c) { return c > ' ' && c <= '~'; };
    if (words.check.starts_with('/') && std::all_of(words.check.begin(), words.check.end(), fits_a_url)) {
        check.kind = CheckOptions::Kind::http;
        check.path = words.check;
        return check;
    }
    if (words.check != "none" && words.check != "tcp") {
        return fail("--check: \"{}\" must be none, tcp or a URL path such as /readyz", words.check);
    }
    if (!words.authority.empty()) return fail("--check-ca: TLS needs a URL path to check, as in --check /readyz");
    check.kind = words.check == "tcp" ? CheckOptions::Kind::tcp : CheckOptions::Kind::none;
    return check;
}

Result<BackendList> backends_from(const Words& words) {
    if (words.backends.empty() && words.backends_file.empty()) return fail("give --backend or --backends-file");
    if (words.backends.size() > backend_limit) return fail("--backend: more than {} backends", backend_limit);
    BackendList backends;
    for (const std::string& word : words.backends) {
        backends.push_back({TRY(with_context("--backend", Endpoint::parse(trim(word))))});
    }
    return backends;
}

Result<Flags> flags_from(const Words& words) {
    const Endpoint listen = TRY(with_context("--listen", Endpoint::parse(words.listen)));
    const Result<IpAddress> address = IpAddress::parse(listen.host);
    if (!address) return fail("--listen: {}; write it like 127.0.0.1:{}", address.error().message, listen.port);
    const BackendList backends = TRY(backends_from(words));
    const CheckOptions check = TRY(check_from(words));
    return Flags{.options = {.address = *address,
                             .port = listen.port,
                             .backends = backends,
                             .backends_file = words.backends_file,
                             .check = check,
                             .noun = printable(words.noun),
                             .stand_in_port = words.stand_in_port,
                             .stand_in = words.stand_in,
                             .served_marker = words.served_marker,
                             .answered_marker = words.answered_marker},
                 .report_socket = words.report_socket,
                 .status_socket = words.status_socket};
}

}  // namespace

Result<Flags> parse_flags(const Strings& arguments) {
    CLI::App app("Relays TCP connections to the best backend that passes its checks.", "blackstart proxy");
    Words words;
    declare(app, words);
    try {
        app.parse(Strings(arguments.rbegin(), arguments.rend()));  // CLI11 takes them last first
    } catch (const CLI::CallForHelp&) {
        return Flags{.help = app.help()};
    } catch (const CLI::Error& error) {
        return fail("{}", error.what());
    }
    return flags_from(words);
}

}  // namespace blackstart::proxy
