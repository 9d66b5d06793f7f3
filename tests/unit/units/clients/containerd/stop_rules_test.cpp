#include "units/clients/containerd/stop_rules.hpp"

#include "tests/unit/support/support.hpp"
#include "units/clients/containerd/interrupted.hpp"

namespace blackstart::testing {
namespace {

containerd::StopRules rules_with(const std::string& handler, const std::string& signal = "",
                                 const std::string& grace = "30") {
    const Json annotations{{"io.kubernetes.container.preStopHandler", handler},
                           {"io.kubernetes.container.ports", R"([{"name":"web","containerPort":8080}])"},
                           {"io.kubernetes.pod.terminationGracePeriod", grace}};
    return containerd::stop_rules_of({{"StopSignal", signal}, {"Config", {{"annotations", annotations}}}}, "10.42.0.5");
}

TEST_CASE("a stop signal is read in each form that images use") {
    CHECK(rules_with("", "SIGQUIT").signal == SIGQUIT);
    CHECK(rules_with("", "2").signal == SIGINT);
    CHECK(rules_with("", "SIGRTMIN+3").signal == SIGRTMIN + 3);
    CHECK(rules_with("", "RTMAX").signal == SIGRTMAX);
    CHECK(rules_with("", "nonsense").signal == SIGTERM);
}

TEST_CASE("a grace period is the pod's, and cannot overflow") {
    CHECK(rules_with("").grace == 30s);
    CHECK(rules_with("", "", "9223372036854775807").grace == 24h);
    CHECK(rules_with("", "", "soon").grace == containerd::StopRules{}.grace);
}

TEST_CASE("an HTTP hook goes to the pod's named port, and its text stays text") {
    const auto rules = rules_with(R"({"httpGet":{"port":"web","path":"a b\r\n?c=d","scheme":"HTTPS",)"
                                  R"("httpHeaders":[{"name":"X-A","value":"1\r\nX-B: 2"}]}})");
    const auto hook = std::get<containerd::HttpHook>(rules.pre_stop.value());
    CHECK(hook.endpoint.text() == "10.42.0.5:8080");
    CHECK(hook.tls);
    CHECK(hook.request.target == "/a%20b%0D%0A?c=d");
    CHECK_FALSE(mentions(hook.request.headers.at("x-a"), "\n"));
}

TEST_CASE("a hook that cannot be run is none") {
    for (const char* handler : {"", "[", "7", R"({"tcpSocket":{"port":80}})", R"({"httpGet":{"port":"absent"}})"}) {
        CHECK_FALSE(rules_with(handler).pre_stop);
    }
}

TEST_CASE("an interrupted container's exit is forgotten once, and no other's is") {
    const ScratchFolder root;
    const auto status = [&](const char* id) { return root / "io.containerd.grpc.v1.cri/containers" / id / "status"; };
    for (const char* id : {"stopped", "unseen", "finished"}) must(write_file(status(id), "running"));
    for (const char* id : {"stopped", "unseen"}) must(containerd::mark_interrupted(root.path(), id));
    for (const char* id : {"stopped", "finished"}) must(write_file(status(id), "exit 0"));
    must(containerd::forget_interrupted_exits(root.path()));
    CHECK(must(read_file(status("stopped"))) == "running");
    CHECK(must(read_file(status("finished"))) == "exit 0");
    must(write_file(status("unseen"), "exit 255"));
    must(containerd::forget_interrupted_exits(root.path()));
    CHECK(must(read_file(status("unseen"))) == "exit 255");
}

}  // namespace
}  // namespace blackstart::testing
