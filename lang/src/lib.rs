//! The `.bauml` language: text goes in, a checked [`model::Model`] comes out.
//!
//! [`load()`] follows imports and parses each file. The checker then resolves names, types the OCL and reads
//! postconditions as effects.
//!
//! ```
//! let loaded = bauml_lang::load_text("class Lamp { lit : Boolean }  possible on(l : Lamp): l.lit");
//! let ids: Vec<_> = loaded.model.iter().flat_map(|model| &model.checks).map(|check| &check.id).collect();
//! assert_eq!(ids, ["consistent", "live:Lamp", "query:on"]);
//! ```
//!
//! The parser, its syntax trees and the symbol index are hidden from these pages. They are reachable only so that bauml's
//! readers of other formats and its language server can use them, and may change in any release.

#![warn(missing_docs)]

mod check;
pub mod date;
mod foreign_words;
mod format;
mod graph;
#[doc(hidden)]
pub mod index;
pub mod limits;
mod load;
pub mod model;
#[doc(hidden)]
pub mod parse;
pub mod print;
pub mod source;
#[doc(hidden)]
pub mod syntax;
pub mod workflow;

pub use format::format;
pub use load::{Loaded, Loader, Memory, Standalone, expression, load, load_text, without_dots};
