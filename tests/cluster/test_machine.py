"""blackstart as the first process of a kernel, and under systemd's system manager: in QEMU, and slow."""

from __future__ import annotations

import json
import re
from pathlib import Path

from cluster import CHECKOUT, CONFIG, DATA, STATIC_POD, Cluster, alone, web_pod
from images import write_busybox_image
from lab import wait_for
from machine import SHELL_COMMAND, Machine, polite_pod

STORED_TIME = f"{DATA}/stored-time.json"
YEAR_2100 = 4102444800
BRIDGE = ("ip link add br0 type bridge && ip address add 192.0.2.2/24 dev br0 && ip link set br0 up && "
          "ip route add default via 192.0.2.1")
ETCD_ONLY = "disable-apiserver: true\ndisable-controller-manager: true\ndisable-scheduler: true\n"
WITHOUT_API = [f"--without={name}" for name in ("kube-apiserver", "kube-controller-manager", "kube-scheduler",
                                                "kubectl", "kube-proxy", "coredns")]
POD_ANSWERS = f"wget -qO- {STATIC_POD} | grep -q static"


def _node_with_a_pod(cluster: Cluster) -> Machine:
    machine = Machine(cluster)
    machine.write(CONFIG, ETCD_ONLY)
    machine.write(f"{DATA}/agent/pod-manifests/static.json", json.dumps(polite_pod()))
    write_busybox_image(machine.place(f"{DATA}/agent/images/busybox.tar"))
    return machine


def _pod_pid(machine: Machine) -> int:
    return min(map(int, machine.must("pidof httpd").split()))


@alone
def machine_serves_a_pod(cluster: Cluster) -> None:
    """The minimal image serves a static pod on cgroup v2, and powers off with the pod stopped and the disk clean."""
    machine = _node_with_a_pod(cluster)
    machine.add_unit("shell", command=SHELL_COMMAND)
    machine.add_unit("bridge", command=["sh", "-c", BRIDGE], one_shot=True, before=["membership"])
    machine.add_unit("follower", command=["touch", "/run/followed"], one_shot=True, needs=["kubelet"])
    machine.build(*WITHOUT_API)
    with machine.powered("init=/usr/bin/blackstart -- server"):
        assert machine.must("readlink /proc/1/exe") == "/usr/bin/blackstart"
        machine.until(POD_ANSWERS, 400)
        machine.until("supervisorctl status etcd containerd kubelet bridge follower", 120)
        assert re.fullmatch(r"0::/kubepods/\S+", machine.must(f"cat /proc/{_pod_pid(machine)}/cgroup"))
        machine.must("test -d /sys/module/br_netfilter")
        machine.send("supervisorctl shutdown")
        assert "reboot: Power down" in machine.wait_off(120)
    assert machine.read_disk("/var/log/goodbye"), "the pod was killed with no TERM"
    assert machine.disk_is_clean()


def _check_set_up(machine: Machine) -> None:
    mounts = machine.must("cat /proc/mounts")
    for mount in ("/ ext4 rw", "/proc proc", "/sys sysfs", "/dev devtmpfs", "/dev/pts devpts", "/run tmpfs",
                  "/sys/fs/cgroup cgroup2", "/tmp tmpfs"):
        assert mounts.count(f" {mount}") == 1, f"{mount} is not once in:\n{mounts}"
    machine.must("ping -c1 127.0.0.1")
    assert machine.must("hostname") == "board"
    assert YEAR_2100 <= int(machine.must("date +%s")) < YEAR_2100 + 1000, "the clock was not stepped"


def _check_never_exits(machine: Machine) -> None:
    shell = machine.must("supervisorctl pid shell")
    machine.must("kill -SEGV 1")
    wait_for("the console tells of the crash", lambda: "init crashed" in machine.console(), 30)
    machine.until("supervisorctl status shell", 60)
    assert machine.must("supervisorctl pid shell") == shell, "a unit was restarted after the crash"
    machine.must("(sleep 0 &); sleep 2; ! grep -s '^State:.Z' /proc/[0-9]*/status")


