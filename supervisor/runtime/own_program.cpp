#include "supervisor/runtime/own_program.hpp"

#include <sys/auxv.h>

#include <sstream>

namespace blackstart {

Path own_program_path() {
    std::error_code ignored;
    const char* given = reinterpret_cast<const char*>(::getauxval(AT_EXECFN));
    const std::string_view started = given ? given : "/proc/self/exe";
    if (!started.starts_with("/proc/") && !started.starts_with("/dev/fd/")) {
        return std::filesystem::absolute(started, ignored);
    }
    return running_program();
}

Strings own_command_line() {
    std::istringstream text(read_file("/proc/self/cmdline").value_or(""));
    Strings words;
    for (std::string word; std::getline(text, word, '\0');) words.push_back(word);
    return words;
}

}  // namespace blackstart
