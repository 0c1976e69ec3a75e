//! `bauml test`

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use bauml::conformance::{self, RandomRuns};
use bauml::report::{count, printable};
use bauml::suite::{Case, Purpose};
use bauml::{Selection, Settings, Status, saved};
use bauml_lang::model::Model;

use super::adapter::Adapter;
use super::console::{self, Failure};
use super::{Exit, USAGE_ERROR, files, work};

const DEFAULT_RUNS: usize = 50;

/// Test a real system against the model, through an adapter that speaks JSON lines
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bauml test shop.bauml -- python3 adapter.py
  bauml test shop.bauml --runs 1000 --seed 7 --format junit -- ./adapter > results.xml
  bauml test shop.bauml --scenarios shop.failures.json -- python3 adapter.py

The exit code is 1 if the system differs from the model, and 2 if the adapter breaks down.
docs/testing.md has the protocol.")]
pub struct Args {
    /// The model
    file: PathBuf,

    /// Run these saved scenarios instead of a generated suite
    #[arg(long, value_name = "FILE")]
    scenarios: Option<PathBuf>,

    /// The random runs after the scenarios [default: 50, or none with --scenarios]
    #[arg(long, value_name = "N")]
    runs: Option<usize>,

    /// The events in each random run
    #[arg(long, value_name = "N", default_value_t = 40)]
    length: usize,

    /// The same seed gives the same random runs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// Where to save the runs that fail [default: MODEL.failures.json, in this folder]
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,

    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// How long the adapter may take for one answer
    #[arg(long, value_name = "SECONDS", value_parser = work::seconds, default_value = "10")]
    answer_timeout: Duration,

    /// The adapter, with its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,

    #[command(flatten)]
    effort: work::Effort,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Junit,
}

pub fn run(args: Args) -> Exit {
    let (model, sources) = files::model(&args.file)?;
    if model.events.is_empty() {
        return Err(format!("{} has no event to test a system with", args.file.display()).into());
    }
    let save = args.save.clone().unwrap_or_else(|| {
        Path::new(args.file.file_name().unwrap_or_default()).with_extension("failures.json")
    });
    let is_save = |path: &Path| same_file::is_same_file(path, &save).unwrap_or(false);
    if (0..).map_while(|file| sources.get(file).ok()).any(|file| is_save(Path::new(file.name()))) {
        return Err(format!("--save would overwrite the model {}", save.display()).into());
    }
    let settings = args.effort.settings()?;
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGHUP, settings.cancel.clone())
        .map_err(|error| format!("cannot listen for signals: {error}"))?;
    // It starts first, so that it warms up meanwhile, and so that a wrong command is told at once.
    let mut adapter = Adapter::start(&args.command, args.answer_timeout, settings.cancel.clone())?;
    let cases = match &args.scenarios {
        Some(path) => read(&model, &args.file, path)?,
        None => generate(&model, &settings)?,
    };
    let count = args.runs.unwrap_or(if args.scenarios.is_some() { 0 } else { DEFAULT_RUNS });
    let random = RandomRuns { count, length: args.length, seed: args.seed };
    let report = settings.tuning.during(|| conformance::test(&model, &cases, random, &mut adapter));
    drop(adapter);

    match args.format {
        Format::Text => console::print_styled(&report.to_text(&sources))?,
        Format::Junit => console::print(&report.to_junit(&sources, &args.file.display().to_string())?)?,
    }
    console::note(&report.breakdown_text(&sources).unwrap_or_default());
    let was_interrupted = settings.cancel.load(Ordering::Relaxed);
    let is_worth_saving = !report.mismatches.is_empty() || (report.events > 0 && !was_interrupted);
    // The file that is being replayed stays as it is, with the runs that pass by now.
    if let Some(json) = report
        .failures_as_json()
        .filter(|_| is_worth_saving && !args.scenarios.as_deref().is_some_and(is_save))
    {
        std::fs::write(&save, json).map_err(|error| format!("cannot write {}: {error}", save.display()))?;
        console::note(&format!(
            "To run only what went wrong, add --scenarios {}\n",
            printable(&save.display().to_string())
        ));
    }
    Ok(match report.status() {
        _ if report.breakdown.is_some() && !was_interrupted => USAGE_ERROR,
        Status::Pass => 0,
        Status::Fail => 1,
        Status::Unknown => work::UNDECIDED,
    })
}

fn read(model: &Model, model_path: &Path, path: &Path) -> Result<Vec<Case>, Failure> {
    let runs = files::json(path, |text| saved::parse(text, model_path))?;
    let case = |(number, run): (usize, &saved::SavedRun)| {
        let name = run.name.clone().unwrap_or_else(|| format!("scenario {number}"));
        Case::read(model, name.clone(), run).map_err(|difference| {
            let (path, message) = (path.display(), difference.message);
            format!("`{name}` in {path} is no run of the model: {message}. `bauml replay` shows more")
        })
    };
    // A system should not have the flaws of its model.
    let cases: Vec<_> = (1..).zip(&runs).filter(|(_, run)| !run.flaw).map(case).collect::<Result<_, _>>()?;
    if cases.is_empty() {
        return Err(format!("{} holds only flaws, which no system should repeat", path.display()).into());
    }
    Ok(cases)
}

fn generate(model: &Model, settings: &Settings) -> Result<Vec<Case>, Failure> {
    // Whether the model keeps its own promises is a question for `check`.
    let skip = model.checks.iter().filter(|check| !check.expects_reachable).map(|check| check.id.clone());
    let settings =
        Settings { selection: Selection { only: Vec::new(), skip: skip.collect() }, ..settings.clone() };
    let suite = work::with_progress(|_| {}, |progress| bauml::generate_suite(model, &settings, progress))?;
    let cases: Vec<_> = suite.cases.into_iter().filter(|case| case.purpose != Purpose::Flaw).collect();
    if cases.iter().all(|case| case.steps().is_empty()) {
        return Err("no scenario with an event was found; `bauml suite` says why".to_owned().into());
    }
    let undecided = suite.coverage.left_out.iter().filter(|gap| !gap.impossible).count();
    if undecided > 0 {
        console::note(&format!(
            "The suite has no scenario for {}; `bauml suite` says why.\n",
            count(undecided, "goal")
        ));
    }
    Ok(cases)
}
