//! What became of saved runs on the model as it is now.

use bauml_lang::source::Sources;
use codespan_reporting::diagnostic::Severity;
use serde_json::Value as Json;

use super::{Page, style};
use crate::report::count;
use crate::saved::{Difference, SavedEvent, SavedRun};

/// Each run that differs, told up to that step, and then a count. The text has ANSI styles.
pub fn render(sources: &Sources, results: &[(SavedRun, Option<Difference>)]) -> String {
    let mut page = Page::new(sources);
    let mut failed = 0;
    for (number, (run, difference)) in (1..).zip(results) {
        let Some(difference) = difference else { continue };
        failed += 1;
        let name = run.name.clone().unwrap_or_else(|| format!("scenario {number}"));
        page.line(0, &[(style::BAD, "FAIL "), (style::HEADING, &name)]);
        for (step, event) in (1..=difference.step).zip(&run.events) {
            let style = if step == difference.step { style::HEADING } else { style::FAINT };
            page.line(1, &[(style, &format!("{step}. {}", call(event)))]);
        }
        let at = if difference.step == 0 {
            "At the start: ".into()
        } else {
            format!("At step {}: ", difference.step)
        };
        page.line(1, &[(style::BAD, &at), (style::PLAIN, &difference.message)]);
        if let Some(span) = difference.span {
            page.excerpt(Severity::Error, span, &[]);
        }
        if run.flaw {
            page.plain(
                1,
                "This scenario recorded a flaw. If you have mended it, generate the scenarios again.",
            );
        }
        page.gap();
    }
    let total = format!("{}: ", count(results.len(), "scenario"));
    let (style, tally) = match failed {
        0 => (style::GOOD, "all replay".into()),
        _ => (style::BAD, format!("{failed} failed, {} replayed", results.len() - failed)),
    };
    page.line(0, &[(style::HEADING, &total), (style, &tally)]);
    page.take()
}

fn call(event: &SavedEvent) -> String {
    let argument = |(name, value): (&String, &Json)| {
        format!("{name} = {}", value.as_str().map_or_else(|| value.to_string(), String::from))
    };
    format!("{}({})", event.event, event.args.iter().map(argument).collect::<Vec<_>>().join(", "))
}
