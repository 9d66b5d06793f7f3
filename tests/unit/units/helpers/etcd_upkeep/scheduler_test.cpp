#include "units/helpers/etcd_upkeep/scheduler.hpp"

#include <random>

#include "tests/unit/support/snapshot_shelf.hpp"

namespace blackstart::testing {
namespace {

using namespace upkeep;

// A node with a snapshot at 00:00 and 12:00, which is switched on at 13:00.
struct Clockwork {
    Clockwork() { boot(); }

    void boot() {
        ::setenv("TZ", "UTC", 1);
        const Calendar calendar(passed, now);
        const auto save = [this](WallTime time) -> Result<Path> {
            ++tries;
            if (fault) return Failure(*fault);
            taken.push_back(time);
            return shelf.save("timed", time);
        };
        scheduler.emplace(shelf.config, must(CronSchedule::parse("0 */12 * * *")),
                          Scheduler::Callbacks{.save = save,
                                               .time = [this, calendar] { return calendar.read(clock(), now); },
                                               .now = [this] { return now; },
                                               .report = [this](const std::string& words) { problem = words; },
                                               .note = [](const std::string&) {}});
    }

    WallTime clock() const { return at_zero + std::chrono::floor<std::chrono::seconds>(now.time_since_epoch()); }
    void set_clock(WallTime time) { at_zero += time - clock(); }

    // Returns how many snapshots were taken meanwhile.
    size_t run(Duration span) {
        const size_t before = taken.size();
        for (const Instant end = now + span; now < end && scheduler;) {
            const Duration rest = scheduler->pass();
            if (rest <= 0ms) FAIL("it does not rest");
            now = std::min(now + rest, end);
        }
        return taken.size() - before;
    }

    void power_off_for(Duration span) {
        now += span;
        boot();
    }

    Path memory() const { return shelf.scratch / "data/server/db/snapshot-schedule.json"; }

    Shelf shelf;
    Instant now{};
    WallTime at_zero = christmas_noon + 1h, passed{};
    std::optional<Error> fault;
    std::optional<Scheduler> scheduler;
    std::vector<WallTime> taken;
    int tries = 0;
    std::string problem;
};

}  // namespace

TEST_CASE("snapshots are taken on the dot and pruned, with no write between") {
    Clockwork node;
    const Paths paths = node.shelf.config.paths();
    std::filesystem::remove_all(paths.server());
    CHECK(node.run(11h) == 0);
    CHECK(must(list_folder(node.shelf.scratch.path())) == std::vector{paths.data});
    CHECK(must(list_folder(paths.data)) == std::vector{paths.facts()});
    CHECK(node.run(25h) == 3);
    CHECK(node.shelf.files() == "timed-one-20261226T120000Z.db timed-one-20261227T000000Z.db");
}

TEST_CASE("a node that was off catches up once, after its boot, even if it never saw a due time") {
    Clockwork node;
    node.power_off_for(2h);
    CHECK(node.run(1h) == 0);
    node.power_off_for(7 * 24h);
    CHECK(node.run(Timetable::catch_up_delay) == 0);
    CHECK(node.run(1h) == 1);
    node.power_off_for(1min);
    CHECK(node.run(6h) == 0);
    CHECK(node.run(1h) == 1);
}

TEST_CASE("a step forward makes one snapshot, and a step back delays none") {
    Clockwork node;
    node.set_clock(christmas_noon + 20000 * 24h + 1h);
    CHECK(node.run(1h) == 1);
    node.set_clock(christmas_noon + 2h);
    SUBCASE("while it runs") {}
    SUBCASE("across a boot") {
        node.boot();
    }
    CHECK(node.run(10h + 5min) == 1);
    CHECK(node.run(12h) == 1);
    CHECK(node.taken.back() == christmas_noon + 24h);
}

TEST_CASE("in 1970 the schedule goes on from the stored time, and a corrected clock repeats nothing") {
    Clockwork node;
    node.passed = node.clock();
    node.set_clock(WallTime{});
    node.boot();
    CHECK(node.run(11h + 1min) == 1);
    CHECK(node.shelf.files() == "timed-one-20261226T000000Z.db");

    node.passed = christmas_noon + 11h + 30min;  // stored before that snapshot
    node.set_clock(WallTime{});
    node.boot();
    CHECK(node.run(1min) == 0);
    node.set_clock(christmas_noon + 12h + 10min);
    CHECK(node.run(20min) == 0);
}

TEST_CASE("however the clock jumps, no more than a period and two minutes pass without a snapshot") {
    std::minstd_rand random(7);
    Clockwork node;
    for (int round = 0; round < 12; ++round) {
        size_t taken = 0;
        for (int part = 0; part < 2; ++part) {
            node.set_clock(WallTime(std::chrono::seconds(random() % (round % 2 ? 100000 : 2000000000))));
            taken += node.run(6h + 1min);
        }
        CHECK((taken >= 1 && taken <= 4));
    }
}

TEST_CASE("a failure shows with its cause until a retry succeeds") {
    Clockwork node;
    node.fault = Error{"No space left on device", ENOSPC};
    CHECK(node.run(12h) == 0);
    CHECK(mentions(node.problem, "No space left on device"));
    CHECK(node.tries < 25);
    node.fault = Error{"refused", EHOSTDOWN};
    CHECK(node.run(1h) == 0);
    node.fault.reset();
    CHECK(node.run(4s) == 1);
    CHECK(node.problem == "");
}

TEST_CASE("a damaged memory starts the schedule anew, and one of a later format is left alone") {
    Clockwork node;
    for (const char* text : {"", "{", R"({"format":1,"served":"x"})", R"({"format":1,"served":9223372036854775807})"}) {
        must(write_file(node.memory(), text));
        node.boot();
        CHECK(node.run(12h) == 1);
    }
    must(write_file(node.memory(), R"({"format":2})"));
    node.boot();
    CHECK(node.run(12h) == 1);
    CHECK(must(read_file(node.memory())) == R"({"format":2})");
}

}  // namespace blackstart::testing
