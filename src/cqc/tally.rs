//! Aggregates over members that cannot be listed in advance.
//!
//! Such a total is the sum of its distinct known members plus a remainder. The remainder is first
//! bound to zero. When a refutation needs more, a remainder that is not zero must have a member of the
//! same sign beyond the known ones: its *probe*.
//!
//! A linear combination of totals is a total too, of the combined summands. That gives the pointwise
//! lemmas: two sums differ only by the members that an event touched, however many others there are.

use std::sync::Arc;

use super::Stop;
use super::formula::{Closure, Formula, Shape, Value, Values};
use super::ground::Grounder;
use super::refine::Refinement;
use crate::datalog::{Number, Sort};

/// How many other totals one is compared with.
const MAX_PARTNERS: usize = 6;

pub struct Tally {
    parts: Vec<(Value, Number, Arc<Closure>)>,
    known: Vec<Values>,
    remainder: Value,
    /// The equations that split off each known member.
    splits: Vec<Formula>,
    /// The lemma on the probe of the present remainder.
    probe: Option<Formula>,
}

impl Tally {
    pub fn totals(&self) -> impl Iterator<Item = Value> {
        self.parts.iter().map(|part| part.0)
    }

    pub fn lemmas(&self) -> impl Iterator<Item = Formula> {
        self.splits.iter().copied().chain(self.probe)
    }

    /// What the member adds to the remainder: nothing if it is a known one.
    fn share(&self, grounder: &mut Grounder, keys: &[Value]) -> Result<Value, Stop> {
        let mut share = Value::ZERO;
        for (_, factor, closure) in &self.parts {
            let summand = grounder.summand(closure, keys)?;
            share = grounder.store.combine(share, factor, summand);
        }
        let is_known: Vec<Formula> =
            self.known.iter().map(|known| grounder.store.all_equal(keys, known)).collect();
        let is_known = grounder.store.or(&is_known);
        Ok(grounder.store.choose(is_known, Value::ZERO, share))
    }
}

