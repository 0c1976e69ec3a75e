//! What the user drew: nodes, containers and flows in one table, with the file's layout if it has one.

use std::sync::Arc;

use ahash::AHashMap;

use super::Shared;
use super::drawing::Drawing;
use crate::source::Span;

/// Position in [`Diagram::elements`].
pub type ElementId = usize;

/// The elements of a workflow as the user drew them. `diagram[id]` looks one up.
#[derive(Clone, Debug, Default)]
pub struct Diagram {
    /// All its elements. Clones share them, because each report holds its workflow's diagram, which can be
    /// large.
    pub elements: Shared<Element>,
}

/// A node, a container or a flow.
#[derive(Clone, Debug)]
pub struct Element {
    /// What it is.
    pub kind: ElementKind,
    /// The file's id for it. A reader gives an element with neither id nor name the id `kind@line`.
    pub id: String,
    /// Empty if it has none. For a flow, its name or guard.
    pub name: String,
    /// What the notation calls it, such as "timer boundary event". Findings use this word.
    pub noun: &'static str,
    /// What findings call it if it has no name, such as "parallel gateway after `Pay`". Otherwise empty.
    pub description: String,
    /// Where it is in the file.
    pub span: Span,
    /// The subprocess, pool or lane that holds it, or the action whose pin or boundary event it is.
    pub parent: Option<ElementId>,
    /// Whether it gets a `runs` check. It passes if a [`super::Transition::executing`] it can fire.
    pub must_run: bool,
    /// How the file draws it, if the file says.
    pub drawing: Option<Arc<Drawing>>,
}

/// What an element is, as far as drawing it and explaining a failure go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ElementKind {
    /// A start event or an initial node.
    Start,
    /// An end that takes one token.
    End,
    /// An end that stops everything.
    Stop,
    /// A task, or any other step that does work.
    Action,
    /// An intermediate or boundary event.
    Event,
    /// An exclusive split.
    Decision,
    /// An exclusive join.
    Merge,
    /// A parallel split.
    Fork,
    /// A parallel join.
    Join,
    /// An inclusive split or join.
    Inclusive,
    /// A subprocess, scope or structured activity: the `parent` of what it holds.
    Container,
    /// A pool or lane.
    Lane,
    /// A data object, store or buffer.
    Data,
    /// An input or output of an action, which is its `parent`.
    Pin,
    /// A place of a net file.
    Place,
    /// A text annotation or a group, which is only drawn.
    Artifact,
    /// A sequence flow, control flow, object flow, link or arc.
    Flow {
        /// The element at which it starts.
        from: ElementId,
        /// The element at which it ends.
        to: ElementId,
    },
    /// A message flow or association, drawn dashed.
    Message {
        /// The element at which it starts.
        from: ElementId,
        /// The element at which it ends.
        to: ElementId,
    },
}

/// A position on the page; `y` grows downwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    /// The distance from the left.
    pub x: f64,
    /// The distance from the top.
    pub y: f64,
}

impl ElementKind {
    /// The two ends of a flow or message.
    pub fn ends(self) -> Option<(ElementId, ElementId)> {
        match self {
            Self::Flow { from, to } | Self::Message { from, to } => Some((from, to)),
            _ => None,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Start => "start",
            Self::End => "end",
            Self::Stop => "stop",
            Self::Action => "action",
            Self::Event => "event",
            Self::Decision => "decision",
            Self::Merge => "merge",
            Self::Fork => "fork",
            Self::Join => "join",
            Self::Inclusive => "inclusive gateway",
            Self::Container => "subprocess",
            Self::Lane => "lane",
            Self::Data => "object node",
            Self::Pin => "pin",
            Self::Place => "place",
            Self::Artifact => "artifact",
            Self::Flow { .. } => "flow",
            Self::Message { .. } => "message flow",
        }
    }
}

impl Element {
    /// An element with the kind's usual noun. Only an action starts out as `must_run`.
    pub fn new(kind: ElementKind, id: impl Into<String>, name: impl Into<String>, span: Span) -> Self {
        let (id, name, must_run) = (id.into(), name.into(), kind == ElementKind::Action);
        let (description, parent, drawing) = Default::default();
        Self { kind, id, name, noun: kind.noun(), description, span, parent, must_run, drawing }
    }

    /// Whether a query or an injection may name it.
    pub fn is_action(&self) -> bool {
        self.must_run
            || matches!(self.kind, ElementKind::Action | ElementKind::Event | ElementKind::Container)
    }

    /// Its name, else its id.
    pub fn title(&self) -> &str {
        if self.name.is_empty() { &self.id } else { &self.name }
    }

    /// What a list calls it, such as the steps of a run: its description, else its title.
    pub fn caption(&self) -> &str {
        if self.description.is_empty() { self.title() } else { &self.description }
    }

    /// What a sentence calls it: "`Pay`", or "the task after `Order`".
    pub fn phrase(&self) -> String {
        if self.description.is_empty() { format!("`{}`", self.title()) } else { self.phrase_with_noun() }
    }

