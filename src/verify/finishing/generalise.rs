//! From one continuation of one state to a plan for many states.
//!
//! An object becomes a variable of the claim, or one that the plan picks. A value becomes the simplest term with which
//! the plan works in the most samples. All this is guessing, by the interpreter: the plan is proved later.

use std::collections::BTreeSet;

use bauml_lang::model::*;

use super::claim::{Claim, Sample};
use super::measure::Measure;
use super::phrases::{self, difference, sides};
use super::plan::{Ending, Move, Plan, Strategy};
use super::supply::{Deed, association_of};
use super::workshop::Workshop;
use super::{ocl, runs};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{self, Act, Performed, State, Value, evaluate};
use crate::runtime::ambient;
use crate::runtime::tuning::Threshold;

/// The moves of a continuation, with its own values as constants. An event that the model lacks is supply.
pub fn moves_of(
    shop: &Workshop,
    claim: &Claim,
    sample: &Sample,
    steps: &[interpret::Step],
) -> Option<Vec<Move>> {
    let known = sample.bindings.iter().zip(&claim.variables);
    let objects =
        known.filter_map(|((_, value), variable)| Some((value.as_object()?, variable.clone()))).collect();
    let names = claim.query.variables.iter().map(|&variable| shop.model[variable].name.clone()).collect();
    let mut abstraction =
        Abstraction { shop, objects, names, picks: Vec::new(), inputs: Vec::new(), created: Vec::new() };
    steps.iter().map(|step| abstraction.of_step(step)).collect()
}

struct Abstraction<'a> {
    shop: &'a Workshop<'a>,
    /// The objects that have a variable so far.
    objects: Vec<(ObjectId, Expr)>,
    names: BTreeSet<String>,
    /// With `inputs` and `created`, what the present move has so far.
    picks: Vec<Expr>,
    inputs: Vec<Expr>,
    created: Vec<(ObjectId, Source)>,
}

impl Abstraction<'_> {
    fn of_step(&mut self, step: &interpret::Step) -> Option<Move> {
        let model = self.shop.model;
        let event = Some(step.event).filter(|event| event.0 < model.events.len());
        for (&parameter, value) in
            event.iter().flat_map(|&event| &model[event].parameters).zip(&step.arguments)
        {
            let Variable { name, ty, .. } = &model[parameter];
            self.source(
                name,
                &only_source(model, step.event, parameter).map_or_else(|| ty.clone(), Type::Class),
                value,
            )?;
        }
        let mut cues = Vec::new();
        for act in &step.acts {
            match act {
                Act::Branch(edge) => cues.extend(event.map(|_| Cue::Branch(*edge))),
                Act::Task(performed) => cues.push(self.of_task(event, performed, cues.len())?),
            }
        }
        self.created.clear();
        let (picks, inputs) = (std::mem::take(&mut self.picks), std::mem::take(&mut self.inputs));
        Some(Move { picks, script: Script { event, cues, is_round: false }, inputs, tag: step.tag })
    }

    fn of_task(&mut self, event: Option<EventId>, performed: &Performed, position: usize) -> Option<Cue> {
        let (model, mut choices) = (self.shop.model, Vec::new());
        let (task, call) =
            (&model[performed.task], event.map(|event| &model[event].nodes[performed.node].kind));
        for (at, (&parameter, value)) in task.parameters.iter().zip(&performed.arguments).enumerate() {
            if !matches!(call, Some(NodeKind::Call { arguments, .. }) if arguments[at].is_some()) {
                choices.push((
                    Opening::Argument(at),
                    self.source(&model[parameter].name, &model[parameter].ty, value)?,
                ));
            }
        }
        for creation in &performed.created {
            if let Action::Create { variable, .. } = task.effects[creation.effect].action {
                self.created.push((creation.object, Source::Created(position, variable)));
            }
        }
        if let Some((result, value)) = task.result.zip(performed.result.as_ref()) {
            let is_set =
                |effect: &Effect| effect.scope.is_empty() && effect.slots.contains(&Slot::Variable(result));
            let is_new = performed.created.iter().any(|creation| Some(creation.object) == value.as_object());
            if !task.effects.iter().any(is_set) && !is_new && !value.is_null() {
                choices.push((Opening::Result, self.source("result", &model[result].ty, value)?));
            }
        }
        for (_, id, value) in &performed.chosen {
            if choices.iter().all(|(opening, _)| *opening != Opening::Attribute(*id)) {
                choices
                    .push((Opening::Attribute(*id), self.source(&model[*id].name, &model[*id].ty, value)?));
            }
        }
        Some(Cue::Call { node: event.map_or(0, |_| performed.node), task: performed.task, choices })
    }

    fn source(&mut self, name: &str, ty: &Type, value: &Value) -> Option<Source> {
        let input = match value.as_object() {
            None => ocl::constant(runs::literal(value, ty)),
            Some(object) if let Some((_, source)) = self.created.iter().find(|(new, _)| *new == object) => {
                return Some(*source);
            }
            Some(object)
                if let Some((_, variable)) = self.objects.iter().find(|(known, _)| *known == object) =>
            {
                variable.clone()
            }
            Some(object) => {
                let numbered = (2..).map(|number| format!("{name}{number}"));
                let name = [name.to_string()]
                    .into_iter()
                    .chain(numbered)
                    .find(|name| self.names.insert(name.clone()))?;
                let variable = self.shop.variables.named(&name, ty);
                self.objects.push((object, variable.clone()));
                self.picks.push(variable.clone());
                variable
            }
        };
        self.inputs.push(input);
        Some(Source::Input(self.inputs.len() - 1))
    }
}

