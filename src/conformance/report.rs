//! What a test of a system found: as text, as JUnit XML, and as scenarios to run again.

use std::collections::BTreeSet;

use bauml_lang::model::Slot;
use bauml_lang::source::Sources;
use codespan_reporting::diagnostic::Severity;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::oracle::slot_name;
use super::{Breakdown, Mismatch, Report, Test};
use crate::report::junit::{class_name, problem};
use crate::report::story::Teller;
use crate::report::text::{Page, plain, style};
use crate::report::{Status, count, printable};
use crate::saved::VERSION;
use crate::suite::Case;

/// A list in the summary names no more than this many.
const MOST_LISTED: usize = 8;

impl Report<'_> {
    /// Whether the system conforms, as far as the tests that were run can tell.
    pub fn status(&self) -> Status {
        if self.mismatches.iter().any(|mismatch| mismatch.doubt.is_none()) {
            Status::Fail
        } else if self.mismatches.is_empty() && self.never_committed.is_empty() && self.breakdown.is_none() {
            Status::Pass
        } else {
            Status::Unknown
        }
    }

    /// The runs that went wrong, as `bauml test --scenarios` and `bauml replay` read them.
    pub fn failures_as_json(&self) -> Option<String> {
        let cases =
            self.mismatches.iter().map(|one| &one.case).chain(self.breakdown.iter().map(|one| &one.case));
        let scenarios: Vec<_> = cases.map(|case| case.saved(self.model)).collect();
        let whole =
            serde_json::json!({ "version": VERSION, "model": self.model.name, "scenarios": scenarios });
        (!scenarios.is_empty()).then(|| format!("{whole:#}\n"))
    }

    /// Each mismatch in full, and then a summary. The text has ANSI styles.
    pub fn to_text(&self, sources: &Sources) -> String {
        let mut page = Page::new(sources);
        for (position, mismatch) in self.mismatches.iter().enumerate() {
            self.mismatch(&mut page, mismatch);
            match self.tests.iter().filter(|test| test.mismatch == Some(position)).count() {
                ..2 => {}
                2 => page.line(1, &[(style::FAINT, "1 more test goes wrong in the same way.")]),
                tests => page.line(
                    1,
                    &[(style::FAINT, &format!("{} more tests go wrong in the same way.", tests - 1))],
                ),
            }
            page.gap();
        }
        if let Some(complaint) = self.idle_events() {
            page.line(0, &[(style::DOUBTFUL, "UNKNOWN "), (style::HEADING, &complaint)]);
            page.gap();
        }
        if !self.tests.is_empty() {
            self.summary(&mut page);
        }
        page.take()
    }

    /// Why the test ended early, if it did. The text has ANSI styles.
    pub fn breakdown_text(&self, sources: &Sources) -> Option<String> {
        let (Breakdown { problem, request, case }, mut page) = (self.breakdown.as_ref()?, Page::new(sources));
        let (first, rest) = problem.split_once('\n').unwrap_or((problem, ""));
        page.line(0, &[(style::BAD, "error"), (style::HEADING, ": "), (style::HEADING, first)]);
        if !request.is_empty() {
            page.plain(1, &format!("request: {request}"));
        }
        rest.lines().for_each(|line| page.plain(1, line));
        page.plain(1, &format!("in: {}", case.name));
        Some(page.take())
    }

    /// A case for each test. `path` is that of the model.
    pub fn to_junit(&self, sources: &Sources, path: &str) -> Result<String, String> {
        let path = printable(path).into_owned();
        let mut suite = TestSuite::new(&path);
        let mut add = |name: &str, status| {
            let mut case = TestCase::new(printable(name).into_owned(), status);
            case.set_classname(class_name(&path));
            suite.add_test_case(case);
        };
        let mut page = Page::new(sources);
        for test in &self.tests {
            let failing = |mismatch: &Mismatch| {
                self.mismatch(&mut page, mismatch);
                let (kind, word) = match mismatch.doubt {
                    None => (NonSuccessKind::Failure, "fail"),
                    Some(_) => (NonSuccessKind::Error, "unknown"),
                };
                let first = mismatch.differences.first();
                let message = first
                    .map(|first| format!("{}: expected {}, got {}", first.what, first.expected, first.got));
                problem(kind, word, &message.unwrap_or_default(), &plain(&page.take()))
            };
            add(&test.name, self.mismatch_of(test).map_or_else(TestCaseStatus::success, failing));
        }
        if let Some(complaint) = self.idle_events() {
            add("each event commits", problem(NonSuccessKind::Error, "unknown", &complaint, ""));
        }
        if let Some((breakdown, text)) = self.breakdown.as_ref().zip(self.breakdown_text(sources)) {
            let message = breakdown.problem.lines().next().unwrap_or_default();
            add("adapter", problem(NonSuccessKind::Error, "error", message, &plain(&text)));
        }
        let mut junit = quick_junit::Report::new("bauml");
        junit.add_test_suite(suite);
        junit.to_string().map_err(|error| error.to_string())
    }

    fn mismatch_of(&self, test: &Test) -> Option<&Mismatch> {
        self.mismatches.get(test.mismatch?)
    }

    fn idle_events(&self) -> Option<String> {
        let names: Vec<_> =
            self.never_committed.iter().map(|&event| self.model[event].name.clone()).collect();
        (!names.is_empty())
            .then(|| format!("the system never committed {}, so its effects are not tested", listed(&names)))
    }

    fn mismatch(&self, page: &mut Page, mismatch: &Mismatch) {
        let heading =
            if mismatch.doubt.is_none() { (style::BAD, "FAIL ") } else { (style::DOUBTFUL, "UNKNOWN ") };
        page.line(0, &[heading, (style::HEADING, &mismatch.case.name)]);
        self.run(page, &mismatch.case);
        for difference in &mismatch.differences {
            let (what, got) = (format!("{}: expected ", difference.what), (style::BAD, &*difference.got));
            page.line(
                1,
                &[(style::PLAIN, &what), (style::GOOD, &difference.expected), (style::PLAIN, ", got "), got],
            );
        }
        if let Some(message) = &mismatch.message {
            page.plain(1, &format!("The system says: {message}"));
        }
        if let Some((rule, span)) = &mismatch.rule {
            page.plain(1, &format!("The model says: {rule}"));
            span.iter().for_each(|&span| page.excerpt(Severity::Error, span, &[]));
        }
        if let Some(doubt) = &mismatch.doubt {
            page.plain(1, &format!("The system may be right: {doubt}."));
            page.plain(1, "Have the adapter show more of the state, or report its `choices`.");
        }
    }

    fn run(&self, page: &mut Page, case: &Case) {
        let teller = Teller { model: self.model, names: case.names(self.model) };
        for (position, fact) in teller.facts(&case.run.initial).iter().enumerate() {
            page.line(
                1,
                &[(style::FAINT, if position == 0 { "Given " } else { "      " }), (style::FAINT, fact)],
            );
        }
        let steps = case.steps();
        for (number, step) in (1..).zip(&steps) {
            let is_last = number == steps.len();
            let (call, note) = match step {
                Ok(step) => (teller.event(step.event, &step.arguments), ""),
                Err(attempt) => {
                    (teller.event(attempt.event, &attempt.arguments), if is_last { "" } else { ", refused" })
                }
            };
            page.line(
                1,
                &[(if is_last { style::HEADING } else { style::PLAIN }, &format!("{number}. {call}{note}"))],
            );
        }
        if steps.is_empty() {
            page.line(1, &[(style::HEADING, "After the reset:")]);
        }
    }

    fn summary(&self, page: &mut Page) {
        let scenarios = self.scenarios.min(self.tests.len());
        let random = match self.tests.len() - scenarios {
            0 => String::new(),
            runs => format!(" and {} (seed {})", count(runs, "random run"), self.seed),
        };
        let head = format!("{}{random}, {}: ", count(scenarios, "scenario"), count(self.events, "event"));
        let wrong: Vec<_> = self.tests.iter().filter_map(|test| self.mismatch_of(test)).collect();
        let failed = wrong.iter().filter(|mismatch| mismatch.doubt.is_none()).count();
        let tally = [
            (failed, "failed"),
            (wrong.len() - failed, "unknown"),
            (self.tests.len() - wrong.len(), "passed"),
        ];
        let tally: Vec<_> = tally
            .iter()
            .filter(|(tests, _)| *tests > 0)
            .map(|(tests, word)| format!("{tests} {word}"))
            .collect();
        let tone = match self.status() {
            Status::Pass => style::GOOD,
            Status::Fail => style::BAD,
            Status::Unknown => style::DOUBTFUL,
        };
        let end = if self.breakdown.is_some() { "; the rest did not run" } else { "" };
        page.line(0, &[(style::HEADING, &head), (tone, &tally.join(", ")), (style::PLAIN, end)]);

        let elsewhere = self.tests[..scenarios]
            .iter()
            .filter(|test| test.went_elsewhere && test.mismatch.is_none())
            .count();
        if elsewhere > 0 {
            let scenarios = count(elsewhere, "scenario");
            page.plain(1, &format!("In {scenarios} the system made another choice that the model allows, so some goals may be untested."));
        }
        let written = self
            .model
            .tasks
            .iter()
            .flat_map(|task| &task.writes)
            .filter(|slot| !matches!(slot, Slot::Variable(_)));
        let unseen: BTreeSet<_> = written.filter(|slot| !self.seen.contains(slot)).collect();
        let unseen: Vec<_> = unseen.into_iter().map(|&slot| slot_name(self.model, slot)).collect();
        if !unseen.is_empty() && self.status() == Status::Pass {
            page.plain(1, &format!("Not compared, since no answer showed them: {}.", listed(&unseen)));
        }
    }
}

fn listed(names: &[String]) -> String {
    match names.split_at_checked(MOST_LISTED) {
        Some((first, rest)) if !rest.is_empty() => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
