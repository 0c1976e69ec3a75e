//! Proof obligations: the base cases and the steps of an induction. Each is a question that the solver must answer
//! with `unsat`.

use std::collections::BTreeSet;

use ahash::AHashMap;
use bauml_lang::model::{Goal, Matcher, Model};

use super::cases::{Group, Premise, Sequent};
use super::conjecture::Sample;
use super::lemmas::{LemmaId, LemmaStore, Scope};
use crate::interpret::State;
use crate::runtime::cost::Activity;
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, Stop, ambient};
use crate::solver::cqc::{Answer, Condition, Question, Solver};
use crate::solver::datalog::{Origin, PredicateId};
use crate::translate::{Observation, Purpose, Site, Translation, View};
use crate::verify::InductionCounterexample;
use crate::verify::problem::{GoalId, Problem};

/// Around an obligation that has proved hard, the solver starts afresh already at this many times its first size.
pub const GROWTH_WHEN_HARD: usize = 2;
/// This many variables are added to the solver's first size, since restarting a small one gains nothing.
const SMALL_SOLVER: usize = 1_000;

/// Something to show impossible.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obligation {
    /// The goal in any valid state.
    Anywhere(Aim),
    /// A base case: the goal at the end of a run of exactly [`Aim::time`] events.
    Start(Aim),
    /// The induction step: the goal after that many events from any valid state, where it did not hold before the
    /// last.
    Step(Aim),
    /// A lemma's base case: an initial state that breaks it.
    LemmaStart(LemmaId),
    /// A lemma's step: an event, or a round of a loop, that breaks it.
    LemmaStep(LemmaId),
}

/// A goal of the problem, which of its predicates is meant, and at what time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Aim {
    pub goal: GoalId,
    pub variant: usize,
    pub time: usize,
}

/// Which objects break a lemma.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Culprits {
    Any,
    /// Those that the solver chooses once for the whole obligation.
    Chosen,
}

/// What a refutation rests on.
#[derive(Clone, Debug, Default)]
pub struct UnsatCore {
    pub lemmas: Vec<LemmaId>,
    /// Whether it uses the induction hypothesis, that the goal did not hold before.
    pub hypothesis: bool,
    /// The groups of denials, if the solver is switchable.
    pub origins: BTreeSet<Origin>,
}

/// A translation of the model, with the solver that answers obligations on it.
pub struct ObligationSolver<'m> {
    pub problem: &'m Problem<'m>,
    pub translation: Translation<'m>,
    pub solver: Solver,
    /// Forbids restarts, so that the solver still has all the instances of a refutation when its certificate is
    /// printed.
    pub keeps_instances: bool,
    /// Set when the solver gives up on an obligation with products.
    pub met_products: bool,
    /// The solver's size after its first call.
    fresh_size: Option<usize>,
    pub premise: Premise,
    /// By step, its cases and their refutations so far.
    pub groups: AHashMap<Obligation, Vec<Group>>,
    views: AHashMap<(Site, usize), View>,
    violations: AHashMap<(Site, LemmaId, Culprits), PredicateId>,
}

/// Whether the goal is a property of a state and its history, and not of the event that leads to it.
pub fn is_about_states(model: &Model, goal: Goal) -> bool {
    match goal {
        Goal::LiveClass(_) | Goal::LiveAssociation(_) | Goal::Violates(_) | Goal::Consistent => true,
        Goal::Query(id) => model[id]
            .steps
            .last()
            .is_some_and(|step| !step.next && matches!(step.matcher, Matcher::Condition(_))),
        _ => false,
    }
}

/// How many events the end of a query ties together with `next`.
pub fn span(model: &Model, goal: Goal) -> usize {
    let Goal::Query(id) = goal else { return 1 };
    let mut steps = model[id].steps.iter().rev();
    let tied = steps.clone().take_while(|step| step.next).count();
    (tied + usize::from(steps.nth(tied).is_some_and(|step| matches!(step.matcher, Matcher::On(..)))))
        .clamp(1, Threshold::InductionDepth.get())
}

