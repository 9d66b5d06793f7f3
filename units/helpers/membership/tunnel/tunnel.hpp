#pragma once

#include <map>

#include "supervisor/io/dial.hpp"
#include "units/helpers/membership/tunnel/lingering.hpp"

struct nghttp2_session;

namespace blackstart::membership {

// Carries many connections over one, each as a CONNECT stream of HTTP/2. A reader that is slow holds back only the
// writer of its own connection.
class Tunnel {
public:
    // The end that is given a `target` connects every stream to that, whatever the other asks for. It speaks first.
    // `on_end` may destroy the tunnel.
    Tunnel(io::Loop& loop, io::Stream link, std::optional<Endpoint> target, std::function<void()> on_end);
    ~Tunnel();
    Tunnel(const Tunnel&) = delete;
    Tunnel& operator=(const Tunnel&) = delete;

    // It is told whether the far end has connected, and then returns the connection to carry. It is also told where the
    // tunnel goes first.
    using Opened = std::function<std::optional<io::Stream>(bool is_connected)>;
    void open(Opened opened);

    bool is_idle() const { return channels_.empty(); }

private:
    struct Channel {
        Opened opened{};
        bool is_accepted = false;
        std::optional<io::Dial> dial{};
        std::optional<io::Stream> near{};
        std::string outbound{};
        size_t undelivered = 0;  // The far end gets this much window back once it has left.
        bool has_near_ended = false, has_far_ended = false, is_closed = false;
    };
    struct Callbacks;

    void receive(std::string_view bytes);
    void flush();
    void end();
    void dial(int32_t id);
    void attach(int32_t id, io::Stream near);
    void take_answer(int32_t id);
    void deliver(int32_t id, std::string_view bytes);
    void settle(int32_t id);
    Channel* find(int32_t id);

    io::Loop& loop_;
    io::Stream link_;
    std::optional<Endpoint> target_;
    std::function<void()> on_end_;
    nghttp2_session* session_ = nullptr;
    std::map<int32_t, Channel> channels_;
    bool may_speak_;
    io::Timer ending_;
    Lingering lingering_{loop_};
};

}  // namespace blackstart::membership
