//! Names such as `bicycle1` for the objects of a run, numbered in order of appearance.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{ClassId, ClassKind, Model};

use super::{Act, Run, State};
use crate::interpret::scenario::ObjectId;

#[derive(Clone, Debug, Default)]
pub struct Names {
    names: BTreeMap<ObjectId, String>,
    taken: BTreeSet<String>,
    /// The last number given to each stem.
    counts: BTreeMap<String, usize>,
}

impl Names {
    pub fn in_state(model: &Model, state: &State) -> Self {
        Self::default().with_state(model, state)
    }

    fn with_state(mut self, model: &Model, state: &State) -> Self {
        for object in state.objects() {
            self.invent(model, object, &state.classes_of(object).collect::<Vec<_>>());
        }
        self
    }

    pub fn in_run(model: &Model, run: &Run) -> Self {
        let mut names = Self::default();
        for (&object, name) in model.start.iter().flat_map(|start| &start.names) {
            names.assign(object, name.clone());
        }
        let mut names = names.with_state(model, &run.initial);
        let committed = run.events.iter().map(|step| &step.acts);
        for acts in committed.chain(run.attempt.iter().map(|attempt| &attempt.acts)) {
            names.add_created(model, acts);
        }
        names
    }

    /// Names the objects that these acts create.
    pub fn add_created(&mut self, model: &Model, acts: &[Act]) {
        for creation in acts.iter().filter_map(Act::task).flat_map(|task| &task.created) {
            self.invent(model, creation.object, &model.ancestors(creation.class));
        }
    }

    /// Gives the object a name that the user chose.
    pub fn assign(&mut self, object: ObjectId, name: String) {
        self.taken.insert(name.clone());
        self.names.insert(object, name);
    }

    pub fn of(&self, object: ObjectId) -> String {
        self.names.get(&object).cloned().unwrap_or_else(|| format!("object{}", object.0))
    }

    /// Names the object after the most general of its classes that can have instances, since it is likely to
    /// stay in that one.
    pub fn invent(&mut self, model: &Model, object: ObjectId, classes: &[ClassId]) {
        if self.names.contains_key(&object) {
            return;
        }
        let is_vague = |class: ClassId| model[class].is_abstract && model[class].kind != ClassKind::Artifact;
        let general =
            classes.iter().min_by_key(|&&class| (is_vague(class), model.ancestors(class).len(), class));
        let stem = stem(general.map_or("", |&class| &model[class].name));
        let count = self.counts.entry(stem.clone()).or_default();
        let name = loop {
            *count += 1;
            let name = format!("{stem}{count}");
            if !self.taken.contains(&name) {
                break name;
            }
        };
        self.assign(object, name);
    }
}

/// `Purchase order` becomes `purchaseOrder`, and `IBAN` becomes `iban`.
fn stem(class: &str) -> String {
    let mut stem = String::new();
    for word in class.split(|c: char| !c.is_alphanumeric() && c != '_') {
        let mut letters = word.chars();
        match letters.next() {
            None => continue,
            Some(_) if stem.is_empty() && !word.chars().any(char::is_lowercase) => {
                stem = word.to_lowercase();
                continue;
            }
            Some(first) if stem.is_empty() => stem.extend(first.to_lowercase()),
            Some(first) => stem.extend(first.to_uppercase()),
        }
        stem.extend(letters);
    }
    match stem.chars().last() {
        None => "object".into(),
        Some(last) if last.is_numeric() => stem + "_",
        Some(_) => stem,
    }
}
