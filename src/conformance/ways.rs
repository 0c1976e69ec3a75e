//! The ways that one event can go, among which the system may take any.
//!
//! Decisions, orders of tasks, objects, truths and enum values are listed in full. A free number, date or text
//! cannot be, so it is searched for: by the secant method, it is moved to each side of each comparison that it
//! takes part in, and to where it explains a number that the system shows. For linear rules that misses nothing.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use bauml_lang::model::{EventId, Expr, ExprKind, Model, Op, Type};
use bauml_lang::source::Span;
use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::Zero;

use super::compare::{Comparison, Difference};
use super::protocol::View;
use super::tables::{Field, Ids, read_value};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Cause, Names, Next, State, Value};
use crate::runtime::tuning::Threshold;
use crate::suite::play::readings::{around, distances, is_measured, readings, secant, shifted};
use crate::suite::play::{Call, Input, Place, Plain, Source, Stage, Trial};

/// One way, held against what the system shows.
pub struct Way {
    pub trial: Trial,
    /// The answers to its finite choices.
    pub trail: Vec<usize>,
    /// The pairings of ids with the fewest differences.
    pub pairings: Vec<Ids>,
    pub differences: Vec<Difference>,
}

#[derive(Default)]
pub struct Ways {
    pub all: Vec<Way>,
    /// Set if the model may have a way that fits better than any of these.
    pub is_partial: bool,
}

pub struct Search<'a> {
    pub stage: &'a Stage<'a>,
    pub state: &'a State,
    pub ids: &'a Ids,
    pub view: &'a View,
}

/// Values for inputs that have infinitely many.
type Guess = BTreeMap<Input, Value>;

/// A number that a guess can change.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Measure {
    Comparison(Span, usize),
    /// By how much the model exceeds what the system shows.
    Excess(ObjectId, String),
}

