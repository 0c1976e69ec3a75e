//! The bounds of a `forEach`, and its completion condition.

use bauml_lang::workflow::{Affects, Expression, Operator, Order};
use num_rational::BigRational;
use roxmltree::Node;

use super::{Reader, expression};
use crate::import::bpel::process::{Assignment, Counting, Guard};
use crate::import::xml::{child, flag};

const BOUNDS: [&str; 2] = ["startCounterValue", "finalCounterValue"];

fn plus(expression: Expression, number: u32) -> Expression {
    Expression::Arithmetic(
        Operator::Add,
        vec![expression, Expression::Number(BigRational::from_integer(number.into()))],
    )
}

impl<'a> Reader<'_, 'a> {
    pub(super) fn counting(&mut self, node: Node<'a, 'a>) -> Counting {
        let [round, last] = ["the round", "the last round"].map(|name| {
            let path = self.new_path(name);
            self.declare_whole(&path);
            path
        });
        let [start, mut end] =
            BOUNDS.map(|name| self.value(node, name).unwrap_or(Expression::Opaque(name.to_owned())));
        let branches = child(node, "completionCondition").and_then(|condition| child(condition, "branches"));
        let is_plain = |branches: &Node| {
            flag(node, "parallel") != Some(true) && flag(*branches, "successfulBranchesOnly") != Some(true)
        };
        let awaited =
            branches.filter(is_plain).and_then(|branches| branches.text()?.trim().parse::<u32>().ok());
        let later = awaited.and_then(|awaited| awaited.checked_sub(1));
        let number = Expression::Variable(round.clone());
        if let Some(later) = later {
            end = Expression::Arithmetic(Operator::Min, vec![end, plus(number.clone(), later)]);
        }
        let assign = |target: &String, source| Assignment { target: target.clone(), source: Some(source) };
        Counting {
            start: [assign(&round, start), assign(&last, end)],
            next: assign(&round, plus(number.clone(), 1)),
            is_due: Expression::compare(number, Order::AtMost, Expression::Variable(last)),
            may_end_early: branches.is_some() && later.is_none(),
        }
    }

    /// Whether a `forEach` runs at all, and again, as far as its bounds tell without counting.
    pub(super) fn bounded(&mut self, node: Node<'a, 'a>, counting: Option<&Counting>) -> (Guard, Guard) {
        let [start, last] = BOUNDS.map(|name| expression(node, name)?.trim().parse::<u32>().ok());
        let completion = child(node, "completionCondition");
        let mut reads = self.reads(node, &BOUNDS);
        reads.extend(completion.map(|condition| self.reads(condition, &["branches"])).unwrap_or_default());
        let order = start.zip(last).map(|(start, last)| start.cmp(&last));
        let again = order.filter(|order| order.is_eq()).map(|_| false);
        // A `forEach` that waits for no branch is complete before the first has run.
        let branches = completion.and_then(|condition| expression(condition, "branches"));
        let awaited = branches.as_ref().and_then(|text| text.trim().parse::<u64>().ok());
        let count = start.zip(last).map(|(start, last)| (u64::from(last) + 1).saturating_sub(start.into()));
        if awaited.zip(count).is_some_and(|(awaited, count)| awaited > count) {
            let what = "a `forEach` that waits for more branches than it has";
            self.unmodelled(node, what.to_owned(), Affects::Everything);
        }
        let awaits_one = branches.is_none_or(|text| text.trim().parse::<u32>().is_ok_and(|count| count > 0));
        let first = order.map(|order| order.is_le()).filter(|&runs| awaits_one || !runs);
        let is_tested = first.is_none() && awaits_one && counting.is_some_and(Counting::has_known_bounds);
        let [start, last] = BOUNDS.map(|name| self.value(node, name).filter(|_| is_tested));
        let condition = start.zip(last).map(|(start, last)| Expression::compare(start, Order::AtMost, last));
        (Guard { value: first, reads, condition }, Guard { value: again, ..Guard::default() })
    }
}
