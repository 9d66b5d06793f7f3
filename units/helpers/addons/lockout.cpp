#include "units/helpers/addons/lockout.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "supervisor/base/log.hpp"
#include "units/facts/facts.hpp"

namespace blackstart::addons {
namespace {

// Each is a group, or a user with no group of a key.
Strings banned_callers(const Bans& bans) {
    Strings callers = bans.groups;
    for (const std::string& name : bans.names) callers.push_back("system:node:" + name);
    if (bans.keyless_proxy) callers.emplace_back("system:kube-proxy");
    return callers;
}

// It holds the banned callers that the running apiserver has no connection of.
Path cut_record(const Paths& paths) {
    return paths.run / "locked-out.json";
}

}  // namespace

Result<> cut_connections(int pid, uint16_t port) {
    const Fd process(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0)));
    if (!process) return fail_errno("pidfd_open");
    for (const Path& entry : TRY(list_folder(fmt::format("/proc/{}/fd", pid)))) {
        const Fd socket(static_cast<int>(
            ::syscall(SYS_pidfd_getfd, process.get(), parse_integer<int>(entry.filename().native()).value_or(-1), 0)));
        if (!socket && errno != EBADF) return fail_errno("pidfd_getfd");
        if (socket && io::peer_address(socket.get()) && io::local_port(socket.get()) == port)
            ::shutdown(socket.get(), SHUT_RDWR);
    }
    return {};
}

Lockout::Lockout(kit::Helper& helper, Endpoint apiserver)
    : Routine(helper.routines, {.first_problem = ""}),
      helper_(helper),
      apiserver_(std::move(apiserver)),
      facts_(helper.loop, helper.paths.facts(), [this] { wake(100ms); }) {}

void Lockout::step() {
    const Paths& paths = helper_.paths;
    const Strings banned = banned_callers(load_fact<Bans>(paths).value_or(Bans{}));
    const Strings cut = read_json_file<Strings>(cut_record(paths)).value_or(Strings{});
    const std::set<std::string> done(cut.begin(), cut.end());
    Strings fresh = banned;
    std::erase_if(fresh, [&](const std::string& caller) { return done.contains(caller); });
    if (fresh.empty()) return rest();
    const auto pid =
        static_cast<int>(integer_at(read_json_file<Json>(paths.run / "units/apiserver.json").value_or(Json()), "/pid"));
    // One that starts from now on has the bans from its first call.
    if (pid <= 0 && !path_exists(authorization_file(paths)))
        return conclude(write_file(cut_record(paths), to_text(banned)));
    if (pid <= 0) return rest(1s);
    for (const std::string& caller : fresh) {
        if (!refused_.contains(caller)) return ask_about(caller);
    }
    const Result<> ended = cut_connections(pid, apiserver_.port);
    set_warning("lockout",
                ended ? ""
                      : "a removed node's open watches last until you run `supervisorctl restart apiserver`: " +
                            ended.error().message);
    if (!ended) return rest(30s);
    log::info("ended the apiserver's connections, so that a removed node keeps none");
    refused_.clear();
    conclude(write_file(cut_record(paths), to_text(banned)));
}

void Lockout::ask_about(const std::string& caller) {
    const Result<kube::Api> api = helper_.api.api();
    if (!api) return rest(1s);
    io::HttpClient::Options options = api->options;
    options.server_name = "kubernetes";
    Json review{{"apiVersion", "authorization.k8s.io/v1"}, {"kind", "SubjectAccessReview"}};
    review["spec"] = {{"user", caller},
                      {"groups", Json::array({caller})},
                      {"nonResourceAttributes", {{"path", "/version"}, {"verb", "get"}}}};
    client_.emplace(helper_.loop, apiserver_, options)
        .send(kube::create("/apis/authorization.k8s.io/v1/subjectaccessreviews", review), 10s,
              [=, this](const auto& response) {
                  client_.reset();
                  if (json_at(kube::body_of(response).value_or(Json()), "/status/denied") == Json(true))
                      refused_.insert(caller);
                  rest(refused_.contains(caller) ? 0ms : 500ms);
              });
}

}  // namespace blackstart::addons
