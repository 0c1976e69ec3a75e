//! The guards after decisions and forks that are conditions on values. Any other guard is a free choice.
//!
//! An activity does not say what its actions do to those values, so each may write any of them.

use bauml_lang::workflow::{Basis, EdgeId, Expression, Guard, Lowering, NodeKind, Nulls, Test};
use indexmap::IndexMap;
use roxmltree::Node as XmlNode;

use super::{Builder, Spot};
use crate::import::conditions::{Language, ocl};
use crate::import::xmi::model::{metaclass, value};
use crate::import::xml::{self, child};

/// Whether it compares, and each time with a literal. Modellers also write `answer = yes` and `in stock` as mere labels.
fn is_plain_test(expression: &Expression) -> bool {
    let is_literal = |side: &Expression| {
        matches!(side, Expression::Number(_) | Expression::Text(_) | Expression::Boolean(_))
    };
    let mut comparisons =
        expression.all_parts().filter(|part| matches!(part, Expression::Compare(..))).peekable();
    comparisons.peek().is_some() && comparisons.all(|comparison| comparison.parts().iter().any(is_literal))
}

pub(super) fn read(guard: XmlNode) -> Guard {
    let text = value(guard);
    let text = text.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(&text).trim();
    let language = xml::attribute(guard, "language")
        .map(str::to_owned)
        .or_else(|| child(guard, "language").map(xml::text));
    let condition = match metaclass(guard) {
        _ if text.eq_ignore_ascii_case("else") => return Guard::Else,
        "LiteralBoolean" => Some(Expression::Boolean(text.eq_ignore_ascii_case("true"))),
        _ if language.is_some_and(|language| language.to_ascii_uppercase().contains("OCL")) => ocl(text),
        _ => ocl(text).or_else(|| Language::Script.try_parse(text)).filter(is_plain_test),
    };
    condition.map_or(Guard::Free, Guard::Holds)
}

impl Builder<'_, '_> {
    pub(super) fn apply_guards(&mut self) {
        let mut by_node = IndexMap::<Spot, Vec<(EdgeId, Guard)>>::new();
        for (spot, edge, guard) in std::mem::take(&mut self.guards) {
            if matches!(self.node(spot).kind, NodeKind::Decision | NodeKind::Fork) {
                by_node.entry(spot).or_default().push((edge, guard));
            }
        }
        let conditions = by_node.values().flatten().filter_map(|(_, guard)| guard.condition());
        let conditions: Vec<_> = conditions.map(|condition| (condition, Nulls::WhereTested)).collect();
        let mut lowering = Lowering::new(Vec::new());
        lowering.keeps_pure_parts = true;
        lowering.survey(&conditions, &[]);
        for (spot, guards) in &by_node {
            self.bodies[spot.body].activity.guard(spot.node, guards, &mut lowering);
        }
        let anything = lowering.write(lowering.variables(), Test::constant(true), Basis::Undeclared);
        for body in &mut self.bodies {
            for (node, detail) in body.activity.nodes.iter_mut().zip(&body.details) {
                let works = matches!(node.kind, NodeKind::Action | NodeKind::Call(_))
                    && detail.inside.is_none()
                    && detail.source.is_some();
                node.updates.extend(anything.clone().filter(|_| works));
            }
        }
        self.bodies[0].activity.slots = lowering.slots;
    }
}
