#pragma once

#include <string_view>
#include <vector>

#include "supervisor/base/files.hpp"
#include "units/facts/identities.hpp"

namespace blackstart {

struct KeyPairFiles {
    Path certificate{}, key{};
};

// Where a node keeps things.
struct Paths {
    Path data{}, run{};

    Path agent() const { return data / "agent"; }
    Path server() const { return data / "server"; }
    Path facts() const { return data / "facts"; }
    Path egress_socket() const { return run / "egress.sock"; }
    Path stored_time() const { return data / "stored-time.json"; }
    Path history() const { return data / "history.json"; }
    Path pod_troubles() const { return run / "health/pods.json"; }
    Path pod_manifests() const { return agent() / "pod-manifests"; }
    Path images() const { return agent() / "images"; }
    Path manifests() const { return server() / "manifests"; }
    Path server_token() const { return server() / "token"; }
    Path agent_token() const { return server() / "agent-token"; }
    Path etcd_data() const { return server() / "db/etcd"; }
    // It is inside the member's folder, so that it is copied, rolled back and set aside with the data.
    Path etcd_history() const { return etcd_data() / "member/history.json"; }
    Path snapshots() const { return server() / "db/snapshots"; }
    Path service_account_key() const { return server() / "tls/service-account.key"; }
    Path encryption_config() const { return server() / "tls/encryption-config.json"; }
    Path generated(std::string_view name) const { return run / "generated" / name; }
    Path report_socket(std::string_view unit) const { return run / fmt::format("{}.report", unit); }

    // A node runs alone on this. The spare takes what the disk will not, and lasts only for one boot.
    Path stored_state() const { return agent() / "alone"; }
    Path spare_stored_state() const { return run / "alone/spare"; }
    Path alone_status() const { return run / "facts/alone.json"; }
    Path stand_in_socket() const { return run / "alone.sock"; }
    Path stand_in_authorities() const { return run / "alone/authorities.crt"; }  // the servers' and the stand-in's
    Path api_served_marker() const { return run / "facts/api-served"; }
    Path api_answered_marker() const { return run / "facts/api-answered"; }

    Path etcd_clearance() const { return run / "facts/clearance.json"; }
    Path etcd_process_record() const { return run / "units/etcd.json"; }  // the supervisor rewrites it at each start
    Path hash_check_request() const { return run / "snapshots/hashes-differ"; }

    // Only servers have these files.
    KeyPairFiles authority(Authority authority) const;
    // Every node has this file.
    Path trusted_servers() const { return agent() / "tls/server-ca.crt"; }
    Path trusted_clients() const { return agent() / "tls/client-ca.crt"; }
    // A certificate is written last: once it exists, so do its key and the authorities and keys above.
    KeyPairFiles identity(Identity identity) const;

    // All that load_facts() reads.
    std::vector<Path> fact_folders(bool on_server) const;
};

// This folder links to the user's configuration files for the kubelet.
inline Path kubelet_drop_ins(const Path& run_dir) {
    return run_dir / "generated/kubelet.conf.d";
}

}  // namespace blackstart
