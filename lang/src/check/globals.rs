//! Constants, the clock and top-level `def`s. Each use of one is replaced by its value.

use super::names::enter;
use super::ocl::Scope;
use super::{Checker, each};
use crate::index::Kind;
use crate::model::*;
use crate::source::Span;
use crate::syntax::{self, Declaration, Name};
use crate::{graph, limits};

/// The event that advances the clock.
const WAIT: &str = "Wait";

/// An argument with more parts is bound by a `let`, and not copied to each use of its parameter.
const MOST_COPIED_PARTS: usize = 12;

/// The work of putting values in place of names.
#[derive(Default)]
pub struct Expansion {
    /// How many parts have been copied so far.
    parts: usize,
    /// The globals that have been used since this was last emptied.
    used: Vec<usize>,
}

fn size(expr: &Expr) -> usize {
    1 + expr.children().into_iter().map(size).sum::<usize>()
}

fn depth(expr: &Expr) -> usize {
    1 + expr.children().into_iter().map(depth).max().unwrap_or(0)
}

fn moment_of(expr: &mut Expr) -> Option<&mut Moment> {
    use ExprKind::*;
    match &mut expr.kind {
        Attribute { moment, .. }
        | Navigate { moment, .. }
        | Call { moment, .. }
        | AllInstances { moment, .. }
        | Classify { moment, .. } => Some(moment),
        _ => None,
    }
}

