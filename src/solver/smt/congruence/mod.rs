//! Congruence closure, for the theory of equality with uninterpreted functions (EUF).
//!
//! Equal terms form classes. Two applications of one function to equal arguments have the same *signature*, so a
//! table of signatures finds the classes that must be merged in turn. Each merge adds an edge to a *proof forest*,
//! and the path between two terms explains why they are equal (Nieuwenhuis and Oliveras, "Proof-producing
//! congruence closure"). Merges are logged, so that they can be undone.
//!
//! A predicate is a function onto the two constants `TRUE` and `FALSE`. Disequalities are not stored: a merge that
//! breaks one implies its equation, and the SAT core then has the conflict.

mod audit;
#[cfg(test)]
mod tests;

use ahash::AHashMap;
use smallvec::SmallVec;

use super::sat::{Conflict, Lit};
use crate::runtime::id_type;

id_type!(
    /// A term.
    Node
);

const TRUE: Node = Node(0);
const FALSE: Node = Node(1);

/// A function's name, followed by its arguments.
type Signature = SmallVec<[u32; 5]>;

/// The label of an edge in the proof forest.
#[derive(Clone, Copy)]
enum Justification {
    Assumed(Lit),
    Congruent,
}

struct Entry {
    /// Empty for a leaf.
    application: Signature,
    /// The representative of its class.
    root: Node,
    /// The edge towards the root of the proof tree.
    proof: Option<(Node, Justification)>,
    /// For a predicate's application, the literal that says it holds.
    holds: Option<Lit>,
    /// The constant in the class, if any. This field and the following are up to date on representatives only.
    constant: Option<Node>,
    members: Vec<Node>,
    /// The applications that have a member as an argument.
    uses: Vec<Node>,
    /// The equations that have a member as a side.
    equations: Vec<Lit>,
}

#[derive(Clone, Copy)]
enum Meaning {
    Equal(Node, Node),
    Holds(Node),
}

enum Undo {
    Merge { from: Node, into: Node, edge: (Node, Node), constant: Option<Node> },
    Signature(Signature),
}

pub struct Congruence {
    nodes: Vec<Entry>,
    signatures: AHashMap<Signature, Node>,
    /// By variable of the SAT core.
    meanings: Vec<Option<Meaning>>,
    /// Merges that are still to be made.
    pending: Vec<(Node, Node, Justification)>,
    implied: Vec<Lit>,
    undo: Vec<Undo>,
    level_starts: Vec<usize>,
    /// By node. While a path is explained, the ancestors of one end have the value of `mark`.
    marks: Vec<u64>,
    mark: u64,
}

impl Default for Congruence {
    fn default() -> Congruence {
        let mut congruence = Congruence {
            nodes: Vec::new(),
            signatures: AHashMap::new(),
            meanings: Vec::new(),
            pending: Vec::new(),
            implied: Vec::new(),
            undo: Vec::new(),
            level_starts: Vec::new(),
            marks: Vec::new(),
            mark: 0,
        };
        _ = [TRUE, FALSE].map(|_| congruence.leaf(true));
        congruence
    }
}

/// Nodes and atoms may be added only at level 0.
impl Congruence {
    /// A term without arguments. Two that are `constant` can never be equal.
    pub fn leaf(&mut self, constant: bool) -> Node {
        let node = Node(self.nodes.len());
        self.nodes.push(Entry {
            application: Signature::new(),
            root: node,
            proof: None,
            holds: None,
            constant: constant.then_some(node),
            members: vec![node],
            uses: Vec::new(),
            equations: Vec::new(),
        });
        self.marks.push(0);
        node
    }

    pub fn application(&mut self, function: u32, arguments: &[Node]) -> Node {
        let node = self.leaf(false);
        self.nodes[node].application =
            std::iter::once(function).chain(arguments.iter().map(|argument| argument.0 as u32)).collect();
        for &argument in arguments {
            let root = self.root(argument);
            self.nodes[root].uses.push(node);
        }
        self.look_up_signature(node);
        node
    }

    pub fn watch_predicate(&mut self, lit: Lit, application: Node) {
        self.nodes[application].holds = Some(lit);
        self.define(lit, Meaning::Holds(application));
    }

    pub fn watch_equation(&mut self, lit: Lit, left: Node, right: Node) {
        self.define(lit, Meaning::Equal(left, right));
        for side in [left, right] {
            let root = self.root(side);
            self.nodes[root].equations.push(lit);
        }
        self.implied.extend(self.decided(lit));
    }

