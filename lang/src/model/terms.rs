//! Building and taking apart expressions and types.

use std::collections::BTreeSet;

use super::*;
use crate::source::Span;

impl Type {
    /// The type of collections of this kind and element type.
    pub fn collection(kind: CollectionKind, element: Type) -> Self {
        Self::Collection(kind, Box::new(element))
    }

    /// The type of a collection's elements.
    pub fn element(&self) -> Option<&Type> {
        if let Self::Collection(_, element) = self { Some(element) } else { None }
    }

    /// The kind of a collection type.
    pub fn kind(&self) -> Option<CollectionKind> {
        if let Self::Collection(kind, _) = self { Some(*kind) } else { None }
    }

    /// The class of an object type.
    pub fn class(&self) -> Option<ClassId> {
        if let Self::Class(class) = self { Some(*class) } else { None }
    }
}

impl Expr {
    /// A constant, with the type of its value.
    pub fn literal(value: Literal, span: Span) -> Self {
        let ty = match &value {
            Literal::Null => Type::Void,
            Literal::Boolean(_) => Type::Boolean,
            Literal::Integer(_) => Type::Integer,
            Literal::Real(_) => Type::Real,
            Literal::String(_) => Type::String,
            Literal::Date(_) => Type::Date,
            Literal::Enum(id, _) => Type::Enum(*id),
        };
        Self { kind: ExprKind::Literal(value), ty, span }
    }

    /// An operation whose result has the type `ty`.
    pub fn operation(op: Op, operands: Vec<Expr>, ty: Type, span: Span) -> Self {
        Self { kind: ExprKind::Operation { op, operands }, ty, span }
    }

    /// `if condition then … else … endif`, with the span of the condition.
    pub fn conditional(condition: Expr, then: Expr, otherwise: Expr, ty: Type) -> Self {
        let span = condition.span;
        let [condition, then, otherwise] = [condition, then, otherwise].map(Box::new);
        Self { kind: ExprKind::If { condition, then, otherwise }, ty, span }
    }

    /// `let variable = value in body`, with the type and span of the body.
    pub fn binding(variable: VariableId, value: Expr, body: Expr) -> Self {
        let (ty, span) = (body.ty.clone(), body.span);
        Self { kind: ExprKind::Let { variable, value: Box::new(value), body: Box::new(body) }, ty, span }
    }

    /// `C.allInstances()`
    pub fn instances(class: ClassId, moment: Moment, span: Span) -> Self {
        let ty = Type::collection(CollectionKind::Set, Type::Class(class));
        Self { kind: ExprKind::AllInstances { class, moment }, ty, span }
    }

    /// `true` or `false`.
    pub fn boolean(truth: bool, span: Span) -> Self {
        Self::literal(Literal::Boolean(truth), span)
    }

    /// A Boolean operation, which spans its operands.
    pub fn test(op: Op, operands: Vec<Expr>) -> Self {
        let span = operands.iter().map(|operand| operand.span).reduce(Span::to).unwrap_or_default();
        Self::operation(op, operands, Type::Boolean, span)
    }

    /// The operands joined by `and` or by `or`, in a tree of the least depth.
    pub fn balanced(op: Op, mut operands: Vec<Expr>) -> Self {
        if operands.len() < 2 {
            return operands.pop().unwrap_or_else(|| Self::boolean(op == Op::And, Span::default()));
        }
        let right = operands.split_off(operands.len().div_ceil(2));
        Self::test(op, vec![Self::balanced(op, operands), Self::balanced(op, right)])
    }

    /// `source->iterator(variables | body)`, whose result has the type `ty`.
    pub fn looping(iterator: Loop, source: Expr, variables: Vec<VariableId>, body: Expr, ty: Type) -> Self {
        let span = source.span.to(body.span);
        Self {
            kind: ExprKind::Loop { iterator, source: Box::new(source), variables, body: Box::new(body) },
            ty,
            span,
        }
    }

