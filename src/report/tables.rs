//! A state as tables: one for each root class and each association that has anything in it.

use std::collections::BTreeSet;

use bauml_lang::model::{AssociationId, AttributeId, ClassId, ClassKind};

use super::story::{Mark, Teller};
use crate::interpret::State;
use crate::interpret::scenario::ObjectId;

pub(crate) struct Table {
    /// The name of the class or association, then those of the columns.
    pub header: Vec<String>,
    pub rows: Vec<Row>,
}

pub(crate) struct Row {
    pub mark: Mark,
    /// Each with whether it changed. The first is the object's name, and is empty for a link.
    pub cells: Vec<(String, bool)>,
}

impl Teller<'_> {
    /// The tables of `after`, marked with how it differs from `before`. Removed rows are kept.
    pub fn tables(&self, before: &State, after: &State) -> Vec<Table> {
        let model = self.model;
        let roots = model.class_ids().filter(|&class| model[class].parents.is_empty());
        let plain = model.association_ids().filter(|&association| model[association].class.is_none());
        let objects = roots.map(|class| self.class_table(class, before, after));
        let links = plain.map(|association| self.link_table(association, before, after));
        objects.chain(links).filter(|table| !table.rows.is_empty()).collect()
    }

    fn class_table(&self, root: ClassId, before: &State, after: &State) -> Table {
        let model = self.model;
        let objects: BTreeSet<_> = before.members(root).chain(after.members(root)).collect();
        let shown_in = |object| if after.is_in(object, root) { after } else { before };
        let classes: BTreeSet<_> =
            objects.iter().flat_map(|&object| shown_in(object).classes_of(object)).collect();
        let mut attributes: Vec<AttributeId> =
            classes.iter().flat_map(|&class| model[class].attributes.clone()).collect();
        attributes.sort_by_key(|&attribute| model.ancestors(model[attribute].owner).len());
        let has_types = classes.len() > 1;
        let association = match model[root].kind {
            ClassKind::Link(association) => Some(association),
            _ => None,
        };

        let mut header = vec![model[root].name.clone()];
        header.extend(
            has_types.then(|| if model[root].kind == ClassKind::Artifact { "state" } else { "class" }.into()),
        );
        header.extend(association.iter().flat_map(|&id| &model[id].roles).map(|role| role.name.clone()));
        header.extend(attributes.iter().map(|&attribute| model[attribute].name.clone()));

        let cells = |state: &State, object: ObjectId| {
            let mut cells = vec![self.names.of(object)];
            cells.extend(has_types.then(|| self.types(state, object)));
            let link = association.and_then(|id| state.links_of(id).find(|link| link.object == Some(object)));
            cells.extend(link.iter().flat_map(|link| &link.ends).map(|&end| self.names.of(end)));
            cells.extend(attributes.iter().map(|&id| match state.is_in(object, model[id].owner) {
                true => self.value(state.attribute(object, id), &model[id].ty),
                false => String::new(),
            }));
            cells
        };
        let row = |&object: &ObjectId| {
            let mark = Mark::between(before.is_in(object, root), after.is_in(object, root));
            let now = cells(shown_in(object), object);
            let earlier = if mark == Mark::Same { cells(before, object) } else { now.clone() };
            let mark = if earlier == now { mark } else { Mark::Changed };
            Row {
                mark,
                cells: now.into_iter().zip(earlier).map(|(is, was)| (is.clone(), is != was)).collect(),
            }
        };
        Table { header, rows: objects.iter().map(row).collect() }
    }

    fn link_table(&self, association: AssociationId, before: &State, after: &State) -> Table {
        let links: BTreeSet<_> = before.links_of(association).chain(after.links_of(association)).collect();
        let rows = links.into_iter().map(|link| {
            let cells = std::iter::once(String::new()).chain(link.ends.iter().map(|&end| self.names.of(end)));
            Row {
                mark: Mark::between(before.has_link(link), after.has_link(link)),
                cells: cells.map(|cell| (cell, false)).collect(),
            }
        });
        let association = &self.model[association];
        let header =
            std::iter::once(&association.name).chain(association.roles.iter().map(|role| &role.name));
        Table { header: header.cloned().collect(), rows: rows.collect() }
    }
}
