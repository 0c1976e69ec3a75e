//! `bauml check --from`: every question is asked from a saved state, proofs too.

use serde_json::{Value as Json, json};

use crate::sandbox::Sandbox;

/// From its own initial states, a stock is never below zero, no coupon ever exists, and an order can always be placed.
const SHOP: &str = "
    class Item { key code : Integer  stock : Integer }
    initially Item.allInstances()->forAll(i | i.stock >= 0)
    artifact Order { state Open  state Done  initial -> Open on Place  Open -> Done on Ship }
    association For { role item : Item [1]  role orders : Order [*] }
    artifact Coupon { state Issued }
    class Audit { constraint frozen: Order.allInstances()->size() <= 1 }
    task place(i : Item) : Open { pre: i.stock > 0  post: result.oclIsNew() and result.item = i and i.stock = i.stock@pre - 1 }
    task ship(o : Order) { post: o.oclIsTypeOf(Done) }
    event Place(i : Item) { start -> place(i) -> success }
    event Ship(o : Order) { start -> ship(o) -> success }
    always stocked(i : Item): i.stock >= 0
    always modest(i : Item): i.stock + i.orders->size() <= 5
    never coupon(c : Coupon): true
    possible two: Order.allInstances()->size() = 2
    possible shipped(o : Done): true";

fn item(id: &str, code: usize, stock: i64) -> Json {
    json!({ "id": id, "classes": ["Item"], "attributes": { "code": code, "stock": stock } })
}

/// The check's verdict from the saved state or run, and the length of its witness.
fn ask(saved: &Json, query: &str) -> (String, Option<usize>) {
    let sandbox = Sandbox::with(&[("shop.bauml", SHOP), ("start.json", &saved.to_string())]);
    let report = sandbox.report(&["shop.bauml", "--from", "start.json", "--only", &format!("query:{query}")]);
    let check = &report["files"][0]["checks"][0];
    (check["verdict"].as_str().unwrap().into(), check["witness"]["events"].as_array().map(Vec::len))
}

#[test]
fn what_holds_of_the_initial_states_is_not_assumed() {
    assert_eq!(ask(&json!({ "objects": [item("nail", 1, -1)] }), "stocked"), ("reachable".into(), Some(0)));
    let coupon = json!({ "objects": [{ "id": "old", "classes": ["Issued"] }] });
    assert_eq!(ask(&coupon, "coupon"), ("reachable".into(), Some(0)));
}

#[test]
fn what_holds_of_the_given_state_is_proved() {
    let few = json!({ "objects": [item("nail", 1, 1), item("bolt", 2, 0)] });
    for query in ["stocked", "modest", "coupon"] {
        assert_eq!(ask(&few, query).0, "unreachable", "{query}");
    }
}

#[test]
fn an_object_outside_the_cone_of_influence_still_binds_the_run() {
    assert_eq!(ask(&json!({ "objects": [item("nail", 1, 4)] }), "two"), ("reachable".into(), Some(2)));
    let audited = json!({ "objects": [item("nail", 1, 4), { "id": "audit", "classes": ["Audit"] }] });
    assert_ne!(ask(&audited, "two").0, "reachable");
}

#[test]
fn a_run_is_continued_from_its_end() {
    let run = json!({ "initial": { "objects": [item("nail", 1, 4)] }, "events": [{ "event": "Place", "args": { "i": "nail" } }] });
    assert_eq!(ask(&run, "shipped"), ("reachable".into(), Some(1)));
}

#[test]
fn the_one_object_that_matters_is_found_among_thousands() {
    let items: Vec<_> = (0..2000).map(|at| item(&format!("item{at}"), at, (at == 1234).into())).collect();
    let state = json!({ "objects": items });
    assert_eq!(ask(&state, "shipped"), ("reachable".into(), Some(2)));
    assert_eq!(ask(&state, "stocked").0, "unreachable");
}

#[test]
fn a_witness_keeps_the_names_and_replays_from_the_same_start() {
    let state = json!({ "objects": [item("nail", 1, -1), item("bolt", 2, 3)] }).to_string();
    let sandbox = Sandbox::with(&[("shop.bauml", SHOP), ("start.json", &state)]);
    let check = ["check", "shop.bauml", "--from", "start.json", "--only", "query:s*"];
    sandbox
        .run(&[&check[..], &["--show", "query:shipped"]].concat())
        .says(1, &["Place(i = bolt)", "i = nail"]);
    sandbox.write("found.json", sandbox.run(&[&check[..], &["--format", "json"]].concat()).out);
    sandbox.run(&["replay", "shop.bauml", "found.json", "--from", "start.json"]).says(0, &["all replay"]);
    sandbox
        .run(&["check", "shop.bauml", "--from", "found.json"])
        .says(2, &["has 2 scenarios", "found.json#query:stocked"]);
    sandbox
        .run(&["check", "shop.bauml", "--from", "found.json#query:shipped", "--only", "live:Done"])
        .says(0, &["1 passed"]);
    sandbox
        .run(&["check", "shop.bauml", "--from", "found.json#query:shiped"])
        .says(2, &["did you mean `query:shipped`"]);
}

#[test]
fn a_start_that_the_model_does_not_allow_is_refused() {
    for (saved, told) in [
        (json!({ "objects": [item("a", 1, 0), item("b", 1, 0)] }), "a and b have the same key of Item"),
        (json!({ "objects": [{ "id": "a", "classes": ["Itme"] }] }), "did you mean `Item`?"),
        (
            json!({ "initial": { "objects": [item("a", 1, 0)] }, "events": [{ "event": "Place", "args": { "i": "a" } }] }),
            "at event 1, the precondition",
        ),
        (json!({ "object": [] }), "unknown field `object`"),
    ] {
        let sandbox = Sandbox::with(&[("shop.bauml", SHOP), ("start.json", &saved.to_string())]);
        sandbox.run(&["check", "shop.bauml", "--from", "start.json"]).says(2, &["start.json", told]);
    }
}
