//! CTL model checking by labelling (Clarke, Emerson and Sistla), with `EX`, `EU` and `EG` as the only temporal
//! operators.
//!
//! The labelling is three-valued, so that it works on a partial state space: each subformula has the states where
//! it surely holds, and those where it possibly does. The search ends as soon as the two agree on the initial
//! state.

use bauml_lang::workflow::{Atom, Formula};

use super::space::{Path, Space};
use crate::net::graph::{Frontier, Graph};
use crate::net::{Budget, Stop};
use crate::runtime::Fault;
use crate::runtime::cost::price;
use crate::runtime::id_type;

/// States are first labelled when there are this many, and then each time that their number has grown by this
/// factor. All those passes together then cost little more than the last.
const FIRST_CHECK: usize = 256;
const CHECK_GROWTH: usize = 3;

id_type!(
    /// A position among the terms, which come after their operands.
    TermId
);

enum Term {
    Atom(usize),
    Not(TermId),
    And(Vec<TermId>),
    SomeNext(TermId),
    SomeUntil(TermId, TermId),
    SomeAlways(TermId),
}

const SURE: usize = 0;
const POSSIBLE: usize = 1;

/// Whether the formula holds at the start, and the run that shows it, if one run can.
pub fn decide(
    space: &mut Space,
    formula: &Formula,
    atoms: &[&Atom],
    budget: &Budget,
) -> Result<(bool, Option<Path>), Stop> {
    let mut terms = Terms { list: Vec::new(), atoms };
    let root = terms.add(formula);
    let mut frontier = Frontier::default();
    frontier.push(0);
    let mut next_check = FIRST_CHECK;
    while let Some(state) = frontier.pop() {
        let known = space.graph.len();
        space.expand(state, budget)?;
        (known..space.graph.len()).for_each(|new| frontier.push(new));
        budget.check_holding(space.bytes() + space.graph.bytes() + 2 * terms.list.len() * known)?;
        if frontier.is_empty() || known >= next_check {
            next_check = CHECK_GROWTH * known;
            let labels = Labels::new(space, &terms.list, budget)?;
            if let Some(holds) = [true, false].into_iter().find(|&value| labels.surely(root, value, 0)) {
                let mut path = Path::default();
                return Ok((holds, labels.show(root, holds, &mut path).then_some(path)));
            }
        }
    }
    Err(Stop::Fault(Fault::Replay))
}

struct Terms<'a> {
    list: Vec<Term>,
    atoms: &'a [&'a Atom],
}

impl Terms<'_> {
    fn push(&mut self, term: Term) -> TermId {
        self.list.push(term);
        TermId(self.list.len() - 1)
    }

    fn negated(&mut self, formula: &Formula) -> TermId {
        let inner = self.add(formula);
        self.push(Term::Not(inner))
    }

    fn not(&mut self, term: Term) -> Term {
        Term::Not(self.push(term))
    }

    fn add(&mut self, formula: &Formula) -> TermId {
        let term = match formula {
            Formula::Constant(true) => Term::And(Vec::new()),
            Formula::Constant(false) => self.not(Term::And(Vec::new())),
            Formula::Atom(atom) => {
                Term::Atom(self.atoms.iter().position(|other| *other == atom).unwrap_or(0))
            }
            Formula::Not(inner) => return self.negated(inner),
            Formula::And(parts) => Term::And(parts.iter().map(|part| self.add(part)).collect()),
            Formula::Or(parts) => {
                let none = parts.iter().map(|part| self.negated(part)).collect();
                self.not(Term::And(none))
            }
            Formula::SomeRun(inner) => return self.add(inner),
            Formula::Next(inner) => Term::SomeNext(self.add(inner)),
            Formula::Always(inner) => Term::SomeAlways(self.add(inner)),
            Formula::Eventually(inner) => Term::SomeUntil(self.push(Term::And(Vec::new())), self.add(inner)),
            Formula::Until(left, right) => Term::SomeUntil(self.add(left), self.add(right)),
            Formula::EveryRun(path) => {
                let refutation = match &**path {
                    Formula::Next(inner) => Term::SomeNext(self.negated(inner)),
                    Formula::Eventually(inner) => Term::SomeAlways(self.negated(inner)),
                    Formula::Always(inner) => {
                        Term::SomeUntil(self.push(Term::And(Vec::new())), self.negated(inner))
                    }
                    Formula::Until(left, right) => {
                        let (broken, open) = (self.negated(left), self.negated(right));
                        let neither = self.push(Term::And(vec![broken, open]));
                        let kept = [Term::SomeUntil(open, neither), Term::SomeAlways(open)]
                            .map(|term| self.not(term));
                        Term::And(kept.into_iter().map(|term| self.push(term)).collect())
                    }
                    other => return self.add(other),
                };
                if matches!(refutation, Term::And(_)) { refutation } else { self.not(refutation) }
            }
        };
        self.push(term)
    }
}

