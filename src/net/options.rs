//! What the user chooses about how workflows are read and checked.

use crate::runtime::cost::Activity;
use crate::runtime::{Budget, Limits};

/// How workflows are read and checked.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// `None` is each format's default.
    pub semantics: Option<Semantics>,
    /// Which checks make a workflow sound.
    pub soundness: Soundness,
    /// What settles them.
    pub strategy: Strategy,
    /// What each may spend.
    pub limits: Limits,
}

impl Options {
    /// What one check may spend.
    pub(crate) fn budget(&self) -> Budget {
        Budget::start(&self.limits, Activity::StateSearch)
    }

    /// For work that its size bounds, and that several checks share.
    pub(super) fn unlimited(&self) -> Budget {
        Budget::start(&self.limits.lifted(), Activity::Translation)
    }
}

/// How tokens flow through an activity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Semantics {
    /// A decision commits its token to one edge.
    Token,
    /// Traverse-to-completion: a token is offered, and moves only when it is taken.
    Uml,
}

/// A definition of soundness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Soundness {
    /// Each format's own definition.
    #[default]
    Standard,
    /// That of the IBM study by Fahland et al., for WBM and net files.
    Ibm,
}

/// Which engines settle the checks of a workflow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// Reductions, then each engine in turn.
    #[default]
    Auto,
    /// The SAT encoding alone.
    Sat,
    /// State search alone.
    Search,
}
