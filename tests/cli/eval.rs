//! OCL as the interpreter evaluates it, through `bauml eval`.

use crate::sandbox::Sandbox;

#[test]
fn values_follow_the_language() {
    let sandbox = Sandbox::new();
    for (expression, value) in [
        ("null = null", "true"),
        ("null and false", "false"),
        ("null or false", "null"),
        ("false implies null", "true"),
        ("null xor true", "null"),
        ("1 / 0", "null"),
        ("1 / 0 < 1", "null"),
        ("if 1 / 0 > 0 then 1 else 2 endif", "null"),
        ("7 / 2", "3.5"),
        ("1 / 3", "1/3"),
        ("4 / 2", "2.0"),
        ("-7 div 2", "-3"),
        ("(-7).mod(2)", "-1"),
        ("9223372036854775807 + 1", "9223372036854775808"),
        ("0.1 + 0.2 = 0.3", "true"),
        ("Date('2024-02-28') + 2", "Date('2024-03-01')"),
        ("Date('2024-03-01') - Date('2023-03-01')", "366"),
        ("Set{1..0}->max()", "null"),
        ("Set{0, 1}->collect(n | 1 div n)->size()", "2"),
        ("Set{0, 1}->forAll(n | 1 / n > 0)", "false"),
        ("Set{0, 1}->reject(n | 1 / n > 0)", "Set{0}"),
        ("Set{1}->closure(n | if n < 3 then n + 1 else null endif)", "Set{1,2,3}"),
        ("Bag{1, 1, 2}->intersection(Bag{1, 1, 1})", "Bag{1,1}"),
        ("Set{1, 2, 3}->exists(a, b | a + b = 6)", "true"),
        ("'it\\'s'", "'it\\'s'"),
    ] {
        assert_eq!(sandbox.run(&["eval", expression]).says(0, &[]).out.trim_end(), value, "{expression}");
    }
}

#[test]
fn an_expression_may_name_the_objects_of_a_state() {
    let model = "class Order { def total : Real = lines.price->sum() } class Line { price : Real }
        association Has { role order : Order [0..1]  role lines : Line [*] }";
    let state = r#"{ "objects": [ { "id": "o", "classes": ["Order"] },
        { "id": "a", "classes": ["Line"], "attributes": { "price": "7/2" } },
        { "id": "b", "classes": ["Line"], "attributes": { "price": 3.5 } } ],
      "links": [ { "association": "Has", "ends": { "order": "o", "lines": "a" } },
                 { "association": "Has", "ends": { "order": "o", "lines": "b" } } ] }"#;
    let sandbox =
        Sandbox::with(&[("m.bauml", model), ("s.json", state), ("bad.json", "{\n \"objets\": [] }")]);
    let eval = |state, expression| sandbox.run(&["eval", "--model", "m.bauml", "--state", state, expression]);
    assert_eq!(eval("s.json", "o.total").out, "7.0\n");
    assert_eq!(eval("s.json", "a.order.lines->excluding(a)").out, "Set{b}\n");
    eval("bad.json", "1").says(2, &["bad.json:2:", "objets"]);
}

#[test]
fn a_faulty_or_endless_expression_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.run(&["eval", "1 + true"]).says(2, &["expression:1:"]);
    sandbox.run(&["eval", "Set{1..10000000000}->size()"]).says(2, &["too large"]);
}
