//! The errors, warnings and verdicts that the editor marks in the text.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use bauml::report::count;
use bauml::{Entry, Status};
use bauml_lang::source::{Diagnostic, Span};
use gen_lsp_types::{self as lsp, DiagnosticSeverity as Severity, Uri};
use serde_json::json;

use super::analysis::{Analysis, file_name};
use super::client::Client;
use super::verdicts::{Known, Verdicts};
use super::workspace::Workspace;

/// What the editor was last told.
#[derive(Default)]
pub struct Published {
    /// By URI: the version of the document if it is open, and its marks.
    files: BTreeMap<String, (Option<i32>, Vec<lsp::Diagnostic>)>,
    models: Vec<Rc<Analysis>>,
    documents: usize,
}

impl Published {
    /// Each new text of a document gets its marks, even if they are the same as before.
    pub fn update(
        &mut self,
        workspace: &Workspace,
        verdicts: &Verdicts,
        client: &Client,
        has_new_verdicts: bool,
    ) {
        let (models, documents) =
            (Vec::from_iter(workspace.models().cloned()), workspace.documents.iter().count());
        let is_same = models.iter().map(Rc::as_ptr).eq(self.models.iter().map(Rc::as_ptr));
        if is_same && documents == self.documents && !has_new_verdicts {
            return;
        }
        let mut files: BTreeMap<_, _> = workspace
            .documents
            .iter()
            .map(|document| (document.uri.0.clone(), (Some(document.version), Vec::new())))
            .collect();
        // A file that is a part of two models has its errors in both.
        let mut seen = HashSet::new();
        let mut add = |model: &Analysis, (span, mark): (Span, lsp::Diagnostic)| {
            if let Some(file) =
                model.files.get(span.file).filter(|file| seen.insert((file.uri.clone(), mark.clone())))
            {
                files.entry(file.uri.0.clone()).or_default().1.push(mark);
            }
        };
        for model in &models {
            problems(model).chain(broken_imports(model)).for_each(|mark| add(model, mark));
        }
        for known in verdicts.known() {
            let remarks =
                known.report.remarks().map(|remark| problem(known.model, &remark, Severity::Warning));
            // Passes are many. Where the editor can, it shows them as a count at the end of the line.
            let marks = known.entries().filter_map(|entry| verdict(known, entry, !client.has_hints));
            remarks.chain(marks).for_each(|mark| add(known.model, mark));
        }

        let publish = |uri: &String, version, diagnostics| {
            let params = lsp::PublishDiagnosticsParams { uri: Uri(uri.clone()), version, diagnostics };
            client.notify("textDocument/publishDiagnostics", json!(params));
        };
        self.files
            .keys()
            .filter(|uri| !files.contains_key(*uri))
            .for_each(|uri| publish(uri, None, Vec::new()));
        for (uri, (version, marks)) in files.iter().filter(|(uri, new)| self.files.get(*uri) != Some(new)) {
            publish(uri, *version, marks.clone());
        }
        *self = Self { files, models, documents };
    }
}

fn mark(model: &Analysis, span: Span, severity: Severity, message: String) -> lsp::Diagnostic {
    lsp::Diagnostic {
        range: model.range(span),
        severity: Some(severity),
        source: Some("bauml".into()),
        message: lsp::Message::String(message),
        ..Default::default()
    }
}

/// What is wrong with the model as a whole is marked at its start.
pub fn problem(model: &Analysis, problem: &Diagnostic, severity: Severity) -> (Span, lsp::Diagnostic) {
    let span = problem.span.unwrap_or_default();
    let help = problem.help.as_ref().map(|help| format!("\nhelp: {help}")).unwrap_or_default();
    (span, mark(model, span, severity, format!("{}{help}", problem.message)))
}

/// The errors and the warnings of reading the model.
pub fn with_severity(model: &Analysis) -> impl Iterator<Item = (&Diagnostic, Severity)> {
    let errors = model.loaded.errors.iter().map(|error| (error, Severity::Error));
    errors.chain(model.loaded.warnings.iter().map(|warning| (warning, Severity::Warning)))
}

fn problems(model: &Analysis) -> impl Iterator<Item = (Span, lsp::Diagnostic)> {
    with_severity(model).map(|(one, severity)| problem(model, one, severity))
}

/// An imported file need not be open. Without this mark, nothing in sight would say why there are no verdicts.
fn broken_imports(model: &Analysis) -> impl Iterator<Item = (Span, lsp::Diagnostic)> {
    let imports = &model.index.imports;
    imports.iter().filter(|_| !model.loaded.errors.is_empty()).filter_map(move |&(span, imported)| {
        let (mut reached, mut done) = (vec![imported], 0);
        while let Some(&file) = reached.get(done) {
            let further = imports.iter().filter(|(span, next)| span.file == file && !reached.contains(next));
            reached.extend(further.map(|&(_, next)| next).collect::<Vec<_>>());
            done += 1;
        }
        let errors =
            model.loaded.errors.iter().filter_map(|error| Some((error.span?, error.message.as_str())));
        let related = related(model, errors.filter(|(place, _)| reached.contains(&place.file)))?;
        let message = format!("what is imported here has {}", count(related.len(), "error"));
        Some((
            span,
            lsp::Diagnostic {
                related_information: Some(related),
                ..mark(model, span, Severity::Error, message)
            },
        ))
    })
}

fn related<'a>(
    model: &Analysis,
    places: impl Iterator<Item = (Span, &'a str)>,
) -> Option<Vec<lsp::DiagnosticRelatedInformation>> {
    let note = |(span, message): (Span, &str)| {
        Some(lsp::DiagnosticRelatedInformation { location: model.location(span)?, message: message.into() })
    };
    Some(places.filter_map(note).collect::<Vec<_>>()).filter(|notes| !notes.is_empty())
}

/// A check in an imported file may have another verdict in each model that imports it, so the model is named.
pub fn whose(known: Known, entry: Entry) -> String {
    match entry.span().file {
        0 => String::new(),
        _ => format!(" (in {})", file_name(&known.model.root)),
    }
}

fn verdict(known: Known, entry: Entry, with_passes: bool) -> Option<(Span, lsp::Diagnostic)> {
    let (status, warning) = (entry.status(), entry.warning().filter(|_| entry.warns_of_the_model()));
    let severity = match status {
        Status::Fail => Severity::Error,
        Status::Pass if warning.is_none() => with_passes.then_some(Severity::Hint)?,
        Status::Unknown | Status::Pass => Severity::Warning,
    };
    let mut message = format!(
        "{} {}{}: {}",
        status.word().to_uppercase(),
        entry.id(),
        whose(known, entry),
        entry.message()
    );
    message.extend(
        entry
            .follows_from()
            .filter(|_| status == Status::Fail)
            .map(|cause| format!("\nit fails with {cause}")),
    );
    message.extend(warning.map(|warning| format!("\nwarning: {warning}")));
    let reasons = if status == Status::Pass { Vec::new() } else { entry.reasons() };
    let reasons = reasons.iter().map(|reason| (reason.span, reason.what.as_str()));
    let vacuous = entry.vacuous_part().map(|part| (part, "the warning is about this"));
    let mark = lsp::Diagnostic {
        code: Some(lsp::Code::String(entry.id().into())),
        related_information: related(known.model, reasons.chain(vacuous)),
        ..mark(known.model, entry.span(), severity, message)
    };
    Some((entry.span(), mark))
}
