#include "tests/fuzz/support.hpp"

#include <fcntl.h>

#include <algorithm>
#include <cstdlib>

#include "supervisor/base/fd.hpp"

namespace blackstart::fuzz {
namespace {

struct Scratch {
    Scratch() {
        std::string name = std::filesystem::temp_directory_path() / "blackstart-fuzz-XXXXXX";
        require(::mkdtemp(name.data()) != nullptr, "a temporary folder can be made");
        path = name;
    }
    ~Scratch() {
        std::error_code ignored;
        std::filesystem::remove_all(path, ignored);
    }

    Path path;
};

Strings cut_at(std::string_view text, std::string_view mark) {
    Strings pieces;
    for (size_t end = text.find(mark); end != std::string_view::npos; end = text.find(mark)) {
        pieces.emplace_back(text.substr(0, end));
        text.remove_prefix(end + mark.size());
    }
    pieces.emplace_back(text);
    return pieces;
}

}  // namespace

Strings parts_of(std::string_view input, size_t at_least) {
    Strings parts = cut_at(input, between_parts);
    parts.resize(std::max(parts.size(), at_least));
    return parts;
}

void require(bool holds, std::string_view property) {
    if (holds) return;
    fmt::print(stderr, "does not hold: {}\n", printable(property));
    std::abort();
}

const Path& empty_scratch() {
    static const Scratch scratch;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(scratch.path)) {
        if (!entry.is_directory()) std::filesystem::remove(entry);
    }
    return scratch.path;
}

void put(const Path& file, std::string_view content) {
    std::filesystem::create_directories(file.parent_path());
    std::filesystem::remove(file);  // ext4 flushes a file that is truncated and written again
    const Fd fd(::open(file.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    sure(write_all(fd.get(), content));
}

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
    return fmt::format("{}", fmt::join(cut_at(text, from), to));
}

}  // namespace blackstart::fuzz
