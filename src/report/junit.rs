//! The report as JUnit XML: a suite for each file, and a case for each check.
//!
//! An unknown check is an error and not a skip, since a dashboard shows skips as green.

use std::path::{Component, Path};

use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::text::{self, Page};
use super::{Entry, FileReport, Place, Places, Report, Status, printable};

/// The report as `--format junit` prints it.
pub fn render(report: &Report) -> Result<String, String> {
    let mut junit = quick_junit::Report::new("bauml");
    junit.add_test_suites(report.files.iter().map(suite));
    if let Some(error) = &report.error {
        let mut suite = TestSuite::new("bauml");
        suite.add_test_case(TestCase::new("usage", problem(NonSuccessKind::Error, "usage", error, "")));
        junit.add_test_suite(suite);
    }
    junit.to_string().map_err(|error| error.to_string())
}

fn suite(file: &FileReport) -> TestSuite {
    let path = printable(&file.path).into_owned();
    let class = class_name(&path);
    let (mut suite, places) = (TestSuite::new(&path), Places::new(&file.sources));
    let mut add = |name: &str, status, place: Option<Place>, output: Option<String>| {
        let mut case = TestCase::new(printable(name).into_owned(), status);
        case.set_classname(&class);
        if let Some(place) = place {
            case.extra.insert("file".into(), printable(&place.file).into_owned().into());
            case.extra.insert("line".into(), place.line.to_string().into());
        }
        output.into_iter().for_each(|output| _ = case.set_system_out(output));
        suite.add_test_case(case);
    };
    if let Some(first) = file.errors.first() {
        let details = text::plain(&text::diagnostics(&file.sources, &file.errors, &[]));
        let place = first.span.and_then(|span| places.of(span));
        add("read", problem(NonSuccessKind::Error, "error", &first.message, &details), place, None);
    }
    let mut page = Page::new(&file.sources);
    for entry in file.entries() {
        let mut failing = |kind| {
            problem(kind, entry.status().word(), &entry.message(), &text::plain_check(&mut page, entry))
        };
        let status = match entry.status() {
            Status::Pass => TestCaseStatus::success(),
            Status::Fail => failing(NonSuccessKind::Failure),
            Status::Unknown => failing(NonSuccessKind::Error),
        };
        let has_plans = matches!(entry, Entry::Data(_, outcome) if outcome.finishing.is_some() && entry.status() == Status::Pass);
        add(
            entry.id(),
            status,
            places.of(entry.span()),
            has_plans.then(|| text::plain_check(&mut page, entry)),
        );
    }
    let warnings: Vec<_> = file.remarks().collect();
    if !warnings.is_empty() {
        suite.set_system_err(text::plain(&text::diagnostics(&file.sources, &[], &warnings)));
    }
    suite
}

/// Jenkins takes all after the last dot for the class, and all before it for the package. So the folders
/// make the package, and no other dot is left.
pub(crate) fn class_name(path: &str) -> String {
    let names = Path::new(path).components().filter(|part| matches!(part, Component::Normal(_)));
    names.map(|name| name.as_os_str().to_string_lossy().replace('.', "_")).collect::<Vec<_>>().join(".")
}

pub(crate) fn problem(kind: NonSuccessKind, word: &str, message: &str, details: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_type(word).set_message(printable(message).into_owned()).set_description(details);
    status
}
