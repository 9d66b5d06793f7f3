#pragma once

#include <string>
#include <string_view>

namespace blackstart {

// The line of a dead program's output that best says why it died, short and without its logger's prefix.
// Knows the usual shapes: Go panics, klog, zap, logrus, capnslog, and an error before or after usage text.
std::string fatal_line(std::string_view output);

}  // namespace blackstart
