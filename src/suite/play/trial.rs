//! One call, played to its end.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{Action, ClassId, EdgeId, Model, NodeId, NodeKind, Type, VariableId};

use super::readings::Visit;
use super::{Call, Free, Input, Place, Source, Stage};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Activation, Attempt, Cause, Choice, Chooser, Halt, Limit, Next, State, Step, Value};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::tuning::Threshold;

#[derive(Clone, Debug)]
pub struct Trial {
    /// With exactly the inputs and moves that were used.
    pub call: Call,
    pub before: State,
    pub ending: Ending,
    /// The edges that it took out of decisions with several open.
    pub picks: Vec<EdgeId>,
    /// The places of the activity and its tasks that were evaluated.
    inside: Vec<Visit>,
    visits: OnceCell<Vec<Visit>>,
}

#[derive(Clone, Debug)]
pub enum Ending {
    Committed(Step),
    Refused(Attempt),
}

impl Trial {
    pub fn step(&self) -> Option<&Step> {
        if let Ending::Committed(step) = &self.ending { Some(step) } else { None }
    }

    pub fn cause(&self) -> Option<&Cause> {
        if let Ending::Refused(Attempt { halt: Halt::Refused(cause), .. }) = &self.ending {
            Some(cause)
        } else {
            None
        }
    }

    /// The state that the run goes on from.
    pub fn after(&self) -> &State {
        self.step().map_or(&self.before, |step| &step.state)
    }

    /// Whether the model has judged the call. If not, a limit or a missing value ended it.
    pub fn is_judged(&self) -> bool {
        !matches!(self.cause(), Some(Cause::Limit(_) | Cause::Unchosen { .. } | Cause::NotNew(_)))
    }

    /// The objects that the event created, deleted or changed, before any rollback.
    pub fn changed(&self) -> BTreeSet<ObjectId> {
        self.before.change_to(self.reached()).objects.into_iter().collect()
    }

    /// Each evaluation of a place that had a say in the outcome.
    pub fn visits(&self, stage: &Stage) -> &[Visit] {
        self.visits.get_or_init(|| self.all_visits(stage))
    }

    fn all_visits(&self, stage: &Stage) -> Vec<Visit> {
        let (model, changed) = (stage.model, self.changed());
        let parameters = model[self.call.event].parameters.iter().copied().zip(self.call.arguments.clone());
        let named = self.call.arguments.iter().filter_map(Value::as_object);
        let involved: BTreeSet<_> = named.chain(changed.iter().copied()).collect();
        let has_ended = matches!(self.cause(), None | Some(Cause::Invalid(_) | Cause::Unmatched { .. }));
        let mut visits = self.inside.clone();
        for &place in &stage.footprint(self.call.event).places {
            let (state, context) = match place {
                Place::Guard(id) => (&self.before, model[id].source.zip(model[id].this)),
                Place::Constraint(id) if has_ended => (self.reached(), model[id].context),
                _ => continue,
            };
            let mut visit = |this: Option<(VariableId, Value)>| {
                let bindings = parameters.clone().chain(this).collect();
                visits.push(Visit { place, before: state.clone(), now: state.clone(), bindings });
            };
            let Some((class, this)) = context else {
                visit(None);
                continue;
            };
            let mut members: Vec<_> =
                state.members(class).filter(|object| involved.contains(object)).collect();
            // A constraint that reaches the change by navigation may break for any instance.
            if members.is_empty() && matches!(place, Place::Constraint(_)) {
                members = state.members(class).collect();
            }
            members.into_iter().for_each(|object| visit(Some((this, object.into()))));
        }
        visits
    }

    fn reached(&self) -> &State {
        match &self.ending {
            Ending::Committed(step) => &step.state,
            Ending::Refused(attempt) => &attempt.state,
        }
    }
}

impl Stage<'_> {
    /// Plays the call on a variant of the stage's model.
    pub fn play_on(&self, model: &Model, state: &State, call: &Call, source: &mut dyn Source) -> Trial {
        ambient::count(price::PLAYED_MOVE);
        let used = Call::new(call.event, call.arguments.clone());
        let mut player = Player {
            stage: self,
            model,
            call,
            source,
            used,
            state: state.clone(),
            node: 0,
            has_drawn: false,
        };
        let (mut picks, mut inside) = (Vec::new(), Vec::new());
        let ending = match Activation::start(model, state, call.event, &call.arguments) {
            Ok(mut activation) => match player.finish(&mut activation, &mut picks, &mut inside) {
                Ok(step) => Ending::Committed(step),
                Err(cause) => Ending::Refused(activation.halt(Halt::Refused(cause))),
            },
            Err(cause) => Ending::Refused(Attempt {
                event: call.event,
                arguments: call.arguments.clone(),
                acts: Vec::new(),
                halt: Halt::Refused(cause),
                state: state.clone(),
            }),
        };
        Trial { call: player.used, before: state.clone(), ending, picks, inside, visits: OnceCell::new() }
    }
}

struct Player<'a> {
    stage: &'a Stage<'a>,
    model: &'a Model,
    call: &'a Call,
    source: &'a mut dyn Source,
    used: Call,
    /// The state before the task at hand, and that task's node.
    state: State,
    node: NodeId,
    /// Whether the source has given that task a value.
    has_drawn: bool,
}