def _check_container_on_cgroup_v2(machine: Machine) -> None:
    box = "/sys/fs/cgroup/box"
    machine.must(f"mkdir {box} && echo +cpu +memory >{box}/../cgroup.subtree_control")
    machine.must("unshare --pid --fork sh /etc/test-container >/tmp/container.log 2>&1 &")
    machine.until(f"grep -q 'cpu memory' {box}/cgroup.subtree_control", 60)
    machine.must(f"kill -TERM $(head -n1 {box}/init/cgroup.procs)")
    machine.until(f"grep -q 'populated 0' {box}/cgroup.events", 60)
    machine.must("supervisorctl status shell")


@alone
def machine_init(cluster: Cluster) -> None:
    """Bad settings, a wrong clock, a crash, Ctrl-Alt-Del, a hang and the power button, over three boots."""
    machine = Machine(cluster)
    machine.add_unit("shell", command=SHELL_COMMAND, before=["membership"])  # which bad settings leave out
    machine.write(CONFIG, "node-ip: nonsense\n")
    machine.write("/etc/hostname", "# a comment\r\nboard\r\n")
    machine.write("/etc/fstab", "tmpfs /tmp tmpfs defaults 0 0\n")
    machine.write(STORED_TIME, json.dumps({"format": 1, "seconds": YEAR_2100}))
    machine.write("/etc/test-container", """echo 0 >/sys/fs/cgroup/box/cgroup.procs
        exec unshare --cgroup --mount-proc sh -ec 'umount /sys/fs/cgroup; mount -t cgroup2 none /sys/fs/cgroup
            exec blackstart run --units-dir /tmp/none --run-dir /tmp/run --log-dir /tmp/log'""")
    machine.build(*WITHOUT_API, "--without=kubelet", "--without=etcd", "--without=containerd", "--program=unshare")
    agent = "init=/usr/bin/blackstart splash i6300esb.heartbeat=10 -- agent"

    with machine.powered(agent, "-rtc", "base=2001-01-01"):
        _check_set_up(machine)
        assert re.search(r"settings +DEGRADED .*node-ip", machine.run("supervisorctl status")[1])
        assert "node-ip" in machine.console(), "the console does not say what is wrong"
        _check_never_exits(machine)
        _check_container_on_cgroup_v2(machine)
        machine.must(f"printf 'server: 127.0.0.1\\ntoken: lab-secret\\nwatchdog-device: /dev/watchdog\\n' >{CONFIG}")
        machine.must("supervisorctl update && supervisorctl status | grep -q ^kubelet")
        machine.must("date -s 2150-01-01")
        machine.press("sendkey ctrl-alt-delete")
        assert "reboot: Restarting system" in machine.wait_off(90)
    assert machine.disk_is_clean()
    assert YEAR_2100 < json.loads(machine.read_disk(STORED_TIME))["seconds"] < YEAR_2100 + 1000

    with machine.powered(agent, "-device", "i6300esb"):
        wait_for("the watchdog is armed", lambda: "feeding the watchdog" in machine.console(), 60)
        machine.must("supervisorctl reexec && sleep 12")
        machine.must(f"sed -i s/^watchdog/#watchdog/ {CONFIG} && supervisorctl reexec && sleep 12")
        machine.must(f"sed -i s/^#// {CONFIG} && supervisorctl reexec && sync")
        # PID 1 ignores SIGSTOP, so the freezer stands in for a hang.
        machine.send("cd /sys/fs/cgroup; mkdir hung; echo 1 >hung/cgroup.procs; echo 1 >hung/cgroup.freeze")
        assert "reboot:" not in machine.wait_off(60)

    with machine.powered("init=/usr/bin/blackstart -- agent --no-such-flag"):
        assert "no-such-flag" in machine.console(), "the console does not say what is wrong"
        machine.until("supervisorctl status power-button && ls -l /proc/$(pidof acpid)/fd | grep -q event", 60)
        machine.press("system_powerdown")
        assert "reboot: Power down" in machine.wait_off(90)
    assert machine.disk_is_clean()


