//! Builds the graph of an event's activity, and types its calls and guards.

use super::Checker;
use super::names::{Table, enter, keys};
use super::ocl::Scope;
use crate::index::Kind;
use crate::model::*;
use crate::source::Span;
use crate::syntax::{self, Control, Name};

const FIXED: [(&str, NodeKind); 3] = [
    ("start", NodeKind::Start),
    ("success", NodeKind::End(Tag::Success)),
    ("fail", NodeKind::End(Tag::Fail)),
];

fn fixed(name: &Name) -> Option<NodeKind> {
    FIXED.into_iter().find(|(word, _)| name.text == *word).map(|(_, kind)| kind)
}

fn add_node(event: &mut Event, ids: &mut Table<NodeId>, name: &str, kind: NodeKind, span: Span) -> bool {
    let is_new = enter(ids, name, event.nodes.len());
    event.nodes.extend(is_new.then(|| Node {
        name: name.into(),
        kind,
        incoming: Vec::new(),
        outgoing: Vec::new(),
        span,
    }));
    is_new
}

impl Checker<'_> {
    pub(super) fn activity(&mut self, event: &mut Event, written: &syntax::Event) {
        let mut ids = Table::new();
        add_node(event, &mut ids, "start", NodeKind::Start, written.name.span);
        let mentions = || {
            written
                .flows
                .iter()
                .flat_map(|flow| [&flow.first].into_iter().chain(flow.rest.iter().map(|(_, node)| node)))
        };
        let calls = || mentions().filter_map(|node| Some((node, node.call.as_ref()?)));
        for (_, call) in calls() {
            self.declare_local(event, call);
        }
        self.scope = Scope::of(&event.parameters).with(&event.locals);

        for (control, name) in &written.controls {
            let kind = match control {
                Control::Decision => NodeKind::Decision,
                Control::Merge => NodeKind::Merge,
                Control::Fork => NodeKind::Fork,
                Control::Join => NodeKind::Join,
            };
            if fixed(name).is_some() || !add_node(event, &mut ids, &name.text, kind, name.span) {
                self.repeated("node", name);
            }
        }
        for (syntax::Node { name, span, .. }, call) in calls() {
            // A call with an error still gets a node, so that later mentions of its name cause no further
            // errors.
            let kind = self.call(event, call).unwrap_or(NodeKind::Merge);
            if fixed(name).is_some() || !add_node(event, &mut ids, &name.text, kind, *span) {
                let help = format!(
                    "mention it again by its bare name, or label a new node: `again: {}(…)`",
                    call.task.text
                );
                self.error(name.span, format!("there is already a node `{}` in this event", name.text), help);
            }
        }
        for node in mentions() {
            fixed(&node.name).map(|kind| add_node(event, &mut ids, &node.name.text, kind, node.span));
        }

        for flow in &written.flows {
            let mut from = (self.node(&ids, &flow.first), flow.first.span);
            for (guard, node) in &flow.rest {
                let to = (self.node(&ids, node), node.span);
                let span = guard.as_ref().map_or(from.1, |guard| guard.span).to(to.1);
                let guard = match guard {
                    None => Some(Guard::Open),
                    Some(syntax::Guard { condition: None, .. }) => Some(Guard::Else),
                    Some(syntax::Guard { condition: Some(condition), .. }) => {
                        self.condition(condition).map(Guard::When)
                    }
                };
                if let (Some(from), Some(to), Some(guard)) = (from.0, to.0, guard) {
                    event.nodes[from].outgoing.push(event.edges.len());
                    event.nodes[to].incoming.push(event.edges.len());
                    event.edges.push(Edge { from, to, guard, span });
                }
                from = to;
            }
        }
    }

    fn node(&mut self, ids: &Table<NodeId>, written: &syntax::Node) -> Option<NodeId> {
        let name = &written.name.text;
        ids.get(name).copied().or_else(|| {
            let help = if self.names.tasks.contains_key(name) {
                format!("call the task with its arguments: `{name}(…)`")
            } else {
                let advice = "declare it as a `decision`, `merge`, `fork` or `join`; an event ends in `success` or `fail`";
                self.suggest(name, keys(ids).chain(["success", "fail"]), advice)
            };
            self.unknown(&written.name, format!("there is no node `{name}` in this event"), help)
        })
    }

    fn local(&self, variables: &[VariableId], name: &Name) -> Option<VariableId> {
        variables.iter().copied().find(|&variable| self.model[variable].name == name.text)
    }

    fn declare_local(&mut self, event: &mut Event, call: &syntax::Call) {
        let Some(name) = &call.keeps else { return };
        let task = self.names.tasks.get(&call.task.text).map(|&task| &self.model[task]);
        let ty = task.and_then(|task| task.result).map_or(Type::Void, |result| self.model[result].ty.clone());
        if task.is_some_and(|task| task.result.is_none()) {
            self.error(
                name.span,
                format!("`{}` has no result to keep", call.task.text),
                "give the task a result type",
            );
        }
        if self.local(&event.parameters, name).is_some() {
            self.error(
                name.span,
                format!("`{}` is a parameter of the event, and cannot be set", name.text),
                "choose another name",
            );
        } else if let Some(local) = self.local(&event.locals, name) {
            self.refer(name, Kind::Variable, self.model[local].span);
            self.model[local].ty =
                self.common(&self.model[local].ty.clone(), &ty, name.span).unwrap_or(Type::Void);
        } else {
            event.locals.push(self.model.add_variable(&name.text, ty, name.span));
        }
    }

    fn call(&mut self, event: &Event, call: &syntax::Call) -> Option<NodeKind> {
        let task = self.find("task", &call.task, |names| &names.tasks)?;
        let parameters = self.model[task].parameters.clone();
        self.arity_of(&call.task, parameters.len(), call.arguments.iter().map(Option::as_ref))?;
        let arguments = self.all(call.arguments.iter().zip(parameters), |this, (argument, parameter)| {
            let Some(argument) = argument else { return Some(None) };
            let (value, wanted) = (this.expr(argument)?, this.model[parameter].ty.clone());
            // An object of a related class is accepted here, since its class is tested when the task is
            // called.
            let may_fit = wanted.class().is_some() && this.comparable(&value.ty, &wanted);
            if may_fit { Some(Some(value)) } else { this.coerce(value, &wanted).map(Some) }
        })?;
        let keeps = call.keeps.as_ref().and_then(|name| self.local(&event.locals, name));
        Some(NodeKind::Call { task, arguments, keeps })
    }
}
