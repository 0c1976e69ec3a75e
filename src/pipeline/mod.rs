//! From paths to a report: finds the models, loads each, and settles the checks that were asked for.

mod bindings;
mod checker;
mod discover;
mod passes;
mod selection;
mod settings;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

use bauml_lang::Loaded;
use bauml_lang::model::{Check, Model};
pub use selection::{Selection, Shard};
pub use settings::Settings;

use self::bindings::Bindings;
use self::checker::Checker;
use self::discover::{Found, Inputs};
use crate::import::AnyFormat;
use crate::import::bpmn::ProcessIndex;
use crate::report::{FileReport, Report};
use crate::runtime::Limits;
use crate::runtime::files::{Disk, Files};
use crate::runtime::outcome::Status;
use crate::runtime::threads::{self, on_pool};
use crate::suite::{Suite, Verifier};
use crate::verify::Outcome;

/// News from a run of checks. It may come from any thread.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// This many more checks are about to run.
    Planned(usize),
    /// The check with this id has a result.
    Settled(&'a str, Status),
    /// A file's report is final. These come one at a time, in the order of the report.
    Finished(&'a FileReport),
}

/// Checks each file, and the models under each folder.
pub fn check(paths: &[impl AsRef<Path>], settings: &Settings) -> Report {
    check_with_progress(paths, settings, &|_| {})
}

/// As [`check`], with news on the way.
pub fn check_with_progress(
    paths: &[impl AsRef<Path>],
    settings: &Settings,
    progress: &(dyn Fn(Progress) + Sync),
) -> Report {
    let limits = settings.limits();
    let mut found: Vec<_> =
        paths.iter().flat_map(|path| discover::models(&*settings.files, path.as_ref())).collect();
    let bindings = Bindings::take_from(&mut found, &*settings.files);
    let processes = ProcessIndex::new(&*settings.files, found.iter().filter_map(Found::model).collect());
    let inputs = Inputs::new(settings, &found, &processes, &bindings);
    let run = || {
        let checker = Checker::new(settings, progress);
        let (mine, others): (Vec<_>, Vec<_>) =
            (0..inputs.len()).partition(|&position| settings.shard.is_none_or(|shard| shard.takes(position)));
        let files = check_files(&inputs, mine, &checker, &limits, progress);
        let error = files.iter().all(|file| file.errors.is_empty()).then(|| {
            let is_idle = !files.iter().any(FileReport::has_checks);
            // A shard is not at fault when the checks that were asked for lie in another.
            let is_elsewhere =
                (is_idle || checker.missing().is_some()) && has_checks(&inputs, others, &checker);
            checker.missing().or_else(|| (is_idle && !is_elsewhere).then(|| settings.selection.no_match()))
        });
        (files, error.flatten())
    };
    let (files, error) = on_pool(settings.jobs, || settings.tuning.during(run))
        .unwrap_or_else(|error| (Vec::new(), Some(error)));
    Report { files, error, deny_warnings: settings.deny_warnings }
}

/// Generates scenarios for the goals that the settings select.
pub fn generate_suite<'a>(
    model: &'a Model,
    settings: &Settings,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Suite<'a>, String> {
    let checker = Checker::new(settings, progress);
    let verifier = SuiteVerifier { checker: &checker, limits: settings.limits() };
    let generate = || Suite::generate(model, &verifier.limits, &verifier);
    let suite = on_pool(settings.jobs, || settings.tuning.during(generate))?;
    checker.missing().map_or(Ok(suite), Err)
}

struct SuiteVerifier<'a> {
    checker: &'a Checker<'a>,
    limits: Limits,
}

impl Verifier for SuiteVerifier<'_> {
    fn takes(&self, id: &str) -> bool {
        self.checker.takes(id)
    }

    fn settle(&self, model: &Model, checks: Vec<Check>, shares: usize) -> Vec<Outcome> {
        let limits = passes::divided(&self.limits, u32::try_from(shares.max(1)).unwrap_or(u32::MAX));
        let passes = passes::limits_by_pass(&limits, self.checker.settings.total_timeout.is_some());
        let mut outcomes = self.checker.settle(model, &checks, &passes[0]);
        passes[1..].iter().for_each(|limits| self.checker.settle_again(model, &mut outcomes, limits));
        outcomes
    }
}

/// Reads a model file of any supported format, with what it imports.
pub fn load(path: &Path, extra_queries: &[String]) -> Loaded {
    load_from(&Disk, path, extra_queries)
}

/// As [`load`], from any source of files.
pub fn load_from(files: &dyn Files, path: &Path, extra_queries: &[String]) -> Loaded {
    bauml_lang::load(path, &AnyFormat::new(files), extra_queries)
}

/// Finished reports, which wait until all those before them are finished too.
#[derive(Default)]
struct Queue {
    /// By rank among the files. `None` is a file that is left out of the report.
    waiting: BTreeMap<usize, Option<FileReport>>,
    next_rank: usize,
    announced: Vec<FileReport>,
}

fn check_files(
    inputs: &Inputs,
    positions: Vec<usize>,
    checker: &Checker,
    limits: &Limits,
    progress: &(dyn Fn(Progress) + Sync),
) -> Vec<FileReport> {
    let queue = Mutex::new(Queue::default());
    let finish = |rank, report| {
        let Queue { waiting, next_rank, announced } =
            &mut *queue.lock().unwrap_or_else(PoisonError::into_inner);
        waiting.insert(rank, report);
        while let Some(report) = waiting.remove(next_rank) {
            *next_rank += 1;
            announced.extend(report.inspect(|report| progress(Progress::Finished(report))));
        }
    };
    let passes = passes::limits_by_pass(limits, checker.settings.total_timeout.is_some());
    let mut open: Vec<_> =
        positions.into_iter().enumerate().map(|(rank, position)| (rank, position, None)).collect();
    for (pass, limits) in (1..).zip(&passes) {
        let advance = |(rank, position, earlier): (usize, usize, Option<FileReport>)| {
            let report = match earlier {
                None => inputs.report(position, |report| checker.check(report, limits)),
                Some(mut report) => {
                    checker.check_again(&mut report, limits);
                    Some(report)
                }
            };
            if pass < passes.len() && report.as_ref().is_some_and(passes::file_deserves_more) {
                return Some((rank, position, report));
            }
            finish(rank, report);
            None
        };
        open = threads::map_in_turn(open, advance).into_iter().flatten().collect();
    }
    queue.into_inner().unwrap_or_else(PoisonError::into_inner).announced
}

/// Whether the selection takes any check of these files. The checks are listed, and given up at once.
fn has_checks(inputs: &Inputs, positions: Vec<usize>, checker: &Checker) -> bool {
    let limits = Limits { cancel: Arc::new(AtomicBool::new(true)), ..Limits::default() };
    let checker = checker.silenced();
    let list = |position| inputs.report(position, |report| checker.check(report, &limits));
    threads::map(positions, |position| list(position).is_some_and(|report| report.has_checks()))
        .contains(&true)
}