    fn define(&mut self, lit: Lit, meaning: Meaning) {
        self.meanings.resize(self.meanings.len().max(lit.variable() + 1), None);
        self.meanings[lit.variable()] = Some(meaning);
    }

    pub fn root(&self, node: Node) -> Node {
        self.nodes[node].root
    }

    pub fn owns(&self, lit: Lit) -> bool {
        self.meaning(lit).is_some()
    }

    fn meaning(&self, lit: Lit) -> Option<Meaning> {
        *self.meanings.get(lit.variable())?
    }

    fn constant(&self, node: Node) -> Option<Node> {
        self.nodes[self.root(node)].constant
    }

    /// The equation's literal or its negation, if the classes settle it.
    fn decided(&self, lit: Lit) -> Option<Lit> {
        let Some(Meaning::Equal(left, right)) = self.meaning(lit) else { return None };
        if self.root(left) == self.root(right) {
            return Some(lit);
        }
        self.constant(left).and(self.constant(right)).map(|_| !lit)
    }

    /// The application with each argument replaced by its representative.
    fn signature(&self, node: Node) -> Signature {
        let mut signature = self.nodes[node].application.clone();
        signature[1..]
            .iter_mut()
            .for_each(|argument| *argument = self.root(Node(*argument as usize)).0 as u32);
        signature
    }

    /// Enters the application under its present signature, or queues a merge with the one that is there.
    fn look_up_signature(&mut self, node: Node) {
        let signature = self.signature(node);
        match self.signatures.get(&signature) {
            Some(&twin) => self.pending.push((node, twin, Justification::Congruent)),
            None => {
                self.signatures.insert(signature.clone(), node);
                self.undo.push(Undo::Signature(signature));
            }
        }
    }

    pub fn assume(&mut self, lit: Lit) -> Result<(), Conflict> {
        match self.meaning(lit) {
            Some(Meaning::Equal(left, right)) if lit.is_positive() => {
                self.pending.push((left, right, Justification::Assumed(lit)));
            }
            Some(Meaning::Holds(node)) => {
                self.pending.push((
                    node,
                    if lit.is_positive() { TRUE } else { FALSE },
                    Justification::Assumed(lit),
                ));
            }
            // A merge that contradicts a disequality implies the equation, and so conflicts.
            _ => return Ok(()),
        }
        self.close()
    }

    pub fn propagate(&mut self, implied: &mut Vec<Lit>) -> Result<(), Conflict> {
        self.close()?;
        implied.append(&mut self.implied);
        Ok(())
    }

    /// Makes the pending merges, and all that follow from them. Joining two constants is a conflict.
    fn close(&mut self) -> Result<(), Conflict> {
        while let Some((a, b, why)) = self.pending.pop() {
            if self.root(a) == self.root(b) {
                continue;
            }
            if let (Some(left), Some(right)) = (self.constant(a), self.constant(b)) {
                let (mut conflict, mut pairs) = (Vec::new(), vec![(a, left), (b, right)]);
                self.justify(a, b, why, &mut conflict, &mut pairs);
                return Err(self.explain_pairs(pairs, conflict));
            }
            let size = |node: Node| self.nodes[self.root(node)].members.len();
            if size(a) <= size(b) { self.merge(a, b, why) } else { self.merge(b, a, why) }
        }
        Ok(())
    }

    fn merge(&mut self, small: Node, large: Node, why: Justification) {
        let (from, into) = (self.root(small), self.root(large));
        // Reverse the path from `small` to the root of its proof tree, so that the tree can hang from `large`.
        let (mut node, mut edge) = (small, Some((large, why)));
        while let Some((next, why)) = std::mem::replace(&mut self.nodes[node].proof, edge) {
            (node, edge) = (next, Some((node, why)));
        }
        let constant = self.nodes[into].constant;
        self.undo.push(Undo::Merge { from, into, edge: (small, large), constant });
        let gains_constant = self.nodes[from].constant.is_some();
        if let Some(truth @ (TRUE | FALSE)) = constant.or(self.nodes[from].constant) {
            let newly_decided = &self.nodes[if gains_constant { into } else { from }].members;
            self.implied.extend(
                newly_decided.iter().filter_map(|&m| self.nodes[m].holds).map(|l| l.when(truth == TRUE)),
            );
        }
        for at in 0..self.nodes[from].members.len() {
            let member = self.nodes[from].members[at];
            self.nodes[member].root = into;
        }
        // Only the equations of the smaller class can be newly decided, unless it brings the larger a constant.
        let first_equation = if gains_constant { 0 } else { self.nodes[into].equations.len() };
        if let Ok([source, target]) = self.nodes.get_disjoint_mut([from.0, into.0]) {
            target.constant = constant.or(source.constant);
            target.members.extend(&source.members);
            target.uses.extend(&source.uses);
            target.equations.extend(&source.equations);
        }
        for at in first_equation..self.nodes[into].equations.len() {
            self.implied.extend(self.decided(self.nodes[into].equations[at]));
        }
        for at in 0..self.nodes[from].uses.len() {
            self.look_up_signature(self.nodes[from].uses[at]);
        }
    }

