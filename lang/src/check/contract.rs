//! Events with a contract of their own. Each becomes one task, which the event calls before it ends in `success`.
//!
//! The task gets the postconditions that the lifecycles imply: its result is new, and each subject moves to a target
//! of its transitions. No guard is copied, since an event commits only if an open transition matches what it did.
//! Where a state has several targets, the task gets one more parameter, which names the target and may be any.

use std::collections::BTreeMap;

use super::states::bare_name;
use super::{Checker, each};
use crate::model::*;
use crate::source::Span;
use crate::syntax::{self, Declaration};

/// A state, or `None` for `initial` and `final`.
type Place = Option<ClassId>;

/// A transition that an object may take in the event.
#[derive(Clone, Copy)]
struct Move {
    source: Place,
    target: Place,
    span: Span,
}

/// The state, if there is only one.
fn only(mut places: impl Iterator<Item = Place>) -> Place {
    let first = places.next()?;
    first.filter(|_| places.all(|other| other == first))
}

fn is_in(object: &Expr, class: ClassId, moment: Moment) -> Expr {
    let kind =
        ExprKind::Classify { object: Box::new(object.clone()), test: ClassTest::IsKindOf, class, moment };
    Expr { kind, ty: Type::Boolean, span: object.span }
}

/// Whether the expression is the variable, perhaps through casts and the `let`s of the scope.
fn stands_for(expr: &Expr, variable: VariableId, scope: &[Binder]) -> bool {
    match &expr.kind {
        ExprKind::Classify { object, test: ClassTest::AsType, .. } => stands_for(object, variable, scope),
        ExprKind::Variable(used) if *used == variable => true,
        ExprKind::Variable(used) => scope.iter().enumerate().any(|(position, binder)| {
            matches!(binder, Binder::Let(bound, value) if bound == used && stands_for(value, variable, &scope[..position]))
        }),
        _ => false,
    }
}

/// Whether an effect says which class the variable's object is in afterwards.
///
/// With a single target the object must get there in any case. An effect that may not apply, or that only leaves a class,
/// does not see to that.
fn sets_class(model: &Model, effects: &[Effect], variable: VariableId, moves: &[Move]) -> bool {
    let has_one_target = moves.windows(2).all(|pair| pair[0].target == pair[1].target);
    let is_certain = |effect: &Effect| effect.scope.iter().all(|binder| matches!(binder, Binder::Let(..)));
    effects.iter().any(|effect| match &effect.action {
        Action::Create { variable: new, class, .. } => {
            *new == variable && model[*class].kind != ClassKind::Artifact
        }
        Action::Leave { .. } if has_one_target => false,
        Action::Enter { .. } | Action::Delete { .. } if has_one_target && !is_certain(effect) => false,
        Action::Enter { class, .. } if has_one_target && model[*class].kind == ClassKind::Artifact => false,
        Action::Enter { object, .. } | Action::Leave { object, .. } | Action::Delete { object, .. } => {
            stands_for(object, variable, &effect.scope)
        }
        _ => false,
    })
}

