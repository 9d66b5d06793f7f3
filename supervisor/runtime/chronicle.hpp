#pragma once

#include <map>

#include "supervisor/control/history.hpp"
#include "supervisor/engine/status.hpp"

namespace blackstart {

// Keeps the history: it is told of starts, stops and repairs, and sees for itself what stays wrong.
class Chronicle {
public:
    struct Options {
        Path file{};                                        // with none, all is forgotten at the end
        std::map<std::string, std::string> outage_kinds{};  // of the units whose absence has a name of its own
    };

    explicit Chronicle(Options options) : options_(std::move(options)) {}

    // `last_seen` is the last sign of life of the run before, in case that never stopped.
    void begin(const std::string& boot, bool after_reexec, WallTime last_seen, WallTime time);
    void add(std::string_view kind, std::string_view text, WallTime time);
    void observe(const std::vector<UnitStatus>& rows, WallTime time, Instant now);
    void end(WallTime time);

    // Writes only after a change. While changes keep coming, it writes ever less often.
    void save_when_due(Instant now);
    void save();

    const std::vector<control::Event>& events() const { return history_.events; }

private:
    struct Trouble {
        Instant began{};
        std::optional<control::Event> recorded{};
    };

    void close(const control::Event* only, WallTime time);

    Options options_;
    control::History history_;
    std::map<std::string, Trouble> troubles_;
    bool unsaved_ = false;
    Duration pause_{};
    Instant saved_at_{};
};

}  // namespace blackstart
