#include "units/helpers/addons/policy_access.hpp"

namespace blackstart::addons {
namespace {

constexpr const char* bindings_path = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings";
constexpr const char* policy_role = "blackstart:network-policy";

Json uid_of(const Json& object) {
    return string_at(object, "/metadata/uid");
}

const kit::Collection any_policies{"/apis/networking.k8s.io/v1/networkpolicies", uid_of};
const kit::Collection policy_binding{
    .path = bindings_path, .summary = uid_of, .field_selector = fmt::format("metadata.name={}", policy_role)};

}  // namespace

PolicyAccess::PolicyAccess(kit::Helper& helper, bool enforced)
    : Controller(helper, "network-policy"),
      policies_(helper.api, any_policies, *this),
      binding_(helper.api, policy_binding, *this) {
    policies_.want(enforced);
}

void PolicyAccess::step() {
    if (!policies_.current() || !binding_.current()) return wait_for_api();
    if (policies_.objects().empty() == binding_.objects().empty()) return write({});
    if (policies_.objects().empty()) {
        return write({kube::remove(fmt::format("{}/{}", bindings_path, policy_role),
                                   binding_.objects().begin()->second.get<std::string>())});
    }
    constexpr const char* group = "rbac.authorization.k8s.io";
    Json binding = packaged::our_object("rbac.authorization.k8s.io/v1", "ClusterRoleBinding", policy_role);
    binding["roleRef"] = {{"apiGroup", group}, {"kind", "ClusterRole"}, {"name", policy_role}};
    binding["subjects"][0] = {{"apiGroup", group}, {"kind", "Group"}, {"name", "blackstart:network"}};
    write({kube::create(bindings_path, binding)});
}

}  // namespace blackstart::addons
