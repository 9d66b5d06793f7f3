#include "supervisor/base/tar.hpp"

#include <numeric>

namespace blackstart {
namespace {

constexpr size_t tar_block = 512;

}  // namespace

std::string tar_entry(std::string_view name, std::string_view content, unsigned mode, WallTime modified) {
    std::string entry(tar_block, '\0');
    const auto put = [&](size_t offset, std::string_view field) { entry.replace(offset, field.size(), field); };
    put(0, name.substr(0, longest_tar_name));
    put(100, fmt::format("{:07o}", mode));
    put(124, fmt::format("{:011o}", content.size()));
    if (modified > WallTime{}) put(136, fmt::format("{:011o}", modified.time_since_epoch().count()));
    put(148, "        ");  // the checksum counts its own field as spaces
    put(156, "0");
    put(257, "ustar");
    put(263, "00");
    const int checksum =
        std::accumulate(entry.begin(), entry.end(), 0, [](int sum, unsigned char byte) { return sum + byte; });
    put(148, fmt::format("{:06o}{}", checksum, '\0'));
    entry += content;
    entry.append((tar_block - content.size() % tar_block) % tar_block, '\0');
    return entry;
}

std::string tar_end() {
    std::string end(2 * tar_block, '\0');
    return end;
}

}  // namespace blackstart
