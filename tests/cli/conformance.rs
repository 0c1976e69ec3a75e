//! The oracle of `bauml test`, against a parcel service that is written here and makes choices of its own.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::OnceLock;

use bauml::conformance::{self, RandomRuns, Report, System};
use bauml::suite::Case;
use bauml::{InMemory, Settings, Status};
use bauml_lang::model::Model;
use serde_json::{Value as Json, json};

const MODEL: &str = "
artifact Parcel {
  weight : Integer
  fee : Integer = 0
  state Booked
  state Out
  state Delivered
  initial -> Booked on Book
  Booked -> Out on Load
  Out -> Delivered on Ring [success]
  Out -> Booked on Ring [fail]
  Booked -> final on Cancel when fee < 150
}
task book(w : Integer) : Booked { pre: w > 0  post: result.oclIsNew() and result.weight = w }
task load(p : Parcel, km : Integer) { pre: km > 0  post: p.oclIsTypeOf(Out) and p.fee = p.fee@pre + 3 * km + p.weight }
task hand(p : Parcel) { post: p.oclIsTypeOf(Delivered) }
task back(p : Parcel) { post: p.oclIsTypeOf(Booked) }
task drop(p : Parcel) { post: Parcel.allInstances()->excludes(p) }
event Book(w : Integer) { start -> book(w) -> success }
event Load(p : Parcel) { start -> load(p, _) -> success }
event Ring(p : Parcel) { decision home  start -> home  home -> hand(p) -> success  home -> back(p) -> fail }
event Cancel(p : Parcel) { start -> drop(p) -> success }
";

#[derive(Clone, Copy, Default, PartialEq)]
enum Shows {
    #[default]
    Everything,
    /// The ids of new parcels and the distances that it chose, but no state and no tag.
    Choices,
    /// The ids of new parcels.
    Ids,
    Nothing,
}

#[derive(Clone, Copy, PartialEq)]
enum Bug {
    NeverLoads,
    LoadsTwice,
    FeeIsOneMore,
    CancelsAtAnyFee,
}

#[derive(Default)]
struct Post {
    shows: Shows,
    bug: Option<Bug>,
    /// The state, weight and fee of each parcel, by an id that is used again once it is free.
    parcels: BTreeMap<u64, (&'static str, i64, i64)>,
    requests: i64,
}

impl Post {
    fn event(&mut self, event: &str, args: &Json) -> Option<Json> {
        if event == "Book" {
            let id = (100..).find(|id| !self.parcels.contains_key(id))?;
            self.parcels.insert(id, ("Booked", args["w"].as_i64().filter(|&weight| weight > 0)?, 0));
            return Some(json!({ "created": { "Parcel": id } }));
        }
        let (id, km, has) = (args["p"].as_u64()?, 1 + self.requests * 7 % 60, |bug| self.bug == Some(bug));
        let (state, weight, fee) = self.parcels.get_mut(&id)?;
        match (event, *state) {
            ("Load", _) if has(Bug::NeverLoads) => return None,
            ("Load", old) if old == "Booked" || (old == "Out" && has(Bug::LoadsTwice)) => {
                (*state, *fee) = ("Out", *fee + 3 * km + *weight + i64::from(has(Bug::FeeIsOneMore)));
                return Some(if self.shows == Shows::Choices {
                    json!({ "choices": { "load.km": km } })
                } else {
                    json!({})
                });
            }
            ("Ring", "Out") => *state = if km % 3 == 0 { "Delivered" } else { "Booked" },
            ("Cancel", "Booked") if *fee < 150 || has(Bug::CancelsAtAnyFee) => _ = self.parcels.remove(&id),
            _ => return None,
        }
        Some(json!({}))
    }
}

impl System for Post {
    fn ask(&mut self, request: &str) -> Result<String, String> {
        let request: Json = serde_json::from_str(request).unwrap();
        self.requests += 1;
        let Some(event) = request["event"].as_str() else {
            self.parcels.clear();
            return Ok("{}".into());
        };
        let done = self.event(event, &request["args"]);
        let outcome = if done.is_some() { "committed" } else { "refused" };
        let mut answer =
            done.filter(|_| matches!(self.shows, Shows::Choices | Shows::Ids)).unwrap_or(json!({}));
        answer["outcome"] = outcome.into();
        if self.shows == Shows::Everything {
            let row = |(id, (state, weight, fee)): (&u64, &(&str, i64, i64))| json!({ "_id": id, "_class": state, "weight": weight, "fee": fee });
            answer["state"] = json!({ "Parcel": self.parcels.iter().map(row).collect::<Vec<_>>() });
        }
        Ok(answer.to_string())
    }
}

fn test(shows: Shows, bug: Option<Bug>) -> Report<'static> {
    static SUITE: OnceLock<(Model, Vec<Case>)> = OnceLock::new();
    let (model, cases) = SUITE.get_or_init(|| {
        let files = InMemory::from_iter([("post.bauml", MODEL)]);
        let model = bauml::load_from(&files, Path::new("post.bauml"), &[]).model.unwrap();
        let cases = bauml::generate_suite(&model, &Settings::default(), &|_| {}).unwrap().cases;
        (model, cases)
    });
    let random = RandomRuns { count: 10, length: 20, seed: 1 };
    conformance::test(model, cases, random, &mut Post { shows, bug, ..Post::default() })
}

