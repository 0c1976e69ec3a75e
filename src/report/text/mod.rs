//! The report for a terminal: failures first, and passes as a summary unless they are asked for. One failure is
//! shown in full, and several in brief.

mod brief;
mod evidence;
#[doc(hidden)]
mod page;
pub mod replay;

use std::collections::{BTreeMap, BTreeSet};

use anstyle::Style;
use bauml_lang::source::{Diagnostic, Sources};
#[doc(hidden)]
pub use page::{Page, style};

use super::{Entry, FileReport, Report, Status, Tally, count, reasons};
use crate::verify::{Outcome, Verdict, Warning};

/// More unknown checks than this, for one and the same reason, are listed and not shown one by one.
const MOST_ALIKE: usize = 3;

/// How much is said beyond the default.
#[derive(Clone, Debug, Default)]
pub struct Detail {
    /// Whether each check that passes gets a line.
    pub list: bool,
    /// The ids of the checks that are shown in full.
    pub show: BTreeSet<String>,
}

/// The text has ANSI styles; [`plain`] takes them out.
pub fn render(report: &Report, detail: &Detail) -> String {
    let mut stream = Stream::default();
    let files: String = report.files.iter().map(|file| stream.file(file, detail)).collect();
    files + &stream.end(report)
}

/// Gives the text of [`render`] piece by piece, as the files are finished.
#[derive(Debug, Default)]
pub struct Stream {
    checks: usize,
    /// If a report has only one check, that is shown in full. Until a second check arrives it is not known
    /// which form applies, so each file waits here in both: in full, and as usual.
    waiting: Vec<[String; 2]>,
    /// Whether the last file that was written took several lines.
    was_long: Option<bool>,
}

impl Stream {
    /// What can be printed now that this file is finished.
    pub fn file(&mut self, report: &FileReport, detail: &Detail) -> String {
        self.checks += report.entries().take(2).count();
        if self.checks == 1 {
            self.waiting.push([true, false].map(|is_alone| file(report, detail, is_alone)));
            return String::new();
        }
        let waiting = std::mem::take(&mut self.waiting).into_iter().map(|[_, usual]| usual);
        waiting.chain([file(report, detail, false)]).map(|part| self.spaced(part)).collect()
    }

    /// The rest, with the total if there is more than one file.
    pub fn end(&mut self, report: &Report) -> String {
        let waiting = std::mem::take(&mut self.waiting).into_iter().map(|[alone, _]| alone);
        let mut text: String = waiting.map(|part| self.spaced(part)).collect();
        if report.files.len() != 1 && report.error.is_none() {
            text += &self.spaced(total(report));
        }
        text
    }

    /// Puts a blank line around a file's text if it has more than its summary.
    fn spaced(&mut self, part: String) -> String {
        let is_long = part.trim_end().contains('\n');
        let needs_gap = self.was_long.replace(is_long).is_some_and(|was_long| was_long || is_long);
        if needs_gap { format!("\n{part}") } else { part }
    }
}

fn total(report: &Report) -> String {
    let sources = Sources::new();
    let (mut page, tally) = (Page::new(&sources), Tally::of(report.entries()));
    let unread = report.files.iter().filter(|file| !file.errors.is_empty()).count();
    let unread = if unread > 0 { format!("; {} not checked", count(unread, "file")) } else { String::new() };
    let files = format!("{}: ", count(report.files.len(), "file"));
    page.line(
        0,
        &[(style::HEADING, &files), (style_of(tally.status()), &tally.to_string()), (style::BAD, &unread)],
    );
    page.take()
}

/// The text without its styles.
pub fn plain(styled: &str) -> String {
    anstream::adapter::strip_str(styled).to_string()
}

/// The errors and warnings of a file, as the commands that need a model show them.
pub fn diagnostics(sources: &Sources, errors: &[Diagnostic], warnings: &[Diagnostic]) -> String {
    let mut page = Page::new(sources);
    errors.iter().for_each(|error| page.error(error));
    warnings.iter().for_each(|warning| page.warning(warning));
    page.take()
}

/// One check in full and without styles, for the formats that embed it.
#[doc(hidden)]
pub fn plain_check(page: &mut Page, entry: Entry) -> String {
    evidence::check(page, entry);
    plain(&page.take()).trim_end().into()
}

