//! The token game with variables and faults.
//!
//! A state is a vector of counts: the marking, the faulty tokens among it, each variable's flags, and
//! for each proposition about the last step whether it is true. What nobody asks about is not kept.

use bauml_lang::workflow::{
    Access, Atom, Condition, ElementId, ElementKind, PlaceId, TransitionId, Variable, VariableId,
};

use crate::net::game::Game;
use crate::net::{Stop, Subject};
use crate::runtime::Fault;

const WRITTEN: u32 = 1;
const READ: u32 = 2;
const FAULTY: u32 = 4;

/// The transitions whose writes are faulty, and the variables to which every write is.
pub struct Injection {
    pub transitions: Vec<bool>,
    pub variables: Vec<bool>,
}

impl Injection {
    /// The error is a name that the workflow does not have.
    pub fn new<'n>(subject: &Subject, names: &'n [String]) -> Result<Self, &'n str> {
        let mut elements = vec![false; subject.diagram.elements.len()];
        let mut variables = vec![false; subject.variables.len()];
        for name in names {
            let (actions, variable) = (subject.actions_named(name), subject.variable_named(name));
            if actions.is_empty() && variable.is_none() {
                return Err(name);
            }
            actions.into_iter().for_each(|action| elements[action] = true);
            variable.into_iter().for_each(|variable| variables[variable] = true);
        }
        // What a call or a container holds is part of it.
        let is_within =
            |element| elements[element] || subject.diagram.ancestors(element).any(|holder| elements[holder]);
        let is_injected = |element: Option<ElementId>| element.is_some_and(is_within);
        Ok(Self {
            transitions: subject.net.transitions.iter().map(|step| is_injected(step.element)).collect(),
            variables,
        })
    }
}

/// An atom with its name looked up.
#[derive(Clone, Debug)]
pub enum Proposition {
    /// The transitions, in order, that execute the action.
    Fired(Vec<TransitionId>),
    /// `enabled`, `finished` and `stopped`.
    Marking(Condition),
    Written(VariableId),
    Read(VariableId),
    Faulty(VariableId),
}

impl Proposition {
    /// The error is a name that the workflow does not have.
    pub fn new<'n>(subject: &Subject, atom: &'n Atom) -> Result<Self, &'n str> {
        let executions = |name: &'n str| {
            let (mut actions, transitions) = (subject.actions_named(name), &subject.net.transitions);
            if actions.is_empty() {
                actions = final_nodes_named(subject, name);
            }
            let executes = |&id: &TransitionId| {
                transitions[id].executes
                    && transitions[id].element.is_some_and(|element| actions.contains(&element))
            };
            if actions.is_empty() { Err(name) } else { Ok((0..transitions.len()).filter(executes).collect()) }
        };
        let variable = |name: &'n str| subject.variable_named(name).ok_or(name);
        Ok(match atom {
            Atom::Fired(name) => Self::Fired(executions(name)?),
            Atom::Enabled(name) => {
                let net = &subject.net;
                let steps: Vec<_> = executions(name)?;
                Self::Marking(
                    Condition::Any(steps.into_iter().map(|id| net.transitions[id].enabling()).collect())
                        .and(net.running()),
                )
            }
            Atom::Finished => Self::Marking(subject.net.proper_end.clone()),
            Atom::Stopped => {
                // A gap halts the net too, but keeps its token.
                let places =
                    subject.net.places.iter().zip(0..).filter(|(place, _)| place.halts && !place.must_drain);
                Self::Marking(Condition::Any(places.map(|(_, id)| Condition::marked(id)).collect()))
            }
            Atom::Written(name) => Self::Written(variable(name)?),
            Atom::Read(name) => Self::Read(variable(name)?),
            Atom::Faulty(name) => Self::Faulty(variable(name)?),
        })
    }
}

