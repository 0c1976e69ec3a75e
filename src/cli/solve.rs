//! `bauml solve`

use std::path::PathBuf;

use bauml::report::reasons;
use bauml::runtime::cost::Activity;
use bauml::runtime::{Budget, Stop};
use bauml::solver::cqc::{Satisfiability, satisfy};
use bauml::solver::datalog::{one_line, parse_goal};
use bauml_lang::source::{Diagnostic, Sources, Span};
use codespan_reporting::files::Files;

use super::Exit;
use super::console::{self, Failure};
use super::work::{Effort, UNDECIDED};

/// Find base facts for a Datalog schema that derive a goal and violate no denial
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bauml compile shop.bauml --to datalog > shop.lp
  bauml solve shop.lp --goal live_Shipped

Exit codes:
  0  there is an instance, which is printed
  1  there is none; the denials that rule it out are printed
  3  unknown")]
pub struct Args {
    /// The schema, in the form that `compile --to datalog` prints
    schema: PathBuf,

    /// The atom to derive; its variables, and arguments that are left out, may take any value
    #[arg(long, value_name = "ATOM")]
    goal: String,

    #[command(flatten)]
    effort: Effort,
}

pub fn run(args: Args) -> Exit {
    let (text, undecodable) = super::files::data(&args.schema)?;
    let mut sources = Sources::new();
    sources.add(args.schema.display().to_string(), text.clone());
    let parsed = parse_goal(&text, &args.goal).map_err(|error| {
        let span = (error.place != (0..0)).then_some(Span {
            file: 0,
            start: error.place.start,
            end: error.place.end,
        });
        Diagnostic { span, message: error.message, help: None }
    });
    let (schema, places, goal) =
        undecodable.map_or(parsed, Err).map_err(|error| Failure::at(&sources, &[error]))?;
    let settings = args.effort.settings()?;
    let mut budget = Budget::start(&settings.limits(), Activity::Search);
    let (answer, code) = match settings.tuning.during(|| satisfy(&schema, goal, &mut budget)) {
        Satisfiability::Instance(instance) => {
            (format!("% satisfiable\n{}", schema.instance_text(&instance)), 0)
        }
        Satisfiability::Impossible(origins) => {
            let denials = origins.iter().map(|origin| &places[origin.0]).map(|place| {
                format!(
                    "% line {}: {}\n",
                    sources.line_index(0, place.start).map_or(0, |line| line + 1),
                    one_line(&text[place.clone()])
                )
            });
            (format!("% unsatisfiable\n{}", denials.collect::<String>()), 1)
        }
        Satisfiability::Unknown(stop, times) => {
            let reason = match stop {
                Stop::Timeout | Stop::TotalTimeout => "out of time".into(),
                Stop::Interrupted => "interrupted".into(),
                Stop::Memory => "out of memory".into(),
                stop => reasons::of_workflow(&stop.into()),
            };
            let covered = times
                .checked_sub(1)
                .map(|last| format!("; no instance ends by time {last}"))
                .unwrap_or_default();
            (format!("% unknown: {reason}{covered}\n"), UNDECIDED)
        }
    };
    console::print(&answer).map(|()| code)
}
