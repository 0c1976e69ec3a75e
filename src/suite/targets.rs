//! All that a suite aims at.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{
    AssociationId, Check, ClassId, ClassKind, ConstraintId, EventId, Goal, Model, NodeKind, Obstacle, Op,
    Slot, TransitionId,
};
use bauml_lang::source::Span;

use super::faults::{self, Fault, Slip};
use super::play::readings::comparison;
use super::play::{Place, Stage, link_slot};

pub struct Target<'m> {
    pub id: String,
    pub aim: Aim<'m>,
    /// The events that could show it.
    pub events: Vec<EventId>,
}

pub enum Aim<'m> {
    /// A run that reaches the goal of one of the model's checks.
    Check(&'m Check),
    /// An event that this rule stops.
    Refusal(Obstacle, Span),
    /// The event, on a subject in a state that has no transition on it.
    WrongState(ClassId),
    /// The same, where nothing else would stop the event if the transition left from that state too.
    LaxState(ClassId, TransitionId),
    /// An event that changes or names an instance of the class, beside another that must stay as it is.
    Bystander(ClassId),
    /// An event that only the key of the class stops.
    Key(ClassId),
    /// An event that only the multiplicity of the role stops.
    Multiplicity(AssociationId, usize),
    /// An event that goes otherwise with the fault, which bears on these places.
    Fault(Fault<'m>, Vec<Place>),
    /// Starting data that the constraint would reject if it had the fault.
    Start(Fault<'m>, ConstraintId),
}

impl Aim<'_> {
    /// Whether a suite must show it, or have a proof that nothing does.
    pub fn is_goal(&self) -> bool {
        matches!(self, Self::Check(_) | Self::Refusal(..) | Self::WrongState(_))
    }

    /// The state in which it wants an event refused.
    pub fn state(&self) -> Option<ClassId> {
        if let Self::WrongState(state) | Self::LaxState(state, _) = self { Some(*state) } else { None }
    }
}

pub fn list<'m>(stage: &Stage<'m>) -> Vec<Target<'m>> {
    let mut list = List { stage, model: stage.model, targets: Vec::new() };
    list.checks();
    list.refusals();
    stage.model.event_ids().for_each(|event| list.states(event));
    list.structure();
    list.faults();
    list.starting_data();
    list.targets
}

struct List<'a, 'm> {
    stage: &'a Stage<'m>,
    model: &'m Model,
    targets: Vec<Target<'m>>,
}

