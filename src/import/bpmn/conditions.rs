//! The conditions on a process's flows, and the values that they and its [writes](super::writes) speak of.

use ahash::AHashSet;
use bauml_lang::workflow::{Basis, Expression, Lowering, Nulls, Operand, Slot, Sort, Test, Updates};
use roxmltree::Node as XmlNode;

use super::graph::{FlowId, Gate, Kind, NodeId};
use super::read::{Instance, Reader, Remark};
use super::split::Split;
use crate::import::conditions::{Language, marked, script_body};
use crate::import::xml::{self, flag};

struct Condition {
    flow: FlowId,
    expression: Expression,
    nulls: Nulls,
    /// Whether nothing says that it is code. If it is then only words, such as `existing customer`, it may be a label.
    is_bare: bool,
}

/// Whether it has no operator but `and`, `or` and `not`.
fn is_only_words(expression: &Expression) -> bool {
    use Expression::*;
    expression.all_parts().all(|part| matches!(part, Variable(_) | Opaque(_) | Not(_) | All(_) | Any(_)))
}

/// `None` for prose, which stays a free choice.
fn read(flow: FlowId, source: XmlNode) -> Option<Condition> {
    let text = xml::text(source);
    let body = script_body(&text);
    let own = xml::attribute(source, "language").and_then(Language::named);
    let of_file = source
        .ancestors()
        .find_map(|holder| xml::attribute(holder, "expressionLanguage"))
        .and_then(Language::named);
    let is_script = own == Some(Language::Script) || body.len() < text.trim().trim_end_matches(';').len();
    let (expression, language, is_bare) = match marked(&text) {
        _ if body.trim().is_empty() => return None,
        Some((expression, language)) => (expression, language, false),
        None if is_script => (Language::Script.parse(body), Language::Script, false),
        None if body.contains("getDataObject") => (Language::XPath.parse(body), Language::XPath, false),
        // Most files name XPath, the standard's default, whatever they hold.
        None => [own.or(of_file), Some(Language::Script)]
            .into_iter()
            .flatten()
            .find_map(|language| Some((language.try_parse(body)?, language, !body.starts_with('!'))))?,
    };
    let is_no_test =
        matches!(expression, Expression::Number(_) | Expression::Text(_) | Expression::Arithmetic(..));
    (!is_no_test).then_some(Condition { flow, expression, nulls: language.nulls(), is_bare })
}

/// Drops the conditions of one node that are labels. Words count as code if a flow beside them negates one of them.
fn drop_labels(conditions: &mut Vec<Condition>) {
    let (mut negated, mut plain) = (AHashSet::new(), AHashSet::new());
    for Condition { expression, .. } in conditions.iter() {
        let names = if matches!(expression, Expression::Not(_)) { &mut negated } else { &mut plain };
        names.extend(expression.variables().map(str::to_owned));
    }
    conditions.retain(|Condition { expression, is_bare, .. }| {
        let is_opposed = expression.variables().any(|name| negated.contains(name) && plain.contains(name));
        !is_bare || !is_only_words(expression) || is_opposed
    });
}

impl<'a> Reader<'_, 'a> {
    /// Gives the flows and nodes of a process their tests and updates.
    pub fn conditions(&mut self, process: XmlNode<'a, 'a>, instance: &Instance<'a>) {
        let mut gateways = Vec::new();
        for &id in &instance.order {
            let split = Split::of(&self.graph, id);
            let flows = || split.choices.iter().chain(&split.conditional);
            let written = flows().filter_map(|&flow| Some((flow, *instance.conditions.get(&flow)?)));
            let mut conditions: Vec<_> = written.filter_map(|(flow, source)| read(flow, source)).collect();
            drop_labels(&mut conditions);
            gateways.extend((!conditions.is_empty()).then_some((id, conditions)));
            if flag(process, "isExecutable") == Some(true) {
                self.warn_of_missing_conditions(id, instance);
            }
        }
        if gateways.is_empty() {
            return;
        }
        let mut lowering = Lowering::new(std::mem::take(&mut self.graph.slots));
        let all = gateways.iter().flat_map(|(_, conditions)| conditions);
        let all: Vec<_> = all.map(|condition| (&condition.expression, condition.nulls)).collect();
        self.writes(process, instance, &all, &mut lowering);
        for (id, conditions) in &gateways {
            self.gate(*id, conditions, &mut lowering);
        }
        self.graph.slots = lowering.slots;
    }

    fn warn_of_missing_conditions(&mut self, id: NodeId, instance: &Instance) {
        let node = &self.graph.nodes[id];
        let is_written = |flow: &FlowId| {
            instance.conditions.get(flow).is_some_and(|&text| !xml::text(text).trim().is_empty())
        };
        if node.kind == Kind::Exclusive && node.outgoing.len() > 1 && !node.outgoing.iter().any(is_written) {
            let words = "has no conditions, so an engine always takes its first flow, or refuses the file";
            self.remark(id, Remark::Warning, words);
        }
    }

    fn gate(&mut self, id: NodeId, conditions: &[Condition], lowering: &mut Lowering) {
        let spoken: Vec<_> =
            conditions.iter().map(|condition| (&condition.expression, condition.nulls)).collect();
        let (branching, mut noting) = (lowering.branching(&spoken), Updates::new());
        // A wide split marks its flows in several steps, so it first notes which conditions held.
        let is_staged = Split::of(&self.graph, id).stages() > 0;
        for (condition, holds) in conditions.iter().zip(branching.holds) {
            let flow = &mut self.graph.flows[condition.flow];
            if is_staged {
                let note = lowering.slots.len();
                lowering.slots.push(Slot::new("", Sort::Boolean));
                noting.extend(lowering.write(
                    vec![note],
                    Test::is_set(Operand::New(note)).iff(&holds),
                    Basis::Unseen,
                ));
                flow.noted = Some(Test::is_set(Operand::Old(note)));
            }
            flow.test = Some(holds);
        }
        let (evaluation, is_ordinary, entangled) =
            (branching.evaluation, branching.is_ordinary, branching.entangled);
        self.graph.nodes[id].gate = Some(Gate { evaluation, noting, is_ordinary, entangled });
    }
}
