// A changed unit that keeps failing goes back: first the rules alone, then with a real supervisor.
#include "supervisor/runtime/trials.hpp"

#include <csignal>

#include "tests/unit/supervisor/runtime/rig.hpp"

namespace blackstart::testing {
namespace {

// The unit "api" is defined by the keys "flag" and "port". The key "label" is another unit's.
struct Court {
    Court() { start("first boot"); }

    void start(const std::string& boot) {
        const auto digest = [this](const std::string&, Choices instead) {
            instead.insert(wanted.begin(), wanted.end());
            return instead["flag"] + " " + instead["port"];
        };
        trials.emplace(
            folder / "trials.json", boot,
            Trials::Callbacks{[this](const std::string&) { return standing; }, digest,
                              [](const std::string&, const Choices& instead) { return instead.begin()->first; }});
        trials->load();
        trials->want(wanted, {});
        trials->follow({"api"});
        standing = {};
    }

    void update(const Choices& choices) {
        trials->begin_afresh();
        trials->want(wanted = choices, {});
        standing = {};
    }

    // Returns whether that changed the plan.
    bool sees(const Standing& seen) {
        standing = seen;
        const bool changed = trials->review();
        if (changed) standing = {};
        return changed;
    }
    bool dies(int times, Duration life = 1s) { return sees({.deaths = times, .last_life = life, .cause = "exit 1"}); }
    bool runs(Duration time) { return sees({.ready = true, .ready_for = time}); }

    void reject_a_change() {
        runs(1s);
        update({{"flag", "bad"}, {"port", "1"}, {"label", "new"}});
        REQUIRE_FALSE(dies(2));
        REQUIRE(dies(3));
    }

