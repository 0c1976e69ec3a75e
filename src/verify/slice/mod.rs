//! Cone-of-influence reduction: cuts a model down to what some of its checks depend on, so that their cost does not
//! grow with the rest.
//!
//! A slice is a model of its own. [`influence`] says why it has the same verdicts as the whole.

mod influence;
mod mentions;
mod sharing;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use ahash::AHashMap;
use bauml_lang::model::snapshot::Start;
use bauml_lang::model::{Check, Goal, Model, Unmodelled};

pub use self::influence::Cone;
use self::influence::Influence;
pub use self::mentions::Mentions;
use self::mentions::{Element, Table, each_table};

pub struct Slice<'m> {
    pub whole: &'m Model,
    pub model: Cow<'m, Model>,
    /// By table and id, the id in the whole model. It is empty if the slice is the whole.
    origins: BTreeMap<Table, Vec<usize>>,
}

impl<'m> Slice<'m> {
    pub fn uncut(whole: &'m Model) -> Slice<'m> {
        Slice { whole, model: Cow::Borrowed(whole), origins: BTreeMap::new() }
    }

    /// Gives a part of the slice the ids of the whole model.
    pub fn widen<T: Mentions>(&self, mut part: T) -> T {
        part.each_id(&mut |table, id| *id = self.origins.get(&table).map_or(*id, |origins| origins[*id]));
        part
    }

    /// The reverse, for a part that mentions only what the slice has.
    pub fn narrow<T: Mentions>(&self, mut part: T) -> T {
        part.each_id(&mut |table, id| {
            *id =
                self.origins.get(&table).map_or(*id, |origins| origins.partition_point(|origin| origin < id));
        });
        part
    }
}

pub struct Slicer<'m> {
    influence: Influence<'m>,
    /// The model's own checks, by the first element that their goal mentions.
    checks: AHashMap<Element, Vec<usize>>,
}

impl<'m> Slicer<'m> {
    pub fn new(model: &'m Model) -> Slicer<'m> {
        let mut checks = AHashMap::<_, Vec<_>>::new();
        for (at, check) in model.checks.iter().enumerate() {
            check
                .goal
                .mentions()
                .first()
                .into_iter()
                .for_each(|&element| checks.entry(element).or_default().push(at));
        }
        Slicer { influence: Influence::of(model), checks }
    }

    /// Whether some rule rules out the state with no object.
    pub fn needs_objects(&self) -> bool {
        !self.influence.core.is_empty()
    }

    /// Groups the goals that are to share a slice. Each group has its cone, and the numbers that came with its
    /// goals.
    pub fn group(&self, goals: impl Iterator<Item = (usize, Goal)>) -> Vec<(Cone, Vec<usize>)> {
        sharing::group(&self.influence, goals)
    }

    pub fn cut(&self, mut cone: Cone) -> Slice<'m> {
        let whole = self.influence.model;
        // Other queries and defs are kept if they need no more data, since predicates are mined from them.
        let is_wording =
            |(table, _): Element| matches!(table, Table::Query | Table::Def | Table::Variable | Table::Enum);
        let queries = whole.query_ids().map(|id| (Table::Query, id.0));
        for hint in whole.def_ids().map(|id| (Table::Def, id.0)).chain(queries) {
            cone.extend(self.influence.beyond(&cone, &[hint], is_wording).unwrap_or_default());
        }
        let mut slice = Slice::uncut(whole);
        cone.iter().for_each(|&(table, id)| slice.origins.entry(table).or_default().push(id));
        let mut model = Model { name: whole.name.clone(), ..Model::default() };
        macro_rules! copy {
            ($table:ident, $list:ident) => {
                let kept = slice.origins.get(&Table::$table).into_iter().flatten();
                model.$list = kept.map(|&id| slice.narrow(whole.$list[id].clone())).collect();
            };
        }
        each_table!(copy);
        let is_inside =
            |element: &&Unmodelled| element.class.is_none_or(|class| cone.contains(&(Table::Class, class.0)));
        let narrow =
            |element: &Unmodelled| Unmodelled { class: slice.narrow(element.class), ..element.clone() };
        model.unmodelled = whole.unmodelled.iter().filter(is_inside).map(narrow).collect();
        model.start = whole.start.as_ref().map(|start| {
            Arc::new(Start { state: slice.narrow(start.state.clone()), names: BTreeMap::new() })
        });
        let mut checks: Vec<usize> =
            cone.iter().filter_map(|element| self.checks.get(element)).flatten().copied().collect();
        checks.sort_unstable();
        let is_inside = |check: &&Check| check.goal.mentions().iter().all(|element| cone.contains(element));
        let checks = checks.into_iter().map(|at| &whole.checks[at]).filter(is_inside);
        model.checks = checks.map(|check| slice.narrow(check.clone())).collect();
        Slice { model: Cow::Owned(model), ..slice }
    }
}
