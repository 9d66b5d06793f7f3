#include "units/helpers/health/node_troubles.hpp"

namespace blackstart::health {
namespace {

constexpr size_t most_node_troubles = 500;
constexpr Duration shown_after_the_fact = 40s;  // The history keeps it for longer.

Finding pressure(const std::string& condition, std::string_view consequence) {
    const bool of_disk = condition == "DiskPressure", of_memory = condition == "MemoryPressure";
    return {
        "node-pressure",
        fmt::format("this node is short of {} ({}), and {}",
                    of_disk     ? "disk space"
                    : of_memory ? "memory"
                                : "process ids",
                    condition, consequence),
        of_disk ? "make room on the disks of the kubelet and of the images" : "limit or move the pods that take most",
        "condition/" + condition};
}

}  // namespace

void NodeTroubles::note(Trouble trouble, Instant now) {
    const std::string subject = trouble.finding.subject;
    const auto earlier = troubles_.find(subject);
    if (earlier == troubles_.end() && troubles_.size() >= most_node_troubles) return;
    trouble.first = earlier == troubles_.end() ? now : earlier->second.first;
    trouble.last = now;
    trouble.finding.message = shortened(trouble.finding.message, 600);
    troubles_[subject] = std::move(trouble);
}

void NodeTroubles::hear(const LogLine& line, Instant now) {
    const std::string& message = line.message;
    const std::string pod = line.field("pod");
    if (message == "Eviction manager: attempting to reclaim") {
        const std::string resource = line.field("resourceName");
        const char* condition = resource == "memory" ? "MemoryPressure"
                                : resource == "pids" ? "PIDPressure"
                                                     : "DiskPressure";
        // It looks every 10 s, but waits up to 30 s for a pod that it has evicted.
        note({pressure(condition, "the kubelet evicts pods"), 0s, 35s}, now);
    } else if (message == "Eviction manager: pod is evicted successfully") {
        note({{"pod-evicted", fmt::format("the kubelet has evicted the pod {}", pod),
               "relieve the node, or raise the pod's limit of ephemeral storage", "pod/" + pod},
              0s,
              shown_after_the_fact},
             now);
    } else if (message == "Pod admission denied") {
        note({{"pod-rejected", fmt::format("the kubelet has refused the pod {}: {}", pod, line.field("message")),
               "mend its spec, or give it another node", "pod/" + pod},
              0s,
              shown_after_the_fact},
             now);
    } else if (message == "Could not process manifest file") {
        const Path file = line.field("path");
        // The kubelet reads the folder every 20 s.
        note({{"static-pod-file", fmt::format("the kubelet refuses the static pod in {}: {}", file, line.field("err")),
               "mend that file, or move it out of the folder", "file/" + file.filename().string()},
              0s,
              2min,
              file,
              file_stamp(file)},
             now);
    } else if (message == "Container runtime network not ready") {
        note({{"node-not-ready", "no pod gets a network: " + line.field("networkReady"),
               "see `supervisorctl why network`; with flannel-backend none, install a CNI plugin", "condition/Network"},
              30s,
              12s},
             now);
    } else if (message == "Skipping pod synchronization") {
        note({{"node-not-ready", "the kubelet starts no pod: " + line.field("err"), "see to the container runtime",
               "condition/Runtime"},
              30s,
              12s},
             now);
    }
}

Findings NodeTroubles::findings(const Strings& conditions, Instant now) {
    std::erase_if(troubles_, [&](const auto& entry) {
        const Trouble& trouble = entry.second;
        return now - trouble.last > trouble.memory ||
               (!trouble.file.empty() && file_stamp(trouble.file) != trouble.stamp);
    });
    Findings findings;
    for (const std::string& condition : conditions) {
        if (!troubles_.contains("condition/" + condition))
            findings.push_back(pressure(condition, "takes no new pods until it has had enough for some minutes"));
    }
    for (const auto& entry : troubles_) {
        const Trouble& trouble = entry.second;
        if (trouble.last - trouble.first >= trouble.patience) findings.push_back(trouble.finding);
    }
    return findings;
}

}  // namespace blackstart::health
