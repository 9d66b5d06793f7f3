#include "supervisor/engine/digest.hpp"

#include <cstdint>

namespace blackstart {

// FNV-1a: it only has to notice a change, and OpenSSL's start-up would cost every supervisor memory.
std::string definition_digest(const Unit& unit) {
    uint64_t hash = 0xcbf29ce484222325;
    const auto mix = [&](std::string_view bytes) {
        for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
    };
    const auto add = [&](std::string_view field, std::string_view value) {
        mix(fmt::format("{} {}:", field, value.size()));
        mix(value);
    };
    for (const std::string& word : unit.command) add("word", word);
    for (const auto& variable : unit.environment) {
        add("variable", variable.first);
        add("value", variable.second);
    }
    add("inherit", unit.inherit_environment ? "yes" : "no");
    add("directory", unit.directory.native());
    add("user", unit.user);
    for (const GeneratedFile& generated : unit.files) {
        if (generated.live) continue;
        add("file", generated.path.native());
        add("content", generated.content);
        add("mode", std::to_string(generated.mode));
    }
    add("revision", unit.revision);
    return fmt::format("{:016x}", hash);
}

constexpr std::string_view preparation_mark = "before-start:";

std::string preparation_digest(const Unit& unit) {
    return fmt::format("{}{}{}", preparation_mark, definition_digest(unit),
                       definition_digest({.command = unit.before_start}));
}

bool is_preparation_digest(std::string_view digest) {
    return digest.starts_with(preparation_mark);
}

}  // namespace blackstart
