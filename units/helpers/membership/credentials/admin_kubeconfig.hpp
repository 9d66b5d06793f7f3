#pragma once

#include <string>

#include "supervisor/io/tls.hpp"

namespace blackstart::membership {

// It holds all that it needs, so that it can be copied. `server` must be a checked URL.
std::string admin_kubeconfig_text(const std::string& name, const std::string& server, const io::TlsPem& pem);

}  // namespace blackstart::membership