    ScratchFolder folder;
    Choices wanted{{"flag", "good"}, {"port", "1"}};
    const Choices back{{"flag", "good"}};
    Standing standing;
    std::optional<Trials> trials;
};

}  // namespace

TEST_CASE_FIXTURE(Court, "only the keys that define a dying unit go back, and they stay back") {
    reject_a_change();
    CHECK(trials->put_back() == back);
    CHECK(trials->verdict("api").pending);
    CHECK_FALSE(runs(24h));
    CHECK_FALSE(trials->verdict("api").pending);
    CHECK(mentions(trials->verdict("api").failure, "api went back"));
    CHECK(mentions(trials->notices().at(0).reason, "with flag (exit 1)"));

    start("first boot");
    CHECK(trials->put_back() == back);
    wanted["flag"] = "mended";
    start("first boot");
    CHECK(trials->put_back().empty());
    CHECK(trials->notices().empty());
}

TEST_CASE_FIXTURE(Court, "a boot gives rejected settings one more try, and names them meanwhile") {
    reject_a_change();
    start("second boot");
    CHECK(trials->put_back().empty());
    CHECK(trials->notices().size() == 1);
    CHECK(dies(1));
    CHECK(trials->put_back() == back);

    start("third boot");
    CHECK(runs(Trials::proving_run));
    CHECK(trials->notices().empty());
    CHECK_FALSE(trials->busy());
}

TEST_CASE_FIXTURE(Court, "an outage that ends on the old settings' turn does not leave the new ones rejected") {
    reject_a_change();
    CHECK(dies(1));
    CHECK(trials->put_back().empty());
    CHECK(mentions(trials->verdict("api").failure, "also with the last settings that worked"));
    CHECK(dies(2));
    CHECK(trials->put_back() == back);
    CHECK(runs(Trials::proving_run));
    CHECK(trials->put_back().empty());

    SUBCASE("they work") {
        runs(Trials::proving_run);
        CHECK(trials->notices().empty());
    }
    SUBCASE("they were bad as well") {
        CHECK(dies(1));
        CHECK_FALSE(runs(24h));
        CHECK(trials->put_back() == back);
    }
}

TEST_CASE_FIXTURE(Court, "slow deaths and a hang may be an outage's, so they get a second try") {
    runs(1s);
    update({{"flag", "new"}, {"port", "1"}});
    SUBCASE("slow deaths") {
        CHECK(dies(3, 20s));
    }
    SUBCASE("a hang counts only where the unit was ready before") {
        CHECK_FALSE(sees({.starting_for = 1h}));
        trials->expect_ready("api", 2min);
        CHECK(sees({.starting_for = 2min}));
    }
    CHECK_FALSE(runs(1min));
    CHECK(runs(Trials::late_retry));
    CHECK(trials->put_back().empty());
}

TEST_CASE_FIXTURE(Court, "nothing goes back for a unit that is unchanged, has never worked, or lacks a need") {
    CHECK_FALSE(dies(5));
    CHECK(mentions(trials->verdict("api").failure, "no settings that it may go back to"));
    runs(Trials::proving_run);
    update({{"flag", "good"}, {"port", "1"}, {"label", "new"}});
    CHECK_FALSE(dies(5));
    update({{"flag", "new"}});
    CHECK_FALSE(sees({.held_up = true, .deaths = 5}));
    CHECK(sees({.blocked_for = 10s}));
    CHECK(trials->put_back() == Choices{{"flag", "good"}, {"port", "1"}});
}

TEST_CASE_FIXTURE(Rig, "a unit file that keeps dying goes back, through a reexec, until it is mended") {
    unit("app");
    boot();
    await("app", State::running);
    must(write_file(folder / "units/app.yaml", "command: [/bin/false]\n"));
    CHECK(ctl("update --dry-run") == Ran{0, "app: changed\nThis was a dry run, so nothing was applied.\n"});
    CHECK(row("app").restarts == 0);

    const Ran update = ctl("update");
    CHECK(update.status == 1);
    CHECK(mentions(update.output, "app went back to the last settings that worked"));
    const pid_t back = await_start("app", 2);
    REQUIRE(ctl("reexec").status == 0);
    CHECK(await("app", State::running).pid == back);
    CHECK(mentions(row("app.yaml").reason, path("units/app.yaml") + " (exit status 1)"));

    unit("extra");
    CHECK(ctl("add extra") == Ran{0, "extra: added process group\n"});
    CHECK(row("app").pid == back);
    CHECK(row("app").has_file);

    unit("app");
    CHECK(ctl("update") == Ran{0, ""});
    CHECK(ctl("status").status == 0);
}

TEST_CASE_FIXTURE(Rig, "an update that names units touches no others, and a refused SIGHUP shows in status") {
    unit("app");
    boot();
    unit("extra");
    CHECK(ctl("update app") == Ran{0, ""});
    CHECK(ctl("update nobody") == Ran{1, "ERROR: no such group: nobody\n"});
    CHECK(row("extra").name.empty());
    CHECK(ctl("update extra") == Ran{0, "extra: added process group\n"});
    unit("user", {"hang"}, "needs: [extra]");
    CHECK(ctl("add user").status == 0);
    ctl("stop extra");
    CHECK(mentions(ctl("remove extra").output, "user needs extra"));
    ctl("start extra");

    must(write_file(folder / "units/app.yaml", "comand: x\n"));
    ::kill(supervisor, SIGHUP);
    CHECK(mentions(await("settings", State::degraded).reason, "app.yaml:1"));
    unit("app");
    ::kill(supervisor, SIGHUP);
    eventually([&] { return ctl("status").status == 0; });
}

TEST_CASE_FIXTURE(Rig, "what runs is not stopped for a program that is missing") {
    settings({{{"name", "api"}, {"command", puppet("api")}}});
    boot_node();
    const pid_t pid = await("api", State::running).pid;
    settings({{{"name", "api"}, {"command", {"/nowhere/api"}}}});
    CHECK(ctl("update").status == 2);
    CHECK(row("api").pid == pid);
}

}  // namespace blackstart::testing
