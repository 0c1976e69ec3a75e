//! Sequences, flows, choices and loops. Each gives where control enters and leaves it, and its kind.

use bauml_lang::workflow::{Affects, ElementId, ElementKind};
use roxmltree::Node;

use super::instances::{can_meet, holds};
use super::{Reader, expression};
use crate::import::bpel::process::{ActivityId, Branch, Guard, Kind, Loop, Round, Undeclared};
use crate::import::xml::{self, child, children, flag, tag};

type Drawn = (ElementId, ElementId, Kind);

/// The branches of a `pick`, or a scope's event handlers.
pub fn events<'a>(holder: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
    holder.children().filter(|node| matches!(tag(*node), "onMessage" | "onEvent" | "onAlarm"))
}

/// Whether an event handler can fire again.
pub fn repeats(event: Node) -> bool {
    tag(event) != "onAlarm" || expression(event, "repeatEvery").is_some()
}

impl<'a> Reader<'_, 'a> {
    pub(super) fn sequence(&mut self, node: Node<'a, 'a>, held: &[Node<'a, 'a>]) -> Drawn {
        let parts: Vec<_> = held.iter().map(|&part| self.activity(part)).collect();
        for pair in parts.windows(2) {
            self.connect(self.process.activities[pair[0]].exit, self.process.activities[pair[1]].element, "");
        }
        let Some((&first, &last)) = parts.first().zip(parts.last()) else {
            self.warn(node, format!("this `{}` holds no activity", tag(node)));
            let element = self.draw(node, ElementKind::Event);
            return (element, element, Kind::Sequence(parts));
        };
        (self.process.activities[first].element, self.process.activities[last].exit, Kind::Sequence(parts))
    }

    /// Draws an activity between two nodes, and returns the flow into it.
    fn between(
        &mut self,
        from: ElementId,
        label: &str,
        body: Option<ActivityId>,
        to: ElementId,
    ) -> ElementId {
        let Some(body) = body else { return self.connect(from, to, label) };
        self.connect(self.process.activities[body].exit, to, "");
        self.connect(from, self.process.activities[body].element, label)
    }

    pub(super) fn flow(&mut self, node: Node<'a, 'a>) -> Drawn {
        let fork = self.draw(node, ElementKind::Fork);
        let links = self.declare_links(node);
        let branches: Vec<_> = self.held(node).into_iter().map(|part| self.activity(part)).collect();
        self.flows.pop();
        let join = self.draw_mark(node, ElementKind::Join, "end");
        for &branch in &branches {
            self.between(fork, "", Some(branch), join);
        }
        (fork, join, Kind::Flow { links, branches })
    }

    pub(super) fn conditional(&mut self, node: Node<'a, 'a>) -> Drawn {
        let (decision, merge) =
            (self.draw(node, ElementKind::Decision), self.draw_mark(node, ElementKind::Merge, "end"));
        let first = (tag(node) == "if").then_some(node);
        let cases = first.into_iter().chain(children(node, "elseif")).chain(children(node, "case"));
        let otherwise = child(node, "else").or(child(node, "otherwise"));
        let (mut branches, mut is_open) = (Vec::new(), true);
        for case in cases.map(|case| (Some(case), true)).chain([(otherwise, false)]) {
            let (guard, label) = match case {
                (Some(case), true) => (
                    self.guard(case, "condition"),
                    xml::tidy(&expression(case, "condition").unwrap_or_default()),
                ),
                _ => (Guard::constant(true), "else".to_owned()),
            };
            let body = case.0.map(|case| self.body(case));
            let element = self.between(decision, &label, body, merge);
            let is_possible = is_open && guard.may_be(true);
            is_open &= guard.may_be(false);
            branches.push(Branch {
                element,
                condition: guard.condition,
                reads: guard.reads,
                writes: Vec::new(),
                undeclared: Undeclared::Nothing,
                inbound: None,
                is_possible,
                repeats: false,
                is_second_instance: false,
                body,
            });
        }
        (decision, merge, Kind::Choice { branches, is_pick: false })
    }

    pub(super) fn pick(&mut self, node: Node<'a, 'a>) -> Drawn {
        let (decision, merge) =
            (self.draw(node, ElementKind::Decision), self.draw_mark(node, ElementKind::Merge, "end"));
        let branches: Vec<_> = events(node).map(|event| self.event(event)).collect();
        for branch in &branches {
            self.connect(decision, branch.element, "");
            self.between(branch.element, "", branch.body, merge);
        }
        (decision, merge, Kind::Choice { branches, is_pick: true })
    }

    pub(super) fn event(&mut self, node: Node<'a, 'a>) -> Branch {
        self.with_frame(|reader| reader.event_parts(node))
    }

    fn event_parts(&mut self, node: Node<'a, 'a>) -> Branch {
        let element = self.draw(node, ElementKind::Event);
        if let Some(operation) = xml::attribute(node, "operation") {
            self.process.diagram[element].name = xml::tidy(operation);
        }
        if tag(node) == "onEvent" {
            self.declare(node, "variable");
            for part in children(node, "fromParts").flat_map(|list| children(list, "fromPart")) {
                self.declare(part, "toVariable");
            }
        }
        let inbound = (tag(node) != "onAlarm").then(|| self.inbound(node, element));
        let (reads, writes) =
            (self.reads(node, &["for", "until", "repeatEvery"]), self.message(node, "variable", false));
        let (repeats, body) = (repeats(node), Some(self.body(node)));
        Branch {
            element,
            reads,
            writes,
            undeclared: self.written_by_extensions(node),
            inbound,
            condition: None,
            is_possible: true,
            repeats,
            is_second_instance: false,
            body,
        }
    }

    pub(super) fn repetition(&mut self, node: Node<'a, 'a>) -> Drawn {
        let element = self.draw(node, ElementKind::Decision);
        let condition = self.guard(node, "condition");
        let counting = (tag(node) == "forEach").then(|| Box::new(self.counting(node)));
        let (first, again) = match tag(node) {
            "while" => (condition.clone(), condition),
            "repeatUntil" => {
                let Guard { value, condition, reads } = condition;
                (
                    Guard::constant(true),
                    Guard {
                        value: value.map(|stops| !stops),
                        condition: condition.map(|stops| !stops),
                        reads,
                    },
                )
            }
            _ => self.bounded(node, counting.as_deref()),
        };
        let is_parallel = flag(node, "parallel") == Some(true) && again.may_be(true);
        let read = |reader: &mut Self| {
            reader.with_frame(|reader| Round {
                counter: reader.declare(node, "counterName"),
                body: reader.body(node),
            })
        };
        let (round, second) = if is_parallel {
            self.side_by_side(node, |reader| {
                reader.messages.enter_instance(node);
                let round = read(reader);
                reader.leave_frame(&[round.body]);
                round
            })
        } else if again.may_be(true) && holds(node, "compensationHandler") {
            self.twice(node, read)
        } else {
            (read(self), None)
        };
        if let Some(completion) = child(node, "completionCondition").filter(|_| is_parallel && can_meet(node))
        {
            let what = "a `completionCondition` that may cut short a branch with handlers or requests";
            self.unmodelled(completion, what.to_owned(), Affects::Everything);
        }
        self.between(element, "", Some(round.body), element);
        (element, element, Kind::Loop(Loop { first, again, round, second, is_parallel, counting }))
    }
}
