//! Class diagrams in XMI have the instances that UML gives them, and nothing in one is skipped in silence.

use bauml::runtime::outcome::UnknownReason;
use bauml::verify::Verdict;
use bauml_lang::model::Model;

use crate::classes::instances;
use crate::{accepted, failures, findings, load, outcomes};

const NONE: [&str; 0] = [];

pub fn package(content: &str) -> String {
    format!(
        "<uml:Model xmlns:uml='http://www.omg.org/spec/UML/20131001' xmlns:xmi='urn:xmi' name='m'>{content}</uml:Model>"
    )
}

/// Its id is its name.
pub fn element(metaclass: &str, name: &str, attributes: &str, content: &str) -> String {
    format!(
        "<packagedElement xmi:type='uml:{metaclass}' xmi:id='{name}' name='{name}' {attributes}>{content}</packagedElement>"
    )
}

pub fn class(name: &str, attributes: &str, content: &str) -> String {
    element("Class", name, attributes, content)
}

pub fn attribute(name: &str, ty: &str, attributes: &str, content: &str) -> String {
    let is_primitive = ["Integer", "String", "UnlimitedNatural"].contains(&ty);
    let ty = if is_primitive { format!("pathmap://PrimitiveTypes.uml#{ty}") } else { ty.into() };
    format!("<ownedAttribute name='{name}' type='{ty}' {attributes}>{content}</ownedAttribute>")
}

pub fn end(name: &str, ty: &str, attributes: &str, content: &str) -> String {
    format!("<ownedEnd xmi:id='{name}' name='{name}' type='{ty}' {attributes}>{content}</ownedEnd>")
}

pub fn many(lower: u32) -> String {
    format!("<lowerValue value='{lower}'/><upperValue value='*'/>")
}

pub fn extends(parent: &str, set: &str) -> String {
    format!("<generalization general='{parent}' generalizationSet='{set}'/>")
}

pub fn rule(attributes: &str, ocl: &str) -> String {
    let body = ocl.replace('<', "&lt;");
    format!("<ownedRule name='r' {attributes}><specification language='OCL' body=\"{body}\"/></ownedRule>")
}

pub fn diagram(parts: &[String]) -> Model {
    accepted(load(&[("m.uml", &package(&parts.concat()))], &[]))
}

#[test]
fn classes_of_different_generalisation_sets_share_instances() {
    let realises = "<interfaceRealization contract='Taxed'/>";
    let model = diagram(&[
        class("Car", "", ""),
        element("Interface", "Taxed", "", ""),
        class("Diesel", "", &(extends("Car", "fuel") + realises)),
        class("Electric", "", &extends("Car", "fuel")),
        class("Hybrid", "", &(extends("Diesel", "") + &extends("Electric", ""))),
        class("Taxi", "", &(extends("Car", "") + realises)),
        class("Hearse", "", &extends("Car", "")),
        element("GeneralizationSet", "fuel", "isDisjoint='true' isCovering='true'", ""),
    ]);
    instances(
        &model,
        &["Diesel", "Diesel+Taxi", "Electric+Hearse"],
        &["Taxi", "Diesel+Electric", "Hybrid", "Electric+Taxi+Hearse"],
    );
}

#[test]
fn a_constraint_binds_the_class_that_it_names_wherever_it_is_owned() {
    let with = |outside: String, inside: String| {
        let number = attribute("n", "Integer", "xmi:id='n'", "");
        diagram(&[class("A", "", &number), class("B", "", &(extends("A", "") + &inside)), outside])
    };
    let about_b = [
        with(rule("constrainedElement='A'", "context B inv: n > 0"), String::new()),
        with(
            element("Component", "Shop", "", &rule("", "package m context m::B inv: n > 0 endpackage")),
            String::new(),
        ),
        with(rule("context='B'", "inv big: n > 0 inv: true"), String::new()),
        with(rule("", "B.allInstances()->forAll(n > 0)"), String::new()),
    ];
    about_b.iter().for_each(|model| instances(model, &["A n=0", "B n=1"], &["B n=0"]));
    let about_a = [
        with(String::new(), rule("", "context A inv: n > 0")),
        with(rule("constrainedElement='n'", "n > 0"), String::new()),
    ];
    about_a.iter().for_each(|model| instances(model, &["A n=1"], &["A n=0"]));
}

