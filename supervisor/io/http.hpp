#pragma once

#include <map>
#include <string>

#include "supervisor/base/json.hpp"

namespace blackstart::io {

using HttpHeaders = std::map<std::string, std::string>;  // names in lower case

struct HttpRequest {
    std::string method = "GET";
    std::string target = "/";
    HttpHeaders headers{};
    std::string body{};
};

struct HttpResponse {
    int status = 200;
    HttpHeaders headers{};
    std::string body{};

    bool ok() const { return status >= 200 && status < 300; }
};

inline HttpResponse json_response(const Json& body, int status = 200) {
    return {status, {{"content-type", "application/json"}}, to_text(body)};
}

}  // namespace blackstart::io