    pub fn open_level(&mut self) {
        // What was done at level 0 is never undone.
        if self.level_starts.is_empty() {
            self.undo.clear();
        }
        self.level_starts.push(self.undo.len());
    }

    pub fn backtrack(&mut self, level: usize) {
        self.pending.clear();
        self.implied.clear();
        for undo in self.undo.split_off(self.level_starts[level]).into_iter().rev() {
            match undo {
                Undo::Signature(signature) => _ = self.signatures.remove(&signature),
                Undo::Merge { from, into, edge: (a, b), constant } => {
                    // Later merges may have turned the edge round.
                    let tail = if self.nodes[a].proof.is_some_and(|(next, _)| next == b) { a } else { b };
                    self.nodes[tail].proof = None;
                    if let Ok([source, target]) = self.nodes.get_disjoint_mut([from.0, into.0]) {
                        target.constant = constant;
                        target.members.truncate(target.members.len() - source.members.len());
                        target.uses.truncate(target.uses.len() - source.uses.len());
                        target.equations.truncate(target.equations.len() - source.equations.len());
                    }
                    for at in 0..self.nodes[from].members.len() {
                        let member = self.nodes[from].members[at];
                        self.nodes[member].root = from;
                    }
                }
            }
        }
        self.level_starts.truncate(level);
    }

    /// The assumed literals from which an implied one follows.
    pub fn explain(&mut self, lit: Lit) -> Vec<Lit> {
        let pairs = match self.meaning(lit) {
            Some(Meaning::Equal(left, right)) if lit.is_positive() => vec![(left, right)],
            Some(Meaning::Equal(left, right)) => {
                [left, right].iter().filter_map(|&side| Some((side, self.constant(side)?))).collect()
            }
            Some(Meaning::Holds(node)) => vec![(node, if lit.is_positive() { TRUE } else { FALSE })],
            None => Vec::new(),
        };
        self.explain_pairs(pairs, Vec::new())
    }

    fn justify(
        &self,
        a: Node,
        b: Node,
        why: Justification,
        lits: &mut Vec<Lit>,
        pairs: &mut Vec<(Node, Node)>,
    ) {
        match why {
            Justification::Assumed(lit) => lits.push(lit),
            Justification::Congruent => {
                let arguments = self.nodes[a].application.iter().zip(&self.nodes[b].application).skip(1);
                pairs.extend(
                    arguments.filter(|(a, b)| a != b).map(|(&a, &b)| (Node(a as usize), Node(b as usize))),
                );
            }
        }
    }

    /// Adds to `lits` the assumptions on the path between the terms of each pair. An edge that congruence made adds
    /// the pairs of its arguments.
    fn explain_pairs(&mut self, mut pairs: Vec<(Node, Node)>, mut lits: Vec<Lit>) -> Vec<Lit> {
        let mut explained: SmallVec<[Node; 16]> = SmallVec::new();
        while let Some((a, b)) = pairs.pop() {
            self.mark += 1;
            let mut node = Some(a);
            while let Some(ancestor) = node {
                self.marks[ancestor] = self.mark;
                node = self.nodes[ancestor].proof.map(|(next, _)| next);
            }
            let mut path =
                std::iter::successors(Some(b), |&node| self.nodes[node].proof.map(|(next, _)| next));
            let common_ancestor = path.find(|&node| self.marks[node] == self.mark);
            for mut node in [a, b] {
                while let Some((next, why)) = self.nodes[node].proof.filter(|_| Some(node) != common_ancestor)
                {
                    if !explained.contains(&node) {
                        explained.push(node);
                        self.justify(node, next, why, &mut lits, &mut pairs);
                    }
                    node = next;
                }
            }
        }
        lits
    }
}