impl Checker<'_> {
    /// Enters the signatures. Those that have a value are `null` until [`Self::define_globals`].
    pub(super) fn declare_globals(&mut self, declarations: &[Declaration]) {
        for written in each!(declarations, Global) {
            let syntax::Global { kind, name: Name { text, span, .. }, .. } = written;
            if !enter(&mut self.names.globals, text, self.model.globals.len()) {
                self.repeated("name", &written.name);
            }
            let parameters = self.parameters(&written.parameters);
            let ty = self.resolve(&written.ty).unwrap_or(Type::Void);
            if *kind == GlobalKind::Clock {
                self.check_clock(written, &ty);
            }
            let value = match written.value {
                None => self.keep_in_singleton(written, ty),
                Some(_) => Expr { ty, ..Expr::literal(Literal::Null, *span) },
            };
            self.model.globals.push(Global {
                name: text.clone(),
                kind: *kind,
                parameters,
                value,
                span: *span,
            });
        }
    }

    pub(super) fn index_globals(&mut self) {
        self.names.globals = self.model.globals.iter().map(|global| global.name.clone()).zip(0..).collect();
    }

    fn clock(&self) -> Option<&Global> {
        self.model.globals.iter().find(|global| global.kind == GlobalKind::Clock)
    }

    fn check_clock(&mut self, written: &syntax::Global, ty: &Type) {
        if let Some(first) = self.clock() {
            let message = format!("the model already has the clock `{}`", first.name);
            self.error(written.name.span, message, "keep one clock, and derive the other with a `def`");
        }
        if !matches!(ty, Type::Date | Type::Integer | Type::Void) {
            self.error(written.ty.span(), "a clock is a `Date` or an `Integer`", "use one of these types");
        }
        if let Some(value) = &written.value {
            let help = format!("to say where it starts, write `initially {} = …`", written.name.text);
            self.error(value.span, "a clock has no value of its own", help);
        }
    }

    /// Makes the global an attribute of the singleton, and gives the expression that reads it.
    fn keep_in_singleton(&mut self, written: &syntax::Global, ty: Type) -> Expr {
        if matches!(ty, Type::Class(_) | Type::Collection(..) | Type::Tuple(_))
            && written.kind == GlobalKind::Constant
        {
            let message = format!("a constant with no value cannot be a {}", self.show(&ty));
            self.error(written.ty.span(), message, "it is one number, date, text, truth value or enum value");
        }
        let (name, span) = (written.name.text.clone(), written.name.span);
        let (owner, attribute) = (self.singleton(span), AttributeId(self.model.attributes.len()));
        let (optional, key, default) = Default::default();
        self.model.attributes.push(Attribute { name, owner, ty: ty.clone(), optional, key, default, span });
        self.model[owner].attributes.push(attribute);
        let each = self.model.add_variable("", Type::Class(owner), span);
        let instances = Expr::instances(owner, Moment::Now, span);
        let object =
            Expr::looping(Loop::Any, instances, vec![each], Expr::boolean(true, span), Type::Class(owner));
        Expr {
            kind: ExprKind::Attribute { object: Box::new(object), attribute, moment: Moment::Now },
            ty,
            span,
        }
    }

    /// The singleton class, which the first call adds after all others.
    fn singleton(&mut self, span: Span) -> ClassId {
        let next = self.model.classes.len();
        if self.model.classes.last().is_some_and(|last| last.kind == ClassKind::Singleton) {
            return ClassId(next - 1);
        }
        let mut name = String::from("Globals");
        while self.names.types.contains_key(&name)
            || self.model.associations.iter().any(|other| other.name == name)
        {
            name.push('_');
        }
        let (is_abstract, overlapping, starts_empty, is_end, parents, children, attributes) =
            Default::default();
        let kind = ClassKind::Singleton;
        let class = Class {
            name,
            kind,
            is_abstract,
            overlapping,
            starts_empty,
            is_end,
            parents,
            children,
            attributes,
            span,
        };
        self.model.classes.push(class);
        let count = Expr::operation(
            Op::Size,
            vec![Expr::instances(ClassId(next), Moment::Now, span)],
            Type::Integer,
            span,
        );
        self.model
            .initially
            .push(Expr::test(Op::Equal, vec![count, Expr::literal(Literal::Integer(1.into()), span)]));
        ClassId(next)
    }

    /// Checks the values, each after those that it uses. A first pass over them finds out which those are.
    pub(super) fn define_globals(&mut self, declarations: &[Declaration]) {
        let written: Vec<_> = each!(declarations, Global).collect();
        let mut uses = Vec::new();
        for (global, written) in written.iter().enumerate() {
            let (errors, warnings) = (self.errors.len(), self.warnings.len());
            self.value_of(global, written);
            self.errors.truncate(errors);
            self.warnings.truncate(warnings);
            uses.push(std::mem::take(&mut self.expansion.used));
        }
        for component in graph::components(&uses) {
            for &global in &component {
                let Name { text, span, .. } = &written[global].name;
                if graph::is_cyclic(&uses, &component) {
                    let message =
                        format!("`{text}` is recursive: it uses itself, directly or through another name");
                    self.error(*span, message, "to follow links any number of times, use `->closure(…)`");
                } else if let Some(value) = self.value_of(global, written[global]) {
                    if written[global].kind == GlobalKind::Constant && self.may_change(&value) {
                        let message = format!("the value of the constant `{text}` can change during a run");
                        self.error(value.span, message, "declare it with `def`");
                    }
                    self.model.globals[global].value = value;
                }
            }
        }
    }

    fn value_of(&mut self, global: usize, written: &syntax::Global) -> Option<Expr> {
        let Global { parameters, value, .. } = &self.model.globals[global];
        let ty = value.ty.clone();
        self.scope = Scope::of(parameters);
        let value = self.typed(written.value.as_ref()?, &ty)?;
        Some(Expr { ty, ..value })
    }

    /// Whether the expression reads the clock or the objects of a class.
    fn may_change(&self, expr: &Expr) -> bool {
        match expr.kind {
            ExprKind::Attribute { attribute, .. } if self.model.is_global(attribute) => {
                self.is_clock(attribute)
            }
            ExprKind::AllInstances { .. } => true,
            _ => expr.children().into_iter().any(|child| self.may_change(child)),
        }
    }

    fn is_clock(&self, attribute: AttributeId) -> bool {
        let global = self.names.globals.get(&self.model[attribute].name);
        global.is_some_and(|&global| self.model.globals[global].kind == GlobalKind::Clock)
    }

    pub(super) fn is_constant(&self, name: &Name) -> bool {
        let global = self.names.globals.get(&name.text);
        global.is_some_and(|&global| self.model.globals[global].kind == GlobalKind::Constant)
    }

    /// The value of a global for these arguments. All of it but the arguments has the span of the use.
    pub(super) fn expand(
        &mut self,
        global: usize,
        name: &Name,
        arguments: &[syntax::Expr],
        moment: Moment,
        span: Span,
    ) -> Option<Expr> {
        self.expansion.used.push(global);
        self.refer(name, Kind::Constant, self.model.globals[global].span);
        self.charge_expansion(size(&self.model.globals[global].value), span)?;
        let Global { kind, parameters, mut value, .. } = self.model.globals[global].clone();
        self.arity_of(name, parameters.len(), arguments.iter().map(Some))?;
        let arguments = self.all(arguments.iter().zip(&parameters), |this, (argument, &parameter)| {
            this.typed(argument, &this.model[parameter].ty.clone())
        })?;
        value.rewrite(&mut |part| {
            part.span = span;
            if let Some(read) = moment_of(part).filter(|_| kind != GlobalKind::Constant) {
                *read = moment;
            }
        });
        let (ty, used) = (value.ty.clone(), value.free_variables());
        for (parameter, argument) in parameters.into_iter().zip(arguments).rev() {
            // Without a `let`, the proofs see `today - f.day >= 60` as the linear comparison that it is.
            let mut binds = false;
            argument.walk(&mut |part| {
                binds |= !part.bound_variables().is_empty() && self.model.singleton_read_by(part).is_none();
            });
            if binds
                || size(&argument) > MOST_COPIED_PARTS
                || argument.ty == Type::Void
                || !used.contains(&parameter)
            {
                value = Expr::binding(parameter, argument, value);
                continue;
            }
            value.rewrite(&mut |part| {
                if part.as_variable() == Some(parameter) {
                    *part = Expr { ty: part.ty.clone(), ..argument.clone() };
                }
            });
        }
        if kind == GlobalKind::Def && self.scope.has_two_states() {
            value = self.without_effect(value);
        }
        if depth(&value) > limits::TREE_DEPTH {
            return self.too_deep(span);
        }
        Some(Expr { ty, ..value })
    }

    /// The same value in a form that a postcondition does not read as an effect, or as the target of one. Calling a
    /// `def` changes nothing.
    fn without_effect(&mut self, value: Expr) -> Expr {
        let span = value.span;
        if value.ty == Type::Boolean {
            return Expr::test(Op::Or, vec![Expr::boolean(false, span), value]);
        }
        if matches!(value.kind, ExprKind::Operation { .. } | ExprKind::Literal(_)) {
            return value;
        }
        let variable = self.model.add_variable("", value.ty.clone(), span);
        Expr::binding(variable, value, self.model.variable(variable, span))
    }

    /// Counts the parts that a short form stands for, since a few lines can stand for exponentially many.
    pub(super) fn charge_expansion(&mut self, parts: usize, span: Span) -> Option<()> {
        self.expansion.parts += parts;
        if self.expansion.parts <= limits::EXPANDED_PARTS {
            return Some(());
        }
        let message = format!(
            "written out, the model's constants, top-level `def`s and `any` have more than {} parts",
            limits::EXPANDED_PARTS
        );
        self.fail(span, message, "move the `def`s that call each other into a class")
    }

    pub(super) fn refuse_changes_to_globals(&mut self, effects: &[Effect]) {
        for effect in effects {
            let Action::SetAttribute { attribute, .. } = effect.action else { continue };
            // The clock's own event has the span of the clock.
            if !self.model.is_global(attribute) || effect.span == self.model[attribute].span {
                continue;
            }
            let name = &self.model[attribute].name;
            let message = match self.is_clock(attribute) {
                true => format!("only the event `{WAIT}` changes the clock `{name}`"),
                false => format!("`{name}` is a constant, and cannot be set"),
            };
            let help = format!("only the left side of `=` is written; to test `{name}`, use a `pre`");
            self.error(effect.span, message, help);
        }
    }

    /// Adds `event Wait(n : Integer) { pre: n > 0  post: clock = clock@pre + n }`, if there is a clock.
    pub(super) fn wait_event(&mut self) {
        let Some(Global { value: now, span, .. }) = self.clock().cloned() else { return };
        if let Some(&taken) = self.names.events.get(WAIT) {
            let message = format!("`{WAIT}` is the event that advances the clock");
            return self.error(self.model[taken].span, message, "rename this event, or remove it");
        }
        let (name, event) = (Name::new(WAIT, span), EventId(self.model.events.len()));
        let [given, n] = [(); 2].map(|()| self.model.add_variable("n", Type::Integer, span));
        let (subjects, locals, nodes, edges) = Default::default();
        self.model.events.push(Event {
            name: WAIT.into(),
            parameters: vec![given],
            subjects,
            locals,
            nodes,
            edges,
            span,
        });
        self.names.events.insert(WAIT.into(), event);

        let (mut before, amount) = (now.clone(), self.model.variable(n, span));
        moment_of(&mut before).into_iter().for_each(|moment| *moment = Moment::Before);
        let is_positive =
            Expr::test(Op::Greater, vec![amount.clone(), Expr::literal(Literal::Integer(0.into()), span)]);
        let later = Expr::operation(Op::Add, vec![before, amount], now.ty.clone(), span);
        let (pre, post) = (vec![is_positive], vec![Expr::test(Op::Equal, vec![now, later])]);
        let (result, effects, writes) = Default::default();
        let task = Task { name: WAIT.into(), parameters: vec![n], result, pre, post, effects, writes, span };
        let task = self.add_task(task, &name, |_, _| Vec::new());
        self.call_only(event, task);
    }
}
