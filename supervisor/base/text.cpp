#include "supervisor/base/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>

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

// This uses FNV-1a, as OpenSSL's start-up would cost every supervisor memory.
std::string replace_all(std::string text, std::string_view part, std::string_view by) {
    for (size_t at = text.find(part); !part.empty() && at != std::string::npos; at = text.find(part, at + by.size())) {
        text.replace(at, part.size(), by);
    }
    return text;
}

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

std::string shell_word(std::string_view text) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) || std::string_view("%+,-./:=@_").find(char(letter)) != std::string_view::npos;
    };
    if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
    std::string quoted = "'";
    for (const char letter : printable(text)) quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    return quoted + "'";
}

std::vector<char*> c_strings(const Strings& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

std::string shortened(std::string_view text, size_t limit) {
    if (text.size() <= limit) return std::string(text);
    while (limit > 0 && (text[limit] & 0xc0) == 0x80) --limit;
    return std::string(text.substr(0, limit)) + "...";
}

std::string sum_up(const Strings& problems) {
    constexpr size_t most_shown = 4;
    std::set<std::string> distinct;
    Strings shown;
    for (const std::string& problem : problems) {
        if (!problem.empty() && distinct.insert(problem).second && shown.size() < most_shown) shown.push_back(problem);
    }
    if (distinct.size() > most_shown) shown.push_back(fmt::format("and {} more", distinct.size() - most_shown));
    return printable(join(shown, "; "));
}

void add_once(Strings& texts, const std::string& text) {
    if (!text.empty() && !contains(texts, text)) texts.push_back(text);
}

std::string some_of(const Strings& names) {
    constexpr size_t most_named = 5;
    if (names.size() <= most_named) return join(names, ", ");
    return fmt::format("{} and {} more", join({names.begin(), names.begin() + most_named}, ", "),
                       names.size() - most_named);
}

std::string table_text(const std::vector<Strings>& rows) {
    std::map<size_t, size_t> widths;
    for (const Strings& row : rows) {
        for (size_t column = 0; column < row.size(); ++column)
            widths[column] = std::max(widths[column], row[column].size());
    }
    std::string text;
    for (const Strings& row : rows) {
        std::string line;
        for (size_t column = 0; column < row.size(); ++column)
            line += fmt::format("{:{}}", printable(row[column]), widths[column] + 2);
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

}  // namespace blackstart