/// The workflow's own final nodes of this name or id that take a step.
fn final_nodes_named(subject: &Subject, name: &str) -> Vec<ElementId> {
    let is_meant = |&id: &ElementId| {
        let element = &subject.diagram[id];
        let is_final = matches!(element.kind, ElementKind::Stop | ElementKind::End);
        id < subject.own_elements && is_final && (element.name == name || element.id == name)
    };
    let stepping = subject.net.transitions.iter().filter(|step| step.executes);
    stepping.filter_map(|step| step.element).filter(is_meant).collect()
}

/// How a fault took part in one step.
#[derive(Clone, Copy, Default)]
pub struct Firing {
    pub transition: TransitionId,
    /// A place from which it took a faulty token.
    pub faulty_input: Option<PlaceId>,
    /// A variable that it read, and that was faulty before the step.
    pub faulty_read: Option<VariableId>,
    pub gives_faulty_tokens: bool,
}

pub struct Machine<'a> {
    pub game: &'a Game<'a>,
    pub injection: Option<&'a Injection>,
    pub propositions: &'a [Proposition],
    pub variables: &'a [Variable],
    /// The flags that are kept of each variable.
    kept: Vec<u32>,
    /// Where the faulty tokens, the variables and the propositions start in a state.
    offsets: [usize; 3],
}

impl<'a> Machine<'a> {
    pub fn new(
        variables: &'a [Variable],
        game: &'a Game<'a>,
        injection: Option<&'a Injection>,
        propositions: &'a [Proposition],
    ) -> Self {
        let mut kept = vec![if injection.is_some() { FAULTY } else { 0 }; variables.len()];
        for proposition in propositions {
            match *proposition {
                Proposition::Written(variable) => kept[variable] |= WRITTEN,
                Proposition::Read(variable) => kept[variable] |= WRITTEN | READ,
                _ => {}
            }
        }
        let places = game.net.places.len();
        let flags = if injection.is_some() { 2 * places } else { places };
        Self { game, injection, propositions, variables, offsets: [places, flags, flags + kept.len()], kept }
    }

    pub fn initial(&self) -> Vec<u32> {
        let mut state = self.game.net.initial_marking();
        state.resize(self.offsets[2] + self.propositions.len(), 0);
        for (id, _) in self.variables.iter().enumerate().filter(|(_, variable)| variable.starts_written) {
            state[self.offsets[1] + id] = WRITTEN & self.kept[id];
        }
        state
    }

    /// Whether anything that it keeps depends on this variable.
    pub fn follows(&self, variable: VariableId) -> bool {
        self.kept[variable] != 0
    }

    pub fn is_faulty(&self, variable: VariableId, state: &[u32]) -> bool {
        state[self.offsets[1] + variable] & FAULTY != 0
    }

    /// The truth of each proposition.
    pub fn truths(&self, state: &[u32]) -> impl Iterator<Item = bool> {
        let (game, marking, variables) = (self.game, &state[..self.offsets[0]], &state[self.offsets[1]..]);
        self.propositions.iter().zip(&state[self.offsets[2]..]).map(move |(proposition, &last)| {
            match proposition {
                Proposition::Fired(_) => last == 1,
                Proposition::Marking(condition) => game.net.holds(condition, marking),
                Proposition::Written(variable) => variables[*variable] & WRITTEN != 0,
                Proposition::Read(variable) => variables[*variable] & READ != 0,
                Proposition::Faulty(variable) => variables[*variable] & FAULTY != 0,
            }
        })
    }

    /// The state that repeats for ever once nothing is enabled.
    pub fn at_rest(&self, state: &[u32]) -> Vec<u32> {
        let mut rest = state.to_vec();
        rest[self.offsets[2]..].fill(0);
        rest
    }

    /// The state after one transition, which takes faulty tokens first.
    pub fn after(&self, id: TransitionId, state: &[u32]) -> Result<Vec<u32>, Stop> {
        if self.game.halted(state) || !self.game.ready(id, state) {
            return Err(Stop::Fault(Fault::Replay));
        }
        let taken: Vec<_> = self.faulty_inputs(id, state).map(|(place, _, most)| (place, most)).collect();
        let mut next = state.to_vec();
        self.fire(id, &taken, state, &mut next).map(|_| next)
    }

