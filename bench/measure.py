"""Runs a command and reads what it cost, and prints tables of such costs."""

import json
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any


@dataclass(frozen=True)
class Cost:
    """`cpu` is user plus system time, of all threads and children."""

    cpu: float
    wall: float
    megabytes: float
    output: str
    errors: str
    code: int
    #: Whether it ran into the time limit. A crash is no such stop.
    stopped: bool

    def seconds(self) -> str:
        return f"{'over ' if self.stopped else ''}{self.cpu:.3f}"

    def memory(self) -> str:
        return f"{self.megabytes:.0f}"

    def ending(self) -> str:
        last_words = (self.errors.strip() or self.output.strip()).rpartition("\n")[2]
        return f"ended with code {self.code}, and printed {last_words[:200]!r}"

    def checks(self) -> list[dict[str, Any]]:
        """The checks in the JSON report that `bauml check` printed."""
        files = json.loads(self.output)["files"] if self.output and not self.stopped else []
        return [check for file in files for check in file["checks"]]

    def decided(self) -> bool:
        """Whether `bauml check` settled all that it was asked."""
        return not self.stopped and all(check["status"] != "unknown" for check in self.checks())


@dataclass(frozen=True)
class Meter:
    bauml: Path
    runs: int
    limit: float
    folder: Path

    def once(self, command: Sequence[str | Path], limit: float | None = None) -> Cost:
        limit = limit or self.limit
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            start = time.monotonic()
            child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors, cwd=self.folder, start_new_session=True
            )
            alarm = threading.Timer(limit, os.killpg, (child.pid, signal.SIGKILL))
            alarm.start()
            try:
                _, status, usage = os.wait4(child.pid, 0)
            except KeyboardInterrupt:
                os.killpg(child.pid, signal.SIGKILL)
                raise
            finally:
                alarm.cancel()
            wall = time.monotonic() - start
            code = child.returncode = os.waitstatus_to_exitcode(status)
            stopped = code == -signal.SIGKILL and wall >= limit
            cpu = usage.ru_utime + usage.ru_stime
            return Cost(cpu, wall, usage.ru_maxrss / 1024, written(output), written(errors), code, stopped)

    def median(self, command: Sequence[str | Path], is_right: Callable[[Cost], bool]) -> Cost:
        """The run with the median CPU time, or else the first that hits the limit or goes wrong."""
        costs: list[Cost] = []
        while len(costs) < max(self.runs, 1):
            costs.append(self.once(command))
            if costs[-1].stopped or not is_right(costs[-1]):
                return costs[-1]
        return sorted(costs, key=lambda cost: cost.cpu)[len(costs) // 2]

    def check(self, *arguments: str | Path, jobs: int = 1) -> Cost:
        def has_report(cost: Cost) -> bool:
            return cost.code in (0, 1, 3)

        cost = self.median([self.bauml, "check", "--format", "json", "--jobs", str(jobs), *arguments], has_report)
        if not cost.stopped and not has_report(cost):
            raise SystemExit(f"bauml check {arguments[0]} {cost.ending()}")
        return cost


def written(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read().decode(errors="replace")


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
    """The cells under `PEER_COLUMNS`. A ratio is the peer's cost over ours, where we have an answer."""
    if peer is None:
        return [own.seconds(), own.memory(), "-", "-", "-", "-"]
    bound = "over " if peer.stopped else ""
    ratios = [f"{bound}{peer.cpu / own.cpu:.1f}", f"{peer.megabytes / own.megabytes:.1f}"] if own.decided() else ["-", "-"]
    return [own.seconds(), own.memory(), peer.seconds(), peer.memory(), *ratios]
