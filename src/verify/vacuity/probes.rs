//! The questions that show whether each part of a query can matter, from the largest part to the smallest.

use std::collections::BTreeSet;

use bauml_lang::model::{
    ClassKind, ClassTest, Expr, ExprKind, Literal, Loop, Matcher, Model, Moment, Navigation, Op, Query,
    QueryKind, Step, Type, VariableId,
};
use bauml_lang::print;
use bauml_lang::source::Span;

use crate::runtime::tuning::Threshold;
use crate::verify::{Vacuity, VacuityCause};

/// How many parts of one step's condition are looked at. With the `def`s that it calls, there can be exponentially many.
const MOST_PARTS: usize = 2_000;

pub struct Probe {
    /// If this is unreachable, the part cannot matter.
    pub query: Query,
    /// If this is unreachable too, the cause lies outside the part.
    pub premise: Option<Query>,
    pub vacuity: Vacuity,
}

/// `is_denied` says that the query passes by being unreachable. Otherwise a run has matched every step.
pub fn of(model: &Model, query: &Query, is_denied: bool) -> Vec<Probe> {
    let mut probes = if is_denied { of_steps(model, query) } else { Vec::new() };
    for step in &query.steps {
        let mut walk =
            Walk { model, query, step, context: Vec::new(), probes: &mut probes, parts_left: MOST_PARTS };
        condition(step).into_iter().for_each(|condition| walk.visit(condition));
    }
    probes
}

fn condition(step: &Step) -> Option<&Expr> {
    match &step.matcher {
        Matcher::Condition(condition) => Some(condition),
        Matcher::On(_, condition) => condition.as_ref(),
    }
}

fn mentioned(step: &Step) -> BTreeSet<VariableId> {
    let matched = if let Matcher::On(patterns, _) = &step.matcher { &patterns[..] } else { &[] };
    let arguments =
        matched.iter().chain(&step.without).flat_map(|pattern| pattern.arguments.iter().flatten());
    arguments.chain(condition(step)).flat_map(Expr::free_variables).collect()
}

/// Whether the steps are possible, with only the variables that they mention.
fn possible(query: &Query, steps: Vec<Step>) -> Query {
    let used: BTreeSet<_> = steps.iter().flat_map(mentioned).collect();
    let variables = query.variables.iter().copied().filter(|variable| used.contains(variable)).collect();
    Query {
        name: query.name.clone(),
        kind: QueryKind::Possible,
        variables,
        from: None,
        steps,
        span: query.span,
    }
}

/// A step that can match anywhere in a run.
fn anywhere(matcher: Matcher, span: Span) -> Step {
    Step { next: false, matcher, without: Vec::new(), span }
}

/// The conditions that the variables which are objects have their types.
fn typed(model: &Model, variables: impl Iterator<Item = VariableId>, span: Span) -> Vec<Expr> {
    let test = |variable: VariableId| {
        let (object, class) = (Box::new(model.variable(variable, span)), model[variable].ty.class()?);
        let kind = ExprKind::Classify { object, test: ClassTest::IsKindOf, class, moment: Moment::Now };
        Some(Expr { kind, ty: Type::Boolean, span })
    };
    variables.filter_map(test).collect()
}

/// The step alone, with another condition. Its variables must have their types wherever they had to before.
fn with_condition(model: &Model, query: &Query, step: &Step, other: Expr) -> Query {
    let matcher = match &step.matcher {
        Matcher::On(patterns, _) => Matcher::On(patterns.clone(), Some(other)),
        Matcher::Condition(written) => {
            let mut conditions = typed(model, written.free_variables().into_iter(), step.span);
            conditions.push(other);
            Matcher::Condition(Expr::balanced(Op::And, conditions))
        }
    };
    possible(query, vec![anywhere(matcher, step.span)])
}

