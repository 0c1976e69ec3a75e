"""Gherkin, SARIF, JUnit and SVG, each read by the parser or schema of its own community."""

import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import jsonschema
import junitparser
import pytest
from conftest import ROOT
from gherkin import Compiler, Parser

ODD = "tests/outside/odd-names.bauml"
MODELS = [f"examples/{name}.bauml" for name in ("bicing", "bank", "car-rental", "conference", "loan", "order-to-cash")]


def steps_of(feature):
    pickles = Compiler().compile({**Parser().parse(feature), "uri": "suite.feature"})
    return [pickle["steps"] for pickle in pickles]


@pytest.mark.parametrize("model", MODELS)
def test_a_suite_replays_on_its_own_model(bauml, model, tmp_path):
    suite = bauml("suite", model, "--timeout", "1", codes=(0, 3))
    (tmp_path / "suite.json").write_text(suite)
    scenarios = json.loads(suite)["scenarios"]
    assert any("refused" in event for scenario in scenarios for event in scenario["events"])
    assert bauml("replay", model, tmp_path / "suite.json") == f"{len(scenarios)} scenarios: all replay\n"


@pytest.mark.parametrize("model", ["examples/bicing.bauml", ODD])
def test_a_feature_parses_and_uses_only_the_documented_phrases(bauml, model):
    documented = re.findall(r"`((?:an empty|the) [^`]*)`", (ROOT / "docs/scenarios.md").read_text())
    phrase = "|".join(documented).replace("{string}", r'"(?:[^"\\]|\\.)*"')
    feature = bauml("suite", model, "--to", "gherkin", codes=(0, 3))
    scenarios = steps_of(feature)
    assert len(scenarios) == feature.count("\n  Scenario: ") > 0
    for step in (step for steps in scenarios for step in steps):
        assert re.fullmatch(f"(?:{phrase})(?: with)?", step["text"]), step["text"]


def test_a_gherkin_cell_keeps_its_text(bauml):
    steps = [step for steps in steps_of(bauml("suite", ODD, "--to", "gherkin")) for step in steps]
    tables = [step["argument"]["dataTable"] for step in steps if "argument" in step]
    cells = {cell["value"] for table in tables for row in table["rows"] for cell in row["cells"]}
    assert {'it\'s | "quoted"', r"'</td><script>window.broken = 4</script>|\n'"} <= cells


@pytest.fixture
def mixed(tmp_path):
    """Witnesses, a proof, a workflow's trace, odd names and a file that cannot be read."""
    (tmp_path / "dead model.bauml").write_text("class A { n : Integer  constraint low: n < 0  constraint high: n > 0 }")
    (tmp_path / "flow.bauml").write_text("workflow W { decision d join j start -> d -> a -> j -> stop d -> b -> j }")
    (tmp_path / "bad.bauml").write_text("class {")
    return ["examples/bicing.bauml", ODD, tmp_path]


def test_sarif_is_valid(bauml, mixed):
    log = json.loads(bauml("check", *mixed, "--format", "sarif", codes=(2,)))
    jsonschema.validate(log, json.loads(Path(os.environ["SARIF_SCHEMA"]).read_text()))
    results = {result.get("properties", {}).get("check"): result for result in log["runs"][0]["results"]}
    rental = results["query:blacklistedUserRents"]
    assert rental["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "examples/bicing.bauml"
    assert len(rental["codeFlows"][0]["threadFlows"][0]["locations"]) == 2
    assert len(results["live:A"]["relatedLocations"]) == 2
    assert results["completes:W"]["codeFlows"]
    assert results[None]["ruleId"] == "error"


def test_junit_has_a_case_for_each_check(bauml, mixed):
    junit = junitparser.JUnitXml.fromstring(bauml("check", *mixed, "--format", "junit", codes=(2,)).encode())
    summary = json.loads(bauml("check", *mixed, "--format", "json", codes=(2,)))["summary"]
    cases = [case for suite in junit for case in suite]
    assert sum(case.is_passed for case in cases) == summary["passed"]
    assert sum(case.is_failure for case in cases) == summary["failed"]
    assert [case.name for case in cases if case.is_error] == ["read"]
    assert "query:<i>moved</i>" in [case.name for case in cases]


def test_svg_is_well_formed_and_keeps_its_text(bauml):
    root = ElementTree.fromstring(bauml("compile", ODD, "--to", "svg"))
    texts = [text.text for text in root.iter("{http://www.w3.org/2000/svg}text")]
    assert {"Заказ", "注文 & <b>", "%date() @enduml"} <= set(texts)
    assert not [element for element in root.iter() if element.tag.endswith("script")]
