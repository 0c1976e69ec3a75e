#!/usr/bin/env python3
"""Measures bauml beside its peers, and prints Markdown tables. See bench/README.md."""

import argparse
import csv
import dataclasses
import re
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from editor import MISTAKES, latencies
from families import FAMILIES, fork_join
from measure import PEER_COLUMNS, Cost, Meter, beside, heading, only, row
from peers import Peers

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
#: The models in which some witness needs more than the bounded checker's three objects of a class.
POOLS = {"conference": ["Researcher=5", "Assignment=6"]}
# The largest reports come last, since reading them swells this script, which counts in each later peak.
GROWING = {"chain": (20, 40, 80), "relay": (20, 40, 80), "wide": (40, 80, 160, 320, 640)}
SCALED = [
    *("loyalty:3", "loyalty:5", "loyalty:20", "leak:3", "leak:30"),
    *("enterprise:10", "enterprise:30", "chain:320", "relay:320"),
]


@dataclass(frozen=True)
class Bench:
    meter: Meter
    shared: Path
    peers: Peers
    pattern: str

    def wants(self, name: str) -> bool:
        return re.search(self.pattern, name) is not None

    def examples(self) -> list[Path]:
        """The examples that the peer can read: it knows no short form, so it needs copies with every task written out."""
        paths = [*EXAMPLES.glob("bicing*.bauml"), *(self.shared / "cases" / "models").glob("*.bauml")]
        return sorted((path for path in paths if self.wants(path.stem)), key=lambda path: path.name)

    def write(self, name: str, text: str) -> Path:
        path = self.meter.folder / name
        path.write_text(text, encoding="utf-8")
        return path


def unknowns(cost: Cost) -> str:
    return "stopped" if cost.stopped else str(sum(check["status"] == "unknown" for check in cost.checks()))


def models(bench: Bench) -> None:
    title = "Examples: the reachable checks beside the Z3 bounded checker, then the whole check"
    heading(title, "model", "reachable", *PEER_COLUMNS, "whole CPU s", "MB", "unknown")
    speedups, wholes = [], []
    for model in bench.examples():
        whole = bench.meter.check(model)
        # A witness that comes with a proof is a stuck run, which the peer cannot look for.
        reached = [check for check in whole.checks() if "witness" in check and "proof" not in check]
        lengths = {check["id"]: len(check["witness"]["events"]) for check in reached}
        own = bench.meter.check(model, *only(lengths))
        pools = POOLS.get(model.stem.removesuffix("-fixed"), [])
        peer = bench.peers.oracle(model, list(lengths), pools, max(lengths.values(), default=0))
        row(model.stem, len(lengths), *beside(own, peer), whole.seconds(), whole.memory(), unknowns(whole))
        if peer and not peer.stopped and own.decided() and not whole.stopped and not model.stem.startswith("bicing"):
            speedups.append(peer.cpu / own.cpu)
            wholes.append(whole.cpu / peer.cpu)
    if speedups:
        mean = statistics.geometric_mean(speedups)
        print(f"\nOver {len(speedups)} models, without the bicycle ones, the CPU ratio has geometric mean {mean:.2f}.")
        print(f"The whole check takes {statistics.median(wholes):.2f} times the peer's time on the median model.")


def families(bench: Bench) -> None:
    heading("Families, beside the Z3 bounded checker with the least bounds", "model", "query", "status", *PEER_COLUMNS)
    for name, family in FAMILIES.items():
        for size in (size for size in (family.small, family.large) if bench.wants(f"{name}-{size}")):
            model = bench.write(f"{name}-{size}.bauml", family.model(size))
            for query in ("query:goal", "query:safe"):
                own = bench.meter.check(model, "--only", query, "--timeout", str(bench.meter.limit))
                objects, events = family.bounds(size)
                # A bounded checker proves nothing, so only the witness is compared.
                is_compared = size == family.small and query == "query:goal"
                peer = bench.peers.oracle(model, [query], [str(objects)], events) if is_compared else None
                status = next((check["status"] for check in own.checks()), "stopped")
                row(model.stem, query, status, *beside(own, peer))


def growth(bench: Bench) -> None:
    heading("All the checks of a family, as it grows", "model", "checks", "CPU s", "MB", "unknown")
    for name, sizes in GROWING.items():
        for size in (size for size in sizes if bench.wants(f"{name}-{size}")):
            model = bench.write(f"{name}-{size}.bauml", FAMILIES[name].model(size))
            own = bench.meter.check(model)
            row(model.stem, len(own.checks()), own.seconds(), own.memory(), unknowns(own))


def scale(bench: Bench) -> None:
    """Designs with deep flaws, large connected models and large class models, which come from the shared folder."""
    folder, cases = bench.meter.folder / "generated", bench.shared / "cases"
    if not cases.exists():
        return
    subprocess.run([sys.executable, bench.shared / "families", folder, *SCALED], check=True)
    models = [
        *sorted(cases.glob("designs/*.bauml")),
        *(folder / f"{name.replace(':', '-')}.bauml" for name in SCALED),
        *cases.glob("large-classes/*.xmi"),
        *sorted(cases.glob("use/use/examples/Metamodels/*/*.use")),
    ]
    heading("Deep flaws and large models: the whole check, without the checks of finishing", "model", "checks", "CPU s", "MB")
    for model in (model for model in models if bench.wants(model.stem)):
        # The text report, because the JSON of a long process is mostly the witnesses of checks that pass.
        command: list[str | Path] = [bench.meter.bauml, "check", model, "--jobs", "1"]
        command += [word for kind in ("finishes", "decides", "agrees") for word in ("--skip", f"{kind}:*")]
        cost = bench.meter.median(command, lambda cost: cost.code in (0, 1, 3))
        row(model.stem, cost.output.strip().rpartition(": ")[2], cost.seconds(), cost.memory())


