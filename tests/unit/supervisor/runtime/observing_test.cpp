// `timeline`, `history` and `report`, from a real supervisor.
#include "tests/unit/supervisor/runtime/rig.hpp"

namespace blackstart::testing {

TEST_CASE_FIXTURE(Rig, "the timeline lasts through reexec") {
    unit("db", {"hang"}, "probe: {file: " + path("ready") + "}");
    unit("app", {"hang"}, "needs: [db]");
    boot();
    await("app", State::waiting);
    CHECK(mentions(ctl("timeline").output, "Critical path: none yet\nNot yet ready after "));
    must(write_file(path("ready"), ""));
    REQUIRE(ctl("wait").status == 0);
    const Ran before = ctl("timeline");
    CHECK(mentions(before.output, "Critical path: db > app\n"));
    REQUIRE(ctl("reexec").status == 0);
    CHECK(ctl("timeline") == before);
    CHECK(ctl("timeline --svg").output.starts_with("<svg "));
}

TEST_CASE_FIXTURE(Rig, "the history tells a clean stop from an unclean one, and outlasts both") {
    unit("app");
    boot();
    await_start("app");
    REQUIRE(ctl("reexec").status == 0);
    ctl("signal KILL app");
    await_start("app", 2);
    eventually([&] { return mentions(read_file(path("log/history.json")).value_or(""), "app: killed by SIGKILL"); });
    crash();
    boot();
    ctl("shutdown");
    REQUIRE(await_exit() == 0);
    boot();
    Strings kinds;
    const Json history = must(parse_json(ctl("history --json").output));
    for (const Json& event : history["events"]) kinds.push_back(event["kind"]);
    CHECK(join(kinds, " ") == "boot reexec crash unclean-stop boot stop boot");
    CHECK(mentions(ctl("maintail -9999").output, "app: BACKOFF, killed by SIGKILL"));
}

TEST_CASE_FIXTURE(Rig, "a report is a tar file without what a unit let slip, and replaces nothing") {
    unit("app", {"say=uses hunter2 with 4711 and handed-down in Paris, 1 time", "hang"},
         "environment: {WIFI_PSK: hunter2, PIN: 4711, DEBUG: 1}");
    ::setenv("INHERITED", "handed-down", 1);
    boot();
    ::unsetenv("INHERITED");
    eventually([&] { return mentions(ctl("tail app").output, "hunter2"); });
    const std::string file = path("report.tar");
    CHECK(ctl("report " + file) == Ran{0, file + "\n"});
    CHECK(execute({"/bin/tar", "-xOf", file, "blackstart-report/logs/app.log"}) ==
          Ran{0, "uses [withheld] with [withheld] and [withheld] in Paris, 1 time\n"});
    const std::string first = must(read_file(file));
    CHECK(ctl("report " + file) == Ran{1, "supervisorctl: " + file + ": File exists\n"});
    CHECK(must(read_file(file)) == first);
}

}  // namespace blackstart::testing
