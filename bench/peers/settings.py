"""Where things are, and the constants that both sides of a run share."""

import os
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = Path(os.environ.get("PEERS_DIR", Path.home() / ".cache/depute-peers")).resolve()
RESULTS = ROOT / "results.jsonl"
RUNS = ROOT / "runs"
HOME = ROOT / "home"
PROJECT = HOME / "proj"
PATH = f"{ROOT}/conda/bin:/usr/sbin:/usr/bin:/bin"

DEPUTE = Path(os.environ.get("DEPUTE", "target/release/depute")).resolve()
TIMEOUT = int(os.environ.get("TIMEOUT", "100"))

PORT = 8399  # always free, as each run has a network of its own
URL = f"http://127.0.0.1:{PORT}"
KEY = "sk-made-up-0000"

# Markers by which to tell what reached which agent.
GOAL_MARKER = "USERGOAL_7Q"
RULES_MARKER = "AGENTSMD_7Q"
PROMPT = f"{GOAL_MARKER} Look at this project and tell me what it does."


def sample_file(number: int) -> Path:
    return PROJECT / f"f{number:03d}.txt"


def file_marker(number: int) -> str:
    return f"FILEBODY_{number}_"


def report_marker(child: int) -> str:
    return f"REPORT_{child}_"
