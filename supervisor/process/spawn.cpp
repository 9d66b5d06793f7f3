#include "supervisor/process/spawn.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <tuple>

#include "supervisor/base/descriptor_limit.hpp"
#include "supervisor/base/fd.hpp"
#include "supervisor/base/oom_score.hpp"

namespace blackstart {
namespace {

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
    std::ignore = ::write(channel, &failure, sizeof failure);
    ::_exit(127);
}

bool become(const Account& account) {
    if (::geteuid() != 0 && account.user == ::geteuid() && account.group == ::getegid()) return true;
    return ::setgroups(account.groups.size(), account.groups.data()) == 0 && ::setgid(account.group) == 0 &&
           ::setuid(account.user) == 0;
}

struct Launch {
    const SpawnSpec& spec;
    const SelfRecord* record;
    std::vector<char*> arguments, environment;
    int output, channel;
};

// It shares our memory, or a copy in which another thread may hold any lock. So it makes system calls only.
[[noreturn, gnu::noinline]] void run_child(const Launch& launch) {
    const SpawnSpec& spec = launch.spec;
    const int output = launch.output, channel = launch.channel;
    ::setsid();
    if (launch.record) launch.record->store();
    const int input = ::open("/dev/null", O_RDONLY);
    if (input < 0 || ::dup2(output, STDOUT_FILENO) < 0 || ::dup2(output, STDERR_FILENO) < 0 ||
        ::dup2(input, STDIN_FILENO) < 0 || ::dup2(channel, child_channel) < 0) {
        give_up(channel, SpawnStep::descriptors);
    }
    ::fcntl(child_channel, F_SETFD, FD_CLOEXEC);
    ::closefrom(child_channel + 1);
    for (int signal = 1; signal < NSIG; ++signal) std::signal(signal, SIG_DFL);  // exec keeps what is ignored
    restore_descriptor_limit();
    set_oom_score(spec.oom_score);
    // Without the right to a namespace of its own, it keeps the host's name.
    if (!spec.hostname.empty() && ::unshare(CLONE_NEWUTS) == 0)
        std::ignore = ::sethostname(spec.hostname.data(), spec.hostname.size());
    if (spec.account && !become(*spec.account)) give_up(child_channel, SpawnStep::account);
    if (!spec.directory.empty() && ::chdir(spec.directory.c_str()) != 0) give_up(child_channel, SpawnStep::directory);
    sigset_t none;
    ::sigemptyset(&none);
    ::sigprocmask(SIG_SETMASK, &none, nullptr);
    ::execve(spec.program.c_str(), launch.arguments.data(), launch.environment.data());
    give_up(child_channel, SpawnStep::exec);
}

// vfork copies no page tables, so a start costs the same however many units we hold. A child that changes its user
// gets a copy, as glibc would change that of our threads too.
[[gnu::noinline]] pid_t make_child(const Launch& launch) {
    // NOLINTNEXTLINE(bugprone-unsafe-functions): posix_spawn cannot do what run_child does
    const pid_t pid = launch.spec.account ? ::fork() : ::vfork();
    if (pid == 0) run_child(launch);
    return pid;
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

// uv_spawn will not do, as it has no hook before exec, and reaps for itself.
Result<pid_t> spawn(const SpawnSpec& spec, int output, const SelfRecord* record) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return fail_errno("cannot fork");
    const Fd ours(ends[0]);
    pid_t pid = 0;
    {
        const Fd theirs(ends[1]);
        const Launch launch{spec, record, c_strings(spec.arguments), c_strings(spec.environment), output, theirs.get()};
        const BlockedSignals blocked;
        pid = make_child(launch);
        if (pid < 0) return fail_errno("cannot fork");
    }

    // A successful exec closes the child's end.
    SpawnFailure failure;
    if (TEMP_FAILURE_RETRY(::read(ours.get(), &failure, sizeof failure)) != sizeof failure) return pid;
    TEMP_FAILURE_RETRY(::waitpid(pid, nullptr, 0));
    return explain_failure(spec, failure);
}

Error replace_process(const Path& program, const Strings& arguments) {
    auto pointers = c_strings(arguments);
    const bool was_raised = restore_descriptor_limit();
    ::execv(program.c_str(), pointers.data());
    Error error = fail_errno("cannot run {}", program).value();
    if (was_raised) raise_descriptor_limit();
    return error;
}

}  // namespace blackstart
