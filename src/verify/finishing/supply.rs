//! Supply: the new reference data that a continuation may count on.
//!
//! For plans it is a set of tasks, which add one object or link each, and one event that offers a choice of them. That
//! is less than supply can do, so a plan that works is right. A proof that an instance is stuck must hold against
//! all that supply can do, and uses [`Supply::may_grow`] and [`Supply::may_link`] instead.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::snapshot::DeclaredStart;
use bauml_lang::model::*;
use bauml_lang::source::Span;

use super::ocl;
use super::wiring::Wiring;
use crate::verify::slice::Slice;

/// The most objects of one class, and links of one kind at each, that one step offers.
const MOST_ALIKE: u64 = 3;

/// What a task of supply does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Deed {
    /// Its first parameters are the ends, if the class is that of an association.
    Create(ClassId),
    /// Gives an optional attribute of a new object a value.
    Set(AttributeId),
    Link(AssociationId),
}

/// A conjunct `C.allInstances()->forAll(x | …)` of an `initially`, which new objects must satisfy too.
struct Promise {
    class: ClassId,
    variable: VariableId,
    body: Expr,
}

pub struct Supply {
    /// The reference classes that may get new objects.
    classes: BTreeSet<ClassId>,
    /// The reference associations that have no class.
    associations: BTreeSet<AssociationId>,
    promises: Vec<Promise>,
    /// What the model's own tasks change.
    written: BTreeSet<Slot>,
    pub deeds: BTreeMap<TaskId, Deed>,
}

/// What may have content at the start, that no task adds to and no `initially` fixes.
fn reference_data(model: &Model) -> (BTreeSet<ClassId>, BTreeSet<AssociationId>) {
    let DeclaredStart { mut classes, mut associations, conditions } = model.declared_start();
    associations.retain(|&id| model[id].class.is_none());
    for effect in model.tasks.iter().flat_map(|task| &task.effects) {
        match &effect.action {
            Action::Create { .. } => classes.retain(|class| !effect.enters.contains(class)),
            Action::Enter { class, .. } if !effect.enters.is_empty() && !model[*class].parents.is_empty() => {
                classes.remove(class);
            }
            Action::Link { navigation, change, targets, .. }
                if *change != LinkChange::Remove && !targets.is_nothing() =>
            {
                associations.remove(&navigation.association());
            }
            _ => {}
        }
    }
    for conjunct in conditions.iter().flat_map(Expr::conjuncts) {
        let promise = Promise::of(conjunct);
        ocl::walk_with_defs(model, promise.as_ref().map_or(conjunct, |promise| &promise.body), &mut |part| {
            if let ExprKind::AllInstances { class, .. } = part.kind {
                model.descendants(class).iter().for_each(|fixed| _ = classes.remove(fixed));
            }
        });
    }
    (classes, associations)
}

impl Supply {
    /// Adds the tasks to the model, which is a copy of the slice's.
    pub fn add_to(model: &mut Model, slice: &Slice) -> Supply {
        let DeclaredStart { mut classes, mut associations, conditions } = model.declared_start();
        // A given start may have nothing of these, and a proof must not conclude that they stay empty.
        classes.iter().for_each(|&id| model[id].starts_empty = false);
        associations.iter().for_each(|&id| model[id].starts_empty = false);
        // The task or the `initially` that rules supply out may lie outside the slice.
        let (growing, linking) = reference_data(slice.whole);
        classes.retain(|&id| growing.contains(&slice.widen(id)));
        associations.retain(|&id| linking.contains(&slice.widen(id)));
        let promises = conditions.iter().flat_map(Expr::conjuncts).filter_map(Promise::of).collect();
        let written = model.tasks.iter().flat_map(|task| task.writes.iter().copied()).collect();
        let mut supply = Supply { classes, associations, promises, written, deeds: BTreeMap::new() };
        supply.add_tasks(model);
        supply
    }

    pub fn is_possible(&self) -> bool {
        !self.classes.is_empty()
    }

    /// Whether a supplied object can be in the class.
    pub fn may_grow(&self, model: &Model, class: ClassId) -> bool {
        model.descendants(class).iter().any(|below| self.classes.contains(below))
    }

    pub fn may_link(&self, association: AssociationId) -> bool {
        self.associations.contains(&association)
    }

