"""install, killall and uninstall.

systemd is real, but it is a user's manager: `systemctl` is a script that adds --user, and that manager's folder of
units is mounted on /etc/systemd/system. So nothing here shows a start at boot. `ssh` reads the server's disk.
"""

from __future__ import annotations

import shlex
import shutil

from cluster import CONFIG, DATA, LAB_ARGS, ROLE_ARGS, Cluster, Node, service, web_pod
from images import BUSYBOX_IMAGE
from lab import wait_for

PROGRAM = "/usr/local/bin/blackstart"
SAVED = f"{CONFIG}.d/50-install.yaml"
UNITS = "/etc/systemd/system"
HOST_PORT = "http://127.0.0.1:8081"
BY_HAND = "# mine\nnode-label: by=hand\n"


def _script(node: Node, name: str, body: str) -> None:
    node.host.write(f"/usr/local/bin/{name}", f"#!/bin/sh\n{body}\n")
    node.host.must("chmod", "755", f"/usr/local/bin/{name}")


def _copy_program(cluster: Cluster, node: Node) -> None:
    node.host.must("install", shutil.which("blackstart", path=cluster.path), PROGRAM)


def _machine(cluster: Cluster, name: str) -> Node:
    """A host with systemd and the program, and no service."""
    node = cluster.node(name, "agent").boot_under_systemd()
    node.host.must("sh", "-ec", f"""rm /etc/systemd/user/blackstart.service; mkdir -p /run/.config/systemd/user
        mount --bind /run/.config/systemd/user {UNITS}; mount -t tmpfs tmpfs /usr/local/bin""")
    _script(node, "systemctl", 'XDG_RUNTIME_DIR=/run/user/0 exec /bin/systemctl --user "$@"')
    _copy_program(cluster, node)
    for unit in ("blackstart", "blackstart-pods"):
        node.host.write(f"/etc/systemd/user/{unit}.service.d/lab.conf",
                        "[Unit]\nDefaultDependencies=no\n[Service]\nExecStartPre=\n")
    node.host.write("/etc/default/blackstart", f"PATH={cluster.path}\n")
    node.host.write(CONFIG, BY_HAND)
    return node


def _do(node: Node, *words: str, status: int = 0) -> str:
    done = node.host.run(PROGRAM, *words, seconds=180)
    assert done.returncode == status, done
    return done.stdout + done.stderr


def _paste(node: Node, server: Node, printed: str, role: str, *flags: str) -> None:
    line, = (line for line in printed.splitlines() if line.endswith(f"blackstart install {role}"))
    _script(node, "ssh", f'[ "$1 $2" = "root@{server.ip} cat" ] && exec cat {server.host.disk("/")}"$3"')
    node.host.must("sh", "-c", f"PATH=/usr/local/bin:$PATH; {line} {shlex.join(flags)}", seconds=120)


def _pids(node: Node) -> dict[str, int]:
    node.wait_all_units(180)
    return {name: unit["pid"] for name, unit in node.units().items()} | {"supervisor": int(node.ctl("pid").stdout)}


def _restarted_by(node: Node, *words: str) -> set[str]:
    before = _pids(node)
    _do(node, *words)
    return {name for name, pid in _pids(node).items() if pid != before[name]}


def _exists(node: Node, path: str) -> bool:
    return node.host.run("test", "-e", path).returncode == 0


def _check_running_again(cluster: Cluster, server: Node) -> None:
    def files() -> str:
        return server.host.must("find", "/etc/blackstart/config.yaml.d", UNITS, "/etc/default/blackstart",
                                "!", "-type", "d", "-printf", "%p %i %T@\n")

    before = files()
    assert "multi-user.target.wants/blackstart.service" in before
    assert not _restarted_by(server, "install", "server", *LAB_ARGS) and files() == before
    assert "https-listen-port" in _do(server, "install", "server", "--https-listen-port=many", status=2)
    assert "would start as a new node" in _do(server, "install", "server", "--data-dir=/var/lib/other", status=2)
    assert "node remove" in _do(server, "install", "agent", status=2)
    assert files() == before

    server.host.must("sh", "-c", f"echo '# a note' | tee -a {SAVED} {UNITS}/blackstart.service")
    assert _restarted_by(server, "install", "server", "--kube-scheduler-arg=v=1") == {"scheduler"}
    assert all("# a note" in server.host.must("cat", file) for file in (SAVED, f"{UNITS}/blackstart.service"))
    assert server.host.must("cat", CONFIG) == BY_HAND

    _copy_program(cluster, server)
    restarted = _restarted_by(server, "install", "server")
    assert "membership" in restarted and not restarted & {"supervisor", "etcd", "apiserver", "kubelet"}, restarted


