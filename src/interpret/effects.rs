//! Executes one task: applies its effects slot by slot, and then checks the postcondition as written.
//!
//! The effects only propose a new state. Since the postcondition is evaluated too, a mistake in reading it as
//! effects cannot produce a state that breaks it.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{
    Action, AssociationId, AttributeId, Binder, ClassId, ClassKind, Effect, Expr, LinkChange, Model,
    Navigation, NodeId, Slot, TaskId, Type, VariableId,
};

use super::evaluate::{evaluate_across, fits};
use super::state::{association_of, traverse};
use super::validity::connected;
use super::{Bindings, Cause, Choice, Chooser, Creation, Limit, Performed, State, Value};
use crate::interpret::scenario::{Link, ObjectId};

/// Executes a task whose precondition holds, and gives the new state.
pub(super) fn execute(
    model: &Model,
    before: &State,
    node: NodeId,
    task: TaskId,
    arguments: Vec<Value>,
    chooser: &mut dyn Chooser,
) -> Result<(Performed, State), Cause> {
    let contract = &model[task];
    let mut update = Update {
        model,
        effects: &contract.effects,
        exits: contract.effects.iter().map(|effect| exits(model, &effect.action)).collect(),
        before,
        now: before.clone(),
        bindings: contract.parameters.iter().copied().zip(arguments.iter().cloned()).collect(),
        record: Performed { node, task, arguments, result: None, created: Vec::new(), chosen: Vec::new() },
        result_is_free: false,
        clash: None,
        chooser,
    };
    let unwritten = contract.result.map(Slot::Variable).filter(|result| !contract.writes.contains(result));
    for slot in contract.writes.iter().copied().chain(unwritten) {
        match slot {
            Slot::Variable(variable) => update.variable(variable, contract.result == Some(variable))?,
            Slot::Class(class) => update.class(class)?,
            Slot::Attribute(attribute) => update.attribute(attribute)?,
            Slot::Association(association) => update.association(association)?,
        }
    }
    if let (true, Some(variable), Some(result)) =
        (update.result_is_free, contract.result, &update.record.result)
        && !update.now.admits(model, &model[variable].ty, result)
    {
        return Err(Cause::Unchosen { task, choice: Choice::Result });
    }
    for (position, post) in contract.post.iter().enumerate() {
        if !update.value(&update.bindings, post)?.is_true() {
            return Err(Cause::Postcondition { task, position });
        }
    }
    // Effects inside an `exists` may clash while another new object makes it true. The language does not say which
    // value would win, so the task is refused.
    match update.clash {
        Some(position) => Err(Cause::Postcondition { task, position }),
        None => Ok((update.record, update.now)),
    }
}

fn exits(model: &Model, action: &Action) -> BTreeSet<ClassId> {
    match *action {
        Action::Enter { class, exactly, .. } => {
            let below = model.descendants(class).into_iter().filter(|&below| exactly && below != class);
            below.chain(model.disjoint_with(class)).collect()
        }
        Action::Leave { class, .. } => model.descendants(class).into_iter().collect(),
        Action::Delete { class, .. } => connected(model, class, |_| true),
        _ => BTreeSet::new(),
    }
}

struct Update<'a> {
    model: &'a Model,
    effects: &'a [Effect],
    /// For each effect, the classes that it takes its object out of.
    exits: Vec<BTreeSet<ClassId>>,
    before: &'a State,
    /// The new state so far. The slots that are done have their new content, and the others still have the
    /// old.
    now: State,
    bindings: Vec<(VariableId, Value)>,
    record: Performed,
    result_is_free: bool,
    /// The first postcondition with an effect that gave something a second value.
    clash: Option<usize>,
    chooser: &'a mut dyn Chooser,
}

/// One application of an [`Action::Link`].
struct Relink {
    object: ObjectId,
    navigation: Navigation,
    change: LinkChange,
    targets: BTreeSet<ObjectId>,
}

impl Relink {
    fn removes(&self, link: &Link) -> bool {
        traverse(link, self.navigation).is_some_and(|(from, to)| {
            from == self.object
                && match self.change {
                    LinkChange::Add => false,
                    LinkChange::Remove => self.targets.contains(&to),
                    LinkChange::Replace => !self.targets.contains(&to),
                }
        })
    }
}