fn of_steps(model: &Model, query: &Query) -> Vec<Probe> {
    let mut probes = Vec::new();
    let mut add =
        |query, cause, span| probes.push(Probe { query, premise: None, vacuity: Vacuity { cause, span } });
    let used: BTreeSet<_> = query.steps.iter().flat_map(mentioned).collect();
    for variable in query.variables.iter().copied().filter(|variable| !used.contains(variable)) {
        for test in typed(model, [variable].into_iter(), model[variable].span) {
            let span = test.span;
            add(
                possible(query, vec![anywhere(Matcher::Condition(test), span)]),
                VacuityCause::Variables,
                span,
            );
        }
    }
    match &query.steps[..] {
        // That the one step never matches is the claim itself, so ask only for what it starts from.
        [Step { matcher: Matcher::On(_, None), .. }] | [] => {}
        [only @ Step { matcher: Matcher::On(patterns, Some(_)), .. }] => {
            let step = Step { matcher: Matcher::On(patterns.clone(), None), ..only.clone() };
            add(possible(query, vec![step]), VacuityCause::Event, only.span);
        }
        [only @ Step { matcher: Matcher::Condition(written), .. }] => {
            let tests = typed(model, written.free_variables().into_iter(), only.span);
            if !tests.is_empty() {
                let step =
                    Step { matcher: Matcher::Condition(Expr::balanced(Op::And, tests)), ..only.clone() };
                add(possible(query, vec![step]), VacuityCause::Variables, only.span);
            }
        }
        [first, later @ ..] => {
            add(possible(query, vec![first.clone()]), VacuityCause::Step(1), first.span);
            for (number, step) in (2..).zip(later).take(Threshold::VacuityProbes.get()) {
                let alone = anywhere(step.matcher.clone(), step.span);
                add(possible(query, vec![alone]), VacuityCause::Step(number), step.span);
            }
            if let [start @ .., end, _] = &query.steps[..]
                && !start.is_empty()
            {
                let steps = query.steps[..=start.len()].to_vec();
                add(
                    possible(query, steps),
                    VacuityCause::Beginning(start.len() + 1),
                    first.span.to(end.span),
                );
            }
        }
    }
    // As above, the patterns of a query that has nothing else are its claim.
    for step in query.steps.iter().filter(|step| query.steps.len() > 1 || condition(step).is_some()) {
        let Matcher::On(patterns, _) = &step.matcher else { continue };
        let written: Vec<_> = patterns.chunk_by(|a, b| a.span == b.span).collect();
        for one in written.iter().filter(|_| written.len() > 1).take(Threshold::VacuityProbes.get()) {
            let alone = anywhere(Matcher::On(one.to_vec(), None), step.span);
            add(possible(query, vec![alone]), VacuityCause::Alternative, one[0].span);
        }
    }
    probes
}

