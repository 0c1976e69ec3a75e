//! Proves that a state has no continuation, by finding a *trap*: a set of states around it that no event leaves, and in
//! which the claim's steps are never matched.
//!
//! It is predicate abstraction, with the solver as the abstract transformer (Reps, Sagiv and Yorsh). A *location* is
//! the number of steps that are matched, with the state that the instance is in. Each has the facts that hold there. At
//! first there is one, with all that is true of the sample. While the solver finds a move that leads outside, the
//! facts that it breaks are dropped, as in Houdini. Only the facts in some unsatisfiable core have to be kept, so most are
//! never asked about. The answers `unsat` of the last pass are the proof.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{EventId, Matcher};

use super::claim::Claim;
use super::facts::{Detail, Facts};
use super::session::Session;
use super::workshop::Workshop;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Budget, Stop};
use crate::solver::cqc::{Answer, Condition, Question};
use crate::solver::datalog::{Clocks, PredicateId};
use crate::translate::{StepPredicates, SupplyStep, Valuation};

pub const CLOCKS: Clocks = Clocks { time: 1, round: 1 };
/// A question about one fact gets the quota of a short plan, divided by this.
const FACTS_PER_QUOTA: u64 = 5;

/// A fact by its position, with its truth.
pub type Literal = (usize, bool);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub matched: usize,
    /// A position in [`Facts::states`]. `None` if the instance is gone, or there is none.
    pub state: Option<usize>,
}

/// Where facts hold: at a location, or at the loop heads of an event that starts there.
pub type Site = (Location, Option<EventId>);

#[derive(Clone, PartialEq)]
pub struct Trap {
    pub start: Location,
    pub facts: BTreeMap<Site, Vec<Literal>>,
    /// The facts that some answer has rested on. The others are only candidates.
    pub needed: BTreeSet<(Site, Literal)>,
}

/// A way from one location to others.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    /// A round of a loop inside the event.
    Round(EventId),
    Match,
    /// An event that the next step of the claim lets pass.
    Skip,
    Supply,
}

/// That nothing leaves the trap by one exit of one location.
pub struct Obligation {
    /// What is assumed of the place that is left, fact by fact.
    pub assumed: Vec<(Site, Literal, Condition)>,
    /// That the exit is taken.
    pub taken: Vec<Condition>,
    /// The time at which it arrives.
    pub time: usize,
}

/// The predicates of one session for the facts of one sample.
pub struct Prover<'a, 'm> {
    pub session: &'a mut Session<'m>,
    pub shop: &'a Workshop<'a>,
    pub claim: &'a Claim<'a>,
    pub facts: &'a Facts,
    valuation: Valuation,
    pub steps: Vec<StepPredicates>,
    /// Set once supply is to be reckoned with.
    supply: Option<SupplyStep>,
    /// By fact, and by whether it is read before a step of supply.
    predicates: BTreeMap<(usize, bool), PredicateId>,
    failures: BTreeMap<(EventId, Literal), [PredicateId; 2]>,
}

impl Trap {
    /// The trap that holds the sample alone.
    pub fn around(facts: &Facts) -> Trap {
        let literals: Vec<Literal> = facts.all.iter().map(|fact| fact.is_true).enumerate().collect();
        let start = Location { matched: 0, state: (0..facts.states.len()).find(|&state| literals[state].1) };
        Trap { start, facts: BTreeMap::from([((start, None), literals)]), needed: BTreeSet::new() }
    }

    /// Without the facts that are only candidates.
    pub fn proved(mut self) -> Trap {
        self.facts
            .iter_mut()
            .for_each(|(&site, literals)| literals.retain(|&literal| self.needed.contains(&(site, literal))));
        self
    }

    fn needed_at(&self, site: Site) -> Vec<Literal> {
        self.facts
            .get(&site)
            .into_iter()
            .flatten()
            .copied()
            .filter(|&literal| self.needed.contains(&(site, literal)))
            .collect()
    }

    pub fn locations(&self) -> Vec<Location> {
        self.facts.keys().filter(|(_, event)| event.is_none()).map(|(location, _)| *location).collect()
    }
}

