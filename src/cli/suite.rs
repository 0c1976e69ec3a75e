//! `bauml suite`

use std::path::PathBuf;

use bauml::report::{count, printable};
use bauml::suite::{Purpose, Suite};
use bauml::{Selection, Settings};

use super::{Exit, console, files, work};

/// Generate test scenarios that catch the faults which a system could have
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bauml suite shop.bauml > suite.json
  bauml suite shop.bauml --to gherkin > shop.feature
  bauml suite shop.bauml --skip 'refused:*'

The coverage goes to standard error. The exit code is 3 if a goal or a query is not decided.")]
pub struct Args {
    /// The model
    file: PathBuf,

    /// The form to print
    #[arg(long, value_enum, value_name = "FORM", default_value_t)]
    to: Form,

    /// Cover only the goals whose id matches; `*` stands for any text
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,

    /// Leave out the goals whose id matches
    #[arg(long, value_name = "GLOB")]
    skip: Vec<String>,

    #[command(flatten)]
    effort: work::Effort,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Form {
    /// For `bauml replay`
    #[default]
    Json,
    /// For Cucumber and its kin
    Gherkin,
}

pub fn run(args: Args) -> Exit {
    let (model, _) = files::model(&args.file)?;
    if model.classes.is_empty() && model.events.is_empty() {
        return Err(format!("{} has no class and no event to make scenarios of", args.file.display()).into());
    }
    let settings =
        Settings { selection: Selection { only: args.only, skip: args.skip }, ..args.effort.settings()? };
    let suite = work::with_progress(|_| {}, |progress| bauml::generate_suite(&model, &settings, progress))?;
    if suite.coverage.goals + suite.coverage.faults == 0 && suite.cases.is_empty() {
        return Err(settings.selection.no_match().into());
    }
    console::print(&match args.to {
        Form::Json => suite.to_json(),
        Form::Gherkin => suite.to_gherkin(),
    })?;
    console::note(&summary(&suite));
    Ok(if suite.coverage.left_out.iter().all(|gap| gap.impossible) { 0 } else { work::UNDECIDED })
}

fn summary(suite: &Suite) -> String {
    let of = |purpose| suite.cases.iter().filter(|case| case.purpose == purpose).count();
    let coverage = &suite.coverage;
    let head = format!(
        "{} ({} allowed, {} refused, {}); goals covered: {} of {}; faults caught: {} of {}\n",
        count(suite.cases.len(), "scenario"),
        of(Purpose::Allowed),
        of(Purpose::Refused),
        count(of(Purpose::Flaw), "flaw"),
        coverage.covered,
        coverage.goals,
        coverage.faults - coverage.not_caught.len(),
        coverage.faults,
    );
    let gaps = coverage.left_out.iter().map(|gap| {
        format!(
            "  {} {}: {}\n",
            if gap.impossible { "impossible" } else { "unknown" },
            printable(&gap.id),
            printable(&gap.reason)
        )
    });
    head + &gaps.collect::<String>()
}
