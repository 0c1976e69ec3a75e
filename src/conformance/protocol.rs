//! What bauml and an adapter say to each other. `docs/testing.md` is its contract.
//!
//! Whatever an answer holds that is not understood is an error, so that a misspelt name cannot pass unchecked.

use std::collections::BTreeMap;

use bauml_lang::model::{ClassId, EventId, Model, NodeKind, Tag, Type};
use bauml_lang::source::closest;
use serde::Deserialize;
use serde_json::{Map, Value as Json, json};

use super::tables::{self, CLASS, Column, ID, Ids, id_text, items, one_or_list};
use crate::interpret::{Next, State, Value};
use crate::saved::SavedTag;
use crate::suite::play::{Call, Free, Input, Trial};

type Fields = Map<String, Json>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object, such as {}")]
pub struct ResetAnswer {
    #[serde(default)]
    pub ids: Fields,
    pub state: Option<Fields>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with an `outcome`")]
pub struct EventAnswer {
    pub outcome: Outcome,
    pub tag: Option<SavedTag>,
    pub state: Option<Fields>,
    #[serde(default)]
    pub created: Fields,
    #[serde(default)]
    pub choices: Fields,
    pub message: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    Committed,
    Refused,
}

/// The part of its state that a system has shown.
#[derive(Default)]
pub struct View {
    pub tables: Vec<Table>,
    /// The ids that it gave to new objects.
    pub created: Vec<(ClassId, Json)>,
}

/// All the instances of a class.
pub struct Table {
    pub class: ClassId,
    pub columns: Vec<Column>,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub id: Option<Json>,
    pub classes: Option<Json>,
    pub cells: Vec<Cell>,
}

pub struct Cell {
    /// The positions of the columns that have its name. Those of different subclasses may share one.
    pub columns: Vec<usize>,
    pub json: Json,
}

impl EventAnswer {
    pub fn tag(&self) -> Option<Tag> {
        self.tag.map(Tag::from)
    }
}

impl View {
    pub fn read(model: &Model, state: Option<&Fields>, created: &Fields) -> Result<View, String> {
        let class = |name: &String| {
            let names = || model.classes.iter().map(|class| class.name.as_str());
            let position = names().position(|known| known == name);
            position.map(ClassId).ok_or_else(|| no_such("the model has no class", name, names()))
        };
        let mut view = View::default();
        for (name, rows) in state.into_iter().flatten() {
            let class = class(name)?;
            let columns = tables::columns(model, &tables::family(model, class));
            let rows = rows.as_array().ok_or_else(|| format!("`{name}` must be a list of rows"))?;
            let rows = rows.iter().map(|row| Row::read(name, &columns, row)).collect::<Result<_, _>>()?;
            view.tables.push(Table { class, columns, rows });
        }
        for (name, ids) in created {
            let class = class(name)?;
            for id in items(ids) {
                view.created.push((class, check_id(id)?.clone()));
            }
        }
        Ok(view)
    }
}

impl Row {
    fn read(table: &str, columns: &[Column], json: &Json) -> Result<Row, String> {
        let fields = json.as_object().ok_or_else(|| format!("each row of `{table}` must be an object"))?;
        let cell = |(name, json): (&String, &Json)| {
            let is_meant = |&at: &usize| columns[at].name == *name || columns[at].qualified == *name;
            let meant: Vec<_> = (0..columns.len()).filter(is_meant).collect();
            if meant.is_empty() {
                let names = columns.iter().map(|column| column.name.as_str()).chain([ID, CLASS]);
                return Err(no_such(&format!("{table} has no attribute or role"), name, names));
            }
            Ok(Cell { columns: meant, json: json.clone() })
        };
        let cells = fields.iter().filter(|(name, _)| ![ID, CLASS].contains(&name.as_str())).map(cell);
        Ok(Row {
            id: fields.get(ID).map(check_id).transpose()?.cloned(),
            classes: fields.get(CLASS).cloned(),
            cells: cells.collect::<Result<_, _>>()?,
        })
    }
}

pub fn check_id(id: &Json) -> Result<&Json, String> {
    Some(id)
        .filter(|id| id.is_string() || id.is_number())
        .ok_or(format!("an id is a text or a number, not {id}"))
}

pub fn no_such<'a>(complaint: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let hint = closest(name, known).map(|near| format!("; did you mean `{near}`?"));
    format!("{complaint} `{name}`{}", hint.unwrap_or_default())
}