impl<'m> ObligationSolver<'m> {
    pub fn new(problem: &'m Problem<'m>, purpose: Purpose, switchable: bool) -> Result<Self, Stop> {
        let translate = || Translation::new(problem.model, purpose, problem.waived);
        let translation = ambient::doing(Activity::Translation, translate)?;
        let (premise, groups, views, violations) = Default::default();
        let mut checker = ObligationSolver {
            problem,
            translation,
            solver: if switchable { Solver::default().switchable() } else { Solver::default() }.lazy(),
            keeps_instances: false,
            met_products: false,
            fresh_size: None,
            premise,
            groups,
            views,
            violations,
        };
        checker.restart();
        Ok(checker)
    }

    /// The predicates that each express the goal. It is enough to prove one of them unreachable.
    pub fn variants(&mut self, goal: GoalId) -> Vec<PredicateId> {
        let target = &self.problem.targets[goal];
        self.translation.goal(target.goal, &target.name)
    }

    fn violation(
        &mut self,
        store: &LemmaStore,
        id: LemmaId,
        (site, time): (Site, usize),
        culprits: Culprits,
    ) -> Option<Condition> {
        let (key, holds) = ((site, id, culprits), &store.lemmas[id].holds);
        if !self.violations.contains_key(&key) {
            let violation = match culprits {
                Culprits::Any => self.translation.violation(site, holds),
                Culprits::Chosen => self.translation.pinned_violation(site, holds),
            };
            self.violations.insert(key, violation?);
        }
        Some(Condition::at(self.violations[&key], time))
    }

    /// The obligation as a question, and for each of its conditions the lemma that it assumes, if any. The
    /// induction hypothesis is one further condition at the end.
    pub fn question(
        &mut self,
        store: &LemmaStore,
        obligation: Obligation,
        assumed: &[LemmaId],
    ) -> Option<(Question, Vec<Option<LemmaId>>)> {
        let (initial, committed) = self.translation.landmarks()?;
        let initial = Condition { predicate: initial, arguments: Vec::new(), holds: true };
        let mut goal = |aim: Aim, time| Some(Condition::at(*self.variants(aim.goal).get(aim.variant)?, time));
        let (mut all, hypothesis) = match obligation {
            Obligation::Anywhere(aim) => (vec![goal(aim, 0)?], None),
            Obligation::Start(aim) => (vec![initial, goal(aim, aim.time)?], None),
            Obligation::Step(aim) => (vec![goal(aim, aim.time)?], Some(!goal(aim, aim.time - 1)?)),
            Obligation::LemmaStart(id) => (
                vec![initial, self.violation(store, id, store.lemmas[id].scope.before(), Culprits::Chosen)?],
                None,
            ),
            Obligation::LemmaStep(id) => {
                let scope = store.lemmas[id].scope;
                let commits = (!scope.is_loop()).then(|| Condition::at(committed, 1));
                (
                    commits
                        .into_iter()
                        .chain([self.violation(store, id, scope.after(), Culprits::Chosen)?])
                        .collect(),
                    None,
                )
            }
        };
        let is_step = matches!(obligation, Obligation::Step(_) | Obligation::LemmaStep(_));
        let mut meanings = vec![None; all.len()];
        for &id in assumed {
            let (lemma, scope) = (&store.lemmas[id], store.lemmas[id].scope);
            let places = [
                (scope.before(), is_step || lemma.law.is_some()),
                (scope.after(), is_step && lemma.law.is_some()),
            ];
            for (place, _) in places.into_iter().filter(|(_, applies)| *applies) {
                all.push(!self.violation(store, id, place, Culprits::Any)?);
                meanings.push(Some(id));
            }
            // This instance of the induction hypothesis is nearly always needed, so the solver need not look for it.
            if obligation == Obligation::LemmaStep(id) {
                all.push(!self.violation(store, id, scope.before(), Culprits::Chosen)?);
                meanings.push(Some(id));
            }
        }
        all.extend(hypothesis);
        if let Obligation::Start(aim) | Obligation::Step(aim) = obligation {
            self.solver.advance(aim.time);
        }
        self.solver.extend(self.translation.schema());
        Some((Question { all, expects_none: true, ..Question::default() }, meanings))
    }

