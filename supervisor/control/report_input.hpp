#pragma once

#include <map>
#include <string>

#include "supervisor/base/text.hpp"

namespace blackstart::control {

// What a supervisor adds to a report, and what must stay out of it.
struct ReportInput {
    std::string settings{};
    Strings secrets{};
    Strings secret_files{};                        // the client reads them, as one may be on a mount that hangs
    Strings secret_marks{};                        // the word that follows one of these is a secret
    std::map<std::string, Strings> unit_values{};  // what each unit was given, any of which may be a secret
    std::map<std::string, Strings> commands{};     // the client runs each, and its output becomes the file of that name
};

}  // namespace blackstart::control
