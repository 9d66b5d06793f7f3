#include "units/helpers/kit/routine.hpp"

#include <map>

#include "tests/unit/support/support.hpp"

namespace blackstart::testing {
namespace {

struct FakeClock : kit::Clock {
    Instant now() override { return time; }
    void after(Duration delay, std::function<void()> callback) override { alarms.emplace(time + delay, callback); }
    uint32_t random() override { return 1; }

    void pass(Duration span) {
        const Instant end = time + span;
        while (!alarms.empty() && alarms.begin()->first <= end) {
            const auto alarm = alarms.extract(alarms.begin());
            time = alarm.key();
            alarm.mapped()();
        }
        time = end;
    }

    Instant time{};
    std::multimap<Instant, std::function<void()>> alarms;
};

// Each step stays open until the test ends it.
struct OpenRoutine : kit::Routine {
    using Routine::rest;
    using Routine::retry;
    using Routine::Routine;
    using Routine::set_warning;
    void step() override { ++steps; }

    int steps = 0;
};

struct RoutineRig {
    FakeClock clock;
    kit::RoutineGroup group{clock};
    OpenRoutine routine{group};

    RoutineRig() { clock.pass(0ms); }
    int steps_within(Duration span) {
        routine.steps = 0;
        clock.pass(span);
        return routine.steps;
    }
};

}  // namespace

TEST_CASE_FIXTURE(RoutineRig, "a routine steps by itself, and then after its rest") {
    CHECK(routine.steps == 1);
    CHECK(routine.problem() == "starting");
    routine.rest(10s);
    CHECK(routine.problem() == "");
    CHECK(steps_within(9999ms) == 0);
    CHECK(steps_within(1ms) == 1);
}

TEST_CASE_FIXTURE(RoutineRig, "a wake during a step is not lost, and does not overlap it") {
    routine.wake();
    routine.wake();
    CHECK(steps_within(1h) == 0);
    routine.rest();
    CHECK(steps_within(0ms) == 1);
    routine.rest();
    CHECK(steps_within(59min) == 0);
}

TEST_CASE_FIXTURE(RoutineRig, "a burst of wakes gives one step, which later wakes do not put off") {
    routine.rest();
    routine.wake(100ms);
    CHECK(steps_within(60ms) == 0);
    routine.wake(100ms);
    CHECK(steps_within(40ms) == 1);
    routine.rest(10ms);
    routine.wake(100ms);
    CHECK(steps_within(10ms) == 1);
}

TEST_CASE_FIXTURE(RoutineRig, "retries slow down to a cap, and a rest starts them over") {
    for (int count = 0; count < 10; ++count) {
        routine.retry("away");
        CHECK(steps_within(3s) == 1);
    }
    routine.retry("away");
    CHECK(steps_within(2s) == 0);
    CHECK(steps_within(1s) == 1);
    routine.rest(0ms);
    clock.pass(0ms);
    routine.retry("away");
    CHECK(steps_within(100ms) == 1);
}

TEST_CASE_FIXTURE(RoutineRig, "a routine that is woken again and again keeps few alarms") {
    for (int count = 0; count < 1000; ++count) {
        routine.rest();
        routine.wake();
        clock.pass(1ms);
    }
    CHECK(clock.alarms.size() <= 1);
}

TEST_CASE_FIXTURE(RoutineRig, "a group tells each problem once, in order, and only of changes") {
    OpenRoutine second(group, {.first_problem = ""});
    int reports = 0;
    group.on_progress = [&] { ++reports; };
    clock.pass(0ms);
    second.rest(1h, Strings{"b", "", "a"});
    routine.rest(0ms, "a");
    clock.pass(0ms);
    routine.rest(1h, "a");
    CHECK(group.problems() == Strings{"a", "b"});
    CHECK(reports == 2);
    second.set_warning("age", "old");
    CHECK(group.findings() == Findings{{"age", "old"}});
    CHECK(reports == 3);
}

TEST_CASE_FIXTURE(RoutineRig, "a halted group starts no routine") {
    group.halt();
    OpenRoutine late(group);
    group.wake_all();
    clock.pass(1h);
    CHECK(late.steps == 0);
}

}  // namespace blackstart::testing
