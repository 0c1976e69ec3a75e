//! Decides which targets a played event shows.

use std::cell::RefCell;

use bauml_lang::model::{ClassId, EventId, Goal, Model, QueryId, Transition, TransitionId};

use super::faults::Fault;
use super::play::{Place, Plain, Stage, Trial};
use super::targets::{Aim, Target};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Bindings, Cause, Next, Run, Value, Violation, evaluate, reaches};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;

pub struct Judge<'a, 'm> {
    pub stage: &'a Stage<'m>,
    pub targets: Vec<Target<'m>>,
    /// For each event, the positions of the targets that it could show.
    by_event: Vec<Vec<usize>>,
    /// A copy of the model, in which one fault at a time is planted.
    mutant: RefCell<Model>,
    /// The queries that the model is known to break, each with the values of a run that does.
    flaws: RefCell<Vec<(QueryId, Box<Bindings>)>>,
}

impl<'a, 'm> Judge<'a, 'm> {
    pub fn new(stage: &'a Stage<'m>, targets: Vec<Target<'m>>) -> Self {
        let mut by_event = vec![Vec::new(); stage.model.events.len()];
        for (position, target) in targets.iter().enumerate() {
            target.events.iter().for_each(|event| by_event[event.0].push(position));
        }
        Self {
            stage,
            targets,
            by_event,
            mutant: RefCell::new(stage.model.clone()),
            flaws: RefCell::default(),
        }
    }

    pub fn targets_of(&self, event: EventId) -> &[usize] {
        &self.by_event[event.0]
    }

    /// Whether the run shows the target, if that is one which is about a whole run and not about one event.
    pub fn run_shows(&self, target: usize, run: &Run) -> Option<bool> {
        let model = self.stage.model;
        match &self.targets[target].aim {
            Aim::Check(check) => Some(reaches(model, run, check.goal)),
            &Aim::Start(ref fault, id) => {
                let (class, this) = model[id].context?;
                let rejects = |mutant: &Model| {
                    let value = |object: ObjectId| {
                        evaluate(mutant, &run.initial, &[(this, object.into())], &mutant[id].body)
                    };
                    run.initial.members(class).any(|object| value(object).is_ok_and(|value| !value.is_true()))
                };
                Some(fault.during(&mut self.mutant.borrow_mut(), model, rejects))
            }
            _ => None,
        }
    }

    pub fn shows(&self, target: usize, trial: &Trial) -> bool {
        let Target { aim, events, .. } = &self.targets[target];
        if !events.contains(&trial.call.event) || !is_testable(trial) {
            return false;
        }
        let breaks_only = |is_meant: &dyn Fn(&Violation) -> bool| matches!(trial.cause(), Some(Cause::Invalid(broken)) if broken.iter().all(is_meant));
        match *aim {
            Aim::Check(check) => trial.step().is_some_and(|step| {
                let run = Run { initial: trial.before.clone(), events: vec![step.clone()], ..Run::default() };
                reaches(self.stage.model, &run, check.goal)
            }),
            Aim::Refusal(obstacle, _) => trial.cause().is_some_and(|cause| cause.is_due_to(obstacle)),
            Aim::WrongState(state) => {
                misplaced(trial).is_some_and(|object| trial.before.is_in(object, state))
            }
            Aim::LaxState(state, transition) => {
                misplaced(trial).is_some_and(|object| trial.before.is_in(object, state))
                    && self.commits_from(state, transition, trial)
            }
            Aim::Bystander(class) => has_bystander(trial, class),
            Aim::Key(own) => {
                breaks_only(&|rule| matches!(rule, Violation::Key { class, .. } if *class == own))
            }
            Aim::Multiplicity(own, position) => breaks_only(
                &|rule| matches!(rule, Violation::Multiplicity { association, role, .. } if (*association, *role) == (own, position)),
            ),
            Aim::Start(..) => false,
            Aim::Fault(ref fault, ref places) => self.catches(fault, places, trial),
        }
    }

    /// Whether the call would commit if the transition could also be taken from the state.
    fn commits_from(&self, state: ClassId, id: TransitionId, trial: &Trial) -> bool {
        let (model, mut mutant) = (self.stage.model, self.mutant.borrow_mut());
        let (own, mut targets) = (&model[id], vec![model[id].target]);
        if model[own.event].has_own_contract() {
            // Its task was made from the transitions as they are, and may take the subject anywhere or nowhere.
            targets.extend(model[own.artifact].children.iter().copied().map(Some));
        } else if own.source == own.target {
            targets.push(Some(state));
        }
        mutant.transitions.extend(targets.into_iter().map(|target| Transition {
            source: Some(state),
            target,
            ..own.clone()
        }));
        let commits =
            self.stage.play_on(&mutant, &trial.before, &trial.call, &mut Plain::default()).step().is_some();
        mutant.transitions.truncate(model.transitions.len());
        commits
    }