    /// `None` if there is a counterexample, which the solver then holds.
    pub fn refute(
        &mut self,
        store: &LemmaStore,
        obligation: Obligation,
        assumed: &[LemmaId],
        waived: &BTreeSet<Origin>,
        budget: &mut Budget,
    ) -> Result<Option<UnsatCore>, Stop> {
        if self.problem.model.events.is_empty()
            && matches!(obligation, Obligation::Step(_) | Obligation::LemmaStep(_))
        {
            return Ok(Some(UnsatCore::default()));
        }
        // What earlier questions left behind slows down each later one.
        self.restart_beyond(if self.solver.clocks().time > 1 { 0 } else { Threshold::SolverGrowth.get() });
        let sequent = Sequent { obligation, assumed, waived };
        let splits = Technique::CaseSplit.is_on();
        match obligation {
            Obligation::Step(aim) if splits => self.refute_step(store, sequent, aim.time, budget),
            Obligation::LemmaStep(_) if splits => self.refute_step(store, sequent, 1, budget),
            Obligation::Start(_) | Obligation::LemmaStart(_) if splits => {
                self.refute_base_case(store, sequent, budget)
            }
            _ => {
                self.presume(Premise::Nothing);
                self.refute_case(store, sequent, &[], budget)
            }
        }
    }

    /// Restarts the solver if it has grown by more than the factor. With 0, any solver that has answered is
    /// restarted.
    pub(super) fn restart_beyond(&mut self, factor: usize) {
        if !self.keeps_instances
            && self.fresh_size.is_some_and(|fresh| self.solver.size() > factor * (fresh + SMALL_SOLVER))
        {
            self.restart();
        }
    }

    pub(super) fn refute_case(
        &mut self,
        store: &LemmaStore,
        Sequent { obligation, assumed, waived }: Sequent,
        case: &[Condition],
        budget: &mut Budget,
    ) -> Result<Option<UnsatCore>, Stop> {
        let (mut question, meanings) = self.question(store, obligation, assumed).ok_or(Stop::Incomplete)?;
        let has_hypothesis = question.all.len() > meanings.len();
        question.all.extend_from_slice(case);
        let answer = self.solver.solve(&Question { waived: waived.clone(), ..question }, budget);
        tracing::trace!(?obligation, assumed = assumed.len(), size = self.solver.size(), ?answer);
        match answer {
            Answer::Sat => self.fresh_size = self.fresh_size.or(Some(self.solver.size())),
            Answer::Unsat(explanation) => {
                self.fresh_size.get_or_insert(self.solver.size());
                let mut lemmas: Vec<LemmaId> =
                    explanation.conditions.iter().filter_map(|&at| *meanings.get(at)?).collect();
                lemmas.dedup();
                let hypothesis = has_hypothesis && explanation.conditions.contains(&meanings.len());
                return Ok(Some(UnsatCore { lemmas, hypothesis, origins: explanation.origins }));
            }
            Answer::Unknown(stop) => {
                self.met_products |= self.solver.met_products();
                self.restart_beyond(if matches!(stop, Stop::Memory | Stop::Incomplete) {
                    0
                } else {
                    GROWTH_WHEN_HARD
                });
                return Err(stop);
            }
        }
        Ok(None)
    }

    /// What the last counterexample has in each of the scopes, at the place that `at` picks.
    pub fn observe(
        &mut self,
        scopes: impl IntoIterator<Item = Scope>,
        at: fn(Scope) -> (Site, usize),
    ) -> Result<Vec<(Scope, Sample)>, Stop> {
        let mut samples = Vec::new();
        for scope in scopes {
            let (site, time) = at(scope);
            if !self.views.contains_key(&(site, time)) {
                let view = self.translation.view(site, time, &scope.variables(self.problem.model));
                self.views.insert((site, time), view.ok_or(Stop::Incomplete)?);
            }
            let sample = |Observation { first, state, bindings }| Sample {
                state: State::from(&state),
                before: scope.is_loop().then(|| State::from(&first)),
                bindings: bindings.iter().map(|(variable, datum)| (*variable, datum.into())).collect(),
            };
            let observations =
                self.translation.observe(&self.views[&(site, time)], time, &mut self.solver)?;
            samples.extend(observations.into_iter().map(|observation| (scope, sample(observation))));
        }
        Ok(samples)
    }

    /// The last counterexample as a state and an event.
    pub fn counterexample(&mut self, goal: GoalId) -> Option<InductionCounterexample> {
        let mut scenario = self.translation.decode(&self.solver.instance().ok()?, self.problem.goal(goal));
        let event = scenario.events.pop()?;
        Some(InductionCounterexample {
            state: scenario.initial,
            event: event.event,
            arguments: event.arguments,
        })
    }
}
