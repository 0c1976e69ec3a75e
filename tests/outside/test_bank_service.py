"""`bauml test` on the example service: it passes as it is, and each bug that is planted in it is caught."""

import json
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import junitparser
import pytest
from conftest import ROOT

MODEL = "examples/bank-fixed.bauml"
Bauml = Callable[..., str]

# For each bug: the code, what takes its place, and the events of the shortest run that shows it.
BUGS = {
    "a closed account takes money": (
        'self._account(account, "Active", "Frozen")',
        "pass",
        ["OpenAccount", "CloseAccount", "PayIn"],
    ),
    "the last cent cannot be spent": ("cents <= spendable", "cents < spendable", None),
    "the overdraft counts against the customer": ('+ row["overdraft"]', '- row["overdraft"]', None),
    "the largest overdraft is a cent too large": ("AND 200000", "AND 200001", ["OpenAccount", "SetOverdraft"]),
    "a transfer never arrives": ("self._book(payee, cents)", "pass", None),
    "closing one account closes all": (
        "'Closed' WHERE id = ?",
        "'Closed' WHERE id = ? OR status = 'Active'",
        ["OpenAccount", "OpenAccount", "CloseAccount"],
    ),
    "the card payments of all accounts are set aside": ("WHERE account = ? AND", "WHERE account > -? AND", None),
    "only one card payment is set aside": ("AND status = 'Authorised'", "AND status = 'Authorised' LIMIT 1", None),
    "a payment can be captured twice": (
        'require(row["status"] == "Authorised", "the payment is not pending")',
        "pass",
        None,
    ),
    "two accounts can have one IBAN": ("TEXT NOT NULL UNIQUE", "TEXT NOT NULL", ["OpenAccount", "OpenAccount"]),
}


def service(folder: Path, old: str = "", new: str = "") -> list[str | Path]:
    """The command for a copy of the service with one edit."""
    copy = Path(shutil.copytree(ROOT / "examples/bank-service", folder / "service"))
    code = (copy / "bank.py").read_text()
    assert not old or code.count(old) == 1
    (copy / "bank.py").write_text(code.replace(old, new))
    return ["--", sys.executable, "-B", copy / "adapter.py"]


@pytest.fixture(scope="module")
def suite(bauml: Bauml, tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("suite") / "suite.json"
    path.write_text(bauml("suite", MODEL, "--skip", "query:*"))
    return path


def test_the_service_passes(bauml: Bauml, suite: Path, tmp_path: Path) -> None:
    report = bauml("test", MODEL, "--scenarios", suite, "--runs", "50", "--format", "junit", *service(tmp_path))
    cases = [case for group in junitparser.JUnitXml.fromstring(report.encode()) for case in group]
    assert len(cases) == len(json.loads(suite.read_text())["scenarios"]) + 50
    assert all(case.is_passed for case in cases)


@pytest.mark.parametrize("bug", BUGS)
def test_the_suite_alone_catches_the_bug_with_no_event_to_spare(bauml: Bauml, suite: Path, tmp_path: Path, bug: str) -> None:
    old, new, shortest = BUGS[bug]
    command, saved, shorter = service(tmp_path, old, new), tmp_path / "failures.json", tmp_path / "shorter.json"
    assert "FAIL" in bauml("test", MODEL, "--scenarios", suite, "--save", saved, *command, codes=(1,))
    runs = json.loads(saved.read_text())["scenarios"]
    assert shortest is None or shortest in [[event["event"] for event in run["events"]] for run in runs]
    bauml("test", MODEL, "--scenarios", saved, "--save", saved, *command, codes=(1,))
    for run in runs:
        for dropped in range(len(run["events"])):
            assert not still_fails(run, dropped, command, shorter, bauml), f"{run['name']}: event {dropped + 1} can go"


def still_fails(run: dict, dropped: int, command: list[str | Path], path: Path, bauml: Bauml) -> bool:
    """Whether the run fails without one of its events. What the model then does with the others is worked out anew."""
    events: list[dict] = []
    for event in run["events"][:dropped] + run["events"][dropped + 1 :]:
        # Of the tasks, only the names of new objects and the values that the model leaves free are kept.
        call = {"event": event["event"], "args": event["args"]}
        tasks = [{key: task[key] for key in ("node", "created", "entered") if key in task} for task in event["tasks"]]
        for variant in (call | {"tasks": tasks}, call, call | {"refused": {}}):
            path.write_text(json.dumps({"initial": run["initial"], "events": [*events, variant]}))
            if "all replay" in bauml("replay", MODEL, path, codes=(0, 1)):
                events.append(variant)
                break
    path.write_text(json.dumps({"name": "shorter", "initial": run["initial"], "events": events}))
    return "FAIL" in bauml("test", MODEL, "--scenarios", path, "--save", path, *command, codes=(0, 1))
