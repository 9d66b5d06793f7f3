"""The scripts that people have for supervisord work with our supervisorctl. Debian's supervisord runs beside ours."""

from __future__ import annotations

import json
import re
import shlex
from typing import Any

from cluster import Cluster, in_ci
from lab import Host, wait_for

CONF = "/etc/lab-supervisord.conf"
UNITS = "/etc/blackstart/units.d"
SUPERVISORD = """[supervisord]
logfile=/var/log/supervisord.log
pidfile=/run/supervisord.pid
childlogdir=/var/log
[unix_http_server]
file=/run/supervisord.sock
[rpcinterface:supervisor]
supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface
[supervisorctl]
serverurl=unix:///run/supervisord.sock
[include]
files=/etc/programs/*.conf
"""

# Each step is a command line, or an edit: "+NAME N" writes a program that sleeps so long, and "-NAME" deletes it.
STEPS = """
status | status web | status web:* | status web:web | status all | status nobody | status nobody:* | status db nobody
pid | pid web | pid all | pid nobody | avail | reread | update | update all
start web | stop web | stop web | status | status web | pid web | signal HUP web | start web | restart web
stop web:* | start web:* | restart web:* | stop db web | start db web | stop all | start all
start nobody | stop nobody | stop nobody:* | signal HUP nobody | tail nobody
signal CONT web | 'signal CONT' web | 'signal CONT web' | signal CONT all | 'stop web' | start 'web db'
+cache 1 | reread | avail | status | add cache | add cache | add nobody | status cache
remove cache | stop cache | remove cache | remove cache | status cache | avail | update | status cache
+web 2 | -cache | +mail 1 | reread | update web | reread | update nobody | update all | reread | status
stop db | reload
"""


def _program(host: Host, name: str, version: int) -> None:
    host.write(f"/etc/programs/{name}.conf", f"[program:{name}]\ncommand=sleep 100{version}\nstartsecs=0\n")
    host.write(f"{UNITS}/{name}.yaml", f"command: [sleep, '100{version}']\n")


def _both(cluster: Cluster) -> Host:
    host = cluster.host("both").boot_idle()
    host.write(CONF, SUPERVISORD)
    for name in ("web", "db"):
        _program(host, name, 1)
    host.spawn("supervisord", "--nodaemon", "-c", CONF)
    host.spawn("blackstart", "run")
    _settle(host)
    return host


def _ask(host: Host, program: str, line: str) -> tuple[int, list[str]]:
    """Numbers differ, and so do the words after a state. Units that are named together have an order of our own."""
    done = host.run(program, "-c", CONF, *shlex.split(line))
    text = re.sub(r"STOPPED .*", "STOPPED", re.sub(r"\b[1-9]\d*\b|\d:\d\d:\d\d", "N", done.stdout + done.stderr))
    lines = text.splitlines()
    return done.returncode, sorted(lines) if line.startswith(("start", "stop", "update all")) else lines


def _settle(host: Host) -> None:
    for program in ("/usr/bin/supervisorctl", "supervisorctl"):
        wait_for(f"{program} answers, with nothing starting",
                 lambda: (said := _ask(host, program, "status"))[0] in (0, 3)
                 and "STARTING" not in str(said) and "Not started" not in str(said), 30, 0.1)


@in_ci
def verbs_beside_supervisord(cluster: Cluster) -> None:
    host = _both(cluster)
    differences, compared = [], 0
    for step in (each.strip() for each in re.split(r"[|\n]", STEPS.strip())):
        if step.startswith("+"):
            _program(host, step[1:].split()[0], int(step.split()[1]))
        elif step.startswith("-"):
            host.must("rm", f"/etc/programs/{step[1:]}.conf", f"{UNITS}/{step[1:]}.yaml")
        else:
            theirs, ours = (_ask(host, program, step) for program in ("/usr/bin/supervisorctl", "supervisorctl"))
            differences += [f"{step}: {theirs} but {ours}"] * (theirs != ours)
            compared += 1
            if step.startswith(("add", "update")):
                wait_for("both agree", lambda: _ask(host, "/usr/bin/supervisorctl", "status")
                         == _ask(host, "supervisorctl", "status"), 20)
    assert not differences, "\n".join(differences)
    for program in ("/usr/bin/supervisorctl", "supervisorctl"):
        wait_for("reload has started all", lambda: _ask(host, program, "status db")[0] == 0, 30)
        for line in ("maintail", "maintail -200", "help", "help status", "tail web", "version"):
            assert _ask(host, program, line)[0] == 0, (program, line)
        assert "db" in host.must(program, "-c", CONF, "maintail")
        assert _ask(host, program, "shutdown") == (0, ["Shut down"])
    print(f"{compared} commands agree")


def _task(state: str, name: str, changes: bool, **more: str) -> dict[str, Any]:
    return {"community.general.supervisorctl": {"name": name, "state": state, "config": CONF, **more},
            "register": "done", "failed_when": f"done.failed or done.changed != {changes}"}


def _state_is(name: str, words: str) -> dict[str, Any]:
    return {"command": f"supervisorctl status {name}", "register": "row", "failed_when": f"'{words}' not in row.stdout"}


def ansible_drives_every_state(cluster: Cluster) -> None:
    host = _both(cluster)
    _program(host, "cache", 1)
    host.write(f"{UNITS}/late.yaml", "command: [/run/not-installed-yet]\n")
    tasks = [_task("present", "cache", True), _task("present", "cache", False), _state_is("cache", "RUNNING"),
             _state_is("late", "no such process"),
             _task("started", "cache", False), _task("signalled", "cache", True, signal="CONT"),
             _task("stopped", "cache", True), _task("stopped", "cache", False), _state_is("cache", "STOPPED"),
             _task("started", "cache", True), _task("restarted", "cache", True), _state_is("cache", "RUNNING"),
             _task("stopped", "cache", True), _task("absent", "cache", True), _task("absent", "cache", False),
             _state_is("cache", "no such process"),
             # The module takes WAITING for stopped, so the manual gives this task instead.
             _task("stopped", "late", False), _state_is("late", "WAITING"),
             {"command": "supervisorctl stop late", "register": "stop", "changed_when": "'stopped' in stop.stdout"},
             _state_is("late", "STOPPED"), _task("absent", "late", True),
             _task("stopped", "all", True), _task("started", "all", True), _state_is("web", "RUNNING")]
    host.write("/etc/play.yaml", json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    said = host.must("env", "LC_ALL=C.UTF-8", "ANSIBLE_REMOTE_TMP=/run/ansible", "ansible-playbook", "-clocal",
                     "-ilocalhost,", "/etc/play.yaml", seconds=240)
    assert f"ok={len(tasks)} " in said, said
