//! The scheduler: a portfolio of engines in rounds of growing effort.
//!
//! In a round each engine has a turn at the open goals. After each turn the discoveries
//! are taken in, in a fixed order. This is also where engines meet, and so where a contradiction between
//! them shows: it makes the goal unknown, as a [`Fault`].

use ahash::AHashSet;

use super::engine::{Constructor, Discovery, Engine, Shared};
use super::ledger::{Allowance, Ledger};
use super::problem::{GoalId, Problem};
use super::round::{Round, Turn};
use super::witness::{Replayer, Witness};
use super::{Coverage, Method, Proof, Verdict};
use crate::interpret::{Run, State};
use crate::runtime::cost::{Activity, Cost};
use crate::runtime::outcome::UnknownReason;
use crate::runtime::tuning::Threshold;
use crate::runtime::{Fault, Limits, Stop, threads};

/// Whoever set the problem.
pub trait Client {
    /// The verdict that a witness gives, and the run in the problem's terms if it is one to learn from.
    fn accept(&self, goal: GoalId, witness: Witness, allowance: &mut Allowance) -> (Verdict, Option<Run>);

    /// Hears of each verdict as soon as there is one.
    fn notify(&self, goal: GoalId, verdict: &Verdict);
}

pub struct Scheduler<'m> {
    problem: &'m Problem<'m>,
    client: &'m dyn Client,
    engines: Vec<Box<dyn Engine + 'm>>,
    pub ledger: Ledger<'m>,
    shared: Shared,
    verdicts: Vec<Option<Verdict>>,
    /// The shared states again, for finding one quickly.
    known_states: AHashSet<State>,
    /// Set if the proved lemmas cannot be trusted.
    has_broken_lemma: bool,
}

/// What became of a goal.
pub struct Conclusion {
    pub verdict: Result<Verdict, UnknownReason>,
    pub coverage: Coverage,
}

impl<'m> Scheduler<'m> {
    /// The `goals` pay for setting the engines up. If that is cut short, the error has what each has spent.
    pub fn new(
        problem: &'m Problem<'m>,
        client: &'m dyn Client,
        engines: &[Constructor],
        limits: &'m Limits,
        goals: &[GoalId],
    ) -> Result<Self, (Stop, Cost)> {
        let count = problem.targets.len();
        let mut ledger = Ledger::new(limits, count);
        let construct = || engines.iter().map(|construct| construct(problem)).collect::<Result<_, _>>();
        let engines = ledger.pay(|allowance| allowance.share(goals, Activity::Translation, construct));
        let spent = goals.first().map(|&goal| ledger.account(goal).cost).unwrap_or_default();
        Ok(Scheduler {
            problem,
            client,
            engines: engines.map_err(|stop| (stop, spent))?,
            ledger,
            shared: Shared::default(),
            verdicts: vec![None; count],
            known_states: AHashSet::new(),
            has_broken_lemma: false,
        })
    }

    /// Runs rounds until no goal is open, or the quota has doubled this often.
    pub fn run(&mut self, mut open: Vec<GoalId>, doublings: usize) {
        self.engines.iter_mut().for_each(|engine| engine.restart());
        let mut is_finding = true;
        for round in Round::all().take_while(|round| round.doublings < doublings) {
            self.keep_open(&mut open);
            if open.is_empty() {
                break;
            }
            tracing::info!(open = open.len(), round.quota, round.length, ?round.proving, "round");
            // A long process leaves many goals open that are merely far away. While the search keeps reaching
            // them, trying to prove each unreachable would be a waste.
            let awaited = open.iter().filter(|&&goal| self.is_awaited(goal)).count();
            let proves_awaited = !is_finding || awaited <= Threshold::CrowdOfGoals.get();
            is_finding &= round.doublings < 2;
            for &turn in round.order.turns(self.proofs_lead()) {
                let discoveries = self.play(round, turn, &open, proves_awaited);
                is_finding |= discoveries.iter().any(|found| matches!(found, Discovery::Witness(..)));
                let known = (self.shared.states.len(), self.shared.lemmas.len());
                discoveries.into_iter().for_each(|discovery| self.take_in(discovery));
                if known != (self.shared.states.len(), self.shared.lemmas.len()) {
                    self.audit_lemmas(&open);
                }
                self.keep_open(&mut open);
            }
        }
    }

