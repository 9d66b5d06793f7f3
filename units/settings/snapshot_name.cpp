#include "units/settings/snapshot_name.hpp"

#include <algorithm>
#include <cctype>

namespace blackstart {

Result<std::string> to_snapshot_name(std::string_view text) {
    constexpr size_t longest = 100;
    const auto fits = [](unsigned char c) { return c != '/' && !std::iscntrl(c); };
    if (text.empty() || text.size() > longest || text.front() == '.' || !std::all_of(text.begin(), text.end(), fits)) {
        return fail("\"{}\" cannot begin a file's name; give up to {} characters, with no / and no leading dot", text,
                    longest);
    }
    return std::string(text);
}

}  // namespace blackstart
