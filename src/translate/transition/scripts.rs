//! The weakest precondition of a script: the condition under which it commits, and the state after it.
//!
//! An event of a run is chosen by the solver, and whatever would stop it is a denial. A script is run only in
//! thought, and has no choice left, so here the same rules make one formula, which a goal may negate. It must be
//! exact: a condition that is left out would let a plan pass that cannot be carried out.

use std::collections::BTreeSet;

use bauml_lang::model::{
    Action, ClassId, ClassKind, Cue, DefId, EdgeId, EventId, Expr, ExprKind, Guard, NodeKind, Opening,
    Script, Source, Tag, TaskId, Type, VariableId,
};

use super::effects::Update;
use super::inputs::{Choices, Counters, Supply};
use super::markings::{Markings, MoveKind};
use crate::translate::Translation;
use crate::translate::logic::{Prop, Term, Var};
use crate::translate::ocl::values::{Env, Value};
use crate::translate::state::fluents::Fluent;
use crate::translate::state::{Scalar, State};

/// A script in the middle of its symbolic execution.
struct Rehearsal<'m> {
    inputs: Vec<Scalar>,
    /// The event's variables, in the present state.
    env: Env<'m>,
    /// All that must hold for the script to get this far.
    conditions: Vec<Prop>,
    /// Each object that a cue may have created, with the cue's position, its variable and its class.
    created: Vec<(usize, VariableId, ClassId, Term)>,
}

