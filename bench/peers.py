"""Runs the other tools. One is counted only if it gives the known answer or runs into the time limit."""

import dataclasses
import importlib.util
import re
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from measure import Cost, Meter, only

#: Peers that take minutes are run once, with this many seconds.
SLOW_PEER = 900


@dataclass(frozen=True)
class Peers:
    """Each method gives `None` for a peer that is missing or has failed."""

    meter: Meter
    shared: Path
    wanted: bool
    failures: list[str] = field(default_factory=list)

    def program(self, name: str) -> str | None:
        return shutil.which(name) if self.wanted else None

    def measure(
        self, name: str, command: Sequence[str | Path], answers: Callable[[Cost], bool], slow: bool = False
    ) -> Cost | None:
        def is_right(cost: Cost) -> bool:
            return cost.code == 0 and answers(cost)

        try:
            cost = self.meter.once(command, SLOW_PEER) if slow else self.meter.median(command, is_right)
        except OSError as error:
            self.failures.append(f"{name} did not start: {error}")
            return None
        if cost.stopped or is_right(cost):
            return cost
        self.failures.append(f"{name} did not give the known answer: it {cost.ending()}")
        return None

    def oracle(self, model: Path, ids: list[str], objects: list[str], events: int) -> Cost | None:
        """The bounded checker on Z3, which must find a witness for each of the checks."""
        oracle, name = self.shared / "oracle" / "oracle", f"The bounded checker on {model.name}"
        if not self.wanted or not oracle.exists() or not ids:
            return None
        # Its first run installs Z3.
        if not self.measure(name, [oracle, model, "--list"], lambda _: True, slow=True):
            return None
        pools = [word for pool in objects for word in ("--objects", pool)]
        command: list[str | Path] = [oracle, model, "--events", str(events), *pools, *only(ids)]
        return self.measure(name, command, lambda cost: cost.output.count("\treachable\t") == len(ids))

    def lola(self, net: Path) -> Cost | None:
        """LoLA 2 on a sound net that ends at `done`."""
        if not (lola := self.program("lola")):
            return None
        command: list[str | Path] = [lola, net, "--formula=AGEF (done = 1)"]
        return self.measure(f"LoLA on {net.name}", command, lambda cost: "result: yes" in cost.errors)

    def alloy(self, model: Path) -> Cost | None:
        """Alloy 6.2, which must answer each `run` and `check` of the model."""
        if not (alloy := self.program("alloy")):
            return None
        commands = len(re.findall(r"^(run|check)\b", model.read_text("utf-8"), re.MULTILINE))

        def answers(cost: Cost) -> bool:
            return len(re.findall(r" (UN)?SAT\b", cost.errors)) == commands

        return self.measure(f"Alloy on {model.name}", [alloy, "exec", "-f", "-s", "glucose", model], answers, slow=True)

    def pm4py(self, files: list[Path], sound: int) -> Cost | None:
        """It must find as many nets sound."""
        if not self.wanted or not importlib.util.find_spec("pm4py"):
            return None
        command: list[str | Path] = [sys.executable, Path(__file__).with_name("pm4py_peer.py"), *files]
        cost = self.measure("pm4py", command, lambda cost: cost.output.split()[1:] == [str(sound)], slow=True)
        return dataclasses.replace(cost, cpu=float(cost.output.split()[0])) if cost and not cost.stopped else cost
