//! Dynamic slicing of a broken condition: which links and values of which objects its evaluation reads.
//!
//! It follows only the part that decides the result, such as one conjunct that is false and one element for which a
//! `forAll` fails. Where several do, it takes one at random.

use bauml_lang::model::{AttributeId, ClassId, Expr, ExprKind, Loop, Model, Navigation, Op, VariableId};

use crate::interpret::scenario::ObjectId;
use crate::interpret::{Bindings, State, Value, evaluate};
use crate::runtime::ambient;
use crate::runtime::random::Rng;
use crate::runtime::stack::deep;

/// How many calls of a `def` within each other are followed.
const CALL_DEPTH: usize = 3;
/// The random elements that are tried for one that decides a quantifier.
const DRAWS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    Value(ObjectId, AttributeId),
    Links(ObjectId, Navigation),
    /// The class that an object is in.
    Kind(ObjectId),
    Instances(ClassId),
}

#[derive(Default)]
pub struct Suspects {
    pub sites: Vec<Site>,
    /// The objects and plain values that the evaluation met, which a repair may well need.
    pub values: Vec<Value>,
}

struct Slicer<'a> {
    model: &'a Model,
    state: &'a State,
    random: &'a mut Rng,
    found: Suspects,
}

impl Suspects {
    pub fn of(
        model: &Model,
        state: &State,
        bindings: &Bindings,
        condition: &Expr,
        random: &mut Rng,
    ) -> Suspects {
        let mut slicer = Slicer { model, state, random, found: Suspects::default() };
        // An object of another class may not be bound by the rule at all.
        slicer.found.sites.extend(bindings.iter().filter_map(|(_, value)| value.as_object()).map(Site::Kind));
        slicer.visit(condition, bindings, 0);
        slicer.found
    }
}

impl Slicer<'_> {
    fn value(&self, expr: &Expr, bindings: &Bindings) -> Value {
        evaluate(self.model, self.state, bindings, expr).unwrap_or(Value::Null)
    }

    fn visit(&mut self, expr: &Expr, bindings: &Bindings, depth: usize) {
        if ambient::check().is_ok() {
            self.note(expr, bindings);
            deep(|| self.descend(expr, bindings, depth));
        }
    }

    fn note(&mut self, expr: &Expr, bindings: &Bindings) {
        let object = |source| self.value(source, bindings).as_object();
        let site = match &expr.kind {
            ExprKind::Attribute { object: source, attribute, .. } => {
                object(source).map(|o| Site::Value(o, *attribute))
            }
            ExprKind::Navigate { object: source, navigation, .. } => {
                object(source).map(|o| Site::Links(o, *navigation))
            }
            ExprKind::Classify { object: source, .. } => object(source).map(Site::Kind),
            ExprKind::AllInstances { class, .. } => Some(Site::Instances(*class)),
            ExprKind::Literal(_) | ExprKind::Variable(_) => None,
            _ => return,
        };
        self.found.sites.extend(site.filter(|site| !self.found.sites.contains(site)));
        for value in self.value(expr, bindings).items() {
            if !self.found.values.contains(value) {
                self.found.values.push(value.clone());
            }
        }
    }

    fn descend(&mut self, expr: &Expr, bindings: &Bindings, depth: usize) {
        let with = |more: Vec<(VariableId, Value)>| [bindings, &more].concat();
        match &expr.kind {
            ExprKind::Operation { op: op @ (Op::And | Op::Or), operands } => {
                let decides = |operand: &&Expr| self.value(operand, bindings).is_true() == (*op == Op::Or);
                let deciding: Vec<_> = operands.iter().filter(decides).collect();
                match self.random.choice(deciding) {
                    Some(operand) => self.visit(operand, bindings, depth),
                    None => operands.iter().for_each(|operand| self.visit(operand, bindings, depth)),
                }
            }
            ExprKind::If { condition, then, otherwise } => {
                self.visit(condition, bindings, depth);
                self.visit(
                    if self.value(condition, bindings).is_true() { then } else { otherwise },
                    bindings,
                    depth,
                );
            }
            ExprKind::Let { variable, value, body } => {
                self.visit(value, bindings, depth);
                self.visit(body, &with(vec![(*variable, self.value(value, bindings))]), depth);
            }
            ExprKind::Loop { iterator, source, variables, body } => {
                self.visit(source, bindings, depth);
                let source = self.value(source, bindings);
                let mut draw = || {
                    variables
                        .iter()
                        .map(|&id| Some((id, self.random.choice(source.items())?.clone())))
                        .collect()
                };
                let drawn: Vec<_> = (0..DRAWS).filter_map(|_| draw()).map(with).collect();
                let decides =
                    |inner: &&Vec<_>| self.value(body, inner).is_true() == (*iterator != Loop::ForAll);
                if let Some(inner) = drawn.iter().find(decides).or(drawn.first()) {
                    self.visit(body, inner, depth);
                }
            }
            ExprKind::Call { object, def, arguments, .. } => {
                expr.children().into_iter().for_each(|child| self.visit(child, bindings, depth));
                let (def, values) = (&self.model[*def], [&**object].into_iter().chain(arguments));
                let variables = [def.this].into_iter().chain(def.parameters.iter().copied());
                let inner: Vec<_> = variables.zip(values.map(|value| self.value(value, bindings))).collect();
                if depth < CALL_DEPTH && !inner[0].1.is_null() {
                    self.visit(&def.body, &inner, depth + 1);
                }
            }
            _ => expr.children().into_iter().for_each(|child| self.visit(child, bindings, depth)),
        }
    }
}
