#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <vector>

#include "supervisor/base/files.hpp"

// The kubelet asks an apiserver before it answers anyone, and no Pod's status says why a volume or a sandbox fails. Its
// log says all of that, with or without an API.
namespace blackstart::health {

struct LogLine {
    std::string message{};
    std::map<std::string, std::string> fields{};

    std::string field(const std::string& name) const { return fields.contains(name) ? fields.at(name) : ""; }
};

// Takes klog's text, with the indented lines that continue it, or its JSON.
std::optional<LogLine> parse_log_line(std::string_view text);

// Returns what is added to a log from now on.
class LogFollower {
public:
    explicit LogFollower(Path file);

    // Of a flood, only the end is read.
    std::vector<LogLine> take();

private:
    Path file_;
    off_t offset_;
};

}  // namespace blackstart::health
