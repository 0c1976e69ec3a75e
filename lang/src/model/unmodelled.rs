//! Parts of an imported class diagram that the model lacks.
//!
//! A rule that is left out only allows more, so a proof still holds without it, but a witness may break it.
//! A source of objects or changes that is left out does the opposite.

use super::ClassId;
use crate::source::Span;

/// A part of an imported class diagram that the model lacks. The checker warns about it, and each verdict
/// that it could change becomes unknown.
#[derive(Clone, Debug)]
pub struct Unmodelled<Class = ClassId> {
    /// Where it is in the imported file.
    pub span: Span,
    /// A noun phrase, such as "the constraint `adult`".
    pub what: String,
    /// What the user can do about it.
    pub advice: String,
    /// The verdicts that cannot be trusted without it.
    pub spoils: Spoils,
    /// The class whose instances it is about, if it is about nothing else. A witness with no such instance
    /// stands.
    pub class: Option<Class>,
}

/// The verdicts that an [`Unmodelled`] part puts in doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spoils {
    /// It can only forbid states, so proofs stand.
    Witnesses,
    /// It can only allow more states or runs, so witnesses stand.
    Proofs,
    /// It can do either, so no verdict stands.
    Both,
}
