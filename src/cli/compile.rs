//! `bauml compile`

use std::path::PathBuf;

use bauml::diagram::{self, Tone, WorkflowFigure, plantuml, svg};

use super::{Exit, console, files};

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
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// The diagrams, as PlantUML source
    Plantuml,
    /// The diagrams, as one picture
    Svg,
}

pub fn run(args: Args) -> Exit {
    let (model, sources) = files::model(&args.file)?;
    let figures = || {
        let mut figures = diagram::figures(&model, &sources, &|_| Tone::Plain);
        figures.extend(model.workflows.iter().map(|workflow| {
            let diagram = &workflow.diagram;
            WorkflowFigure::new(&workflow.name, diagram, diagram.elements.len(), &|_| Tone::Plain).figure
        }));
        if figures.is_empty() {
            Err(format!("there is nothing to draw in {}", args.file.display()))
        } else {
            Ok(figures)
        }
    };
    let text = match args.to {
        Form::Plantuml => plantuml::render(&figures()?),
        Form::Svg => svg::sheet(&figures()?)?,
    };
    console::print(&text).map(|()| 0)
}
