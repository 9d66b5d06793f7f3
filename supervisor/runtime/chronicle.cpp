#include "supervisor/runtime/chronicle.hpp"

#include <algorithm>

#include "supervisor/base/log.hpp"
#include "supervisor/base/version.hpp"
#include "supervisor/control/diagnosis.hpp"

namespace blackstart {
namespace {

// An ordinary boot or restart is over sooner than these.
constexpr Duration worth_an_outage = 10s, worth_an_event = 30s;
constexpr Duration repeat_span = 10min;
constexpr Duration first_pause = 1s, longest_pause = 5min;

}  // namespace

void Chronicle::begin(const std::string& boot, bool after_reexec, WallTime last_seen, WallTime time) {
    if (auto loaded = control::load_history(options_.file)) {
        history_ = std::move(*loaded);
    } else {
        log::warning("{}", loaded.error().message);
        options_.file.clear();
    }
    const std::string earlier = std::exchange(history_.running_in, boot);
    for (const control::Event& event : history_.events)
        last_seen = std::max(last_seen, WallTime(std::chrono::seconds(event.time)));
    close(nullptr, earlier == boot ? time : last_seen);
    if (!earlier.empty() && !after_reexec) {
        history_.add(last_seen, "unclean-stop",
                     earlier == boot ? "the supervisor died after this, and the host ran on"
                                     : "the last sign of life before a power cut, a reset or a crash of the host");
    }
    history_.add(time, after_reexec ? "reexec" : "boot", fmt::format("blackstart {} started", version()));
    unsaved_ = true;
}

void Chronicle::add(std::string_view kind, std::string_view text, WallTime time) {
    const control::Event fresh = control::History{}.add(time, kind, text);
    const auto is_repeated = [&](const control::Event& event) {
        return event.kind == fresh.kind && event.text == fresh.text && event.time <= fresh.time &&
               event.time > fresh.time - repeat_span / 1s;
    };
    if (std::any_of(history_.events.begin(), history_.events.end(), is_repeated)) return;
    history_.add(time, kind, text);
    unsaved_ = true;
}

void Chronicle::observe(const std::vector<UnitStatus>& rows, WallTime time, Instant now) {
    std::map<std::string, Trouble> before = std::exchange(troubles_, {});
    const auto see = [&](const std::string& key, std::string_view kind, const std::string& text, Duration patience) {
        auto known = before.extract(key);
        Trouble& trouble = troubles_.try_emplace(key, known ? known.mapped() : Trouble{now}).first->second;
        if (trouble.recorded || now - trouble.began < patience) return;
        control::Event& event = history_.add(time - (now - trouble.began) / 1s * 1s, kind, text);
        event.is_open = true;
        trouble.recorded = event;
        unsaved_ = true;
    };
    for (const UnitStatus& row : rows) {
        if (is_ready(row.state)) continue;
        const auto named = options_.outage_kinds.find(row.name);
        if (named != options_.outage_kinds.end()) {
            see(row.name, named->second, control::state_line(row), worth_an_outage);
        } else if (row.causes.empty()) {
            see(row.name, "not-ready", control::state_line(row), worth_an_event);
        }
    }
    for (const control::UnitFinding& found : control::findings_of(rows)) {
        const Finding& finding = found.finding;
        if (!finding.is_note)
            see(fmt::format("{} {} {}", found.unit, finding.code, finding.subject), "warning", finding.message, 0s);
    }
    for (const auto& ended : before) {
        if (ended.second.recorded) close(&*ended.second.recorded, time);
    }
}

void Chronicle::close(const control::Event* only, WallTime time) {
    for (control::Event& event : history_.events) {
        if (!event.is_open || (only && (event.time != only->time || event.text != only->text))) continue;
        event.is_open = false;
        event.until = time.time_since_epoch() / 1s;
        unsaved_ = true;
    }
}

void Chronicle::end(WallTime time) {
    close(nullptr, time);
    history_.add(time, "stop", "blackstart stopped its units");
    history_.running_in.clear();
    unsaved_ = true;
    save();
}

void Chronicle::save_when_due(Instant now) {
    if (!unsaved_ || now - saved_at_ < pause_) return;
    pause_ = now - saved_at_ > 2 * longest_pause ? first_pause : std::clamp(2 * pause_, first_pause, longest_pause);
    saved_at_ = now;
    save();
}

// A full disk is told of elsewhere, and the events wait in memory.
void Chronicle::save() {
    if (unsaved_) unsaved_ = !options_.file.empty() && !control::store_history(options_.file, history_);
}

}  // namespace blackstart
