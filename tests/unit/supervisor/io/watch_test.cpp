#include "supervisor/io/folder_watch.hpp"
#include "supervisor/io/reporter.hpp"
#include "supervisor/io/stream.hpp"
#include "tests/unit/support/run_until.hpp"
#include "tests/unit/support/support.hpp"

namespace blackstart::testing {
namespace {

TEST_CASE("a folder is watched before it exists, and after it is made anew") {
    const ScratchFolder scratch;
    io::Loop loop;
    std::string seen;
    const io::FolderWatch watch(loop, scratch / "folder", [&] { seen = read_file(scratch / "folder/a").value_or(""); });
    for (const std::string content : {"first", "changed", "anew", "changed again"}) {
        if (content == "anew") std::filesystem::remove_all(scratch / "folder");
        must(write_file(scratch / "folder/a", content));
        run_until(loop, [&] { return seen == content; });
    }
}

TEST_CASE("a reporter answers in one line") {
    const ScratchFolder scratch;
    io::Loop loop;
    const auto reporter = must(io::Reporter::listen(loop, scratch / "report"));
    const auto ask = [&] {
        std::string line;
        const io::Stream stream(loop, must(io::connect_unix(scratch / "report")),
                                {.on_data = [&](std::string_view bytes) { line += bytes; }});
        run_until(loop, [&] { return line.ends_with('\n'); });
        return line;
    };
    CHECK(ask() == "unready starting\n");
    reporter->report("two\nlines");
    CHECK(ask() == "unready two\\x0alines\n");
    reporter->report("");
    CHECK(ask() == "ready\n");
}

TEST_CASE("a reporter touches its socket when its problem or its findings change") {
    const ScratchFolder scratch;
    io::Loop loop;
    const auto reporter = must(io::Reporter::listen(loop, scratch / "report"));
    int touches = 0;
    const io::FolderWatch watch(
        loop, scratch.path(), [&] { ++touches; }, io::FolderWatch::Change::touch);
    reporter->report("");
    run_until(loop, [&] { return touches == 1; });
    reporter->report("", {{"slow", "a warning"}});
    run_until(loop, [&] { return touches == 2; });

    const auto long_ago = std::filesystem::file_time_type::clock::now() - 1h;
    std::filesystem::last_write_time(scratch / "report", long_ago);
    reporter->report("", {{"slow", "a warning"}});
    CHECK((std::filesystem::last_write_time(scratch / "report") < long_ago + 1min));
}

TEST_CASE("an empty authority file does not turn verification off") {
    const ScratchFolder scratch;
    must(write_file(scratch / "ca.crt", ""));
    CHECK(mentions(error_of(io::TlsContext::client(io::TlsFiles{.authority = scratch / "ca.crt"})), "is empty"));
}

}  // namespace
}  // namespace blackstart::testing
