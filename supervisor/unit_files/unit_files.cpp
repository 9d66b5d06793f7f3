#include "supervisor/unit_files/unit_files.hpp"

#include <map>

#include "supervisor/unit_files/values.hpp"
#include "supervisor/yaml/words.hpp"

namespace blackstart {
namespace {

using yaml::Field;

Result<> add_variable(const Field& field, const std::string& name, const std::string& value, Unit& unit) {
    if (name.empty() || name.find_first_of("= \t\n") != std::string::npos) {
        return field.refuse("is no variable; write \"NAME: value\", or \"- NAME=value\"");
    }
    if (!unit.environment.emplace(name, value).second) return field.refuse(name + " is set twice; keep one");
    return {};
}

// "A=1 B=2" is two variables to systemd and to a shell, and one to YAML.
bool may_be_several_variables(std::string_view text) {
    const size_t gap = text.find_first_of(" \t\n,;", text.find('='));
    return text.find('=', gap) != std::string_view::npos;
}

Result<> read_environment(const Field& field, Unit& unit) {
    if (field.is(yaml::Value::Kind::mapping)) {
        for (const auto& entry : TRY(field.entries())) TRY(add_variable(entry, entry.key(), TRY(entry.text()), unit));
        return {};
    }
    for (const auto& item : field.items()) {
        if (item.is_unset()) continue;
        const std::string text = TRY(item.text());
        if (field.is(yaml::Value::Kind::scalar) && may_be_several_variables(text)) {
            return field.refuse("could be one variable or several; write a list, like [A=1, B=2] or [\"A=1 B=2\"]");
        }
        const size_t equals = text.find('=');
        TRY(add_variable(item, equals == std::string::npos ? "" : text.substr(0, equals), text.substr(equals + 1),
                         unit));
    }
    return {};
}

// "a, b" is two names, as no name holds a comma.
Result<Strings> read_unit_names(const Field& field) {
    Strings names;
    for (const auto& item : field.items()) {
        for (const auto& word : split(TRY(item.text()), ',')) {
            const auto name = unit_file::parse_unit_name(word);
            if (!name) return item.refuse(name.error().message);
            names.push_back(*name);
        }
    }
    return names;
}

Result<> read_needs(const Field& field, Unit& unit) {
    if (field.is(yaml::Value::Kind::scalar)) {
        const std::string text(trim(TRY(field.text())));
        if (text.find('/') != std::string::npos && text.find_first_of(", \t\n") != std::string::npos) {
            return field.refuse("could be one need or several; write a list, like [/etc/thing.conf, database]");
        }
    }
    for (const auto& item : field.items()) {
        if (item.is(yaml::Value::Kind::mapping)) {
            return item.refuse("takes a list of units' names and absolute paths, like [database, /etc/thing.conf]");
        }
        if (trim(TRY(item.text())).starts_with('/')) {
            unit.needs.push_back(file(TRY(item.as(unit_file::parse_absolute_path))));
        } else {
            for (const auto& name : TRY(read_unit_names(item))) unit.needs.push_back(ready(name));
        }
    }
    return {};
}

Result<std::string> parse_user(std::string_view text) {
    if (text.find_first_of(" \t\n") != std::string_view::npos) {
        return fail("\"{}\" is no user; give a name, a number or USER:GROUP", text);
    }
    return std::string(text);
}

template <class T, class U>
Result<> assign(T& target, Result<U> value) {
    target = TRY(std::move(value));
    return {};
}

Result<> read_unit_key(const Field& field, Unit& unit) {
    using Reader = Result<> (*)(const Field&, Unit&);
    static const std::map<std::string, Reader> readers{
        {"command", [](const Field& f, Unit& u) { return assign(u.command, unit_file::read_command(f)); }},
        {"environment", read_environment},
        {"directory",
         [](const Field& f, Unit& u) { return assign(u.directory, f.as(unit_file::parse_absolute_path)); }},
        {"user", [](const Field& f, Unit& u) { return assign(u.user, f.as(parse_user)); }},
        {"needs", read_needs},
        {"after", [](const Field& f, Unit& u) { return assign(u.after, read_unit_names(f)); }},
        {"before", [](const Field& f, Unit& u) { return assign(u.before, read_unit_names(f)); }},
        {"probe", [](const Field& f, Unit& u) { return assign(u.probe, unit_file::read_probe(f)); }},
        {"one-shot", [](const Field& f, Unit& u) { return assign(u.one_shot, f.as(yaml::parse_boolean)); }},
        {"stop-signal", [](const Field& f, Unit& u) { return assign(u.stop_signal, f.as(unit_file::parse_signal)); }},
        {"stop-timeout",
         [](const Field& f, Unit& u) { return assign(u.stop_timeout, f.as(unit_file::parse_positive_duration)); }},
    };
    const auto reader = readers.find(field.key());
    if (reader == readers.end()) {
        Strings known;
        for (const auto& entry : readers) known.push_back(entry.first);
        return field.refuse(field.unknown_among(known));
    }
    if (field.key() == "user" && field.is_unset())
        return field.refuse("is empty, which could mean root; fill it in or remove it");
    return field.is_unset() ? Result<>() : reader->second(field, unit);
}

}  // namespace

Result<Unit> parse_unit_file(const Path& file, std::string_view text) {
    Unit unit{.name = TRY(with_context(file.native(), unit_file::parse_unit_name(file.stem().native())))};
    const yaml::Value document = TRY(yaml::parse_mapping(text, file));
    const Field root(document, file);
    const auto fields = TRY(root.distinct_entries());
    for (const auto& field : fields) TRY(read_unit_key(field, unit));
    if (unit.command.empty()) return root.refuse("command: is missing; add \"command: [/bin/thing, argument]\"");
    for (const auto& field : fields) {
        if (field.key() == "probe" && unit.probe && unit.one_shot) {
            return field.refuse("a one-shot unit is ready when it has succeeded; remove probe or one-shot");
        }
    }
    return unit;
}

UnitFiles load_unit_files(const Path& folder) {
    UnitFiles loaded;
    const auto files = yaml::files_in(folder);
    if (!files) return {.problems = {{"units-dir", files.error().message}}};
    std::map<std::string, std::vector<Path>> by_name;
    for (const auto& path : *files) by_name[path.stem()].push_back(path);
    for (const auto& [name, paths] : by_name) {
        const auto text = yaml::read_text(paths[0]);
        Result<Unit> unit = text ? parse_unit_file(paths[0], *text) : Failure(text.error());
        if (paths.size() > 1) unit = fail("{} and {} describe the same unit; remove one", paths[0], paths[1]);
        if (unit) {
            loaded.units.push_back(std::move(*unit));
            loaded.sources[name] = {paths[0], *text};
        } else {
            loaded.problems.push_back({name, unit.error().message});
        }
    }
    return loaded;
}

}  // namespace blackstart
