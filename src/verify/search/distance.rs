//! How far a state seems to be from a goal.
//!
//! It adds two estimates. One counts the landmarks that the run has not had yet, as the planner LAMA does. The other
//! is the *branch distance* of search-based testing (Korel): by how much the numbers miss a condition, for the
//! goal's own and for those of the landmarks that could happen next.

use bauml_lang::model::{
    EdgeId, EventId, Expr, ExprKind, Goal, Loop, Matcher, Model, Op, QueryId, QueryKind, VariableId,
};
use num_traits::ToPrimitive;

use super::obstacles::{Gate, last_event};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{State, Value, evaluate};
use crate::runtime::stack::deep;
use crate::verify::simulation::{Position, Simulator, magnitude};
use crate::verify::witness::monitor::{Bindings, Thread, bind};

/// The objects of a class that are measured besides the recent ones, except in an initial state.
const OTHER_OBJECTS: usize = 4;
/// The combinations of objects that are measured.
const MOST_BINDINGS: usize = 20_000;
/// No event can mend a condition on the initial data, but the solver can choose that data afresh. So it counts little.
const WEIGHT_OF_SETTINGS: f64 = 0.05;

pub struct Guide<'a> {
    pub model: &'a Model,
    pub simulator: &'a Simulator<'a>,
    pub goal: Goal,
    pub gate: Option<&'a Gate>,
    /// The guarded edge that the goal's last event must take.
    pub guard: Option<EdgeId>,
}

/// A distance, and the objects that come nearest.
pub struct Measure {
    pub distance: f64,
    pub bindings: Bindings,
}

impl Measure {
    fn of(distance: f64) -> Measure {
        Measure { distance, bindings: Vec::new() }
    }

    fn least(measures: impl Iterator<Item = Measure>) -> Option<Measure> {
        measures.min_by(|a, b| a.distance.total_cmp(&b.distance))
    }
}

