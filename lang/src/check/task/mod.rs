//! Tasks: their contracts are typed, the postcondition is read as effects, and those are put in order.

mod creation;
mod effects;
mod lookalikes;
mod order;
mod reads;

use super::Checker;
use super::names::enter;
use super::ocl::Scope;
use crate::model::*;
use crate::syntax;

pub use reads::DefReads;

/// What has been read of a postcondition.
#[derive(Default)]
struct Contract {
    result: Option<VariableId>,
    effects: Vec<Effect>,
    /// The conjuncts that are no effect.
    checks: Vec<Conjunct>,
    /// The conditions and bindings around the conjunct at hand.
    scope: Vec<Binder>,
}

impl Contract {
    fn is_result(&self, expr: &Expr) -> bool {
        self.result.is_some() && expr.as_variable() == self.result
    }

    /// Whether the object is the result, or is picked by an `if` or a `let` from things that mention it.
    fn may_be_result(&self, object: &Expr) -> bool {
        let mut wanted = object.free_variables();
        for binder in self.scope.iter().rev() {
            if let Binder::Let(variable, value) = binder
                && wanted.contains(variable)
            {
                wanted.extend(value.free_variables());
            }
        }
        let is_picked =
            matches!(object.kind, ExprKind::Variable(_) | ExprKind::If { .. } | ExprKind::Let { .. });
        is_picked && self.result.is_some_and(|result| wanted.contains(&result))
    }
}

struct Conjunct {
    expr: Expr,
    /// Whether `result = …` stands directly before it.
    follows_result: bool,
}

impl Checker<'_> {
    pub(super) fn task(&mut self, written: &syntax::Task) {
        if !enter(&mut self.names.tasks, &written.name.text, TaskId(self.model.tasks.len())) {
            self.repeated("task", &written.name);
        }
        let parameters = self.parameters(&written.parameters);
        let result = written.result.as_ref().map(|written| {
            let ty = self.single_type(written);
            self.model.add_variable("result", ty, written.span())
        });
        if let (Some(_), Some(taken)) =
            (result, written.parameters.iter().find(|parameter| parameter.name.text == "result"))
        {
            self.error(taken.name.span, "`result` already names the task's result", "rename the parameter");
        }
        self.scope = Scope::of(&parameters);
        let pre = self.all(&written.pre, Self::condition).unwrap_or_default();
        self.scope = Scope::of(&parameters).with(result.as_slice()).across_states();
        let mut post = self.all(&written.post, Self::condition).unwrap_or_default();

        let errors = self.errors.len();
        let mut contract = Contract { result, ..Contract::default() };
        post.iter().for_each(|post| self.refuse_creation_for_each(post));
        self.read_conjuncts(&mut contract, post.iter_mut().collect(), &[]);
        let writes = if self.errors.len() == errors { self.order(&contract) } else { None };
        if let Some(writes) = &writes {
            self.lookalikes(&contract, &post, writes);
        }
        let (name, span) = (written.name.text.clone(), written.name.span);
        let (effects, writes) = (contract.effects, writes.unwrap_or_default());
        self.model.tasks.push(Task { name, parameters, result, pre, post, effects, writes, span });
    }
}
