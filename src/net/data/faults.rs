//! Fault propagation, a kind of taint analysis. The *confinement region* of a fault is the variables and actions
//! that it reaches in some run.
//!
//! A flow-insensitive pass over the net gives the *suspects*, all that the fault might reach. A search of the
//! states, in which tokens and variables are healthy or faulty, then finds a run for each suspect, or runs out of
//! states and so proves that there is none.

use std::collections::BTreeMap;

use bauml_lang::source::Span;
use bauml_lang::workflow::{Access, ElementId, TransitionId, VariableId};

use super::machine::{Firing, Injection, Machine};
use crate::net::conditions::{DataDecider, Values};
use crate::net::game::{Game, weight};
use crate::net::graph::Frontier;
use crate::net::store::Store;
use crate::net::{Budget, Options, Stop, Subject, narrowing};
use crate::runtime::cost::price;
use crate::runtime::outcome::UnknownReason;

/// Once the paths have this many hops in all, each further one keeps only its last few.
const MOST_HOPS: usize = 100_000;
const LAST_HOPS: usize = 4;

#[derive(Clone, Debug, Default)]
pub struct Confinement {
    /// In the order in which the search found them.
    pub reached: Vec<Reached>,
    /// The variables and actions that were still open when the search ended, and why it ended.
    pub undecided: Option<(Vec<String>, UnknownReason)>,
}

#[derive(Clone, Debug)]
pub struct Reached {
    pub name: String,
    pub is_variable: bool,
    pub span: Span,
    /// From the injection to this element, along one run. In a vast region it may lack its start.
    pub path: Vec<Hop>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Hop {
    pub name: String,
    pub is_variable: bool,
    /// How the fault got here from the hop before.
    pub route: Route,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    Injection,
    /// By a read or a write.
    Data,
    /// By a token.
    Control,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Action(ElementId),
    Variable(VariableId),
}

/// `subject` must have [`crate::net::Detail::Steps`]. The error is a name that it does not have.
pub fn confinement<'n>(
    subject: &Subject,
    names: &'n [String],
    options: &Options,
) -> Result<Confinement, &'n str> {
    let (game, budget) = (Game::new(&subject.net), options.budget());
    let values = Values::new(&game, &budget).filter(|_| subject.doubt(true).is_none());
    match values.map(|values| DataDecider::quotient(&values, &budget)) {
        Some(Ok(quotient)) => region(&Subject { net: quotient.net, ..subject.clone() }, names, None, &budget),
        Some(Err(stop)) => region(subject, names, Some(stop), &budget),
        None => region(subject, names, None, &budget),
    }
}

/// With a `stop`, the net has runs that the values may rule out, so its suspects stay open.
fn region<'n>(
    subject: &Subject,
    names: &'n [String],
    stop: Option<Stop>,
    budget: &Budget,
) -> Result<Confinement, &'n str> {
    let (injection, game) = (Injection::new(subject, names)?, Game::new(&subject.net));
    let mut labels: Vec<_> = subject.diagram.labels();
    subject.called_actions.iter().for_each(|(label, element)| labels[*element] = label.clone());
    let spread = Spread { subject, game: &game, injection: &injection, labels };
    let own_actions = (0..subject.own_elements).filter(|&element| subject.diagram[element].must_run);
    let actions = own_actions.chain(subject.called_actions.iter().map(|called| called.1)).map(Target::Action);
    let variables =
        (0..subject.variables.len()).filter(|&id| !subject.variables[id].hidden).map(Target::Variable);
    let mut open: BTreeMap<Target, bool> = actions.chain(variables).map(|target| (target, false)).collect();
    spread
        .suspects()
        .into_iter()
        .for_each(|target| _ = open.entry(target).and_modify(|suspect| *suspect = true));

    let mut region = Confinement::default();
    let (mut doubt, mut stop) = (subject.doubt(true), stop);
    if doubt.is_none() {
        // In the runs that the net leaves out, the fault may get anywhere.
        let left_out = narrowing::doubt_about_checks(subject, budget).err();
        stop = stop.or_else(|| spread.search(&mut open, &mut region.reached, budget).err());
        doubt = left_out.filter(|_| !open.is_empty());
    }
    if doubt.is_some() {
        open.values_mut().for_each(|suspect| *suspect = true);
    }
    let stop = doubt.or(stop.map(Into::into));
    let unsure = open
        .into_iter()
        .filter(|&(_, suspect)| suspect)
        .map(|(target, _)| spread.hop(target, Route::Data).name);
    Ok(Confinement { undecided: stop.map(|reason| (unsure.collect(), reason)), ..region })
}

struct Spread<'a> {
    subject: &'a Subject,
    game: &'a Game<'a>,
    injection: &'a Injection,
    labels: Vec<String>,
}