    /// The value as it is seen before `->`.
    pub fn into_collection(self) -> Self {
        let (ty, span) = (Type::collection(CollectionKind::Set, self.ty.clone()), self.span);
        match self.kind {
            _ if self.ty.element().is_some() => self,
            ExprKind::Navigate { .. } => Self { ty, ..self },
            _ => Self::operation(Op::OclAsSet, vec![self], ty, span),
        }
    }

    /// A collection as one of the given kind.
    pub fn converted(self, kind: CollectionKind) -> Self {
        match &self.ty {
            Type::Collection(current, element) if *current != kind => {
                let (ty, span) = (Type::Collection(kind, element.clone()), self.span);
                Self::operation(Op::Convert(kind), vec![self], ty, span)
            }
            _ => self,
        }
    }

    /// The operands, if this is the given operation.
    pub fn operands_of(&self, wanted: Op) -> Option<&[Expr]> {
        match &self.kind {
            ExprKind::Operation { op, operands } if *op == wanted => Some(operands),
            _ => None,
        }
    }

    /// The variable, if the expression is nothing else.
    pub fn as_variable(&self) -> Option<VariableId> {
        if let ExprKind::Variable(variable) = self.kind { Some(variable) } else { None }
    }

    /// Whether this is `null` or an empty collection as written.
    pub fn is_nothing(&self) -> bool {
        match &self.kind {
            ExprKind::Literal(value) => *value == Literal::Null,
            ExprKind::Collection { items, .. } => items.is_empty(),
            ExprKind::Operation { op: Op::OclAsSet | Op::Convert(_), operands } => {
                operands.iter().all(Self::is_nothing)
            }
            _ => false,
        }
    }

    /// The parts that `and` joins, in source order.
    pub fn conjuncts(&self) -> Vec<&Expr> {
        self.operands_of(Op::And)
            .map_or_else(|| vec![self], |parts| parts.iter().flat_map(Self::conjuncts).collect())
    }

    /// The variables that this expression itself introduces.
    pub fn bound_variables(&self) -> Vec<VariableId> {
        match &self.kind {
            ExprKind::Let { variable, .. } | ExprKind::Created { variable, .. } => vec![*variable],
            ExprKind::Loop { variables, .. } => variables.clone(),
            ExprKind::Iterate { variable, accumulator, .. } => vec![*variable, *accumulator],
            _ => Vec::new(),
        }
    }

    /// The variables that it uses and does not bind.
    pub fn free_variables(&self) -> BTreeSet<VariableId> {
        let (mut used, mut bound) = (BTreeSet::new(), BTreeSet::new());
        self.walk(&mut |part| {
            used.extend(part.as_variable());
            bound.extend(part.bound_variables());
        });
        &used - &bound
    }
}

impl Model {
    /// Adds a variable, which is distinct from all others whatever its name.
    pub fn add_variable(&mut self, name: &str, ty: Type, span: Span) -> VariableId {
        self.variables.push(Variable { name: name.into(), ty, span });
        VariableId(self.variables.len() - 1)
    }

    /// A use of the variable.
    pub fn variable(&self, variable: VariableId, span: Span) -> Expr {
        Expr { kind: ExprKind::Variable(variable), ty: self[variable].ty.clone(), span }
    }
}

impl Navigation {
    /// The association that it follows.
    pub fn association(self) -> AssociationId {
        let (Self::ToEnd { association, .. }
        | Self::ToLinks { association, .. }
        | Self::FromLink { association, .. }) = self;
        association
    }
}

impl CollectionKind {
    /// The kind with these two properties.
    pub fn of(ordered: bool, unique: bool) -> Self {
        match (ordered, unique) {
            (false, true) => Self::Set,
            (false, false) => Self::Bag,
            (true, false) => Self::Sequence,
            (true, true) => Self::OrderedSet,
        }
    }

    /// Whether the elements have positions.
    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Sequence | Self::OrderedSet)
    }

    /// Whether an element can occur only once.
    pub fn is_unique(self) -> bool {
        matches!(self, Self::Set | Self::OrderedSet)
    }
}