/// The state that a subject of the event must be in, if there is just one.
fn only_source(model: &Model, event: EventId, parameter: VariableId) -> Option<ClassId> {
    let &(_, artifact) = model[event].subjects.iter().find(|(subject, _)| *subject == parameter)?;
    let on_event =
        model.transitions.iter().filter(|arrow| (arrow.event, arrow.artifact) == (event, artifact));
    let sources: BTreeSet<_> = on_event.filter_map(|arrow| arrow.source).collect();
    sources.first().copied().filter(|_| sources.len() == 1)
}

/// Drops from the steps of supply each task without which the continuation still `works`.
/// An object of a subclass gives way to one of a superclass, if that will do.
pub fn trim_supply(
    shop: &Workshop,
    steps: &mut Vec<interpret::Step>,
    works: impl Fn(&[interpret::Step]) -> bool,
) {
    let model = shop.model;
    for at in (0..steps.len()).filter(|&at| steps[at].event.0 >= model.events.len()).collect::<Vec<_>>() {
        steps[at].acts.retain(|act| act.task().is_some());
        for position in (0..steps[at].acts.len()).rev() {
            let mut shorter = steps.clone();
            let dropped = shorter[at].acts.remove(position);
            let made: Vec<_> = dropped
                .task()
                .iter()
                .flat_map(|task| &task.created)
                .map(|new| Value::Object(new.object))
                .collect();
            // A link that is left without its new end would be one between old objects.
            let is_needed = shorter[at]
                .acts
                .iter()
                .filter_map(Act::task)
                .flat_map(|task| &task.arguments)
                .any(|one| made.contains(one));
            if !is_needed && works(&shorter) {
                *steps = shorter;
                continue;
            }
            let Some(&Deed::Create(class)) =
                dropped.task().and_then(|made| shop.supply.deeds.get(&made.task))
            else {
                continue;
            };
            for (&task, _) in
                shop.supply.deeds.iter().filter(
                    |(_, deed)| matches!(deed, Deed::Create(above) if model[class].parents == [*above]),
                )
            {
                let mut plainer = steps.clone();
                if let Act::Task(made) = &mut plainer[at].acts[position] {
                    made.task = task;
                }
                if association_of(model, class).is_none() && works(&plainer) {
                    *steps = plainer;
                }
            }
        }
    }
}

