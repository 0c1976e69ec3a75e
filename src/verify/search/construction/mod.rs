//! Builds an initial state by local search, for class models that are too large for the solver.
//!
//! Most classes of a large diagram have nothing to do with a given one, yet the solver must place each object among
//! all of them. A [`draft`] has only the object that the goal asks for, and what the multiplicities demand of it. Then
//! the *min-conflicts* heuristic (Minton et al.) mends it: take a broken rule, try a few [`repairs`] of what that
//! rule reads, and keep the one that breaks least. The interpreter is the judge, so recursive and approximated OCL is
//! no obstacle.
//!
//! Where the first draft will not do, [`counting`] gives the size of each class, or proves that no size will do.

mod counting;
mod draft;
mod repairs;
mod suspects;

use ahash::AHashMap;
use bauml_lang::model::{Expr, Goal, Model, VariableId};
use bauml_lang::source::Span;

use self::counting::Counting;
use self::draft::{Catalogue, Draft};
use self::suspects::Suspects;
use super::distance::gap;
use super::turn::Turn;
use crate::interpret::scenario::Scenario;
use crate::interpret::{Bindings, State, Value, Violation, evaluate, violations};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::random::Rng;
use crate::runtime::tuning::Threshold;
use crate::translate::Census;
use crate::verify::Proof;
use crate::verify::problem::Problem;
use crate::verify::witness::{Replayer, Witness};

/// The steps that judging a draft may take for each object, in the first round. A recursive `def` never ends on a draft with a cycle.
const JUDGING_STEPS: u64 = 100_000;
/// The repairs that are drawn from one slice of a broken condition.
const REPAIRS_PER_SLICE: usize = 4;
/// What one more object weighs, where a broken rule weighs at least 1.
const OBJECT_WEIGHT: f64 = 0.02;
/// The most changes that one repair has.
const CHANGES_PER_REPAIR: usize = 3;
/// The repairs of one rule that are judged against all the others.
const JUDGED_REPAIRS: usize = 3;
/// A draft is given up after this many rounds that leave it no better than it has been.
const PATIENCE: usize = 9;

/// A rule that a draft breaks.
enum Conflict<'m> {
    /// A constraint or an `initially` condition, with its `self` and by how much it misses.
    Condition(&'m Expr, Option<(VariableId, Value)>, f64),
    Diagram(Violation),
}

impl Conflict<'_> {
    fn span(&self, model: &Model) -> Span {
        match self {
            Conflict::Condition(condition, ..) => condition.span,
            Conflict::Diagram(violation) => violation.span(model),
        }
    }
}

struct Judged<'m> {
    state: State,
    conflicts: Vec<Conflict<'m>>,
    score: f64,
}

pub struct Construction<'m> {
    problem: &'m Problem<'m>,
    catalogue: Catalogue<'m>,
    random: Rng,
    counting: Option<Counting>,
    /// The goals whose counts have been looked at, with the proof if they rule the goal out.
    counted: AHashMap<Goal, Option<Proof>>,
    /// The initial states of the witnesses so far. One with the right objects is a good start for another goal.
    built: Vec<State>,
    /// How many times the first round's steps a judgement may take.
    patience: u64,
}

impl<'m> Construction<'m> {
    pub fn new(problem: &'m Problem<'m>) -> Self {
        let (catalogue, (counting, counted, built)) = (Catalogue::of(problem.enforced), Default::default());
        Construction {
            problem,
            catalogue,
            random: Rng::with_seed(Threshold::Seed.amount()),
            counting,
            counted,
            built,
            patience: 1,
        }
    }

    /// Whether an initial state that is built for the goal could show it.
    pub fn suits(model: &Model, goal: Goal) -> bool {
        model.start.is_none()
            && match goal {
                Goal::Consistent => true,
                Goal::LiveClass(id) => !model[id].starts_empty,
                Goal::LiveAssociation(id) => !model[id].starts_empty,
                _ => false,
            }
    }

    /// The proof that no valid state has the goal, if building one has led to it.
    pub fn refutation(&self, goal: Goal) -> Option<&Proof> {
        self.counted.get(&goal)?.as_ref()
    }

    pub fn remember(&mut self, initial: &State) {
        self.built.push(initial.clone());
    }

