//! A workflow's diagram, and the marks that a check lays over it.
//!
//! Each panel of the diagram is on the page once. A check's picture refers to the panels that it needs: the
//! workflow's own, and the inside of each collapsed subprocess or call that the check has to do with.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::workflow::{ElementId, ElementKind};
use indexmap::IndexSet;
use maud::{Markup, html};

use super::legend::{Key, legend};
use super::stepper::Film;
use super::{framed, viewer};
use crate::net::{Finding, Status, Tokens, WorkflowReport};
use crate::report::diagram::svg::{self, n};
use crate::report::diagram::{Figure, Form, Layout, Panel, Point, Rect, Shown, Tone, WorkflowFigure};
use crate::runtime::outcome::CheckKind;

/// In a picture with more panels than this, nothing could be found. The rest stay collapsed.
const MOST_PANELS: usize = 12;
/// The room for the title of a panel.
const HEADING: f64 = 30.0;
/// On paper, a node names this many of the steps that were taken at it.
const MOST_NUMBERS: usize = 4;

pub(super) struct Board<'a> {
    pub workflow: &'a WorkflowReport,
    /// By the id of their check.
    subjects: BTreeMap<String, Vec<ElementId>>,
    id: String,
    drawn: WorkflowFigure,
    /// For each panel, its layout and bounds, computed when first needed.
    layouts: Vec<OnceCell<Option<(Layout, Rect)>>>,
    /// For each panel, what its legend says of its tones.
    tones: Vec<BTreeSet<Key>>,
}

/// What is laid over the diagram.
#[derive(Default)]
pub(super) struct Marks<'a> {
    /// The elements that a failure names, with the one that the report points at first.
    pub culprits: &'a [ElementId],
    /// The elements that a check which does not fail is about.
    pub subjects: &'a [ElementId],
    /// For each step of a run: the element that fired, and the tokens after it.
    pub steps: &'a [(Option<ElementId>, Tokens)],
}

impl<'a> Board<'a> {
    pub fn new(workflow: &'a WorkflowReport, id: String) -> Self {
        let diagram = &workflow.diagram;
        let mut subjects = BTreeMap::<_, Vec<_>>::new();
        for ((label, element), id) in diagram.labels().into_iter().zip(&diagram.elements).zip(0..) {
            if element.must_run {
                subjects.entry(format!("runs:{}.{label}", workflow.name)).or_default().push(id);
            } else if element.kind == ElementKind::Data && id < workflow.own_elements {
                subjects.entry(format!("initialised:{}.{label}", workflow.name)).or_default().push(id);
            }
        }
        let runs = workflow.findings.iter().filter(|finding| finding.kind == CheckKind::Runs);
        let statuses: BTreeMap<_, _> =
            runs.filter_map(|finding| Some((*subjects.get(&finding.id)?.first()?, finding.status))).collect();
        let tone = |element: ElementId| match statuses.get(&element) {
            Some(Status::Fail) => Tone::Dead,
            Some(Status::Unknown) => Tone::Unknown,
            _ => Tone::Plain,
        };
        let drawn = WorkflowFigure::new(&workflow.name, diagram, workflow.own_elements, &tone);
        let layouts = drawn.panels.iter().map(|_| OnceCell::new()).collect();
        let tones = drawn.panels.iter().map(|panel| tone_keys(&panel.figure).collect()).collect();
        Self { workflow, subjects, id, drawn, layouts, tones }
    }

    /// The action that a check is about, or the shapes of its variable.
    pub fn subjects(&self, finding: &Finding) -> &[ElementId] {
        self.subjects.get(&finding.id).map_or(&[], Vec::as_slice)
    }

    /// The figures of its own panels. A workflow that it calls has a board of its own.
    pub fn figures(&self) -> impl Iterator<Item = (&Figure, Markup)> {
        let own = self.drawn.panels.iter().enumerate().filter(|(_, panel)| !panel.is_called);
        own.map(|(panel, one)| (&one.figure, framed(&one.figure.title, self.original(panel))))
    }

    /// The panels that pictures have referred to, apart from those of [`Self::figures`] if they are on the page.
    pub fn offstage(&self, has_figures: bool) -> Markup {
        let is_missing = |&panel: &usize| {
            self.layouts[panel].get().is_some() && (self.drawn.panels[panel].is_called || !has_figures)
        };
        html! { @for picture in (0..self.layouts.len()).filter(is_missing).filter_map(|panel| self.original(panel)) { (picture) } }
    }

