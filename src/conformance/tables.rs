//! A state as the adapter protocol has it: a table for each class, with a column for each attribute and role.

use std::collections::BTreeMap;

use bauml_lang::model::{AttributeId, ClassId, DefId, Model, Navigation, Slot, Type};
use bauml_lang::print::decimal;
use serde_json::{Map, Value as Json};

use crate::interpret::scenario::ObjectId;
use crate::interpret::{Names, State, Value, evaluate};
use crate::saved::{Reader, Writer};
use crate::suite::play::link_slot;

pub const ID: &str = "_id";
pub const CLASS: &str = "_class";

/// What the system calls each object.
pub type Ids = BTreeMap<ObjectId, Json>;

#[derive(Clone, Debug)]
pub struct Column {
    pub name: String,
    /// The name after that of its class or association, for where two columns share one.
    pub qualified: String,
    /// The class whose instances have it.
    pub owner: ClassId,
    pub field: Field,
}

#[derive(Clone, Copy, Debug)]
pub enum Field {
    Attribute(AttributeId),
    Role(Navigation),
    Derived(DefId),
}

impl Field {
    pub fn slot(self, model: &Model) -> Option<Slot> {
        match self {
            Self::Attribute(id) => Some(Slot::Attribute(id)),
            Self::Role(navigation) => Some(link_slot(model, navigation.association())),
            Self::Derived(_) => None,
        }
    }

    /// Its value and type, unless it is a role.
    pub fn value<'m>(self, model: &'m Model, state: &State, object: ObjectId) -> Option<(Value, &'m Type)> {
        match self {
            Self::Attribute(id) => Some((state.attribute(object, id).clone(), &model[id].ty)),
            Self::Derived(id) => {
                let def = &model[id];
                Some((evaluate(model, state, &[(def.this, object.into())], &def.body).ok()?, &def.ty))
            }
            Self::Role(_) => None,
        }
    }
}

/// The classes that generalisations join to this one, itself included. Their instances share one set of ids.
pub fn family(model: &Model, class: ClassId) -> Vec<ClassId> {
    let (mut family, mut done) = (vec![class], 0);
    while let Some(&next) = family.get(done) {
        for &relative in model[next].parents.iter().chain(&model[next].children) {
            if !family.contains(&relative) {
                family.push(relative);
            }
        }
        done += 1;
    }
    family.sort();
    family
}

/// All that an instance of a class in this family may have.
pub fn columns(model: &Model, family: &[ClassId]) -> Vec<Column> {
    let column = |prefix: &str, name: String, owner, field| Column {
        qualified: format!("{prefix}.{name}"),
        name,
        owner,
        field,
    };
    let mut columns = Vec::new();
    for &owner in family {
        let attribute = |&id: &AttributeId| {
            column(&model[owner].name, model[id].name.clone(), owner, Field::Attribute(id))
        };
        columns.extend(model[owner].attributes.iter().map(attribute));
    }
    for association in model.association_ids() {
        let (roles, class) = (&model[association].roles, model[association].class);
        let mut add = |owner: ClassId, navigation| {
            if family.contains(&owner) {
                let name = model.navigation_name(navigation);
                columns.push(column(&model[association].name, name, owner, Field::Role(navigation)));
            }
        };
        for to in 0..roles.len() {
            class.into_iter().for_each(|class| add(class, Navigation::FromLink { association, to }));
            if roles.len() == 2 {
                add(roles[1 - to].class, Navigation::ToEnd { association, from: 1 - to, to });
            }
        }
    }
    for id in model.def_ids() {
        let def = &model[id];
        if family.contains(&def.owner) && def.parameters.is_empty() && is_plain(&def.ty) {
            columns.push(column(&model[def.owner].name, def.name.clone(), def.owner, Field::Derived(id)));
        }
    }
    columns
}

fn is_plain(ty: &Type) -> bool {
    matches!(ty, Type::Boolean | Type::Integer | Type::Real | Type::String | Type::Date | Type::Enum(_))
}

/// The starting data: a table for each root class that may have instances at the start.
pub fn write(model: &Model, state: &State, ids: &Ids) -> Json {
    let roots =
        model.class_ids().filter(|&class| model[class].parents.is_empty() && !model[class].starts_empty);
    let table = |class| {
        let columns = columns(model, &family(model, class));
        let rows = state.members(class).map(|object| row(model, state, ids, &columns, object));
        (model[class].name.clone(), rows.collect())
    };
    Json::Object(roots.map(table).collect())
}

fn row(model: &Model, state: &State, ids: &Ids, columns: &[Column], object: ObjectId) -> Json {
    let id = |object: &ObjectId| ids.get(object).cloned().unwrap_or_default();
    let types = state.types_of(model, object).into_iter().map(|class| model[class].name.as_str().into());
    let mut row = Map::from_iter([(ID.into(), id(&object)), (CLASS.into(), one_or_list(types.collect()))]);
    let own: Vec<_> = columns.iter().filter(|column| state.is_in(object, column.owner)).collect();
    for column in &own {
        let cell = match column.field {
            Field::Attribute(id) => write_value(model, state.attribute(object, id), &model[id].ty),
            Field::Role(navigation) if !model[navigation.association()].starts_empty => {
                let linked: Vec<_> = state.navigate(object, navigation).iter().map(id).collect();
                if model.leads_to_one(navigation) { linked.first().cloned().into() } else { linked.into() }
            }
            Field::Role(_) | Field::Derived(_) => continue,
        };
        let is_shared = own.iter().filter(|other| other.name == column.name).count() > 1;
        row.insert(if is_shared { &column.qualified } else { &column.name }.clone(), cell);
    }
    row.into()
}

pub fn one_or_list(items: Vec<Json>) -> Json {
    <[Json; 1]>::try_from(items).map_or_else(Json::Array, |[only]| only)
}

/// The items of a list, or a single value as the only one. `null` has none.
pub fn items(json: &Json) -> &[Json] {
    match json {
        Json::Array(items) => items,
        Json::Null => &[],
        single => std::slice::from_ref(single),
    }
}

/// An id as text, since a system may well give `17` in one place and `"17"` in another.
pub fn id_text(id: &Json) -> String {
    id.as_str().map_or_else(|| id.to_string(), String::from)
}

/// A value that is no object. It is written as in a saved run, but a real is a number if it can be.
pub fn write_value(model: &Model, value: &Value, ty: &Type) -> Json {
    let number =
        if let Value::Number(number) = value { decimal(number).filter(|_| *ty == Type::Real) } else { None };
    match number.and_then(|digits| digits.parse().ok()) {
        Some(number) => Json::Number(number),
        None => Writer { model, names: Names::default() }.value(value, ty),
    }
}

/// A value that is no object. A truth may be 0 or 1, which is how many databases keep it.
pub fn read_value(model: &Model, json: &Json, ty: &Type) -> Option<Value> {
    match (ty, json.as_u64()) {
        (Type::Boolean, Some(bit @ (0 | 1))) => Some((bit == 1).into()),
        _ => Reader::new(model).value("", json, ty).ok(),
    }
}
