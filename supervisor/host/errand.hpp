#pragma once

#include <functional>

#include "supervisor/base/result.hpp"
#include "supervisor/base/text.hpp"
#include "supervisor/base/time.hpp"

// Work that may hang in the kernel, done in a child and waited for. The loop stands still meanwhile, so
// it is for booting and stopping.
namespace blackstart::host {

// Fails unless `work` returns 0 in time.
Result<> run_errand(Duration limit, const std::function<int()>& work);

// Its output goes where ours does.
Result<> run_program(Duration limit, const Strings& command);

}  // namespace blackstart::host
