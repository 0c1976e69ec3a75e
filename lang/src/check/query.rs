//! Queries about runs.

use super::Checker;
use super::names::enter;
use super::ocl::Scope;
use crate::model::*;
use crate::syntax;

impl Checker<'_> {
    pub(super) fn query(&mut self, written: &syntax::Query) {
        self.declare_query(&written.name);
        let variables = self.parameters(&written.parameters);
        self.scope = Scope::of(&variables);
        let from = self.all(&written.from, Self::condition);
        let steps = self.all(&written.steps, |this, step| this.step(step, &variables));
        if let Some((mut from, steps)) = from.zip(steps) {
            let syntax::Name { text: name, span, .. } = written.name.clone();
            let query = Query { name, kind: written.kind, variables, from: from.pop(), steps, span };
            // In `always possible`, a variable stands for its object whatever class that has come to be in.
            if query.kind != QueryKind::AlwaysPossible {
                self.refuse_steps_that_types_rule_out(&query);
            }
            self.model.queries.push(query);
        }
    }

    pub(super) fn declare_query(&mut self, name: &syntax::Name) {
        if !enter(&mut self.names.queries, &name.text, ()) {
            self.repeated("query", name);
        }
    }

    fn step(&mut self, written: &syntax::QueryStep, variables: &[VariableId]) -> Option<Step> {
        self.scope = Scope::of(variables);
        let without = self.patterns(&written.without);
        let matcher = match &written.matcher {
            syntax::Matcher::Condition(condition) => Matcher::Condition(self.condition(condition)?),
            syntax::Matcher::On(patterns, condition) => {
                let patterns = self.patterns(patterns);
                self.scope = Scope::of(variables).across_states();
                let condition = self.all(condition, Self::condition)?.pop();
                Matcher::On(patterns?, condition)
            }
        };
        Some(Step { next: written.next, matcher, without: without?, span: written.span })
    }

    /// `any` stands for every event, unless one has that name.
    fn patterns(&mut self, written: &[syntax::Pattern]) -> Option<Vec<Pattern>> {
        let patterns = self.all(written, |this, written| {
            if !written.event.is("any") || this.names.events.contains_key("any") {
                return Some(vec![this.pattern(written)?]);
            }
            if written.arguments.is_some() {
                return this.fail(
                    written.span,
                    "`any` takes no arguments",
                    "list the events: `on Pay(o, _), Ship(o)`",
                );
            }
            let pattern = |event: EventId| {
                let arguments = vec![None; this.model[event].parameters.len()];
                Pattern { event, arguments, tag: written.tag, span: written.span }
            };
            let patterns: Vec<_> = this.model.event_ids().map(pattern).collect();
            this.charge_expansion(patterns.len(), written.span).map(|()| patterns)
        })?;
        Some(patterns.concat())
    }

    fn pattern(&mut self, written: &syntax::Pattern) -> Option<Pattern> {
        let event = self.find("event", &written.event, |names| &names.events)?;
        let parameters = self.model[event].parameters.clone();
        let anything = vec![None; parameters.len()];
        let arguments = written.arguments.as_ref().unwrap_or(&anything);
        self.arity_of(&written.event, parameters.len(), arguments.iter().map(Option::as_ref))?;
        let arguments = self.all(arguments.iter().zip(parameters), |this, (argument, parameter)| {
            let Some(argument) = argument else { return Some(None) };
            let value = this.pattern_argument(argument)?;
            this.require_comparable(&value.ty, &this.model[parameter].ty.clone(), value.span)?;
            Some(Some(value))
        })?;
        Some(Pattern { event, arguments, tag: written.tag, span: written.span })
    }

    fn pattern_argument(&mut self, written: &syntax::Expr) -> Option<Expr> {
        let value = self.expr(written)?;
        let negated = value.operands_of(Op::Negate).and_then(<[_]>::first).map(|number| &number.kind);
        match (&value.kind, negated) {
            (ExprKind::Variable(_) | ExprKind::Literal(_), _) => Some(value),
            (_, Some(ExprKind::Literal(Literal::Integer(n)))) => {
                Some(Expr::literal(Literal::Integer(-n), value.span))
            }
            (_, Some(ExprKind::Literal(Literal::Real(n)))) => {
                Some(Expr::literal(Literal::Real(-n), value.span))
            }
            _ if written.as_name().is_some_and(|name| self.is_constant(name)) => Some(value),
            _ => {
                let help = "declare a variable of the query, and say what it is after `where`";
                self.fail(
                    value.span,
                    "a pattern's argument is a query variable, a literal, a constant or `_`",
                    help,
                )
            }
        }
    }
}
