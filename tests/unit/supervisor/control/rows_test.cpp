#include "supervisor/control/rows.hpp"

#include "supervisor/base/json.hpp"
#include "supervisor/control/diagnosis.hpp"
#include "tests/unit/support/support.hpp"

using namespace blackstart;
using namespace blackstart::control;
using namespace blackstart::testing;

namespace {

std::vector<UnitStatus> outage() {
    return {
        {.name = "containerd", .state = State::running, .pid = 41, .uptime = 130s},
        {.name = "coredns", .state = State::waiting, .reason = "needs proxy", .causes = {"proxy"}},
        {.name = "kube-proxy", .state = State::waiting, .reason = "needs proxy", .causes = {"proxy", "containerd"}},
        {.name = "proxy", .state = State::starting, .pid = 7, .reason = "no apiserver", .advice = {"start one"}},
    };
}

}  // namespace

TEST_CASE("status has supervisord's columns") {
    CHECK(status_table(outage(), false) ==
          "containerd                       RUNNING   pid 41, uptime 0:02:10\n"
          "coredns                          WAITING   needs proxy\n"
          "kube-proxy                       WAITING   needs proxy\n"
          "proxy                            STARTING  no apiserver\n");
    CHECK(mentions(status_table(outage(), true), "\x1b[32mRUNNING  \x1b[0m pid 41"));
    CHECK(format_uptime(24h + 61s) == "1 day, 0:01:01");
    CHECK(format_uptime(71h) == "2 days, 23:00:00");
}

TEST_CASE("status --json has the promised fields") {
    const Json json = must(parse_json(status_json("node-1", outage())));
    CHECK(json["node"] == "node-1");
    CHECK(json["units"][0]["pid"] == 41);
    CHECK(to_text(json["units"][1]) ==
          R"({"name":"coredns","pid":null,"reason":"needs proxy","restarts":0,"state":"WAITING"})");
}

TEST_CASE("why follows each chain to its root, and tells a root once") {
    CHECK(explain_why(outage(), {}, false) ==
          "coredns is WAITING: needs proxy\n"
          "  proxy is STARTING: no apiserver\n"
          "    -> start one\n"
          "kube-proxy is WAITING: needs proxy\n"
          "  proxy is STARTING (see above)\n");
    CHECK(explain_why(outage(), {"containerd"}, false) == "containerd is RUNNING: pid 41, uptime 0:02:10\n");
    CHECK(explain_why({outage().front()}, {}, false) == "Every unit is ready.\n");
    CHECK(status_summary(outage()) == "1 of 4 running; proxy: no apiserver");
}

TEST_CASE("why ends where units provide for each other") {
    const std::vector<UnitStatus> rows{{.name = "a", .reason = "x", .causes = {"b", "absent"}},
                                       {.name = "b", .reason = "y", .causes = {"a"}}};
    CHECK(explain_why(rows, {}, false) == "a is WAITING: x\n  b is WAITING: y\n    a is WAITING (see above)\n");
}

TEST_CASE("a child's words cannot steer the terminal or add a row") {
    const std::vector<UnitStatus> rows{{.name = "a", .reason = "\x1b[2J\nb RUNNING \xc2\x9b", .advice = {"\x1b"}}};
    for (const std::string& text :
         {status_table(rows, false), explain_why(rows, {}, false), status_summary(rows), status_json("n", rows)}) {
        CHECK_FALSE(mentions(text, "\x1b"));
        CHECK_FALSE(mentions(text, "\xc2\x9b"));
        CHECK_FALSE(mentions(text, "\nb"));
    }
}

TEST_CASE("why shows the findings of a unit that is not ready too, and a subject once") {
    std::vector<UnitStatus> rows = outage();
    rows[0].findings = {note("old", "it is old"), {"away", "b is off", "switch it on", "node/b"}};
    rows[3].findings = {{"unready", "b is not Ready", "", "node/b"}, {"port", "a port is taken"}};
    CHECK(explain_why(rows, {}, false)
              .ends_with("warning: b is off [away]\n  -> switch it on\nwarning: proxy: a port is taken [port]\n"
                         "note: it is old [old]\n"));
    const Json json = must(parse_json(why_json("n", rows, {})));
    CHECK(json["units"][1]["code"] == "unit-starting");
    CHECK(json["warnings"].size() == 2);
    CHECK(json["notes"][0]["code"] == "old");
    CHECK_FALSE(mentions(explain_why({rows[0]}, {}, false), "Every unit is ready"));
    rows[0].findings.pop_back();
    CHECK(explain_why({rows[0]}, {}, false) == "Every unit is ready.\nnote: it is old [old]\n");
}

TEST_CASE("a flood of findings is cut short, and hides no other kind") {
    Findings flood;
    for (int number = 0; number < 5000; ++number)
        flood.push_back({fmt::format("kind{}", number % 6), fmt::format("{}\x1b{:x>9000}", number, "")});
    flood.push_back({"rare", "the last"});
    const Findings kept = bounded(flood);
    CHECK(kept.size() == 33);
    CHECK(kept.back().message == "the last");
    CHECK(kept[31].message.ends_with("(and 828 more of this kind)"));
    CHECK(to_text(kept).size() < 100'000);
    CHECK_FALSE(mentions(kept.front().message, "\x1b"));
}
