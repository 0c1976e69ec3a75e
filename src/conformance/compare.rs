//! Holds what a system shows against a state of the model.
//!
//! The system picks its own ids, so each id that is new has to be paired with an object that has none yet. Rows
//! that come without an id are paired with objects by bipartite matching, each time anew.

use std::collections::BTreeSet;

use bauml_lang::model::{ClassId, Model, Navigation, Slot, Type};
use num_rational::BigRational;
use num_traits::Signed;
use petgraph::graph::{NodeIndex, UnGraph};
use serde_json::Value as Json;

use super::protocol::{Cell, Row, Table, View};
use super::tables::{self, CLASS, Column, Field, Ids, family, id_text, items};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Names, State, Value};
use crate::report::story::Teller;
use crate::runtime::tuning::Threshold;
use crate::verify::simulation::magnitude;

/// A real that is shown as a JSON number may be off by one part in this many, as floating point is.
const PRECISION: i64 = 1_000_000_000;

/// One thing in which a system and its model differ.
#[derive(Clone, Debug)]
pub struct Difference {
    /// Such as `account1.balance`.
    pub what: String,
    /// What the model has there.
    pub expected: String,
    /// What the system has there.
    pub got: String,
    /// The same for all objects, such as `Account.balance`.
    pub(super) column: String,
    pub(super) slot: Option<Slot>,
    pub(super) object: Option<ObjectId>,
    /// By how much the model's number is larger.
    pub(super) excess: Option<BigRational>,
}

impl Difference {
    pub(super) fn new(what: String, column: String, expected: String, got: String) -> Self {
        Self { what, expected, got, column, slot: None, object: None, excess: None }
    }
}

pub struct Comparison<'a> {
    teller: Teller<'a>,
    state: &'a State,
    view: &'a View,
}

/// An id that no object has yet, with the table and row in which it stands, if it does.
struct Stranger<'a> {
    class: ClassId,
    id: &'a Json,
    row: Option<(&'a Table, &'a Row)>,
}

impl<'a> Comparison<'a> {
    pub fn new(model: &'a Model, names: Names, state: &'a State, view: &'a View) -> Self {
        Self { teller: Teller { model, names }, state, view }
    }

    /// The ways to give the new ids to objects, and whether those are all that could fit.
    pub fn pairings(&self, known: &Ids) -> (Vec<Ids>, bool) {
        // A database may use the id of a deleted row again.
        let mut known = known.clone();
        known.retain(|&object, _| self.state.exists(object));
        let (mut pairings, mut is_complete) = (vec![known.clone()], true);
        for stranger in self.strangers(&known) {
            let extend = |ids: &Ids| {
                let objects = self.likeliest(&stranger, ids);
                let with = |&object: &ObjectId| {
                    ids.clone().into_iter().chain([(object, stranger.id.clone())]).collect()
                };
                if objects.is_empty() { vec![ids.clone()] } else { objects.iter().map(with).collect() }
            };
            pairings = pairings.iter().flat_map(extend).collect();
            is_complete &= pairings.len() <= Threshold::TestedStates.get();
            pairings.truncate(Threshold::TestedStates.get());
        }
        (pairings, is_complete)
    }