impl Search<'_> {
    /// The ways that agree with what `call` fixes. The search for values starts from those of `suggested`.
    pub fn ways(&self, mut call: Call, suggested: &Call) -> Ways {
        let mut ways = Ways::default();
        let mut pending = VecDeque::from([(Vec::new(), suggested.inputs.clone())]);
        let (mut tried, mut regions) = (BTreeSet::new(), BTreeSet::new());
        while let Some((prefix, guess)) = pending.pop_front() {
            if !tried.insert((prefix.clone(), guess.clone())) {
                continue;
            }
            if ways.all.len() >= Threshold::TestedWays.get() {
                ways.is_partial = true;
                break;
            }
            let (way, odometer) = self.play(&call, &prefix, &guess, &mut ways.is_partial);
            // Each way that creates an object at the same point gives it the same identity, so they compare.
            let made = way.trial.call.inputs.iter().filter(|(input, _)| input.is_identity());
            call.inputs.extend(made.map(|(input, object)| (*input, object.clone())));
            pending.extend(odometer.branches(prefix.len()).into_iter().map(|branch| (branch, guess.clone())));
            if !odometer.drawn.is_empty() {
                ways.is_partial |= matches!(way.trial.cause(), Some(Cause::Postcondition { .. }))
                    || !is_linear(self.stage, call.event);
                let measures = self.measures(&way);
                let signs =
                    measures.iter().map(|(key, number)| (key.clone(), number.cmp(&BigRational::zero())));
                let region = (
                    way.trail.clone(),
                    signs.collect::<Vec<_>>(),
                    way.differences.len(),
                    way.trial.step().is_some(),
                );
                if regions.insert(region) {
                    let further = self.further(&call, &way, &odometer.drawn, &measures, &mut ways.is_partial);
                    // Another value may open other branches, so only the answers before the first value stand.
                    let kept = &way.trail[..odometer.before_drawing];
                    pending.extend(further.into_iter().map(|guess| (kept.to_vec(), guess)));
                }
            }
            ways.all.push(way);
        }
        ways
    }

    fn play<'g>(
        &'g self,
        call: &Call,
        prefix: &'g [usize],
        guess: &'g Guess,
        is_partial: &mut bool,
    ) -> (Way, Odometer<'g>) {
        let mut odometer = Odometer {
            model: self.stage.model,
            prefix,
            guess,
            taken: Vec::new(),
            drawn: Guess::new(),
            before_drawing: 0,
        };
        let trial = self.stage.play(self.state, call, &mut odometer);
        let comparison = Comparison::new(self.stage.model, Names::default(), trial.after(), self.view);
        let (pairings, is_complete) = comparison.pairings(self.ids);
        *is_partial |= !is_complete || matches!(trial.cause(), Some(Cause::Limit(_)));
        let mut compared: Vec<_> =
            pairings.into_iter().map(|ids| (comparison.differences(&ids, self.state), ids)).collect();
        let fewest = compared.iter().map(|(differences, _)| differences.len()).min();
        compared.retain(|(differences, _)| Some(differences.len()) == fewest);
        let (differences, pairings): (Vec<_>, _) = compared.into_iter().unzip();
        let trail = odometer.taken.iter().map(|&(answer, _)| answer).collect();
        let differences = differences.into_iter().next().unwrap_or_default();
        (Way { trial, trail, pairings, differences }, odometer)
    }

    fn measures(&self, way: &Way) -> BTreeMap<Measure, BigRational> {
        let read = distances(&readings(self.stage.model, way.trial.visits(self.stage)));
        let comparisons =
            read.into_iter().map(|((site, nth), distance)| (Measure::Comparison(site, nth), distance));
        let excess = |difference: &Difference| {
            Some((Measure::Excess(difference.object?, difference.column.clone()), difference.excess.clone()?))
        };
        let excesses = way.differences.iter().filter(|_| way.trial.step().is_some()).filter_map(excess);
        comparisons.chain(excesses).collect()
    }

    /// The guesses that differ from `drawn` in one value, and are worth a try.
    fn further(
        &self,
        call: &Call,
        way: &Way,
        drawn: &Guess,
        measures: &BTreeMap<Measure, BigRational>,
        is_partial: &mut bool,
    ) -> Vec<Guess> {
        let (mut further, mut explained) = (Vec::new(), BTreeSet::new());
        for (&input, value) in drawn {
            let Some((_, ty)) = input.declared(self.stage.model, call.event) else { continue };
            let with = |value: Value| drawn.clone().into_iter().chain([(input, value)]).collect::<Guess>();
            if !is_measured(ty) {
                further.extend(self.texts(call.event).into_iter().map(with));
                continue;
            }
            let (mut moved, mut roots) = (BTreeSet::new(), BTreeSet::new());
            // At a boundary, a step to one side is refused and shows nothing.
            for step in [1, -1] {
                let Some(probe) = shifted(value, ty, &BigRational::from_integer(step.into())).map(with)
                else {
                    continue;
                };
                let probed = self.measures(&self.play(call, &way.trail, &probe, is_partial).0);
                for (key, from) in measures {
                    let Some(root) = probed.get(key).and_then(|to| secant(step, from, to)) else { continue };
                    moved.extend(matches!(key, Measure::Excess(..)).then_some(key));
                    roots.insert(root);
                }
                further.push(probe);
            }
            // Two boundaries of a real may be less than 1 apart.
            let between =
                roots.iter().zip(roots.iter().skip(1)).map(|(low, high)| (low + high) / BigInt::from(2));
            let shifts = roots.iter().cloned().flat_map(around).chain(between.filter(|_| *ty == Type::Real));
            further.extend(shifts.filter_map(|shift| shifted(value, ty, &shift)).map(with));
            // Two values that add up to one number may have to move together.
            *is_partial |= !explained.is_disjoint(&moved);
            explained.extend(moved);
        }
        further
    }

    /// Each text that the system shows or the model has, and two that neither is likely to.
    fn texts(&self, event: EventId) -> BTreeSet<Value> {
        let model = self.stage.model;
        let cells = self.view.tables.iter().flat_map(|table| {
            let cells = table.rows.iter().flat_map(|row| &row.cells);
            cells.filter(|cell| matches!(table.columns[cell.columns[0]].field, Field::Attribute(id) if model[id].ty == Type::String))
        });
        let shown = cells.filter_map(|cell| read_value(model, &cell.json, &Type::String));
        let stored = self.state.objects().into_iter().flat_map(|object| self.state.attributes_of(object));
        let known = stored.map(|(_, value)| value).chain(&self.stage.footprint(event).constants).cloned();
        let texts = shown.chain(known).filter(|value| matches!(value, Value::String(_)));
        texts
            .chain(
                [0, 1].map(|number| {
                    format!("unseen {}", self.state.objects().len() * 2 + number).as_str().into()
                }),
            )
            .collect()
    }
}

