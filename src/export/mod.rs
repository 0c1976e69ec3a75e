//! A model in the input forms of other tools.

pub mod dimacs;
pub mod lola;
mod names;
mod plain;
pub mod pnml;
pub mod promela;
pub mod smtlib;