    fn keep_open(&self, goals: &mut Vec<GoalId>) {
        let allowance = self.ledger.allowance();
        goals.retain(|&goal| {
            self.verdicts[goal].is_none()
                && allowance.covers(goal)
                && self.engines.iter().any(|engine| engine.can_advance(goal))
        });
    }

    fn proofs_lead(&self) -> bool {
        let doubted =
            (0..self.verdicts.len()).map(GoalId).filter(|&goal| !self.problem.expects_reachable(goal));
        let settled = doubted.filter(|&goal| self.verdicts[goal].is_some());
        2 * settled.clone().filter(|&goal| self.proof(goal).is_some()).count() > settled.count()
    }

    /// Whether the goal should be reachable, and a search is still after it.
    fn is_awaited(&self, goal: GoalId) -> bool {
        self.problem.expects_reachable(goal)
            && self.engines.iter().any(|engine| engine.seeks_witnesses() && engine.can_advance(goal))
    }

    fn play(&mut self, round: Round, turn: Turn, open: &[GoalId], proves_awaited: bool) -> Vec<Discovery> {
        let is_due = |&goal: &GoalId| match turn {
            Turn::Search => false,
            Turn::ProofsOf { expected_reachable } => {
                self.problem.expects_reachable(goal) == expected_reachable
            }
            Turn::Both => !self.problem.expects_reachable(goal),
            Turn::Proofs => true,
        };
        let to_prove = open.iter().copied().filter(is_due);
        let to_prove: Vec<_> = to_prove.filter(|&goal| proves_awaited || !self.is_awaited(goal)).collect();
        let to_seek = if matches!(turn, Turn::Search | Turn::Both) { open } else { &[] };
        let tasks = self.engines.iter_mut().map(|engine| {
            let goals = if engine.seeks_witnesses() { to_seek } else { &to_prove };
            (engine, goals)
        });
        let (ledger, shared, span) = (&self.ledger, &self.shared, tracing::Span::current());
        let turns = threads::map(tasks.filter(|(_, goals)| !goals.is_empty()), |(engine, goals)| {
            let _span = tracing::debug_span!(parent: &span, "engine", name = engine.name()).entered();
            let mut allowance = ledger.allowance();
            let discoveries = engine.run(round, goals, shared, &mut allowance);
            let steps = allowance.bill.values().fold(0u64, |sum, paid| sum.saturating_add(paid.cost.total()));
            tracing::debug!(goals = goals.len(), discoveries = discoveries.len(), steps, "done");
            (discoveries, allowance.bill)
        });
        let (discoveries, bills): (Vec<_>, Vec<_>) = turns.into_iter().unzip();
        bills.into_iter().for_each(|bill| self.ledger.post(bill));
        discoveries.into_iter().flatten().collect()
    }

    fn take_in(&mut self, discovery: Discovery) {
        match discovery {
            Discovery::Witness(goal, _) if self.proof(goal).is_some() => {
                self.distrust(goal, Fault::WitnessAndProof);
            }
            Discovery::Witness(goal, witness) => self.accept(goal, *witness),
            Discovery::Proof(goal, proof) => match &self.verdicts[goal] {
                Some(Verdict::Unreachable(_)) => {}
                None => self.decide(goal, Verdict::Unreachable(proof)),
                _ => self.distrust(goal, Fault::WitnessAndProof),
            },
            Discovery::States(states) => self.share_states(states.iter()),
            Discovery::Lemma(lemma) => self.shared.lemmas.push(lemma),
        }
    }

