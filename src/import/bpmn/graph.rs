//! One workflow's processes, with every reference resolved and every call replaced by a copy.

use std::sync::Arc;

use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::{
    Access, Diagram, ElementId, Note, Slot, SlotId, Test, Unmodelled, Update, Updates, Variable, VariableId,
};
use indexmap::IndexSet;

use super::contacts::Contacts;
use super::repetition::Repetition;

pub type NodeId = usize;
pub type FlowId = usize;
pub type ScopeId = usize;
pub type InboxId = usize;

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub flows: Vec<Flow>,
    /// A scope comes after the one that holds it.
    pub scopes: Vec<Scope>,
    pub inboxes: Vec<Inbox>,
    pub diagram: Diagram,
    pub variables: Vec<Variable>,
    pub slots: Vec<Slot>,
    pub remarks: Remarks,
}

/// What the user is told about the reading.
#[derive(Default)]
pub struct Remarks {
    pub warnings: Vec<Diagnostic>,
    pub notes: Vec<Note>,
    pub unmodelled: Vec<Unmodelled>,
}

/// A process, or the body of a subprocess or call.
#[derive(Default)]
pub struct Scope {
    pub element: ElementId,
    /// The activity whose body it is.
    pub owner: Option<NodeId>,
    pub nodes: Vec<NodeId>,
    /// The alternative ways to start it. With none, all of `implicit_starts` get a token.
    pub starts: Vec<NodeId>,
    pub implicit_starts: Vec<NodeId>,
    pub event_subprocesses: Vec<NodeId>,
    /// What entering it does to its data.
    pub opening: Vec<Access>,
    /// For a process, the update by which each instance starts with any values.
    pub fresh: Option<Arc<Update>>,
    pub is_called: bool,
    /// Whether it is, or lies in, the copy of a called process.
    pub is_copy: bool,
    pub is_ad_hoc: bool,
    /// Whether its pool is marked as standing for several participants.
    pub is_multi_instance: bool,
    pub contacts: Contacts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    Start,
    End,
    Catch,
    Throw,
    Boundary,
    #[default]
    Activity,
    EventSubprocess,
    Exclusive,
    Parallel,
    Inclusive,
    EventBased,
}

#[derive(Default)]
pub struct Node {
    pub element: ElementId,
    pub scope: ScopeId,
    pub kind: Kind,
    pub incoming: Vec<FlowId>,
    pub outgoing: Vec<FlowId>,
    pub body: Option<ScopeId>,
    pub boundaries: Vec<NodeId>,
    /// The activity that a boundary event is attached to.
    pub host: Option<NodeId>,
    /// Whether a boundary event, or the start of an event subprocess, cancels what it watches.
    pub interrupts: bool,
    /// Whether a gateway or receive task starts its process, as a start event does.
    pub instantiates: bool,
    /// Whether it is among the `starts` of its scope.
    pub is_start: bool,
    /// An activity's `startQuantity` and `completionQuantity`, at least 1.
    pub quantities: (u32, u32),
    pub triggers: Vec<Trigger>,
    /// How often a non-interrupting event may fire in one activation, if there is a limit.
    pub most_firings: Option<u32>,
    pub work: Work,
    pub listeners: Listeners,
    pub repetition: Option<Repetition>,
    /// For a recursive call, the enclosing process that it starts again.
    pub calls_again: Option<ScopeId>,
    /// Whether it is a recursive call that can only lead to further ones.
    pub never_returns: bool,
    /// The events that may catch what it throws, be it a throwing event or an activity.
    pub catchers: Vec<NodeId>,
    /// Whether it throws a computed code, which may be none that its `catchers` know.
    pub may_pass_catchers: bool,
    /// The events that get the instance's own signal which it throws.
    pub signals: Vec<NodeId>,
    /// Whether it waits for such a signal.
    pub is_signalled: bool,
    /// Whether it happens only when something in the workflow throws it.
    pub only_thrown: bool,
    pub is_for_compensation: bool,
    /// The activity that compensates it, and the boundary event that leads there.
    pub compensation: Option<(NodeId, NodeId)>,
    /// The one activity that a compensation throw names.
    pub compensates: Option<NodeId>,
    /// Whether a compensation throw goes on without waiting for the handlers.
    pub skips_waiting: bool,
    pub terminates: Extent,
    pub sends: Vec<InboxId>,
    /// It needs a message from each, unless `hears_outside`.
    pub inboxes: Vec<InboxId>,
    /// Whether a message flow reaches it from a pool's border, or it has another trigger beside the message.
    pub hears_outside: bool,
    pub reads: Vec<VariableId>,
    pub writes: Vec<VariableId>,
    /// For each choice of its outputs, those of `writes` that it leaves out. With no choice listed, it writes all.
    pub omissions: Vec<Vec<VariableId>>,
    /// Carries a fault from the reads at an activity's start to the writes at its end.
    pub carrier: Option<VariableId>,
    pub contacts: Contacts,
    /// What it does to values when it starts, and when it ends.
    pub before: Updates,
    pub after: Updates,
    /// If it repeats, those apply in each round, and these once.
    pub before_rounds: Updates,
    pub after_rounds: Updates,
    /// The slots of the variables that each of its instances has for itself.
    pub locals: Vec<SlotId>,
    /// Set if some flow that leaves it has a test.
    pub gate: Option<Gate>,
    /// For a timer, a shorter one that starts with it and always cancels it.
    pub outrun_by: Option<NodeId>,
}

