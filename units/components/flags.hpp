#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "supervisor/engine/unit.hpp"

namespace blackstart {

// This is the advice for a component that is missing.
constexpr const char* components_advice = "run `blackstart-components`";

// The value that a `*-arg` setting gives a flag; "true" for a bare name.
std::optional<std::string> given_flag(const Strings& overrides, std::string_view name);

// Whether it takes the place of ours, and does not only add to it.
bool replaces_flag(const Strings& overrides, std::string_view name);

// A component's flags: ours, but for those that the user's `*-arg` setting replaces, and the user's around them.
class Flags {
public:
    using List = std::vector<std::pair<std::string, std::string>>;

    Flags(Strings overrides, const List& ours);

    void add(const List& ours);
    void add(const std::string& name, const std::string& value) { add({{name, value}}); }

    // What the component will see; empty where nobody gives it.
    std::string value(std::string_view name) const;

    // Where to reach a listener from this host, so that a probe follows the user's flags.
    Endpoint listener(std::string_view address_flag, std::string_view port_flag) const;

    Strings own_arguments() const;
    Strings command(const Path& chosen_program, std::string_view usual_program) const;

private:
    Strings in_order() const;

    Strings overrides_, ours_;
};

// A wildcard becomes the loopback address.
Endpoint reachable_locally(Endpoint listener);

// A read of etcd waits for the syncs ahead of it, which on a slow disk may be ten, of over a second each.
constexpr Duration slow_disk_patience = 15s;
// etcd gives up its own check of a read after 9 s, which on such disks happens several times in a row. A member that
// has no leader says so at once.
constexpr Duration slow_etcd_tolerance = 45s;

// There is no probe where the user has turned the listener off.
std::optional<Probe> health_probe(HttpProbe check);

// Joins the addresses, as in "10.42.0.0/16,fd00:42::/56".
template <class Address>
std::string comma_list(const std::vector<Address>& addresses) {
    Strings texts;
    texts.reserve(addresses.size());
    for (const auto& address : addresses) texts.push_back(address.text());
    return join(texts, ",");
}

// The result goes into Unit::install_advice.
std::string kubernetes_advice(std::string_view program);

}  // namespace blackstart
