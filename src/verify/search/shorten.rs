//! Makes a witness as short as the effort allows, cheapest means first: drop events, drop events and have the solver
//! choose the data afresh, and last of all try every shorter length.
//!
//! The verdict is known by now, so all the goals of a problem share one quota for the last two.

use std::collections::BTreeMap;

use bauml_lang::model::Goal;

use super::{Search, Sweep};
use crate::runtime::cost::Activity;
use crate::runtime::tuning::{Technique, Threshold};
use crate::runtime::{Budget, DEFAULT_EFFORT};
use crate::verify::ledger::Allowance;
use crate::verify::problem::GoalId;
use crate::verify::round::Round;
use crate::verify::witness::{Replayer, Witness};

impl Search<'_> {
    pub(super) fn shorten(&mut self, round: Round, allowance: &mut Allowance) {
        let problem = self.problem;
        for goal in self.doubtful().into_iter().filter(|_| Technique::Shrinking.is_on()) {
            let (least, known) = (self.bounded.least_events(goal), self.found.remove(&goal));
            let drop_events = |witness| Replayer::of(problem).drop_events(witness, problem.goal(goal), least);
            let shorter = allowance.share(&[goal], Activity::Replay, || known.map(drop_events));
            self.found.extend(shorter.map(|witness| (goal, witness)));
        }
        // A user who raises the effort wants better witnesses too.
        let multiple = allowance.effort().map_or(1, |effort| (effort / DEFAULT_EFFORT).max(1));
        let whole = Threshold::ShorteningQuota.amount().saturating_mul(multiple);
        // A later round may find more, so each takes half of what is left.
        let given = whole.saturating_sub(self.spent_on_shortening).div_ceil(2);
        let mut pool = given;
        let is_query = |&goal: &GoalId| matches!(problem.goal(goal), Goal::Query(_));
        for goal in self.doubtful().into_iter().filter(is_query) {
            let drop_events = |budget: &mut Budget| {
                budget.at_most(given / 4, |budget| self.drop_events_and_solve(goal, budget))
            };
            allowance.spend(&[goal], Activity::Search, &mut pool, drop_events);
        }
        // Far beyond what can be unrolled, only a loop or a much better argument is likely to help.
        let goals = self.doubtful();
        let lengths: BTreeMap<_, _> =
            goals.iter().map(|goal| (*goal, self.found[goal].run.length())).collect();
        let longest = |goal| match lengths[&goal] {
            near if near <= Threshold::FreshDataLength.get() => near - 1,
            _ => Threshold::FirstLength.get(),
        };
        if !goals.is_empty() {
            pool = self
                .sweep(&goals, Sweep { round, longest: &longest, pool: Some(pool) }, allowance)
                .unwrap_or(0);
        }
        self.spent_on_shortening += given - pool;
    }

    /// The goals whose witness will be shown, and may be longer than needed.
    fn doubtful(&self) -> Vec<GoalId> {
        let is_doubtful = |&(&goal, witness): &(&GoalId, &Witness)| {
            self.problem.targets[goal].is_shown && witness.run.length() > self.bounded.least_events(goal)
        };
        self.found.iter().filter(is_doubtful).map(|(&goal, _)| goal).collect()
    }

    /// An event may be needed only for the data that the run happens to have, as restocking is with no stock.
    fn drop_events_and_solve(&mut self, goal: GoalId, budget: &mut Budget) {
        let (aim, replayer, least) =
            (self.problem.goal(goal), Replayer::of(self.problem), self.bounded.least_events(goal));
        let (Some(deep), Some(witness)) = (&mut self.deep, self.found.get_mut(&goal)) else { return };
        let mut at = 0;
        while Technique::FreshData.is_on()
            && (least.max(at) + 1..=Threshold::FreshDataLength.get()).contains(&witness.run.length())
        {
            let mut events: Vec<_> = witness.run.event_ids().collect();
            let dropped = events.remove(at);
            let is_landmark =
                self.estimates[goal].as_ref().is_some_and(|own| own.landmarks.contains(&dropped));
            let answer = if is_landmark && !events.contains(&dropped) {
                Ok(None)
            } else {
                deep.unroller.with_events(&events, 0, aim, budget)
            };
            let Ok(scenario) = answer else { return };
            match scenario.and_then(|scenario| replayer.accept(scenario, aim).ok()) {
                Some(shorter) => *witness = replayer.drop_events(shorter, aim, least),
                None => at += 1,
            }
        }
    }
}
