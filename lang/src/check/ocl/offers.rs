//! The names that can stand at a place in an expression, for completion.

use super::feature::after_arrow;
use super::type_tests::TESTS;
use crate::check::Checker;
use crate::index::{Kind, Offer};
use crate::model::*;

const WORDS: [&str; 15] = [
    "true",
    "false",
    "null",
    "not",
    "if",
    "let",
    "Set",
    "Bag",
    "Sequence",
    "OrderedSet",
    "Tuple",
    "Date",
    "then",
    "else",
    "endif",
];

impl Checker<'_> {
    pub(super) fn offers_without_source(&self) -> Vec<Offer> {
        let variables = self.scope.variables.iter().rev().map(|&id| &self.model[id]);
        let variables = variables.map(|Variable { name, ty, .. }| match name.as_str() {
            "self" => Offer::word(name, Kind::Variable),
            _ => Offer::new(name, Kind::Variable, self.show(ty)),
        });
        let properties =
            self.scope.implicit.iter().rev().flat_map(|&id| self.property_offers(&self.model[id].ty));
        let types = self.names.types.iter().map(|(name, ty)| {
            let kind = if ty.class().is_some() { Kind::Class } else { Kind::Enum };
            Offer { text: crate::print::type_name(self.model, ty), ..Offer::new(name, kind, String::new()) }
        });
        let words = WORDS.map(|word| Offer::word(word, Kind::Keyword));
        variables.chain(properties).chain(self.global_offers()).chain(types).chain(words).collect()
    }

    pub(super) fn offers_after(&self, source: &Expr, arrow: bool) -> Vec<Offer> {
        let operation = |name| Offer::word(name, Kind::Operation);
        if arrow {
            return after_arrow().map(operation).collect();
        }
        // A dot on a collection collects from its elements.
        let ty = std::iter::successors(Some(&source.ty), |ty| ty.element()).last().unwrap_or(&source.ty);
        let states = self.scope.known_states.iter().filter(|(id, ..)| source.as_variable() == Some(*id));
        let types = std::iter::once(ty.clone()).chain(states.map(|&(.., state)| Type::Class(state)));
        let of_objects =
            TESTS.map(|(name, _)| name).into_iter().chain(self.scope.two_states.then_some("oclIsNew"));
        let of_values = self.value_operation_names(ty).filter(|name| crate::parse::lexer::is_word(name));
        let operations = of_objects.filter(|_| ty.class().is_some()).chain(of_values);
        types.flat_map(|ty| self.property_offers(&ty)).chain(operations.map(operation)).collect()
    }
}
