#include "units/helpers/kit/routine.hpp"

#include <algorithm>

#include "supervisor/base/text.hpp"

namespace blackstart::kit {

Strings RoutineGroup::problems() const {
    Strings all;
    for (const Routine* routine : routines_) {
        for (const std::string& problem : routine->problems()) add_once(all, problem);
    }
    return all;
}

Findings RoutineGroup::findings() const {
    Findings all;
    for (const Routine* routine : routines_)
        all.insert(all.end(), routine->findings().begin(), routine->findings().end());
    return all;
}

void RoutineGroup::wake_all() {
    for (Routine* routine : routines_) routine->wake();
}

Routine::Routine(RoutineGroup& group, const RoutineOptions& options)
    : group_(group), backoff_(options.first_retry, options.longest_retry, group.clock().random()) {
    add_once(problems_, options.first_problem);
    group.routines_.push_back(this);
    wake();
}

void Routine::wake(Duration within) {
    if (group_.halted_) return;
    woken_for_ = std::min(woken_for_, clock().now() + within);
    if (!stepping_ && woken_for_ < due_) schedule(within);
}

void Routine::rest(Duration delay, std::string problem) {
    rest(delay, Strings{std::move(problem)});
}

void Routine::rest(Duration delay, Strings problems) {
    backoff_.reset();
    set_problems(std::move(problems));
    schedule(delay);
}

void Routine::retry(std::string problem) {
    retry(Strings{std::move(problem)});
}

void Routine::retry(Strings problems) {
    set_problems(std::move(problems));
    schedule(backoff_.next());
}

void Routine::conclude(const Result<>& outcome, Duration delay) {
    outcome ? rest(delay) : retry(outcome.error().message);
}

void Routine::set_problem(std::string problem) {
    set_problems({std::move(problem)});
}

void Routine::set_problems(Strings problems) {
    std::erase(problems, "");
    if (std::exchange(problems_, problems) != problems) group_.on_progress();
}

void Routine::set_findings(Findings findings) {
    std::erase_if(findings, [](const Finding& finding) { return finding.message.empty(); });
    if (std::exchange(findings_, findings) != findings) group_.on_progress();
}

void Routine::set_warning(const char* code, const std::string& message) {
    set_findings({{code, message}});
}

void Routine::schedule(Duration delay) {
    stepping_ = false;
    const Instant now = clock().now();
    due_ = std::max(now, std::min(now + delay, woken_for_));
    // Alarms cannot be cancelled, so an earlier one that is still set serves for this step too.
    if (!alarms_.empty() && *alarms_.begin() <= due_) return;
    alarms_.insert(due_);
    clock().after(due_ - now, [this, alarm = due_] {
        alarms_.erase(alarm);
        if (stepping_) return;
        if (alarm < due_) return schedule(std::max(due_ - clock().now(), 0ms));
        stepping_ = true;
        woken_for_ = Instant::max();
        step();
    });
}

}  // namespace blackstart::kit
