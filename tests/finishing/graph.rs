//! The whole state graph of a generated model, from the interpreter alone.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use bauml::interpret::scenario::{Link, ObjectId};
use bauml::interpret::{
    Activation, Cause, Choice, Chooser, Next, State, Step, Value, check_initial, violations,
};
use bauml_lang::model::{ClassId, EventId, Halting, Model, NodeKind, Type};

use crate::generate::{Generated, HIGHEST};

/// A model with more states is left out.
const MOST_STATES: usize = 1_200;

pub struct Graph {
    /// Those that runs reach come first. The others need supply.
    pub states: Vec<State>,
    pub reachable: usize,
    /// By state, the events that commit there, each with the state after it.
    pub events: Vec<Vec<(Step, usize)>>,
    /// By state, the states after one step of supply.
    pub supplies: Vec<Vec<usize>>,
    /// The decisions and tasks at which an event fails in a reachable state.
    pub failures: HashSet<Halting>,
    positions: BTreeMap<State, usize>,
}

impl Graph {
    pub fn of(model: &Model, generated: &Generated) -> Option<Graph> {
        let (states, reachable, events, supplies, failures, positions) = Default::default();
        let mut graph = Graph { states, reachable, events, supplies, failures, positions };
        let empty = State::default();
        let initial = with_new_tools(model, &empty, generated.tools, &[false, true], false);
        for state in [empty].into_iter().chain(initial).filter(|state| check_initial(model, state).is_ok()) {
            graph.position(state);
        }
        graph.failures = graph.follow_events(model)?;
        graph.reachable = graph.states.len();
        while let Some(state) = graph.states.get(graph.supplies.len()).cloned() {
            let most = if generated.supplies_tools { generated.tools } else { 0 };
            let sharpness = if generated.are_blunt { &[false][..] } else { &[false, true] };
            let after = with_new_tools(model, &state, most, sharpness, generated.supplies_links).into_iter();
            let after = after
                .filter(|state| violations(model, state).unwrap().is_empty())
                .map(|state| graph.position(state))
                .collect();
            graph.supplies.push(after);
            graph.follow_events(model)?;
        }
        Some(graph)
    }

    fn position(&mut self, state: State) -> usize {
        *self.positions.entry(state).or_insert_with_key(|state| {
            self.states.push(state.clone());
            self.states.len() - 1
        })
    }

    /// Tries every event in each state that is new, and says where events failed.
    fn follow_events(&mut self, model: &Model) -> Option<HashSet<Halting>> {
        let mut failures = HashSet::new();
        while let Some(state) = self.states.get(self.events.len()).cloned() {
            let steps = model
                .event_ids()
                .flat_map(|event| commits(model, &state, event, &mut failures))
                .collect::<Vec<_>>();
            let edges = steps
                .into_iter()
                .map(|step| (self.position(step.state.clone()), step))
                .map(|(to, step)| (step, to))
                .collect();
            self.events.push(edges);
            (self.states.len() <= MOST_STATES).then_some(())?;
        }
        Some(failures)
    }
}

/// The state with one or more new tools, up to `most` in all, and with any links to them.
fn with_new_tools(model: &Model, state: &State, most: usize, sharpness: &[bool], links: bool) -> Vec<State> {
    let class = |name: &str| model.class_ids().find(|&class| model[class].name == name);
    let Some(tool) = class("Tool").filter(|&tool| state.members(tool).count() < most) else {
        return Vec::new();
    };
    let (new, mut states) = (unused(model, tool, &state.objects()), Vec::new());
    for &is_sharp in sharpness {
        let mut state = state.clone();
        state.enter(new, tool);
        state.set(new, model[tool].attributes[0], is_sharp.into());
        states.push(state);
    }
    let association = model.association_ids().find(|&id| model[id].name == "Uses").filter(|_| links);
    for (association, job) in
        association.iter().flat_map(|&id| state.members(class("Job").unwrap()).map(move |job| (id, job)))
    {
        for mut linked in states.clone() {
            linked.link(Link { association, ends: vec![job, new], object: None });
            states.push(linked);
        }
    }
    let more: Vec<_> =
        states.iter().flat_map(|state| with_new_tools(model, state, most, sharpness, links)).collect();
    [states, more].concat()
}