struct Labels<'a> {
    graph: &'a Graph,
    terms: &'a [Term],
    /// For each term, the states where it is [`SURE`] and those where it is [`POSSIBLE`].
    sets: Vec<[Vec<bool>; 2]>,
}

impl<'a> Labels<'a> {
    fn new(space: &'a Space, terms: &'a [Term], budget: &Budget) -> Result<Self, Stop> {
        let (graph, reversed) = (&space.graph, space.graph.reversed());
        let mut sets: Vec<[Vec<bool>; 2]> = Vec::with_capacity(terms.len());
        for term in terms {
            let each = |holds: &dyn Fn(usize) -> bool| (0..graph.len()).map(holds).collect::<Vec<_>>();
            let set = |side: usize| {
                // Anything may follow a state that is not expanded.
                let is_open = |state: usize| side == POSSIBLE && !space.is_expanded(state);
                match term {
                    Term::Atom(atom) => each(&|state| space.truths(state)[*atom]),
                    Term::Not(inner) => each(&|state| !sets[*inner][1 - side][state]),
                    Term::And(parts) => each(&|state| parts.iter().all(|&part| sets[part][side][state])),
                    Term::SomeNext(inner) => each(&|state| {
                        is_open(state) || graph.successors(state).any(|next| sets[*inner][side][next])
                    }),
                    Term::SomeUntil(left, right) => {
                        let (left, right) = (&sets[*left][side], &sets[*right][side]);
                        backwards(
                            &reversed,
                            each(&|state| right[state] || (left[state] && is_open(state))),
                            left,
                        )
                    }
                    Term::SomeAlways(inner) => {
                        let inner = &sets[*inner][side];
                        let component = graph.components(|state| inner[state]);
                        let endless = each(&|state| {
                            inner[state] && (is_open(state) || graph.is_on_a_cycle(state, &component))
                        });
                        backwards(&reversed, endless, inner)
                    }
                }
            };
            budget.count(price::NET_STATE / 2 * graph.len() as u64);
            let [sure, possible] = [SURE, POSSIBLE].map(|side| budget.check().map(|()| set(side)));
            sets.push([sure?, possible?]);
        }
        Ok(Self { graph, terms, sets })
    }

    fn surely(&self, term: TermId, value: bool, state: usize) -> bool {
        self.sets[term][if value { SURE } else { POSSIBLE }][state] == value
    }

    /// Extends `path` to show that the term has this value at its end. Returns whether a run can show that.
    fn show(&self, term: TermId, value: bool, path: &mut Path) -> bool {
        let (graph, state) = (self.graph, path.end());
        let holds = |term: TermId| move |state: usize| self.surely(term, true, state);
        let (edges, then) = match self.terms[term.0] {
            Term::Not(inner) => return self.show(inner, !value, path),
            Term::And(ref parts) => {
                return parts
                    .iter()
                    .any(|&part| self.surely(part, value, state) && self.show(part, value, path));
            }
            Term::SomeNext(inner) if value => {
                (graph.path(state, |_| false, |edge| holds(inner)(edge.0 as usize)), inner)
            }
            Term::SomeUntil(left, right) if value => (graph.route(state, holds(left), holds(right)), right),
            Term::SomeAlways(_) if value => {
                let component = graph.components(holds(term));
                let stem = graph.route(state, holds(term), |state| {
                    holds(term)(state) && graph.is_on_a_cycle(state, &component)
                });
                path.edges.extend(stem.unwrap_or_default());
                path.loop_from = Some(path.edges.len());
                let start = path.end();
                path.edges.extend(
                    graph.path(start, holds(term), |edge| edge.0 as usize == start).unwrap_or_default(),
                );
                return true;
            }
            _ => return false,
        };
        path.edges.extend(edges.unwrap_or_default());
        self.show(then, true, path);
        true
    }
}

/// Adds to `reached` each state from which a path through `through` leads into it.
fn backwards(reversed: &Graph, mut reached: Vec<bool>, through: &[bool]) -> Vec<bool> {
    let mut pending: Vec<_> = (0..reached.len()).filter(|&state| reached[state]).collect();
    while let Some(state) = pending.pop() {
        let earlier = reversed.successors(state);
        pending.extend(
            earlier.filter(|&earlier| through[earlier] && !std::mem::replace(&mut reached[earlier], true)),
        );
    }
    reached
}
