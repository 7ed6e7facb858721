"""Installs packages as a user would, and has each installed depute work against a scripted model on loopback."""

import fcntl
import json
import os
import pty
import select
import shutil
import signal
import struct
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from scripted import expect
from scripted_model import Call, Reply, serving
from stage import CannotStart, Failed, Json, Stage

PATIENCE = 60
TESTS = "python3 -B -m unittest"
TASK = "Fix the test as rules.pdf says."
RULE = "Fifty dollars ship free"
PIPED = "a line from a pipe"
SLOW = "Take your time."
# A child reads the PDF through a second process of depute's own binary.
CHILD: list[Reply] = [
    Call("read_file", {"path": "rules.pdf"}),
    Call("read_file", {"path": "shipping.py"}),
    Call("edit_file", {"path": "shipping.py", "old_string": "cents > FREE_FROM", "new_string": "cents >= FREE_FROM"}),
    "I changed shipping.py and cart.py.",
]
ROOT: list[Reply] = [Call("task", {"description": "fix", "prompt": TASK, "check": TESTS}), "Done."]


class Model:
    def __init__(self) -> None:
        self.heard = ""
        self.is_busy = threading.Event()

    def reply(self, messages: list[Json]) -> Reply:
        self.heard += json.dumps(messages)
        told = json.dumps([message for message in messages if message["role"] == "user"])
        if SLOW in told:
            self.is_busy.set()
            return Call("bash", {"command": f"sleep {PATIENCE}"})
        replies = CHILD if TASK in told else ROOT
        return replies[min(sum(message["role"] == "assistant" for message in messages), len(replies) - 1)]


def pdf(text: str) -> str:
    drawing = f"BT /F 12 Tf 50 700 Td ({text}) Tj ET"
    font = "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Contents 4 0 R{font}>>",
        f"<</Length {len(drawing)}>> stream\n{drawing}\nendstream",
    ]
    body, offsets = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        offsets += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj {content} endobj\n"
    return f"{body}xref\n0 5\n{offsets}trailer <</Size 5/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"


def path_without_rust(scratch: Path) -> str:
    """Links every program on the PATH but Rust's, since a folder such as /usr/bin may hold both kinds."""
    folder = scratch / "programs"
    folder.mkdir()
    # A version manager's python3 may not work with another home.
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    for source in [Path(name).absolute() for name in ["/usr/bin", "/bin", *os.get_exec_path()]]:
        for program in source.glob("*"):
            link = folder / program.name
            if not program.name.startswith(("cargo", "rust", "depute")) and not os.path.lexists(link):
                link.symlink_to(program)
    return str(folder)


def install(package: Path, prefix: Path, environment: dict[str, str]) -> None:
    """Installs with no network, so that the package must hold all that it needs."""
    commands: list[list[str | Path]]
    if package.name.endswith(".tar.gz"):
        commands = [["mkdir", prefix], ["tar", "-xzf", package, "-C", prefix, "--strip-components", "1"]]
    elif package.suffix == ".whl":
        pip: list[str | Path] = [prefix / "bin/pip", "install", "-q", "--disable-pip-version-check", "--no-index"]
        commands = [[sys.executable, "-m", "venv", prefix], [*pip, package]]
    elif package.suffix == ".tgz":
        commands = [["npm", "install", "--global", "--prefix", prefix, "--offline", "--ignore-scripts", package]]
    else:
        raise CannotStart("this is no archive, wheel or npm package.")
    for command in commands:
        subprocess.run(command, cwd=prefix.parent, env=environment, stdout=subprocess.DEVNULL, check=True)


def check_the_main_job(stage: Stage, model: Model) -> None:
    (stage.project / "rules.pdf").write_text(pdf(RULE))
    # The rule is for a system without a sandbox, where depute would ask before it ran the check.
    command = ["depute", "run", "--output", "json", "--allow", f"Bash({TESTS})", "Delegate the fix. -"]
    done = subprocess.run(
        command, cwd=stage.project, env=stage.environment, input=PIPED, text=True, capture_output=True, timeout=PATIENCE
    )
    expect(done.returncode == 0, f"the run completed. It printed: {done.stderr}")
    _, child = json.loads(done.stdout)["agents"]
    receipt = child["receipt"]
    expect(receipt["changed"] == ["shipping.py"], "the receipt lists the change")
    expect(receipt["check"]["passed"], "the child's check passed")
    expect("cart.py" in json.dumps(receipt["warnings"]), "the receipt caught the false claim")
    expect(PIPED in model.heard, "piped input reached the model")
    expect(RULE in model.heard, "the PDF was read")


def check_a_signal(stage: Stage, model: Model) -> None:
    command = ["depute", "run", "--allow", "Bash(sleep *)", SLOW]
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(command, cwd=stage.project, env=stage.environment, stdin=quiet, stderr=quiet)
    try:
        expect(model.is_busy.wait(PATIENCE), "the second run started")
        process.send_signal(signal.SIGTERM)
        expect(process.wait(PATIENCE / 2) == 130, "a signal interrupts depute, which exits with 130")
    finally:
        process.kill()


def check_the_terminal(stage: Stage) -> None:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 30, 100, 0, 0))
    variables = stage.environment | {"TERM": "xterm-256color"}
    process = subprocess.Popen(
        ["depute"], cwd=stage.project, env=variables, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True
    )
    try:
        shown, deadline = b"", time.monotonic() + PATIENCE
        while process.poll() is None and time.monotonic() < deadline:
            if select.select([ours], [], [], 0.2)[0]:
                shown += os.read(ours, 65536)
            elif b"scripted" in shown:
                os.write(ours, b"\x04")
        expect(b"scripted" in shown, f"the terminal UI showed the model's name. It showed: {shown!r}")
        expect(process.returncode == 0, "Ctrl-D closed the terminal UI")
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


def check(package: Path, scratch: Path) -> None:
    prefix, home, model = scratch / "prefix", scratch / "home", Model()
    home.mkdir()
    environment = {"PATH": f"{prefix / 'bin'}:{path_without_rust(scratch)}", "HOME": str(home)}
    install(Path(shutil.copy(package, scratch)), prefix, environment)
    with serving(model.reply) as address:
        environment |= {"DEPUTE_BASE_URL": address, "DEPUTE_MODEL": "scripted", "DEPUTE_CONTEXT_WINDOW": "200000"}
        stage = Stage(prefix / "bin/depute", scratch, environment)
        stage.copy_example()
        check_the_main_job(stage, model)
        check_a_signal(stage, model)
        check_the_terminal(stage)


def main(packages: list[str]) -> None:
    if not packages:
        sys.exit("usage: scripts/check-release PACKAGE...")
    for package in packages:
        try:
            with TemporaryDirectory(prefix="depute-check-", ignore_cleanup_errors=True) as scratch:
                check(Path(package), Path(scratch).resolve())
        except (Failed, CannotStart, OSError, subprocess.SubprocessError) as failure:
            sys.exit(f"FAILED {package}: {failure}")
        print(f"ok {package}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
