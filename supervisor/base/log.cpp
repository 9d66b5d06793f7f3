#include "supervisor/base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "supervisor/base/text.hpp"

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
}

}  // namespace blackstart::log
