#include <cstdio>

#include "supervisor/base/text.hpp"
#include "tests/simulation/story.hpp"

namespace blackstart::simulation {
namespace {

constexpr uint32_t replayed_every = 100;

int replay(uint32_t seed) {
    const Ending ending = play(seed, true);
    fmt::print("{}", ending.trace);
    return ending.violation.empty() ? 0 : 1;
}

std::string check(uint32_t seed, Tally& totals) {
    const Ending ending = play(seed, false);
    for (const auto& [what, count] : ending.tally) totals[what] += count;
    if (!ending.violation.empty() || seed % replayed_every != 1) return ending.violation;
    const Ending traced = play(seed, true);
    return traced.tally == ending.tally && traced.trace == play(seed, true).trace ? "" : "it does not replay";
}

int run_range(uint32_t first, uint32_t last) {
    Tally totals;
    size_t failures = 0;
    for (uint64_t seed = first; seed <= last; ++seed) {
        const std::string violation = check(seed, totals);
        if (violation.empty()) continue;
        ++failures;
        fmt::print("seed {}: {}\n", seed, violation);
        std::fflush(stdout);
    }
    for (const auto& [what, count] : totals) fmt::print("{:10} {}\n", count, what);
    fmt::print("seeds {} to {}: {} failed\n", first, last, failures);
    return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace blackstart::simulation

int main(int count, char** words) {
    using namespace blackstart;
    const auto first = parse_integer<uint32_t>(count > 1 ? words[1] : "");
    const auto last = parse_integer<uint32_t>(count > 2 ? words[2] : "");
    if (count == 2 && first) return simulation::replay(*first);
    if (count == 3 && first && last && *first <= *last) return simulation::run_range(*first, *last);
    fmt::print(stderr,
               "Usage: simulation_test FIRST LAST   checks those seeds\n"
               "       simulation_test SEED         replays one, and prints its trace\n");
    return 2;
}
