//! The front end and the readers of class models: what they accept, what they refuse, and what it means.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

mod classes;
mod damage;
mod dialects;
mod docs;
mod effects;
mod errors;
mod files;
mod format;
mod imported_tasks;
mod limits;
#[path = "../fuzz/mutate.rs"]
mod mutate;
#[path = "../fuzz/readers.rs"]
mod readers;
mod recovery;
mod short_forms;
mod vacuity;
mod xmi_classes;
mod xmi_rules;
mod xmi_types;

use bauml::verify::{self, Outcome, Verdict};
use bauml_lang::Loaded;
use bauml_lang::model::Model;
use bauml_lang::source::Diagnostic;
use readers::load;

fn accepted(loaded: Loaded) -> Model {
    loaded.model.unwrap_or_else(|| panic!("{:#?}", loaded.errors))
}

fn model(text: &str) -> Model {
    accepted(bauml_lang::load_text(text))
}

/// The checks of finishing are left out, since a model that shows one construct often has no way to end.
fn outcomes(model: &Model) -> Vec<Outcome> {
    let mut checks = model.checks.clone();
    checks.retain(|check| !matches!(check.goal, bauml_lang::model::Goal::Halts(_)));
    let options = bauml::runtime::Limits::default();
    bauml::on_pool(Some(1), || verify::verify(model, &checks, &options, &|_| {})).unwrap()
}

/// Each check that does not pass, as its id if it fails and with a `?` after it if it is unknown.
fn findings(model: &Model) -> Vec<String> {
    let finding = |Outcome { check, verdict, .. }| match verdict {
        Verdict::Unknown(_) => Some(check.id + "?"),
        verdict => (matches!(verdict, Verdict::Reachable(_)) != check.expects_reachable).then_some(check.id),
    };
    outcomes(model).into_iter().filter_map(finding).collect()
}

/// The ids of the checks that fail. None may be unknown.
fn failures(model: &Model) -> Vec<String> {
    let fails = |outcome: &Outcome| match &outcome.verdict {
        Verdict::Unknown(doubt) => panic!("{}: {doubt:?}", outcome.check.id),
        verdict => matches!(verdict, Verdict::Reachable(_)) != outcome.check.expects_reachable,
    };
    outcomes(model).into_iter().filter(fails).map(|outcome| outcome.check.id).collect()
}

/// The text that is underlined, the message and the help.
fn shown(loaded: &Loaded, diagnostic: &Diagnostic) -> String {
    let place =
        diagnostic.span.map(|span| &loaded.sources.get(span.file).unwrap().source()[span.start..span.end]);
    format!(
        "[{}] {}; {}",
        place.unwrap_or_default(),
        diagnostic.message,
        diagnostic.help.as_deref().unwrap_or_default()
    )
}

fn errors(loaded: &Loaded) -> Vec<String> {
    assert_eq!(loaded.model.is_some(), loaded.errors.is_empty());
    loaded.errors.iter().map(|error| shown(loaded, error)).collect()
}

/// Asserts that there is one diagnostic, at `place`, and that it has the words.
#[track_caller]
fn assert_only(found: &[String], place: &str, words: &str) {
    assert!(
        matches!(found, [only] if only.starts_with(&format!("[{place}]")) && only.contains(words)),
        "[{place}] {words}: {found:#?}"
    );
}
