//! The options that say how workflows are read and checked.

use bauml::net::{self, Detail, Library, Subject};
use bauml_lang::model::Model;

use super::console::{self, Failure};

#[derive(clap::Args)]
#[command(next_help_heading = "Workflows")]
pub struct Reading {
    /// How tokens flow through an activity [default: uml for XMI files, else token]
    #[arg(long, value_enum)]
    semantics: Option<Semantics>,

    /// Use another definition of soundness for net files and WebSphere Business Modeler files
    #[arg(long, value_enum)]
    soundness: Option<Soundness>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Semantics {
    /// A decision commits its token to one edge
    Token,
    /// Traverse-to-completion: a token moves only when an action takes it
    Uml,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Soundness {
    /// That of the IBM study by Fahland et al.: only `safe` and `completes`
    Ibm,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Engine {
    /// Reductions, then the search and the SAT encoding in turn
    #[default]
    Auto,
    /// The SAT encoding alone
    Sat,
    /// State search alone
    Search,
}

impl Reading {
    pub fn options(&self, engine: Engine) -> net::Options {
        net::Options {
            semantics: self.semantics.map(|semantics| match semantics {
                Semantics::Token => net::Semantics::Token,
                Semantics::Uml => net::Semantics::Uml,
            }),
            soundness: self.soundness.map_or(net::Soundness::Standard, |Soundness::Ibm| net::Soundness::Ibm),
            strategy: match engine {
                Engine::Auto => net::Strategy::Auto,
                Engine::Sat => net::Strategy::Sat,
                Engine::Search => net::Strategy::Search,
            },
            ..net::Options::default()
        }
    }
}

/// Picks one workflow of a model.
#[derive(clap::Args)]
#[command(next_help_heading = "Workflows")]
pub struct Choice {
    /// The workflow or event to take, if the file has several
    #[arg(long, value_name = "NAME")]
    pub workflow: Option<String>,

    #[command(flatten)]
    pub reading: Reading,
}

impl Choice {
    /// Its net, and its position unless it is an event. Unless one is named, it is the first workflow that
    /// has a query; else the first of the file itself, the first imported one, or the first event.
    pub fn subject(&self, model: &Model, detail: Detail) -> Result<(Subject, Option<usize>), Failure> {
        let workflows = model.workflows.iter().map(|workflow| workflow.name.as_str());
        let names: Vec<_> = workflows.chain(model.events.iter().map(|event| event.name.as_str())).collect();
        let listed = || names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ");
        let position = match &self.workflow {
            _ if names.is_empty() => return Err("the file has no workflow and no event".to_owned().into()),
            Some(wanted) => {
                let position = names.iter().position(|name| name == wanted);
                position
                    .ok_or_else(|| format!("there is no workflow `{wanted}`; the file has {}", listed()))?
            }
            None => {
                let own = || model.workflows.iter().position(|workflow| workflow.span.file == 0);
                let position = model.temporal.first().map(|query| query.workflow).or_else(own).unwrap_or(0);
                if names.len() > 1 {
                    let note =
                        format!("This is `{}`. --workflow picks one of {}.", names[position], listed());
                    console::note(&format!("{}\n", bauml::report::printable(&note)));
                }
                position
            }
        };
        if let Some(event) = position.checked_sub(model.workflows.len()) {
            return Ok((net::of_event(&model.events[event]), None));
        }
        let (library, options) = (Library::new(&model.workflows), self.reading.options(Engine::Auto));
        let subject = match detail {
            Detail::Soundness => library.subjects(position, &options).swap_remove(0),
            Detail::Steps => library.subject(position, options.semantics, detail),
        };
        Ok((subject, Some(position)))
    }
}