impl Guide<'_> {
    /// `pending` are the landmarks that the run has not had. An initial state is measured on all its objects.
    pub fn measure(
        &self,
        at: &Position,
        threads: &[Thread],
        pending: &[EventId],
        is_initial: bool,
    ) -> Measure {
        let others = if is_initial { usize::MAX } else { OTHER_OBJECTS };
        let mut total = match self.goal {
            Goal::Query(query) => self.to_query(at, query, threads, others),
            _ if let Some(gate) = self.gate.filter(|gate| gate.is_shut(&at.state)) => {
                let ways = gate.entries.iter().map(|&(event, edge)| self.to_event(at, event, edge, others));
                let nearest = Measure::least(ways).unwrap_or(Measure::of(1.0));
                Measure { distance: 1.0 + nearest.distance, ..nearest }
            }
            Goal::Violates(id) => {
                let (constraint, this) =
                    (&self.model[id], Vec::from_iter(self.model[id].context.map(|(_, this)| this)));
                self.to_condition(at, &constraint.body, false, &this, &Vec::new(), others)
            }
            goal => last_event(self.model, goal)
                .map_or(Measure::of(0.0), |event| self.to_event(at, event, self.guard, others)),
        };
        for &event in pending {
            let Measure { distance, bindings } = self.to_event(at, event, None, others);
            total.distance += 1.0 + distance;
            total.bindings.extend(bindings);
        }
        total
    }

    /// Each step that is left counts two, so that matching one is always a gain.
    fn to_query(&self, at: &Position, id: QueryId, threads: &[Thread], others: usize) -> Measure {
        let (query, first) = (&self.model[id], Thread { query: id, stage: 0, bindings: Vec::new() });
        let threads: Vec<_> = threads.iter().filter(|thread| thread.query == id).chain([&first]).collect();
        let stage = threads.iter().map(|thread| thread.stage).max().unwrap_or(0);
        let of_thread = |thread: &Thread| match &query.steps[stage].matcher {
            Matcher::Condition(condition) => {
                let wanted = query.kind != QueryKind::Always;
                self.to_condition(at, condition, wanted, &query.variables, &thread.bindings, others)
            }
            Matcher::On(patterns, condition) => {
                let test = |condition| {
                    self.to_condition(at, condition, true, &query.variables, &thread.bindings, others)
                };
                let events = patterns.iter().map(|pattern| self.to_event(at, pattern.event, None, others));
                let (event, own) =
                    (Measure::least(events).unwrap_or(Measure::of(1.0)), condition.as_ref().map(test));
                Measure { distance: (event.distance + own.map_or(0.0, |own| own.distance)) / 2.0, ..event }
            }
        };
        let nearest =
            Measure::least(threads.into_iter().filter(|thread| thread.stage == stage).map(of_thread));
        let nearest = nearest.unwrap_or(Measure::of(1.0));
        Measure { distance: nearest.distance + 2.0 * (query.steps.len() - stage) as f64, ..nearest }
    }

    /// From 0 to 1 if the variables have objects. One whose class is still empty is measured on those that may yet enter it,
    /// but as further away: such an object often meets the condition better than it will just after it has entered.
    fn to_condition(
        &self,
        at: &Position,
        condition: &Expr,
        wanted: bool,
        variables: &[VariableId],
        known: &Bindings,
        others: usize,
    ) -> Measure {
        let (model, free, mut all) = (self.model, condition.free_variables(), vec![known.clone()]);
        let variables: Vec<_> =
            variables.iter().copied().filter(|variable| free.contains(variable)).collect();
        let mut is_outside = false;
        for &variable in variables.iter().filter(|&id| known.iter().all(|(bound, _)| bound != id)) {
            let Some(class) = model[variable].ty.class() else { continue };
            is_outside |= at.state.members(class).next().is_none();
            let mut objects = model.ancestors(class).into_iter().map(|class| at.objects(&[class], others, 0));
            all = product(&all, variable, &objects.find(|objects| !objects.is_empty()).unwrap_or_default());
        }
        let complete =
            all.iter().flat_map(|known| bind(model, at, &variables, known, Some(condition), OTHER_OBJECTS));
        let measure = |bindings: Bindings| Measure {
            distance: gap(model, &at.state, &bindings, condition, wanted),
            bindings,
        };
        let nearest = Measure::least(complete.map(measure)).unwrap_or(Measure::of(1.0));
        if is_outside { Measure { distance: 1.0 + nearest.distance / 2.0, ..nearest } } else { nearest }
    }

    /// From 0 to 1: how far the conditions of the event are from being met, as far as they are about objects.
    fn to_event(&self, at: &Position, event: EventId, edge: Option<EdgeId>, others: usize) -> Measure {
        let (model, simulator) = (self.model, self.simulator);
        // A guard may take many rounds of a lifecycle to meet, so it is measured in whatever state its objects are.
        if edge.is_none() && !simulator.is_ready(&at.state, event) {
            return Measure::of(1.0);
        }
        let conditions: Vec<_> =
            simulator.conditions(event).iter().filter(|one| one.edge.is_none() || one.edge == edge).collect();
        let mut all = vec![Vec::new()];
        for (parameter, classes) in simulator.sources(event) {
            let declared = model[*parameter].ty.class();
            let classes = if edge.is_some() { declared.as_slice() } else { classes };
            all = product(&all, *parameter, &at.objects(classes, others, 0));
        }
        let mut chosen: Vec<_> = conditions.iter().flat_map(|condition| &condition.inputs).copied().collect();
        chosen
            .retain(|input| !model[event].parameters.contains(input) && !model[event].locals.contains(input));
        chosen.sort();
        chosen.dedup();
        for (variable, class) in chosen.into_iter().filter_map(|id| Some((id, model[id].ty.class()?))) {
            all = product(&all, variable, &at.objects(&[class], others, 0));
        }
        let measure = |bindings: Bindings| {
            let gaps = conditions.iter().filter_map(|condition| {
                let bindings = condition.bind(model, &at.state, &bindings)?;
                let weight = if condition.is_about_settings { WEIGHT_OF_SETTINGS } else { 1.0 };
                Some(weight * gap(model, &at.state, &bindings, condition.test, true))
            });
            Measure { distance: gaps.sum::<f64>() / (conditions.len() + 1) as f64, bindings }
        };
        Measure::least(all.into_iter().take(others.saturating_mul(others)).map(measure))
            .unwrap_or(Measure::of(1.0))
    }
}

fn product(all: &[Bindings], variable: VariableId, objects: &[ObjectId]) -> Vec<Bindings> {
    let extended = all
        .iter()
        .flat_map(|known| objects.iter().map(|&object| [known, &[(variable, object.into())][..]].concat()));
    extended.take(MOST_BINDINGS).collect()
}

