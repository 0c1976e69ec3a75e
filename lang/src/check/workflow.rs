//! Turns a `workflow` into a diagram and an activity graph.

use super::Checker;
use super::names::{Table, enter, keys};
use crate::source::{Span, closest};
use crate::syntax::{self, Control, Declaration, Name};
use crate::workflow::*;

#[derive(Default)]
struct Builder {
    diagram: Diagram,
    activity: Activity,
    variables: Vec<Variable>,
    nodes: Table<NodeId>,
    variable_ids: Table<VariableId>,
}

impl Builder {
    /// The node of this name, which is made of the given kind if it is new.
    fn node(&mut self, name: &Name, (shape, kind): (ElementKind, NodeKind)) -> NodeId {
        if enter(&mut self.nodes, &name.text, self.activity.nodes.len()) {
            let element = self.diagram.add(Element::new(shape, &name.text, &name.text, name.span));
            self.activity.add_node(Node::new(element, kind));
        }
        self.nodes[&name.text]
    }

    fn access(&mut self, node: NodeId, names: &[Name], access: fn(VariableId) -> Access) {
        for Name { text, span, .. } in names {
            if enter(&mut self.variable_ids, text, self.variables.len()) {
                self.variables.push(Variable::new(text, *span, false));
            }
            let (access, accesses) =
                (access(self.variable_ids[text]), &mut self.activity.nodes[node].accesses);
            if !accesses.contains(&access) {
                accesses.push(access);
            }
        }
    }
}

/// What a name is unless it is declared otherwise.
fn undeclared(name: &Name) -> (ElementKind, NodeKind) {
    match name.text.as_str() {
        "start" => (ElementKind::Start, NodeKind::Start),
        "stop" => (ElementKind::Stop, NodeKind::Stop),
        "end" => (ElementKind::End, NodeKind::End),
        _ => (ElementKind::Action, NodeKind::Action),
    }
}

impl Checker<'_> {
    /// Takes each imported workflow's behaviour, which is too large to copy.
    pub(super) fn workflows(&mut self, declarations: &mut [Declaration]) {
        for declaration in &mut *declarations {
            let workflow = match declaration {
                Declaration::Workflow(written) => self.workflow(written),
                Declaration::Imported(workflow) => {
                    let behaviour =
                        std::mem::replace(&mut workflow.behaviour, Behaviour::Net(Net::default()));
                    Workflow { behaviour, ..(**workflow).clone() }
                }
                _ => continue,
            };
            if !enter(&mut self.names.workflows, &workflow.name, self.model.workflows.len()) {
                self.repeated("workflow", &Name::new(&workflow.name, workflow.span));
            }
            self.model.workflows.push(workflow);
        }
        for action in super::each!(declarations, Workflow).flat_map(|workflow| &workflow.actions) {
            if let Some(callee) =
                action.calls.as_ref().filter(|callee| !self.names.workflows.contains_key(&callee.text))
            {
                let help = self.suggest(
                    &callee.text,
                    keys(&self.names.workflows),
                    "import it to check the two together",
                );
                self.warn(
                    callee.span,
                    format!("there is no workflow `{}`, so this call is a plain action", callee.text),
                    help,
                );
            }
        }
    }

    fn workflow(&mut self, written: &syntax::Workflow) -> Workflow {
        let mut builder = Builder::default();
        let declared = || {
            written
                .controls
                .iter()
                .map(|(_, name)| name)
                .chain(written.actions.iter().map(|action| &action.name))
        };
        self.distinct("node", declared());
        for name in declared().filter(|name| undeclared(name).0 != ElementKind::Action) {
            self.error(
                name.span,
                format!("every workflow has `{}` already", name.text),
                "choose another name",
            );
        }
        for (control, name) in &written.controls {
            let kind = match control {
                Control::Decision => (ElementKind::Decision, NodeKind::Decision),
                Control::Merge => (ElementKind::Merge, NodeKind::Merge),
                Control::Fork => (ElementKind::Fork, NodeKind::Fork),
                Control::Join => (ElementKind::Join, NodeKind::Join),
            };
            builder.node(name, kind);
        }
        for action in &written.actions {
            let kind =
                action.calls.as_ref().map_or(NodeKind::Action, |callee| NodeKind::Call(callee.text.clone()));
            let node = builder.node(&action.name, (ElementKind::Action, kind));
            builder.access(node, &action.reads, Access::Read);
            builder.access(node, &action.writes, Access::Write);
        }
        for edge in &written.edges {
            self.workflow_edge(&mut builder, edge);
        }
        if !builder.nodes.contains_key("start") {
            let help = match closest("start", keys(&builder.nodes)) {
                Some(similar) => format!("is `{similar}` meant to be `start`?"),
                None => "begin a flow with `start ->`".into(),
            };
            self.warn(
                written.name.span,
                format!("the workflow `{}` has no `start`", written.name.text),
                help,
            );
        }
        if let Some(second) = written.edges.iter().filter(|edge| edge.from.text == "start").nth(1) {
            let message = "several flows leave `start`, and each begins with a token";
            self.warn(
                second.from.span,
                message,
                "put a `fork` or a `decision` after `start` to say which is meant",
            );
        }
        let Builder { diagram, activity, variables, .. } = builder;
        for node in activity.dead_ends() {
            let Element { name, span, .. } = &diagram[activity.nodes[node].element];
            let help = format!("if its token is meant to end there, add `{name} -> end`");
            self.warn(*span, format!("the action `{name}` has no way on"), help);
        }
        Workflow {
            variables,
            ..Workflow::new(&written.name.text, written.name.span, diagram, Behaviour::Activity(activity))
        }
    }

    fn workflow_edge(&mut self, builder: &mut Builder, written: &syntax::WorkflowEdge) {
        let [from, to] = [&written.from, &written.to].map(|name| builder.node(name, undeclared(name)));
        let span: Span = written.from.span.to(written.to.span);
        let (source, target) = (&builder.activity.nodes[from], &builder.activity.nodes[to]);
        if matches!(source.kind, NodeKind::Stop | NodeKind::End) || matches!(target.kind, NodeKind::Start) {
            self.error(
                span,
                "no edge may lead to `start`, or leave `stop` or `end`",
                "for a loop, go back to a `merge`",
            );
        }
        if let Some(guard) = written.guard.as_ref().filter(|_| !matches!(source.kind, NodeKind::Decision)) {
            let help = format!("declare it: `decision {}`, or put a decision after it", written.from.text);
            self.error(guard.span, "a guard stands only on an edge that leaves a decision", help);
        }
        let shape = ElementKind::Flow { from: source.element, to: target.element };
        let id = format!("{} -> {}", written.from.text, written.to.text);
        let label = written.guard.as_ref().map_or("", |guard| &guard.label);
        let edge =
            builder.activity.add_edge(builder.diagram.add(Element::new(shape, id, label, span)), from, to);
        if let Some(guard) = &written.guard {
            builder.activity.edges[edge].guarded = true;
            builder.access(from, &guard.reads, Access::Read);
        }
    }
}
