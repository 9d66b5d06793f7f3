#include "tests/unit/supervisor/engine/world.hpp"

using namespace blackstart;
using namespace blackstart::testing;

TEST_CASE("needs wait for readiness; after waits for nothing") {
    World world;
    world.behaviour["db"].probe = unwell;
    world.apply({plain("later", {}, {"db", "app"}), plain("app", {ready("db")}), probed("db")});
    world.pass(1s);
    CHECK(world.did("launch") == Strings{"launch db", "launch later"});
    CHECK(world.state("db") == "STARTING");
    CHECK(world.status("db").reason == "HTTP 500");
    CHECK(world.state("app") == "WAITING");
    CHECK(world.status("app").reason == "needs db");
    CHECK(world.status("app").causes == Strings{"db"});

    world.behaviour["db"].probe = {};
    world.pass(200ms);
    CHECK(world.state("app") == "RUNNING");
}

TEST_CASE("after and before order the spawning of units that can start together") {
    World world;
    Unit first = plain("first");
    first.before = {"base"};
    world.apply({plain("last", {}, {"middle"}), plain("middle", {ready("base")}), plain("base"), first});
    CHECK(world.did("launch") == Strings{"launch first", "launch base", "launch middle", "launch last"});
}

TEST_CASE("a unit waits for files and facts, and names who provides them") {
    World world;
    world.apply({plain("a", {file("/key", "maker", "make it"), missing_fact("an address", "finder")})});
    CHECK(world.status("a").reason == "needs /key, an address");
    CHECK(world.status("a").causes == Strings{"maker", "finder"});
    CHECK(world.status("a").advice == Strings{"make it"});

    world.apply({plain("a", {file("/key")})});
    world.pass(100ms);
    world.files.insert("/key");
    world.pass(20ms);
    CHECK(world.state("a") == "RUNNING");
}

TEST_CASE("a unit may be explained by others that it does not wait for") {
    World world;
    Unit front = probed("front");
    front.explained_by = {"absent", "well", "back"};
    world.behaviour["front"].probe = unwell;
    world.apply({front, plain("well"), plain("back", {missing_fact("a disk")})});
    CHECK(world.state("front") == "STARTING");
    CHECK(world.status("front").causes == Strings{"back"});
}

TEST_CASE("an obstacle is a reason to wait, and is tried again") {
    World world;
    world.behaviour["a"].obstacle = Obstacle{"needs the program a", "apt install a"};
    world.apply({plain("a"), plain("b", {}, {"a"})});
    world.pass(1h);
    CHECK(world.state("a") == "WAITING");
    CHECK(world.status("a").reason == "needs the program a");
    CHECK(world.status("a").advice == Strings{"apt install a"});
    CHECK(world.state("b") == "RUNNING");
    world.behaviour["a"].obstacle.reset();
    world.pass(500ms);
    CHECK(world.state("a") == "RUNNING");
    CHECK(world.status("a").restarts == 0);
}

TEST_CASE("backoff grows to its cap, has jitter and never gives up") {
    World world;
    world.behaviour["a"].exit = Exit{false, "exit status 1: boom"};
    world.apply({plain("a")});
    world.pass(2h);
    const auto starts = world.times_of("launch a");
    CHECK(starts.at(1) - starts.at(0) <= 110ms);
    CHECK(world.now - starts.back() <= Engine::longest_backoff + 10ms);
    std::set<Duration> late_gaps;
    for (size_t at = 10; at < starts.size(); ++at) late_gaps.insert(starts[at] - starts[at - 1]);
    CHECK(late_gaps.size() > 100);
    CHECK(*late_gaps.begin() >= 3s);
    CHECK(*late_gaps.rbegin() <= Engine::longest_backoff + 10ms);
    CHECK(world.status("a").restarts == static_cast<int>(starts.size()) - 1);
}

TEST_CASE("the first restart after a stable run is immediate, and the next is not") {
    World world;
    world.behaviour["a"].probe = unwell;
    world.apply({probed("a")});
    world.pass(10s);
    world.die("a");
    CHECK(world.state("a") == "STARTING");
    CHECK(mentions(world.status("a").reason, "last time: exit status 1: boom"));
    world.die("a");
    CHECK(world.state("a") == "BACKOFF");
    CHECK(world.status("a").reason == "exit status 1: boom");
}

TEST_CASE("a failing dependency stops nobody, and its return ends a backoff") {
    World world;
    world.behaviour["crashing"].exit = Exit{};
    world.apply({probed("db"), plain("steady", {ready("db")}), plain("crashing", {ready("db")})});
    world.pass(1min);
    const size_t starts = world.times_of("launch crashing").size();
    while (world.times_of("launch crashing").size() == starts) world.pass(1ms);
    world.pass(20ms);
    REQUIRE(world.state("crashing") == "BACKOFF");
    world.die("db");
    world.pass(10ms);
    CHECK(world.times_of("launch crashing").size() == starts + 2);
    CHECK(world.did("signal").empty());
    CHECK(world.status("steady").restarts == 0);
}

