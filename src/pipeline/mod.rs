//! From paths to a report: finds the models, loads each, and settles the checks that were asked for.

mod discover;
mod settings;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use bauml_lang::Loaded;
use bauml_lang::model::{Check, Model};
use bauml_lang::source::Diagnostic;
use rayon::prelude::*;
pub use settings::{Selection, Settings, Shard};

use self::discover::Found;
use crate::import::AnyFormat;
use crate::import::bpmn::ProcessIndex;
use crate::net::{self, WorkflowReport};
use crate::report::{FileReport, Report, Status};
use crate::runtime::files::{Disk, Files};
use crate::runtime::memory;
use crate::suite::Suite;
use crate::verify::{self, Outcome};

/// The solver and the printers recurse over the user's expressions.
const STACK_SIZE: usize = 32 << 20;
/// The address space that a thread needs for its stack, its allocator's arena and some work.
const THREAD_ROOM: usize = 320 << 20;
const MAX_THREADS: usize = 512;

/// News from a run of checks. It may come from any thread.
#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// This many more checks are about to run.
    Planned(usize),
    Settled(&'a str, Status),
}

/// Checks each file, and the models under each folder.
pub fn check(paths: &[impl AsRef<Path>], settings: &Settings) -> Report {
    check_with_progress(paths, settings, &|_| {})
}

pub fn check_with_progress(
    paths: &[impl AsRef<Path>],
    settings: &Settings,
    progress: &(dyn Fn(Progress) + Sync),
) -> Report {
    let found: Vec<_> =
        paths.iter().flat_map(|path| discover::models(&*settings.files, path.as_ref())).collect();
    let run = || {
        let models = found.iter().filter_map(|found| match found {
            Found::Named(path) | Found::InFolder(path) => Some(path.as_path()),
            Found::Nothing(..) => None,
        });
        let processes = ProcessIndex::new(&*settings.files, models.collect());
        let library = Library {
            files: &*settings.files,
            found: &found,
            processes: &processes,
            imported: OnceLock::new(),
        };
        let is_mine = |position| settings.shard.is_none_or(|shard| shard.takes(position));
        let files = library.check(&is_mine, settings, progress);
        // A shard is not at fault when the checks that were asked for lie in another.
        let is_elsewhere = || {
            library
                .check(&|position| !is_mine(position), &settings.only_listing(), &|_| {})
                .iter()
                .any(FileReport::has_checks)
        };
        let is_idle = files.iter().all(|file| file.errors.is_empty() && !file.has_checks());
        let error = (is_idle && !is_elsewhere()).then(|| settings.selection.no_match());
        Report { files, error }
    };
    on_pool(settings.jobs, run).unwrap_or_else(|error| Report { files: Vec::new(), error: Some(error) })
}

/// Generates scenarios for the goals that the settings select.
pub fn generate_suite<'a>(
    model: &'a Model,
    settings: &Settings,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Suite<'a>, String> {
    let settle_wanted = |mut checks: Vec<Check>| {
        checks.retain(|check| settings.selection.takes(&check.id));
        settle(model, &checks, settings, progress)
    };
    on_pool(settings.jobs, || Suite::generate(model, &settle_wanted))
}

/// Reads a model file of any supported format, with what it imports.
pub fn load(path: &Path, extra_queries: &[String]) -> Loaded {
    load_from(&Disk, path, extra_queries)
}

/// As [`load`], from any source of files.
pub fn load_from(files: &dyn Files, path: &Path, extra_queries: &[String]) -> Loaded {
    bauml_lang::load(path, &AnyFormat::new(files), extra_queries)
}

/// Runs `work` where the verifier can run: on `jobs` threads, or one a core, with deep stacks.
pub fn on_pool<T: Send>(jobs: Option<usize>, work: impl FnOnce() -> T + Send) -> Result<T, String> {
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let wanted = jobs.filter(|&jobs| jobs > 0).unwrap_or_else(cores).min(MAX_THREADS);
    let threads = (0..wanted).map_while(|_| memory::reserve(THREAD_ROOM)).collect::<Vec<_>>().len().max(1);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_SIZE).build();
    Ok(pool.map_err(|error| format!("cannot start the threads: {error}"))?.install(work))
}

