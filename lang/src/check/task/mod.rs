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
        let result = written.result.as_ref().map(|written| self.single_type(written));
        let task = self.typed_task(written, result, |_| Vec::new());
        self.add_task(task, &written.name, |_, _| Vec::new());
    }

    /// The task with its clauses typed, and as yet no effects. `known_states` says, given the parameters, which
    /// state each is in before and after.
    pub(super) fn typed_task(
        &mut self,
        written: &syntax::Task,
        result: Option<Type>,
        known_states: impl FnOnce(&[VariableId]) -> Vec<(VariableId, Moment, ClassId)>,
    ) -> Task {
        let parameters = self.parameters(&written.parameters);
        let result = result.zip(written.result.as_ref());
        let result = result.map(|(ty, written)| self.model.add_variable("result", ty, written.span()));
        if let (Some(_), Some(taken)) =
            (result, written.parameters.iter().find(|parameter| parameter.name.text == "result"))
        {
            self.error(taken.name.span, "`result` already names the task's result", "rename the parameter");
        }
        let known_states = known_states(&parameters);
        let before = known_states.iter().filter(|(_, moment, _)| *moment == Moment::Before);
        self.scope =
            Scope::of(&parameters).knowing(before.map(|&(id, _, state)| (id, Moment::Now, state)).collect());
        let pre = self.all(&written.pre, Self::condition).unwrap_or_default();
        self.scope = Scope::of(&parameters).with(result.as_slice()).across_states().knowing(known_states);
        // The effects make sense only all together.
        let is_whole = !self.damage.is_incomplete(written.name.span);
        let post = self.all(&written.post, Self::condition).filter(|_| is_whole).unwrap_or_default();
        let (name, span) = (written.name.text.clone(), written.name.span);
        Task { name, parameters, result, pre, post, effects: Vec::new(), writes: Vec::new(), span }
    }

    /// Reads the postconditions as effects, and adds the task to the model. `implied` sees the task with those
    /// effects. It may add parameters, and gives further postconditions.
    pub(super) fn add_task(
        &mut self,
        mut task: Task,
        name: &syntax::Name,
        implied: impl FnOnce(&mut Self, &mut Task) -> Vec<Expr>,
    ) -> TaskId {
        let errors = self.errors.len();
        let mut contract = Contract { result: task.result, ..Contract::default() };
        task.post.iter().for_each(|post| self.refuse_creation_for_each(post));
        self.read_conjuncts(&mut contract, task.post.iter_mut().collect(), &[]);
        self.refuse_changes_to_globals(&contract.effects);
        task.effects = contract.effects.clone();
        let mut implied = implied(self, &mut task);
        // The checks among these are the checker's own, so they get no lints.
        let checks = contract.checks.len();
        self.read_conjuncts(&mut contract, implied.iter_mut().collect(), &[]);
        contract.checks.truncate(checks);
        task.post.extend(implied);
        self.keep_up(&mut contract, name);
        let writes = if self.errors.len() == errors { self.order(&contract) } else { None };
        if let Some(writes) = &writes {
            self.lookalikes(&contract, &task.post, writes);
        }
        task.post.iter_mut().for_each(|post| self.restore_exists(&contract, post));
        self.model.tasks.push(Task { effects: contract.effects, writes: writes.unwrap_or_default(), ..task });
        TaskId(self.model.tasks.len() - 1)
    }
}