impl<'a, 'm> Prover<'a, 'm> {
    pub fn new(
        session: &'a mut Session<'m>,
        shop: &'a Workshop<'a>,
        claim: &'a Claim<'a>,
        facts: &'a Facts,
    ) -> Self {
        let valuation = session.valuation(facts.names.iter().map(|(variable, value)| (variable, value)));
        let steps = session.translation.steps_of(claim.id, &valuation);
        session.restart(CLOCKS);
        let (supply, predicates, failures) = Default::default();
        Prover { session, shop, claim, facts, valuation, steps, supply, predicates, failures }
    }

    /// From now on, the trap must hold against supply too.
    pub fn allow_supply(&mut self) {
        let (model, supply) = (self.shop.model, self.shop.supply);
        let (may_grow, may_link) =
            (|class| supply.may_grow(model, class), |association| supply.may_link(association));
        self.supply = Some(self.session.translation.supply_step(may_grow, may_link, &supply.promise(model)));
    }

    /// Widens the trap until nothing leaves it, and says whether it is still without a match.
    pub fn close(&mut self, trap: &mut Trap, budget: &mut Budget) -> Result<bool, Stop> {
        if self.session.translation.gap().is_some() {
            return Err(Stop::Incomplete);
        }
        loop {
            let before = trap.clone();
            for location in trap.locations() {
                for exit in self.exits(location) {
                    while let Some(reached) = self.widen(trap, location, exit, budget)? {
                        if reached.matched == self.steps.len() {
                            return Ok(false);
                        }
                    }
                }
            }
            if *trap == before {
                return Ok(true);
            }
        }
    }

    /// The loops come first, since the other exits assume what holds at their heads.
    pub fn exits(&self, location: Location) -> Vec<Exit> {
        let transitions = &self.session.translation.transitions;
        let loops = self.shop.model.event_ids().filter(|&event| transitions.loop_heads(event) > 0);
        (loops.map(Exit::Round).chain([Exit::Match]))
            .chain((!self.claim.query.steps[location.matched].next).then_some(Exit::Skip))
            .chain(self.supply.as_ref().map(|_| Exit::Supply))
            .collect()
    }

    pub fn obligation(&mut self, trap: &Trap, location: Location, exit: Exit) -> Result<Obligation, Stop> {
        let (step, predicates) = (&self.claim.query.steps[location.matched], self.steps[location.matched]);
        let (taken, time) = match exit {
            Exit::Round(event) => (self.session.translation.transitions.occurs(event), 1),
            Exit::Match => {
                (Some(predicates.matches), usize::from(step.next || matches!(step.matcher, Matcher::On(..))))
            }
            Exit::Skip => (Some(predicates.skips), 1),
            Exit::Supply => (self.supply.as_ref().map(|supply| supply.is_legal), 0),
        };
        let mut assumed = Vec::new();
        for (&site, literals) in
            trap.facts.iter().filter(|((at, event), _)| *at == location && (time > 0 || event.is_none()))
        {
            for &literal in literals {
                let condition = match site.1 {
                    None => self.holds(literal, 0, exit == Exit::Supply),
                    Some(event) => !Condition::at(self.failures(event, literal)[0], 1),
                };
                assumed.push((site, literal, condition));
            }
        }
        let taken = vec![self.session.landmarks()?.0, Condition::at(taken.ok_or(Stop::Incomplete)?, time)];
        Ok(Obligation { assumed, taken, time })
    }

    /// The ways in which an exit could lead outside: to break a fact of a site that the trap has, or to come to a
    /// location that it lacks. Each is the site if there is one, and the conditions for arriving.
    pub fn targets(
        &mut self,
        trap: &Trap,
        from: Location,
        exit: Exit,
        time: usize,
    ) -> Vec<(Option<Site>, Vec<Condition>)> {
        if let Exit::Round(event) = exit {
            return vec![(Some((from, Some(event))), Vec::new())];
        }
        let matched = from.matched + usize::from(exit == Exit::Match);
        let known: Vec<Location> =
            trap.locations().into_iter().filter(|known| known.matched == matched).collect();
        let states = 0..self.facts.states.len();
        let mut targets = Vec::new();
        let mut elsewhere: Vec<Condition> = Vec::new();
        for location in &known {
            let is_there = match location.state {
                Some(state) => vec![self.holds((state, true), time, false)],
                None => states.clone().map(|state| self.holds((state, false), time, false)).collect(),
            };
            elsewhere.extend(location.state.map(|state| self.holds((state, false), time, false)));
            targets.push((Some((*location, None)), is_there));
        }
        if known.iter().all(|location| location.state.is_some()) {
            targets.push((None, elsewhere));
        } else {
            let lacking = states.filter(|&state| known.iter().all(|location| location.state != Some(state)));
            targets.extend(lacking.map(|state| (None, vec![self.holds((state, true), time, false)])));
        }
        targets
    }