impl Update<'_> {
    fn value(&self, bindings: &Bindings, expr: &Expr) -> Result<Value, Limit> {
        evaluate_across(self.model, self.before, &self.now, bindings, expr)
    }

    /// The bindings under which the effect applies.
    fn applications(&self, effect: &Effect) -> Result<Vec<Vec<(VariableId, Value)>>, Limit> {
        let mut outer = vec![self.bindings.clone()];
        for binder in &effect.scope {
            let mut inner = Vec::new();
            for bindings in outer {
                let with =
                    |variable: &VariableId, value| [bindings.as_slice(), &[(*variable, value)]].concat();
                match binder {
                    Binder::When(condition, truth) => {
                        if self.value(&bindings, condition)? == Value::Boolean(*truth) {
                            inner.push(bindings);
                        }
                    }
                    Binder::Let(variable, value) => inner.push(with(variable, self.value(&bindings, value)?)),
                    Binder::ForAll(variable, source) => {
                        let source = self.value(&bindings, source)?;
                        fits(((inner.len() + source.items().len()) * bindings.len()) as u64)?;
                        inner.extend(source.items().iter().map(|item| with(variable, item.clone())));
                    }
                }
            }
            outer = inner;
        }
        Ok(outer)
    }

    /// The object that an effect is about, unless it neither existed nor is created.
    fn target(&self, bindings: &Bindings, object: &Expr) -> Result<Option<ObjectId>, Limit> {
        let is_created = |object| self.record.created.iter().any(|creation| creation.object == object);
        Ok(self
            .value(bindings, object)?
            .as_object()
            .filter(|&object| self.before.exists(object) || is_created(object)))
    }

    fn note_clash(&mut self, effect: &Effect, earlier: Option<&Value>, new: &Value) {
        if self.clash.is_none() && earlier.is_some_and(|earlier| earlier != new) {
            self.clash = self.model[self.record.task].post_with(effect);
        }
    }

    fn variable(&mut self, variable: VariableId, is_result: bool) -> Result<(), Cause> {
        let task = self.record.task;
        let mut value = None;
        let mut created = None;
        for (position, effect) in self.effects.iter().enumerate() {
            match &effect.action {
                // Saying twice that the result is new makes one object.
                Action::Create { variable: new, class, .. }
                    if *new == variable && created.is_none() && !self.applications(effect)?.is_empty() =>
                {
                    created = Some(self.create(position, *class)?);
                }
                Action::SetResult(result) if is_result => {
                    for bindings in self.applications(effect)? {
                        let new = self.value(&bindings, result)?;
                        self.note_clash(effect, value.as_ref(), &new);
                        value = Some(new);
                    }
                }
                _ => {}
            }
        }
        let value = match created.map(Value::Object).or(value) {
            Some(value) => value,
            None if is_result => {
                self.result_is_free = true;
                let mut objects = self.before.objects();
                objects.extend(self.record.created.iter().map(|creation| creation.object));
                let chosen = self.chooser.value(Choice::Result, &self.model[variable].ty, &objects);
                chosen.ok_or(Cause::Unchosen { task, choice: Choice::Result })?
            }
            None => Value::Null,
        };
        if is_result {
            self.record.result = Some(value.clone());
        }
        self.bindings.push((variable, value));
        Ok(())
    }

    fn create(&mut self, effect: usize, class: ClassId) -> Result<ObjectId, Cause> {
        let is_fresh = |object: &ObjectId| {
            !self.before.exists(*object) && self.record.created.iter().all(|other| other.object != *object)
        };
        let object = self.chooser.identity(effect, class).filter(is_fresh).ok_or(Cause::NotNew(class))?;
        self.record.created.push(Creation { effect, object, class });
        Ok(object)
    }

    fn class(&mut self, class: ClassId) -> Result<(), Cause> {
        let model = self.model;
        let (mut entering, mut leaving, mut new_links) = (Vec::new(), BTreeSet::new(), Vec::new());
        for (effect, exits) in self.effects.iter().zip(&self.exits) {
            let leaves = exits.contains(&class);
            let (object, enters) = match &effect.action {
                Action::Create { variable, class: made, ends } if model.inherits(*made, class) => {
                    for bindings in self.applications(effect)? {
                        let bound = bindings.iter().rfind(|(bound, _)| bound == variable);
                        let Some(object) = bound.and_then(|(_, value)| value.as_object()) else { continue };
                        match association_behind(model, *made).filter(|&a| model[a].class == Some(class)) {
                            Some(association) => {
                                let link = self.new_link(&bindings, association, ends, object)?;
                                entering.extend(link.as_ref().map(|_| object));
                                new_links.extend(link);
                            }
                            None => entering.push(object),
                        }
                    }
                    continue;
                }
                Action::Enter { object, class: entered, .. } => (object, model.inherits(*entered, class)),
                Action::Leave { object, .. } | Action::Delete { object, .. } => (object, false),
                _ => continue,
            };
            if enters || leaves {
                for bindings in self.applications(effect)? {
                    let object = self.target(&bindings, object)?;
                    if leaves { leaving.extend(object) } else { entering.extend(object) }
                }
            }
        }
        let relatives = model.descendants(class).into_iter();
        for association in relatives.filter_map(|c| association_behind(model, c)).collect::<BTreeSet<_>>() {
            let relinks = self.relinks(association)?;
            let is_gone = |link: &&Link| !self.has_its_ends(link) || relinks.iter().any(|r| r.removes(link));
            leaving.extend(self.before.links_of(association).filter(is_gone).filter_map(|link| link.object));
        }
        entering.into_iter().for_each(|object| self.now.enter(object, class));
        leaving.iter().for_each(|&object| self.now.leave(object, class));
        if let ClassKind::Link(association) = model[class].kind {
            for link in self.before.links_of(association).cloned().chain(new_links) {
                match link.object {
                    Some(object) if !leaving.contains(&object) => self.now.link(link),
                    _ => self.now.unlink(&link),
                }
            }
        }
        Ok(())
    }

    /// The link of a new instance of an association class, if each end is an object of its role's class.
    fn new_link(
        &self,
        bindings: &Bindings,
        association: AssociationId,
        ends: &[Expr],
        object: ObjectId,
    ) -> Result<Option<Link>, Limit> {
        let ends = ends.iter().map(|end| Ok(self.value(bindings, end)?.as_object()));
        let ends: Option<Vec<_>> = ends.collect::<Result<_, _>>()?;
        Ok(ends
            .map(|ends| Link { association, ends, object: Some(object) })
            .filter(|link| self.has_its_ends(link)))
    }

    fn has_its_ends(&self, link: &Link) -> bool {
        let roles = &self.model[link.association].roles;
        roles.len() == link.ends.len()
            && roles.iter().zip(&link.ends).all(|(role, &end)| self.now.is_in(end, role.class))
    }

    fn relinks(&self, association: AssociationId) -> Result<Vec<Relink>, Limit> {
        let mut relinks = Vec::new();
        for effect in self.effects {
            let Action::Link { object, navigation, change, targets } = &effect.action else { continue };
            if association_of(*navigation) != association || matches!(navigation, Navigation::FromLink { .. })
            {
                continue;
            }
            for bindings in self.applications(effect)? {
                let Some(object) = self.target(&bindings, object)? else { continue };
                let targets =
                    self.value(&bindings, targets)?.items().iter().filter_map(Value::as_object).collect();
                relinks.push(Relink { object, navigation: *navigation, change: *change, targets });
            }
        }
        Ok(relinks)
    }

    fn association(&mut self, association: AssociationId) -> Result<(), Cause> {
        let relinks = self.relinks(association)?;
        for link in self.before.links_of(association) {
            if !self.has_its_ends(link) || relinks.iter().any(|relink| relink.removes(link)) {
                self.now.unlink(link);
            }
        }
        for relink in relinks.iter().filter(|relink| relink.change != LinkChange::Remove) {
            let is_first = matches!(relink.navigation, Navigation::ToEnd { from: 0, .. });
            for &target in &relink.targets {
                let ends = if is_first { vec![relink.object, target] } else { vec![target, relink.object] };
                let link = Link { association, ends, object: None };
                if self.has_its_ends(&link) {
                    self.now.link(link);
                }
            }
        }
        Ok(())
    }

    fn attribute(&mut self, attribute: AttributeId) -> Result<(), Cause> {
        let owner = self.model[attribute].owner;
        let mut values = BTreeMap::new();
        for effect in self.effects {
            if let Action::SetAttribute { object, attribute: written, value } = &effect.action
                && *written == attribute
            {
                for bindings in self.applications(effect)? {
                    if let Some(member) =
                        self.target(&bindings, object)?.filter(|&o| self.now.is_in(o, owner))
                    {
                        let new = self.value(&bindings, value)?;
                        self.note_clash(effect, values.get(&member), &new);
                        values.insert(member, new);
                    }
                }
            }
        }
        let is_unset = |object: &ObjectId| !self.before.is_in(*object, owner) && !values.contains_key(object);
        for object in self.now.members(owner).filter(is_unset).collect::<Vec<_>>() {
            values.insert(object, self.first_value(object, attribute)?);
        }
        let departed = self.before.members(owner).filter(|&object| !self.now.is_in(object, owner));
        values.extend(departed.map(|object| (object, Value::Null)));
        values.into_iter().for_each(|(object, value)| self.now.set(object, attribute, value));
        Ok(())
    }

    /// The value that an object gets on entering the attribute's class, if no effect sets one.
    fn first_value(&mut self, object: ObjectId, attribute: AttributeId) -> Result<Value, Cause> {
        let declared = &self.model[attribute];
        if let Some((this, default)) = &declared.default {
            return Ok(self.value(&[(*this, Value::Object(object))], default)?);
        }
        if declared.optional {
            return Ok(Value::Null);
        }
        let value = choose(
            self.model,
            &self.now,
            self.chooser,
            self.record.task,
            Choice::Attribute(object, attribute),
            &declared.ty,
        )?;
        self.record.chosen.push((object, attribute, value.clone()));
        Ok(value)
    }
}

/// Asks for any value of the type, or any object that is in its class.
pub(super) fn choose(
    model: &Model,
    state: &State,
    chooser: &mut dyn Chooser,
    task: TaskId,
    choice: Choice,
    ty: &Type,
) -> Result<Value, Cause> {
    let objects = if let Type::Class(class) = ty { state.members(*class).collect() } else { Vec::new() };
    let chosen = chooser.value(choice, ty, &objects).filter(|value| state.admits(model, ty, value));
    chosen.ok_or(Cause::Unchosen { task, choice })
}

/// The association that the class, or one of its ancestors, is the association class of.
fn association_behind(model: &Model, class: ClassId) -> Option<AssociationId> {
    model.ancestors(class).into_iter().find_map(|ancestor| match model[ancestor].kind {
        ClassKind::Link(association) => Some(association),
        _ => None,
    })
}