#[test]
fn a_qualified_name_picks_its_package() {
    let item = |id: &str, rules: &str| {
        let number = attribute("n", "Integer", "", "");
        format!(
            "<packagedElement xmi:type='uml:Class' xmi:id='{id}' name='Item'>{number}{rules}</packagedElement>"
        )
    };
    let one_each = rule("", "Item.allInstances()->size() = m::sales::Item.allInstances()->size()");
    let text = package(
        &(element("Package", "sales", "", &item("a", ""))
            + &element("Package", "stock", "", &item("b", &one_each))),
    );
    let rules =
        "import 'm.uml' package sales context Item inv: n > 0 context stock::Item inv: n < 0 endpackage";
    let model = accepted(load(&[("m.ocl", rules), ("m.uml", &text)], &[]));
    instances(
        &model,
        &["sales::Item n=1", "sales::Item n=1, stock::Item n=-1"],
        &["sales::Item n=-1", "stock::Item n=-1", "sales::Item n=1, stock::Item n=1"],
    );
}

#[test]
fn a_reference_is_followed_into_a_file_that_is_there() {
    let orders = package(&class("Order", "", &attribute("buyer", "../crm/all%20people.uml#Person", "", "")));
    let staff = "<generalization><general href='../shop/orders.uml#Order'/></generalization>";
    let people = package(&(class("Person", "", &rule("", "false")) + &class("Rush", "", staff)));
    let both = accepted(load(&[("shop/orders.uml", &orders), ("crm/all people.uml", &people)], &[]));
    assert_eq!(failures(&both), ["live:Order", "live:Person", "live:Rush"]);

    let alone = accepted(load(
        &[("crm/people.uml", &people.replace(staff, &(rule("", "buyer <> null") + staff)))],
        &[],
    ));
    assert_eq!(findings(&alone), ["live:Person", "live:Rush?"]);
    let Verdict::Unknown(doubt) = outcomes(&alone).pop().unwrap().verdict else { panic!() };
    assert_eq!(
        doubt.reason,
        UnknownReason::Unmodelled("the missing superclass `../shop/orders.uml#Order`".into())
    );
}

#[test]
fn an_end_that_is_not_unique_holds_an_object_twice() {
    let with = |unique| {
        let ends = end("songs", "Song", unique, &many(2)) + &end("lists", "List", "", &many(0));
        let one_song = rule("", "Song.allInstances()->size() = 1");
        diagram(&[
            class("List", "", &one_song),
            class("Song", "", ""),
            element("Association", "Has", "", &ends),
        ])
    };
    assert_eq!(failures(&with("isUnique='false'")), NONE);
    assert_eq!(failures(&with("")), ["live:List", "live:Has"]);
}

#[test]
fn properties_identify_are_static_or_are_natural() {
    let number = |name, flags| attribute(name, "Integer", flags, "");
    let model = diagram(&[
        class("A", "", &(number("id", "isID='true'") + &number("rate", "isStatic='true'"))),
        class("B", "", &(extends("A", "") + &number("part", "isID='true'"))),
        class("C", "", &attribute("n", "UnlimitedNatural", "isID='true'", "")),
    ]);
    instances(
        &model,
        &["A id=1 rate=2, A id=2 rate=2", "B id=1 part=1 rate=0, B id=1 part=2 rate=0", "C n=0, C n=1"],
        &[
            "A id=1 rate=2, A id=1 rate=2",
            "A id=1 rate=2, B id=2 part=1 rate=3",
            "B id=1 part=1 rate=0, B id=1 part=1 rate=0",
            "C n=-1",
            "C n=1, C n=1",
        ],
    );
}

#[test]
fn a_property_may_be_qualified_by_its_class_or_be_called_package() {
    let numbers =
        attribute("limit", "Integer", "isStatic='true'", "") + &attribute("package", "Integer", "", "");
    let model = diagram(&[class("A", "", &(numbers + &rule("", "A::limit > package and true")))]);
    instances(&model, &["A limit=2 package=1"], &["A limit=1 package=1"]);
}

