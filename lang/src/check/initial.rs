//! Which classes and associations start empty.

use super::{Checker, each};
use crate::model::*;
use crate::syntax::Declaration;

impl Checker<'_> {
    pub(super) fn initial_content(&mut self, declarations: &[Declaration]) {
        let classes = each!(declarations, Class).filter(|class| class.given).map(|class| &class.name);
        let associations =
            each!(declarations, Association).filter(|written| written.given).map(|written| &written.name);
        let given: ahash::AHashSet<_> = classes.chain(associations).map(|name| name.text.as_str()).collect();

        let derived = self.derived_associations();
        let model = &mut *self.model;
        let mut grows: Vec<_> = model.classes.iter().map(|class| class.kind == ClassKind::Artifact).collect();
        for effect in model.tasks.iter().flat_map(|task| &task.effects) {
            match &effect.action {
                Action::Create { .. } => effect.enters.iter().for_each(|class| grows[class.0] = true),
                Action::Enter { class, .. } => {
                    grows[class.0] |= !effect.enters.is_empty() && !model.classes[class.0].parents.is_empty();
                }
                Action::Link { navigation, change, targets, .. }
                    if *change != LinkChange::Remove
                        && !targets.is_nothing()
                        && !derived.contains(&navigation.association()) =>
                {
                    let association = &mut model.associations[navigation.association().0];
                    association.starts_empty =
                        association.class.is_none() && !given.contains(&*association.name);
                }
                _ => {}
            }
        }

        let is_given = |model: &Model, class: ClassId| given.contains(&*model[class].name);
        for class in self.model.class_ids() {
            let ancestors = self.model.ancestors(class).into_iter();
            let Some(cause) = { ancestors }.find(|&other| grows[other.0] && !is_given(self.model, other))
            else {
                continue;
            };
            self.model[class].starts_empty = true;
            if let ClassKind::Link(association) = self.model[class].kind {
                self.model[association].starts_empty = true;
            }
            if is_given(self.model, class) {
                let (name, above) = (&self.model[class].name, &self.model[cause].name);
                let message = format!("`{name}` is `given`, but its superclass `{above}` starts empty");
                self.error(
                    self.model[class].span,
                    message,
                    format!("remove `given`, or make `{above}` a `given class` too"),
                );
            }
        }
    }
}
