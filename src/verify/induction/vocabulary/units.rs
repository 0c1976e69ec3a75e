//! Units of measure, inferred as types are (Kennedy): values that the model adds, compares or assigns to each other
//! have one unit. A lemma that compares a price with a date of birth is not worth trying.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{Expr, ExprKind, Loop, Model, NodeKind, Op, Type};
use num_rational::BigRational;
use petgraph::unionfind::UnionFind;

use super::mining::{constant, statements};
use crate::runtime::tuning::Threshold;

pub type Unit = usize;

/// All sizes have one unit, and so have all products of two unknowns.
const COUNT: usize = 0;
const PRODUCT: usize = 1;

pub struct Units {
    /// Over those two, the attributes, the variables and the defs.
    classes: UnionFind<usize>,
    first_variable: usize,
    first_def: usize,
    /// The constants that values of each unit meet.
    pub constants: BTreeMap<Unit, BTreeSet<BigRational>>,
    /// The units that meet a constant or arithmetic. Values of the others are only compared with each other.
    pub computed: BTreeSet<Unit>,
    /// The units that are multiplied with each other, the lesser first.
    pub products: BTreeSet<(Unit, Unit)>,
}

impl Units {
    pub fn of(model: &Model) -> Units {
        let first_variable = PRODUCT + 1 + model.attributes.len();
        let first_def = first_variable + model.variables.len();
        let classes = UnionFind::new(first_def + model.defs.len());
        let (constants, computed, products) = Default::default();
        let mut units = Units { classes, first_variable, first_def, constants, computed, products };
        let mut exprs: Vec<&Expr> = statements(model).into_iter().flatten().collect();
        for node in model.events.iter().flat_map(|event| &event.nodes) {
            let NodeKind::Call { task, arguments, keeps } = &node.kind else { continue };
            exprs.extend(arguments.iter().flatten());
            for (parameter, argument) in model[*task].parameters.iter().zip(arguments) {
                units.join(
                    Some(first_variable + parameter.0),
                    argument.as_ref().and_then(|it| units.of_value(it)),
                );
            }
            let [kept, result] = [*keeps, model[*task].result].map(|it| it.map(|id| first_variable + id.0));
            units.join(kept, result);
        }
        for id in model.def_ids() {
            units.join(Some(first_def + id.0), units.of_value(&model[id].body));
        }
        exprs.iter().for_each(|expr| expr.walk(&mut |part| units.unify(model, part)));
        exprs.iter().for_each(|expr| expr.walk(&mut |part| units.note(part)));
        let defaults =
            model.attribute_ids().filter(|&id| model[id].default.is_some()).map(|id| PRODUCT + 1 + id.0);
        let computed: Vec<_> =
            [COUNT, PRODUCT].into_iter().chain(defaults).map(|member| units.classes.find(member)).collect();
        units.computed.extend(computed);
        units
    }

    pub fn of_value(&self, expr: &Expr) -> Option<Unit> {
        let member = match &expr.kind {
            ExprKind::Attribute { attribute, .. } => PRODUCT + 1 + attribute.0,
            ExprKind::Variable(variable) => self.first_variable + variable.0,
            ExprKind::Call { def, .. } => self.first_def + def.0,
            ExprKind::Operation { op: Op::Size | Op::Count, .. } => COUNT,
            ExprKind::Operation { op: Op::Multiply, operands } if !operands.iter().any(is_constant) => {
                PRODUCT
            }
            ExprKind::Operation { operands, .. } => return operands.iter().find_map(|it| self.of_value(it)),
            ExprKind::If { then, otherwise, .. } => return self.of_value(then).or(self.of_value(otherwise)),
            ExprKind::Let { body, .. } | ExprKind::Loop { iterator: Loop::Collect, body, .. } => {
                return self.of_value(body);
            }
            ExprKind::Loop { source, .. } => return self.of_value(source),
            _ => return None,
        };
        self.classes.try_find(member)
    }

    /// Whether the model multiplies values like these two.
    pub fn are_multiplied(&self, left: &Expr, right: &Expr) -> bool {
        let units = self.of_value(left).zip(self.of_value(right));
        units.is_some_and(|(a, b)| self.products.contains(&(a.min(b), a.max(b))))
    }

    fn join(&mut self, left: Option<usize>, right: Option<usize>) {
        if let Some((left, right)) = left.zip(right) {
            self.classes.union(left, right);
        }
    }

    fn unify(&mut self, model: &Model, expr: &Expr) {
        match &expr.kind {
            ExprKind::Operation { op, operands }
                if let ([left, right], true) = (&operands[..], relates(*op)) =>
            {
                self.join(self.of_value(left), self.of_value(right));
            }
            ExprKind::If { then, otherwise, .. } => self.join(self.of_value(then), self.of_value(otherwise)),
            ExprKind::Let { variable, value, .. } => {
                self.join(Some(self.first_variable + variable.0), self.of_value(value));
            }
            ExprKind::Call { def, arguments, .. } => {
                for (parameter, argument) in model[*def].parameters.iter().zip(arguments) {
                    self.join(Some(self.first_variable + parameter.0), self.of_value(argument));
                }
            }
            _ => {}
        }
    }

    /// Takes note of a constant or a product, once the units are known.
    fn note(&mut self, expr: &Expr) {
        let ExprKind::Operation { op, operands } = &expr.kind else { return };
        if is_number(expr) || operands.iter().any(is_constant) {
            self.computed
                .extend(operands.iter().filter_map(|operand| self.of_value(operand)).collect::<Vec<_>>());
        }
        let [left, right] = &operands[..] else { return };
        match (self.of_value(left), self.of_value(right)) {
            (Some(a), Some(b)) if *op == Op::Multiply => _ = self.products.insert((a.min(b), a.max(b))),
            (Some(unit), None) | (None, Some(unit)) if relates(*op) => {
                let known = self.constants.entry(unit).or_default();
                if known.len() < Threshold::MinedBounds.get() {
                    known.extend(operands.iter().find_map(constant));
                }
            }
            _ => {}
        }
    }
}

fn is_number(expr: &Expr) -> bool {
    matches!(expr.ty, Type::Integer | Type::Real)
}

fn is_constant(expr: &Expr) -> bool {
    constant(expr).is_some()
}

/// Whether the operation makes sense only for two values of one unit.
fn relates(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Equal | NotEqual | Less | LessOrEqual | Greater | GreaterOrEqual | Add | Subtract | Min | Max
    )
}
