//! Brute force: tries every event in every state with the interpreter, breadth first.

mod event;
mod initial;
mod query;

use std::collections::{BTreeMap, HashMap};

use bauml::interpret::scenario::ObjectId;
use bauml::interpret::{State, Step, Upkeep, Value, evaluate};
use bauml_lang::model::{Goal, Model, Type};

use crate::generate::Scalar;

/// How many states are made, and how many moves are tried, before the search gives up.
const MOST_STATES: usize = 1500;
const MOST_WORK: usize = 40_000;

pub struct Space<'a> {
    model: &'a Model,
    upkeep: Upkeep,
    domains: HashMap<Type, Vec<Value>>,
    /// The initial ones come first.
    pub states: Vec<State>,
    initial: usize,
    /// For each state that has been expanded, the events that commit in it and the state that each leads to.
    edges: Vec<Vec<(Step, usize)>>,
    /// How many more moves may be tried.
    work: usize,
    /// The fewest events of a witness, for each goal that has one.
    pub shortest: HashMap<Goal, usize>,
    /// Whether nothing was left untried, given that the model keeps its values and objects few.
    pub is_complete: bool,
}

pub fn explore(model: &Model) -> Space<'_> {
    let mut space = search(model, MOST_WORK);
    model.query_ids().for_each(|id| space.query(id));
    space
}

/// A short search, with no query.
pub fn glance(model: &Model) -> Space<'_> {
    search(model, MOST_WORK / 50)
}

fn search(model: &Model, work: usize) -> Space<'_> {
    let (states, edges, shortest) = Default::default();
    let mut space = Space {
        model,
        upkeep: Upkeep::of(model),
        domains: domains(),
        states,
        initial: 0,
        edges,
        work,
        shortest,
        is_complete: true,
    };
    space.states =
        model.start.as_ref().map_or_else(|| space.initial_states(), |start| vec![State::from(&start.state)]);
    space.initial = space.states.len();
    let mut known: BTreeMap<_, _> = space.states.iter().cloned().zip(0..).collect();
    let mut depths = vec![0; space.initial];
    while let Some(state) = space.states.get(space.edges.len()).cloned() {
        let depth = depths[space.edges.len()];
        space.reached(Goal::Consistent, depth);
        for class in model.class_ids().filter(|&class| state.members(class).next().is_some()) {
            space.reached(Goal::LiveClass(class), depth);
        }
        for link in state.links() {
            space.reached(Goal::LiveAssociation(link.association), depth);
        }
        let has_room = space.states.len() < MOST_STATES && space.work > 0;
        space.is_complete &= has_room;
        let steps = if has_room { space.events(&state, depth + 1) } else { Vec::new() };
        let edge = |step: Step| {
            let target = *known.entry(step.state.clone()).or_insert_with(|| {
                space.states.push(step.state.clone());
                depths.push(depth + 1);
                depths.len() - 1
            });
            (step, target)
        };
        let edges = steps.into_iter().map(edge).collect();
        space.edges.push(edges);
    }

    space
}

fn domains() -> HashMap<Type, Vec<Value>> {
    let mut model = bauml_lang::load_text("enum Colour { red, green, blue }").model.unwrap();
    let mut domains = HashMap::<_, Vec<_>>::new();
    let scalars =
        [Scalar::Boolean, Scalar::Integer, Scalar::Real, Scalar::Colour, Scalar::String, Scalar::Date];
    for text in scalars.into_iter().flat_map(Scalar::domain) {
        let literal = bauml_lang::expression(&mut model, text, 0, &[]).unwrap().expr;
        let value = evaluate(&model, &State::default(), &[], &literal).unwrap();
        domains.entry(literal.ty).or_default().push(value);
    }
    domains
}

/// Every way to take one from each list.
fn product<T: Clone>(lists: impl IntoIterator<Item = Vec<T>>) -> Vec<Vec<T>> {
    lists.into_iter().fold(vec![Vec::new()], |prefixes, list| {
        prefixes
            .iter()
            .flat_map(|prefix| {
                list.iter().map(move |last| [&prefix[..], std::slice::from_ref(last)].concat())
            })
            .collect()
    })
}

impl Space<'_> {
    /// The states that were reached, nearest to the start first.
    pub fn states(&self) -> &[State] {
        &self.states
    }

    fn reached(&mut self, goal: Goal, length: usize) {
        self.shortest.entry(goal).and_modify(|least| *least = length.min(*least)).or_insert(length);
    }

    fn values(&self, ty: &Type, objects: impl IntoIterator<Item = ObjectId>) -> Vec<Value> {
        self.domains.get(ty).cloned().unwrap_or_else(|| objects.into_iter().map(Value::Object).collect())
    }

    /// Pays for one more try, if there is work left.
    fn may_go_on(&mut self) -> bool {
        self.work = self.work.saturating_sub(1);
        self.is_complete &= self.work > 0;
        self.work > 0
    }
}
