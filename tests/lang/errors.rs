//! Each mistake gives one error, at the right place, with its cause or fix.

use bauml_lang::load_text;

use crate::{assert_only, errors};

const SHOP: &str = "
    enum Size { small, large }
    class Shop { name : String  takings : Integer }
    artifact Order { total : Integer  state Open  state Paid { day : Date } }
    association Takes { role shop : Shop [1]  role orders : Order [*] }
    task count(s : Shop) : Integer { post: result = s.orders->size() }
    task note(s : Shop, n : Integer) { post: s.takings = n }
    event Visit(s : Shop) { start -> success }
    workflow Day { action open writes till  start -> open -> stop }
";

#[track_caller]
fn refused(cases: &[(&str, &str, &str)]) {
    for (addition, place, words) in cases {
        assert_only(&errors(&load_text(&format!("{SHOP}{addition}"))), place, words);
    }
}

#[test]
fn syntax() {
    refused(&[
        ("constraint c: 1 != 2", "!=", "write `<>`"),
        ("constraint c: true && true", "&&", "write `and`"),
        ("constraint c: 'open = 1", "'open = 1", "never closed"),
        ("constraint c: if true then true endif", "endif", "`else`"),
        ("class A { n : Integer; }", ";", "semicolon"),
        ("clas A", "clas", "did you mean `class`?"),
        ("class in", "in", "reserved"),
        ("class A { tags : String [*] }", "[*]", "at most one value"),
        ("/* open", "/* open", "never closed"),
    ]);
}

#[test]
fn declarations() {
    refused(&[
        ("class Open", "Open", "already declared"),
        ("class Real", "Real", "built-in"),
        ("class A { n : Integr  constraint c: n.abs() > n }", "Integr", "did you mean `Integer`?"),
        ("class A extends B  class B extends A", "A", "inherits from itself"),
        ("class A extends Order", "Order", "its states"),
        ("class A extends Shop { name : String }", "name", "already declared in `Shop`"),
        ("class A { shop : Shop }", "Shop", "association"),
        ("class A { n : Integer = 1 / 2 }", "1 / 2", "expected Integer, found Real"),
        ("class A { def a : Integer = a + 1 }", "a", "recursive"),
        ("association R { role a : Shop [2..1] role b : Shop [*] }", "role a : Shop [2..1]", "lower bound"),
        (
            "given class Kiosk extends Shop  task t() : Shop { post: result.oclIsNew() }",
            "Kiosk",
            "starts empty",
        ),
        ("artifact B { state New  New -> Paid on Visit }", "Paid", "belongs to `Order`"),
        (
            "artifact B { state New  initial -> final on Visit }",
            "initial -> final on Visit",
            "leads to a state",
        ),
        ("expect unreachable \"live:Shpo\"", "\"live:Shpo\"", "did you mean `live:Shop`?"),
    ]);
}

#[test]
fn expressions() {
    let cases = [
        ("o.totl = 1", "totl", "did you mean `total`?"),
        ("o.day = null", "day", ".oclAsType(Paid).day"),
        ("total = 1", "total", "did you mean `o.total`?"),
        ("o.shop.name = \"Spar\"", "\"Spar\"", "single quotes"),
        ("o.shop.orders.size() = 1", "size", "->size"),
        ("o.shop.orders->total = 1", "total", "follows a dot"),
        ("o.shop.orders->first() = o", "first", "needs an order"),
        ("o.shop.orders.total > 1", "o.shop.orders.total > 1", "not a single value"),
        ("o.shop = o", "o.shop = o", "cannot compare Shop with Order"),
        ("o.oclIsKindOf(Shop)", "Shop", "not in the hierarchy"),
        ("o.total@pre = 1", "o.total@pre", "only in a `post`"),
        ("small = Size::small", "small", "write `Size::small`"),
        ("Size::smal = Size::small", "smal", "did you mean `small`?"),
        ("Set{1, 'a'}->isEmpty()", "'a'", "no common type"),
        ("o.total", "o.total", "expected Boolean, found Integer"),
        ("Date('2023-02-29') = null", "Date('2023-02-29')", "no date"),
        ("Order->isEmpty()", "Order", "allInstances"),
    ];
    for (condition, place, words) in cases {
        refused(&[(&format!("possible q(o : Order): {condition}"), place, words)]);
    }
}

