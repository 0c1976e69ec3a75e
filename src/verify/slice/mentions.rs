//! A visitor for the ids in each part of a model or a scenario. Slicing uses it to find dependencies and to
//! renumber.
//!
//! The macros take each type apart with a full pattern, so a field that is added but not listed here fails to
//! compile.

use bauml_lang::model::*;
use bauml_lang::source::Span;
use num_bigint::BigInt;
use num_rational::BigRational;

use crate::interpret::scenario::{
    self, Datum, Execution, Move, Object, ObjectId, Occurrence, Scenario, Snapshot,
};
use crate::runtime::stack::deep;

/// The lists of a [`Model`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Table {
    Enum,
    Class,
    Attribute,
    Association,
    Def,
    Constraint,
    Initially,
    Transition,
    Task,
    Event,
    Query,
    Variable,
}

/// One of the lists, and a position in it.
pub type Element = (Table, usize);

type Visit<'a> = &'a mut dyn FnMut(Table, &mut usize);

pub trait Mentions {
    fn each_id(&mut self, visit: Visit);

    fn mentions(&self) -> Vec<Element>
    where
        Self: Clone,
    {
        let mut elements = Vec::new();
        self.clone().each_id(&mut |table, id| elements.push((table, *id)));
        elements
    }
}

macro_rules! ids {
    ($($id:ident: $table:ident,)*) => {$(
        impl Mentions for $id {
            fn each_id(&mut self, visit: Visit) {
                visit(Table::$table, &mut self.0);
            }
        }
    )*};
}

macro_rules! leaves {
    ($($leaf:ty),*) => {$(
        impl Mentions for $leaf {
            fn each_id(&mut self, _: Visit) {}
        }
    )*};
}

macro_rules! structs {
    ($($($name:ident)::+ { $($field:ident),* })*) => {$(
        impl Mentions for $($name)::+ {
            fn each_id(&mut self, visit: Visit) {
                let Self { $($field),* } = self;
                $($field.each_id(visit);)*
            }
        }
    )*};
}

