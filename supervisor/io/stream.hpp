#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "supervisor/base/fd.hpp"
#include "supervisor/io/loop.hpp"
#include "supervisor/io/tls.hpp"

namespace blackstart::io {

// Bytes over a connected socket, plain or TLS. Destroying it closes the socket and drops what is unsent.
class Stream {
public:
    struct Handlers {
        std::function<void()> on_secured{};  // the TLS handshake is done
        std::function<void(std::string_view)> on_data{};
        std::function<void()> on_drained{};      // all that was written has left
        std::function<void(Result<>)> on_end{};  // last of all; a success where the peer closed in good order
    };

    Stream(Loop& loop, Fd socket, Handlers handlers);
    ~Stream();
    Stream(Stream&&) noexcept = default;
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;

    // Call one of these at once for TLS. The server's certificate must hold `server_name`, a name or an address.
    void connect_tls(const TlsContext& context, const std::string& server_name);
    void accept_tls(const TlsContext& context);

    void write(std::string_view bytes);  // queues
    void pause(bool paused);             // While it is paused, it reads nothing, and so notices no end.
    void hand_over(Handlers handlers);   // to a new owner, at most once in a callback
    // From now on a write that fails is dropped and ends nothing, so that what the peer sent before it left is read.
    void outlast_failed_writes();
    size_t unsent() const;
    int socket() const;
    SSL* tls_session() const;

private:
    struct State;
    std::shared_ptr<State> state_;
};

}  // namespace blackstart::io
