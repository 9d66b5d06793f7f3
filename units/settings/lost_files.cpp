#include "units/settings/lost_files.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "supervisor/base/text.hpp"

namespace blackstart::setting {
namespace {

using FilesByKey = std::map<std::string, std::set<Path>>;

FilesByKey files_by_key(const Files& files) {
    FilesByKey setters;
    for (const auto& assignment : files.assignments) {
        if (assignment.items.empty()) continue;
        const std::string& place = assignment.items[0].place;
        setters[assignment.key].insert(place.substr(0, place.rfind(':')));
    }
    return setters;
}

bool has_any_key_moved(const FilesByKey& before, const FilesByKey& now) {
    return std::any_of(now.begin(), now.end(), [&](const auto& entry) {
        const auto old = before.find(entry.first);
        return old != before.end() &&
               !std::includes(old->second.begin(), old->second.end(), entry.second.begin(), entry.second.end());
    });
}

Failure torn(const Path& file) {
    return fail("{}: has become empty, as after a power cut; restore it, or put a comment in it", file);
}

Failure no_longer_read(const Path& file, const Path& main, std::string_view held) {
    if (path_exists(file)) {
        return fail("{}: is now hidden by the files in {}; move {} there, or remove them", file, main.parent_path(),
                    held);
    }
    return fail("{}: has vanished, with {}; restore it, or to do without, create it with only a comment", file, held);
}

}  // namespace

Result<> refuse_lost_files(const Files& files, const Files& last_good) {
    const FilesByKey before = files_by_key(last_good), now = files_by_key(files);
    const bool has_main = contains(files.present, files.main) && !contains(files.of_no_bytes, files.main);
    const bool has_heir = has_main || has_any_key_moved(before, now);
    for (const auto& [key, setters] : before) {
        for (const Path& file : setters) {
            if (contains(files.of_no_bytes, file)) return torn(file);
            if (contains(files.present, file)) continue;
            // Removing one drop-in of several is an ordinary edit.
            if (!has_heir && (file == last_good.main || now.empty()))
                return no_longer_read(file, files.main, "its settings");
            if (key == "data-dir" && !now.contains(key)) return no_longer_read(file, files.main, "its data-dir");
        }
    }
    return {};
}

Result<> refuse_torn_registries(const Path& file, const Registries& last_good) {
    std::error_code error;
    if (last_good != Registries{} && std::filesystem::file_size(file, error) == 0) return torn(file);
    return {};
}

}  // namespace blackstart::setting