macro_rules! enums {
    ($($name:ident { $($variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* })*) => {$(
        impl Mentions for $name {
            fn each_id(&mut self, visit: Visit) {
                deep(|| match self {$(
                    Self::$variant $(($($item),*))? $({ $($field),* })? => {
                        $($($item.each_id(visit);)*)?
                        $($($field.each_id(visit);)*)?
                    }
                )*})
            }
        }
    )*};
}

ids! {
    EnumId: Enum,
    ClassId: Class,
    AttributeId: Attribute,
    AssociationId: Association,
    DefId: Def,
    ConstraintId: Constraint,
    TransitionId: Transition,
    TaskId: Task,
    EventId: Event,
    QueryId: Query,
    VariableId: Variable,
}

leaves!(bool, usize, u64, String, BigInt, BigRational, Span, ObjectId);
leaves!(CollectionKind, Moment, ClassTest, Loop, Op, Tag, LinkChange, QueryKind);

structs! {
    Enum { name, literals, span }
    Class { name, kind, is_abstract, overlapping, starts_empty, is_end, parents, children, attributes, span }
    Attribute { name, owner, ty, optional, key, default, span }
    Role { name, class, lower, upper, ordered, span }
    Association { name, roles, class, starts_empty, span }
    Def { name, owner, this, parameters, ty, body, recursive, span }
    Constraint { name, context, body, span }
    Transition { artifact, source, target, event, tag, this, guard, span }
    Task { name, parameters, result, pre, post, effects, writes, span }
    Effect { scope, action, slots, enters, leaves, span }
    Event { name, parameters, subjects, locals, nodes, edges, span }
    Node { name, kind, incoming, outgoing, span }
    Edge { from, to, guard, span }
    Query { name, kind, variables, from, steps, span }
    Script { event, cues, is_round }
    Step { next, matcher, without, span }
    Pattern { event, arguments, tag, span }
    Variable { name, ty, span }
    Expr { kind, ty, span }
    Check { id, goal, expects_reachable, span }

    Scenario { initial, events, bindings }
    Snapshot { objects, links }
    Object { id, classes, attributes }
    scenario::Link { association, ends, object }
    Occurrence { event, arguments, moves, arrives }
    Execution { node, arguments, result, created, attributes }
}

enums! {
    ClassKind { Plain, Artifact, State(artifact), Link(association), Singleton }
    Type {
        Boolean, Integer, Real, String, Date, Enum(id), Class(id), Collection(kind, element), Tuple(fields), Void, Any
    }
    Literal { Null, Boolean(a), Integer(a), Real(a), String(a), Date(a), Enum(id, position) }
    Navigation { ToEnd { association, from, to }, ToLinks { association, from }, FromLink { association, to } }
    ExprKind {
        Literal(literal),
        Variable(id),
        Attribute { object, attribute, moment },
        Navigate { object, navigation, moment },
        Call { object, def, arguments, moment },
        AllInstances { class, moment },
        Classify { object, test, class, moment },
        IsNew(object),
        Created { variable, class, body },
        Operation { op, operands },
        If { condition, then, otherwise },
        Let { variable, value, body },
        Collection { kind, items },
        Loop { iterator, source, variables, body },
        Iterate { source, variable, accumulator, initial, body },
        Tuple(fields),
        Field { tuple, name },
        After { script, inputs, body }
    }
    Cue { Branch(edge), Call { node, task, choices } }
    Opening { Argument(position), Result, Attribute(id) }
    Source { Input(position), Created(cue, variable) }
    Item { One(value), Range(first, last) }
    Slot { Class(id), Attribute(id), Association(id), Variable(id) }
    Binder { When(condition, value), Let(variable, value), ForAll(variable, source) }
    Action {
        Create { variable, class, ends },
        SetResult(value),
        SetAttribute { object, attribute, value },
        Link { object, navigation, change, targets },
        Enter { object, class, exactly },
        Leave { object, class },
        Delete { object, class }
    }
    NodeKind { Start, End(tag), Decision, Merge, Fork, Join, Call { task, arguments, keeps } }
    Guard { Open, When(condition), Else }
    Matcher { Condition(condition), On(patterns, condition) }
    Goal {
        Consistent, LiveClass(id), LiveAssociation(id), Applicable(event, node), Executable(event, node),
        Branch(event, edge), Transition(id), Query(id), Violates(id), Refused(event, obstacle), Halts(how)
    }
    Halting { State(id), Query(id), Decision(event, node), Effects(event, node) }
    Obstacle { Precondition(node, position), TransitionGuard(id), Constraint(id) }

    Datum { Plain(literal), Object(id) }
    Move { Branch(edge), Task(execution) }
}

impl<T: Mentions> Mentions for Vec<T> {
    fn each_id(&mut self, visit: Visit) {
        self.iter_mut().for_each(|item| item.each_id(visit));
    }
}

impl<T: Mentions> Mentions for Option<T> {
    fn each_id(&mut self, visit: Visit) {
        self.iter_mut().for_each(|item| item.each_id(visit));
    }
}

impl<T: Mentions> Mentions for Box<T> {
    fn each_id(&mut self, visit: Visit) {
        T::each_id(self, visit);
    }
}

impl<A: Mentions, B: Mentions> Mentions for (A, B) {
    fn each_id(&mut self, visit: Visit) {
        self.0.each_id(visit);
        self.1.each_id(visit);
    }
}

impl<A: Mentions, B: Mentions, C: Mentions> Mentions for (A, B, C) {
    fn each_id(&mut self, visit: Visit) {
        self.0.each_id(visit);
        self.1.each_id(visit);
        self.2.each_id(visit);
    }
}

/// Runs the code once for each list of a model, with the list's [`Table`] and the name of its field.
macro_rules! each_table {
    ($code:ident) => {
        $code!(Enum, enums);
        $code!(Class, classes);
        $code!(Attribute, attributes);
        $code!(Association, associations);
        $code!(Def, defs);
        $code!(Constraint, constraints);
        $code!(Initially, initially);
        $code!(Transition, transitions);
        $code!(Task, tasks);
        $code!(Event, events);
        $code!(Query, queries);
        $code!(Variable, variables);
    };
}
pub(super) use each_table;