    /// The condition, after a step of supply, that its objects satisfy the `initially`s.
    pub fn promise(&self, model: &Model) -> Expr {
        let kept = |Promise { class, variable, body }: &Promise| {
            let is_new =
                ocl::expr(ExprKind::IsNew(Box::new(model.variable(*variable, body.span))), Type::Boolean);
            ocl::iterate(
                Loop::ForAll,
                ocl::instances(*class),
                *variable,
                ocl::any([ocl::not(is_new), body.clone()]),
            )
        };
        ocl::all(self.promises.iter().map(kept))
    }

    fn add_tasks(&mut self, model: &mut Model) {
        let is_offered = |&class: &ClassId| {
            !model[class].is_abstract
                && model.ancestors(class).iter().all(|above| self.classes.contains(above))
        };
        // A link comes after the objects that it may need as ends.
        let mut offered: Vec<_> = self.classes.iter().copied().filter(is_offered).collect();
        offered.sort_by_key(|&class| association_of(model, class));
        let attributes = self.classes.iter().flat_map(|&class| &model[class].attributes).copied();
        let deeds: Vec<_> = (offered.into_iter().map(Deed::Create))
            .chain(attributes.filter(|&id| model[id].optional).map(Deed::Set))
            .chain(self.associations.iter().map(|&id| Deed::Link(id)))
            .collect();
        for deed in deeds {
            let task = task_for(model, deed);
            self.deeds.insert(TaskId(model.tasks.len()), deed);
            model.tasks.push(task);
        }
    }

    /// Adds the event that may do each deed or leave it. Each link that it makes has one of its objects at an end.
    pub fn add_event(&self, model: &mut Model) -> EventId {
        let (mut wiring, mut made) = (Wiring::new("Supply"), Vec::<(Expr, ClassId)>::new());
        for (&task, &deed) in &self.deeds {
            let any = vec![None; model[task].parameters.len()];
            // The ways to call the task with an object of this step as one of the first arguments.
            let with_new_end = |model: &Model, made: &[(Expr, ClassId)], ends: &[(ClassId, u64)]| {
                let mut calls = Vec::new();
                for ((object, class), (at, &(end, count))) in
                    made.iter().flat_map(|new| ends.iter().enumerate().map(move |end| (new, end)))
                {
                    let mut arguments = any.clone();
                    arguments[at] = Some(object.clone());
                    let count = if model.inherits(*class, end) { count.clamp(1, MOST_ALIKE) } else { 0 };
                    calls.extend(std::iter::repeat_n(arguments, count as usize));
                }
                calls
            };
            let ends = |id: AssociationId| {
                let needed = model[id].roles.iter().map(|role| role.lower).max().unwrap_or(0);
                model[id].roles.iter().map(|role| (role.class, needed)).collect::<Vec<_>>()
            };
            let calls = match deed {
                Deed::Set(id) => with_new_end(model, &made, &[(model[id].owner, 1)]),
                Deed::Link(id) => with_new_end(model, &made, &ends(id)),
                Deed::Create(class) if let Some(id) = association_of(model, class) => {
                    with_new_end(model, &made, &ends(id))
                }
                Deed::Create(class) => {
                    let roles = model.associations.iter().flat_map(|association| &association.roles);
                    let needed =
                        roles.filter(|role| model.inherits(class, role.class)).map(|role| role.lower);
                    vec![any.clone(); needed.max().unwrap_or(0).clamp(1, MOST_ALIKE) as usize]
                }
            };
            for arguments in calls {
                let keeps = if let Deed::Create(class) = deed {
                    let local = model.add_variable("new", Type::Class(class), Span::default());
                    made.push((model.variable(local, Span::default()), class));
                    Some(local)
                } else {
                    None
                };
                wiring.perhaps(&model[task].name, NodeKind::Call { task, arguments, keeps });
            }
        }
        let mut promised = Vec::new();
        for ((object, class), promise) in
            made.iter().flat_map(|new| self.promises.iter().map(move |one| (new, one)))
        {
            let is_kept = Expr::binding(promise.variable, object.clone(), promise.body.clone());
            let is_absent = Expr::test(Op::IsUndefined, vec![object.clone()]);
            promised.extend(model.inherits(*class, promise.class).then(|| ocl::any([is_absent, is_kept])));
        }
        model.events.push(wiring.end_if(ocl::all(promised)));
        EventId(model.events.len() - 1)
    }