#[test]
fn a_redefining_attribute_is_the_one_that_it_redefines() {
    let with = |redefining: String, name| {
        let optional = attribute("size", "Integer", "xmi:id='size'", "<lowerValue/>");
        let small = rule("", &format!("{name} = null or {name} < 3"));
        let base = class("A", "", &(optional + &rule("", "size = null or size > 5")));
        failures(&diagram(&[base, class("B", "", &(extends("A", "") + &redefining + &small))]))
    };
    assert_eq!(with(attribute("size", "Integer", "", ""), "size"), ["live:B"]);
    assert_eq!(with(attribute("width", "Integer", "redefinedProperty='size'", ""), "width"), ["live:B"]);
    assert_eq!(with(attribute("width", "Integer", "subsettedProperty='size'", ""), "width"), ["live:B"]);
    assert_eq!(with(attribute("width", "Integer", "", ""), "width"), NONE);
}

#[test]
fn an_attribute_can_be_a_composition() {
    let parts = |name| attribute(name, "Box", "aggregation='composite'", &many(0));
    let model = diagram(&[class("Box", "", &(parts("inner") + &parts("spare")))]);
    instances(
        &model,
        &["Box, Box, Box.inner 0 1, Box.spare 0 1"],
        &["Box, Box.inner 0 0", "Box, Box, Box, Box.inner 0 2, Box.spare 1 2"],
    );
}

#[test]
fn an_object_of_two_overlapping_classes_is_no_part_of_itself() {
    let parts = attribute("load", "Cargo", "aggregation='composite'", &many(0));
    let model = diagram(&[
        class("Thing", "", ""),
        class("Truck", "", &(extends("Thing", "role") + &parts)),
        class("Cargo", "", &extends("Thing", "role")),
        element("GeneralizationSet", "role", "isDisjoint='false'", ""),
    ]);
    instances(
        &model,
        &["Truck, Truck+Cargo, Truck.load 0 1"],
        &["Truck+Cargo, Truck.load 0 0", "Truck+Cargo, Truck+Cargo, Truck.load 0 1, Truck.load 1 0"],
    );
}

#[test]
fn an_interface_has_the_instances_of_what_realises_it() {
    let with = |realisation: &str| {
        package(
            &[
                element("Interface", "Store", "", ""),
                class("Disk", "", &rule("", "false")),
                class("App", "", &attribute("store", "Store", "", "")),
                realisation.into(),
            ]
            .concat(),
        )
    };
    let realised = with(&element("Realization", "r", "client='Disk' supplier='Store'", ""));
    assert_eq!(failures(&accepted(load(&[("m.uml", &realised)], &[]))), ["live:Disk", "live:App"]);

    let open = load(&[("m.uml", &with(""))], &[]);
    assert!(open.warnings[0].message.contains("`Store` is abstract, and no class of the model extends it"));
    assert_eq!(failures(&accepted(open)), ["live:Disk"]);
    let closed = "import \"m.uml\" class Tape extends Store { constraint never: false }";
    let closed = accepted(load(&[("m.bauml", closed), ("m.uml", &with(""))], &[]));
    assert_eq!(failures(&closed), ["live:Disk", "live:App", "live:Tape"]);
}

#[test]
fn an_empty_enumeration_has_no_value() {
    let with = |bounds| {
        diagram(&[element("Enumeration", "E", "", ""), class("A", "", &attribute("e", "E", "", bounds))])
    };
    assert_eq!(failures(&with("")), ["live:A"]);
    assert_eq!(failures(&with("<lowerValue/>")), NONE);
}

/// `A` has what is given, `B` has nothing to do with it, and `Dead` can have no instance.
pub fn beside_others(attributes: &str, content: &str, outside: &str) -> Vec<String> {
    let dead = class("Dead", "", &rule("", "false"));
    findings(&diagram(&[class("A", attributes, content), class("B", "", ""), dead, outside.into()]))
}

#[test]
fn an_unknown_element_or_value_spoils_each_verdict_that_it_could_change() {
    let notes = "<ownedComment body='x'/><xmi:Extension><anything/></xmi:Extension>";
    assert_eq!(beside_others("visibility='public'", notes, &element("Actor", "User", "", "")), ["live:Dead"]);
    let guard = "<guard xmi:type='uml:Constraint'><specification body='ready'/></guard>";
    assert_eq!(beside_others("", "", &format!("<transition>{guard}</transition>")), ["live:Dead"]);
    let on_a = ["live:A?", "live:Dead?"];
    assert_eq!(beside_others("", "<ownedGadget/>", ""), on_a);
    assert_eq!(beside_others("isAbstract='maybe'", "", ""), on_a);
    assert_eq!(beside_others("", &attribute("n", "Integer", "aggregation='glued'", ""), ""), on_a);
    assert_eq!(beside_others("", &attribute("n", "Integer", "", "<range/>"), ""), on_a);
    assert_eq!(
        beside_others("", "", &element("Gadget", "G", "", "")),
        ["consistent?", "live:A?", "live:B?", "live:Dead?"]
    );
}

