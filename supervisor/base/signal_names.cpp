#include "supervisor/base/signal_names.hpp"

#include <fmt/format.h>

#include <csignal>
#include <cstring>

#include "supervisor/base/text.hpp"

namespace blackstart {

std::string signal_name(int signal) {
    const char* name = ::sigabbrev_np(signal);
    return name ? fmt::format("SIG{}", name) : fmt::format("signal {}", signal);
}

std::optional<int> signal_number(std::string_view text) {
    const std::string wanted = lower_case(text);
    for (int signal = 1; signal < NSIG; ++signal) {
        const std::string name = lower_case(signal_name(signal));
        if (wanted == name || "sig" + wanted == name || wanted == std::to_string(signal)) return signal;
    }
    return std::nullopt;
}

}  // namespace blackstart
