//! Variables and faults, as a dataflow network has them: a variable is unwritten, written, or written
//! and read, and its value is healthy or faulty.

mod faults;
mod initialised;
mod machine;

pub use faults::{Confinement, Hop, Reached, Route, confinement};
pub use initialised::{Initialisation, reads_unwritten};
pub use machine::{Injection, Machine, Proposition};
