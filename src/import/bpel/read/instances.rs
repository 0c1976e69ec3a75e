//! Parts of a process that have several instances: event handlers, the branches of a parallel `forEach`,
//! and the rounds of a loop that are compensated later.
//!
//! Instances meet only in pairs: two wait for one message, one faults while another runs, or one is
//! compensated after the next has begun. So such a part is read twice. The second reading has links,
//! scopes, requests and hidden variables of its own, and the same elements in the diagram.

use bauml_lang::workflow::{Affects, ElementId, Narrowing};
use roxmltree::Node;

use super::messages::is_inbound;
use super::vocabulary::is_activity;
use super::{Reader, named};
use crate::import::xml::tag;

/// Each level of nesting doubles the net.
const DEEPEST: usize = 4;
/// No second instance is added to a process that has this many activities already.
const MOST_ACTIVITIES: usize = 300_000;
/// A part with no more activities is read twice even if its instances cannot meet, for the sake of queries.
const SMALL: usize = 8;

pub fn holds(node: Node, name: &str) -> bool {
    node.descendants().any(|part| tag(part) == name)
}

/// Whether what an instance does could depend on another that runs beside it, or on being cut short.
pub fn can_meet(node: Node) -> bool {
    named(node, "messageExchange").is_some()
        || node.descendants().skip(1).any(is_inbound)
        || holds(node, "terminationHandler")
        || holds(node, "compensationHandler")
}

impl<'a> Reader<'_, 'a> {
    /// Reads the instances of an event handler or `forEach` that run side by side: one, and perhaps a second.
    pub(super) fn side_by_side<T>(
        &mut self,
        node: Node<'a, 'a>,
        read: impl Fn(&mut Self) -> T,
    ) -> (T, Option<T>) {
        let first = self.next_element;
        let is_small =
            self.nesting == 0 && node.descendants().filter(|&part| is_activity(part)).count() <= SMALL;
        let instances = if is_small || can_meet(node) { self.twice(node, read) } else { (read(self), None) };
        self.allow_more_instances(node, first);
        instances
    }

    pub(super) fn twice<T>(&mut self, node: Node<'a, 'a>, read: impl Fn(&mut Self) -> T) -> (T, Option<T>) {
        let first = self.next_element;
        self.nesting += 1;
        let one = read(self);
        let fits = self.nesting <= DEEPEST && self.process.activities.len() < MOST_ACTIVITIES;
        let other = fits.then(|| {
            self.next_element = first;
            let was_second = std::mem::replace(&mut self.is_second_instance, true);
            let other = read(self);
            self.is_second_instance = was_second;
            other
        });
        self.nesting -= 1;
        if !fits {
            self.unmodelled(node, format!("a second instance of this `{}`", tag(node)), Affects::Everything);
        }
        (one, other)
    }

    /// Records a narrowing: the source may run more instances of the elements drawn since `first` than the
    /// net has, and a query on them could observe that.
    pub(super) fn allow_more_instances(&mut self, node: Node, first: ElementId) {
        let what = format!("further instances of the `{}` at line {}", tag(node), self.xml.line(node));
        let narrowing = Narrowing::for_queries(what, (first..self.next_element).collect());
        self.process.narrowings.extend((!self.is_second_instance).then_some(narrowing));
    }
}
