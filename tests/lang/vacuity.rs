//! A pass that means nothing gets a warning at the part that never matters, and a sound pass gets none.

use bauml::verify::{VacuityCause, Verdict, Warning};
use bauml_lang::load_text;

use crate::{assert_only, errors, model, outcomes, shown};

const DESK: &str = "
    artifact Ticket {
      level : Integer
      bonus : Integer [0..1]
      mark  : Integer [0..1]
      constraint low: level <= 3
      def isFair : Boolean = level > 9 implies mark > 0
      state New  state Done  state Lost
      initial -> New on Raise  New -> Done on Solve  Lost -> Done on Find
    }
    class Note
    association Has { role ticket : Ticket [0..1]  role notes : Note [*] }
    initially Note.allInstances()->isEmpty()
    event Raise(n : Integer) : Ticket { post: result.level = n }
    event Solve(t : Ticket) { post: t.mark = 1 }
    event Find(t : Ticket)
";

/// The cause of each passing query's warning, with the text that it points at.
fn warnings(queries: &[&str]) -> Vec<Option<(VacuityCause, String)>> {
    let text = DESK.to_owned() + &queries.join("\n");
    let mut model = model(&text);
    model.checks.retain(|check| check.id.starts_with("query:"));
    let warning = |outcome: bauml::verify::Outcome| {
        assert_eq!(outcome.status(), bauml::Status::Pass, "{}", outcome.check.id);
        let Warning::Vacuous(vacuity) = outcome.warning? else { return None };
        Some((vacuity.cause, text[vacuity.span.start..vacuity.span.end].to_owned()))
    };
    outcomes(&model).into_iter().map(warning).collect()
}

#[test]
fn each_kind_of_vacuity_is_found_at_its_place() {
    use VacuityCause::*;
    let cases = [
        ("always a(t : Lost): t.level = 77", Variables, "t.level = 77"),
        ("never b(t : Ticket): on Find(t) where t.level = 1", Event, "on Find(t) where t.level = 1"),
        ("never c(t : Ticket): on Find(t) then on Solve(t)", Step(1), "on Find(t)"),
        ("never d(t : Ticket): on Solve(t) then t.level > 3 then on Raise", Step(2), "t.level > 3"),
        (
            "never e(t : Ticket): on Solve(t) then on Solve(t) then on Raise",
            Beginning(2),
            "on Solve(t) then on Solve(t)",
        ),
        ("never f(t : Ticket): on Solve(t) then on Solve(t), Find(t)", Alternative, "Find(t)"),
        ("always g(t : Ticket): t.level > 3 implies false", Antecedent("t.level > 3".into()), "t.level > 3"),
        (
            "possible h(t : Ticket): t.level = 4 implies false",
            Antecedent("t.level = 4".into()),
            "t.level = 4",
        ),
        ("always i(t : Ticket): t.isFair", Antecedent("self.level > 9".into()), "level > 9"),
        (
            "always j: Ticket.allInstances()->forAll(t | t.level > 5 implies false)",
            Antecedent("t.level > 5".into()),
            "t.level > 5",
        ),
        ("always k(t : Ticket): t.notes->forAll(n | false)", Range("t.notes".into()), "t.notes"),
        (
            "never l(t : Ticket): t.level + t.bonus > 0",
            Null("t.level + t.bonus > 0".into()),
            "t.level + t.bonus > 0",
        ),
        ("never m(t : Ticket): t.bonus = t.level", Null("t.bonus".into()), "t.bonus"),
        ("never n(t : Ticket): t.oclIsTypeOf(New) and t.mark > 0", Null("t.mark > 0".into()), "t.mark > 0"),
    ];
    let found = warnings(&cases.each_ref().map(|(query, ..)| *query));
    for ((query, cause, place), found) in cases.into_iter().zip(found) {
        assert_eq!(found, Some((cause, place.to_owned())), "{query}");
    }
}

