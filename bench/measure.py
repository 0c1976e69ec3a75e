"""Runs a command and reads what it cost, and prints tables of such costs."""

import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Cost:
    """`cpu` is user plus system time, of all threads and children."""

    cpu: float
    wall: float
    megabytes: float
    output: str
    code: int

    @property
    def stopped(self) -> bool:
        return self.code < 0

    def seconds(self) -> str:
        return f"{'over ' if self.stopped else ''}{self.cpu:.3f}"

    def memory(self) -> str:
        return f"{self.megabytes:.0f}"

    def checks(self) -> list[dict[str, Any]]:
        """The checks in the JSON report that `bauml check` printed."""
        files = json.loads(self.output)["files"] if self.output and not self.stopped else []
        return [check for file in files for check in file["checks"]]


@dataclass(frozen=True)
class Meter:
    bauml: Path
    runs: int
    limit: float
    folder: Path

    def once(self, command: Sequence[str | Path], limit: float | None = None) -> Cost:
        with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
            start = time.monotonic()
            child = subprocess.Popen(
                command, stdout=output, stderr=subprocess.DEVNULL, cwd=self.folder, start_new_session=True
            )
            alarm = threading.Timer(limit or self.limit, os.killpg, (child.pid, signal.SIGKILL))
            alarm.start()
            try:
                _, status, usage = os.wait4(child.pid, 0)
            except KeyboardInterrupt:
                os.killpg(child.pid, signal.SIGKILL)
                raise
            finally:
                alarm.cancel()
            wall = time.monotonic() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            cpu = usage.ru_utime + usage.ru_stime
            return Cost(cpu, wall, usage.ru_maxrss / 1024, output.read(), child.returncode)

    def median(self, command: Sequence[str | Path]) -> Cost:
        """The run with the median CPU time. One that hits the limit is not repeated."""
        costs = [self.once(command)]
        while len(costs) < self.runs and not costs[0].stopped:
            costs.append(self.once(command))
        return sorted(costs, key=lambda cost: cost.cpu)[len(costs) // 2]

    def check(self, *arguments: str | Path, jobs: int = 1) -> Cost:
        cost = self.median([self.bauml, "check", "--format", "json", "--jobs", str(jobs), *arguments])
        if not cost.stopped and cost.code not in (0, 1, 3):
            raise SystemExit(f"bauml check {arguments[0]} ended with code {cost.code}")
        return cost


def only(ids: Iterable[str]) -> list[str]:
    return [word for check in ids for word in ("--only", check)]


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row(*("---" for _ in columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


PEER_COLUMNS = ("bauml CPU s", "MB", "peer CPU s", "MB", "CPU ratio", "memory ratio")


def beside(own: Cost, peer: Cost | None) -> list[str]:
    """The cells under `PEER_COLUMNS`. A ratio is the peer's cost over ours."""
    if peer is None:
        return [own.seconds(), own.memory(), "-", "-", "-", "-"]
    bound = "under " if own.stopped else "over " if peer.stopped else ""
    ratios = [f"{bound}{peer.cpu / own.cpu:.1f}", f"{peer.megabytes / own.megabytes:.1f}"]
    return [own.seconds(), own.memory(), peer.seconds(), peer.memory(), *ratios]
