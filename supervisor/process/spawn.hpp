#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "supervisor/base/files.hpp"
#include "supervisor/base/text.hpp"
#include "supervisor/process/self_record.hpp"

namespace blackstart {

struct Account {
    uid_t user = 0;
    gid_t group = 0;
    std::vector<gid_t> groups{};
    std::string name{}, home{};
};

struct SpawnSpec {
    Path program{};
    Strings arguments{};    // from the program's own name on
    Strings environment{};  // NAME=VALUE
    Path directory{};
    std::optional<Account> account{};
    int oom_score = 0;  // never inherited, or every child would have the supervisor's shield
    std::string hostname{};
};

// Starts a unit's process. The child leads a session of its own, with default signals, no input,
// `output` as its output and error, and no other descriptor. Returns once the program runs, or says why it does not.
Result<pid_t> spawn(const SpawnSpec& spec, int output, const SelfRecord* record = nullptr);

// Runs another program in this process, with our environment and signal mask. Returns only on failure.
Error replace_process(const Path& program, const Strings& arguments);

}  // namespace blackstart
