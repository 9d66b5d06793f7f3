#pragma once

#include <memory>

#include "supervisor/base/fd.hpp"
#include "supervisor/base/files.hpp"
#include "supervisor/base/time.hpp"

struct nghttp2_session;

namespace blackstart::cri {

// Makes gRPC calls over a Unix socket, one at a time. Each blocks, but none past the deadline.
class Channel {
public:
    static Result<Channel> open(const Path& socket, Instant deadline);

    // Takes and returns a protobuf message.
    Result<std::string> call(const std::string& method, std::string_view request);

private:
    Result<> send_pending();
    Result<> await(short events) const;

    Fd socket_;
    Instant deadline_{};
    std::shared_ptr<nghttp2_session> session_;
};

}  // namespace blackstart::cri
