//! Words for the elements that have no name.
//!
//! A modeller's id, such as `sid-2D6F…`, is nowhere in the picture. What a reader of the picture sees is an
//! element's shape and the labels near it, so that is how findings speak of it: "the parallel gateway after
//! `Make offer`". An id that a person chose, such as `late`, serves as a name.

use std::collections::VecDeque;

use ahash::AHashMap;

use super::{Diagram, Element, ElementId, ElementKind};

/// A neighbour's name is cut to this many characters, since many descriptions may repeat it.
const LONGEST_NAME: usize = 80;

/// The nearest named element in one direction, and how many flows away it is.
type Landmark = Option<(usize, ElementId)>;

impl Diagram {
    /// Gives each unnamed element its [`Element::description`]. Call it once the diagram is whole.
    pub fn describe_unnamed(&mut self) {
        let is_node = |id: &ElementId| self[*id].kind.ends().is_none();
        let is_named: Vec<_> = self.elements.iter().map(is_named).collect();
        let unnamed: Vec<_> = (0..is_named.len()).filter(is_node).filter(|&id| !is_named[id]).collect();
        if unnamed.is_empty() {
            return;
        }
        let hops = self.hops();
        let before = landmarks(&is_named, hops.iter().copied());
        let after = landmarks(&is_named, hops.iter().map(|&(from, to)| (to, from)));
        let mut alike: AHashMap<(&str, String), Vec<_>> = AHashMap::new();
        for id in unnamed {
            let place = self.whereabouts(id, &is_named, before[id], after[id]);
            let distance = before[id].map_or(0, |(distance, _)| distance);
            alike.entry((self[id].noun, place)).or_default().push((distance, id));
        }
        for ((noun, place), mut members) in alike {
            members.sort_unstable();
            let is_alone = members.len() == 1;
            for (position, (_, id)) in (1..).zip(members) {
                let rank = if is_alone { String::new() } else { format!("{} ", ordinal(position)) };
                self[id].description = format!("{rank}{noun}{place}");
            }
        }
    }

    /// The pairs of nodes that the eye goes between: along a flow, and between a node and what is drawn on it.
    fn hops(&self) -> Vec<(ElementId, ElementId)> {
        let hop = |(id, element): (ElementId, &Element)| match (element.kind, self.host(id)) {
            (ElementKind::Flow { from, to }, _) => Some((self.without_pin(from), self.without_pin(to))),
            (ElementKind::Event, Some(host)) => Some((host, id)),
            _ => None,
        };
        self.elements.iter().enumerate().filter_map(hop).collect()
    }

    /// Such as " between `A` and `B`". It is empty if nothing near has a name.
    fn whereabouts(&self, id: ElementId, is_named: &[bool], before: Landmark, after: Landmark) -> String {
        let name = |id: ElementId| {
            let title = self[id].title();
            match title.char_indices().nth(LONGEST_NAME) {
                Some((end, _)) => format!("`{}…`", &title[..end]),
                None => format!("`{title}`"),
            }
        };
        if let Some(host) = self.host(id).filter(|&host| is_named[host]) {
            return format!(" on {}", name(host));
        }
        match (before, after) {
            (Some((1, from)), Some((1, to))) if from != to => {
                format!(" between {} and {}", name(from), name(to))
            }
            (Some((back, _)), Some((ahead, to))) if ahead < back => format!(" before {}", name(to)),
            (Some((_, from)), _) => format!(" after {}", name(from)),
            (None, Some((_, to))) => format!(" before {}", name(to)),
            (None, None) => {
                let holder = self.ancestors(id).find(|&holder| is_named[holder]);
                holder.map(|holder| format!(" in {}", name(holder))).unwrap_or_default()
            }
        }
    }
}

/// Whether it has a name, or an id that reads as one: a few words, or a short label such as `t12` or `end2`.
fn is_named(element: &Element) -> bool {
    let id = &element.id;
    let words = id.trim_end_matches(|letter: char| letter.is_ascii_digit());
    let is_label = words.len() <= 3 && id.len() <= 5;
    let is_worded = words.starts_with(char::is_alphabetic)
        && words.chars().all(|letter| letter.is_alphabetic() || "_- ".contains(letter));
    !element.name.is_empty() || (is_worded && (words.len() == id.len() || is_label))
}

/// For each element, the nearest named one from which these hops lead to it.
fn landmarks(is_named: &[bool], hops: impl Iterator<Item = (ElementId, ElementId)>) -> Vec<Landmark> {
    let mut onward = vec![Vec::new(); is_named.len()];
    hops.for_each(|(from, to)| onward[from].push(to));
    let mut found = vec![None; is_named.len()];
    let mut pending: VecDeque<_> =
        (0..is_named.len()).filter(|&id| is_named[id]).map(|id| (id, 0, id)).collect();
    while let Some((id, distance, landmark)) = pending.pop_front() {
        for &next in &onward[id] {
            if !is_named[next] && found[next].is_none() {
                found[next] = Some((distance + 1, landmark));
                pending.push_back((next, distance + 1, landmark));
            }
        }
    }
    found
}

fn ordinal(number: usize) -> String {
    let suffix = match (number % 100, number % 10) {
        (11..=13, _) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        (_, 3) => "rd",
        _ => "th",
    };
    format!("{number}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::Span;

    /// The phrases for a chain of forks with these ids.
    fn chain(ids: &[&str]) -> Vec<String> {
        let mut diagram = Diagram::default();
        for id in ids {
            diagram.add(Element::new(ElementKind::Fork, *id, "", Span::default()));
        }
        for to in 1..ids.len() {
            diagram.add(Element::new(ElementKind::Flow { from: to - 1, to }, "", "", Span::default()));
        }
        diagram.describe_unnamed();
        (0..ids.len()).map(|id| diagram[id].phrase()).collect()
    }

    #[test]
    fn a_made_up_id_gives_way_to_the_nearest_names() {
        assert_eq!(
            chain(&["sid-2D6F", "pay", "Gateway_0a1b", "t12", "_xYz", "fork@7", "fork3", "ship"]),
            [
                "the fork before `pay`",
                "`pay`",
                "the fork between `pay` and `t12`",
                "`t12`",
                "the 1st fork after `t12`",
                "the 2nd fork after `t12`",
                "the fork before `ship`",
                "`ship`"
            ]
        );
    }

    #[test]
    fn with_no_name_anywhere_elements_are_counted() {
        assert_eq!(chain(&["_1"]), ["the fork"]);
        assert_eq!(chain(&["_1", "_2"]), ["the 1st fork", "the 2nd fork"]);
    }
}