def _add_strangers(node: Node) -> None:
    """Each is named as nearly like ours as another program's might be."""
    node.host.write("/etc/other.toml", 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri"]\n')
    node.host.spawn("containerd", "--config", "/etc/other.toml")
    wait_for("the other containerd answers", lambda: node.host.run("ctr", "version").returncode == 0, 60)
    node.host.must("sh", "-ec", f"""ctr -n k8s.io images import {DATA}/agent/images/busybox.tar
        ctr -n k8s.io run -d --null-io {BUSYBOX_IMAGE} other sleep 1004
        ip netns add cni-other; ip link add docker0 up type bridge; ip addr add 172.17.0.1/16 dev docker0
        ip link add vethother master docker0 type veth peer eth0 netns cni-other
        ip addr add 10.43.0.99/32 dev lo; ip route add 10.42.200.0/24 via {node.host.networks[0].router}
        for at in /run/blackstart-other /var/lib/kubelet/pods-other; do mkdir -p $at; mount -t tmpfs tmpfs $at; done
        iptables -N KUBE-ROUTER-INPUT; iptables -A INPUT -j KUBE-ROUTER-INPUT
        iptables -A FORWARD -i docker0 -m comment --comment 'not -j BLACKSTART-FORWARD' -j ACCEPT
        iptables -t nat -A POSTROUTING -s 172.17.0.0/16 -j MASQUERADE""", seconds=90)


def _host_state(node: Node) -> set[str]:
    # A host inherits the mounts of other labs, which go when those end.
    return set(node.host.must("sh", "-c", """findmnt -rno TARGET | grep -v ^/run/netns/lab-
        ls /sys/class/net /run/netns
        ip -4 -o addr | cut -d' ' -f2-7; ip route | cut -d' ' -f1-3
        { iptables-save; ip6tables-save; } | grep -E '^-A|^:[^ ]+ - '
        pgrep -l 'containerd|kube|coredns|pause|httpd|^sleep'; true""").splitlines())


def _assert_as_found(node: Node, found: set[str]) -> None:
    now = _host_state(node)
    assert now == found, f"left: {sorted(now - found)}; lost: {sorted(found - now)}"


def _check_etcd_member(server: Node, member: Node, printed: str) -> None:
    _paste(member, server, printed, "server", *ROLE_ARGS["etcd"][1:], "--disable-agent", "--data-dir=/var/lib/my data")
    server.wait_etcd_voters(2)
    member.wait_all_units()
    assert "/var/lib/my data" in member.systemctl("show", "--property=RequiresMountsFor").stdout
    assert "node remove member" in _do(member, "uninstall", "--purge", status=1)
    member.wait_all_units()
    server.host.must("blackstart", "node", "remove", "member", seconds=90)
    member.wait_why("removed", seconds=90)
    member.host.write("/var/lib/my data/theirs", "")
    _do(member, "uninstall", "--purge")
    assert member.host.must("ls", "-A", "/var/lib/my data") == "theirs\n" and not member.host.must("ls", "-A", UNITS)


def _check_purge(agent: Node, found: set[str]) -> None:
    """Of a node that was started by hand, and whose supervisor was killed."""
    supervisor = agent.host.spawn(PROGRAM, "agent")
    agent.wait_units("containerd", "kubelet")
    assert "runs outside the service" in _do(agent, "install", "agent", status=1)
    agent.host.must("kill", "-KILL", agent.ctl("pid").stdout.strip())
    supervisor.wait(10)

    agent.host.write("/var/lib/precious/file", "kept")
    agent.host.must("sh", "-ec", f"""ln -s /var/lib/precious {DATA}/agent/link
        mkdir {DATA}/agent/disk; mount --bind /var/lib/precious {DATA}/agent/disk""")
    assert f"{DATA}/agent/disk: is a mount point" in _do(agent, "uninstall", "--purge", status=1)
    agent.host.must("umount", f"{DATA}/agent/disk")
    _do(agent, "uninstall", "--purge")
    _assert_as_found(agent, found)
    assert agent.host.must("cat", "/var/lib/precious/file", CONFIG) == "kept" + BY_HAND
    assert agent.host.must("cut", "-d=", "-f1", "/etc/default/blackstart") == "PATH\n"
    for path in (DATA, SAVED, "/run/blackstart", "/var/log/blackstart", "/var/lib/kubelet/pods"):
        assert not _exists(agent, path), path


def _check_last_server(server: Node) -> None:
    """Where another kubelet, of which only its socket is real, has taken over the chains."""
    server.systemctl("stop")
    socket = "/var/lib/kubelet/device-plugins/kubelet.sock"
    server.host.must("rm", "-f", socket)
    listen = f"import socket; s = socket.socket(socket.AF_UNIX); s.bind({socket!r}); s.listen(); s.accept()"
    server.host.spawn("/usr/bin/python3", "-c", listen)
    wait_for("the other kubelet listens", lambda: _exists(server, socket), 30)
    server.host.write(f"{DATA}/server/db/snapshots/kept.db", "")
    printed, rules = _do(server, "uninstall"), server.host.must("iptables-save")
    assert "only member" in printed and "another kubelet" in printed, printed
    assert "KUBE-SERVICES" in rules and "BLACKSTART" not in rules, rules
    for path in (f"{DATA}/server/db/snapshots/kept.db", f"{DATA}/server/db/etcd/member", f"{UNITS}/blackstart.service"):
        assert _exists(server, path), path


def install_and_remove(cluster: Cluster) -> None:
    """One line joins a machine, a second run changes only what differs, and removal leaves the host as it was."""
    server, agent, member = (_machine(cluster, name) for name in ("server", "agent", "member"))
    printed = _do(server, "install", "server", *LAB_ARGS)
    print(printed)
    _add_strangers(agent)
    found = _host_state(agent)
    server.wait_units("membership")
    for name in ("token", "agent-token"):
        assert server.host.must("cat", f"{DATA}/server/{name}").strip().rpartition(":")[2] not in printed
    _paste(agent, server, printed, "agent", *LAB_ARGS)
    assert agent.host.must("stat", "-c%a", SAVED) == "600\n"

    pod = web_pod("web", nodeName="agent")
    pod["spec"]["containers"][0]["ports"] = [{"containerPort": 8080, "hostPort": 8081}]
    server.apply(service("web"), pod)
    wait_for("the pod answers", lambda: agent.get(HOST_PORT), 180)
    wait_for("the Service has rules", lambda: "default/web ->" in agent.host.must("iptables-save"), 60, 1)
    ours = "\n".join(_host_state(agent) - found)
    for trace in ("/var/lib/kubelet/pods/", "/run/netns/cni-", "/rootfs", "cni0", "veth", "blackstart.vx", "10.43.0.10",
                  "KUBE-SVC-", "CNI-DN-", "BLACKSTART-FORWARD", "httpd"):
        assert trace in ours, f"no {trace} to remove: {ours}"

    default_route = agent.host.must("ip", "route", "show", "default").split()
    agent.host.must("ip", "route", "del", "default")
    wait_for("the Service range has a route", lambda: agent.host.must("ip", "route", "show", "10.43.0.0/16"), 60)
    for _ in range(2):
        print(_do(agent, "killall"))
        agent.host.must("ip", "route", "replace", *default_route)
        _assert_as_found(agent, found)
    _do(agent, "install", "agent")
    _check_running_again(cluster, server)
    wait_for("the pod is back", lambda: agent.get(HOST_PORT), 120)

    agent.host.must("ip", "link", "set", "vethother", "master", "cni0")
    assert "Kept the bridge cni0: vethother" in _do(agent, "uninstall")
    agent.host.must("ip", "link", "del", "cni0")
    _assert_as_found(agent, found)
    assert not agent.host.must("find", UNITS, "!", "-type", "d")
    assert _exists(agent, f"{DATA}/facts/enrolment.json") and _exists(agent, SAVED)
    _check_purge(agent, found)
    _check_etcd_member(server, member, printed)
    _check_last_server(server)
