//! The choices that an event makes: arguments, free results and attributes, and new objects.
//!
//! Only one event happens at a time, and only one path through it. So all of them share the same few
//! base functions, numbered along the path, which keeps the solver's terms few.

use std::collections::BTreeMap;

use bauml_lang::model::{AttributeId, NodeId};

use crate::solver::datalog::{Sort, SortId};
use crate::translate::Translation;
use crate::translate::logic::{Definition, Term, Var};
use crate::translate::state::fluents::Fluent;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Supply {
    Value(Sort),
    NewObject(SortId),
    /// A value for each object that enters the attribute's class.
    Attribute(AttributeId),
}

/// How much of each supply a path has used, and the clocks that tell its uses apart.
#[derive(Clone)]
pub struct Counters {
    pub clocks: Vec<Var>,
    used: BTreeMap<Supply, usize>,
}

impl Counters {
    pub fn new(clocks: &[Var]) -> Counters {
        Counters { clocks: clocks.to_vec(), used: BTreeMap::new() }
    }

    /// Counts as used what the other path has used.
    pub fn join(&mut self, other: &Counters) {
        for (&supply, &count) in &other.used {
            let own = self.used.entry(supply).or_default();
            *own = count.max(*own);
        }
    }
}

#[derive(Clone)]
pub struct Input {
    /// It has no predicate for a new object.
    pub function: Definition,
    pub term: Term,
}

/// Where an instance holds the choices of one task.
#[derive(Clone, Default)]
pub struct Choices {
    pub node: NodeId,
    pub arguments: Vec<(usize, Input)>,
    pub result: Option<Input>,
    /// By the position of the effect.
    pub created: Vec<(usize, Input)>,
    pub attributes: Vec<(AttributeId, Input)>,
}

impl Translation<'_> {
    pub(crate) fn input(&mut self, counters: &mut Counters, supply: Supply) -> Input {
        let used = counters.used.entry(supply).or_default();
        *used += 1;
        let (number, clocks) = (*used, &counters.clocks[..]);
        if let Some(known) = self.transitions.inputs.get(&(supply, clocks.len(), number)) {
            return known.clone();
        }
        let input = match supply {
            Supply::Value(sort) => {
                let name = format!("input_{}{number}", self.rules.schema.sort_name(sort));
                let function = self.rules.total_base(&name, &[], clocks, sort);
                self.rules.comment(
                    &function,
                    "an argument of the event, or a value that a task is free to choose".into(),
                );
                Input { term: pinned("In", function.value(&[])), function }
            }
            Supply::NewObject(sort) => {
                let name = self
                    .rules
                    .names
                    .unique(&format!("new_{}{number}", self.rules.schema.sort_name(Sort::Symbolic(sort))));
                Input {
                    function: Definition::never(None).at(clocks),
                    term: pinned("New", Term::symbol(sort, name.into(), clocks)),
                }
            }
            Supply::Attribute(id) => {
                let (keys, sort) = self.signature(Fluent::Attribute(id));
                let name = format!("first_{}", self.fluent_name(Fluent::Attribute(id)));
                let function =
                    self.rules.total_base(&name, &[keys[0].0.sort], clocks, sort.unwrap_or(Sort::Integer));
                self.rules.comment(
                    &function,
                    "what an object gets on entering the class, where no effect says".into(),
                );
                Input { function, term: Term::null() }
            }
        };
        self.transitions.inputs.insert((supply, clocks.len(), number), input.clone());
        input
    }
}

/// A variable for the term, if it is symbolic: a helper predicate can then be about any such value.
pub fn pinned(name: &str, term: Term) -> Term {
    if term.sort().is_symbolic() { Var::meaning(name, term).term() } else { term }
}
