#include "units/helpers/packaged/volumes/claims.hpp"

#include "units/clients/kube/api.hpp"
#include "units/helpers/packaged/core/ownership.hpp"

namespace blackstart::packaged {

Json summarize_claim(const Json& claim) {
    const bool waits =
        string_at(claim, "/metadata/annotations/volume.kubernetes.io~1storage-provisioner") == local_path_provisioner &&
        string_at(claim, "/spec/volumeName").empty() && !kube::is_being_deleted(claim);
    return waits ? claim : Json();
}

Result<> check_claim(const Json& claim, const Json& storage_class) {
    for (const std::string& mode : strings_at(claim, "/spec/accessModes")) {
        if (!mode.starts_with("ReadWriteOnce"))
            return fail("a folder on one node cannot be {}; ask for ReadWriteOnce", mode);
    }
    if (string_at(claim, "/spec/volumeMode") == "Block") return fail("a folder is no block device");
    if (json_at(claim, "/spec/dataSource").is_object() || json_at(claim, "/spec/dataSourceRef").is_object()) {
        return fail("nothing here fills a volume from its dataSource");
    }
    if (json_at(claim, "/spec/selector").is_object()) return fail("a claim with a selector gets no new volume");
    if (!json_at(storage_class, "/parameters").empty()) {
        return fail("its class has parameters, which only the real local-path-provisioner reads");
    }
    if (selected_node(claim).empty()) return fail("its class needs volumeBindingMode: WaitForFirstConsumer");
    return {};
}

Result<Json> volume_for(const Json& claim, const Json& storage_class, const VolumeSite& site) {
    const Path root = site.node.report.storage_path;
    const auto hostname = site.node.labels.find("kubernetes.io/hostname");
    if (!root.is_absolute() || site.key.empty() || hostname == site.node.labels.end()) {
        return fail("{} has not said where it keeps volumes; see `supervisorctl why network` there", site.name);
    }
    const Json& metadata = json_at(claim, "/metadata");
    const std::string uid = string_at(metadata, "/uid"), space = string_at(metadata, "/namespace"),
                      name = string_at(metadata, "/name");
    Json volume = our_object("v1", "PersistentVolume", "pvc-" + uid);
    volume["metadata"]["labels"][volume_node_label] = volume_node_mark(site.name);
    // The controller-manager leaves the reclaiming to a provisioner that it does not know.
    volume["metadata"]["annotations"] = {{"pv.kubernetes.io/provisioned-by", "blackstart/local-path"},
                                         {volume_key_annotation, site.key}};
    const Json on_node{{"key", hostname->first}, {"operator", "In"}, {"values", {hostname->second}}};
    const std::string folder = fmt::format("pvc-{}_{}_{}", uid, space, name).substr(0, 200);
    volume["spec"] = {
        {"storageClassName", string_at(storage_class, "/metadata/name")},
        {"persistentVolumeReclaimPolicy", string_at(storage_class, "/reclaimPolicy")},
        {"accessModes", json_at(claim, "/spec/accessModes")},
        {"capacity", {{"storage", json_at(claim, "/spec/resources/requests/storage")}}},
        {"claimRef",
         {{"apiVersion", "v1"}, {"kind", "PersistentVolumeClaim"}, {"namespace", space}, {"name", name}, {"uid", uid}}},
        {"local", {{"path", root / folder}}}};
    volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"][0]["matchExpressions"][0] = on_node;
    return volume;
}

}  // namespace blackstart::packaged
