//! `bauml check`

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use bauml::import::Syntax;
use bauml::report::{html, json, junit, sarif, text};
use bauml::{Selection, Settings, Shard};

use super::console::{self, Failure};
use super::{Exit, flows, work};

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

    /// Also ask of each constraint whether the rest of the model already guarantees it
    #[arg(long)]
    redundancy: bool,

    /// Check only every Nth file, starting with the Ith
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,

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

    /// Show the witness or proof of the passing checks whose id matches
    #[arg(long, value_name = "GLOB", help_heading = "Output")]
    show: Vec<String>,

    #[command(flatten)]
    reading: flows::Reading,

    /// What settles the checks of a workflow
    #[arg(long, value_enum, default_value_t, help_heading = "Workflows")]
    engine: flows::Engine,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Sarif,
}

pub fn run(args: Args) -> Exit {
    // In `--html *.bauml`, the first model would be taken for the page and overwritten.
    if let Some(path) = args.html.as_ref().filter(|path| Syntax::of(path).is_some()) {
        return Err(format!("--html would overwrite {}, which is named like a model", path.display()).into());
    }
    let settings = Settings {
        selection: Selection { only: args.only, skip: args.skip },
        queries: args.query,
        redundancy: args.redundancy,
        shard: args.shard,
        workflows: args.reading.options(args.engine),
        ..args.effort.settings()
    };
    let mut report =
        work::with_progress(|progress| bauml::check_with_progress(&args.paths, &settings, progress));
    // Nothing is left to cancel, so the next Ctrl-C ends the program.
    settings.cancel.store(true, Ordering::Relaxed);
    match args.format {
        Format::Text => {
            let ids = report.entries().map(|entry| entry.id());
            let show = ids.filter(|id| Selection::matches(&args.show, id)).map(String::from).collect();
            console::print_styled(&text::render(&report, &text::Detail { list: args.verbose, show }))
        }
        Format::Json => console::print(&json::render(&report)),
        Format::Junit => console::print(&junit::render(&report)?),
        Format::Sarif => console::print(&sarif::render(&report)),
    }?;
    if let Some(path) = &args.html {
        let page = bauml::on_pool(settings.jobs, || html::render(&report))?;
        std::fs::write(path, page).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    let (code, error) = (report.exit_code(), report.error.take());
    // The program is about to end, and freeing a large report piece by piece takes long.
    std::mem::forget(report);
    error.map_or(Ok(code), |error| Err(Failure::from(error)))
}
