# Settings for a server, to be saved as /etc/blackstart/config.yaml. None is required.
# `blackstart check server` shows what they come to, and docs/settings.md lists every key.

# On each server but the first; add it there too, once it has peers.
# server: [server-2.example, server-3.example]
# token-file: /etc/blackstart/token

# Other names by which kubectl reaches the API.
tls-san:
  - api.example

node-label:
  - site=north

kubelet-arg:
  - max-pods=110

# Snapshots of etcd; see docs/snapshots.md.
etcd-snapshot-schedule-cron: "0 */12 * * *"
etcd-snapshot-retention: 5

# These hold for the whole cluster. Set them on the first server, and the others inherit them.
# Without these two, the first server avoids ranges that its host uses.
# cluster-cidr: 10.42.0.0/16
# service-cidr: 10.43.0.0/16
# Hosts beside the nodes that may reach pods, ClusterIPs and DNS.
# trusted-cidr: [192.0.2.50]
