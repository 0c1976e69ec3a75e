//! Lazy aggregate expansion: sums and counts over members that cannot be listed in advance.
//!
//! Such a *total* is expanded as the sum of its distinct known members plus a *remainder*. When a candidate model
//! has a member that the expansion lacks, that is split off the remainder. The remainder is first guessed to be
//! zero. If the guess is refuted, a lemma says that a remainder other than zero has a further member of the same
//! sign. The Skolem term for that member is the *probe*.
//!
//! A linear combination of totals is a total too, of the combined summands. So two sums differ only by the members
//! that an event touched, however many others there are, which is what an induction step needs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Stop;
use super::encode::RelevantWhen;
use super::formula::{Closure, Formula, Shape, Value, Values};
use super::ground::Grounder;
use super::model::Datum;
use super::refine::Refinement;
use crate::runtime::tuning::{Technique, Threshold};
use crate::solver::datalog::{Number, Sort};

/// More copies than this would not fit in a witness.
const MOST_COPIES: usize = 50_000;
/// Single totals are expanded for one candidate in this many even while differences are wrong, so that they are
/// not starved.
const SINGLE_TOTALS_EVERY: usize = 8;

/// The most totals over one sort among which a counting argument is sought.
const MOST_COMBINED: usize = 8;

/// How far a total, or a linear combination of totals, has been expanded.
pub struct Expansion {
    /// Each total, with its factor and the body that gives its members.
    parts: Vec<(Value, Number, Arc<Closure>)>,
    /// The keys of the members that were split off.
    known: Vec<Values>,
    remainder: Value,
    /// The equations that split off each known member, and the lemma on a probe that is kept.
    splits: Vec<Formula>,
    /// The lemma on the probe of the present remainder.
    probe: Option<Formula>,
}

/// A remainder whose value in the candidate is not what the candidate's members add up to.
struct WrongRemainder {
    expansion: usize,
    claimed: Number,
    actual: Number,
    /// The members that add to it.
    missing: Vec<Values>,
}

impl Expansion {
    pub fn totals(&self) -> impl Iterator<Item = Value> {
        self.parts.iter().map(|part| part.0)
    }