impl<'m> List<'_, 'm> {
    fn add(&mut self, id: String, aim: Aim<'m>, events: Vec<EventId>) {
        self.targets.push(Target { id, aim, events });
    }

    fn writers(&self, slot: Slot) -> Vec<EventId> {
        self.model.event_ids().filter(|&event| self.stage.footprint(event).writes.contains(&slot)).collect()
    }

    fn visitors(&self, places: &[Place]) -> Vec<EventId> {
        let visits =
            |event: &EventId| places.iter().any(|place| self.stage.footprint(*event).places.contains(place));
        self.model.event_ids().filter(visits).collect()
    }

    fn checks(&mut self) {
        for check in self.model.checks.iter().filter(|check| check.expects_reachable) {
            let events = match check.goal {
                // The scenario for `executable:` shows it too.
                Goal::Applicable(..) => continue,
                Goal::Executable(event, _) | Goal::Branch(event, _) => vec![event],
                Goal::Transition(id) => vec![self.model[id].event],
                Goal::LiveClass(class) => self.writers(Slot::Class(class)),
                Goal::LiveAssociation(id) => self.writers(Slot::Association(id)),
                _ => Vec::new(),
            };
            self.add(check.id.clone(), Aim::Check(check), events);
        }
    }

    fn refusals(&mut self) {
        let model = self.model;
        for event in model.event_ids() {
            for (at, node) in model[event].nodes.iter().enumerate() {
                let NodeKind::Call { task, .. } = node.kind else { continue };
                for (position, pre) in model[task].pre.iter().enumerate() {
                    let which = if position == 0 { String::new() } else { format!(".{}", position + 1) };
                    let id = format!("refused:pre:{}.{}{which}", model[event].name, node.name);
                    self.add(id, Aim::Refusal(Obstacle::Precondition(at, position), pre.span), vec![event]);
                }
            }
        }
        for check in &model.checks {
            let Goal::Transition(id) = check.goal else { continue };
            let Some(((_, name), guard)) = check.id.split_once(':').zip(model[id].guard.as_ref()) else {
                continue;
            };
            let aim = Aim::Refusal(Obstacle::TransitionGuard(id), guard.span);
            self.add(format!("refused:guard:{name}"), aim, vec![model[id].event]);
        }
        for id in model.constraint_ids() {
            let (aim, events) = (
                Aim::Refusal(Obstacle::Constraint(id), model[id].span),
                self.visitors(&[Place::Constraint(id)]),
            );
            self.add(format!("refused:constraint:{}", qualified(model, id)), aim, events);
        }
    }

    fn states(&mut self, event: EventId) {
        let (model, name) = (self.model, &self.model[event].name);
        let transitions: Vec<_> = model
            .transition_ids()
            .filter(|&id| model[id].event == event && model[id].source.is_some())
            .collect();
        let is_source = |state| transitions.iter().any(|&id| model[id].source == Some(state));
        let mut wrong = BTreeSet::new();
        for &parameter in &model[event].parameters {
            let Some(class) = model[parameter].ty.class() else { continue };
            let is_subject = model[event].subjects.iter().any(|&(subject, _)| subject == parameter);
            let artifact = if let ClassKind::State(artifact) = model[class].kind { artifact } else { class };
            let is_wrong =
                |&state: &ClassId| !model.inherits(state, class) || (is_subject && !is_source(state));
            wrong.extend(states_of(model, artifact).filter(is_wrong));
        }
        for state in wrong {
            self.add(
                format!("refused:state:{name}.{}", model[state].name),
                Aim::WrongState(state),
                vec![event],
            );
        }
        // A transition that is written with several sources is one slip away from each other state.
        let mut written = BTreeSet::new();
        for &id in transitions.iter().filter(|&&id| written.insert((model[id].span, model[id].target))) {
            let target = model[id].target.map_or("final", |target| &model[target].name);
            for state in states_of(model, model[id].artifact).filter(|&state| !is_source(state)) {
                self.add(
                    format!("fault:state:{}.{name}.{target}", model[state].name),
                    Aim::LaxState(state, id),
                    vec![event],
                );
            }
        }
    }

    fn structure(&mut self) {
        let model = self.model;
        for class in model.class_ids() {
            let keys = model[class].attributes.iter().filter(|&&attribute| model[attribute].key);
            let events: BTreeSet<_> = keys.flat_map(|&key| self.writers(Slot::Attribute(key))).collect();
            if !events.is_empty() {
                self.add(
                    format!("refused:key:{}", model[class].name),
                    Aim::Key(class),
                    Vec::from_iter(events),
                );
            }
        }
        for id in model.association_ids() {
            let events = self.writers(link_slot(model, id));
            for (position, role) in model[id].roles.iter().enumerate() {
                if !events.is_empty() && (role.lower > 0 || role.upper.is_some()) {
                    let name = format!("refused:multiplicity:{}.{}", model[id].name, role.name);
                    self.add(name, Aim::Multiplicity(id, position), events.clone());
                }
            }
        }
        for event in model.event_ids() {
            let named = model[event].parameters.iter().filter_map(|&parameter| model[parameter].ty.class());
            let written = self.stage.footprint(event).writes.iter().filter_map(|slot| match *slot {
                Slot::Attribute(id) => Some(model[id].owner),
                Slot::Class(class) => Some(class),
                _ => None,
            });
            let roots: BTreeSet<_> =
                named.chain(written).filter_map(|class| model.ancestors(class).pop()).collect();
            for class in roots {
                self.add(
                    format!("bystander:{}.{}", model[event].name, model[class].name),
                    Aim::Bystander(class),
                    vec![event],
                );
            }
        }
    }

    fn faults(&mut self) {
        let model = self.model;
        let places: BTreeSet<_> =
            model.event_ids().flat_map(|event| &self.stage.footprint(event).places).collect();
        let mut counts = BTreeMap::<&str, usize>::new();
        for (fault, places) in faults::plant(model, places.into_iter().copied()) {
            let (name, events) = (fault.home.name(model), self.visitors(&places));
            let count = counts.entry(name).or_default();
            *count += 1;
            self.add(format!("fault:{name}.{count}"), Aim::Fault(fault, places), events);
        }
    }

    /// No event may ever touch a rule on given data, but a system must still accept data at its boundaries.
    fn starting_data(&mut self) {
        let model = self.model;
        for id in model
            .constraint_ids()
            .filter(|&id| model[id].context.is_some_and(|(class, _)| !model[class].starts_empty))
        {
            let planted =
                faults::plant(model, [Place::Constraint(id)].into_iter()).into_iter().map(|(fault, _)| fault);
            let is_boundary = |fault: &Fault| {
                comparison(fault.part).is_some()
                    && matches!(fault.slip, Slip::Shifted(_) | Slip::Operator(Op::Less | Op::Greater))
            };
            for (number, fault) in (1..).zip(planted.filter(is_boundary)) {
                self.add(
                    format!("fault:start:{}.{number}", qualified(model, id)),
                    Aim::Start(fault, id),
                    Vec::new(),
                );
            }
        }
    }
}

fn states_of(model: &Model, artifact: ClassId) -> impl Iterator<Item = ClassId> {
    model[artifact]
        .children
        .iter()
        .copied()
        .filter(move |&child| model[child].kind == ClassKind::State(artifact))
}

/// Its name, after its class if another constraint has the same.
fn qualified(model: &Model, id: ConstraintId) -> String {
    let is_shared = model.constraint_ids().any(|other| other != id && model[other].name == model[id].name);
    match model[id].context {
        Some((class, _)) if is_shared => format!("{}.{}", model[class].name, model[id].name),
        _ => model[id].name.clone(),
    }
}
