"""Gherkin, SARIF, JUnit and SVG, each read by the parser or schema of its own community."""

import ast
import json
import os
import re
from pathlib import Path
from xml.etree import ElementTree

import behave.parser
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


def test_a_gherkin_cell_has_one_text_for_cucumber_and_behave(bauml):
    feature = bauml("suite", ODD, "--to", "gherkin")
    tables = [step["argument"]["dataTable"] for steps in steps_of(feature) for step in steps if "argument" in step]
    cells = [cell["value"] for table in tables for row in table["rows"] for cell in row["cells"]]
    scenarios = behave.parser.parse_feature(feature).scenarios
    tables = [step.table for scenario in scenarios for step in scenario.steps if step.table]
    assert [cell for table in tables for row in [table.headings, *table.rows] for cell in row] == cells
    assert 'it\'s | "quoted"' in cells
    strings = {ast.literal_eval(cell) for cell in cells if cell.startswith("'")}
    assert "</td><script>window.broken = 4</script>|\n \\| C:\\new\\" in strings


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


def test_sarif_is_as_code_scanning_needs_it(bauml, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "flow.bauml").write_text('workflow W { start -> "[a](b) {0}" -> stop  "{dead}" -> end }')
    (tmp_path / "lib/main.bauml").write_text('import "../flow.bauml"')
    (tmp_path / "link.bauml").write_text('workflow V { start -> stop  "[a](b)" -> end }')
    paths = [os.path.relpath(tmp_path / "lib/main.bauml", ROOT), tmp_path / "link.bauml"]
    paths.append(f"../{ROOT.name}/examples/workflows/../bicing.bauml")
    run = json.loads(bauml("check", *paths, "--format", "sarif", codes=(1,)))["runs"][0]
    uris = {result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for result in run["results"]}
    assert uris == {(tmp_path / "flow.bauml").as_uri(), (tmp_path / "link.bauml").as_uri(), "examples/bicing.bauml"}
    messages = {result.get("properties", {}).get("check"): result["message"] for result in run["results"]}
    for form in ("text", "markdown"):
        assert "runs:W.{dead}" in messages["runs:W.{dead}"][form].format()
    assert "[a](b)" not in messages["runs:V.[a](b)"]["text"]
    rules = run["tool"]["driver"]["rules"]
    assert {rule["id"] for rule in rules} == {result["ruleId"] for result in run["results"]}
    for rule in rules:
        assert all(0 < len(rule[part]["text"]) <= 1024 for part in ("shortDescription", "fullDescription", "help"))


def test_jenkins_finds_the_folders_and_the_file_in_a_class_name(bauml):
    junit = junitparser.JUnitXml.fromstring(bauml("check", f"./{ODD}", "--format", "junit", codes=(1,)).encode())
    # Jenkins splits a class name at its last dot.
    assert {case.classname.rpartition(".")[::2] for suite in junit for case in suite} == {
        ("tests.outside", "odd-names_bauml")
    }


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
