//! Workflows: control flow with data, whatever file it came from.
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
pub mod drawing;
mod expression;
mod formula;
mod guards;
mod lowering;
mod net;
mod shared;
mod unnamed;
mod values;

pub use activity::*;
pub use diagram::*;
pub use expression::{Expression, Operator};
pub use formula::*;
pub use guards::Guard;
pub use lowering::{Branching, Lowering, Nulls, Spoken, names_in, typed_by};
pub use net::*;
pub use shared::Shared;
pub use values::*;

use crate::source::Span;

/// One process: its drawing, its variables and its behaviour.
#[derive(Clone, Debug)]
pub struct Workflow {
    /// The `W` in the ids of its checks. Unique in a model.
    pub name: String,
    /// Where it is declared.
    pub span: Span,
    /// The elements that the user drew.
    pub diagram: Diagram,
    /// What its steps read and write. The values that conditions depend on are in its behaviour's slots.
    pub variables: Vec<Variable>,
    /// How control moves through it.
    pub behaviour: Behaviour,
    /// Assumptions that the reader made, such as "one instance at a time". The report shows them.
    pub notes: Vec<Note>,
    /// The elements that the reader does not understand.
    pub unmodelled: Vec<Unmodelled>,
}

impl Workflow {
    /// A workflow with no variables, notes or unmodelled elements.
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

/// What a workflow does.
#[derive(Clone, Debug)]
pub enum Behaviour {
    /// An activity graph, which the verifier translates to a net.
    Activity(Activity),
    /// A net that a reader built from a richer notation. It gets every check.
    Net(Net),
    /// A net that the user wrote as a net. It gets classical soundness, which leaves out `safe`.
    NetFile(Net),
}

/// Position in [`Workflow::variables`].
pub type VariableId = usize;

/// A piece of data, which can be unwritten, written or faulty. Its value, if it matters, is in a [`Slot`].
#[derive(Clone, Debug)]
pub struct Variable {
    /// Unique in the workflow; [`unique_labels`] makes it so.
    pub name: String,
    /// Where it is declared.
    pub span: Span,
    /// A reader's own bookkeeping, which gets no check and is never shown. An action that takes
    /// several transitions carries a fault from its reads to its writes through such a variable.
    pub hidden: bool,
    /// For a hidden variable that is one part of a message, the message. Its check covers its parts.
    pub part_of: Option<VariableId>,
    /// Whether it is declared with a first value, and so starts written.
    pub starts_written: bool,
}

impl Variable {
    /// A variable that is no part of a message.
    pub fn new(name: impl Into<String>, span: Span, hidden: bool) -> Self {
        Self { name: name.into(), span, hidden, part_of: None, starts_written: false }
    }
}

/// What a step does to a variable. A step's accesses apply in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Reads the variable.
    Read(VariableId),
    /// Writes the variable. It becomes faulty if the step's token is, or a value that the step has read so
    /// far.
    Write(VariableId),
    /// Makes it unwritten and healthy again, as on entering its scope.
    Forget(VariableId),
}

impl Access {
    /// The variable that is accessed.
    pub fn variable(self) -> VariableId {
        let (Self::Read(variable) | Self::Write(variable) | Self::Forget(variable)) = self;
        variable
    }

    /// The same kind of access, with its variable `v` replaced by `numbers[v]`.
    #[must_use]
    pub fn renumbered(mut self, numbers: &[VariableId]) -> Self {
        let (Self::Read(variable) | Self::Write(variable) | Self::Forget(variable)) = &mut self;
        *variable = numbers[*variable];
        self
    }
}

/// An assumption that a reader made about a workflow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    /// The element that it is about.
    pub span: Span,
    /// The assumption, in words for the user.
    pub message: String,
}

/// An element that the reader does not understand. The reader puts a plain step in its place, and
/// the verifier warns at its line and reports the checks that it could affect as unknown.
#[derive(Clone, Debug)]
pub struct Unmodelled {
    /// Where it is in the file.
    pub span: Span,
    /// A noun phrase, such as "the complex gateway `Vote`".
    pub what: String,
    /// The checks that it could change.
    pub affects: Affects,
}

/// The checks that an [`Unmodelled`] element could change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Affects {
    /// Only `initialised` and queries on data: it passes control on like any action, but may touch variables.
    Data,
    /// Every check of its workflow.
    Everything,
}
