#include "supervisor/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <numeric>

namespace blackstart {

std::string_view trim(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    const size_t first = text.find_first_not_of(blanks);
    if (first == std::string_view::npos) return {};
    return text.substr(first, text.find_last_not_of(blanks) - first + 1);
}

Strings split(std::string_view text, char separator) {
    Strings pieces;
    while (!text.empty()) {
        const size_t end = std::min(text.find(separator), text.size());
        if (const auto piece = trim(text.substr(0, end)); !piece.empty()) pieces.emplace_back(piece);
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return pieces;
}

std::string join(const Strings& pieces, std::string_view separator) {
    return fmt::to_string(fmt::join(pieces, separator));
}

std::string lower_case(std::string_view text) {
    std::string lowered(text);
    for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    return lowered;
}

std::string to_hex(std::string_view bytes) {
    std::string hex;
    for (const unsigned char byte : bytes) hex += fmt::format("{:02x}", byte);
    return hex;
}

// FNV-1a: OpenSSL's start-up would cost every supervisor memory.
std::string change_mark(std::string_view bytes) {
    const auto mix = [](uint64_t hash, unsigned char byte) { return (hash ^ byte) * 0x100000001b3U; };
    return fmt::format("{:016x}", std::accumulate(bytes.begin(), bytes.end(), uint64_t{0xcbf29ce484222325U}, mix));
}

std::string printable(std::string_view text) {
    std::string shown;
    for (size_t at = 0; at < text.size(); ++at) {
        const auto byte = static_cast<unsigned char>(text[at]);
        // Terminals also obey U+0080 to U+009F.
        const bool c1_control = byte == 0xc2 && at + 1 < text.size() && (text[at + 1] & 0xe0) == 0x80;
        if (c1_control) {
            shown += fmt::format("\\u{:04x}", static_cast<unsigned char>(text[++at]));
        } else if (byte < 0x20 || byte == 0x7f) {
            shown += fmt::format("\\x{:02x}", byte);
        } else {
            shown += text[at];
        }
    }
    return shown;
}

}  // namespace blackstart
