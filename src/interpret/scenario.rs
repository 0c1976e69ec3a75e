//! A run as plain data: the starting state and every choice made after it.
//!
//! The translation decodes a solver's instance into a [`Scenario`], and the interpreter replays it.
//! They share these types and nothing else.

pub use bauml_lang::model::snapshot::{Link, Object, ObjectId, Snapshot};
use bauml_lang::model::{AttributeId, EdgeId, EventId, Literal, NodeId, VariableId};

/// What an attribute, an argument or a result can be.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Datum {
    Plain(Literal),
    Object(ObjectId),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Scenario {
    pub initial: Snapshot,
    pub events: Vec<Occurrence>,
    /// The values of the query's variables, if the run is meant to match one.
    pub bindings: Vec<(VariableId, Datum)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Occurrence {
    pub event: EventId,
    pub arguments: Vec<Datum>,
    /// Tasks and decisions in the order of execution. Tokens pass other nodes by themselves.
    pub moves: Vec<Move>,
    /// Set on the last event of an `applicable:` witness, which does not commit: the task at which
    /// control arrives after the moves, and its arguments.
    pub arrives: Option<(NodeId, Vec<Datum>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Move {
    /// A decision takes this edge.
    Branch(EdgeId),
    Task(Execution),
}

/// The choices for one execution of a task. One is ignored if the model determines that value itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Execution {
    pub node: NodeId,
    /// The values of the `_` arguments, by position.
    pub arguments: Vec<(usize, Datum)>,
    /// The result, if no effect sets it.
    pub result: Option<Datum>,
    /// The identity of the object that each creating effect makes, by its position among the task's effects.
    pub created: Vec<(usize, ObjectId)>,
    /// The attributes that nothing determines, of objects that enter a class.
    pub attributes: Vec<(ObjectId, AttributeId, Literal)>,
}

impl Execution {
    /// The `_` arguments in their positions, with `null` for the others.
    pub fn argument_list(&self) -> Vec<Datum> {
        let mut list = Vec::new();
        for (position, datum) in &self.arguments {
            list.resize(list.len().max(position + 1), Datum::Plain(Literal::Null));
            list[*position] = datum.clone();
        }
        list
    }
}