impl Refinement<'_> {
    pub fn recount(&mut self) -> Result<(), Stop> {
        let (mut wrong, mut growth) = (Vec::new(), Vec::new());
        for total in self.candidate.totals.clone() {
            let at = self.tally(total);
            wrong.extend(self.inspect(at, &mut growth)?.then_some(total));
        }
        let is_present = |tally: &Tally| tally.totals().all(|total| self.candidate.totals.contains(&total));
        let combinations: Vec<usize> = (self.lemmas.tallies.iter().enumerate())
            .filter(|(_, tally)| {
                tally.parts.len() > 1 && tally.totals().any(|t| wrong.contains(&t)) && is_present(tally)
            })
            .map(|(at, _)| at)
            .collect();
        for at in combinations {
            self.inspect(at, &mut growth)?;
        }
        // A probe becomes a known member only when nothing else is wrong, or totals would grow for ever
        // before the lemmas that end the proof are found.
        let is_probe =
            |keys: &Values| keys.iter().any(|&key| matches!(self.grounder.store.shape(key), Shape::Fresh(_)));
        let (probes, members): (Vec<_>, Vec<_>) = growth.into_iter().partition(|(_, keys)| is_probe(keys));
        let growth = if self.faulted || !members.is_empty() { members } else { probes };
        growth.into_iter().try_for_each(|(at, keys)| self.grow(at, keys))?;
        if !wrong.is_empty() && !self.faulted { Err(Stop::Stuck) } else { Ok(()) }
    }

    /// The position of the tally of a total, or of a linear combination of totals.
    fn tally(&mut self, value: Value) -> usize {
        *self.lemmas.tally_positions.entry(value).or_insert_with(|| {
            let store = &self.grounder.store;
            let part = |(total, factor): (Value, Number)| match store.shape(total) {
                Shape::Total(closure) => Some((total, factor, closure.clone())),
                _ => None,
            };
            let parts = store.linear(value).1.into_iter().filter_map(part).collect();
            self.lemmas.tallies.push(Tally {
                parts,
                known: Vec::new(),
                remainder: value,
                splits: Vec::new(),
                probe: None,
            });
            self.lemmas.tallies.len() - 1
        })
    }

    /// Says whether the candidate has the tally wrong, and lists the members that it should know.
    fn inspect(&mut self, at: usize, growth: &mut Vec<(usize, Values)>) -> Result<bool, Stop> {
        let (tally, world) = (&self.lemmas.tallies[at], &mut self.candidate.world);
        let (mut missing, mut actual) = (Vec::new(), Number::ZERO);
        let mut seen =
            tally.known.iter().map(|keys| world.data(self.grounder, keys)).collect::<Result<Vec<_>, _>>()?;
        for (_, _, closure) in &tally.parts {
            for keys in world.members(self.grounder, closure)? {
                let data = world.data(self.grounder, &keys)?;
                if !seen.contains(&data) {
                    seen.push(data);
                    let share = tally.share(self.grounder, &keys)?;
                    let share = world.number(self.grounder, share)?;
                    missing.extend((!share.is_zero()).then_some((at, keys)));
                    actual = &actual + &share;
                }
            }
        }
        let (remainder, has_probe) = (tally.remainder, tally.probe.is_some());
        let claimed = world.number(self.grounder, remainder)?;
        if claimed == actual {
            return Ok(false);
        }
        let is_old = |(_, keys): &(usize, Values)| {
            keys.iter().all(|&k| !matches!(self.grounder.store.shape(k), Shape::Fresh(_)))
        };
        if missing.iter().any(is_old) {
            growth.append(&mut missing);
        } else if claimed.is_zero()
            || !self.bound(remainder, |grounder| grounder.store.equal(remainder, Value::ZERO))
        {
            growth.append(&mut missing);
            if !has_probe {
                self.probe(at)?;
            }
            self.combine(at);
        }
        Ok(true)
    }

    fn key_sorts(&self, closure: &Closure) -> Vec<Sort> {
        let body = &self.grounder.program.bodies[closure.body];
        body.head.iter().map(|&key| body.sorts[key]).collect()
    }

    fn probe(&mut self, at: usize) -> Result<(), Stop> {
        let sorts =
            self.lemmas.tallies[at].parts.first().map(|part| self.key_sorts(&part.2)).unwrap_or_default();
        if sorts.iter().any(|sort| sort.is_clock()) {
            return Ok(());
        }
        let keys: Values = sorts.into_iter().map(|sort| self.grounder.store.fresh(sort)).collect();
        let tally = &mut self.lemmas.tallies[at];
        let share = tally.share(self.grounder, &keys)?;
        let store = &mut self.grounder.store;
        let signs = [
            (Value::ZERO, tally.remainder, Value::ZERO, share),
            (tally.remainder, Value::ZERO, share, Value::ZERO),
        ];
        let signs = signs.map(|(a, b, c, d)| {
            let (premise, conclusion) = (store.less(a, b), store.less(c, d));
            store.implies(&[premise], conclusion)
        });
        let lemma = store.and(&signs);
        tally.probe = Some(lemma);
        self.learn(lemma);
        Ok(())
    }

    /// Starts tallies for the differences between a total and others of its kind, and for the
    /// combinations in which the candidate's comparisons mention it.
    fn combine(&mut self, at: usize) {
        let [(total, _, closure)] = &self.lemmas.tallies[at].parts[..] else { return };
        let (total, sorts) = (*total, self.key_sorts(closure));
        let alike = |other: Value| matches!(self.grounder.store.shape(other), Shape::Total(c) if self.key_sorts(c) == sorts);
        let mut partners: Vec<Value> =
            self.candidate.totals.iter().copied().filter(|&o| o != total && alike(o)).collect();
        partners.sort_by_key(|&other| (self.unlikeness(total, other), other));
        let pair =
            |other: &Value| vec![(total.min(*other), Number::ONE), (total.max(*other), Number::MINUS_ONE)];
        let mut combinations: Vec<_> = partners.iter().take(MAX_PARTNERS).map(pair).collect();
        for &sum in &self.candidate.sums_of_totals {
            let mut terms = self.grounder.store.linear(sum).1;
            terms.retain(|(term, _)| alike(*term));
            combinations
                .extend((terms.len() > 1 && terms.iter().any(|term| term.0 == total)).then_some(terms));
        }
        for terms in combinations {
            let store = &mut self.grounder.store;
            let value = terms.iter().fold(Value::ZERO, |sum, (term, factor)| {
                store.combine(sum, &factor.over(&terms[0].1), *term)
            });
            self.faulted |= !self.lemmas.tally_positions.contains_key(&value);
            self.tally(value);
        }
    }

    /// Totals with weights are compared with each other first, as are counts.
    fn unlikeness(&self, a: Value, b: Value) -> usize {
        let (Shape::Total(a), Shape::Total(b)) = (self.grounder.store.shape(a), self.grounder.store.shape(b))
        else {
            return 0;
        };
        let (a, b) = (&self.grounder.program.bodies[a.body], &self.grounder.program.bodies[b.body]);
        100 * usize::from(a.value.is_some() != b.value.is_some())
            + a.literals.len().abs_diff(b.literals.len())
    }

    fn grow(&mut self, at: usize, keys: Values) -> Result<(), Stop> {
        let tally = &mut self.lemmas.tallies[at];
        let share = tally.share(self.grounder, &keys)?;
        let store = &mut self.grounder.store;
        let whole = store.is_whole(tally.remainder) && store.is_whole(share);
        let remainder = store.fresh(if whole { Sort::Integer } else { Sort::Real });
        let sum = store.sum(&[share, remainder]);
        let is_count = matches!(&tally.parts[..], [(_, _, closure)] if self.grounder.program.bodies[closure.body].value.is_none());
        let parts = [
            store.equal(tally.remainder, sum),
            if is_count { store.at_most(Value::ZERO, remainder) } else { Formula::TRUE },
        ];
        let split = store.and(&parts);
        let old = std::mem::replace(&mut tally.remainder, remainder);
        tally.probe = None;
        tally.known.push(keys);
        tally.splits.push(split);
        let stale = store.equal(old, Value::ZERO);
        self.bounds.assumed.retain(|&bound| bound != stale);
        self.learn(split);
        Ok(())
    }
}
