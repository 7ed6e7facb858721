"""One run of one agent, in namespaces of its own."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

import request_log
from analysis import Figures, analyse
from cases import CASES
from meter import Meter
from peers import PEERS, Peer
from settings import DEPUTE, HERE, HOME, PATH, PROJECT, ROOT, RULES_MARKER, RUNS, TIMEOUT, file_marker, sample_file

SAMPLE_FILES = 200


def isolated(script: str, *args: str) -> Any:
    """Starts a script as PID 1, so that whatever the agent leaves running ends with it. Returns the JSON it prints."""
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    env = {"PATH": PATH, "HOME": str(HOME), "PEERS_DIR": str(ROOT), "DEPUTE": str(DEPUTE), "TIMEOUT": str(TIMEOUT)}
    return json.loads(subprocess.check_output([*unshare, sys.executable, "-B", script, *args], env=env))


def prepare() -> None:
    """Sets up the namespaces that `isolated` made."""
    if os.getpid() != 1:
        sys.exit("this file is started by bench.py, in new namespaces")
    subprocess.check_call(["ip", "link", "set", "lo", "up"])
    subprocess.check_call(["mount", "-t", "tmpfs", "none", "/etc/profile.d"])  # keeps login shells clean
    # Codex leaves folders in /tmp, whatever TMPDIR says.
    if not any(path.resolve().is_relative_to("/tmp") for path in (ROOT, HERE, DEPUTE)):
        subprocess.check_call(["mount", "-t", "tmpfs", "none", "/tmp"])


def run(peer: str, case: str) -> Figures:
    figures: Figures = isolated(__file__, peer, case)
    return figures


def run_inside(name: str, case: str) -> Figures:
    prepare()
    peer, out = PEERS[name](), RUNS / name / case
    out.mkdir(parents=True, exist_ok=True)
    make_home(peer)
    if CASES[case].warm:
        measure(peer, case, out)
    return {"peer": name, "case": case, **measure(peer, case, out)}


def make_home(peer: Peer) -> None:
    shutil.rmtree(HOME, ignore_errors=True)
    PROJECT.mkdir(parents=True)
    (HOME / "tmp").mkdir()
    for number in range(SAMPLE_FILES):
        sample_file(number).write_text(f"{file_marker(number)}\n" + "a small line of text\n" * 10)
    (PROJECT / "AGENTS.md").write_text(f"{RULES_MARKER} Use tabs.\n")
    git = ["git", "-c", "user.name=b", "-c", "user.email=b@example.invalid"]
    for args in (["init", "-q", "-b", "main"], ["add", "."], ["commit", "-qm", "init"]):
        subprocess.check_call([*git, *args], cwd=PROJECT)
    for name, text in peer.files.items():
        (HOME / name).parent.mkdir(parents=True, exist_ok=True)
        (HOME / name).write_text(text)


def start_server(peer: Peer, case: str, out: Path) -> subprocess.Popen[bytes]:
    spawn = peer.spawn | (peer.explore if CASES[case].explore else {})
    argv = [sys.executable, "-B", str(HERE / "model_server.py"), case, json.dumps(spawn), str(out)]
    server = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    if not (server.stdout and server.stdout.readline()):
        sys.exit("the scripted server did not start")
    return server


def run_agent(peer: Peer, out: Path, timeout: int = TIMEOUT) -> int:
    env = {
        "HOME": str(HOME),
        "TMPDIR": str(HOME / "tmp"),
        "PATH": PATH,
        "PWD": str(PROJECT),
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "TERM": "dumb",
        "DO_NOT_TRACK": "1",
        **peer.env,
    }
    with (out / "output.txt").open("w") as log:
        agent = subprocess.Popen(peer.argv, cwd=PROJECT, env=env, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    # A timer, because `wait` with a timeout polls, which would blur the wall time.
    timer = threading.Timer(timeout, agent.kill)
    timer.start()
    code = agent.wait()
    timer.cancel()
    return code


def measure(peer: Peer, case: str, out: Path) -> Figures:
    server = start_server(peer, case, out)
    meter = Meter(ignored={os.getpid(), server.pid})
    started = time.monotonic()
    code = run_agent(peer, out)
    figures: Figures = {"rc": code, "wall": time.monotonic() - started, **meter.stop(), "load": os.getloadavg()[0]}
    server.communicate()
    return figures | analyse(request_log.load(out), started, CASES[case])


if __name__ == "__main__":
    print(json.dumps(run_inside(*sys.argv[1:])))
