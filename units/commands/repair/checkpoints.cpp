#include "units/commands/repair/checkpoints.hpp"

#include <algorithm>
#include <vector>

#include "supervisor/base/json.hpp"
#include "supervisor/base/log.hpp"
#include "supervisor/base/text.hpp"

namespace blackstart::repair {
namespace {

std::vector<Path> checkpoint_files(const Path& root_dir, const Path& device_plugins) {
    std::vector<Path> files{device_plugins / "kubelet_internal_checkpoint"};
    for (const char* name : {"cpu_manager_state", "memory_manager_state", "dra_manager_state", "allocated_pods_state",
                             "actuated_pods_state", "pod_status_manager_state"}) {
        files.push_back(root_dir / name);
    }
    for (const Path& pod : list_folder(root_dir / "pods").value_or(std::vector<Path>{}))
        files.push_back(pod / "userns");
    return files;
}

bool holds_any(std::string_view line, std::initializer_list<std::string_view> parts) {
    return std::any_of(parts.begin(), parts.end(), [&](auto part) { return line.find(part) != line.npos; });
}

// A checkpoint of another policy is fatal too, but is sound: what it records is the operator's to give up.
Strings deaths_by_checkpoint(std::string_view output) {
    Strings lines = split(output, '\n');
    std::erase_if(lines, [](const std::string& line) {
        const bool fatal = line.starts_with("panic: ") ||
                           holds_any(line, {R"("command failed")", R"("Failed to start ContainerManager")"});
        return !fatal || !holds_any(line, {"checkpoint is corrupted", "json: cannot unmarshal", "invalid character",
                                           "unexpected end of JSON", "could not parse"});
    });
    return lines;
}

// The result is empty where no flaw can be seen.
std::string flaw_of(const Path& file, const Strings& deaths) {
    const auto text = read_file(file);
    if (!text) return "";
    if (text->empty()) return "is empty";
    const auto content = parse_json(*text);
    if (!content || !content->is_object() || content->empty()) return "is cut short or garbage";
    const auto names_it = [&](const std::string& line) { return holds_any(line, {file.filename().native()}); };
    return std::any_of(deaths.begin(), deaths.end(), names_it) ? "is corrupt, says the kubelet" : "";
}

}  // namespace

Result<> mend_checkpoints(const Path& root_dir, const Path& device_plugins, std::string_view last_run) {
    const Strings deaths = deaths_by_checkpoint(last_run);
    Result<> outcome;
    for (const Path& file : checkpoint_files(root_dir, device_plugins)) {
        const std::string flaw = flaw_of(file, deaths);
        if (flaw.empty()) continue;
        const std::string finding = printable(fmt::format("the checkpoint {} {}", file, flaw));
        const Path aside = file.native() + ".torn";
        if (const auto moved = with_context(finding, move_path(file, aside)); !moved) {
            outcome = moved;
        } else {
            log::repair("{}; it is set aside as {}", finding, aside.filename());
        }
    }
    return outcome;
}

}  // namespace blackstart::repair
