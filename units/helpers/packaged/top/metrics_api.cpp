#include "units/helpers/packaged/top/metrics_api.hpp"

namespace blackstart::packaged {
namespace {

constexpr std::string_view metrics_root = "/apis/metrics.k8s.io/v1beta1";

io::HttpResponse status_response(int code, const char* reason, const std::string& message) {
    return io::json_response({{"apiVersion", "v1"},
                              {"kind", "Status"},
                              {"status", "Failure"},
                              {"code", code},
                              {"reason", reason},
                              {"message", message}},
                             code);
}

bool is_object_name(const std::string& name) {
    return is_host_name(name) && !name.starts_with('.');
}

// We ask the API with every right, so only a path of these shapes is passed on.
bool names_nodes_or_pods(const Strings& steps) {
    const size_t resource = steps.size() > 2 && steps[0] == "namespaces" ? 2 : 0;
    if (steps.empty() || steps.size() > resource + 2 || !std::all_of(steps.begin(), steps.end(), is_object_name))
        return false;
    return steps[resource] == "pods" ? resource == 2 || steps.size() == 1 : steps[resource] == "nodes" && resource == 0;
}

std::string node_of(const Json& found, bool of_pods) {
    return string_at(found, of_pods ? "/node" : "/metadata/name");
}

// A pod that was made anew under the same name must not get the figures of the last.
Json usage_of_pod(const Json& metadata, const NodeUsage& usage) {
    const auto pod = usage.pods.find(string_at(metadata, "/namespace") + "/" + string_at(metadata, "/name"));
    const std::string mirrored = string_at(metadata, "/annotations/kubernetes.io~1config.mirror");
    if (pod == usage.pods.end()) return {};
    return pod->second["uid"] == (mirrored.empty() ? string_at(metadata, "/uid") : mirrored) ? pod->second : Json();
}

}  // namespace

void MetricsApi::answer(const io::HttpRequest& request, const io::HttpServer::Respond& respond) {
    const size_t mark = std::min(request.target.find('?'), request.target.size());
    const std::string path = request.target.substr(0, mark);
    if (request.method != "GET") return respond(status_response(405, "MethodNotAllowed", "metrics can only be read"));
    if (path == metrics_root || path == fmt::format("{}/", metrics_root))
        return respond(io::json_response(metrics_discovery()));
    const Strings steps =
        path.starts_with(fmt::format("{}/", metrics_root)) ? split(path.substr(metrics_root.size()), '/') : Strings{};
    if (!names_nodes_or_pods(steps)) return respond(status_response(404, "NotFound", "there is no such resource"));

    const auto query = std::make_shared<Query>(
        Query{steps[0] != "nodes", steps.size() % 2 == 1, "/api/v1/" + join(steps, "/") + "?limit=100"});
    query->respond = respond;
    for (const std::string& parameter : split(request.target.substr(std::min(mark + 1, request.target.size())), '&')) {
        if (parameter == "watch=true" || parameter == "watch=1")
            return respond(status_response(405, "MethodNotAllowed", "metrics cannot be watched"));
        if (parameter.starts_with("labelSelector=") || parameter.starts_with("fieldSelector="))
            query->path += "&" + parameter;
    }
    find(query, "");
}

void MetricsApi::find(const std::shared_ptr<Query>& query, const std::string& token) {
    const std::string path = query->path + (token.empty() ? "" : "&continue=" + kube::url_escaped(token));
    api_.send(kube::get(path), [this, query](const Result<Json>& page) {
        if (!page) {
            const bool is_missing = page.error().code == ENOENT;
            return query->respond(status_response(
                is_missing ? 404 : 503, is_missing ? "NotFound" : "ServiceUnavailable", page.error().message));
        }
        for (const Json& object : query->is_list ? array_at(*page, "/items") : Json::array({*page})) {
            Json metadata = json_at(object, "/metadata");
            if (!metadata.is_object()) continue;
            metadata.erase("managedFields");
            query->found.push_back({{"metadata", metadata}, {"node", string_at(object, "/spec/nodeName")}});
        }
        const std::string more = string_at(*page, "/metadata/continue");
        more.empty() ? measure(query) : find(query, more);
    });
}

void MetricsApi::measure(const std::shared_ptr<Query>& query) {
    Strings nodes;
    for (const Json& found : query->found) {
        const auto node = nodes_.objects().find(node_of(found, query->of_pods));
        const bool is_ready = node != nodes_.objects().end() && node->second["ready"] == true;
        if (is_ready && !contains(nodes, node->first)) nodes.push_back(node->first);
    }
    scraper_.scrape(nodes, [query](const Scraper::Usages& usages) {
        const char* kind = query->of_pods ? "PodMetrics" : "NodeMetrics";
        Json items = Json::array();
        for (const Json& found : query->found) {
            const auto node = usages.find(node_of(found, query->of_pods));
            if (node == usages.end()) continue;
            const Json usage = query->of_pods ? usage_of_pod(found["metadata"], *node->second) : node->second->node;
            if (!usage.is_null()) items.push_back(metrics_object(kind, found["metadata"], usage));
        }
        if (!query->is_list) {
            return query->respond(items.empty() ? status_response(404, "NotFound", "its kubelet has no figures for it")
                                                : io::json_response(items[0]));
        }
        query->respond(io::json_response({{"apiVersion", "metrics.k8s.io/v1beta1"},
                                          {"kind", fmt::format("{}List", kind)},
                                          {"metadata", Json::object()},
                                          {"items", items}}));
    });
}

}  // namespace blackstart::packaged
