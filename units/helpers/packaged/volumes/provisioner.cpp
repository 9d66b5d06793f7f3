#include "units/helpers/packaged/volumes/provisioner.hpp"

#include "units/facts/facts.hpp"
#include "units/helpers/packaged/volumes/claims.hpp"

namespace blackstart::packaged {
namespace {

constexpr const char* classes_path = "/apis/storage.k8s.io/v1/storageclasses";
constexpr const char* volumes_path = "/api/v1/persistentvolumes";
constexpr const char* class_name = "local-path";
constexpr const char* default_mark = "storageclass.kubernetes.io/is-default-class";
constexpr const char* yielded_mark = "blackstart/was-default-class";

Json summarize_volume(const Json& volume) {
    return {{"uid", string_at(volume, "/metadata/uid")},
            {"class", string_at(volume, "/spec/storageClassName")},
            {"node", string_map_at(volume, "/metadata/labels")[volume_node_label]}};
}

const kit::Collection all_classes{classes_path, [](const Json& storage_class) { return storage_class; }};
const kit::Collection all_claims{"/api/v1/persistentvolumeclaims", summarize_claim};
const kit::Collection all_volumes{volumes_path, summarize_volume};

bool is_default(const Json& storage_class) {
    auto annotations = string_map_at(storage_class, "/metadata/annotations");
    return annotations[default_mark] == "true" ||
           annotations["storageclass.beta.kubernetes.io/is-default-class"] == "true";
}

}  // namespace

Provisioner::Provisioner(kit::Helper& helper, bool enabled)
    : Controller(helper, "volume-claim"),
      enabled_(enabled),
      classes_(helper.api, all_classes, *this),
      claims_(helper.api, all_claims, *this),
      nodes_(helper.api, node_summaries, *this),
      volumes_(helper.api, all_volumes, *this),
      providers_(helper.api, *this) {
    claims_.want(enabled);
    nodes_.want(enabled);
}

void Provisioner::step() {
    if (!classes_.current() || !claims_.current() || !nodes_.current()) return wait_for_api();
    const auto any = [](const kit::OnDemand& watch, auto holds) {
        return std::any_of(watch.objects().begin(), watch.objects().end(),
                           [&](const auto& one) { return holds(one.second); });
    };
    const bool has_claims = any(claims_, [](const Json& claim) { return !claim.is_null(); });
    const bool has_erased =
        any(nodes_, [](const Json& node) { return !array_at(node, "/report/erased_volumes").empty(); });
    const bool lacks_class = enabled_ && !classes_.objects().contains(class_name);
    providers_.want(has_claims);
    volumes_.want(has_claims || has_erased || lacks_class);
    if (!providers_.current() || !volumes_.current()) return wait_for_api();

    Requests requests;
    Strings warnings;
    keep_class(requests);
    if (providers_.find(Provider::local_path).empty()) provision(requests, warnings);
    remove_erased(requests);
    write(std::move(requests), warnings, warnings.empty() ? 1h : 5s);
}

void Provisioner::keep_class(Requests& requests) const {
    const auto& classes = classes_.objects();
    const bool has_other_default = std::any_of(classes.begin(), classes.end(), [](const auto& one) {
        return one.first != class_name && is_default(one.second);
    });
    const auto found = classes.find(class_name);
    if (found == classes.end()) {
        if (!enabled_) return;
        // A claim with no class binds to a volume with none, but only while no class is the default.
        const bool has_classless = std::any_of(volumes_.objects().begin(), volumes_.objects().end(),
                                               [](const auto& one) { return string_at(one.second, "/class").empty(); });
        Json made = our_object("storage.k8s.io/v1", "StorageClass", class_name);
        made["metadata"]["annotations"][default_mark] = has_other_default || has_classless ? "false" : "true";
        made.update({{"provisioner", local_path_provisioner},
                     {"reclaimPolicy", "Delete"},
                     {"volumeBindingMode", "WaitForFirstConsumer"}});
        return requests.push_back(kube::create(classes_path, made));
    }
    const Json& present = found->second;
    if (!is_ours(present, "/f:provisioner")) return;
    const std::string path = fmt::format("{}/{}", classes_path, class_name),
                      version = string_at(present, "/metadata/resourceVersion");
    if (!enabled_) return requests.push_back(remove_version(path, version));
    // Whoever has taken the mark off by hand is not overruled.
    const bool has_yielded = json_at(present, "/metadata/annotations").contains(yielded_mark);
    if (has_other_default ? !is_default(present) : !has_yielded) return;
    const Json annotations{{default_mark, has_other_default ? "false" : "true"},
                           {yielded_mark, has_other_default ? Json("true") : Json()}};
    requests.push_back(
        kube::merge_patch(path, {{"metadata", {{"resourceVersion", version}, {"annotations", annotations}}}}));
}

void Provisioner::provision(Requests& requests, Strings& warnings) const {
    for (const auto& [key, claim] : claims_.objects()) {
        const auto storage_class = classes_.objects().find(string_at(claim, "/spec/storageClassName"));
        if (storage_class == classes_.objects().end()) continue;
        if (volumes_.objects().contains("pvc-" + string_at(claim, "/metadata/uid"))) continue;
        VolumeSite site{selected_node(claim)};
        if (nodes_.objects().contains(site.name)) site.node = nodes_.objects().at(site.name).get<NodeSummary>();
        site.key = load_fact<Registry>(helper_.paths).value_or(Registry{}).nodes[site.name].key;
        const Result<> servable = check_claim(claim, storage_class->second);
        const Result<Json> volume =
            servable ? volume_for(claim, storage_class->second, site) : Failure(servable.error());
        if (volume) requests.push_back(kube::create(volumes_path, *volume));
        if (!volume) warnings.push_back(fmt::format("the claim {} gets no volume: {}", key, volume.error().message));
    }
}

// A node's word counts only for its own volumes.
void Provisioner::remove_erased(Requests& requests) const {
    for (const auto& [node_name, node] : nodes_.objects()) {
        const Strings erased = strings_at(node, "/report/erased_volumes");
        for (const auto& [name, volume] : volumes_.objects()) {
            const std::string uid = string_at(volume, "/uid");
            if (contains(erased, uid) && string_at(volume, "/node") == volume_node_mark(node_name))
                requests.push_back(kube::remove(fmt::format("{}/{}", volumes_path, name), uid));
        }
    }
}

}  // namespace blackstart::packaged