    fn trigger(&self) -> RelevantWhen {
        self.totals().last().map_or(RelevantWhen::Always, RelevantWhen::Value)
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
    /// Compares each total with its members in the candidate, and expands those that are wrong.
    pub fn refine_aggregates(&mut self) -> Result<(), Stop> {
        let mut wrong = Vec::new();
        for total in self.candidate.totals.clone() {
            let at = self.expansion(total);
            wrong.extend(self.inspect(at)?);
        }
        if wrong.is_empty() || (self.may_sketch && !self.is_refuted && self.sketch(&wrong)?) {
            return Ok(());
        }
        for wrong_remainder in wrong.iter().filter(|_| Technique::SumDifferences.is_on()) {
            self.combine(wrong_remainder.expansion)?;
        }
        if self.seeks_refutation && self.guesses.candidates >= Threshold::UnrelatedSumsAfter.get() {
            self.combine_several()?;
        }
        // Differences are expanded first. They often finish a proof in which single totals would be expanded for
        // ever.
        let is_wrong = |total: Value| {
            wrong
                .iter()
                .any(|wrong_remainder| self.lemmas.expansions[wrong_remainder.expansion].parts[0].0 == total)
        };
        let is_present =
            |expansion: &Expansion| expansion.totals().all(|total| self.candidate.totals.contains(&total));
        let combinations: Vec<usize> = (self.lemmas.expansions.iter().enumerate())
            .filter(|(_, expansion)| {
                expansion.parts.len() > 1 && expansion.totals().any(is_wrong) && is_present(expansion)
            })
            .map(|(at, _)| at)
            .collect();
        let differences = combinations
            .into_iter()
            .filter_map(|at| self.inspect(at).transpose())
            .collect::<Result<Vec<_>, _>>()?;
        let only_differences =
            !differences.is_empty() && !self.guesses.candidates.is_multiple_of(SINGLE_TOTALS_EVERY);
        let mut growth = Vec::new();
        for wrong_remainder in differences.into_iter().chain(wrong.into_iter().filter(|_| !only_differences))
        {
            self.repair(wrong_remainder, &mut growth)?;
        }
        // A probe becomes a known member only when nothing else is wrong.
        let (probes, members): (Vec<_>, Vec<_>) =
            growth.into_iter().partition(|(_, keys)| self.is_probe(keys));
        let growth = if self.is_refuted || !members.is_empty() { members } else { probes };
        let mut grown: Vec<usize> = growth.iter().map(|(at, _)| *at).collect();
        grown.dedup();
        growth.into_iter().try_for_each(|(at, keys)| self.split_off(at, keys))?;
        grown.retain(|&at| self.lemmas.expansions[at].parts.len() > 1);
        grown.into_iter().try_for_each(|at| self.probe(at))?;
        if self.is_refuted { Ok(()) } else { Err(Stop::Incomplete) }
    }

    /// If the candidate's only fault is that counts lack many members, lets one member of each stand for the
    /// missing ones. Says whether it did.
    fn sketch(&mut self, wrong: &[WrongRemainder]) -> Result<bool, Stop> {
        let mut copies = BTreeMap::new();
        for wrong_remainder in wrong {
            let closure = self.lemmas.expansions[wrong_remainder.expansion].parts[0].2.clone();
            let lacking = (&wrong_remainder.claimed - &wrong_remainder.actual)
                .to_i64()
                .and_then(|count| usize::try_from(count).ok());
            let members = self.candidate.model.members(self.grounder, &closure)?;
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
        self.candidate.model.copies = if is_worth_it { copies } else { Default::default() };
        Ok(is_worth_it)
    }

    fn is_probe(&self, keys: &[Value]) -> bool {
        keys.iter().any(|&key| matches!(self.grounder.store.shape(key), Shape::Fresh(_)))
    }

    /// The position of the expansion of a total, or of a linear combination of totals. It is started if there is
    /// none.
    fn expansion(&mut self, value: Value) -> usize {
        *self.lemmas.expansion_positions.entry(value).or_insert_with(|| {
            let store = &self.grounder.store;
            let part = |(total, factor): (Value, Number)| match store.shape(total) {
                Shape::Total(closure) => Some((total, factor, closure.clone())),
                _ => None,
            };
            let parts = store.linear(value).1.into_iter().filter_map(part).collect();
            self.lemmas.expansions.push(Expansion {
                parts,
                known: Vec::new(),
                remainder: value,
                splits: Vec::new(),
                probe: None,
            });
            self.lemmas.expansions.len() - 1
        })
    }

    /// Compares the remainder in the candidate with the members that the expansion does not know.
    fn inspect(&mut self, at: usize) -> Result<Option<WrongRemainder>, Stop> {
        let (expansion, model) = (&self.lemmas.expansions[at], &mut self.candidate.model);
        let (mut missing, mut actual) = (Vec::new(), Number::ZERO);
        let mut seen = expansion
            .known
            .iter()
            .map(|keys| model.data(self.grounder, keys))
            .collect::<Result<Vec<_>, _>>()?;
        for (_, _, closure) in &expansion.parts {
            for keys in model.members(self.grounder, closure)? {
                let data = model.data(self.grounder, &keys)?;
                if !seen.contains(&data) {
                    seen.push(data);
                    let share = expansion.share(self.grounder, &keys)?;
                    let share = model.number(self.grounder, share)?;
                    missing.extend((!share.is_zero()).then_some(keys));
                    actual = &actual + &share;
                }
            }
        }
        let claimed = model.number(self.grounder, expansion.remainder)?;
        Ok((claimed != actual).then_some(WrongRemainder { expansion: at, claimed, actual, missing }))
    }

    /// Adds the missing members to `growth`. If only probes are missing, it first guesses that the remainder is
    /// zero, and once that was tried, gives the remainder a probe.
    fn repair(
        &mut self,
        WrongRemainder { expansion: at, claimed, missing, .. }: WrongRemainder,
        growth: &mut Vec<(usize, Values)>,
    ) -> Result<(), Stop> {
        let expansion = &self.lemmas.expansions[at];
        let (remainder, has_probe, is_single) =
            (expansion.remainder, expansion.probe.is_some(), expansion.parts.len() == 1);
        if missing.iter().all(|keys| self.is_probe(keys)) {
            if is_single
                && !claimed.is_zero()
                && self.guess(remainder, |grounder| grounder.store.equal(remainder, Value::ZERO))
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

    /// Learns that a remainder other than zero has a member of the same sign.
    fn probe(&mut self, at: usize) -> Result<(), Stop> {
        let sorts =
            self.lemmas.expansions[at].parts.first().map(|part| self.key_sorts(&part.2)).unwrap_or_default();
        if sorts.iter().any(|sort| sort.is_clock()) {
            return Ok(());
        }
        let keys: Values = sorts.into_iter().map(|sort| self.grounder.store.fresh(sort)).collect();
        let expansion = &mut self.lemmas.expansions[at];
        let share = expansion.share(self.grounder, &keys)?;
        let store = &mut self.grounder.store;
        let signs = [
            (Value::ZERO, expansion.remainder, Value::ZERO, share),
            (expansion.remainder, Value::ZERO, share, Value::ZERO),
        ];
        let signs = signs.map(|(a, b, c, d)| {
            let (premise, conclusion) = (store.less(a, b), store.less(c, d));
            store.implies(&[premise], conclusion)
        });
        let lemma = store.and(&signs);
        expansion.probe = Some(lemma);
        self.learn(lemma, self.lemmas.expansions[at].trigger());
        Ok(())
    }

    /// Starts expansions for the differences between a total and others of its kind, and for the linear
    /// combinations in which the candidate's comparisons mention it.
    fn combine(&mut self, at: usize) -> Result<(), Stop> {
        let [(total, _, closure)] = &self.lemmas.expansions[at].parts[..] else { return Ok(()) };
        let (total, sorts, closure) = (*total, self.key_sorts(closure), closure.clone());
        let ((is_weighted, subjects), mut partners) = (self.subject(&closure)?, Vec::new());
        for other in self.candidate.totals.clone().into_iter().filter(|&other| other != total) {
            if let Shape::Total(closure) = self.grounder.store.shape(other).clone()
                && self.key_sorts(&closure) == sorts
            {
                let (is_sum, about) = self.subject(&closure)?;
                let shared = about.iter().filter(|datum| subjects.contains(datum)).count();
                let is_close = is_sum == is_weighted && (shared > 0 || about.len() + subjects.len() == 0);
                partners.extend(
                    (is_close || self.guesses.candidates >= Threshold::UnrelatedSumsAfter.get()).then_some((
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
            if self.seeks_refutation
                && terms.len() > 2
                && !self.lemmas.expansion_positions.contains_key(&value)
            {
                self.start_with_probe(value)?;
            }
            self.expansion(value);
        }
        Ok(())
    }

    /// Starts the expansion of three or four totals, added and subtracted, if the candidate gives the result a sign that
    /// hardly any of its members has. That is the shape of a counting argument, such as that two majorities overlap.
    fn combine_several(&mut self) -> Result<(), Stop> {
        let mut by_sorts = BTreeMap::<_, Vec<_>>::new();
        for &total in &self.candidate.totals {
            if let Shape::Total(closure) = self.grounder.store.shape(total) {
                by_sorts.entry(self.key_sorts(closure)).or_default().push((total, closure.clone()));
            }
        }
        for mut totals in by_sorts.into_values().filter(|totals| totals.len() > 2) {
            totals.sort_unstable_by_key(|total| (self.grounder.store.generation(total.0), total.0));
            totals.truncate(MOST_COMBINED);
            let (model, mut members) = (&mut self.candidate.model, BTreeSet::new());
            for (_, closure) in &totals {
                members.extend(model.members(self.grounder, closure)?);
            }
            // For each total, its value and then each member's share.
            let mut columns = Vec::new();
            for (total, closure) in &totals {
                let shares = members.iter().map(|keys| self.grounder.summand(closure, keys));
                let values: Vec<Value> = [Ok(*total)].into_iter().chain(shares).collect::<Result<_, _>>()?;
                columns.push(values.into_iter().map(|it| model.number(self.grounder, it)).collect::<Result<
                    Vec<_>,
                    _,
                >>(
                )?);
            }
            self.grounder.budget.spend(1 + (members.len() << totals.len()) as u64 / 256)?;
            // The newest members have not met the quantifiers yet, so a few may have the sign by mistake.
            let agreeing = |signs: &Vec<(usize, Number)>| {
                let row = |row: usize| {
                    signs.iter().fold(Number::ZERO, |sum, (at, sign)| &sum + &(sign * &columns[*at][row]))
                };
                let claimed = Some(row(0)).filter(|claimed| !claimed.is_zero() && !members.is_empty())?;
                let count =
                    (1..=members.len()).filter(|&member| (&row(member) * &claimed).is_positive()).count();
                (3 * count <= members.len()).then_some(count)
            };
            let mut suspects: Vec<_> = signed_sets(totals.len())
                .into_iter()
                .filter_map(|signs| Some((agreeing(&signs)?, signs)))
                .collect();
            suspects.sort_by_key(|suspect| suspect.0);
            let store = &mut self.grounder.store;
            let mut combination = |signs: Vec<(usize, Number)>| {
                signs.iter().fold(Value::ZERO, |sum, (at, sign)| store.combine(sum, sign, totals[*at].0))
            };
            let mut suspects = suspects.into_iter().map(|suspect| combination(suspect.1));
            if let Some(new) = suspects.find(|value| !self.lemmas.expansion_positions.contains_key(value)) {
                self.start_with_probe(new)?;
            }
        }
        Ok(())
    }

    /// If no member can have the sign of the combination, its first probe ends the proof. So that one stays, whatever is
    /// split off later.
    fn start_with_probe(&mut self, combination: Value) -> Result<(), Stop> {
        let at = self.expansion(combination);
        self.probe(at)?;
        let expansion = &mut self.lemmas.expansions[at];
        expansion.splits.extend(expansion.probe);
        Ok(())
    }

    /// Whether an aggregate has weights, and the elements that it is about.
    fn subject(&mut self, closure: &Closure) -> Result<(bool, Vec<Datum>), Stop> {
        let mut elements = closure.bindings.clone();
        elements.retain(|value| *value != Value::UNBOUND && self.grounder.store.sort(*value).is_symbolic());
        Ok((
            self.grounder.program.bodies[closure.body].value.is_some(),
            self.candidate.model.data(self.grounder, &elements)?.into_vec(),
        ))
    }

    /// Learns that the remainder is this member's share plus a new remainder.
    fn split_off(&mut self, at: usize, keys: Values) -> Result<(), Stop> {
        let expansion = &mut self.lemmas.expansions[at];
        let share = expansion.share(self.grounder, &keys)?;
        let store = &mut self.grounder.store;
        let whole = store.is_whole(expansion.remainder) && store.is_whole(share);
        let remainder = store.fresh(if whole { Sort::Integer } else { Sort::Real });
        let sum = store.sum(&[share, remainder]);
        let is_count = matches!(&expansion.parts[..], [(_, _, closure)] if self.grounder.program.bodies[closure.body].value.is_none());
        let parts = [
            store.equal(expansion.remainder, sum),
            if is_count { store.at_most(Value::ZERO, remainder) } else { Formula::TRUE },
        ];
        let split = store.and(&parts);
        let old = std::mem::replace(&mut expansion.remainder, remainder);
        expansion.probe = None;
        expansion.known.push(keys);
        expansion.splits.push(split);
        let stale = store.equal(old, Value::ZERO);
        self.guesses.assumed.retain(|&bound| bound != stale);
        self.learn(split, self.lemmas.expansions[at].trigger());
        Ok(())
    }
}

/// The ways to give signs to three or four of this many items, the first of them plus and not all. Smaller sets come
/// first.
fn signed_sets(count: usize) -> Vec<Vec<(usize, Number)>> {
    let mut sets: Vec<Vec<(usize, Number)>> = vec![Vec::new()];
    for at in 0..count {
        for set in sets.clone().into_iter().filter(|set| set.len() < 4) {
            let signs = [Number::ONE, Number::MINUS_ONE].into_iter().take(1 + set.len());
            sets.extend(signs.map(|sign| [&set[..], &[(at, sign)]].concat()));
        }
    }
    sets.retain(|set| set.len() > 2 && set.iter().any(|(_, sign)| sign.is_negative()));
    sets.sort_by_key(Vec::len);
    sets
}