    fn original(&self, panel: usize) -> Option<Markup> {
        let ((layout, bounds), figure) = (self.layout(panel)?, &self.drawn.panels[panel].figure);
        let drawing = html! { g id={ (self.id) "-" (panel) } { (svg::drawing(figure, layout)) } };
        Some(svg::picture(&figure.title, *bounds, drawing))
    }

    fn layout(&self, panel: usize) -> Option<&(Layout, Rect)> {
        let figure = &self.drawn.panels[panel].figure;
        let lay_out = || {
            let layout = Layout::of(figure)?;
            let bounds = layout.bounds(figure);
            Some((layout, bounds))
        };
        self.layouts[panel].get_or_init(lay_out).as_ref()
    }

    /// The diagram with the marks, and their legend.
    pub fn picture(&self, marks: &Marks) -> Markup {
        let panels = self.panels(marks);
        if !panels.contains(&0) {
            return html! { p.faint { "The workflow is too large to draw." } };
        }
        let (mut keys, mut parts, mut whole) = (BTreeSet::new(), Vec::new(), None::<Rect>);
        for (panel, (layout, bounds)) in panels.iter().filter_map(|&panel| Some((panel, self.layout(panel)?)))
        {
            let figure = &self.drawn.panels[panel].figure;
            let room = whole.map_or(*bounds, |taken| self.room(panel, *bounds, taken));
            whole = Some(whole.map_or(room, |taken| taken.union(room.grown(HEADING / 4.0))));
            let shift = (room.x - bounds.x, room.y + room.height - bounds.y - bounds.height);
            let mut overlay = Overlay { board: self, panels: &panels, panel, layout, keys: &mut keys };
            parts.push(html! {
                @if panel > 0 { (svg::inset(&figure.title, room)) }
                g transform={ "translate(" (n(shift.0)) " " (n(shift.1)) ")" } {
                    use href={ "#" (self.id) "-" (panel) } {}
                    (overlay.marks(marks))
                }
            });
            keys.extend(&self.tones[panel]);
        }
        let (title, parts) = (&self.drawn.panels[0].figure.title, html! { @for part in parts { (part) } });
        html! { (viewer(svg::picture(title, whole.unwrap_or_default(), parts))) (legend(keys)) }
    }

    /// Where a further panel goes, with its title: beneath a wide diagram and beside a tall one, in line with the
    /// shape that it belongs to.
    fn room(&self, panel: usize, bounds: Rect, taken: Rect) -> Rect {
        let Panel { figure, holder, .. } = &self.drawn.panels[panel];
        let (width, height) = (bounds.width.max(svg::heading_width(&figure.title)), bounds.height + HEADING);
        let Some((layout, first)) = self.layout(0) else { return bounds };
        let middle = match holder.and_then(|holder| self.drawn.outwards(holder).last()) {
            Some((_, Shown::Node(node))) => layout.nodes[node].centre(),
            _ => first.centre(),
        };
        let in_line = |middle: f64, size: f64, start: f64, length: f64| {
            (middle - size / 2.0).min(start + length - size).max(start)
        };
        let (x, y) = match first.height > first.width {
            true => (taken.x + taken.width + HEADING / 4.0, in_line(middle.y, height, first.y, first.height)),
            false => (in_line(middle.x, width, first.x, first.width), taken.y + taken.height + HEADING / 4.0),
        };
        Rect { x, y, width, height }
    }

    /// The panels to show. Those with the failure in them are chosen before those that the run only passes.
    fn panels(&self, marks: &Marks) -> BTreeSet<usize> {
        let run = marks.steps.iter().rev().flat_map(|(fired, tokens)| tokens.keys().chain(fired));
        let elements: IndexSet<_> = marks.culprits.iter().chain(marks.subjects).chain(run).collect();
        let mut chosen = BTreeSet::from([0]);
        for (panel, _) in elements.into_iter().flat_map(|&element| self.drawn.outwards(element)) {
            if chosen.len() < MOST_PANELS {
                chosen.insert(panel);
            }
        }
        chosen.retain(|&panel| self.layout(panel).is_some());
        chosen
    }
}

/// The keys for the tones that a figure has.
pub(super) fn tone_keys(figure: &Figure) -> impl Iterator<Item = Key> {
    let of_rows = figure.nodes.iter().flat_map(|node| &node.rows).map(|&(_, tone)| tone);
    let tones = figure.nodes.iter().map(|node| node.tone).chain(figure.edges.iter().map(|edge| edge.tone));
    tones.chain(of_rows).filter_map(|tone| match tone {
        Tone::Dead => Some(Key::Dead),
        Tone::Unknown => Some(Key::Unknown),
        _ => None,
    })
}

