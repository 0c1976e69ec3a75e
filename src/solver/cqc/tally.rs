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
use super::encode::Trigger;
use super::formula::{Closure, Formula, Shape, Value, Values};
use super::ground::Grounder;
use super::refine::Refinement;
use super::world::Datum;
use crate::runtime::tuning::{Technique, Threshold};
use crate::solver::datalog::{Number, Sort};

/// More copies than this would not fit in a witness.
const MOST_COPIES: usize = 50_000;

pub struct Tally {
    parts: Vec<(Value, Number, Arc<Closure>)>,
    known: Vec<Values>,
    remainder: Value,
    /// The equations that split off each known member.
    splits: Vec<Formula>,
    /// The lemma on the probe of the present remainder.
    probe: Option<Formula>,
}

/// A remainder that the candidate has wrong.
struct Fault {
    tally: usize,
    claimed: Number,
    actual: Number,
    /// The members that add to it.
    missing: Vec<Values>,
}

impl Tally {
    pub fn totals(&self) -> impl Iterator<Item = Value> {
        self.parts.iter().map(|part| part.0)
    }

    fn trigger(&self) -> Trigger {
        self.totals().last().map_or(Trigger::Always, Trigger::Value)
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
        let mut wrong = Vec::new();
        for total in self.candidate.totals.clone() {
            let at = self.tally(total);
            wrong.extend(self.inspect(at)?);
        }
        if wrong.is_empty() || (self.may_sketch && !self.faulted && self.sketch(&wrong)?) {
            return Ok(());
        }
        for fault in wrong.iter().filter(|_| Technique::SumDifferences.is_on()) {
            self.combine(fault.tally)?;
        }
        // Differences come first: they often end a proof that single totals would grow in for ever.
        let is_wrong =
            |total: Value| wrong.iter().any(|fault| self.lemmas.tallies[fault.tally].parts[0].0 == total);
        let is_present = |tally: &Tally| tally.totals().all(|total| self.candidate.totals.contains(&total));
        let combinations: Vec<usize> = (self.lemmas.tallies.iter().enumerate())
            .filter(|(_, tally)| tally.parts.len() > 1 && tally.totals().any(is_wrong) && is_present(tally))
            .map(|(at, _)| at)
            .collect();
        let differences = combinations
            .into_iter()
            .filter_map(|at| self.inspect(at).transpose())
            .collect::<Result<Vec<_>, _>>()?;
        let is_their_turn = !differences.is_empty() && !self.bounds.candidates.is_multiple_of(8);
        let mut growth = Vec::new();
        for fault in differences.into_iter().chain(wrong.into_iter().filter(|_| !is_their_turn)) {
            self.mend(fault, &mut growth)?;
        }
        // A probe becomes a known member only when nothing else is wrong.
        let (probes, members): (Vec<_>, Vec<_>) =
            growth.into_iter().partition(|(_, keys)| self.is_probe(keys));
        let growth = if self.faulted || !members.is_empty() { members } else { probes };
        let mut grown: Vec<usize> = growth.iter().map(|(at, _)| *at).collect();
        grown.dedup();
        growth.into_iter().try_for_each(|(at, keys)| self.grow(at, keys))?;
        grown.retain(|&at| self.lemmas.tallies[at].parts.len() > 1);
        grown.into_iter().try_for_each(|at| self.probe(at))?;
        if self.faulted { Ok(()) } else { Err(Stop::Incomplete) }
    }

    /// Where counts are short of many members and nothing else is wrong, lets one member stand for the rest.
    fn sketch(&mut self, wrong: &[Fault]) -> Result<bool, Stop> {
        let mut copies = std::collections::BTreeMap::new();
        for fault in wrong {
            let closure = self.lemmas.tallies[fault.tally].parts[0].2.clone();
            let lacking =
                (&fault.claimed - &fault.actual).to_i64().and_then(|count| usize::try_from(count).ok());
            let members = self.candidate.world.members(self.grounder, &closure)?;
            let (Some(lacking), Some(&[member])) = (lacking, members.last().map(|keys| &keys[..])) else {
                return Ok(false);
            };
            if self.grounder.program.bodies[closure.body].value.is_some()
                || !self.grounder.store.sort(member).is_symbolic()
            {
                return Ok(false);
            }
            copies.entry(member).and_modify(|count| *count = lacking.max(*count)).or_insert(lacking);
        }
        let is_worth_it = (Threshold::SketchFrom.get()..MOST_COPIES)
            .contains(&copies.values().fold(0, |sum: usize, count| sum.saturating_add(*count)));
        self.candidate.world.copies = if is_worth_it { copies } else { Default::default() };
        Ok(is_worth_it)
    }

