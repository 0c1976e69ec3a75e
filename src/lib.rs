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
//! It needs no disk, thread, clock or signal. Models can come from any source of [`Files`]:
//!
//! ```
//! use std::sync::Arc;
//!
//! use bauml::{InMemory, Settings};
//!
//! let files = InMemory::from_iter([
//!     ("main.bauml", r#"import "lamps.use"  never dark(l : Lamp): l.watts = 0"#),
//!     ("lamps.use", "model M  class Lamp attributes watts : Integer constraints inv: watts > 0 end"),
//! ]);
//! let settings = Settings { files: Arc::new(files), jobs: Some(1), ..Settings::default() };
//! assert_eq!(bauml::check(&["main.bauml"], &settings).exit_code(), 0);
//! ```
//!
//! | To | Use |
//! | --- | --- |
//! | read a model of any format | [`load`], [`load_from`] |
//! | look into a result | [`Entry`], and for its evidence [`verify`] or [`net`] |
//! | print a report | [`report::text`], [`report::json`], [`report::junit`], [`report::sarif`], [`report::html`] |
//! | generate test scenarios | [`generate_suite`] |
//! | replay saved scenarios | [`saved::parse`] and [`saved::follow`] |
//! | test a system against its model | [`conformance::test`] |
//!
//! | Feature, on by default | Adds |
//! | --- | --- |
//! | `cli` | the `bauml` command |
//! | `memory-guard` | a check ends as unknown when the system is about to run out of memory |
//!
//! What these pages show is the library's interface. Items that they hide are reachable only so that the
//! command and the tests can use them, and may change in any release.

#![warn(missing_docs)]

pub mod conformance;
#[doc(hidden)]
pub mod export;
#[doc(hidden)]
pub mod import;
#[doc(hidden)]
pub mod interpret;
pub mod net;
mod pipeline;
pub mod report;
#[doc(hidden)]
pub mod runtime;
pub mod saved;
#[doc(hidden)]
pub mod solver;
pub mod suite;
#[doc(hidden)]
pub mod translate;
pub mod verify;

#[doc(inline)]
pub use interpret::Run;
pub use pipeline::{
    Progress, Selection, Settings, Shard, check, check_with_progress, generate_suite, load, load_from,
};
pub use report::{Entry, Report};
#[doc(inline)]
pub use runtime::{
    cost::{Activity, Cost},
    files::{Disk, Files, InMemory, Unlisted},
    outcome::{CheckKind, Fault, Status, Stop, UnknownReason},
    threads::on_pool,
    tuning::{Setting, Technique, Threshold, Tuning},
};