/// Draws the marks that fall on one panel of a picture.
struct Overlay<'a> {
    board: &'a Board<'a>,
    /// All the panels of the picture.
    panels: &'a BTreeSet<usize>,
    panel: usize,
    layout: &'a Layout,
    /// Collects the kinds of mark that are drawn.
    keys: &'a mut BTreeSet<Key>,
}

impl Overlay<'_> {
    /// The part of this panel that stands for the element, and whether the picture has none nearer to it.
    fn find(&self, element: ElementId) -> Option<(Shown, bool)> {
        let mut shown =
            self.board.drawn.outwards(element).filter(|(panel, _)| self.panels.contains(panel)).zip(0..);
        shown.find(|&((panel, _), _)| panel == self.panel).map(|((_, part), depth)| (part, depth == 0))
    }

    fn nearest(&self, element: ElementId) -> Option<Shown> {
        self.find(element).and_then(|(part, is_nearest)| is_nearest.then_some(part))
    }

    fn marks(&mut self, marks: &Marks) -> Markup {
        let parts = |elements: &[ElementId]| -> BTreeSet<_> {
            elements.iter().filter_map(|&element| self.nearest(element)).collect()
        };
        let (culprits, subjects) = (parts(marks.culprits), parts(marks.subjects));
        let first = marks.culprits.first().and_then(|&element| self.nearest(element));
        html! {
            @for part in culprits { (self.glow(Key::Culprit, if Some(part) == first { "culprit first" } else { "culprit" }, part)) }
            @for part in subjects { (self.glow(Key::Subject, "subject", part)) }
            (self.play(marks.steps))
        }
    }

    fn play(&mut self, steps: &[(Option<ElementId>, Tokens)]) -> Markup {
        let (mut film, mut numbers) =
            (Film::new(steps.len().saturating_sub(1)), BTreeMap::<_, Vec<_>>::new());
        for (step, (fired, tokens)) in steps.iter().enumerate() {
            if let Some(part) = fired.and_then(|element| self.nearest(element)) {
                film.show(step, (0, None), self.glow(Key::Fired, "fired", part));
                numbers.entry(part).or_default().push(step);
            }
            let (mut counts, mut busy) = (BTreeMap::<Shown, u64>::new(), BTreeSet::new());
            for (&element, count) in tokens {
                match self.find(element) {
                    Some((part, true)) => *counts.entry(part).or_default() += count,
                    Some((part, false)) => busy.extend([part]),
                    None => {}
                }
            }
            // BPMN keeps a token on a subprocess while it runs. That is no second token to the reader.
            for part in busy {
                counts.remove(&part);
                film.show(step, (1, Some(part)), self.glow(Key::Busy, "busy", part));
            }
            for (part, count) in counts {
                self.keys.insert(Key::Token);
                film.show(step, (2, Some(part)), svg::token(self.seat(part), count));
            }
        }
        self.keys.extend(numbers.first_key_value().map(|_| Key::Number));
        html! {
            (film.svg())
            @for (part, steps) in numbers {
                @let named: Vec<_> = steps.iter().take(MOST_NUMBERS).map(usize::to_string).collect();
                @let text = named.join(", ") + if steps.len() > MOST_NUMBERS { ", …" } else { "" };
                (svg::tag(self.corner(part), &text))
            }
        }
    }

    fn glow(&mut self, key: Key, class: &str, part: Shown) -> Markup {
        self.keys.insert(key);
        match part {
            Shown::Node(node) => {
                svg::halo(class, self.layout.nodes[node], if key == Key::Fired { 3.0 } else { 7.0 })
            }
            Shown::Edge(edge) => svg::trail(class, &self.layout.edges[edge]),
        }
    }

    /// Where a token is drawn: inside a bare circle, else where it hides no icon and no text.
    fn seat(&self, part: Shown) -> Point {
        match part {
            Shown::Edge(edge) => self.layout.edges[edge].waiting_point(),
            Shown::Node(id) => {
                let (node, rect) =
                    (&self.board.drawn.panels[self.panel].figure.nodes[id], self.layout.nodes[id]);
                let is_bare = node.symbol.is_none() && node.form != Form::Frame && rect.width < 56.0;
                if is_bare { rect.centre() } else { Point { x: rect.x + rect.width - 4.0, y: rect.y + 2.0 } }
            }
        }
    }

    fn corner(&self, part: Shown) -> Point {
        match part {
            Shown::Edge(edge) => self.layout.edges[edge].waiting_point(),
            Shown::Node(node) => Point { x: self.layout.nodes[node].x, y: self.layout.nodes[node].y - 2.0 },
        }
    }
}