    /// Tries one draft after another while the turn lasts.
    pub fn build(&mut self, goal: Goal, turn: &Turn) -> Option<Witness> {
        let mut needs_counts = false;
        self.patience = (turn.quota_left() / Threshold::FirstQuota.amount()).max(1);
        for attempt in (0..Threshold::Drafts.get()).take_while(|_| turn.lasts()) {
            if attempt == 1 && !self.counted.contains_key(&goal) {
                self.count(goal, turn);
            }
            if self.refutation(goal).is_some() {
                return None;
            }
            let draft = if needs_counts && attempt.is_power_of_two() {
                self.counted_draft(goal, turn)
            } else {
                self.draft(goal, attempt)
            };
            needs_counts |= draft.is_none();
            if let Some(state) = draft.and_then(|state| self.mend(state, goal, turn)) {
                let scenario =
                    Scenario { initial: state.to_snapshot(self.problem.model), ..Scenario::default() };
                return Replayer::of(self.problem).accept(scenario, goal).ok();
            }
        }
        None
    }

    /// The first is as plain as can be. Of the others, every second starts from a state that was built before.
    fn draft(&mut self, goal: Goal, attempt: usize) -> Option<State> {
        let model = self.problem.model;
        let related = match goal {
            Goal::LiveClass(class) => model[class].parents.clone(),
            Goal::LiveAssociation(id) => model[id].roles.iter().map(|role| role.class).collect(),
            _ => Vec::new(),
        };
        let related = self.random.choice(related).filter(|_| attempt % 2 == 1);
        let bases = self
            .built
            .iter()
            .filter(|state| related.is_some_and(|class| state.members(class).next().is_some()));
        let base = self.random.choice(bases.collect::<Vec<_>>()).cloned().unwrap_or_default();
        let boldness = if attempt == 0 { 0 } else { self.random.u8(..=4) };
        let mut draft = Draft::new(&self.catalogue, base, &mut self.random, boldness);
        draft.provide(goal)?;
        draft.finish()
    }

    fn counted_draft(&mut self, goal: Goal, turn: &Turn) -> Option<State> {
        let (model, weights) = (self.problem.enforced, &self.catalogue.weights);
        let budget = &mut turn.budget.with_quota(turn.quota_left().max(Threshold::CoreQuota.amount()));
        let counts = self
            .counting
            .as_mut()?
            .counts(model, Census::subject(goal)?, |class| weights[class.0], budget)
            .ok()??;
        let mut draft = Draft::new(&self.catalogue, State::default(), &mut self.random, 0);
        draft.populate(&counts)?;
        draft.provide(goal)?;
        draft.finish()
    }

    fn count(&mut self, goal: Goal, turn: &Turn) {
        let Some(subject) = Census::subject(goal) else { return };
        let counting = self.counting.get_or_insert_with(|| Counting::of(self.problem.enforced));
        let budget = &mut turn.budget.with_quota(turn.quota_left().max(Threshold::CoreQuota.amount()));
        self.counted.extend(counting.refute(subject, budget).ok().map(|proof| (goal, proof)));
    }

    /// Each round mends one broken rule, even if that breaks others, as WalkSAT does. One link often calls for several
    /// more, so insisting on a gain would get nowhere.
    fn mend(&mut self, state: State, goal: Goal, turn: &Turn) -> Option<State> {
        let (mut current, mut record, mut stalls) = (self.judge(state, goal)?, f64::MAX, 0);
        while let Some(conflict) = self.random.choice(&current.conflicts) {
            let best = turn.lasts().then(|| self.best_repair(&current, conflict, goal, turn))?;
            stalls += if best.is_some() { 1 } else { PATIENCE / 3 };
            current = best.unwrap_or(current);
            if current.score < record {
                (record, stalls) = (current.score, 0);
            } else if stalls > PATIENCE {
                let spans = current.conflicts.iter().map(|conflict| conflict.span(self.problem.model).start);
                tracing::trace!(?goal, broken_at = ?spans.collect::<Vec<_>>(), "draft given up");
                return None;
            }
        }
        Some(current.state)
    }

