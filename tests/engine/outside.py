"""Second opinions on the engine: clingo on its schemas and witnesses, z3 and cvc5 on its proofs.

Usage: outside.py BAUML
"""

import json
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import clingo

EXAMPLES = Path(__file__).parents[2] / "examples"
PROTOCOLS = Path(__file__).parents[2] / "bench" / "protocols"
BAUML = sys.argv[1]
TIMEOUT = ["--timeout", "120"]

WITNESSES = {
    "bicing": ["query_blacklistedUserRents", "query_repairedThenRented"],
    "bank": ["query_booksBalance", "query_debtRepaidThenClosed"],
    "conference": ["query_conflictOfInterest", "query_standInReviews"],
}


def output(*command, stdin=None, codes=(0,)):
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, check=False)
    assert done.returncode in codes, (command, done.stdout[-500:], done.stderr)
    return done.stdout


def derives(program, goal):
    """Whether the program has a stable model, and the goal holds in it."""
    control = clingo.Control(["--warn=none"])
    control.add(program)
    control.ground()
    with control.solve(yield_=True) as models:
        return any(atom.name == goal for model in models for atom in model.symbols(atoms=True))


def check_witnesses(name):
    schema = output(BAUML, "compile", EXAMPLES / f"{name}.bauml", "--to", "datalog")
    with tempfile.NamedTemporaryFile("w", suffix=".lp") as file:
        file.write(schema)
        file.flush()
        for goal in WITNESSES[name]:
            facts = output(BAUML, "solve", file.name, "--goal", goal, *TIMEOUT)
            assert derives(schema + facts, goal), (name, goal)
            # With no task chosen, the events do not finish, which a denial forbids.
            assert not derives(schema + re.sub(r"(?m)^chooses_.*", "", facts), goal), (name, goal)
    return f"clingo confirms {len(WITNESSES[name])} witnesses of {name}"


def answers(script):
    return output("z3", "-in", stdin=script).split()


def check_proofs(path):
    report = json.loads(output(BAUML, "check", path, "--format", "json", "--only", "query:*", codes=(0, 1)))
    checks = report["files"][0]["checks"]
    broken = [check["id"] for check in checks if (check["status"], check.get("verdict")) == ("fail", "reachable")]
    kinds = ("consistent", "live:*", "applicable:*", "executable:*", "branch:*", "transition:*", "query:*")
    only = [word for kind in kinds for word in ("--only", kind)]
    script = output(BAUML, "compile", path, "--to", "smtlib", *only, *TIMEOUT, codes=(1 if broken else 0,))
    assert re.findall(r"(?m)^;;; (.*) has no proof$", script) == broken, path
    assert answers(script) == ["unsat"] * len(re.findall(r"(?m)^[^;]*\(check-sat\)", script)), path
    assert output("cvc5", "--lang", "smt2", "--no-incremental", stdin=script).split() == answers(script), path
    return f"z3 and cvc5 confirm {script.count(';;; ') - len(broken)} proofs of {path.name}"


def check_plans_and_traps(path):
    script = output(BAUML, "compile", path, "--to", "smtlib", *TIMEOUT, codes=(0, 1))
    for word, check in re.findall(r"(?m)^-- (pass|fail) ((?:finishes|query):\w+)", path.read_text()):
        assert f";;; {check}" + (": no continuation" if word == "fail" else "\n") in script, (path, check)
    assert answers(script) == ["unsat"] * script.count("(check-sat)\n"), path
    return f"z3 confirms the plans and traps of {path.name}"


def check_that_lemmas_are_needed():
    path, only = EXAMPLES / "loan-fixed.bauml", ["--only", "query:fourEyes"]
    report = json.loads(output(BAUML, "check", path, "--format", "json", *only, *TIMEOUT))
    lemmas = report["files"][0]["checks"][0]["proof"]["lemmas"]
    script = output(BAUML, "compile", path, "--to", "smtlib", *only, *TIMEOUT)
    assert lemmas
    for number in range(1, len(lemmas) + 1):
        assert "sat" in answers(re.sub(rf"(?m)^\(assert .* ; lemma{number}$", "", script)), number
    return f"z3 finds a counterexample without any one of {len(lemmas)} lemmas"


with ThreadPoolExecutor(2) as pool:
    jobs = [pool.submit(check_witnesses, name) for name in WITNESSES]
    models = [path for path in sorted(EXAMPLES.glob("*.bauml")) if "artifact " in path.read_text()]
    # The proofs of the payment design take minutes.
    jobs += [pool.submit(check_proofs, path) for path in models if not path.name.startswith("payments")]
    halting = sorted((EXAMPLES.parent / "tests/finishing/models").glob("*.bauml"))
    jobs += [pool.submit(check_plans_and_traps, path) for path in halting]
    # Between them these have lemmas over three objects, with order, and with a quantifier inside.
    jobs += [pool.submit(check_proofs, PROTOCOLS / f"{name}.bauml") for name in ("elected-consensus", "ticket-lock")]
    jobs.append(pool.submit(check_that_lemmas_are_needed))
    for job in jobs:
        print(job.result(), flush=True)
