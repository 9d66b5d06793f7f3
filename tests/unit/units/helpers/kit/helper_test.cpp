#include "units/helpers/kit/helper.hpp"

#include <future>

#include "tests/unit/support/mock_api.hpp"
#include "units/helpers/kit/worker.hpp"

namespace blackstart::testing {
namespace {

struct CountingRoutine : kit::Routine {
    using Routine::Routine;
    void step() override {
        ++steps;
        rest();
    }

    int steps = 0;
};

struct HelperRig {
    io::Loop loop;
    MockApi server{loop};
    bool has_certificate = true;
    kit::Helper helper{loop, Json::object(),
                       [this] { return has_certificate ? Result<kube::Api>(server.api()) : fail("torn certificate"); }};
    const kit::Collection names{"/api/v1/nodes", [](const Json&) { return Json(); }};
};

Json named(const char* name) {
    return {{"metadata", {{"name", name}}}};
}

}  // namespace

TEST_CASE_FIXTURE(HelperRig, "subscriptions to one collection share a watch, and each is woken as it asked") {
    CountingRoutine eager(helper.routines), calm(helper.routines);
    std::optional<kit::Subscription> all(std::in_place, helper.api, names, eager);
    const kit::Subscription presence(helper.api, names, calm, kit::Subscription::Wake::when_api_comes_or_goes);
    server.next().answer_list({named("a")}, "1");
    const auto watch = server.next().open();
    CHECK(mentions(watch.target, "watch=true"));
    run_until(loop, [&] { return eager.steps == 2 && calm.steps == 2; });

    watch.event("ADDED", named("b"));
    run_until(loop, [&] { return eager.steps == 3; });
    all.reset();
    watch.event("ADDED", named("c"));
    run_until(loop, [&] { return presence.objects().size() == 3; });
    CHECK(calm.steps == 2);
    CHECK_FALSE(server.has_calls());

    server.set_up(false);
    run_until(loop, [&] { return calm.steps == 3; });
    CHECK_FALSE(presence.current());
}

TEST_CASE_FIXTURE(HelperRig, "a certificate that cannot be read is a problem, until it can") {
    has_certificate = false;
    CountingRoutine routine(helper.routines);
    const kit::Subscription nodes(helper.api, names, routine);
    CHECK(nodes.problem() == "torn certificate");
    CHECK(nodes.objects().empty());
    std::string refusal;
    helper.api.send(kube::get("/version"), [&](const Result<Json>& answer) { refusal = error_of(answer); });
    run_until(loop, [&] { return refusal == "torn certificate"; });
    has_certificate = true;
    server.next().answer_list({}, "1");
    run_until(loop, [&] { return nodes.current(); });
}

TEST_CASE_FIXTURE(HelperRig, "a batch goes on past a refusal, but not past an API that is away") {
    kit::ApiAccess::Answers answers;
    helper.api.send_all({kube::get("/a"), kube::get("/b"), kube::get("/c"), kube::get("/d")},
                        [&](const auto& all) { answers = all; });
    server.next().answer({}, 404);
    server.next().answer("b");
    CHECK(server.next().target == "/c");
    server.set_up(false);
    run_until(loop, [&] { return !answers.empty(); });
    REQUIRE(answers.size() == 4);
    CHECK(answers[0].error().code == ENOENT);
    CHECK(must(answers[1]) == "b");
    CHECK(answers[2].error().code == EHOSTDOWN);
    CHECK(answers[3] == answers[2]);
}

TEST_CASE_FIXTURE(HelperRig,
                  "blocking work reports while it blocks, and holds up neither the loop nor another worker") {
    std::promise<void> release;
    kit::Worker slow_worker(loop), quick_worker(loop);
    kit::BlockingRoutine slow(helper.routines, slow_worker, [&]() -> Duration {
        slow.report("importing", {{"code", "a warning"}});
        release.get_future().wait();
        slow.report("");
        return 1h;
    });
    kit::BlockingRoutine quick(helper.routines, quick_worker, [&]() -> Duration {
        quick.report("");
        return 1h;
    });
    run_until(loop, [&] { return helper.routines.problems() == Strings{"importing"} && slow.busy_for() > 0ms; });
    CHECK(slow.findings() == Findings{{"code", "a warning"}});
    release.set_value();
    run_until(loop, [&] { return helper.routines.problems().empty() && slow.busy_for() == 0ms; });
}

}  // namespace blackstart::testing
