//! `bauml faults`

use std::path::PathBuf;

use bauml::net::{self, Confinement, Detail, Hop, Options, Route};
use bauml::report::{printable, reasons};
use bauml_lang::source::{Sources, closest};
use codespan_reporting::files::Files;
use serde_json::json;

use super::{Exit, console, files, flows, work};

/// Print the variables and actions that a fault can reach, and how it reaches each
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bauml faults damage-report.bpel --inject policy
  bauml faults order.bauml --workflow Billing --inject price --inject discount --format json")]
pub struct Args {
    /// The model
    file: PathBuf,

    /// An action whose writes are faulty, or a variable to which every write is
    #[arg(long, value_name = "NAME", required = true)]
    inject: Vec<String>,

    /// How to print the region
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    effort: work::Effort,

    #[command(flatten)]
    choice: flows::Choice,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(mut args: Args) -> Exit {
    let (model, sources) = files::model(&args.file)?;
    // The names usually say which workflow is meant.
    let mut having = model.workflows.iter().filter(|workflow| {
        let has = |name: &String| {
            workflow.variables.iter().any(|variable| variable.name == *name)
                || !workflow.diagram.actions_named(name).is_empty()
        };
        args.inject.iter().all(has)
    });
    if let (None, Some(first)) = (&args.choice.workflow, having.next()) {
        if let Some(second) = having.next() {
            return Err(format!(
                "both `{}` and `{}` have that name; pick one with --workflow",
                first.name, second.name
            )
            .into());
        }
        args.choice.workflow = Some(first.name.clone());
    }
    let (subject, _) = args.choice.subject(&model, Detail::Steps)?;
    let settings = args.effort.settings()?;
    let options = Options { limits: settings.limits(), ..Options::default() };
    let region =
        settings.tuning.during(|| net::confinement(&subject, &args.inject, &options)).map_err(|name| {
            let actions = subject
                .diagram
                .elements
                .iter()
                .filter(|element| element.is_action())
                .map(|element| element.title());
            let slip =
                closest(name, actions.chain(subject.variables.iter().map(|variable| variable.name.as_str())));
            let hint = slip.map(|slip| format!("; did you mean `{slip}`?")).unwrap_or_default();
            format!("`{}` has no action or variable `{name}`{hint}", subject.name)
        })?;
    console::print(&match args.format {
        Format::Text => text(&subject.name, &args.inject, &region),
        Format::Json => format!("{:#}\n", json(&subject.name, &args.inject, &region, &sources)),
    })?;
    Ok(if region.undecided.is_some() { work::UNDECIDED } else { 0 })
}

fn text(workflow: &str, injected: &[String], region: &Confinement) -> String {
    let mut lines =
        vec![format!("The confinement region of a fault in {}, in {workflow}", injected.join(" and "))];
    for (heading, is_variable) in [("Variables", true), ("Actions", false)] {
        lines.extend([String::new(), heading.to_owned()]);
        let members: Vec<_> =
            region.reached.iter().filter(|reached| reached.is_variable == is_variable).collect();
        let width = members.iter().map(|reached| reached.name.chars().count()).max().unwrap_or(0).min(40);
        lines.extend(
            members.iter().map(|reached| format!("  {:width$}  {}", reached.name, path(&reached.path))),
        );
        lines.extend(members.is_empty().then(|| "  none".to_owned()));
    }
    lines.extend([String::new(), "In a path, -> is a read or a write, and => is control flow.".to_owned()]);
    if let Some((names, reason)) = &region.undecided {
        lines.push(format!("Unknown, because {}: {}", reasons::of_workflow(reason), names.join(", ")));
    }
    lines.iter().map(|line| format!("{}\n", printable(line))).collect()
}

fn path(hops: &[Hop]) -> String {
    let arrow = |hop: &Hop| match hop.route {
        Route::Injection => format!("{} (injected)", hop.name),
        Route::Data => format!(" -> {}", hop.name),
        Route::Control => format!(" => {}", hop.name),
    };
    let is_cut = hops.first().is_some_and(|first| first.route != Route::Injection);
    is_cut.then(|| "…".to_owned()).into_iter().chain(hops.iter().map(arrow)).collect()
}

fn json(workflow: &str, injected: &[String], region: &Confinement, sources: &Sources) -> serde_json::Value {
    let hop = |hop: &Hop| {
        let by = match hop.route {
            Route::Injection => "injection",
            Route::Data => "data",
            Route::Control => "control",
        };
        json!({ "name": hop.name, "kind": if hop.is_variable { "variable" } else { "action" }, "by": by })
    };
    let members = |is_variable: bool| {
        let members = region.reached.iter().filter(|reached| reached.is_variable == is_variable).map(|reached| {
            let line = sources.line_index(reached.span.file, reached.span.start).ok().map(|index| index + 1);
            json!({ "name": reached.name, "line": line, "path": reached.path.iter().map(hop).collect::<Vec<_>>() })
        });
        members.collect::<Vec<_>>()
    };
    let undecided = region
        .undecided
        .as_ref()
        .map(|(names, reason)| json!({ "names": names, "reason": reasons::of_workflow(reason) }));
    json!({ "workflow": workflow, "injected": injected, "variables": members(true), "actions": members(false), "unknown": undecided })
}
