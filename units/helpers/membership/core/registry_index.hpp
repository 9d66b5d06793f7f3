#pragma once

#include <set>

#include "units/facts/registry.hpp"

namespace blackstart::membership {

// Finds nodes without a search of the registry, which each of thousands of joiners would else cost.
class RegistryIndex {
public:
    explicit RegistryIndex(const Registry& registry);

    void replace(const NodeRecord& before, const NodeRecord& after);  // `before` is empty for a new node

    std::string name_of_key(const std::string& key) const;  // empty where it is unknown
    Strings names_at(const std::string& address) const;

private:
    std::map<std::string, std::string> by_key_;
    std::set<std::pair<std::string, std::string>> by_address_;
};

}  // namespace blackstart::membership
