#include <algorithm>
#include <map>
#include <optional>
#include <random>

#include "tests/unit/proxy/world.hpp"

namespace blackstart::proxy {
namespace {

// Two backends with a client each.
struct Pair : World {
    explicit Pair(const Balancer::Options& options = {}) : World(options) {
        start({backend(1), backend(2)});
        connect();
        connect();
        REQUIRE(machines[1].connections == 1);
    }
};

template <class T>
T draw(std::mt19937& random, std::initializer_list<T> choices) {
    return choices.begin()[random() % choices.size()];
}

}  // namespace

TEST_CASE("a silent host loses its connections within 2.1 s, whenever it goes and whatever else is up") {
    for (Duration phase = 0ms; phase < 2s; phase += 70ms) {
        for (const bool checks : {true, false}) {
            Pair world({.checks = checks});
            world.run(5s + phase);
            world.machines[1].mode = world.machines[2].mode = Mode::silent;
            world.run(2100ms);
            CHECK(world.machines[1].connections + world.machines[2].connections == 0);
            CHECK(world.problems() == "192.0.2.1:6443 timed out, 192.0.2.2:6443 timed out");
        }
    }
}

TEST_CASE("a break of 0.8 s costs nothing, though it swallows a probe") {
    int knocks = 0;
    for (Duration phase = 0ms; phase < 1s; phase += 10ms) {
        Pair world;
        world.run(2s + phase);
        world.machines[1].mode = Mode::silent;
        world.run(800ms);
        world.machines[1].mode = Mode::well;
        world.run(3s);
        CHECK(world.machines[1].connections == 1);
        CHECK(world.machines[2].knocks == 0);
        knocks += world.machines[1].knocks;
    }
    CHECK(knocks > 0);
}

TEST_CASE("a distant host gets longer, and one that owes no answer is never silent") {
    const auto time_to_verdict = [](Hearing hearing) {
        Silence silence;
        silence.heard(Instant());
        for (; hearing.quiet < 1h; hearing.quiet = silence.next_look() - Instant()) {
            if (silence.look(hearing, Instant() + hearing.quiet)) break;
        }
        return hearing.quiet;
    };
    CHECK(time_to_verdict({}) == 2050ms);
    CHECK(time_to_verdict({.round_trip = 800ms}) == 4350ms);
    CHECK(time_to_verdict({.round_trip = 60s}) < 10s);
    CHECK(time_to_verdict({.asked = false}) >= 1h);
}

TEST_CASE_FIXTURE(Pair, "a backend that fails for 10 s while another passes loses its connections") {
    Duration noticed_within = 2100ms;
    SUBCASE("unready") {
        machines[1].mode = Mode::unready;
    }
    SUBCASE("frozen") {
        machines[1].mode = Mode::frozen;
        noticed_within += 5s;  // It might be only slow, which is borne for 15 s.
    }
    run(10s);
    CHECK(machines[1].connections == 1);
    CHECK(connect() == 2);
    run(noticed_within);
    CHECK(machines[1].connections == 0);
    CHECK(machines[2].losses.empty());
}

TEST_CASE("errors that come late are borne for the tolerance, and nothing else is") {
    // The result is for how many whole seconds the backend keeps its client.
    const auto kept_for = [](Duration tolerance, Mode mode, Duration first_takes, Duration later_take) {
        Pair world({.tolerance = tolerance});
        World::Machine& machine = world.machines[1];
        for (const int checks = machine.checks; machine.checks == checks;) world.run(10ms);
        const Instant began = world.now;
        machine.mode = mode;
        machine.check_time = first_takes;
        world.run(first_takes + 100ms);
        machine.check_time = later_take;
        world.run(2min);
        return (machine.losses.at(0) - began) / 1s;
    };
    CHECK(kept_for(45s, Mode::unready, 9s, 9s) == 59);
    CHECK(kept_for(45s, Mode::unready, 9s, 10ms) == 13);
    CHECK(kept_for(45s, Mode::unready, 10ms, 10ms) == 10);
    CHECK(kept_for(45s, Mode::frozen, 9s, 9s) == 15);
    CHECK(kept_for(0s, Mode::unready, 14s, 14s) == 24);
    CHECK(kept_for(0s, Mode::unready, 14s, 10ms) == 24);
}

TEST_CASE("a backend that is borne takes no new client, and each pass gives it the whole tolerance again") {
    Pair world({.tolerance = 45s});
    world.machines[1].check_time = 9s;
    for (int round = 0; round < 3; ++round) {
        world.machines[1].mode = Mode::unready;
        world.run(35s);
        CHECK(world.balancer.find(1)->health.serves());
        CHECK(world.connect() == 2);
        world.machines[1].mode = Mode::well;
        world.run(10s);
    }
    CHECK(world.machines[1].connections == 1);
}

TEST_CASE_FIXTURE(Pair, "when all fail none loses, and the 10 s start with the first recovery") {
    machines[1].mode = machines[2].mode = Mode::unready;
    run(300s);
    machines[2].mode = Mode::well;
    run(10s);
    CHECK(machines[1].connections == 1);
    run(500ms);
    CHECK(machines[1].connections == 0);
}

TEST_CASE_FIXTURE(Pair, "a long pause of ours is not counted against a backend that had just failed") {
    machines[1].mode = Mode::unready;
    run(2100ms);
    REQUIRE(problems() == "192.0.2.1:6443 not ready");
    machines[1].mode = Mode::well;
    pause(60s);
    run(20s);
    CHECK(machines[1].connections == 1);
}

TEST_CASE_FIXTURE(Pair, "leaving the list ends a backend's connections, and a new rank does not") {
    start({backend(2, rank::fallback), backend(3)});
    CHECK(machines[1].connections == 0);
    CHECK(machines[2].connections == 1);
    CHECK(connect() == 3);
}

TEST_CASE("property: slow checks and pauses of ours never cost a working backend its connections") {
    for (uint32_t seed = 0; seed < 40; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        Pair world({.seed = seed});
        for (int step = 0; step < 20; ++step) {
            world.machines[draw(random, {1, 2})].check_time = Duration(random() % 9000);
            world.pause(draw<Duration>(random, {0ms, 0ms, 300ms, 2500ms, 15s}));
            world.run(Duration(random() % 6000));
        }
        CHECK(world.machines[1].connections == 1);
        CHECK(world.machines[2].connections == 1);
    }
}

TEST_CASE("property: after any history, clients find the best working backend and leave the broken ones") {
    for (uint32_t seed = 0; seed < 100; ++seed) {
        CAPTURE(seed);
        std::mt19937 random(seed);
        World world({.seed = seed});
        std::map<int, int> ranks;
        for (int step = 0; step < 25; ++step) {
            const int machine = draw(random, {1, 2, 3, 4});
            world.machines[machine].mode =
                draw(random, {Mode::well, Mode::well, Mode::unready, Mode::refusing, Mode::frozen, Mode::silent});
            ranks[machine] = draw(random, {0, 1, 1, 2, 3});
            if (random() % 5 == 0) ranks.erase(machine);
            BackendList list;
            for (const auto& [number, rank] : ranks) list.push_back(World::backend(number, rank));
            world.start(list);
            world.connect();
            world.run(Duration(random() % 2000));
        }
        world.run(25s);

        std::optional<int> best;
        for (const auto& [number, rank] : ranks) {
            if (world.machines[number].mode == Mode::well) best = std::min(rank, best.value_or(rank));
        }
        REQUIRE(world.balancer.any_passes() == best.has_value());
        for (const auto& [number, machine] : world.machines) {
            const bool broken = machine.mode == Mode::silent || (best && machine.mode != Mode::well);
            if (broken || !ranks.contains(number)) CHECK(machine.connections == 0);
        }
        if (!best) continue;
        const int chosen = world.connect();
        CHECK(world.machines[chosen].mode == Mode::well);
        CHECK(ranks[chosen] == *best);
    }
}

}  // namespace blackstart::proxy
