//! A process as a tree of activities, with its variables, links and requests resolved.

use ahash::AHashMap;
use bauml_lang::workflow::{
    Access, Condition, Diagram, ElementId, Expression, Narrowing, Note, Unmodelled, Variable, VariableId,
};

pub type ActivityId = usize;
pub type LinkId = usize;
pub type RequestId = usize;
/// A partner link, an operation and correlation sets: all that tells whom a message is for.
pub type ChannelId = usize;

#[derive(Default)]
pub struct Process {
    /// An activity comes after those inside it, so the last is the process's own scope.
    pub activities: Vec<Activity>,
    pub links: Vec<Link>,
    pub requests: Vec<Request>,
    /// For each channel, how many elements receive on it.
    pub receivers: Vec<usize>,
    /// Whether it follows BPEL4WS 1.1 where the versions differ.
    pub is_legacy: bool,
    /// Whether some activity creates the instance.
    pub has_start: bool,
    pub diagram: Diagram,
    pub variables: Vec<Variable>,
    /// What expressions call each declared variable. Two of one name get different ones.
    pub paths: AHashMap<VariableId, String>,
    /// The paths of the variables that have a type of whole numbers.
    pub whole: Vec<String>,
    /// The type of each variable that declares one which XPath knows, by its path.
    pub types: AHashMap<String, Type>,
    /// Whether some paths may begin with the element of their part while others begin inside it.
    pub mixes_paths: bool,
    pub notes: Vec<Note>,
    pub narrowings: Vec<Narrowing>,
    pub unmodelled: Vec<Unmodelled>,
}

/// What XPath takes a value for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Type {
    Boolean,
    Number,
    Text,
    Node,
}

/// What an engine's extension may write, besides the accesses that the standard gives its activity.
#[derive(Default)]
pub enum Undeclared {
    #[default]
    Nothing,
    Paths(Vec<String>),
    Anything,
}

pub struct Activity {
    /// Where control enters it in the diagram.
    pub element: ElementId,
    /// Where control leaves it in the diagram.
    pub exit: ElementId,
    pub kind: Kind,
    pub links: Linkage,
}

#[derive(Default)]
pub struct Linkage {
    pub targets: Vec<LinkId>,
    /// Over link ids in place of places, where marked means true. `None` if it is opaque.
    pub join: Option<Condition>,
    pub suppresses_join_failure: bool,
    pub sources: Vec<(LinkId, Guard)>,
    /// The links that leave it or an activity inside it: those that turn false if it is skipped.
    pub leaving: Vec<LinkId>,
}

pub enum Kind {
    Basic(Basic),
    Sequence(Vec<ActivityId>),
    Flow {
        links: Vec<LinkId>,
        branches: Vec<ActivityId>,
    },
    /// An `if`, `switch` or `pick`.
    Choice {
        branches: Vec<Branch>,
        is_pick: bool,
    },
    Loop(Loop),
    Scope(Box<Scope>),
}

#[derive(Default)]
pub struct Basic {
    pub accesses: Vec<Access>,
    pub effect: Effect,
    pub undeclared: Undeclared,
    /// The standard faults that its data may cause. Each is raised only where a handler names it.
    pub risks: &'static [&'static str],
    /// The one of them that is so likely that a `catchAll` is taken to expect it too.
    pub likely_risk: Option<&'static str>,
}

/// One operation of an `assign`.
#[derive(Default)]
pub struct Copy {
    pub accesses: Vec<Access>,
    /// It is skipped unless all these variables are written.
    pub needs: Vec<VariableId>,
    /// What happens in its place if they are not.
    pub otherwise: Vec<Access>,
    /// Whether it is skipped when its source selects nothing, which depends on data.
    pub may_miss: bool,
    /// Its source and target, if it copies one whole variable to another.
    pub message: Option<(VariableId, VariableId)>,
    pub assignment: Option<Assignment>,
    pub undeclared: Undeclared,
}

