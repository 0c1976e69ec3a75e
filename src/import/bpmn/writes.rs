//! What the nodes of a process do to the variables that its conditions read.
//!
//! A FEEL script or a [mapping](super::mappings) writes what it says. Most other work is code or a form that the file
//! does not show, and may write any variable.

use std::collections::BTreeSet;
use std::sync::Arc;

use ahash::AHashMap;
use bauml_lang::workflow::{Basis, Expression, Lowering, SlotId, Test, Update, Updates};
use roxmltree::Node as XmlNode;

use super::graph::{Kind, NodeId, ScopeId, Trigger, Work};
use super::locals::{Locals, written};
use super::mappings::{Assignment, Mappings, parameter, template};
use super::read::{Instance, Reader};
use super::vocabulary::extension;
use crate::import::xml::{self, children, tag};

/// Builds the updates of one process.
struct Writer<'w> {
    lowering: &'w mut Lowering,
    locals: &'w Locals,
    /// The write of all that code can reach, for each [`Locals::reach`].
    open_writes: AHashMap<[Vec<&'w str>; 2], Option<Arc<Update>>>,
}

/// What the nodes that an event cancels may write as they go.
#[derive(Clone, Default)]
struct LastWrites {
    is_anything: bool,
    slots: BTreeSet<SlotId>,
}

impl LastWrites {
    fn add(&mut self, other: &Self) {
        self.is_anything |= other.is_anything;
        self.slots.extend(&other.slots);
    }
}

impl Writer<'_> {
    fn slots<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<SlotId> {
        names.into_iter().flat_map(|name| self.lowering.slots_of(name)).collect()
    }

    fn any_values(&self, slots: Vec<SlotId>, basis: Basis) -> Option<Arc<Update>> {
        self.lowering.write(slots, Test::constant(true), basis)
    }

    /// What code may do inside a node, or just outside it.
    fn anything(&mut self, reader: &Reader, id: NodeId, is_inside: bool) -> Option<Arc<Update>> {
        let mut reach = self.locals.reach(&reader.graph, id, is_inside);
        for names in &mut reach {
            names.retain(|name| !self.lowering.slots_of(name).is_empty());
            names.sort_unstable();
        }
        let write = |[open, hidden]: &[Vec<&str>; 2]| {
            let slots = self.lowering.variables_where(|name| match written(name) == name {
                true => hidden.binary_search(&name).is_err(),
                false => open.binary_search(&name).is_ok(),
            });
            self.lowering.write(slots, Test::constant(true), Basis::Undeclared)
        };
        self.open_writes.entry(reach).or_insert_with_key(write).clone()
    }

    fn assign<'m>(&mut self, assignments: impl IntoIterator<Item = &'m Assignment>) -> Updates {
        let updates = |Assignment { target, source, language }: &Assignment| match source {
            Expression::Opaque(text) if text != "[]" && !self.lowering.is_kept(text) => {
                Updates::from_iter(self.any_values(self.slots([&target[..]]), Basis::Stated))
            }
            _ => self.lowering.assignment(target, (source, language.nulls())),
        };
        assignments.into_iter().flat_map(updates).collect()
    }
}

fn has_task_listeners(node: XmlNode) -> bool {
    ["taskListener", "taskListeners"].iter().any(|name| extension(node, name).is_some())
}

