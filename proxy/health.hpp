#pragma once

#include <optional>
#include <string>

#include "supervisor/base/result.hpp"
#include "supervisor/base/time.hpp"

namespace blackstart::proxy {

// Clients try backends in the order of these conditions.
enum class Condition {
    passing,
    unchecked,
    unwell,       // it answers, but wrongly
    unanswering,  // refused, timed out or silent
};

// A lack of descriptors or memory here says nothing about a backend.
bool is_our_shortage(const Error& error);

// One address's record of checks and failures.
class Health {
public:
    explicit Health(Instant now) : recorded_at_(now) {}

    Condition condition() const { return condition_; }
    bool passing() const { return condition_ == Condition::passing; }
    bool failing() const { return condition_ > Condition::unchecked; }
    // It passes, or has passed and is only late so far. New clients avoid one that is late, but it is not yet down.
    bool serves() const { return passing() || is_slow_; }
    const std::string& problem() const { return problem_; }
    Instant recorded_at() const { return recorded_at_; }

    void record(const Result<>& outcome, Instant now);
    // An error that comes late may only mean slow disks. Such errors are borne for `tolerance` in a row.
    void record_check(const Result<>& outcome, Duration tolerance, Instant now);

    // One check runs at a time. An overdue one counts as a failure but runs on, as a late pass is still a pass.
    void start_check(Instant now);
    void end_check(Instant now);
    Instant next_check(Duration interval) const;  // never, while one runs
    void note_delay(Instant now);                 // Call this from overdue_at() on.
    Instant overdue_at() const { return overdue_at_; }

    // Counts the time for which it has failed while another passed, and says when that is too long.
    bool outlasts_grace(bool another_passes, Instant now);
    Instant next_grace_count() const;

private:
    Condition condition_ = Condition::unchecked;
    std::string problem_ = "not checked yet";
    Instant recorded_at_;
    bool checking_ = false, is_overdue_ = false, is_slow_ = false;
    Instant doubted_since_{};  // when the first check after its last pass began
    Instant overdue_at_ = Instant::max();
    std::optional<Instant> checked_at_, grace_counted_at_;
    Duration grace_used_{};
};

}  // namespace blackstart::proxy
