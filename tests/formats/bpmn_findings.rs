//! Findings on BPMN use the picture's words, and their causes are true of it.

use bauml::net::Finding;

use crate::bpmn::*;
use crate::support::*;

fn finding(text: &str, id: &str) -> Finding {
    findings(text).into_iter().find(|finding| finding.id == id).unwrap()
}

fn cause(text: &str, id: &str) -> String {
    finding(text, id).cause.unwrap()
}

#[test]
fn an_unnamed_element_goes_by_its_kind_and_neighbours() {
    let text = process("start Order xor_0a1b2 Pay and_3c4d5 Ship end, xor_0a1b2 task_6e7f8 and_3c4d5", "");
    let stuck = finding(&text, "completes:W");
    assert_eq!(
        stuck.message,
        "it can deadlock, with tokens waiting at the parallel gateway between `Pay` and `Ship`"
    );
    assert_eq!(
        stuck.cause.unwrap(),
        "exclusive split at the exclusive gateway between `Order` and `Pay` meets parallel join at the parallel \
         gateway between `Pay` and `Ship`"
    );
    let step = &stuck.trace.unwrap().steps[2];
    assert_eq!((&*step.id, &*step.name), ("xor_0a1b2", "exclusive gateway between `Order` and `Pay`"));
    assert!(findings(&text).iter().any(|finding| finding.id == "runs:W.task_6e7f8"));
}

#[test]
fn a_warning_describes_an_unnamed_boundary_event_by_its_activity() {
    let inner = sub("Book", "start2 end2", "") + &boundary("Event_1x2y3", "Book", true, "error");
    assert!(warns(
        &process("start Book end, Event_1x2y3 end", &inner),
        "the error boundary event on `Book` never fires"
    ));
}

#[test]
fn a_split_on_a_loop_is_not_its_own_merge() {
    let text = process("start xor1 Offer and xor2 xor1, xor2 end1, and Book end2", "");
    assert_eq!(
        cause(&text, "safe:W"),
        "the parallel gateway `and` lies on a loop, and each round sends out another token"
    );
}

#[test]
fn a_task_with_two_ways_in_is_not_called_a_gateway() {
    assert_eq!(
        cause(&process("start or A C end, or B C", ""), "safe:W"),
        "inclusive split at `or` meets flows that merge unsynchronised at `C`"
    );
    assert_eq!(
        cause(&process("start or A and end, or B and", ""), "completes:W"),
        "inclusive split at `or` meets parallel join at `and`"
    );
}

#[test]
fn a_boundary_event_is_named_as_the_cause_that_it_is() {
    let late = |interrupts| boundary("late", "B", interrupts, "timer");
    assert_eq!(
        cause(&process("start and1 A and2 end, and1 B and2, late end2", &late(true)), "completes:W"),
        "the timer boundary event `late` can interrupt `B`, which leaves `and2` waiting for a token"
    );
    assert!(
        cause(&process("start B and end, late and", &late(true)), "completes:W")
            .contains("boundary event `late`")
    );
    assert_eq!(
        cause(&process("start B xor C end, late xor", &late(false)), "safe:W"),
        "the timer boundary event `late` does not interrupt `B`, and their tokens meet at `xor`"
    );
}

#[test]
fn a_reminder_that_repeats_does_not_hide_the_deadlock() {
    let reminder =
        handler(&event("startEvent", "daily", "isInterrupting='false'", "timer"), "daily Remind end2");
    assert_eq!(
        cause(&process("start xor A and end, xor B and", &reminder), "completes:W"),
        "exclusive split at `xor` meets parallel join at `and`"
    );
}

#[test]
fn a_write_after_the_subprocess_of_a_read_is_in_no_parallel_branch() {
    let nodes = sub("S", "start2 Read end2", &using("Read", "o", ""))
        + &using("Write", "", "o")
        + "<dataObject id='o'/>";
    assert_eq!(
        cause(&process("start S Write end", &nodes), "initialised:W.o"),
        "this run comes to the read without a write by `Write`"
    );
}

#[test]
fn a_signal_that_came_too_early_is_blamed_on_its_catcher() {
    let signal = |tag, id| event(tag, id, "", "signal signalRef='G'");
    let events = signal("intermediateThrowEvent", "ring") + &signal("intermediateCatchEvent", "hear");
    let scoped = "<signal id='G' xmlns:f='urn:f' f:scope='processInstance'/></definitions>";
    let text = process("start ring hear A end", &events).replace("</definitions>", scoped);
    for id in ["completes:W", "runs:W.A"] {
        assert_eq!(cause(&text, id), "what `hear` waits for never happens while it waits");
    }
}