impl Checker<'_> {
    pub(super) fn contracts(&mut self, declarations: &[Declaration]) {
        let mut transitions = vec![Vec::new(); self.model.events.len()];
        // The event ends in `success`, so it takes no transition that asks for `fail`.
        for id in self.model.transition_ids().filter(|&id| self.model[id].tag != Some(Tag::Fail)) {
            transitions[self.model[id].event.0].push(id);
        }
        for (event, written) in self.model.event_ids().zip(each!(declarations, Event)) {
            if let Some(contract) = &written.contract {
                self.contract(event, contract, &transitions[event.0]);
            }
        }
    }

    fn contract(&mut self, event: EventId, written: &syntax::Task, transitions: &[TransitionId]) {
        let parameters = self.model[event].parameters.iter();
        let moves: Vec<_> = parameters.map(|&parameter| self.moves_of(parameter, transitions)).collect();
        let created = written.result.as_ref().map(|ty| self.created(ty, &written.name, transitions));
        let (result, starts) = created.unzip();
        let mut task = self.typed_task(written, result, |parameters| {
            let ends = parameters.iter().zip(&moves).flat_map(|(&parameter, moves)| {
                let source =
                    only(moves.iter().map(|one| one.source)).map(|state| (parameter, Moment::Before, state));
                let target =
                    only(moves.iter().map(|one| one.target)).map(|state| (parameter, Moment::Now, state));
                source.into_iter().chain(target)
            });
            ends.collect()
        });
        if let Some(result) = task.result {
            let span = self.model[result].span;
            let kind = ExprKind::IsNew(Box::new(self.model.variable(result, span)));
            task.post.insert(0, Expr { kind, ty: Type::Boolean, span });
        }
        let task = self.add_task(task, &written.name, |this, task| {
            let objects: Vec<_> =
                task.parameters.iter().copied().zip(moves).chain(task.result.zip(starts)).collect();
            let mut implied = Vec::new();
            for (object, moves) in objects {
                if !sets_class(this.model, &task.effects, object, &moves) {
                    this.warn_of_late_reads(task, object, &moves);
                    implied.extend(this.implied_moves(task, object, &moves));
                }
            }
            implied
        });
        self.call_only(event, task);
    }

    /// The transitions that the parameter's object may take, which are none unless it is a subject.
    fn moves_of(&self, parameter: VariableId, transitions: &[TransitionId]) -> Vec<Move> {
        let Some(class) = self.model[parameter].ty.class() else { return Vec::new() };
        let leaving = transitions.iter().map(|&id| &self.model[id]).filter(|transition| {
            transition.source.is_some_and(|source| class == source || class == transition.artifact)
        });
        leaving.map(|&Transition { source, target, span, .. }| Move { source, target, span }).collect()
    }

    /// The type of the object that the event creates, and for an artifact the transitions that it may start with.
    fn created(
        &mut self,
        written: &syntax::TypeName,
        event: &syntax::Name,
        transitions: &[TransitionId],
    ) -> (Type, Vec<Move>) {
        let ty = self.single_type(written);
        let Some(class) = ty.class() else {
            if ty != Type::Void {
                let message = format!("an event creates its result, so that cannot be a {}", self.show(&ty));
                self.error(written.span(), message, "name a class or an artifact, or leave the type out");
            }
            return (Type::Void, Vec::new());
        };
        let starts = transitions.iter().map(|&id| &self.model[id]);
        let starts = starts.filter(|transition| transition.artifact == class && transition.source.is_none());
        let starts: Vec<_> =
            starts.map(|&Transition { source, target, span, .. }| Move { source, target, span }).collect();
        // After an error, the transition may be written and yet be missing from the model.
        if self.model[class].kind == ClassKind::Artifact && starts.is_empty() && self.errors.is_empty() {
            let (artifact, event) = (&self.model[class].name, &event.text);
            let first =
                self.model[class].children.first().map_or("State", |&state| bare_name(self.model, state));
            let message = format!("the lifecycle of `{artifact}` does not say where `{event}` starts one");
            self.error(
                written.span(),
                message,
                format!("add a transition such as `initial -> {first} on {event}`"),
            );
        }
        (only(starts.iter().map(|start| start.target)).map_or(ty, Type::Class), starts)
    }

    /// The postconditions that take the object along one of the moves. Each has the span of a transition.
    fn implied_moves(&mut self, task: &mut Task, object: VariableId, moves: &[Move]) -> Vec<Expr> {
        let (mut by_target, mut target_of) = (BTreeMap::<Place, Vec<Move>>::new(), BTreeMap::new());
        let mut has_choice = false;
        for &one in moves {
            by_target.entry(one.target).or_default().push(one);
            has_choice |= *target_of.entry(one.source).or_insert(one.target) != one.target;
        }
        let choice = has_choice.then(|| self.choice_of_target(task, object, by_target.keys().copied()));
        let is_certain = by_target.len() == 1;
        let mut implied = Vec::new();
        for (position, (target, moves)) in by_target.into_iter().enumerate() {
            let leaving: Vec<_> = moves.iter().filter(|one| one.source != target).collect();
            let span = leaving.first().map_or(moves[0].span, |first| first.span);
            let this = self.model.variable(object, span);
            let outcome = match target {
                // An object that stays needs no effect. It must be there already, though, for that to be the choice.
                Some(state) if leaving.is_empty() && has_choice => is_in(&this, state, Moment::Before),
                Some(_) if leaving.is_empty() => continue,
                Some(state) => is_in(&this, state, Moment::Now),
                None => {
                    let Some(artifact) = self.artifact_of(object) else { continue };
                    Expr::test(Op::Excludes, vec![Expr::instances(artifact, Moment::Now, span), this.clone()])
                }
            };
            let condition = match choice {
                Some((variable, names)) => {
                    let chosen = Expr::literal(Literal::Enum(names, position), span);
                    Some(Expr::test(Op::Equal, vec![self.model.variable(variable, span), chosen]))
                }
                None if is_certain => None,
                None => {
                    let sources = leaving.iter().filter_map(|one| one.source);
                    Some(Expr::balanced(
                        Op::Or,
                        sources.map(|source| is_in(&this, source, Moment::Before)).collect(),
                    ))
                }
            };
            implied.push(
                condition
                    .map_or(outcome.clone(), |condition| Expr::test(Op::Implies, vec![condition, outcome])),
            );
        }
        implied
    }

    /// Nothing in the contract shows that the subject leaves its state or is deleted, so it is easy to read it too late.
    fn warn_of_late_reads(&mut self, task: &Task, subject: VariableId, moves: &[Move]) {
        let (model, mut late) = (&*self.model, Vec::new());
        for post in task.post.iter().filter(|_| !moves.is_empty()) {
            post.walk(&mut |part| {
                let (object, owner) = match &part.kind {
                    ExprKind::Attribute { object, attribute, moment: Moment::Now } => {
                        (object, model[*attribute].owner)
                    }
                    ExprKind::Call { object, def, moment: Moment::Now, .. } => (object, model[*def].owner),
                    ExprKind::Navigate {
                        object,
                        navigation:
                            Navigation::ToEnd { association, from, .. }
                            | Navigation::ToLinks { association, from },
                        moment: Moment::Now,
                    } => (object, model[*association].roles[*from].class),
                    _ => return,
                };
                let is_lost = |one: &Move| match one.target {
                    None => true,
                    Some(target) => {
                        one.source.is_some_and(|source| source != target && model.inherits(owner, source))
                    }
                };
                if stands_for(object, subject, &[]) && moves.iter().all(is_lost) {
                    late.push((part.span, owner));
                }
            });
        }
        let (event, name) = (&task.name, self.model[subject].name.clone());
        for (span, owner) in late {
            let message = if moves.iter().all(|one| one.target.is_none()) {
                format!("`{event}` leads to `final`, so `{name}` is deleted and has no properties here")
            } else {
                format!(
                    "`{event}` moves `{name}` out of `{}`, so it has lost this property here",
                    self.model[owner].name
                )
            };
            self.warn(span, message, "read the old value: put `@pre` after the name of the property");
        }
    }

    fn artifact_of(&self, object: VariableId) -> Option<ClassId> {
        let class = self.model[object].ty.class()?;
        Some(if let ClassKind::State(artifact) = self.model[class].kind { artifact } else { class })
    }

    /// Adds the parameter that says which of the targets the object goes to, with an enum of their names.
    fn choice_of_target(
        &mut self,
        task: &mut Task,
        object: VariableId,
        targets: impl Iterator<Item = Place>,
    ) -> (VariableId, EnumId) {
        let name = format!("{} becomes", self.model[object].name);
        let literals = targets
            .map(|target| target.map_or("final", |state| bare_name(self.model, state)).to_owned())
            .collect();
        let names = EnumId(self.model.enums.len());
        self.model.enums.push(Enum { name: format!("{}: {name}", task.name), literals, span: task.span });
        let variable = self.model.add_variable(&name, Type::Enum(names), task.span);
        task.parameters.push(variable);
        (variable, names)
    }

    /// Gives the event the activity `start -> task(…) -> success`. Parameters beyond the event's get any value.
    pub(super) fn call_only(&mut self, event: EventId, task: TaskId) {
        let Event { name, parameters, span, .. } = self.model[event].clone();
        let given = parameters
            .iter()
            .map(|&parameter| Some(self.model.variable(parameter, self.model[parameter].span)));
        let arguments =
            given.chain(std::iter::repeat(None)).take(self.model[task].parameters.len()).collect();
        let node =
            |name: &str, kind, incoming, outgoing| Node { name: name.into(), kind, incoming, outgoing, span };
        self.model[event].nodes = vec![
            node("start", NodeKind::Start, vec![], vec![0]),
            node(&name, NodeKind::Call { task, arguments, keeps: None }, vec![0], vec![1]),
            node("success", NodeKind::End(Tag::Success), vec![1], vec![]),
        ];
        self.model[event].edges =
            [0, 1].map(|from| Edge { from, to: from + 1, guard: Guard::Open, span }).into();
    }
}
