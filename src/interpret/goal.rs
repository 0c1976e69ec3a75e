//! Decides whether a concrete run is a witness of a check's goal.

use bauml_lang::model::{
    EventId, Expr, ExprKind, Goal, Matcher, Model, NodeId, Obstacle, Pattern, Query, QueryKind, Type,
    VariableId,
};

use super::evaluate::holds;
use super::validity::breaches;
use super::{Act, Cause, Halt, Limit, Run, State, Step, Violation, evaluate, evaluate_across};

/// Whether the run is a witness of the goal. An evaluation that hits a limit shows nothing.
///
/// Only [`Goal::Applicable`] and [`Goal::Refused`] allow a last event that did not commit. For
/// [`Goal::Violates`], give the model that has the constraint, and a run of the model without it.
pub fn reaches(model: &Model, run: &Run, goal: Goal) -> bool {
    let acts_of = |event: EventId| {
        run.events.iter().filter(move |step| step.event == event).flat_map(|step| &step.acts)
    };
    let executes = |act: &Act, node: NodeId| act.task().is_some_and(|task| task.node == node);
    if let Some(attempt) = &run.attempt {
        return match (goal, &attempt.halt) {
            (Goal::Applicable(event, node), Halt::Arrived(at, _)) => {
                attempt.event == event && (*at == node || attempt.acts.iter().any(|act| executes(act, node)))
            }
            (Goal::Refused(event, obstacle), Halt::Refused(cause)) => {
                attempt.event == event && cause.is_due_to(obstacle)
            }
            _ => false,
        };
    }
    match goal {
        Goal::Consistent => true,
        Goal::LiveClass(class) => run.states().any(|state| state.members(class).next().is_some()),
        Goal::LiveAssociation(association) => {
            run.states().any(|state| state.links_of(association).next().is_some())
        }
        Goal::Applicable(event, node) | Goal::Executable(event, node) => {
            acts_of(event).any(|act| executes(act, node))
        }
        Goal::Branch(event, edge) => acts_of(event).any(|act| *act == Act::Branch(edge)),
        Goal::Transition(transition) => {
            run.events.iter().flat_map(|step| &step.transitions).any(|&(_, matched)| matched == transition)
        }
        Goal::Query(query) => match_end(model, run, &model[query]).is_some(),
        Goal::Violates(constraint) => {
            run.states().any(|state| breaches(model, state, constraint).is_ok_and(|found| !found.is_empty()))
        }
        // That no continuation exists is not to be seen from one run.
        Goal::Refused(..) | Goal::Halts(_) => false,
    }
}

/// After how many events the run has first matched all the steps of the query, if it does.
pub fn match_end(model: &Model, run: &Run, query: &Query) -> Option<usize> {
    let is_bound = |variable: &VariableId| {
        let bound = run.bindings.iter().rfind(|(bound, _)| bound == variable);
        bound.is_some_and(|(_, value)| {
            run.states().any(|state| state.admits(model, &model[*variable].ty, value))
        })
    };
    let query = Some(query).filter(|query| query.variables.iter().all(is_bound))?;
    waiting_steps(model, run, query).ok()?.last()?.iter().position(|&has_matched| has_matched)
}

/// For each step of the query and each state of the run, whether the steps before have matched and that step still
/// may. A last list says whether all have matched by then.
pub fn waiting_steps(model: &Model, run: &Run, query: &Query) -> Result<Vec<Vec<bool>>, Limit> {
    Matching { model, run }.query(query)
}

impl Cause {
    pub fn is_due_to(&self, obstacle: Obstacle) -> bool {
        match (obstacle, self) {
            (Obstacle::Precondition(at, position), Self::Precondition { node, unmet, .. }) => {
                at == *node && *unmet == [position]
            }
            (
                Obstacle::TransitionGuard(transition),
                Self::Closed { guarded, .. } | Self::Unmatched { guarded, .. },
            ) => guarded.contains(&transition),
            (Obstacle::Constraint(wanted), Self::Invalid(broken)) => broken.iter().any(
                |rule| matches!(rule, Violation::Constraint { constraint, .. } if *constraint == wanted),
            ),
            _ => false,
        }
    }
}

struct Matching<'a> {
    model: &'a Model,
    run: &'a Run,
}

impl Matching<'_> {
    fn query(&self, query: &Query) -> Result<Vec<Vec<bool>>, Limit> {
        let (model, run, mut lists) = (self.model, self.run, Vec::new());
        let states: Vec<_> = run.states().collect();
        // Dynamic programming over the run: `ends[i]` says whether the query's steps so far can match, with
        // the last of them at state `i`.
        let mut ends = vec![false; states.len()];
        ends[0] = true;
        for step in &query.steps {
            let starts = std::mem::replace(&mut ends, vec![false; states.len()]);
            // Whether the previous step matched at an earlier state, and no event that `without` bans has
            // happened since.
            let (mut waiting, mut list) = (false, Vec::new());
            for (position, state) in states.iter().enumerate() {
                let last = position.checked_sub(1).map(|previous| (states[previous], &run.events[previous]));
                let mut is_banned = false;
                if let Some((before, event)) = last {
                    waiting = starts[position - 1] || (waiting && !step.next);
                    is_banned = self.any_pattern(&step.without, before, event)?;
                }
                ends[position] = match (&step.matcher, last) {
                    (Matcher::Condition(condition), _) => {
                        ((waiting && !is_banned) || (starts[position] && !step.next))
                            && self.is_considered(query, condition, state)
                            && holds(model, state, &run.bindings, condition)?
                                != (query.kind == QueryKind::Always)
                    }
                    (Matcher::On(patterns, condition), Some((before, event))) => {
                        let check =
                            |condition| evaluate_across(model, before, state, &run.bindings, condition);
                        waiting
                            && self.any_pattern(patterns, before, event)?
                            && condition.as_ref().map(check).transpose()?.is_none_or(|value| value.is_true())
                    }
                    (Matcher::On(..), None) => false,
                };
                waiting &= !is_banned;
                list.push(starts[position] || (waiting && !step.next));
            }
            lists.push(list);
        }
        let first = ends.iter().position(|&has_matched| has_matched).unwrap_or(ends.len());
        lists.push((0..ends.len()).map(|position| position >= first).collect());
        Ok(lists)
    }

    /// Whether each object variable that the condition mentions has its type in the state.
    fn is_considered(&self, query: &Query, condition: &Expr, state: &State) -> bool {
        let mut mentioned = Vec::new();
        condition.walk(&mut |expr| {
            if let ExprKind::Variable(variable) = expr.kind {
                mentioned.push(variable);
            }
        });
        self.run.bindings.iter().all(|(variable, value)| {
            let ty = &self.model[*variable].ty;
            let matters = query.variables.contains(variable) && mentioned.contains(variable);
            !(matters && matches!(ty, Type::Class(_))) || state.admits(self.model, ty, value)
        })
    }

    fn any_pattern(&self, patterns: &[Pattern], before: &State, event: &Step) -> Result<bool, Limit> {
        patterns.iter().try_fold(false, |found, pattern| Ok(found || self.pattern(pattern, before, event)?))
    }

    fn pattern(&self, pattern: &Pattern, before: &State, event: &Step) -> Result<bool, Limit> {
        if pattern.event != event.event || pattern.tag.is_some_and(|tag| tag != event.tag) {
            return Ok(false);
        }
        for (wanted, given) in pattern.arguments.iter().zip(&event.arguments) {
            if let Some(wanted) = wanted
                && evaluate(self.model, before, &self.run.bindings, wanted)? != *given
            {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
