//! What the conditions of a node ask of each set of flows that it may mark, and the gap in which none holds.
//!
//! A flow with no condition that bauml can read is free: it may be true or false, and it closes any gap.

use bauml_lang::workflow::{Basis, Condition, Loss, Narrowing, Place, Test, Transition, Update, Updates};

use super::Builder;
use crate::import::bpmn::graph::{FlowId, Gate, NodeId};
use crate::import::bpmn::split::Split;

impl Builder<'_> {
    fn tests<'f>(&self, flows: impl IntoIterator<Item = &'f FlowId>) -> Vec<Test> {
        flows.into_iter().filter_map(|&flow| self.graph.flows[flow].test.clone()).collect()
    }

    /// For each choice of an exclusive gateway: its condition holds, and no earlier one does. The default comes last.
    pub fn exclusive_tests(&self, split: &Split) -> Vec<Updates> {
        let flows = || split.choices.iter().map(|&flow| &self.graph.flows[flow]);
        let mut tests: Vec<_> =
            flows().map(|flow| flow.test.clone().unwrap_or(Test::constant(false))).collect();
        tests.push(Test::constant(false));
        let none_before = Test::none_before(&tests);
        let requirements = flows().zip(&none_before).map(|(flow, before)| {
            let before = if flow.is_default { &none_before[split.choices.len()] } else { before };
            let own = flow.test.clone().and_then(|test| Update::require(test, Basis::Stated));
            own.into_iter().chain(Update::require(before.clone(), Basis::Precedence)).collect()
        });
        requirements.collect()
    }

    /// That of the conditional flows, just these hold.
    pub fn inclusive_tests(&self, split: &Split, marked: &[FlowId]) -> Updates {
        let (holding, failing): (Vec<_>, Vec<_>) =
            split.conditional.iter().partition(|flow| marked.contains(flow));
        let own = Update::require(Test::all(self.tests(holding)), Basis::Stated);
        own.into_iter().chain(Update::require(!&Test::any(self.tests(failing)), Basis::Precedence)).collect()
    }

    /// That some conditional flow of a wide split holds, and the notes of which do.
    pub fn first_stage_tests(&self, split: &Split, gate: &Gate) -> Updates {
        let tests =
            Some(self.tests(&split.conditional)).filter(|tests| tests.len() == split.conditional.len());
        tests
            .and_then(|tests| Update::require(Test::any(tests), Basis::Stated))
            .into_iter()
            .chain(gate.noting.clone())
            .collect()
    }

    /// For each flow of a wide split, what its stage asks: that it is the first to hold, that it holds, and that it does not.
    pub fn stage_tests(&self, split: &Split) -> Vec<[Updates; 3]> {
        let notes: Vec<_> =
            split.conditional.iter().map(|&flow| self.graph.flows[flow].noted.clone()).collect();
        let known: Vec<_> = notes.iter().map(|note| note.clone().unwrap_or(Test::constant(false))).collect();
        let require = |test: Option<Test>| {
            Updates::from_iter(test.and_then(|test| Update::require(test, Basis::Stated)))
        };
        let is_closed = notes.iter().all(Option::is_some);
        let stage = |(position, (note, before)): (usize, (&Option<Test>, Test))| {
            // Some flow holds, so the last does if no other does. Leaving that unsaid shows that no token can be held back.
            let own = note.clone().filter(|_| !is_closed || position + 1 < notes.len());
            [
                require(Some(Test::all(own.into_iter().chain([before])))),
                require(note.clone()),
                require(note.as_ref().map(|note| !note)),
            ]
        };
        notes.iter().zip(Test::none_before(&known)).enumerate().map(stage).collect()
    }

    /// Adds the step in which no flow leaves a node, and the excuse for the values with which that is no failure.
    pub fn gap(&mut self, id: NodeId, split: &Split, gate: &Gate, step: &Transition) {
        let (flows, element) =
            ([&split.choices[..], &split.conditional].concat(), self.graph.nodes[id].element);
        let tests = self.tests(&flows);
        if tests.len() < flows.len() || split.may_skip() {
            return;
        }
        let step = Transition { element: Some(element), ..step.clone() }
            .updating(Update::require(!&Test::any(tests), Basis::Stated));
        let place = self.net.add_place(Place::gap(element));
        if let Some([one, other]) = &gate.entangled {
            let what = format!("the relation between `{one}` and `{other}` at {}", self.graph.describe(id));
            self.net.narrowings.push(Narrowing {
                condition: Condition::marked(place),
                what,
                loss: Loss::Completion,
            });
        }
        self.net.excuses.push(step.clone().updating(Update::require(!&gate.is_ordinary, Basis::Stated)));
        self.add(
            Transition { is_gap: true, ..step }
                .updating(Update::require(gate.is_ordinary.clone(), Basis::Stated))
                .produces([place]),
        );
    }
}
