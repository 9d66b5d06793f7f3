#pragma once

#include <sys/socket.h>

#include <list>

#include "supervisor/io/stream.hpp"

namespace blackstart::membership {

// Ends connections in good order. One that was just closed would answer its peer's next ping with a reset, which takes
// along all that the peer has not read yet.
class Lingering {
public:
    explicit Lingering(io::Loop& loop) : sweep_(loop) {}

    // It says that no more will come, and drops what it hears until the peer closes too.
    void add(io::Stream stream) {
        ::shutdown(stream.socket(), SHUT_WR);
        const auto entry = streams_.emplace(streams_.end(), std::move(stream), monotonic_now() + patience);
        entry->first.hand_over({.on_end = [this, entry](const Result<>&) { streams_.erase(entry); }});
        entry->first.pause(false);
        if (!sweep_.pending()) sweep();
    }

private:
    static constexpr Duration patience = 60s;

    void sweep() {
        streams_.remove_if([now = monotonic_now()](const auto& entry) { return entry.second <= now; });
        if (!streams_.empty()) sweep_.start(patience, [this] { sweep(); });
    }

    std::list<std::pair<io::Stream, Instant>> streams_;
    io::Timer sweep_;
};

}  // namespace blackstart::membership
