//! Turns a `workflow` into a diagram and an activity graph.

use super::Checker;
use super::names::{Table, enter, keys};
use super::workflow_values::Typed;
use crate::source::{Span, closest};
use crate::syntax::{self, Control, Declaration, Name, WorkflowGuardKind};
use crate::workflow::*;

#[derive(Default)]
struct Builder {
    diagram: Diagram,
    activity: Activity,
    variables: Vec<Variable>,
    nodes: Table<NodeId>,
    variable_ids: Table<VariableId>,
    /// The guards of each decision, one for each edge that leaves it.
    guards: std::collections::BTreeMap<NodeId, Vec<(EdgeId, Guard)>>,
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

    /// Lets a node read what a condition does, before anything that it writes.
    fn read_by_condition(&mut self, node: NodeId, condition: &Expression) {
        for read in
            condition.variables().filter_map(|name| self.variable_ids.get(name)).map(|&id| Access::Read(id))
        {
            let accesses = &mut self.activity.nodes[node].accesses;
            if !accesses.contains(&read) {
                accesses.insert(0, read);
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
        let (mut builder, mut typed) = (Builder::default(), self.typed_variables(&written.variables));
        for syntax::WorkflowVariable { name, initial, .. } in &written.variables {
            if enter(&mut builder.variable_ids, &name.text, builder.variables.len()) {
                let variable = Variable::new(&name.text, name.span, false);
                builder.variables.push(Variable { starts_written: initial.is_some(), ..variable });
            }
        }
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
            self.action_contract(&mut builder, &mut typed, node, action);
        }
        for edge in &written.edges {
            self.workflow_edge(&mut builder, &mut typed, edge);
        }
        for (&node, guards) in &builder.guards {
            builder.activity.guard(node, guards, &mut typed.lowering);
        }
        builder.activity.slots = typed.lowering.slots;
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

    fn action_contract(
        &mut self,
        builder: &mut Builder,
        typed: &mut Typed,
        node: NodeId,
        action: &syntax::Action,
    ) {
        let [pre, post] =
            [(&action.pre, &[][..]), (&action.post, &action.writes)].map(|(clauses, written)| {
                let checked: Vec<_> = clauses
                    .iter()
                    .filter_map(|clause| self.workflow_condition(clause, typed, written))
                    .collect();
                checked.iter().for_each(|(condition, _)| builder.read_by_condition(node, condition));
                Test::all(checked.into_iter().map(|(_, test)| test))
            });
        let slots = action.writes.iter().flat_map(|name| {
            typed
                .lowering
                .slots_of(&name.text)
                .into_iter()
                .filter(|&slot| typed.lowering.slots[slot].name == name.text)
        });
        let node = &mut builder.activity.nodes[node];
        node.precondition.extend(Update::require(pre, Basis::Stated));
        node.updates.extend(typed.lowering.write(slots.collect(), post, Basis::Stated));
    }

    /// A guard, and its label on the diagram.
    fn workflow_guard(
        &mut self,
        builder: &mut Builder,
        typed: &mut Typed,
        node: NodeId,
        guard: &syntax::WorkflowGuard,
    ) -> (Guard, String) {
        let condition = match &guard.kind {
            WorkflowGuardKind::Else => return (Guard::Else, "else".to_owned()),
            WorkflowGuardKind::Label(name, reads)
                if reads.is_empty() && typed.types.contains_key(&name.text) =>
            {
                &syntax::Expr::name(name.clone())
            }
            WorkflowGuardKind::Label(name, reads) => {
                builder.access(node, reads, Access::Read);
                return (Guard::Free, name.text.clone());
            }
            WorkflowGuardKind::Condition(condition) => condition,
        };
        let Some((expression, _)) = self.workflow_condition(condition, typed, &[]) else {
            return (Guard::Free, String::new());
        };
        builder.read_by_condition(node, &expression);
        (Guard::Holds(expression), guard.text.clone())
    }

    fn workflow_edge(&mut self, builder: &mut Builder, typed: &mut Typed, written: &syntax::WorkflowEdge) {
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
        let read = written.guard.as_ref().map(|guard| self.workflow_guard(builder, typed, from, guard));
        let (guard, label) = read.unwrap_or((Guard::Free, String::new()));
        let edge =
            builder.activity.add_edge(builder.diagram.add(Element::new(shape, id, label, span)), from, to);
        builder.activity.edges[edge].guarded = written.guard.is_some();
        builder.guards.entry(from).or_default().push((edge, guard));
    }
}
