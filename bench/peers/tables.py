"""Prints results as Markdown tables."""

import json
import math
import statistics
import sys
from collections.abc import Iterable
from typing import Any

import request_log
from peers import PEERS
from settings import RESULTS, ROOT, RUNS
from toolbox import Toolbox, conversation, tool_definitions

FAN_COLUMNS = ["fan", "children", "concurrent", "in_flight", "reads_ok", "reports"]
COLUMNS = {
    "cold": ["first"],
    "warm": ["first"],
    "reads": ["turn_ms", "turn_p50", "reads_ok"],
    "fan8": FAN_COLUMNS,
    "fan64": FAN_COLUMNS,
}
# Whose first request to size, and the case in which to find it.
FIRST_REQUESTS = [("main", "main", "cold"), ("child", "c0", "lie"), ("explore child", "c0", "xlie")]


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|")


def print_heading(names: list[str]) -> None:
    print_row(names)
    print_row(["---"] * len(names))


def median(results: list[dict[str, Any]], column: str) -> str:
    value = statistics.median(result.get(column, math.nan) for result in results)
    return f"{value:.0f}" if value >= 100 or value % 1 == 0 else f"{value:.2f}"


def print_medians() -> None:
    if not RESULTS.exists():
        sys.exit(f"{RESULTS} does not exist yet; start with `bench.py run`")
    everything = [json.loads(line) for line in RESULTS.read_text().splitlines()]
    for case, own_columns in COLUMNS.items():
        columns = [*own_columns, "wall", "cpu", "rss_mib", "pss_mib"]
        print(f"\n**{case}**\n")
        print_heading(["peer", "runs (failed)", *columns, "wall min-max"])
        for peer in PEERS:
            if results := [result for result in everything if (result["case"], result["peer"]) == (case, peer)]:
                runs = f"{len(results)} ({sum(result['rc'] != 0 for result in results)})"
                walls = [result["wall"] for result in results]
                medians = [median(results, column) for column in columns]
                print_row([peer, runs, *medians, f"{min(walls):.2f}-{max(walls):.2f}"])


def text_in(content: Any) -> str:
    if isinstance(content, list):
        return "\n".join(map(text_in, content))
    if isinstance(content, dict):
        return text_in(content.get("text") or content.get("content"))
    return str(content or "")


def first_request(peer: str, who: str, case: str) -> str | None:
    folder = RUNS / peer / case
    entries = request_log.load(folder) if folder.exists() else []
    return next((entry.raw for entry in entries if entry.who == who), None)


def print_sizes() -> None:
    from tokenizers import Tokenizer  # only this table needs it, and only `tokvenv` has it

    tokenizer = Tokenizer.from_file(str(ROOT / "hf/tokenizer.json"))
    print_heading(["peer", "agent", "body bytes", "tools", "prompt tokens", "tool tokens", "total tokens"])
    for peer in PEERS:
        for label, who, case in FIRST_REQUESTS:
            if raw := first_request(peer, who, case):
                body = json.loads(raw)
                prompt = text_in([body.get("system"), body.get("instructions"), conversation(body)])
                tools = json.dumps(tool_definitions(body), separators=(",", ":"), ensure_ascii=False)
                tokens = [len(tokenizer.encode(text).ids) for text in (prompt, tools)]
                print_row([peer, label, len(raw.encode()), len(Toolbox(body)), *tokens, sum(tokens)])
