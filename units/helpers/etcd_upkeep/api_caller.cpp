#include "units/helpers/etcd_upkeep/api_caller.hpp"

#include "units/clients/kube/api.hpp"

namespace blackstart::upkeep {

Result<Json> call_apiserver(const Paths& paths, const NodeRecord& server, const io::HttpRequest& request) {
    io::HttpClient::Options options = TRY(kube::local_api(paths, Identity::admin, 0)).options;
    options.server_name = "kubernetes";
    io::Loop loop;
    Result<io::HttpResponse> answer = fail("it has no address");
    for (const std::string& address : server.all_addresses()) {
        io::HttpClient client(loop, {address, server.api_port}, options);
        client.send(request, 20s, [&](Result<io::HttpResponse> response) {
            answer = std::move(response);
            loop.stop();
        });
        loop.run();
        if (answer) return kube::body_of(answer);
    }
    return Failure({answer.error().message, EHOSTDOWN});
}

}  // namespace blackstart::upkeep
