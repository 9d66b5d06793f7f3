#pragma once

#include "supervisor/base/text.hpp"

// Each takes the words after its command, and returns the exit status.
namespace blackstart {

int install_main(const Strings& given);
int killall_main(const Strings& arguments);
int uninstall_main(const Strings& arguments);
int start_afresh_main(const Strings& arguments);

}  // namespace blackstart
