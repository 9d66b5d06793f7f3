// supervise() under a planner, and as PID 1.
#include <algorithm>
#include <csignal>

#include "tests/unit/supervisor/runtime/rig.hpp"

namespace blackstart::testing {

TEST_CASE_FIXTURE(Rig, "a unit waits for its fact and its program, and why leads to them") {
    settings(
        {{{"name", "a"}, {"command", puppet("a")}, {"needs_fact", "address"}},
         {{"name", "finder"}, {"command", {path("finder")}}, {"bootstrap", {"hang"}}, {"install_advice", "get it"}}});
    boot_node();
    CHECK(ctl("why") == Ran{3, "a is WAITING: needs address\n  -> plug it in\n  finder is WAITING: needs the program " +
                                   path("finder") + ", which does not exist; get it\n"});
    std::filesystem::create_symlink(PUPPET, path("finder"));
    must(write_file(path("facts/address"), ""));
    CHECK(ctl("wait").status == 0);
    CHECK(must(read_file(fmt::format("/proc/{}/cmdline", row("finder").pid))).ends_with(std::string("hang\0", 5)));
}

TEST_CASE_FIXTURE(Rig, "a file that cannot be written is a reason, and is tried again") {
    const auto describe = [&](const std::string& content) {
        settings({{{"name", "a"}, {"command", puppet("a")}, {"file", path("out/fixed")}, {"content", content}},
                  {{"name", "b"}, {"command", puppet("b")}, {"live_file", path("live/file")}, {"content", content}}});
    };
    describe("one");
    must(write_file(path("out"), "in the way"));
    boot_node();
    CHECK(mentions(await("a", State::waiting).reason, "cannot write its file: " + path("out/fixed")));
    std::filesystem::remove(path("out"));
    await_start("a");
    CHECK(must(read_file(path("out/fixed"))) == "one");

    std::filesystem::remove_all(path("live"));
    must(write_file(path("live"), "in the way"));
    describe("two");
    CHECK(ctl("update") == Ran{0, "a: stopped\na: updated process group\n"});
    CHECK(mentions(row("generated-files").reason, "b: cannot write its file"));
    std::filesystem::remove(path("live"));
    CHECK(ctl("wait").status == 0);
    CHECK(must(read_file(path("live/file"))) == "two");
    CHECK(row("a").restarts == 1);
    CHECK(row("b").restarts == 0);
}

TEST_CASE_FIXTURE(Rig, "before_start outlasts a reexec, writes to the unit's log, and may fail") {
    settings({{{"name", "a"}, {"command", puppet("a")}, {"first", puppet("first")}},
              {{"name", "b"}, {"command", puppet("b")}, {"first", {"env"}}},
              {{"name", "c"}, {"command", puppet("c")}, {"first", {path("absent")}}}});
    boot_node();
    const pid_t first = await_start("first");
    CHECK(ctl("wait b c").status == 0);
    const std::string variables = must(read_file(path("log/b.log")));
    CHECK(mentions(variables, "PATH="));
    CHECK(std::count(variables.begin(), variables.end(), '\n') <= 2);
    CHECK(ctl("reexec").status == 0);
    CHECK(row("a").reason.starts_with("waits for `"));
    CHECK(starts("a").empty());
    ::kill(first, SIGKILL);
    CHECK(await("a", State::running).restarts == 0);
    CHECK(starts("first").size() == 1);
    CHECK(mentions(console(), "a: before its start: killed by SIGKILL"));
    CHECK(mentions(console(), "c: before its start: needs the program"));
}

TEST_CASE_FIXTURE(Rig, "the check before a reexec learns that a secret is set, and no more") {
    settings({{{"name", "a"}, {"command", puppet("a")}}});
    ::setenv("RIG_SECRET", "hunter2", 1);
    boot_node();
    ::unsetenv("RIG_SECRET");
    CHECK(ctl("reexec").status == 0);
    CHECK(must(read_file(path("secret-seen"))) == "a-secret-that-is-withheld");
    CHECK(mentions(must(read_file(fmt::format("/proc/{}/environ", supervisor))), "RIG_SECRET=hunter2"));
}

TEST_CASE_FIXTURE(Rig, "a node leaves out faulty unit files, and orders the others among its own") {
    settings({{{"name", "built-in"}, {"command", puppet("built-in")}}});
    unit("early", {"hang"}, "before: [built-in]");
    unit("late", {"hang"}, "needs: [built-in]");
    unit("built-in");
    unit("lost", {"hang"}, "after: [nope]");
    unit("typo", {"hang"}, "neds: [late]");
    boot_node();
    await("late", State::running);
    CHECK(console().find("early: STARTING") < console().find("built-in: STARTING"));
    CHECK(await("lost", State::degraded).reason == "left out: lost is after nope, but there is no such unit");
    CHECK(mentions(await("typo", State::degraded).reason, "typo.yaml:2"));
    CHECK(mentions(await("built-in.yaml", State::degraded).reason, "already a unit named built-in"));
    CHECK(ctl("status").status == 3);
    CHECK(ctl("start lost").status == 1);
}

TEST_CASE_FIXTURE(Rig, "with no usable settings, the operator's units still run") {
    unit("dhcp", {"hang"}, "before: [built-in]");
    unit("late", {"hang"}, "needs: [built-in]");
    boot_node();
    await("dhcp", State::running);
    CHECK(mentions(ctl("why late").output, "late is WAITING: needs built-in\n  settings is DEGRADED: "));
    settings({{{"name", "built-in"}, {"command", puppet("built-in")}}});
    CHECK(ctl("update").status == 0);
    CHECK(ctl("wait").status == 0);
    CHECK(row("dhcp").restarts == 0);
}

TEST_CASE_FIXTURE(Rig, "as PID 1 it reaps orphans, survives reexec, and runs the hook before it stops") {
    settings({{{"name", "store"}, {"command", puppet("store")}},
              {{"name", "runtime"},
               {"command", puppet("runtime", {"daemon=" + path("shim.pids"), "hang"})},
               {"after", {"store"}},
               {"hook", puppet("hook", {"exit=0"})}}});
    unit("litter", {"child=" + path("orphan.pids"), "exit=0"}, "one-shot: true");
    boot({"contain", folder.path()});
    if (!is_alive(supervisor)) {
        CHECK(await_exit() == 77);
        MESSAGE("not run: making a PID namespace takes root");
        return;
    }
    eventually([&] { return path_exists(path("init")); });
    const pid_t init = noted_pids(path("init")).at(0), runtime = await_start("runtime");
    await("litter", State::exited);
    CHECK(ctl("reexec").output.ends_with("as pid 1\n"));
    CHECK(row("runtime").pid == runtime);

    const pid_t orphan = await_start("orphan");
    const std::string inside = fmt::format("/proc/{}/root/proc/", init);
    REQUIRE(path_exists(inside + std::to_string(orphan)));
    execute({"nsenter", "--pid", "--target", std::to_string(init), "sh", "-c", fmt::format("kill -9 {}", orphan)});
    eventually([&] { return !path_exists(inside + std::to_string(orphan)); });

    CHECK(starts("hook").empty());
    ::kill(init, SIGRTMIN + 3);
    CHECK(await_exit() == 0);
    CHECK(starts("hook").size() == 1);
    CHECK(console().find("runtime: STOPPED") < console().find("store: STOPPING"));
}

}  // namespace blackstart::testing
