#pragma once

#include <span>

#include "units/components/node.hpp"
#include "units/helpers/kit/helper.hpp"

namespace blackstart {

enum class Plane {
    control,  // It runs only on servers, and is held once its server has been removed from the cluster.
    node,
};

// Units stop in the reverse of this. The kubelet goes before the pods, or it would start them again. The pods go while
// they still have DNS and the API. etcd goes last, but for the relay through which it hands its leadership on.
enum class Tier { etcd_relay, etcd, services, pods, pod_starters };

// The `*-arg` setting that gives a component its flags.
struct ArgumentKey {
    std::string_view name{};
    Strings Settings::*flags = nullptr;
};

// A unit describes itself here, and every list of units follows from these rows.
struct UnitRow {
    std::string_view name{};
    // The default is the safe one: a removed server still has the authorities' keys, and must not act with them.
    Plane plane = Plane::control;
    bool (*wanted)(const Node&) = [](const Node&) { return true; };
    Tier tier = Tier::services;

    // It calls the API as this. So it needs the certificate, and restarts after a renewal and after a restore.
    std::optional<Identity> identity{};
    // A helper's main function. A helper with no `describe` gets only the config that all helpers get.
    kit::HelperMain run = nullptr;
    Unit (*describe)(const Node&) = nullptr;

    // It listens on these too, beside the ports that its probe and its flags show.
    std::vector<uint16_t> (*ports)(const Settings&) = nullptr;
    ArgumentKey arguments{};
    bool restarts_after_restore = false;  // needed only by a unit with no identity
    bool reads_authorities = false;       // likewise
    bool essential = false;               // The OOM killer spares it, as it does our helpers.
    bool has_known_faults = false;        // `why` names the known faults of its version
    bool runs_without_data = false;       // it runs even while the data disk is missing
    // Most of what an idle Go program costs is being woken, by its many small timers and by its runtime after each. No
    // request to the API waits for these units, and no pod inherits from them.
    Duration timer_slack{};
    // It collects garbage twice as often, which takes a quarter off a large heap.
    bool has_tight_heap = false;
    Duration steady_after{};  // A changed unit has proven itself only after that long.

    bool stops_at_removal() const { return plane == Plane::control || name == "kubelet"; }
    bool is_wanted(const Node& node) const {
        return (plane == Plane::node || node.settings.is_server()) && wanted(node);
    }
};

// They are in the order of `status`.
std::span<const UnitRow> unit_rows();

// It is null where no unit of ours has that name.
const UnitRow* find_unit_row(std::string_view name);

// The TCP ports on which a unit of ours listens.
std::vector<uint16_t> ports_of(const Settings& settings, const Unit& unit);

}  // namespace blackstart