impl<'m> Translation<'m> {
    /// The condition that the script commits, and that the body is true afterwards.
    pub(crate) fn after<'e>(
        &mut self,
        script: &Script,
        inputs: &'e [Expr],
        body: &'e Expr,
        env: &Env<'e>,
    ) -> Prop
    where
        'm: 'e,
    {
        let inputs: Vec<Scalar> = inputs.iter().map(|input| self.scalar(input, env)).collect();
        let conditions = inputs.iter().map(|input| input.term.defined()).collect();
        let mut run =
            Rehearsal { inputs, env: Env::new(&env.scope, &env.now), conditions, created: Vec::new() };
        let parameters = script.event.map_or(&[][..], |event| &self.model[event].parameters);
        for (&parameter, input) in parameters.iter().zip(run.inputs.clone()) {
            let value = self.admit(&mut run.conditions, &env.now, input, parameter);
            run.env.variables.insert(parameter, value);
        }
        let start = run.env.clone();
        for (position, cue) in script.cues.iter().enumerate() {
            // Each contract may unfold as far as it does in a run.
            self.parts = 0;
            match (cue, script.event) {
                (Cue::Branch(edge), Some(event)) => self.rehearse_branch(event, *edge, &mut run),
                (Cue::Branch(_), None) => return false.into(),
                (Cue::Call { node, task, choices }, event) => {
                    let call = event.map(|event| &self.model[event].nodes[*node].kind);
                    self.rehearse_call(position, *task, call, choices, &mut run);
                }
            }
        }
        if let Some(event) = script.event {
            let matches = match self.end_of(event, script) {
                Some((0, None)) if script.is_round => {
                    let subjects = self.subjects(event, &start).into_iter();
                    Prop::all(
                        subjects.map(|(subject, artifact)| self.may_move(event, &subject, artifact, &start)),
                    )
                }
                Some((_, Some(tag))) if !script.is_round => self.follows_lifecycles(event, tag, &start, &run),
                _ => return false.into(),
            };
            run.conditions.push(matches);
        }
        let (before, now) = (env.now.clone(), run.env.now);
        run.conditions.push(self.is_still_valid(&before, &now, &env.scope));
        run.conditions.push(self.truth(body, &Env { before, now, ..env.clone() }).yes);
        Prop::all(run.conditions)
    }

    /// Adds the condition that the value has the variable's type, and marks it as known to have it.
    fn admit(
        &self,
        conditions: &mut Vec<Prop>,
        state: &State,
        value: Scalar,
        variable: VariableId,
    ) -> Value<'m> {
        let (typed, value) = self.typed(state, value, variable);
        conditions.push(typed);
        value
    }

    /// The marking that the script's moves lead to, if the event has them, and its tag if it is an end.
    fn end_of(&self, event: EventId, script: &Script) -> Option<(usize, Option<Tag>)> {
        let (markings, mut at) = (Markings::of(&self.model[event]), 0);
        for cue in &script.cues {
            let kind = match cue {
                Cue::Branch(edge) => MoveKind::Branch(*edge),
                Cue::Call { node, .. } => MoveKind::Task(*node),
            };
            at = markings.all.get(at)?.moves.iter().find(|step| step.kind == kind)?.to?;
        }
        Some((at, markings.all.get(at)?.end))
    }

    fn rehearse_branch(&mut self, event: EventId, edge: EdgeId, run: &mut Rehearsal<'m>) {
        let event = &self.model[event];
        let is_else = matches!(event.edges[edge].guard, Guard::Else);
        let rivals = event.nodes[event.edges[edge].from].outgoing.iter().filter(|_| is_else);
        for &other in [&edge].into_iter().chain(rivals) {
            let open = match &event.edges[other].guard {
                Guard::When(guard) => self.truth(guard, &run.env).yes,
                Guard::Open => true.into(),
                Guard::Else => continue,
            };
            run.conditions.push(open.when(other == edge));
        }
    }

    fn rehearse_call(
        &mut self,
        position: usize,
        task: TaskId,
        call: Option<&'m NodeKind>,
        choices: &[(Opening, Source)],
        run: &mut Rehearsal<'m>,
    ) {
        let (model, task) = (self.model, &self.model[task]);
        let (written, keeps) = match call {
            Some(NodeKind::Call { arguments, keeps, .. }) => (&arguments[..], *keeps),
            _ => (&[][..], None),
        };
        let mut env = run.env.clone();
        for (at, &parameter) in task.parameters.iter().enumerate() {
            let value = match written.get(at) {
                Some(Some(argument)) => self.scalar(argument, &run.env),
                _ => self.chosen(choices, Opening::Argument(at), &model[parameter].ty, run),
            };
            let value = self.admit(&mut run.conditions, &env.now, value, parameter);
            env.variables.insert(parameter, value);
        }
        run.conditions.extend(task.pre.iter().map(|pre| self.truth(pre, &env).yes).collect::<Vec<_>>());

        let mut counters = Counters::new(&env.scope);
        let script = counters.script.insert(Default::default());
        if let Some(ty) = task.result.map(|result| &model[result].ty) {
            let value = self.chosen(choices, Opening::Result, ty, run).term;
            script.extend(self.words.sort(ty).map(|sort| (Supply::Value(sort), value)));
        }
        for fluent in self.written(task) {
            if let Fluent::Attribute(id) = fluent
                && !model[id].optional
                && model[id].default.is_none()
            {
                let value = self.chosen(choices, Opening::Attribute(id), &model[id].ty, run).term;
                script.insert(Supply::Attribute(id), value);
            }
        }
        let choices = &mut Choices::default();
        let (free_result, clashes) = Default::default();
        let mut update =
            Update { translation: self, task, env, counters: &mut counters, choices, free_result, clashes };
        update.run();
        let Update { env, free_result, clashes, .. } = update;
        run.conditions.extend(clashes.into_iter().map(|(_, clash)| !clash));
        if let Some(((is_free, value), result)) = free_result.zip(task.result) {
            run.conditions.push(!is_free | self.typed(&env.now, value.into(), result).0);
        }
        run.conditions.extend(task.post.iter().map(|post| self.truth(post, &env).yes).collect::<Vec<_>>());
        for effect in &task.effects {
            if let Action::Create { variable, class, .. } = effect.action {
                // A result that is created only under some condition may be an old object otherwise.
                let object = self.local(&env, variable);
                let is_new = choices.created.iter().map(|(_, new)| new.term.equals(&object));
                run.created.push((position, variable, class, object.given(Prop::any(is_new))));
            }
        }
        if let Some((local, result)) = keeps.zip(task.result) {
            run.env.variables.insert(local, env.lookup(result));
        }
        (run.env.before, run.env.now) = (env.now.clone(), env.now);
    }

    fn chosen(
        &mut self,
        choices: &[(Opening, Source)],
        opening: Opening,
        ty: &Type,
        run: &Rehearsal,
    ) -> Scalar {
        let value = match choices.iter().find(|(listed, _)| *listed == opening) {
            None => Some(self.constant(&ty.plainest_value()).into()),
            Some((_, Source::Input(position))) => run.inputs.get(*position).cloned(),
            Some((_, Source::Created(cue, variable))) => {
                let created = run.created.iter().find(|created| (created.0, created.1) == (*cue, *variable));
                created.map(|created| created.3.clone().into())
            }
        };
        value.unwrap_or_else(|| Term::null().into())
    }

    /// The condition that each subject, and each instance that is created or changes its state, matches an open
    /// transition. A subject that matches one also had one to start with.
    fn follows_lifecycles(&mut self, event: EventId, tag: Tag, start: &Env<'m>, run: &Rehearsal<'m>) -> Prop {
        let (model, end) = (self.model, &run.env.now);
        let matches = |this: &mut Self, object: &Scalar, artifact: ClassId, env: &Env<'m>| {
            let mut ways = Vec::new();
            for id in this.transitions(event, artifact) {
                let follows =
                    this.is_at_source(id, object, env) & this.is_at(end, object, artifact, model[id].target);
                if model[id].tag.is_none_or(|wanted| wanted == tag) {
                    ways.push(follows & this.transition_guard(id, object, env));
                }
            }
            Prop::any(ways)
        };
        let mut conditions = Vec::new();
        for (subject, artifact) in self.subjects(event, start) {
            conditions.push(matches(self, &subject, artifact, start));
        }
        for (_, _, class, object) in &run.created {
            for artifact in
                model.ancestors(*class).into_iter().filter(|&id| model[id].kind == ClassKind::Artifact)
            {
                conditions.push(!object.defined() | matches(self, &object.clone().into(), artifact, start));
            }
        }
        for (&fluent, (change, after)) in &end.changes {
            let (Fluent::Phase(artifact), before) = (fluent, self.reader(&start.now, fluent)) else {
                continue;
            };
            if before != *after {
                let instance = [self.object_variable(artifact)];
                let (key, object): ([Term; 1], Scalar) = ([instance[0].term()], instance[0].term().into());
                let moves = change.drop.holds(&key) & !before.value(&key).matches(&after.value(&key));
                let is_matched = matches(self, &object, artifact, &start.under(&instance));
                conditions.push(!Prop::exists(&instance, moves & !is_matched));
            }
        }
        Prop::all(conditions)
    }

    /// The condition that `now` is valid, given that `before` is. Only the rules that read a change are asked.
    pub(crate) fn is_still_valid(&mut self, before: &State, now: &State, scope: &[Var]) -> Prop {
        let model = self.model;
        let changed = now.changes.keys().copied();
        let changed: BTreeSet<Fluent> =
            changed.filter(|&fluent| self.reader(before, fluent) != self.reader(now, fluent)).collect();
        let mut breaches = vec![self.breaks_structure(now, &changed, scope)];
        for constraint in &model.constraints {
            let mut read = BTreeSet::from_iter(constraint.context.map(|(class, _)| self.membership(class)));
            self.add_reads(&constraint.body, &mut read, &mut BTreeSet::new());
            if read.is_disjoint(&changed) {
                continue;
            }
            self.parts = 0;
            let env = Env::new(scope, now);
            breaches.push(match constraint.context {
                None => !self.truth(&constraint.body, &env).yes,
                Some((class, this)) => {
                    let member = self.instances(now, class);
                    let inside = env.with(this, member.value.clone(), &member.variables);
                    member.has(!self.truth(&constraint.body, &inside).yes)
                }
            });
        }
        !Prop::any(breaches)
    }

    /// Adds the fluents on which the value of the expression may depend.
    fn add_reads(&self, expr: &Expr, read: &mut BTreeSet<Fluent>, defs: &mut BTreeSet<DefId>) {
        let model = self.model;
        expr.walk(&mut |part| match part.kind {
            ExprKind::Attribute { attribute, .. } => {
                read.extend([Fluent::Attribute(attribute), self.membership(model[attribute].owner)]);
            }
            ExprKind::Navigate { navigation, .. } => _ = read.insert(self.links(navigation)),
            ExprKind::AllInstances { class, .. } | ExprKind::Classify { class, .. } => {
                read.extend(
                    [&class].into_iter().chain(&model[class].children).map(|&one| self.membership(one)),
                );
            }
            ExprKind::Call { def, .. } if defs.insert(def) => {
                read.insert(self.membership(model[def].owner));
                crate::runtime::stack::deep(|| self.add_reads(&model[def].body, read, defs));
            }
            _ => {}
        });
    }
}
