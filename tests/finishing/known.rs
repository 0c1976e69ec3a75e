//! Models with known answers. Each says at its top which checks pass and which fail, and after a colon what the report
//! of that check must hold.

use std::path::{Path, PathBuf};

use bauml::report::{html, json, junit, sarif, text};
use bauml::{Report, Settings, Status};

fn model(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/finishing/models").join(name)
}

fn check(path: &Path, ids: &[&str]) -> Report {
    let mut settings = Settings { jobs: Some(1), ..Settings::default() };
    settings.selection.only = ids.iter().map(|id| id.to_string()).collect();
    bauml::check(&[path], &settings)
}

fn in_full(report: &Report, id: &str) -> String {
    text::plain(&text::render(report, &text::Detail { list: false, show: [id.into()].into() }))
}

#[test]
fn each_check_has_the_answer_that_its_model_gives() {
    for path in std::fs::read_dir(model("")).unwrap().map(|entry| entry.unwrap().path()) {
        let source = std::fs::read_to_string(&path).unwrap();
        let claim = |line: &'_ str| {
            let (status, rest) = line.strip_prefix("-- ")?.split_once(' ')?;
            let status = [Status::Pass, Status::Fail].into_iter().find(|known| known.word() == status)?;
            let (id, words) = rest.split_once(": ").unwrap_or((rest, ""));
            Some((id.to_owned(), status, words.to_owned()))
        };
        let claims: Vec<_> = source.lines().filter_map(claim).collect();
        assert!(!claims.is_empty(), "{} claims nothing", path.display());
        let report = check(&path, &Vec::from_iter(claims.iter().map(|(id, ..)| id.as_str())));
        for (id, status, words) in claims {
            let (entry, told) = (report.entries().find(|entry| entry.id() == id), in_full(&report, &id));
            assert!(
                entry.map(|entry| entry.status()) == Some(status) && told.contains(&words),
                "{id}:\n{told}"
            );
        }
    }
}

#[test]
fn no_plan_passes_a_date_with_a_fraction_of_a_day() {
    let report = check(&model("../fractional-day.bauml"), &["finishes:Open"]);
    let statuses: Vec<_> = report.entries().map(|entry| entry.status()).collect();
    assert!(
        matches!(statuses[..], [Status::Fail | Status::Unknown]),
        "{}",
        in_full(&report, "finishes:Open")
    );
}

#[test]
fn every_format_says_what_blocks_a_stuck_instance() {
    let report = check(&model("outside-rule.bauml"), &["finishes:*"]);
    for rendered in
        [in_full(&report, ""), junit::render(&report).unwrap(), sarif::render(&report), html::render(&report)]
    {
        assert!(rendered.contains("tank1 stays in Full") && rendered.contains("keepsLevel"), "{rendered}");
    }
    let whole: serde_json::Value = serde_json::from_str(&json::render(&report)).unwrap();
    let stuck = &whole["files"][0]["checks"][0];
    assert_eq!(stuck["verdict"], "reachable");
    assert_eq!(stuck["witness"]["events"][1]["event"], "Promise");
    assert_eq!(stuck["proof"]["instance"], "tank1");
    assert_eq!(stuck["proof"]["ways_out"][0]["blocked_by"][0]["what"], "the constraint `keepsLevel`");
}

#[test]
fn every_format_has_a_plan_and_its_warning() {
    let report = check(&model("translator.bauml"), &["finishes:*"]);
    let all = [
        in_full(&report, ""),
        json::render(&report),
        junit::render(&report).unwrap(),
        sarif::render(&report),
        html::render(&report),
    ];
    for rendered in all {
        assert!(
            rendered.contains("Translate(d, t)") && rendered.contains("counts on a new Translator"),
            "{rendered}"
        );
    }
}

#[test]
fn a_stuck_run_is_a_flaw_in_the_suite_and_replays() {
    for name in ["halving.bauml", "events.bauml"] {
        let model = bauml::load(&model(name), &[]).model.unwrap();
        let suite = bauml::generate_suite(&model, &Settings::default(), &|_| {}).unwrap();
        let flaws = suite.cases.iter().filter(|case| case.purpose == bauml::suite::Purpose::Flaw);
        let mut ids: Vec<&str> = flaws.flat_map(|case| &case.covers).map(String::as_str).collect();
        ids.sort_unstable();
        assert_eq!(
            ids,
            if name == "events.bauml" {
                &["agrees:Move.Move", "decides:Review.sign"][..]
            } else {
                &["finishes:Owing"]
            }
        );
    }
}