def _add_systemd(machine: Machine) -> list[str]:
    """Just enough of it to run services, keep a journal and power off."""
    bare = "[Unit]\nDefaultDependencies=no\n"
    units = {name: Path("/lib/systemd/system", name).read_text()
             for name in ("systemd-journald.service", "systemd-journald.socket", "poweroff.target", "shutdown.target",
                          "systemd-poweroff.service", "umount.target", "final.target")}
    units |= {service.name: service.read_text() for service in (CHECKOUT / "etc").glob("*.service")}
    units["sysinit.target"] = bare + "Wants=systemd-journald.service\nAfter=systemd-journald.service\n"
    units["basic.target"] = bare
    units["default.target"] = "[Unit]\nWants=shell.service blackstart.service\n"
    units["shell.service"] = (f"[Unit]\nBefore=blackstart.service\n[Service]\nExecStartPre=sh -c '{BRIDGE}'\n"
                              f"ExecStart={' '.join(SHELL_COMMAND)}\n")
    for name, text in units.items():
        machine.write(f"/etc/systemd/system/{name}", text)
    machine.write("/etc/systemd/journald.conf", "[Journal]\nStorage=persistent\n")
    machine.write("/etc/machine-id", "1" * 32 + "\n")
    machine.place("/usr/local/bin/blackstart").symlink_to("/usr/bin/blackstart")
    programs = [*(f"/lib/systemd/systemd{name}" for name in ("", "-journald", "-shutdown")), "systemctl", "journalctl"]
    programs.append("lslogins")  # It brings libsystemd, which blackstart loads and none of those links.
    return [f"--program={program}" for program in programs]


def _power_off_by_systemd(machine: Machine) -> None:
    machine.send("systemctl start --job-mode=replace-irreversibly poweroff.target")
    console = machine.wait_off(80)  # systemd would wait 90 s for a pod
    assert "reboot: Power down" in console and "Waiting for process" not in console
    assert machine.read_disk("/var/log/goodbye"), "the pod was killed with no TERM"


@alone
def machine_with_systemd(cluster: Cluster) -> None:
    """The shipped services: priorities reach the journal, and a shutdown ends pods in time, even once stopped."""
    machine = _node_with_a_pod(cluster)
    stubborn = web_pod("stubborn", hostNetwork=True, terminationGracePeriodSeconds=600)
    stubborn["spec"]["containers"][0]["command"] = ["sleep", "9999"]  # as a namespace's init, it ignores TERM
    machine.write(f"{DATA}/agent/pod-manifests/stubborn.json", json.dumps(stubborn))
    machine.build(*WITHOUT_API, *_add_systemd(machine))
    both_pods_run = f"{POD_ANSWERS} && ps | grep -q 'sleep 999[9]'"
    with machine.powered("rw init=/lib/systemd/systemd"):
        machine.until(both_pods_run, 400)
        pod = _pod_pid(machine)
        machine.must(f"cp {CONFIG} /tmp && echo 'node-ip: nonsense' >>{CONFIG} && systemctl kill --kill-who=main "
                     "--signal=HUP blackstart")
        machine.until("journalctl -u blackstart -p warning | grep -q node-ip", 30)
        assert machine.must("journalctl -q -t blackstart -p info..info -o cat"), "no line has the priority info"
        machine.must(f"cp /tmp/config.yaml {CONFIG} && systemctl restart blackstart")
        machine.until("supervisorctl status containerd kubelet", 200)
        assert _pod_pid(machine) == pod, "the pod did not outlive a restart of the service"
        assert "as the host goes down" not in machine.must("journalctl --flush && journalctl -t blackstart")
        _power_off_by_systemd(machine)

    with machine.powered("rw init=/lib/systemd/systemd"):
        assert "as the host goes down" in machine.must("journalctl -t blackstart")
        machine.until(both_pods_run, 400)
        machine.must("rm /var/log/goodbye && systemctl stop blackstart")
        machine.must(both_pods_run)
        _power_off_by_systemd(machine)


ETCD_TLS = f"{DATA}/server/tls/etcd"
ETCDCTL = (f"etcdctl --endpoints=https://127.0.0.1:2379 --cacert={ETCD_TLS}/server-ca.crt --cert={ETCD_TLS}/client.crt "
           f"--key={ETCD_TLS}/client.key --dial-timeout=30s --command-timeout=30s")
