#include "proxy/command.hpp"

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "proxy/flags.hpp"
#include "supervisor/base/descriptor_limit.hpp"
#include "supervisor/base/log.hpp"
#include "supervisor/io/heap_trimmer.hpp"
#include "supervisor/io/reporter.hpp"

namespace blackstart::proxy {
namespace {

// Returns only where it cannot start.
Result<> serve(const Flags& flags) {
    raise_descriptor_limit();  // each client takes two
    io::Loop loop;
    const io::HeapTrimmer trimmer(loop);
    const io::SignalWatch terminate(loop, SIGTERM, [&] { loop.stop(); });
    const io::SignalWatch interrupt(loop, SIGINT, [&] { loop.stop(); });
    std::unique_ptr<io::Reporter> reporter;
    if (!flags.report_socket.empty()) reporter = TRY(io::Reporter::listen(loop, flags.report_socket));
    const auto report = [&](const std::string& problem) {
        if (reporter) return reporter->report(problem);
        log::write(problem.empty() ? log::Level::info : log::Level::warning, problem.empty() ? "ready" : problem);
    };
    std::unique_ptr<Proxy> proxy = TRY(Proxy::start(loop, flags.options, report));
    std::optional<io::Listener> status;
    if (!flags.status_socket.empty()) {
        Fd socket = TRY(io::listen_unix(flags.status_socket));
        status.emplace(loop, std::move(socket),
                       [&](const Fd& asker) { send_backend_status(asker.get(), proxy->backends()); });
    }
    loop.run();
    proxy.reset();
    std::quick_exit(0);  // an ordinary exit would wait for any lookup that hangs on a dead name server
}

int exit_with(int status, const Error& error) {
    fmt::print(stderr, "blackstart proxy: {}\n", printable(error.message));
    return status;
}

}  // namespace

int proxy_main(const Strings& arguments) {
    const Result<Flags> flags = parse_flags(arguments);
    if (!flags) return exit_with(2, flags.error());
    if (!flags->help.empty()) {
        fmt::print("{}", flags->help);
        return 0;
    }
    return exit_with(1, serve(*flags).error());
}

}  // namespace blackstart::proxy
