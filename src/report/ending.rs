//! How the witness of a query ends: what broke, with the values of the parts of the expression that decide it.
//!
//! The parts are quoted from the source, so they read as the user wrote them, whatever they were lowered to.

use bauml_lang::model::{
    ClassTest, Expr, ExprKind, Goal, Loop, Matcher, Model, Moment, Op, Type, VariableId,
};
use bauml_lang::parse::lexer;
use bauml_lang::source::{Sources, Span};
use serde::Serialize;

use super::story::Teller;
use super::wording::shortened;
use crate::interpret::{Run, State, Value, evaluate_across, match_end};
use crate::verify::Outcome;

/// More parts than this would hide the few that matter.
const MOST_PARTS: usize = 12;
/// How many elements are tried in search of the one that decides a `forAll` or an `exists`.
const MOST_ELEMENTS: usize = 10_000;

#[derive(Serialize)]
pub(super) struct Ending {
    #[serde(skip)]
    pub title: &'static str,
    /// After how many events the last step of the query matches.
    pub after: usize,
    /// The last step, and what became of it.
    pub summary: String,
    pub parts: Vec<Part>,
}

#[derive(Serialize, PartialEq)]
pub(super) struct Part {
    pub expression: String,
    pub value: String,
}

impl std::fmt::Display for Part {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} is {}", self.expression, self.value)
    }
}

impl Ending {
    /// `None` unless the check is a query that the run matches.
    pub fn of(model: &Model, sources: &Sources, outcome: &Outcome, run: &Run) -> Option<Self> {
        let Goal::Query(query) = outcome.check.goal else { return None };
        let (after, step) = (match_end(model, run, &model[query])?, model[query].steps.last()?);
        let state = |position: usize| run.states().nth(position);
        let (before, now) = (state(after.saturating_sub(1))?, state(after)?);
        let (teller, bindings) = (Teller::of_run(model, run), run.bindings.clone());
        let mut reader = Reader { teller, sources, before, now, bindings, parts: Vec::new() };
        let summary = match &step.matcher {
            Matcher::Condition(condition) => {
                reader.deciding(condition, condition.span);
                let when = match after {
                    _ if after == run.length() => String::new(),
                    0 => " at the start".into(),
                    _ => format!(" after event {after}"),
                };
                format!("`{}` is {}{when}", quote(sources, condition.span), reader.shown(condition))
            }
            Matcher::On(_, condition) => {
                condition.iter().for_each(|condition| reader.deciding(condition, condition.span));
                format!("event {after} matches `{}`", quote(sources, step.span))
            }
        };
        let title = if outcome.check.expects_reachable { "What holds" } else { "What broke" };
        Some(Self { title, after, summary, parts: reader.parts })
    }
}

/// The source text on one line, without its comments.
fn quote(sources: &Sources, span: Span) -> String {
    let file = sources.get(span.file).map(|file| file.source().as_str());
    let text = file.ok().and_then(|text| text.get(span.start..span.end)).unwrap_or_default();
    let (mut line, mut end) = (String::new(), 0);
    for (_, token) in lexer::tokens(text, span.file) {
        line += if token.start > std::mem::replace(&mut end, token.end) { " " } else { "" };
        line += &text[token.start..token.end];
    }
    shortened(&line)
}

struct Reader<'a> {
    teller: Teller<'a>,
    sources: &'a Sources,
    before: &'a State,
    now: &'a State,
    bindings: Vec<(VariableId, Value)>,
    parts: Vec<Part>,
}

