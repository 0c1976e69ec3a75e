//! Every way in which an event can run in a state.

use std::collections::{BTreeSet, VecDeque};

use bauml::interpret::scenario::ObjectId;
use bauml::interpret::{Act, Activation, Choice, Chooser, Next, State, Step, Value};
use bauml_lang::model::{ClassId, EventId, Goal, Type, VariableId};

use super::{Space, product};

/// A loop may count or create for ever.
const MOST_MOVES: usize = 16;

/// Gives each sequence of answers in turn.
struct Odometer<'a> {
    space: &'a Space<'a>,
    /// The answer to each question so far, and the number of answers that it has.
    digits: Vec<(usize, usize)>,
    asked: usize,
    taken: BTreeSet<ObjectId>,
}

impl Odometer<'_> {
    /// Moves on to the next sequence, if there is one.
    fn turn(&mut self) -> bool {
        self.asked = 0;
        while let Some((digit, base)) = self.digits.pop() {
            if digit + 1 < base {
                self.digits.push((digit + 1, base));
                return true;
            }
        }
        false
    }
}

impl Chooser for Odometer<'_> {
    fn next(&mut self, _: &Activation) -> Option<Next> {
        None
    }

    fn value(&mut self, _: Choice, ty: &Type, objects: &[ObjectId]) -> Option<Value> {
        let values = self.space.values(ty, objects.iter().copied());
        if self.asked == self.digits.len() {
            self.digits.push((0, values.len()));
        }
        self.asked += 1;
        values.get(self.digits[self.asked - 1].0).cloned()
    }

    /// The least identity that the event has not met, which keeps the states few.
    fn identity(&mut self, _: usize, _: ClassId) -> Option<ObjectId> {
        (0..).map(ObjectId).find(|&object| self.taken.insert(object))
    }
}

impl<'a> Space<'a> {
    /// The events that commit, each as the last of a run of this length.
    pub(super) fn events(&mut self, state: &State, length: usize) -> Vec<Step> {
        let (model, mut steps) = (self.model, Vec::new());
        for event in model.event_ids() {
            let values = |&parameter: &VariableId| self.values(&model[parameter].ty, state.objects());
            for arguments in product(model[event].parameters.iter().map(values).collect::<Vec<_>>()) {
                if let Ok(activation) = Activation::start(model, state, event, &arguments) {
                    steps.extend(self.runs(activation, event, length));
                }
            }
        }
        for step in &steps {
            for act in &step.acts {
                let goal = match act {
                    Act::Branch(edge) => Goal::Branch(step.event, *edge),
                    Act::Task(task) => Goal::Executable(step.event, task.node),
                };
                self.reached(goal, length);
            }
            step.transitions
                .iter()
                .for_each(|&(_, transition)| self.reached(Goal::Transition(transition), length));
        }
        let mut seen = BTreeSet::new();
        steps.retain(|step| seen.insert((step.event, step.arguments.clone(), step.tag, step.state.clone())));
        steps
    }

    fn runs(&mut self, start: Activation<'a>, event: EventId, length: usize) -> Vec<Step> {
        let before = start.state().objects();
        let (mut pending, mut seen, mut steps) = (VecDeque::from([start]), BTreeSet::new(), Vec::new());
        while let Some(activation) = pending.pop_front().filter(|_| self.may_go_on()) {
            let tasks = || activation.acts().iter().filter_map(Act::task);
            let created: BTreeSet<_> =
                tasks().flat_map(|task| &task.created).map(|new| (new.object, new.class)).collect();
            let act = |act: &Act| {
                if let Act::Branch(edge) = act { Err(*edge) } else { Ok(act.task().map(|task| task.node)) }
            };
            let done: BTreeSet<_> = activation.acts().iter().map(act).collect();
            let place =
                (activation.state().clone(), activation.tokens().to_vec(), activation.variables().to_vec());
            if !seen.insert((place, done, created.clone())) {
                continue;
            }
            let committed = activation.commit().ok();
            assert_eq!(activation.commit_with(Some(&self.upkeep)).ok(), committed, "incremental checking");
            steps.extend(committed);
            if activation.acts().len() >= MOST_MOVES {
                self.is_complete = false;
                continue;
            }
            let taken: BTreeSet<_> =
                before.iter().copied().chain(created.iter().map(|&(object, _)| object)).collect();
            for next in activation.options().unwrap() {
                let (is_applicable, moved) = self.moves(&activation, next, &taken);
                if let (Next::Task(node), true) = (next, is_applicable) {
                    self.reached(Goal::Applicable(event, node), length);
                }
                pending.extend(moved);
            }
        }
        steps
    }

    /// Whether the move is a task that is applicable, and where it can lead.
    fn moves(
        &self,
        activation: &Activation<'a>,
        next: Next,
        taken: &BTreeSet<ObjectId>,
    ) -> (bool, Vec<Activation<'a>>) {
        let mut odometer = Odometer { space: self, digits: Vec::new(), asked: 0, taken: BTreeSet::new() };
        let (mut is_applicable, mut moved) = (false, Vec::new());
        loop {
            if let (Next::Task(node), false) = (next, is_applicable) {
                is_applicable = activation.arrive(node, &mut odometer).is_ok();
            }
            (odometer.asked, odometer.taken) = (0, taken.clone());
            let mut after = activation.clone();
            moved.extend(after.advance(next, &mut odometer).is_ok().then_some(after));
            if !odometer.turn() {
                return (is_applicable, moved);
            }
        }
    }
}
