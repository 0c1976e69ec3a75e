//! `bauml compile`

use std::path::PathBuf;

use bauml::Selection;
use bauml::export::{dimacs, lola, pnml, promela, smtlib};
use bauml::net::{self, Detail};
use bauml::report::diagram::{self, Tone, WorkflowFigure, plantuml, svg};
use bauml::report::{printable, reasons};

use super::{Exit, console, files, flows, work};

/// Print a model in another form
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bauml compile shop.bauml --to datalog
  bauml compile shop.bauml --to svg > shop.svg")]
pub struct Args {
    /// The model
    file: PathBuf,

    /// The form to print
    #[arg(long, value_enum, value_name = "FORM")]
    to: Form,

    /// For datalog and smtlib: only the checks whose id matches; `*` stands for any text
    #[arg(long, value_name = "GLOB")]
    only: Vec<String>,

    #[command(flatten)]
    effort: work::Effort,

    #[command(flatten)]
    choice: flows::Choice,

    /// For dimacs: how many sweeps through the net a run may take
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u16).range(1..), help_heading = "Workflows")]
    sweeps: u16,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// The timed schema that the solver searches, with a goal for each check
    Datalog,
    /// The obligations of each proof, for an SMT solver to confirm
    Smtlib,
    /// The diagrams, as PlantUML source
    Plantuml,
    /// The diagrams, as one picture
    Svg,
    /// A workflow's net, as standard PNML that ends at its one sink
    Pnml,
    /// The same in the PNML of ProM and pm4py, which states the final marking
    Prom,
    /// A workflow's net, with the formula that says that it can always end
    Lola,
    /// Clauses that are satisfiable if a short run of a workflow goes wrong
    Dimacs,
    /// A workflow's dataflow network with its `ltl` queries, for SPIN
    Promela,
}

pub fn run(args: Args) -> Exit {
    let (model, sources) = files::model(&args.file)?;
    let figures = || {
        let mut figures = diagram::figures(&model, &sources, &|_| Tone::Plain);
        figures.extend(model.workflows.iter().flat_map(|workflow| {
            let diagram = &workflow.diagram;
            let drawn =
                WorkflowFigure::new(&workflow.name, diagram, diagram.elements.len(), &|_| Tone::Plain);
            drawn.panels.into_iter().filter(|panel| !panel.is_called).map(|panel| panel.figure)
        }));
        if figures.is_empty() {
            Err(format!("there is nothing to draw in {}", args.file.display()))
        } else {
            Ok(figures)
        }
    };
    let subject = |detail| {
        args.choice.subject(&model, detail).inspect(|(subject, _)| {
            if subject.has_conditions() {
                console::note(
                    "This format has no values, so each condition that can hold is a free choice in it.\n",
                );
            }
        })
    };
    let net = || subject(Detail::Soundness).map(|(subject, _)| subject);
    let checks = || {
        let selection = Selection { only: args.only.clone(), skip: Vec::new() };
        let checks: Vec<_> =
            model.checks.iter().filter(|check| selection.takes(&check.id)).cloned().collect();
        match (checks.is_empty(), model.checks.is_empty()) {
            (_, true) => Err(format!("{} has no classes or events to compile", args.file.display())),
            _ if let Some(missing) =
                selection.missing(&model.checks.iter().map(|check| check.id.clone()).collect()) =>
            {
                Err(missing)
            }
            (true, _) => Err(selection.no_match()),
            _ => Ok(checks),
        }
    };
    // Only the forms that prove something have work to cancel.
    let limits = || {
        args.effort
            .settings()
            .map(|settings| net::Options { limits: settings.limits(), ..Default::default() })
    };
    let text = match args.to {
        Form::Pnml => pnml::render(&net()?, pnml::Dialect::Standard, &limits()?)?,
        Form::Prom => pnml::render(&net()?, pnml::Dialect::Prom, &limits()?)?,
        Form::Lola => lola::render(&net()?, &limits()?)?,
        Form::Dimacs => dimacs::render(&net()?, args.sweeps.into())?,
        Form::Promela => {
            let (subject, position) = subject(Detail::Steps)?;
            promela::render(&subject, model.temporal.iter().filter(|query| Some(query.workflow) == position))?
        }
        Form::Datalog => bauml::translate::datalog_text(&model, &checks()?, &sources)
            .map_err(|stop| reasons::of_workflow(&stop.into()))?,
        Form::Smtlib => {
            let (checks, settings) = (checks()?, args.effort.settings()?);
            let render = || settings.tuning.during(|| smtlib::render(&model, &checks, &settings.limits()));
            return print_script(&bauml::on_pool(settings.jobs, render)??);
        }
        Form::Plantuml => plantuml::render(&figures()?),
        Form::Svg => svg::sheet(&figures()?)?,
    };
    console::print(&text).map(|()| 0)
}

/// The exit code tells whether the script is the whole proof of what was asked.
fn print_script(script: &smtlib::Script) -> Exit {
    console::print(&script.text)?;
    for (id, reason) in &script.unproved {
        console::note(&format!("{}\n", printable(&format!("{id} has no proof: {reason}"))));
    }
    Ok(match script.unproved[..] {
        [] => 0,
        _ if script.has_failure => 1,
        _ => work::UNDECIDED,
    })
}
