//! A workflow's diagram, and its counterexamples played on it.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::workflow::ElementId;
use maud::{Markup, html};

use super::stepper::{Film, stepper};
use super::{framed, prose};
use crate::net::{Finding, Status, Tokens, Trace, WorkflowReport};
use crate::report::diagram::{Layout, Point, Rect, Shown, Tone, WorkflowFigure, svg};
use crate::report::{printable, workflow};

/// The longest run that gets a stepper. Nobody would click through more.
const MOST_STEPS: usize = 2_000;

/// A workflow's diagram, on which counterexamples are played. It is on the page once, under `id`, and each
/// finding lays its marks over it.
pub(super) struct Board<'a> {
    pub workflow: &'a WorkflowReport,
    id: String,
    drawn: WorkflowFigure,
    /// The layout and its bounds, computed when first needed.
    layout: OnceCell<Option<(Layout, Rect)>>,
}

impl<'a> Board<'a> {
    pub fn new(workflow: &'a WorkflowReport, id: String) -> Self {
        let (labels, prefix) = (workflow.diagram.labels(), format!("runs:{}.", workflow.name));
        let statuses: BTreeMap<_, _> = workflow
            .findings
            .iter()
            .filter_map(|finding| Some((finding.id.strip_prefix(&prefix)?, finding.status)))
            .collect();
        let tone = |element: ElementId| match statuses
            .get(&*labels[element])
            .filter(|_| workflow.diagram[element].must_run)
        {
            Some(Status::Fail) => Tone::Dead,
            Some(Status::Unknown) => Tone::Unknown,
            _ => Tone::Plain,
        };
        let drawn = WorkflowFigure::new(&workflow.name, &workflow.diagram, workflow.own_elements, &tone);
        Self { workflow, id, drawn, layout: OnceCell::new() }
    }

    pub fn has_dead_elements(&self) -> bool {
        self.drawn.figure.nodes.iter().any(|node| node.tone != Tone::Plain)
    }

    /// Whether a finding is shown on it.
    pub fn is_played(&self) -> bool {
        self.workflow.findings.iter().any(|finding| finding.trace.is_some() || !finding.culprits.is_empty())
    }

    pub fn figure(&self) -> Markup {
        let figure = &self.drawn.figure;
        framed(
            &figure.title,
            self.picture(|layout| html! { g id=(self.id) { (svg::drawing(figure, layout)) } }),
        )
    }

    pub fn evidence(&self, finding: &Finding) -> Markup {
        let trace = finding.trace.as_ref().filter(|trace| trace.steps.len() <= MOST_STEPS);
        let overlay = |layout: &Layout| {
            html! {
                @for shown in self.shown(finding.culprits.iter().copied()) { (glow("culprit", layout, shown)) }
                use href={ "#" (self.id) } {}
                @if let Some(trace) = trace { (self.play(layout, trace)) }
            }
        };
        let picture = (finding.trace.is_some() || !finding.culprits.is_empty())
            .then(|| self.picture(overlay))
            .flatten();
        let picture = html! { @if let Some(picture) = picture { div.canvas tabindex="0" { (picture) } } };
        html! {
            @if let Some(cause) = &finding.cause { p { b { "Likely cause: " } (prose(cause)) } }
            @if trace.is_none() && finding.trace.is_some() { p.faint { "The run is too long to step through. The other formats have it." } }
            @match trace {
                Some(trace) => (self.stepper(trace, picture)),
                None => (picture),
            }
        }
    }

    fn stepper(&self, trace: &Trace, picture: Markup) -> Markup {
        let diagram = &self.workflow.diagram;
        let mut steps = vec![html! { b { "Start" } }];
        steps.extend(trace.steps.iter().enumerate().map(|(position, step)| html! {
            b { (position + 1) ". " } (printable(&workflow::step(diagram, step)))
            @if trace.loop_from.is_some_and(|from| from <= position) { span.faint { " ↻ repeats for ever" } }
        }));
        let mut story = Film::new();
        for (step, tokens) in markings(trace).enumerate() {
            story.show(step, (), html! { p { (printable(&workflow::tokens(diagram, &tokens))) } });
        }
        stepper(&steps, html! { div aria-live="polite" { (story.html()) } (picture) })
    }

    fn play(&self, layout: &Layout, trace: &Trace) -> Markup {
        let mut film = Film::new();
        for (step, tokens) in markings(trace).enumerate() {
            let fired = step.checked_sub(1).map(|last| trace.steps[last].element);
            for shown in self.shown(fired.into_iter()) {
                film.show(step, None, glow("fired", layout, shown));
            }
            let mut counts = BTreeMap::<Shown, u64>::new();
            for (element, count) in tokens {
                self.shown([element].into_iter())
                    .into_iter()
                    .for_each(|shown| *counts.entry(shown).or_default() += count);
            }
            for (shown, count) in counts {
                let at = match shown {
                    Shown::Edge(edge) => layout.edges[edge].waiting_point(),
                    Shown::Node(node) => {
                        let rect = layout.nodes[node];
                        Some(if rect.width < 56.0 {
                            rect.centre()
                        } else {
                            Point { x: rect.x + rect.width - 4.0, y: rect.y + 2.0 }
                        })
                    }
                };
                film.show(step, Some(shown), html! { @if let Some(at) = at { (svg::token(at, count)) } });
            }
        }
        film.svg()
    }

    fn shown(&self, elements: impl Iterator<Item = ElementId>) -> BTreeSet<Shown> {
        elements.filter_map(|element| *self.drawn.shown.get(element)?).collect()
    }

    fn picture(&self, content: impl FnOnce(&Layout) -> Markup) -> Option<Markup> {
        let figure = &self.drawn.figure;
        let lay_out = || {
            let layout = Layout::of(figure)?;
            let bounds = layout.bounds(figure);
            Some((layout, bounds))
        };
        let (layout, bounds) = self.layout.get_or_init(lay_out).as_ref()?;
        Some(svg::picture(&figure.title, *bounds, content(layout)))
    }
}

fn markings(trace: &Trace) -> impl Iterator<Item = Tokens> {
    std::iter::once(trace.initial.clone()).chain(trace.tokens())
}

fn glow(class: &str, layout: &Layout, shown: Shown) -> Markup {
    match shown {
        Shown::Node(node) => svg::halo(class, layout.nodes[node]),
        Shown::Edge(edge) => svg::trail(class, &layout.edges[edge]),
    }
}
