#include "units/helpers/images/symptoms.hpp"

#include <csignal>
#include <utility>

#include "supervisor/base/json.hpp"
#include "supervisor/process/unit_log.hpp"

namespace blackstart::images {
namespace {

double seconds_at(const Json& status, const std::string& pointer) {
    const Json& nanoseconds = json_at(status, pointer);
    return nanoseconds.is_number() ? nanoseconds.get<double>() / 1e9 : 0;
}

// Takes a container's status, as the CRI keeps it.
bool failed_at_once(const Json& status) {
    const std::string reason = string_at(status, "/Reason");
    const Json& code = json_at(status, "/ExitCode");
    const auto ended_by = [&](int signal) { return code == 128 + signal; };
    const bool was_stopped = ended_by(SIGTERM) || ended_by(SIGKILL);
    const bool was_brief = seconds_at(status, "/FinishedAt") - seconds_at(status, "/StartedAt") < 30;
    // A plain exit has no reason, unlike a reboot or a lack of memory.
    return reason == "StartError" || (reason.empty() && code != 0 && was_brief && !was_stopped);
}

}  // namespace

SymptomWatch::SymptomWatch(containerd::Instance instance, Path log)
    : instance_(std::move(instance)), log_(std::move(log)), log_read_to_(log_size(log_)) {
    newly_failed();
}

Symptoms SymptomWatch::take() {
    const std::string stamp = file_stamp(instance_.database());
    const off_t size = log_size(log_), from = std::exchange(log_read_to_, size);
    if (std::exchange(database_stamp_, stamp) == stamp && size == from) return {};
    Symptoms symptoms{.stirred = true, .failed_containers = newly_failed()};
    const std::string logged = read_log_end(log_, from, 256 * kibibyte);
    const auto holds = [&](std::string_view words) { return logged.find(words) != std::string::npos; };
    symptoms.create_failed = holds("level=error msg=\"CreateContainer ");
    symptoms.was_called = holds(" msg=\"RunPodSandbox ") || holds(" msg=\"CreateContainer ") ||
                          holds(" msg=\"StartContainer ") || holds(" msg=\"PullImage ");
    return symptoms;
}

Strings SymptomWatch::newly_failed() {
    Strings failed;
    const std::set<std::string> ended_before = std::exchange(ended_, {});
    const auto folders = list_folder(instance_.root / "io.containerd.grpc.v1.cri/containers");
    for (const Path& folder : folders.value_or(std::vector<Path>{})) {
        const std::string id = folder.filename();
        if (!ended_before.contains(id)) {
            const auto status = read_json_file<Json>(folder / "status");
            if (!status || seconds_at(*status, "/FinishedAt") == 0) continue;
            if (failed_at_once(*status)) failed.push_back(id);
        }
        ended_.insert(id);
    }
    return failed;
}

}  // namespace blackstart::images
