//! Tasks on an imported diagram mean what their author means, who never sees its auxiliary objects.

use crate::xmi_classes::{attribute, class, element, end, many, package};
use crate::{accepted, findings, load};

/// What does not pass in a model with one task, `t`, and its event, `T`. `live:` checks are left aside.
fn with_task(diagram: (&str, &str), parameters: &str, post: &str, rest: &str) -> Vec<String> {
    let arguments: Vec<_> = parameters.split(", ").filter_map(|one| Some(one.split_once(" :")?.0)).collect();
    let text = format!(
        "import \"{}\" task t({parameters}) {{ {post} }}
         event T({parameters}) {{ start -> t({}) -> success }} {rest}",
        diagram.0,
        arguments.join(", ")
    );
    let mut model = accepted(load(&[("m.bauml", &text), diagram], &[]));
    model.checks.retain(|check| !check.id.starts_with("live:"));
    findings(&model)
}

const NONE: [&str; 0] = [];

const NOTES: (&str, &str) = (
    "m.use",
    "model M class Note attributes tags : Set(String)  marks : Sequence(Integer)  at : Tuple(x : Integer) end",
);

#[test]
fn an_object_takes_its_collections_and_qualified_links_along() {
    let post = "pre: n.tags->notEmpty() and n.at <> null  post: Note.allInstances()->excludes(n)";
    assert_eq!(with_task(NOTES, "n : Note", post, ""), NONE);

    let bank = "model M class Bank end class Person end
        association Account between Bank[*] qualifier(number : Integer) Person[0..1] role client end";
    let post = "pre: p.bank->notEmpty()  post: Person.allInstances()->excludes(p)";
    assert_eq!(with_task(("m.use", bank), "p : Person", post, ""), NONE);
}

#[test]
fn a_task_changes_a_collection_attribute() {
    for post in [
        "pre: n.tags = null  post: n.tags->includes('a') and n.tags->includes('b')",
        "pre: n.tags = Set{'a', 'b'}  post: n.tags->excludes('a') and n.tags->size() = 1",
        "pre: n.tags = Set{'a'}  post: n.tags = Set{'b', 'c'}",
        "pre: n.tags = Set{'a'}  post: n.tags = n.tags@pre->including('b')",
        "pre: n.tags = Set{'a'}  post: n.tags = null",
        "pre: n.marks->size() = 1  post: n.marks = n.marks@pre->append(7)",
    ] {
        assert_eq!(with_task(NOTES, "n : Note", post, ""), NONE, "{post}");
    }
    let keeps = "never loses(n : Note): on T(n) where n.tags@pre->includes('b') and n.tags->excludes('b')";
    assert_eq!(with_task(NOTES, "n : Note", "post: n.tags->includes('a')", keeps), NONE);
}

#[test]
fn a_change_that_has_no_effects_is_unknown_and_not_impossible() {
    let post = "pre: a.tags->isEmpty() and b.tags->notEmpty()  post: a.tags = b.tags@pre";
    assert_eq!(with_task(NOTES, "a : Note, b : Note", post, ""), ["executable:T.t?"]);

    let counter = package(&class("Ticket", "", &attribute("next", "Integer", "isStatic='true'", "")));
    let post = "pre: Ticket.allInstances()->size() > 1  post: a.next = a.next@pre + 1";
    assert_eq!(with_task(("m.uml", &counter), "a : Ticket", post, ""), ["executable:T.t?"]);
}

#[test]
fn a_new_object_needs_its_mandatory_collection() {
    let diagram = package(&class("Shop", "", &attribute("phones", "String", "", &many(1))));
    let create = |rest| format!("post: Shop.allInstances()->exists(s | s.oclIsNew() {rest})");
    assert_eq!(with_task(("m.uml", &diagram), "", &create("and s.phones = Set{'1'}"), ""), NONE);
    assert_eq!(with_task(("m.uml", &diagram), "", &create(""), ""), ["executable:T.t?"]);
}

#[test]
fn a_task_adds_a_second_link_to_an_end_that_is_not_unique() {
    let ends = end("orders", "Order", "", &many(0)) + &end("items", "Item", "isUnique='false'", &many(0));
    let association =
        format!("<packagedElement xmi:type='uml:Association' name='Has'>{ends}</packagedElement>");
    let diagram = package(&(class("Order", "", "") + &class("Item", "", "") + &association));
    let twice = "possible twice(o : Order, i : Item): o.items->count(i) = 2";
    let post = "post: o.items = o.items@pre->including(i)";
    assert_eq!(with_task(("m.uml", &diagram), "o : Order, i : Item", post, twice), NONE);
}

#[test]
fn an_object_that_enters_a_class_leaves_its_former_ones() {
    let diagram = "model M class Vehicle end abstract class Floats end class Car < Vehicle end
        class Boat < Vehicle, Floats end class Duck < Car, Boat end";
    let with = |parameter, post, rest| with_task(("m.use", diagram), parameter, post, rest);
    assert_eq!(with("b : Boat", "pre: b.oclIsTypeOf(Boat)  post: b.oclIsKindOf(Car)", ""), NONE);
    assert_eq!(with("d : Duck", "post: d.oclIsTypeOf(Car)", ""), NONE);
    assert_eq!(
        with(
            "d : Duck",
            "post: d.oclIsKindOf(Car)",
            "never sinks(d : Duck): on T(d) where not d.oclIsKindOf(Duck)"
        ),
        NONE
    );
}

#[test]
fn a_derived_end_follows_what_it_is_derived_from() {
    let diagram = "model M class Club end class Person attributes age : Integer end
        association In between Club[*] Person[*] role members end
        association Youth between Club[*] role nursery Person[*] role juniors derived = members->select(age < 18) end";
    let post = "pre: p.age = 17 and p.nursery->notEmpty()  post: p.age = 18";
    assert_eq!(with_task(("m.use", diagram), "p : Person", post, ""), NONE);
}

#[test]
fn an_interface_neither_keeps_an_object_nor_empties_another_class() {
    let realises = "<interfaceRealization contract='Printable'/>";
    let parts = [
        element("Interface", "Printable", "", ""),
        class("Bill", "", realises),
        class("Order", "", ""),
        class("Paid", "", &format!("<generalization general='Order'/>{realises}")),
    ];
    let diagram = package(&parts.concat());
    let with = |parameter, post, rest| with_task(("m.uml", &diagram), parameter, post, rest);
    assert_eq!(with("b : Bill", "post: Bill.allInstances()->excludes(b)", ""), NONE);
    assert_eq!(with("p : Paid", "post: not p.oclIsKindOf(Paid) and p.oclIsKindOf(Order)", ""), NONE);
    let create = "post: Bill.allInstances()->exists(b | b.oclIsNew())";
    assert_eq!(with("p : Paid", create, ""), NONE);
}

#[test]
fn a_value_of_a_data_type_is_replaced_and_not_changed() {
    let money = element("DataType", "Money", "", &attribute("cents", "Integer", "", ""));
    let diagram = package(&(money + &class("Item", "", &attribute("price", "Money", "", ""))));
    let with = |post| with_task(("m.uml", &diagram), "i : Item", post, "");
    assert_eq!(
        with("post: Money.allInstances()->exists(m | m.oclIsNew() and m.cents = 5 and i.price = m)"),
        NONE
    );
    assert!(with("post: i.price.cents = 5").contains(&"executable:T.t?".into()));
}
