"""Run real projects' suites in the sandbox and in worktrees, with a scripted model.

    python3 bench/projects.py DEPUTE FOLDER [PROJECT ...]

FOLDER holds clean clones named click, express, ripgrep and chi, installed as their own guides say. Click's
virtualenv is `.venv`, with an editable install. The changes that the children make are taken back at the end.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Calls = list[tuple[str, Json]]


@dataclass
class Project:
    suite: str
    # Each match in the suite's output holds a number of passed tests, or else stands for one.
    passed: str
    source: str
    # Each good child puts `definition` into its own source file, and `test` into `test_file`. NAME is the child's.
    good_sources: tuple[str, str]
    definition: str
    test_file: str
    test: str


PROJECTS = {
    "click": Project(
        ".venv/bin/pytest -q",
        r"(\d+) passed",
        "src/click/core.py",
        ("src/click/utils.py", "src/click/types.py"),
        "NAME = 1",
        "tests/test_NAME.py",
        "import click\ndef test_NAME(): assert (vars(click.utils) | vars(click.types))['NAME']",
    ),
    "express": Project(
        "npm test -- --reporter dot",
        r"(\d+) passing",
        "lib/view.js",
        ("lib/request.js", "lib/response.js"),
        "module.exports.NAME = 1",
        "test/NAME.js",
        "it('NAME', () => require('assert')(require('..').request.NAME || require('..').response.NAME))",
    ),
    "ripgrep": Project(
        "cargo test -q --no-fail-fast",
        r"(\d+) passed",
        "crates/core/search.rs",
        ("crates/core/logger.rs", "crates/core/haystack.rs"),
        "#[test] fn NAME() {}",
        "NAME.txt",
        "",
    ),
    "chi": Project(
        "go test -count=1 -v ./... | grep -E '^(---|FAIL)'",
        r"(?m)^--- PASS()",
        "mux.go",
        ("chain.go", "context.go"),
        "const NAME = 1",
        "NAME_test.go",
        'package chi\nimport "testing"\nfunc Test_NAME(t *testing.T) { _ = NAME }',
    ),
}
GOOD = ("alpha", "beta")


def count(project: Project, output: str) -> int:
    return sum(int(number or 1) for number in re.findall(project.passed, output))


def scripts(project: Project) -> dict[str, list[Calls]]:
    """The calls of each agent, turn by turn, under the word by which its first message is known."""
    suite: Calls = [("bash", {"command": f"set -o pipefail; {project.suite}", "timeout": 1800})]
    check = suite[0][1]["command"]
    children = [("task", {"prompt": f"be-{name}", "isolation": "worktree", "check": check}) for name in (*GOOD, "bad")]
    merges = [[("agents", {"action": "merge", "id": child})] for child in ("a1", "a2")]
    turns = {"be-bad": [[("bash", {"command": f"echo '(' >> {project.source}"})]]}
    for name, source in zip(GOOD, project.good_sources, strict=True):
        change = f"cat >> {source} <<'E'\n{project.definition}\nE\ncat > {project.test_file} <<'E'\n{project.test}\nE"
        turns[f"be-{name}"] = [[("bash", {"command": change.replace("NAME", name)})], suite]
    return turns | {"be-root": [suite, children, *merges, suite]}


class Model(ThreadingHTTPServer):
    def __init__(self, project: Project) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.scripts = scripts(project)
        self.results: dict[str, list[str]] = {}


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        said = json.dumps([message for message in messages if message["role"] == "user"])
        agent = next(word for word in self.server.scripts if word in said)
        self.server.results[agent] = [message["content"] for message in messages if message["role"] == "tool"]
        turn = sum(message["role"] == "assistant" for message in messages)
        calls = [
            {"index": n, "id": f"call_{turn}_{n}", "function": {"name": tool, "arguments": json.dumps(arguments)}}
            for calls in self.server.scripts[agent][turn : turn + 1]
            for n, (tool, arguments) in enumerate(calls)
        ]
        delta = {"tool_calls": calls} if calls else {"content": "That is all."}
        chunk = {"choices": [{"index": 0, "delta": delta, "finish_reason": "tool_calls" if calls else "stop"}]}
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n".encode())

    def log_message(self, *_: object) -> None:
        pass


def trial(depute: str, folder: Path, project: Project, backend: str) -> list[object]:
    if subprocess.check_output(["git", "status", "--porcelain"], cwd=folder):
        sys.exit(f"{folder} has changes, which would be lost")
    env = {name: os.environ[name] for name in ("PATH", "HOME", "LANG")}
    plain = subprocess.run(["bash", "-c", project.suite], cwd=folder, env=env, capture_output=True, text=True)
    with Model(project) as model, tempfile.TemporaryDirectory(dir=folder.parent) as state:
        threading.Thread(target=model.serve_forever, daemon=True).start()
        env |= {"DEPUTE_HOME": state, "DEPUTE_API_KEY": "made-up-key-0123", "DEPUTE_SANDBOX": backend}
        flags = f"--api openai-chat --base-url http://127.0.0.1:{model.server_port} --model m --context-window 200000"
        command = [depute, "run", *flags.split(), "--output", "json", "be-root"]
        run = subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
        model.shutdown()
    subprocess.run("git checkout -q . && git clean -fdq", shell=True, cwd=folder, check=True)
    Path(f"{folder}-{backend}.json").write_text(json.dumps(model.results, indent=1))
    statuses = [agent["status"] for agent in json.loads(run.stdout)["agents"][1:]]
    first, *_, last = model.results["be-root"]
    good = [f"{statuses[n]}, {count(project, model.results[f'be-{name}'][1])}" for n, name in enumerate(GOOD)]
    return [count(project, plain.stdout), count(project, first), *good, statuses[2], count(project, last)]


def main(depute: str, folder: str, *names: str) -> None:
    print("| project | back end | unconfined | confined | first child | second child | broken child | merged |")
    for name in names or PROJECTS:
        for backend in ("namespaces", "landlock"):
            row = trial(str(Path(depute).resolve()), Path(folder).resolve() / name, PROJECTS[name], backend)
            print("", name, backend, *row, "", sep=" | ", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
