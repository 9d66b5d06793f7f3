#include "units/settings/keys.hpp"

namespace blackstart::setting {
namespace {

using S = Settings;
using C = ClusterSettings;
using Change = Shared::Change;
using Match = Shared::Match;
constexpr Scope any = Scope::any_node, server = Scope::server, agent = Scope::agent;

constexpr std::string_view no_store = "there is no external datastore";
constexpr std::string_view no_helm_job = "helm runs on a server, and not in a Job";
constexpr std::string_view no_cloud = "there is no bundled cloud controller";
constexpr std::string_view no_vpn = "traffic would bypass the VPN; start the VPN yourself, and set flannel-iface";
constexpr std::string_view no_dns_names = "a Node lists only its addresses and its host name";
constexpr std::string_view own_logs = "each unit writes to its own file in log-dir";

constexpr Key general_keys[]{
    {"config", any, type::path, NamesTheFile{},
     "The settings file; else /etc/blackstart/config.yaml, else /etc/rancher/k3s/config.yaml.", 'c'},
    {"data-dir", any, type::path, &S::data_dir, "Where the node keeps its state.", 'd'},
    {"run-dir", any, type::path, &S::run_dir, "Holds the control socket and the records of processes."},
    {"log-dir", any, type::path, &S::log_dir, "Holds a log file for each unit."},
    {"units-dir", any, type::path, &S::units_dir, "Holds the operator's unit files."},
    {"watchdog-device", any, type::path, &S::watchdog_device, "A hardware watchdog to feed, as a machine's init."},
    {"debug", any, type::boolean, &S::debug, "Log our own work in detail."},
    {"v", any, type::count, ToKubernetes{}, "The log level of the Kubernetes components.", 'v'},
    {"vmodule", any, type::word, ToKubernetes{}, "Their log level by source file, as PATTERN=LEVEL,..."},
    {"log", any, type::text, Ignored{}, own_logs, 'l'},
    {"alsologtostderr", any, type::boolean, Ignored{}, own_logs},
    {"metrics-address", any, type::listener, &S::metrics_address,
     "Serve Prometheus metrics at this IP:PORT, or :PORT for all addresses."},
    {"enable-pprof", any, type::boolean, Ignored{}, "pass profiling=true to a component, in its *-arg"},
    {"supervisor-metrics", server, type::boolean, Ignored{}, "use metrics-address"},
    {"prefer-bundled-bin", any, type::boolean, Ignored{}, "the host's iptables comes before the bundle's"},
    {"rootless", any, type::boolean, Refused{}, "the node would run as root"},
};

constexpr Key joining_keys[]{
    {"server", any, type::join_addresses, &S::servers, "A server to join through; no port, or 6443, means 9345.", 's'},
    {"cluster-secret", any, type::secret, &S::token, "An old name of token."},
    {"token", any, type::secret, &S::token, "The secret that admits a node; a founder without one generates it.", 't'},
    {"token-file", any, type::path, &S::token_file, "A file that holds the token, and outranks it."},
    {"agent-token", server, type::secret, &S::agent_token, "A secret that admits only agents."},
    {"agent-token-file", server, type::path, &S::agent_token_file,
     "A file that holds the agent token, and outranks it."},
    {"cluster-init", server, type::boolean, &S::cluster_init,
     "Found a cluster; needed only with disable-etcd, or where server is blank or looks misspelt."},
    {"certificate-lifetime", any, type::lifetime, &S::certificate_lifetime,
     "How long the certificates that a server issues last; at least 1m."},
    {"cluster-reset", server, type::boolean, &S::cluster_reset,
     "Make this server the only etcd member, then exit; only as a flag."},
    {"cluster-reset-force", server, type::boolean, &S::cluster_reset_force,
     "Reset even where another server has later data, which is then lost; only as a flag."},
    {"cluster-reset-restore-path", server, type::path, &S::cluster_reset_restore_path,
     "The snapshot that cluster-reset restores; only as a flag."},
};

constexpr Key node_keys[]{
    {"node-name", any, type::dns_name, &S::node_name, "This node's name, in lower case; else the host's."},
    {"node-label", any, type::labels, &S::node_labels, "A label that the Node is registered with."},
    {"node-taint", any, type::taints, &S::node_taints, "A taint that the Node is registered with."},
    {"node-ip", any, type::address_pair, &S::node_ips, "This node's address; one, or one of each family.", 'i'},
    {"node-external-ip", any, type::addresses, &S::node_external_ips,
     "An address at which other networks reach this node."},
    {"flannel-iface", any, type::interface, &S::flannel_iface,
     "The interface for pod traffic; supplies node-ip where that is unset."},
    {"resolv-conf", any, type::path, &S::resolv_conf, "The resolver file for pods and CoreDNS."},
    {"protect-kernel-defaults", any, type::boolean, &S::protect_kernel_defaults,
     "The kubelet fails rather than change kernel settings."},
    {"alone-after", any, type::delay, &S::alone_after,
     "How long the node goes without an apiserver before it runs its stored pods. With never, it stores none."},
    {"discover-servers", any, type::boolean, &S::discover_servers,
     "Ask this node's links for servers that have moved; a server also answers."},
    {"with-node-id", any, type::boolean, &S::with_node_id, "A node that joins adds an id of its own to its name."},
    {"node-internal-dns", any, type::texts, Ignored{}, no_dns_names},
    {"node-external-dns", any, type::texts, Ignored{}, no_dns_names},
    {"selinux", any, type::boolean, Refused{},
     "containers would not be confined by SELinux; use your own runtime, with container-runtime-endpoint"},
    {"disable-selinux", any, type::boolean, Ignored{}, "SELinux support is always off"},
};

constexpr Key roles_keys[]{
    {"disable-etcd", server, type::boolean, &S::disable_etcd,
     "Run no etcd; a new node then needs server or cluster-init."},
    {"disable-apiserver", server, type::boolean, &S::disable_apiserver, "Run no kube-apiserver."},
    {"disable-controller-manager", server, type::boolean, &S::disable_controller_manager,
     "Run no kube-controller-manager."},
    {"disable-scheduler", server, type::boolean, &S::disable_scheduler, "Run no kube-scheduler."},
    {"disable-agent", server, type::boolean, &S::disable_agent, "Run no containerd, kubelet or pods."},
};

constexpr Key listeners_keys[]{
    {"bind-address", any, type::listen_address, &S::bind_address,
     "The one address that our servers and the kubelet listen on; else all."},
    {"advertise-address", server, type::address, &S::advertise_address,
     "The address at which pods reach this apiserver; else the node's."},
    {"https-listen-port", server, type::port, &S::https_listen_port, "The apiserver's port."},
    {"supervisor-port", server, type::port, &S::supervisor_port, "The join service's port."},
    {"lb-server-port", any, type::port, &S::lb_server_port, "The port of the local proxy to any apiserver."},
    {"tls-san", server, type::subject_names, &S::tls_sans, "Another name or address for the apiserver's certificate."},
    {"tls-san-security", server, type::boolean, Ignored{},
     "a certificate never gains a name because a client asks for it; use tls-san"},
    {"advertise-port", server, type::text, Ignored{}, "the apiserver advertises https-listen-port"},
    {"apiserver-port", server, type::text, Ignored{}, "the apiserver itself listens on https-listen-port"},
    {"apiserver-bind-address", server, type::text, Refused{""},
     "the apiserver would listen more widely than asked; use bind-address"},
    {"disable-apiserver-lb", agent, type::boolean, Ignored{}, "the local proxy always runs"},
    {"egress-selector-mode", server, type::text, &S::egress_selector_mode,
     "With disabled, this apiserver reaches kubelets only directly; any other value allows tunnels."},
};

// The ranges never change, as pods and Services already hold addresses from them.
constexpr Key cluster_keys[]{
    {"cluster-cidr", server, type::pod_ranges, Shared{&C::cluster_cidrs, "10.42.0.0/16", Change::never},
     "The pods' addresses; one range, or one of each family. A founder avoids a default that its host uses."},
    {"service-cidr", server, type::service_ranges, Shared{&C::service_cidrs, usual_service_cidrs, Change::never},
     "The Services' addresses; the IPv6 default is fd00:43::/112."},
    {"cluster-dns", server, type::addresses, Shared{&C::cluster_dns, usual_dns_addresses},
     "The DNS address that pods get; else the tenth of service-cidr."},
    {"cluster-domain", server, type::dns_name, Shared{&C::cluster_domain, "cluster.local"},
     "The cluster's DNS domain."},
    {"service-node-port-range", server, type::port_range, Shared{&C::service_node_port_range, "30000-32767"},
     "The ports for NodePort Services."},
    {"flannel-backend", server, type::backend, Shared{&C::flannel_backend, "vxlan"},
     "The pod network: vxlan, host-gw or none; others are refused."},
    {"flannel-ipv6-masq", server, type::boolean, Shared{&C::flannel_ipv6_masq, usual_ipv6_masquerade},
     "Masquerade pods' IPv6 traffic too; on where the founder chose an IPv6 range itself."},
    {"flannel-external-ip", server, type::boolean, Shared{&C::flannel_external_ip},
     "Send pod traffic to nodes' external addresses."},
    {"trusted-cidr", server, type::ranges, Shared{&C::trusted_cidrs, ""},
     "A range or an address that may reach pods, ClusterIPs and DNS, as nodes do."},
    // A cluster from before this default has stored its "false".
    {"secrets-encryption", server, type::boolean, Shared{&C::secrets_encryption, "true", Change::only_to_true},
     "Encrypt Secrets in etcd. A cluster that was founded without it needs this, or secrets-encrypt enable."},
    {"disable-kube-proxy", server, type::boolean, Shared{&C::disable_kube_proxy}, "Run kube-proxy on no node."},
    {"disable-network-policy", server, type::boolean, Shared{&C::disable_network_policy}, "Enforce no NetworkPolicy."},
    {"secrets-encryption-provider", server, type::cipher,
     Shared{&C::secrets_encryption_provider, "aescbc", Change::never, Match::optional},
     "aescbc or secretbox. A cluster keeps the one that it was founded with."},
    {"flannel-conf", any, type::text, Refused{""},
     "its ranges and its backend would be lost; use cluster-cidr and flannel-backend"},
    {"flannel-cni-conf", any, type::text, Ignored{},
     "the CNI configuration is our own; for yours, set flannel-backend to none"},
    {"no-flannel", any, type::boolean, Refused{},
     "our pod network would run beside yours; set flannel-backend to none on the servers"},
    {"vpn-auth", any, type::secret, Refused{""}, no_vpn},
    {"vpn-auth-file", any, type::text, Refused{""}, no_vpn},
};

constexpr Shared off_switch(bool C::*field) {
    return {field, "false", Change::freely, Match::optional};
}

// Nobody types these keys. `disable: NAME` sets disable-NAME.
constexpr Key disable_keys[]{
    {"disable-coredns", server, type::boolean, Shared{&C::disable_coredns}, ""},
    {"disable-local-storage", server, type::boolean, off_switch(&C::disable_local_storage), ""},
    {"disable-metrics-server", server, type::boolean, off_switch(&C::disable_metrics_server), ""},
    {"disable-runtimes", server, type::boolean, off_switch(&C::disable_runtimes), ""},
    {"disable-servicelb", server, type::boolean, off_switch(&C::disable_servicelb), ""},
    {"disable-traefik", server, type::boolean, off_switch(&C::disable_traefik), ""},
};

constexpr Key kubeconfig_keys[]{
    {"write-kubeconfig", server, type::path, &S::write_kubeconfig, "Where the admin's credentials go.", 'o'},
    {"write-kubeconfig-mode", server, type::mode, &S::write_kubeconfig_mode, "That file's mode, in octal."},
    {"write-kubeconfig-group", server, type::word, &S::write_kubeconfig_group, "That file's group."},
    {"write-kubeconfig-name", server, type::text, &S::write_kubeconfig_name,
     "The name of its cluster, user and context."},
};

constexpr Key runtime_keys[]{
    {"container-runtime-endpoint", any, type::runtime_endpoint, &S::container_runtime_endpoint,
     "Use this CRI runtime, and run no containerd."},
    {"image-service-endpoint", any, type::runtime_endpoint, &S::image_service_endpoint, "Use this CRI image service."},
    {"snapshotter", any, type::snapshotter, &S::snapshotter,
     "containerd's snapshotter: overlayfs, native, btrfs or zfs; others are refused."},
    {"pause-image", any, type::word, &S::pause_image, "The image of pods' sandboxes; else our built-in one."},
    {"private-registry", any, type::path, &S::private_registry,
     "Mirrors and credentials; else registries.yaml beside the settings file."},
    {"image-credential-provider-bin-dir", any, type::path, ToKubelet{},
     "The folder of the kubelet's credential plugins; else /var/lib/rancher/credentialprovider/bin."},
    {"image-credential-provider-config", any, type::path, ToKubelet{},
     "Their configuration; else config.yaml beside that default. Either key turns them on."},
    {"default-runtime", any, type::runtime, &S::default_runtime,
     "The runtime of pods that name none: runc, crun, nvidia or nvidia-cdi."},
    {"disable-default-registry-endpoint", any, type::boolean, Refused{},
     "pulls would still fall back from a mirror to the registry itself"},
    {"docker", any, type::boolean, Refused{},
     "pods would not run in Docker; run cri-dockerd, and set container-runtime-endpoint"},
    {"nonroot-devices", any, type::boolean, Ignored{}, "devices in containers keep the host's owner"},
    {"airgap-extra-registry", any, type::texts, Ignored{}, "imported images keep only their own names"},
    {"system-default-registry", server, type::text, Ignored{}, "no system image is pulled"},
    {"embedded-registry", server, type::boolean, Ignored{},
     "nodes do not share images; use a mirror in registries.yaml"},
};

constexpr Key components_keys[]{
    {"etcd-arg", server, type::etcd_arguments, &S::etcd_args,
     "A flag for etcd, except its name, folders, peer URL, initial cluster, config-file and force-new-cluster."},
    {"kube-apiserver-arg", server, type::arguments, &S::apiserver_args,
     "A flag for kube-apiserver, which replaces ours of that name; NodeRestriction stays unless it is disabled."},
    {"kube-controller-arg", server, type::arguments, &S::controller_manager_args,
     "An old name of kube-controller-manager-arg."},
    {"kube-controller-manager-arg", server, type::arguments, &S::controller_manager_args,
     "A flag for kube-controller-manager, which replaces ours of that name."},
    {"kube-scheduler-arg", server, type::arguments, &S::scheduler_args, "The same for kube-scheduler."},
    {"kubelet-arg", any, type::arguments, &S::kubelet_args,
     "A flag for the kubelet, which replaces ours of that name; its labels and taints add to ours."},
    {"kube-proxy-arg", any, type::arguments, &S::kube_proxy_args,
     "A flag for kube-proxy, which replaces ours of that name."},
    {"traefik-arg", server, type::arguments, &S::traefik_args, "The same for Traefik."},
    {"etcd-path", server, type::program, &S::etcd_path, "The etcd program; else the bundle's, else that on PATH."},
    {"kube-apiserver-path", server, type::program, &S::apiserver_path, "The same for kube-apiserver."},
    {"kube-controller-manager-path", server, type::program, &S::controller_manager_path,
     "The same for kube-controller-manager."},
    {"kube-scheduler-path", server, type::program, &S::scheduler_path, "The same for kube-scheduler."},
    {"kubelet-path", any, type::program, &S::kubelet_path,
     "The kubelet program; else the bundle's, else that on PATH."},
    {"containerd-path", any, type::program, &S::containerd_path, "The same for containerd."},
};

constexpr Key addons_keys[]{
    {"disable", server, type::names, &S::disable,
     "For the whole cluster: coredns, local-storage, metrics-server, runtimes, servicelb or traefik. Any other name is "
     "that of a manifest to skip."},
    {"no-deploy", server, type::names, &S::disable, "An old name of disable."},
    {"disable-cloud-controller", server, type::boolean, Ignored{}, no_cloud},
    {"kube-cloud-controller-manager-arg", server, type::texts, Ignored{}, no_cloud},
    {"kube-cloud-controller-arg", server, type::texts, Ignored{}, no_cloud},
    {"disable-helm-controller", server, type::boolean, off_switch(&C::disable_helm_controller),
     "Install no HelmChart."},
    {"helm-job-image", server, type::text, Ignored{}, no_helm_job},
    {"helm-controller-arg", server, type::texts, Ignored{}, no_helm_job},
    {"servicelb-namespace", server, type::text, Ignored{}, "load balancers need no pods"},
    {"default-local-storage-path", server, type::path,
     Shared{&C::local_storage_path, "", Change::freely, Match::optional},
     "Where every node keeps new volumes; else storage in its data-dir."},
};

constexpr Key storage_keys[]{
    {"etcd-expose-metrics", server, type::boolean, &S::etcd_expose_metrics,
     "Serve etcd's metrics on the node's address too, at port 2381."},
    {"etcd-disable-snapshots", server, type::boolean, &S::etcd_disable_snapshots, "Take no scheduled snapshots."},
    {"etcd-snapshot-name", server, type::snapshot_name, &S::etcd_snapshot_name,
     "Begins the file names of scheduled snapshots."},
    {"etcd-snapshot-schedule-cron", server, type::schedule, &S::etcd_snapshot_schedule_cron,
     "When to take them, in the host's time zone."},
    {"etcd-snapshot-retention", server, type::small_count, &S::etcd_snapshot_retention,
     "How many of them to keep; 0 keeps all."},
    {"etcd-snapshot-dir", server, type::path, &S::etcd_snapshot_dir,
     "Where snapshots go; else server/db/snapshots in data-dir."},
    {"etcd-snapshot-compress", server, type::boolean, &S::etcd_snapshot_compress, "Compress snapshots with gzip."},
    {"etcd-snapshot-reconcile-interval", server, type::duration, Ignored{}, "snapshots are not listed in the API"},
    {"etcd-s3", server, type::boolean, &S::etcd_s3, "Copy snapshots to S3."},
    {"etcd-s3-endpoint", server, type::s3_endpoint, &S::etcd_s3_endpoint,
     "The store's host, with its port if need be."},
    {"etcd-s3-endpoint-ca", server, type::text, &S::etcd_s3_endpoint_ca,
     "The authority of its certificate: a file, or the PEM in base64."},
    {"etcd-s3-skip-ssl-verify", server, type::boolean, &S::etcd_s3_skip_ssl_verify, "Do not check that certificate."},
    {"etcd-s3-access-key", server, type::secret, &S::etcd_s3_access_key, "The access key; else $AWS_ACCESS_KEY_ID."},
    {"etcd-s3-secret-key", server, type::secret, &S::etcd_s3_secret_key, "Its secret; else $AWS_SECRET_ACCESS_KEY."},
    {"etcd-s3-session-token", server, type::secret, &S::etcd_s3_session_token,
     "The token of a temporary key; else $AWS_SESSION_TOKEN."},
    {"etcd-s3-bucket", server, type::text, &S::etcd_s3_bucket, "The bucket, which must exist."},
    {"etcd-s3-bucket-lookup-type", server, type::bucket_lookup, &S::etcd_s3_bucket_lookup_type,
     "Whether a URL has the bucket in its host or its path: auto, dns or path."},
    {"etcd-s3-region", server, type::word, &S::etcd_s3_region, "The bucket's region."},
    {"etcd-s3-folder", server, type::text, &S::etcd_s3_folder, "The folder in the bucket."},
    {"etcd-s3-proxy", server, type::secret, &S::etcd_s3_proxy, "The URL of a proxy to the store; else the host's."},
    {"etcd-s3-config-secret", server, type::dns_name, &S::etcd_s3_config_secret,
     "A Secret in kube-system that holds these keys, for where etcd-s3-bucket is unset."},
    {"etcd-s3-insecure", server, type::boolean, &S::etcd_s3_insecure, "Use plain HTTP."},
    {"etcd-s3-timeout", server, type::duration, &S::etcd_s3_timeout, "How long a transfer may stand still."},
    {"etcd-s3-retention", server, type::small_count, &S::etcd_s3_retention,
     "How many scheduled snapshots to keep there; else etcd-snapshot-retention."},
    {"datastore-endpoint", server, type::secret, Refused{""},
     "the cluster would be kept in our own etcd, not in that datastore"},
    {"datastore-cafile", server, type::text, Ignored{}, no_store},
    {"datastore-certfile", server, type::text, Ignored{}, no_store},
    {"datastore-keyfile", server, type::text, Ignored{}, no_store},
    {"kine-tls", server, type::boolean, Ignored{}, no_store},
};

constexpr Group all_groups[]{
    {"General", general_keys},
    {"Joining", joining_keys},
    {"This node", node_keys},
    {"Roles", roles_keys},
    {"Listeners", listeners_keys},
    {"The whole cluster", cluster_keys},
    {"The admin's kubeconfig", kubeconfig_keys},
    {"Container runtime", runtime_keys},
    {"Components", components_keys},
    {"Add-ons", addons_keys},
    {"etcd", storage_keys},
};

}  // namespace

std::span<const Group> groups() {
    return all_groups;
}

std::span<const Key> cluster_wide_disables() {
    return disable_keys;
}

}  // namespace blackstart::setting
