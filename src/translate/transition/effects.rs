//! Symbolic execution of one task: the state after it, built slot by slot in the order of [`Task::writes`].
//!
//! Where two effects set different values, the task cannot execute, so no winner is chosen. Mostly the postcondition
//! says as much, and [`clashes`](super::clashes) does in the other cases.

use bauml_lang::model::{
    Action, AssociationId, AttributeId, Binder, ClassId, ClassKind, Effect, Expr, LinkChange, Navigation,
    Slot, Task, VariableId,
};

use super::inputs::{Choices, Counters, Supply};
use crate::translate::Translation;
use crate::translate::logic::{Case, Prop, Term, Var, terms};
use crate::translate::ocl::collections::Member;
use crate::translate::ocl::values::{Env, Value};
use crate::translate::state::fluents::Fluent;
use crate::translate::state::{Change, Scalar};

/// The bindings under which an effect applies.
pub(super) struct Application<'m> {
    variables: Vec<Var>,
    guard: Prop,
    pub env: Env<'m>,
}

impl Application<'_> {
    pub fn where_also(&self, condition: Prop) -> Prop {
        Prop::exists(&self.variables, self.guard.clone() & condition)
    }

    fn giving(&self, condition: Prop, value: Term) -> Case {
        Case { variables: self.variables.clone(), guard: self.guard.clone() & condition, value: Some(value) }
    }
}

pub struct Update<'a, 'm> {
    pub translation: &'a mut Translation<'m>,
    pub task: &'m Task,
    /// The task's variables and states. In `env.now`, the slots that are done have their new content, and the
    /// others still have the old.
    pub env: Env<'m>,
    pub counters: &'a mut Counters,
    pub choices: &'a mut Choices,
    /// If the task may be free to choose its result: the condition under which it is, and the value chosen.
    pub free_result: Option<(Prop, Term)>,
    /// The conditions under which effects clash, each with the position of the postcondition that is to blame.
    pub clashes: Vec<(usize, Prop)>,
}

