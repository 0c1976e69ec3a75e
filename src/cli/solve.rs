//! `bauml solve`

use std::path::PathBuf;
use std::time::Instant;

use bauml::runtime::deadline::Deadline;
use bauml::solver::cqc::{Budget, Satisfiability, Stop, satisfy};
use bauml::solver::datalog::{one_line, parse_goal};
use bauml_lang::source::{Diagnostic, Sources, Span};
use codespan_reporting::files::Files;

use super::Exit;
use super::console::{self, Failure};
use super::work::Effort;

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
    let settings = args.effort.settings();
    let (answer, code) = match satisfy(
        &schema,
        goal,
        &mut Budget::from(Deadline {
            at: Instant::now().checked_add(settings.timeout),
            cancel: settings.cancel,
        }),
    ) {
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
                Stop::Time | Stop::Effort => "out of time",
                Stop::Cancelled => "interrupted",
                Stop::Memory => "out of memory",
                Stop::Stuck => "the solver cannot build or rule out an instance",
            };
            let covered = times
                .checked_sub(1)
                .map(|last| format!("; no instance ends by time {last}"))
                .unwrap_or_default();
            (format!("% unknown: {reason}{covered}\n"), 3)
        }
    };
    console::print(&answer).map(|()| code)
}
