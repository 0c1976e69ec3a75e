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
        if let Some(steps) = self.all(&written.steps, |this, step| this.step(step, &variables)) {
            let syntax::Name { text: name, span, .. } = written.name.clone();
            self.model.queries.push(Query { name, kind: written.kind, variables, steps, span });
        }
    }

    pub(super) fn declare_query(&mut self, name: &syntax::Name) {
        if !enter(&mut self.names.queries, &name.text, ()) {
            self.repeated("query", name);
        }
    }

    fn step(&mut self, written: &syntax::QueryStep, variables: &[VariableId]) -> Option<Step> {
        self.scope = Scope::of(variables);
        let without = self.all(&written.without, Self::pattern);
        let matcher = match &written.matcher {
            syntax::Matcher::Condition(condition) => Matcher::Condition(self.condition(condition)?),
            syntax::Matcher::On(pattern, condition) => {
                let pattern = self.pattern(pattern);
                self.scope = Scope::of(variables).across_states();
                let condition = self.all(condition, Self::condition)?.pop();
                Matcher::On(pattern?, condition)
            }
        };
        Some(Step { next: written.next, matcher, without: without?, span: written.span })
    }

    fn pattern(&mut self, written: &syntax::Pattern) -> Option<Pattern> {
        let event = self.find("event", &written.event, |names| &names.events)?;
        let parameters = self.model[event].parameters.clone();
        let anything = vec![None; parameters.len()];
        let arguments = written.arguments.as_ref().unwrap_or(&anything);
        self.arity(&written.event, parameters.len(), arguments.len())?;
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
            _ => {
                let help = "declare a variable of the query, and say what it is after `where`";
                self.fail(value.span, "a pattern's argument is a query variable, a literal or `_`", help)
            }
        }
    }
}
