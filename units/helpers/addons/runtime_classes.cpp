#include "units/helpers/addons/runtime_classes.hpp"

#include "units/helpers/packaged/core/nodes.hpp"

namespace blackstart::addons {
namespace {

const kit::Collection all_runtime_classes{"/apis/node.k8s.io/v1/runtimeclasses", [](const Json&) { return Json(); }};

}  // namespace

RuntimeClasses::RuntimeClasses(kit::Helper& helper)
    : Controller(helper, "runtime-class"),
      nodes_(helper.api, packaged::node_summaries, *this),
      classes_(helper.api, all_runtime_classes, *this) {}

void RuntimeClasses::step() {
    std::set<std::string> handlers;
    for (const auto& node : nodes_.objects()) {
        // A node chooses what it reports, so only these names count.
        for (const char* handler : {"crun", "nvidia", "nvidia-cdi"}) {
            if (contains(strings_at(node.second, "/report/runtimes"), handler)) handlers.insert(handler);
        }
    }
    classes_.want(!handlers.empty());
    if (!nodes_.current() || !classes_.current()) return wait_for_api();
    std::vector<io::HttpRequest> requests;
    for (const std::string& handler : handlers) {
        Json made = packaged::our_object("node.k8s.io/v1", "RuntimeClass", handler);
        made["handler"] = handler;
        if (!classes_.objects().contains(handler)) requests.push_back(kube::create(all_runtime_classes.path, made));
    }
    write(std::move(requests));
}

}  // namespace blackstart::addons
