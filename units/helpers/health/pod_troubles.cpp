#include "units/helpers/health/pod_troubles.hpp"

namespace blackstart::health {
namespace {

using Cause = PodTroubles::Cause;

constexpr size_t most_troubles = 1000, longest_detail = 500;
constexpr Duration lasting = 15s;  // At an ordinary start, a pod may wait some seconds for its network or its volumes.
constexpr Duration steady_run = 25s;
constexpr Duration longest_retry = 150s;  // The kubelet tries a mount again after two minutes at most.
constexpr Duration sync_retry = 15s;

constexpr Cause crashing{"pod-crashing", "keeps crashing", "read its last words with `blackstart logs`"},
    no_image{"pod-image", "cannot get its image",
             "mend the image's name, or the way to its registry, or put the image into agent/images"},
    no_config{"pod-config", "cannot be configured", "create what it refers to, or mend its spec"},
    no_volume{"pod-volume", "cannot mount a volume", "create or mend what the volume refers to"},
    no_sandbox{"pod-sandbox", "gets no sandbox or no network",
               "mend what is named; `supervisorctl tail containerd` may say more"},
    no_start{"pod-start", "cannot start", "mend its spec; `supervisorctl tail kubelet` may say more"};

// The kubelet's reasons, which are also those in a Pod's status.
const Cause& cause_of(std::string_view reason) {
    if (reason == "CrashLoopBackOff") return crashing;
    if (reason.find("Image") != std::string_view::npos || reason == "RegistryUnavailable") return no_image;
    if (reason == "CreateContainerConfigError") return no_config;
    return reason.find("Sandbox") != std::string_view::npos || reason == "SetupNetworkError" ? no_sandbox : no_start;
}

std::string between(std::string_view text, std::string_view before, std::string_view after) {
    const size_t start = text.find(before);
    if (start == std::string_view::npos) return "";
    text.remove_prefix(start + before.size());
    return std::string(text.substr(0, after.empty() ? text.size() : text.find(after)));
}

// Pods with one cause must get one text, and it must not change from try to try.
std::string without_particulars(std::string text, const std::string& pod, const std::string& uid) {
    constexpr size_t id_size = 64;
    constexpr const char* digits = "0123456789abcdef";
    const size_t slash = pod.find('/');
    const std::string full_name = fmt::format("{}_{}({})", pod.substr(slash + 1), pod.substr(0, slash), uid);
    text = replace_all(replace_all(std::move(text), full_name, "POD"), uid, "UID");
    for (size_t at = 0; (at = text.find_first_of(digits, at)) != std::string::npos;) {
        const size_t size = std::min(text.find_first_not_of(digits, at), text.size()) - at;
        const bool is_id = size == id_size && !text.substr(0, at).ends_with("sha256:");
        if (is_id) text.replace(at, size, "ID");
        at += is_id ? 2 : size;
    }
    return shortened(replace_all(replace_all(std::move(text), "\\\"", "\""), "\\\\\"", "\""), longest_detail);
}

std::string last_exit(const std::string& name, const cri::Container& container) {
    if (container.reason == "OOMKilled") return fmt::format("the container {} runs out of memory", name);
    return fmt::format("the container {} exits with status {}{}", name, container.exit_status,
                       container.message.empty() ? "" : ": " + container.message);
}

}  // namespace

void PodTroubles::hear(const LogLine& line, Instant now, WallTime time) {
    std::string uid = line.field("podUID");
    Trouble heard{.pod = line.field("pod"), .first = now, .last = now, .last_time = time};
    bool is_vague = false;  // An earlier line has said more.
    if (line.message == "Error syncing pod, skipping") {
        const std::string error = line.field("err"), reason = between(error, "\" with ", ": ");
        heard.container = between(error, "\"StartContainer\" for \"", "\"");
        heard.detail = reason.empty() ? error : between(error, reason + ": \"", "");
        if (heard.detail.ends_with('"')) heard.detail.pop_back();
        heard.cause = error.starts_with("unmounted volumes")      ? &no_volume
                      : error.starts_with("network is not ready") ? &no_sandbox
                                                                  : &cause_of(reason);
        is_vague = heard.cause == &no_volume || heard.cause == &crashing || reason == "ImagePullBackOff";
        if (heard.cause == &crashing) heard.detail = fmt::format("the container {} exits", heard.container);
    } else if (line.message.starts_with("Operation for ") && line.message.find("Error: Unm") == std::string::npos) {
        uid = between(line.message, "(UID: \"", "\"");
        heard.pod = between(line.message, "\") pod \"", "\"");
        const std::string detail = between(line.message, "(UID: \"" + uid + "\") ", "");
        heard.detail = detail.starts_with(": ") ? detail.substr(2) : between(line.message, "Error: ", " (UniqueName");
        heard.cause = &no_volume;
    }
    if (!heard.cause || uid.empty() || (!has(uid) && troubles_.size() >= most_troubles)) return;
    heard.detail = without_particulars(heard.detail, heard.pod, uid);
    const auto [place, is_new] = troubles_.try_emplace(uid, heard);
    if (is_new) return;
    const Trouble& earlier = place->second;
    if (is_vague && earlier.cause == heard.cause) heard.detail = earlier.detail;
    if (earlier.pod.size() > heard.pod.size()) heard.pod = earlier.pod;
    heard.first = earlier.first;
    place->second = std::move(heard);
}

bool PodTroubles::is_over(const Trouble& trouble, const cri::Pod& pod, Instant now, WallTime time) {
    // A line is read some seconds late, and a short pod may have mounted its volume and run to its end by then.
    const auto late = trouble.cause == &no_volume ? 5s : 0s;
    if (trouble.container.empty()) return pod.has_sandbox || pod.created > trouble.last_time - late;
    const auto found = pod.containers.find(trouble.container);
    if (found == pod.containers.end()) return false;
    const cri::Container& container = found->second;
    if (container.state == cri::Container::State::running)
        return trouble.cause != &crashing || time - container.started >= steady_run;
    // It has run to its end, and the kubelet has no more to say of it.
    return container.state == cri::Container::State::exited && container.started > trouble.last_time &&
           now - trouble.last >= sync_retry;
}

void PodTroubles::review(const cri::Pods& running, const std::function<bool(const std::string&)>& is_kept, Instant now,
                         WallTime time) {
    std::erase_if(troubles_, [&](const auto& entry) {
        const Trouble& trouble = entry.second;
        const auto pod = running.find(entry.first);
        // A pod that waits for the network has no folder yet, but it fails every second or two.
        return now - trouble.last > (is_kept(entry.first) ? longest_retry : 5s) ||
               (pod != running.end() && is_over(trouble, pod->second, now, time));
    });
    for (auto& [uid, trouble] : troubles_) {
        if (trouble.cause != &crashing || !running.contains(uid)) continue;
        const auto& containers = running.at(uid).containers;
        const auto found = containers.find(trouble.container);
        if (found != containers.end() && found->second.state == cri::Container::State::exited)
            trouble.detail = without_particulars(last_exit(found->first, found->second), trouble.pod, uid);
    }
}

ListedTroubles PodTroubles::listed() const {
    ListedTroubles listed;
    for (const auto& [uid, trouble] : troubles_) listed[uid] = {trouble.pod, trouble.detail};
    return listed;
}

Findings PodTroubles::findings(Instant now) const {
    std::map<std::pair<std::string, std::string>, std::pair<const Cause*, Strings>> groups;
    for (const auto& [uid, trouble] : troubles_) {
        // One that has crashed twice while it waited for another, and now runs, has not kept crashing.
        if ((trouble.cause == &crashing ? trouble.last : now) - trouble.first < lasting) continue;
        auto& group = groups[{trouble.cause->code, trouble.detail}];
        group.first = trouble.cause;
        group.second.push_back(trouble.pod);
    }
    Findings findings;
    for (auto& [key, group] : groups) {
        Strings& pods = group.second;
        std::sort(pods.begin(), pods.end());
        const std::string who = pods.size() == 1 ? "the pod " + pods.front() : "each of the pods " + some_of(pods);
        findings.push_back({key.first, fmt::format("{} {}: {}", who, group.first->predicate, key.second),
                            group.first->advice, "pod/" + pods.front()});
    }
    return findings;
}

}  // namespace blackstart::health
