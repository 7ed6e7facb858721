"""A throw-away copy of the example project, and the commands that a demo runs in it."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]

Json = dict[str, Any]


class Failed(Exception):
    """The demo ran, and something that it should have shown did not happen."""


class CannotStart(Exception):
    """Something that the demo needs is missing."""


def say(text: str) -> None:
    """Narrates. The mark tells the demo's words from depute's."""
    marked = "\n".join(f"# {line}" for line in text.splitlines())
    print(f"\n\033[1m{marked}\033[0m" if sys.stdout.isatty() else f"\n{marked}", flush=True)


def private_environment(scratch: Path) -> dict[str, str]:
    """An environment through which none of the user's keys, settings or sessions can be reached."""
    home = scratch / "home"
    home.mkdir(exist_ok=True)
    # A version manager's python3 may not work with another home, so the real one comes first.
    path = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    kept = {name: os.environ[name] for name in ("LANG", "NO_COLOR", "TERM", "TMPDIR") if name in os.environ}
    return kept | {"PATH": path, "HOME": str(home), "DEPUTE_HOME": str(home / "depute")}


@dataclass
class Stage:
    binary: Path
    scratch: Path
    environment: dict[str, str]

    @property
    def project(self) -> Path:
        return self.scratch / "shop"

    def copy_example(self) -> None:
        if not shutil.which("git"):
            raise CannotStart("git is missing. Install it and run this again.")
        caches = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "docs/example", self.project, ignore=caches, dirs_exist_ok=True)
        git = ["git", "-c", "user.name=demo", "-c", "user.email=demo@example.invalid"]
        environment = private_environment(self.scratch) | {"GIT_CONFIG_NOSYSTEM": "1"}
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run([*git, *command], cwd=self.project, env=environment, check=True)

    def run(self, *command: str | Path, quiet: bool) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=self.project,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=quiet,
            encoding="utf-8",
            errors="replace",
        )

    def show(self, *arguments: str) -> int:
        """Runs depute in the user's sight, and returns its exit code."""
        print(f"$ depute {shlex.join(arguments)}", flush=True)
        return self.run(self.binary, *arguments, quiet=False).returncode

    def output(self, *arguments: str) -> str:
        """What a command of depute's prints. It must succeed."""
        done = self.run(self.binary, *arguments, quiet=True)
        if done.returncode != 0:
            raise Failed(f"`depute {shlex.join(arguments)}` exited with {done.returncode}. {done.stderr.strip()}")
        return done.stdout

    def result(self) -> Json:
        """The result object of the session."""
        result: Json = json.loads(self.output("show", "last", "--json"))
        return result

    def show_receipt(self, child: Json) -> None:
        """Prints a child's report and receipt without the transcript that leads to them."""
        _, heading, receipt = self.output("show", "last", "--agent", child["id"]).rpartition("--- receipt\n")
        print(f"$ depute show last --agent {child['id']}\n...\n{printable(child['text'])}\n", flush=True)
        print(heading + receipt.rstrip() if heading else "It has no receipt.", flush=True)

    def write_page(self, session: str, page: Path) -> None:
        page.parent.mkdir(parents=True, exist_ok=True)
        self.output("report", session, "-o", str(page))
        say(f"The report page has every request, brief and receipt. Open it in a browser:\n{page.as_uri()}")


def printable(text: str) -> str:
    """A model's words may hold a terminal's control codes."""
    return "".join(character for character in text.strip() if character.isprintable() or character == "\n")
