#!/usr/bin/env python3
"""Benchmark terminal coding agents against one scripted server. Needs Linux and root.

  bench.py run PEER[,PEER] CASE[,CASE] [RUNS]     measure; appends to results.jsonl
  bench.py report                                 medians of results.jsonl
  $PEERS_DIR/tokvenv/bin/python bench.py sizes    sizes of first requests (after `cold` and `lie`)

PEERS_DIR is where ./install put the peers, and where results go. DEPUTE is the binary to measure
(default target/release/depute). TIMEOUT limits a run (default 100 seconds).

Every run gets its own network (loopback only), PID and mount namespaces, a cleared environment,
a new HOME and a made-up key. The last run's requests and output stay in runs/PEER/CASE/.
To add an agent, add it to peers.py, and its tools' names to toolbox.py if they are new.
"""

import json
import sys
from collections.abc import Collection

import isolation
import tables
from cases import CASES
from peers import PEERS
from settings import RESULTS


def chosen(names: str, known: Collection[str]) -> list[str]:
    choice = names.split(",")
    if unknown := [name for name in choice if name not in known]:
        sys.exit(f"unknown: {', '.join(unknown)}; choose from {', '.join(known)}")
    return choice


def run(peers: list[str], cases: list[str], runs: int) -> None:
    for case in cases:
        for _ in range(runs):
            for peer in peers:  # interleaved, so that background load hits all alike
                result = isolation.run(peer, case)
                with RESULTS.open("a") as results:
                    print(json.dumps(result), file=results)
                rounded = {key: round(value, 3) if isinstance(value, float) else value for key, value in result.items()}
                print(*(f"{key}={value}" for key, value in rounded.items()), flush=True)


def main() -> None:
    match sys.argv[1:]:
        case ["run", peers, cases]:
            run(chosen(peers, PEERS), chosen(cases, CASES), 3)
        case ["run", peers, cases, runs] if runs.isdecimal():
            run(chosen(peers, PEERS), chosen(cases, CASES), int(runs))
        case ["report"]:
            tables.print_medians()
        case ["sizes"]:
            tables.print_sizes()
        case _:
            sys.exit(__doc__)


if __name__ == "__main__":
    main()