/// What a copy does to values.
#[derive(Clone)]
pub struct Assignment {
    /// The path that it writes. If that is not plain, the variable or part that it writes into.
    pub target: String,
    /// `None` if the target may get any value.
    pub source: Option<Expression>,
}

#[derive(Default)]
pub enum Effect {
    #[default]
    None,
    Assign(Vec<Copy>),
    Receive(Inbound),
    Reply(Option<RequestId>),
    Invoke,
    Throw(Fault),
    Rethrow,
    Exit,
    /// The scope that it names, or else all.
    Compensate(Option<String>),
}

#[derive(Clone, Copy, Default)]
pub struct Inbound {
    pub request: Option<RequestId>,
    pub channel: Option<ChannelId>,
    pub creates_instance: bool,
}

/// A branch of a choice, or an event handler.
pub struct Branch {
    /// The flow or event that leads into it.
    pub element: ElementId,
    /// What its condition or alarm reads.
    pub reads: Vec<Access>,
    pub writes: Vec<Access>,
    pub undeclared: Undeclared,
    pub inbound: Option<Inbound>,
    /// That of a case of an `if` or `switch`.
    pub condition: Option<Expression>,
    /// False if constant conditions rule it out.
    pub is_possible: bool,
    /// Whether an event handler can fire again.
    pub repeats: bool,
    /// Whether it is a second instance of the event handler before it.
    pub is_second_instance: bool,
    pub body: Option<ActivityId>,
}

pub struct Loop {
    pub first: Guard,
    pub again: Guard,
    pub round: Round,
    /// A second instance of its body, which runs after the first or, if it is parallel, beside it.
    pub second: Option<Round>,
    pub is_parallel: bool,
    /// Only a `forEach` has it.
    pub counting: Option<Box<Counting>>,
}

/// How a `forEach` counts its rounds. It does so in variables of its own, since its body may change the counter and what
/// the bounds read.
pub struct Counting {
    /// These set the number of the round, and that of the last.
    pub start: [Assignment; 2],
    pub next: Assignment,
    /// That the number of the round is within the bounds.
    pub is_due: Expression,
    /// Whether a completion condition may end it after a number of rounds that is not known.
    pub may_end_early: bool,
}

impl Counting {
    pub fn has_known_bounds(&self) -> bool {
        let mut parts = self.start.iter().flat_map(|bound| &bound.source).flat_map(Expression::all_parts);
        !parts.any(|part| matches!(part, Expression::Opaque(_) | Expression::Count(_)))
    }

