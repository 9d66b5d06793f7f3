#include "units/helpers/images/mender.hpp"

#include <optional>

#include "tests/unit/support/containerd_samples.hpp"
#include "units/clients/containerd/containerd_root.hpp"
#include "units/clients/containerd/set_aside.hpp"

namespace blackstart::testing {
namespace {

// It is the store too, and removes from the databases.
struct MenderRig : SampleRoot, images::Store {
    Strings pause = add_image("docker.io/library/pause:1", {"pause"}), app = add_image("app:1", {"base", "program"});
    std::optional<images::Mender> mender;
    Strings removed;
    Error refusal;
    int restarts = 0;
    double free_share = 0.5;
    bool lost_images = false;
    Instant now{};

    std::string change_mark() override { return ""; }
    Result<std::set<std::string>> list() override { return std::set<std::string>{}; }
    Result<Strings> import(const images::TarSource&) override { return fail("not the mender's job"); }
    Result<> pin(const std::string&, bool) override { return fail("not the mender's job"); }
    Result<> restart() override {
        ++restarts;
        return {};
    }
    Result<> remove(Part part, const std::string& name) override {
        if (!refusal.message.empty()) return Failure(refusal);
        removed.push_back(name);
        if (part == Part::image) ours()["images"].erase(name);
        if (part == Part::blob) ours()["content"]["blob"].erase(name);
        if (part == Part::snapshot) ours()["snapshots"]["overlayfs"].erase(name);
        save();
        return {};
    }

    // Each of these returns what was removed.
    Strings start() {
        mender.emplace(ImagesConfig{.containerd_socket = instance.socket,
                                    .containerd_root = instance.root,
                                    .snapshotter = instance.snapshotter,
                                    .pause_image = "pause:1",
                                    .containerd_log = folder / "log",
                                    .run_dir = instance.run_dir},
                       *this, [this](const Path&) { return free_share; });
        return pass();
    }
    Strings pass() {
        lost_images = mender->pass(now += 1min);
        return std::exchange(removed, {});
    }
    Strings after_log(const std::string& line) {
        put(folder / "log", read_file(folder / "log").value_or("") + line + "\n");
        return pass();
    }
    Strings after_exit(const std::string& container, int code) {
        add_snapshot(container, app.back());
        save();
        put(instance.root / "io.containerd.grpc.v1.cri/containers" / container / "status",
            to_text({{"StartedAt", 1}, {"FinishedAt", 2}, {"ExitCode", code}, {"Reason", ""}}));
        return after_log("level=info");
    }
    Path task_of(const std::string& container) const {
        return instance.socket.parent_path() / "io.containerd.runtime.v2.task/k8s.io" / container;
    }
};

}  // namespace

TEST_CASE_FIXTURE(MenderRig, "a sound image stays, whatever its pods do") {
    CHECK(start().empty());
    CHECK(after_exit("crashed", 1).empty());
    CHECK(after_log("level=error msg=\"CreateContainer within sandbox").empty());
    CHECK(mender->problem() + mender->warning() == "");
}

TEST_CASE_FIXTURE(MenderRig, "the start finds a torn pause image and a layer that is gone, and keeps the images") {
    put(files_of(pause[0]) / "pause", "");
    CHECK(start() == pause);
    std::filesystem::remove_all(files_of(app[0]));
    CHECK(start() == Strings{app[1], app[0]});
    CHECK_FALSE(lost_images);
}

TEST_CASE_FIXTURE(MenderRig, "other layers are read only once a container fails") {
    put(files_of(app[1]) / "program", "");
    CHECK(start().empty());
    SUBCASE("after its start") {
        CHECK(after_exit("done", 0).empty());
        CHECK(after_exit("killed", 137).empty());
        CHECK(after_exit("torn", 255) == Strings{"done", "killed", "torn", app[1]});
    }
    SUBCASE("to be made") {
        CHECK(after_log("level=error msg=\"CreateContainer within sandbox") == Strings{app[1]});
    }
}

TEST_CASE_FIXTURE(MenderRig, "a layer stays for as long as a container runs from it") {
    add_snapshot("running", app[0]);
    std::filesystem::create_directories(task_of("running"));
    put(files_of(app[0]) / "base", "");
    start();
    CHECK(after_exit("torn", 1).empty());
    for (int look = 0; look < 10; ++look) CHECK(after_log("level=info").empty());
    CHECK(mentions(mender->problem(), "of app:1 is torn: /base is empty; it is mended once no container runs"));
    CHECK(restarts == 0);
    std::filesystem::remove(task_of("running"));
    CHECK(after_log("level=info").size() == 4);
    CHECK(mender->problem() == "");
}

TEST_CASE_FIXTURE(MenderRig, "an image goes with its torn blob, to be imported again") {
    const std::string config = digest_of("config of app:1");
    put(blob_file(config), "");
    put(blob_file(pause[0]), "");
    const Strings gone = start();
    CHECK(std::set(gone.begin(), gone.end()) ==
          std::set<std::string>{"app:1", config, "docker.io/library/pause:1", pause[0]});
    CHECK(lost_images);
    CHECK_FALSE(path_exists(blob_file(config)));
}

TEST_CASE_FIXTURE(MenderRig, "a layer is mended once") {
    put(files_of(pause[0]) / "pause", "");
    REQUIRE(start() == pause);
    add_snapshot(pause[0], "");
    save();
    CHECK(after_log("level=error msg=\"RunPodSandbox for").empty());
    CHECK(mentions(mender->warning(), "torn again"));
}

TEST_CASE_FIXTURE(MenderRig, "a database that is torn under containerd is found when a pod is to start") {
    start();
    put(layer_database(), "garbage");
    pass();
    CHECK(restarts == 0);
    after_log("level=info msg=\"RunPodSandbox for");
    CHECK(restarts == 1);

    save();
    must(containerd::mend_containerd_root(instance, ""));
    CHECK_FALSE(containerd::last_set_aside(instance).has_value());
}

TEST_CASE_FIXTURE(MenderRig, "the root is given up where containerd refuses the mend, but not for a full disk") {
    put(files_of(pause[0]) / "pause", "");
    refusal = {"write meta.db: no space left on device", ENOSPC};
    start();
    for (int look = 0; look < 20; ++look) pass();
    CHECK(restarts == 0);
    CHECK(mentions(mender->problem(), refusal.message));

    refusal = {"bucket is not what it should be"};
    for (int look = 0; look < 20; ++look) pass();
    CHECK(restarts == 1);
    must(containerd::mend_containerd_root(instance, ""));
    pass();
    CHECK(mender->problem() == "");
    CHECK(mentions(mender->warning(), "root was set aside (the layer"));
}

TEST_CASE_FIXTURE(MenderRig, "what was set aside is deleted only when the disk is nearly full") {
    must(containerd::set_root_aside(instance, "the cause"));
    start();
    CHECK(containerd::has_set_aside_copy(instance));
    free_share = 0.09;
    pass();
    CHECK_FALSE(containerd::has_set_aside_copy(instance));
    CHECK(mentions(mender->warning(), "(the cause); the copy was deleted"));
    CHECK_FALSE(containerd::may_set_aside(instance).has_value());
}

}  // namespace blackstart::testing
