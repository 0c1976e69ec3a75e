//! Pictures of a model.
//!
//! Each kind of diagram is first a [`Figure`]: nodes and edges with no positions. A [`Layout`] places
//! them, by the file's own coordinates or in layers, and [`svg`] draws them. [`plantuml`] needs no layout.

mod behaviour;
mod bpmn;
mod classes;
mod geometry;
mod icons;
mod layers;
mod measure;
mod placement;
pub mod plantuml;
pub mod svg;
mod workflow;

use bauml_lang::model::{ClassKind, Goal, Model};
use bauml_lang::source::{Sources, Span};
pub use bauml_lang::workflow::Point;
use bauml_lang::workflow::drawing::Symbol;
pub use geometry::{Layout, Rect, Route};
pub use layers::MOST_NODES;
pub use workflow::{Panel, Shown, WorkflowFigure};

/// A guard is cut after this many characters.
const LONGEST_GUARD: usize = 90;

#[derive(Clone, Debug)]
pub struct Figure {
    pub title: String,
    pub kind: Kind,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// The file's own, if it has one.
    pub layout: Option<Layout>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Classes,
    Objects,
    Lifecycle,
    Activity,
    Workflow,
    /// A workflow in BPMN's symbols.
    Process,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub form: Form,
    /// BPMN's symbol, which is drawn in place of the form's plain outline.
    pub symbol: Option<Symbol>,
    pub title: String,
    /// Written in guillemets above the title.
    pub stereotype: &'static str,
    /// The lines of the compartment under the title.
    pub rows: Vec<(String, Tone)>,
    pub tone: Tone,
    /// The frame or lane that holds it, which comes earlier among the nodes.
    pub parent: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A class, an object or a piece of data.
    Box,
    /// A state or an action.
    Rounded,
    /// A decision that shows its name inside.
    Hexagon,
    /// A decision or a merge, or a gateway.
    Diamond,
    /// A decision that may take several ways.
    RingedDiamond,
    Bar,
    Start,
    /// A flow final node.
    End,
    /// A final state, or an activity final node.
    Stop,
    /// A place or an event.
    Circle,
    /// A subprocess, scope, pool or lane, around what it holds.
    Frame,
}

#[derive(Clone, Debug)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    pub stroke: Stroke,
    /// BPMN's symbol, which is drawn in place of the stroke.
    pub symbol: Option<Symbol>,
    pub label: String,
    /// What is written at `from` and at `to`.
    pub ends: Option<[String; 2]>,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stroke {
    Plain,
    Arrow,
    Dashed,
    /// From a superclass to a subclass.
    Generalisation,
}

/// What the picture says about an element.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Dead,
    Unknown,
    Added,
    Changed,
    Removed,
    /// It keeps its place, and is not drawn.
    Absent,
}

/// The class diagram, the lifecycles, then the activities. `tone` says what is known of each goal.
pub fn figures(model: &Model, sources: &Sources, tone: &dyn Fn(Goal) -> Tone) -> Vec<Figure> {
    let artifacts = model.class_ids().filter(|&class| model[class].kind == ClassKind::Artifact);
    let lifecycles = artifacts.map(|artifact| behaviour::lifecycle(model, sources, artifact, tone));
    let activities = model.event_ids().map(|event| behaviour::activity(model, sources, event, tone));
    let all = std::iter::once(classes::figure(model, tone)).chain(lifecycles).chain(activities);
    all.filter(|figure| !figure.nodes.is_empty()).collect()
}

impl Figure {
    pub fn new(kind: Kind, title: impl Into<String>) -> Self {
        Self { title: title.into(), kind, nodes: Vec::new(), edges: Vec::new(), layout: None }
    }

    pub fn add(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }
}

impl Node {
    /// Whether it only comments on the figure.
    fn is_artifact(&self) -> bool {
        matches!(self.symbol, Some(Symbol::Annotation | Symbol::Group))
    }

    pub fn new(form: Form, title: impl Into<String>, tone: Tone) -> Self {
        Self { form, symbol: None, title: title.into(), stereotype: "", rows: Vec::new(), tone, parent: None }
    }
}

impl Edge {
    pub fn new(from: usize, to: usize, stroke: Stroke, label: impl Into<String>, tone: Tone) -> Self {
        Self { from, to, stroke, symbol: None, label: label.into(), ends: None, tone }
    }
}

/// The source as the user wrote it, on one line.
fn quote(sources: &Sources, span: Span) -> String {
    let text = sources.get(span.file).ok().and_then(|file| file.source().get(span.start..span.end));
    let text = text.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    match text.char_indices().nth(LONGEST_GUARD) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text,
    }
}
