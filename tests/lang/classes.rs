//! USE files, Complete OCL and XMI class diagrams have the instances that UML gives them.

use bauml::interpret::scenario::{Link, ObjectId};
use bauml::interpret::{State, Value, violations};
use bauml_lang::model::{ClassId, Model};

use crate::{accepted, assert_only, errors, failures, load, shown};

pub fn use_model(text: &str) -> Model {
    accepted(load(&[("m.use", &format!("model M {text}"))], &[]))
}

/// Whether a state is valid. It is written as objects such as `Dog+Pet age=3`, numbered from 0, and links
/// such as `Owns 0 1`, with commas between.
fn allows(model: &Model, population: &str) -> bool {
    let mut state = State::default();
    for part in population.split(", ").filter(|part| !part.is_empty()) {
        let (head, rest) = part.split_once(' ').unwrap_or((part, ""));
        if let Some(association) = model.association_ids().find(|&id| model[id].name == head) {
            let ends = rest.split(' ').map(|end| ObjectId(end.parse().unwrap())).collect();
            state.link(Link { association, ends, object: None });
            continue;
        }
        let class = |name: &str| model.class_ids().find(|&id| model[id].name == name).unwrap();
        let classes: Vec<ClassId> = head.split('+').flat_map(|name| model.ancestors(class(name))).collect();
        let object = ObjectId(state.objects().len());
        classes.iter().for_each(|&class| state.enter(object, class));
        for (name, number) in rest.split(' ').filter_map(|setting| setting.split_once('=')) {
            let attribute = classes
                .iter()
                .flat_map(|&class| &model[class].attributes)
                .find(|&&id| model[id].name == name);
            state.set(object, *attribute.unwrap(), Value::integer(number.parse::<i64>().unwrap()));
        }
    }
    violations(model, &state).unwrap().is_empty()
}

#[track_caller]
pub fn instances(model: &Model, valid: &[&str], invalid: &[&str]) {
    valid.iter().for_each(|population| assert!(allows(model, population), "refused: {population}"));
    invalid.iter().for_each(|population| assert!(!allows(model, population), "allowed: {population}"));
}

#[test]
fn an_object_has_one_most_specific_class() {
    let model = use_model(
        "class A end class B < A end class C < A end class D < B, C end class E < B, C end class F < A end",
    );
    instances(&model, &["A", "B", "D", "E", "F"], &["B+C", "D+E", "B+F", "D+F"]);
}

#[test]
fn a_part_has_one_whole_and_is_not_its_own() {
    let model = use_model(
        "class Box end class Shelf end class Room end
         composition In between Box[0..1] role outer Box[*] role inner end
         composition On between Shelf[0..1] Box[*] end
         aggregation Holds between Room[*] role holder Shelf[*] role held end
         aggregation Hides between Shelf[*] role front Room[*] role hidden end",
    );
    instances(
        &model,
        &[
            "Box, Box, Shelf, In 0 1, On 2 0",
            "Room, Room, Shelf, Holds 0 2, Holds 1 2",
            "Room, Room, Shelf, Holds 0 2, Hides 2 1",
        ],
        &[
            "Box, In 0 0",
            "Box, Box, In 0 1, In 1 0",
            "Box, Box, Shelf, In 0 1, On 2 1",
            "Room, Shelf, Holds 0 1, Hides 1 0",
        ],
    );
}

#[test]
fn in_use_a_part_has_one_link_to_its_whole() {
    let with = |second| {
        use_model(&format!(
            "class Car end class Wheel end composition Front between Car[0..1] Wheel[*] role front end
             composition Back between Car[0..1] role body Wheel[*] role back {second} end"
        ))
    };
    let (once, twice) = ("Car, Wheel, Front 0 1", "Car, Wheel, Front 0 1, Back 0 1");
    instances(&with(""), &[once], &[twice]);
    instances(&with("subsets front"), &[once, twice], &[]);
}

#[test]
fn links_with_three_ends_subset_others() {
    let model = |narrow| {
        use_model(&format!(
            "class A end class B end class C end
             association May between A[*] B[*] C[0..1] role allowed end
             association Does between A[*] role doer B[*] role tool C[*] role done {narrow} end"
        ))
    };
    let query = "context Does inv: May.allInstances()->isEmpty()";
    let forbidden =
        |narrow| model(format!("{narrow} end {query} association X between A[*] role x B[*] role y"));
    assert_eq!(failures(&forbidden("")), [""; 0]);
    assert_eq!(failures(&forbidden("subsets allowed")), ["live:Does"]);
}

