#include "units/clients/kube/api.hpp"

#include <cctype>

#include "supervisor/base/text.hpp"

namespace blackstart::kube {

Result<Api> local_api(const Paths& paths, Identity identity, uint16_t proxy_port) {
    const KeyPairFiles own = paths.identity(identity);
    const io::TlsFiles files{paths.trusted_servers(), own.certificate, own.key};
    return Api{{"127.0.0.1", proxy_port}, {.tls = TRY(io::TlsContext::client(files))}};
}

Error status_error(int status, const Json& body) {
    const std::string message = printable(string_at(body, "/message").substr(0, 400));
    static const std::map<int, int> codes{{401, EACCES}, {403, EACCES}, {404, ENOENT}, {409, EEXIST}, {410, ESTALE}};
    const int code = codes.contains(status) ? codes.at(status) : 0;
    return {fmt::format("the API answers {}{}{}", status, message.empty() ? "" : ": ", message), code};
}

Result<Json> body_of(const Result<io::HttpResponse>& response) {
    // The error is about our own proxy, so it says little; the proxy knows the real servers.
    if (!response) {
        return Failure(
            {fmt::format("no answer from the API ({}); see `supervisorctl why proxy`", response.error().message),
             response.error().code == ETIMEDOUT ? ETIMEDOUT : EHOSTDOWN});
    }
    Result<Json> body = parse_json(response->body);
    if (!response->ok()) return Failure(status_error(response->status, body.value_or(Json())));
    return with_context("the API's answer", std::move(body));
}

const Json& condition_in(const Json& status, std::string_view type) {
    static const Json none;
    for (const Json& condition : array_at(status, "/conditions")) {
        if (string_at(condition, "/type") == type) return condition;
    }
    return none;
}

bool is_ready_in(const Json& status) {
    return string_at(condition_in(status, "Ready"), "/status") == "True";
}

bool is_being_deleted(const Json& object) {
    return !string_at(object, "/metadata/deletionTimestamp").empty();
}

std::string url_escaped(std::string_view text) {
    std::string escaped;
    for (const unsigned char c : text) {
        if (std::isalnum(c) || c == '-' || c == '.' || c == '_') {
            escaped += static_cast<char>(c);
        } else {
            escaped += fmt::format("%{:02X}", c);
        }
    }
    return escaped;
}

}  // namespace blackstart::kube
