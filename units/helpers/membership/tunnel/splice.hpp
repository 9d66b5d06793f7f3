#pragma once

#include <array>

#include "supervisor/base/text.hpp"
#include "units/helpers/membership/tunnel/lingering.hpp"

namespace blackstart::membership {

// Joins two connections. It reads from one only while the other keeps up, and ends when either has.
class Splice {
public:
    // `on_end` destroys it.
    Splice(io::Stream one, io::Stream other, Lingering& lingering, std::function<void()> on_end)
        : sides_{std::move(one), std::move(other)}, lingering_(lingering), on_end_(std::move(on_end)) {
        pass(sides_[0], sides_[1]);
        pass(sides_[1], sides_[0]);
    }
    Splice(const Splice&) = delete;
    Splice& operator=(const Splice&) = delete;

private:
    void pass(io::Stream& from, io::Stream& to) {
        const auto on_data = [this, &from, &to](std::string_view bytes) {
            if (is_ending_) return;
            to.write(bytes);
            from.pause(to.unsent() >= 64 * kibibyte);
        };
        const auto on_end = [this, &to](const Result<>&) {
            if (std::exchange(is_ending_, true)) return finish();
            if (to.unsent() == 0) part_from(to);
        };
        from.outlast_failed_writes();
        from.hand_over({.on_data = on_data,
                        .on_drained = [this, &from, &to] { is_ending_ ? part_from(from) : to.pause(false); },
                        .on_end = on_end});
    }

    void part_from(io::Stream& last) {
        lingering_.add(std::move(last));
        finish();
    }

    void finish() { std::function<void()>{std::move(on_end_)}(); }

    std::array<io::Stream, 2> sides_;
    Lingering& lingering_;
    std::function<void()> on_end_;
    bool is_ending_ = false;
};

}  // namespace blackstart::membership
