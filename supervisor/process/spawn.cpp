#include "supervisor/process/spawn.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "supervisor/base/descriptor_limit.hpp"
#include "supervisor/base/fd.hpp"

namespace blackstart {
namespace {

std::vector<char*> pointers_to(const Strings& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

// While it lives, no handler of ours can run in a new child.
class BlockedSignals {
public:
    BlockedSignals() {
        sigset_t all;
        ::sigfillset(&all);
        ::pthread_sigmask(SIG_SETMASK, &all, &before_);
    }
    ~BlockedSignals() { ::pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
    BlockedSignals(const BlockedSignals&) = delete;
    BlockedSignals& operator=(const BlockedSignals&) = delete;

private:
    sigset_t before_{};
};

enum class SpawnStep { descriptors, account, directory, exec };

struct SpawnFailure {
    SpawnStep step = SpawnStep::exec;
    int code = 0;
};

constexpr int child_channel = 3;

[[noreturn]] void give_up(int channel, SpawnStep step) {
    const SpawnFailure failure{step, errno};
    ::send(channel, &failure, sizeof failure, MSG_NOSIGNAL);
    ::_exit(127);
}

bool become(const Account& account) {
    if (::geteuid() != 0 && account.user == ::geteuid() && account.group == ::getegid()) return true;
    return ::setgroups(account.groups.size(), account.groups.data()) == 0 && ::setgid(account.group) == 0 &&
           ::setuid(account.user) == 0;
}

// Another thread may have held any lock at the fork, so this makes system calls only.
[[noreturn]] void run_child(const SpawnSpec& spec, char** arguments, char** environment, int output, int channel) {
    ::setsid();
    const int input = ::open("/dev/null", O_RDONLY);
    if (input < 0 || ::dup2(output, STDOUT_FILENO) < 0 || ::dup2(output, STDERR_FILENO) < 0 ||
        ::dup2(input, STDIN_FILENO) < 0 || ::dup2(channel, child_channel) < 0) {
        give_up(channel, SpawnStep::descriptors);
    }
    ::fcntl(child_channel, F_SETFD, FD_CLOEXEC);
    ::closefrom(child_channel + 1);
    for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);  // exec keeps what is ignored
    restore_descriptor_limit();
    char go = 0;
    if (::read(child_channel, &go, 1) != 1) ::_exit(127);

    if (spec.account && !become(*spec.account)) give_up(child_channel, SpawnStep::account);
    if (!spec.directory.empty() && ::chdir(spec.directory.c_str()) != 0) give_up(child_channel, SpawnStep::directory);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::execve(spec.program.c_str(), arguments, environment);
    give_up(child_channel, SpawnStep::exec);
}

Failure explain_failure(const SpawnSpec& spec, const SpawnFailure& failure) {
    errno = failure.code;
    switch (failure.step) {
        case SpawnStep::descriptors:
            return fail_errno("cannot open /dev/null or the log");
        case SpawnStep::account:
            return fail_errno("cannot become user {}", spec.account ? spec.account->name : "");
        case SpawnStep::directory:
            return fail_errno("cannot enter {}", spec.directory);
        case SpawnStep::exec:
            break;
    }
    // The kernel reports a missing interpreter or loader as if the program itself were missing.
    if (failure.code == ENOENT && path_exists(spec.program)) {
        return fail("cannot run {}: its interpreter is missing (check its #! line, and its line ends)", spec.program);
    }
    errno = failure.code;
    return fail_errno("cannot run {}", spec.program);
}

}  // namespace

// Not uv_spawn: that has no hook before exec, and it reaps for itself.
Result<pid_t> spawn(const SpawnSpec& spec, int output, const std::function<void(pid_t)>& on_forked) {
    auto arguments = pointers_to(spec.arguments);
    auto environment = pointers_to(spec.environment);
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return fail_errno("cannot fork");
    const Fd ours(ends[0]);
    Fd theirs(ends[1]);
    pid_t pid = 0;
    {
        const BlockedSignals blocked;
        pid = ::fork();
        if (pid == 0) run_child(spec, arguments.data(), environment.data(), output, theirs.get());
        if (pid < 0) return fail_errno("cannot fork");
    }
    theirs.reset();
    if (on_forked) on_forked(pid);
    ::send(ours.get(), "g", 1, MSG_NOSIGNAL);

    // A successful exec closes the child's end.
    SpawnFailure failure;
    if (TEMP_FAILURE_RETRY(::recv(ours.get(), &failure, sizeof failure, MSG_WAITALL)) != sizeof failure) return pid;
    TEMP_FAILURE_RETRY(::waitpid(pid, nullptr, 0));
    return explain_failure(spec, failure);
}

Error replace_process(const Path& program, const Strings& arguments) {
    auto pointers = pointers_to(arguments);
    const bool was_raised = restore_descriptor_limit();
    ::execv(program.c_str(), pointers.data());
    Error error = fail_errno("cannot run {}", program).value();
    if (was_raised) raise_descriptor_limit();
    return error;
}

}  // namespace blackstart
