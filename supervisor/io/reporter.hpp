#pragma once

#include <memory>
#include <string>

#include "supervisor/base/finding.hpp"
#include "supervisor/io/socket.hpp"

namespace blackstart::io {

// How a unit of our own tells the supervisor how it is: each connection to its socket gets a line, "ready" or
// "unready REASON", and a line of JSON where it has findings. As the answer comes from the loop, a unit that hangs
// falls silent. When the answer changes, the socket's file is touched, so that the supervisor need not ask often.
class Reporter {
public:
    static Result<std::unique_ptr<Reporter>> listen(Loop& loop, const Path& socket);
    Reporter(Loop& loop, Fd socket, Path path);

    // An empty problem means ready. Logs each change.
    void report(std::string problem, const Findings& findings = {});

private:
    Path path_;
    std::string problem_ = "starting";
    Findings findings_;
    Listener listener_;
};

}  // namespace blackstart::io
