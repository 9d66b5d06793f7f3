#pragma once

#include <optional>
#include <string>

#include "supervisor/base/json.hpp"
#include "units/clients/containerd/instance.hpp"

// Gives containerd an empty root. What it had moves into a folder within, as the root may be a disk of its own.
namespace blackstart::containerd {

// This record lies in that folder, so that removing the folder removes the record too.
struct SetAside {
    std::string reason{}, boot{};
};
JSON_FIELDS(SetAside, reason, boot)

inline Path set_aside_folder(const Instance& instance) {
    return instance.root / "set-aside";
}

std::optional<SetAside> last_set_aside(const Instance& instance);

// Returns the record of a move that a power cut or an error broke off.
std::optional<SetAside> unfinished_set_aside(const Instance& instance);

// Fails with what forbids it now, and what to do: containers run, it was done in this boot, or a mount is in the way.
Result<> may_set_aside(const Instance& instance);

// Takes the place of an earlier copy. Running it again finishes it.
Result<> set_root_aside(const Instance& instance, const std::string& reason);

// Removes the copy, and keeps only the record.
Result<> discard_set_aside_copy(const Instance& instance);
bool has_set_aside_copy(const Instance& instance);

}  // namespace blackstart::containerd
