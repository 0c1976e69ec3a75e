//! The checked model: every name resolved, every expression typed, every postcondition read as effects.
//!
//! Elements refer to each other by id, and `model[id]` looks one up.

mod check;
mod class;
mod event;
mod expr;
mod finishing;
mod global;
mod query;
mod script;
pub mod snapshot;
mod spelling;
mod task;
mod terms;
mod unmodelled;

pub use check::*;
pub use class::*;
pub use event::*;
pub use expr::*;
pub use finishing::*;
pub use global::*;
pub use query::*;
pub use script::*;
pub use spelling::*;
pub use task::*;
pub use unmodelled::*;

use crate::workflow::{TemporalQuery, Workflow};

/// A model that has passed the checker, with all that it imports.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The name that it declares, if any.
    pub name: Option<String>,
    /// The enumeration types.
    pub enums: Vec<Enum>,
    /// The classes, including artifacts, their states and association classes.
    pub classes: Vec<Class>,
    /// The attributes of all classes.
    pub attributes: Vec<Attribute>,
    /// The associations, with or without a class.
    pub associations: Vec<Association>,
    /// The derived attributes and query operations.
    pub defs: Vec<Def>,
    /// The constants, the clock and the top-level `def`s. The model's expressions have their values in place.
    pub globals: Vec<Global>,
    /// The invariants.
    pub constraints: Vec<Constraint>,
    /// The conditions that an initial state must satisfy, besides being valid.
    pub initially: Vec<Expr>,
    /// If set, the only initial state. [`Model::start_in`] sets it.
    pub start: Option<std::sync::Arc<snapshot::Start>>,
    /// What that state has replaced. [`Model::declared_start`] reads it.
    pub replaced_start: Option<snapshot::DeclaredStart>,
    /// The lifecycle transitions of all artifacts.
    pub transitions: Vec<Transition>,
    /// The tasks that events call.
    pub tasks: Vec<Task>,
    /// The events, which are the only way in which a state changes.
    pub events: Vec<Event>,
    /// The `possible`, `never` and `always` queries.
    pub queries: Vec<Query>,
    /// Every variable that the model binds. Two binders share one only if they are copies of one expression.
    pub variables: Vec<Variable>,
    /// The generated checks and the queries, in the order of the report.
    pub checks: Vec<Check>,
    /// The workflows, written in the model or imported.
    pub workflows: Vec<Workflow>,
    /// The `ltl` and `ctl` queries.
    pub temporal: Vec<TemporalQuery>,
    /// The parts of imported class diagrams that the model could not express.
    pub unmodelled: Vec<Unmodelled>,
}

macro_rules! tables {
    ($($id:ident => $table:ident: $element:ty, $ids:ident;)*) => {$(
        #[doc = concat!("A position in [`Model::", stringify!($table), "`].")]
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $id(pub usize);

        impl std::ops::Index<$id> for Model {
            type Output = $element;
            fn index(&self, id: $id) -> &$element {
                &self.$table[id.0]
            }
        }

        impl std::ops::IndexMut<$id> for Model {
            fn index_mut(&mut self, id: $id) -> &mut $element {
                &mut self.$table[id.0]
            }
        }

        impl Model {
            #[doc = concat!("The ids of all [`Model::", stringify!($table), "`], in order.")]
            pub fn $ids(&self) -> impl Iterator<Item = $id> + Clone + use<> {
                (0..self.$table.len()).map($id)
            }
        }
    )*};
}

tables! {
    EnumId => enums: Enum, enum_ids;
    ClassId => classes: Class, class_ids;
    AttributeId => attributes: Attribute, attribute_ids;
    AssociationId => associations: Association, association_ids;
    DefId => defs: Def, def_ids;
    ConstraintId => constraints: Constraint, constraint_ids;
    TransitionId => transitions: Transition, transition_ids;
    TaskId => tasks: Task, task_ids;
    EventId => events: Event, event_ids;
    QueryId => queries: Query, query_ids;
    VariableId => variables: Variable, variable_ids;
}
