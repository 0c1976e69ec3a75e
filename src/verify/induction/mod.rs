//! Proofs that a goal is never reached, for any number of objects and events.
//!
//! The questions go from cheap to dear: is the goal at odds with the constraints; is its negation
//! inductive; is it inductive with lemmas. Each is a call of the solver over one event from a free
//! state. [`infer`] finds lemmas among the tests of [`features`], and [`explain`] says what was needed.

mod build;
mod certificate;
mod explain;
mod explore;
mod features;
mod finiteness;
mod harvest;
mod infer;
mod lemmas;
mod obligations;
mod proof;
mod samples;
mod space;

use std::collections::BTreeSet;

use self::harvest::Harvest;
use self::infer::Attempt;
use self::lemmas::{LemmaId, Library};
use self::obligations::{Aim, Grounds, Obligation, Workbench, is_about_states, span};
pub use self::proof::{Method, OpenStep, Proof};
use self::space::Space;
use crate::interpret::{Run, State};
use crate::solver::cqc::{Budget, Stop};
use crate::translate::Purpose;
use crate::verify::study::{Clock, Proving, Study, Turn};

/// How many reachable states are kept to test candidates on.
const MAX_STATES: usize = 1_000;

/// A proof before it is explained.
struct Argument {
    /// The goal's own obligations.
    parts: Vec<(Obligation, Grounds)>,
    is_inductive: bool,
}

#[derive(Default)]
struct Progress {
    /// The obligations that have a counterexample when nothing is assumed.
    failed: Vec<Obligation>,
    refuted: Vec<(Obligation, Grounds)>,
    attempt: Attempt,
    variant: usize,
    is_hopeless: bool,
}

/// What proofs share, made when the first one is tried.
struct Tools<'m> {
    bench: Workbench<'m>,
    explainers: [Option<Workbench<'m>>; 2],
    library: Library,
    harvest: Harvest,
    laws: Vec<LemmaId>,
    /// By tier.
    spaces: [Space; 2],
    has_explored: bool,
}

pub struct Prover<'m> {
    study: &'m Study<'m>,
    tools: Option<Tools<'m>>,
    progress: Vec<Progress>,
    states: Vec<State>,
    open_steps: Vec<Option<OpenStep>>,
    /// The effort for one call of the solver.
    patience: u64,
}

