//! The firing rules of an activity, one for each kind of node.
//!
//! The two semantics differ in one column of the table. With plain token flow, every control node takes a
//! step. Under UML's traverse-to-completion, unguarded decisions, merges and joins are *crossed*: they pass
//! offers on, and no token moves until a node that *steps* takes it.

use bauml_lang::workflow::{EdgeId, Node, NodeKind, PinSet};

use crate::net::Semantics;

/// Which of its incoming edges a node needs, or which of its outgoing edges it marks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edges {
    None,
    One,
    /// Any that are chosen, but at least one.
    Some,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    /// Takes and gives tokens in a step of its own.
    Steps,
    /// Offers what it is offered, in the step of the node that takes it.
    Crossed,
    /// Keeps each token until a successor takes it.
    Holds,
}

#[derive(Clone, Copy, Debug)]
pub struct Rule {
    pub takes: Edges,
    pub gives: Edges,
    pub motion: Motion,
}

#[rustfmt::skip]
pub fn rule(kind: &NodeKind, guarded: bool, semantics: Semantics) -> Rule {
    use {Edges::*, Motion::*, NodeKind::*};
    let (takes, gives, by_token, by_offer) = match kind {
        Start | Input { .. }             => (None, One,  Holds, Holds),
        Action | Call(_) | Subprocess(_) => (All,  All,  Steps, Steps),
        Fork                             => (All,  All,  Steps, Steps),
        Join                             => (All,  All,  Steps, Crossed),
        Decision | Merge if guarded      => (One,  One,  Steps, Steps),
        Decision | Merge                 => (One,  One,  Steps, Crossed),
        InclusiveDecision                => (One,  Some, Steps, Steps),
        Buffer | Store | Output { .. }   => (One,  One,  Holds, Holds),
        End | Stop                       => (One,  None, Steps, Steps),
    };
    Rule { takes, gives, motion: if semantics == Semantics::Uml { by_offer } else { by_token } }
}

impl Rule {
    /// The alternative sets of edges that enable the node. A set of no edges enables nothing by itself.
    pub fn input_sets(self, node: &Node, incoming: &[EdgeId]) -> Vec<PinSet> {
        match self.takes {
            _ if !node.input_sets.is_empty() => node.input_sets.clone(),
            Edges::One if !incoming.is_empty() => incoming.iter().map(|&edge| set(&[edge])).collect(),
            _ => vec![set(incoming)],
        }
    }

    /// The alternative sets of edges that the node marks.
    pub fn output_sets(self, node: &Node, outgoing: &[EdgeId]) -> Vec<PinSet> {
        match self.gives {
            _ if !node.output_sets.is_empty() => node.output_sets.clone(),
            Edges::None => vec![set(&[])],
            Edges::One | Edges::Some => outgoing.iter().map(|&edge| set(&[edge])).collect(),
            Edges::All => vec![set(outgoing)],
        }
    }
}

fn set(edges: &[EdgeId]) -> PinSet {
    PinSet { edges: edges.to_vec(), ..PinSet::default() }
}
