#include "certs/crypto.hpp"
#include "tests/unit/units/helpers/alone/sample_state.hpp"
#include "units/helpers/alone/tokens.hpp"

namespace blackstart::testing {
namespace {

using alone::Answer;
using alone::Client;

struct ServedState : SampleState {
    ServedState() {
        add_pod("web");
        add_pod("job", R"({"spec": {"restartPolicy": "Never"}})");
        add("secrets", R"({"metadata": {"namespace": "shop", "name": "key"}, "data": {"value": "c2VjcmV0"}})");
        add("secrets", R"({"metadata": {"namespace": "shop", "name": "key-2"}})");
        objects["secrets/shop/absent"] = "";
        objects["tokens/uid-web/3607/"] = "the.real.token";
        add("services", R"({"metadata": {"namespace": "shop", "name": "web"}, "spec": {"clusterIP": "10.43.0.5"}})");
        add("services",
            R"({"metadata": {"namespace": "shop", "name": "db", "labels": {"a.io/b": "c"}}, "spec": {"clusterIP": "None"}})");
        add("endpointslices",
            R"({"metadata": {"namespace": "shop", "name": "web-1"}, "addressType": "IPv4", "endpoints": [
            {"addresses": ["10.42.0.2"], "nodeName": "one", "targetRef": {"uid": "uid-web"}, "conditions": {"ready": true}},
            {"addresses": ["10.42.1.2"], "nodeName": "two", "targetRef": {"uid": "uid-far"}, "conditions": {"ready": true}}]})");
        api.emplace(objects,
                    alone::StoredApi::Options{
                        .node_name = "one",
                        .own_addresses = {"192.0.2.9"},
                        .has_rebooted = true,
                        .kubelet = kubelet,
                        .on_slices_change = [this](const Strings& keys) { changed = keys; },
                        .on_pod_finish = [this](const std::string& uid, const Json&) { finished.push_back(uid); }});
        must(api->review());
    }

    Answer get(const std::string& target, Client client = Client::kubelet) {
        return api->answer(client, {.target = target});
    }
    std::string names(const std::string& target) {
        const Json list = must(parse_json(get(target + "&resourceVersion=0").response.body));
        REQUIRE(string_at(list, "/metadata/resourceVersion") == "1");
        Strings found;
        for (const Json& item : array_at(list, "/items")) found.push_back(string_at(item, "/metadata/name"));
        return join(found, " ");
    }
    int patch(const std::string& pod, const char* status) {
        const std::string body = fmt::format(R"({{"metadata": {{"uid": "uid-{}"}}, "status": {}}})", pod, status);
        return api->answer(Client::kubelet, {"PATCH", "/api/v1/namespaces/shop/pods/" + pod + "/status", {}, body})
            .response.status;
    }
    std::string ready_addresses() {
        const Json list =
            must(parse_json(get(std::string(slices) + "resourceVersion=0", Client::kube_proxy).response.body));
        Strings ready;
        for (const Json& endpoint : array_at(list, "/items/0/endpoints")) {
            if (json_at(endpoint, "/conditions/ready") == true) ready.push_back(string_at(endpoint, "/addresses/0"));
        }
        return join(ready, " ");
    }

    static constexpr const char* slices = "/apis/discovery.k8s.io/v1/endpointslices?";
    static constexpr const char* ready_status =
        R"({"conditions": [{"type": "Ready", "status": "True"}], "podIPs": [{"ip": "fd42::7"}, {"ip": "10.42.0.7"}]})";
    std::optional<alone::StoredApi> api;
    Strings changed, finished;
};

}  // namespace

TEST_CASE_FIXTURE(ServedState, "lists follow their selectors") {
    CHECK(names("/api/v1/pods?fieldSelector=spec.nodeName%3Done") == "job web");
    CHECK(names("/api/v1/services?fieldSelector=spec.clusterIP%21%3DNone") == "web");
    CHECK(names("/api/v1/services?labelSelector=%21a.io%2Fb") == "web");
    CHECK(names("/api/v1/services?labelSelector=a.io%2Fb") == "db");
    CHECK(names("/api/v1/services?labelSelector=a.io%2Fb%3D%3Dc") == "db");
    CHECK(names("/api/v1/services?labelSelector=a.io%2Fb%21%3Dc") == "web");
    CHECK(names("/api/v1/namespaces/other/services?") == "");
    CHECK(get("/api/v1/services?labelSelector=a+in+(b)").response.status == 400);
    CHECK(mentions(get("/api/v1/nodes/one").response.body, "192.0.2.9"));
}

TEST_CASE_FIXTURE(ServedState, "what was not stored is never said to be absent") {
    const std::string secrets = "/api/v1/namespaces/shop/secrets?fieldSelector=metadata.name%3D";
    CHECK(names(secrets + "key") == "key");
    CHECK(names(secrets + "absent") == "");
    CHECK(get("/api/v1/namespaces/shop/secrets/absent").response.status == 404);
    for (const std::string& target :
         {secrets + "unknown&resourceVersion=0", std::string("/api/v1/secrets?resourceVersion=0"),
          std::string("/api/v1/namespaces/shop/pods/unknown"),
          std::string("/apis/storage.k8s.io/v1/csidrivers?resourceVersion=0")}) {
        CHECK_MESSAGE(get(target).response.status == 503, target);
    }
    must(make_folders(folder / "pods/uid-new/containers/main"));
    CHECK(get("/api/v1/pods?resourceVersion=0").response.status == 503);
}

