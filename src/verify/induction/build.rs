//! Builders for the OCL that lemmas are made of.

use std::collections::BTreeSet;

use bauml_lang::model::{
    AttributeId, ClassId, ClassTest, CollectionKind, DefId, Expr, ExprKind, Item, Literal, Loop, Model,
    Moment, Navigation, Op, Type, VariableId,
};
use bauml_lang::source::Span;
use num_rational::BigRational;

use crate::runtime::stack::deep;

pub fn expr(kind: ExprKind, ty: Type) -> Expr {
    Expr { kind, ty, span: Span::default() }
}

fn set_of(class: ClassId) -> Type {
    Type::collection(CollectionKind::Set, Type::Class(class))
}

pub fn number(value: &BigRational) -> Expr {
    let literal =
        if value.is_integer() { Literal::Integer(value.to_integer()) } else { Literal::Real(value.clone()) };
    Expr::literal(literal, Span::default())
}

pub fn integer(value: u64) -> Expr {
    number(&BigRational::from_integer(value.into()))
}

pub fn arithmetic(op: Op, left: &Expr, right: &Expr) -> Expr {
    let ty = match (&left.ty, &right.ty) {
        (Type::Date, Type::Integer) => Type::Date,
        (Type::Real, _) | (_, Type::Real) => Type::Real,
        _ => Type::Integer,
    };
    Expr::operation(op, vec![left.clone(), right.clone()], ty, Span::default())
}

pub fn compare(left: &Expr, op: Op, right: &Expr) -> Expr {
    Expr::test(op, vec![left.clone(), right.clone()])
}

pub fn not(operand: Expr) -> Expr {
    Expr::test(Op::Not, vec![operand])
}

pub fn size(collection: Expr) -> Expr {
    Expr::operation(Op::Size, vec![collection], Type::Integer, Span::default())
}

pub fn sum(objects: Expr, variable: VariableId, value: Expr) -> Expr {
    let (ty, bag) = (value.ty.clone(), Type::collection(CollectionKind::Bag, value.ty.clone()));
    Expr::operation(
        Op::Sum,
        vec![Expr::looping(Loop::Collect, objects, vec![variable], value, bag)],
        ty,
        Span::default(),
    )
}

pub fn instances(class: ClassId) -> Expr {
    expr(ExprKind::AllInstances { class, moment: Moment::Now }, set_of(class))
}

/// The set of all values of a type that has finitely many in a state.
pub fn values(model: &Model, ty: &Type) -> Option<Expr> {
    let literals: Vec<Literal> = match *ty {
        Type::Class(class) => return Some(instances(class)),
        Type::Boolean => [false, true].map(Literal::Boolean).into(),
        Type::Enum(id) => (0..model[id].literals.len()).map(|at| Literal::Enum(id, at)).collect(),
        _ => return None,
    };
    let items =
        literals.into_iter().map(|literal| Item::One(Expr::literal(literal, Span::default()))).collect();
    Some(expr(
        ExprKind::Collection { kind: CollectionKind::Set, items },
        Type::collection(CollectionKind::Set, ty.clone()),
    ))
}

pub fn iterate(iterator: Loop, source: Expr, variable: VariableId, body: Expr) -> Expr {
    let ty = if matches!(iterator, Loop::ForAll | Loop::Exists) { Type::Boolean } else { source.ty.clone() };
    Expr::looping(iterator, source, vec![variable], body, ty)
}

pub fn is_kind_of(object: &Expr, class: ClassId) -> Expr {
    expr(
        ExprKind::Classify {
            object: Box::new(object.clone()),
            test: ClassTest::IsKindOf,
            class,
            moment: Moment::Now,
        },
        Type::Boolean,
    )
}

/// The object, cast if its type does not have the class's properties.
pub fn seen_as(model: &Model, object: &Expr, class: ClassId) -> Expr {
    if object.ty.class().is_some_and(|declared| model.inherits(declared, class)) {
        return object.clone();
    }
    expr(
        ExprKind::Classify {
            object: Box::new(object.clone()),
            test: ClassTest::AsType,
            class,
            moment: Moment::Now,
        },
        Type::Class(class),
    )
}

pub fn attribute(model: &Model, object: &Expr, attribute: AttributeId) -> Expr {
    let object = Box::new(seen_as(model, object, model[attribute].owner));
    expr(ExprKind::Attribute { object, attribute, moment: Moment::Now }, model[attribute].ty.clone())
}

pub fn call(model: &Model, object: &Expr, def: DefId, arguments: Vec<Expr>) -> Expr {
    let object = Box::new(seen_as(model, object, model[def].owner));
    expr(ExprKind::Call { object, def, arguments, moment: Moment::Now }, model[def].ty.clone())
}

/// The set of linked objects, or with `single` the only one.
pub fn navigate(object: &Expr, navigation: Navigation, target: ClassId, single: bool) -> Expr {
    let ty = if single { Type::Class(target) } else { set_of(target) };
    expr(ExprKind::Navigate { object: Box::new(object.clone()), navigation, moment: Moment::Now }, ty)
}

/// The expression with other objects in place of these variables.
pub fn substituted(model: &Model, expr: &Expr, objects: &[(VariableId, Expr)]) -> Expr {
    let mut expr = expr.clone();
    expr.rewrite(&mut |part| {
        if let Some((variable, object)) =
            objects.iter().find(|(variable, _)| part.as_variable() == Some(*variable))
        {
            let class = model[*variable].ty.class();
            *part = class.map_or_else(|| object.clone(), |class| seen_as(model, object, class));
        } else if let ExprKind::Classify { object, test: ClassTest::AsType, class, .. } = &part.kind
            && object.ty.class().is_some_and(|declared| model.inherits(declared, *class))
        {
            // The new object's type makes the cast needless.
            *part = Expr::clone(object);
        }
    });
    expr
}

pub fn moment(expr: &mut Expr) -> Option<&mut Moment> {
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

/// The expression with every property read at one moment.
pub fn read_at(expr: &Expr, when: Moment) -> Expr {
    let mut expr = expr.clone();
    expr.rewrite(&mut |part| moment(part).into_iter().for_each(|moment| *moment = when));
    expr
}

/// Calls `visit` on each part of the expression, and of each `def` that it calls.
pub fn walk_with_defs<'m>(model: &'m Model, expr: &'m Expr, visit: &mut impl FnMut(&'m Expr)) {
    let (mut pending, mut seen) = (vec![expr], BTreeSet::new());
    while let Some(expr) = pending.pop() {
        deep(|| {
            expr.walk(&mut |part| {
                visit(part);
                if let ExprKind::Call { def, .. } = part.kind
                    && seen.insert(def)
                {
                    pending.push(&model[def].body);
                }
            });
        });
    }
}
