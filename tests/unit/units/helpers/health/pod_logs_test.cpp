#include "units/commands/tools/pod_logs.hpp"

#include "tests/unit/support/support.hpp"

namespace blackstart::testing {

TEST_CASE("a container's output is put together again, and stays text") {
    std::string unread = "T stdout P one \nT stdout F line\r\nT stderr F \nT stdout P \xc2\n";
    CHECK(tools::take_output(unread) == "one line\n\n");
    unread += "T stdout F \x9b \x1b\nT stdout F not yet whole";
    CHECK(tools::take_output(unread) == "\\u009b \\x1b\n");
    CHECK(unread == "T stdout F not yet whole");
}

TEST_CASE("a pod's log is found by its name alone, unless that is ambiguous") {
    const ScratchFolder root;
    for (const char* file : {"a_web_1/app/9.log", "a_web_1/app/10.log", "a_web_1/app/10.log.20261231-000000",
                             "a_db_2/init/0.log", "a_db_2/app/0.log", "b_db_3/app/0.log"}) {
        must(write_file(root / file, "T stdout F first\n"));
    }
    const Path web = must(tools::find_container_logs(root.path(), {"web"}));
    CHECK(must(tools::log_of_run(web, 0)).filename() == "10.log");
    CHECK(must(tools::log_of_run(web, 1)).filename() == "9.log");
    CHECK(mentions(error_of(tools::find_container_logs(root.path(), {"db"})), "a, b; choose one with -n"));
    CHECK(mentions(error_of(tools::find_container_logs(root.path(), {"db", "a"})), "app, init; choose one with -c"));
    CHECK_FALSE(tools::find_container_logs(root.path(), {"db", "a", "../../b_db_3/app"}));

    std::string printed;
    must(tools::print_log(web, web / "10.log", true, [&](std::string_view text) {
        printed += text;
        must(write_file(web / "11.log", "T stdout F second\n"));
        return !mentions(printed, "second");
    }));
    CHECK(printed == "first\nsecond\n");
}

}  // namespace blackstart::testing
