#include "supervisor/unit_files/values.hpp"

#include <algorithm>

#include "supervisor/base/signal_names.hpp"

namespace blackstart::unit_file {

Result<Strings> read_command(const yaml::Field& field) {
    Strings command;
    for (const auto& item : field.items()) {
        if (item.is(yaml::Value::Kind::null)) {
            return item.refuse("has an empty word; remove it, or quote it as \"\", \"null\" or \"~\"");
        }
        command.push_back(TRY(item.text()));
    }
    if (command.empty() || command[0].empty()) return field.refuse("is empty; write it like [/bin/thing, argument]");
    const std::string& program = command[0];
    const bool has_blank = program.find_first_of(" \t\n") != std::string::npos;
    if (has_blank && command.size() == 1 && !(program.starts_with('/') && path_exists(program))) {
        return field.refuse("no shell splits it into words; write a list, like [/bin/thing, argument]");
    }
    if (program.find('/') != std::string::npos && !program.starts_with('/')) {
        return field.refuse(fmt::format("\"{}\" is a relative path; begin it with /", program));
    }
    return command;
}

Result<Path> parse_absolute_path(std::string_view text) {
    if (!text.starts_with('/')) return fail("\"{}\" is not an absolute path; begin it with /", text);
    return Path(text);
}

Result<Duration> parse_positive_duration(std::string_view text) {
    const Duration duration = TRY(parse_duration(text));
    if (duration < 1ms) return fail("must be at least 1ms");
    return duration;
}

Result<std::string> parse_unit_name(std::string_view text) {
    // The name becomes part of the paths of a log and of a socket.
    constexpr size_t longest = 64;
    const auto allowed = [](unsigned char c) {
        return std::isalnum(c) || c == '-' || c == '_' || c == '.' || c == '@';
    };
    if (text.empty() || text.size() > longest || !std::isalnum(static_cast<unsigned char>(text[0])) ||
        !std::all_of(text.begin(), text.end(), allowed)) {
        return fail("\"{}\" is no unit name; use up to {} letters, digits and - _ . @, a letter or digit first", text,
                    longest);
    }
    if (text == "all") return fail("\"all\" means every unit to supervisorctl; choose another name");
    return std::string(text);
}

Result<int> parse_signal(std::string_view text) {
    if (const auto number = signal_number(text); number && *number > 0) return *number;
    return fail("\"{}\" is no signal; write one like TERM, SIGINT or 1", text);
}

}  // namespace blackstart::unit_file
