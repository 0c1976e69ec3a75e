//! Turns the runs that the search found into few scenarios that are easy to read.
//!
//! This is a greedy set cover that builds its sets. The longest run whose target is still open is shrunk. Its
//! numbers are made distinct. It then takes on the refusals that fit beside its events, which cost nothing since
//! they change no state, and all that it shows is struck off.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;

use bauml_lang::model::ClassId;

use super::explore::Find;
use super::judge::{Judge, is_testable, misplaced};
use super::play::{Dice, Plain, Script, Trial};
use super::targets::Aim;
use super::{Case, Purpose, titles};
use crate::interpret::{Run, State, Value};
use crate::runtime::{Budget, Stop, ambient};
use crate::saved::follow;

/// How often a call is drawn for an event that a state must refuse.
const DRAWS: usize = 4;

pub struct Assembler<'a, 'm> {
    judge: &'a Judge<'a, 'm>,
    finds: &'a [Option<Rc<Find>>],
    dice: Dice<'a>,
    /// Pays for making scenarios better. Once it ends, they are taken as they were found.
    budget: Budget,
    /// Whether a scenario so far shows each target.
    pub is_covered: Vec<bool>,
}

/// A scenario in the making.
struct Draft<'a> {
    find: &'a Find,
    initial: State,
    trials: Vec<Trial>,
    /// The targets that it must go on showing.
    kept: Vec<usize>,
    is_flawed: bool,
}

impl Draft<'_> {
    fn script(&self) -> Script {
        Script {
            initial: self.initial.clone(),
            calls: self.trials.iter().map(|trial| trial.call.clone()).collect(),
        }
    }

    fn run(&self, initial: &State, trials: &[Trial]) -> Run {
        let events = trials.iter().filter_map(Trial::step).cloned().collect();
        Run { initial: initial.clone(), events, attempt: None, bindings: self.find.bindings.clone() }
    }
}

impl<'a, 'm> Assembler<'a, 'm> {
    pub fn new(judge: &'a Judge<'a, 'm>, finds: &'a [Option<Rc<Find>>], budget: Budget) -> Self {
        Self { judge, finds, dice: Dice::new(judge.stage, 0), budget, is_covered: vec![false; finds.len()] }
    }

    pub fn cases(&mut self) -> Vec<Case> {
        let (targets, finds) = (&self.judge.targets, self.finds);
        let mut order: Vec<_> =
            (0..finds.len()).filter_map(|target| Some((target, finds[target].as_ref()?))).collect();
        // What other scenarios tend to show on their way comes last.
        let rank = |target: usize| match targets[target].aim {
            Aim::Check(_) if targets[target].events.is_empty() => 0,
            Aim::LaxState(..) => 1,
            Aim::Fault(..) | Aim::Start(..) | Aim::Key(_) | Aim::Multiplicity(..) => 2,
            Aim::Bystander(_) => 3,
            Aim::Check(_) | Aim::Refusal(..) | Aim::WrongState(_) => 4,
        };
        order.sort_by_key(|&(target, find)| {
            (find.script.calls.is_empty(), rank(target), Reverse(find.script.calls.len()))
        });
        let mut cases = Vec::new();
        for &(main, find) in &order {
            if !self.is_covered[main] {
                let alongside = order
                    .iter()
                    .filter(|(target, other)| Rc::ptr_eq(find, other) && !self.is_covered[*target]);
                let kept = alongside.map(|&(target, _)| target).collect();
                cases.extend(self.case(main, find, kept));
            }
        }
        cases
    }

