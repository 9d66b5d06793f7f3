#pragma once

#include <string>
#include <string_view>

#include "supervisor/base/json.hpp"
#include "supervisor/io/http_client.hpp"
#include "units/facts/paths.hpp"

namespace blackstart::kube {

// Where the API is, and who we are to it.
struct Api {
    Endpoint endpoint{};
    io::HttpClient::Options options{};
};

// Reaches the API through this node's own proxy.
Result<Api> local_api(const Paths& paths, Identity identity, uint16_t proxy_port);

// A Status object as an error. The code is ENOENT for 404, EEXIST for 409, ESTALE for 410, and EACCES for 401
// and 403.
Error status_error(int status, const Json& body);

// The body of a 2xx response. Any other response is its status_error(), one that comes too late is ETIMEDOUT,
// and no connection is EHOSTDOWN.
Result<Json> body_of(const Result<io::HttpResponse>& response);

// The condition of that type in an object's status, or null.
const Json& condition_in(const Json& status, std::string_view type);
bool is_ready_in(const Json& status);
bool is_being_deleted(const Json& object);

// Escapes one segment of a path, or one value of a query.
std::string url_escaped(std::string_view text);

}  // namespace blackstart::kube
