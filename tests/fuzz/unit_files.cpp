// The parts are the files a.yaml, b.yaml and so on.
#include "supervisor/unit_files/unit_files.hpp"

#include "supervisor/engine/digest.hpp"
#include "supervisor/engine/graph.hpp"
#include "supervisor/yaml/reader.hpp"
#include "tests/fuzz/support.hpp"

namespace blackstart::fuzz {
namespace {

void check_unit(const Unit& unit, const Path& file) {
    require(!unit.command.empty() && !unit.command.front().empty(), "a unit names a program");
    std::string for_the_kernel = join(unit.command, "") + unit.directory.native() + unit.user;
    for (const auto& [name, value] : unit.environment) for_the_kernel.append(name).append(value);
    require(for_the_kernel.find('\0') == std::string::npos, "exec would cut nothing short");
    require(unit.stop_timeout > 0ms, "a unit has time to stop");
    require(!unit.probe || (unit.probe->interval > 0ms && unit.probe->timeout > 0ms), "a probe does not spin");

    const std::string text = sure(read_file(file));
    if (text.find('\r') != std::string::npos || text.find('\0') != std::string::npos) return;
    put(file, replaced(text, "\n", "\r\n"));
    const Unit from_windows = sure(parse_unit_file(file, sure(yaml::read_text(file))));
    require(from_windows == unit, "CRLF changes nothing");
    require(definition_digest(from_windows) == definition_digest(unit), "equal units have equal digests");
}

}  // namespace

void unit_files(std::string_view input) {
    const Path& folder = empty_scratch();
    Strings parts = parts_of(input);
    parts.resize(std::min<size_t>(parts.size(), 4));
    char name = 'a';
    for (const std::string& part : parts) put(folder / fmt::format("{}.yaml", name++), part);

    const UnitFiles loaded = load_unit_files(folder);
    require(loaded.units.size() + loaded.problems.size() == parts.size(), "each file gives a unit or a problem");
    for (const Notice& problem : loaded.problems) {
        require(problem.reason.starts_with((folder / problem.name).native()), "a problem names its file");
    }
    for (const Unit& unit : loaded.units) check_unit(unit, folder / (unit.name + ".yaml"));

    const Merged merged = merge_units({{.name = "etcd"}, {.name = "kubelet", .after = {"etcd"}}}, loaded.units);
    require(start_order(merged.units).has_value(), "what is merged can be started");
    require(merged.units.size() + merged.left_out.size() == loaded.units.size() + 2, "no unit is dropped silently");
    require(merged.units[0].name == "etcd" && merged.units[1].name == "kubelet", "built-in units stay");
}

}  // namespace blackstart::fuzz