    /// The conditions of which one must hold for a move to the target to leave the trap. Any move to a new location
    /// does, so that has none. `None` for a site with no needed fact to break.
    pub fn ways_to_break(&mut self, trap: &Trap, site: Option<Site>, time: usize) -> Option<Vec<Condition>> {
        let Some(site) = site else { return Some(Vec::new()) };
        let literals = Some(trap.needed_at(site)).filter(|literals| !literals.is_empty())?;
        Some(literals.iter().map(|&literal| self.breaks(site, literal, time)).collect())
    }

    /// The condition that the literal is false on arriving at the site.
    pub fn breaks(&mut self, site: Site, literal: Literal, time: usize) -> Condition {
        match site.1 {
            None => !self.holds(literal, time, false),
            Some(event) => Condition::at(self.failures(event, literal)[1], 1),
        }
    }

    pub fn holds(&mut self, (fact, truth): Literal, time: usize, before_supply: bool) -> Condition {
        let (translation, supply) =
            (&mut self.session.translation, self.supply.as_ref().filter(|_| before_supply));
        let translate = || translation.holds_at(&self.facts.all[fact].condition, &self.valuation, supply);
        let predicate = *self.predicates.entry((fact, before_supply)).or_insert_with(translate);
        Condition { holds: truth, ..Condition::at(predicate, time) }
    }

    fn failures(&mut self, event: EventId, (fact, truth): Literal) -> [PredicateId; 2] {
        let translate = || {
            self.session.translation.fails_in_loop(
                event,
                &self.facts.all[fact].condition,
                truth,
                &self.valuation,
            )
        };
        *self.failures.entry((event, (fact, truth))).or_insert_with(translate)
    }

    /// Takes in one move that leaves the trap by the exit, and says at which location the trap has grown.
    fn widen(
        &mut self,
        trap: &mut Trap,
        from: Location,
        exit: Exit,
        budget: &mut Budget,
    ) -> Result<Option<Location>, Stop> {
        if let Exit::Round(event) = exit {
            let outside = trap.facts.get(&(from, None)).cloned().unwrap_or_default();
            trap.facts.entry((from, Some(event))).or_insert(outside);
        }
        let obligation = self.obligation(trap, from, exit)?;
        let time = obligation.time;
        for (site, arrives) in self.targets(trap, from, exit, time).into_iter().rev() {
            let Some(any) = self.ways_to_break(trap, site, time) else { continue };
            let patience = if site.is_some() { Threshold::PlanQuota.amount() / 2 } else { u64::MAX };
            let question = Question { all: arrives, any, ..Question::default() };
            let is_refuted =
                budget.at_most(patience, |budget| self.refute(trap, &obligation, &question, budget));
            let (site, dropped) = match (is_refuted, site) {
                (Ok(true), _) => continue,
                (Ok(false), None) => {
                    return self
                        .add_location(trap, from.matched + usize::from(exit == Exit::Match), time)
                        .map(Some);
                }
                (Ok(false), Some(site)) => (site, self.broken_facts(trap, site, time)?),
                (Err(Stop::Quota | Stop::Incomplete), Some(site)) if budget.quota_left() > 0 => {
                    (site, self.unproved_facts(trap, site, &obligation, question.all, budget)?)
                }
                (Err(stop), _) => return Err(stop),
            };
            if !dropped.is_empty() {
                trap.facts.entry(site).or_default().retain(|literal| !dropped.contains(literal));
                return Ok(Some(site.0));
            }
        }
        Ok(None)
    }