/// Replaces the constants of a plan that works in the sample by terms. `states` are those before each of its moves.
pub fn choose_terms(
    shop: &Workshop,
    claim: &Claim,
    strategy: &Strategy,
    mut plan: Plan,
    (sample, states): (&Sample, &[&State]),
    others: &[Sample],
) -> Plan {
    let works =
        |plan: &Plan, sample: &Sample| shop.holds(sample, &plan.formula(shop, claim, &strategy.measures));
    // A like plan that works in another sample supplies that sample's values for the inputs that are not yet chosen.
    // So each input can be chosen by itself, even where all must be right at once.
    let alike: Vec<&Plan> = strategy.plans.iter().filter(|other| other.is_like(&plan)).collect();
    let example = |other| Some((other, Plan::clone(alike.iter().find(|alike| works(alike, other))?)));
    let mut examples: Vec<(&Sample, Plan)> =
        others.iter().rev().filter_map(example).take(Threshold::PlanExamples.get()).collect();
    let inputs = plan
        .moves
        .iter()
        .enumerate()
        .flat_map(|(at, step)| (0..step.inputs.len()).map(move |input| (at, input)));
    for (at, input) in
        inputs.filter(|&(at, input)| plan.moves[at].inputs[input].ty.class().is_none()).collect::<Vec<_>>()
    {
        let with = |plan: &Plan, term: &Expr| {
            let mut plan = plan.clone();
            plan.moves[at].inputs[input] = term.clone();
            plan
        };
        let (mut failed, mut best) = (BTreeSet::new(), None::<(Expr, Vec<bool>)>);
        let count = |fits: &[bool]| fits.iter().filter(|fits| **fits).count();
        for term in terms(shop, claim, &plan, at, input) {
            // A term of a picked object has no value until the object is picked, and so must be tried.
            let value =
                evaluate(shop.model, states[at], &shop.bindings(sample, &term), &term).unwrap_or(Value::Null);
            let is_picked = plan
                .moves
                .iter()
                .flat_map(|step| &step.picks)
                .any(|pick| term.free_variables().contains(&ocl::id(pick)));
            if ambient::check().is_err() || (!is_picked && (value.is_null() || failed.contains(&value))) {
                continue;
            }
            if !works(&with(&plan, &term), sample) {
                failed.insert(value);
                continue;
            }
            let fits: Vec<bool> =
                examples.iter().map(|(other, alike)| works(&with(alike, &term), other)).collect();
            let is_perfect = count(&fits) == fits.len();
            if best.as_ref().is_none_or(|(_, known)| count(&fits) > count(known)) {
                best = Some((term, fits));
            }
            if is_perfect {
                break;
            }
        }
        if let Some((term, fits)) = best {
            plan = with(&plan, &term);
            let kept = examples.iter().zip(fits).filter(|(_, fits)| *fits);
            examples = kept.map(|((other, alike), _)| (*other, with(alike, &term))).collect();
        }
    }
    plan
}

/// The terms that might stand for an input, simplest first.
fn terms(shop: &Workshop, claim: &Claim, plan: &Plan, at: usize, input: usize) -> Vec<Expr> {
    let (model, step) = (shop.model, &plan.moves[at]);
    let (found, ty) = (&step.inputs[input], &step.inputs[input].ty);
    let fits = |term: &Expr| term.ty == *ty || (*ty == Type::Real && term.ty == Type::Integer);
    let picks = plan.moves[..=at].iter().flat_map(|step| step.picks.iter().cloned());
    let mut variables: Vec<Expr> = claim.variables.iter().cloned().chain(picks).collect();
    variables.sort_by_key(|variable| {
        step.inputs.iter().all(|input| input.as_variable() != variable.as_variable())
    });
    let near = phrases::near_objects(model, &variables);
    let mut read: Vec<Expr> =
        variables.iter().filter(|variable| variable.ty.class().is_none()).cloned().collect();
    read.extend(
        near.iter().flat_map(|object| shop.phrases.values(model, object)).chain(shop.phrases.closed.clone()),
    );
    // How far the two sides of a condition are apart is what an argument often has to make up.
    for condition in near.iter().flat_map(|object| shop.phrases.about(model, object)) {
        read.extend(
            sides(&condition)
                .into_iter()
                .flat_map(|(left, _, right)| [difference(left, right), difference(right, left)]),
        );
    }
    let (keys, others): (Vec<_>, Vec<_>) =
        stored_in(model, step, input).into_iter().partition(|&id| model[id].key);
    let unused = |attributes: &[AttributeId]| {
        attributes.iter().flat_map(|&id| shop.unused_values(id)).collect::<Vec<_>>()
    };
    let earlier =
        plan.moves[..=at].iter().flat_map(|step| &step.inputs).filter(|one| !shop.unused_in(one).is_empty());
    let plain = match ty {
        Type::Integer | Type::Real => vec![ocl::integer(1), ocl::integer(0)],
        Type::Boolean | Type::Enum(_) | Type::String => vec![found.clone()],
        _ => Vec::new(),
    };
    let constants = shop.phrases.constants.iter().cloned().map(ocl::constant);
    let simple: Vec<Expr> =
        plain.into_iter().chain(read.iter().cloned()).chain(constants.clone()).filter(fits).collect();

    let mut terms = unused(&keys);
    terms.extend(simple.iter().chain(earlier).cloned().chain(unused(&others)));
    if ocl::is_ordered(ty) {
        let one = ocl::integer(1);
        terms.extend(
            simple.iter().flat_map(|term| [Op::Add, Op::Subtract].map(|op| ocl::arithmetic(term, op, &one))),
        );
        let margins: Vec<Expr> =
            constants.filter(|one| ocl::is_number(&one.ty)).take(Threshold::PairedTerms.get()).collect();
        let quantities: Vec<&Expr> =
            read.iter().filter(|term| ocl::is_ordered(&term.ty)).take(Threshold::PairedTerms.get()).collect();
        let numbers = || quantities.iter().copied().filter(|term| ocl::is_number(&term.ty));
        terms.extend(numbers().map(|term| ocl::unary(Op::Negate, term)));
        for (&first, &second) in
            quantities.iter().flat_map(|first| quantities.iter().map(move |second| (first, second)))
        {
            terms.extend(
                (ocl::is_number(&second.ty) || first.ty == Type::Date)
                    .then(|| ocl::arithmetic(first, Op::Subtract, second)),
            );
        }
        for (&quantity, margin) in
            quantities.iter().flat_map(|quantity| margins.iter().map(move |margin| (quantity, margin)))
        {
            terms.extend([Op::Subtract, Op::Add].map(|op| ocl::arithmetic(quantity, op, margin)));
        }
        for first in quantities.iter().copied().chain(&unused(&keys)) {
            let addends = numbers().chain(Some(found).filter(|found| ocl::is_number(&found.ty)));
            terms.extend(addends.map(|second| ocl::arithmetic(first, Op::Add, second)));
        }
    }
    terms.retain(fits);
    terms.push(found.clone());
    terms
}