#[test]
fn postconditions() {
    let cases = [
        ("s.takings = s.takings + 1", "s.takings = s.takings + 1", "`takings@pre`"),
        ("s.takings = o.total and o.total = s.takings", "s.takings = o.total", "cycle"),
        ("o.oclIsTypeOf(Open) implies o.oclIsTypeOf(Paid)", "o.oclIsTypeOf(Paid)", "oclIsKindOf@pre(Open)"),
        ("s.takings = 1 / 2", "1 / 2", "found Real"),
        ("s.takings > s.takings@pre", "s.takings > s.takings@pre", "no effect writes it"),
        ("s.orders->forAll(x | x.oclIsNew())", "x.oclIsNew()", "under a `forAll`"),
    ];
    for (post, place, words) in cases {
        refused(&[(&format!("task t(s : Shop, o : Order) {{ post: {post} }}"), place, words)]);
    }
    let link = "association class L { role a : Shop [*] role b : Order [*] }";
    refused(&[(
        &format!("{link} task t(s : Shop) : L {{ post: result.oclIsNew() and result.a = s }}"),
        "result.oclIsNew()",
        "role `b`",
    )]);
}

#[test]
fn activities() {
    let cases = [
        ("start -> count(s)", "count(s)", "no outgoing edge"),
        ("start -> count -> success", "count", "with its arguments"),
        ("start -> count(s) -> sucess", "sucess", "did you mean `success`?"),
        ("start -> count(s, 1) -> success", "count", "takes 1 argument, but is given 2"),
        ("start -> count(s) -> count(s) -> success", "count", "label a new node"),
        ("start -> count(s) -> [true] success", "[true] success", "decision"),
        ("start -> s = count(s) -> success", "s", "parameter"),
        (
            "decision d  start -> d -> [else] success  d -> [else] fail",
            "[else] fail",
            "more than one `[else]`",
        ),
        ("merge m  fork f  start -> m -> f -> m  f -> success", "m", "never ends"),
        (
            "fork f  join j  start -> f -> n = count(s) -> j -> success  f -> note(s, n) -> j",
            "n",
            "before it is set",
        ),
    ];
    for (body, place, words) in cases {
        refused(&[(&format!("event E(s : Shop) {{ {body} }}"), place, words)]);
    }
    let joined = "event E(s : Shop) { fork f  join j  start -> f -> n = count(s) -> j  f -> j -> note(s, n) -> success }";
    assert_eq!(errors(&load_text(&format!("{SHOP}{joined}"))), [""; 0]);
}

#[test]
fn queries_and_formulas() {
    refused(&[
        ("possible q: on Vist", "Vist", "did you mean `Visit`?"),
        (
            "possible q(o : Order): on Visit(o.shop)",
            "o.shop",
            "a query variable, a literal, a constant or `_`",
        ),
        ("possible q: true  ltl q in Day: F finished", "q", "already declared"),
        ("ltl q in Day: F fired(opne)", "opne", "did you mean `open`?"),
        ("ltl q in Day injecting safe: G true", "safe", "no action or variable"),
        ("ltl q in Day: AG finished", "AG", "belongs to `ctl`"),
        ("ctl q in Day: AG F finished", "F", "belongs to `ltl`"),
        ("ctl q in Day: A[G finished]", "A[G finished]", "A[p U q]"),
        ("workflow W { start -> a -> [yes] stop }", "[yes]", "decision"),
    ]);
}

#[test]
fn one_run_reports_every_mistake_in_order() {
    let places = |text| {
        errors(&load_text(text))
            .iter()
            .map(|error| error[1..error.find(']').unwrap()].to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(
        places("possible q: x and y  class A { n : Nmbr  constraint c: m > 0 }"),
        ["x", "y", "Nmbr", "m"]
    );
    assert_eq!(
        places("class A { n Integer  m : Integer  k : ) }  task t( { }  class B extends 1"),
        ["Integer", ")", "{", "1"]
    );
}
