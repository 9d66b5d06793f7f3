#include "supervisor/runtime/chronicle.hpp"

#include "tests/unit/support/support.hpp"

namespace blackstart::testing {
namespace {

struct Night {
    Night() { chronicle.begin("first", false, {}, time); }

    // Returns how often the file was written.
    int pass(Duration span) {
        int writes = 0;
        for (const Instant end = now + span; now < end; now += 2s, time += 2s) {
            const auto before = read_file(file);
            chronicle.observe(rows, time, now);
            chronicle.save_when_due(now);
            writes += read_file(file) != before;
        }
        return writes;
    }

    ScratchFolder folder;
    Path file = folder / "history.json";
    Chronicle chronicle{{file, {{"proxy", "no-api"}}}};
    std::vector<UnitStatus> rows{{.name = "proxy", .state = State::running}};
    WallTime time{1'800'000'000s};
    Instant now{1h};
};

}  // namespace

TEST_CASE_FIXTURE(Night, "a quiet night and a short restart write nothing, and an outage has its two ends") {
    CHECK(pass(10s) == 1);
    rows[0].state = State::degraded;
    CHECK(pass(8s) == 0);
    rows[0].state = State::running;
    CHECK(pass(20min) == 0);
    rows[0].state = State::degraded;
    CHECK(pass(1min) == 1);
    rows[0].state = State::running;
    CHECK(pass(1min) == 1);
    const control::Event outage = must(control::load_history(file)).events.back();
    CHECK(outage.kind == "no-api");
    CHECK(outage.until - outage.time == 60);
}

TEST_CASE_FIXTURE(Night, "a power cut ends an outage at the last sign of life") {
    rows[0].state = State::starting;
    pass(1min);
    Chronicle next({file, {}});
    next.begin("second", false, time, time + 5h);
    REQUIRE(next.events().size() == 4);
    CHECK(next.events()[1].until == time.time_since_epoch() / 1s);
    CHECK(mentions(next.events()[2].text, "power cut"));
}

TEST_CASE_FIXTURE(Night, "a warning that flaps neither wears the disk nor pushes the boot out") {
    int writes = 0;
    for (int turn = 0; turn < 1000; ++turn) {
        rows[0].findings = turn % 2 == 0 ? Findings{{"flap", std::string(5000, 'x')}} : Findings{};
        writes += pass(2s);
    }
    CHECK(writes < 20);
    CHECK(chronicle.events().size() == control::History::most_events);
    CHECK(chronicle.events().front().kind == "boot");
    CHECK(must(read_file(file)).size() < 128 * kibibyte);
}

TEST_CASE("a history of a later release is left alone, and a torn one begins anew") {
    const ScratchFolder folder;
    for (const std::string content : {R"({"format": 2})", "{\"form"}) {
        must(write_file(folder / "history.json", content));
        Chronicle chronicle({folder / "history.json", {}});
        chronicle.begin("boot", false, {}, {});
        chronicle.save();
        CHECK((must(read_file(folder / "history.json")) == content) == mentions(content, "2"));
    }
}

}  // namespace blackstart::testing
