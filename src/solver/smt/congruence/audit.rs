//! What must be true of congruence closure once it has propagated without a conflict. Debug builds check it.

use super::{Congruence, FALSE, Justification, Lit, Meaning, Node, TRUE};

impl Congruence {
    /// Panics if an invariant is broken. Gives the number of steps that it took.
    pub fn audit(&self, assigned: &[Lit], is_true: impl Fn(Lit) -> bool) -> usize {
        assert!(self.pending.is_empty() && self.implied.is_empty(), "propagation is unfinished");
        self.audit_classes();
        self.audit_signatures();
        self.audit_proof_forest(&is_true);
        for &lit in assigned {
            let holds = match self.meaning(lit) {
                Some(Meaning::Equal(left, right)) => {
                    (self.root(left) == self.root(right)) == lit.is_positive()
                }
                Some(Meaning::Holds(node)) => self.constant(node) == Some(truth_of(lit)),
                None => true,
            };
            assert!(holds, "the classes contradict {lit:?}");
        }
        // Each node is looked at in three passes.
        3 * self.nodes.len()
    }

    fn all_nodes(&self) -> impl Iterator<Item = Node> + use<> {
        (0..self.nodes.len()).map(Node)
    }

    /// The lists of members partition the nodes, and each class knows its one constant and its atoms.
    fn audit_classes(&self) {
        let mut is_listed = vec![false; self.nodes.len()];
        for root in self.all_nodes().filter(|&node| self.root(node) == node) {
            let class = &self.nodes[root];
            for &member in &class.members {
                assert_eq!(self.root(member), root, "{member:?} is listed in another class");
                assert!(!std::mem::replace(&mut is_listed[member], true), "{member:?} is listed twice");
            }
            let constants =
                class.members.iter().filter(|&&member| self.nodes[member].constant == Some(member));
            assert!(constants.eq(&class.constant), "the class of {root:?} has the wrong constant");
            for &equation in &class.equations {
                let has_a_side = matches!(self.meaning(equation), Some(Meaning::Equal(left, right))
                    if self.root(left) == root || self.root(right) == root);
                assert!(has_a_side, "the class of {root:?} lists the equation of another");
            }
        }
        assert!(!is_listed.contains(&false), "a node is in no class");
    }

    /// Each application is in the class that the table has for its signature, so congruent terms are merged.
    fn audit_signatures(&self) {
        for node in self.all_nodes().filter(|&node| !self.nodes[node].application.is_empty()) {
            let twin = self.signatures.get(&self.signature(node));
            assert!(
                twin.is_some_and(|&twin| self.root(twin) == self.root(node) && self.are_congruent(node, twin)),
                "{node:?} is not merged with the terms that are congruent to it"
            );
        }
    }

    /// Each class is one tree, and each edge is justified.
    fn audit_proof_forest(&self, is_true: impl Fn(Lit) -> bool) {
        let (mut children, mut reached) = (vec![Vec::new(); self.nodes.len()], Vec::new());
        for node in self.all_nodes() {
            let Some((parent, justification)) = self.nodes[node].proof else {
                reached.push(node);
                continue;
            };
            let joins = |a, b| [(a, b), (b, a)].contains(&(node, parent));
            let is_justified = match justification {
                Justification::Congruent => self.are_congruent(node, parent),
                Justification::Assumed(lit) => match self.meaning(lit).filter(|_| is_true(lit)) {
                    Some(Meaning::Equal(left, right)) => lit.is_positive() && joins(left, right),
                    Some(Meaning::Holds(application)) => joins(application, truth_of(lit)),
                    None => false,
                },
            };
            assert!(is_justified && self.root(node) == self.root(parent), "the edge from {node:?} is wrong");
            children[parent].push(node);
        }
        let classes = self.all_nodes().filter(|&node| self.root(node) == node).count();
        assert_eq!(reached.len(), classes, "a class is not connected in the proof forest");
        let mut count = 0;
        while let Some(node) = reached.pop() {
            count += 1;
            reached.append(&mut children[node]);
        }
        assert_eq!(count, self.nodes.len(), "the proof forest has a cycle");
    }

    fn are_congruent(&self, a: Node, b: Node) -> bool {
        !self.nodes[a].application.is_empty()
            && !self.nodes[b].application.is_empty()
            && self.signature(a) == self.signature(b)
    }
}

fn truth_of(lit: Lit) -> Node {
    if lit.is_positive() { TRUE } else { FALSE }
}
