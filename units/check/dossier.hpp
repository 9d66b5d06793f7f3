#pragma once

#include "supervisor/control/dossier.hpp"
#include "units/settings/load.hpp"

namespace blackstart::check {

// This node's part of `supervisorctl report`. It holds no private key: those are known by their shape.
control::Dossier dossier_of(const LoadedSettings& loaded);

}  // namespace blackstart::check
