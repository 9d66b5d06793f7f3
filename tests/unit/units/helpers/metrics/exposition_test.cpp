#include "units/helpers/metrics/exposition.hpp"

#include "tests/unit/support/support.hpp"

namespace blackstart::testing {

TEST_CASE("a source that fails takes only its own metrics along") {
    const std::string text = metrics::exposition_of(
        {.supervisor = fail("no answer"),
         .proxies = {{"down", fail("refused")}, {"up", std::vector<proxy::BackendStatus>{{"[::1]:1", true, 3}}}},
         .certificates = {{.identity = Identity::node, .end = WallTime(1'900'000'001s)},
                          {.identity = Identity::admin, .fault = "empty"}}});
    for (const std::string line :
         {R"(source_up{source="supervisor"} 0)", R"(source_up{source="down"} 0)", R"(source_up{source="up"} 1)",
          R"(backend_connections{proxy="up",backend="[::1]:1"} 3)", R"(certificate_overdue{certificate="admin"} 1)",
          R"(certificate_expiry_timestamp_seconds{certificate="node"} 1900000001)"}) {
        CHECK_MESSAGE(mentions(text, "\nblackstart_" + line + "\n"), line);
    }
    CHECK_FALSE(mentions(text, R"(seconds{certificate="admin"})"));
    CHECK_FALSE(mentions(text, "blackstart_unit"));
    CHECK_FALSE(mentions(text, "snapshot"));
}

TEST_CASE("a row's name stays a label, and appears once") {
    const UnitStatus row{.name = "a\"\\\n\xff", .state = State::degraded};
    const std::string text = metrics::exposition_of({.supervisor = control::Reply{.units = {row, row}}});
    const std::string line = "blackstart_unit_ready{unit=\"a\\\"\\\\\\\\x0a\xef\xbf\xbd\"} 0\n";
    CHECK(mentions(text, line));
    CHECK(text.find(line) == text.rfind(line));
}

TEST_CASE("a snapshot from the future does not pass for a fresh one") {
    const WallTime now(1000h);
    const std::vector<upkeep::Snapshot> kept{{.taken = now - 9h}, {.taken = now - 1h}, {.taken = now + 99h}};
    CHECK(
        mentions(metrics::exposition_of({.now = now, .snapshots = kept}), "\nblackstart_snapshot_age_seconds 3600\n"));
}

}  // namespace blackstart::testing
