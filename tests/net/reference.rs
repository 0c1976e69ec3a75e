//! The meaning of a workflow by plain enumeration of its states, with no net in between.

use std::collections::{BTreeMap, BTreeSet};

use crate::random::{Atom, Flow, Formula, Kind, VARIABLES};

const MOST_STATES: usize = 600;

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct State {
    /// The healthy and the faulty tokens on each edge.
    tokens: Vec<[usize; 2]>,
    written: [bool; VARIABLES],
    read: [bool; VARIABLES],
    faulty: [bool; VARIABLES],
    stopped: bool,
    last: Option<usize>,
}

impl State {
    pub fn is_empty(&self) -> bool {
        self.tokens.iter().all(|tokens| *tokens == [0, 0])
    }

    pub fn is_improper(&self) -> bool {
        self.stopped && !self.is_empty()
    }

    pub fn is_unsafe(&self) -> bool {
        self.tokens.iter().any(|[healthy, faulty]| healthy + faulty > 1)
    }
}

pub struct Enumeration<'a> {
    flow: &'a Flow,
    offers: bool,
    injected: usize,
    pub states: Vec<State>,
    pub successors: Vec<Vec<usize>>,
    pub read_early: BTreeSet<usize>,
    /// The names of the actions and variables that the fault reaches.
    pub infected: BTreeSet<String>,
}

impl<'a> Enumeration<'a> {
    /// `None` if there are too many states, or a join could wait for its own offer.
    pub fn of(flow: &'a Flow, offers: bool, injected: usize) -> Option<Self> {
        let tokens = flow.edges.iter().map(|edge| [usize::from(edge.0 == 0), 0]).collect();
        let (successors, read_early, infected) = Default::default();
        let mut all = Self {
            flow,
            offers,
            injected,
            states: vec![State { tokens, ..State::default() }],
            successors,
            read_early,
            infected,
        };
        if (0..flow.nodes.len())
            .any(|node| flow.nodes[node].kind == Kind::Join && all.is_crossed(node) && all.circles(node))
        {
            return None;
        }
        let mut numbers = BTreeMap::from([(all.states[0].clone(), 0)]);
        while let Some(state) = all.states.get(all.successors.len()).cloned() {
            let mut next: Vec<_> = (0..flow.nodes.len()).flat_map(|node| all.step(node, &state)).collect();
            if next.is_empty() {
                next.push(State { last: None, ..state });
            }
            let number = |state: State| {
                *numbers.entry(state.clone()).or_insert_with(|| {
                    all.states.push(state);
                    all.states.len() - 1
                })
            };
            let next = next.into_iter().map(number).collect();
            all.successors.push(next);
            if all.states.len() > MOST_STATES {
                return None;
            }
        }
        Some(all)
    }

    fn is_crossed(&self, node: usize) -> bool {
        self.offers && matches!(self.flow.nodes[node].kind, Kind::Decision | Kind::Merge | Kind::Join)
    }

    fn circles(&self, node: usize) -> bool {
        let mut reached = BTreeSet::new();
        for _ in &self.flow.nodes {
            let onward = self
                .flow
                .edges
                .iter()
                .filter(|edge| (edge.0 == node || reached.contains(&edge.0)) && self.is_crossed(edge.1));
            reached.extend(onward.map(|edge| edge.1).collect::<Vec<_>>());
        }
        reached.contains(&node)
    }

    /// Each way for a node to get its tokens: the state without them, and whether one was faulty.
    fn intakes(&self, node: usize, state: &State, path: &[usize]) -> Vec<(State, bool)> {
        let edges: Vec<_> =
            (0..self.flow.edges.len()).filter(|&edge| self.flow.edges[edge].1 == node).collect();
        if edges.is_empty() || path.contains(&node) {
            return Vec::new();
        }
        let path = [path, &[node]].concat();
        let pull = |edge: usize, state: &State| {
            let source = self.flow.edges[edge].0;
            if self.is_crossed(source) {
                return self.intakes(source, state, &path);
            }
            let take = |colour: usize| {
                let mut rest = state.clone();
                rest.tokens[edge][colour] = rest.tokens[edge][colour].checked_sub(1)?;
                Some((rest, colour == 1))
            };
            (0..2).filter_map(take).collect()
        };
        if !matches!(self.flow.nodes[node].kind, Kind::Action | Kind::Fork | Kind::Join) {
            return edges.into_iter().flat_map(|edge| pull(edge, state)).collect();
        }
        edges.into_iter().fold(vec![(state.clone(), false)], |ways, edge| {
            let further = |(state, faulty): (State, bool)| {
                pull(edge, &state).into_iter().map(move |(rest, more)| (rest, faulty || more))
            };
            ways.into_iter().flat_map(further).collect()
        })
    }

