//! Loops and multi-instance activities. The activity stays active while its rounds run one after another.

use bauml_lang::workflow::{Access, Condition, PlaceId, Transition};

use super::Builder;
use super::places::Rounds;
use crate::import::bpmn::graph::NodeId;
use crate::import::bpmn::repetition::Repetition;
use crate::import::bpmn::split::Split;

impl Builder<'_> {
    pub fn repeat(&mut self, id: NodeId, running: PlaceId, rounds: Rounds, repetition: Repetition) {
        let (node, Rounds { under_way, due, spare }) = (&self.graph.nodes[id], rounds);
        let Repetition { least, most, .. } = repetition;
        for arrival in self.arrivals(id) {
            self.narrow_count(id, &arrival);
            let mut step =
                self.activate(id, Transition { element: None, executes: false, ..arrival }, running);
            let counts = [(due, least), (spare, most.unwrap_or(least) - least)];
            step.produce.extend(counts.into_iter().filter(|&(_, count)| count > 0));
            self.add(step.updating(node.before_rounds.iter().cloned()));
        }

        let executes_first = self.executes_first(id);
        let within = |executes: bool| {
            let step = if executes { Transition::executing(node.element) } else { Transition::default() };
            step.consumes([running]).produces([running])
        };
        let none_due = Condition::Empty(vec![due]);
        let required = (least > 0).then(|| within(executes_first).consumes([due]));
        let optional = (most != Some(least))
            .then(|| within(executes_first).when(none_due.clone()).consumes(most.map(|_| spare)));
        for step in required.into_iter().chain(optional) {
            if repetition.is_parallel {
                self.narrow_overlap(id, step.enabling().and(Condition::marked(under_way)));
            }
            let step = self.begin(id, step.when(Condition::Empty(vec![under_way])));
            self.add(step.produces([under_way]));
        }
        self.throw_unseen(id, running, Condition::marked(under_way));
        if !node.never_returns {
            let step = self.once_inside_is_done(id, within(!executes_first).consumes([under_way]));
            self.conclude(id, step).into_iter().for_each(|step| self.add(step));
        }

        // A trace shows the step that leaves the loop only if it chooses among flows.
        let element = Split::of(self.graph, id).is_choice().then_some(node.element);
        let mut leave = Transition { element, ..Transition::default() }
            .consumes([running])
            .updating(node.after_rounds.iter().cloned());
        leave
            .accesses
            .extend(node.writes.iter().filter(|_| repetition.collects).map(|&list| Access::Write(list)));
        self.depart(id, leave.when(Condition::Empty(vec![due, under_way])).resets(self.activation_flags(id)));
    }
}
