#include "units/clients/containerd/stop_rules.hpp"

#include <algorithm>

#include "supervisor/base/signal_names.hpp"
#include "units/clients/bolt/bolt.hpp"

namespace blackstart::containerd {
namespace {

Duration from_seconds(int64_t seconds) {
    return std::chrono::seconds(std::clamp<int64_t>(seconds, 0, 24h / 1s));
}

Json annotation_at(const Json& metadata, const std::string& name) {
    return parse_json(string_at(metadata, "/Config/annotations/" + name)).value_or(Json());
}

// An image may also name a real-time signal, as systemd's do.
int stop_signal_of(const std::string& text) {
    std::string name = lower_case(text);
    if (name.starts_with("sig")) name.erase(0, 3);
    for (int signal = SIGRTMIN; signal <= SIGRTMAX; ++signal) {
        const auto is_named = [&](const std::string& end, char sign, int distance) {
            return name == (distance == 0 ? end : fmt::format("{}{}{}", end, sign, distance));
        };
        if (is_named("rtmin", '+', signal - SIGRTMIN) || is_named("rtmax", '-', SIGRTMAX - signal)) return signal;
    }
    return signal_number(text).value_or(SIGTERM);
}

std::optional<uint16_t> port_of(const Json& port, const Json& metadata) {
    if (!port.is_string()) return parse_integer<uint16_t>(to_text(port));
    const Json ports = annotation_at(metadata, "io.kubernetes.container.ports");
    for (const Json& named : array_at(ports, "")) {
        if (json_at(named, "/name") == port) return parse_integer<uint16_t>(to_text(json_at(named, "/containerPort")));
    }
    return parse_integer<uint16_t>(string_at(port, ""));
}

std::string target_of(const std::string& path) {
    std::string target = path.starts_with('/') ? "" : "/";
    for (const unsigned char letter : path) {
        target += letter > ' ' && letter < 0x7f ? std::string(1, letter) : fmt::format("%{:02X}", letter);
    }
    return target;
}

std::optional<Hook> http_hook_of(const Json& get, const Json& metadata, const std::string& pod_address) {
    const auto port = port_of(json_at(get, "/port"), metadata);
    const std::string host = string_at(get, "/host");
    if (!port || printable(host) != host) return std::nullopt;
    HttpHook hook{{host.empty() ? pod_address : host, *port}, string_at(get, "/scheme") == "HTTPS"};
    hook.request.target = target_of(string_at(get, "/path"));
    for (const Json& header : array_at(get, "/httpHeaders")) {
        std::string& value = hook.request.headers[lower_case(printable(string_at(header, "/name")))];
        value += (value.empty() ? "" : ", ") + printable(string_at(header, "/value"));
    }
    return hook;
}

std::optional<Hook> pre_stop_of(const Json& metadata, const std::string& pod_address) {
    const Json handler = annotation_at(metadata, "io.kubernetes.container.preStopHandler");
    if (handler.contains("httpGet")) return http_hook_of(handler["httpGet"], metadata, pod_address);
    if (const Json& seconds = json_at(handler, "/sleep/seconds"); seconds.is_number_integer()) {
        return SleepHook{from_seconds(seconds.get<int64_t>())};
    }
    ExecHook hook;
    for (const Json& word : array_at(handler, "/exec/command")) hook.command.push_back(string_at(word, ""));
    return hook.command.empty() ? std::nullopt : std::optional<Hook>(hook);
}

// An extension is a protobuf Any, whose last field is this JSON.
Json metadata_in(const Json& record, const std::string& extension) {
    const std::string any = string_at(record, "/extensions/" + extension);
    const size_t start = std::min(any.find(R"({"Version")"), any.size());
    const Json versioned = parse_json(std::string_view(any).substr(start)).value_or(Json());
    return json_at(versioned, "/Metadata");
}

}  // namespace

StopRules stop_rules_of(const Json& metadata, const std::string& pod_address) {
    const auto label = [&](const char* name) {
        return printable(string_at(metadata, fmt::format("/Config/labels/io.kubernetes.{}", name)));
    };
    StopRules rules{.name = fmt::format("{}/{}/{}", label("pod.namespace"), label("pod.name"), label("container.name")),
                    .pre_stop = pre_stop_of(metadata, pod_address),
                    .signal = stop_signal_of(string_at(metadata, "/StopSignal"))};
    if (const Json grace = annotation_at(metadata, "io.kubernetes.pod.terminationGracePeriod");
        grace.is_number_integer()) {
        rules.grace = from_seconds(grace.get<int64_t>());
    }
    return rules;
}

Result<std::map<std::string, StopRules>> read_stop_rules(const Path& containerd_root, const std::string& node_address) {
    const Json database =
        TRY(bolt::read_bolt(containerd_root / "io.containerd.metadata.v1.bolt/meta.db", 16 * mebibyte));
    const Json& containers = json_at(database, "/v1/k8s.io/containers");
    std::map<std::string, std::string> pod_addresses;  // only for pods that are not on the host's network
    for (const auto& record : containers.items()) {
        pod_addresses[record.key()] =
            string_at(metadata_in(record.value(), "io.cri-containerd.sandbox.metadata"), "/IP");
    }
    std::map<std::string, StopRules> rules;
    for (const auto& record : containers.items()) {
        const Json metadata = metadata_in(record.value(), "io.cri-containerd.container.metadata");
        if (metadata.is_null()) continue;
        const std::string& address = pod_addresses[string_at(metadata, "/SandboxID")];
        rules[record.key()] = stop_rules_of(metadata, address.empty() ? node_address : address);
    }
    return rules;
}

}  // namespace blackstart::containerd
