#pragma once

#include <bitset>
#include <string>
#include <string_view>

#include "supervisor/base/time.hpp"

namespace blackstart {

// A schedule as k3s takes it: five fields, a word such as @daily, or @every DURATION; perhaps after CRON_TZ=ZONE.
class CronSchedule {
public:
    // Refuses one that would never be due.
    static Result<CronSchedule> parse(std::string_view text);

    // Reckons in this process's time zone. A time that summer time skips is due an hour later.
    WallTime next_after(WallTime time) const;

    // The zone that the text asks for, if any.
    const std::string& zone() const { return zone_; }

    struct Field {
        std::bitset<60> values{};
        bool any = false;  // a bare * or ?
    };

private:
    Result<> read_fields(std::string_view text);
    bool falls_on(std::chrono::sys_days day) const;

    std::string zone_;
    std::chrono::seconds interval_{};  // of @every
    Field minutes_, hours_, days_, months_, weekdays_;
};

}  // namespace blackstart
