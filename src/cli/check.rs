//! `bauml check`

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, PoisonError};

use bauml::import::Syntax;
use bauml::report::{FileReport, count, html, json, junit, sarif, stats, text};
use bauml::{Selection, Settings, Shard};

use super::console::{self, Failure};
use super::{Exit, files, flows, work};

/// Run the generated checks and the queries of each model
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bauml check shop.bauml
  bauml check shop.bauml --only 'query:*' --skip 'query:slow*'
  bauml check shop.bauml --query 'on Pay then on Cancel'
  bauml check shop.bauml --show live:Shipped
  bauml check models/ --shard 2/4 --format junit > report.xml")]
pub struct Args {
    /// Model files, or folders to look for models in
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Run only the checks whose id matches; `*` stands for any text
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,

    /// Leave out the checks whose id matches
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,

    /// Add a query: a declaration, or bare steps to ask whether they are possible
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    query: Vec<String>,

    /// Start every run where a saved run ends, or in a saved state; FILE#NAME picks one scenario of several
    #[arg(long, value_name = "SCENARIO")]
    from: Option<PathBuf>,

    /// Also ask of each constraint whether the rest of the model already guarantees it
    #[arg(long)]
    redundancy: bool,

    /// Check only every Nth file, starting with the Ith
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

    /// Fail if a model has a warning
    #[arg(long)]
    deny_warnings: bool,

    #[command(flatten)]
    effort: work::Effort,

    /// How to print the report
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    format: Format,

    /// Also write the report as one page, with diagrams and witnesses to step through
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,

    /// List the checks that pass
    #[arg(long, short, help_heading = "Output")]
    verbose: bool,

    /// Show in full the witness or proof of each check whose id matches
    #[arg(long, value_name = "GLOB", help_heading = "Output")]
    show: Vec<String>,

    /// Say where the effort of each check went
    #[arg(long, help_heading = "Output")]
    stats: bool,

    #[command(flatten)]
    reading: flows::Reading,

    /// What settles the checks of a workflow
    #[arg(long, value_enum, default_value_t, help_heading = "Workflows")]
    engine: flows::Engine,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Sarif,
}

pub fn run(args: Args) -> Exit {
    if let Some(path) = &args.html {
        refuse_to_overwrite_a_model(path, &args.paths)?;
    }
    let from = args.from.iter().zip(&args.paths).map(|(from, model)| files::origin(from, model)).next();
    let settings = Settings {
        from: from.transpose()?.map(Arc::new),
        selection: Selection { only: args.only, skip: args.skip },
        queries: args.query,
        redundancy: args.redundancy,
        shard: args.shard,
        deny_warnings: args.deny_warnings,
        workflows: args.reading.options(args.engine),
        ..args.effort.settings()?
    };
    // With the first failure to print, which is reported once the run is over.
    let stream = Mutex::new((text::Stream::default(), Ok(())));
    let print_file = |file: &FileReport| {
        if args.format == Format::Text {
            let ids = file.entries().map(|entry| entry.id());
            let show = ids.filter(|id| Selection::matches(&args.show, id)).map(String::from).collect();
            let (stream, printed) = &mut *stream.lock().unwrap_or_else(PoisonError::into_inner);
            if printed.is_ok() {
                *printed =
                    console::print_styled(&stream.file(file, &text::Detail { list: args.verbose, show }));
            }
        }
    };
    let mut report = work::with_progress(print_file, |progress| {
        bauml::check_with_progress(&args.paths, &settings, progress)
    });
    // Nothing is left to cancel, so the next Ctrl-C ends the program.
    settings.cancel.store(true, Ordering::Relaxed);
    let (mut stream, printed) = stream.into_inner().unwrap_or_else(PoisonError::into_inner);
    match args.format {
        Format::Text => printed.and_then(|()| console::print_styled(&stream.end(&report))),
        Format::Json => {
            let render = if args.stats { json::render_with_stats } else { json::render };
            // A new thread gets a fresh heap. In the one that the solvers have fragmented, a large report
            // takes several times as long.
            console::print(&bauml::on_pool(Some(2), || render(&report))?)
        }
        Format::Junit => console::print(&junit::render(&report)?),
        Format::Sarif => console::print(&sarif::render(&report)),
    }?;
    match args.format {
        Format::Text if args.stats => console::print(&stats::render(&report))?,
        Format::Junit | Format::Sarif if args.stats => console::note(&stats::render(&report)),
        _ => {}
    }
    if let Some(path) = &args.html {
        let page = bauml::on_pool(settings.jobs, || html::render(&report))?;
        std::fs::write(path, page).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    if args.deny_warnings && report.warnings() > 0 {
        console::note(&format!(
            "--deny-warnings fails the run for {}\n",
            count(report.warnings(), "warning")
        ));
    }
    let (code, error) = (report.exit_code(), report.error.take());
    // The program is about to end, and freeing a large report piece by piece takes long.
    std::mem::forget(report);
    error.map_or(Ok(code), |error| Err(Failure::from(error)))
}

/// In `--html *.bauml`, the first model would be taken for the page. A link to a model is as bad.
fn refuse_to_overwrite_a_model(page: &Path, inputs: &[PathBuf]) -> Result<(), String> {
    let real = page.canonicalize().unwrap_or_else(|_| page.into());
    let is_input = || inputs.iter().any(|input| same_file::is_same_file(input, page).unwrap_or(false));
    if Syntax::of(page).is_some() || Syntax::of(&real).is_some() || (real.is_file() && is_input()) {
        let name = if Syntax::of(page).is_some() { page } else { &real };
        return Err(format!("--html would overwrite {}, which is a model or named like one", name.display()));
    }
    Ok(())
}
