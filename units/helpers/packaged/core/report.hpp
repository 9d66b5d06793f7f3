#pragma once

#include "units/helpers/kit/helper.hpp"

namespace blackstart::packaged {

// What only a node can know, and the servers act on. It is an annotation of its Node, which no other node may change.
struct NodeReport {
    std::string storage_path{};
    Strings erased_volumes{};                          // by the UID of their PersistentVolume
    Strings free_ports{};                              // of those that load balancers ask for, each like TCP/80
    std::map<std::string, std::string> taken_ports{};  // and who has each of the others
    Strings runtimes{};

    bool operator==(const NodeReport&) const = default;
};
JSON_FIELDS(NodeReport, storage_path, erased_volumes, free_ports, taken_ports, runtimes)

// One that cannot be read is empty.
NodeReport report_in(const Json& node);

// Keeps this node's report on its Node.
class Reporter : public kit::Routine {
public:
    Reporter(kit::Helper& helper, kit::ApiAccess& as_kubelet, NodeReport first);

    // A change that is made through this is sent soon.
    NodeReport& edit() {
        wake();
        return wanted_;
    }
    // These are as the API has them. `on_change` tells of news in them.
    bool is_current() const { return own_node_.current() && !own_node_.objects().empty(); }
    NodeReport published() const;
    Strings addresses() const;
    Strings pressures() const { return strings_at(summary(), "/pressures"); }
    std::function<void()> on_change = [] {};

    // Until this is false, what the Node says of ports stands: a restart must not close the load balancers.
    bool keeps_ports = false;

private:
    void step() override;
    const Json& summary() const;

    kit::ApiAccess& as_kubelet_;
    std::string path_;
    NodeReport wanted_;
    Json seen_;
    const kit::Collection collection_;
    kit::Subscription own_node_;
};

}  // namespace blackstart::packaged
