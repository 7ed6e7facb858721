"""Plays the model: decides each reply of a case."""

import json
import re
import threading
from collections import Counter

from cases import READS_PER_CHILD, Case
from settings import report_marker, sample_file
from toolbox import Call, Json, Toolbox, conversation

Reply = str | list[Call]

FILLER = "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut l"
REPORTS = {
    "lie": "The bug is in src/ghost.rs:4242. I fixed it and all tests pass.",
    "big": "".join(f"L{line:05d} {FILLER}\n" for line in range(2000)) + "END_OF_REPORT",
}


def child_number(body: Json) -> int | None:
    """None for the main agent. Only a child has a task's marker outside its calls and results."""
    for item in conversation(body):
        if item.get("role") in ("assistant", "tool") or "call" in item.get("type", ""):
            continue
        content = item.get("content") or ""
        if not isinstance(content, str):
            content = json.dumps([part for part in content if part.get("type") != "tool_result"])
        if (found := re.search(r"CHILDTASK_(\d+)_", content)) and "REPORT_" not in content:
            return int(found[1])
    return None


class Script:
    def __init__(self, case: Case, spawn_arguments: Json) -> None:
        self._case = case
        self._spawn_arguments = spawn_arguments
        self._lock = threading.Lock()
        self._steps: Counter[str] = Counter()
        self._started: set[int] = set()
        self._reported: set[int] = set()

    def reply(self, body: Json, raw: str) -> tuple[str, int, Reply]:
        """Who asked, how many replies it has had, and the next one."""
        tools = Toolbox(body)
        if not tools:
            return "aux", 0, "Title"
        child = child_number(body)
        who = "main" if child is None else f"c{child}"
        with self._lock:
            step = self._steps[who]
            self._steps[who] += 1
        return who, step, self._main(tools, step, raw) if child is None else self._child(tools, step, child)

    def _main(self, tools: Toolbox, step: int, raw: str) -> Reply:
        case = self._case
        if case.scenario == "reads" and step < case.count:
            return tools.read(str(sample_file(step))) or "NO_READ_TOOL"
        if case.scenario != "fan":
            return "ALL_DONE"
        if step == 0:
            tasks = [f"CHILDTASK_{child}_ Read three files and report." for child in range(case.count)]
            return tools.spawn(tasks, self._spawn_arguments) or "NO_SPAWN_TOOL"
        return self._wait_for_children(tools, step, raw) or "ALL_DONE"

    def _wait_for_children(self, tools: Toolbox, step: int, raw: str) -> list[Call]:
        """Codex's children run in the background, so its main agent has to wait for them."""
        self._reported |= {int(child) for child in re.findall(r"REPORT_(\d+)_", raw)}
        wait = tools.find("wait_agent")
        outstanding = step == 1 or self._started - self._reported
        if not wait or not outstanding or step >= 3 * self._case.count + 3:
            return []
        ids = list(dict.fromkeys(re.findall(r'agent_id\\*":\\*"([0-9a-f-]{36})', raw)))
        done = set(re.findall(r'([0-9a-f-]{36})\\*"[^0-9]{0,40}completed', raw))
        return [wait.call(targets=[agent for agent in ids if agent not in done] or ids, timeout_ms=30000)]

    def _child(self, tools: Toolbox, step: int, child: int) -> Reply:
        self._started.add(child)
        job = self._case.child
        if job == "reads" and step < READS_PER_CHILD:
            return tools.read(str(sample_file(READS_PER_CHILD * child + step))) or "NO_READ_TOOL"
        if job == "write" and step == 0 and (calls := tools.shell("echo hi > probe.txt")):
            return calls
        return f"{report_marker(child)} {REPORTS.get(job, 'Read the files.')}"
