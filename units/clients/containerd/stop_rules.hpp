#pragma once

#include <csignal>
#include <map>
#include <optional>
#include <variant>

#include "supervisor/base/address.hpp"
#include "supervisor/base/json.hpp"
#include "supervisor/base/text.hpp"
#include "supervisor/base/time.hpp"
#include "supervisor/io/http.hpp"

namespace blackstart::containerd {

struct ExecHook {
    Strings command{};
};
struct HttpHook {
    Endpoint endpoint{};
    bool tls = false;
    io::HttpRequest request{};
};
struct SleepHook {
    Duration length{};
};
using Hook = std::variant<ExecHook, HttpHook, SleepHook>;

// How a container asks to be stopped. The defaults are for one whose record cannot be read.
struct StopRules {
    std::string name = "a container";  // NAMESPACE/POD/CONTAINER
    std::optional<Hook> pre_stop{};
    int signal = SIGTERM;
    Duration grace = 10s;
};

// Reads the rules from the metadata that containerd's CRI plugin keeps of a container. The kubelet notes the hook and
// the grace period there for its own use, to stop a pod whose spec it has lost.
StopRules stop_rules_of(const Json& metadata, const std::string& pod_address);

// Returns the rules by container id. It reads containerd's database, so containerd may be running or dead.
Result<std::map<std::string, StopRules>> read_stop_rules(const Path& containerd_root, const std::string& node_address);

}  // namespace blackstart::containerd