    fn case(&mut self, main: usize, find: &Find, kept: Vec<usize>) -> Option<Case> {
        let (judge, model) = (self.judge, self.judge.stage.model);
        let mut draft = Draft { find, initial: State::default(), trials: Vec::new(), kept, is_flawed: true };
        self.revise(&mut draft, find.script.clone()).ok()??;
        draft.is_flawed = judge.is_flawed(|| draft.run(&draft.initial, &draft.trials));
        let _ = ambient::during(&self.budget.clone(), || self.improve(main, &mut draft));

        let run = draft.run(&draft.initial, &draft.trials);
        let is_shown = |&target: &usize| {
            draft.kept.contains(&target)
                || judge
                    .run_shows(target, &run)
                    .unwrap_or_else(|| draft.trials.iter().any(|trial| judge.shows(target, trial)))
        };
        let shown: Vec<_> =
            (0..self.finds.len()).filter(|&target| !self.is_covered[target]).filter(is_shown).collect();
        let decisive = draft.trials.iter().rfind(|trial| judge.shows(main, trial));
        let mut case = Case {
            name: titles::title(judge, main, decisive, &shown),
            purpose: if decisive.is_some_and(|trial| trial.step().is_none()) {
                Purpose::Refused
            } else {
                Purpose::Allowed
            },
            covers: shown.iter().map(|&target| judge.targets[target].id.clone()).collect(),
            ..Case::of(draft.initial, draft.trials.iter().map(|trial| trial.ending.clone()))
        };
        case.run.bindings.clone_from(&find.bindings);
        // A scenario is of use only if its saved form replays.
        if let Err(difference) = follow(model, &case.saved(model)) {
            tracing::warn!(case.name, difference.message, "a scenario does not replay once saved");
            return None;
        }
        shown.into_iter().for_each(|target| self.is_covered[target] = true);
        Some(case)
    }

    fn improve(&mut self, main: usize, draft: &mut Draft) -> Result<(), Stop> {
        ambient::check()?;
        draft.script().drop_calls(|script| self.revise(draft, script))?;
        if let Some(state) = self.judge.targets[main].aim.state() {
            self.add_wrong_states(draft, state)?;
        }
        draft.script().drop_objects(self.judge.stage, |script| self.revise(draft, script))?;
        self.make_distinct(draft)?;
        if self.judge.targets[main].aim.state().is_none() {
            self.add_boundaries(draft)?;
        }
        Ok(())
    }

    /// Makes the script the draft's if it shows all that is kept, and gives what is left of it once the refusals
    /// that show nothing are dropped.
    fn revise(&self, draft: &mut Draft, script: Script) -> Result<Option<Script>, Stop> {
        let judge = self.judge;
        let known = draft.trials.iter().zip(&script.calls).take_while(|(trial, call)| trial.call == **call);
        let mut trials: Vec<_> =
            known.filter(|_| draft.initial == script.initial).map(|(trial, _)| trial.clone()).collect();
        for call in &script.calls[trials.len()..] {
            ambient::check()?;
            trials.push(judge.stage.play(
                trials.last().map_or(&script.initial, Trial::after),
                call,
                &mut Plain::default(),
            ));
        }
        let (run, mut needed) = (draft.run(&script.initial, &trials), BTreeSet::new());
        let is_shown = |&target: &usize| {
            let last_showing = || trials.iter().rposition(|trial| judge.shows(target, trial));
            judge
                .run_shows(target, &run)
                .unwrap_or_else(|| last_showing().map(|at| needed.insert(at)).is_some())
        };
        if !draft.kept.iter().all(is_shown) || (!draft.is_flawed && judge.is_flawed(|| run)) {
            return Ok(None);
        }
        ambient::check()?;
        let trials = trials
            .into_iter()
            .enumerate()
            .filter(|(at, trial)| trial.step().is_some() || needed.contains(at));
        (draft.initial, draft.trials) = (script.initial, trials.map(|(_, trial)| trial).collect());
        Ok(Some(draft.script()))
    }

    /// The open targets that the trial shows and the draft does not keep yet.
    fn gains(&self, draft: &Draft, trial: &Trial) -> Result<Vec<usize>, Stop> {
        let open = self.judge.targets_of(trial.call.event).iter().copied();
        let open = open.filter(|target| {
            !self.is_covered[*target] && self.finds[*target].is_some() && !draft.kept.contains(target)
        });
        let gains = open.filter(|&target| self.judge.shows(target, trial)).collect();
        ambient::check().map(|()| gains)
    }

