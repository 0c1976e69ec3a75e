//! One side of a node's arcs, sorted. Most nodes have one or two, which need no allocation; a wide fork
//! has thousands, and each edit must still be quick.

use std::collections::BTreeMap;

use smallvec::SmallVec;

/// Up to this many arcs are kept in a sorted vector. With more, a tree is quicker to edit.
const FEW: usize = 32;

/// The weight of the arc to each neighbour. One of the two fields is empty.
#[derive(Default)]
pub struct Arcs {
    few: SmallVec<[(u32, u32); 2]>,
    many: BTreeMap<u32, u32>,
}

impl Arcs {
    pub fn len(&self) -> usize {
        self.few.len() + self.many.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, u32)> + Clone {
        let many = self.many.iter().map(|(&node, &weight)| (node, weight));
        self.few.iter().copied().chain(many).map(|(node, weight)| (node as usize, weight))
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> + Clone {
        self.iter().map(|arc| arc.0)
    }

    /// 0 if there is no arc.
    pub fn weight(&self, node: usize) -> u32 {
        let among_few = self.few.iter().find(|arc| arc.0 == node as u32).map(|arc| &arc.1);
        among_few.or_else(|| self.many.get(&(node as u32))).copied().unwrap_or(0)
    }

    /// The weight 0 removes the arc.
    pub fn set(&mut self, node: usize, weight: u32) {
        let node = node as u32;
        if self.few.len() >= FEW {
            self.many.extend(std::mem::take(&mut self.few));
        }
        match (self.few.binary_search_by_key(&node, |arc| arc.0), weight) {
            (Ok(position), 0) => _ = self.few.remove(position),
            (Ok(position), _) => self.few[position].1 = weight,
            (Err(_), 0) => _ = self.many.remove(&node),
            (Err(position), _) if self.many.is_empty() => self.few.insert(position, (node, weight)),
            (Err(_), _) => _ = self.many.insert(node, weight),
        }
    }
}

impl PartialEq for Arcs {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().eq(other.iter())
    }
}