impl Spread<'_> {
    fn writes(&self, id: TransitionId) -> impl Iterator<Item = VariableId> {
        let accesses = self.subject.net.transitions[id].accesses.iter();
        accesses.filter(|access| matches!(access, Access::Write(_))).map(|access| access.variable())
    }

    /// What the fault could reach if steps came in any order and nothing were overwritten.
    fn suspects(&self) -> Vec<Target> {
        let net = &self.subject.net;
        let mut readers = vec![Vec::new(); self.subject.variables.len()];
        for (id, transition) in net.transitions.iter().enumerate() {
            let reads = transition.accesses.iter().filter(|access| matches!(access, Access::Read(_)));
            reads.for_each(|access| readers[access.variable()].push(id));
        }
        // A step, and whether the fault is in its token and not only in what it writes.
        let mut pending: Vec<_> = (0..net.transitions.len())
            .filter(|&id| self.injection.transitions[id])
            .map(|id| (id, false))
            .collect();
        let mut variables: Vec<_> =
            (0..readers.len()).filter(|&variable| self.injection.variables[variable]).collect();
        let (mut seen, mut suspects) = (ahash::AHashSet::new(), Vec::new());
        let mut infected = ahash::AHashSet::new();
        while !pending.is_empty() || !variables.is_empty() {
            for variable in variables.drain(..) {
                suspects.push(Target::Variable(variable));
                pending.extend(
                    std::mem::take(&mut readers[variable])
                        .into_iter()
                        .map(|id| (id, net.transitions[id].decides)),
                );
            }
            if let Some((id, in_token)) = pending.pop().filter(|&step| seen.insert(step)) {
                suspects.extend(net.transitions[id].element.map(Target::Action));
                variables.extend(self.writes(id));
                let outputs = net.transitions[id]
                    .produce
                    .iter()
                    .filter(|arc| in_token && net.places[arc.0].carries_faults && infected.insert(arc.0));
                pending.extend(outputs.flat_map(|arc| &self.game.consumers[arc.0]).map(|&next| (next, true)));
            }
        }
        suspects
    }

    /// Moves each suspect that some run infects from `open` to `reached`.
    fn search(
        &self,
        open: &mut BTreeMap<Target, bool>,
        reached: &mut Vec<Reached>,
        budget: &Budget,
    ) -> Result<(), Stop> {
        let machine = Machine::new(&self.subject.variables, self.game, Some(self.injection), &[]);
        let (mut store, mut frontier, mut state) = (Store::default(), Frontier::default(), machine.initial());
        let mut parents = vec![(0, Firing::default())];
        frontier.push(store.insert(&state).0);
        let mut suspects = open.values().filter(|&&suspect| suspect).count();
        let mut hops_left = MOST_HOPS;
        while let Some(current) = frontier.pop().filter(|_| suspects > 0) {
            store.load(current, &mut state);
            machine.steps(&state, |firing, next| {
                let id = firing.transition;
                let is_hit = self.injection.transitions[id]
                    || firing.faulty_input.is_some()
                    || firing.faulty_read.is_some();
                let action = self.subject.net.transitions[id].element.filter(|_| is_hit).map(Target::Action);
                let variables = self
                    .writes(id)
                    .filter(|&variable| machine.is_faulty(variable, next))
                    .map(Target::Variable);
                for target in action.into_iter().chain(variables) {
                    if let Some(suspect) = open.remove(&target) {
                        suspects -= usize::from(suspect);
                        let earlier = std::iter::successors(Some(current), |&state| Some(parents[state].0));
                        let earlier = earlier.take_while(|&state| state != 0).map(|state| parents[state].1);
                        let member = self.reached(
                            target,
                            std::iter::once(firing).chain(earlier),
                            hops_left.max(LAST_HOPS),
                        );
                        hops_left = hops_left.saturating_sub(member.path.len());
                        reached.push(member);
                    }
                }
                if let (number, true) = store.insert(next) {
                    parents.push((current, firing));
                    frontier.push(number);
                }
                budget.count(price::NET_STATE + price::NET_NODE * next.len() as u64);
                budget.check_holding(store.bytes() + parents.capacity() * size_of::<(usize, Firing)>())
            })?;
        }
        Ok(())
    }

    fn hop(&self, target: Target, route: Route) -> Hop {
        match target {
            Target::Action(element) => Hop { name: self.labels[element].clone(), is_variable: false, route },
            Target::Variable(variable) => {
                Hop { name: self.subject.variables[variable].name.clone(), is_variable: true, route }
            }
        }
    }

    /// Follows the fault back along a run, which is given from its last step.
    fn reached(&self, target: Target, mut run: impl Iterator<Item = Firing>, most_hops: usize) -> Reached {
        let transitions = &self.subject.net.transitions;
        let mut path = Vec::new();
        let (mut written, span) = match target {
            Target::Variable(variable) => (Some(variable), self.subject.variables[variable].span),
            Target::Action(element) => (None, self.subject.diagram[element].span),
        };
        // `by_token` says that this step matters for the token that it gave, and not for what it wrote.
        let (mut step, mut by_token) = (run.next(), false);
        while let Some(firing) = step.filter(|_| path.len() < most_hops) {
            let transition = &transitions[firing.transition];
            if let Some(variable) =
                written.take().filter(|&variable| !self.subject.variables[variable].hidden)
            {
                let injected = self.injection.variables[variable];
                path.push(
                    self.hop(
                        Target::Variable(variable),
                        if injected { Route::Injection } else { Route::Data },
                    ),
                );
                if injected {
                    break;
                }
            }
            let read = firing.faulty_read.filter(|_| !by_token || transition.decides);
            let route = match (read, firing.faulty_input) {
                _ if self.injection.transitions[firing.transition] && !by_token => Route::Injection,
                (Some(_), _) => Route::Data,
                (None, Some(_)) => Route::Control,
                (None, None) => Route::Injection,
            };
            if let Some(element) = transition.element.filter(|_| !by_token || read.is_some()) {
                let hop = self.hop(Target::Action(element), route);
                // An action of several steps appears once.
                path.pop_if(|later: &mut Hop| !later.is_variable && later.name == hop.name);
                path.push(hop);
            }
            (written, by_token) = (read, route == Route::Control);
            step = match (route, read, firing.faulty_input) {
                (Route::Data, Some(variable), _) => {
                    run.find(|earlier| self.writes(earlier.transition).any(|other| other == variable))
                }
                (Route::Control, _, Some(place)) => run.find(|earlier| {
                    earlier.gives_faulty_tokens && weight(&transitions[earlier.transition].produce, place) > 0
                }),
                _ => None,
            };
        }
        path.reverse();
        let Hop { name, is_variable, .. } = self.hop(target, Route::Data);
        Reached { name, is_variable, span, path }
    }
}
