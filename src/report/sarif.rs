//! The report as SARIF 2.1.0, for code scanning. Only what needs attention becomes a result.

use std::collections::BTreeSet;
use std::path::Path;

use bauml_lang::source::{Diagnostic, Span};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::json::add;
use super::text::{self, Page};
use super::{Entry, FileReport, Places, Report, Status, wording};
use crate::verify::{Outcome, Verdict};

/// A longer run is in the message alone. Viewers show no more, and each step takes kilobytes here.
const LONGEST_CODE_FLOW: usize = 1000;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The report as `--format sarif` prints it.
pub fn render(report: &Report) -> String {
    let results: Vec<_> = report.files.iter().flat_map(results).collect();
    let kinds: BTreeSet<_> = results.iter().filter_map(|result| result["ruleId"].as_str()).collect();
    let rules: Vec<_> = kinds
        .iter()
        .map(|kind| json!({ "id": kind, "shortDescription": { "text": wording::purpose(kind) } }))
        .collect();
    let notifications: Vec<_> =
        report.error.iter().map(|error| json!({ "level": "error", "message": { "text": error } })).collect();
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
    // `json!` would copy them, twice.
    log["runs"][0]["results"] = results.into();
    format!("{log:#}\n")
}

fn results(file: &FileReport) -> Vec<Json> {
    let places = &Places::new(&file.sources);
    let diagnostic = |level: &str, diagnostic: &Diagnostic| {
        let help = diagnostic.help.iter().map(|help| format!("\n{help}"));
        let text = diagnostic.message.clone() + &help.collect::<String>();
        json!({ "ruleId": level, "level": level, "message": { "text": text }, "locations": [location(file, places, diagnostic.span)] })
    };
    let mut results: Vec<_> = file.errors.iter().map(|error| diagnostic("error", error)).collect();
    let mut page = Page::new(&file.sources);
    let noteworthy =
        file.entries().filter(|entry| entry.status() != Status::Pass || entry.warning().is_some());
    results.extend(noteworthy.map(|entry| finding(file, places, entry, &mut page)));
    results.extend(file.remarks().map(|warning| diagnostic("warning", &warning)));
    results
}

fn finding(file: &FileReport, places: &Places, entry: Entry, page: &mut Page) -> Json {
    let noted = |span, note: &str| {
        let mut location = location(file, places, Some(span));
        add(&mut location, json!({ "message": { "text": note } }));
        location
    };
    let details = text::plain_check(page, entry);
    let indented: String = details.lines().map(|line| format!("    {line}\n")).collect();
    let warning = entry.warning().map(|warning| format!("; {warning}")).unwrap_or_default();
    let mut result = json!({
        "ruleId": entry.kind(),
        "level": if entry.status() == Status::Fail { "error" } else { "warning" },
        "message": { "text": format!("{}: {}{warning}", entry.id(), entry.message()), "markdown": indented },
        "locations": [location(file, places, Some(entry.span()))],
        "partialFingerprints": { "check/v1": format!("{}#{}", file.path, entry.id()) },
        "properties": { "check": entry.id(), "status": entry.status().word() },
    });
    let steps: Vec<_> = match entry {
        Entry::Data(_, Outcome { verdict: Verdict::Unreachable(proof), .. }) => {
            let reasons = proof.because.iter().zip(1..).map(|(reason, id)| {
                let mut related = noted(reason.span, &reason.what);
                add(&mut related, json!({ "id": id }));
                related
            });
            add(&mut result, json!({ "relatedLocations": reasons.collect::<Vec<_>>() }));
            Vec::new()
        }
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

fn uri(path: &str) -> String {
    let slashed = path.replace(std::path::MAIN_SEPARATOR, "/");
    let encoded = utf8_percent_encode(slashed.trim_start_matches("./"), ESCAPED).to_string();
    if Path::new(path).is_absolute() {
        format!("file:///{}", encoded.trim_start_matches('/'))
    } else {
        encoded
    }
}
