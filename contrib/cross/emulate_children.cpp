// Preloaded into programs under qemu-user, which hands an exec to the kernel as it is. Unless the machine has a
// binfmt handler, that fails for the emulated architecture; so this runs it again, behind the emulator.
#include <alloca.h>
#include <elf.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <iterator>

namespace {

// A child for the machine's own architecture could not load this.
[[gnu::constructor]] void hide_from_children() {
    ::unsetenv("LD_PRELOAD");
}

bool is_emulated(const char* program) {
    Elf64_Ehdr header{};
    const int file = ::open(program, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    const bool whole = ::read(file, &header, sizeof header) == sizeof header;
    ::close(file);
    return whole && std::equal(header.e_ident, header.e_ident + SELFMAG, ELFMAG) && header.e_machine == EM_AARCH64;
}

}  // namespace

// Called between fork and exec, so it must not allocate.
extern "C" int execve(const char* program, char* const* arguments, char* const* environment) noexcept {
    ::syscall(SYS_execve, program, arguments, environment);
    if (errno != ENOEXEC) return -1;
    std::array<char, PATH_MAX> file{};  // to the next emulator, /proc/self/exe would mean itself
    if (std::strcmp(program, "/proc/self/exe") == 0 && ::realpath(program, file.data()) != nullptr) {
        program = file.data();
    }
    if (!is_emulated(program)) {
        errno = ENOEXEC;
        return -1;
    }
    size_t count = 0;
    while (arguments[count] != nullptr) ++count;
    const char* const prefix[]{EMULATOR, "-L", SYSROOT, "-E", PRELOAD, "-0", arguments[0], program};
    auto** words = static_cast<const char**>(alloca((std::size(prefix) + count) * sizeof(char*)));
    std::copy_n(arguments + 1, count, std::copy(std::begin(prefix), std::end(prefix), words));
    return static_cast<int>(::syscall(SYS_execve, EMULATOR, words, environment));
}

extern "C" int execv(const char* program, char* const* arguments) noexcept {
    return execve(program, arguments, environ);
}

extern "C" int execl(const char* program, const char* first, ...) noexcept {
    std::array<char*, 64> words{const_cast<char*>(first)};
    va_list others;
    va_start(others, first);
    for (size_t at = 1; at + 1 < words.size() && words[at - 1] != nullptr; ++at) words[at] = va_arg(others, char*);
    va_end(others);
    return execv(program, words.data());
}
