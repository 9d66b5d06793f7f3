#include "supervisor/unit_files/unit_files.hpp"

#include "supervisor/yaml/reader.hpp"
#include "tests/unit/support/support.hpp"

using namespace blackstart;
using namespace blackstart::testing;

namespace {

Result<Unit> unit_from(std::string_view text) {
    const ScratchFolder folder;
    must(write_file(folder / "thing.yaml", text));
    return parse_unit_file(folder / "thing.yaml", TRY(yaml::read_text(folder / "thing.yaml")));
}

template <class Check>
Check check_from(const std::string& probe) {
    return std::get<Check>(must(unit_from("command: [x]\nprobe: " + probe)).probe.value().check);
}

}  // namespace

TEST_CASE("the least unit is a command") {
    CHECK(must(unit_from("command: [/bin/thing, arg]")) == Unit{.name = "thing", .command = {"/bin/thing", "arg"}});
    CHECK(must(unit_from("command: thing\nneeds:\nprobe:\n")) == Unit{.name = "thing", .command = {"thing"}});
}

TEST_CASE("every key") {
    const Unit unit = must(unit_from(R"(
command: [sleep, 010, "", " $HOME; x "]
environment: {MODE: 0644, ON: yes, EMPTY: }
directory: /srv
user: "www:data"
needs: [db, /etc/thing.conf]
after: a, b
before: [kubelet]
probe: {tcp: "[::1]:80", timeout: 1.5s, interval: 1m}
stop-signal: sigint
stop-timeout: 2s
)"));
    CHECK(unit.command == Strings{"sleep", "010", "", " $HOME; x "});
    CHECK(unit.environment == std::map<std::string, std::string>{{"MODE", "0644"}, {"ON", "yes"}, {"EMPTY", ""}});
    CHECK(unit.directory == "/srv");
    CHECK(unit.user == "www:data");
    CHECK(unit.needs == std::vector{ready("db"), file("/etc/thing.conf")});
    CHECK(unit.after == Strings{"a", "b"});
    CHECK(unit.before == Strings{"kubelet"});
    CHECK(unit.probe == Probe{TcpProbe{{"::1", 80}}, 1500ms, 1min});
    CHECK(unit.stop_signal == SIGINT);
    CHECK(unit.stop_timeout == 2s);
    CHECK(must(unit_from("command: x\none-shot: 'Yes'")).one_shot);
    CHECK(must(unit_from("command: x\nenvironment: [A=b=c]")).environment.at("A") == "b=c");
    CHECK(must(unit_from("command: x\nenvironment: [A=1 B=2]")).environment.at("A") == "1 B=2");
    CHECK(must(unit_from("command: x\nenvironment: A=b c")).environment.at("A") == "b c");
    CHECK(must(unit_from("command: x\nneeds: ['/a, b']")).needs == std::vector{file("/a, b")});
}

TEST_CASE("every kind of probe") {
    CHECK(check_from<HttpProbe>("{http: 'http://localhost'}") == HttpProbe{.endpoint = {"localhost", 80}});
    CHECK(check_from<HttpProbe>("{http: 'https://[::1]:8443/ready?a=1#b', ca: /ca, certificate: /crt, key: /key}") ==
          HttpProbe{{"::1", 8443}, "/ready?a=1", true, "/ca", "/crt", "/key"});
    CHECK(check_from<SocketProbe>("{socket: /run/x.sock}").socket == "/run/x.sock");
    CHECK(check_from<FileProbe>("{file: /run/x.pid}").path == "/run/x.pid");
    CHECK(check_from<ExecProbe>("{exec: [ctl, ping], output: PONG}") == ExecProbe{{"ctl", "ping"}, "PONG"});
}

TEST_CASE("a fault names the file, the line, the key and the mend") {
    const std::pair<std::string, std::string> cases[]{
        {"user: a", ":1: command: is missing; add"},
        {"command: x\nuser:", ":2: user: is empty"},
        {"command: sleep 10", ":1: command: no shell splits it into words; write a list"},
        {"command: [./thing]", ":1: command: \"./thing\" is a relative path"},
        {"command:\n- a\n- b: c", ":3: command: takes plain text"},
        {"command: [a, null]", ":1: command: has an empty word"},
        {"command: x\ncommand: y", ":2: command: is also on line 1"},
        {"command: x\noneshot: true", ":2: oneshot: unknown key; did you mean \"one-shot\"?"},
        {"command: x\nrestart: always", ":2: restart: unknown key; the keys here are after, before"},
        {"command: x\nstop-timeout: 10", ":2: stop-timeout: \"10\" is not a duration"},
        {"command: x\nstop-signal: STOPP", ":2: stop-signal: \"STOPP\" is no signal"},
        {"command: x\ndirectory: srv", ":2: directory: \"srv\" is not an absolute path"},
        {"command: x\nneeds: [etc/file]", ":2: needs: \"etc/file\" is no unit name"},
        {"command: x\nenvironment: A=1 B=2", ":2: environment: could be one variable or several; write a list"},
        {"command: x\nenvironment: A=1,B=2", ":2: environment: could be one variable or several"},
        {"command: x\nneeds: /etc/passwd, o", ":2: needs: could be one need or several; write a list"},
        {"command: x\nneeds: o /etc/passwd", ":2: needs: could be one need or several"},
        {"command: x\nenvironment: [A]", ":2: environment: is no variable"},
        {"command: x\nprobe:\n  timeout: 1s", ":2: probe: needs one of http, tcp"},
        {"command: x\nprobe:\n  file: /a\n  tcp: a:1", ":4: probe.tcp: the probe is already of the kind file"},
        {"command: x\nprobe:\n  file: /a\n  interval: 0", ":4: probe.interval: must be at least 1ms"},
        {"command: x\nprobe:\n  file: /a\n  ca: /a", ":4: probe.ca: is only for an http probe"},
        {"command: x\nprobe:\n  http: https://a\n  key: /a", ":4: probe.key: give both certificate and key"},
        {"command: x\nprobe:\n  http: \"http://a/b\\r\\nHost: c\"", ":3: probe.http: the URL's path holds a blank"},
        {"command: x\none-shot: true\nprobe: {file: /a}", ":3: probe: a one-shot unit is ready when"}};
    for (const auto& example : cases) {
        const std::string message = error_of(unit_from(example.first));
        CHECK_MESSAGE(mentions(message, "thing.yaml" + example.second), message);
    }
}

TEST_CASE("a bad file spoils no other") {
    const ScratchFolder folder;
    CHECK(load_unit_files(folder / "absent").problems.empty());
    for (const char* name : {"good.yml", "twice.yaml", "twice.yml", "all.yaml", "a b.yaml", "notes.txt"}) {
        must(write_file(folder / name, "command: x"));
    }
    must(write_file(folder / "torn.yaml", "command: [x"));
    const UnitFiles loaded = load_unit_files(folder.path());
    REQUIRE(loaded.units.size() == 1);
    CHECK(loaded.units[0].name == "good");
    Strings names;
    for (const auto& problem : loaded.problems) names.push_back(problem.name);
    CHECK(names == Strings{"a b", "all", "torn", "twice"});
    CHECK(load_unit_files(folder / "notes.txt").problems.at(0).name == "units-dir");
}

TEST_CASE("the example units load") {
    const UnitFiles loaded = load_unit_files(Path(SOURCE_DIR) / "etc/units.d");
    CHECK(loaded.problems.empty());
    CHECK(loaded.units.size() == 2);
}
