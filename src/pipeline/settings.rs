//! What to check, and how hard to try.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::{Selection, Shard};
use crate::runtime::clock::Deadline;
use crate::runtime::files::{Disk, Files};
use crate::runtime::tuning::Tuning;
use crate::runtime::{DEFAULT_EFFORT, Limits};
use crate::saved::Origin;

/// The options of a run. The default is that of `bauml check`.
#[derive(Clone, Debug)]
pub struct Settings {
    /// Where the models are read from; the disk by default.
    pub files: Arc<dyn Files>,
    /// The checks to run.
    pub selection: Selection,
    /// Queries to add to each model: declarations, or bare steps that ask what is `possible`.
    pub queries: Vec<String>,
    /// If set, every run starts where this one ends, and not in an initial state of the model.
    pub from: Option<Arc<Origin>>,
    /// Whether to ask of each constraint if the rest of the model already guarantees it.
    pub redundancy: bool,
    /// The effort that one check may take, as a multiple of the default. It is counted, so the results are the
    /// same on any machine. `None` is 1, or no limit if there is a `timeout`.
    pub effort: Option<f64>,
    /// The time that one check may take. The default, [`Duration::MAX`], is no timeout.
    pub timeout: Duration,
    /// The time that the whole run may take. It is spent on the cheap checks first.
    pub total_timeout: Option<Duration>,
    /// The number of threads; `None` is one for each core, and with 1 none is started. It does not change the
    /// results.
    pub jobs: Option<usize>,
    /// The part of the files to check.
    pub shard: Option<Shard>,
    /// Whether a warning fails the run.
    pub deny_warnings: bool,
    /// How workflows are read and checked. Its limits give way to those here.
    pub workflows: crate::net::Options,
    /// The switches and thresholds of the engines.
    pub tuning: Tuning,
    /// Set it to stop early. The checks that are still open become unknown.
    pub cancel: Arc<AtomicBool>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            files: Arc::new(Disk),
            selection: Selection::default(),
            queries: Vec::new(),
            from: None,
            redundancy: false,
            effort: None,
            timeout: Duration::MAX,
            total_timeout: None,
            jobs: None,
            shard: None,
            deny_warnings: false,
            workflows: Default::default(),
            tuning: Tuning::default(),
            cancel: Arc::default(),
        }
    }
}

impl Settings {
    /// The limits of each check. The time of the whole run starts now.
    #[doc(hidden)]
    pub fn limits(&self) -> Limits {
        let timeout = Some(self.timeout).filter(|&timeout| timeout != Duration::MAX);
        let factor = self.effort.or(timeout.is_none().then_some(1.0));
        Limits {
            effort: factor.map(|factor| (factor * DEFAULT_EFFORT as f64) as u64),
            timeout,
            deadline: Deadline::after(self.total_timeout),
            memory: self.workflows.limits.memory,
            cancel: self.cancel.clone(),
        }
    }
}
