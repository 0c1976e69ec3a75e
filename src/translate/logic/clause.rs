//! One Datalog rule under construction.
//!
//! Finishing it makes it safe (range-restricted), and numbers its variables canonically so that equal rules
//! compare equal.

use std::sync::Arc;

use super::names::variable_name;
use super::{TermKind, Var};
use crate::solver::datalog::{Atom, Comparison, Literal, Operator, Rule, Sort, Term, Variable, schedule};

#[derive(Default)]
pub struct Clause {
    pub head: Vec<Term>,
    pub literals: Vec<Literal>,
    variables: Vec<(String, Sort)>,
    /// The quantified variables that are in scope.
    pub bound: Vec<(Var, Variable)>,
    pub free: Vec<(Var, Variable)>,
}

impl Clause {
    pub fn fresh(&mut self, name: &str, sort: Sort) -> Variable {
        self.variables.push((name.into(), sort));
        self.variables.len() - 1
    }

    pub fn open(&mut self, variables: &[Var]) {
        for variable in variables {
            let numbered = self.fresh(&variable.0.name, variable.0.sort);
            self.bound.push((variable.clone(), numbered));
        }
    }

    pub fn variable(&mut self, variable: &Var) -> Variable {
        if let Some(&(_, numbered)) =
            self.free.iter().chain(&self.bound).rfind(|(known, _)| known == variable)
        {
            return numbered;
        }
        let numbered = self.fresh(&variable.0.name, variable.0.sort);
        self.free.push((variable.clone(), numbered));
        numbered
    }

    pub fn push(&mut self, literal: Literal) {
        if !self.literals.contains(&literal) {
            self.literals.push(literal);
        }
    }

    /// For each variable, whether it is safe: whether the body gives it a value.
    pub fn safe(&self) -> Vec<bool> {
        let mut bound = vec![false; self.variables.len()];
        schedule(&self.literals, &mut bound);
        bound
    }

    /// Writes `T-1` for the variable that stands for it, since that is how a schema steps back in time.
    pub fn spell_out(&mut self, earlier: &Var) {
        let Some(at) = self.free.iter().position(|(known, _)| known == earlier) else { return };
        let Some(clock) = clock_of(earlier) else { return };
        let (old, now) = (self.free.remove(at).1, self.variable(&clock));
        self.substitute(&mut |variable| {
            if variable == old { Term::Variable(now).previous() } else { Term::Variable(variable) }
        });
    }

    /// The finished rule, with this predicate in its head. With `None`, it is a denial.
    pub fn finish(mut self, predicate: Option<crate::solver::datalog::PredicateId>) -> Rule {
        self.drop_equations();
        let mut used = Vec::new();
        self.head.iter().for_each(|term| term.each_variable(&mut |variable| used.push(variable)));
        self.literals.iter().for_each(|literal| literal.each_variable(&mut |variable| used.push(variable)));
        used.retain(|&variable| {
            self.variables[variable].1.is_clock() || self.variables[variable].1.is_symbolic()
        });
        used.sort_by_key(|&variable| !self.variables[variable].1.is_clock());
        let mut safe = self.safe();
        for variable in used {
            if !safe[variable] {
                self.literals.push(Literal::Any(variable));
                safe = self.safe();
            }
        }
        let mut order: Vec<Variable> = Vec::new();
        self.substitute(&mut |variable| {
            Term::Variable(order.iter().position(|&known| known == variable).unwrap_or_else(|| {
                order.push(variable);
                order.len() - 1
            }))
        });
        let mut variables: Vec<(Arc<str>, Sort)> = Vec::new();
        for (name, sort) in order.into_iter().map(|variable| &self.variables[variable]) {
            variables.push((
                variable_name(name, |taken| variables.iter().any(|other| &*other.0 == taken)).into(),
                *sort,
            ));
        }
        let head = predicate.map(|predicate| Atom { predicate, arguments: self.head });
        Rule { head, body: self.literals, variables, origin: None }
    }

    /// Replaces a variable by the variable or symbol that it is said to equal.
    fn drop_equations(&mut self) {
        if self.literals.iter().any(|literal| matches!(literal, Literal::Aggregate(_) | Literal::Between(..)))
        {
            return;
        }
        let replacement = |this: &Clause, old: &Term, new: &Term| {
            let sort = this.variables[old.variable()?].1;
            let fits = match new {
                Term::Variable(other) => this.variables[*other].1 == sort && !sort.is_clock(),
                _ => matches!(new, Term::Symbol { .. }),
            };
            fits.then_some((old.variable()?, new.clone()))
        };
        while let Some((at, (old, new))) =
            self.literals.iter().enumerate().find_map(|(at, literal)| match literal {
                Literal::Compare(a, Comparison::Equal, b) => {
                    Some((at, replacement(self, a, b).or(replacement(self, b, a))?))
                }
                _ => None,
            })
        {
            self.literals.remove(at);
            self.substitute(&mut |variable| {
                if variable == old { new.clone() } else { Term::Variable(variable) }
            });
        }
        std::mem::take(&mut self.literals).into_iter().for_each(|literal| self.push(literal));
    }

    fn substitute(&mut self, map: &mut dyn FnMut(Variable) -> Term) {
        self.head.iter_mut().for_each(|term| substitute_term(term, map));
        self.literals.iter_mut().for_each(|literal| substitute(literal, map));
    }
}

/// The clock whose previous tick the variable stands for.
pub fn clock_of(variable: &Var) -> Option<Var> {
    match &variable.0.meaning.as_ref()?.0.kind {
        TermKind::Arithmetic(Operator::Subtract, clock, _) if variable.0.sort.is_clock() => {
            clock.as_variable().cloned()
        }
        _ => None,
    }
}

fn substitute_term(term: &mut Term, map: &mut dyn FnMut(Variable) -> Term) {
    match term {
        Term::Variable(variable) => *term = map(*variable),
        Term::Number(_) => {}
        Term::Symbol { stamps, .. } => stamps.iter_mut().for_each(|stamp| substitute_term(stamp, map)),
        Term::Arithmetic(_, operands) => {
            operands.iter_mut().for_each(|operand| substitute_term(operand, map))
        }
    }
}

/// Applies `map` to the literal's variables. Where the syntax allows only a variable, as for the result of an
/// aggregate, a replacement that is no variable is ignored.
fn substitute(literal: &mut Literal, map: &mut dyn FnMut(Variable) -> Term) {
    let rename = |variable: &mut Variable, map: &mut dyn FnMut(Variable) -> Term| {
        *variable = map(*variable).variable().unwrap_or(*variable);
    };
    match literal {
        Literal::Holds(atom) | Literal::Not(atom) => {
            atom.arguments.iter_mut().for_each(|term| substitute_term(term, map))
        }
        Literal::Compare(left, _, right) => {
            [left, right].into_iter().for_each(|term| substitute_term(term, map))
        }
        Literal::Any(variable) => rename(variable, map),
        Literal::Between(variable, low, high) => {
            rename(variable, map);
            [low, high].into_iter().for_each(|term| substitute_term(term, map));
        }
        Literal::Aggregate(aggregate) => {
            let variables =
                [&mut aggregate.result].into_iter().chain(&mut aggregate.weight).chain(&mut aggregate.keys);
            variables.for_each(|variable| rename(variable, map));
            aggregate.body.iter_mut().for_each(|literal| substitute(literal, map));
            let mut outer = Vec::new();
            aggregate.outer.iter().for_each(|&variable| map(variable).each_variable(&mut |v| outer.push(v)));
            outer.sort_unstable();
            outer.dedup();
            aggregate.outer = outer;
        }
    }
}
