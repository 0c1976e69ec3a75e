//! The parts of a model that a proof rests on, though the solver cannot name them in an unsatisfiable core.
//!
//! A core has only denials. What a postcondition *does*, and that a class starts empty, are built into the
//! rules of the schema. So each suspect is taken out of a copy of the model, and the proof is tried again there.

use std::collections::BTreeSet;

use bauml_lang::model::{
    Action, AssociationId, ClassId, ClassKind, Expr, ExprKind, Goal, Model, NodeKind, Slot, TaskId,
};
use bauml_lang::source::Span;

use crate::translate::Reason;

/// A class or association that starts empty, and that no task adds to.
#[derive(Clone, Copy)]
pub enum Unused {
    Association(AssociationId),
    Class(ClassId),
}

impl Unused {
    /// All that the model has, associations first and superclasses last. They are filled in this order, so one that
    /// is empty only because a later one is does not get the blame.
    pub fn all(model: &Model) -> Vec<Unused> {
        let written: BTreeSet<&Slot> = model.tasks.iter().flat_map(|task| &task.writes).collect();
        let associations = model.association_ids().filter(|&id| {
            model[id].starts_empty && model[id].class.is_none() && !written.contains(&Slot::Association(id))
        });
        let is_unused = |&id: &ClassId| {
            let is_state = matches!(model[id].kind, ClassKind::State(_));
            model[id].starts_empty && !is_state && !written.contains(&Slot::Class(id))
        };
        let mut classes: Vec<_> = model.class_ids().filter(is_unused).collect();
        classes.sort_by_cached_key(|&id| std::cmp::Reverse(model.ancestors(id).len()));
        associations.map(Unused::Association).chain(classes.into_iter().map(Unused::Class)).collect()
    }

    /// Lets it start with any content.
    pub fn fill(self, model: &mut Model) {
        match self {
            Unused::Association(id) => model[id].starts_empty = false,
            Unused::Class(id) => {
                model.descendants(id).into_iter().for_each(|id| model[id].starts_empty = false)
            }
        }
    }

    pub fn reason(self, model: &Model) -> Reason {
        let (kind, name, span) = match self {
            Unused::Association(id) => ("a link", &model[id].name, model[id].span),
            Unused::Class(id) => ("an instance", &model[id].name, model[id].span),
        };
        Reason { what: format!("no event creates {kind} of `{name}`"), span }
    }
}

/// The task of an `executable:` goal.
pub fn executed_task(model: &Model, goal: Goal) -> Option<TaskId> {
    let Goal::Executable(event, node) = goal else { return None };
    if let NodeKind::Call { task, .. } = model[event].nodes[node].kind { Some(task) } else { None }
}

/// The task's postconditions that write what one of the reasons is about.
pub fn suspect_postconditions<'m>(model: &'m Model, task: TaskId, because: &[Reason]) -> Vec<&'m Expr> {
    let is_named = |span| because.iter().any(|reason| reason.span == span);
    let links = |id: AssociationId| model[id].class.map_or(Slot::Association(id), Slot::Class);
    let mut slots: BTreeSet<Slot> =
        model.attribute_ids().filter(|&id| is_named(model[id].span)).map(Slot::Attribute).collect();
    for id in model.association_ids().filter(|&id| model[id].roles.iter().any(|role| is_named(role.span))) {
        slots.extend(model[id].roles.iter().map(|role| Slot::Class(role.class)).chain([links(id)]));
    }
    for constraint in model.constraints.iter().filter(|constraint| is_named(constraint.span)) {
        slots.extend(constraint.context.map(|(class, _)| Slot::Class(class)));
        constraint.body.walk(&mut |part| {
            slots.extend(match part.kind {
                ExprKind::Attribute { attribute, .. } => Some(Slot::Attribute(attribute)),
                ExprKind::Navigate { navigation, .. } => Some(links(navigation.association())),
                ExprKind::AllInstances { class, .. } | ExprKind::Classify { class, .. } => {
                    Some(Slot::Class(class))
                }
                _ => None,
            });
        });
    }
    let is_suspect = |post: &&Expr| {
        let mut effects = model[task].effects.iter().filter(|effect| lies_in(effect.span, post.span));
        effects.any(|effect| effect.slots.iter().any(|slot| slots.contains(slot)))
    };
    model[task].post.iter().filter(is_suspect).collect()
}

/// The model as it would be if the user deleted the postcondition.
pub fn without_postcondition(model: &Model, task: TaskId, post: Span) -> Model {
    let mut model = model.clone();
    let task = &mut model[task];
    task.post.retain(|other| other.span != post);
    for effect in task.effects.extract_if(.., |effect| lies_in(effect.span, post)).collect::<Vec<_>>() {
        if let Action::Create { variable, .. } = effect.action
            && task.result != Some(variable)
        {
            task.writes.retain(|&slot| slot != Slot::Variable(variable));
        }
    }
    model
}

fn lies_in(part: Span, whole: Span) -> bool {
    part.file == whole.file && (whole.start..=whole.end).contains(&part.start)
}
