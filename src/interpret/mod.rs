//! The reference interpreter: the meaning of a model, on concrete data.
//!
//! It validates every witness: [`replay()`] runs a scenario, and [`reaches`] says whether the run shows a
//! goal. It shares no code with the translation, so a bug in one does not hide in the other. It does not
//! search: whatever the model leaves open, it asks a [`Chooser`].

mod activity;
mod change;
mod choice;
mod collections;
mod effects;
mod evaluate;
mod goal;
mod library;
mod lifecycle;
mod literal;
mod names;
mod refusal;
mod replay;
mod run;
mod scalars;
pub mod scenario;
mod script;
mod state;
mod upkeep;
mod validity;
mod value;

pub use activity::Activation;
pub use change::{Change, Read, reads};
pub use choice::{Choice, Chooser, Next};
pub use evaluate::{Bindings, Limit, evaluate, evaluate_across, evaluate_watched};
pub use goal::{match_end, reaches, waiting_steps};
pub use library::decimal_number;
pub use literal::ocl_literal;
pub use names::Names;
pub use refusal::{Cause, Refusal};
pub use replay::{Player, proceed, replay, resume};
pub use run::{Act, Attempt, Creation, Halt, Performed, Run, Step};
pub use script::act_out;
pub use state::State;
pub use upkeep::Upkeep;
pub use validity::{Violation, check_initial, diagram_violations, violations};
pub use value::{Collection, Value};
