//! The results of checking, and the formats in which they are reported.
//!
//! An [`Entry`] is one view of both kinds of check, of data and of workflows, so that each format treats them
//! alike.

#[doc(hidden)]
pub mod diagram;
mod ending;
mod entry;
mod finishing;
pub mod html;
pub mod json;
pub mod junit;
mod place;
pub(crate) mod printable;
pub mod reasons;
pub mod sarif;
pub mod stats;
pub(crate) mod story;
mod tables;
pub mod text;
mod wording;
mod workflow;

use std::path::Path;

use bauml_lang::Loaded;
use bauml_lang::model::Model;
use bauml_lang::source::{Diagnostic, Sources};
pub use entry::Entry;
use place::{Place, Places};
pub use wording::count;

use crate::net::WorkflowReport;
pub use crate::report::printable::printable;
pub use crate::runtime::outcome::Status;
use crate::verify::Outcome;

/// The result of a run.
#[derive(Debug)]
pub struct Report {
    /// In the order in which they were given, and by name within a folder.
    pub files: Vec<FileReport>,
    /// What is wrong with the request as a whole, such as a selection that matches no check.
    pub error: Option<String>,
    /// Whether a warning counts as a failure in the exit code.
    pub deny_warnings: bool,
}

/// The result for one model.
#[derive(Debug)]
pub struct FileReport {
    /// As it was given.
    pub path: String,
    /// The text of the file and of what it imports, which spans refer to.
    pub sources: Sources,
    /// `None` if it could not be read.
    pub model: Option<Model>,
    /// What stopped the file from being checked.
    pub errors: Vec<Diagnostic>,
    /// What reading it warned of.
    pub warnings: Vec<Diagnostic>,
    /// The checks of its data.
    pub outcomes: Vec<Outcome>,
    /// The checks of its workflows, and of its events' activities.
    pub workflows: Vec<WorkflowReport>,
}

/// How many checks have each status.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// Those that are shown not to hold.
    pub failed: usize,
    /// Those that are not decided.
    pub unknown: usize,
    /// Those that are shown to hold.
    pub passed: usize,
}

impl Report {
    /// The checks of all the files.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        self.files.iter().flat_map(FileReport::entries)
    }

    /// 0 if all passed, 1 if a check failed, 2 if something could not be checked, else 3 for an unknown.
    pub fn exit_code(&self) -> u8 {
        match Tally::of(self.entries()) {
            _ if self.error.is_some() || self.files.iter().any(|file| !file.errors.is_empty()) => 2,
            Tally { failed: 1.., .. } => 1,
            _ if self.deny_warnings && self.warnings() > 0 => 1,
            Tally { unknown: 1.., .. } => 3,
            _ => 0,
        }
    }

    /// The number of warnings about the models. A warning that a witness may not be the shortest is not
    /// counted, since it is no fault of the model.
    pub fn warnings(&self) -> usize {
        let of_checks = self.entries().filter(|entry| entry.warns_of_the_model());
        of_checks.count() + self.files.iter().flat_map(FileReport::remarks).count()
    }
}

impl FileReport {
    /// The report of a file that has been read, and not yet checked.
    pub fn loaded(path: &Path, loaded: Loaded) -> Self {
        let Loaded { sources, model, errors, warnings } = loaded;
        let (outcomes, workflows) = Default::default();
        Self { path: path.display().to_string(), sources, model, errors, warnings, outcomes, workflows }
    }

    /// The report of a path that stands for no model.
    pub fn refused(path: &Path, message: String) -> Self {
        let errors = vec![Diagnostic { span: None, message, help: None }];
        Self::loaded(path, Loaded { sources: Sources::new(), model: None, errors, warnings: Vec::new() })
    }

    /// Its checks: those of the data, then those of each workflow.
    pub fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        let data = self
            .model
            .iter()
            .flat_map(|model| self.outcomes.iter().map(move |outcome| Entry::Data(model, outcome)));
        let flows = self
            .workflows
            .iter()
            .flat_map(|workflow| workflow.findings.iter().map(move |finding| Entry::Flow(workflow, finding)));
        data.chain(flows)
    }

    /// Whether any of its checks was asked for.
    pub fn has_checks(&self) -> bool {
        self.entries().next().is_some()
    }

    /// The checks in groups: failures, then unknowns, then passes. Each comes with the checks that follow
    /// from it.
    pub fn groups(&self) -> Vec<(Entry<'_>, Vec<Entry<'_>>)> {
        let entries: Vec<_> = self.entries().collect();
        let failures = entries.iter().enumerate().filter(|(_, entry)| entry.status() == Status::Fail);
        let failures: std::collections::BTreeMap<_, _> =
            failures.map(|(position, entry)| (entry.id(), position)).collect();
        let cause = |&position: &usize| {
            let entry = entries[position];
            failures.get(entry.follows_from().filter(|_| entry.status() == Status::Fail)?).copied()
        };
        // Follow the causes back to the first. If they form a cycle there is none, and each check is its own
        // group.
        let root = |position| {
            let last = std::iter::successors(Some(position), cause).take(failures.len() + 1).last();
            last.filter(|last| cause(last).is_none()).unwrap_or(position)
        };
        let mut groups: Vec<_> = entries.iter().map(|&entry| Some((entry, Vec::new()))).collect();
        for position in (0..entries.len()).filter(|&position| root(position) != position) {
            groups[position] = None;
            if let Some((_, fallen)) = &mut groups[root(position)] {
                fallen.push(entries[position]);
            }
        }
        let mut groups: Vec<_> = groups.into_iter().flatten().collect();
        groups.sort_by_key(|(entry, _)| entry.status());
        groups
    }

    /// The loader's warnings, then the notes on what was assumed in reading each workflow.
    pub fn remarks(&self) -> impl Iterator<Item = Diagnostic> {
        let notes = self.workflows.iter().flat_map(|workflow| &workflow.notes);
        let notes =
            notes.map(|note| Diagnostic { span: Some(note.span), message: note.message.clone(), help: None });
        self.warnings.iter().cloned().chain(notes)
    }
}

impl Tally {
    /// Counts the checks.
    pub fn of<'a>(entries: impl Iterator<Item = Entry<'a>>) -> Self {
        let mut tally = Self::default();
        for entry in entries {
            match entry.status() {
                Status::Fail => tally.failed += 1,
                Status::Unknown => tally.unknown += 1,
                Status::Pass => tally.passed += 1,
            }
        }
        tally
    }

    /// The worst status among the checks counted.
    pub fn status(self) -> Status {
        match self {
            Self { failed: 1.., .. } => Status::Fail,
            Self { unknown: 1.., .. } => Status::Unknown,
            _ => Status::Pass,
        }
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let parts = [(self.failed, "failed"), (self.unknown, "unknown"), (self.passed, "passed")];
        let parts: Vec<_> =
            parts.iter().filter(|(n, _)| *n > 0).map(|(n, word)| format!("{n} {word}")).collect();
        f.write_str(&if parts.is_empty() { "no checks".into() } else { parts.join(", ") })
    }
}
