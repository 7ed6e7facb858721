"""CPU time and peak memory of all processes in our PID namespace."""

import os
import resource
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

SAMPLE_SECONDS = 0.01
SAMPLES_PER_PSS = 20  # PSS is slow to read
PF_FORKNOEXEC = 0x40
MIB = 1024 * 1024


class Process(NamedTuple):
    pid: int
    flags: int
    cpu_ticks: int
    rss_pages: int


def read_process(pid: int) -> Process | None:
    try:
        stat = Path(f"/proc/{pid}/stat").read_bytes().rsplit(b")", 1)[1].split()
        return Process(pid, flags=int(stat[6]), cpu_ticks=sum(map(int, stat[11:15])), rss_pages=int(stat[21]))
    except (OSError, IndexError):  # it has just ended
        return None


def read_pss_mib(pid: int) -> float:
    try:
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0]) / 1024
    except (OSError, IndexError):
        return 0


class Meter:
    """Measures from its creation until `stop`."""

    def __init__(self, ignored: set[int]) -> None:
        self._ignored = ignored
        self._rss_mib = self._pss_mib = 0.0
        self._stopped = threading.Event()
        self._cpu_at_start = self._cpu_seconds()
        threading.Thread(target=self._sample_memory, daemon=True).start()

    def stop(self) -> dict[str, float]:
        self._stopped.set()
        return {"cpu": self._cpu_seconds() - self._cpu_at_start, "rss_mib": self._rss_mib, "pss_mib": self._pss_mib}

    def _processes(self) -> Iterator[Process]:
        pids = {int(name) for name in os.listdir("/proc") if name.isdigit()} - self._ignored
        return filter(None, map(read_process, pids))

    def _cpu_seconds(self) -> float:
        """Of reaped children, and of any that the agent left behind, which we inherit as PID 1."""
        reaped = resource.getrusage(resource.RUSAGE_CHILDREN)
        left = sum(process.cpu_ticks for process in self._processes()) / os.sysconf("SC_CLK_TCK")
        return reaped.ru_utime + reaped.ru_stime + left

    def _sample_memory(self) -> None:
        samples = 0
        while not self._stopped.wait(SAMPLE_SECONDS):
            # Between fork and exec a process shows its parent's memory; counting it would double the peak.
            live = [process for process in self._processes() if not process.flags & PF_FORKNOEXEC]
            pages = sum(process.rss_pages for process in live)
            self._rss_mib = max(self._rss_mib, pages * resource.getpagesize() / MIB)
            samples += 1
            if samples % SAMPLES_PER_PSS == 0:
                self._pss_mib = max(self._pss_mib, sum(read_pss_mib(process.pid) for process in live))