    fn catches(&self, fault: &Fault, places: &[Place], trial: &Trial) -> bool {
        let model = self.stage.model;
        let visits: Vec<_> =
            trial.visits(self.stage).iter().filter(|visit| places.contains(&visit.place)).collect();
        if visits.is_empty() {
            return false;
        }
        ambient::count(price::PLAYED_MOVE);
        fault.during(&mut self.mutant.borrow_mut(), model, |mutant| {
            // Playing the event again is dear, and of no use unless some value differs. A postcondition that still
            // holds tells nothing, though, since the fault may only leave a change out.
            let may_differ = visits.iter().any(|visit| {
                matches!(visit.place, Place::Post(..)) || visit.value(mutant) != visit.value(model)
            });
            may_differ && {
                let other = self.stage.play_on(mutant, &trial.before, &trial.call, &mut Plain::default());
                let outcomes = [trial, &other].map(|trial| trial.step().map(|step| (step.tag, &step.state)));
                other.is_judged() && outcomes[0] != outcomes[1]
            }
        })
    }

    /// From now on, a run that breaks this query is flawed.
    pub fn note_flaw(&self, query: QueryId, witness: &Run) {
        self.flaws.borrow_mut().push((query, witness.bindings.clone().into()));
    }

    /// Whether the run breaks a query that the model is known to break. No system should be asked to repeat it.
    pub fn is_flawed(&self, run: impl FnOnce() -> Run) -> bool {
        let (model, flaws) = (self.stage.model, self.flaws.borrow());
        if flaws.is_empty() {
            return false;
        }
        let mut run = run();
        flaws.iter().any(|(query, example)| {
            let mut all = vec![Vec::new()];
            for (variable, value) in example {
                let mut values = match model[*variable].ty.class() {
                    Some(class) => {
                        run.states().flat_map(|state| state.members(class)).map(Value::from).collect()
                    }
                    None => vec![value.clone()],
                };
                values.sort();
                values.dedup();
                let longer = all.iter().flat_map(|start: &Vec<_>| {
                    values.iter().map(|value| [&start[..], &[(*variable, value.clone())]].concat())
                });
                all = longer.take(Threshold::FlawBindings.get()).collect();
            }
            all.into_iter().any(|bindings| {
                ambient::count(run.events.len() as u64 * price::VALIDATED_FACT);
                run.bindings = bindings;
                reaches(model, &run, Goal::Query(*query))
            })
        })
    }
}

/// Whether a scenario can hold the trial. A saved refusal has the free values of its last task only if a
/// precondition stopped that task.
pub fn is_testable(trial: &Trial) -> bool {
    let has_lost_values = match (trial.cause(), trial.call.moves.last()) {
        (Some(Cause::Postcondition { .. } | Cause::Argument { .. }), Some(&Next::Task(last))) => {
            trial.call.inputs.keys().any(|input| input.node == last && !input.is_identity())
        }
        _ => false,
    };
    trial.is_judged() && !has_lost_values
}

/// The object for whose state alone the event is refused, if there is one.
pub fn misplaced(trial: &Trial) -> Option<ObjectId> {
    match trial.cause()? {
        Cause::Closed { subject: object, guarded, .. } | Cause::Unmatched { object, guarded, .. }
            if guarded.is_empty() =>
        {
            Some(*object)
        }
        Cause::Argument { value, .. } if trial.call.moves.is_empty() => value.as_object(),
        _ => None,
    }
}

/// Whether the event is about one instance of the class, and another would look different had it got the same
/// changes.
fn has_bystander(trial: &Trial, class: ClassId) -> bool {
    let (before, after) = (&trial.before, trial.after());
    if before.members(class).next().is_none() || trial.step().is_none() {
        return false;
    }
    let mut involved = trial.changed();
    if involved.is_empty() {
        return false;
    }
    involved.extend(trial.call.values().filter_map(Value::as_object));
    let is_member = |object: &&ObjectId| before.is_in(**object, class) || after.is_in(**object, class);
    let would_show = |object: ObjectId, other: ObjectId| {
        let mut written =
            after.attributes_of(object).filter(|(id, value)| before.attribute(object, *id) != *value);
        let mut entered = after.classes_of(object).filter(|&class| !before.is_in(object, class));
        !before.exists(object)
            || (written.all(|(id, value)| after.attribute(other, id) != value)
                && entered.all(|class| !after.is_in(other, class)))
    };
    let mut others = before.members(class).filter(|other| !involved.contains(other));
    others.any(|other| involved.iter().filter(is_member).any(|&object| would_show(object, other)))
}
