//! An attribute in XMI has the type that it refers to, and not one that only looks like it.

use crate::classes::{instances, use_model};
use crate::xmi_classes::{attribute, beside_others, class, derived_as, element, end, many, rule};

#[test]
fn a_class_does_not_hide_the_primitive_type_of_its_name() {
    let empty = class("String", "", &rule("", "false"));
    let text = attribute("s", "String", "", "") + &rule("", "s = 'x'");
    assert_eq!(beside_others("", &text, &empty), ["live:Dead", "live:String"]);
    let object = "<ownedAttribute name='s' type='String'/>";
    assert_eq!(beside_others("", object, &empty), ["live:A", "live:Dead", "live:String"]);
}

#[test]
fn a_derived_natural_is_not_negative() {
    let with = |ocl, bounds: &str| {
        let derived = attribute("n", "UnlimitedNatural", "isDerived='true'", &(derived_as(ocl) + bounds));
        beside_others("", &derived, "")
    };
    assert_eq!(with("0 - 1", ""), ["live:A", "live:Dead"]);
    assert_eq!(with("Set{1, 0 - 1}", &many(0)), ["live:A", "live:Dead"]);
    assert_eq!(with("0", ""), ["live:Dead"]);
    assert_eq!(with("Set{1, 0}", &many(0)), ["live:Dead"]);
    assert_eq!(with("null", "<lowerValue/>"), ["live:Dead"]);
    assert_eq!(with("null", &many(0)), ["live:Dead"]);
    assert_eq!(with("Set{1}->any(false)", "<lowerValue/>"), ["live:Dead"]);
    let in_use = use_model("class A attributes m : Integer n : UnlimitedNatural derived = m - 1 end");
    instances(&in_use, &["A m=1", "A"], &["A m=0"]);
}

#[test]
fn a_missing_type_is_primitive_only_if_its_reference_says_so() {
    for reference in ["gone.uml#_x-long", "pathmap://SHOP/gone.uml#order_date", "gone.uml#Date"] {
        let found = beside_others("", &attribute("n", reference, "", ""), "");
        assert_eq!(found, ["live:A?", "live:Dead"], "{reference}");
    }
    for reference in [
        "pathmap://UML_LIBRARIES/JavaPrimitiveTypes.library.uml#long",
        "pathmap://UML_LIBRARIES/EcorePrimitiveTypes.library.uml#EInt",
        "http://www.eclipse.org/emf/2002/Ecore#//ELong",
        "http://schema.omg.org/spec/UML/2.1/Integer",
        "UML.xmi#Integer",
        "UML.xmi#PrimitiveTypes-Integer",
        "EAJava_int",
    ] {
        let between = attribute("n", reference, "", "") + &rule("", "0 < n and n < 1");
        assert_eq!(beside_others("", &between, ""), ["live:A", "live:Dead"], "{reference}");
    }
}

#[test]
fn a_signal_is_not_a_string() {
    let signal = element("Signal", "Alarm", "", &attribute("cause", "Dead", "", ""));
    let with = |bounds| beside_others("", &attribute("last", "Alarm", "", bounds), &signal);
    assert_eq!(with(""), ["live:A?", "live:Dead"]);
    assert_eq!(with("<lowerValue/>"), ["live:Dead"]);
    let ends = end("last", "Alarm", "", "") + &end("a", "A", "", &many(0));
    let linked = signal + &element("Association", "Raised", "", &ends);
    assert_eq!(beside_others("", "", &linked), ["live:A?", "live:Dead"]);
}