    /// Each input that has faulty tokens, with the fewest and the most of them that a firing takes.
    fn faulty_inputs(&self, id: TransitionId, state: &[u32]) -> impl Iterator<Item = (PlaceId, u32, u32)> {
        let inputs = self.game.net.transitions[id].consume.iter().filter(|_| self.injection.is_some());
        inputs.filter_map(|&(place, weight)| {
            let faulty = state[self.offsets[0] + place];
            (faulty > 0).then(|| (place, weight.saturating_sub(state[place] - faulty), weight.min(faulty)))
        })
    }

    /// Visits each step from a state with the state after it.
    pub fn steps(
        &self,
        state: &[u32],
        mut visit: impl FnMut(Firing, &[u32]) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let (places, mut next) = (self.offsets[0], state.to_vec());
        for id in self.game.enabled(&state[..places]) {
            // A place with both healthy and faulty tokens may give either, so each possible number of faulty ones
            // is tried.
            let ranges: Vec<_> = self.faulty_inputs(id, state).collect();
            let mut taken: Vec<_> = ranges.iter().map(|&(place, fewest, _)| (place, fewest)).collect();
            loop {
                next.copy_from_slice(state);
                visit(self.fire(id, &taken, state, &mut next)?, &next)?;
                let Some(digit) = (0..taken.len()).find(|&digit| taken[digit].1 < ranges[digit].2) else {
                    break;
                };
                taken[digit].1 += 1;
                (0..digit).for_each(|lower| taken[lower].1 = ranges[lower].1);
            }
        }
        Ok(())
    }

    fn fire(
        &self,
        id: TransitionId,
        faulty_taken: &[(PlaceId, u32)],
        state: &[u32],
        next: &mut [u32],
    ) -> Result<Firing, Stop> {
        let ([colours, variables, propositions], net) = (self.offsets, self.game.net);
        let transition = &net.transitions[id];
        self.game.fire(id, next)?;
        let faulty_input = faulty_taken.iter().find(|taken| taken.1 > 0).map(|taken| taken.0);
        let (mut faulty_read, mut has_read_fault) = (None, false);
        for &access in &transition.accesses {
            let variable = access.variable();
            let flags = &mut next[variables + variable];
            match access {
                Access::Read(_) => {
                    has_read_fault |= *flags & FAULTY != 0;
                    faulty_read = faulty_read
                        .or((*flags & state[variables + variable] & FAULTY != 0).then_some(variable));
                    *flags |= if *flags & WRITTEN == 0 { 0 } else { READ };
                }
                Access::Write(_) => {
                    let injected = self
                        .injection
                        .is_some_and(|injection| injection.transitions[id] || injection.variables[variable]);
                    *flags = if injected || has_read_fault || faulty_input.is_some() {
                        WRITTEN | FAULTY
                    } else {
                        WRITTEN
                    };
                }
                Access::Forget(_) => *flags = 0,
            }
            *flags &= self.kept[variable];
        }
        let gives_faulty_tokens = faulty_input.is_some() || (transition.decides && has_read_fault);
        if self.injection.is_some() {
            faulty_taken.iter().for_each(|&(place, count)| next[colours + place] -= count);
            transition.reset.iter().for_each(|&place| next[colours + place] = 0);
            let outputs = transition
                .produce
                .iter()
                .filter(|arc| gives_faulty_tokens && net.places[arc.0].carries_faults);
            outputs.for_each(|&(place, weight)| next[colours + place] += weight);
        }
        for (proposition, last) in self.propositions.iter().zip(&mut next[propositions..]) {
            *last = u32::from(
                matches!(proposition, Proposition::Fired(transitions) if transitions.binary_search(&id).is_ok()),
            );
        }
        Ok(Firing { transition: id, faulty_input, faulty_read, gives_faulty_tokens })
    }
}
