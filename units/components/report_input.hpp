#pragma once

#include "supervisor/control/report_input.hpp"
#include "units/components/node.hpp"
#include "units/settings/load.hpp"

namespace blackstart {

// This node's part of `supervisorctl report`. It holds no private key: those are known by their shape.
control::ReportInput report_input_of(const LoadedSettings& loaded);

// The commands that show the node's pods and its host, by the name of their file in the report.
std::map<std::string, Strings> report_commands(const Node& node);

}  // namespace blackstart
