#include "supervisor/io/stream.hpp"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>

#include <array>
#include <optional>

#include "supervisor/io/socket.hpp"

namespace blackstart::io {

// The state is shared with whatever is running, as a handler may destroy the Stream.
struct Stream::State {
    // What one read, write or handshake step came to.
    struct Step {
        size_t count = 0;
        int blocked_on = FdWatch::none;
        std::optional<Result<>> end{};
    };

    Fd socket;
    std::unique_ptr<Handlers> handlers, former_handlers;  // One of the former may still be running.
    std::optional<FdWatch> watch;                         // gone once the stream has ended
    std::unique_ptr<SSL, decltype(&SSL_free)> tls{nullptr, SSL_free};
    bool handshaking = false, paused = false, outlasts_failed_writes = false;
    std::string outgoing;
    size_t sent = 0;

    Step plain_step(ssize_t count, int blocked_on) const {
        if (count > 0) return {.count = static_cast<size_t>(count)};
        if (count == 0) return {.end = Result<>()};
        if (errno == EAGAIN || errno == EINTR) return {.blocked_on = blocked_on};
        return {.end = Failure(network_error(errno))};
    }

    template <class Call>
    Step tls_step(Call call) const {
        ERR_clear_error();
        errno = 0;
        const int status = call();
        const int code = errno;
        if (status > 0) return {.count = static_cast<size_t>(status)};
        switch (SSL_get_error(tls.get(), status)) {
            case SSL_ERROR_WANT_READ:
                return {.blocked_on = FdWatch::readable};
            case SSL_ERROR_WANT_WRITE:
                return {.blocked_on = FdWatch::writable};
            case SSL_ERROR_ZERO_RETURN:
                if (!handshaking) return {.end = Result<>()};
                return {.end = Failure({"closed during the TLS handshake", ECONNRESET})};
            case SSL_ERROR_SYSCALL:
                return {.end = Failure(network_error(code ? code : ECONNRESET))};
            default:
                return {.end = Failure(tls_error(tls.get()))};
        }
    }

    void end(const Result<>& outcome) {
        watch.reset();
        if (handlers->on_end) handlers->on_end(outcome);
    }

    void shake_hands() {
        const Step step = tls_step([&] { return SSL_do_handshake(tls.get()); });
        if (step.end) return end(*step.end);
        if (step.blocked_on) return watch->want(step.blocked_on);
        handshaking = false;
        if (handlers->on_secured) handlers->on_secured();
    }

    // One TLS record fits, so nothing stays behind in OpenSSL where the watch could not see it.
    void read_some() {
        std::array<char, 16 * kibibyte> buffer;
        const Step step = tls ? tls_step([&] { return SSL_read(tls.get(), buffer.data(), buffer.size()); })
                              : plain_step(::recv(socket.get(), buffer.data(), buffer.size(), 0), FdWatch::readable);
        if (step.end) return end(*step.end);
        if (step.count && handlers->on_data) handlers->on_data({buffer.data(), step.count});
    }

    void write_some() {
        while (sent < outgoing.size()) {
            const char* bytes = outgoing.data() + sent;
            const size_t size = std::min(outgoing.size() - sent, mebibyte);
            const Step step = tls ? tls_step([&] { return SSL_write(tls.get(), bytes, static_cast<int>(size)); })
                                  : plain_step(::send(socket.get(), bytes, size, MSG_NOSIGNAL), FdWatch::writable);
            if (step.end && outlasts_failed_writes) break;
            if (step.end) return end(*step.end);
            if (step.blocked_on) return;
            sent += step.count;
        }
        std::string().swap(outgoing);
        sent = 0;
        if (handlers->on_drained) handlers->on_drained();
    }

    void on_events(int events) {
        if (handshaking) {
            shake_hands();
        } else {
            if ((events & FdWatch::readable) && !paused) read_some();
            if (watch && (events & FdWatch::writable) && !outgoing.empty()) write_some();
        }
        update_watch();
    }

    void update_watch() {
        if (watch && !handshaking)
            watch->want((paused ? 0 : FdWatch::readable) | (outgoing.empty() ? 0 : FdWatch::writable));
    }

    void start_tls(const TlsContext& context) {
        tls.reset(SSL_new(context.native()));
        if (!tls || !SSL_set_fd(tls.get(), socket.get())) throw std::bad_alloc();
        handshaking = true;
        watch->want(FdWatch::writable);
    }
};

Stream::Stream(Loop& loop, Fd socket, Handlers handlers) : state_(std::make_shared<State>()) {
    state_->socket = std::move(socket);
    state_->handlers = std::make_unique<Handlers>(std::move(handlers));
    state_->watch.emplace(loop, state_->socket.get(), [weak = std::weak_ptr(state_)](int events) {
        if (const auto state = weak.lock()) state->on_events(events);
    });
    state_->update_watch();
}

Stream::~Stream() {
    if (!state_) return;
    state_->watch.reset();
    state_->socket.reset();
}

void Stream::connect_tls(const TlsContext& context, const std::string& server_name) {
    state_->start_tls(context);
    SSL* session = state_->tls.get();
    SSL_set_connect_state(session);
    if (IpAddress::parse(server_name)) {
        X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), server_name.c_str());
    } else {
        SSL_set1_host(session, server_name.c_str());
        SSL_set_hostflags(session, X509_CHECK_FLAG_NEVER_CHECK_SUBJECT);
        SSL_set_tlsext_host_name(session, server_name.c_str());
    }
}

void Stream::accept_tls(const TlsContext& context) {
    state_->start_tls(context);
    SSL_set_accept_state(state_->tls.get());
}

void Stream::write(std::string_view bytes) {
    if (state_->sent > state_->outgoing.size() / 2) state_->outgoing.erase(0, std::exchange(state_->sent, 0));
    state_->outgoing += bytes;
    state_->update_watch();
}

void Stream::pause(bool paused) {
    state_->paused = paused;
    state_->update_watch();
}

void Stream::hand_over(Handlers handlers) {
    state_->former_handlers = std::exchange(state_->handlers, std::make_unique<Handlers>(std::move(handlers)));
}

void Stream::outlast_failed_writes() {
    state_->outlasts_failed_writes = true;
}

size_t Stream::unsent() const {
    return state_->outgoing.size() - state_->sent;
}

int Stream::socket() const {
    return state_->socket.get();
}

SSL* Stream::tls_session() const {
    return state_->tls.get();
}

}  // namespace blackstart::io
