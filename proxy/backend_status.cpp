#include "proxy/backend_status.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include "supervisor/base/json.hpp"
#include "supervisor/io/socket.hpp"

namespace blackstart::proxy {

JSON_FIELDS(BackendStatus, address, passing, connections)

// The socket does not block, and its buffer has room for thousands of backends: relaying never waits for a reader.
void send_backend_status(int connection, const std::vector<BackendStatus>& backends) {
    const std::string line = to_text(backends) + "\n";
    ::send(connection, line.data(), line.size(), MSG_NOSIGNAL);
}

Result<std::vector<BackendStatus>> ask_backend_status(const Path& socket, Duration patience) {
    const Fd connection = TRY(io::connect_unix(socket));
    std::string line;
    std::array<char, 16 * kibibyte> chunk;
    while (!line.ends_with('\n')) {
        pollfd wanted{connection.get(), POLLIN, 0};
        ::poll(&wanted, 1, static_cast<int>(patience.count()));
        const ssize_t count = ::read(connection.get(), chunk.data(), chunk.size());
        if (count <= 0) return fail("{}: no answer", socket);
        line.append(chunk.data(), count);
    }
    return from_json_text<std::vector<BackendStatus>>(line);
}

}  // namespace blackstart::proxy
