//! What to check, and how hard to try.

use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use wildmatch::WildMatchPattern;

use crate::runtime::files::{Disk, Files};

#[derive(Clone, Debug)]
pub struct Settings {
    /// Where the models are read from; the disk by default.
    pub files: Arc<dyn Files>,
    pub selection: Selection,
    /// Queries to add to each model: declarations, or bare steps that ask what is `possible`.
    pub queries: Vec<String>,
    /// Whether to ask of each constraint if the rest of the model already guarantees it.
    pub redundancy: bool,
    /// The time that one check may take.
    pub timeout: Duration,
    /// The number of threads; `None` is one for each core. It does not change the results.
    pub jobs: Option<usize>,
    pub shard: Option<Shard>,
    /// How workflows are read and checked. Its time limit and interrupt give way to those here.
    pub workflows: crate::net::Options,
    /// Set it to stop early. The checks that are still open become unknown.
    pub cancel: Arc<AtomicBool>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            files: Arc::new(Disk),
            selection: Selection::default(),
            queries: Vec::new(),
            redundancy: false,
            timeout: Duration::from_secs(10),
            jobs: None,
            shard: None,
            workflows: Default::default(),
            cancel: Arc::default(),
        }
    }
}

impl Settings {
    /// The same checks, each given up at once.
    pub(super) fn only_listing(&self) -> Self {
        Self { cancel: Arc::new(AtomicBool::new(true)), ..self.clone() }
    }
}

/// Patterns on the ids of checks, in which `*` stands for any text.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// With none, every check.
    pub only: Vec<String>,
    pub skip: Vec<String>,
}

impl Selection {
    pub fn takes(&self, id: &str) -> bool {
        (self.only.is_empty() || Self::matches(&self.only, id)) && !Self::matches(&self.skip, id)
    }

    pub fn matches(patterns: &[String], id: &str) -> bool {
        // The wildcard for one character is NUL, which no command line can hold.
        patterns.iter().any(|pattern| WildMatchPattern::<'*', '\0'>::new(pattern).matches(id))
    }

    /// What to say when it leaves nothing to check.
    pub fn no_match(&self) -> String {
        let only = self.only.iter().map(|pattern| format!("--only '{pattern}'"));
        let options: Vec<_> =
            only.chain(self.skip.iter().map(|pattern| format!("--skip '{pattern}'"))).collect();
        if options.is_empty() {
            return "there is nothing to check".into();
        }
        format!(
            "no check is left by {}; ids look like `live:NAME` or `query:NAME`, and `*` is the wildcard",
            options.join(" ")
        )
    }
}

/// One of several parts of a list of files, written `I/N` with `I` from 1 to `N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    number: usize,
    count: usize,
}

impl Shard {
    /// Files are dealt in turn, so that a folder of large models does not fall to one shard.
    pub(super) fn takes(self, position: usize) -> bool {
        position % self.count + 1 == self.number
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers =
            text.split_once('/').and_then(|(number, count)| number.parse().ok().zip(count.parse().ok()));
        let shard = numbers.filter(|&(number, count)| (1..=count).contains(&number));
        shard.map(|(number, count)| Self { number, count }).ok_or("write I/N with I from 1 to N, such as 2/4")
    }
}
