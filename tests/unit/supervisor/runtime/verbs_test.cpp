// `blackstart run` and supervisorctl, as an operator uses them.
#include <algorithm>
#include <csignal>

#include "supervisor/base/version.hpp"
#include "supervisor/process/unit_log.hpp"
#include "tests/unit/supervisor/runtime/rig.hpp"

namespace blackstart::testing {

TEST_CASE_FIXTURE(Rig, "status, why and wait follow a boot") {
    unit("db", {"hang"}, "probe: {file: " + path("ready") + "}");
    unit("app", {"hang"}, "needs: [db]");
    unit("job", {"exit=0"}, "one-shot: true");
    boot();
    await("job", State::exited);
    eventually([&] { return mentions(row("db").reason, "does not exist"); });
    const std::string reason = path("ready") + " does not exist\n";
    CHECK(ctl("status") == Ran{3,
                               "app                              WAITING   needs db\n"
                               "db                               STARTING  " +
                                   reason + "job                              EXITED    finished\n"});
    const std::string chain = "app is WAITING: needs db\n  db is STARTING: " + reason;
    CHECK(ctl("why app") == Ran{3, chain});
    CHECK(ctl("wait app --timeout 50ms") == Ran{3, "Not ready after 50ms:\n" + chain});
    CHECK(ctl("status job").status == 0);

    must(write_file(path("ready"), ""));
    CHECK(ctl("wait") == Ran{0, ""});
    CHECK(ctl("why") == Ran{0, "Every unit is ready.\n"});
    const Json json = must(parse_json(ctl("status --json").output));
    CHECK(json["units"][0]["pid"] == await_start("app"));
    CHECK(json["units"][2]["pid"].is_null());
    CHECK(ctl("pid") == Ran{0, fmt::format("{}\n", supervisor)});
    CHECK(ctl("pid app") == Ran{0, fmt::format("{}\n", await_start("app"))});
    CHECK(ctl("version") == Ran{0, fmt::format("{}\n", version())});
}

TEST_CASE_FIXTURE(Rig, "start, stop, restart and signal speak as supervisord does") {
    unit("a", {"trap=" + path("signals"), "hang"}, "stop-signal: INT");
    unit("b", {"hang"}, "needs: [a]");
    boot();
    await_start("a");
    CHECK(ctl("signal usr1 a") == Ran{0, "a: signalled\n"});
    eventually([&] { return noted_pids(path("signals")) == std::vector{SIGUSR1}; });
    CHECK(ctl("start a") == Ran{0, "a: ERROR (already started)\n"});
    CHECK(ctl("stop all") == Ran{0, "b: stopped\na: stopped\n"});
    CHECK(noted_pids(path("signals")).back() == SIGINT);
    CHECK(ctl("stop a") == Ran{0, "a: ERROR (not running)\n"});
    CHECK(ctl("pid a") == Ran{7, "0\n"});
    CHECK(ctl("signal HUP a") == Ran{7, "a: ERROR (not running)\n"});
    CHECK(ctl("start b") == Ran{7, "b: ERROR (WAITING: needs a)\n"});
    CHECK(mentions(ctl("why b").output, "a is STOPPED: by request\n    -> run `supervisorctl start a`"));
    CHECK(ctl("start all") == Ran{0, "a: started\nb: started\n"});
    const pid_t before = row("b").pid;
    CHECK(ctl("restart b") == Ran{0, "b: stopped\nb: started\n"});
    CHECK(row("b").pid != before);
    CHECK(ctl("shutdown") == Ran{0, "Shut down\n"});
    CHECK(await_exit() == 0);
    CHECK(must(list_folder(path("run/units"))).empty());
}

TEST_CASE_FIXTURE(Rig, "mistakes have their own exit statuses") {
    CHECK(ctl("status") == Ran{4, "supervisorctl: no supervisor listens on " + path("run/control.sock") + "\n"});
    CHECK(ctl("wait --timeout 0").status == 4);
    boot();
    for (const char* verb : {"status", "why", "wait"}) {
        CHECK(ctl(std::string(verb) + " nope") == Ran{4, "nope: ERROR (no such process)\n"});
    }
    for (const char* verb : {"start", "stop", "restart", "signal HUP"}) {
        CHECK(ctl(std::string(verb) + " nope") == Ran{1, "nope: ERROR (no such process)\n"});
    }
    CHECK(ctl("pid nope") == Ran{1, "No such process nope\n"});
    CHECK(ctl("tail nope") == Ran{1, "nope: ERROR (no such process name)\n"});
    for (const char* words : {"frob", "stop", "-s http://127.0.0.1:9001 stop all", "maintail a", "signal NOPE a",
                              "wait --timeout soon", "tail a b", "status --frob"}) {
        CAPTURE(words);
        const Ran ran = ctl(words);
        CHECK(ran.status == 2);
        CHECK(ran.output.starts_with("supervisorctl: "));
    }
    CHECK(ctl("start shutdown") == Ran{1, "shutdown: ERROR (no such process)\n"});
    CHECK(mentions(ctl("help").output, "reexec"));
    CHECK(ctl("").status == 0);
}

TEST_CASE_FIXTURE(Rig, "a crash shows its own fatal line, and is logged only a few times") {
    unit("a", {"complain=bad flag: \x1b[2J", "say=Usage:", "say=  a [flags]", "exit=2"});
    boot();
    CHECK(await("a", State::backoff).reason == "exit status 2: bad flag: \x1b[2J");
    CHECK(ctl("tail -20 a stderr").status == 0);
    CHECK(mentions(ctl("tail a").output, "bad flag: \\x1b[2J\nUsage:\n  a [flags]\n"));
    await_start("a", 5);
    const Strings lines = split(console(), '\n');
    CHECK(std::count_if(lines.begin(), lines.end(), [](const auto& line) { return mentions(line, "BACKOFF"); }) == 3);
}

TEST_CASE_FIXTURE(Rig, "a killed unit comes back, and its daemons are left alone") {
    unit("a", {"say=harmless", "daemon=" + path("daemon.pids"), "child=" + path("child.pids"), "hang"});
    boot();
    const pid_t daemon = await_start("daemon"), child = await_start("child");
    ::kill(await_start("a"), SIGKILL);
    await_start("a", 2);
    eventually([&] { return !is_alive(child); });
    CHECK(mentions(console(), "a: BACKOFF, killed by SIGKILL\n"));
    ::kill(supervisor, SIGTERM);
    CHECK(await_exit() == 0);
    CHECK(is_alive(daemon));
}

TEST_CASE_FIXTURE(Rig, "a program that outlives its wrapper never gets a twin, and is killed at the deadline") {
    const std::string script = join(puppet("a", {"ignore-term", "hang"}), " ") + " 2>&1 | cat";
    must(write_file(path("units/a.yaml"), "command: [sh, -c, " + to_text(script) + "]\nstop-timeout: 200ms"));
    boot();
    size_t number = 1;
    const auto check_replaced = [&] {
        await_start("a", ++number);
        CHECK_FALSE(is_alive(await_start("a", number - 1)));
    };
    await_start("a");
    CHECK(ctl("restart a") == Ran{0, "a: stopped\na: started\n"});
    check_replaced();
    ctl("signal KILL a");
    check_replaced();
    CHECK(mentions(console(), "a: STOPPING, killed by SIGKILL; stopping what it left behind"));
    crash();
    boot();
    ctl("signal KILL a");
    check_replaced();
    ctl("shutdown");
    CHECK(await_exit() == 0);
    CHECK_FALSE(is_alive(await_start("a", number)));
}

TEST_CASE_FIXTURE(Rig, "reexec waits for what a unit has left behind") {
    unit("a", {"ignore-term", "child=" + path("child.pids"), "await=" + path("child.pids"), "exit=1"},
         "stop-timeout: 5m");
    boot();
    await("a", State::stopping);
    CHECK(mentions(ctl("reexec").output, "a is still stopping"));
}

TEST_CASE_FIXTURE(Rig, "SIGTERM stops units in reverse, and KILL ends one that ignores it") {
    unit("low", {"trap=" + path("signals"), "hang"});
    unit("high", {"ignore-term", "hang"}, "after: [low]\nstop-timeout: 100ms");
    boot();
    const pid_t low = await_start("low"), high = await_start("high");
    ::kill(low, SIGSTOP);
    ::kill(supervisor, SIGTERM);
    CHECK(await_exit() == 0);
    CHECK_FALSE(is_alive(high));
    CHECK(noted_pids(path("signals")) == std::vector{SIGTERM});
    CHECK(console().find("high: STOPPED") < console().find("low: STOPPING"));
}

TEST_CASE_FIXTURE(Rig, "a flood is rotated, and tail -f follows through it") {
    unit("a", {"say=first", "await=" + path("go"), "flood=10300", "await=" + path("more"), "say=last", "hang"});
    boot();
    const std::string shown = path("shown");
    launch({RIG_PROGRAM, "ctl", "tail", "-f", "a", "--run-dir", path("run")}, shown);
    eventually([&] { return read_log_end(shown, 0, 100) == "first\n"; });
    must(write_file(path("go"), ""));
    eventually([&] { return path_exists(path("log/a.log.1")) && log_size(path("log/a.log")) < 100'000; });
    must(write_file(path("more"), ""));
    eventually([&] { return read_log_end(shown, 0, 5) == "last\n"; });
    CHECK(starts("a").size() <= 1);
    CHECK(ctl("tail -8 a") == Ran{0, "xx\nlast\n"});
}

TEST_CASE_FIXTURE(Rig, "logs keep their full size where their folder is the spare one too") {
    unit("a", {"flood=300", "say=last", "hang"});
    unit("b", {"await=" + path("go"), "flood=10300", "hang"});
    boot({"run", "--units-dir", path("units"), "--run-dir", path("run"), "--log-dir", path("run/logs")});
    eventually([&] { return ctl("tail -5 a").output == "last\n" || path_exists(path("run/logs/a.log.1")); });
    must(write_file(path("go"), ""));
    eventually([&] { return path_exists(path("run/logs/b.log.1")); });
    CHECK_FALSE(path_exists(path("run/logs/a.log.1")));
}

TEST_CASE_FIXTURE(Rig, "a log that cannot be written stops no unit") {
    unit("a", {"say=hello", "hang"});
    SUBCASE("its folder cannot be made") {
        must(write_file(path("log"), "in the way"));
        boot();
        await_start("a");
        CHECK(ctl("tail a") == Ran{0, "hello\n"});
    }
    SUBCASE("its disk is full") {
        must(make_folders(path("log")));
        std::filesystem::create_symlink("/dev/full", path("log/a.log"));
        boot();
        await_start("a");
    }
    CHECK(ctl("status").status == 0);
}

TEST_CASE_FIXTURE(Rig, "run refuses bad unit files before it starts anything") {
    unit("good");
    std::string expected;
    SUBCASE("a bad key") {
        unit("a", {"hang"}, "neds: [good]");
        expected = "a.yaml:2";
    }
    SUBCASE("an unknown dependency") {
        unit("a", {"hang"}, "needs: [nope]");
        expected = "a needs nope, but there is no such unit";
    }
    SUBCASE("a cycle") {
        unit("a", {"hang"}, "needs: [b]");
        unit("b", {"hang"}, "after: [a]");
        expected = "dependency cycle: a -> b -> a";
    }
    boot();
    CHECK(await_exit() == 2);
    CHECK_MESSAGE(mentions(console(), expected), console());
    CHECK_FALSE(path_exists(path("run")));
}

}  // namespace blackstart::testing