    /// The classes of the objects that a script of supply creates.
    pub fn created_by(&self, script: &Script) -> impl Iterator<Item = ClassId> {
        self.deeds_of(script)
            .filter_map(|(deed, _)| if let Deed::Create(class) = deed { Some(class) } else { None })
    }

    fn deeds_of<'s>(&self, script: &'s Script) -> impl Iterator<Item = (Deed, &'s [(Opening, Source)])> {
        script.cues.iter().filter_map(|cue| match cue {
            Cue::Call { task, choices, .. } => Some((*self.deeds.get(task)?, &choices[..])),
            Cue::Branch(_) => None,
        })
    }

    /// Whether what the script supplies could have been there from the start, unnoticed by every event and rule.
    /// A reachable state is then still reachable after it, so what is proved of reachable states still applies.
    pub fn could_have_been_there(&self, model: &Model, script: &Script) -> bool {
        if model.start.is_some() {
            return false;
        }
        let (enumerated, navigated) = Self::what_is_read(model);
        let mut has_old_end = false;
        for (deed, choices) in self.deeds_of(script) {
            let association = match deed {
                Deed::Link(id) => Some(id),
                Deed::Create(class) => association_of(model, class),
                Deed::Set(_) => None,
            };
            let Some((id, roles)) = association.map(|id| (id, &model[id].roles)) else { continue };
            let is_old = |at: usize| {
                choices
                    .iter()
                    .any(|choice| matches!(choice, (Opening::Argument(of), Source::Input(_)) if *of == at))
            };
            for old in (0..roles.len()).filter(|&at| is_old(at)) {
                has_old_end = true;
                if roles.len() > 2
                    || roles[1 - old].upper.is_some()
                    || navigated.contains(&(id, old))
                    || self.written.contains(&Slot::Class(roles[old].class))
                {
                    return false;
                }
            }
        }
        // A rule about a new object holds in every earlier state if it sees nothing but new objects.
        let is_local = |rule: &Expr| {
            let mut is_local = true;
            ocl::walk_with_defs(model, rule, &mut |part| match part.kind {
                ExprKind::AllInstances { .. } => is_local = false,
                ExprKind::Navigate { .. } => is_local &= !has_old_end,
                _ => {}
            });
            is_local
        };
        self.created_by(script).flat_map(|class| model.ancestors(class)).all(|class| {
            let mut keys = model[class].attributes.iter().filter(|&&id| model[id].key);
            let constraints =
                model.constraints.iter().filter(|rule| rule.context.is_some_and(|(of, _)| of == class));
            let promises = self.promises.iter().filter(|promise| promise.class == class);
            let asks_for_links = |link: &Association| {
                link.roles.len() > 2
                    && link.roles.iter().any(|role| role.class == class)
                    && link.roles.iter().any(|role| role.lower > 0)
            };
            !enumerated.contains(&class)
                && keys.all(|&id| {
                    [Slot::Attribute(id), Slot::Class(class)].iter().all(|slot| !self.written.contains(slot))
                })
                && constraints
                    .map(|rule| &rule.body)
                    .chain(promises.map(|promise| &promise.body))
                    .all(is_local)
                && !model.associations.iter().any(asks_for_links)
        })
    }

    /// The classes whose instances an event or a rule goes through, and the ends from which one navigates.
    fn what_is_read(model: &Model) -> (BTreeSet<ClassId>, BTreeSet<(AssociationId, usize)>) {
        let nodes = model.events.iter().flat_map(|event| &event.nodes);
        let arguments = nodes.flat_map(|node| match &node.kind {
            NodeKind::Call { arguments, .. } => &arguments[..],
            _ => &[],
        });
        let written = (ocl::conditions(model).flat_map(Expr::conjuncts))
            .chain(arguments.flatten())
            .chain(model.tasks.iter().flat_map(|task| &task.post))
            .chain(model.attributes.iter().flat_map(|attribute| &attribute.default).map(|(_, value)| value))
            .chain(model.defs.iter().map(|def| &def.body));
        let (mut enumerated, mut navigated, mut harmless) = (BTreeSet::new(), BTreeSet::new(), Vec::new());
        for conjunct in
            model.initially.iter().flat_map(Expr::conjuncts).filter(|one| Promise::of(one).is_some())
        {
            harmless.extend(conjunct.children().first().copied());
        }
        for expr in written {
            expr.walk(&mut |part| match &part.kind {
                ExprKind::Operation { op: Op::Includes | Op::Excludes, operands } => harmless.extend(operands.first()),
                ExprKind::AllInstances { class, .. } if !harmless.iter().any(|&one| std::ptr::eq(one, part)) => {
                    enumerated.insert(*class);
                }
                ExprKind::Navigate {
                    navigation: Navigation::ToEnd { association, from, .. } | Navigation::ToLinks { association, from },
                    ..
                } => _ = navigated.insert((*association, *from)),
                _ => {}
            });
        }
        (enumerated, navigated)
    }
}

