//! A model in the input forms of other tools.

pub mod dimacs;
mod ending;
pub mod lola;
mod names;
mod plain;
pub mod pnml;
pub mod promela;
pub mod smtlib;

use crate::net::Subject;

/// Another tool would take the net for the workflow, so one in doubt is not exported.
fn require_exact(subject: &Subject, about_data: bool) -> Result<(), String> {
    subject.doubt(about_data).map_or(Ok(()), |doubt| {
        Err(format!("`{}` has no exact net: {}", subject.name, crate::report::reasons::of_workflow(&doubt)))
    })
}