impl Player<'_> {
    fn finish(
        &mut self,
        activation: &mut Activation,
        picks: &mut Vec<EdgeId>,
        visits: &mut Vec<Visit>,
    ) -> Result<Step, Cause> {
        let (event, activity) = (self.call.event, activation.activity());
        let mut preferred = self.call.moves.clone();
        for _ in 0..Threshold::PlayedMoves.get().max(preferred.len() + 1) {
            ambient::count(price::PLAYED_MOVE);
            let options = activation.options()?;
            let next = match (preferred.iter().position(|next| options.contains(next)), &options[..]) {
                (_, []) => return self.commit(activation, visits),
                (Some(position), _) => preferred.remove(position),
                (None, &[only]) => only,
                (None, _) => options[self.source.pick(&options)],
            };
            self.used.moves.push(next);
            match next {
                Next::Task(node) => self.perform(activation, node, visits)?,
                Next::Branch(edge) => {
                    let edges = &activity.nodes[activity.edges[edge].from].outgoing;
                    let open = edges.iter().filter(|&&edge| options.contains(&Next::Branch(edge)));
                    picks.extend((open.count() > 1).then_some(edge));
                    self.visit_all(activation, edges.iter().map(|&edge| Place::Edge(event, edge)), visits);
                    activation.advance(next, self)?;
                }
            }
        }
        Err(Limit::Work.into())
    }

    fn commit(&self, activation: &Activation, visits: &mut Vec<Visit>) -> Result<Step, Cause> {
        let activity = activation.activity();
        self.stage.pay_for_validating(activation.state());
        // If control waits at a decision, its guards are what stopped the event.
        let marked = activity.edges.iter().zip(activation.tokens()).filter(|(_, tokens)| **tokens > 0);
        let closed = marked.flat_map(|(edge, _)| &activity.nodes[edge.to].outgoing);
        self.visit_all(activation, closed.map(|&edge| Place::Edge(self.call.event, edge)), visits);
        activation.commit_with(self.stage.upkeep.as_ref())
    }

    fn visit_all(
        &self,
        activation: &Activation,
        places: impl Iterator<Item = Place>,
        visits: &mut Vec<Visit>,
    ) {
        let state = activation.state();
        visits.extend(places.filter(|place| place.expr(self.model).is_some()).map(|place| Visit {
            place,
            before: state.clone(),
            now: state.clone(),
            bindings: activation.variables().to_vec(),
        }));
    }

    fn perform(
        &mut self,
        activation: &mut Activation,
        node: NodeId,
        visits: &mut Vec<Visit>,
    ) -> Result<(), Cause> {
        let event = self.call.event;
        let NodeKind::Call { task: id, arguments, .. } = &activation.activity().nodes[node].kind else {
            return Err(Cause::NotArrived { event, node });
        };
        self.visit_all(activation, (0..arguments.len()).map(|at| Place::Argument(event, node, at)), visits);
        (self.state, self.node) = (activation.state().clone(), node);
        let (earlier, mut retries) = (self.used.inputs.clone(), self.source.retries());
        let outcome = loop {
            self.has_drawn = false;
            match activation.advance(Next::Task(node), self) {
                Err(_) if self.has_drawn && retries > 0 => retries -= 1,
                outcome => break outcome,
            }
            ambient::count(price::PLAYED_MOVE);
            self.used.inputs.clone_from(&earlier);
        };
        let performed = activation.acts().last().and_then(|act| act.task()).filter(|_| outcome.is_ok());
        let arguments = match (&outcome, performed) {
            (Err(Cause::Precondition { arguments, .. }), _) => arguments,
            (_, Some(performed)) => &performed.arguments,
            _ => return outcome,
        };
        let task = &self.model[*id];
        let mut bindings: BTreeMap<_, _> = task.parameters.iter().copied().zip(arguments.clone()).collect();
        let mut visit = |place, now: &State, bindings: &BTreeMap<VariableId, Value>| {
            let bindings = bindings.clone().into_iter().collect();
            visits.push(Visit { place, before: self.state.clone(), now: now.clone(), bindings });
        };
        (0..task.pre.len()).for_each(|at| visit(Place::Pre(*id, at), &self.state, &bindings));
        if let Some(performed) = performed {
            bindings.extend(task.result.zip(performed.result.clone()));
            bindings.extend(performed.created.iter().filter_map(
                |new| match task.effects[new.effect].action {
                    Action::Create { variable, .. } => Some((variable, new.object.into())),
                    _ => None,
                },
            ));
            (0..task.post.len()).for_each(|at| visit(Place::Post(*id, at), activation.state(), &bindings));
        }
        outcome
    }
}

impl Chooser for Player<'_> {
    fn next(&mut self, _: &Activation) -> Option<Next> {
        None
    }

    fn value(&mut self, choice: Choice, ty: &Type, objects: &[ObjectId]) -> Option<Value> {
        let free = match choice {
            Choice::Argument(position) => Free::Argument(position),
            Choice::Result => Free::Result,
            Choice::Attribute(_, attribute) => Free::Attribute(attribute),
        };
        let input = Input::next(self.node, free, &self.used.inputs);
        let is_there = |value: &&Value| value.as_object().is_none_or(|object| objects.contains(&object));
        let value = match self.call.inputs.get(&input).filter(is_there) {
            Some(value) => value.clone(),
            None => {
                self.has_drawn = true;
                self.source.value(input, ty, objects, &self.state)?
            }
        };
        self.used.inputs.insert(input, value.clone());
        Some(value)
    }

    fn identity(&mut self, effect: usize, _: ClassId) -> Option<ObjectId> {
        let input = Input::next(self.node, Free::Identity(effect), &self.used.inputs);
        let planned = self.call.inputs.get(&input).and_then(Value::as_object);
        let object =
            planned.filter(|&object| !self.state.exists(object)).unwrap_or_else(|| self.stage.new_object());
        self.used.inputs.insert(input, object.into());
        Some(object)
    }
}