    fn strangers(&self, known: &Ids) -> Vec<Stranger<'a>> {
        let (model, view) = (self.teller.model, self.view);
        let (mut all, mut linked) = (Vec::new(), Vec::new());
        for table in &view.tables {
            for row in &table.rows {
                all.extend(row.id.iter().map(|id| Stranger {
                    class: table.class,
                    id,
                    row: Some((table, row)),
                }));
                for cell in &row.cells {
                    let Field::Role(navigation) = table.columns[cell.columns[0]].field else { continue };
                    let Some(class) = model.navigation_target(navigation) else { continue };
                    linked.extend(items(&cell.json).iter().map(|id| Stranger { class, id, row: None }));
                }
            }
        }
        all.extend(view.created.iter().map(|(class, id)| Stranger { class: *class, id, row: None }));
        all.extend(linked);
        let key = |class, id: &Json| (family(model, class)[0], id_text(id));
        let class_of = |object: ObjectId| self.state.classes_of(object).next();
        let mut met: BTreeSet<_> =
            known.iter().filter_map(|(&object, id)| Some(key(class_of(object)?, id))).collect();
        all.retain(|stranger| met.insert(key(stranger.class, stranger.id)));
        all
    }

    /// The objects without an id that agree with the stranger's row, or else the one that is nearest to it.
    fn likeliest(&self, stranger: &Stranger, ids: &Ids) -> Vec<ObjectId> {
        let unnamed = self.state.members(stranger.class).filter(|object| !ids.contains_key(object));
        let distance = |object| {
            let differences = stranger.row.map(|(table, row)| self.of_row(table, row, object, None));
            (differences.map_or(0, |differences| differences.len()), object)
        };
        let mut ranked: Vec<_> = unnamed.map(distance).collect();
        ranked.sort();
        ranked.truncate(ranked.partition_point(|(distance, _)| *distance == 0).max(1));
        ranked.into_iter().map(|(_, object)| object).collect()
    }

    /// `before` is the state before the event.
    pub fn differences(&self, ids: &Ids, before: &State) -> Vec<Difference> {
        let model = self.teller.model;
        let mut found: Vec<_> = self.view.tables.iter().flat_map(|table| self.of_table(table, ids)).collect();
        for (class, id) in &self.view.created {
            if self.called(*class, id, ids).is_none_or(|object| before.exists(object)) {
                let (name, got) = (&model[*class].name, format!("one with the id {id}"));
                found.push(Difference::new(format!("a new {name}"), name.clone(), "none".into(), got));
            }
        }
        found
    }

    fn called(&self, class: ClassId, id: &Json, ids: &Ids) -> Option<ObjectId> {
        let is_it =
            |own: &Json| own == id || (own.is_string() != id.is_string() && id_text(own) == id_text(id));
        self.state.members(class).find(|object| ids.get(object).is_some_and(is_it))
    }

    fn of_table(&self, table: &Table, ids: &Ids) -> Vec<Difference> {
        let (mut found, mut spare_rows, mut nameless) = (Vec::new(), Vec::new(), Vec::new());
        let mut objects: BTreeSet<_> = self.state.members(table.class).collect();
        for row in &table.rows {
            match row.id.as_ref().map(|id| self.called(table.class, id, ids)) {
                None => nameless.push(row),
                Some(Some(object)) if objects.remove(&object) => {
                    found.extend(self.of_row(table, row, object, Some(ids)));
                }
                Some(_) => spare_rows.push(row),
            }
        }
        for row in self.unmatched(table, nameless, &mut objects, ids) {
            let compared = objects.iter().map(|&object| (object, self.of_row(table, row, object, Some(ids))));
            match compared.min_by_key(|(_, differences)| differences.len()) {
                Some((nearest, differences)) => {
                    objects.remove(&nearest);
                    found.extend(differences);
                }
                None => spare_rows.push(row),
            }
        }
        let name = &self.teller.model[table.class].name;
        let difference = |what, expected: &str, got| Difference {
            slot: Some(Slot::Class(table.class)),
            ..Difference::new(what, name.clone(), expected.into(), got)
        };
        found.extend(objects.into_iter().map(|object| {
            difference(self.teller.names.of(object), &format!("a row of {name}"), "no such row".into())
        }));
        found.extend(spare_rows.into_iter().map(|row| {
            let got = row.id.as_ref().map_or("one more row".into(), |id| format!("a row with the id {id}"));
            difference(name.clone(), "no such row", got)
        }));
        found
    }

    /// Takes out as many objects as agree with a row each, and gives the rows that are left.
    fn unmatched<'r>(
        &self,
        table: &Table,
        rows: Vec<&'r Row>,
        objects: &mut BTreeSet<ObjectId>,
        ids: &Ids,
    ) -> Vec<&'r Row> {
        let (mut graph, listed) = (UnGraph::<(), ()>::default(), Vec::from_iter(objects.iter().copied()));
        (0..rows.len() + listed.len()).for_each(|_| _ = graph.add_node(()));
        for (left, row) in rows.iter().enumerate() {
            for (right, &object) in (rows.len()..).zip(&listed) {
                if self.of_row(table, row, object, Some(ids)).is_empty() {
                    graph.add_edge(NodeIndex::new(left), NodeIndex::new(right), ());
                }
            }
        }
        let matching = petgraph::algo::maximum_matching(&graph);
        let is_free = |position| !matching.contains_node(NodeIndex::new(position));
        *objects =
            (rows.len()..).zip(listed).filter(|(at, _)| is_free(*at)).map(|(_, object)| object).collect();
        (0..).zip(rows).filter(|(at, _)| is_free(*at)).map(|(_, row)| row).collect()
    }

    /// Without `ids`, the roles are left out.
    fn of_row(&self, table: &Table, row: &Row, object: ObjectId, ids: Option<&Ids>) -> Vec<Difference> {
        let classes = row.classes.iter().filter_map(|classes| self.of_classes(table, classes, object));
        classes.chain(row.cells.iter().filter_map(|cell| self.of_cell(table, cell, object, ids))).collect()
    }

    fn of_classes(&self, table: &Table, shown: &Json, object: ObjectId) -> Option<Difference> {
        let model = self.teller.model;
        let own = |name: &Json| self.state.classes_of(object).find(|&class| *name == model[class].name);
        let named: Option<Vec<_>> = items(shown).iter().map(own).collect();
        let types = self.state.types_of(model, object);
        if named.is_some_and(|named| types.iter().all(|class| named.contains(class))) {
            return None;
        }
        let got = items(shown).iter().map(id_text).collect::<Vec<_>>().join(" & ");
        let (what, column) = (self.teller.names.of(object), format!("{}.{CLASS}", model[table.class].name));
        let difference = Difference::new(what, column, self.teller.types(self.state, object), got);
        Some(Difference { slot: types.first().map(|&class| Slot::Class(class)), ..difference })
    }

    fn of_cell(&self, table: &Table, cell: &Cell, object: ObjectId, ids: Option<&Ids>) -> Option<Difference> {
        let (model, json) = (self.teller.model, &cell.json);
        let mut columns = cell.columns.iter().map(|&at| &table.columns[at]);
        let own = columns.find(|column| self.state.is_in(object, column.owner));
        let Column { name, qualified, field, .. } = own.unwrap_or(&table.columns[cell.columns[0]]);
        let mut excess = None;
        let (expected, got) = match (*field, own) {
            (Field::Role(navigation), _) => self.of_role(navigation, json, object, ids?)?,
            (_, None) if json.is_null() => return None,
            (_, None) => ("null".into(), json.to_string()),
            (_, Some(_)) => {
                let (value, ty) = field.value(model, self.state, object)?;
                let shown = tables::read_value(model, json, ty);
                excess =
                    magnitude(&value).zip(shown.as_ref().and_then(magnitude)).map(|(own, shown)| own - shown);
                let is_close = |(excess, own): (&BigRational, BigRational)| {
                    excess.abs() * BigRational::from_integer(PRECISION.into())
                        <= own.abs().max(BigRational::from_integer(1.into()))
                };
                let is_rounded = *ty == Type::Real && json.is_number();
                if shown.as_ref() == Some(&value)
                    || (is_rounded && excess.as_ref().zip(magnitude(&value)).is_some_and(is_close))
                {
                    return None;
                }
                let got =
                    shown.map_or_else(|| json.to_string(), |shown: Value| self.teller.value(&shown, ty));
                (self.teller.value(&value, ty), got)
            }
        };
        let what = format!("{}.{name}", self.teller.names.of(object));
        let difference = Difference::new(what, qualified.clone(), expected, got);
        Some(Difference { slot: field.slot(model), object: Some(object), excess, ..difference })
    }

    /// The linked objects as the model has them and as they are shown, if those differ.
    fn of_role(
        &self,
        navigation: Navigation,
        json: &Json,
        object: ObjectId,
        ids: &Ids,
    ) -> Option<(String, String)> {
        let (model, names) = (self.teller.model, &self.teller.names);
        let (class, linked) = (model.navigation_target(navigation)?, self.state.navigate(object, navigation));
        let mut shown: Vec<_> = items(json).iter().map(|id| (self.called(class, id, ids), id)).collect();
        shown.sort_by_key(|(object, _)| *object);
        if shown.iter().map(|(object, _)| *object).eq(linked.iter().copied().map(Some)) {
            return None;
        }
        let list = |names: Vec<String>| if names.is_empty() { "none".into() } else { names.join(", ") };
        let got = shown
            .iter()
            .map(|(object, id)| object.map_or_else(|| format!("the id {id}"), |object| names.of(object)));
        Some((list(linked.iter().map(|&object| names.of(object)).collect()), list(got.collect())))
    }
}

