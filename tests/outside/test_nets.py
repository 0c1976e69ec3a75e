"""Exported nets, held to the rules of the PNML grammar and read by pm4py."""

import pm4py
import pytest
from lxml import etree
from pm4py.objects.petri_net.utils.reachability_graph import marking_flow_petri

# What ISO/IEC 15909-2 allows in a place/transition net, as far as an export may use it.
GRAMMAR = """
<grammar xmlns="http://relaxng.org/ns/structure/1.0" ns="http://www.pnml.org/version-2009/grammar/pnml"
         datatypeLibrary="http://www.w3.org/2001/XMLSchema-datatypes">
  <start><element name="pnml"><element name="net">
    <ref name="object"/>
    <attribute name="type"><value>http://www.pnml.org/version-2009/grammar/ptnet</value></attribute>
    <element name="page"><ref name="object"/><zeroOrMore><choice>
      <element name="place"><ref name="object"/><optional><element name="initialMarking">
        <element name="text"><data type="nonNegativeInteger"/></element>
      </element></optional></element>
      <element name="transition"><ref name="object"/></element>
      <element name="arc"><ref name="object"/>
        <attribute name="source"><data type="IDREF"/></attribute>
        <attribute name="target"><data type="IDREF"/></attribute>
        <optional><element name="inscription">
          <element name="text"><data type="positiveInteger"/></element>
        </element></optional>
      </element>
    </choice></zeroOrMore></element>
  </element></element></start>
  <define name="object">
    <attribute name="id"><data type="ID"/></attribute>
    <optional><element name="name"><element name="text"><text/></element></element></optional>
    <zeroOrMore><element name="toolspecific">
      <attribute name="tool"/><attribute name="version"/>
      <zeroOrMore><element name="property"><attribute name="key"/><text/></element></zeroOrMore>
    </element></zeroOrMore>
  </define>
</grammar>
"""

# Sound workflows, each with several ways to have ended.
ENDINGS = {
    "stop-or-end.bauml": "workflow W { decision d  start -> d  d -> [x] a -> stop  d -> [else] b -> end }",
    "parallel-ends.bauml": "workflow W { fork f  start -> f  f -> a -> end  f -> b -> end }",
    "two-sinks.tpn": "place i init 1; place x; place y; trans a in i out x; trans b in i out y;",
    "both-sinks.tpn": "place i init 1; place p; place x; place y; trans a in i out p x; trans b in p out y;",
    "exit.bpel": "<process name='W'><if><condition>c</condition><exit name='a'/><else><empty name='b'/></else></if>"
    "</process>",
}


@pytest.fixture
def export(bauml, tmp_path):
    def write(model, form):
        if model in ENDINGS:
            (tmp_path / model).write_text(ENDINGS[model])
            model = tmp_path / model
        (tmp_path / "net.pnml").write_text(bauml("compile", model, "--to", form))
        return str(tmp_path / "net.pnml")

    return write


def read(export, model, form):
    """Standard PNML states no final marking, so pm4py is told to take the sink."""
    return pm4py.read_pnml(export(model, form), auto_guess_final_marking=form == "pnml")


@pytest.mark.parametrize("model", [*ENDINGS, "examples/workflows/claim.bauml", "examples/damage-report.bpel"])
def test_pnml_keeps_to_the_grammar(export, model):
    etree.RelaxNG(etree.fromstring(GRAMMAR)).assertValid(etree.parse(export(model, "pnml")))


@pytest.mark.parametrize("form", ["pnml", "prom"])
@pytest.mark.parametrize("model", ENDINGS)
def test_every_run_ends_in_the_final_marking_that_pm4py_finds(export, model, form):
    net, initial, final = read(export, model, form)
    _, onward, _ = marking_flow_petri(net, initial)
    assert [marking for marking, steps in onward.items() if not steps] == [final]
    assert {transition.label for transition in net.transitions} == {None, "a", "b"}


@pytest.mark.parametrize("form", ["pnml", "prom"])
def test_pm4py_agrees_on_soundness(export, form):
    models = ["examples/workflows/damage.bauml", "stop-or-end.bauml", "examples/workflows/claim.bauml"]
    assert [pm4py.check_soundness(*read(export, model, form))[0] for model in models] == [True, True, False]
