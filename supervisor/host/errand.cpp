#include "supervisor/host/errand.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>
#include <vector>

namespace blackstart::host {

Result<> run_errand(Duration limit, const std::function<int()>& work) {
    const pid_t child = ::fork();
    if (child < 0) return fail_errno("fork");
    if (child == 0) ::_exit(work());

    const Instant deadline = monotonic_now() + limit;
    int status = 0;
    while (::waitpid(child, &status, WNOHANG) == 0) {
        if (monotonic_now() >= deadline) {
            ::kill(child, SIGKILL);  // not waited for, as it may be stuck beyond any signal
            return fail("not done within {}", format_duration(limit));
        }
        std::this_thread::sleep_for(2ms);
    }
    if (WIFSIGNALED(status)) return fail("killed by signal {}", WTERMSIG(status));
    if (WEXITSTATUS(status) != 0) return fail("exit status {}", WEXITSTATUS(status));
    return {};
}

Result<> run_program(Duration limit, const Strings& command) {
    const std::vector<char*> words = c_strings(command);
    const auto execute = [&] {
        sigset_t none;
        sigemptyset(&none);
        ::sigprocmask(SIG_SETMASK, &none, nullptr);
        ::execvp(words[0], words.data());
        ::perror(words[0]);
        return 127;
    };
    return with_context(join(command, " "), run_errand(limit, execute));
}

}  // namespace blackstart::host