/// Settles checks of a model's data, with word of each.
pub fn settle(
    model: &Model,
    checks: &[Check],
    settings: &Settings,
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<Outcome> {
    if checks.is_empty() {
        return Vec::new();
    }
    progress(Progress::Planned(checks.len()));
    let options = verify::Options { timeout: settings.timeout, cancel: settings.cancel.clone() };
    verify::verify(model, checks, &options, &|outcome| {
        progress(Progress::Settled(&outcome.check.id, Status::of(outcome)))
    })
}

struct Library<'a> {
    files: &'a dyn Files,
    found: &'a [Found],
    processes: &'a ProcessIndex<'a>,
    /// The files that the others import.
    imported: OnceLock<BTreeSet<PathBuf>>,
}

impl Library<'_> {
    fn check(
        &self,
        is_wanted: &(dyn Fn(usize) -> bool + Sync),
        settings: &Settings,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> Vec<FileReport> {
        let wanted =
            self.found.par_iter().with_max_len(1).enumerate().filter(|&(position, _)| is_wanted(position));
        let reports = wanted.filter_map(|(_, found)| match found {
            Found::Named(path) => Some(self.check_file(path, settings, progress)),
            // A part need not make sense alone, and its faults show in the model that imports it.
            Found::InFolder(path) => Some(self.check_file(path, settings, progress))
                .filter(|report| report.errors.is_empty() || !self.is_imported(path)),
            Found::Nothing(path, why) => Some(FileReport::refused(path, why.clone())),
        });
        reports.collect()
    }

    fn check_file(
        &self,
        path: &Path,
        settings: &Settings,
        progress: &(dyn Fn(Progress) + Sync),
    ) -> FileReport {
        let loader = AnyFormat::new(self.files).among(self.processes);
        let loaded = bauml_lang::load(path, &loader, &settings.queries);
        check_loaded(FileReport::loaded(path, loaded), settings, progress)
    }

    fn is_imported(&self, path: &Path) -> bool {
        let imports = |found: &Found| {
            let Found::InFolder(path) = found else { return Vec::new() };
            let loaded = load_from(self.files, path, &[]);
            let files = (1..).map_while(|file| loaded.sources.get(file).ok());
            // Files that import each other in a cycle must not all be left out.
            let is_whole = loaded.errors.is_empty();
            files
                .filter(|_| is_whole)
                .filter_map(|file| self.files.real_path(Path::new(file.name())).ok())
                .collect()
        };
        let imported = self.imported.get_or_init(|| self.found.iter().flat_map(imports).collect());
        self.files.real_path(path).is_ok_and(|path| imported.contains(&path))
    }
}

fn check_loaded(
    mut report: FileReport,
    settings: &Settings,
    progress: &(dyn Fn(Progress) + Sync),
) -> FileReport {
    let Some(model) = &report.model else { return report };
    if has_nothing_to_check(model) {
        let help = Some("declare a class, an event, a query or a workflow".into());
        report.errors.push(Diagnostic {
            span: None,
            message: "there is nothing to check in this file".into(),
            help,
        });
        return report;
    }
    let mut checks = model.checks.clone();
    if settings.redundancy {
        checks.extend(verify::redundancy_checks(model));
    }
    checks.retain(|check| settings.selection.takes(&check.id));
    report.workflows = settle_workflows(model, settings, progress);
    report.outcomes = settle(model, &checks, settings, progress);
    report
}

/// Settles the checks of each event's activity, and then of each workflow.
fn settle_workflows(
    model: &Model,
    settings: &Settings,
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<WorkflowReport> {
    let options = net::Options {
        timeout: settings.timeout,
        interrupt: settings.cancel.clone(),
        ..settings.workflows.clone()
    };
    let wanted = |id: &str| settings.selection.takes(id);
    let mut reports: Vec<_> = model
        .events
        .iter()
        .map(|event| net::check_subject(net::of_event(event), &options, &wanted))
        .collect();
    reports.extend(net::check_workflows(&model.workflows, &model.temporal, &options, &wanted));
    for report in &reports {
        progress(Progress::Planned(report.findings.len()));
        report
            .findings
            .iter()
            .for_each(|finding| progress(Progress::Settled(&finding.id, finding.status.into())));
    }
    reports
}

fn has_nothing_to_check(model: &Model) -> bool {
    model.classes.is_empty()
        && model.constraints.is_empty()
        && model.initially.is_empty()
        && model.events.is_empty()
        && model.queries.is_empty()
        && model.workflows.is_empty()
}
