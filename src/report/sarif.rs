//! The report as SARIF 2.1.0, for code scanning. Only what needs attention becomes a result.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use bauml_lang::source::{Diagnostic, Span};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::json::add;
use super::text::{self, Page};
use super::{Entry, FileReport, Places, Report, Status, wording};
use crate::runtime::outcome::CheckKind;
use crate::verify::{Outcome, Verdict};

/// A longer run is in the message alone. Viewers show no more, and each step takes kilobytes here.
const LONGEST_CODE_FLOW: usize = 1000;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The report as `--format sarif` prints it.
pub fn render(report: &Report) -> String {
    let (rules, results): (Vec<_>, Vec<_>) = report.files.iter().flat_map(results).unzip();
    let rules: BTreeMap<_, _> = rules.into_iter().map(|rule| (rule.id(), rule)).collect();
    let rules: Vec<_> = rules.into_values().map(describe).collect();
    let notifications: Vec<_> =
        report.error.iter().map(|error| json!({ "level": "error", "message": message(error) })).collect();
    let run = json!({
        "tool": { "driver": { "name": "bauml", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "invocations": [{
            "executionSuccessful": report.exit_code() != 2,
            "exitCode": report.exit_code(),
            "toolExecutionNotifications": notifications,
        }],
        "columnKind": "unicodeCodePoints",
    });
    let mut log = json!({ "$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run] });
    // The results are moved in afterwards, because `json!` would copy them twice.
    log["runs"][0]["results"] = results.into();
    format!("{log:#}\n")
}

/// What a result is an instance of.
#[derive(Clone, Copy)]
enum Rule {
    Error,
    Warning,
    Check(CheckKind),
}

impl Rule {
    fn id(self) -> &'static str {
        match self {
            Rule::Error => "error",
            Rule::Warning => "warning",
            Rule::Check(kind) => kind.name(),
        }
    }
}

/// GitHub's code scanning requires all three texts.
fn describe(rule: Rule) -> Json {
    let (purpose, (meaning, advice)) = match rule {
        Rule::Error => (
            "The file can be read",
            ("The file is not a valid model, so none of its checks ran.", "Correct it at the place shown."),
        ),
        Rule::Warning => (
            "The model says what its author meant",
            (
                "Something in the model is legal but looks like a slip, or was not checked.",
                "Read the message, and change the model if it does not say what you meant.",
            ),
        ),
        Rule::Check(kind) => (wording::purpose(kind), explanation(kind)),
    };
    json!({
        "id": rule.id(),
        "shortDescription": { "text": purpose },
        "fullDescription": { "text": format!("{purpose}. {meaning}") },
        "help": { "text": format!("{meaning} {advice}") },
    })
}

/// What a result of this kind means, and what to do about it.
fn explanation(kind: CheckKind) -> (&'static str, &'static str) {
    const RELAX: &str = "The related locations are what rules it out: relax one of them, or mark the check with `expect unreachable`.";
    const FOLLOW: &str =
        "Follow the run in the code flow, and start from the likely cause that the message names.";
    match kind {
        CheckKind::Consistent => ("It fails if no state meets all the constraints at the start.", RELAX),
        CheckKind::Live
        | CheckKind::Applicable
        | CheckKind::Executable
        | CheckKind::Branch
        | CheckKind::Transition => {
            ("It fails if that is proved impossible, so that a part of the model is dead.", RELAX)
        }
        CheckKind::Finishes => (
            "It fails if a run leaves an instance that no further events can bring to an end.",
            "The related locations are the rules that block its ways out: relax one, add a way out, or declare an `end state`.",
        ),
        CheckKind::Decides => (
            "It fails if a run comes to the decision with data for which no guard is true.",
            "Close the gap between the guards, or add an `[else]` edge.",
        ),
        CheckKind::Agrees => (
            "It fails if a run comes to the task with data for which two of its effects contradict each other.",
            "Set the attribute once for each object, or rule the case out with a precondition.",
        ),
        CheckKind::Query => (
            "It fails if a run does what the query forbids, or no run does what it asks for.",
            "The code flow shows such a run, and the related locations show what rules one out.",
        ),
        CheckKind::Redundant => {
            ("It fails if a constraint can never be broken.", "Remove the constraint, or correct it.")
        }
        CheckKind::Completes => ("It fails if a run gets stuck, or into a loop with no way out.", FOLLOW),
        CheckKind::Proper => {
            ("It fails if a run ends with work left over, or with a fault that nothing handles.", FOLLOW)
        }
        CheckKind::Safe => {
            ("It fails if parallel branches come together with nothing to synchronise them.", FOLLOW)
        }
        CheckKind::Runs => (
            "It fails if no run executes the action.",
            "Remove what the message says blocks it, or remove the action.",
        ),
        CheckKind::Initialised => (
            "It fails if a run comes to a read of the variable before any write.",
            "Write the variable on every path to the read, and not in a branch parallel to it.",
        ),
        CheckKind::Refused => ("It fails if the rule never stops anything.", RELAX),
    }
}

/// In SARIF, a single brace begins a placeholder.
fn double_braces(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

/// A message in plain text. Brackets are escaped where they could be read as a link.
fn message(text: &str) -> Json {
    let text = double_braces(text);
    json!({ "text": if text.contains("](") { text.replace('[', "\\[").replace(']', "\\]") } else { text } })
}

fn results(file: &FileReport) -> Vec<(Rule, Json)> {
    let places = &Places::new(&file.sources);
    let diagnostic = |rule: Rule, diagnostic: &Diagnostic| {
        let help = diagnostic.help.iter().map(|help| format!("\n{help}"));
        let text = diagnostic.message.clone() + &help.collect::<String>();
        let locations = [location(file, places, diagnostic.span)];
        (
            rule,
            json!({ "ruleId": rule.id(), "level": rule.id(), "message": message(&text), "locations": locations }),
        )
    };
    let mut results: Vec<_> = file.errors.iter().map(|error| diagnostic(Rule::Error, error)).collect();
    let mut page = Page::new(&file.sources);
    let noteworthy =
        file.entries().filter(|entry| entry.status() != Status::Pass || entry.warning().is_some());
    results.extend(
        noteworthy.map(|entry| (Rule::Check(entry.check_kind()), finding(file, places, entry, &mut page))),
    );
    results.extend(file.remarks().map(|warning| diagnostic(Rule::Warning, &warning)));
    results
}

fn finding(file: &FileReport, places: &Places, entry: Entry, page: &mut Page) -> Json {
    let noted = |span, note: &str| {
        let mut location = location(file, places, Some(span));
        add(&mut location, json!({ "message": message(note) }));
        location
    };
    let details = text::plain_check(page, entry);
    let indented: String = details.lines().map(|line| format!("    {line}\n")).collect();
    let warning = entry.warning().map(|warning| format!("; {warning}")).unwrap_or_default();
    let mut told = message(&format!("{}: {}{warning}", entry.id(), entry.message()));
    add(&mut told, json!({ "markdown": double_braces(&indented) }));
    let mut result = json!({
        "ruleId": entry.kind(),
        "level": if entry.status() == Status::Fail { "error" } else { "warning" },
        "message": told,
        "locations": [location(file, places, Some(entry.span()))],
        "partialFingerprints": { "check/v1": format!("{}#{}", file.path, entry.id()) },
        "properties": { "check": entry.id(), "status": entry.status().word() },
    });
    let related = entry.reasons().into_iter().zip(1..).map(|(reason, id)| {
        let mut related = noted(reason.span, &reason.what);
        add(&mut related, json!({ "id": id }));
        related
    });
    add(
        &mut result,
        json!({ "relatedLocations": Some(Vec::from_iter(related)).filter(|all| !all.is_empty()) }),
    );
    let steps: Vec<_> = match entry {
        Entry::Data(model, Outcome { verdict: Verdict::Reachable(run), .. }) => {
            let chapters = super::story::Teller::of_run(model, run).chapters(run);
            run.event_ids()
                .zip(chapters)
                .map(|(event, told)| noted(model[event].span, &format!("{}: {}", told.call, told.ending)))
                .collect()
        }
        Entry::Data(..) => Vec::new(),
        Entry::Flow(_, finding) => finding
            .trace
            .iter()
            .filter(|trace| trace.steps.len() <= LONGEST_CODE_FLOW)
            .flat_map(|trace| &trace.steps)
            .map(|step| noted(step.span, &step.name))
            .collect(),
    };
    if !steps.is_empty() {
        let steps: Vec<_> = steps.into_iter().map(|location| json!({ "location": location })).collect();
        add(&mut result, json!({ "codeFlows": [{ "threadFlows": [{ "locations": steps }] }] }));
    }
    result
}

fn location(file: &FileReport, places: &Places, span: Option<Span>) -> Json {
    // A query from the command line is in no file.
    let place = |span| places.of(span).filter(|place| place.file != "--query");
    let start = span.and_then(place);
    let end = span.and_then(|span| place(Span { start: span.end, ..span }));
    let mut physical =
        json!({ "artifactLocation": { "uri": uri(start.as_ref().map_or(&file.path, |start| &start.file)) } });
    let region = start.zip(end).map(|(start, end)| {
        json!({ "startLine": start.line, "startColumn": start.column, "endLine": end.line, "endColumn": end.column })
    });
    add(&mut physical, json!({ "region": region }));
    json!({ "physicalLocation": physical })
}

/// The path with no `.`, and with no `..` but at its start.
fn without_detours(path: &Path) -> PathBuf {
    let mut direct = PathBuf::new();
    for part in path.components() {
        match (part, direct.components().next_back()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = direct.pop(),
            _ => direct.push(part),
        }
    }
    direct
}

/// SARIF allows no `..` in a URI, so a file outside the working folder gets an absolute one.
fn uri(path: &str) -> String {
    let mut path = without_detours(Path::new(path));
    if path.starts_with("..") {
        let here = std::env::current_dir().unwrap_or_else(|_| PathBuf::from("/"));
        let absolute = without_detours(&here.join(path));
        path = absolute.strip_prefix(&here).unwrap_or(&absolute).to_owned();
    }
    let slashed = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    let encoded = utf8_percent_encode(&slashed, ESCAPED).to_string();
    if path.is_absolute() { format!("file:///{}", encoded.trim_start_matches('/')) } else { encoded }
}
