#include "units/commands/tools/pod_logs.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>
#include <map>
#include <thread>

#include "supervisor/base/fd.hpp"
#include "supervisor/base/text.hpp"
#include "supervisor/base/time.hpp"
#include "supervisor/control/rows.hpp"

namespace blackstart::tools {
namespace {

constexpr size_t longest_log_line = mebibyte;  // The runtime splits them at 16 KiB.

std::filesystem::file_time_type last_write_below(const Path& folder) {
    std::error_code gone;
    auto latest = std::filesystem::last_write_time(folder, gone);
    for (const Path& container : list_folder(folder).value_or(std::vector<Path>{}))
        latest = std::max(latest, std::filesystem::last_write_time(container, gone));
    return latest;
}

// A folder is named NAMESPACE_NAME_UID, and neither name may hold an underscore.
Result<Path> find_pod_logs(const Path& root, const LogChoice& choice) {
    std::map<std::string, Path> by_space;
    for (const Path& folder : TRY(list_folder(root))) {
        const Strings parts = split(folder.filename().native(), '_');
        if (parts.size() != 3 || parts[1] != choice.pod || (!choice.space.empty() && parts[0] != choice.space))
            continue;
        Path& known = by_space[parts[0]];
        if (known.empty() || last_write_below(folder) > last_write_below(known)) known = folder;
    }
    if (by_space.empty()) return fail("{} has no logs of a pod {}; see `blackstart pods`", root, choice.pod);
    if (by_space.size() == 1) return by_space.begin()->second;
    Strings spaces;
    for (const auto& entry : by_space) spaces.push_back(entry.first);
    return fail("there is a pod {} in each of {}; choose one with -n", choice.pod, join(spaces, ", "));
}

bool is_same_file(const Fd& open, const Path& path) {
    struct stat held {
    }, named{};
    return ::fstat(open.get(), &held) == 0 && ::stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

}  // namespace

Result<Path> find_container_logs(const Path& root, const LogChoice& choice) {
    const Path pod = TRY(find_pod_logs(root, choice));
    Strings names;
    for (const Path& folder : TRY(list_folder(pod))) names.push_back(folder.filename());
    if (names.empty()) return fail("no container of {} has started; see `blackstart pods`", choice.pod);
    if (choice.container.empty() ? names.size() == 1 : contains(names, choice.container))
        return pod / (choice.container.empty() ? names.front() : choice.container);
    return fail("{} has the containers {}; choose one with -c", choice.pod, join(names, ", "));
}

Result<Path> log_of_run(const Path& folder, size_t back) {
    std::map<uint64_t, Path, std::greater<>> runs;
    for (const Path& file : TRY(list_folder(folder))) {
        const auto number = parse_integer<uint64_t>(file.stem().native());
        if (number && file.extension() == ".log") runs[*number] = file;
    }
    if (runs.size() <= back) return fail("{} has no log of that run", folder);
    return std::next(runs.begin(), static_cast<int>(back))->second;
}

std::string take_output(std::string& unread) {
    std::string output;
    std::string_view rest = unread;
    for (size_t end = 0; (end = rest.find('\n')) != std::string_view::npos; rest.remove_prefix(end + 1)) {
        std::string_view line = rest.substr(0, end), tag;
        for (int field = 0; field < 3; ++field) {
            tag = line.substr(0, line.find(' '));
            line.remove_prefix(std::min(tag.size() + 1, line.size()));
        }
        if (line.ends_with('\r')) line.remove_suffix(1);
        output.append(line).append(tag.starts_with('P') ? "" : "\n");
    }
    unread = rest.size() > longest_log_line ? "" : std::string(rest);
    // A character may be split between two partial lines, and its halves would pass for harmless.
    if (output.ends_with('\xc2')) {
        output.pop_back();
        unread.insert(0, "- - P \xc2\n");
    }
    return control::printable_lines(output);
}

Result<> print_log(const Path& folder, Path file, bool follow, const std::function<bool(std::string_view)>& print) {
    Fd log(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
    if (!log) return fail_errno("{}", file);
    std::array<char, 64 * kibibyte> chunk;
    for (std::string unread;;) {
        // The successor is looked for first, so that the old file is then read to its true end.
        const Result<Path> latest = follow ? log_of_run(folder, 0) : fail("");
        // While the kubelet rotates a log, that of an earlier run is the latest for a moment.
        const auto run_of = [](const Path& one) { return parse_integer<uint64_t>(one.stem().native()); };
        const bool is_replaced = latest && run_of(*latest) >= run_of(file) && !is_same_file(log, *latest);
        for (ssize_t count = 0; (count = ::read(log.get(), chunk.data(), chunk.size())) > 0;) {
            if (!print(take_output(unread.append(chunk.data(), count)))) return {};
        }
        if (!follow || !path_exists(folder)) return {};
        if (is_replaced) {
            file = *latest;
            log.reset(::open(file.c_str(), O_RDONLY | O_CLOEXEC));
            unread.clear();
        }
        std::this_thread::sleep_for(100ms);
    }
}

}  // namespace blackstart::tools
