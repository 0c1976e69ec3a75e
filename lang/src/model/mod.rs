//! The checked model: every name resolved, every expression typed, every postcondition read as effects.
//!
//! Elements refer to each other by id, and `model[id]` looks one up.

mod check;
mod class;
mod event;
mod expr;
mod query;
mod spelling;
mod task;
mod terms;
mod unmodelled;

pub use check::*;
pub use class::*;
pub use event::*;
pub use expr::*;
pub use query::*;
pub use spelling::*;
pub use task::*;
pub use unmodelled::*;

use crate::workflow::{TemporalQuery, Workflow};

#[derive(Clone, Debug, Default)]
pub struct Model {
    pub name: Option<String>,
    pub enums: Vec<Enum>,
    pub classes: Vec<Class>,
    pub attributes: Vec<Attribute>,
    pub associations: Vec<Association>,
    pub defs: Vec<Def>,
    pub constraints: Vec<Constraint>,
    pub initially: Vec<Expr>,
    pub transitions: Vec<Transition>,
    pub tasks: Vec<Task>,
    pub events: Vec<Event>,
    pub queries: Vec<Query>,
    /// Every variable that the model binds. Two binders share one only if they are copies of one expression.
    pub variables: Vec<Variable>,
    /// The generated checks and the queries, in the order of the report.
    pub checks: Vec<Check>,
    pub workflows: Vec<Workflow>,
    /// The `ltl` and `ctl` queries.
    pub temporal: Vec<TemporalQuery>,
    /// What an imported class diagram says beyond all this.
    pub unmodelled: Vec<Unmodelled>,
}

macro_rules! tables {
    ($($id:ident => $table:ident: $element:ty, $ids:ident;)*) => {$(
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
