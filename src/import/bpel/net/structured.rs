//! Choices and loops.

use ahash::AHashSet;
use bauml_lang::workflow::{Access, Basis, ElementId, PlaceId, Test, Transition, Update, Updates};

use super::values::outcomes;
use super::{Builder, Context};
use crate::import::bpel::process::{ActivityId, Assignment, Branch, Counting, Guard, Loop, Round};

/// The standard faults that evaluating a condition, a bound or a deadline may raise.
const EXPRESSION_RISKS: &[&str] = &[
    "invalidExpressionValue",
    "subLanguageExecutionFault",
    "selectionFailure",
    "invalidBranchCondition",
    "completionConditionFailure",
];
const PICK_RISKS: &[&str] = &["invalidExpressionValue", "correlationViolation", "ambiguousReceive"];

fn deciding(element: ElementId, accesses: &[Access]) -> Transition {
    Transition { accesses: accesses.to_vec(), decides: true, ..Transition::executing(element) }
}

impl Builder<'_> {
    pub(super) fn choice(
        &mut self,
        element: ElementId,
        branches: &[Branch],
        is_pick: bool,
        from: PlaceId,
        to: PlaceId,
        context: Context,
    ) {
        let leaving = self.open_links(branches.iter().filter_map(|branch| branch.body));
        let waiting = Transition::of(element).consumes([from]);
        self.risk_standard(&waiting, if is_pick { PICK_RISKS } else { EXPRESSION_RISKS }, None);
        let mut channels = AHashSet::new();
        let has_twins =
            !branches.iter().filter_map(|branch| branch.inbound?.channel).all(|one| channels.insert(one));
        // A `pick` reads the expressions of all its alarms at the start. An `if` reads its conditions in
        // order, up to the one that holds.
        let mut reads: Vec<_> =
            branches.iter().filter(|_| is_pick).flat_map(|branch| &branch.reads).copied().collect();
        let (tests, evaluation) = self.evaluate(branches.iter().map(|branch| &branch.condition));
        let known: Vec<_> = tests.iter().map(|test| test.clone().unwrap_or(Test::constant(false))).collect();
        for ((branch, test), none_before) in branches.iter().zip(tests).zip(Test::none_before(&known)) {
            reads.extend(branch.reads.iter().filter(|_| !is_pick));
            if !branch.is_possible || self.budget.is_spent() {
                continue;
            }
            if context.is_concurrent || has_twins {
                self.listen(&waiting, branch.inbound);
            }
            let start = self.leading_to(branch.body, to, context);
            let alive: AHashSet<_> = self.open_links(branch.body).into_iter().collect();
            let dead = leaving.iter().copied().filter(|link| !alive.contains(link));
            let step = deciding(element, &[&reads[..], &branch.writes].concat()).consumes([from]);
            let step = self.require_written(Transition { choice: Some(branch.element), ..step });
            let step = self.receive(step, branch.inbound, context);
            let step = step
                .updating(self.undeclared(&branch.undeclared))
                .updating(evaluation.clone())
                .updating(test.and_then(|test| Update::require(test, Basis::Stated)));
            self.add(
                step.updating(Update::require(none_before, Basis::Precedence)).resets(dead).produces([start]),
            );
        }
    }

    pub(super) fn repetition(
        &mut self,
        id: ActivityId,
        repeated: &Loop,
        from: PlaceId,
        to: PlaceId,
        context: Context,
    ) {
        let element = self.process.activities[id].element;
        let counting = repeated.counting.as_deref().filter(|_| self.rounds.counted.contains(&id));
        let (round, test) = (repeated.round, self.place(element));
        let continuing = |builder: &mut Self, place: PlaceId| {
            let guard = if place == from { &repeated.first } else { &repeated.again };
            let outcomes = match counting {
                Some(counting) if place == from => builder.counted(counting, &counting.start),
                Some(counting) => builder.counted(counting, std::slice::from_ref(&counting.next)),
                None => builder.outcomes(guard),
            };
            builder.test(element, guard, outcomes, place, to)
        };
        let Some(second) = repeated.second else {
            let start = self.leading_to(Some(round.body), test, context);
            for place in [from, test] {
                if let Some(step) = continuing(self, place) {
                    let step = self.beginning(step, round, counting, start);
                    self.add_exactly(step);
                }
            }
            return;
        };
        if repeated.is_parallel {
            // The branches of a parallel `forEach` run one or two at a time.
            let context = Context { is_concurrent: true, ..context };
            let [(start, end), (second_start, second_end)] =
                [round, second].map(|one| self.enclosed(one.body, context));
            self.add(Transition::default().consumes([end, second_end]).produces([test]));
            for place in [from, test] {
                if let Some(step) = continuing(self, place) {
                    let mut step = self.beginning(step, round, counting, start);
                    self.add_exactly(step.clone().produces([second_end]));
                    if let Some(counting) = counting {
                        let [_, is_due] = self.counted(counting, std::slice::from_ref(&counting.next));
                        step = step.updating(is_due);
                    }
                    let step = self.beginning(step, second, counting, second_start);
                    self.add_exactly(step);
                }
            }
            return;
        }
        // The earlier rounds run in one instance and the later ones in the other, so two can be compensated.
        let late_test = self.place(element);
        let start = self.leading_to(Some(round.body), test, context);
        let second_start = self.leading_to(Some(second.body), late_test, context);
        let (early, late) = ((round, start), (second, second_start));
        for (place, rounds) in [(from, &[early][..]), (test, &[early, late]), (late_test, &[late])] {
            let Some(step) = continuing(self, place) else { continue };
            for &(round, start) in rounds {
                let step = self.beginning(step.clone(), round, counting, start);
                self.add_exactly(step);
            }
        }
    }

    /// The step with the start of a round added. Without `counting`, no condition depends on the counter.
    fn beginning(
        &mut self,
        mut step: Transition,
        round: Round,
        counting: Option<&Counting>,
        start: PlaceId,
    ) -> Transition {
        step.accesses.extend(round.counter.map(Access::Write));
        if let Some((counting, counter)) =
            counting.zip(round.counter.and_then(|counter| self.process.paths.get(&counter)))
        {
            step.updates.extend(self.assigning(&counting.setting(counter)));
        }
        step.produces([start])
    }

    /// The updates with which a `forEach` finds no round due after these assignments, and those with which it finds one.
    fn counted(&mut self, counting: &Counting, assignments: &[Assignment]) -> [Updates; 2] {
        let updates = assignments.iter().flat_map(|assignment| self.assigning(assignment)).collect();
        let (mut tests, _) = self.evaluate(std::iter::once(&Some(counting.is_due.clone())));
        outcomes(tests.pop().flatten(), &updates)
    }

    /// Evaluates a loop's condition. Adds the step that leaves the loop, and returns the one that continues
    /// it. Either is left out if the condition is a constant that rules it out.
    fn test(
        &mut self,
        element: ElementId,
        guard: &Guard,
        [fails, holds]: [Updates; 2],
        from: PlaceId,
        to: PlaceId,
    ) -> Option<Transition> {
        let step = self.require_written(deciding(element, &guard.reads).consumes([from]));
        if guard.value.is_none() {
            self.risk_standard(&step, EXPRESSION_RISKS, None);
        }
        if guard.may_be(false) {
            self.add(step.clone().updating(fails).produces([to]));
        }
        guard.may_be(true).then(|| step.updating(holds))
    }
}
