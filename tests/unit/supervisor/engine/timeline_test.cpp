#include "tests/unit/supervisor/engine/world.hpp"

namespace blackstart::testing {
namespace {

// Has each unit's probe pass from that time on.
void become_ready(World& world, const std::vector<Unit>& units, const std::map<Duration, std::string>& times) {
    for (const auto& timed : times) world.behaviour[timed.second].probe = unwell;
    const Instant began = world.now;
    world.apply(units);
    for (const auto& timed : times) {
        world.pass(began + timed.first - world.now);
        world.behaviour[timed.second].probe = {};
    }
    world.pass(1s);
}

}  // namespace

TEST_CASE("the critical path goes through the need that was met last, in whatever order they are listed") {
    for (const auto& needs : {std::vector{ready("slow"), ready("quick")}, std::vector{ready("quick"), ready("slow")}}) {
        World world;
        become_ready(world, {probed("quick"), probed("slow"), probed("aside"), probed("app", needs)},
                     {{1s, "quick"}, {3s, "slow"}, {4s, "aside"}, {6s, "app"}});
        CHECK(world.engine.timeline().critical_path() == Strings{"slow", "app"});
    }
}

TEST_CASE("a unit with no probe that dies at once has not been ready") {
    World world;
    world.behaviour["quitter"].exit = Exit{false, "exit status 1"};
    world.behaviour["quitter"].lives = 10ms;
    world.apply({plain("quitter")});
    world.pass(50ms);
    const Lane& lane = world.engine.timeline().lanes.at("quitter");
    CHECK_FALSE(lane.ready_at());
    CHECK(lane.stages.back().state == State::backoff);
}

TEST_CASE("the critical path goes through the provider of a fact") {
    World world;
    world.apply({probed("maker"), probed("user", {missing_fact("a key", "maker")})});
    world.pass(2s);
    world.apply({probed("maker"), probed("user")});
    world.pass(1s);
    CHECK(world.engine.timeline().critical_path() == Strings{"maker", "user"});
}

TEST_CASE("a unit that explains another is on the path only if it was ready late in that start") {
    for (const bool late : {false, true}) {
        World world;
        Unit front = probed("front");
        front.explained_by = {"back", "absent"};
        become_ready(world, {probed("back"), front}, {{late ? 9s : 1s, "back"}, {10s, "front"}});
        CHECK(world.engine.timeline().critical_path() == (late ? Strings{"back", "front"} : Strings{"front"}));
    }
}

TEST_CASE("a crash loop takes bounded room, and what follows the boot changes only the time to ready") {
    World world;
    const Instant began = world.now;
    world.behaviour["a"] = {.probe = unwell, .exit = Exit{false, "boom"}};
    world.apply({probed("a")});
    world.pass(10min);
    world.behaviour["a"] = {};
    world.pass(10s);
    const Lane booted = world.engine.timeline().lanes.at("a");
    CHECK(booted.stages.size() == Lane::stage_limit);
    CHECK(booted.first_start() == began);
    CHECK(booted.ready_at() >= began + 10min);
    CHECK(booted.time_to_ready == 10ms);

    world.behaviour["a"].probe = unwell;
    world.die("a");
    world.pass(3s);
    world.behaviour["a"].probe = {};
    world.apply({probed("a"), probed("added")});
    world.pass(1s);
    const Timeline& timeline = world.engine.timeline();
    CHECK(timeline.lanes.at("a").ready_at() == booted.ready_at());
    CHECK(timeline.lanes.at("a").time_to_ready >= 3s);
    CHECK(timeline.lanes.at("added").late);
    CHECK(timeline.critical_path() == Strings{"a"});
}

}  // namespace blackstart::testing
