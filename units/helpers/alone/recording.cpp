#include "units/helpers/alone/recording.hpp"

namespace blackstart::alone {
namespace {

constexpr Duration write_spacing = 1s, write_retry = 5s;
constexpr Duration damage_interval = 1min;

}  // namespace

kit::Collection collection_of(const Resource& resource, const std::string& field_selector, std::string_view space) {
    return {.path = resource.path(space),
            .summary = [&resource](const Json& object) { return Json(stored_form(resource, object)); },
            .field_selector = field_selector};
}

Recorder::Listing::Listing(kit::ApiAccess& api, Recorder& recorder, std::string_view name,
                           const std::string& field_selector)
    : resource(resource_named(name)),
      collection(collection_of(resource, field_selector)),
      watch(api, collection, recorder) {
    watch.gather_for(gathering_time);
}

void Recorder::Listing::add_to(Objects& objects) const {
    objects[std::string(resource.name)] = "";
    for (const auto& [name, text] : watch.objects()) {
        const bool has_space = name.find('/') != std::string::npos;
        objects[fmt::format("{}/{}{}", resource.name, has_space ? "" : "/", name)] = text.get<std::string>();
    }
}

void Recorder::step() {
    if (clock().now() < next_write_) return rest(next_write_ - clock().now());
    const std::optional<Objects> objects = gather();
    if (!objects) return rest();
    const Result<> saved = store_.save(part_, *objects);
    next_write_ = clock().now() + write_spacing;
    on_saved();
    // The pods run without the store, so this is no reason for the unit to be unready.
    set_warning("stored-state",
                saved
                    ? ""
                    : "after a reboot with no server, this node would run none of its pods, as it cannot store them: " +
                          saved.error().message);
    rest(saved ? damage_interval : write_retry);
}

}  // namespace blackstart::alone
