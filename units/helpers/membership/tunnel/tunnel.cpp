#include "units/helpers/membership/tunnel/tunnel.hpp"

#include "supervisor/base/text.hpp"
#include "supervisor/io/http2.hpp"

namespace blackstart::membership {
namespace {

constexpr uint32_t stream_window = 256 * kibibyte, most_streams = 256;
constexpr size_t most_queued = 64 * kibibyte;  // toward the link, for each stream and for all
// Its probes also keep a router's mapping alive.
constexpr Duration tunnel_silence = 20s;

}  // namespace

// nghttp2 calls these. None may call flush(), which would enter it again.
struct Tunnel::Callbacks {
    static Tunnel& of(void* tunnel) { return *static_cast<Tunnel*>(tunnel); }

    static int on_header(nghttp2_session*, const nghttp2_frame* frame, const uint8_t* name, size_t name_size,
                         const uint8_t* value, size_t value_size, uint8_t, void* tunnel) {
        Channel* channel = of(tunnel).find(frame->hd.stream_id);
        if (channel && http2::text_of(name, name_size) == ":status")
            channel->is_accepted = http2::text_of(value, value_size) == "200";
        return 0;
    }

    static int on_frame(nghttp2_session*, const nghttp2_frame* frame, void* pointer) {
        Tunnel& tunnel = of(pointer);
        const int32_t id = frame->hd.stream_id;
        if (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA) return 0;
        if (frame->hd.type == NGHTTP2_HEADERS)
            frame->headers.cat == NGHTTP2_HCAT_REQUEST ? tunnel.dial(id) : tunnel.take_answer(id);
        if (Channel* channel = tunnel.find(id); channel && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) {
            channel->has_far_ended = true;
            tunnel.settle(id);
        }
        return 0;
    }

    static int on_data(nghttp2_session*, uint8_t, int32_t id, const uint8_t* bytes, size_t size, void* tunnel) {
        of(tunnel).deliver(id, http2::text_of(bytes, size));
        return 0;
    }

    static int on_close(nghttp2_session*, int32_t id, uint32_t, void* tunnel) {
        if (Channel* channel = of(tunnel).find(id)) channel->is_closed = channel->has_far_ended = true;
        of(tunnel).settle(id);
        return 0;
    }

    static ssize_t read(nghttp2_session*, int32_t id, uint8_t* buffer, size_t room, uint32_t* flags,
                        nghttp2_data_source*, void* tunnel) {
        Channel* channel = of(tunnel).find(id);
        if (!channel) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
        const size_t size = channel->outbound.copy(reinterpret_cast<char*>(buffer), room);
        channel->outbound.erase(0, size);
        if (channel->near && channel->outbound.size() < most_queued) channel->near->pause(false);
        if (channel->outbound.empty() && channel->has_near_ended) *flags |= NGHTTP2_DATA_FLAG_EOF;
        return size > 0 || channel->has_near_ended ? static_cast<ssize_t>(size) : ssize_t{NGHTTP2_ERR_DEFERRED};
    }

    static constexpr nghttp2_data_provider provider{{}, read};
};

Tunnel::Tunnel(io::Loop& loop, io::Stream link, std::optional<Endpoint> target, std::function<void()> on_end)
    : loop_(loop),
      link_(std::move(link)),
      target_(std::move(target)),
      on_end_(std::move(on_end)),
      may_speak_(target_.has_value()),
      ending_(loop) {
    nghttp2_session_callbacks* callbacks = nullptr;
    nghttp2_option* options = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) != 0 || nghttp2_option_new(&options) != 0) throw std::bad_alloc();
    nghttp2_session_callbacks_set_on_header_callback(callbacks, Callbacks::on_header);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, Callbacks::on_frame);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, Callbacks::on_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, Callbacks::on_close);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    const int made =
        (target_ ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(&session_, callbacks, this, options);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_option_del(options);
    if (made != 0) throw std::bad_alloc();

    const std::array<nghttp2_settings_entry, 3> settings{{{NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, stream_window},
                                                          {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, most_streams},
                                                          {NGHTTP2_SETTINGS_ENABLE_PUSH, 0}}};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, 4 * stream_window);
    io::fail_when_silent(link_.socket(), tunnel_silence);
    link_.hand_over({.on_data = [this](std::string_view bytes) { receive(bytes); },
                     .on_drained = [this] { flush(); },
                     .on_end = [this](const Result<>&) { end(); }});
    flush();
}

