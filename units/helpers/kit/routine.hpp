#pragma once

#include <set>
#include <vector>

#include "supervisor/base/backoff.hpp"
#include "supervisor/base/finding.hpp"
#include "supervisor/base/text.hpp"
#include "units/helpers/kit/clock.hpp"

namespace blackstart::kit {

class Routine;

// Routines that share a clock and are reported together, in the order in which they were made.
class RoutineGroup {
public:
    explicit RoutineGroup(Clock& clock) : clock_(clock) {}
    RoutineGroup(const RoutineGroup&) = delete;
    RoutineGroup& operator=(const RoutineGroup&) = delete;

    Clock& clock() const { return clock_; }

    Strings problems() const;  // lists each text once
    Findings findings() const;
    std::function<void()> on_progress = [] {};

    void wake_all();
    // No routine is woken after this, and one that is made later never takes a step.
    void halt() { halted_ = true; }

private:
    friend class Routine;

    Clock& clock_;
    std::vector<Routine*> routines_;
    bool halted_ = false;
};

struct RoutineOptions {
    std::string first_problem = "starting";  // stands until the first step has ended
    Duration first_retry = 100ms, longest_retry = 3s;
};

// One loop that brings something toward where it should be. A step looks at what is, does one thing, and ends with
// rest(), retry() or conclude(), at once or from a callback. Steps never overlap, and the first comes by itself.
// A routine must live for as long as its clock calls back.
class Routine {
public:
    explicit Routine(RoutineGroup& group, const RoutineOptions& options = {});
    virtual ~Routine() = default;
    Routine(const Routine&) = delete;
    Routine& operator=(const Routine&) = delete;

    // The next step comes within that time, or else once the one in progress has ended.
    void wake(Duration within = 0ms);

    // A problem keeps the unit from being ready. A finding shows in `why`.
    const Strings& problems() const { return problems_; }
    std::string problem() const { return join(problems_, "; "); }
    const Findings& findings() const { return findings_; }

protected:
    virtual void step() = 0;

    void rest(Duration delay = 1h, std::string problem = {});
    void rest(Duration delay, Strings problems);
    // Each retry in a row waits longer than the last.
    void retry(std::string problem);
    void retry(Strings problems);
    void conclude(const Result<>& outcome, Duration delay = 1h);

    // These report without ending the step.
    void set_problem(std::string problem);
    void set_problems(Strings problems);
    void set_findings(Findings findings);
    void set_warning(const char* code, const std::string& message);  // An empty message is none.

    Clock& clock() const { return group_.clock(); }

private:
    void schedule(Duration delay);

    RoutineGroup& group_;
    Strings problems_;
    Findings findings_;
    Backoff backoff_;
    Instant due_ = Instant::max(), woken_for_ = Instant::max();
    std::set<Instant> alarms_;
    bool stepping_ = false;
};

}  // namespace blackstart::kit