    /// Goes on with each other event that the state does not allow.
    fn add_wrong_states(&mut self, draft: &mut Draft, state: ClassId) -> Result<(), Stop> {
        let targets = &self.judge.targets;
        let Some((object, now)) =
            draft.trials.last().and_then(|last| Some((misplaced(last)?, last.before.clone())))
        else {
            return Ok(());
        };
        let is_open = |target: &usize| {
            targets[*target].aim.state() == Some(state)
                && !self.is_covered[*target]
                && self.finds[*target].is_some()
        };
        let open: Vec<_> = (0..targets.len()).filter(is_open).collect();
        let is_sharp = |target: &usize| matches!(targets[*target].aim, Aim::LaxState(..));
        for &target in &open {
            // Any refusal will do only for an event that has no sharper one to come.
            let has_sharper =
                open.iter().any(|other| is_sharp(other) && targets[*other].events == targets[target].events);
            for _ in 0..DRAWS {
                if draft.kept.contains(&target) || (has_sharper && !is_sharp(&target)) {
                    break;
                }
                let Some(call) = self.dice.call_about(targets[target].events[0], &now, object) else { break };
                let trial = self.dice.play(&now, &call);
                if self.judge.shows(target, &trial) {
                    draft.kept.extend(self.gains(draft, &trial)?);
                    draft.trials.push(trial);
                }
            }
        }
        Ok(())
    }

    /// Puts the refusals at the boundaries of each event before it. What commits at a boundary of the last event
    /// comes after that.
    fn add_boundaries(&mut self, draft: &mut Draft) -> Result<(), Stop> {
        let (judge, stage) = (self.judge, self.judge.stage);
        for position in (0..draft.trials.len()).rev() {
            let own = draft.trials[position].clone();
            draft.kept.extend(self.gains(draft, &own)?);
            for call in stage.nudges(&own) {
                let trial = stage.play(&own.before, &call.repeated(), &mut Plain::default());
                let gains = if trial.step().is_none() { self.gains(draft, &trial)? } else { Vec::new() };
                if !gains.is_empty() {
                    draft.kept.extend(gains);
                    draft.trials.insert(position, trial);
                }
            }
        }
        while let Some(last) = draft.trials.last() {
            let again = stage.play(last.after(), &last.call.repeated(), &mut Plain::default());
            let mut next = None;
            for call in stage.nudges(&again) {
                let trial = stage.play(&again.before, &call, &mut Plain::default());
                let gains = self.gains(draft, &trial)?;
                let longer =
                    || draft.run(&draft.initial, &[&draft.trials[..], std::slice::from_ref(&trial)].concat());
                if !gains.is_empty()
                    && is_testable(&trial)
                    && draft.find.bindings.is_empty()
                    && !judge.is_flawed(longer)
                {
                    next = Some((trial, gains));
                    break;
                }
            }
            let Some((trial, gains)) = next else { break };
            draft.kept.extend(gains);
            draft.trials.push(trial);
        }
        Ok(())
    }

    /// Replaces each number that is 0, 1 or the same as an earlier one, unless a target needs it so.
    fn make_distinct(&mut self, draft: &mut Draft) -> Result<(), Stop> {
        let stage = self.judge.stage;
        let mut used = BTreeSet::from([-1, 0, 1].map(Value::integer));
        for object in draft.initial.objects() {
            for (attribute, value) in draft.initial.clone().attributes_of(object) {
                for other in self.stand_ins(value, &mut used) {
                    let mut script = draft.script();
                    script.initial.set(object, attribute, other.clone());
                    if stage.is_start(&script.initial) && self.revise(draft, script)?.is_some() {
                        used.insert(other);
                        break;
                    }
                }
            }
        }
        for position in 0..draft.trials.len() {
            let values: Vec<_> = draft
                .trials
                .get(position)
                .into_iter()
                .flat_map(|trial| trial.call.values())
                .cloned()
                .collect();
            for (at, value) in values.iter().enumerate() {
                for other in self.stand_ins(value, &mut used) {
                    let mut script = draft.script();
                    script
                        .calls
                        .get_mut(position)
                        .and_then(|call| call.values_mut().nth(at))
                        .into_iter()
                        .for_each(|value| *value = other.clone());
                    if self.revise(draft, script)?.is_some() {
                        used.insert(other);
                        break;
                    }
                }
            }
        }
        Ok(())
    }

    /// The numbers to try in place of this one, which are none unless it is `used` already.
    fn stand_ins(&mut self, value: &Value, used: &mut BTreeSet<Value>) -> Vec<Value> {
        if !matches!(value, Value::Number(_)) || used.insert(value.clone()) {
            return Vec::new();
        }
        // A small one comes last, for where a rule allows only a few values.
        let drawn = [
            self.dice.rng.u32(10..100),
            self.dice.rng.u32(10..30),
            self.dice.rng.u32(4..10),
            self.dice.rng.u32(2..4),
        ];
        drawn.map(Value::integer).into_iter().filter(|value| !used.contains(value)).collect()
    }
}
