//! What UML says of a property beyond its type: that it is static, identifies, subsets or redefines.

use std::collections::BTreeMap;

use bauml_lang::print::name as quote;
use bauml_lang::syntax::{Name, Standing, TypeName};

use super::hierarchy::Hierarchy;
use super::{Lowering, within};
use crate::import::classes::diagram::*;

/// The properties that identify instances, by the class that declares them.
#[derive(Default)]
pub struct Keys<'d> {
    parts: BTreeMap<&'d str, Vec<&'d PropertyRule>>,
    /// The classes for which the `key` of a `.bauml` model says the same.
    plain: Vec<&'d str>,
}

impl<'d> Keys<'d> {
    pub fn of(diagram: &'d Diagram, hierarchy: &Hierarchy) -> Self {
        let mut keys = Self::default();
        for rule in diagram.property_rules.iter().filter(|rule| matches!(rule.kind, RuleKind::Identifies)) {
            keys.parts.entry(&rule.class.text).or_default().push(rule);
        }
        for class in &diagram.classes {
            let name = class.name.text.as_str();
            let Some(parts) = keys.parts.get(name) else { continue };
            let is_one_value = |attribute: &&Attribute| {
                attribute.multiplicity == Some(Range::ONE)
                    && matches!(&attribute.ty, TypeName::Named(ty) if !hierarchy.contains(&ty.text))
                    && parts.iter().any(|part| part.property.text == attribute.name.text)
            };
            let mut line = hierarchy.ancestors(name).chain(hierarchy.descendants(name));
            if line.all(|other| other == name || !keys.parts.contains_key(other))
                && class.attributes.iter().filter(is_one_value).count() == parts.len()
            {
                keys.plain.push(name);
            }
        }
        keys.plain.sort_unstable();
        keys
    }

    fn is_plain(&self, class: &str) -> bool {
        self.plain.binary_search(&class).is_ok()
    }
}

/// The name as the diagram has it, without the association of an end.
pub(super) fn shown(property: &Name) -> &str {
    property.text.rsplit("::").next().unwrap_or_default()
}

impl Lowering<'_> {
    pub(super) fn is_plain_key(&self, owner: &Name, attribute: &Attribute) -> bool {
        self.keys.is_plain(&owner.text)
            && self.keys.parts[&*owner.text].iter().any(|part| part.property.text == attribute.name.text)
    }

    pub(super) fn property_rules(&mut self) {
        self.diagram.property_rules.iter().for_each(|rule| self.property_rule(rule));
        let keyed = self.keys.parts.iter().filter(|(class, _)| !self.keys.is_plain(class));
        for first in keyed.filter_map(|(_, parts)| parts.first().copied()).collect::<Vec<_>>() {
            self.key(first);
        }
    }

    fn property_rule(&mut self, PropertyRule { class, property, kind }: &PropertyRule) {
        let (name, value) = (shown(property), format!("self.{}", quote(&property.text)));
        let inherited = |owner: &Name, other: &Name| {
            format!("self.oclAsType({}).{}", quote(&owner.text), quote(&other.text))
        };
        let (standing, title, rule) = match kind {
            RuleKind::Identifies => return,
            RuleKind::Static => {
                let (class, property) = (quote(&class.text), quote(&property.text));
                let rule = format!("{class}.allInstances()->forAll(x | x.{property} = {value})");
                (Standing::Copy, format!("{name} is static"), rule)
            }
            RuleKind::Multiplicity(range) => (
                Standing::Stated,
                format!("multiplicity of {name}"),
                within(&format!("{value}->size()"), &[*range]),
            ),
            RuleKind::NotNegative => {
                let rule = format!("not {value}->exists(x | x < 0)");
                (Standing::Stated, format!("{name} is not negative"), rule)
            }
            RuleKind::Subsets { owner, wider } => {
                let rule = format!("{}->includesAll({value})", inherited(owner, wider));
                (Standing::Stated, format!("{name} subsets {}", shown(wider)), rule)
            }
            RuleKind::Redefines { owner, redefined, compared_as } => {
                let converted = compared_as.map(|kind| format!("->as{kind:?}()")).unwrap_or_default();
                let rule = format!("{value}{converted} = {}{converted}", inherited(owner, redefined));
                (Standing::Copy, format!("{name} redefines {}", shown(redefined)), rule)
            }
        };
        self.require_as(standing, class, title, &rule, property.span);
    }

    /// The identifying properties of a class and of its ancestors together tell its instances apart, unless a
    /// subclass adds more. An instance that lacks a value for one is not identified, and so clashes with none.
    fn key(&mut self, PropertyRule { class, property, .. }: &PropertyRule) {
        let mut clash = String::new();
        for part in
            self.hierarchy.ancestors(&class.text).filter_map(|above| self.keys.parts.get(above)).flatten()
        {
            let (owner, name) = (quote(&part.class.text), quote(&part.property.text));
            let [mine, theirs] = ["self", "x"].map(|object| format!("{object}.oclAsType({owner}).{name}"));
            clash += &format!(" and {mine}->notEmpty() and {mine} = {theirs}");
        }
        let extending = self.hierarchy.descendants(&class.text).filter(|below| *below != class.text);
        for below in extending.filter(|below| self.keys.parts.contains_key(below)).map(quote) {
            clash += &format!(" and not (self.oclIsKindOf({below}) and x.oclIsKindOf({below}))");
        }
        let rule = format!("{}.allInstances()->forAll(x | true{clash} implies x = self)", quote(&class.text));
        self.require(class, format!("the identity of {}", class.text), &rule, property.span);
    }
}
