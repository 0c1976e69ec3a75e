//! Builds the class hierarchy. A generalisation with an error is left out, so that the rest can still be
//! checked.

use ahash::AHashSet;

use super::Checker;
use crate::model::*;
use crate::source::Span;
use crate::{graph, limits, syntax};

impl Checker<'_> {
    pub(super) fn hierarchy(&mut self, classes: &[(ClassId, &syntax::Class)]) {
        let parents: Vec<_> = classes.iter().map(|&(id, written)| self.parents(id, written)).collect();
        let needs: Vec<Vec<_>> =
            parents.iter().map(|direct| direct.iter().map(|(parent, _)| parent.0).collect()).collect();
        for component in graph::components(&needs) {
            let (true, Some(&last)) = (graph::is_cyclic(&needs, &component), component.iter().max()) else {
                component.iter().for_each(|&class| self.inherit(ClassId(class), &parents[class]));
                continue;
            };
            for &(parent, span) in parents[last].iter().filter(|(parent, _)| component.contains(&parent.0)) {
                let (name, parent) = (&self.model.classes[last].name, &self.model[parent].name);
                let through =
                    if name == parent { String::new() } else { format!(", in a cycle through `{parent}`") };
                let message = format!("`{name}` inherits from itself{through}");
                self.error(span, message, "remove one `extends` of the cycle");
            }
        }
        for class in self.model.class_ids() {
            for parent in self.model[class].parents.clone() {
                self.model[parent].children.push(class);
            }
        }
    }

    fn parents(&mut self, class: ClassId, written: &syntax::Class) -> Vec<(ClassId, Span)> {
        if let ClassKind::State(artifact) = self.model[class].kind {
            return vec![(artifact, written.name.span)];
        }
        if self.damage.is_unsure(written.name.span) {
            self.orphans.insert(class);
        }
        let mut seen = AHashSet::new();
        let parent = |name: &syntax::Name| {
            let Some(parent) = self.class_named(name) else {
                self.orphans.insert(class);
                return None;
            };
            if self.model[parent].kind == ClassKind::Artifact {
                let message =
                    format!("the only direct subclasses of the artifact `{}` are its states", name.text);
                return self.fail(name.span, message, "extend one of its states, or declare a state");
            }
            if !seen.insert(parent) {
                return self.fail(name.span, format!("`{}` is extended twice", name.text), "remove one");
            }
            Some((parent, name.span))
        };
        written.parents.iter().filter_map(parent).collect()
    }

    /// Gives the class its parents. Call it only after they have been given theirs.
    fn inherit(&mut self, class: ClassId, parents: &[(ClassId, Span)]) {
        self.model[class].parents = parents.iter().map(|&(parent, _)| parent).collect();
        let ancestors = self.model.ancestors(class);
        let links = ancestors.iter().filter(|&&class| matches!(self.model[class].kind, ClassKind::Link(_)));
        let Class { name, span, .. } = &self.model[class];
        let (message, help) = if ancestors.len() > limits::ANCESTORS + 1 {
            (
                format!("`{name}` inherits from more than {} classes", limits::ANCESTORS),
                "flatten the hierarchy",
            )
        } else if links.count() > 1 {
            (
                format!("`{name}` is a kind of two association classes"),
                "an instance stands for one link; keep one of them",
            )
        } else {
            return;
        };
        self.error(*span, message, help);
        self.model[class].parents.clear();
    }
}