    fn is_probe(&self, keys: &[Value]) -> bool {
        keys.iter().any(|&key| matches!(self.grounder.store.shape(key), Shape::Fresh(_)))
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

    fn inspect(&mut self, at: usize) -> Result<Option<Fault>, Stop> {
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
                    missing.extend((!share.is_zero()).then_some(keys));
                    actual = &actual + &share;
                }
            }
        }
        let claimed = world.number(self.grounder, tally.remainder)?;
        Ok((claimed != actual).then_some(Fault { tally: at, claimed, actual, missing }))
    }

    /// Lists the members that the tally should know, after trying that it has no others.
    fn mend(
        &mut self,
        Fault { tally: at, claimed, missing, .. }: Fault,
        growth: &mut Vec<(usize, Values)>,
    ) -> Result<(), Stop> {
        let tally = &self.lemmas.tallies[at];
        let (remainder, has_probe, is_single) =
            (tally.remainder, tally.probe.is_some(), tally.parts.len() == 1);
        if missing.iter().all(|keys| self.is_probe(keys)) {
            if is_single
                && !claimed.is_zero()
                && self.bound(remainder, |grounder| grounder.store.equal(remainder, Value::ZERO))
            {
                return Ok(());
            }
            if !has_probe {
                self.probe(at)?;
            }
        }
        growth.extend(missing.into_iter().map(|keys| (at, keys)));
        Ok(())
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
        self.learn(lemma, self.lemmas.tallies[at].trigger());
        Ok(())
    }

    /// Starts tallies for the differences between a total and others of its kind, and for the
    /// combinations in which the candidate's comparisons mention it.
    fn combine(&mut self, at: usize) -> Result<(), Stop> {
        let [(total, _, closure)] = &self.lemmas.tallies[at].parts[..] else { return Ok(()) };
        let (total, sorts, own) = (*total, self.key_sorts(closure), closure.clone());
        let (own, mut partners) = (self.subject(&own)?, Vec::new());
        for other in self.candidate.totals.clone().into_iter().filter(|&other| other != total) {
            if let Shape::Total(closure) = self.grounder.store.shape(other).clone()
                && self.key_sorts(&closure) == sorts
            {
                let (is_sum, about) = self.subject(&closure)?;
                let shared = about.iter().filter(|datum| own.1.contains(datum)).count();
                let is_close = is_sum == own.0 && (shared > 0 || about.len() + own.1.len() == 0);
                partners.extend(
                    (is_close || self.bounds.candidates >= Threshold::UnrelatedSumsAfter.get()).then_some((
                        !is_close,
                        usize::MAX - shared,
                        other,
                    )),
                );
            }
        }
        partners.sort_unstable();
        let partners: Vec<Value> = partners.into_iter().map(|(.., other)| other).collect();
        let alike = |other: Value| matches!(self.grounder.store.shape(other), Shape::Total(c) if self.key_sorts(c) == sorts);
        let pair =
            |other: &Value| vec![(total.min(*other), Number::ONE), (total.max(*other), Number::MINUS_ONE)];
        let mut combinations: Vec<_> = partners.iter().take(Threshold::SumPartners.get()).map(pair).collect();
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
            self.tally(value);
        }
        Ok(())
    }

    /// Whether an aggregate has weights, and the elements that it is about.
    fn subject(&mut self, closure: &Closure) -> Result<(bool, Vec<Datum>), Stop> {
        let mut elements = closure.bindings.clone();
        elements.retain(|value| *value != Value::UNBOUND && self.grounder.store.sort(*value).is_symbolic());
        Ok((
            self.grounder.program.bodies[closure.body].value.is_some(),
            self.candidate.world.data(self.grounder, &elements)?.into_vec(),
        ))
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
        self.learn(split, self.lemmas.tallies[at].trigger());
        Ok(())
    }
}
