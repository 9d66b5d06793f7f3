// What a unit may ask for whose second copy, anywhere, would do harm.
#include "tests/unit/supervisor/engine/world.hpp"

namespace blackstart::testing {
namespace {

struct Leading : World {
    Leading() {
        leader.stops_when_outdated = leader.preparation_must_succeed = true;
        leader.outlasts_needs = 10s;
        leader.before_start = leader.after_stop = {"/bin/lease"};
        behaviour["leader"].preparation_takes = 10ms;
        apply({probed("api"), leader});
        pass(1s);
        REQUIRE(state("leader") == "RUNNING");
    }

    Unit leader = probed("leader", {ready("api")});
};

}  // namespace

TEST_CASE_FIXTURE(Leading, "it stops once it has lacked a need for long, or at once where it has changed too") {
    behaviour["api"].probe = unwell;
    pass(9s);
    CHECK(state("leader") == "RUNNING");
    SUBCASE("it goes on lacking it") {
        pass(12s);
    }
    SUBCASE("it changes") {
        leader.revision = "2";
        CHECK_FALSE(engine.has_outdated_process());
        REQUIRE(engine.apply({probed("api"), leader}));
        CHECK(engine.has_outdated_process());
        pass(500ms);
    }
    CHECK_FALSE(engine.has_outdated_process());
    CHECK(state("leader") == "WAITING");
    CHECK(did("hook").empty());
}

TEST_CASE_FIXTURE(Leading, "what runs after its stop ends before what it needs stops, and before it starts again") {
    behaviour["leader"].hook_hangs = true;
    SUBCASE("a shutdown") {
        engine.shut_down({}, now);
        pass(5s);
        CHECK(state("api") == "RUNNING");
        pass(6s);
        CHECK(engine.finished());
    }
    SUBCASE("a start") {
        engine.stop("leader");
        pass(1s);
        engine.start("leader");
        pass(4s);
        CHECK(did("launch").size() == 2);
        pass(7s);
        CHECK(state("leader") == "RUNNING");
    }
    SUBCASE("a stop after a crash") {
        die("leader", {false, "exit status 1"});
        engine.stop("leader");
        pass(1s);
    }
    CHECK(did("hook") == Strings{"hook leader"});
}

TEST_CASE_FIXTURE(Leading, "it does not start where what runs before it is killed") {
    behaviour["leader"].preparation_takes = 1h;
    engine.restart("leader");
    pass(1s);
    die("leader", {false, "killed by SIGKILL"});
    CHECK(status("leader").reason == "what runs before it has failed: killed by SIGKILL");
    CHECK(did("launch").size() == 2);
}

}  // namespace blackstart::testing
