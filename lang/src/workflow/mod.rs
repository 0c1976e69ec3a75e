//! Workflows: control flow with abstract data, whatever file it came from.
//!
//! A [`Workflow`] has two halves. Its [`Diagram`] is what the user drew; every finding names and
//! points at those elements. Its [`Behaviour`] is what it does, in one of two forms:
//!
//! - An [`Activity`] is a UML-style graph of actions and control nodes. The verifier turns it into a
//!   net under the token-flow semantics that the user chose.
//! - A [`Net`] is for a reader whose semantics does not fit that graph, such as BPMN's inclusive
//!   joins and boundary events or BPEL's links and handlers. The reader builds the net itself.
//!
//! Either way, the checks, traces, fault injection, queries and exports come with no more work.
//!
//! ```
//! use bauml_lang::source::Span;
//! use bauml_lang::workflow::*;
//!
//! let mut diagram = Diagram::default();
//! let ship = diagram.add(Element::new(ElementKind::Action, "task1", "Ship", Span::default()));
//! let mut net = Net::default();
//! let ready = net.add_place(Place::control(ship).marked(1));
//! net.add_transition(Transition::executing(ship).consumes([ready]));
//! net.proper_end = Condition::Drained;
//! let workflow = Workflow::new("Shipping", Span::default(), diagram, Behaviour::Net(net));
//! assert_eq!(workflow.diagram.labels()[ship], "Ship");
//! ```

mod activity;
mod diagram;
mod formula;
mod net;
mod shared;
mod unnamed;

pub use activity::*;
pub use diagram::*;
pub use formula::*;
pub use net::*;
pub use shared::Shared;

use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Workflow {
    /// The `W` in the ids of its checks. Unique in a model.
    pub name: String,
    pub span: Span,
    pub diagram: Diagram,
    pub variables: Vec<Variable>,
    pub behaviour: Behaviour,
    /// Readings that narrow the behaviour, such as "one instance at a time". The report shows them.
    pub notes: Vec<Note>,
    pub unmodelled: Vec<Unmodelled>,
}

impl Workflow {
    pub fn new(name: impl Into<String>, span: Span, diagram: Diagram, behaviour: Behaviour) -> Self {
        let (variables, notes, unmodelled) = Default::default();
        Self { name: name.into(), span, diagram, variables, behaviour, notes, unmodelled }
    }

    /// The names that its calls refer to.
    pub fn callees(&self) -> Vec<&str> {
        match &self.behaviour {
            Behaviour::Activity(activity) => activity.callees(),
            Behaviour::Net(_) | Behaviour::NetFile(_) => Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Behaviour {
    Activity(Activity),
    /// A net that a reader built from a richer notation. It gets every check.
    Net(Net),
    /// A net that the user wrote as a net. It gets classical soundness, which leaves out `safe`.
    NetFile(Net),
}

/// Position in [`Workflow::variables`].
pub type VariableId = usize;

#[derive(Clone, Debug)]
pub struct Variable {
    /// Unique in the workflow; [`unique_labels`] makes it so.
    pub name: String,
    pub span: Span,
    /// A reader's own bookkeeping, which gets no check and is never shown. An action that takes
    /// several transitions carries a fault from its reads to its writes through such a variable.
    pub hidden: bool,
    /// For a hidden variable that is one part of a message, the message. Its check covers its parts.
    pub part_of: Option<VariableId>,
}

impl Variable {
    pub fn new(name: impl Into<String>, span: Span, hidden: bool) -> Self {
        Self { name: name.into(), span, hidden, part_of: None }
    }
}

/// What a step does to a variable. A step's accesses apply in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read(VariableId),
    /// Faulty if the step's token is, or a value that the step has read so far.
    Write(VariableId),
    /// Makes it unwritten and healthy again, as on entering its scope.
    Forget(VariableId),
}

impl Access {
    pub fn variable(self) -> VariableId {
        let (Self::Read(variable) | Self::Write(variable) | Self::Forget(variable)) = self;
        variable
    }

    /// The same access to the variable that `numbers` has in its place.
    #[must_use]
    pub fn renumbered(mut self, numbers: &[VariableId]) -> Self {
        let (Self::Read(variable) | Self::Write(variable) | Self::Forget(variable)) = &mut self;
        *variable = numbers[*variable];
        self
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub span: Span,
    pub message: String,
}

/// An element that the reader does not understand. The reader puts a plain step in its place, and
/// the verifier warns at its line and reports the checks that it could affect as unknown.
#[derive(Clone, Debug)]
pub struct Unmodelled {
    pub span: Span,
    /// A noun phrase, such as "the complex gateway `Vote`".
    pub what: String,
    pub affects: Affects,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Affects {
    /// It passes control on like any action, but may touch variables: `initialised` and queries on data.
    Data,
    Everything,
}
