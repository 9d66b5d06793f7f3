#include "units/helpers/packaged/core/ownership.hpp"

namespace blackstart::packaged {
namespace {

// This lets the watch show a write before the next step, so that two servers whose copies differ cannot spin.
constexpr Duration pause_after_writes = 100ms;

}  // namespace

Json our_object(const char* version, const char* kind, const std::string& name, const std::string& space) {
    Json metadata{{"name", name}, {"labels", {{"app.kubernetes.io/managed-by", kube::field_manager}}}};
    if (!space.empty()) metadata["namespace"] = space;
    return {{"apiVersion", version}, {"kind", kind}, {"metadata", metadata}};
}

Strings managers_of(const Json& object, const std::string& field) {
    Strings managers;
    for (const Json& entry : array_at(object, "/metadata/managedFields")) {
        if (!json_at(entry, "/fieldsV1" + field).is_null()) managers.push_back(string_at(entry, "/manager"));
    }
    return managers;
}

bool is_ours(const Json& object, const std::string& field) {
    const Strings managers = managers_of(object, field);
    return string_at(object, "/metadata/labels/app.kubernetes.io~1managed-by") == kube::field_manager &&
           !json_at(object, "/metadata/annotations").contains("kubectl.kubernetes.io/last-applied-configuration") &&
           std::all_of(managers.begin(), managers.end(), [](const auto& one) { return one == kube::field_manager; });
}

io::HttpRequest remove_version(const std::string& path, const std::string& version) {
    io::HttpRequest request = kube::remove(path, "");
    request.body = to_text({{"preconditions", {{"resourceVersion", version}}}});
    return request;
}

void Controller::write(std::vector<io::HttpRequest> requests, const Strings& warnings, Duration delay) {
    if (requests.empty()) {
        set_warning(warning_code_, sum_up(warnings));
        return rest(delay);
    }
    helper_.api.send_all(std::move(requests), [this, warnings, delay](const kit::ApiAccess::Answers& answers) {
        Strings all = warnings;
        bool failed = false;
        for (const Result<Json>& answer : answers) {
            failed = failed || !answer;
            if (!answer && !contains(std::array{EEXIST, ENOENT, EHOSTDOWN}, answer.error().code))
                all.push_back(answer.error().message);
        }
        set_warning(warning_code_, sum_up(all));
        if (!failed) write_backoff_.reset();
        const Duration next = failed ? std::min(delay, write_backoff_.next()) : delay;
        clock().after(pause_after_writes, [this, next] { rest(next); });
    });
}

}  // namespace blackstart::packaged