    /// Gives the counter with this path the number of the round.
    pub fn setting(&self, counter: &str) -> Assignment {
        Assignment {
            target: counter.to_owned(),
            source: Some(Expression::Variable(self.next.target.clone())),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Round {
    pub counter: Option<VariableId>,
    pub body: ActivityId,
}

/// A condition: a constant, a test of values, or a free choice.
#[derive(Clone, Default)]
pub struct Guard {
    pub value: Option<bool>,
    pub condition: Option<Expression>,
    pub reads: Vec<Access>,
}

#[derive(Default)]
pub struct Scope {
    pub name: String,
    pub opening: Vec<Access>,
    /// The variables that are declared with a value.
    pub first_values: Vec<Assignment>,
    pub body: ActivityId,
    pub events: Vec<Branch>,
    pub catches: Vec<Catch>,
    pub compensation: Option<ActivityId>,
    pub termination: Option<ActivityId>,
    /// The scopes directly inside its body and event handlers, in an order in which they can run.
    pub children: Vec<ActivityId>,
    /// For each child that can be compensated, those that must be before it. `None` if they form a sequence.
    pub dependants: Option<AHashMap<ActivityId, Vec<ActivityId>>>,
    pub exits_on_standard_fault: bool,
    pub is_isolated: bool,
}

pub struct Catch {
    pub element: ElementId,
    /// With neither name nor data, it catches all.
    pub fault: Fault,
    pub writes: Vec<Access>,
    pub body: ActivityId,
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Fault {
    pub name: Option<FaultName>,
    pub data: Option<DataType>,
    /// Whether a `throw` raised it, so that it may leave the process.
    pub is_deliberate: bool,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct FaultName {
    /// Empty for the standard's own faults, whichever version's namespace they are in.
    pub namespace: String,
    pub local: String,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum DataType {
    Message(String),
    Element(String),
    Unknown,
}

pub struct Link {
    /// Hidden. It carries a fault from the source to the target.
    pub variable: VariableId,
    pub element: ElementId,
}

/// The operation of a partner link, in one message exchange.
#[derive(Default)]
pub struct Request {
    pub operation: String,
    pub has_reply: bool,
    /// The first element that receives it.
    pub receiver: Option<ElementId>,
    /// The activities by whose end it must be answered, if its exchange or partner link goes out of scope there.
    pub due_after: Vec<ActivityId>,
    /// Whether it comes with different correlation sets, which in version 1.1 makes different requests.
    pub is_told_apart: bool,
}

impl Guard {
    pub const fn constant(value: bool) -> Self {
        Self { value: Some(value), condition: None, reads: Vec::new() }
    }

    pub fn may_be(&self, value: bool) -> bool {
        self.value != Some(!value)
    }
}

impl Fault {
    pub fn standard(local: &str) -> Self {
        Self {
            name: Some(FaultName { namespace: String::new(), local: local.to_owned() }),
            ..Self::default()
        }
    }

    pub fn standard_name(&self) -> Option<&str> {
        self.name.as_ref().filter(|name| name.namespace.is_empty()).map(|name| name.local.as_str())
    }
}

impl Process {
    pub fn scope(&self, id: ActivityId) -> Option<&Scope> {
        match &self.activities[id].kind {
            Kind::Scope(scope) => Some(scope),
            _ => None,
        }
    }
}

impl Activity {
    /// All that it does to variables itself, apart from the copies of an `assign`.
    pub fn access_lists(&mut self) -> Vec<&mut Vec<Access>> {
        let mut lists: Vec<_> = self.links.sources.iter_mut().map(|(_, guard)| &mut guard.reads).collect();
        let branches = match &mut self.kind {
            Kind::Sequence(_) | Kind::Flow { .. } => None,
            Kind::Choice { branches, .. } => Some(branches),
            Kind::Basic(basic) => {
                lists.push(&mut basic.accesses);
                None
            }
            Kind::Loop(repeated) => {
                lists.extend([&mut repeated.first.reads, &mut repeated.again.reads]);
                None
            }
            Kind::Scope(scope) => {
                lists.push(&mut scope.opening);
                lists.extend(scope.catches.iter_mut().map(|catch| &mut catch.writes));
                Some(&mut scope.events)
            }
        };
        lists.extend(
            branches.into_iter().flatten().flat_map(|branch| [&mut branch.reads, &mut branch.writes]),
        );
        lists
    }
}

impl Kind {
    /// The activities directly inside it.
    pub fn parts(&self) -> Vec<ActivityId> {
        match self {
            Self::Basic(_) => Vec::new(),
            Self::Sequence(parts) | Self::Flow { branches: parts, .. } => parts.clone(),
            Self::Choice { branches, .. } => branches.iter().filter_map(|branch| branch.body).collect(),
            Self::Loop(repeated) => {
                [repeated.round].iter().chain(&repeated.second).map(|round| round.body).collect()
            }
            Self::Scope(scope) => {
                let events = scope.events.iter().filter_map(|event| event.body);
                let handlers = scope.catches.iter().map(|catch| catch.body).chain(scope.compensation);
                [scope.body].into_iter().chain(events).chain(handlers).chain(scope.termination).collect()
            }
        }
    }
}