/// The attributes in which the move stores the input as it is.
fn stored_in(model: &Model, step: &Move, input: usize) -> Vec<AttributeId> {
    let event = step.script.event.map(|event| &model[event]);
    let parameter = event.and_then(|event| event.parameters.get(input)).copied();
    let mut attributes = Vec::new();
    for cue in &step.script.cues {
        let Cue::Call { node, task, choices } = cue else { continue };
        let is_given = |opening| choices.contains(&(opening, Source::Input(input)));
        let is_passed = |at: usize| {
            let call = event.map(|event| &event.nodes[*node].kind);
            let written =
                if let Some(NodeKind::Call { arguments, .. }) = call { arguments[at].as_ref() } else { None };
            written.map_or_else(
                || is_given(Opening::Argument(at)),
                |argument| parameter.is_some() && argument.as_variable() == parameter,
            )
        };
        for effect in &model[*task].effects {
            if let Action::SetAttribute { attribute, value, .. } = &effect.action {
                let position =
                    model[*task].parameters.iter().position(|&one| Some(one) == value.as_variable());
                attributes.extend(position.is_some_and(is_passed).then_some(*attribute));
            }
        }
        let written = model[*task]
            .writes
            .iter()
            .filter_map(|slot| if let Slot::Attribute(id) = slot { Some(*id) } else { None });
        attributes.extend(written.filter(|&id| is_given(Opening::Attribute(id))));
    }
    attributes
}

/// The endings that a plan of these moves might have, best first.
pub fn endings(
    claim: &Claim,
    moves: usize,
    last: &State,
    sample: &Sample,
    takers: &[ClassId],
    measures: &[Measure],
) -> Vec<Ending> {
    // All the ways to match the steps in order, with the last at the end.
    let mut positions = vec![vec![moves]];
    for _ in 1..claim.query.steps.len() {
        let earlier = |later: &Vec<usize>| {
            (0..=later[0]).rev().map(|at| [&[at], &later[..]].concat()).collect::<Vec<_>>()
        };
        positions = positions.iter().flat_map(earlier).take(Threshold::StepPlacements.get()).collect();
    }
    let instance = sample.bindings.first().and_then(|(_, value)| value.as_object());
    let taker = takers.iter().filter(|&&state| instance.is_some_and(|instance| last.is_in(instance, state)));
    (positions.into_iter().map(Ending::Matches))
        .chain(taker.map(|&state| Ending::HandsOver(state)))
        .chain((!measures.is_empty()).then_some(Ending::Lowers))
        .collect()
}
