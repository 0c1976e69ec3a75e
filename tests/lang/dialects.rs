//! Undefined values mean in USE what they do there, and in XMI and Complete OCL what the standard says.

use bauml::interpret::scenario::ObjectId;
use bauml::interpret::{State, Value, evaluate};
use bauml_lang::model::Model;

use crate::{accepted, errors, failures, load};

/// A person has no boss, no team, no age and no tags.
const DIAGRAM: &str = "model M class Person attributes age : Integer  tags : Set(String) end
    class Robot < Person end class Team end
    association Leads between Person[0..1] role boss Person[*] role staff end
    association In between Team[0..1] role team Person[*] role members end
    context Person inv alone: boss = null and team = null and age = null and tags = null and oclIsTypeOf(Person)";

fn in_use(invariant: &str) -> Model {
    accepted(load(&[("m.use", &format!("{DIAGRAM} context Person inv tested: {invariant}"))], &[]))
}

fn in_ocl(invariant: &str) -> Model {
    let rules = format!(
        "import 'm.use' context Person def: chief : Person = boss  def: grandChief : Person = boss.boss
         inv tested: {invariant}"
    );
    accepted(load(&[("m.ocl", &rules), ("m.use", DIAGRAM)], &[]))
}

/// Whether the invariant holds of a lone person. The interpreter and the solver must agree.
fn holds(model: &Model) -> bool {
    let rule = model.constraints.iter().find(|rule| rule.name == "tested").unwrap();
    let ((class, this), person, mut state) = (rule.context.unwrap(), ObjectId(0), State::default());
    state.enter(person, class);
    let holds = evaluate(model, &state, &[(this, Value::Object(person))], &rule.body).unwrap().is_true();
    let checks = model.checks.iter().filter(|check| check.id == "live:Person").cloned().collect();
    assert_eq!(failures(&Model { checks, ..model.clone() }).is_empty(), holds);
    holds
}

/// Each expression with its truth, or `None` if it is neither true nor false.
#[track_caller]
fn assert_truths(read: fn(&str) -> Model, cases: &[(&str, Option<bool>)]) {
    for &(text, truth) in cases {
        let found = [text.to_owned(), format!("not ({text})")].map(|invariant| holds(&read(&invariant)));
        assert_eq!(found, [truth == Some(true), truth == Some(false)], "{text}");
    }
}

#[test]
fn use_tests_the_class_of_an_undefined_value() {
    assert_truths(
        in_use,
        &[
            ("boss.oclIsTypeOf(Robot)", Some(false)),
            ("boss.oclIsKindOf(Robot)", Some(true)),
            ("Set{boss}->selectByKind(Person)->isEmpty()", Some(true)),
            ("boss.age <> 5", Some(true)),
        ],
    );
}

#[test]
fn in_use_a_collection_reached_through_an_undefined_value_is_undefined() {
    assert_truths(
        in_use,
        &[
            ("team.members->isEmpty()", None),
            ("team.members->select(age > 3)->collect(age)->sum() = 0", Some(false)),
            ("team.members->isUndefined() and team.members = null", Some(true)),
            ("team.members->exists(true)", None),
            ("team.members->excludes(self)", Some(false)),
            ("team.members->count(self) = 0", Some(true)),
            ("Set{self}->includesAll(team.members)", None),
            ("tags->size() >= 0", None),
            ("Set{team}.members->size() = 1", Some(true)),
            ("boss.team->isEmpty()", Some(true)),
            ("let all = team.members in all->forAll(false)", None),
        ],
    );
}

#[test]
fn in_standard_ocl_a_property_of_null_is_invalid() {
    assert_truths(
        in_ocl,
        &[
            ("boss = null and age <> 5", Some(true)),
            ("boss.age <> 5", None),
            ("boss.boss = null", None),
            ("age + 1 = null", None),
            ("1 / 0 <> 2", None),
            ("boss <> null implies boss.age = 5", Some(true)),
            ("boss.age = 5 and false", Some(false)),
            ("boss->isEmpty()", Some(true)),
            ("boss.boss->isEmpty()", None),
            ("team.members->forAll(false)", None),
            ("Set{boss.age}->size() = 1", None),
            ("self.oclAsType(Robot) = null", None),
            ("Set{1}->flatten() = Set{Set{Set{1}}}->flatten()", Some(true)),
        ],
    );
}

#[test]
fn invalid_passes_through_variables_definitions_and_iterators() {
    assert_truths(
        in_ocl,
        &[
            ("boss.oclIsInvalid()", Some(false)),
            ("boss.age.oclIsInvalid() and invalid.oclIsInvalid() and invalid.oclIsUndefined()", Some(true)),
            ("let b = boss in b = null", Some(true)),
            ("let b = boss.boss in b = null", None),
            ("chief = null", Some(true)),
            ("grandChief = null", None),
            ("(if age > 1 then 1 else 2 endif) = null", None),
            ("Set{self}->forAll(p | p.boss.age > 1)", None),
            ("Set{1, 2}->forAll(n | n = 1 and age > n)", Some(false)),
            ("Set{self}->exists(p | p.age > 1) = false", None),
            ("Set{self}->select(p | p.age > 1)->isEmpty()", None),
            ("Set{self}->collect(age)->size() = 1", Some(true)),
            ("Set{self}->collect(boss.age)->size() = 1", None),
            ("staff->any(true) = null", None),
        ],
    );
}

#[test]
fn a_query_on_an_imported_diagram_keeps_the_rules_of_a_model() {
    let query = "possible q(p : Person): p.boss.age <> 5 and p.team.members->isEmpty()".to_owned();
    let model = accepted(load(&[("m.use", DIAGRAM)], &[query]));
    assert!(!failures(&model).contains(&"query:q".to_owned()));
}

#[test]
fn an_expression_that_would_grow_without_bound_is_refused() {
    let nested = (0..40).fold("age > 1".to_owned(), |inner, _| format!("staff->forAll({inner}) = true"));
    let rules = format!("import 'm.use' context Person inv: {nested}");
    let refusals = errors(&load(&[("m.ocl", &rules), ("m.use", DIAGRAM)], &[]));
    assert!(refusals[0].contains("nests too many iterators"), "{refusals:?}");
}
