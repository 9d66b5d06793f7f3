#include "units/clients/containerd/containerd_root.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "supervisor/base/fd.hpp"
#include "tests/unit/support/containerd_samples.hpp"
#include "units/clients/containerd/set_aside.hpp"
#include "units/facts/stored.hpp"

namespace blackstart::testing {
namespace {

struct UsedRoot : SampleRoot {
    UsedRoot() { add_image("app", {"one", "two"}); }

    bool sets_aside(std::string_view last_run = "") const {
        must(containerd::mend_containerd_root(instance, last_run));
        const bool is_empty = must(list_folder(instance.root)) == std::vector{containerd::set_aside_folder(instance)};
        CHECK(is_empty == containerd::last_set_aside(instance).has_value());
        return is_empty;
    }
};

std::string panic_in(std::string_view package) {
    return fmt::format("panic: bad\n\ngoroutine 1 [running]:\n{}.f()\n\ngoroutine 2:\ngo.etcd.io/bbolt.g()\n", package);
}

}  // namespace

TEST_CASE_FIXTURE(UsedRoot, "a torn or emptied database sets the whole root aside") {
    for (const Path& database : {instance.database(), layer_database()}) {
        for (const char* content : {"", "garbage"}) {
            std::filesystem::remove_all(instance.root);
            add_image("app", {"one"});
            put(database, content);
            REQUIRE(sets_aside());
            CHECK(mentions(containerd::last_set_aside(instance)->reason, database.native()));
            CHECK(must(read_file(instance.root / "set-aside" / database.lexically_relative(instance.root))) == content);
        }
    }
}

TEST_CASE_FIXTURE(UsedRoot, "a new root, and a sound one whose containerd dies of something else, are left alone") {
    const std::string fatal =
        R"(time="t" level=fatal msg="Failed to run CRI service" error="failed to recover state: )";
    for (const std::string& death :
         {std::string("containerd: failed to load TOML: cannot unmarshal"), panic_in("github.com/containerd"),
          fatal + "failed to reserve: no space left on device\"", fatal + "exec: runc: not found\""}) {
        for (int start = 0; start < 3; ++start) CHECK_FALSE(sets_aside(death));
    }
    std::filesystem::remove_all(instance.root);
    CHECK_FALSE(sets_aside());
}

TEST_CASE_FIXTURE(UsedRoot, "damage that only containerd sees takes two deaths in a row") {
    std::string death = panic_in("go.etcd.io/bbolt");
    SUBCASE("a panic") {}
    SUBCASE("a bad record") {
        death = R"(time="t" level=fatal msg="x" error="failed to recover state: failed to reserve sandbox name")";
    }
    CHECK_FALSE(sets_aside(death));
    CHECK_FALSE(sets_aside(""));
    CHECK_FALSE(sets_aside(death));
    CHECK(sets_aside(death));
}

TEST_CASE_FIXTURE(UsedRoot, "a root is set aside once in a boot, and only the last copy is kept") {
    put(instance.root / "of-the-first", "");
    must(containerd::condemn_containerd_root(instance, "the first"));
    REQUIRE(sets_aside());
    put(instance.database(), "garbage");
    CHECK(mentions(error_of(containerd::mend_containerd_root(instance, "")), "done once"));
    CHECK(path_exists(instance.root / "set-aside/of-the-first"));

    put(instance.root / "set-aside/why.json", encode_stored(containerd::SetAside{"the first", "an earlier boot"}));
    CHECK(sets_aside());
    CHECK_FALSE(path_exists(instance.root / "set-aside/of-the-first"));
}

TEST_CASE_FIXTURE(UsedRoot, "a move that the power cut off is finished, though what is left looks sound") {
    put(instance.root / "set-aside.part/why.json", encode_stored(containerd::SetAside{"the cause", "an earlier boot"}));
    must(move_path(instance.root / "io.containerd.content.v1.content", instance.root / "set-aside.part/content"));
    REQUIRE(sets_aside());
    CHECK(containerd::last_set_aside(instance)->reason == "the cause");
    CHECK(path_exists(instance.root / "set-aside/content"));
}

TEST_CASE_FIXTURE(UsedRoot, "a root that another containerd has open stays") {
    put(layer_database(), "garbage");
    const Fd held(::open(instance.database().c_str(), O_RDONLY | O_CLOEXEC));
    REQUIRE(::flock(held.get(), LOCK_EX) == 0);
    CHECK(mentions(error_of(containerd::mend_containerd_root(instance, "")), "another containerd"));
    CHECK(path_exists(layer_database()));
}

}  // namespace blackstart::testing
