//! Builders for the OCL that plans and traps are made of, and the variables that it binds.

use std::cell::RefCell;

use bauml_lang::model::*;
use bauml_lang::source::Span;

pub use crate::verify::induction::build::{
    attribute, compare, expr, instances, integer, is_kind_of, iterate, not, number, seen_as, sum,
    walk_with_defs,
};

/// The variables that are made after a model is translated. Their ids follow the model's own.
pub struct Variables {
    first: usize,
    made: RefCell<indexmap::IndexSet<Made, ahash::RandomState>>,
}

/// A name and a type, with a number that tells apart the variables that were adopted.
type Made = (String, Type, Option<usize>);

impl Variables {
    pub fn after(model: &Model) -> Variables {
        Variables { first: model.variables.len(), made: RefCell::default() }
    }

    /// A use of the one variable that has this name and type.
    pub fn named(&self, name: &str, ty: &Type) -> Expr {
        let position = self.made.borrow_mut().insert_full((name.into(), ty.clone(), None)).0;
        expr(ExprKind::Variable(VariableId(self.first + position)), ty.clone())
    }

    /// Reads a closed formula, and adopts the variables that it binds.
    pub fn parse(&self, model: &Model, text: &str) -> Option<Expr> {
        let mut model = self.added_to(model);
        let known = model.variables.len();
        let formula = bauml_lang::expression(&mut model, text, 0, &[]).ok()?.expr;
        let new = model.variables.into_iter().enumerate().skip(known);
        self.made.borrow_mut().extend(new.map(|(at, variable)| (variable.name, variable.ty, Some(at))));
        Some(formula)
    }

    /// The model with these variables too, which printing and verifying need.
    pub fn added_to(&self, model: &Model) -> Model {
        let mut model = model.clone();
        self.made
            .borrow()
            .iter()
            .for_each(|(name, ty, _)| _ = model.add_variable(name, ty.clone(), Span::default()));
        model
    }
}

/// The variable that the expression is. Only for those from [`Variables::named`] and [`Model::variable`].
pub fn id(variable: &Expr) -> VariableId {
    variable.as_variable().unwrap_or(VariableId(usize::MAX))
}

pub fn all(parts: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::balanced(Op::And, parts.into_iter().collect())
}

pub fn any(parts: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::balanced(Op::Or, parts.into_iter().collect())
}

pub fn constant(value: Literal) -> Expr {
    Expr::literal(value, Span::default())
}

/// The condition that `condition` is false or `null`.
pub fn is_not_true(condition: Expr) -> Expr {
    compare(&condition, Op::NotEqual, &constant(Literal::Boolean(true)))
}

/// Whether the body holds for some instance of the variable's class, or for all.
pub fn quantified(quantifier: Loop, variable: &Expr, body: Expr) -> Expr {
    match variable.ty.class() {
        Some(class) => iterate(quantifier, instances(class), id(variable), body),
        None => body,
    }
}

pub fn is_number(ty: &Type) -> bool {
    matches!(ty, Type::Integer | Type::Real)
}

pub fn is_ordered(ty: &Type) -> bool {
    is_number(ty) || *ty == Type::Date
}

/// A sum or a difference of numbers or dates.
pub fn arithmetic(left: &Expr, op: Op, right: &Expr) -> Expr {
    let ty = match (&left.ty, &right.ty) {
        (Type::Date, Type::Date) => Type::Integer,
        // It may be no whole day, so it must not stand for any input.
        (Type::Date, Type::Real) | (Type::Real, Type::Date) => Type::Void,
        (Type::Date, _) => Type::Date,
        (Type::Real, _) | (_, Type::Real) => Type::Real,
        _ => Type::Integer,
    };
    Expr::operation(op, vec![left.clone(), right.clone()], ty, Span::default())
}

/// An operation on one number, which keeps its type.
pub fn unary(op: Op, operand: &Expr) -> Expr {
    Expr::operation(op, vec![operand.clone()], operand.ty.clone(), Span::default())
}

/// All the objects that the navigation leads to.
pub fn neighbours(model: &Model, object: &Expr, navigation: Navigation) -> Expr {
    neighbour(model, object, navigation).into_collection()
}

/// The only object that the navigation leads to, else `null`.
pub fn neighbour(model: &Model, object: &Expr, navigation: Navigation) -> Expr {
    let start = match navigation {
        Navigation::ToEnd { association, from, .. } | Navigation::ToLinks { association, from } => {
            Some(model[association].roles[from].class)
        }
        Navigation::FromLink { association, .. } => model[association].class,
    };
    let object = Box::new(start.map_or_else(|| object.clone(), |class| seen_as(model, object, class)));
    let ty = model.navigation_target(navigation).map_or(Type::Void, Type::Class);
    expr(ExprKind::Navigate { object, navigation, moment: Moment::Now }, ty)
}

/// The class, what it inherits from, and what inherits from it.
pub fn relatives(model: &Model, class: ClassId) -> Vec<ClassId> {
    model.ancestors(class).into_iter().chain(model.descendants(class).into_iter().skip(1)).collect()
}

/// The navigations that an object of the class may have, in one of its subclasses if need be.
pub fn navigations(model: &Model, class: ClassId) -> Vec<Navigation> {
    let (mut found, relatives) = (Vec::new(), relatives(model, class));
    for association in model.association_ids() {
        let Association { roles, class: link, .. } = &model[association];
        for from in (0..roles.len()).filter(|&from| relatives.contains(&roles[from].class)) {
            found.extend(link.map(|_| Navigation::ToLinks { association, from }));
            found.extend((roles.len() == 2).then(|| Navigation::ToEnd { association, from, to: 1 - from }));
        }
        if link.is_some_and(|link| relatives.contains(&link)) {
            found.extend((0..roles.len()).map(|to| Navigation::FromLink { association, to }));
        }
    }
    found
}

/// The attributes that an object may have, in one of its subclasses if need be.
pub fn attributes(model: &Model, object: &Expr) -> Vec<Expr> {
    let classes = object.ty.class().map_or_else(Vec::new, |class| relatives(model, class));
    classes
        .iter()
        .flat_map(|&class| &model[class].attributes)
        .map(|&id| attribute(model, object, id))
        .collect()
}

/// The conditions that the model's author wrote: first those that may stop an event, then the rules and the queries.
pub fn conditions(model: &Model) -> impl Iterator<Item = &Expr> {
    let edges = model.events.iter().flat_map(|event| &event.edges);
    let steps = model.queries.iter().flat_map(crate::verify::induction::mining::conditions);
    (model.transitions.iter().flat_map(|transition| &transition.guard))
        .chain(model.tasks.iter().flat_map(|task| &task.pre))
        .chain(edges.filter_map(|edge| if let Guard::When(guard) = &edge.guard { Some(guard) } else { None }))
        .chain(model.constraints.iter().map(|constraint| &constraint.body))
        .chain(&model.initially)
        .chain(steps)
}