/// What surrounds a part of a condition.
enum Frame<'a> {
    /// The part is evaluated only if this has the given value.
    When(&'a Expr, bool),
    /// The part matters only if this, its neighbour in an `and`, is true.
    Beside(&'a Expr),
    Let(VariableId, &'a Expr),
    Each(&'a Expr, &'a [VariableId]),
}

/// Goes through the condition of a step, and probes its implications and comparisons.
struct Walk<'a> {
    model: &'a Model,
    query: &'a Query,
    step: &'a Step,
    /// Outermost first.
    context: Vec<Frame<'a>>,
    probes: &'a mut Vec<Probe>,
    parts_left: usize,
}

impl<'a> Walk<'a> {
    fn has_room(&mut self) -> bool {
        self.parts_left = self.parts_left.saturating_sub(1);
        self.parts_left > 0 && self.probes.len() < Threshold::VacuityProbes.get()
    }

    fn under(&mut self, frames: impl IntoIterator<Item = Frame<'a>>, part: &'a Expr) {
        let outer = self.context.len();
        self.context.extend(frames);
        self.visit(part);
        self.context.truncate(outer);
    }

    fn visit(&mut self, expr: &'a Expr) {
        if !self.has_room() {
            return;
        }
        match &expr.kind {
            ExprKind::Operation { op: Op::Implies, operands }
                if let [antecedent, consequent] = &operands[..] =>
            {
                // A comparison that is always null says better why the antecedent is never true.
                self.visit(antecedent);
                self.add(antecedent.clone(), VacuityCause::Antecedent, antecedent);
                self.under([Frame::When(antecedent, true)], consequent);
            }
            ExprKind::Operation { op: Op::And, .. } => {
                let conjuncts = expr.conjuncts();
                let sure: Vec<_> = conjuncts.iter().copied().filter(|part| !self.may_be_null(part)).collect();
                for part in conjuncts {
                    let others = sure.iter().filter(|&&other| !std::ptr::eq(other, part));
                    self.under(others.map(|other| Frame::Beside(other)), part);
                }
            }
            ExprKind::Operation { op, operands } => {
                self.comparison(expr, *op, operands);
                operands.iter().for_each(|operand| self.visit(operand));
            }
            ExprKind::If { condition, then, otherwise } => {
                self.visit(condition);
                self.under([Frame::When(condition, true)], then);
                self.under([Frame::When(condition, false)], otherwise);
            }
            ExprKind::Let { variable, value, body } => {
                self.visit(value);
                self.under([Frame::Let(*variable, value)], body);
            }
            ExprKind::Loop { iterator: Loop::Closure, source, .. } | ExprKind::Iterate { source, .. } => {
                self.visit(source)
            }
            ExprKind::Loop { iterator, source, variables, body } => {
                self.visit(source);
                if *iterator == Loop::ForAll {
                    self.add(Expr::test(Op::NotEmpty, vec![(**source).clone()]), VacuityCause::Range, source);
                }
                self.under([Frame::Each(source, variables)], body);
            }
            ExprKind::Call { object, def, arguments, moment: Moment::Now }
                if expr.ty == Type::Boolean && !self.model[*def].recursive =>
            {
                let def = &self.model[*def];
                let bound = std::iter::once((def.this, &**object))
                    .chain(def.parameters.iter().copied().zip(arguments));
                self.under(bound.map(|(variable, value)| Frame::Let(variable, value)), &def.body);
            }
            _ => expr.children().into_iter().for_each(|child| self.visit(child)),
        }
    }

    /// An ordering is `null` if either side is. An equation has a value, but says nothing of a side that never has.
    fn comparison(&mut self, whole: &Expr, op: Op, sides: &[Expr]) {
        let is_order = matches!(op, Op::Less | Op::LessOrEqual | Op::Greater | Op::GreaterOrEqual);
        if !(is_order || matches!(op, Op::Equal | Op::NotEqual)) || sides.iter().any(Expr::is_nothing) {
            return;
        }
        let doubtful: Vec<_> = sides.iter().filter(|side| self.may_be_null(side)).collect();
        let is_defined =
            |side: &Expr| Expr::test(Op::Not, vec![Expr::test(Op::IsUndefined, vec![side.clone()])]);
        if !is_order {
            doubtful.into_iter().for_each(|side| self.add(is_defined(side), VacuityCause::Null, side));
        } else if !doubtful.is_empty() {
            self.add(
                Expr::balanced(Op::And, doubtful.into_iter().map(is_defined).collect()),
                VacuityCause::Null,
                whole,
            );
        }
    }

    /// Adds the probe whether `wanted` can be true at the current place.
    fn add(&mut self, wanted: Expr, cause: fn(String) -> VacuityCause, part: &Expr) {
        let cause = cause(print::expression(self.model, part));
        // Neighbours that rule each other out are what a `never` claims, so only a `null` is judged beside them.
        let is_null = matches!(cause, VacuityCause::Null(_));
        let has_neighbours = is_null && self.context.iter().any(|frame| !matches!(frame, Frame::Let(..)));
        let ask =
            |wanted| with_condition(self.model, self.query, self.step, self.in_context(wanted, is_null));
        let premise = has_neighbours.then(|| ask(Expr::boolean(true, part.span)));
        let probe = Probe { query: ask(wanted), premise, vacuity: Vacuity { cause, span: part.span } };
        self.probes.push(probe);
    }

    fn in_context(&self, wanted: Expr, with_neighbours: bool) -> Expr {
        let (mut inner, mut beside) = (wanted, Vec::new());
        // Conditions are gathered, so that many of them do not make a deep tree.
        let joined = |beside: &mut Vec<Expr>, inner| {
            Expr::balanced(Op::And, beside.drain(..).rev().chain([inner]).collect())
        };
        for frame in self.context.iter().rev() {
            match *frame {
                Frame::When(condition, true) => beside.push(condition.clone()),
                Frame::When(condition, false) => beside.push(Expr::test(Op::Not, vec![condition.clone()])),
                Frame::Beside(other) => beside.extend(with_neighbours.then(|| other.clone())),
                Frame::Let(variable, value) => {
                    inner = Expr::binding(variable, value.clone(), joined(&mut beside, inner))
                }
                Frame::Each(source, variables) => {
                    let body = joined(&mut beside, inner);
                    inner =
                        Expr::looping(Loop::Exists, source.clone(), variables.to_vec(), body, Type::Boolean);
                }
            }
        }
        joined(&mut beside, inner)
    }

    /// Whether it is worth asking the solver if the value is always `null`.
    fn may_be_null(&mut self, expr: &Expr) -> bool {
        let model = self.model;
        if !self.has_room() || expr.ty.element().is_some() {
            return false;
        }
        let is_open = match &expr.kind {
            ExprKind::Literal(literal) => *literal == Literal::Null,
            ExprKind::Variable(variable) => {
                let bound = self.context.iter().rev().find_map(|frame| match *frame {
                    Frame::Let(bound, value) if bound == *variable => Some(value),
                    _ => None,
                });
                bound.is_some_and(|value| self.may_be_null(value))
            }
            // In a `where`, an object may not exist yet, or may have left the state that has the attribute.
            ExprKind::Attribute { attribute, moment, .. } if !model.is_global(*attribute) => {
                let is_of_state = matches!(model[model[*attribute].owner].kind, ClassKind::State(_));
                model[*attribute].optional
                    || *moment == Moment::Before
                    || (is_of_state && matches!(self.step.matcher, Matcher::On(..)))
            }
            ExprKind::Navigate { navigation, .. } => match *navigation {
                Navigation::ToEnd { association, to, .. } => model[association].roles[to].lower == 0,
                Navigation::ToLinks { .. } => true,
                Navigation::FromLink { .. } => false,
            },
            ExprKind::Call { def, .. } => model[*def].recursive || self.may_be_null(&model[*def].body),
            ExprKind::Classify { test, .. } => *test == ClassTest::AsType,
            ExprKind::Operation { op: Op::Sum, operands } => operands.iter().any(|source| {
                matches!(&source.kind, ExprKind::Loop { iterator: Loop::Collect, body, .. } if self.may_be_null(body))
            }),
            ExprKind::Operation { op: Op::IsUndefined, .. } | ExprKind::Loop { .. } => return false,
            ExprKind::Operation { op: Op::Equal | Op::NotEqual, operands } if operands.iter().any(Expr::is_nothing) => {
                return false;
            }
            ExprKind::Operation { op: Op::Divide | Op::Div | Op::Mod, operands } => {
                !matches!(operands.last().map(|divisor| &divisor.kind), Some(ExprKind::Literal(Literal::Integer(n))) if *n != 0.into())
            }
            ExprKind::Operation { op, .. } => matches!(op, Op::Least | Op::Greatest),
            _ => false,
        };
        is_open || expr.children().into_iter().any(|child| self.may_be_null(child))
    }
}