impl<'m> Prover<'m> {
    pub fn new(study: &'m Study<'m>) -> Prover<'m> {
        let (progress, open_steps) = study.goals.iter().map(|_| Default::default()).unzip();
        Prover { study, tools: None, progress, states: Vec::new(), open_steps, patience: 0 }
    }

    pub fn can_go_on(&self, goal: usize) -> bool {
        !self.progress[goal].is_hopeless
    }

    pub fn open_step(&self, goal: usize) -> Option<OpenStep> {
        self.open_steps[goal].clone()
    }

    pub fn observe<'a>(&mut self, states: impl Iterator<Item = &'a State>) {
        for state in states {
            if self.states.len() < MAX_STATES && !self.states.contains(state) {
                self.states.push(state.clone());
            }
        }
    }

    pub fn turn(&mut self, turn: Turn, open: &[usize], clock: &Clock) -> Vec<(usize, Proof)> {
        if open.is_empty() || turn.proving == Proving::Nothing {
            return Vec::new();
        }
        let made = || clock.share(open, || Tools::new(self.study)).ok();
        let Some(mut tools) = self.tools.take().or_else(made) else {
            open.iter().for_each(|&goal| self.progress[goal].is_hopeless = true);
            return Vec::new();
        };
        let mut proofs = Vec::new();
        self.patience = turn.effort / 2;
        for &goal in open {
            if !self.can_go_on(goal) || !clock.has_time(goal) {
                continue;
            }
            let proof = clock.run(&[goal], &mut (2 * turn.effort), |budget| {
                let tools = &mut tools;
                let mut argument = self.argue(tools, goal, turn.proving, budget)?;
                let budget = &mut budget.with_effort(20 * turn.effort);
                self.trim(tools, &mut argument, budget);
                let certificate = self
                    .study
                    .certifies
                    .then(|| self.certificate(&mut tools.bench, &tools.library, &argument, budget));
                Some(Proof {
                    certificate: certificate.flatten(),
                    ..self.explain(tools, goal, &argument, budget)
                })
            });
            proofs.extend(proof.map(|proof| (goal, proof)));
        }
        self.tools = Some(tools);
        proofs
    }

    fn argue(
        &mut self,
        tools: &mut Tools<'m>,
        goal: usize,
        proving: Proving,
        budget: &mut Budget,
    ) -> Option<Argument> {
        let mut progress = std::mem::take(&mut self.progress[goal]);
        progress.is_hopeless = tools.bench.translation.gap().is_some();
        let argument = if progress.is_hopeless {
            None
        } else {
            self.advance(tools, goal, &mut progress, proving, budget)
        };
        self.progress[goal] = progress;
        argument
    }

    fn advance(
        &mut self,
        tools: &mut Tools<'m>,
        goal: usize,
        progress: &mut Progress,
        proving: Proving,
        budget: &mut Budget,
    ) -> Option<Argument> {
        let (model, kind) = (self.study.model, self.study.goals[goal].0);
        let first = Aim { goal, variant: 0, time: 0 };
        if is_about_states(model, kind)
            && let Some(part) = self.plainly(tools, progress, Obligation::Anywhere(first), budget)
        {
            return Some(Argument { parts: vec![part], is_inductive: false });
        }
        for depth in BTreeSet::from([1, span(model, kind)]) {
            if let argument @ Some(_) = self.induct(tools, goal, depth, progress, budget) {
                return argument;
            }
        }
        progress.is_hopeless = progress.failed.contains(&Obligation::Start(first));
        // Only a goal about states can hold at time 0, and such a goal has one variant.
        let start = progress.refuted.iter().find(|(own, _)| *own == Obligation::Start(first))?.clone();
        // What is expected to happen is mostly just a few events further away.
        if proving < if self.study.hoped_for[goal] { Proving::Everything } else { Proving::WhatIsExpected } {
            return None;
        }
        progress.attempt.shelved.clear();
        while progress.attempt.tier < tools.spaces.len() {
            if tools.spaces[progress.attempt.tier].with_arithmetic
                && !std::mem::replace(&mut tools.has_explored, true)
            {
                let runs = explore::short_runs(self.study, &mut budget.with_effort(4 * self.patience));
                self.observe(runs.iter().flat_map(Run::states));
            }
            let aim = Aim { goal, variant: progress.variant, time: 1 };
            if let Some(grounds) = self.infer(tools, aim, &mut progress.attempt, budget).ok()? {
                return Some(Argument {
                    parts: vec![start, (Obligation::Step(aim), grounds)],
                    is_inductive: true,
                });
            }
            progress.variant = (progress.variant + 1) % tools.bench.variants(goal).len();
            progress.attempt.tier += usize::from(progress.variant == 0);
        }
        progress.is_hopeless = true;
        (2..=3).find_map(|depth| self.induct(tools, goal, depth, progress, budget))
    }

    /// Induction without lemmas, in steps of `depth` events.
    fn induct(
        &mut self,
        tools: &mut Tools<'m>,
        goal: usize,
        depth: usize,
        progress: &mut Progress,
        budget: &mut Budget,
    ) -> Option<Argument> {
        (0..tools.bench.variants(goal).len()).find_map(|variant| {
            let starts = (0..depth).map(|time| Obligation::Start(Aim { goal, variant, time }));
            let obligations = starts.chain([Obligation::Step(Aim { goal, variant, time: depth })]);
            let parts: Vec<_> =
                obligations.map(|own| self.plainly(tools, progress, own, budget)).collect::<Option<_>>()?;
            let is_inductive = depth > 1 || is_about_states(self.study.model, self.study.goals[goal].0);
            Some(Argument {
                is_inductive: is_inductive || parts.iter().any(|(_, grounds)| grounds.hypothesis),
                parts,
            })
        })
    }

    /// Refutes an obligation without lemmas, unless the answer is known already.
    fn plainly(
        &mut self,
        tools: &mut Tools<'m>,
        progress: &mut Progress,
        obligation: Obligation,
        budget: &mut Budget,
    ) -> Option<(Obligation, Grounds)> {
        let known =
            |progress: &Progress| progress.refuted.iter().find(|(own, _)| *own == obligation).cloned();
        if known(progress).is_none() && !progress.failed.contains(&obligation) {
            match self.refute(tools, obligation, &[], budget).ok()? {
                Some(grounds) => progress.refuted.push((obligation, grounds)),
                None => {
                    progress.failed.push(obligation);
                    if let Obligation::Step(Aim { goal, time: 1, .. }) = obligation {
                        self.open_steps[goal] = tools.bench.open_step(goal);
                    }
                }
            }
        }
        known(progress)
    }

    /// Where the solver gives up, it may be building an infinite state, so the laws of finite ones are added.
    fn refute(
        &mut self,
        tools: &mut Tools<'m>,
        obligation: Obligation,
        assumed: &[LemmaId],
        budget: &mut Budget,
    ) -> Result<Option<Grounds>, Stop> {
        let mut refute = |assumed: &[LemmaId], effort: u64| {
            budget.at_most(effort, |budget| {
                tools.bench.refute(&tools.library, obligation, assumed, &BTreeSet::new(), budget)
            })
        };
        match refute(assumed, self.patience) {
            Err(Stop::Effort | Stop::Stuck | Stop::Memory) if !tools.laws.is_empty() => {
                refute(&[assumed, &tools.laws].concat(), self.patience)
            }
            answer => answer,
        }
    }
}

impl<'m> Tools<'m> {
    fn new(study: &'m Study<'m>) -> Result<Self, Stop> {
        let (mut library, harvest) = (Library::new(study.model), Harvest::of(study.model));
        let laws = finiteness::laws(&library.model, &harvest, [&library.variables[0], &library.variables[1]]);
        let laws = laws.into_iter().map(|law| library.adopt(law)).collect();
        let spaces = [false, true].map(|with_arithmetic| Space { with_arithmetic, ..Space::default() });
        Ok(Tools {
            bench: Workbench::new(study, Purpose::Proof, false)?,
            explainers: [None, None],
            library,
            harvest,
            laws,
            spaces,
            has_explored: false,
        })
    }
}
