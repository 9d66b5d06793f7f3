#pragma once

#include <functional>

#include "supervisor/base/files.hpp"

// The files that the runtime writes, which outlast it and need no kubelet.
namespace blackstart::tools {

struct LogChoice {
    std::string pod{}, space{}, container{};  // The last two may be left out where there is only one.
};

// Returns the folder that has a file for each of the container's runs.
Result<Path> find_container_logs(const Path& root, const LogChoice& choice);
// `back` is 0 for the latest run, and 1 for the one before.
Result<Path> log_of_run(const Path& folder, size_t back);

// Takes the runtime's lines of "TIME STREAM F|P TEXT" from the start of `unread`, and returns what the container wrote.
std::string take_output(std::string& unread);

// With `follow` it goes on, with each later run too, until the pod is gone or `print` returns false.
Result<> print_log(const Path& folder, Path file, bool follow, const std::function<bool(std::string_view)>& print);

}  // namespace blackstart::tools
