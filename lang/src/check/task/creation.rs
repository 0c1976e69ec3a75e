//! The effects that create objects.

use super::Contract;
use super::effects::assignment;
use crate::check::Checker;
use crate::model::*;
use crate::source::Span;

fn says_new(conjunct: &Expr, variable: VariableId) -> bool {
    matches!(&conjunct.kind, ExprKind::IsNew(object) if object.as_variable() == Some(variable))
}

/// The test and the class, if the conjunct tests the class of the variable in the new state.
fn class_test(conjunct: &Expr, variable: VariableId) -> Option<(ClassTest, ClassId)> {
    match &conjunct.kind {
        ExprKind::Classify { object, test, class, moment: Moment::Now }
            if object.as_variable() == Some(variable) =>
        {
            Some((*test, *class))
        }
        _ => None,
    }
}

/// What the conjuncts say is at one end of a new link.
fn end(conjuncts: &[&Expr], link: VariableId, role: Navigation) -> Option<Expr> {
    let within = |part: &Expr| end(&part.conjuncts(), link, role);
    conjuncts.iter().find_map(|conjunct| match &conjunct.kind {
        ExprKind::If { condition, then, otherwise } => {
            let (then, otherwise) = (within(then)?, within(otherwise)?);
            let ty = if then.ty == Type::Void { &otherwise.ty } else { &then.ty }.clone();
            Some(Expr::conditional((**condition).clone(), then, otherwise, ty))
        }
        ExprKind::Let { variable, value, body } => {
            Some(Expr::binding(*variable, (**value).clone(), within(body)?))
        }
        ExprKind::Created { body, .. } => within(body),
        ExprKind::Loop { iterator: Loop::Exists, variables, body, .. } if all_new(variables, body) => {
            within(body)
        }
        _ => {
            let (target, value) = assignment(conjunct)?;
            let is_it = matches!(&target.kind, ExprKind::Navigate { object, navigation, moment: Moment::Now }
                if *navigation == role && object.as_variable() == Some(link));
            is_it.then(|| value.clone())
        }
    })
}

fn all_new(variables: &[VariableId], body: &Expr) -> bool {
    let conjuncts = body.conjuncts();
    variables.iter().all(|&variable| conjuncts.iter().any(|conjunct| says_new(conjunct, variable)))
}

impl Checker<'_> {
    pub(super) fn refuse_creation_for_each(&mut self, expr: &Expr) {
        let ExprKind::Loop { iterator: Loop::ForAll, source, body, .. } = &expr.kind else {
            return expr.children().into_iter().for_each(|child| self.refuse_creation_for_each(child));
        };
        self.refuse_creation_for_each(source);
        body.walk(&mut |part| {
            if matches!(part.kind, ExprKind::IsNew(_)) {
                let help =
                    "a task creates a fixed number of objects; create one, and call the task in a loop";
                self.error(part.span, "`oclIsNew` cannot stand under a `forAll`", help);
            }
        });
    }

    /// Reads a `result.oclIsNew()` among the conjuncts.
    pub(super) fn create_result(
        &mut self,
        contract: &mut Contract,
        siblings: &[&Expr],
    ) -> Option<(VariableId, ClassId)> {
        let result = contract.result?;
        let said = siblings.iter().find(|conjunct| says_new(conjunct, result))?;
        let beside = siblings.iter().filter_map(|conjunct| class_test(conjunct, result));
        let exact = { beside }.find(|(test, _)| *test == ClassTest::IsTypeOf);
        let class = exact.map(|(_, class)| class).or(self.model[result].ty.class())?;
        self.create(contract, result, class, siblings, said.span);
        Some((result, class))
    }

    /// Whether creating the object is all that it takes to make the conjunct true.
    pub(super) fn is_said_by_creation(
        &self,
        (variable, class): (VariableId, ClassId),
        conjunct: &Expr,
    ) -> bool {
        says_new(conjunct, variable)
            || class_test(conjunct, variable).is_some_and(|(test, tested)| {
                tested == class || (test == ClassTest::IsKindOf && self.model.inherits(class, tested))
            })
    }

    /// Reads `C.allInstances()->exists(x | x.oclIsNew() and …)`, and turns it into an [`ExprKind::Created`].
    pub(super) fn read_creation(&mut self, contract: &mut Contract, conjunct: &mut Expr) -> bool {
        let span = conjunct.span;
        let ExprKind::Loop { source, variables, body, .. } = &mut conjunct.kind else { return false };
        let ExprKind::AllInstances { class, moment: Moment::Now } = source.kind else { return false };
        if !all_new(variables, body) {
            return false;
        }
        for &variable in &*variables {
            self.create(
                contract,
                variable,
                class,
                &body.conjuncts(),
                source.span.to(self.model[variable].span),
            );
        }
        let made: Vec<_> = variables.iter().map(|&variable| (variable, class)).collect();
        let mut body = std::mem::replace(&mut **body, Expr::boolean(true, span));
        self.read_conjuncts(contract, vec![&mut body], &made);
        *conjunct = made.into_iter().rfold(body, |body, (variable, class)| Expr {
            kind: ExprKind::Created { variable, class, body: Box::new(body) },
            ty: Type::Boolean,
            span,
        });
        true
    }

    /// An [`ExprKind::Created`] requires that the object it creates satisfies the body. If the task creates
    /// other objects of that hierarchy, one of those could satisfy it instead, so the `exists` as written is
    /// restored.
    pub(super) fn restore_exists(&self, contract: &Contract, expr: &mut Expr) {
        expr.children_mut().into_iter().for_each(|child| self.restore_exists(contract, child));
        let ExprKind::Created { variable, class, ref mut body } = expr.kind else { return };
        let is_rival = |effect: &Effect| {
            matches!(effect.action, Action::Create { variable: other, class: made, .. }
                if other != variable && self.names.family[made.0] == self.names.family[class.0])
        };
        if contract.effects.iter().any(is_rival) {
            let body = std::mem::replace(body, Box::new(Expr::boolean(true, expr.span)));
            let source = Box::new(Expr::instances(class, Moment::Now, expr.span));
            expr.kind = ExprKind::Loop { iterator: Loop::Exists, source, variables: vec![variable], body };
        }
    }

    fn create(
        &mut self,
        contract: &mut Contract,
        variable: VariableId,
        class: ClassId,
        siblings: &[&Expr],
        span: Span,
    ) {
        let association =
            self.model.ancestors(class).into_iter().find_map(|ancestor| match self.model[ancestor].kind {
                ClassKind::Link(association) => Some(association),
                _ => None,
            });
        let roles =
            association.into_iter().flat_map(|id| (0..self.model[id].roles.len()).map(move |to| (id, to)));
        let ends = self.all(roles.collect::<Vec<_>>(), |this, (association, to)| {
            end(siblings, variable, Navigation::FromLink { association, to }).or_else(|| {
                let (class, role) = (&this.model[class].name, &this.model[association].roles[to].name);
                let help = format!("add `{}.{role} = …` beside the `oclIsNew()`", this.model[variable].name);
                this.fail(span, format!("the new `{class}` needs its role `{role}` set"), help)
            })
        });
        self.emit(contract, Action::Create { variable, class, ends: ends.unwrap_or_default() }, span);
    }
}