#[test]
fn a_pass_that_says_something_has_no_warning() {
    let queries = [
        "always a(t : Ticket): t.oclIsTypeOf(Done) implies t.mark > 0",
        "never b(t : Ticket): on Solve(t) then on Solve(t)",
        "never c: on Find",
        "always d(t : Ticket): t.bonus = null",
        "never e(t : Ticket): t.mark < 0",
        "never f(t : Ticket): t.level > 3 and t.mark > 0",
        "never g(t : Ticket): on any where t.level > t.level@pre",
    ];
    assert_eq!(warnings(&queries), [const { None }; 7]);
}

#[test]
fn a_step_that_its_variables_type_rules_out_is_reported() {
    let load = |query: &str| load_text(&format!("{DESK}{query}"));
    for (query, place) in [
        ("never q(t : Done): on Solve(t) then t.oclIsTypeOf(New) and t.level > 0", "t.oclIsTypeOf(New)"),
        ("possible q(t : Done): t.oclAsType(New).level > 0", "t.oclAsType(New)"),
    ] {
        assert_only(&errors(&load(query)), place, "declare `t : Ticket`");
    }
    for query in [
        "never q(t : Done): on Solve(t) then not t.oclIsTypeOf(Done)",
        "always q(t : Done): t.oclIsTypeOf(Done)",
    ] {
        let loaded = load(query);
        let found: Vec<_> = loaded.warnings.iter().map(|warning| shown(&loaded, warning)).collect();
        assert_only(&found, "t.oclIsTypeOf(Done)", "declare `t : Ticket`");
    }
    for query in [
        "never q(t : Done): on Solve(t) where t.oclIsTypeOf(New)",
        "never q(t : Done): t.oclIsTypeOf(New) or t.level > 5",
    ] {
        let loaded = load(query);
        assert_eq!((loaded.errors, loaded.warnings), (vec![], vec![]), "{query}");
    }
}

#[test]
fn an_unused_parameter_beside_an_unset_attribute_is_a_forgotten_assignment() {
    let found = |events: &str| {
        let loaded =
            load_text(&format!("class Box {{ label : String  size : Integer }}  class Clerk  {events}"));
        assert_eq!(loaded.errors, []);
        loaded.warnings.iter().map(|warning| shown(&loaded, warning)).collect::<Vec<_>>()
    };
    assert_only(&found("event Pack(n : Integer) : Box"), "n", "`result.size = n`");
    assert_only(&found("event Pack(size : Integer) : Box { pre: size > 0 }"), "size", "`result.size = size`");
    let make = "task make() : Box { post: result.oclIsNew() and result.label = '' }";
    assert_only(
        &found(&format!("{make} event Pack(n : Integer) {{ start -> make() -> success }}")),
        "n",
        "`size`",
    );
    for sound in [
        "event Pack(c : Clerk) : Box",
        "event Pack(n : Integer) : Box { post: result.size > n }",
        "event Pack(n : Integer) : Box { post: result.size = 1 and result.label = '' }",
        &format!(
            "{make} task fill(b : Box) {{ post: b.size = 1 }} event Pack(n : Integer) {{ start -> b = make() -> fill(b) -> success }}"
        ),
    ] {
        assert_eq!(found(sound), [""; 0], "{sound}");
    }
}

#[test]
fn the_proof_of_a_dead_state_points_at_the_task_that_forgets_to_move_there() {
    let text = "
        artifact Door { used : Boolean = false  state Shut  state Ajar  initial -> Shut on Hang  Shut -> Ajar on Push }
        task shove(d : Door) { post: d.used }  task ring() {}
        event Hang() : Door
        event Push(d : Door) { start -> ring() -> shove(d) -> success }";
    let outcome = outcomes(&model(text)).into_iter().find(|outcome| outcome.check.id == "live:Ajar").unwrap();
    let Verdict::Unreachable(proof) = outcome.verdict else { panic!("{outcome:?}") };
    let places: Vec<_> =
        proof.because.iter().map(|reason| &text[reason.span.start..reason.span.end]).collect();
    assert_eq!(places, ["Shut -> Ajar on Push", "shove"]);
    assert_eq!(proof.because[1].what, "`shove` does not move the `Door` to `Ajar`");
}