    fn step(&mut self, id: usize, state: &State) -> Vec<State> {
        if state.stopped || self.is_crossed(id) {
            return Vec::new();
        }
        let (node, mut after) = (&self.flow.nodes[id], Vec::new());
        let outgoing: Vec<_> =
            (0..self.flow.edges.len()).filter(|&edge| self.flow.edges[edge].0 == id).collect();
        let chooses = matches!(node.kind, Kind::Decision | Kind::GuardedDecision | Kind::Merge);
        for (mut next, faulty_token) in self.intakes(id, state, &[]) {
            let reads_fault = node.reads.iter().any(|&variable| state.faulty[variable]);
            let is_hit = faulty_token || reads_fault || id == self.injected;
            for &variable in &node.reads {
                next.read[variable] = state.written[variable];
                self.read_early.extend((!state.written[variable]).then_some(variable));
            }
            for &variable in &node.writes {
                (next.written[variable], next.read[variable], next.faulty[variable]) = (true, false, is_hit);
                self.infected.extend(is_hit.then(|| format!("v{variable}")));
            }
            self.infected.extend((is_hit && node.kind == Kind::Action).then(|| format!("n{id}")));
            (next.stopped, next.last) =
                (node.kind == Kind::Stop, Some(id).filter(|_| node.kind == Kind::Action));
            let colour = usize::from(faulty_token || (chooses && reads_fault));
            for edges in if chooses { outgoing.chunks(1).collect() } else { vec![&outgoing[..]] } {
                let mut next = next.clone();
                edges.iter().for_each(|&edge| next.tokens[edge][colour] += 1);
                after.push(next);
            }
        }
        after
    }

    pub fn atom(&self, atom: Atom, number: usize) -> bool {
        let state = &self.states[number];
        match atom {
            Atom::Fired(action) => state.last == Some(action),
            Atom::Enabled(action) => {
                self.successors[number].iter().any(|&next| self.states[next].last == Some(action))
            }
            Atom::Finished => state.is_empty(),
            Atom::Written(variable) => state.written[variable],
            Atom::Read(variable) => state.read[variable],
            Atom::Faulty(variable) => state.faulty[variable],
        }
    }

    pub fn ctl(&self, formula: &Formula) -> Vec<bool> {
        label(formula, &self.successors, &|atom, state| self.atom(atom, state))
    }

    /// Whether an LTL formula holds of the run that goes through `states` and then back to a position.
    pub fn ltl(&self, formula: &Formula, states: &[usize], back_to: usize) -> bool {
        let successors: Vec<_> = (1..states.len()).chain([back_to]).map(|next| vec![next]).collect();
        label(formula, &successors, &|atom, position| self.atom(atom, states[position]))[0]
    }
}

/// Where a formula holds, by the textbook fixpoints. With one successor each, LTL and CTL agree.
fn label(formula: &Formula, successors: &[Vec<usize>], atom: &dyn Fn(Atom, usize) -> bool) -> Vec<bool> {
    let each = |holds: &dyn Fn(usize) -> bool| (0..successors.len()).map(holds).collect::<Vec<_>>();
    let next = |operator: &str, set: &[bool], state: usize| {
        let mut after = successors[state].iter().map(|&next| set[next]);
        if operator.starts_with('A') { after.all(|holds| holds) } else { after.any(|holds| holds) }
    };
    let fixpoint = |start: bool, holds: &dyn Fn(&[bool], usize) -> bool| {
        let mut set = vec![start; successors.len()];
        loop {
            let new = each(&|state| holds(&set, state));
            if std::mem::replace(&mut set, new) == set {
                return set;
            }
        }
    };
    match formula {
        Formula::Atom(leaf) => each(&|state| atom(*leaf, state)),
        Formula::Unary(operator, inner) => {
            let inner = label(inner, successors, atom);
            match operator.chars().last() {
                Some('X') => each(&|state| next(operator, &inner, state)),
                Some('F') => fixpoint(false, &|set, state| inner[state] || next(operator, set, state)),
                Some('G') => fixpoint(true, &|set, state| inner[state] && next(operator, set, state)),
                _ => each(&|state| !inner[state]),
            }
        }
        Formula::Binary(operator, left, right) => {
            let [left, right] = [left, right].map(|part| label(part, successors, atom));
            match *operator {
                "and" => each(&|state| left[state] && right[state]),
                "or" => each(&|state| left[state] || right[state]),
                "implies" => each(&|state| !left[state] || right[state]),
                _ => {
                    fixpoint(false, &|set, state| right[state] || (left[state] && next(operator, set, state)))
                }
            }
        }
    }
}
