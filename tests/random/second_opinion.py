#!/usr/bin/env python3
"""Holds bauml's verdicts against an independent bounded checker, on given models or on their mutants.

A mutant has one precondition, guard or constraint removed or weakened. The checker is asked about each check
that bauml proves unreachable, and with --lengths also whether a witness could be shorter.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

RULE_START = re.compile(r"\bpre\s*:|\bconstraint\s+\w+\s*:|\bwhen\b|->\s*\[(?!else\])")
RULE_END = re.compile(r"(pre|post)\s*:|(constraint|state|def|key|task|event|class|artifact|possible|never|always)\s+\w")
NEXT_MEMBER = re.compile(r"\n\s*(\w+\s*:\s*[A-Z]|[\w, ]+->\s*\w+\s+on\b|association\b|initially\b)")
WEAKER = {" < ": " <= ", " > ": " >= ", " = ": " >= ", " <> ": " = ", " and ": " or ", "forAll": "exists"}


def rules(text: str) -> Iterator[list[tuple[int, int]]]:
    """For each rule, where each of its conjuncts starts and ends."""
    for match in RULE_START.finditer(text):
        depth, starts, position = 0, [match.end()], match.end()
        while position < len(text):
            depth += (text[position] in "([{") - (text[position] in ")]}")
            after_space = text[position - 1].isspace()
            if depth < 0 or (depth == 0 and NEXT_MEMBER.match(text, position)):
                break
            if depth == 0 and after_space and RULE_END.match(text, position):
                break
            if depth == 0 and after_space and re.match(r"and\s", text[position:position + 4]):
                starts.append(position + 3)
            position += 1
        yield list(zip(starts, [start - 3 for start in starts[1:]] + [position], strict=True))


def mutants(text: str) -> Iterator[tuple[str, str]]:
    """Each with a description. Some are ill-typed, and bauml refuses those."""
    text = re.sub(r"--.*", "", text)
    for parts in rules(text):
        for start, end in dict.fromkeys([(parts[0][0], parts[-1][1]), *parts]):
            old = text[start:end]
            weakened = [old.replace(strong, weak, 1) for strong, weak in WEAKER.items() if strong in old]
            for new in [" true\n", *weakened[:1]]:
                line = text.count("\n", 0, start) + 1
                yield f"line {line}: {' '.join(old.split())} => {' '.join(new.split())}", text[:start] + new + text[end:]


def verdicts(path: Path, args: argparse.Namespace) -> list[dict]:
    command = [args.bauml, "check", str(path), "--format", "json", "--jobs", "1", "--timeout", args.timeout]
    command += ["--only", args.only]
    ran = subprocess.run(command, capture_output=True, text=True, check=False)
    return [check for check in json.loads(ran.stdout)["files"][0]["checks"] if "verdict" in check]


def witnesses(path: Path, ids: list[str], args: argparse.Namespace) -> dict[str, int] | None:
    """The length of each witness that the checker finds. None if it refuses the model or runs out of time."""
    bounds = ["--objects", args.objects, "--events", args.events, "--loops", args.loops, "--timeout", "5"]
    command = [args.checker, str(path), *bounds, *(part for check in ids for part in ("--only", check))]
    try:
        ran = subprocess.run(command, capture_output=True, text=True, check=False, timeout=args.patience)
    except subprocess.TimeoutExpired:
        return None
    rows = [row for line in ran.stdout.splitlines() if len(row := line.split("\t")) > 2 and row[0] in ids]
    return {row[0]: int(row[2]) for row in rows if row[1] == "reachable"} if rows else None


def compare(title: str, path: Path, args: argparse.Namespace) -> Counter[str]:
    checks = verdicts(path, args)
    proved = {check["id"] for check in checks if check["verdict"] == "unreachable"}
    lengths = {check["id"]: len(check["witness"]["events"]) for check in checks if check["verdict"] == "reachable"}
    asked = sorted(proved | (lengths.keys() if args.lengths else set()))
    if not asked:
        return Counter(["models with nothing to ask" if checks else "models that bauml refused"])
    found = witnesses(path, asked, args)
    if found is None:
        return Counter(["models with no second opinion"])
    wrong = [check for check, length in found.items() if check in proved or length < lengths[check]]
    for check in wrong:
        print(f"{title}: {check} has a witness of {found[check]} events; bauml: {lengths.get(check, 'proved')}", flush=True)
    return Counter({"models compared": 1, "proofs": len(proved), "witnesses": len(found), "disagreements": len(wrong)})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--bauml", default="target/release/bauml")
    parser.add_argument("--checker", required=True, help="prints a row for each check: id, verdict, events")
    parser.add_argument("--mutants", action="store_true", help="compare the mutants of each model")
    parser.add_argument("--only", default="*", help="the ids of the checks to compare")
    parser.add_argument("--lengths", action="store_true")
    parser.add_argument("--timeout", default="1", help="seconds that bauml has for a check")
    parser.add_argument("--patience", type=float, default=30, help="seconds that the checker has for a model")
    for bound, default in ("objects", "3"), ("events", "4"), ("loops", "6"):
        parser.add_argument(f"--{bound}", default=default)
    args = parser.parse_args()

    tally: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for path in args.models:
            if not args.mutants:
                tally += compare(str(path), path, args)
                continue
            for change, text in mutants(path.read_text()):
                mutant = Path(folder, path.name)
                mutant.write_text(text)
                tally += compare(f"{path} {change}", mutant, args)
    print(", ".join(f"{count} {what}" for what, count in sorted(tally.items())))
    return int(tally["disagreements"] > 0 or tally["models compared"] == 0)


if __name__ == "__main__":
    sys.exit(main())
