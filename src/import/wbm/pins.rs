//! The pins on one side of a node, and the sets in which they are taken or filled together.

use ahash::RandomState;
use bauml_lang::workflow::{EdgeId, PinSet};
use indexmap::IndexMap;
use roxmltree::Node;

use super::name;
use crate::import::xml::{child, children};

pub const INPUT: usize = 0;
pub const OUTPUT: usize = 1;

const LIST: [&str; 2] = ["inputs", "outputs"];
const PIN: [&str; 2] = ["input", "output"];
const CRITERION: [&str; 2] = ["inputCriterion", "outputCriterion"];
const BRANCH: [&str; 2] = ["inputBranch", "outputBranch"];
const ADDITION: [&str; 2] = ["additionalInput", "additionalOutput"];

struct Pin {
    optional: bool,
    /// A repository or a constant serves it, so it needs no connection.
    served: bool,
    edge: Option<EdgeId>,
}

/// A criterion or a branch.
pub struct Set<'a> {
    pub node: Node<'a, 'a>,
    pub pins: Vec<&'a str>,
    follows: Vec<usize>,
}

#[derive(Default)]
pub struct Side<'a> {
    pins: IndexMap<&'a str, Pin, RandomState>,
    pub sets: Vec<Set<'a>>,
    /// Its pins are not declared, so it takes any connection.
    is_open: bool,
}

impl<'a> Side<'a> {
    pub fn open() -> Self {
        Self { is_open: true, ..Self::default() }
    }

    pub fn of_task(task: Node<'a, 'a>, side: usize) -> Self {
        let listed = |side: usize, tag| children(task, LIST[side]).flat_map(move |list| children(list, tag));
        let inputs: IndexMap<_, _, RandomState> =
            listed(INPUT, CRITERION[INPUT]).map(name).zip(0..).collect();
        let mut this = Self::default();
        listed(side, PIN[side]).for_each(|pin| this.declare(pin));
        for criterion in listed(side, CRITERION[side]) {
            let related =
                children(criterion, "relatedInputCriteria").flat_map(|list| children(list, CRITERION[INPUT]));
            let follows = related.filter_map(|input| inputs.get(name(input)).copied()).collect();
            this.sets.push(Set {
                node: criterion,
                pins: children(criterion, PIN[side]).map(name).collect(),
                follows,
            });
        }
        this
    }

    pub fn of_branches(node: Node<'a, 'a>, side: usize) -> Self {
        let mut this = Self::default();
        for branch in children(node, BRANCH[side]) {
            children(branch, PIN[side]).for_each(|pin| this.declare(pin));
            this.sets.push(Set {
                node: branch,
                pins: children(branch, PIN[side]).map(name).collect(),
                follows: Vec::new(),
            });
        }
        this
    }

    /// Adds the control pins that a call has beyond its callee's.
    pub fn with_additions(mut self, call: Node<'a, 'a>, side: usize) -> Self {
        for pin in children(call, ADDITION[side]) {
            self.declare(pin);
            let is_named = |set: &&mut Set| {
                children(pin, CRITERION[side]).any(|criterion| name(criterion) == name(set.node))
            };
            self.sets.iter_mut().filter(is_named).for_each(|set| set.pins.push(name(pin)));
        }
        self
    }

    fn declare(&mut self, pin: Node<'a, 'a>) {
        let served = child(pin, "repositoryValue").or_else(|| child(pin, "constantValue")).is_some();
        self.pins
            .insert(name(pin), Pin { optional: pin.attribute("minimum") == Some("0"), served, edge: None });
    }

    /// Returns whether the pin is optional. The error is a predicate about the pin's owner.
    pub fn connect(&mut self, name: &str, edge: EdgeId) -> Result<bool, String> {
        match self.pins.get_mut(name) {
            None if self.is_open => Ok(false),
            None => Err(format!("has no such pin as `{name}`")),
            Some(Pin { edge: Some(_), .. }) => Err(format!("has two connections at the pin `{name}`")),
            Some(pin) => {
                pin.edge = Some(edge);
                Ok(pin.optional)
            }
        }
    }

    /// A pin with no connection is dropped.
    pub fn edges(&self, set: &Set) -> PinSet {
        let pins = set.pins.iter().filter_map(|pin| self.pins.get(pin));
        let optional = pins.clone().filter(|pin| pin.optional).filter_map(|pin| pin.edge).collect();
        PinSet {
            element: None,
            edges: pins.filter_map(|pin| pin.edge).collect(),
            optional,
            follows: set.follows.clone(),
        }
    }

    pub fn loose_pins(&self) -> impl Iterator<Item = &'a str> {
        self.pins.iter().filter(|(_, pin)| pin.edge.is_none() && !pin.served).map(|(&name, _)| name)
    }
}
