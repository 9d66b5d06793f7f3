#include "units/helpers/membership/credentials/admin_kubeconfig.hpp"

#include "certs/crypto.hpp"
#include "supervisor/base/json.hpp"

namespace blackstart::membership {

// The file is block YAML, which people edit with sed. A JSON string is a valid YAML scalar.
std::string admin_kubeconfig_text(const std::string& name, const std::string& server, const io::TlsPem& pem) {
    return fmt::format(
        "apiVersion: v1\nkind: Config\ncurrent-context: {0}\n"
        "clusters:\n- name: {0}\n  cluster:\n    server: {1}\n    certificate-authority-data: {2}\n"
        "users:\n- name: {0}\n  user:\n    client-certificate-data: {3}\n    client-key-data: {4}\n"
        "contexts:\n- name: {0}\n  context:\n    cluster: {0}\n    user: {0}\n",
        to_text(name), server, certs::to_base64(pem.authority), certs::to_base64(pem.certificate),
        certs::to_base64(pem.key));
}

}  // namespace blackstart::membership
