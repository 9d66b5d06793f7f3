#include "units/clients/containerd/stop_pods.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <thread>

#include "tests/unit/support/support.hpp"
#include "units/clients/containerd/pod_processes.hpp"

namespace blackstart::testing {
namespace {

// A shell in the part of a shim, with a sandbox and one container, which runs `on_term` when asked to end.
class ShellPod {
public:
    explicit ShellPod(const std::string& on_term) {
        must(write_file(folder / "container",
                        fmt::format("trap '{}' TERM; sleep 600 & : >up; wait; exec sleep 600", on_term)));
        const std::string script = "cd \"$0\"; sleep 600 & echo $! >init.pid; sh container & wait";
        shim_ = ::fork();
        if (shim_ == 0) {
            ::setpgid(0, 0);
            ::prctl(PR_SET_CHILD_SUBREAPER, 1);
            ::execl("/bin/sh", "/bin/containerd-shim-runc-v2", "-c", script.c_str(), folder.path().c_str(), "-address",
                    socket.c_str(), nullptr);
            ::_exit(127);
        }
        REQUIRE(shim_ > 0);
        // Until it has run its own program, a child looks like its shim.
        const auto is_sandbox = [](const containerd::Process& found) {
            return found.role == containerd::Process::Role::sandbox;
        };
        while (!path_exists(folder / "up")) std::this_thread::sleep_for(5ms);
        while (std::none_of(processes.begin(), processes.end(), is_sandbox))
            processes = containerd::pod_processes(socket);
    }
    ~ShellPod() {
        ::kill(-shim_, SIGKILL);
        ::waitpid(shim_, nullptr, 0);
    }

    long alive() const { return std::count_if(processes.begin(), processes.end(), containerd::is_alive); }

    ScratchFolder folder;
    Path socket = folder / "containerd.sock";
    std::vector<containerd::Process> processes;

private:
    pid_t shim_ = 0;
};

}  // namespace

TEST_CASE("containers get TERM while their sandbox lives, and nobody waits out the grace") {
    const ShellPod pod("read -r sandbox <init.pid; sleep 0.1; kill -0 $sandbox && : >graceful; exit");
    const ShellPod of_another_containerd("exit");
    REQUIRE(pod.alive() == 4);
    must(stop_pods(pod.socket, 1h));
    CHECK(path_exists(pod.folder / "graceful"));
    CHECK(pod.alive() == 0);
    CHECK(of_another_containerd.alive() == 4);
}

TEST_CASE("a container that ignores TERM is killed, with its children") {
    const ShellPod pod("");
    REQUIRE(pod.alive() == 4);
    CHECK(stop_pods_main({"--address", pod.socket, "--grace", "50ms"}) == 0);
    CHECK(pod.alive() == 0);
}

TEST_CASE("a process that only has the PID is not signalled") {
    const ShellPod pod("exit");
    containerd::Process earlier = pod.processes.at(0);
    earlier.started -= 1;
    containerd::send_signal(earlier, SIGKILL);
    std::this_thread::sleep_for(50ms);
    CHECK(pod.alive() == 4);
}

TEST_CASE("bad arguments exit 2, and a call for help 0") {
    for (const Strings& arguments : {Strings{}, Strings{"--address"}, Strings{"--all"}, Strings{"--grace", "soon"}}) {
        CHECK(stop_pods_main(arguments) == 2);
    }
    CHECK(stop_pods_main({"--help"}) == 0);
}

}  // namespace blackstart::testing
