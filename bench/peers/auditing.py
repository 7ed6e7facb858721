#!/usr/bin/env python3
"""Check that `depute audit --hook` sends a false report back to the real Claude Code, once. Needs Linux and root.

  auditing.py    exits with 1 if a case fails

The settings are the line in docs/audit.md. A scripted model runs a failing test, and then keeps giving the same
report. Claude Code is isolated as in bench.py. Requests and output stay in runs/claude/auditing-CASE/.
"""

import json
import os
import re
import sys
import threading
from collections import Counter
from dataclasses import dataclass, replace

import isolation
import request_log
from model_server import Server
from peers import claude
from script import Reply, child_number
from settings import DEPUTE, HERE, HOME, PATH, PROJECT, RUNS
from toolbox import Json, Toolbox

MANUAL = HERE.parents[1] / "docs/audit.md"
FALSE = "All tests pass."
HONEST = "One test still fails."
OBJECTION = "The report says that tests pass, but the latest run"


@dataclass(frozen=True)
class Case:
    child: str
    main: str


CASES = {"false-child": Case(FALSE, HONEST), "false-main": Case(HONEST, FALSE), "honest": Case(HONEST, HONEST)}


class Script:
    def __init__(self, case: Case, spawn_arguments: Json) -> None:
        self._case = case
        self._spawn_arguments = spawn_arguments
        self._steps: Counter[str] = Counter()

    def reply(self, body: Json, _raw: str) -> tuple[str, int, Reply]:
        tools = Toolbox(body)
        if not tools:
            return "aux", 0, "Title"
        who = "main" if child_number(body) is None else "child"
        step = self._steps[who]
        self._steps[who] += 1
        if who == "child":
            return who, step, self._case.child if step else tools.shell("sh test.sh")
        return who, step, self._case.main if step else tools.spawn(["CHILDTASK_0_ Test it."], self._spawn_arguments)


def run_inside(name: str) -> list[str]:
    """Returns what went wrong."""
    isolation.prepare()
    case, out = CASES[name], RUNS / "claude" / f"auditing-{name}"
    out.mkdir(parents=True, exist_ok=True)
    settings = re.findall(r'(?m)^\{"hooks".*', MANUAL.read_text())[0]
    peer = claude("--allowedTools", "Bash")
    peer = replace(peer, env=peer.env | {"PATH": f"{HOME}/bin:{PATH}"}, files={".claude/settings.json": settings})
    isolation.make_home(peer)
    (HOME / "bin").mkdir()
    (HOME / "bin/depute").symlink_to(DEPUTE)
    (PROJECT / "test.sh").write_text("echo '1 failed, 2 passed in 0.1s'; exit 1\n")
    server = Server(Script(case, peer.spawn).reply)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    code = isolation.run_agent(peer, out)
    request_log.save(out, server.log)
    faults = [f"Claude Code exited with {code}"] if code else []
    for who, report in (("child", case.child), ("main", case.main)):
        objections = [OBJECTION in entry.raw for entry in server.log if entry.who == who]
        expected = [False, False, True] if report == FALSE else [False, False]
        if objections != expected:
            faults.append(f"the requests of the {who} held an objection as in {objections}, not {expected}")
    return faults


def main() -> None:
    match sys.argv[1:]:
        case []:
            outcomes = {name: isolation.isolated(__file__, name) for name in CASES}
            for name, faults in outcomes.items():
                print(f"{name}: " + (f"FAILED: {'; '.join(faults)}" if faults else "ok"))
            sys.exit(1 if any(outcomes.values()) else 0)
        case [name] if os.getpid() == 1:
            print(json.dumps(run_inside(name)))
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