    /// The same, but always saying what it is: "the task `Pay`".
    pub fn phrase_with_noun(&self) -> String {
        if self.description.is_empty() {
            format!("the {} `{}`", self.noun, self.title())
        } else {
            format!("the {}", self.description)
        }
    }

    /// Whether it is a start, an end, a stop, or an intermediate or boundary event.
    pub fn is_event(&self) -> bool {
        matches!(self.kind, ElementKind::Start | ElementKind::Event | ElementKind::End | ElementKind::Stop)
    }
}

impl Diagram {
    /// Adds an element, and returns its position.
    pub fn add(&mut self, element: Element) -> ElementId {
        self.elements.push(element);
        self.elements.len() - 1
    }

    /// What holds the element, innermost first.
    pub fn ancestors(&self, id: ElementId) -> impl Iterator<Item = ElementId> {
        std::iter::successors(self[id].parent, |&holder| self[holder].parent).take(self.elements.len())
    }

    /// The node that a pin or a boundary event is drawn on.
    pub fn host(&self, id: ElementId) -> Option<ElementId> {
        let element = &self[id];
        let is_attached = element.kind == ElementKind::Pin || element.noun.ends_with("boundary event");
        element.parent.filter(|&parent| is_attached && self[parent].kind != ElementKind::Lane)
    }

    /// The element, or its action if it is a pin.
    pub fn without_pin(&self, id: ElementId) -> ElementId {
        self[id].parent.filter(|_| self[id].kind == ElementKind::Pin).unwrap_or(id)
    }

    /// The actions with this label; else those with this name or id.
    pub fn actions_named(&self, name: &str) -> Vec<ElementId> {
        let labels = self.labels();
        let actions = (0..labels.len()).filter(|&id| self[id].is_action());
        let labelled: Vec<_> =
            actions.clone().filter(|&id| self[id].must_run && labels[id] == name).collect();
        let loosely = actions.filter(|&id| self[id].name == name || self[id].id == name);
        if labelled.is_empty() { loosely.collect() } else { labelled }
    }

    /// What check ids and queries call each element. Those that must run get [`unique_labels`].
    /// An action keeps a name that it shares only with events.
    pub fn labels(&self) -> Vec<String> {
        let checked = (0..self.elements.len()).filter(|&id| self[id].must_run);
        let (events, actions): (Vec<_>, Vec<_>) = checked.partition(|&id| self[id].is_event());
        let name_and_id = |&id: &ElementId| (&*self[id].name, &*self[id].id);
        let mut unique = unique_labels(actions.iter().map(name_and_id));
        if !events.is_empty() {
            // With its label in place of its id, an action gets that label again.
            let settled = actions.iter().zip(&unique).map(|(&id, label)| (&*self[id].name, &**label));
            unique = unique_labels(settled.chain(events.iter().map(name_and_id)));
        }
        let mut labels: Vec<_> = self.elements.iter().map(|element| element.title().to_owned()).collect();
        actions.into_iter().chain(events).zip(unique).for_each(|(id, label)| labels[id] = label);
        labels
    }
}

impl std::ops::Index<ElementId> for Diagram {
    type Output = Element;
    fn index(&self, id: ElementId) -> &Element {
        &self.elements[id]
    }
}

impl std::ops::IndexMut<ElementId> for Diagram {
    fn index_mut(&mut self, id: ElementId) -> &mut Element {
        &mut self.elements[id]
    }
}

/// For each pair of a name and an id: the name, or the id where the name is missing or repeated.
/// A label that would still repeat ends in `.2`, `.3`.
pub fn unique_labels<'a>(named: impl Iterator<Item = (&'a str, &'a str)> + Clone) -> Vec<String> {
    let mut uses: AHashMap<&str, usize> = AHashMap::new();
    for (name, _) in named.clone() {
        *uses.entry(name).or_default() += 1;
    }
    let mut taken: AHashMap<String, usize> = AHashMap::new();
    let label = |(name, id): (&str, &str)| {
        let stem = if id.is_empty() || (!name.is_empty() && uses.get(name) == Some(&1)) { name } else { id };
        let mut label = stem.to_owned();
        while taken.contains_key(&label) {
            let count = taken.entry(stem.to_owned()).or_default();
            *count += 1;
            label = format!("{stem}.{count}");
        }
        taken.insert(label.clone(), 1);
        label
    };
    named.map(label).collect()
}

#[cfg(test)]
mod tests {
    use super::unique_labels;

    #[test]
    fn ids_stand_in_for_missing_and_repeated_names() {
        let named = [("Pay", "a"), ("Ship", "b"), ("Pay", "c"), ("", "d"), ("Pay", "c"), ("c.2", "e")];
        assert_eq!(unique_labels(named.into_iter()), ["a", "Ship", "c", "d", "c.2", "c.2.2"]);
    }
}
