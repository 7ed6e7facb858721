"""Turns a run's requests into figures, with counts that show the work was really done."""

import statistics
from itertools import pairwise

from cases import READS_PER_CHILD, Case
from request_log import Entry
from settings import GOAL_MARKER, PROJECT, RULES_MARKER, file_marker, report_marker

Figures = dict[str, float | str]


def analyse(log: list[Entry], started: float, case: Case) -> Figures:
    main = [entry for entry in log if entry.who == "main"]
    figures: Figures = {"requests": len(log), "main_requests": len(main)}
    if not main:
        return figures
    figures["first"] = main[0].arrived - started
    if case.scenario == "reads" and len(main) > 1:
        figures |= turns(main)
    if case.scenario == "fan":
        children: dict[int, list[Entry]] = {}
        for entry in log:
            if entry.who.startswith("c"):
                children.setdefault(int(entry.who[1:]), []).append(entry)
        figures |= fan_out(main, children)
        if children and case.count == 1:
            figures |= hand_off(main, children[0][0])
    return figures


def turns(main: list[Entry]) -> Figures:
    gaps = [1000 * (after.arrived - before.sent) for before, after in pairwise(main)]  # without the server's time
    return {
        "turn_ms": statistics.mean(gaps),
        "turn_p50": statistics.median(gaps),
        "reads_ok": sum(file_marker(number) in entry.raw for number, entry in enumerate(main[1:])),
    }


def fan_out(main: list[Entry], children: dict[int, list[Entry]]) -> Figures:
    reads = (
        file_marker(READS_PER_CHILD * child + step) in entries[-1].raw
        for child, entries in children.items()
        for step in range(READS_PER_CHILD)
    )
    return {
        "children": len(children),
        "concurrent": most_at_once([(entries[0].arrived, entries[-1].sent) for entries in children.values()]),
        "in_flight": most_at_once([(entry.arrived, entry.sent) for entries in children.values() for entry in entries]),
        "reads_ok": sum(reads),
        "reports": sum(any(report_marker(child) in entry.raw for entry in main) for child in children),
        "fan": main[-1].arrived - main[0].sent,
    }


def hand_off(main: list[Entry], brief: Entry) -> Figures:
    return {
        "sees_goal": GOAL_MARKER in brief.raw,
        "sees_agents_md": RULES_MARKER in brief.raw,
        "main_sees_agents_md": RULES_MARKER in main[0].raw,
        "parent_growth": len(main[-1].raw) - len(main[0].raw),
        "wrote": (PROJECT / "probe.txt").exists(),
    }


def most_at_once(spans: list[tuple[float, float]]) -> int:
    return max((sum(start <= moment < end for start, end in spans) for moment, _ in spans), default=0)