/// The least free identity among those of the class's hierarchy, which keeps the states few.
fn unused(model: &Model, class: ClassId, taken: &[ObjectId]) -> ObjectId {
    let root = model.ancestors(class).pop().unwrap();
    (10 * root.0..).map(ObjectId).find(|object| !taken.contains(object)).unwrap()
}

fn values(ty: &Type, objects: impl Iterator<Item = ObjectId>) -> Vec<Value> {
    match ty {
        Type::Boolean => vec![false.into(), true.into()],
        // A guard may read a parameter that no task confines, so there is one value on each side of the range.
        Type::Integer => (-1..=HIGHEST + 1).map(Value::integer).collect(),
        _ => objects.map(Value::Object).collect(),
    }
}

/// Every way in which the event commits.
fn commits(model: &Model, state: &State, event: EventId, failures: &mut HashSet<Halting>) -> Vec<Step> {
    let mut lists = vec![Vec::new()];
    for ty in model[event].parameters.iter().map(|&parameter| &model[parameter].ty) {
        let values = values(ty, ty.class().into_iter().flat_map(|class| state.members(class)));
        lists = lists
            .iter()
            .flat_map(|list| {
                values.iter().map(move |value| [&list[..], std::slice::from_ref(value)].concat())
            })
            .collect();
    }
    let mut pending: Vec<_> =
        lists.iter().flat_map(|arguments| Activation::start(model, state, event, arguments)).collect();
    let (mut steps, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some(activation) = pending.pop() {
        let options = activation.options().unwrap();
        let is_waiting = |node: &usize| {
            model[event].nodes[*node].incoming.iter().any(|&edge| activation.tokens()[edge] > 0)
        };
        let decisions = (0..model[event].nodes.len())
            .filter(|&node| matches!(model[event].nodes[node].kind, NodeKind::Decision));
        failures.extend(
            decisions
                .filter(is_waiting)
                .filter(|_| options.is_empty())
                .map(|node| Halting::Decision(event, node)),
        );
        if options.is_empty() {
            steps.extend(
                activation
                    .commit()
                    .ok()
                    .filter(|step| seen.insert((step.arguments.clone(), step.tag, step.state.clone()))),
            );
        }
        for next in options {
            let mut odometer = Odometer { model, taken: state.objects(), digits: Vec::new(), asked: 0 };
            loop {
                let mut after = activation.clone();
                match (after.advance(next, &mut odometer), next) {
                    (Ok(()), _) => pending.push(after),
                    // The generator's postconditions are all effects, so one is false only if they disagree.
                    (Err(Cause::Postcondition { .. }), Next::Task(node)) => {
                        _ = failures.insert(Halting::Effects(event, node))
                    }
                    (Err(_), _) => {}
                }
                if !odometer.turn() {
                    break;
                }
            }
        }
    }
    steps
}

/// Gives each sequence of answers in turn.
struct Odometer<'a> {
    model: &'a Model,
    taken: Vec<ObjectId>,
    /// The answer to each question so far, and the number of answers that it has.
    digits: Vec<(usize, usize)>,
    asked: usize,
}

impl Odometer<'_> {
    /// Moves on to the next sequence, if there is one.
    fn turn(&mut self) -> bool {
        self.asked = 0;
        while let Some((digit, base)) = self.digits.pop() {
            if digit + 1 < base {
                self.digits.push((digit + 1, base));
                return true;
            }
        }
        false
    }
}

impl Chooser for Odometer<'_> {
    fn next(&mut self, _: &Activation) -> Option<Next> {
        None
    }

    fn value(&mut self, _: Choice, ty: &Type, objects: &[ObjectId]) -> Option<Value> {
        let values = values(ty, objects.iter().copied());
        if self.asked == self.digits.len() {
            self.digits.push((0, values.len()));
        }
        self.asked += 1;
        values.get(self.digits[self.asked - 1].0).cloned()
    }

    fn identity(&mut self, _: usize, class: ClassId) -> Option<ObjectId> {
        Some(unused(self.model, class, &self.taken))
    }
}
