//! Tasks: their contracts are typed, the postcondition is read as effects, and those are put in order.

mod creation;
mod effects;
mod lookalikes;
mod order;
mod reads;
mod stored;
mod upkeep;

use std::collections::BTreeSet;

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
    /// The imported properties that the postcondition changes, among those that are kept in auxiliary
    /// objects.
    stored: BTreeSet<DefId>,
}

impl Contract {
    fn is_result(&self, expr: &Expr) -> bool {
        self.result.is_some() && expr.as_variable() == self.result
    }

    fn enters(&self, class: ClassId) -> bool {
        self.effects.iter().any(|effect| effect.enters.contains(&class))
    }

    /// Whether an effect writes the slot directly.
    fn sets(&self, slot: Slot) -> bool {
        self.effects.iter().any(|effect| effect.slots.contains(&slot))
    }

    /// Whether the value may be the result, or hold it, with no test of its class on the way.
    fn may_be_result(&self, value: &Expr) -> bool {
        let mut carriers = BTreeSet::from_iter(self.result);
        for binder in &self.scope {
            if let Binder::Let(variable, source) | Binder::ForAll(variable, source) = binder
                && passes_on(source, &carriers)
            {
                carriers.insert(*variable);
            }
        }
        passes_on(value, &carriers)
    }
}

/// Whether the value of one of the variables can become the expression's value, or a part of it, untested.
fn passes_on(expr: &Expr, variables: &BTreeSet<VariableId>) -> bool {
    match &expr.kind {
        ExprKind::Variable(variable) => variables.contains(variable),
        ExprKind::Attribute { .. } | ExprKind::Navigate { .. } | ExprKind::Classify { .. } => false,
        _ if expr.ty == Type::Boolean => false,
        _ => expr.children().into_iter().any(|child| passes_on(child, variables)),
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
        self.keep_up(&mut contract, &written.name);
        let writes = if self.errors.len() == errors { self.order(&contract) } else { None };
        if let Some(writes) = &writes {
            self.lookalikes(&contract, &post, writes);
        }
        post.iter_mut().for_each(|post| self.restore_exists(&contract, post));
        let (name, span) = (written.name.text.clone(), written.name.span);
        let (effects, writes) = (contract.effects, writes.unwrap_or_default());
        self.model.tasks.push(Task { name, parameters, result, pre, post, effects, writes, span });
    }
}