#[test]
fn use_has_naturals_and_self_at_pre() {
    let model =
        use_model("class A attributes n : UnlimitedNatural operations f() post: self@pre.n = self.n end");
    instances(&model, &["A", "A n=0"], &["A n=-1"]);
}

#[test]
fn a_bare_literal_of_two_enums_gets_a_warning() {
    let text = "model M enum Door { open, shut } enum Bill { open, paid }
        class A attributes b : Bill constraints inv: b = #paid or b = #open end";
    let loaded = load(&[("m.use", text)], &[]);
    let warnings: Vec<_> = loaded.warnings.iter().map(|warning| shown(&loaded, warning)).collect();
    assert_only(&warnings, "open", "read as `Door::open`, but may mean `Bill::open`");
}

#[test]
fn ends_subset_redefine_and_derive() {
    let classes = "class A end class B attributes n : Integer end class C < A end class D < B end";
    let with = |wide, narrow| {
        use_model(&format!(
            "{classes} association AB between A[*] B[*] {wide} end association CD between C[*] D[*] {narrow} end"
        ))
    };
    let (both, wide, narrow) = ("C, D n=1, AB 0 1, CD 0 1", "C, D n=1, AB 0 1", "C, D n=1, CD 0 1");
    instances(&with("", "subsets b"), &[both, wide], &[narrow]);
    instances(&with("union", "subsets b"), &[both], &[wide, narrow, "A, B, AB 0 1"]);
    instances(&with("", "redefines b"), &[both, "A, B, AB 0 1"], &[wide, narrow, "C, B, AB 0 1"]);
    instances(&with("", "derived = self.b->select(n > 0)"), &[both, "C, D n=0, AB 0 1"], &[wide, narrow]);
}

#[test]
fn a_multiplicity_may_have_gaps_or_be_for_each_qualifier() {
    let gaps = use_model("class A end class B end association R between A[*] B[0,2] end");
    instances(&gaps, &["A", "A, B, B, R 0 1, R 0 2"], &["A, B, R 0 1"]);

    let bank = use_model(
        "class Bank constraints inv: client[7].isDefined() end class Person end
         association Account between Bank[*] qualifier(number : Integer) Person[0..1] role client end",
    );
    let accounts = |second| {
        format!(
            "Bank, Person, Person, Account number=7, Account number={second}, Account.bank 0 3, Account.bank 0 4, Account.client 1 3, Account.client 2 4"
        )
    };
    instances(&bank, &[&accounts(8)], &[&accounts(7), "Bank"]);
}

#[test]
fn attributes_hold_objects_values_and_collections() {
    let model = use_model(
        "dataType Day operations Day(n : Integer) end
         class A attributes day : Day  marks : Set(Integer)  twice : Integer derive = 2 * day.n
         constraints inv: twice <> 4 and not marks->includes(0) end",
    );
    instances(&model, &["A", "A, Day n=1, A.day 0 1"], &["A, Day n=2, A.day 0 1", "Day n=1, Day n=1"]);
    let ids: Vec<_> = model.checks.iter().map(|check| check.id.as_str()).collect();
    assert_eq!(ids, ["consistent", "live:A"]);
}

#[test]
fn operations_may_be_recursive_and_overridden() {
    let model = use_model(
        "class A attributes n : Integer
         operations fac(k : Integer) : Integer = if k <= 1 then 1 else k * fac(k - 1) endif  wanted() : Integer = 6
         constraints inv: fac(n) = wanted() end
         class B < A operations wanted() : Integer = 24 end",
    );
    instances(&model, &["A n=3", "B n=4"], &["A n=4", "B n=3", "A"]);
    assert_eq!(model.defs.iter().map(|def| def.recursive).collect::<Vec<_>>(), [true, false, false]);
}

#[test]
fn invariants_take_each_form_of_use() {
    let with = |rule| {
        use_model(&format!(
            "enum E {{ a, b }} @Doc(text=\"x\") class A attributes n : Integer end constraints context {rule}"
        ))
    };
    instances(&with("x, y : A inv: x <> y implies x.n <> y.n"), &["A n=1, A n=2"], &["A n=1, A n=1"]);
    instances(&with("A existential inv: n = 1"), &["A n=1, A n=2"], &["", "A n=2"]);
    instances(&with("A inv: n = 1 xor #a = E::a or true"), &["A n=1", "A n=2"], &[]);
}

