#include "supervisor/runtime/logs.hpp"

#include "supervisor/base/log.hpp"
#include "supervisor/process/fatal_line.hpp"
#include "supervisor/process/unit_log.hpp"
#include "supervisor/runtime/disk_room.hpp"

namespace blackstart {
namespace {

constexpr size_t log_limit = 10 * mebibyte;
constexpr size_t spare_log_limit = 256 * kibibyte;
constexpr size_t searched_for_last_words = 256 * kibibyte;  // a Go panic dumps every goroutine after its message

}  // namespace

UnitLogs::UnitLogs(io::Loop& loop, Path folder, Path spare_folder)
    : folder_(std::move(folder)), spare_folder_(std::move(spare_folder)), timer_(loop) {
    rotate();
}

Fd UnitLogs::open(const std::string& unit) {
    Path file = folder_ / (unit + ".log");
    // On a full disk the file may well open, but the words that say why a unit dies would be lost.
    auto opened = measure_room(folder_).lacks_bytes() ? fail("{}: its disk is full", file) : open_log(file);
    if (!opened) {
        const std::string problem = opened.error().message;
        file = spare_folder_ / file.filename();
        opened = open_log(file);
        if (!opened) opened = open_log(file = "/dev/null");
        if (file != file_of(unit)) log::warning("{}: logs to {} instead of {}", unit, file, problem);
    }
    logs_[unit] = {file, log_size(file)};
    return opened ? std::move(*opened) : Fd();
}

void UnitLogs::resume(const std::string& unit, const Path& file) {
    if (!file.empty()) logs_[unit] = {file, log_size(file)};
}

Path UnitLogs::file_of(const std::string& unit) const {
    const auto found = logs_.find(unit);
    return found == logs_.end() ? folder_ / (unit + ".log") : found->second.file;
}

std::string UnitLogs::last_words(const std::string& unit) const {
    return fatal_line(last_output(unit, searched_for_last_words));
}

std::string UnitLogs::last_output(const std::string& unit, size_t limit) const {
    const auto found = logs_.find(unit);
    if (found == logs_.end()) return "";
    return read_log_end(found->second.file, found->second.process_began, limit);
}

void UnitLogs::rotate() {
    bool flooded = false;
    for (auto& named : logs_) {
        Log& log = named.second;
        const Path name = log.file.filename();
        const bool spare = log.file == spare_folder_ / name && log.file != folder_ / name;
        if (!rotate_log(log.file, spare ? spare_log_limit : log_limit)) continue;
        log.process_began = 0;
        flooded = true;
    }
    timer_.start(flooded ? 200ms : 1s, [this] { rotate(); });
}

}  // namespace blackstart
