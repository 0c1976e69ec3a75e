//! A lint for a forgotten assignment: an event never uses a parameter, and leaves a mandatory attribute to be any
//! value. Either alone is often meant. Together they nearly always mean that `x.attribute = parameter` is missing.

use std::collections::BTreeSet;

use super::Checker;
use crate::model::*;
use crate::source::Diagnostic;

fn variables_in<'e>(exprs: impl Iterator<Item = &'e Expr>) -> BTreeSet<VariableId> {
    exprs.flat_map(Expr::free_variables).collect()
}

fn calls(event: &Event) -> impl Iterator<Item = (TaskId, &[Option<Expr>])> {
    event.nodes.iter().filter_map(|node| match &node.kind {
        NodeKind::Call { task, arguments, .. } => Some((*task, &arguments[..])),
        _ => None,
    })
}

/// What the lint needs to know of a task.
struct Usage {
    /// The mandatory attributes with no default that an object gets by entering a class.
    gained: BTreeSet<AttributeId>,
    set: BTreeSet<AttributeId>,
    in_pre: BTreeSet<VariableId>,
    in_post: BTreeSet<VariableId>,
}

impl Usage {
    fn of(model: &Model, task: &Task) -> Self {
        let entered = task.effects.iter().flat_map(|effect| &effect.enters);
        let attributes = entered.flat_map(|&class| &model[class].attributes).copied();
        let gained = attributes.filter(|&id| !model[id].optional && model[id].default.is_none()).collect();
        let set = task.effects.iter().filter_map(|effect| match effect.action {
            Action::SetAttribute { attribute, .. } => Some(attribute),
            _ => None,
        });
        let (in_pre, in_post) = (variables_in(task.pre.iter()), variables_in(task.post.iter()));
        Self { gained, set: set.collect(), in_pre, in_post }
    }
}

impl Checker<'_> {
    pub(super) fn forgotten_assignments(&mut self) {
        let model = &*self.model;
        let usages: Vec<_> = model.tasks.iter().map(|task| Usage::of(model, task)).collect();
        let in_guards = variables_in(model.transitions.iter().flat_map(|transition| &transition.guard));
        let mut warnings = Vec::new();
        for event in &model.events {
            let tasks: BTreeSet<_> = calls(event).map(|(task, _)| task).collect();
            let set: BTreeSet<_> = tasks.iter().flat_map(|task| &usages[task.0].set).collect();
            let gained = tasks.iter().flat_map(|task| &usages[task.0].gained);
            let unset: Vec<_> = gained.copied().filter(|attribute| !set.contains(attribute)).collect();
            if unset.is_empty() {
                continue;
            }
            let guards = event.edges.iter().filter_map(|edge| match &edge.guard {
                Guard::When(condition) => Some(condition),
                _ => None,
            });
            let used = variables_in(
                calls(event).flat_map(|(_, arguments)| arguments.iter().flatten()).chain(guards),
            );
            let mut idle: Vec<_> = event
                .parameters
                .iter()
                .copied()
                .filter(|id| !used.contains(id) && !in_guards.contains(id))
                .collect();
            for &task in &tasks {
                let Usage { in_pre, in_post, .. } = &usages[task.0];
                for (position, &id) in
                    model[task].parameters.iter().enumerate().filter(|(_, id)| !in_post.contains(id))
                {
                    let is_guarded = event.has_own_contract()
                        && event.parameters.get(position).is_some_and(|id| in_guards.contains(id));
                    // A parameter that is only tested was still meant for an attribute of its own name.
                    let has_namesake = unset.iter().any(|&attribute| model[attribute].name == model[id].name);
                    idle.extend((has_namesake || !(in_pre.contains(&id) || is_guarded)).then_some(id));
                }
            }
            warnings
                .extend(idle.into_iter().filter_map(|parameter| self.forgotten(&model[parameter], &unset)));
        }
        self.warnings.extend(warnings);
    }

    /// The warning, which names the attribute that the parameter was most likely meant for.
    fn forgotten(&self, parameter: &Variable, unset: &[AttributeId]) -> Option<Diagnostic> {
        // An object cannot be the value of an attribute.
        let attributes = unset.iter().map(|&id| &self.model[id]).filter(|_| parameter.ty.class().is_none());
        let fits = |attribute: &Attribute| self.conforms(&parameter.ty, &attribute.ty);
        let attribute =
            attributes.min_by_key(|attribute| (!fits(attribute), attribute.name != parameter.name))?;
        let (name, owner) = (&attribute.name, &self.model[attribute.owner].name);
        let message = format!(
            "no `post` uses `{}`, and nothing sets the `{name}` of the `{owner}`, which can then be any value",
            parameter.name
        );
        let value = if fits(attribute) { parameter.name.as_str() } else { "…" };
        Some(Diagnostic::new(
            parameter.span,
            message,
            format!("set it in a `post`, as in `result.{name} = {value}`, or remove the parameter"),
        ))
    }
}
