#include "supervisor/engine/digest.hpp"

namespace blackstart {

std::string definition_digest(const Unit& unit) {
    std::string fields;
    const auto add = [&](std::string_view field, std::string_view value) {
        fields += fmt::format("{} {}:{}", field, value.size(), value);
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
    return change_mark(fields);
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
