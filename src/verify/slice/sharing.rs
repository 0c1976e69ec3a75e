//! Which goals share a slice, and so its translation, its solver and its lemmas.
//!
//! The grouping is greedy. A goal joins the group that its cone overlaps most, if the overlap is at least half of
//! the smaller of the two, and the union does not grow too far beyond the group's smallest cone.

use ahash::AHashMap;
use bauml_lang::model::Goal;

use super::influence::{Cone, Influence};
use super::mentions::Element;
use crate::runtime::tuning::Threshold;

struct Group {
    cone: Cone,
    /// The size of the smallest cone that went into it.
    smallest: usize,
    positions: Vec<usize>,
}

pub fn group(influence: &Influence, goals: impl Iterator<Item = (usize, Goal)>) -> Vec<(Cone, Vec<usize>)> {
    let (mut groups, mut holders) = (Vec::<Group>::new(), AHashMap::<Element, Vec<usize>>::new());
    for (position, goal) in goals {
        let roots = influence.roots(goal);
        let has_roots = |at: &&usize| roots.iter().all(|root| groups[**at].cone.contains(root));
        if let Some(&at) = roots.first().and_then(|root| holders.get(root)?.iter().find(has_roots)) {
            groups[at].positions.push(position);
            continue;
        }
        let cone = influence.cone(&roots);
        let mut overlaps = std::collections::BTreeMap::<usize, usize>::new();
        for &at in cone.iter().filter_map(|element| holders.get(element)).flatten() {
            *overlaps.entry(at).or_default() += 1;
        }
        let is_alike = |&(at, overlap): &(usize, usize)| {
            let (size, group) = (cone.len(), &groups[at]);
            2 * overlap >= size.min(group.cone.len())
                && size + group.cone.len() - overlap
                    <= Threshold::SliceGrowth.get() * size.min(group.smallest)
        };
        let at = overlaps.into_iter().filter(is_alike).max_by_key(|&(_, overlap)| overlap);
        let at = at.map_or(groups.len(), |(at, _)| at);
        if at == groups.len() {
            groups.push(Group { cone: Cone::new(), smallest: usize::MAX, positions: Vec::new() });
        }
        let group = &mut groups[at];
        group.smallest = group.smallest.min(cone.len());
        group.positions.push(position);
        for element in cone.into_iter().filter(|&element| group.cone.insert(element)) {
            holders.entry(element).or_default().push(at);
        }
    }
    groups.into_iter().map(|group| (group.cone, group.positions)).collect()
}
