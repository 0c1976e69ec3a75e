//! OCL's `closure`, as a transitive closure: a recursive predicate over the relation that the body defines.

use bauml_lang::model::{Expr, VariableId};

use super::collections::{Member, element_type};
use super::values::Env;
use crate::solver::datalog::Sort;
use crate::translate::logic::{Case, Definition, Prop, Var};
use crate::translate::{Purpose, Translation};

impl<'m> Translation<'m> {
    /// The members of the source, and all that repeated steps of the body lead to from them.
    pub(crate) fn closure<'e>(
        &mut self,
        expr: &'e Expr,
        source: &'e Expr,
        variable: VariableId,
        body: &'e Expr,
        env: &Env<'e>,
    ) -> Option<Vec<Member<'e>>>
    where
        'm: 'e,
    {
        let sort = self.words.sort(element_type(&expr.ty)).filter(|sort| sort.is_symbolic())?;
        let ends = ["From", "To", "Via"].map(|name| Var::new(name, sort));
        let inside = env.with(variable, ends[0].term().into(), &ends[..1]);
        let mut cases = Vec::new();
        for member in self.members(body, &inside, false) {
            let guard = member.guard & self.as_scalar(&member.value)?.term.equals(&ends[1].term());
            cases.push(Case { variables: member.variables, guard, value: None });
        }
        let step = self.rules.define(&format!("step_{}", self.rules.topic), &ends[..2], None, cases);
        let path = self.paths(&step, sort)?;
        let mut all = Vec::new();
        for member in self.members(source, env, false) {
            let (start, end) = (self.as_scalar(&member.value)?.term, Var::new("To", sort));
            let guard = path.holds(&[start.clone(), end.term()]);
            all.push(Member { value: end.term().into(), variables: vec![end], guard }.inside(&member));
            all.push(member.given(start.defined()));
        }
        Some(all)
    }

    /// The transitive closure of a binary relation.
    fn paths(&mut self, step: &Definition, sort: Sort) -> Option<Definition> {
        let Some(predicate) = step.predicate else { return Some(step.clone()) };
        if step.captured.iter().any(|variable| variable.0.domain.is_some()) {
            return None;
        }
        if !self.paths.contains_key(&predicate) {
            let others: Vec<Var> =
                step.captured.iter().map(|other| Var::new(&other.0.name, other.0.sort)).collect();
            let path =
                self.rules.declare(&format!("path_{}", self.rules.topic), &[sort, sort], &others, None);
            let ends = ["From", "To", "Via"].map(|name| Var::new(name, sort));
            let between = |relation: &Definition, a: usize, b: usize| {
                relation.at(&others).holds(&[ends[a].term(), ends[b].term()])
            };
            let cases = [between(step, 0, 1), between(step, 0, 2) & between(&path, 2, 1)];
            self.rules.derive(&path, &ends[..2], cases.map(Case::from).into());
            if self.purpose != Purpose::Search {
                // Two lemmas that hold of every transitive closure: paths compose, and each has a last step.
                // They need induction, so the solver cannot get them by unfolding the definition.
                self.rules.deny(None, between(&path, 0, 2) & between(&path, 2, 1) & !between(&path, 0, 1));
                let last = Prop::exists(
                    &ends[2..],
                    between(step, 2, 1) & (ends[2].term().equals(&ends[0].term()) | between(&path, 0, 2)),
                );
                self.rules.deny(None, between(&path, 0, 1) & !last);
            }
            self.paths.insert(predicate, path);
        }
        Some(self.paths[&predicate].at(&step.captured))
    }
}
