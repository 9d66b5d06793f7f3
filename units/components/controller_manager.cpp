#include "units/components/components.hpp"
#include "units/components/elected.hpp"

namespace blackstart {
namespace {

// No signer has the servers' authority, so no approved request can pass for an apiserver.
Flags::List request_signers(const Node& node) {
    const Paths& paths = node.paths;
    Flags::List flags;
    for (const auto& [signer, authority] :
         {std::pair{"kube-apiserver-client", Authority::client}, std::pair{"kubelet-client", Authority::client},
          std::pair{"kubelet-serving", Authority::kubelet}}) {
        const KeyPairFiles files = paths.authority(authority);
        flags.emplace_back(fmt::format("cluster-signing-{}-cert-file", signer),
                           node.facts.trust.authorities > 0 ? signer_file(paths, authority) : files.certificate);
        flags.emplace_back(fmt::format("cluster-signing-{}-key-file", signer), files.key);
    }
    return flags;
}

}  // namespace

Unit controller_manager_unit(const Node& node) {
    Flags flags(node.settings.controller_manager_args,
                {{"allocate-node-cidrs", "true"},
                 {"cluster-cidr", comma_list(node.cluster.cluster_cidrs)},
                 {"service-cluster-ip-range", comma_list(node.cluster.service_cidrs)},
                 {"root-ca-file", node.paths.trusted_servers()},
                 {"service-account-private-key-file", node.paths.service_account_key()},
                 {"use-service-account-credentials", "true"},
                 // Each controller first fetches a token, in turn: at the usual rate, that takes seconds.
                 {"kube-api-qps", "100"},
                 {"kube-api-burst", "200"},
                 {"flex-volume-plugin-dir", node.paths.agent() / "volume-plugins"}});  // /usr may be read-only
    // The flag for one common signer excludes the flags for separate signers.
    if (flags.value("cluster-signing-cert-file").empty()) flags.add(request_signers(node));
    return elected_unit(node,
                        {.name = "controller-manager",
                         .chosen_program = node.settings.controller_manager_path,
                         .client = Identity::controller_manager,
                         .serving = Identity::controller_manager_serving,
                         .port = 10257,
                         .given_flags = node.settings.controller_manager_args},
                        flags);
}

}  // namespace blackstart
