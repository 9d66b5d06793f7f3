#pragma once

#include "supervisor/base/text.hpp"
#include "units/settings/settings.hpp"

// Each takes the words after its command, and returns the exit status.
namespace blackstart {

constexpr int exit_bad_usage = 2;

// `blackstart server` and `blackstart agent`
int supervise_node(NodeKind kind, const Strings& arguments);

// `blackstart node list` and `blackstart node remove`
int node_main(const Strings& arguments);

// The daily tools
int kubectl_main(const Strings& arguments);
int ctr_main(const Strings& arguments);
int kubeconfig_main(const Strings& arguments);
int pods_main(const Strings& arguments);
int logs_main(const Strings& arguments);

// `blackstart token` and `blackstart secrets-encrypt`
int token_main(const Strings& arguments);
int secrets_encrypt_main(const Strings& arguments);

// `blackstart server --cluster-reset`
bool mentions_reset(const Strings& arguments);
int reset_main(const Strings& arguments);

// `blackstart etcd rejoin`
int etcd_main(const Strings& arguments);

// `blackstart certificate check` and `blackstart certificate rotate`
int certificate_main(const Strings& arguments);

// `blackstart lease take|free -- JOB`
int lease_main(const Strings& arguments);

// `blackstart helper NAME FILE`
int helper_main(const Strings& arguments);

}  // namespace blackstart
