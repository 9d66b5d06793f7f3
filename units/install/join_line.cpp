#include "units/install/join_line.hpp"

#include <algorithm>

#include "units/facts/paths.hpp"

namespace blackstart::install {
namespace {

std::string shell_word(const std::string& text) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) || std::string_view("/._-:@").find(static_cast<char>(letter)) != std::string::npos;
    };
    if (std::all_of(text.begin(), text.end(), is_plain)) return text;
    std::string word = "'";
    for (const char letter : text) word += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
    return word + "'";
}

}  // namespace

std::string join_line(const Settings& settings, const std::string& address, NodeKind role) {
    const bool server = role == NodeKind::server;
    const Path token = Paths{.data = settings.data_dir}.server() / (server ? "token" : "agent-token");
    // The path passes through two shells.
    return fmt::format("K3S_URL={} K3S_TOKEN=\"$(ssh {} cat {})\" blackstart install {}",
                       shell_word("https://" + Endpoint{address, settings.supervisor_port}.text()),
                       shell_word("root@" + address), shell_word(shell_word(token)), server ? "server" : "agent");
}

}  // namespace blackstart::install
