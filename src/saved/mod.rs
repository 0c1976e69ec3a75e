//! Runs as users keep them: JSON in which everything goes by name, so that it outlives edits to the model.
//!
//! `check` and `suite` write this form, `replay` and `eval` read it, and people can write it by hand.

mod collection;
mod compare;
mod follow;
mod format;
mod origin;
mod prompt;
#[doc(hidden)]
mod read;
#[doc(hidden)]
mod write;

pub use collection::parse;
pub use follow::{Difference, follow};
pub(crate) use follow::{Played, play};
pub use format::*;
pub use origin::Origin;
#[doc(hidden)]
pub use read::Reader;
#[doc(hidden)]
pub use write::Writer;