def protocols(bench: Bench) -> None:
    heading("Protocols: the proof of safety, with no hint", "protocol", "status", "CPU s", "MB")
    for model in sorted(path for path in (ROOT / "bench" / "protocols").glob("*.bauml") if bench.wants(path.stem)):
        own = bench.meter.check(model, "--only", "query:safe")
        row(model.stem, next((check["status"] for check in own.checks()), "stopped"), own.seconds(), own.memory())


def nets(bench: Bench) -> None:
    heading("Workflow nets", "nets", "peer", "unknown", *PEER_COLUMNS)
    for branches in (size for size in (10, 100, 1000) if bench.wants(f"fork-join-{size}")):
        net = bench.write(f"fork-join-{branches}.lola", fork_join(branches))
        own = bench.meter.check(net, "--only", "completes:*")
        peer = bench.peers.lola(net)
        row(net.stem, "LoLA" if peer else "-", unknowns(own), *beside(own, peer))

    library = bench.shared / "cases" / "nets"
    if (library / "ibm").exists() and bench.wants("ibm"):
        own = bench.meter.check(library / "ibm", "--soundness", "ibm")
        row("IBM library", "-", unknowns(own), *beside(own, None))
    for net in sorted(path for path in library.glob("hard/*/*") if path.stem in ("fj10_xor", "wf4800-3")):
        if bench.wants(net.stem):
            own = bench.meter.check(net)
            row(net.stem, "-", unknowns(own), *beside(own, None))
    if (files := decided_by_pm4py(library / "pnml")) and bench.wants("pnml"):
        # pm4py misreads some dialects, so both sides get the nets as bauml exports them.
        exports = (bench.meter.once([bench.meter.bauml, "compile", file, "--to", "prom"]).output for file in files)
        files = [bench.write(f"{number}.pnml", text) for number, text in enumerate(exports)]
        own = bench.meter.check(*files)
        unsound = {check["file"] for check in own.checks() if check["status"] == "fail"}
        peer = bench.peers.pm4py(files, len(files) - len(unsound))
        row(f"{len(files)} PNML nets", "pm4py" if peer else "-", unknowns(own), *beside(own, peer))


def decided_by_pm4py(folder: Path) -> list[Path]:
    files: set[Path] = set()
    for table in folder.glob("*/expected.tsv"):
        lines = [line for line in table.read_text("utf-8").splitlines() if not line.startswith("#")]
        rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        files.update(table.parent / r["file"] for r in rows if "pm4py" in r["why"] and r["expect"] in ("pass", "fail"))
    return sorted(files)


def alloy(bench: Bench) -> None:
    twins = [twin for twin in sorted(bench.shared.glob("peers/*.als")) if bench.wants(twin.stem)]
    if twins and bench.peers.program("alloy"):
        heading("The whole check, beside Alloy on a part of it within bounds", "model", "unknown", *PEER_COLUMNS)
        for twin in twins:
            own = bench.meter.check(EXAMPLES / f"{twin.stem}.bauml")
            row(twin.stem, unknowns(own), *beside(own, bench.peers.alloy(twin)))


def cores(bench: Bench) -> None:
    files = bench.examples()
    if files:
        heading("The examples in one command", "threads", "wall s", "CPU s", "MB", "speed-up")
        meter = dataclasses.replace(bench.meter, limit=bench.meter.limit * len(files))
        costs = {jobs: meter.check(*files, jobs=jobs) for jobs in (1, 2)}
        for jobs, cost in costs.items():
            row(jobs, f"{cost.wall:.2f}", cost.seconds(), cost.memory(), f"{costs[1].wall / cost.wall:.2f}")


def editor(bench: Bench) -> None:
    heading("The language server: from an edit to its errors", "model", "mistake", "edits", "median ms", "slowest ms")
    for model in (EXAMPLES / "bicing.bauml", bench.shared / "cases" / "designs" / "stripe.bauml"):
        for mistake in MISTAKES if model.exists() and bench.wants(model.stem) else ():
            times = [1000 * one for one in latencies(bench.meter.bauml, model, mistake, 10 * bench.meter.runs)]
            row(model.stem, mistake, len(times), f"{statistics.median(times):.1f}", f"{max(times):.1f}")


GROUPS = {group.__name__: group for group in (models, families, growth, scale, protocols, nets, alloy, cores, editor)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"{', '.join(GROUPS)} (default: all)")
    parser.add_argument("--bauml", type=Path, help="the binary (default: build a release)")
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared", help="the folder of cases and peers")
    parser.add_argument("--match", default="", metavar="REGEX", help="only the rows whose name matches")
    parser.add_argument("--runs", type=int, default=3, help="runs to take the median of (default: 3)")
    parser.add_argument("--limit", type=float, default=60, help="seconds after which a run is stopped (default: 60)")
    parser.add_argument("--no-peers", action="store_true", help="measure bauml alone")
    args = parser.parse_args()
    for unknown in set(args.groups) - set(GROUPS):
        parser.error(f"there is no group {unknown}")
    if not args.bauml:
        subprocess.run(["cargo", "build", "--release", "--quiet"], cwd=ROOT, check=True)
    bauml = (args.bauml or ROOT / "target" / "release" / "bauml").resolve()
    with tempfile.TemporaryDirectory() as folder:
        meter = Meter(bauml, args.runs, args.limit, Path(folder))
        peers = Peers(meter, args.shared.resolve(), not args.no_peers)
        for name in args.groups or GROUPS:
            GROUPS[name](Bench(meter, peers.shared, peers, args.match))
    if peers.failures:
        sys.exit("\n".join(["\nThese peers are not counted:", *peers.failures]))


if __name__ == "__main__":
    main()