#[test]
fn behaviour_is_read_and_said_to_be_unchecked() {
    let text = "model M class A attributes n : Integer operations
          bump() begin if n > 0 then self.n := if true then 1 else 2 endif; end; for i in Set{1} do end end pre: n > 0
        statemachines psm P states s:initial t [n = 0] transitions s -> t { create } end end
        constraints context A::bump() post up: n = n@pre + 1";
    let loaded = load(&[("m.use", text)], &[]);
    let warnings: Vec<_> = loaded.warnings.iter().map(|warning| shown(&loaded, warning)).collect();
    assert_only(&warnings[..1], "begin", "bodies of operations are read but not checked");
    assert_only(&warnings[1..2], "pre", "(2 in this file)");
    assert_only(&warnings[2..], "P", "state machines");
}

#[test]
fn a_mistake_in_a_use_file_is_located() {
    let refusal = |text| errors(&load(&[("m.use", text)], &[]));
    assert_only(
        &refusal("model M class A attributes age : Integer constraints inv: self.aeg > 0 end"),
        "aeg",
        "`age`",
    );
    assert_only(&refusal("model M class A end association R between A[1] end"), "end", "expected");
    assert_only(&refusal("model M class A end interface I end"), "interface", "expected");
    assert_only(
        &refusal("model M -- \u{fffd}\nclass A constraints inv: '\u{fffd}' = '' end"),
        "'\u{fffd}'",
        "UTF-8",
    );
}

#[test]
fn the_verifier_finds_the_classes_that_can_have_no_instance() {
    let model = use_model(
        "class A end class B < A end class C < A end class D < B, C end
         class Part end class Car end class Boat end
         composition InCar between Car[1] Part[*] end composition InBoat between Boat[1] Part[*] end
         class Mail attributes to : Set(String) constraints inv: to->size() = 2 and to->includes('a') end
         class Spam < Mail constraints inv: to->excludes('a') end",
    );
    assert_eq!(failures(&model), ["live:Part", "live:Spam", "live:InCar", "live:InBoat"]);
}

const XMI: &str = include_str!("../fuzz/seeds/zoo.uml");

#[test]
fn xmi_gives_classes_ends_and_invariants() {
    let model = accepted(load(&[("zoo.uml", XMI)], &[]));
    let kept = |pet| format!("Keeper, {pet}, Keeper_Pet 0 1");
    instances(
        &model,
        &["Keeper", &kept("Dog age=3")],
        &["Dog age=3", &kept("Dog"), &kept("Pet age=3"), &kept("Dog age=10"), &kept("Dog age=-1")],
    );
    assert_only(&errors(&load(&[("zoo.uml", &XMI.replace("age >= 0", "agee >= 0"))], &[])), "agee", "`age`");
}

#[test]
fn complete_ocl_adds_to_the_classes_of_another_file() {
    let rules = "package zoo
        context Pet def: isOld : Boolean = age > 5
        context zoo::Keeper inv few: zoo::Pet::allInstances()->select(isOld)->size() < 2
        context Pet::feed() pre: age > 0
        endpackage";
    let model = accepted(load(
        &[("m.bauml", r#"import "zoo.uml" import "zoo.ocl""#), ("zoo.uml", XMI), ("zoo.ocl", rules)],
        &[],
    ));
    let dogs = |age| format!("Keeper, Dog age=6, Dog age={age}, Keeper_Pet 0 1, Keeper_Pet 0 2");
    instances(&model, &[&dogs(5)], &[&dogs(7)]);
}

#[test]
fn use_files_that_import_each_other_are_one_diagram() {
    let base = "model Base dataType Day attributes n : Integer end
        class A end class B < A end class C < A end class Box end
        composition In between Box[0..1] A[*] end";
    let left =
        r#"import {Day, Base#B, C} from "base.use" model Left class D < B, C attributes born : Day end"#;
    let main = r#"import * from "left.use" import A from "base.use" model Main
        class Shelf end composition On between Shelf[0..1] A[*] end"#;
    let model = accepted(load(&[("m.use", main), ("left.use", left), ("base.use", base)], &[]));
    assert_eq!(model.name.as_deref(), Some("Main"));
    instances(
        &model,
        &["D, Day n=1, D.born 0 1", "Box, A, In 0 1"],
        &["B+C", "Day n=1, Day n=1", "Box, Shelf, A, In 0 2, On 1 2"],
    );
}

#[test]
fn a_subclass_inherits_the_rule_against_cycles_of_parts() {
    let model = use_model(
        "class Item end class Crate < Item end
         composition Glued between Item[0..1] role base Item[*] role added end
         composition Packed between Crate[0..1] role crate Item[*] role content end",
    );
    assert_eq!(model.constraints.iter().filter(|rule| rule.name.ends_with("a part of itself")).count(), 1);
    instances(
        &model,
        &["Crate, Item, Packed 0 1"],
        &["Crate, Packed 0 0", "Crate, Item, Packed 0 1, Glued 1 0"],
    );
}
