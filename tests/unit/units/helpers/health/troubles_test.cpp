#include "tests/unit/support/support.hpp"
#include "units/helpers/health/node_troubles.hpp"
#include "units/helpers/health/pod_troubles.hpp"

namespace blackstart::testing {
namespace {

using namespace health;

LogLine sync_error(const std::string& pod, const std::string& reason, const std::string& detail) {
    return {"Error syncing pod, skipping",
            {{"err", fmt::format(R"(failed to "StartContainer" for "web" with {}: "{}")", reason, detail)},
             {"pod", "default/" + pod},
             {"podUID", "uid-" + pod}}};
}

struct Troubled {
    Findings after(Duration span) {
        now += span;
        time += span / 1s * 1s;
        pods.review(
            running, [this](const std::string&) { return is_kept; }, now, time);
        return pods.findings(now);
    }

    PodTroubles pods;
    cri::Pods running;
    bool is_kept = true;
    Instant now{1h};
    WallTime time{1000h};
};

}  // namespace

TEST_CASE("a line of the kubelet's log reads the same as text, over several lines, and as JSON") {
    const ScratchFolder folder;
    must(write_file(folder / "log", "E1231 00:00:00.000000 1 old.go:1] \"from before\"\n"));
    LogFollower log(folder / "log");
    const std::string before = must(read_file(folder / "log"));
    must(write_file(folder / "log",
                    before + R"(E1231 00:00:01.000000 1 a.go:2] "It fails" err="a \"b\" pod=\"x\"" pod="n/p" try=2
E1231 00:00:02.000000 1 a.go:2] "It fails" err=<
	a "b"
	pod="x"
 > pod="n/p"
{"msg":"It fails","err":"a \"b\" pod=\"x\"","pod":{"name":"p","namespace":"n"}}
E1231 00:00:03.000000 1 a.go:2] "Not yet whole)"));
    const std::vector<LogLine> lines = log.take();
    REQUIRE(lines.size() == 3);
    for (const LogLine& line : lines) {
        CHECK(line.message == "It fails");
        CHECK(line.field("err") == R"(a "b" pod="x")");
        CHECK(line.field("pod") == "n/p");
    }
    CHECK(log.take().empty());
    must(write_file(folder / "log", "I1231 00:00:04.000000 1 a.go:2] rotated\n"));
    CHECK(log.take().at(0).message == "rotated");
}

TEST_CASE_FIXTURE(Troubled, "pods with one cause share a warning, which ends when they run or are gone") {
    for (const char* pod : {"a", "b"}) pods.hear(sync_error(pod, "ErrImagePull", "x:1 is not found"), now, time);
    pods.hear(sync_error("a", "ImagePullBackOff", "Back-off pulling image"), now, time);
    CHECK(after(5s).empty());
    CHECK(after(15s).at(0).message == "each of the pods default/a, default/b cannot get its image: x:1 is not found");
    running["uid-a"].containers["web"].state = cri::Container::State::running;
    CHECK(after(1s).at(0).subject == "pod/default/b");
    is_kept = false;
    CHECK(after(1s).empty());
}

TEST_CASE_FIXTURE(Troubled, "a pod that crashed while it waited for another is no warning, and one that goes on is") {
    cri::Container& web = running["uid-a"].containers["web"];
    pods.hear(sync_error("a", "CrashLoopBackOff", "back-off 10s"), now, time);
    web = {.state = cri::Container::State::running, .started = time + 10s};
    CHECK(after(20s).empty());
    pods.hear(sync_error("a", "CrashLoopBackOff", "back-off 20s"), now, time);
    web = {.state = cri::Container::State::exited, .started = time - 1s, .exit_status = 7};
    CHECK(after(1s).at(0).message == "the pod default/a keeps crashing: the container web exits with status 7");
    web = {.state = cri::Container::State::running, .started = time};
    CHECK(after(10s).size() == 1);
    CHECK(after(20s).empty());
}

TEST_CASE_FIXTURE(Troubled, "a volume that cannot be refreshed is no warning while its pod runs") {
    pods.hear({R"(Operation for "x" failed. Error: MountVolume.SetUp failed for volume "v" (UniqueName: "u") pod "a" )"
               R"((UID: "uid-a") : secret "key" not found)"},
              now, time);
    CHECK(after(20s).at(0).message == R"(the pod a cannot mount a volume: secret "key" not found)");
    SUBCASE("it runs") {
        running["uid-a"].has_sandbox = true;
    }
    SUBCASE("it had ended before the line was read") {
        running["uid-a"].created = time - 22s;
    }
    CHECK(after(1s).empty());
}

TEST_CASE("a network that comes within the boot is no warning, and pressure shows for as long as the API has it") {
    NodeTroubles node;
    Instant now(1h);
    for (; now <= Instant(1h + 30s); now += 5s) {
        CHECK(node.findings({}, now).empty());
        node.hear({"Container runtime network not ready"}, now);
    }
    CHECK(node.findings({}, now).at(0).code == "node-not-ready");
    node.hear({"Eviction manager: attempting to reclaim", {{"resourceName", "memory"}}}, now += 1min);
    CHECK(node.findings({"MemoryPressure"}, now).size() == 1);
    CHECK(mentions(node.findings({"MemoryPressure"}, now + 1min).at(0).message, "takes no new pods"));
    CHECK(node.findings({}, now + 1min).empty());
}

}  // namespace blackstart::testing
