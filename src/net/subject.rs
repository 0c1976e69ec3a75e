//! A workflow as the engines see it: one net, with the elements and variables that it speaks of.

use bauml_lang::source::Span;
use bauml_lang::workflow::{
    Affects, Diagram, ElementId, Net, Note, Unmodelled, Variable, VariableId, Workflow,
};

use super::Stop;
use crate::runtime::outcome::UnknownReason;

#[derive(Clone, Debug)]
pub struct Subject {
    pub name: String,
    pub span: Span,
    /// The workflow's own elements, then a copy of each flattened call's.
    pub diagram: Diagram,
    pub own_elements: usize,
    /// The copies of called actions, by their labels in their own workflows.
    pub called_actions: Vec<(String, ElementId)>,
    /// The workflow's own variables, then those that only its calls have.
    pub variables: Vec<Variable>,
    pub own_variables: usize,
    /// Its arcs are sorted by place, and list no place twice.
    pub net: Net,
    /// Why the net could not be built, in which case it means nothing.
    pub unbuilt: Option<Stop>,
    /// The flows and steps that no values allow, each with a clause that says why.
    pub closed: Vec<(ElementId, String)>,
    pub duties: Duties,
    pub notes: Vec<Note>,
    pub unmodelled: Vec<Unmodelled>,
}

/// Which checks a subject gets besides `completes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duties {
    All,
    /// All but `safe`.
    Classical,
    /// Only `safe`.
    Ibm,
}

impl Subject {
    /// With no net yet.
    pub(super) fn blank(workflow: &Workflow, duties: Duties) -> Self {
        Self {
            name: workflow.name.clone(),
            span: workflow.span,
            diagram: workflow.diagram.clone(),
            own_elements: workflow.diagram.elements.len(),
            called_actions: Vec::new(),
            variables: workflow.variables.clone(),
            own_variables: workflow.variables.len(),
            net: Net::default(),
            unbuilt: None,
            closed: Vec::new(),
            duties,
            notes: workflow.notes.clone(),
            unmodelled: workflow.unmodelled.clone(),
        }
    }

    /// Why no verdict on the net would be one on the workflow, if there is a reason. With `about_data`, parts that
    /// affect only variables count too.
    pub fn doubt(&self, about_data: bool) -> Option<UnknownReason> {
        let unmodelled =
            self.unmodelled.iter().find(|part| about_data || part.affects == Affects::Everything);
        self.unbuilt.map(Into::into).or(unmodelled.map(|part| UnknownReason::Unmodelled(part.what.clone())))
    }

    /// Whether some step depends on a value.
    pub fn has_conditions(&self) -> bool {
        let mut updates = self.net.transitions.iter().chain(&self.net.excuses).flat_map(|step| &step.updates);
        updates.any(|update| update.test.as_constant() != Some(true))
    }

    /// The workflow's own actions of this name. If it has none, the copies of called actions with that name.
    pub fn actions_named(&self, name: &str) -> Vec<ElementId> {
        let mut actions = self.diagram.actions_named(name);
        actions.retain(|&element| element < self.own_elements);
        let called = self.called_actions.iter().filter(|(label, _)| label == name);
        if actions.is_empty() { called.map(|&(_, element)| element).collect() } else { actions }
    }

    pub fn variable_named(&self, name: &str) -> Option<VariableId> {
        self.variables.iter().position(|variable| !variable.hidden && variable.name == name)
    }
}