impl Promise {
    fn of(conjunct: &Expr) -> Option<Promise> {
        let ExprKind::Loop { iterator: Loop::ForAll, source, variables, body } = &conjunct.kind else {
            return None;
        };
        match (&source.kind, &variables[..]) {
            (&ExprKind::AllInstances { class, .. }, &[variable]) => {
                Some(Promise { class, variable, body: *body.clone() })
            }
            _ => None,
        }
    }
}

/// The association whose links the instances of the class are.
pub fn association_of(model: &Model, class: ClassId) -> Option<AssociationId> {
    let link = |above: ClassId| if let ClassKind::Link(id) = model[above].kind { Some(id) } else { None };
    model.ancestors(class).into_iter().find_map(link)
}

fn task_for(model: &mut Model, deed: Deed) -> Task {
    let span = Span::default();
    let (parameters, pre, post, effects, writes) = Default::default();
    let mut task = Task { name: "supply".into(), parameters, result: None, pre, post, effects, writes, span };
    let mut parameter = |model: &mut Model, name: String, ty: Type| {
        let variable = model.add_variable(&name, ty, span);
        task.parameters.push(variable);
        model.variable(variable, span)
    };
    let mut ends = |model: &mut Model, id: AssociationId| {
        let roles = model[id].roles.clone().into_iter();
        roles.map(|role| parameter(model, role.name, Type::Class(role.class))).collect::<Vec<_>>()
    };
    let effect = |action, slots: Vec<Slot>| {
        let enters =
            slots.iter().filter_map(|slot| if let Slot::Class(class) = slot { Some(*class) } else { None });
        Effect { scope: Vec::new(), action, enters: enters.collect(), slots, leaves: Vec::new(), span }
    };
    let set = |object: &Expr, attribute, value| {
        effect(
            Action::SetAttribute { object: object.clone(), attribute, value },
            vec![Slot::Attribute(attribute)],
        )
    };
    match deed {
        Deed::Create(class) => {
            let ends = association_of(model, class).map_or_else(Vec::new, |id| ends(model, id));
            let (variable, mut classes) =
                (model.add_variable("result", Type::Class(class), span), model.ancestors(class));
            classes.sort_by_key(|&above| model.ancestors(above).len());
            let slots =
                [Slot::Variable(variable)].into_iter().chain(classes.iter().map(|&above| Slot::Class(above)));
            task.effects.push(effect(Action::Create { variable, class, ends }, slots.collect()));
            task.result = Some(variable);
            for id in classes.iter().flat_map(|&above| model[above].attributes.clone()).collect::<Vec<_>>() {
                let Attribute { name, ty, optional, .. } = model[id].clone();
                let value = if optional { ocl::constant(Literal::Null) } else { parameter(model, name, ty) };
                task.effects.push(set(&model.variable(variable, span), id, value));
            }
        }
        Deed::Set(id) => {
            let Attribute { name, ty, owner, .. } = model[id].clone();
            let object = parameter(model, "object".into(), Type::Class(owner));
            task.effects.push(set(&object, id, parameter(model, name, ty)));
        }
        Deed::Link(association) => {
            if let [object, target] = &ends(model, association)[..] {
                let (navigation, targets) =
                    (Navigation::ToEnd { association, from: 0, to: 1 }, target.clone().into_collection());
                let action =
                    Action::Link { object: object.clone(), navigation, change: LinkChange::Add, targets };
                task.effects.push(effect(action, vec![Slot::Association(association)]));
            }
        }
    }
    task.writes = task.effects.iter().flat_map(|effect| effect.slots.clone()).collect();
    task
}