#[test]
fn a_rule_that_cannot_be_read_spoils_only_witnesses_with_its_class() {
    let prose = "<ownedRule name='kind'><specification language='English' body='Be kind.'/></ownedRule>";
    let unlabelled = "<ownedRule><specification body='kindness'/></ownedRule>";
    let without_body = "<ownedOperation name='isKind'/>".to_owned() + &rule("", "self.isKind()");
    let symbolic = attribute("n", "Integer", "", "<upperValue value='limit'/>");
    let computed = attribute("n", "Integer", "", "<upperValue xmi:type='uml:Expression'/>");
    for content in [prose, &computed, unlabelled, &rule("", "must be kind"), &without_body, &symbolic] {
        assert_eq!(beside_others("", content, ""), ["live:A?", "live:Dead"], "{content}");
    }
    let ends = end("a", "A", "aggregation='composite'", &many(0))
        + &end("b", "B", "", &many(0))
        + &end("c", "B", "", &many(0));
    assert_eq!(
        beside_others("", "", &element("Association", "Three", "", &ends)),
        ["live:Dead", "live:Three?"]
    );
}

#[test]
fn a_rule_between_associations_is_about_all_their_classes() {
    let ends = end("a", "A", "", &many(0)) + &end("b", "B", "", &many(0));
    let either = "<ownedRule constrainedElement='R'><specification body='exclusive'/></ownedRule>";
    let found = beside_others("", "", &(element("Association", "R", "", &ends) + either));
    assert_eq!(found, ["live:A?", "live:B?", "live:Dead", "live:R?"]);
}

#[test]
fn a_missing_ocl_file_spoils_witnesses() {
    let rules = "import 'm.uml' include 'more.ocl'";
    let model = accepted(load(&[("m.ocl", rules), ("m.uml", &package(&class("A", "", "")))], &[]));
    assert_eq!(findings(&model), ["consistent?", "live:A?"]);
}

#[test]
fn a_derivation_is_converted_to_its_property() {
    let ends = end("a", "A", "", &many(0)) + &end("bs", "B", "", &many(0));
    let parts = class("A", "", &attribute("sizes", "Integer", "", &many(1)))
        + &class("B", "", &attribute("n", "Integer", "", ""));
    let text = package(&(parts + &element("Association", "R", "", &ends)));
    let rules = "import 'm.uml' context A::sizes : Set(Integer) derive: bs.n";
    assert_eq!(failures(&accepted(load(&[("m.ocl", rules), ("m.uml", &text)], &[]))), NONE);
}

#[test]
fn an_invariant_counts_whatever_other_diagram_holds_it() {
    let (plain, no_instance) = (class("A", "", ""), "A.allInstances()->isEmpty()");
    let operation = format!("<ownedOperation name='f'>{}</ownedOperation>", rule("", "context A inv: false"));
    for parts in [
        element("Collaboration", "Sale", "", &class("A", "", &rule("", "false"))),
        element("Component", "Shop", "", &(plain.clone() + &rule("", no_instance))),
        element("UseCase", "Buy", "", &rule("constrainedElement='A'", "false")) + &plain,
        element("Dependency", "d", "", "") + &rule("constrainedElement='d'", no_instance) + &plain,
        class("A", "", &operation),
    ] {
        assert_eq!(failures(&diagram(std::slice::from_ref(&parts))), ["live:A"], "{parts}");
    }
    let operation = class("A", "", "<ownedOperation xmi:id='f' name='f'/>");
    assert_eq!(failures(&diagram(&[operation, rule("constrainedElement='f'", no_instance)])), NONE);
}

