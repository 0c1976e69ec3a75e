//! A verifier for business process designs: each answer is a concrete run, or a proof that there is none.
//!
//! [`check`] does what `bauml check` does, and gives a [`Report`]:
//!
//! ```
//! use bauml::{Settings, Status};
//!
//! let mut settings = Settings::default();
//! settings.selection.only.push("query:blacklistedUserRents".into());
//! let report = bauml::check(&["examples/bicing.bauml"], &settings);
//!
//! let flaw = report.entries().next().unwrap();
//! assert_eq!(flaw.status(), Status::Fail);
//! assert_eq!(flaw.message(), "this can happen, in 2 events");
//! assert_eq!(flaw.witness().unwrap().events.len(), 2);
//! assert_eq!(report.exit_code(), 1);
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | read a model of any format | [`load`] |
//! | print a report | [`report::text`], [`report::json`], [`report::junit`], [`report::sarif`], [`report::html`] |
//! | generate test scenarios | [`generate_suite`] |
//! | replay saved scenarios | [`saved::parse`] and [`saved::follow`] |
//!
//! The other modules are the layers beneath. They are public for tests and tools, and may change.

pub mod export;
pub mod import;
pub mod interpret;
pub mod net;
mod pipeline;
pub mod report;
pub mod runtime;
pub mod saved;
pub mod solver;
pub mod suite;
pub mod translate;
pub mod verify;

pub use pipeline::{
    Progress, Selection, Settings, Shard, check, check_with_progress, generate_suite, load, load_from,
};
pub use report::{Entry, Report, Status};
pub use runtime::files::{Disk, Files, InMemory, Unlisted};
pub use runtime::threads::on_pool;
pub use runtime::tuning::{Setting, Technique, Threshold, Tuning};