/// The branch distance: 0 if the condition has the wanted truth, and up to 1 the further it is from that.
pub fn gap(
    model: &Model,
    state: &State,
    bindings: &[(VariableId, Value)],
    condition: &Expr,
    wanted: bool,
) -> f64 {
    let value = |expr| evaluate(model, state, bindings, expr).unwrap_or(Value::Null);
    let part =
        |bindings: &[(VariableId, Value)], expr, wanted| deep(|| gap(model, state, bindings, expr, wanted));
    let combine = |gaps: Vec<f64>, needs_all: bool| match needs_all {
        true => gaps.iter().sum::<f64>() / gaps.len().max(1) as f64,
        false => gaps.into_iter().fold(1.0, f64::min),
    };
    let exact = || if value(condition).is_true() == wanted { 0.0 } else { 1.0 };
    match &condition.kind {
        ExprKind::Operation { op, operands } => match (op, &operands[..]) {
            (Op::Not, [operand]) => part(bindings, operand, !wanted),
            (Op::And | Op::Or, _) => combine(
                operands.iter().map(|operand| part(bindings, operand, wanted)).collect(),
                (*op == Op::And) == wanted,
            ),
            (Op::Implies, [premise, conclusion]) => {
                combine(vec![part(bindings, premise, !wanted), part(bindings, conclusion, wanted)], !wanted)
            }
            (Op::IncludesAll, [all, some]) if wanted => {
                let (all, some) = (value(all), value(some));
                let missing = some.items().iter().filter(|item| !all.items().contains(item)).count();
                miss(Op::Equal, missing as f64, true).unwrap_or_else(exact)
            }
            (Op::Equal, [left, right]) if wanted && left.ty.element().is_some() => {
                let (left, right) = (value(left), value(right));
                let only_in = |one: &Value, other: &Value| {
                    one.items().iter().filter(|item| !other.items().contains(item)).count()
                };
                let apart = (only_in(&left, &right) + only_in(&right, &left)).max(usize::from(left != right));
                miss(Op::Equal, apart as f64, true).unwrap_or_else(exact)
            }
            (_, [left, right]) => {
                let number = |expr| magnitude(&value(expr))?.to_f64();
                let difference = number(left).and_then(|left| Some(left - number(right)?));
                difference.and_then(|difference| miss(*op, difference, wanted)).unwrap_or_else(exact)
            }
            _ => exact(),
        },
        ExprKind::If { condition: test, then, otherwise } => match value(test) {
            Value::Boolean(truth) => part(bindings, if truth { then } else { otherwise }, wanted),
            _ => exact(),
        },
        ExprKind::Let { variable, value: bound, body } => {
            part(&[bindings, &[(*variable, value(bound))]].concat(), body, wanted)
        }
        ExprKind::Loop { iterator: iterator @ (Loop::ForAll | Loop::Exists), source, variables, body }
            if variables.len() == 1 =>
        {
            let of_item =
                |item: &Value| part(&[bindings, &[(variables[0], item.clone())][..]].concat(), body, wanted);
            let gaps: Vec<f64> = value(source).items().iter().map(of_item).collect();
            // A mean would fall with each element that is added and holds, which brings the whole no nearer.
            let total: f64 = gaps.iter().sum();
            if (*iterator == Loop::ForAll) == wanted { total / (1.0 + total) } else { combine(gaps, false) }
        }
        _ => exact(),
    }
}

/// By how much a comparison of two numbers with this difference misses the wanted truth, scaled to less than 1.
fn miss(op: Op, difference: f64, wanted: bool) -> Option<f64> {
    let (is_met, gap) = match (op, wanted) {
        (Op::Equal, true) | (Op::NotEqual, false) => (difference == 0.0, difference.abs()),
        (Op::Equal, false) | (Op::NotEqual, true) => (difference != 0.0, 1.0),
        (Op::Less, true) | (Op::GreaterOrEqual, false) => (difference < 0.0, difference + 1.0),
        (Op::LessOrEqual, true) | (Op::Greater, false) => (difference <= 0.0, difference),
        (Op::Greater, true) | (Op::LessOrEqual, false) => (difference > 0.0, 1.0 - difference),
        (Op::GreaterOrEqual, true) | (Op::Less, false) => (difference >= 0.0, -difference),
        _ => return None,
    };
    Some(if is_met { 0.0 } else { 1.0 - 1.0 / (1.0 + gap.min(f64::MAX)) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interpret::Upkeep;

    #[test]
    fn an_object_in_the_class_is_nearer_than_one_that_only_meets_the_condition() {
        let text = "artifact Job { n : Integer = 0  state Busy  state Done
                initial -> Busy on Add  Busy -> Done on Finish }
            event Add() : Job
            event Finish(j : Job) { post: j.n = 5 }
            possible idle(j : Done): j.n = 0";
        let model = &bauml_lang::load_text(text).model.unwrap();
        let upkeep = Upkeep::of(model);
        let (simulator, goal) = (&Simulator::new(model, &upkeep), Goal::Query(QueryId(0)));
        let distance = |name: &str, n: i64| {
            let (mut state, job) = (State::default(), ObjectId(0));
            for class in model.ancestors(model.class_ids().find(|&id| model[id].name == name).unwrap()) {
                state.enter(job, class);
                model[class].attributes.iter().for_each(|&id| state.set(job, id, Value::integer(n)));
            }
            let guide = Guide { model, simulator, goal, gate: None, guard: None };
            guide.measure(&Position::at(state), &[], &[], true).distance
        };
        assert!(distance("Done", 0) < distance("Done", 5) && distance("Done", 5) < distance("Busy", 0));
    }
}