/// What the conditions of one node have in common. See [`bauml_lang::workflow::Branching`].
pub struct Gate {
    pub evaluation: Option<Arc<Update>>,
    /// For a wide split, the updates that note which conditions hold.
    pub noting: Updates,
    pub is_ordinary: Test,
    pub entangled: Option<[String; 2]>,
}

/// What a terminate event ends. The standard has only the first; engines add the others.
#[derive(Clone, Copy, Debug, Default)]
pub enum Extent {
    /// The process or subprocess that holds it.
    #[default]
    Scope,
    Process,
    /// Its process, and those that have called it.
    Callers,
}

/// What a node does that the diagram does not show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Work {
    #[default]
    Plain,
    /// A person does it, whom the engine lets report an error.
    Reporting,
    /// It runs code, which may throw any error.
    Code,
    /// It runs a process that is not at hand, which may throw any error or escalation.
    Unseen,
}

/// When an engine runs a listener's code at a node. That code may throw any error.
#[derive(Clone, Copy, Debug, Default)]
pub struct Listeners {
    pub at_start: bool,
    pub at_end: bool,
}

impl Listeners {
    pub fn any(self) -> bool {
        self.at_start || self.at_end
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trigger {
    /// A message, timer, condition or signal, which the world outside may cause at any time.
    Outside,
    /// A signal of this name that stays within its process instance.
    LocalSignal(String),
    Link,
    Terminate,
    Compensate,
    Raised(Raised),
}

/// What is thrown up to the nearest catcher.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Raised {
    pub kind: RaisedKind,
    /// The id of the error or escalation that the event names.
    pub reference: Option<String>,
    /// Whether the file declares that id. If not, engines take the id for the code.
    pub is_declared: bool,
    pub code: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RaisedKind {
    Error,
    Escalation,
    Cancel,
}

/// A sequence flow, or the jump from a link event to its target.
#[derive(Default)]
pub struct Flow {
    pub element: ElementId,
    pub from: NodeId,
    pub to: NodeId,
    pub is_conditional: bool,
    pub is_default: bool,
    /// That its condition holds. With `None` it is a free choice.
    pub test: Option<Test>,
    /// At a wide split, that its condition held when the split began.
    pub noted: Option<Test>,
    /// Whether it leads from an event-based gateway to a timer that never wins there.
    pub is_outrun: bool,
}

/// Where the messages for one receiver wait.
pub struct Inbox {
    /// The message flow on which they are drawn.
    pub element: ElementId,
    pub receiver: NodeId,
}

impl Node {
    pub fn throws(&self) -> bool {
        matches!(self.kind, Kind::End | Kind::Throw)
    }

    /// What a throwing event does beyond passing its token on and sending messages and signals.
    pub fn effects(&self) -> impl Iterator<Item = &Trigger> {
        let acts = |trigger: &&Trigger| {
            self.throws() && matches!(trigger, Trigger::Terminate | Trigger::Compensate | Trigger::Raised(_))
        };
        self.triggers.iter().filter(acts)
    }

    pub fn raises(&self) -> Option<&Raised> {
        match self.effects().next()? {
            Trigger::Raised(raised) => Some(raised),
            _ => None,
        }
    }

    pub fn has(&self, trigger: &Trigger) -> bool {
        self.triggers.contains(trigger)
    }

    pub fn waits_for_message(&self) -> bool {
        !self.inboxes.is_empty() && !self.hears_outside
    }

    /// Whether it is a boundary event that starts a token of its own beside its activity's.
    pub fn fires_beside(&self) -> bool {
        self.kind == Kind::Boundary && !self.interrupts && !self.has(&Trigger::Compensate)
    }

    /// Whether it is an event that leaves no token in its scope.
    pub fn ends_scope(&self) -> bool {
        self.has(&Trigger::Terminate)
            || self.raises().is_some_and(|raised| raised.kind != RaisedKind::Escalation)
    }
}

impl Graph {
    /// A scope and those around it, innermost first.
    pub fn enclosing(&self, scope: ScopeId) -> impl Iterator<Item = ScopeId> {
        std::iter::successors(Some(scope), |&scope| Some(self.nodes[self.scopes[scope].owner?].scope))
    }

    /// The event subprocess whose body a scope is.
    pub fn event_subprocess(&self, scope: ScopeId) -> Option<NodeId> {
        self.scopes[scope].owner.filter(|&owner| self.nodes[owner].kind == Kind::EventSubprocess)
    }

    /// Whether a node is one of the ways to start a process, as opposed to a subprocess.
    pub fn starts_process(&self, node: NodeId) -> bool {
        self.nodes[node].is_start && self.scopes[self.nodes[node].scope].owner.is_none()
    }

    /// The start events of a subprocess.
    pub fn starts_of(&self, subprocess: NodeId) -> impl Iterator<Item = NodeId> {
        self.nodes[subprocess].body.into_iter().flat_map(|body| self.scopes[body].starts.iter().copied())
    }

    /// Whether a scope is the body of an event subprocess that runs beside its parent.
    pub fn runs_beside(&self, scope: ScopeId) -> bool {
        self.event_subprocess(scope).is_some()
            && self.scopes[scope].starts.iter().all(|&start| !self.nodes[start].interrupts)
    }

    /// Whether a node compensates another: by an association, or as an event subprocess.
    pub fn is_compensation_handler(&self, node: NodeId) -> bool {
        self.nodes[node].is_for_compensation
            || self.starts_of(node).any(|start| self.nodes[start].has(&Trigger::Compensate))
    }

    /// Whether a node lies inside a subprocess that compensates another.
    pub fn is_compensating(&self, node: NodeId) -> bool {
        let mut owners = self.enclosing(self.nodes[node].scope).filter_map(|scope| self.scopes[scope].owner);
        owners.any(|owner| self.is_compensation_handler(owner))
    }

    /// The nodes of its scope from which a token can get to a node, and the node itself.
    pub fn predecessors(&self, node: NodeId) -> IndexSet<NodeId> {
        let (mut found, mut next) = (IndexSet::from([node]), 0);
        while let Some(&id) = found.get_index(next) {
            let node = &self.nodes[id];
            found.extend(node.incoming.iter().map(|&flow| self.flows[flow].from).chain(node.host));
            next += 1;
        }
        found
    }

    /// Such as "the end event `Done`".
    pub fn describe(&self, node: NodeId) -> String {
        self.diagram[self.nodes[node].element].phrase_with_noun()
    }
}