TEST_CASE_FIXTURE(ServedState, "only the kubelet gets Secrets, pods and tokens") {
    for (const Client client : {Client::kube_proxy, Client::coredns}) {
        CHECK(get("/api/v1/namespaces/shop/secrets/key", client).response.status == 403);
        CHECK(get("/api/v1/pods?resourceVersion=0", client).response.status == 403);
        CHECK(get("secrets/shop/key", client).response.status == 503);
        CHECK(api->answer(client, alone::token_request_for({"shop", "default", "web", "uid-web", "", 3607}))
                  .response.status == 503);
    }
}

TEST_CASE_FIXTURE(ServedState, "a client that has seen the real API keeps its cache") {
    CHECK(get("/api/v1/pods?resourceVersion=573").kind == Answer::Kind::hold);
    CHECK(get("/api/v1/pods").kind == Answer::Kind::hold);
    const Answer watch = get("/api/v1/pods?watch=true&resourceVersion=573");
    CHECK((watch.kind == Answer::Kind::watch && watch.response.body.empty() && !watch.has_stored_state));
    CHECK(get("/api/v1/pods?watch=true&resourceVersion=1").has_stored_state);
    CHECK(get("/api/v1/pods?watch=true&sendInitialEvents=true").response.status == 422);
    CHECK(get("/apis/storage.k8s.io/v1/csinodes/one").kind == Answer::Kind::hold);
    CHECK(get("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/one").kind == Answer::Kind::hold);
}

TEST_CASE_FIXTURE(ServedState, "a token is found by a request in protobuf or JSON, whose spec is echoed") {
    io::HttpRequest request = alone::token_request_for({"shop", "default", "web", "uid-web", "", 3607});
    // The spec holds a reference to the pod in field 3, and 3607 in field 4.
    const std::string protobuf("k8s\0\x0a\x00\x12\x17\x0a\x00\x12\x13\x1a\x0e\x1a\x03web\x22\x07uid-web\x20\x97\x1c",
                               31);
    for (const std::string& body : {request.body, protobuf}) {
        request.body = body;
        const io::HttpResponse response = api->answer(Client::kubelet, request).response;
        REQUIRE(response.status == 201);
        const Json answer = must(parse_json(response.body));
        CHECK(string_at(answer, "/status/token") == "the.real.token");
        CHECK(string_at(answer, "/spec/boundObjectRef/uid") == "uid-web");
        CHECK(json_at(answer, "/spec/expirationSeconds") == 3607);
    }
    request.body = protobuf.substr(0, 20);
    CHECK(api->answer(Client::kubelet, request).response.status == 400);
    CHECK(api->answer(Client::kubelet, alone::token_request_for({"shop", "default", "web", "uid-web", "vault", 3607}))
              .response.status == 503);
}

TEST_CASE("a token is renewed at half its real life, and at once where the clock cannot tell") {
    std::string payload = certs::to_base64(R"({"iat": 1000000000, "exp": 1031536000})");
    std::erase(payload, '=');
    const std::string token = "head." + payload + ".signature";
    const WallTime issued(1000000000s);
    CHECK(alone::time_to_renewal(token, issued + 2h) == 4378h);
    CHECK(alone::time_to_renewal(token, issued + 4381h) == 0ms);
    CHECK(alone::time_to_renewal(token, WallTime(1h)) == 0ms);
    CHECK(alone::half_life_of("no token") == 5min);
}

TEST_CASE_FIXTURE(ServedState,
                  "after a reboot a local endpoint follows its kubelet, also for a watch that opens late") {
    CHECK(ready_addresses() == "10.42.1.2");
    CHECK(patch("web", ready_status) == 200);
    CHECK(changed == Strings{"endpointslices/shop/web-1"});
    CHECK(ready_addresses() == "10.42.0.7 10.42.1.2");
    CHECK(mentions(get(std::string(slices) + "watch=true&resourceVersion=9", Client::coredns).response.body,
                   "10.42.0.7"));
    patch("web", ready_status);
    CHECK(changed.empty());
    CHECK(patch("unknown", ready_status) == 503);
}

TEST_CASE_FIXTURE(ServedState, "a silent node loses its traffic only where another endpoint can take it") {
    api->endpoints().set_silent_nodes({"two"});
    CHECK(ready_addresses() == "10.42.1.2");
    patch("web", ready_status);
    CHECK(ready_addresses() == "10.42.0.7");
    CHECK(api->endpoints().set_silent_nodes({}).size() == 1);
    CHECK(ready_addresses() == "10.42.0.7 10.42.1.2");
}

TEST_CASE_FIXTURE(ServedState, "the real slices have caught up once they show every ready pod as ready, or as ending") {
    const auto confirms = [&](const char* conditions) {
        return api->endpoints().are_confirmed_by(
            {{"shop/web-1", fmt::format(R"({{"endpoints": [{{"targetRef": {{"uid": "uid-web"}}, "conditions": {}}}]}})",
                                        conditions)}});
    };
    CHECK(confirms(R"({"ready": false})"));
    patch("web", ready_status);
    CHECK_FALSE(confirms(R"({"ready": false})"));
    CHECK(confirms(R"({"ready": true})"));
    CHECK(confirms(R"({"ready": false, "terminating": true})"));
}

TEST_CASE_FIXTURE(ServedState, "a Job that finishes is listed as finished from then on, and an evicted server is not") {
    patch("web", R"({"phase": "Failed"})");
    patch("job", R"({"phase": "Succeeded"})");
    CHECK(finished == Strings{"uid-job"});
    CHECK(names("/api/v1/pods?fieldSelector=status.phase%3DSucceeded") == "job");
}

}  // namespace blackstart::testing
