//! The report as JSON. Scripts rely on these names, so fields are added and never changed.

use bauml_lang::model::Model;
use bauml_lang::source::{Diagnostic, Sources, Span};
use serde_json::{Value as Json, json};

use super::{Entry, FileReport, Place, Report, Tally, wording, workflow};
use crate::interpret::{Names, State, Value};
use crate::saved::{VERSION, Writer};
use crate::verify::{OpenStep, Outcome, Verdict};

pub fn render(report: &Report) -> String {
    let Tally { failed, unknown, passed } = Tally::of(report.entries());
    let mut whole = json!({
        "version": VERSION,
        "summary": { "failed": failed, "unknown": unknown, "passed": passed },
        "files": report.files.iter().map(file).collect::<Vec<_>>(),
    });
    add(&mut whole, json!({ "error": report.error }));
    format!("{whole:#}\n")
}

fn file(file: &FileReport) -> Json {
    let sources = &file.sources;
    json!({
        "path": file.path,
        "errors": file.errors.iter().map(|error| diagnostic(sources, error)).collect::<Vec<_>>(),
        "warnings": file.remarks().map(|warning| diagnostic(sources, &warning)).collect::<Vec<_>>(),
        "checks": file.entries().map(|entry| check(sources, entry)).collect::<Vec<_>>(),
    })
}

fn diagnostic(sources: &Sources, diagnostic: &Diagnostic) -> Json {
    let mut json =
        json!({ "line": null, "column": null, "message": diagnostic.message, "help": diagnostic.help });
    add(&mut json, diagnostic.span.map_or(Json::Null, |span| place(sources, span)));
    json
}

fn check(sources: &Sources, entry: Entry) -> Json {
    let mut json = json!({ "id": entry.id(), "status": entry.status().word(), "message": entry.message() });
    add(&mut json, place(sources, entry.span()));
    add(&mut json, json!({ "follows_from": entry.follows_from(), "warning": entry.warning() }));
    let evidence = match entry {
        Entry::Data(model, outcome) => verdict(model, sources, outcome),
        Entry::Flow(_, finding) => workflow::json(sources, finding),
    };
    add(&mut json, evidence);
    json
}

fn verdict(model: &Model, sources: &Sources, outcome: &Outcome) -> Json {
    match &outcome.verdict {
        Verdict::Reachable(run) => json!({ "verdict": "reachable", "witness": Writer::run(model, run) }),
        Verdict::Unreachable(proof) => {
            let because = proof.because.iter().map(|reason| {
                let mut json = json!({ "what": reason.what });
                add(&mut json, place(sources, reason.span));
                json
            });
            let proof = json!({
                "method": wording::method_name(proof.method),
                "because": because.collect::<Vec<_>>(),
                "minimal": proof.minimal,
                "lemmas": proof.lemmas,
            });
            json!({ "verdict": "unreachable", "proof": proof })
        }
        Verdict::Unknown(doubt) => json!({
            "verdict": "unknown",
            "reason": doubt.reason,
            "advice": doubt.advice,
            "open_step": doubt.open_step.as_ref().map(|step| open_step(model, step)),
        }),
    }
}

fn open_step(model: &Model, step: &OpenStep) -> Json {
    let state = State::from(&step.state);
    let writer = Writer { model, names: Names::in_state(model, &state) };
    let arguments: Vec<_> = step.arguments.iter().map(Value::from).collect();
    let event = &model[step.event];
    json!({ "state": writer.state(&state), "event": event.name, "args": writer.arguments(&event.parameters, &arguments) })
}

/// `file`, `line` and `column`.
pub(super) fn place(sources: &Sources, span: Span) -> Json {
    json!(Place::of(sources, span))
}

/// Adds the fields of `more` that are not `null`.
pub(super) fn add(object: &mut Json, more: Json) {
    if let (Json::Object(object), Json::Object(more)) = (object, more) {
        object.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
    }
}