    /// Whether the obligation's facts rule out what the question asks. If so, those that it takes become needed.
    fn refute(
        &mut self,
        trap: &mut Trap,
        obligation: &Obligation,
        question: &Question,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let (needed, candidates): (Vec<_>, Vec<_>) = obligation
            .assumed
            .iter()
            .partition(|(site, literal, _)| trap.needed.contains(&(*site, *literal)));
        let is_general =
            |(_, (fact, _), _): &&(Site, Literal, Condition)| self.facts.all[*fact].detail <= Detail::Linked;
        let (general, others): (Vec<_>, Vec<_>) = candidates.into_iter().partition(is_general);
        let mut assumed = Vec::new();
        for more in [needed, general, others] {
            assumed.extend(more);
            let facts = assumed.iter().map(|(.., condition)| condition);
            let all = facts.chain(&obligation.taken).chain(&question.all).cloned().collect();
            match self.session.solve(&Question { all, ..question.clone() }, budget) {
                Answer::Sat => {}
                Answer::Unknown(stop) => return Err(stop),
                Answer::Unsat(core) => {
                    let used = core.conditions.iter().filter_map(|&at| assumed.get(at));
                    trap.needed.extend(used.map(|(site, literal, _)| (*site, *literal)));
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The facts of the site that are false where the solver's last instance arrives. One of them is needed.
    fn broken_facts(&mut self, trap: &Trap, site: Site, time: usize) -> Result<Vec<Literal>, Stop> {
        let literals = trap.facts.get(&site).cloned().unwrap_or_default();
        let breaks: Vec<Condition> =
            literals.iter().map(|&literal| self.breaks(site, literal, time)).collect();
        let broken = literals.into_iter().zip(self.read(&breaks)?).filter(|(_, is_broken)| *is_broken);
        let broken: Vec<Literal> = broken.map(|(literal, _)| literal).collect();
        if broken.iter().any(|&literal| trap.needed.contains(&(site, literal))) {
            Ok(broken)
        } else {
            Err(Stop::Incomplete)
        }
    }

    /// Asks a hard question fact by fact, and gives the needed facts of the site that are not shown to be kept.
    fn unproved_facts(
        &mut self,
        trap: &mut Trap,
        site: Site,
        obligation: &Obligation,
        arrives: Vec<Condition>,
        budget: &mut Budget,
    ) -> Result<Vec<Literal>, Stop> {
        self.session.restart(CLOCKS);
        let (mut question, mut unproved) = (Question { all: arrives, ..Question::default() }, Vec::new());
        for literal in trap.needed_at(site) {
            question.any = vec![self.breaks(site, literal, obligation.time)];
            let patience = Threshold::PlanQuota.amount() / FACTS_PER_QUOTA;
            match budget.at_most(patience, |budget| self.refute(trap, obligation, &question, budget)) {
                Ok(true) => continue,
                Ok(false) => {}
                Err(Stop::Quota | Stop::Incomplete) if budget.quota_left() > 0 => {
                    self.session.restart(CLOCKS)
                }
                Err(stop) => return Err(stop),
            }
            unproved.push(literal);
        }
        Ok(unproved)
    }

    /// Adds the location at which the solver's last instance arrives, with all that is true there.
    fn add_location(&mut self, trap: &mut Trap, matched: usize, time: usize) -> Result<Location, Stop> {
        if matched == self.steps.len() {
            return Ok(Location { matched, state: None });
        }
        let all: Vec<Condition> =
            (0..self.facts.all.len()).map(|fact| self.holds((fact, true), time, false)).collect();
        let truths = self.read(&all)?;
        let location = Location { matched, state: (0..self.facts.states.len()).find(|&state| truths[state]) };
        match trap.facts.insert((location, None), truths.into_iter().enumerate().collect()) {
            None => Ok(location),
            Some(_) => Err(Stop::Incomplete),
        }
    }

    /// Which of the conditions hold in the solver's last instance.
    fn read(&mut self, conditions: &[Condition]) -> Result<Vec<bool>, Stop> {
        self.session.solver.extend(self.session.translation.schema());
        conditions.iter().map(|condition| self.session.solver.holds(condition)).collect()
    }
}