/// The events of the first run that failed, and how its last one differs.
fn failure(report: &Report) -> (Vec<String>, [String; 2]) {
    assert_eq!(report.status(), Status::Fail);
    let mismatch = report.mismatches.iter().find(|mismatch| mismatch.doubt.is_none()).unwrap();
    let events = mismatch.case.saved(report.model).events.into_iter().map(|event| event.event);
    (events.collect(), [mismatch.differences[0].expected.clone(), mismatch.differences[0].got.clone()])
}

#[test]
fn any_choice_that_the_model_allows_is_right_whether_it_is_shown_or_reported() {
    for shows in [Shows::Everything, Shows::Choices] {
        let report = test(shows, None);
        assert_eq!(report.status(), Status::Pass, "{:?} {:?}", report.mismatches, report.breakdown);
        assert!(report.tests.iter().any(|test| test.went_elsewhere));
    }
}

#[test]
fn what_turns_on_a_hidden_choice_is_unknown_and_no_failure() {
    let report = test(Shows::Ids, None);
    assert_eq!(report.status(), Status::Unknown);
    assert!(report.mismatches.iter().any(|mismatch| mismatch.doubt.as_ref().unwrap().contains("Parcel.fee")));
}

#[test]
fn a_free_value_is_no_excuse_for_a_refusal() {
    assert_eq!(
        failure(&test(Shows::Everything, Some(Bug::NeverLoads))),
        (vec!["Book".into(), "Load".into()], ["committed", "refused"].map(String::from))
    );
}

#[test]
fn a_number_that_no_free_value_explains_is_a_failure() {
    let report = test(Shows::Everything, Some(Bug::FeeIsOneMore));
    assert_eq!(failure(&report).0, ["Book", "Load"]);
    assert_eq!(report.mismatches[0].differences[0].what, "parcel1.fee");
}

#[test]
fn outcomes_alone_show_a_rule_that_is_not_checked() {
    let (events, difference) = failure(&test(Shows::Choices, Some(Bug::LoadsTwice)));
    assert_eq!(events, ["Book", "Load", "Load"]);
    assert_eq!(difference, ["refused", "committed"]);
    assert_eq!(failure(&test(Shows::Choices, Some(Bug::CancelsAtAnyFee))).0.last().unwrap(), "Cancel");
}

#[test]
fn an_object_that_cannot_be_named_ends_the_test() {
    assert!(test(Shows::Nothing, None).breakdown.unwrap().problem.contains("has not told the id"));
}
