//! Parts of an imported class diagram that the model lacks.
//!
//! A rule that is left out only allows more, so a proof still holds without it, but a witness may break it.
//! A source of objects or changes that is left out does the opposite.

use super::ClassId;
use crate::source::Span;

/// The checker warns at its place, and the verifier makes each verdict that it could change unknown.
#[derive(Clone, Debug)]
pub struct Unmodelled<Class = ClassId> {
    pub span: Span,
    /// A noun phrase, such as "the constraint `adult`".
    pub what: String,
    /// What the user can do about it.
    pub advice: String,
    pub spoils: Spoils,
    /// Where it is only about the instances of a class, a witness that has none is not spoilt.
    pub class: Option<Class>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spoils {
    /// It can only forbid states.
    Witnesses,
    /// It can only allow more states or runs.
    Proofs,
    Both,
}
