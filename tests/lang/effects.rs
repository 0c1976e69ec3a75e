//! What postconditions are read as, and what follows for the initial state and the checks.

use bauml_lang::load_text;
use bauml_lang::model::{Model, Slot};

use crate::{assert_only, failures, model, shown};

const GARAGE: &str = "
    class Car { a : Integer  b : Integer  ok : Boolean }
    class Van extends Car { load : Integer }
    class Bus extends Car
    class Driver
    association Drives { role van : Van [0..1]  role driver : Driver [0..1] }
    association class Ticket { role fined : Driver [*]  role bus : Bus [*] }
";

fn task(post: &str) -> String {
    format!("{GARAGE} task t(c : Car, v : Van, d : Driver) : Boolean {{ post: {post} }}")
}

fn writes(model: &Model) -> Vec<&str> {
    let name = |slot: &Slot| match *slot {
        Slot::Class(id) => Some(model[id].name.as_str()),
        Slot::Attribute(id) => Some(model[id].name.as_str()),
        Slot::Association(id) => Some(model[id].name.as_str()),
        Slot::Variable(_) => None,
    };
    model.tasks[0].writes.iter().filter_map(name).collect()
}

#[test]
fn slots_come_after_those_that_they_read() {
    assert_eq!(writes(&model(&task("c.a = c.b + 1 and c.b = c.a@pre"))), ["b", "a"]);
    assert_eq!(writes(&model(&task("let n = c.b in c.a = n and c.b = 1"))), ["b", "a"]);
    assert_eq!(writes(&model(&task("(d.van->isEmpty() implies c.ok) and v.driver = d"))), ["Drives", "ok"]);
}

#[test]
fn leaving_a_class_takes_its_attributes_and_links() {
    assert_eq!(writes(&model(&task("c.oclIsKindOf(Bus)"))), ["Van", "Bus", "load", "Drives"]);
    assert_eq!(writes(&model(&task("not c.oclIsKindOf(Bus)"))), ["Bus", "Ticket"]);
}

#[test]
fn only_what_a_task_adds_to_starts_empty() {
    let empty = |post| {
        let model = model(&task(post));
        let classes = model.classes.iter().filter(|class| class.starts_empty).map(|class| class.name.clone());
        let associations =
            model.associations.iter().filter(|one| one.starts_empty).map(|one| one.name.clone());
        classes.chain(associations).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(empty("c.oclIsKindOf(Van)"), "Van");
    assert_eq!(empty("v.oclIsKindOf(Van) and v.driver = null and d.van->excludes(v)"), "");
    assert_eq!(empty("v.driver = d"), "Drives");
    assert_eq!(empty("Van.allInstances()->exists(x | x.oclIsNew())"), "Car Van Bus");
}

#[test]
fn a_check_that_looks_like_an_effect_gets_a_warning() {
    for (post, place, fix) in [
        ("result = c.ok and c.a > 0", "c.a > 0", "result = (a and b)"),
        ("d = v.driver", "d = v.driver", "v.driver = d"),
        ("v.driver.oclIsUndefined()", "v.driver.oclIsUndefined()", "v.driver->isEmpty()"),
        ("not c.oclIsTypeOf(Van)", "not c.oclIsTypeOf(Van)", "not c.oclIsKindOf(Van)"),
        ("c.oclIsKindOf(Bus) and c.a = c.oclAsType(Van).load@pre", "c.oclAsType(Van)", "oclAsType@pre(Van)"),
        ("d.bus->includes(c)", "d.bus->includes(c)", "Ticket.allInstances()"),
    ] {
        let loaded = load_text(&task(post));
        assert_only(
            &loaded.warnings.iter().map(|warning| shown(&loaded, warning)).collect::<Vec<_>>(),
            place,
            fix,
        );
    }
}

#[test]
fn checks_have_their_ids_and_expectations() {
    let model = model(
        "artifact Gate { state Shut  state Ajar  Shut, Ajar -> final on Push  Shut -> final on Push [fail] }
         task t() {}
         event Push() { decision d  start -> once: t() -> d -> success  d -> success }
         never n: true  expect unreachable \"live:Ajar\"",
    );
    let listed = model
        .checks
        .iter()
        .map(|check| format!("{}{}", if check.expects_reachable { "" } else { "!" }, check.id));
    assert_eq!(
        listed.collect::<Vec<_>>().join(" "),
        "consistent live:Gate live:Shut !live:Ajar applicable:Push.once executable:Push.once branch:Push.d.success \
         branch:Push.d.success.2 transition:Shut.Push.final transition:Ajar.Push.final transition:Shut.Push.final.2 \
         !finishes:Shut !finishes:Ajar !query:n"
    );
}

#[test]
fn a_result_enters_its_declared_class_however_it_is_reached() {
    for post in [
        "Set{result}->forAll(z | z.oclIsKindOf(Gold))",
        "Bag{result}->any(true).oclIsKindOf(Gold)",
        "let all = Set{result} in all->forAll(z | z.oclIsTypeOf(Gold))",
    ] {
        let model = model(&format!(
            "class Guest  class Member extends Guest  class Gold extends Member
             task join(g : Guest) : Member {{ post: result = g and {post} }}"
        ));
        let entered = model.tasks[0].effects.iter().flat_map(|effect| &effect.enters);
        assert_eq!(
            entered.map(|&class| &*model[class].name).collect::<Vec<_>>(),
            ["Gold", "Member"],
            "{post}"
        );
    }
}

#[test]
fn any_new_object_may_satisfy_an_exists() {
    let with = |wanted| {
        model(&format!(
            "class Seat {{ row : Integer = 1 }}  class Box extends Seat
             task build() {{ post: Seat.allInstances()->exists(s | s.oclIsNew() and s.row > {wanted})
                             post: Box.allInstances()->exists(b | b.oclIsNew() and b.row = 9) }}
             event Build() {{ start -> build() -> success }}"
        ))
    };
    assert_eq!(failures(&with(8)), [""; 0]);
    assert!(failures(&with(9)).contains(&"executable:Build.build".to_owned()));
}

#[test]
fn strings_differ_from_the_text_of_their_escapes() {
    let model = model(
        r"class Note { a : String  constraint c: a = '\r' and Set{'\\u{d}', '\\u{d}\\', '\\u{5c}u{d}', '\\r'}->excludes(a) }",
    );
    assert_eq!(failures(&model), [""; 0]);
}
