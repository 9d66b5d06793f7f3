// A unit's before_start. While it runs it is the unit's process, so it is stopped, recorded and adopted like any other.
#include "supervisor/engine/digest.hpp"
#include "supervisor/engine/engine.hpp"

namespace blackstart {

// A run counts only for the definition that it was made for.
bool Engine::must_prepare(const Entry& entry) {
    if (entry.unit.before_start.empty()) return false;
    return !entry.prepared || entry.launched_digest != preparation_digest(entry.unit);
}

void Engine::preparing(const std::string& name, int pid, Instant now) {
    Entry* entry = touch(name);
    if (!entry || entry->process) return;
    entry->process = Process{.pid = pid, .preparing = true};
    entry->launched_digest = preparation_digest(entry->unit);
    entry->started = now;
    entry->obstacle.reset();
    ++processes_;
    change(*entry, State::starting, preparing_reason(*entry), now);
}

void Engine::preparation_skipped(const std::string& name) {
    Entry* entry = touch(name);
    if (!entry || entry->process) return;
    entry->launched_digest = preparation_digest(entry->unit);
    entry->prepared = true;
}

// A new plan does not cut it short: its own work may be what changed the plan.
void Engine::step_preparing(Entry& entry, Instant now) {
    const Instant limit = entry.started + longest_preparation;
    if (now < limit) return wake(entry, limit);
    entry.process->crashed = true;
    begin_stop(entry, fmt::format("what runs before it has not ended in {}", format_duration(longest_preparation)),
               now);
}

std::string Engine::preparing_reason(const Entry& entry) {
    Strings words;
    for (const std::string& word : entry.unit.before_start) {
        if (word.starts_with('-')) break;
        words.push_back(words.empty() ? Path(word).filename().string() : word);
    }
    return fmt::format("waits for {} to end, for at most {}",
                       words.empty() ? "what runs before it" : "`" + join(words, " ") + "`",
                       format_duration(longest_preparation));
}

}  // namespace blackstart
