//! A rule in XMI or Complete OCL binds what it is about, or makes the checks that it could affect unknown.

use crate::xmi_classes::{attribute, beside_others, class, diagram, element, extends, package, rule};
use crate::{accepted, findings, load};

#[test]
fn a_generalisation_that_names_no_superclass_spoils_witnesses_with_its_class() {
    for edge in ["<generalization/>", "<generalization general=''/>", "<interfaceRealization/>"] {
        assert_eq!(beside_others("", edge, ""), ["live:A?", "live:Dead"], "{edge}");
    }
}

#[test]
fn an_ocl_annotation_on_a_package_is_an_invariant() {
    let with = |source: &str, value: &str| {
        let detail = format!("<details key='k' value='{value}'/>");
        beside_others(
            "",
            "",
            &format!("<eAnnotations source='http://www.eclipse.org/{source}'>{detail}</eAnnotations>"),
        )
    };
    assert_eq!(with("emf/2002/Ecore/OCL", "A.allInstances()->isEmpty()"), ["live:A", "live:Dead"]);
    assert_eq!(with("emf/2002/Ecore/OCL", "be kind"), ["consistent?", "live:A?", "live:B?", "live:Dead"]);
    assert_eq!(with("OCL/Import", "types.ecore#/"), ["live:Dead"]);
}

#[test]
fn a_contract_hides_no_invariant() {
    let with = |ocl| beside_others("", &(attribute("post", "Integer", "", "") + &rule("", ocl)), "");
    assert_eq!(with("pre: true post done: false"), ["live:Dead"]);
    assert_eq!(with("pre: true inv: false"), ["live:A?", "live:Dead"]);
    assert!(with("pre: true context B inv never: false").contains(&"live:B?".into()));
    assert_eq!(with("post < post"), ["live:A?", "live:Dead"]);
}

#[test]
fn an_include_that_is_not_read_spoils_witnesses_whatever_its_name() {
    let with = |line: &str| {
        let rules = format!("import 'm.use' {line}");
        findings(&accepted(load(&[("m.ocl", &rules), ("m.use", "model M class A end")], &[])))
    };
    for line in ["include 'more'", "include 'more.uml'", "include 'platform:/plugin/p/more.ocl'"] {
        assert_eq!(with(line), ["consistent?", "live:A?"], "{line}");
    }
    assert!(with("include 'm.use' import 'platform:/plugin/p/Ecore.ecore'").is_empty());
}

#[test]
fn a_constraint_on_a_primitive_type_concerns_only_the_classes_that_hold_its_values() {
    let types = element("PrimitiveType", "Code", "", &rule("", "false"))
        + &element("PrimitiveType", "Zip", "", &extends("Code", ""));
    for ty in ["Code", "Zip"] {
        assert_eq!(beside_others("", &attribute("c", ty, "", ""), &types), ["live:A?", "live:Dead"], "{ty}");
    }
    let unused = load(&[("m.uml", &package(&(types + &class("A", "", ""))))], &[]);
    assert!(unused.warnings[0].message.contains("binds nothing"));
    assert!(findings(&accepted(unused)).is_empty());
}

#[test]
fn a_constraint_on_several_classes_may_be_meant_for_each_that_it_fits() {
    let number = |name| attribute(name, "Integer", "", "");
    let with = |attributes, ocl| {
        let classes =
            class("A", "", &number("n")) + &class("B", "", &number("n")) + &class("C", "", &number("m"));
        findings(&diagram(&[classes, rule(attributes, ocl)]))
    };
    assert_eq!(with("constrainedElement='A B C'", "self.n < self.n"), ["live:A", "live:B?"]);
    assert_eq!(with("constrainedElement='A B C'", "context A inv: n < n"), ["live:A"]);
    assert_eq!(with("context='B' constrainedElement='A B'", "n < n"), ["live:B"]);
}