impl<'a> Reader<'_, 'a> {
    /// Takes in the types and the listed values of data objects, properties and form fields, and the values that
    /// connectors and calls hand back.
    pub fn declarations(&self, process: XmlNode, locals: &Locals, lowering: &mut Lowering) {
        locals.namesakes("loopCounter").iter().for_each(|name| lowering.declare_whole(name));
        let offer = |lowering: &mut Lowering, name: &str, value: Expression| {
            locals.namesakes(name).iter().for_each(|name| lowering.offer(name, &value));
        };
        for item in process.descendants() {
            let (name, written_type) = match tag(item) {
                "formField" | "formProperty" => (
                    xml::attribute(item, "variable").or(xml::attribute(item, "id")),
                    xml::attribute(item, "type"),
                ),
                "dataObject" | "property" => {
                    let definition = self.document.referent(item, "itemSubjectRef");
                    let structure =
                        definition.and_then(|definition| xml::attribute(definition, "structureRef"));
                    (
                        xml::attribute(item, "name").or(xml::attribute(item, "id")),
                        structure.or(xml::attribute(item, "itemSubjectRef")),
                    )
                }
                "connector" => {
                    let outputs = item.descendants().filter(|&part| tag(part) == "outputParameter");
                    outputs
                        .filter_map(parameter)
                        .for_each(|output| offer(lowering, &output.target, output.source));
                    continue;
                }
                "out" => {
                    let given = xml::attribute(item, "target").zip(xml::attribute(item, "sourceExpression"));
                    given.into_iter().for_each(|(target, source)| offer(lowering, target, template(source)));
                    continue;
                }
                _ => continue,
            };
            let Some(name) = name else { continue };
            let plain_type =
                written_type.and_then(|written| written.rsplit([':', '.']).next()).unwrap_or_default();
            if ["int", "integer", "long", "short"].iter().any(|whole| plain_type.eq_ignore_ascii_case(whole))
            {
                locals.namesakes(name).iter().for_each(|name| lowering.declare_whole(name));
            }
            let choices =
                children(item, "value").filter_map(|choice| xml::attribute(choice, "id")).map(str::to_owned);
            for value in choices.chain(extension(item, "value").map(xml::text)) {
                offer(lowering, name, Expression::Text(value));
            }
        }
    }

    /// Whether a node runs code, shows a form or takes in a message, any of which can set variables.
    fn is_open_to_writes(&self, id: NodeId, mappings: &Mappings) -> bool {
        let (node, source) = (&self.graph.nodes[id], self.sources[id]);
        let brings_data = |definition: &XmlNode| {
            !["timer", "link", "compensate", "cancel"]
                .iter()
                .any(|silent| tag(*definition).starts_with(silent))
        };
        match node.kind {
            _ if mappings.script.is_some() => false,
            Kind::Activity => {
                tag(source) == "callActivity" || (node.body.is_none() && tag(source) != "manualTask")
            }
            Kind::Start | Kind::Catch | Kind::Boundary => self.definitions(id).iter().any(brings_data),
            _ => node.work == Work::Code,
        }
    }

    /// Whether what such a node sets is seen only by its outputs.
    pub fn keeps_results(&self, id: NodeId, mappings: &Mappings) -> bool {
        mappings.is_zeebe && !mappings.outputs.is_empty() && self.is_open_to_writes(id, mappings)
    }

    /// Whether an activity may set variables while it is under way. A form, a message, a call and a job of Camunda 8
    /// deliver theirs only at the end.
    fn writes_early(&self, id: NodeId, mappings: &Mappings) -> bool {
        let source = self.sources[id];
        let delivers =
            mappings.is_zeebe || matches!(tag(source), "userTask" | "receiveTask" | "callActivity");
        has_task_listeners(source) || (!delivers && self.is_open_to_writes(id, mappings))
    }

    /// Gives each node of a process its updates.
    pub fn writes(
        &mut self,
        instance: &Instance,
        nodes: &[(NodeId, Mappings)],
        locals: &Locals,
        lowering: &mut Lowering,
    ) {
        let mut writer = Writer { lowering, locals, open_writes: AHashMap::new() };
        let (own, _) = instance.scopes[0];
        self.graph.scopes[own].fresh = writer.any_values(writer.lowering.variables(), Basis::Unseen);
        self.interruptions(nodes, &mut writer);
        for (id, mappings) in nodes {
            self.own_writes(*id, mappings, instance, &mut writer);
        }
        // An event subprocess has no first step but that of its start event.
        for &(id, _) in nodes {
            let node = &self.graph.nodes[id];
            if let Some(holder) = self.graph.event_subprocess(node.scope).filter(|_| node.kind == Kind::Start)
            {
                let entering = self.graph.nodes[holder].before.clone();
                self.graph.nodes[id].before.splice(0..0, entering);
            }
        }
        for &(id, _) in nodes {
            if self.graph.nodes[id].kind == Kind::EventSubprocess {
                self.graph.nodes[id].before.clear();
            }
        }
    }

    fn own_writes(&mut self, id: NodeId, mappings: &Mappings, instance: &Instance, writer: &mut Writer) {
        let (node, source) = (&self.graph.nodes[id], self.sources[id]);
        let [outside, inside] = [false, true].map(|is_inside| writer.anything(self, id, is_inside));
        let code = |update: &Option<Arc<Update>>, runs: bool| update.clone().filter(|_| runs);
        let (listeners, repeats) = (node.listeners, node.repetition.is_some());
        let own = writer.slots(writer.locals.of(id));
        let results = writer.slots(mappings.results.iter().map(|result| &result.target[..]));
        let locals = [&own[..], &results].concat();

        let by_flow = node.incoming.iter().any(|flow| instance.listening_flows.contains(flow));
        let mut first = Updates::from_iter(code(&outside, by_flow || (repeats && listeners.at_start)));
        let mut before = Updates::from_iter(code(&outside, mappings.runs_code[0]));
        before.extend(writer.any_values(own, Basis::Unseen));
        before.extend(writer.assign(&mappings.inputs));
        let is_watched = !node.boundaries.is_empty() || has_task_listeners(source);
        before.extend(code(&inside, listeners.at_start || (is_watched && self.writes_early(id, mappings))));

        let mut after = writer.assign(mappings.script.iter().chain(&mappings.results));
        let keeps_results = self.keeps_results(id, mappings);
        let works = self.is_open_to_writes(id, mappings) && !keeps_results;
        if keeps_results {
            after.extend(writer.any_values(locals.clone(), Basis::Undeclared));
        } else if !works {
            let associated = writer.slots(mappings.associated.iter().map(String::as_str));
            after.extend(writer.any_values(associated, Basis::Undeclared));
        }
        // Camunda 7 runs its listeners before its outputs, and Camunda 8 after them.
        let listens = listeners.at_end || has_task_listeners(source);
        after.extend(code(&inside, works || mappings.runs_code[1] || (listens && !mappings.is_zeebe)));
        after.extend(writer.assign(&mappings.outputs));
        after.extend(code(&outside, listens && mappings.is_zeebe));
        let mut last = writer.assign(&mappings.collections);
        last.extend(code(&outside, repeats && listeners.at_end));

        let node = &mut self.graph.nodes[id];
        if tag(source) == "adHocSubProcess" && repeats {
            // Its rounds are no instances, and share its variables.
            first.append(&mut before);
            last.splice(0..0, std::mem::take(&mut after));
        } else {
            node.locals = locals;
        }
        if repeats {
            (node.before_rounds, node.after_rounds) = (first, last);
        } else {
            before.splice(0..0, first);
            after.append(&mut last);
        }
        node.before.append(&mut before);
        node.after = after;
    }

    /// Gives each event what the nodes that it watches or cancels may have written by then. Camunda 7 runs the end
    /// listeners and the outputs of a cancelled node too.
    fn interruptions(&mut self, nodes: &[(NodeId, Mappings)], writer: &mut Writer) {
        let mut by_scope = AHashMap::<ScopeId, LastWrites>::new();
        let mut by_event = AHashMap::<NodeId, LastWrites>::new();
        for (id, mappings) in nodes {
            let (node, source) = (&self.graph.nodes[*id], self.sources[*id]);
            let mut own = LastWrites { is_anything: has_task_listeners(source), ..LastWrites::default() };
            let lasts = matches!(node.kind, Kind::Activity | Kind::EventSubprocess | Kind::Catch);
            if lasts && !mappings.is_zeebe && extension(source, "executionListeners").is_none() {
                own.is_anything |= node.listeners.at_end || mappings.runs_code[1];
                own.slots.extend(writer.slots(mappings.outputs.iter().map(|output| &output.target[..])));
            }
            for &event in &node.boundaries {
                let writes = by_event.entry(event).or_default();
                writes.is_anything |= self.writes_early(*id, mappings);
                if self.graph.nodes[event].interrupts {
                    writes.add(&own);
                }
            }
            self.graph.enclosing(node.scope).for_each(|scope| by_scope.entry(scope).or_default().add(&own));
        }
        for &(id, _) in nodes {
            let (graph, node) = (&self.graph, &self.graph.nodes[id]);
            let cancelled = match node.kind {
                Kind::Boundary if node.interrupts => node.host.and_then(|host| graph.nodes[host].body),
                Kind::Start if node.interrupts => {
                    graph.event_subprocess(node.scope).map(|holder| graph.nodes[holder].scope)
                }
                _ => node.has(&Trigger::Terminate).then_some(node.scope),
            };
            let mut writes = by_event.remove(&id).unwrap_or_default();
            cancelled.and_then(|scope| by_scope.get(&scope)).into_iter().for_each(|inner| writes.add(inner));
            let update = match writes.is_anything {
                true => writer.anything(self, id, false),
                false => writer.any_values(writes.slots.into_iter().collect(), Basis::Undeclared),
            };
            self.graph.nodes[id].before.extend(update);
        }
    }
}
