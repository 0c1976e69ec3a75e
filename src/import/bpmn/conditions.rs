//! The conditions on a process's flows, and the values that they and its [writes](super::writes) speak of.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Basis, Expression, Lowering, Operand, Slot, Sort, Test, Updates, names_in};
use roxmltree::Node as XmlNode;

use super::graph::{FlowId, Gate, Kind, NodeId};
use super::locals::{Locals, renamed_text, root, written};
use super::mappings::Mappings;
use super::read::{Instance, Reader, Remark};
use super::split::Split;
use crate::import::conditions::{Language, Types, marked, reads_as_english, script_body};
use crate::import::xml::{self, flag};

struct Condition {
    flow: FlowId,
    expression: Expression,
    language: Language,
    /// Whether nothing says that it is code. If it is then only words, such as `existing customer`, it may be a label.
    is_bare: bool,
}

/// The conditions of each node that has some.
type Gateways = [(NodeId, Vec<Condition>)];

/// Whether it has no operator but `and`, `or` and `not`.
fn is_only_words(expression: &Expression) -> bool {
    use Expression::*;
    expression
        .all_parts()
        .all(|part| matches!(part, Null | Variable(_) | Opaque(_) | Not(_) | All(_) | Any(_)))
}

/// `None` for prose, which stays a free choice.
fn read(flow: FlowId, source: XmlNode) -> Option<Condition> {
    let text = xml::text(source);
    let body = script_body(&text);
    let own = xml::attribute(source, "language").and_then(Language::named);
    let named_by_file = source.ancestors().find_map(|holder| xml::attribute(holder, "expressionLanguage"));
    let of_file = named_by_file.and_then(Language::named);
    let named = xml::attribute(source, "language").or(named_by_file);
    let is_python = named.is_some_and(|name| name.to_ascii_lowercase().contains("ython"));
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
    let is_prose = language == Language::Script && !is_python && reads_as_english(&text);
    (!is_no_test && !is_prose).then_some(Condition { flow, expression, language, is_bare })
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

fn unify_types(gateways: &mut Gateways, nodes: &mut [(NodeId, Mappings)]) {
    let conditions = gateways.iter_mut().flat_map(|(_, conditions)| conditions);
    let assignments = nodes.iter_mut().flat_map(|(_, node)| node.assignments());
    let all: Vec<_> = conditions
        .map(|one| (None, &mut one.expression, one.language))
        .chain(assignments.map(|one| (Some(&one.target[..]), &mut one.source, one.language)))
        .collect();
    let mut types = Types::default();
    all.iter().for_each(|(target, expression, language)| types.observe(*target, expression, *language));
    all.into_iter().for_each(|(target, expression, language)| types.unify(target, expression, language));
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
        let (mut nodes, locals) = self.resolve_names(instance, &mut gateways);
        unify_types(&mut gateways, &mut nodes);
        let mut lowering = Lowering::new(std::mem::take(&mut self.graph.slots));
        let first_slot = lowering.slots.len();
        lowering.keeps_pure_parts = true;
        self.declarations(process, &locals, &mut lowering);
        let all = gateways.iter().flat_map(|(_, conditions)| conditions);
        let all: Vec<_> = all.map(|condition| (&condition.expression, condition.language.nulls())).collect();
        let assignments = nodes.iter_mut().flat_map(|(_, node)| node.assignments());
        let assignments: Vec<_> =
            assignments.map(|one| (&one.target[..], (&one.source, one.language.nulls()))).collect();
        lowering.survey(&all, &assignments);
        for (id, conditions) in &gateways {
            self.gate(*id, conditions, &mut lowering);
        }
        self.writes(instance, &nodes, &locals, &mut lowering);
        self.graph.slots = lowering.slots;
        self.shorten_names(first_slot, instance);
    }

    /// Reads the mappings of each node, and tells local variables from others, in those and in the conditions.
    fn resolve_names(
        &self,
        instance: &Instance,
        gateways: &mut Gateways,
    ) -> (Vec<(NodeId, Mappings)>, Locals) {
        let mappings = |&id: &NodeId| (id, Mappings::of(self.document, self.sources[id]));
        let mut nodes: Vec<_> = instance.order.iter().map(mappings).collect();
        let assigned = nodes.iter_mut().flat_map(|(_, node)| node.assignments()).map(|one| &one.target[..]);
        let tested = gateways.iter().flat_map(|(_, list)| list).flat_map(|one| one.expression.variables());
        let known: AHashSet<_> = assigned.chain(tested).map(|path| root(path).to_owned()).collect();
        let mut locals = Locals::default();
        for (id, node) in &mut nodes {
            let known = self.keeps_results(*id, node).then_some(&known);
            locals.resolve(&self.graph, *id, node, known);
        }
        for (id, conditions) in gateways {
            conditions
                .iter_mut()
                .for_each(|one| locals.resolve_condition(&self.graph, *id, &mut one.expression));
        }
        (nodes, locals)
    }

    /// Shows a local variable by its written name, unless another of that name matters too.
    fn shorten_names(&mut self, first_slot: usize, instance: &Instance) {
        let mut namesakes = AHashMap::<String, AHashSet<String>>::new();
        for (_, name) in self.graph.slots[first_slot..].iter().flat_map(|slot| names_in(&slot.name)) {
            namesakes.entry(written(name).to_owned()).or_default().insert(name.to_owned());
        }
        let mut short = |name: &str| {
            namesakes.get(written(name)).is_some_and(|all| all.len() == 1).then(|| written(name).to_owned())
        };
        let mut shorten = |text: &mut String| *text = renamed_text(text, &mut short);
        self.graph.slots[first_slot..].iter_mut().for_each(|slot| shorten(&mut slot.name));
        for &id in &instance.order {
            let entangled = self.graph.nodes[id].gate.iter_mut().flat_map(|gate| &mut gate.entangled);
            entangled.flatten().for_each(&mut shorten);
        }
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
            conditions.iter().map(|condition| (&condition.expression, condition.language.nulls())).collect();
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
