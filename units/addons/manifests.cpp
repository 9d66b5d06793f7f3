#include "units/addons/manifests.hpp"

#include <algorithm>
#include <utility>

#include "supervisor/base/log.hpp"
#include "units/addons/manifest_files.hpp"
#include "units/kube/client.hpp"

namespace blackstart::addons {
namespace {

constexpr Duration rescan_interval = 5s;  // for subfolders and the targets of links, which the watch does not see
constexpr Duration apply_deadline = 2min;
constexpr Duration first_apply_retry = 1s, last_apply_retry = 30s;

}  // namespace

Manifests::Manifests(io::Loop& loop, const Config& config, std::function<void()> on_change)
    : folder_(config.paths().manifests()),
      disable_(config.disable),
      command_(config.kubectl),
      on_change_(std::move(on_change)),
      kubectl_(loop),
      watch_(loop, folder_, [this] { scan(); }),
      rescan_(loop),
      retry_(loop) {
    // The file goes on standard input, as kubectl splits a file's name at commas. The server validates it.
    command_.insert(command_.end(), {"apply", "--server-side", "--force-conflicts", "--validate=false",
                                     fmt::format("--field-manager={}-manifests", kube::field_manager), "--filename=-"});
    rescan_.repeat(rescan_interval, [this] { scan(); });
}

void Manifests::set_api_up(bool up) {
    if (std::exchange(api_up_, up) == up || !up) return;
    for (auto& [name, file] : files_) file.due = {};
    scan();
}

Strings Manifests::problems() const {
    Strings problems = unreadable_;
    for (const auto& [name, file] : files_) {
        if (!file.problem.empty()) problems.push_back(fmt::format("{}: {}", folder_ / name, file.problem));
    }
    return problems;
}

void Manifests::scan() {
    std::map<std::string, File> before = std::exchange(files_, {});
    unreadable_.clear();
    for (const auto& [name, mark] : find_manifests(folder_, disable_)) {
        if (!mark) {
            unreadable_.push_back(fmt::format("{}: {}", folder_ / name, mark.error().message));
            continue;
        }
        File& known = before[name];
        files_[name] = known.mark == *mark ? std::move(known) : File{.mark = *mark, .problem = known.problem};
    }
    apply_next();
    on_change_();
}

// The longest due goes first, and new files in order of name, so no failing file can starve another.
void Manifests::apply_next() {
    if (!api_up_ || kubectl_.busy()) return;
    const auto sooner = [](const auto& one, const auto& other) {
        return std::pair(one.second.applied, one.second.due) < std::pair(other.second.applied, other.second.due);
    };
    const auto next = std::min_element(files_.begin(), files_.end(), sooner);
    if (next == files_.end() || next->second.applied) return;
    if (const Duration wait = next->second.due - monotonic_now(); wait > 0ms) {
        return retry_.start(wait, [this] { apply_next(); });
    }
    const std::string name = next->first, mark = next->second.mark;
    const Result<std::string> content = read_file(folder_ / name);
    if (!content)
        return conclude(
            name, mark,
            content.error().code == EFBIG ? "larger than 16 MiB; split it" : std::strerror(content.error().code));
    kubectl_.run(command_, *content, apply_deadline, [this, name, mark](const Result<>& outcome) {
        if (outcome) return conclude(name, mark, "");
        const char* advice = outcome.error().code == ENOENT ? "; install kubectl" : "";
        conclude(name, mark, explain_refusal(outcome.error().message) + advice);
    });
}

void Manifests::conclude(const std::string& name, const std::string& mark, const std::string& problem) {
    // It may have changed or gone meanwhile.
    if (const auto found = files_.find(name); found != files_.end() && found->second.mark == mark) {
        File& file = found->second;
        file.problem = problem;
        file.applied = problem.empty();
        file.delay = std::clamp(file.delay * 2, first_apply_retry, last_apply_retry);
        file.due = monotonic_now() + file.delay;
        if (file.applied) log::info("applied {}", name);
    }
    // It may have brought the namespace or the CRD that another lacked.
    for (auto& [other, file] : files_) {
        if (problem.empty()) file.due = std::min(file.due, monotonic_now() + first_apply_retry);
    }
    retry_.start(0ms, [this] { apply_next(); });
    on_change_();
}

}  // namespace blackstart::addons
