#include "units/helpers/health/kubelet_log.hpp"

#include "supervisor/base/json.hpp"
#include "supervisor/base/text.hpp"
#include "supervisor/process/unit_log.hpp"

namespace blackstart::health {
namespace {

constexpr size_t most_read = 256 * kibibyte;

// Takes the value at the start of `text`: quoted as Go does it, in indented lines between < and >, or one word.
std::string take_value(std::string_view& text) {
    std::string value;
    size_t end = 0;
    if (text.starts_with('"')) {
        for (end = 1; end < text.size() && text[end] != '"'; ++end) {
            const bool is_escaped = text[end] == '\\' && end + 1 < text.size();
            if (is_escaped && (text[end + 1] == '"' || text[end + 1] == '\\')) ++end;
            value += text[end];
        }
        ++end;
    } else if (text.starts_with("<\n")) {
        end = std::min(text.find("\n >"), text.size());
        value = join(split(text.substr(1, end - 1), '\n'), " ");
        end += 3;
    } else {
        end = text.find(' ');
        value = text.substr(0, end);
    }
    text = trim(text.substr(std::min(end, text.size())));
    return value;
}

std::optional<LogLine> parse_json_line(std::string_view text) {
    const auto json = parse_json(text);
    if (!json || !json->is_object()) return std::nullopt;
    LogLine line{string_at(*json, "/msg"), string_map_at(*json, "")};
    if (json_at(*json, "/pod").is_object())
        line.fields["pod"] = string_at(*json, "/pod/namespace") + "/" + string_at(*json, "/pod/name");
    return line;
}

}  // namespace

std::optional<LogLine> parse_log_line(std::string_view text) {
    if (text.starts_with('{')) return parse_json_line(text);
    const size_t header_end = text.find("] ");
    if (header_end == std::string_view::npos || !contains(std::string_view("IWE"), text.front())) return std::nullopt;
    text.remove_prefix(header_end + 2);
    if (!text.starts_with('"')) return LogLine{std::string(trim(text))};
    LogLine line{take_value(text)};
    for (size_t equals = 0; (equals = text.find('=')) != std::string_view::npos;) {
        const std::string key(text.substr(0, equals));
        text.remove_prefix(equals + 1);
        line.fields.try_emplace(key, take_value(text));
    }
    return line;
}

LogFollower::LogFollower(Path file) : file_(std::move(file)), offset_(log_size(file_)) {}

std::vector<LogLine> LogFollower::take() {
    const off_t size = log_size(file_);
    if (size < offset_) offset_ = 0;  // It has been rotated.
    if (size == offset_) return {};
    const off_t first = std::max(offset_, size - static_cast<off_t>(most_read));
    const std::string added = read_log_end(file_, first, 2 * most_read);
    std::string_view rest = std::string_view(added).substr(0, added.rfind('\n') + 1);
    const bool is_cut = first != offset_;
    offset_ = first + static_cast<off_t>(rest.size());
    if (is_cut) rest.remove_prefix(rest.find('\n') + 1);

    std::vector<LogLine> lines;
    while (!rest.empty()) {
        size_t end = rest.find('\n');
        while (end + 1 < rest.size() && (rest[end + 1] == '\t' || rest[end + 1] == ' ')) end = rest.find('\n', end + 1);
        if (auto line = parse_log_line(rest.substr(0, end))) lines.push_back(std::move(*line));
        rest.remove_prefix(end + 1);
    }
    return lines;
}

}  // namespace blackstart::health
