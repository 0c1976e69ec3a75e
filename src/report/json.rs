//! The report as JSON. Scripts rely on these names, so fields are added and never changed.

use bauml_lang::model::{Goal, Model};
use bauml_lang::source::{Diagnostic, Span};
use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use super::ending::Ending;
use super::{
    Entry, FileReport, Place, Places, Report, Status, Tally, finishing, reasons, stats, wording, workflow,
};
use crate::interpret::{Names, State, Value};
use crate::saved::{SavedRun, VERSION, Writer};
use crate::verify::{InductionCounterexample, Outcome, Verdict};

/// A longer witness of a generated check that passes has no states after its first. A long process has many such
/// witnesses, and their states together would grow with the cube of its size.
const EVENTS_WITH_STATES: usize = 50;

#[derive(Serialize)]
struct Whole<'a> {
    version: Json,
    summary: Json,
    files: Vec<File<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

#[derive(Serialize)]
struct File<'a> {
    path: &'a str,
    errors: Vec<Json>,
    warnings: Vec<Json>,
    #[serde(serialize_with = "checks")]
    checks: (&'a FileReport, Effort),
}

#[derive(Serialize)]
struct Check<'a> {
    id: &'a str,
    status: &'a str,
    message: String,
    #[serde(flatten)]
    place: Option<Place>,
    #[serde(skip_serializing_if = "Option::is_none")]
    follows_from: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    warning: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    effort: Option<Json>,
    #[serde(flatten)]
    evidence: Evidence<'a>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Evidence<'a> {
    /// Written directly, since the witnesses are most of a report.
    Witness {
        verdict: &'static str,
        witness: Box<SavedRun>,
        #[serde(skip_serializing_if = "Option::is_none")]
        ending: Option<Ending>,
        /// That no continuation succeeds from its last state.
        #[serde(skip_serializing_if = "Json::is_null")]
        proof: Json,
    },
    Data(Json),
    Flow(workflow::Fields<'a>),
}

/// Whether each check says where its effort went.
#[derive(Clone, Copy, PartialEq)]
enum Effort {
    Shown,
    Hidden,
}

/// The report as `--format json` prints it.
pub fn render(report: &Report) -> String {
    write(report, Effort::Hidden)
}

/// As [`render`], and each check has the `effort` that it took.
pub fn render_with_stats(report: &Report) -> String {
    write(report, Effort::Shown)
}

fn write(report: &Report, effort: Effort) -> String {
    let Tally { failed, unknown, passed } = Tally::of(report.entries());
    let whole = Whole {
        version: json!(VERSION),
        summary: json!({ "failed": failed, "unknown": unknown, "passed": passed }),
        files: report.files.iter().map(|one| file(one, effort)).collect(),
        error: report.error.as_deref(),
    };
    serde_json::to_string_pretty(&whole)
        .unwrap_or_else(|error| json!({ "error": error.to_string() }).to_string())
        + "\n"
}

fn file(file: &FileReport, effort: Effort) -> File<'_> {
    let places = &Places::new(&file.sources);
    File {
        path: &file.path,
        errors: file.errors.iter().map(|error| diagnostic(places, error)).collect(),
        warnings: file.remarks().map(|warning| diagnostic(places, &warning)).collect(),
        checks: (file, effort),
    }
}

/// Serialises the checks one at a time to save memory, since a large net has a check for each of its
/// transitions.
fn checks<S: Serializer>(&(file, effort): &(&FileReport, Effort), serializer: S) -> Result<S::Ok, S::Error> {
    let places = Places::new(&file.sources);
    serializer.collect_seq(file.entries().map(|entry| check(&places, entry, effort)))
}

fn diagnostic(places: &Places, diagnostic: &Diagnostic) -> Json {
    let mut json =
        json!({ "line": null, "column": null, "message": diagnostic.message, "help": diagnostic.help });
    add(&mut json, diagnostic.span.map_or(Json::Null, |span| place(places, span)));
    json
}

fn check<'a>(places: &Places, entry: Entry<'a>, effort: Effort) -> Check<'a> {
    let evidence = match entry {
        Entry::Data(model, outcome) => verdict(model, places, outcome),
        Entry::Flow(_, finding) => Evidence::Flow(workflow::json(places, finding)),
    };
    Check {
        id: entry.id(),
        status: entry.status().word(),
        message: entry.message(),
        place: places.of(entry.span()),
        follows_from: entry.follows_from(),
        warning: entry.warning(),
        effort: (effort == Effort::Shown).then(|| stats::json(&entry.cost())),
        evidence,
    }
}

fn verdict(model: &Model, places: &Places, outcome: &Outcome) -> Evidence<'static> {
    let more = finishing::json(model, places, outcome);
    let fields = match &outcome.verdict {
        Verdict::Reachable(run) => {
            let is_asked_for =
                matches!(outcome.check.goal, Goal::Query(_)) || outcome.status() != Status::Pass;
            let is_brief = !is_asked_for && run.length() > EVENTS_WITH_STATES;
            let witness =
                if is_brief { Writer::run_without_states(model, run) } else { Writer::run(model, run) };
            let ending = Ending::of(model, places.sources, outcome, run);
            return Evidence::Witness {
                verdict: "reachable",
                witness: Box::new(witness),
                ending,
                proof: more,
            };
        }
        Verdict::Unreachable(proof) => {
            let because = proof.because.iter().map(|reason| {
                let mut json = json!({ "what": reason.what });
                add(&mut json, place(places, reason.span));
                json
            });
            let mut proof = json!({
                "method": wording::method_name(proof.method),
                "because": because.collect::<Vec<_>>(),
                "minimal": proof.minimal,
                "lemmas": proof.lemmas,
            });
            add(&mut proof, more);
            json!({ "verdict": "unreachable", "proof": proof })
        }
        Verdict::Unknown(unknown) => {
            let reasons::Explanation { reason, advice } = reasons::of_data(unknown);
            let step = unknown.coverage.counterexample.as_ref().map(|step| open_step(model, step));
            let mut fields =
                json!({ "verdict": "unknown", "reason": reason, "advice": advice, "open_step": step });
            add(&mut fields, more);
            fields
        }
    };
    let mut present = json!({});
    add(&mut present, fields);
    Evidence::Data(present)
}

fn open_step(model: &Model, step: &InductionCounterexample) -> Json {
    let state = State::from(&step.state);
    let writer = Writer { model, names: Names::in_state(model, &state) };
    let arguments: Vec<_> = step.arguments.iter().map(Value::from).collect();
    let event = &model[step.event];
    json!({ "state": writer.state(&state), "event": event.name, "args": writer.arguments(&event.parameters, &arguments) })
}

/// `file`, `line` and `column`.
fn place(places: &Places, span: Span) -> Json {
    json!(places.of(span))
}

/// Adds the fields of `more` that are not `null`.
pub(super) fn add(object: &mut Json, more: Json) {
    if let (Json::Object(object), Json::Object(more)) = (object, more) {
        object.extend(more.into_iter().filter(|(_, value)| !value.is_null()));
    }
}
