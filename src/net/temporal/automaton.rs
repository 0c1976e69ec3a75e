//! The generalised Büchi automaton of a formula's negation, by the tableau construction (Gerth, Peled, Vardi and
//! Wolper).
//!
//! A state of the automaton is a *duty*: the terms that the rest of a run must satisfy, and the `U`s whose right
//! side it has just postponed. A run is accepted if it postpones no `U` for ever.
//!
//! It is built on the fly, and only for the truth values of the atoms that the net's states really have.

use std::collections::BTreeSet;
use std::rc::Rc;

use ahash::{AHashMap, RandomState};
use bauml_lang::workflow::{Atom, Formula};
use indexmap::IndexSet;

use crate::net::{Budget, Stop};
use crate::runtime::id_type;

/// The most successors of one state. They can be exponentially many, and each is compared with all the others.
const MOST_ALTERNATIVES: usize = 2000;
/// Estimates of memory: for a state's two empty sets, for each term in them, and for a cached move.
const BYTES_PER_STATE: usize = 300;
const BYTES_PER_TERM: usize = 16;
const BYTES_PER_MOVE: usize = 128;
/// The bytes of states that can be compared in one step of effort.
const BYTES_PER_STEP: usize = 4;

id_type!(
    /// A position among the automaton's terms.
    TermId
);

/// A formula in negation normal form.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Term {
    Literal(usize, bool),
    And(Vec<TermId>),
    Or(Vec<TermId>),
    Next(TermId),
    Until(TermId, TermId),
    Release(TermId, TermId),
}

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct TableauState {
    next: BTreeSet<TermId>,
    pub postponed: BTreeSet<TermId>,
}

impl TableauState {
    /// Whether any continuation will do.
    pub fn is_done(&self) -> bool {
        self.next.is_empty()
    }

    /// Roughly what its two trees take.
    fn bytes(&self) -> usize {
        BYTES_PER_STATE + BYTES_PER_TERM * (self.next.len() + self.postponed.len())
    }

    /// Whether it subsumes the other, by asking no more.
    fn is_within(&self, other: &Self) -> bool {
        self.next.is_subset(&other.next) && self.postponed.is_subset(&other.postponed)
    }
}

/// Duty 0 is the first.
pub struct Automaton {
    terms: IndexSet<Term, RandomState>,
    pub duties: IndexSet<TableauState, RandomState>,
    moves: Vec<AHashMap<Vec<bool>, Rc<[usize]>>>,
    /// Roughly what the duties and moves take.
    pub bytes: usize,
}

impl Automaton {
    pub fn refuting(formula: &Formula, atoms: &[&Atom]) -> Self {
        let mut automaton =
            Self { terms: IndexSet::default(), duties: IndexSet::default(), moves: Vec::new(), bytes: 0 };
        let root = automaton.term(formula, false, atoms);
        automaton.duties.insert(TableauState { next: [root].into(), ..TableauState::default() });
        automaton
    }

    /// The term that says that `formula` has the truth `value`.
    fn term(&mut self, formula: &Formula, value: bool, atoms: &[&Atom]) -> TermId {
        let junction = |all: bool, parts| if all { Term::And(parts) } else { Term::Or(parts) };
        let binary = |until: bool, left, right| {
            if until { Term::Until(left, right) } else { Term::Release(left, right) }
        };
        let term = match formula {
            Formula::Constant(constant) => junction(*constant == value, Vec::new()),
            Formula::Atom(atom) => {
                Term::Literal(atoms.iter().position(|other| *other == atom).unwrap_or(0), value)
            }
            Formula::Not(inner) => return self.term(inner, !value, atoms),
            Formula::EveryRun(inner) | Formula::SomeRun(inner) => return self.term(inner, value, atoms),
            Formula::And(parts) | Formula::Or(parts) => {
                let terms = parts.iter().map(|part| self.term(part, value, atoms)).collect();
                junction(matches!(formula, Formula::And(_)) == value, terms)
            }
            Formula::Next(inner) => Term::Next(self.term(inner, value, atoms)),
            Formula::Until(left, right) => {
                binary(value, self.term(left, value, atoms), self.term(right, value, atoms))
            }
            Formula::Eventually(inner) | Formula::Always(inner) => {
                let eventually = matches!(formula, Formula::Eventually(_)) == value;
                binary(
                    eventually,
                    self.term(&Formula::Constant(eventually), true, atoms),
                    self.term(inner, value, atoms),
                )
            }
        };
        TermId(self.terms.insert_full(term).0)
    }

