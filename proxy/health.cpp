#include "proxy/health.hpp"

#include <algorithm>
#include <cerrno>

namespace blackstart::proxy {
namespace {

constexpr Duration check_patience = 3s;
constexpr Duration slow_patience = 12s;  // after that; a read on a slow disk may take so long
constexpr Duration grace = 10s, grace_step = 1s;

Condition condition_after(const Result<>& outcome) {
    if (outcome) return Condition::passing;
    const int code = outcome.error().code;
    const bool tls_failed = code == EPROTO || code == EKEYREJECTED || code == EKEYEXPIRED;
    return code == 0 || tls_failed ? Condition::unwell : Condition::unanswering;
}

}  // namespace

bool is_our_shortage(const Error& error) {
    return error.code == EMFILE || error.code == ENFILE || error.code == ENOMEM || error.code == ENOBUFS;
}

void Health::record(const Result<>& outcome, Instant now) {
    condition_ = condition_after(outcome);
    recorded_at_ = now;
    is_slow_ = false;
    problem_ = outcome ? "" : outcome.error().message;
    if (outcome) grace_counted_at_.reset();
}

void Health::record_check(const Result<>& outcome, Duration tolerance, Instant now) {
    const bool is_late_error = is_slow_ && is_overdue_ && !outcome && outcome.error().code == 0;
    record(outcome, now);
    if (!is_late_error) return;
    is_slow_ = now < doubted_since_ + tolerance;
    // An apiserver repeats this answer to all who ask. Their grace begins only now, so ours does too.
    if (!is_slow_) grace_counted_at_.reset();
}

void Health::start_check(Instant now) {
    if (passing()) doubted_since_ = now;
    checking_ = true;
    is_overdue_ = false;
    overdue_at_ = now + check_patience;
}

void Health::end_check(Instant now) {
    checking_ = false;
    overdue_at_ = Instant::max();
    checked_at_ = now;
}

Instant Health::next_check(Duration interval) const {
    if (checking_) return Instant::max();
    return checked_at_ ? *checked_at_ + interval : Instant::min();
}

void Health::note_delay(Instant now) {
    const bool may_be_slow = serves() && !is_overdue_;
    record(Failure(Error{"timed out", ETIMEDOUT}), now);
    is_overdue_ = true;
    is_slow_ = may_be_slow;
    overdue_at_ = may_be_slow ? now + slow_patience : Instant::max();
}

bool Health::outlasts_grace(bool another_passes, Instant now) {
    if (!failing() || !another_passes) {
        grace_counted_at_.reset();
        return false;
    }
    // A longer gap was a pause of ours, in which the backend had no chance to pass.
    grace_used_ = grace_counted_at_ ? grace_used_ + std::min(now - *grace_counted_at_, 2 * grace_step) : 0ms;
    grace_counted_at_ = now;
    return grace_used_ >= grace && !is_slow_;
}

Instant Health::next_grace_count() const {
    if (!grace_counted_at_ || grace_used_ >= grace) return Instant::max();
    return *grace_counted_at_ + std::min(grace_step, grace - grace_used_);
}

}  // namespace blackstart::proxy
