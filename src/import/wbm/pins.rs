//! The pins on one side of a node, and the sets in which they are taken or filled together.

use ahash::RandomState;
use bauml_lang::workflow::{EdgeId, Multiplicity, PinSet};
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

struct Pin<'a> {
    multiplicity: Multiplicity,
    /// A repository or a constant serves it, so it needs no connection.
    served: bool,
    /// The local repository that serves it, with the element that says so.
    repository: Option<(&'a str, Node<'a, 'a>)>,
    edge: Option<EdgeId>,
}

/// A pin that fills a local repository, or draws on one.
pub struct RepositoryUse<'a> {
    pub repository: &'a str,
    pub source: Node<'a, 'a>,
    pub is_optional: bool,
    /// Whether it moves just one item, in every step of its node.
    pub is_certain: bool,
}

/// A criterion or a branch.
pub struct Set<'a> {
    pub node: Node<'a, 'a>,
    pub pins: Vec<&'a str>,
    pub follows: Vec<usize>,
}

#[derive(Default)]
pub struct Side<'a> {
    pins: IndexMap<&'a str, Pin<'a>, RandomState>,
    pub sets: Vec<Set<'a>>,
    /// The values that mean nothing to the reader, each with its element and a noun phrase for it.
    pub unknowns: Vec<(Node<'a, 'a>, String)>,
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
            let mut follows = Vec::new();
            for input in related {
                match inputs.get(name(input)) {
                    Some(&position) => follows.push(position),
                    None => {
                        this.unknowns.push((input, format!("the undeclared input pinset `{}`", name(input))))
                    }
                }
            }
            follows.sort_unstable();
            follows.dedup();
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
        let repository = child(pin, "repositoryValue")
            .and_then(|value| Some((name(child(value, "localRepository")?), value)));
        let multiplicity = Multiplicity::parse(pin.attribute("minimum"), pin.attribute("maximum"));
        let multiplicity = multiplicity.unwrap_or_else(|bound| {
            self.unknowns.push((pin, format!("the bound `{bound}` of the pin `{}`", name(pin))));
            Multiplicity::ONE
        });
        self.pins.insert(name(pin), Pin { multiplicity, served, repository, edge: None });
    }

    /// Connects an edge to the pin, and returns the pin's multiplicity if it is declared. The error continues
    /// a sentence that starts with the pin's owner.
    pub fn connect(&mut self, name: &str, edge: EdgeId) -> Result<Option<Multiplicity>, String> {
        match self.pins.get_mut(name) {
            None if self.is_open => Ok(None),
            None => Err(format!("has no such pin as `{name}`")),
            Some(Pin { edge: Some(_), .. }) => Err(format!("has two connections at the pin `{name}`")),
            Some(pin) => {
                pin.edge = Some(edge);
                Ok(Some(pin.multiplicity))
            }
        }
    }

    /// Records a connection between a pin and a repository. Returns whether there is such a pin.
    pub fn serve(&mut self, name: &str, repository: &'a str, connection: Node<'a, 'a>) -> bool {
        let Some(pin) = self.pins.get_mut(name) else { return false };
        (pin.served, pin.repository) = (true, Some((repository, connection)));
        true
    }

    pub fn repository_uses(&self) -> impl Iterator<Item = RepositoryUse<'a>> {
        self.pins.iter().filter_map(|(name, pin)| {
            let (repository, source) = pin.repository?;
            let least = pin.multiplicity.least;
            let is_certain = least == 1 && self.sets.iter().all(|set| set.pins.contains(name));
            Some(RepositoryUse { repository, source, is_optional: least == 0, is_certain })
        })
    }

    /// A pin with no connection is dropped.
    pub fn edges(&self, set: &Set) -> PinSet {
        let pins = set.pins.iter().filter_map(|pin| self.pins.get(pin));
        let optional =
            pins.clone().filter(|pin| pin.multiplicity.least == 0).filter_map(|pin| pin.edge).collect();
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