impl Reader<'_> {
    fn value(&self, expr: &Expr) -> Option<Value> {
        evaluate_across(self.teller.model, self.before, self.now, &self.bindings, expr).ok()
    }

    fn truth(&self, expr: &Expr) -> Option<bool> {
        if let Value::Boolean(truth) = self.value(expr)? { Some(truth) } else { None }
    }

    fn shown(&self, expr: &Expr) -> String {
        self.value(expr).map_or("not known".into(), |value| shortened(&self.teller.value(&value, &expr.ty)))
    }

    fn note(&mut self, expression: String, value: String) {
        let part = Part { expression, value };
        if self.parts.len() < MOST_PARTS && !self.parts.contains(&part) {
            self.parts.push(part);
        }
    }

    /// Notes the parts that give a condition its value. `told` is the last span whose value has been given. A part
    /// with that span is one that the checker wrote, and has no text of its own.
    fn deciding(&mut self, expr: &Expr, told: Span) {
        if self.parts.len() >= MOST_PARTS {
            return;
        }
        let truth = self.truth(expr);
        match &expr.kind {
            ExprKind::Operation {
                op: op @ (Op::And | Op::Or | Op::Implies | Op::Not | Op::Xor),
                operands,
            } => {
                // One operand is enough to make an `and` false, and to make an `or` or an `implies` true.
                let settles = |&(position, operand): &(usize, &Expr)| {
                    let wanted = match op {
                        Op::And => false,
                        Op::Or => true,
                        Op::Implies => position > 0,
                        _ => return false,
                    };
                    self.truth(operand) == Some(wanted)
                };
                match operands.iter().enumerate().find(settles) {
                    Some((_, operand)) => self.deciding(operand, told),
                    None => operands.iter().for_each(|operand| self.deciding(operand, told)),
                }
            }
            ExprKind::Loop {
                iterator: iterator @ (Loop::ForAll | Loop::Exists),
                source,
                variables,
                body,
            } => {
                let items = self.value(source).map(|value| value.items().to_vec()).unwrap_or_default();
                let (wanted, outer) = (*iterator == Loop::Exists, self.bindings.len());
                if truth == Some(wanted) && self.bind(variables, &items, body, wanted, &mut { MOST_ELEMENTS })
                {
                    variables.iter().for_each(|&variable| self.note_variable(variable));
                    self.deciding(body, told);
                } else {
                    self.operand(source, told);
                }
                self.bindings.truncate(outer);
            }
            ExprKind::If { condition, then, otherwise } => {
                self.deciding(condition, told);
                if let Some(is_then) = self.truth(condition) {
                    self.deciding(if is_then { then } else { otherwise }, told);
                }
            }
            ExprKind::Let { variable, value, body } => {
                self.operand(value, told);
                self.bindings.push((*variable, self.value(value).unwrap_or(Value::Null)));
                self.deciding(body, told);
                self.bindings.pop();
            }
            ExprKind::Classify {
                object, test: ClassTest::IsKindOf | ClassTest::IsTypeOf, moment, ..
            } => {
                let (state, verb) =
                    if *moment == Moment::Now { (self.now, "in") } else { (self.before, "at first in") };
                let value = match self.value(object).and_then(|value| value.as_object()) {
                    Some(object) if state.exists(object) => {
                        format!("{verb} {}", self.teller.types(state, object))
                    }
                    Some(_) => "not in the database".into(),
                    None => "null".into(),
                };
                if object.span != expr.span {
                    self.note(quote(self.sources, object.span), value);
                } else {
                    self.operand(expr, told);
                }
            }
            // The sides of a comparison say more than its value.
            ExprKind::Operation { operands, .. }
                if operands.iter().all(|operand| operand.span != expr.span) =>
            {
                operands.iter().for_each(|operand| self.operand(operand, told));
            }
            _ => self.operand(expr, told),
        }
    }

    /// Binds the variables to the first elements for which the body is true, or is not.
    fn bind(
        &mut self,
        variables: &[VariableId],
        items: &[Value],
        body: &Expr,
        wanted: bool,
        tries: &mut usize,
    ) -> bool {
        let Some((&first, rest)) = variables.split_first() else {
            *tries = tries.saturating_sub(1);
            return self.value(body).is_some_and(|value| value.is_true() == wanted);
        };
        items.iter().any(|item| {
            self.bindings.push((first, item.clone()));
            let is_found = *tries > 0 && self.bind(rest, items, body, wanted, tries);
            self.bindings.truncate(self.bindings.len() - usize::from(!is_found));
            is_found
        })
    }

    fn note_variable(&mut self, variable: VariableId) {
        let model = self.teller.model;
        let name =
            Some(model[variable].name.as_str()).filter(|name| !name.is_empty()).unwrap_or("the element");
        self.note(name.into(), self.shown(&model.variable(variable, Span::default())));
    }

    /// Notes a value, and those that it is worked out from.
    fn operand(&mut self, expr: &Expr, told: Span) {
        if self.parts.len() >= MOST_PARTS {
            return;
        }
        let text = quote(self.sources, expr.span);
        let is_plain = match &expr.kind {
            ExprKind::Variable(_) => true,
            _ if self.teller.model.globals.iter().any(|global| global.name == text) => false,
            ExprKind::Operation { op: Op::Negate, operands } => {
                matches!(operands[..], [Expr { kind: ExprKind::Literal(_), .. }])
            }
            kind => matches!(kind, ExprKind::Literal(_)),
        };
        if !is_plain && expr.span != told {
            // Before an arrow, a role that gives one object is typed as a set. The user thinks of it as that object.
            let ty = match (&expr.kind, expr.ty.element()) {
                (&ExprKind::Navigate { navigation, .. }, Some(one))
                    if self.teller.model.leads_to_one(navigation) =>
                {
                    one
                }
                _ => &expr.ty,
            };
            self.note(text, self.shown(&Expr { ty: ty.clone(), ..expr.clone() }));
        }
        match &expr.kind {
            ExprKind::Operation { operands, .. } if expr.ty.element().is_none() => {
                operands.iter().for_each(|operand| self.operand(operand, expr.span));
            }
            ExprKind::Call { arguments, .. } => {
                arguments.iter().for_each(|argument| self.operand(argument, expr.span))
            }
            ExprKind::Let { value, .. } if expr.ty != Type::Boolean => self.operand(value, expr.span),
            _ => {}
        }
    }
}
