//! Input sets and output sets, which say that a node may do with only some of its data.
//!
//! Several sets are alternatives, and a set may mark members as optional. What no set lists is always read
//! or written, since many tools leave the sets empty.

use ahash::AHashSet;
use bauml_lang::workflow::VariableId;
use roxmltree::{Node as XmlNode, NodeId as XmlId};

use super::document::Document;
use crate::import::xml::children;

/// Each choice of outputs is a step of the net, so only so many are modelled.
const MOST_CHOICES: usize = 64;

/// A variable, and the node's input or output through which an association reads or writes it.
pub type Transfer = (VariableId, Option<XmlId>);

struct Set {
    members: AHashSet<XmlId>,
    optional: AHashSet<XmlId>,
}

pub struct Sets {
    sets: Vec<Set>,
    listed: AHashSet<XmlId>,
}

impl Sets {
    pub fn of_inputs(document: &Document, node: XmlNode) -> Self {
        Self::read(document, node, ["inputSet", "dataInputRefs", "optionalInputRefs"])
    }

    pub fn of_outputs(document: &Document, node: XmlNode) -> Self {
        Self::read(document, node, ["outputSet", "dataOutputRefs", "optionalOutputRefs"])
    }

    fn read(document: &Document, node: XmlNode, [name, members, optional]: [&'static str; 3]) -> Self {
        let ids = |set, list| document.referents(set, list).iter().map(XmlNode::id).collect();
        // An event holds its set itself.
        let holders = children(node, "ioSpecification").chain([node]);
        let sets = holders.flat_map(|holder| children(holder, name));
        let sets: Vec<_> =
            sets.map(|set| Set { members: ids(set, members), optional: ids(set, optional) }).collect();
        let listed = sets.iter().flat_map(|set| set.members.iter().chain(&set.optional)).copied().collect();
        Self { sets, listed }
    }

    /// For each set, the variables that it needs and those that it may do without. `None` if there are too many.
    fn variables(&self, transfers: &[Transfer]) -> Option<Vec<[Vec<VariableId>; 2]>> {
        if self.sets.is_empty() {
            return Some(vec![[transfers.iter().map(|transfer| transfer.0).collect(), Vec::new()]]);
        }
        let sort = |set: &Set| {
            let [mut needed, mut optional] = [Vec::new(), Vec::new()];
            for &(variable, item) in transfers {
                if item.is_some_and(|item| set.optional.contains(&item)) {
                    optional.push(variable);
                } else if item.is_none_or(|item| set.members.contains(&item) || !self.listed.contains(&item))
                {
                    needed.push(variable);
                }
            }
            [needed, optional]
        };
        (self.sets.len() <= MOST_CHOICES).then(|| self.sets.iter().map(sort).collect())
    }

    /// The variables without which the node cannot start. `None` if that is a choice, such as either of two.
    pub fn required(&self, transfers: &[Transfer]) -> Option<Vec<VariableId>> {
        let needs: Vec<_> = self.variables(transfers)?.into_iter().map(|[needed, _]| needed).collect();
        let least = needs.iter().min_by_key(|needed| needed.len())?;
        let includes_least = |needed: &Vec<VariableId>| {
            let needed: AHashSet<_> = needed.iter().collect();
            least.iter().all(|variable| needed.contains(variable))
        };
        needs.iter().all(includes_least).then(|| least.clone())
    }

    /// Each set of variables that the node may write. `None` if there are too many.
    pub fn choices(&self, transfers: &[Transfer]) -> Option<Vec<Vec<VariableId>>> {
        let mut choices = Vec::new();
        for [needed, optional] in self.variables(transfers)? {
            let first = choices.len();
            choices.push(needed);
            for variable in optional {
                let with_it: Vec<_> =
                    choices[first..].iter().map(|choice| [&choice[..], &[variable]].concat()).collect();
                choices.extend(with_it);
                if choices.len() > MOST_CHOICES {
                    return None;
                }
            }
        }
        Some(choices)
    }
}