#[test]
fn nothing_is_skipped_inside_a_constraint_or_a_bound() {
    for content in [
        "<ownedRule href='gone.uml#r'/>".into(),
        "<ownedAttribute href='gone.uml#a'/>".into(),
        rule("xmi:type='uml:Wish'", "true"),
        rule("", "true").replace("<specification", "<unless/><specification"),
        "<ownedRule><specification language='OCL'><body>true</body><body>false</body></specification></ownedRule>".into(),
        attribute("n", "Integer", "", "<lowerValue xmi:type='uml:Guess' value='1'/>"),
        attribute("n", "Integer", "", "<lowerValue value='1'><times/></lowerValue>"),
    ] {
        assert!(findings(&diagram(&[class("A", "", &content)])).contains(&"live:A?".into()), "{content}");
    }
    let two_of_one = attribute("n", "Integer", "", "<lowerValue value='2'/>");
    assert_eq!(failures(&diagram(&[class("A", "", &two_of_one)])), ["live:A"]);
}

#[test]
fn an_end_subsets_the_end_that_it_refers_to_and_not_its_namesakes() {
    let link = |name: &str, attributes: &str, bounds: &str| {
        let far = format!("<ownedEnd xmi:id='{name}.to' type='B' {attributes}>{bounds}</ownedEnd>");
        element("Association", name, "", &(end(&format!("from{name}"), "A", "", &many(0)) + &far))
    };
    let with = |wider: &str| {
        failures(&diagram(&[
            class("A", "", "") + &class("B", "", ""),
            link("Never", "", "<lowerValue value='0'/><upperValue value='0'/>"),
            link("Any", "", &many(0)),
            link("Some", &format!("subsettedProperty='{wider}.to'"), &many(1)),
        ]))
    };
    assert_eq!(with("Any"), ["live:Never"]);
    assert!(with("Never").contains(&"live:A".into()));
}

pub fn derived_as(ocl: &str) -> String {
    format!("<defaultValue xmi:type='uml:OpaqueExpression' language='OCL' body='{ocl}'/>")
}

#[test]
fn a_union_holds_what_a_derived_property_puts_into_it() {
    let with = |invariant| {
        let content = attribute("all", "B", "xmi:id='all' isDerivedUnion='true'", &many(1))
            + &attribute("first", "B", "", "")
            + &attribute("main", "B", "isDerived='true' subsettedProperty='all'", &derived_as("first"))
            + &rule("", invariant);
        failures(&diagram(&[class("A", "", &content), class("B", "", "")]))
    };
    assert_eq!(with("true"), NONE);
    assert_eq!(with("all->size() = 2"), ["live:A"]);
}

#[test]
fn a_renamed_redefinition_replaces_the_derivation() {
    let fee = attribute("fee", "Integer", "xmi:id='fee' isDerived='true'", &derived_as("1"));
    let toll = attribute("toll", "Integer", "redefinedProperty='fee' isDerived='true'", &derived_as("2"));
    let below = class("B", "", &(extends("A", "") + &toll));
    assert_eq!(failures(&diagram(&[class("A", "", &(fee + &rule("", "fee = 2"))), below])), NONE);
}

#[test]
fn a_subclass_overrides_a_derive() {
    let fee = attribute("fee", "Integer", "isDerived='true'", "");
    let text = package(&(class("A", "", &fee) + &class("B", "", &extends("A", ""))));
    let rules = "import 'm.uml' context A::fee : Integer derive: 1 context B::fee : Integer derive: 2";
    let model = accepted(load(&[("m.ocl", rules), ("m.uml", &text)], &[]));
    instances(&model, &["A fee=1", "B fee=2"], &["A fee=2", "B fee=1"]);
}

#[test]
fn a_subclass_elsewhere_may_fill_a_union() {
    let parts = attribute("parts", "B", "isDerivedUnion='true'", &many(1));
    let with = |flags| failures(&diagram(&[class("A", flags, &parts), class("B", "", "")]));
    assert_eq!(with("isAbstract='true'"), NONE);
    assert_eq!(with(""), ["live:A"]);
}

#[test]
fn an_end_that_no_association_lists_is_not_a_plain_attribute() {
    for tie in ["association='Has'", "opposite='back'"] {
        let model = diagram(&[
            class("A", "", &attribute("b", "B", tie, "")),
            class("B", "", &attribute("a", "A", "xmi:id='back'", &many(0))),
            element("Association", "Has", "", ""),
        ]);
        assert_eq!(findings(&model), ["live:A?"], "{tie}");
    }
}
