#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace blackstart {

using Strings = std::vector<std::string>;

std::string_view trim(std::string_view text);

// Trims the pieces, and drops empty ones.
Strings split(std::string_view text, char separator);

std::string join(const Strings& pieces, std::string_view separator);
std::string lower_case(std::string_view text);
std::string to_hex(std::string_view bytes);

template <class List, class Item>
bool contains(const List& list, const Item& item) {
    return std::find(std::begin(list), std::end(list), item) != std::end(list);
}

// Passes over an empty text, and one that is there already.
void add_once(Strings& texts, const std::string& text);

std::string replace_all(std::string text, std::string_view part, std::string_view by);

// Returns sixteen hex digits for noticing a change. They are the same in every release, so that an upgrade restarts
// nothing.
std::string change_mark(std::string_view bytes);

// One line that is safe for a terminal or a log: control characters become visible escapes.
std::string printable(std::string_view text);

// Quotes the text where needed, so that a line that we print for pasting means to a shell what it means to us.
std::string shell_word(std::string_view text);

// Returns the pointers that exec takes, with a null at the end. They point into `strings`.
std::vector<char*> c_strings(const Strings& strings);

// Cuts the text, between characters, to about `limit` bytes at most.
std::string shortened(std::string_view text, size_t limit);

// The first few problems, as one line. Empty ones and repeats do not count.
std::string sum_up(const Strings& problems);

// Returns "a, b, c and 4 more".
std::string some_of(const Strings& names);

// Pads each column but the last to its widest cell. The cells are made printable.
std::string table_text(const std::vector<Strings>& rows);

// The whole text must be the number.
template <class Integer>
std::optional<Integer> parse_integer(std::string_view text, int base = 10) {
    Integer value{};
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value, base);
    if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size()) return std::nullopt;
    return value;
}

}  // namespace blackstart
