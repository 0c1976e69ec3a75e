//! Takes the choices that a task leaves open from a saved event.

use bauml_lang::model::{ClassId, Model, NodeKind, TaskId, Type, Variable};

use super::Reader;
use super::format::{SavedEvent, SavedObject, SavedTask};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Activation, Choice, Chooser, Next, Value};

/// A [`Chooser`] for one task. It takes its answers from what is saved about the task, or failing that from
/// the state that the event should end in.
pub(super) struct Prompter<'a, 'm> {
    pub reader: &'a mut Reader<'m>,
    pub task: Option<TaskId>,
    pub saved: Option<&'a SavedTask>,
    pub event: &'a SavedEvent,
    /// Which of the [`guesses`] to make.
    pub guess: usize,
    /// A saved value that could not be read.
    pub error: Option<String>,
}

/// In how many ways the `_` arguments of a call can be filled in, among those that are enums and are not saved. An
/// event with its own contract has one where a subject may go to several states.
pub(super) fn guesses(model: &Model, call: &NodeKind, saved: Option<&SavedTask>) -> usize {
    let NodeKind::Call { task, arguments, .. } = call else { return 1 };
    let free = model[*task].parameters.iter().zip(arguments).filter(|(_, argument)| argument.is_none());
    let unsaved = free
        .map(|(&id, _)| &model[id])
        .filter(|free| saved.is_none_or(|saved| !saved.args.contains_key(&free.name)));
    let values =
        |free: &Variable| if let Type::Enum(id) = free.ty { model[id].literals.len().max(1) } else { 1 };
    unsaved.map(values).fold(1, usize::saturating_mul)
}

impl<'a> Prompter<'a, '_> {
    fn described(&self) -> impl Iterator<Item = &'a SavedObject> + use<'a> {
        let of_task = self.saved.into_iter().flat_map(|task| task.created.iter().chain(&task.entered));
        of_task.chain(self.event.state.iter().flat_map(|state| &state.objects))
    }
}

impl Chooser for Prompter<'_, '_> {
    fn next(&mut self, _: &Activation) -> Option<Next> {
        None
    }

    fn value(&mut self, choice: Choice, ty: &Type, objects: &[ObjectId]) -> Option<Value> {
        let model = self.reader.model;
        let (name, json) = match choice {
            Choice::Argument(position) => {
                let name = &*model[*model[self.task?].parameters.get(position)?].name;
                (name, self.saved.and_then(|task| task.args.get(name)))
            }
            Choice::Result => ("result", self.saved.and_then(|task| task.result.as_ref())),
            Choice::Attribute(object, attribute) => {
                let (id, attribute) = (self.reader.names.of(object), &model[attribute]);
                let qualified = format!("{}.{}", model[attribute.owner].name, attribute.name);
                let mut fields =
                    self.described().filter(|saved| saved.id == id).map(|saved| &saved.attributes);
                (
                    &*attribute.name,
                    fields.find_map(|fields| fields.get(&qualified).or(fields.get(&attribute.name))),
                )
            }
        };
        match (json, objects) {
            (Some(json), _) => {
                self.reader.value(name, json, ty).map_err(|error| self.error = Some(error)).ok()
            }
            (None, &[only]) => Some(only.into()),
            (None, _) if let (Choice::Argument(_), &Type::Enum(id)) = (choice, ty) => {
                let values = model[id].literals.len();
                let position = self.guess.checked_rem(values)?;
                self.guess /= values;
                Some(Value::Enum(id, position))
            }
            (None, _) => None,
        }
    }

    fn identity(&mut self, _: usize, class: ClassId) -> Option<ObjectId> {
        let (model, reader) = (self.reader.model, &*self.reader);
        let root = model.ancestors(class).pop()?;
        let fits = |saved: &&SavedObject| reader.classes(saved).is_ok_and(|classes| classes.contains(&root));
        let listed =
            self.saved.into_iter().flat_map(|task| &task.created).filter(fits).map(|saved| &*saved.id);
        let is_of_result = self.task.and_then(|task| model[task].result).is_some_and(
            |result| matches!(model[result].ty, Type::Class(general) if model.inherits(class, general)),
        );
        let result = self.saved.and_then(|task| task.result.as_ref()?.as_str()).filter(|_| is_of_result);
        let expected = self.described().filter(fits).map(|saved| &*saved.id);
        match listed.chain(result).chain(expected).find(|name| !reader.knows(name)) {
            Some(name) => self.reader.declare(name),
            None => Some(self.reader.declare_unnamed(class)),
        }
    }
}
