//! Gaps: the rare models whose schema is an under-approximation, because it leaves out some of their runs.
//!
//! Witnesses are still found in such a model, but nothing is proved.

use bauml_lang::model::{ClassId, ClassKind};

use super::Translation;

/// What is left out, and how the user can avoid it.
#[derive(Clone, Debug)]
pub struct Gap {
    /// The part of the model, as a sentence.
    pub what: String,
    /// What to change.
    pub advice: &'static str,
}

impl Translation<'_> {
    pub fn gap(&self) -> Option<Gap> {
        let model = self.model;
        let gap = |what: String, advice| Some(Gap { what, advice });
        if let Some(event) = self.transitions.occurrences.iter().position(|event| !event.markings.complete) {
            let what =
                format!("event `{}` has too many interleavings to cover them all", model.events[event].name);
            return gap(what, "put some of its parallel branches in sequence");
        }
        let is_link = |class: ClassId| matches!(model[class].kind, ClassKind::Link(_));
        for effect in model.tasks.iter().flat_map(|task| &task.effects) {
            let states: Vec<ClassId> = effect
                .enters
                .iter()
                .copied()
                .filter(|&class| matches!(model[class].kind, ClassKind::State(_)))
                .collect();
            let has_rival = |state: &&ClassId| {
                states.iter().any(|other| other != *state && model[*other].kind == model[**state].kind)
            };
            if let Some(&state) = states.iter().find(has_rival) {
                return gap(
                    format!("a task puts an object in `{}` and in another state at once", model[state].name),
                    "let no class extend two states of one artifact",
                );
            }
            if let (bauml_lang::model::Action::Enter { .. }, Some(&link)) =
                (&effect.action, effect.enters.iter().find(|&&class| is_link(class)))
            {
                return gap(
                    format!(
                        "a task moves an existing object into the association class `{}`",
                        model[link].name
                    ),
                    "create its instances with oclIsNew",
                );
            }
        }
        // When its link is removed, an instance of an association class leaves only the classes above and
        // below that class. Look for another class that it could be in at the same time.
        let is_beside = |link: ClassId, other: ClassId| {
            let below = model.descendants(link);
            let is_left = below.iter().any(|&subclass| model.inherits(subclass, other));
            let can_share = |parent: &ClassId| {
                model[*parent].overlapping && below.iter().any(|&subclass| model.inherits(subclass, *parent))
            };
            !is_left && model[other].parents.iter().any(can_share)
        };
        let mut links = model
            .class_ids()
            .filter(|&class| is_link(class) && self.changing.contains(&self.membership(class)));
        let link = links.find(|&link| model.class_ids().any(|other| is_beside(link, other)))?;
        gap(
            format!(
                "an instance of the association class `{}` may be in unrelated classes too",
                model[link].name
            ),
            "give its subclasses no overlapping parent",
        )
    }
}
