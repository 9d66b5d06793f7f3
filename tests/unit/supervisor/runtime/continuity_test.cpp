// The supervisor is never the outage: adoption, update and reexec.
#include <csignal>

#include "supervisor/control/call.hpp"
#include "tests/unit/supervisor/runtime/rig.hpp"

namespace blackstart::testing {

TEST_CASE_FIXTURE(Rig, "after SIGKILL the next supervisor adopts what is unchanged, and mends the rest") {
    for (const char* name : {"kept", "changed", "removed", "died", "stopped"}) unit(name);
    unit("job", {"exit=0"}, "one-shot: true\nenvironment: {TOKEN: hunter2}");
    boot();
    REQUIRE(ctl("wait").status == 0);
    for (const char* name : {"kept", "changed", "removed", "died", "stopped"}) await_start(name);
    ctl("stop stopped");
    crash();
    CHECK_FALSE(mentions(must(read_file(path("run/units/job.json"))), "hunter2"));
    unit("changed", {"say=new", "hang"});
    std::filesystem::remove(path("units/removed.yaml"));
    ::kill(await_start("died"), SIGKILL);

    boot();
    for (const char* name : {"changed", "died", "stopped"}) await_start(name, 2);
    CHECK_FALSE(is_alive(await_start("changed")));
    eventually([&] { return !is_alive(await_start("removed")); });
    CHECK(await("kept", State::running).pid == await_start("kept"));
    CHECK(row("kept").restarts == 0);
    CHECK(row("job").state == State::exited);
    CHECK(starts("job").size() == 1);

    ::kill(await_start("kept"), SIGKILL);
    const pid_t successor = await_start("kept", 2);
    crash();
    boot();
    CHECK(ctl("stop kept") == Ran{0, "kept: stopped\n"});
    CHECK_FALSE(is_alive(successor));
}

TEST_CASE_FIXTURE(Rig, "killed at any moment of its start, it never leaves two of a unit") {
    const Strings names{"a", "b", "c", "d", "e", "f"};
    for (const std::string& name : names) unit(name);
    Strings command = run_arguments();
    command.insert(command.begin(), RIG_PROGRAM);
    // Each is killed as soon as it has made one more record, which is between a fork and its exec.
    for (const std::string& name : names) {
        supervisor = launch(command, path("console"));
        const Instant deadline = monotonic_now() + 60s;
        while (!path_exists(path("run/units/" + name + ".json")) && monotonic_now() < deadline) continue;
        crash();
    }
    boot();
    for (const std::string& name : names) {
        eventually([&] { return !starts(name).empty() && starts(name).back() == row(name).pid; });
        CHECK(starts(name).size() == 1);
    }
}

TEST_CASE_FIXTURE(Rig, "a stranger that has a recorded PID is never signalled") {
    unit("a");
    boot();
    const pid_t first = await_start("a");
    crash();
    ::kill(first, SIGKILL);
    const pid_t stranger = launch(puppet("stranger", {"trap=" + path("signals"), "hang"}), "/dev/null");
    await_start("stranger");
    Json record = must(read_json_file<Json>(path("run/units/a.json")));
    record["pid"] = stranger;
    record["start_ticks"] = record["start_ticks"].get<uint64_t>() - 1;  // both may have begun in one tick
    for (const char* name : {"a", "removed"}) must(write_file(path("run/units/") + name + ".json", to_text(record)));

    boot();
    CHECK(await("a", State::running).pid == await_start("a", 2));
    ctl("shutdown");
    CHECK(await_exit() == 0);
    CHECK(is_alive(stranger));
    CHECK_FALSE(path_exists(path("signals")));
}

TEST_CASE_FIXTURE(Rig, "a second supervisor leaves the first one's folder alone") {
    unit("a");
    boot();
    Strings command = run_arguments();
    command.insert(command.begin(), RIG_PROGRAM);
    const Ran second = execute(command);
    CHECK(second.status == 1);
    CHECK(mentions(second.output, fmt::format("another supervisor (pid {}) already runs", supervisor)));
    CHECK(row("a").pid == await_start("a"));
}

TEST_CASE_FIXTURE(Rig, "a run folder that was removed is taken back, with the records that adoption needs") {
    unit("a");
    boot();
    const pid_t first = await_start("a");
    await("a", State::running);
    std::filesystem::rename(path("run"), path("gone"));
    eventually([&] { return ctl("status").status == 0; });
    CHECK(must(read_file(path("run/lock"))).starts_with(fmt::format("{} ", supervisor)));
    crash();
    boot();
    CHECK(await("a", State::running).pid == first);
}

TEST_CASE_FIXTURE(Rig, "update judges unit files by the settings that come with them") {
    const Json old_unit{{"name", "old"}, {"command", puppet("old")}};
    settings(Json::array({old_unit}));
    boot_node();
    settings({old_unit, {{"name", "new"}, {"command", puppet("new")}}});
    unit("follower", {"hang"}, "after: [new]");
    CHECK(ctl("update").status == 0);
    const pid_t follower = await_start("follower");

    settings(Json::array({old_unit}));
    CHECK(mentions(ctl("update").output, "follower is after new, but there is no such unit"));
    CHECK(row("follower").pid == follower);
}

TEST_CASE_FIXTURE(Rig, "update says which units it has not waited out") {
    unit("slow", {"ignore-term", "hang"}, "stop-timeout: 5m");
    boot();
    await_start("slow");
    unit("slow", {"say=new", "hang"}, "stop-timeout: 5m");
    CHECK(ctl("update --timeout 100ms") == Ran{0, "slow: still stopping; the update goes on\n"});
}

TEST_CASE_FIXTURE(Rig, "update restarts only what changed, and a bad file changes nothing") {
    std::filesystem::copy_file(PUPPET, path("tool"));
    must(write_file(path("units/upgraded.yaml"), "command: [" + path("tool") + ", hang]"));
    for (const char* name : {"same", "changed", "removed", "stopped"}) unit(name);
    boot();
    const pid_t same = await_start("same"), changed = await_start("changed"), upgraded = row("upgraded").pid;
    ctl("stop stopped");
    CHECK(ctl("update") == Ran{0, ""});

    unit("same", {"hang"}, "stop-timeout: 3s");
    for (const char* name : {"changed", "stopped", "added"}) unit(name, {"say=new", "hang"});
    std::filesystem::remove(path("units/removed.yaml"));
    must(write_file(path("tool"), must(read_file(PUPPET)) + "new", 0755));
    unit("bad", {"hang"}, "needs: [removed]");
    CHECK(ctl("update") == Ran{2,
                               "supervisorctl: bad needs removed, but there is no such unit\n"
                               "supervisorctl: nothing was changed\n"});
    CHECK(row("changed").pid == changed);
    CHECK(row("upgraded").pid == upgraded);

    std::filesystem::remove(path("units/bad.yaml"));
    CHECK(ctl("update") ==
          Ran{0,
              "removed: stopped\nremoved: removed process group\nchanged: stopped\nchanged: updated process group\n"
              "stopped: stopped\nstopped: updated process group\nupgraded: stopped\nupgraded: updated process "
              "group\nadded: added process group\n"});
    CHECK(row("same").pid == same);
    CHECK(row("changed").pid == await_start("changed", 2));
    CHECK(row("upgraded").restarts == 1);
    CHECK(row("stopped").state == State::stopped);
    CHECK(row("removed").name.empty());

    unit("changed", {"say=newer", "hang"});
    ::kill(supervisor, SIGHUP);
    await_start("changed", 3);
    CHECK(row("upgraded").restarts == 1);
}

TEST_CASE_FIXTURE(Rig, "reexec restarts helpers only, and the new supervisor is a whole one") {
    settings({{{"name", "component"}, {"command", puppet("component")}},
              {{"name", "helper"}, {"command", puppet("helper")}, {"helper", true}}});
    unit("stopped");
    unit("job", {"exit=0"}, "one-shot: true");
    boot_node();
    const pid_t component = await_start("component");
    await_start("helper");
    await("job", State::exited);
    ctl("stop stopped");
    std::filesystem::copy_file(RIG_PROGRAM, path("next"));
    install(path("next"));

    for (size_t round = 1; round <= 2; ++round) {
        const Ran ran = ctl("reexec");
        CHECK(ran.status == 0);
        CHECK(ran.output.ends_with(fmt::format("as pid {}\n", supervisor)));
        await_start("helper", round + 1);
    }
    CHECK(std::filesystem::equivalent(fmt::format("/proc/{}/exe", supervisor), path("next")));
    CHECK(row("component").pid == component);
    CHECK(row("stopped").state == State::stopped);
    CHECK(starts("job").size() == 1);

    ::kill(component, SIGUSR2);
    ::kill(await_start("component", 2), SIGKILL);
    await_start("component", 3);
    CHECK(mentions(console(), "component: BACKOFF, killed by SIGUSR2"));
    ::kill(supervisor, SIGTERM);
    CHECK(await_exit() == 0);
}

TEST_CASE_FIXTURE(Rig, "the same program, run again in place with nothing handed over, keeps its helpers") {
    settings({{{"name", "helper"}, {"command", puppet("helper")}, {"helper", true}}});
    boot_node();
    const pid_t helper = await_start("helper");
    must(make_folders(path("run/timeline-1.json")));  // so it looks like the crash of a machine's init
    REQUIRE(ctl("reexec").status == 0);
    CHECK(ctl("wait").status == 0);
    CHECK(row("helper").pid == helper);
}

TEST_CASE_FIXTURE(Rig, "reexec refuses a broken binary and bad settings") {
    settings({{{"name", "helper"}, {"command", puppet("helper")}, {"helper", true}}});
    boot_node();
    const std::string instance = must(control::call(path("run"), {"status"})).instance;
    const auto refused = [&](int status, const std::string& words) {
        const Ran ran = ctl("reexec");
        CHECK(ran.status == status);
        CHECK_MESSAGE(mentions(ran.output, words), ran.output);
    };
    install(path("next"));
    refused(1, "does not exist");
    must(write_file(path("next"), "garbage", 0755));
    refused(1, "Exec format error");
    must(write_file(path("next"), must(read_file(PUPPET)).substr(0, 5000), 0755));
    refused(1, "fails its check");
    install(PUPPET);
    refused(1, "not a supervisor");
    install(RIG_PROGRAM);
    unit("bad", {"hang"}, "neds: [helper]");
    refused(2, "bad.yaml");
    std::filesystem::remove(path("units/bad.yaml"));
    must(write_file(path("moved"), ""));
    refused(2, "the data folder cannot change");
    std::filesystem::remove(path("moved"));
    must(write_file(path("settings.json"), "{"));
    refused(2, "settings.json: not valid JSON");
    CHECK(ctl("update").status == 2);
    CHECK(must(control::call(path("run"), {"status"})).instance == instance);
    CHECK(row("helper").pid == await_start("helper"));
}

}  // namespace blackstart::testing
