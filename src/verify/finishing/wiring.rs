//! Builds the activities of the events that are added to a model in order to ask questions about it.

use bauml_lang::model::*;
use bauml_lang::source::Span;

/// Adds a node with no edges.
pub fn add_node(event: &mut Event, name: &str, kind: NodeKind, span: Span) -> NodeId {
    if let NodeKind::Call { keeps: Some(local), .. } = kind {
        event.locals.push(local);
    }
    event.nodes.push(Node { name: name.into(), kind, incoming: Vec::new(), outgoing: Vec::new(), span });
    event.nodes.len() - 1
}

pub fn add_edge(event: &mut Event, from: NodeId, to: NodeId, guard: Guard) {
    event.nodes[from].outgoing.push(event.edges.len());
    event.nodes[to].incoming.push(event.edges.len());
    event.edges.push(Edge { from, to, guard, span: event.nodes[from].span });
}

/// Adds a *probe* after a node: a task that is applicable where `pre` holds, and can never execute. So the event
/// commits in no new way, and `applicable:` of the probe asks whether control gets there with `pre` true.
pub fn add_probe(model: &mut Model, event: EventId, after: NodeId, guard: Guard, pre: Option<Expr>) -> Goal {
    let (task, span) = (TaskId(model.tasks.len()), model[event].nodes[after].span);
    let (parameters, effects, writes) = Default::default();
    let (pre, post) = (Vec::from_iter(pre), vec![Expr::boolean(false, span)]);
    model.tasks.push(Task {
        name: "probe".into(),
        parameters,
        result: None,
        pre,
        post,
        effects,
        writes,
        span,
    });
    // The task sees the event's parameters under their own names.
    let parameters = if model[task].pre.is_empty() { Vec::new() } else { model[event].parameters.clone() };
    let arguments = parameters.iter().map(|&parameter| Some(model.variable(parameter, span))).collect();
    model[task].parameters = parameters;
    let activity = &mut model[event];
    let probe = add_node(activity, "probe", NodeKind::Call { task, arguments, keeps: None }, span);
    let end = add_node(activity, "success", NodeKind::End(Tag::Success), span);
    add_edge(activity, after, probe, guard);
    add_edge(activity, probe, end, Guard::Open);
    Goal::Applicable(event, probe)
}

/// A new event, whose activity grows at its end.
pub struct Wiring {
    pub event: Event,
    pub last: NodeId,
}

impl Wiring {
    pub fn new(name: &str) -> Wiring {
        let (parameters, subjects, locals, nodes, edges, span) = Default::default();
        let mut event = Event { name: name.into(), parameters, subjects, locals, nodes, edges, span };
        Wiring { last: add_node(&mut event, "start", NodeKind::Start, span), event }
    }

    /// Adds a call that control may take or skip.
    pub fn perhaps(&mut self, name: &str, call: NodeKind) {
        let [decision, call, merge] = [NodeKind::Decision, call, NodeKind::Merge]
            .map(|kind| add_node(&mut self.event, name, kind, Span::default()));
        for (from, to) in [(self.last, decision), (decision, merge), (decision, call), (call, merge)] {
            add_edge(&mut self.event, from, to, Guard::Open);
        }
        self.last = merge;
    }

    /// The event, which comes to its end only where the condition is true.
    pub fn end_if(mut self, condition: Expr) -> Event {
        let [decision, end] = [NodeKind::Decision, NodeKind::End(Tag::Success)]
            .map(|kind| add_node(&mut self.event, "end", kind, Span::default()));
        add_edge(&mut self.event, self.last, decision, Guard::Open);
        add_edge(&mut self.event, decision, end, Guard::When(condition));
        self.event
    }
}
