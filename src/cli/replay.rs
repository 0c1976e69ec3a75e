//! `bauml replay`

use std::path::PathBuf;

use bauml::report::text;
use bauml::saved;

use super::console::{self, Failure};
use super::{Exit, files};

/// Run saved scenarios or witnesses against the model as it is now
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bauml suite shop.bauml > suite.json
  bauml replay shop.bauml suite.json

The exit code is 1 if a scenario no longer goes as it was saved.")]
pub struct Args {
    /// The model
    file: PathBuf,

    /// The JSON of `suite` or of `check`, or a scenario written by hand
    scenarios: PathBuf,

    /// The start that `check --from` was given when it found these witnesses
    #[arg(long, value_name = "SCENARIO")]
    from: Option<PathBuf>,
}

pub fn run(args: Args) -> Exit {
    let (mut model, sources) = files::model(&args.file)?;
    if let Some(from) = &args.from {
        files::origin(from, &args.file)?
            .apply(&mut model)
            .map_err(|error| Failure::at(&sources, &[error]))?;
    }
    let runs = files::json(&args.scenarios, |text| saved::parse(text, &args.file))?;
    let follow = |run| {
        let difference = saved::follow(&model, &run).err();
        (run, difference)
    };
    let results: Vec<_> = runs.into_iter().map(follow).collect();
    console::print_styled(&text::replay::render(&sources, &results))?;
    Ok(results.iter().any(|(_, difference)| difference.is_some()).into())
}
