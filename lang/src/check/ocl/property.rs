//! Attributes, roles, `def`s and the fields of tuples.

use super::feature::moment;
use crate::check::Checker;
use crate::check::names::Property;
use crate::model::*;
use crate::source::Span;
use crate::syntax::{self, Arguments, Feature, Name};

impl Checker<'_> {
    pub(super) fn has_property(&self, ty: &Type, name: &str) -> bool {
        match ty {
            Type::Class(class) => !self.properties(*class, name).is_empty(),
            Type::Tuple(fields) => fields.iter().any(|(field, _)| field == name),
            _ => false,
        }
    }

    /// The advice for a property that only a related class has.
    pub(in crate::check) fn needs_cast(&self, ty: &Type, name: &str) -> Option<String> {
        let class = ty.class()?;
        let relatives =
            self.model.ancestors(class).into_iter().flat_map(|ancestor| self.model.descendants(ancestor));
        let owner =
            &self.model[{ relatives }.find(|other| self.names.properties[other.0].contains_key(name))?].name;
        Some(format!("it belongs to `{owner}`: write `.oclAsType({owner}).{name}`"))
    }

    /// Checks the use of a property. The caller has made sure that the source has one of this name.
    pub(super) fn property(&mut self, source: Expr, feature: &Feature, span: Span) -> Option<Expr> {
        let (name, moment, arguments) = (&feature.name, moment(feature), self.arguments(feature)?);
        if let Type::Tuple(fields) = &source.ty {
            let ty = fields.iter().find(|(field, _)| *field == name.text)?.1.clone();
            self.arity(name, 0, arguments.len())?;
            return Some(Expr {
                kind: ExprKind::Field { tuple: Box::new(source), name: name.text.clone() },
                ty,
                span,
            });
        }
        let class = source.ty.class()?;
        let (property, arguments) = match self.by_source_role(class, name, arguments) {
            Some(property) => (property, &[][..]),
            None => (self.choose(class, feature, arguments.len())?, arguments),
        };
        let wanted =
            if let Property::Def(def) = property { self.model[def].parameters.clone() } else { Vec::new() };
        self.refer_to_property(name, property);
        self.arity_of(name, wanted.len(), arguments.iter().map(Some))?;
        let object = Box::new(source);
        let (kind, ty) = match property {
            Property::Attribute(attribute) => {
                (ExprKind::Attribute { object, attribute, moment }, self.model[attribute].ty.clone())
            }
            Property::Navigation(navigation) => {
                let one = Type::Class(self.model.navigation_target(navigation)?);
                let is_ordered = matches!(navigation, Navigation::ToEnd { association, to, .. } if self.model[association].roles[to].ordered);
                let kind = CollectionKind::of(is_ordered, true);
                let ty = if self.model.leads_to_one(navigation) { one } else { Type::collection(kind, one) };
                (ExprKind::Navigate { object, navigation, moment }, ty)
            }
            Property::Def(def) => {
                let arguments = self.all(arguments.iter().zip(wanted), |this, (argument, parameter)| {
                    this.typed(argument, &this.model[parameter].ty.clone())
                })?;
                (ExprKind::Call { object, def, arguments, moment }, self.model[def].ty.clone())
            }
        };
        Some(Expr { kind, ty, span })
    }

    /// USE's `person.job[boss]`, which says at which end the source stands.
    fn by_source_role(&self, class: ClassId, name: &Name, arguments: &[syntax::Expr]) -> Option<Property> {
        let [role] = arguments else { return None };
        let role = role.as_name().filter(|role| self.is_foreign(role.span))?;
        self.properties(class, &name.text).into_iter().map(|(_, property)| property).find(|property| {
        matches!(property, Property::Navigation(Navigation::ToEnd { association, from, .. } | Navigation::ToLinks { association, from })
            if self.model[*association].roles[*from].name == role.text)
    })
    }

    /// Of several properties with one name, the one that fits the call. In an imported class, a property
    /// also hides those that it inherits.
    fn choose(&mut self, class: ClassId, feature: &Feature, arguments: usize) -> Option<Property> {
        let mut found = self.properties(class, &feature.name.text);
        let has_brackets = !matches!(feature.arguments, Arguments::Absent);
        let fit = |property: Property| match property {
            Property::Def(def) => (self.model[def].parameters.len() == arguments, has_brackets),
            _ => (arguments == 0, !has_brackets),
        };
        if found.iter().all(|&(owner, _)| self.is_foreign(self.model[owner].span)) {
            let best = found.iter().map(|&(_, property)| fit(property)).max();
            found.retain(|&(_, property)| Some(fit(property)) == best);
            let owners: Vec<_> = found.iter().map(|&(owner, _)| owner).collect();
            found.retain(|&(owner, _)| {
                !owners.iter().any(|&other| other != owner && self.model.inherits(other, owner))
            });
        }
        if let [(_, only)] = found[..] {
            return Some(only);
        }
        let origin = |&(owner, property): &(ClassId, Property)| match property {
            Property::Navigation(navigation) => format!("`{}`", self.model[navigation.association()].name),
            _ => format!("`{}`", self.model[owner].name),
        };
        let origins = found.iter().map(origin).collect::<Vec<_>>().join(" and from ");
        let message = format!(
            "`{}` is ambiguous: `{}` has it from {origins}",
            feature.name.text, self.model[class].name
        );
        self.fail(feature.name.span, message, "rename one of them, or navigate from the other end")
    }
}
