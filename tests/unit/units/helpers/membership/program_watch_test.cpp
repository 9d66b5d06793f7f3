#include "units/helpers/membership/live/program_watch.hpp"

#include "supervisor/base/json.hpp"
#include "tests/unit/support/support.hpp"
#include "units/clients/versions/known_faults.hpp"

namespace blackstart::testing {

TEST_CASE("the watch asks each file once, and follows an upgrade") {
    const ScratchFolder folder;
    const auto install = [&](const char* name, const char* answer) {
        must(write_file(folder / name, fmt::format("#!/bin/sh\necho >>{}\necho {}\n", folder / "asked", answer), 0755));
    };
    install("runc", "runc version 1.1.5+ds1");
    install("coredns", "CoreDNS-1.8.4");
    const Json list{{"runc", folder / "runc"}, {"coredns", folder / "coredns"}, {"etcd", folder / "missing"}};
    must(write_file(folder / "list", to_text(list)));

    io::Loop loop;
    kit::Helper helper(loop, Json::object());
    std::map<std::string, std::string> versions;
    ProgramWatch watch(helper, folder / "list", 1ms, [&](const auto& told) {
        versions = told;
        loop.stop();
    });
    loop.run();
    loop.run();
    CHECK(versions == std::map<std::string, std::string>{{"coredns", "1.8.4"}, {"runc", "1.1.5+ds1"}});
    REQUIRE(watch.findings().size() == 2);
    CHECK(mentions(watch.findings()[1].message, "runc 1.1.5"));
    CHECK(must(read_file(folder / "asked")).size() == 2);
    install("runc", "runc version 1.4.1");
    loop.run();
    CHECK(watch.findings() == Findings{note("old-component", known_fault("coredns", "1.8.4"))});
}

}  // namespace blackstart::testing
