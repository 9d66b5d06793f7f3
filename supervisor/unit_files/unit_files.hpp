#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "supervisor/engine/unit.hpp"

// The operator's units: one NAME.yaml (or NAME.yml) each.
namespace blackstart {

struct UnitFiles {
    struct Source {
        Path file{};
        std::string text{};
    };

    std::vector<Unit> units{};
    // One for each bad file, under the name of the unit that it would have made. The reason names the file, the
    // line, the key and the mend. A folder that cannot be read is a problem named "units-dir".
    std::vector<Notice> problems{};
    std::map<std::string, Source> sources{};  // of `units`
};

// A bad file spoils no other, and a missing folder is empty. Whether the units that `needs`, `after` and `before`
// name exist is for the engine to say, as they may be built in.
UnitFiles load_unit_files(const Path& folder);

Result<Unit> parse_unit_file(const Path& file, std::string_view text);

}  // namespace blackstart