Tunnel::~Tunnel() {
    nghttp2_session_del(session_);
    for (const auto& entry : channels_) {
        if (entry.second.opened) entry.second.opened(false);
    }
}

Tunnel::Channel* Tunnel::find(int32_t id) {
    const auto found = channels_.find(id);
    return found == channels_.end() ? nullptr : &found->second;
}

void Tunnel::end() {
    if (!ending_.pending()) ending_.start(0ms, [this] { std::function<void()>{on_end_}(); });
}

void Tunnel::receive(std::string_view bytes) {
    may_speak_ = true;
    if (ending_.pending()) return;
    if (nghttp2_session_mem_recv(session_, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size()) < 0)
        return end();
    flush();
}

void Tunnel::flush() {
    while (may_speak_ && !ending_.pending() && link_.unsent() < most_queued) {
        const uint8_t* bytes = nullptr;
        const ssize_t size = nghttp2_session_mem_send(session_, &bytes);
        if (size < 0) return end();
        if (size == 0) break;
        link_.write(http2::text_of(bytes, size));
    }
    if (nghttp2_session_want_read(session_) == 0 && nghttp2_session_want_write(session_) == 0) end();
}

void Tunnel::open(Opened opened) {
    const std::array headers{http2::header(":method", "CONNECT"), http2::header(":authority", "kubelet")};
    const int32_t id =
        channels_.size() >= most_streams
            ? -1
            : nghttp2_submit_request(session_, nullptr, headers.data(), headers.size(), &Callbacks::provider, nullptr);
    if (id < 0) return (void)opened(false);
    channels_[id].opened = std::move(opened);
    flush();
}

void Tunnel::dial(int32_t id) {
    channels_[id].dial.emplace(loop_, *target_, 3s, [this, id](Result<Fd> socket) {
        const nghttp2_nv status = http2::header(":status", socket ? "200" : "502");
        nghttp2_submit_response(session_, id, &status, 1, socket ? &Callbacks::provider : nullptr);
        if (socket) attach(id, io::Stream(loop_, std::move(*socket), {}));
        flush();
    });
}

void Tunnel::take_answer(int32_t id) {
    Channel* channel = find(id);
    if (!channel || !channel->opened) return;
    std::optional<io::Stream> near = std::exchange(channel->opened, nullptr)(channel->is_accepted);
    if (near) return attach(id, std::move(*near));
    channel->has_far_ended = true;
    settle(id);
}

void Tunnel::attach(int32_t id, io::Stream near) {
    Channel& channel = channels_[id];
    const auto send = [this, id] {
        nghttp2_session_resume_data(session_, id);
        settle(id);
        flush();
    };
    const auto on_data = [&channel, send](std::string_view bytes) {
        channel.outbound += bytes;
        channel.near->pause(channel.outbound.size() >= most_queued);
        send();
    };
    const auto on_end = [&channel, send](const Result<>&) {
        channel.has_near_ended = true;
        channel.near.reset();
        send();
    };
    channel.near.emplace(std::move(near)).hand_over({.on_data = on_data, .on_drained = send, .on_end = on_end});
    channel.near->outlast_failed_writes();
}

void Tunnel::deliver(int32_t id, std::string_view bytes) {
    nghttp2_session_consume_connection(session_, bytes.size());
    Channel* channel = find(id);
    if (!channel) return;
    channel->undelivered += bytes.size();
    if (channel->near) channel->near->write(bytes);
    settle(id);
}

// Does what is due once all that came from the far end has been passed on.
void Tunnel::settle(int32_t id) {
    Channel* channel = find(id);
    if (!channel || (channel->near && channel->near->unsent() > 0)) return;
    if (channel->undelivered > 0) nghttp2_session_consume_stream(session_, id, std::exchange(channel->undelivered, 0));
    if (!channel->has_far_ended) return;
    if (channel->opened) channel->opened(false);
    if (!channel->is_closed) nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, id, NGHTTP2_CANCEL);
    if (channel->near) lingering_.add(std::move(*channel->near));
    channels_.erase(id);
}

}  // namespace blackstart::membership
