//! What the nodes of a process do to the variables that its conditions read.
//!
//! A FEEL script or a mapping writes what it says. Most other work is code or a form that the file does not show, and
//! may write any variable.

use ahash::AHashSet;
use bauml_lang::workflow::{Basis, Expression, Lowering, Nulls, Spoken, Test};
use roxmltree::Node as XmlNode;

use super::graph::{Kind, NodeId, Work};
use super::read::{Instance, Reader};
use super::vocabulary::{engine_attribute, extension, listeners};
use crate::import::conditions::{Language, marked};
use crate::import::xml::{self, child, children, tag};

/// A variable or path, and what it gets.
type Assignment = (String, Expression);

/// What one node says of its writes.
#[derive(Default)]
struct Declared {
    /// Its local variables.
    inputs: Vec<Assignment>,
    script: Option<Assignment>,
    outputs: Vec<Assignment>,
}

fn root(path: &str) -> &str {
    path.split('.').next().unwrap_or(path)
}

/// A mapping's source is FEEL after `=`, and otherwise a plain text.
fn source_of(text: &str) -> Expression {
    marked(text).map_or_else(|| Expression::Text(text.to_owned()), |(expression, _)| expression)
}

fn declared(node: XmlNode) -> Declared {
    let mappings = |direction| {
        let all = extension(node, "ioMapping").into_iter().flat_map(move |list| children(list, direction));
        all.filter_map(|one| {
            Some((
                xml::attribute(one, "target")?.trim().to_owned(),
                source_of(xml::attribute(one, "source")?),
            ))
        })
    };
    let zeebe = || {
        let script = extension(node, "script")?;
        Some((
            xml::attribute(script, "resultVariable")?.trim().to_owned(),
            source_of(xml::attribute(script, "expression")?),
        ))
    };
    let classic = || {
        xml::attribute(node, "scriptFormat")
            .and_then(Language::named)
            .filter(|&language| language == Language::Feel)?;
        Some((
            engine_attribute(node, "resultVariable")?.to_owned(),
            Language::Feel.parse(&xml::text(child(node, "script")?)),
        ))
    };
    Declared {
        inputs: mappings("input").collect(),
        script: zeebe().or_else(classic),
        outputs: mappings("output").collect(),
    }
}

/// The variables that each instance of a multi-instance activity has for itself.
fn instance_variables<'a>(node: XmlNode<'a, '_>) -> Vec<&'a str> {
    let Some(marker) = child(node, "multiInstanceLoopCharacteristics") else { return Vec::new() };
    let zeebe = extension(marker, "loopCharacteristics")
        .and_then(|settings| xml::attribute(settings, "inputElement"));
    let item = child(marker, "inputDataItem").and_then(|item| xml::attribute(item, "name"));
    let engine = ["elementVariable", "elementIndexVariable"].map(|name| engine_attribute(marker, name));
    let counters = ["loopCounter", "nrOfInstances", "nrOfActiveInstances", "nrOfCompletedInstances"];
    [zeebe, item].into_iter().chain(engine).flatten().chain(counters).collect()
}

