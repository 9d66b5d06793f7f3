#include "units/clients/cri/channel.hpp"

#include <arpa/inet.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <map>

#include "supervisor/io/http2.hpp"
#include "supervisor/io/socket.hpp"

namespace blackstart::cri {
namespace {

constexpr size_t prefix_size = 5;  // a flag for compression, and the length
constexpr size_t longest_answer = 16 * mebibyte;

struct Exchange {
    std::string unsent{}, received{};
    std::map<std::string, std::string> headers{};
    bool has_ended = false;
};

Exchange* exchange_of(nghttp2_session* session, int32_t stream) {
    return static_cast<Exchange*>(nghttp2_session_get_stream_user_data(session, stream));
}

int on_header(nghttp2_session* session, const nghttp2_frame* frame, const uint8_t* name, size_t name_size,
              const uint8_t* value, size_t value_size, uint8_t, void*) {
    if (Exchange* exchange = exchange_of(session, frame->hd.stream_id))
        exchange->headers[std::string(http2::text_of(name, name_size))] = http2::text_of(value, value_size);
    return 0;
}

int on_data(nghttp2_session* session, uint8_t, int32_t stream, const uint8_t* bytes, size_t size, void*) {
    Exchange* exchange = exchange_of(session, stream);
    if (!exchange || exchange->received.size() > longest_answer) return NGHTTP2_ERR_CALLBACK_FAILURE;
    exchange->received += http2::text_of(bytes, size);
    return 0;
}

int on_close(nghttp2_session* session, int32_t stream, uint32_t, void*) {
    if (Exchange* exchange = exchange_of(session, stream)) exchange->has_ended = true;
    return 0;
}

ssize_t read_request(nghttp2_session* session, int32_t stream, uint8_t* buffer, size_t room, uint32_t* flags,
                     nghttp2_data_source*, void*) {
    std::string& unsent = exchange_of(session, stream)->unsent;
    const size_t count = unsent.copy(reinterpret_cast<char*>(buffer), room);
    if (unsent.erase(0, count).empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(count);
}

}  // namespace

Result<Channel> Channel::open(const Path& socket, Instant deadline) {
    Channel channel;
    channel.socket_ = TRY(with_context(socket.native(), io::connect_unix(socket)));
    channel.deadline_ = deadline;
    nghttp2_session_callbacks* callbacks = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) != 0) return fail("out of memory");
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    nghttp2_session* session = nullptr;
    const int made = nghttp2_session_client_new(&session, callbacks, nullptr);
    nghttp2_session_callbacks_del(callbacks);
    if (made != 0) return fail("out of memory");
    channel.session_.reset(session, nghttp2_session_del);
    nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, nullptr, 0);
    return channel;
}

Result<> Channel::await(short events) const {
    pollfd watched{socket_.get(), events, 0};
    const auto left = static_cast<int>(std::max(deadline_ - monotonic_now(), 0ms).count());
    if (TEMP_FAILURE_RETRY(::poll(&watched, 1, left)) != 1) return Failure(io::network_error(ETIMEDOUT));
    return {};
}

Result<> Channel::send_pending() {
    const uint8_t* bytes = nullptr;
    while (ssize_t left = nghttp2_session_mem_send(session_.get(), &bytes)) {
        if (left < 0) return fail("{}", nghttp2_strerror(static_cast<int>(left)));
        while (left > 0) {
            TRY(await(POLLOUT));
            const ssize_t sent = ::send(socket_.get(), bytes, left, MSG_NOSIGNAL);
            if (sent < 0) return Failure(io::network_error(errno));
            bytes += sent;
            left -= sent;
        }
    }
    return {};
}

Result<std::string> Channel::call(const std::string& method, std::string_view request) {
    // After a failure the session would still point at that call's exchange, so it is kept only after a whole one.
    if (!session_) return Failure(io::network_error(ECONNRESET));
    const uint32_t length = htonl(request.size());
    Exchange exchange{std::string(1, '\0').append(reinterpret_cast<const char*>(&length), 4).append(request)};
    const std::array headers{http2::header(":method", "POST"),
                             http2::header(":scheme", "http"),
                             http2::header(":path", method),
                             http2::header(":authority", "localhost"),
                             http2::header("content-type", "application/grpc"),
                             http2::header("te", "trailers")};
    const nghttp2_data_provider body{{}, read_request};
    const Result<> ended = [&]() -> Result<> {
        const int32_t stream =
            nghttp2_submit_request(session_.get(), nullptr, headers.data(), headers.size(), &body, &exchange);
        if (stream < 0) return fail("{}", nghttp2_strerror(stream));
        std::array<uint8_t, 16 * kibibyte> chunk;
        while (!exchange.has_ended) {
            TRY(send_pending());
            TRY(await(POLLIN));
            const ssize_t count = ::read(socket_.get(), chunk.data(), chunk.size());
            if (count <= 0) return Failure(io::network_error(count == 0 ? ECONNRESET : errno));
            const ssize_t taken = nghttp2_session_mem_recv(session_.get(), chunk.data(), count);
            if (taken < 0) return fail("{}", nghttp2_strerror(static_cast<int>(taken)));
        }
        return {};
    }();
    if (!ended) {
        session_.reset();
        return Failure(ended.error());
    }
    if (exchange.headers["grpc-status"] != "0" || exchange.received.size() < prefix_size)
        return fail("{} has failed: {}", method, exchange.headers["grpc-message"]);
    return exchange.received.substr(prefix_size);
}

}  // namespace blackstart::cri
