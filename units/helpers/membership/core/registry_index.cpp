#include "units/helpers/membership/core/registry_index.hpp"

namespace blackstart::membership {

RegistryIndex::RegistryIndex(const Registry& registry) {
    for (const auto& entry : registry.nodes) replace({}, entry.second);
}

void RegistryIndex::replace(const NodeRecord& before, const NodeRecord& after) {
    by_key_.erase(before.key);
    for (const std::string& address : before.addresses) by_address_.erase({address, before.name});
    by_key_[after.key] = after.name;
    for (const std::string& address : after.addresses) by_address_.emplace(address, after.name);
}

std::string RegistryIndex::name_of_key(const std::string& key) const {
    const auto found = by_key_.find(key);
    return found == by_key_.end() ? "" : found->second;
}

Strings RegistryIndex::names_at(const std::string& address) const {
    Strings names;
    for (auto found = by_address_.lower_bound({address, ""}); found != by_address_.end() && found->first == address;
         ++found)
        names.push_back(found->second);
    return names;
}

}  // namespace blackstart::membership
