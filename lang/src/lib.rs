//! The `.bauml` language: text goes in, a checked [`model::Model`] comes out.
//!
//! [`load`] follows imports, [`parse`] makes a [`syntax`] tree of each file, and the checker resolves
//! names, types the OCL and reads postconditions as effects.
//!
//! ```
//! let loaded = bauml_lang::load_text("class Lamp { lit : Boolean }  possible on(l : Lamp): l.lit");
//! let ids: Vec<_> = loaded.model.iter().flat_map(|model| &model.checks).map(|check| &check.id).collect();
//! assert_eq!(ids, ["consistent", "live:Lamp", "query:on"]);
//! ```

mod check;
pub mod date;
mod graph;
pub mod limits;
mod load;
pub mod model;
pub mod parse;
pub mod print;
pub mod source;
pub mod syntax;
pub mod workflow;

pub use load::{Loaded, Loader, Memory, Standalone, expression, load, load_text, without_dots};