fn file<'a>(file: &'a FileReport, detail: &Detail, is_alone: bool) -> String {
    let mut page = Page::new(&file.sources);
    file.errors.iter().for_each(|error| page.error(error));
    let groups = file.groups();
    let (passes, findings): (Vec<_>, Vec<_>) =
        groups.iter().partition(|(entry, _)| entry.status() == Status::Pass);
    let is_crowded = findings.iter().filter(|(entry, _)| entry.status() == Status::Fail).count() > 1;
    // Beside several failures, the checks that one limit left unknown are listed together, however far each got.
    let likeness = |entry: Entry| match is_crowded {
        true => entry.unknown_reason().map(|reason| format!("{reason:?}")),
        false => bare_reason(entry),
    };
    let mut alike = BTreeMap::<String, Vec<Entry>>::new();
    for entry in file.entries() {
        if let Some(reason) = likeness(entry) {
            alike.entry(reason).or_default().push(entry);
        }
    }
    alike.retain(|_, entries| is_crowded || entries.len() > MOST_ALIKE);
    let alike_title = if is_crowded { "Also unknown:" } else { "Unknown for the same reason:" };

    let (mut told, mut first_brief) = (brief::Told::default(), None);
    let mut tell = |page: &mut Page, entry: Entry<'a>, is_asked_for: bool, title: &str, others: &[Entry]| {
        page.gap();
        if is_asked_for || !is_crowded {
            evidence::check(page, entry);
            list(page, title, others);
        } else {
            first_brief.get_or_insert(entry.id());
            told.check(page, entry);
            if !others.is_empty() {
                page.line(1, &[(style::HEADING, title)]);
                brief::list(page, 2, others.iter().map(|other| other.id().to_owned()));
            }
        }
        page.gap();
    };
    let is_asked_for = |entry: Entry| {
        detail.show.contains(entry.id())
            || file.sources.get(entry.span().file).is_ok_and(|source| source.name() == "--query")
    };
    for &(entry, ref fallen) in findings {
        let (title, others) = match likeness(entry).and_then(|reason| alike.get(&reason)).map(Vec::as_slice) {
            Some([first, others @ ..]) if first.id() == entry.id() => (alike_title, others),
            Some(_) => continue,
            None => ("These fail with it:", fallen.as_slice()),
        };
        tell(&mut page, entry, is_asked_for(entry), title, others);
        for &other in others.iter().filter(|other| detail.show.contains(other.id())) {
            tell(&mut page, other, true, "", &[]);
        }
    }
    for &(entry, _) in passes {
        // That the witness of a pass could be shorter is nothing to act on.
        let has_warning = matches!(entry, Entry::Data(_, Outcome { warning: Some(warning), .. })
            if !matches!(warning, Warning::MayNotBeShortest { .. }));
        if is_alone || is_asked_for(entry) || has_warning {
            tell(&mut page, entry, is_asked_for(entry), "", &[]);
        } else if detail.list {
            heading(&mut page, entry);
        }
    }
    page.gap();
    if let Some(id) = first_brief {
        page.line(
            0,
            &[(style::FAINT, &format!("To see a check in full, add `--show` and its id, such as {id}."))],
        );
        page.gap();
    }
    file.remarks().for_each(|warning| page.warning(&warning));

    let tally = Tally::of(file.entries());
    let (style, summary) = match file.errors.len() {
        0 => (style_of(tally.status()), tally.to_string()),
        errors => (style::BAD, format!("not checked, {}", count(errors, "error"))),
    };
    let text = page.take();
    page.line(0, &[(style::HEADING, &file.path), (style::HEADING, ": "), (style, &summary)]);
    text + &page.take()
}

/// Why a check is unknown, if that is all there is to say of it.
fn bare_reason(entry: Entry) -> Option<String> {
    match entry {
        Entry::Data(_, Outcome { verdict: Verdict::Unknown(unknown), finishing: None, .. })
            if unknown.coverage.counterexample.is_none() =>
        {
            Some(reasons::of_data(unknown).reason)
        }
        Entry::Flow(_, finding) => finding.reason.as_ref().map(reasons::of_workflow),
        _ => None,
    }
}

fn list(page: &mut Page, title: &str, entries: &[Entry]) {
    if !entries.is_empty() {
        page.line(1, &[(style::HEADING, title)]);
        entries.iter().for_each(|entry| page.plain(2, entry.id()));
        page.gap();
    }
}

fn heading(page: &mut Page, entry: Entry) {
    let (status, title) = (entry.status(), format!(" {}: ", entry.id()));
    page.line(
        0,
        &[
            (style_of(status), &status.word().to_uppercase()),
            (style::HEADING, &title),
            (style::PLAIN, &entry.message()),
        ],
    );
}

fn style_of(status: Status) -> Style {
    match status {
        Status::Fail => style::BAD,
        Status::Unknown => style::DOUBTFUL,
        Status::Pass => style::GOOD,
    }
}
