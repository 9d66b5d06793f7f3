#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>

#include "proxy/balancer.hpp"
#include "supervisor/io/dial.hpp"
#include "supervisor/io/http_client.hpp"
#include "supervisor/io/tls.hpp"

namespace blackstart::proxy {

struct CheckOptions {
    enum class Kind { none, tcp, http };

    Kind kind = Kind::tcp;
    std::string path{};
    io::TlsFiles tls{};  // an authority turns TLS on
    Duration tolerance{};
    std::string server_name{};  // by default, the backend's host as listed
};

// Runs health checks. Each target has at most one connection, which HTTP checks keep open.
class Checker {
public:
    using Callback = std::function<void(TargetId, const Result<>&)>;

    Checker(io::Loop& loop, CheckOptions options, Callback callback);
    Checker(const Checker&) = delete;
    Checker& operator=(const Checker&) = delete;

    void start(TargetId id, const Place& place);  // answers at once where it has no TLS files yet
    void cancel(TargetId id) { lines_.erase(id); }

private:
    struct Line {
        std::optional<io::Dial> dial{};
        std::optional<io::HttpClient> client{};
        std::optional<io::TlsContext> tls{};  // what the client was made with
        std::string host{};
    };

    void start_http(TargetId id, const Place& place);
    Result<> refresh_tls();

    io::Loop& loop_;
    CheckOptions options_;
    Callback callback_;
    io::ClientTls tls_;
    std::string tls_problem_;
    std::map<TargetId, Line> lines_;
};

}  // namespace blackstart::proxy