AS_INIT = "init=/usr/bin/blackstart -- server"
IDENTITY = f"sha256sum {DATA}/agent/tls/node.key {DATA}/facts/secrets.json {ETCD_TLS}/*"
ETCD_WORKS = "supervisorctl status etcd membership"
NODE_WORKS = f"{POD_ANSWERS} && supervisorctl status etcd membership containerd images kubelet"


def _unbooted_node(cluster: Cluster) -> Machine:
    machine = _node_with_a_pod(cluster)
    machine.add_unit("shell", command=SHELL_COMMAND)
    machine.add_unit("bridge", command=["sh", "-c", BRIDGE], one_shot=True, before=["membership"])
    machine.build(*WITHOUT_API)
    return machine


def _etcd_ids(machine: Machine, command: str) -> tuple[int, int]:
    header = json.loads(machine.must(f"{ETCDCTL} -wjson {command}"))["header"]
    return header["cluster_id"], header["member_id"]


@alone
def machine_wakes_in_1970(cluster: Cluster) -> None:
    """With a dead clock battery, a node founds and boots again. Then its clock is put back to 1970 as it runs."""
    machine = _unbooted_node(cluster)
    dead_battery = ("-rtc", "base=1970-01-01T00:01:00")
    with machine.powered(AS_INIT, *dead_battery):
        machine.must("dmesg | grep 'setting system clock to 1970'")
        machine.until(ETCD_WORKS, 300)
        ids, identity = _etcd_ids(machine, "put written before"), machine.must(IDENTITY)
        machine.send("supervisorctl shutdown")
        machine.wait_off(180)

    with machine.powered(AS_INIT, *dead_battery):
        machine.must("dmesg | grep 'setting system clock to 1970'")
        assert int(machine.must("date +%s")) >= json.loads(machine.must(f"cat {STORED_TIME}"))["seconds"] > 1.7e9
        machine.until(NODE_WORKS, 400)
        # The kernel refuses a time that is less than its uptime.
        machine.must("date -s 1970-01-02 && supervisorctl restart etcd membership kubelet", 240)
        machine.until(NODE_WORKS, 300)
        print("The node works at", machine.must("date | grep 1970"))
        assert machine.must(f"{ETCDCTL} get written --print-value-only") == "before"
        assert _etcd_ids(machine, "put written after") == ids
        assert machine.must(IDENTITY) == identity, "a credential was replaced"


def _when(condition: str) -> str:
    """Waits in the guest, which is far quicker than asking. Then leaves a file that only the page cache holds."""
    return f"until {condition}; do sleep 0.05; done >/dev/null 2>&1; cat /proc/sys/kernel/random/boot_id >/unsynced"


@alone
def machine_reset_at_first_start(cluster: Cluster) -> None:
    """The machine loses its page cache as etcd is founded, as an image is unpacked, and as the first pod serves."""
    machine = _unbooted_node(cluster)
    lost_its_cache = "! test -s /unsynced && rm -f /unsynced"
    with machine.powered(AS_INIT):
        identity = machine.must(f"{_when(f'test -e {DATA}/server/db/etcd/member/wal')}; {IDENTITY}", 300)
    assert not machine.disk_is_clean()

    with machine.powered(AS_INIT):
        machine.must(lost_its_cache)
        machine.must(_when(f"ls {DATA}/agent/containerd/*overlayfs/snapshots/*/fs/*"), 300)

    with machine.powered(AS_INIT):
        machine.must(lost_its_cache)
        machine.until(ETCD_WORKS, 300)
        machine.until(POD_ANSWERS, 400)
        ids = _etcd_ids(machine, "put written before")
        machine.must(_when("true"))

    with machine.powered(AS_INIT):
        machine.must(lost_its_cache)
        machine.until(NODE_WORKS, 400)
        assert machine.must(f"{ETCDCTL} get written --print-value-only") == "before"
        assert _etcd_ids(machine, "put written after") == ids
        assert machine.must(IDENTITY) == identity, "a credential was replaced"
        print(machine.run("supervisorctl status")[1])
