#include "units/helpers/membership/core/kept_files.hpp"

#include "supervisor/base/log.hpp"
#include "units/facts/stored.hpp"

namespace blackstart::membership {

Result<> KeptFiles::put(const Path& path, std::string content, mode_t mode) {
    TRY(world_.write(path, content, mode));
    remember(path, std::move(content), mode);
    return {};
}

void KeptFiles::remember(const Path& path, std::string content, mode_t mode) {
    files_[path] = {std::move(content), mode};
}

Result<size_t> KeptFiles::mend() {
    size_t mended = 0;
    std::optional<Error> failure;
    for (const auto& [path, file] : files_) {
        const auto found = world_.read(path);
        if (found && *found == file.content) continue;
        if (const auto fact = found.and_then(decode_stored); !fact && fact.error().code == ENOTSUP) continue;
        if (const auto written = world_.write(path, file.content, file.mode); !written) {
            failure = written.error();
            continue;
        }
        log::repair("{} was {}, and is written again", path, found ? "damaged or changed" : "lost");
        ++mended;
    }
    if (failure) return Failure(*failure);
    return mended;
}

}  // namespace blackstart::membership
