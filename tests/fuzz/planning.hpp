#pragma once

#include "supervisor/engine/graph.hpp"
#include "tests/fuzz/support.hpp"
#include "units/components/plan.hpp"

namespace blackstart::fuzz {

// PID 1 plans from whatever it has read, so all that it accepts must give units that can run.
inline void check_plan(const Settings& settings, const Facts& facts) {
    const HostFacts host{.hostname = "one", .executable = "/usr/bin/blackstart", .cni_plugins = "/usr/lib/cni"};
    const Plan planned = plan(settings, facts, host);
    require(!planned.units.empty() && start_order(planned.units).has_value(), "a plan can be started");
}

// Flags outrank all else, so no input can have a file outside the scratch folder opened. The empty word is for a
// flag before it that lacks a value.
inline Strings confining_flags(const Path& folder) {
    return {"", fmt::format("--config={}/config.yaml", folder), fmt::format("--data-dir={}/data", folder),
            fmt::format("--private-registry={}/registries.yaml", folder)};
}

constexpr std::string_view broken_settings = "node-name: [";

}  // namespace blackstart::fuzz