impl<'a> Reader<'_, 'a> {
    /// Takes in the types and the listed values of data objects, properties and form fields.
    fn declarations(&self, process: XmlNode, lowering: &mut Lowering) {
        lowering.declare_whole("loopCounter");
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
                _ => continue,
            };
            let Some(name) = name else { continue };
            let plain_type =
                written_type.and_then(|written| written.rsplit([':', '.']).next()).unwrap_or_default();
            if ["int", "integer", "long", "short"].iter().any(|whole| plain_type.eq_ignore_ascii_case(whole))
            {
                lowering.declare_whole(name);
            }
            let choices =
                children(item, "value").filter_map(|choice| xml::attribute(choice, "id")).map(str::to_owned);
            for value in choices.chain(extension(item, "value").map(xml::text)) {
                lowering.offer(name, &Expression::Text(value));
            }
        }
    }

    /// Whether a node runs code, shows a form or takes in a message, any of which can set variables.
    fn is_open_to_writes(&self, id: NodeId) -> bool {
        let (node, source) = (&self.graph.nodes[id], self.sources[id]);
        let brings_data = |definition: &XmlNode| {
            !["timer", "link", "compensate", "cancel"]
                .iter()
                .any(|silent| tag(*definition).starts_with(silent))
        };
        match node.kind {
            Kind::Activity => {
                tag(source) == "callActivity" || (node.body.is_none() && tag(source) != "manualTask")
            }
            Kind::Start | Kind::Catch | Kind::Boundary => self.definitions(id).iter().any(brings_data),
            _ => node.work == Work::Code,
        }
    }

    /// Surveys the conditions and the assignments of a process, and gives each node its updates.
    pub fn writes(
        &mut self,
        process: XmlNode,
        instance: &Instance,
        conditions: &[Spoken],
        lowering: &mut Lowering,
    ) {
        self.declarations(process, lowering);
        let mut nodes: Vec<_> = instance.order.iter().map(|&id| (id, declared(self.sources[id]))).collect();
        let assigned = nodes
            .iter()
            .flat_map(|(_, node)| node.script.iter().chain(&node.outputs))
            .map(|(target, _)| &target[..]);
        let tested = conditions.iter().flat_map(|(condition, _)| condition.variables());
        let known: AHashSet<_> = assigned.chain(tested).map(|path| root(path).to_owned()).collect();
        for (id, node) in &mut nodes {
            self.resolve_locals(*id, node, &known);
        }
        let assignments =
            nodes.iter().flat_map(|(_, node)| node.inputs.iter().chain(&node.script).chain(&node.outputs));
        let assignments: Vec<_> =
            assignments.map(|(target, source)| (&target[..], (source, Nulls::Spread))).collect();
        lowering.survey(conditions, &assignments);

        let [anything, fresh] = [Basis::Undeclared, Basis::Unseen]
            .map(|basis| lowering.write(lowering.variables(), Test::constant(true), basis));
        let (own, _) = instance.scopes[0];
        self.graph.scopes[own].fresh = fresh;
        for (id, Declared { inputs, script, outputs }) in &nodes {
            let (source, is_open) = (self.sources[*id], self.is_open_to_writes(*id));
            let node = &mut self.graph.nodes[*id];
            let by_flow = node.incoming.iter().any(|flow| instance.listening_flows.contains(flow));
            let is_declared = (script.is_some() || !outputs.is_empty()) && node.repetition.is_none();
            let locals = inputs
                .iter()
                .map(|(name, _)| &name[..])
                .chain(instance_variables(source).into_iter().filter(|_| node.body.is_some()));
            let locals = lowering.write(
                locals.flat_map(|name| lowering.slots_of(name)).collect(),
                Test::constant(true),
                Basis::Unseen,
            );
            let mut assign =
                |(target, source): &Assignment| lowering.assignment(target, (source, Nulls::Spread));

            node.before.extend(anything.clone().filter(|_| by_flow || listeners(source).at_start));
            if node.repetition.is_some() {
                node.before.extend(locals.clone());
            }
            node.before.extend(inputs.iter().flat_map(&mut assign));
            node.after.extend(script.iter().chain(outputs).filter(|_| is_declared).flat_map(&mut assign));
            // The variables that its own have hidden are back, with values that were not followed.
            node.after.extend(locals.filter(|_| outputs.is_empty()));
            let runs_code = listeners(source).at_end
                || ["taskListener", "taskListeners"].iter().any(|name| extension(source, name).is_some());
            node.after.extend(anything.clone().filter(|_| runs_code || (is_open && !is_declared)));
        }
    }

    /// Makes the sources of a node's script and outputs speak only of the process's own variables.
    fn resolve_locals(&self, id: NodeId, node: &mut Declared, known: &AHashSet<String>) {
        if self.graph.nodes[id].body.is_some() && tag(self.sources[id]) != "callActivity" {
            return;
        }
        let (inputs, has_result) =
            (std::mem::take(&mut node.inputs), node.script.is_none() && self.is_open_to_writes(id));
        // With outputs, the result of a script is local too.
        let script = node.script.take_if(|_| !node.outputs.is_empty());
        let locals: Vec<_> = inputs.iter().chain(&script).collect();
        for (target, source) in node.script.iter_mut().chain(&mut node.outputs) {
            let is_copy = matches!(source, Expression::Variable(path) if path == target);
            source.replace_variables(&mut |path| match locals
                .iter()
                .rfind(|local| root(&local.0) == root(path))
            {
                Some((name, value))
                    if name == path
                        && value
                            .variables()
                            .all(|read| inputs.iter().all(|input| root(&input.0) != root(read))) =>
                {
                    value.clone()
                }
                Some(_) => Expression::Opaque(path.to_owned()),
                // A name that nothing else uses, or that is mapped to itself, is a result of the node's own work.
                None if has_result && (is_copy || !known.contains(root(path))) => {
                    Expression::Opaque(path.to_owned())
                }
                None => Expression::Variable(path.to_owned()),
            });
        }
    }
}
