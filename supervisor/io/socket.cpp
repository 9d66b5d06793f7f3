#include "supervisor/io/socket.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "supervisor/io/socket_address.hpp"

namespace blackstart::io {
namespace {

Fd new_socket(int family) {
    return Fd(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

void set_option(int socket, int level, int name, int value) {
    ::setsockopt(socket, level, name, &value, sizeof value);
}

Result<sockaddr_un> unix_address(const Path& path) {
    sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
    if (path.native().size() >= sizeof address.sun_path) {
        return fail("{}: a socket's path may have at most {} bytes", path, sizeof address.sun_path - 1);
    }
    path.native().copy(address.sun_path, sizeof address.sun_path);
    return address;
}

}  // namespace

Error network_error(int code) {
    switch (code) {
        case ECONNREFUSED:
            return {"refused", code};
        case ETIMEDOUT:
            return {"timed out", code};
        case EHOSTUNREACH:
            return {"no route to host", code};
        case ENETUNREACH:
            return {"network unreachable", code};
        case ECONNRESET:
        case EPIPE:
            return {"connection reset", code};
        default:
            return {std::strerror(code), code};
    }
}

Result<Fd> listen_tcp(const IpAddress& address, uint16_t port) {
    const std::string where = Endpoint{address.text(), port}.text();
    const SocketAddress local(address, port);
    Fd socket = new_socket(local.any.sa_family);
    if (!socket && errno == EAFNOSUPPORT && address.v6 && address.is_unspecified()) return listen_tcp({}, port);
    if (!socket) return fail_errno("listen on {}", where);
    set_option(socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
    set_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);  // accepted sockets inherit it
    if (address.v6) set_option(socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (::bind(socket.get(), &local.any, local.size()) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) {
        return fail_errno("listen on {}", where);
    }
    return socket;
}

Result<Fd> listen_unix(const Path& path) {
    const sockaddr_un address = TRY(unix_address(path));
    Fd socket = new_socket(AF_UNIX);
    ::unlink(path.c_str());
    // Nobody can connect before listen(), so the mode is set in time.
    if (!socket || ::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        ::chmod(path.c_str(), 0600) != 0 || ::listen(socket.get(), SOMAXCONN) != 0) {
        return fail_errno("listen on {}", path);
    }
    return socket;
}

uint16_t local_port(int socket) {
    SocketAddress local;
    socklen_t size = sizeof local;
    return ::getsockname(socket, &local.any, &size) == 0 ? local.port() : 0;
}

std::optional<IpAddress> peer_address(int socket) {
    SocketAddress peer;
    socklen_t size = sizeof peer;
    return ::getpeername(socket, &peer.any, &size) == 0 ? ip_address_of(&peer.any) : std::nullopt;
}

Result<Fd> start_connect(const IpAddress& address, uint16_t port) {
    const SocketAddress remote(address, port);
    Fd socket = new_socket(remote.any.sa_family);
    if (!socket) return Failure(network_error(errno));
    set_option(socket.get(), IPPROTO_TCP, TCP_NODELAY, 1);
    if (::connect(socket.get(), &remote.any, remote.size()) != 0 && errno != EINPROGRESS) {
        return Failure(network_error(errno));
    }
    return socket;
}

Result<> connect_outcome(int socket) {
    int code = 0;
    socklen_t size = sizeof code;
    if (::getsockopt(socket, SOL_SOCKET, SO_ERROR, &code, &size) != 0) code = errno;
    if (code != 0) return Failure(network_error(code));
    return {};
}

Result<Fd> connect_unix(const Path& path) {
    const sockaddr_un address = TRY(unix_address(path));
    Fd socket = new_socket(AF_UNIX);
    if (!socket || ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
        return Failure(network_error(errno));
    }
    return socket;
}

void fail_when_silent(int socket, Duration silence) {
    const int probe_seconds = std::max<int>(1, silence / 3s);
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, probe_seconds);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, probe_seconds);
    set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, silence.count());
}

Duration time_since_last_data(int socket) {
    tcp_info info{};
    socklen_t size = sizeof info;
    ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size);
    return Duration(info.tcpi_last_data_recv);
}

Listener::Listener(Loop& loop, Fd socket, std::function<void(Fd)> on_connection, int per_turn)
    : socket_(std::move(socket)),
      on_connection_(std::move(on_connection)),
      watch_(loop, socket_.get(),
             [this, per_turn](int) {
                 for (int left = per_turn; left > 0 && accept_one();) --left;
             }),
      pause_(loop) {
    watch_.want(FdWatch::readable);
}

bool Listener::accept_one() {
    Fd connection(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (connection) {
        const auto callback = on_connection_;  // it may destroy us
        callback(std::move(connection));
        return true;
    }
    if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
        watch_.want(FdWatch::none);
        pause_.start(100ms, [this] { watch_.want(FdWatch::readable); });
    }
    return false;
}

}  // namespace blackstart::io