    fn accept(&mut self, goal: GoalId, witness: Witness) {
        if self.verdicts[goal].is_some() {
            return;
        }
        let (verdict, run) = self.ledger.pay(|allowance| self.client.accept(goal, witness, allowance));
        self.decide(goal, verdict);
        let Some(run) = run else { return };
        // Long witnesses share their prefixes, so only the end of one can be new.
        let states: Vec<_> = run.states().collect();
        let is_full = self.shared.states.len() >= Threshold::SharedStates.get();
        let known = states.iter().rposition(|state| is_full || self.known_states.contains(*state));
        self.share_states(states[known.map_or(0, |last| last + 1)..].iter().copied());
        // No engine looks at a goal once it is proved, so a run that shows it would go unnoticed.
        let proved = (0..self.verdicts.len()).map(GoalId).filter(|&other| self.proof(other).is_some());
        let (proved, problem): (Vec<_>, _) = (proved.collect(), self.problem);
        let is_shown = |other: &GoalId| Replayer::of(problem).passes(&run, problem.goal(*other));
        let shown = || proved.into_iter().filter(is_shown).collect::<Vec<_>>();
        for other in self.ledger.pay(|allowance| allowance.share(&[goal], Activity::Replay, shown)) {
            self.distrust(other, Fault::WitnessAndProof);
        }
    }

    fn share_states<'a>(&mut self, states: impl Iterator<Item = &'a State>) {
        for state in states {
            if self.shared.states.len() < Threshold::SharedStates.get()
                && self.known_states.insert(state.clone())
            {
                self.shared.states.push(state.clone());
            }
        }
    }

    /// Evaluates the proved lemmas on the newest states, which were not there to test them as candidates.
    fn audit_lemmas(&mut self, payers: &[GoalId]) {
        let Shared { states, lemmas } = &self.shared;
        let is_broken = || {
            let mut newest = states.iter().rev().take(Threshold::AuditedStates.get());
            newest.any(|state| lemmas.iter().any(|lemma| lemma.is_broken_in(state)))
        };
        self.has_broken_lemma |=
            self.ledger.pay(|allowance| allowance.share(payers, Activity::Replay, is_broken));
    }

    fn decide(&mut self, goal: GoalId, verdict: Verdict) {
        let (check, is_reachable) =
            (&self.problem.targets[goal].name, matches!(verdict, Verdict::Reachable(_)));
        tracing::debug!(check, is_reachable, "settled");
        self.client.notify(goal, &verdict);
        self.verdicts[goal] = Some(verdict);
    }

    fn distrust(&mut self, goal: GoalId, fault: Fault) {
        tracing::error!(check = self.problem.targets[goal].name, ?fault, "contradiction");
        self.ledger.record(goal, fault);
    }

    /// The proof that stands for the goal, if one does.
    pub fn proof(&self, goal: GoalId) -> Option<&Proof> {
        if let Some(Verdict::Unreachable(proof)) = &self.verdicts[goal] { Some(proof) } else { None }
    }

    /// Ends the work on a goal.
    pub fn conclude(&mut self, goal: GoalId) -> Conclusion {
        let uses_lemmas = |proof: &Proof| matches!(proof.method, Method::Lemmas | Method::Finiteness);
        if self.has_broken_lemma && self.proof(goal).is_some_and(uses_lemmas) {
            self.distrust(goal, Fault::BrokenLemma);
        }
        let mut coverage = Coverage::default();
        self.engines.iter().for_each(|engine| engine.describe(goal, &mut coverage));
        let verdict = match (self.ledger.allowance().check(goal), self.verdicts[goal].take()) {
            (Err(fault @ Stop::Fault(_)), _) => Err(fault.into()),
            (_, Some(verdict)) => Ok(verdict),
            (Err(stop), None) => Err(stop.into()),
            (Ok(()), None) => Err(UnknownReason::Exhausted),
        };
        Conclusion { verdict, coverage }
    }
}
