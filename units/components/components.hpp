#pragma once

#include "units/components/node.hpp"

// Each function describes one unit. Its row in unit_table.cpp says when it is wanted.
namespace blackstart {

// Our helpers
Unit membership_unit(const Node& node);
Unit proxy_unit(const Node& node);
Unit etcd_proxy_unit(const Node& node);
Unit etcd_peers_unit(const Node& node);
Unit network_unit(const Node& node);
Unit addons_unit(const Node& node);
Unit images_unit(const Node& node);
Unit etcd_upkeep_unit(const Node& node);
Unit metrics_unit(const Node& node);
Unit alone_unit(const Node& node);

// Upstream programs
Unit etcd_unit(const Node& node);
Unit apiserver_unit(const Node& node);
Unit controller_manager_unit(const Node& node);
Unit scheduler_unit(const Node& node);
Unit containerd_unit(const Node& node);
Unit kubelet_unit(const Node& node);
Unit kube_proxy_unit(const Node& node);
Unit coredns_unit(const Node& node);
Unit traefik_unit(const Node& node);

Unit stop_pods_unit(const Node& node);

// Whether this node's apiserver reaches the cluster through membership, which has the tunnels.
bool uses_our_egress(const Settings& settings);

bool enforces_policy(const ClusterSettings& cluster);

// Gives membership the list of programs whose known faults it tells of.
void watch_versions(const Node& node, std::vector<Unit>& units);

// The metrics helper needs nothing, so it would take another unit's port before that unit could.
void keep_metrics_off_taken_port(const Node& node, std::vector<Unit>& units);

// Whether the kubelet leaves its Node's addresses to addons: see NodeRecord::publish_addresses.
bool leaves_addresses_to_addons(const Settings& settings);

// The entries of node-label that a kubelet would exit over, and is therefore not given.
Strings refused_node_labels(const Settings& settings);

Path kubelet_root(const Settings& settings);
Path runtime_socket(const Node& node);
// A kubelet gives its labels and taints only to a Node that it registers. This says how to bring about such a change.
Strings unreached_node_settings(const Settings& before, const Settings& after, const std::string& node_name);
Path tools_kubeconfig(const Node& node);  // for `blackstart kubectl`

}  // namespace blackstart
