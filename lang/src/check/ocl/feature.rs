//! Decides what a name in an expression is: a variable, a property or an operation, and of which source.

use super::collections;
use super::iterators::LOOPS;
use super::type_tests::{SELECTIONS, TESTS};
use crate::check::Checker;
use crate::check::names::keys;
use crate::index::Kind;
use crate::model::*;
use crate::source::Span;
use crate::syntax::{self, Arguments, Feature};
use crate::{date, foreign_words, print};

pub fn after_arrow<'a>() -> impl Iterator<Item = &'a str> {
    collections::names()
        .chain(LOOPS.map(Loop::name))
        .chain(SELECTIONS.map(|(name, _)| name))
        .chain(["iterate"])
}

fn meaning<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(word, _)| *word == name).map(|&(_, meaning)| meaning)
}

pub fn moment(feature: &Feature) -> Moment {
    if feature.at_pre { Moment::Before } else { Moment::Now }
}

impl Checker<'_> {
    pub(super) fn feature(&mut self, feature: &Feature, span: Span) -> Option<Expr> {
        if feature.at_pre && !self.scope.two_states {
            let help = "remove it: there is only one state here, and a `pre` already reads the old one";
            return self.fail(span, "`@pre` stands only in a `post`, or in a query's `where`", help);
        }
        let Some(source) = &feature.source else { return self.unqualified(feature, span) };
        if feature.name.is("allInstances")
            && let Some(name) = source.as_class_name()
        {
            self.offer(&name, Self::offers_without_source);
            let class = self.class_named(&name)?;
            let given = self.arguments(feature)?.len();
            self.arity(&feature.name, 0, given)?;
            return Some(Expr::instances(class, moment(feature), span));
        }
        let source = self.expr(source)?;
        self.offer(&feature.name, |this| this.offers_after(&source, feature.arrow));
        if feature.arrow {
            return self.arrow(source, feature, span);
        }
        let source = self.in_known_state(source, feature);
        self.dot(source, feature, span)
    }

    /// Casts the object to the state that it is known to be in, if that is where the property comes from.
    fn in_known_state(&self, source: Expr, feature: &Feature) -> Expr {
        let (name, moment) = (&feature.name.text, moment(feature));
        let is_it = |&&(variable, when, _): &&_| source.as_variable() == Some(variable) && when == moment;
        let Some(&(_, _, class)) = self.scope.known_states.iter().find(is_it) else { return source };
        let has_it_anyway = source.ty.class().is_some_and(|declared| {
            self.model.inherits(class, declared) && self.has_property(&source.ty, name)
        });
        if has_it_anyway || !self.names.properties[class.0].contains_key(name) {
            return source;
        }
        let span = source.span;
        let kind = ExprKind::Classify { object: Box::new(source), test: ClassTest::AsType, class, moment };
        Expr { kind, ty: Type::Class(class), span }
    }

    pub(super) fn arguments<'f>(&mut self, feature: &'f Feature) -> Option<&'f [syntax::Expr]> {
        match &feature.arguments {
            Arguments::Absent => Some(&[]),
            Arguments::Values(values) => Some(values),
            _ => {
                let message = format!("`{}` is not an iterator", feature.name.text);
                self.fail(
                    feature.name.span,
                    message,
                    "only iterators such as `->select(x | …)` declare variables",
                )
            }
        }
    }

    fn without_at_pre(&mut self, feature: &Feature) -> Option<()> {
        if !feature.at_pre {
            return Some(());
        }
        let message = format!("`@pre` does not apply to `{}`", feature.name.text);
        self.fail(
            feature.name.span,
            message,
            "put it on the attribute or role that is read, as in `x.total@pre`",
        )
    }

    fn unqualified(&mut self, feature: &Feature, span: Span) -> Option<Expr> {
        let name = &feature.name;
        self.offer(name, Self::offers_without_source);
        let is_bare = matches!(feature.arguments, Arguments::Absent);
        if is_bare
            && let Some(&variable) =
                self.scope.variables.iter().rfind(|&&id| self.model[id].name == name.text)
        {
            self.refer(name, Kind::Variable, self.model[variable].span);
            self.without_at_pre(feature)?;
            return Some(self.model.variable(variable, span));
        }
        let has_it = |&&id: &&VariableId| {
            let ty = &self.model[id].ty;
            self.has_property(ty, &name.text)
                || ((!is_bare || self.is_foreign(span)) && self.has_operation(ty, &name.text))
        };
        if let Some(&source) = self.scope.implicit.iter().rfind(has_it) {
            return self.on_one(self.model.variable(source, name.span), feature, span);
        }
        if let Some(&global) = self.names.globals.get(&name.text).filter(|_| self.dialects.current.is_none())
        {
            let arguments = self.arguments(feature)?;
            return self.expand(global, name, arguments, moment(feature), span);
        }
        match (name.text.as_str(), &feature.arguments) {
            (_, Arguments::Values(values))
                if self.is_foreign(span)
                    && let Some(ty @ Type::Class(_)) = self.names.types.get(&name.text).cloned() =>
            {
                let operands = std::iter::once(Expr::literal(Literal::String(name.text.clone()), name.span));
                let operands = operands.chain(self.all(values, Self::expr)?).collect();
                Some(Expr::operation(Op::Library(LibraryOp::Construct), operands, ty, span))
            }
            ("Date", Arguments::Values(values)) => self.date(values, span),
            ("oclUndefined", Arguments::Type(ty)) => {
                Some(Expr { ty: self.resolve(ty)?, ..Expr::literal(Literal::Null, span) })
            }
            ("oclEmpty", Arguments::Type(ty)) if let ty @ Type::Collection(kind, _) = self.resolve(ty)? => {
                Some(Expr { kind: ExprKind::Collection { kind, items: Vec::new() }, ty, span })
            }
            // A model has no literal for it, but the standard says that an `if` on `null` is invalid.
            ("invalid", Arguments::Absent) if self.dialects.current == Some(syntax::Dialect::Standard) => {
                let null = || Expr::literal(Literal::Null, span);
                Some(Expr::conditional(null(), null(), null(), Type::Void))
            }
            ("Undefined" | "invalid", Arguments::Absent) if self.is_foreign(span) => {
                Some(Expr::literal(Literal::Null, span))
            }
            _ => self.unknown_name(name),
        }
    }

    fn date(&mut self, arguments: &[syntax::Expr], span: Span) -> Option<Expr> {
        let help = "write a day of the calendar as `Date('2024-01-31')`";
        let [syntax::Expr { kind: syntax::ExprKind::Literal(Literal::String(text)), .. }] = arguments else {
            return self.fail(span, "`Date` takes one string literal", help);
        };
        match Some(text).filter(|text| text.len() <= crate::limits::DIGITS).and_then(|text| date::parse(text))
        {
            Some(days) => Some(Expr::literal(Literal::Date(days), span)),
            None => self.fail(span, format!("there is no date '{text}'"), help),
        }
    }

    fn unknown_name<T>(&mut self, name: &syntax::Name) -> Option<T> {
        let text = name.text.as_str();
        let implicit = || self.scope.implicit.iter().map(|&id| &self.model[id].ty);
        if self.may_be_lost(name) || implicit().any(|ty| self.may_lack_property(ty, text)) {
            return self.fail_quietly();
        }
        let help = if text == "self" {
            "`self` exists inside a class, and in the `when` of a transition from a state".into()
        } else if text == "result" {
            "`result` stands in the `post` of a task or an event that declares a result type".into()
        } else if let Some(literal) = self.names.bare_literals.get(text).and_then(|values| values.first()) {
            format!("write `{}`", print::literal(self.model, literal))
        } else if let Some(Type::Class(_)) = self.names.types.get(text) {
            format!("for the instances of the class, write `{text}.allInstances()`")
        } else if let Some(help) = implicit().rev().find_map(|ty| self.needs_cast(ty, text)) {
            help
        } else if let Some(&owner) =
            self.scope.variables.iter().rfind(|&&id| self.has_property(&self.model[id].ty, text))
        {
            format!("did you mean `{}.{text}`?", self.model[owner].name)
        } else if let Some(advice) = foreign_words::advice(text).filter(|_| !self.is_foreign(name.span)) {
            advice.into()
        } else if ["now", "today"].contains(&text) && !self.is_foreign(name.span) {
            format!("for the current time, declare `clock {text} : Date`")
        } else {
            let variables = self.scope.variables.iter().map(|&id| self.model[id].name.as_str());
            let properties = implicit().flat_map(|ty| self.property_names(ty));
            let candidates = variables.chain(properties).chain(keys(&self.names.globals));
            let as_string = format!("double quotes make a name; a string goes in single quotes: '{text}'");
            self.suggest(
                text,
                candidates,
                if name.quoted { &as_string } else { "declare it as a parameter, or with `let`" },
            )
        };
        self.fail(name.span, format!("nothing here is called `{text}`"), help)
    }

    fn has_operation(&self, ty: &Type, name: &str) -> bool {
        meaning(&TESTS, name).is_some()
            || ["oclIsNew", "oclAsSet"].contains(&name)
            || (name == "oclIsInvalid" && self.dialects.current.is_some())
            || self.has_value_operation(ty, name)
            || (ty.element().is_some() && after_arrow().any(|other| other == name))
    }

    /// A dot on a collection collects from its elements.
    fn dot(&mut self, source: Expr, feature: &Feature, span: Span) -> Option<Expr> {
        let Some(element) = source.ty.element() else { return self.on_one(source, feature, span) };
        let name = feature.name.text.as_str();
        let is_theirs = self.has_property(element, name) || self.has_operation(element, name);
        if self.is_foreign(span) && !is_theirs && after_arrow().any(|other| other == name) {
            return self.arrow(source, feature, span);
        }
        let each = self.model.add_variable("", element.clone(), source.span);
        let body = self.on_one(self.model.variable(each, source.span), feature, span)?;
        Some(self.collect(source, each, body))
    }

    /// Applies the feature to the value itself, whether or not that is a collection.
    fn on_one(&mut self, source: Expr, feature: &Feature, span: Span) -> Option<Expr> {
        let name = feature.name.text.as_str();
        let is_operation = self.has_operation(&source.ty, name);
        if self.has_property(&source.ty, name) {
            return self.property(source, feature, span);
        }
        if source.ty.element().is_some() && after_arrow().any(|other| other == name) {
            return self.arrow(source, feature, span);
        }
        if source.ty.element().is_some() && !is_operation {
            return self.dot(source, feature, span);
        }
        if !is_operation {
            return self.no_such_feature(&source.ty, &feature.name);
        }
        if let Some(test) = meaning(&TESTS, name) {
            let ty = self.type_argument(feature)?;
            return self.type_test(source, test, ty, moment(feature));
        }
        self.without_at_pre(feature)?;
        let arguments = self.arguments(feature)?;
        match name {
            "oclAsSet" => self.arity(&feature.name, 0, arguments.len()).map(|()| source.into_collection()),
            "oclIsInvalid" => self
                .arity(&feature.name, 0, arguments.len())
                .map(|()| Expr::test(Op::IsInvalid, vec![source])),
            "oclIsNew" if !self.scope.two_states => self.fail(
                span,
                "`oclIsNew` stands only in a `post`, or in a query's `where`",
                "it compares two states; remove it",
            ),
            "oclIsNew" if !matches!(source.ty, Type::Class(_) | Type::Void) => self.fail(
                span,
                format!("`oclIsNew` does not apply to {}", self.show(&source.ty)),
                "only objects are created",
            ),
            "oclIsNew" => {
                self.arity(&feature.name, 0, arguments.len())?;
                Some(Expr { kind: ExprKind::IsNew(Box::new(source)), ty: Type::Boolean, span })
            }
            _ => {
                let operands = std::iter::once(source).chain(self.all(arguments, Self::expr)?).collect();
                self.value_operation(name, operands, span)
            }
        }
    }

    fn no_such_feature<T>(&mut self, ty: &Type, name: &syntax::Name) -> Option<T> {
        let text = name.text.as_str();
        if self.may_be_lost(name) || self.may_lack_property(ty, text) {
            return self.fail_quietly();
        }
        let help = if after_arrow().any(|other| other == text) {
            format!("operations on a collection follow an arrow: `->{text}(…)`")
        } else {
            self.needs_cast(ty, text).unwrap_or_else(|| {
                let operations =
                    self.value_operation_names(ty).chain(TESTS.map(|(name, _)| name)).chain(["oclIsNew"]);
                self.suggest(
                    text,
                    self.property_names(ty).chain(operations),
                    "declare it as an attribute, a role or a `def`",
                )
            })
        };
        self.fail(name.span, format!("{} has no property or operation `{text}`", self.show(ty)), help)
    }

    fn arrow(&mut self, source: Expr, feature: &Feature, span: Span) -> Option<Expr> {
        let name = feature.name.text.as_str();
        if !after_arrow().any(|other| other == name) {
            if self.has_operation(&source.ty, name)
                && (source.ty.element().is_some() || self.is_foreign(span))
            {
                return self.on_one(source, feature, span);
            }
            let element = source.ty.element().unwrap_or(&source.ty);
            let help = if self.has_property(element, name) || self.has_operation(element, name) {
                format!("it follows a dot: `.{name}`")
            } else {
                self.suggest(
                    name,
                    after_arrow(),
                    "the operations include `size`, `includes`, `select` and `forAll`",
                )
            };
            return self.fail(feature.name.span, format!("collections have no operation `{name}`"), help);
        }
        self.without_at_pre(feature)?;
        let source = source.into_collection();
        if let Some(iterator) = LOOPS.into_iter().find(|iterator| iterator.name() == name) {
            self.iterator(iterator, source, feature)
        } else if let Some(test) = meaning(&SELECTIONS, name) {
            let ty = self.type_argument(feature)?;
            self.select_by_type(source, test, ty)
        } else if name == "iterate" {
            self.iterate(source, feature, span)
        } else {
            let arguments = self.arguments(feature)?;
            let arguments = self.all(arguments, Self::expr)?;
            self.collection_operation(source, &feature.name, arguments, span)
        }
    }

    fn type_argument<'f>(&mut self, feature: &'f Feature) -> Option<&'f syntax::TypeName> {
        if let Arguments::Type(ty) = &feature.arguments {
            return Some(ty);
        }
        let name = &feature.name.text;
        self.fail(
            feature.name.span,
            format!("`{name}` takes the name of a class"),
            format!("write `{name}(Class)`"),
        )
    }
}
