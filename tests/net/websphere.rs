//! WebSphere Business Modeler's multiplicities, loops and repositories, and how a process may end.

use crate::patterns::{check, gateway, library, process, task};
use crate::support::{check_file, check_model, load, model, patient};

/// The node with these bounds on its pin `name`.
fn bounded(node: String, name: &str, least: u32, most: i32) -> String {
    node.replace(
        &format!("name='{name}' minimum='1'"),
        &format!("name='{name}' minimum='{least}' maximum='{most}'"),
    )
}

#[test]
fn a_pin_takes_and_gives_as_many_items_as_its_bounds_say() {
    let check = |[least, most]: [u32; 2], needed, accepted| {
        let giver = bounded(task("A", "i", "x"), "x", least, most as i32);
        check(&[giver, bounded(task("B", "x", "o"), "x", needed, accepted)], "start>A.i A.x>B.x B.o>end")
    };
    check([1, 1], 2, 2).fails(&["completes:P", "runs:P.B"]);
    check([2, 2], 2, 2).fails(&[]);
    check([2, 3], 1, -1).fails(&[]);
    check([1, 3], 2, 3).fails(&["completes:P"]);
    check([2, 2], 1, 1).fails(&["safe:P"]);
}

#[test]
fn a_process_has_filled_an_output_once_it_has_its_minimum() {
    let check = |given| {
        let giver = bounded(task("A", "i", "x"), "x", given, given as i32);
        check_file(
            "p.xml",
            &library(&bounded(process("P", "", "r", &[giver], "start>A.i A.x>.r"), "r", 2, 2)),
        )
    };
    check(2).fails(&[]);
    check(1).fails(&["completes:P", "proper:P"]);
}

#[test]
fn a_process_ends_on_an_output_pinset_that_is_related_to_its_start() {
    let inner = |name, outputs| {
        process(name, "x | y", "x @0 | y @1", &[task("T", "x | y", outputs)], ".x>T.x .y>T.y T.x>.x T.y>.y")
    };
    check_file("p.xml", &library(&inner("P", "x @0 | y @1"))).fails(&[]);
    let crossed =
        check_file("p.xml", &library(&inner("P", "x @1 | y @0"))).fails(&["completes:P", "proper:P"]);
    assert!(crossed.get("proper:P").message.contains("not the one for its input pinset"));
    let flows = "start>A.i A.x>Sub.x A.y>Sub.y Sub.x>end Sub.y>end2";
    check(&[task("A", "i", "x | y"), inner("Sub", "x @0 | y @1")], flows).fails(&[]);
    check(&[task("A", "i", "x | y"), inner("Sub", "x | y")], flows).fails(&["completes:P", "proper:P"]);
}

#[test]
fn a_stop_node_ends_the_process_on_the_pinset_that_it_names() {
    let check = |set: &str| {
        let nodes = [gateway("decision", "D", "i", "x s | y")];
        let text = process("P", "", "x | y", &nodes, "start>D.i D.x>.x D.s>stop D.y>.y");
        let tied = format!("<stopNode associatedOutputCriterion='{set}'");
        check_file("p.xml", &library(&text.replace("<stopNode", &tied)))
    };
    check("set0").fails(&[]);
    check("set1").fails(&["completes:P", "proper:P"]);
}

fn looping(tests_first: bool, body: &str) -> String {
    process("L", "i", "o", &[body.to_owned()], "start>T.i T.o>end")
        .replace("<process ", &format!("<loop isConditionTestedFirst='{tests_first}' "))
        .replace("</process>", "</loop>")
}

#[test]
fn a_loop_runs_any_number_of_rounds() {
    let queries = "import \"p.xml\"  ltl always in P: (not finished) U fired(T)
        ltl once in P: G (fired(T) implies X G not fired(T))";
    let check = |tests_first| {
        let text = library(&process(
            "P",
            "",
            "",
            &[looping(tests_first, &task("T", "i", "o"))],
            "start>L.i L.o>end",
        ));
        check_model(&model(&[("q.bauml", queries), ("p.xml", &text)]), &patient())
    };
    check(true).fails(&["query:always", "query:once"]);
    check(false).fails(&["query:once"]);
}

#[test]
fn a_local_repository_must_be_filled_before_it_is_read() {
    let stored = |node: String, side: &str| {
        let value = "<repositoryValue><localRepository name='Orders'/></repositoryValue>";
        node.replace("name='r' minimum='1'/>", &format!("name='r'>{value}</{side}>"))
    };
    let check = |tests_first, repository: &str| {
        let filling = looping(tests_first, &stored(task("T", "i", "o r"), "output"));
        check(
            &[repository.to_owned(), filling, stored(task("B", "i r", "o"), "input")],
            "start>L.i L.o>B.i B.o>end",
        )
    };
    check(false, "<localRepository name='Orders'/>").fails(&[]).get("initialised:P.Orders");
    check(true, "<localRepository name='Orders'/>").fails(&["initialised:P.Orders"]);
    check(true, "<localRepository name='Orders'><defaultValue/></localRepository>").fails(&[]);
}

#[test]
fn a_task_with_no_way_on_warns() {
    let warnings =
        load(&[("p.xml", &library(&process("P", "", "", &[task("A", "i", "")], "start>A.i")))]).warnings;
    assert_eq!(
        warnings.iter().map(|one| &one.message).collect::<Vec<_>>(),
        ["`A` has no way on, so its token ends there"]
    );
}