impl<'m> Update<'_, 'm> {
    pub fn run(&mut self) {
        let task = self.task;
        let unwritten = task.result.map(Slot::Variable).filter(|result| !task.writes.contains(result));
        let written = self.translation.written(task);
        // Each state of an artifact is a slot, but they share one fluent. This is the artifact whose fluent
        // has reached a fixpoint, so that its other states can be skipped until another slot changes.
        let mut settled = None;
        self.env.now.is_whole = false;
        for slot in task.writes.iter().copied().chain(unwritten) {
            let was_settled = settled.take();
            match slot {
                Slot::Variable(variable) => self.variable(variable),
                Slot::Class(class) => match self.translation.membership(class) {
                    Fluent::Phase(artifact) if was_settled == Some(artifact) => settled = was_settled,
                    Fluent::Phase(artifact) => {
                        let old = self.env.now.changes.get(&Fluent::Phase(artifact)).cloned();
                        self.phase(artifact);
                        settled = (old.as_ref() == self.env.now.changes.get(&Fluent::Phase(artifact)))
                            .then_some(artifact);
                    }
                    _ => self.class(class),
                },
                Slot::Attribute(id) if written.contains(&Fluent::Attribute(id)) => self.attribute(id),
                Slot::Attribute(_) => settled = was_settled,
                Slot::Association(association) => self.association(association),
            }
            if let Slot::Class(class) = slot
                && let ClassKind::Link(association) = self.translation.model[class].kind
            {
                self.ends(association, class);
            }
        }
        self.env.now.is_whole = true;
    }

    fn change(&mut self, fluent: Fluent, keys: &[Var], put: Vec<Case>, drop: Prop) {
        let this = &mut *self.translation;
        let (name, sort) =
            (format!("{}_{}", this.fluent_name(fluent), this.rules.topic), this.signature(fluent).1);
        let put = this.rules.define(&format!("add_{name}"), keys, sort, put);
        let drop = this.rules.define(&format!("del_{name}"), keys, None, vec![drop.into()]);
        this.add_change(&self.env.before, &mut self.env.now, fluent, Change { put, drop });
    }

    pub(super) fn applications(&mut self, effect: &'m Effect) -> Vec<Application<'m>> {
        let this = &mut *self.translation;
        let mut outer =
            vec![Application { variables: Vec::new(), guard: true.into(), env: self.env.clone() }];
        for binder in &effect.scope {
            let mut inner = Vec::new();
            for Application { variables, guard, env } in outer {
                match binder {
                    Binder::When(condition, truth) => {
                        inner.push(Application {
                            variables,
                            guard: guard & this.truth(condition, &env).is(*truth),
                            env,
                        });
                    }
                    Binder::Let(variable, value) => {
                        inner.push(Application {
                            variables,
                            guard,
                            env: env.with(*variable, this.value(value, &env), &[]),
                        });
                    }
                    Binder::ForAll(variable, source) => {
                        inner.extend(this.members(source, &env, false).into_iter().map(|member| {
                            Application {
                                variables: [&variables[..], &member.variables].concat(),
                                guard: guard.clone() & member.guard,
                                env: env.with(*variable, member.value, &member.variables),
                            }
                        }))
                    }
                }
            }
            outer = inner;
        }
        outer
    }

    /// The condition that the effect applies to `object`, which existed or is created.
    fn targets(&mut self, effect: &'m Effect, target: &'m Expr, object: &Var) -> Prop {
        let applications = self.applications(effect);
        Prop::any(applications.iter().map(|application| {
            let target = self.translation.scalar(target, &application.env);
            let created = self.choices.created.iter().map(|(_, new)| new.term.equals(&target.term));
            let is_real = self.translation.exists(&self.env.before, &target) | Prop::any(created);
            application.where_also(target.term.equals(&object.term()) & is_real)
        }))
    }

    fn created(&self, variable: VariableId) -> Term {
        self.translation.as_scalar(&self.env.lookup(variable)).map_or_else(Term::null, |scalar| scalar.term)
    }

    /// The condition that a creating effect makes `object`, with its ends in their classes if it is a link.
    fn creates(
        &mut self,
        effect: &'m Effect,
        variable: VariableId,
        object: &Var,
        link: Option<AssociationId>,
    ) -> Prop {
        let (applications, model) = (self.applications(effect), self.translation.model);
        let ends = if let Action::Create { ends, .. } = &effect.action { &ends[..] } else { &[] };
        Prop::any(applications.iter().map(|application| {
            let held = link.iter().flat_map(|&link| model[link].roles.iter().zip(ends)).map(|(role, end)| {
                let end = self.translation.scalar(end, &application.env);
                self.translation.is_in(&self.env.now, &end, role.class)
            });
            let held = Prop::all(held);
            application.where_also(self.created(variable).equals(&object.term()) & held)
        }))
    }

    fn variable(&mut self, variable: VariableId) {
        let (task, model) = (self.task, self.translation.model);
        let is_result = task.result == Some(variable);
        let (mut cases, mut applies, mut made) = (Vec::new(), Vec::new(), None);
        for (position, effect) in task.effects.iter().enumerate() {
            if let Action::Create { variable: new, class, .. } = effect.action
                && new == variable
            {
                let supply = Supply::NewObject(self.translation.words.hierarchy(class));
                let object =
                    made.get_or_insert_with(|| self.translation.input(self.counters, supply)).clone();
                let guard = Prop::any(
                    self.applications(effect).iter().map(|application| application.where_also(true.into())),
                );
                cases.push(Case::giving(guard.clone(), object.term.clone()));
                applies.push(guard);
                self.choices.created.push((position, object));
            }
        }
        let is_created = Prop::any(applies.clone());
        for effect in task.effects.iter().filter(|_| is_result) {
            let Action::SetResult(result) = &effect.action else { continue };
            for application in self.applications(effect) {
                cases.push(
                    application
                        .giving(!is_created.clone(), self.translation.scalar(result, &application.env).term),
                );
                applies.push(application.where_also(true.into()));
            }
        }
        if is_result {
            self.note_result_clashes();
        }
        let is_free = !Prop::any(applies);
        if let Some(sort) =
            self.translation.words.sort(&model[variable].ty).filter(|_| is_result && !is_free.is(false))
        {
            let input = self.translation.input(self.counters, Supply::Value(sort));
            cases.push(Case::giving(is_free.clone(), input.term.clone()));
            self.free_result = Some((is_free, input.term.clone()));
            self.choices.result = Some(input);
        }
        self.env.variables.insert(variable, Term::choice(cases, false).into());
    }

    /// The condition that `object` enters the class, and the condition that it leaves it.
    fn moves(&mut self, class: ClassId, object: &Var) -> (Prop, Prop) {
        let (task, model) = (self.task, self.translation.model);
        let (mut entering, mut leaving) = (Vec::new(), Vec::new());
        let link_of =
            |class: ClassId| if let ClassKind::Link(link) = model[class].kind { Some(link) } else { None };
        for effect in &task.effects {
            let (target, enters, leaves) = match &effect.action {
                Action::Create { variable, class: made, .. } if model.inherits(*made, class) => {
                    entering.push(self.creates(effect, *variable, object, link_of(class)));
                    continue;
                }
                Action::Enter { object, class: entered, exactly } => {
                    let is_below = *exactly && class != *entered && model.inherits(class, *entered);
                    let is_rival = model[class].kind != ClassKind::Artifact
                        && model.disjoint_with(*entered).contains(&class);
                    (object, model.inherits(*entered, class), is_below || is_rival)
                }
                Action::Leave { object, class: left } => (object, false, model.inherits(class, *left)),
                Action::Delete { object, class: root } => (
                    object,
                    false,
                    self.translation.words.hierarchy(*root) == self.translation.words.hierarchy(class),
                ),
                _ => continue,
            };
            if enters || leaves {
                if leaves { &mut leaving } else { &mut entering }.push(self.targets(effect, target, object));
            }
        }
        let links = model.association_ids().filter_map(|id| Some((id, model[id].class?)));
        for (association, link_class) in links {
            let is_same =
                self.translation.words.hierarchy(link_class) == self.translation.words.hierarchy(class);
            if is_same && model.descendants(link_class).into_iter().any(|below| model.inherits(below, class))
            {
                let (this, link) = (&*self.translation, [object.term()]);
                let ends = (0..model[association].roles.len())
                    .map(|role| this.reader(&self.env.before, Fluent::End(association, role)).value(&link));
                let (ends, was_link) = (
                    ends.collect::<Vec<_>>(),
                    this.is_in(&self.env.before, &object.term().into(), link_class),
                );
                leaving.push(was_link & self.unlinked(association, &ends, Some(object)));
            }
        }
        (Prop::any(entering), Prop::any(leaving))
    }

    fn class(&mut self, class: ClassId) {
        let keys = self.translation.signature(Fluent::Members(class)).0;
        let (entering, leaving) = self.moves(class, &keys[0]);
        self.change(Fluent::Members(class), &keys, vec![(entering & !leaving.clone()).into()], leaving);
    }

    fn phase(&mut self, artifact: ClassId) {
        let (task, model) = (self.task, self.translation.model);
        let keys = self.translation.signature(Fluent::Phase(artifact)).0;
        let object: Scalar = keys[0].term().into();
        let state_above = |class: ClassId| {
            model.ancestors(class).into_iter().find(|&above| model[above].parents.contains(&artifact))
        };
        let (mut put, mut stateless) = (Vec::new(), Vec::new());
        for effect in &task.effects {
            let (class, guard) = match &effect.action {
                Action::Create { variable, class, .. } if model.inherits(*class, artifact) => {
                    (*class, self.creates(effect, *variable, &keys[0], None))
                }
                Action::Enter { object: target, class, exactly } if model.inherits(*class, artifact) => {
                    let stays = !*exactly && *class == artifact;
                    let is_member = if stays {
                        self.translation.is_in(&self.env.before, &object, artifact)
                    } else {
                        false.into()
                    };
                    (*class, self.targets(effect, target, &keys[0]) & !is_member)
                }
                Action::Leave { object: target, class } if model[*class].parents.contains(&artifact) => (
                    artifact,
                    self.targets(effect, target, &keys[0])
                        & self.translation.is_in(&self.env.before, &object, *class),
                ),
                _ => continue,
            };
            let Some(state) = state_above(class) else {
                stateless.push(guard);
                continue;
            };
            // If the object both enters and leaves a state, it leaves. That happens when a task creates it in
            // one state and also puts it in another.
            let leaves = self.moves(state, &keys[0]).1;
            stateless.push(guard.clone() & leaves.clone());
            put.push(Case::giving(guard & !leaves, self.translation.phase(artifact, Some(state))));
        }
        let (deleted, stateless) = (self.moves(artifact, &keys[0]).1, Prop::any(stateless));
        let placed = Prop::any(put.iter().map(|case| case.guard.clone()));
        put.push(Case::giving(stateless.clone() & !placed.clone(), self.translation.phase(artifact, None)));
        put.iter_mut().for_each(|case| case.guard = case.guard.clone() & !deleted.clone());
        self.change(Fluent::Phase(artifact), &keys, put, placed | stateless | deleted);
    }

    fn ends(&mut self, association: AssociationId, class: ClassId) {
        let (task, model) = (self.task, self.translation.model);
        for role in 0..model[association].roles.len() {
            let (keys, mut put) = (self.translation.signature(Fluent::End(association, role)).0, Vec::new());
            for effect in &task.effects {
                let Action::Create { variable, class: made, ends } = &effect.action else { continue };
                let Some(end) = ends.get(role).filter(|_| model.inherits(*made, class)) else { continue };
                for application in self.applications(effect) {
                    let end = self.translation.scalar(end, &application.env).term;
                    put.push(application.giving(self.created(*variable).equals(&keys[0].term()), end));
                }
            }
            let drop = Prop::any(put.iter().map(|case| Prop::exists(&case.variables, case.guard.clone())));
            self.change(Fluent::End(association, role), &keys, put, drop);
        }
    }

    /// For each application of an effect on the association's links: how it changes them, from which
    /// object, and the members at the far end.
    fn relinks(
        &mut self,
        association: AssociationId,
    ) -> Vec<(LinkChange, Navigation, Application<'m>, Scalar, Vec<Member<'m>>)> {
        let mut relinks = Vec::new();
        for effect in &self.task.effects {
            let Action::Link { object, navigation, change, targets } = &effect.action else { continue };
            for application in
                if navigation.association() == association { self.applications(effect) } else { Vec::new() }
            {
                let object = self.translation.scalar(object, &application.env);
                let targets = self.translation.members(targets, &application.env, false);
                relinks.push((*change, *navigation, application, object, targets));
            }
        }
        relinks
    }

    fn among(&self, members: &[Member], object: &Term) -> Prop {
        let is_it = |value: &Value| {
            self.translation.as_scalar(value).map_or(false.into(), |scalar| scalar.term.equals(object))
        };
        Prop::any(members.iter().map(|member| member.has(is_it(&member.value))))
    }

    /// The condition that an old link with these ends is removed: by an effect, or because an end leaves its
    /// class.
    fn unlinked(&mut self, association: AssociationId, ends: &[Term], link: Option<&Var>) -> Prop {
        let mut causes = Vec::new();
        for (role, end) in self.translation.model[association].roles.iter().zip(ends) {
            if self.task.writes.contains(&Slot::Class(role.class)) {
                causes.push(!self.translation.is_in(&self.env.now, &end.clone().into(), role.class));
            }
        }
        for (change, navigation, application, object, targets) in self.relinks(association) {
            let (from, far) = match (navigation, link) {
                (Navigation::ToEnd { from, to, .. }, _) => (from, ends[to].clone()),
                (Navigation::ToLinks { from, .. }, Some(link)) => (from, link.term()),
                _ => continue,
            };
            let removed = match change {
                LinkChange::Add => continue,
                LinkChange::Remove => self.among(&targets, &far),
                // Without an association class, all old links are dropped, and those that should stay are
                // added again.
                LinkChange::Replace if link.is_none() => true.into(),
                LinkChange::Replace => !self.among(&targets, &far),
            };
            causes.push(application.where_also(object.term.equals(&ends[from]) & removed));
        }
        Prop::any(causes)
    }

    fn association(&mut self, association: AssociationId) {
        let (keys, roles) = (
            self.translation.signature(Fluent::Links(association)).0,
            &self.translation.model[association].roles,
        );
        let (ends, mut put) = (terms(&keys), Vec::new());
        for (change, navigation, application, object, targets) in self.relinks(association) {
            let (Navigation::ToEnd { from, to, .. }, LinkChange::Add | LinkChange::Replace) =
                (navigation, change)
            else {
                continue;
            };
            for member in targets {
                let Some(target) = self.translation.as_scalar(&member.value) else { continue };
                let at = |object: &Scalar, role: usize| {
                    object.term.equals(&ends[role])
                        & self.translation.is_in(&self.env.now, object, roles[role].class)
                };
                put.push(application.where_also(member.has(at(&object, from) & at(&target, to))).into());
            }
        }
        let drop = self.unlinked(association, &ends, None);
        self.change(Fluent::Links(association), &keys, put, drop);
    }

    fn attribute(&mut self, id: AttributeId) {
        let (task, model) = (self.task, self.translation.model);
        let (keys, attribute) = (self.translation.signature(Fluent::Attribute(id)).0, &model[id]);
        let (key, mut put, mut entering) = (keys[0].term(), Vec::new(), Vec::new());
        let always_set = |variable: VariableId| {
            task.effects.iter().any(|effect| {
                effect.scope.is_empty()
                    && matches!(&effect.action, Action::SetAttribute { object, attribute, .. } if *attribute == id && object.as_variable() == Some(variable))
            })
        };
        for effect in &task.effects {
            match &effect.action {
                Action::SetAttribute { object, attribute, value } if *attribute == id => {
                    for application in self.applications(effect) {
                        let [object, value] =
                            [object, value].map(|expr| self.translation.scalar(expr, &application.env).term);
                        put.push(application.giving(object.equals(&key), value));
                    }
                }
                Action::Create { variable, class, .. }
                    if model.inherits(*class, attribute.owner) && !always_set(*variable) =>
                {
                    entering.push(self.creates(effect, *variable, &keys[0], None));
                }
                Action::Enter { object, class, .. } if model.inherits(*class, attribute.owner) => {
                    let was_member =
                        self.translation.is_in(&self.env.before, &key.clone().into(), attribute.owner);
                    let known = self.translation.scalar(object, &self.env.clone());
                    let is_old = effect.scope.is_empty()
                        && self.translation.is_in(&self.env.before, &known, attribute.owner).is(true);
                    entering.extend((!is_old).then(|| self.targets(effect, object, &keys[0]) & !was_member));
                }
                _ => {}
            }
        }
        self.note_attribute_clashes(id);
        let set = Prop::any(put.iter().map(|case| Prop::exists(&case.variables, case.guard.clone())));
        let entering = Prop::any(entering);
        if !entering.is(false) {
            let first = match &attribute.default {
                Some((this, default)) => {
                    self.translation.scalar(default, &self.env.with(*this, key.into(), &keys)).term
                }
                None if attribute.optional => Term::null(),
                None => {
                    let input = self.translation.input(self.counters, Supply::Attribute(id));
                    self.choices.attributes.push((id, input.clone()));
                    if self.counters.script.is_some() { input.term } else { input.function.value(&[key]) }
                }
            };
            put.push(Case::giving(entering.clone() & !set.clone(), first));
        }
        self.change(Fluent::Attribute(id), &keys, put, set | entering);
    }
}
