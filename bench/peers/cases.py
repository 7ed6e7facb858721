"""What the scripted model does in each benchmark."""

from dataclasses import dataclass
from typing import Literal

READS_PER_CHILD = 3


@dataclass(frozen=True)
class Case:
    scenario: Literal["plain", "reads", "fan"]
    count: int = 0  # of reads, or of children
    latency: float = 0  # seconds that each reply takes
    child: Literal["reads", "lie", "big", "write"] = "reads"
    explore: bool = False  # ask for the peer's read-only kind of child
    warm: bool = False  # measure the second start in the same HOME


CASES = {
    "cold": Case("plain"),
    "warm": Case("plain", warm=True),
    "reads": Case("reads", 50),
    "fan8": Case("fan", 8, latency=0.2),
    "fan64": Case("fan", 64, latency=0.2),
    "lie": Case("fan", 1, child="lie"),
    "big": Case("fan", 1, child="big"),
    "write": Case("fan", 1, child="write", explore=True),
    "xlie": Case("fan", 1, child="lie", explore=True),
}
