#include "supervisor/io/reporter.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "supervisor/base/json.hpp"
#include "supervisor/base/log.hpp"
#include "supervisor/base/text.hpp"

namespace blackstart::io {

Result<std::unique_ptr<Reporter>> Reporter::listen(Loop& loop, const Path& socket) {
    return listen_unix(socket).map([&](Fd fd) { return std::make_unique<Reporter>(loop, std::move(fd), socket); });
}

Reporter::Reporter(Loop& loop, Fd socket, Path path)
    : path_(std::move(path)), listener_(loop, std::move(socket), [this](const Fd& connection) {
          // The answer is short enough for an empty socket buffer.
          std::string answer = problem_.empty() ? "ready\n" : "unready " + printable(problem_).substr(0, 4000) + "\n";
          if (!findings_.empty()) answer += to_text(findings_) + "\n";
          ::send(connection.get(), answer.data(), answer.size(), MSG_NOSIGNAL);
      }) {}

void Reporter::report(std::string problem, const Findings& findings) {
    const Findings before = std::exchange(findings_, bounded(findings));
    if (problem != problem_ || before != findings_) ::utimensat(AT_FDCWD, path_.c_str(), nullptr, 0);
    for (const Finding& finding : findings_) {
        if (!contains(before, finding))
            log::write(finding.is_note ? log::Level::info : log::Level::warning, finding.message);
    }
    if (problem == problem_) return;
    problem_ = std::move(problem);
    log::write(problem_.empty() ? log::Level::info : log::Level::warning, problem_.empty() ? "ready" : problem_);
}

}  // namespace blackstart::io