TEST_CASE("probes are quick at first, then slow down, and relax once they pass") {
    World world;
    Unit costly = probed("costly");
    costly.probe->check = ExecProbe{};
    world.behaviour["slow"].probe = world.behaviour["costly"].probe = unwell;
    const Instant began = world.now;
    world.apply({probed("slow"), probed("well"), costly});
    world.pass(1min);
    const auto last_gap = [&](const std::string& name) {
        const auto times = world.times_of("probe " + name);
        return times.back() - times.at(times.size() - 2);
    };
    CHECK(world.times_of("probe slow").at(1) - began <= 30ms);
    CHECK(last_gap("slow") == 500ms);
    CHECK(last_gap("costly") == 2s);
    CHECK(last_gap("well") == 5s);
}

TEST_CASE("a probe's tolerance bears errors that come late, and neither prompt ones nor silence") {
    const auto failures_until_degraded = [](Duration tolerance, const ProbeResult& failure, Duration takes) {
        World world;
        Unit unit = probed("a");
        unit.probe->tolerance = tolerance;
        world.apply({unit});
        world.pass(1s);
        world.behaviour["a"] = {.probe = failure, .probe_takes = takes};
        int failures = 0;
        world.observer = [&](const Action&) { failures += world.state("a") == "RUNNING" ? 1 : 0; };
        world.pass(1min);
        CHECK(world.state("a") == "DEGRADED");
        return failures;
    };
    CHECK(failures_until_degraded(40s, unwell, 9s) == 4);
    CHECK(failures_until_degraded(40s, unwell, 10ms) == 1);
    CHECK(failures_until_degraded(40s, {ProbeResult::Kind::silent, "timed out"}, 9s) == 1);
    CHECK(failures_until_degraded(0s, unwell, 9s) == 1);
}

TEST_CASE("news brings one probe at once, even where it comes during another") {
    World world;
    world.apply({probed("a")});
    world.pass(1s);
    world.observer = [&](const Action& action) {
        if (action.kind == Action::Kind::probe && world.did("probe").size() == 1) world.engine.has_news("a");
    };
    world.engine.has_news("a");
    world.settle();
    CHECK(world.did("probe").size() == 3);
    world.pass(4s);
    CHECK(world.did("probe").size() == 3);
}

TEST_CASE("only a minute of silence from a unit that was ready restarts it") {
    World world;
    Unit patient = probed("patient");
    patient.restart_when_silent = false;
    world.behaviour["never-ready"].probe = mute;
    world.apply({probed("hung"), probed("unwell"), probed("never-ready"), probed("fitful"), patient});
    world.pass(1s);
    world.behaviour["hung"].probe = world.behaviour["patient"].probe = world.behaviour["fitful"].probe = mute;
    world.behaviour["unwell"].probe = unwell;
    world.pass(50s);
    CHECK(world.state("hung") == "DEGRADED");
    world.behaviour["fitful"].probe = unwell;
    world.pass(1s);
    world.behaviour["fitful"].probe = mute;
    world.pass(9s);
    CHECK(world.did("signal").empty());
    world.pass(40s);
    CHECK(world.did("signal") == Strings{"signal hung 15"});
    CHECK(mentions(world.status("hung").reason, "no answer for 1m"));
}

TEST_CASE("a pause of the supervisor itself is not a unit's silence") {
    World world;
    world.apply({probed("a")});
    world.pass(1s);
    world.behaviour["a"].probe = mute;
    world.now += 1h;
    world.pass(10s);
    CHECK(world.did("signal").empty());
}

TEST_CASE("a one-shot is retried until it succeeds, and runs again only when changed or asked") {
    World world;
    Unit job = plain("job");
    job.one_shot = true;
    world.apply({job, plain("app", {ready("job")})});
    world.die("job");
    world.pass(1s);
    CHECK(world.state("job") == "STARTING");
    CHECK(world.state("app") == "WAITING");
    world.die("job", {true, ""});
    world.apply({job, plain("app", {ready("job")})});
    world.pass(1min);
    CHECK(world.state("job") == "EXITED");
    CHECK(world.did("launch") == Strings{"launch job", "launch job", "launch app"});

    job.revision = "2";
    world.apply({job, plain("app", {ready("job")})});
    CHECK(world.state("job") == "STARTING");
    world.die("job", {true, ""});
    world.engine.start("job");
    world.settle();
    CHECK(world.did("launch job").size() == 4);
}

TEST_CASE("a long chain costs a few looks at each unit") {
    constexpr size_t count = 3000;
    std::vector<Unit> units{plain("0")};
    for (size_t at = 1; at < count; ++at) {
        units.push_back(plain(std::to_string(at), {file("/there"), ready(std::to_string(at - 1))}));
    }
    std::reverse(units.begin(), units.end());
    World world;
    world.files.insert("/there");
    world.apply(units);
    CHECK(world.alive.size() == count);
    CHECK(world.file_checks <= 3 * count);
    world.engine.shut_down({}, world.now);
    world.pass(1ms);
    CHECK(world.engine.finished());
    CHECK(world.did("signal").back() == "signal 0 15");
}

TEST_CASE("advice for a failure is given only after that failure") {
    World world;
    Unit unit = plain("a");
    unit.advice_on_failure = {{"boom", "duck"}, {"bang", "run"}};
    world.apply({unit});
    CHECK(world.status("a").advice.empty());
    world.die("a");
    CHECK(world.status("a").advice == Strings{"duck", "read its log with `supervisorctl tail a`"});
}