impl View {
    /// The slots whose whole content it shows. A table with no rows shows that all of its own are empty.
    pub fn slots(&self, model: &Model) -> BTreeSet<Slot> {
        self.tables.iter().flat_map(|table| table.slots(model)).collect()
    }

    /// The slots of which it shows some content.
    pub fn shown(&self, model: &Model) -> BTreeSet<Slot> {
        let mut slots = BTreeSet::new();
        for table in &self.tables {
            let columns: BTreeSet<_> =
                table.rows.iter().flat_map(|row| &row.cells).flat_map(|cell| &cell.columns).collect();
            slots.extend(columns.into_iter().filter_map(|&at| table.columns[at].field.slot(model)));
            let has_classes = table.rows.iter().any(|row| row.classes.is_some());
            let classes = if has_classes { family(model, table.class) } else { vec![table.class] };
            slots.extend(classes.into_iter().map(Slot::Class));
        }
        slots
    }
}

impl Table {
    fn slots(&self, model: &Model) -> Vec<Slot> {
        let is_full =
            |at: &usize| self.rows.iter().all(|row| row.cells.iter().any(|cell| cell.columns.contains(at)));
        let columns = (0..self.columns.len()).filter(is_full).map(|at| &self.columns[at]);
        let columns = columns.filter(|column| model.inherits(column.owner, self.class));
        let has_classes = self.rows.iter().all(|row| row.classes.is_some());
        let classes = if has_classes { model.descendants(self.class) } else { vec![self.class] };
        columns
            .filter_map(|column| column.field.slot(model))
            .chain(classes.into_iter().map(Slot::Class))
            .collect()
    }
}