    /// Of a few repairs that help with the conflict, the one that breaks least.
    fn best_repair(
        &mut self,
        current: &Judged,
        conflict: &Conflict,
        goal: Goal,
        turn: &Turn,
    ) -> Option<Judged<'m>> {
        let (mut best, mut judged, mut suspects) = (None::<Judged>, 0, Suspects::default());
        for attempt in (0..Threshold::Repairs.get()).take_while(|_| turn.lasts()) {
            let repaired = match conflict {
                Conflict::Diagram(violation) => {
                    let mut draft = Draft::new(&self.catalogue, current.state.clone(), &mut self.random, 2);
                    draft.repair_diagram(violation).and_then(|()| draft.finish())
                }
                Conflict::Condition(condition, this, gap) => {
                    let (rule, is_stale) = ((*condition, this.as_slice()), attempt % REPAIRS_PER_SLICE == 0);
                    let changes = (1 + attempt / REPAIRS_PER_SLICE).min(CHANGES_PER_REPAIR);
                    ambient::at_most(self.judging_steps(&current.state), || {
                        if is_stale {
                            suspects = Suspects::of(
                                self.problem.enforced,
                                &current.state,
                                rule.1,
                                rule.0,
                                &mut self.random,
                            );
                        }
                        self.repair(&current.state, rule, *gap, &suspects, changes)
                    })
                }
            };
            let Some(candidate) = repaired.and_then(|state| self.judge(state, goal)) else { continue };
            let is_gain = candidate.conflicts.len() < current.conflicts.len();
            (best, judged) =
                (best.into_iter().chain([candidate]).min_by(|a, b| a.score.total_cmp(&b.score)), judged + 1);
            if is_gain || judged == JUDGED_REPAIRS {
                break;
            }
        }
        best
    }

    /// Makes up to this many changes, until the condition misses by less than it did.
    fn repair(
        &mut self,
        state: &State,
        (condition, this): (&Expr, &Bindings),
        missed_by: f64,
        suspects: &Suspects,
        changes: usize,
    ) -> Option<State> {
        let model = self.problem.enforced;
        let mut draft = Draft::new(&self.catalogue, state.clone(), &mut self.random, 2);
        let changed = draft
            .repair_condition(suspects)
            .and_then(|()| draft.finish())
            .filter(|changed| changed != state)?;
        let is_gone =
            this.iter().filter_map(|(_, value)| value.as_object()).any(|object| !changed.exists(object));
        if is_gone || gap(model, &changed, this, condition, true) < missed_by {
            return ambient::check().is_ok().then_some(changed);
        }
        let suspects =
            (changes > 1).then(|| Suspects::of(model, &changed, this, condition, &mut self.random))?;
        self.repair(&changed, (condition, this), missed_by, &suspects, changes - 1)
    }

    fn judging_steps(&self, state: &State) -> u64 {
        JUDGING_STEPS.saturating_mul(self.patience).saturating_mul(1 + state.objects().len() as u64)
    }

    /// `None` if the state has lost what the goal asks for, or cannot be evaluated.
    fn judge(&self, state: State, goal: Goal) -> Option<Judged<'m>> {
        let (model, objects) = (self.problem.enforced, state.objects().len());
        match goal {
            Goal::LiveClass(class) => _ = state.members(class).next()?,
            Goal::LiveAssociation(association) => _ = state.links_of(association).next()?,
            _ => {}
        }
        ambient::count(
            price::VALUE * Replayer::of(self.problem).elements() as u64 + price::MOVE * objects as u64,
        );
        ambient::at_most(self.judging_steps(&state), || {
            let (mut conflicts, mut score) = (Vec::new(), OBJECT_WEIGHT * objects as f64);
            for violation in violations(model, &state).ok()? {
                let Violation::Constraint { constraint, object } = violation else {
                    conflicts.push(Conflict::Diagram(violation));
                    continue;
                };
                let this = model[constraint]
                    .context
                    .zip(object)
                    .map(|((_, this), object)| (this, Value::Object(object)));
                let missed_by = gap(model, &state, this.as_slice(), &model[constraint].body, true);
                score += missed_by;
                conflicts.push(Conflict::Condition(&model[constraint].body, this, missed_by));
            }
            for condition in &model.initially {
                if !evaluate(model, &state, &[], condition).ok()?.is_true() {
                    let missed_by = gap(model, &state, &[], condition, true);
                    score += missed_by;
                    conflicts.push(Conflict::Condition(condition, None, missed_by));
                }
            }
            Some(Judged { score: score + conflicts.len() as f64, state, conflicts })
        })
    }
}