/// Whether the event computes only with sums and constant factors.
fn is_linear(stage: &Stage, event: EventId) -> bool {
    let mut is_linear = true;
    let mut check = |part: &Expr| match &part.kind {
        ExprKind::Operation { op: Op::Multiply, operands } => {
            is_linear &= operands.iter().any(|factor| matches!(factor.kind, ExprKind::Literal(_)));
        }
        ExprKind::Operation { op: Op::Divide, operands } => {
            is_linear &= matches!(operands.last().map(|divisor| &divisor.kind), Some(ExprKind::Literal(_)));
        }
        ExprKind::Operation {
            op:
                Op::Div
                | Op::Mod
                | Op::Abs
                | Op::Min
                | Op::Max
                | Op::Floor
                | Op::Round
                | Op::Least
                | Op::Greatest
                | Op::Library(_),
            ..
        } => is_linear = false,
        _ => {}
    };
    let places = stage.footprint(event).places.iter().filter(|place| !matches!(place, Place::Guard(_)));
    places.for_each(|place| _ = place.unfold(stage.model, &mut check));
    is_linear
}

/// Answers the first finite choices as it is told, and notes how many answers each choice has.
struct Odometer<'a> {
    model: &'a Model,
    prefix: &'a [usize],
    guess: &'a Guess,
    /// Each answer, with the number of answers that there were.
    taken: Vec<(usize, usize)>,
    drawn: Guess,
    /// How many answers came before the first value was drawn.
    before_drawing: usize,
}

impl Odometer<'_> {
    fn turn(&mut self, count: usize) -> Option<usize> {
        // Always taking the first edge could go round a loop for ever.
        let answer = self.prefix.get(self.taken.len()).unwrap_or(&self.taken.len()).checked_rem(count)?;
        self.taken.push((answer, count));
        Some(answer)
    }

    /// The prefixes that part from this way after its first `fixed` answers.
    fn branches(&self, fixed: usize) -> Vec<Vec<usize>> {
        let mut branches = Vec::new();
        for (position, &(answer, count)) in self.taken.iter().enumerate().skip(fixed) {
            let before = self.taken[..position].iter().map(|&(answer, _)| answer);
            let others = (0..count).filter(|&other| other != answer);
            branches.extend(others.map(|other| before.clone().chain([other]).collect()));
        }
        branches
    }
}

impl Source for Odometer<'_> {
    fn pick(&mut self, options: &[Next]) -> usize {
        self.turn(options.len()).unwrap_or(0)
    }

    fn value(&mut self, input: Input, ty: &Type, objects: &[ObjectId], state: &State) -> Option<Value> {
        Some(match ty {
            Type::Boolean => (self.turn(2)? == 1).into(),
            Type::Enum(id) => Value::Enum(*id, self.turn(self.model[*id].literals.len())?),
            Type::Class(_) => objects[self.turn(objects.len())?].into(),
            _ => {
                let value = self
                    .guess
                    .get(&input)
                    .cloned()
                    .or_else(|| Plain::default().value(input, ty, objects, state))?;
                if self.drawn.is_empty() {
                    self.before_drawing = self.taken.len();
                }
                self.drawn.insert(input, value.clone());
                value
            }
        })
    }
}