    /// The duties that are left after a state with these truths has met `duty` as far as it can.
    pub fn step(&mut self, duty: usize, truths: &[bool], budget: &Budget) -> Result<Rc<[usize]>, Stop> {
        self.moves.resize_with(self.duties.len(), AHashMap::new);
        if let Some(known) = self.moves[duty].get(truths) {
            return Ok(known.clone());
        }
        let terms: Vec<_> = self.duties[duty].next.iter().copied().collect();
        let ways = Tableau { terms: &self.terms, truths, budget }.all(&terms)?;
        let number = |way: TableauState| {
            let bytes = way.bytes();
            let (number, is_new) = self.duties.insert_full(way);
            self.bytes += if is_new { bytes } else { 0 };
            number
        };
        let left: Rc<[usize]> = ways.into_iter().map(number).collect();
        self.bytes += BYTES_PER_MOVE + truths.len() + size_of_val(&*left);
        self.moves[duty].insert(truths.to_vec(), left.clone());
        Ok(left)
    }
}

/// Unfolds terms in a state whose atoms have these truths.
struct Tableau<'a> {
    terms: &'a IndexSet<Term, RandomState>,
    truths: &'a [bool],
    budget: &'a Budget,
}

impl Tableau<'_> {
    fn all(&self, terms: &[TermId]) -> Result<Vec<TableauState>, Stop> {
        terms
            .iter()
            .try_fold(vec![TableauState::default()], |ways, &term| self.both(&ways, &self.ways(term)?))
    }

    /// The alternative ways to make a term true.
    fn ways(&self, id: TermId) -> Result<Vec<TableauState>, Stop> {
        let later = |term, postponed: Option<TermId>| {
            vec![TableauState { next: [term].into(), postponed: postponed.into_iter().collect() }]
        };
        match &self.terms[id.0] {
            Term::Literal(atom, value) => {
                Ok((self.truths[*atom] == *value).then(TableauState::default).into_iter().collect())
            }
            Term::And(parts) => self.all(parts),
            Term::Or(parts) => {
                parts.iter().try_fold(Vec::new(), |ways, &part| self.either(ways, self.ways(part)?))
            }
            Term::Next(inner) => Ok(later(*inner, None)),
            Term::Until(left, right) => {
                self.either(self.ways(*right)?, self.both(&self.ways(*left)?, &later(id, Some(id)))?)
            }
            Term::Release(left, right) => {
                self.both(&self.ways(*right)?, &self.either(self.ways(*left)?, later(id, None))?)
            }
        }
    }

    /// The disjunction of two lists of alternatives, without those that another subsumes.
    fn either(
        &self,
        mut ways: Vec<TableauState>,
        more: impl IntoIterator<Item = TableauState>,
    ) -> Result<Vec<TableauState>, Stop> {
        for way in more {
            self.budget.count((ways.len() * way.bytes() / BYTES_PER_STEP) as u64);
            self.budget.check_holding(ways.len() * way.bytes())?;
            if !ways.iter().any(|easier| easier.is_within(&way)) {
                ways.retain(|harder| !way.is_within(harder));
                ways.push(way);
            }
        }
        if ways.len() > MOST_ALTERNATIVES { Err(Stop::FormulaSize) } else { Ok(ways) }
    }

    /// The conjunction of two lists of alternatives.
    fn both(&self, some: &[TableauState], others: &[TableauState]) -> Result<Vec<TableauState>, Stop> {
        if some.len() * others.len() > MOST_ALTERNATIVES {
            return Err(Stop::FormulaSize);
        }
        let joined = |one: &TableauState, other: &TableauState| TableauState {
            next: &one.next | &other.next,
            postponed: &one.postponed | &other.postponed,
        };
        self.either(
            Vec::new(),
            some.iter().flat_map(|one| others.iter().map(move |other| joined(one, other))),
        )
    }
}