pub fn reset(model: &Model, state: &State, ids: &Ids) -> Json {
    json!({ "reset": tables::write(model, state, ids) })
}

/// The request for the trial's event. Its free choices go along as suggestions.
pub fn event(model: &Model, trial: &Trial, ids: &Ids) -> Result<Json, String> {
    let (call, event) = (&trial.call, &model[trial.call.event]);
    let write = |value: &Value, ty: &Type| match value {
        Value::Object(object) => ids.get(object).cloned(),
        plain => Some(tables::write_value(model, plain, ty)),
    };
    let mut args = Fields::new();
    for (parameter, value) in event.parameters.iter().map(|&id| &model[id]).zip(&call.arguments) {
        let json = write(value, &parameter.ty).ok_or_else(|| {
            let class = bauml_lang::print::type_name(model, &parameter.ty);
            format!(
                "{} takes a {class}, but the adapter has not told the id of the new one; \
                 show its `{ID}` in `state`, or list it in `created`",
                event.name
            )
        })?;
        args.insert(parameter.name.clone(), json);
    }
    let mut choices = BTreeMap::<String, Vec<Json>>::new();
    for (input, value) in &call.inputs {
        if let Some((name, ty)) = input.declared(model, call.event) {
            let key = format!("{}.{name}", event.nodes[input.node].name);
            choices.entry(key).or_default().push(write(value, ty).unwrap_or_default());
        }
    }
    for edge in trial.picks.iter().map(|&edge| &event.edges[edge]) {
        let to = event.nodes[edge.to].name.as_str();
        choices.entry(event.nodes[edge.from].name.clone()).or_default().push(to.into());
    }
    let choices: Fields = choices.into_iter().map(|(key, values)| (key, one_or_list(values))).collect();
    Ok(json!({ "event": event.name, "args": args, "choices": choices }))
}

/// Each value that the event may leave free, under its name in `choices`.
pub fn free_values(model: &Model, event: EventId) -> Vec<(String, Input)> {
    let mut inputs = Vec::new();
    for (node, call) in model[event].nodes.iter().enumerate() {
        let NodeKind::Call { task, arguments, .. } = &call.kind else { continue };
        let blanks = (0..arguments.len()).filter(|&at| arguments[at].is_none()).map(Free::Argument);
        let entered = model[*task].effects.iter().flat_map(|effect| &effect.enters);
        let unset = entered.flat_map(|&class| &model[class].attributes).map(|&id| Free::Attribute(id));
        for input in blanks.chain([Free::Result]).chain(unset).map(|free| Input { node, free, round: 0 }) {
            inputs.extend(
                input.declared(model, event).map(|(name, _)| (format!("{}.{name}", call.name), input)),
            );
        }
    }
    inputs
}

/// Fixes the choices that the system says it has made.
pub fn apply_choices(
    model: &Model,
    choices: &Fields,
    state: &State,
    ids: &Ids,
    call: &mut Call,
) -> Result<(), String> {
    if choices.is_empty() {
        return Ok(());
    }
    let (event, free) = (&model[call.event], free_values(model, call.event));
    let decisions = || event.nodes.iter().filter(|node| matches!(node.kind, NodeKind::Decision));
    for (key, values) in choices {
        let unfit = |json: &Json| format!("`{key}` in `choices` cannot be {json}");
        if let Some(decision) = decisions().find(|node| node.name == *key) {
            for json in items(values) {
                let leads_there = |&&edge: &&usize| *json == event.nodes[event.edges[edge].to].name;
                call.moves
                    .push(Next::Branch(*decision.outgoing.iter().find(leads_there).ok_or(unfit(json))?));
            }
            continue;
        }
        let known = free.iter().map(|(name, _)| name.as_str()).chain(decisions().map(|node| &*node.name));
        let (_, input) = (free.iter().find(|(name, _)| name == key))
            .ok_or_else(|| no_such(&format!("{} leaves no choice", event.name), key, known))?;
        for (round, json) in items(values).iter().enumerate().filter(|(_, json)| !json.is_null()) {
            let value = match input.declared(model, call.event) {
                // An object that is not there is left to the comparison of the states.
                Some((_, &Type::Class(class))) => state
                    .members(class)
                    .find(|object| ids.get(object).map(id_text) == Some(id_text(json)))
                    .map(Value::from),
                Some((_, ty)) => Some(tables::read_value(model, json, ty).ok_or(unfit(json))?),
                None => None,
            };
            call.inputs.extend(value.map(|value| (Input { round, ..*input }, value)));
        }
    }
    Ok(())
}
