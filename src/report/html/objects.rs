//! The object diagram of a run. Each object keeps its place from step to step.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::Role;
use maud::Markup;

use super::stepper::Film;
use crate::interpret::State;
use crate::interpret::scenario::{Link, ObjectId};
use crate::report::diagram::{Edge, Figure, Form, Kind, Layout, Node, Stroke, Tone, svg};
use crate::report::story::{Mark, Teller};

/// With more objects, or more steps, the tables tell it better.
const MOST_OBJECTS: usize = 40;
const MOST_STEPS: usize = 200;

pub(super) fn picture(teller: &Teller, moves: &[(&State, &State)]) -> Option<Markup> {
    let states = || moves.iter().map(|&(_, after)| after);
    let objects: BTreeSet<_> = states().flat_map(State::objects).collect();
    if objects.is_empty() || objects.len() > MOST_OBJECTS || moves.len() > MOST_STEPS {
        return None;
    }
    let objects: BTreeMap<_, _> = objects.into_iter().zip(0..).collect();
    let links: BTreeSet<_> = states().flat_map(State::links).collect();
    let figure = |&(before, after): &(&State, &State)| {
        let mut figure = Figure::new(Kind::Objects, "The objects and their links");
        figure.nodes.extend(objects.keys().map(|&object| node(teller, before, after, object)));
        for link in &links {
            let tone = tone(before.has_link(link), after.has_link(link));
            let edges = edges(teller, link).into_iter();
            figure.edges.extend(edges.filter_map(|(from, to, stroke, label)| {
                Some(Edge::new(*objects.get(&from)?, *objects.get(&to)?, stroke, label, tone))
            }));
        }
        figure
    };
    let series: Vec<_> = moves.iter().map(figure).collect();
    let (first, layout) = (series.first()?, Layout::of_series(&series)?);
    let mut film = Film::new(series.len() - 1);
    for (step, figure) in series.iter().enumerate() {
        svg::parts(figure, &layout).enumerate().for_each(|(slot, part)| film.show(step, slot, part));
    }
    Some(svg::picture(&first.title, layout.bounds(first), film.svg()))
}

fn node(teller: &Teller, before: &State, after: &State, object: ObjectId) -> Node {
    let (model, tone) = (teller.model, tone(before.exists(object), after.exists(object)));
    let state = if tone == Tone::Removed { before } else { after };
    let rows = state.attributes_of(object).map(|(attribute, value)| {
        let is_changed = tone == Tone::Plain && before.attribute(object, attribute) != value;
        let text = format!("{} = {}", model[attribute].name, teller.value(value, &model[attribute].ty));
        (text, if is_changed { Tone::Changed } else { Tone::Plain })
    });
    let is_same = before.classes_of(object).eq(after.classes_of(object))
        && before.attributes_of(object).eq(after.attributes_of(object));
    let title = format!("{}\u{a0}: {}", teller.names.of(object), teller.types(state, object));
    Node {
        rows: rows.collect(),
        ..Node::new(Form::Box, title, if tone == Tone::Plain && !is_same { Tone::Changed } else { tone })
    }
}

/// The instance of an association class has a line to each of its ends. Where the classes of two linked objects
/// do not tell which end is which, an arrow points at the object that has the second role.
fn edges(teller: &Teller, link: &Link) -> Vec<(ObjectId, ObjectId, Stroke, String)> {
    let (model, association) = (teller.model, &teller.model[link.association]);
    match (link.object, link.ends.as_slice(), association.roles.as_slice()) {
        (Some(object), ends, roles) => {
            let line = |(position, (&end, role)): (usize, (&ObjectId, &Role))| {
                let (from, to) = if position == 0 { (end, object) } else { (object, end) };
                (from, to, Stroke::Plain, role.name.clone())
            };
            ends.iter().zip(roles).enumerate().map(line).collect()
        }
        (None, &[from, to], [first, second])
            if model.inherits(first.class, second.class) || model.inherits(second.class, first.class) =>
        {
            vec![(from, to, Stroke::Arrow, format!("{} ({})", second.name, association.name))]
        }
        (None, &[from, to], _) => vec![(from, to, Stroke::Plain, association.name.clone())],
        (None, ..) => Vec::new(),
    }
}

fn tone(was: bool, is: bool) -> Tone {
    match Mark::between(was, is) {
        Mark::Added => Tone::Added,
        Mark::Removed => Tone::Removed,
        _ if is => Tone::Plain,
        _ => Tone::Absent,
    }
}
