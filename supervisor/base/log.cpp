#include "supervisor/base/log.hpp"

#include <fcntl.h>
#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "supervisor/base/fd.hpp"
#include "supervisor/base/files.hpp"
#include "supervisor/base/text.hpp"
#include "supervisor/base/time.hpp"

namespace blackstart::log {
namespace {

// The variable is inherited, so it counts only where it names our own standard error.
bool writes_to_journal() {
    const char* stream = std::getenv("JOURNAL_STREAM");
    struct stat status {};
    return stream && ::fstat(STDERR_FILENO, &status) == 0 &&
           fmt::format("{}:{}", status.st_dev, status.st_ino) == stream;
}

struct Output {
    Output() { logger.set_pattern(journal ? "%v" : "%Y-%m-%d %H:%M:%S.%e %-7l %v"); }

    bool journal = writes_to_journal();
    spdlog::logger logger{"", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    std::string copy;
    EventSink events;
};

Output& output() {
    static Output only;
    return only;
}

}  // namespace

void show_debug(bool shown) {
    output().logger.set_level(shown ? spdlog::level::debug : spdlog::level::info);
}

void write(Level level, std::string_view line) {
    constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
    constexpr std::array priorities{"<7>", "<6>", "<4>", "<3>"};
    const auto index = static_cast<size_t>(level);
    output().logger.log(levels[index], (output().journal ? priorities[index] : "") + printable(line));
    if (output().copy.empty() || !output().logger.should_log(levels[index])) return;
    // It is opened for each line, so that it may be removed, and its disk unmounted.
    const Fd file(::open(output().copy.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0600));
    constexpr std::array names{"debug", "info", "warning", "error"};
    if (file)
        (void)write_all(file.get(),
                        fmt::format("{} {:7} {}\n", format_time(wall_now()), names[index], printable(line)));
}

void copy_to(std::string file) {
    output().copy = std::move(file);
}

void send_events_to(EventSink sink) {
    output().events = std::move(sink);
}

void event(std::string_view kind, std::string_view text) {
    if (output().events) output().events(kind, text);
}

}  // namespace blackstart::log
