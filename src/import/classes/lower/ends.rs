//! Associations, and what their ends may say beyond a role and one range.

use std::collections::BTreeMap;

use bauml_lang::model::{CollectionKind, Op, lower_first};
use bauml_lang::print::name as quote;
use bauml_lang::source::Diagnostic;
use bauml_lang::syntax::{
    self, Arguments, Constraint, Declaration, Def, Expr, Feature, Member, Name, Role, TypeName,
};

use super::{Lowering, Step, any_of, within};
use crate::import::classes::diagram::*;

fn role(end: &End) -> Role {
    let Range { lower, upper } = end.hull();
    Role {
        name: end.role.clone(),
        class: end.class.clone(),
        lower,
        upper,
        ordered: end.ordered,
        span: end.span,
    }
}

impl<'d> Lowering<'d> {
    pub(super) fn association(&mut self, association: &'d Association, class: Option<syntax::Class>) {
        let Association { name, ends } = association;
        if association.is_qualified() {
            self.qualified(association);
        } else {
            let class =
                class.or_else(|| (ends.len() > 2).then(|| syntax::Class::plain(name.clone(), Vec::new())));
            let roles = ends.iter().map(role).collect();
            let lowered =
                syntax::Association { name: name.clone(), given: false, auxiliary: false, roles, class };
            self.file.declarations.push(Declaration::Association(lowered));
        }
        for step @ Step { from, to, .. } in association.steps() {
            if to.multiplicity.len() > 1 && from.qualifiers.is_empty() {
                let rule = within(&format!("self.{}->size()", step.role()), &to.multiplicity);
                self.require(&from.class, format!("multiplicity of {}", to.role.text), &rule, to.span);
            }
            if let Some(value) = &to.derivation {
                self.derived(step, value.clone());
            }
        }
        let is_plain = |end: &&End| {
            end.multiplicity.len() == 1
                && end.qualifiers.is_empty()
                && end.derivation.is_none()
                && !end.is_union
        };
        for end in ends.iter().filter(|end| ends.len() > 2 && !is_plain(end)) {
            let message =
                "only an end of a binary association can be derived, be qualified or have several ranges";
            self.file.errors.push(Diagnostic::new(end.span, message, "state the rule as an invariant"));
        }
    }

    pub(super) fn auxiliary_association(&mut self, name: Name, ends: [End; 2]) {
        let roles = ends.iter().map(role).collect();
        let association = syntax::Association { name, given: false, auxiliary: true, roles, class: None };
        self.file.declarations.push(Declaration::Association(association));
    }

    /// The links are stored, and must be those that the expression gives.
    fn derived(&mut self, step: Step<'_>, value: Expr) {
        let span = value.span;
        let arrow = |source, name, arguments| {
            let arguments = Arguments::Values(arguments);
            Expr::feature(
                Feature {
                    source: Some(source),
                    arrow: true,
                    arguments,
                    ..Feature::bare(Name::new(name, span))
                },
                span,
            )
        };
        let wanted = arrow(arrow(value, "asSet", Vec::new()), "excluding", vec![self.ocl("null", span)]);
        let body = Expr::binary(Op::Equal, self.ocl(&format!("self.{}->asSet()", step.role()), span), wanted);
        let name = Name::new(format!("{} is derived", step.to.role.text), span);
        self.add_member(&step.from.class, Member::Constraint(Constraint { name, body }));
    }

    /// Two objects may be linked once for each value of the qualifiers, so a link is an object of its own.
    fn qualified(&mut self, association: &'d Association) {
        let link = &association.name;
        if !self.hierarchy.contains(&link.text) {
            self.file.declarations.push(Declaration::Class(syntax::Class::plain(link.clone(), Vec::new())));
        }
        let mut identity = Vec::new();
        for step @ Step { from, to, .. } in association.steps() {
            let named = |text: String| Name::new(text, to.span);
            let links =
                End::new(named(format!("{} as {}", link.text, from.role.text)), link.clone(), Range::ANY);
            let all = format!("self.{}", quote(&links.role.text));
            self.auxiliary_association(
                named(format!("{}.{}", link.text, from.role.text)),
                [End::new(from.role.clone(), from.class.clone(), Range::ONE), links],
            );
            for syntax::Parameter { name, ty } in &from.qualifiers {
                self.attribute(
                    link,
                    &Attribute { name: name.clone(), ty: ty.clone(), multiplicity: None, initial: None },
                );
            }
            let keys: Vec<_> = from.qualifiers.iter().map(|qualifier| quote(&qualifier.name.text)).collect();
            identity.extend(keys.iter().cloned().chain([quote(&from.role.text)]));

            let many = |class: &Name, kind| {
                TypeName::Collection(Some(kind), Box::new(TypeName::Named(class.clone())), to.span)
            };
            let (far, is_single) = (quote(&to.role.text), to.hull().upper == Some(1));
            let (ty, pick) = if is_single {
                (TypeName::Named(to.class.clone()), "->any(true)")
            } else {
                (many(&to.class, CollectionKind::Set), "")
            };
            let filed_under = |source: &str| {
                let same = keys.iter().map(|key| format!(" and link.{key} = {source}{key}"));
                format!("{all}->select(link | true{})", same.collect::<String>())
            };
            let body = self.ocl(&format!("{}.{far}{pick}", filed_under("")), to.span);
            self.add_member(
                &from.class,
                Member::Def(Def { name: to.role.clone(), parameters: from.qualifiers.clone(), ty, body }),
            );
            let (bag, every) = (many(&to.class, CollectionKind::Bag), format!("{all}.{far}"));
            self.define(&from.class, &named(format!("{}::{}", link.text, to.role.text)), &bag, &every);
            if from.class.text != to.class.text {
                self.define(
                    &from.class,
                    &named(lower_first(&link.text)),
                    &many(link, CollectionKind::Set),
                    &all,
                );
            }
            let rule = if keys.is_empty() {
                within(&format!("self.{}->asSet()->size()", step.role()), &to.multiplicity)
            } else {
                self.define(&from.class, &to.role, &bag, &every);
                let each = within(&format!("{}->size()", filed_under("other.")), &to.multiplicity);
                format!("{all}->forAll(other | {each}) and {all}->size() >= {}", to.hull().lower)
            };
            self.require(&from.class, format!("multiplicity of {}", to.role.text), &rule, to.span);
        }
        let same: String = identity.iter().map(|part| format!(" and x.{part} = self.{part}")).collect();
        let rule = format!("{}.allInstances()->forAll(x | true{same} implies x = self)", quote(&link.text));
        self.require(link, format!("links of {} differ", link.text), &rule, link.span);
    }

    /// `subsets`, `redefines` and `union`, which relate the ends of different associations.
    pub(super) fn subsets(&mut self) {
        let steps: Vec<_> = self.diagram.associations.iter().flat_map(Association::steps).collect();
        let mut by_name = BTreeMap::<_, Vec<_>>::new();
        for (position, step) in steps.iter().enumerate() {
            by_name
                .entry((step.from.class.text.as_str(), step.to.role.text.as_str()))
                .or_default()
                .push(position);
        }
        let mut members = vec![Vec::new(); steps.len()];
        for (position, step) in steps.iter().enumerate() {
            let subsets = step.to.subsets.iter().map(|name| (name, "subsets"));
            for (name, relation) in subsets.chain(step.to.redefines.iter().map(|name| (name, "redefines"))) {
                if self.is_too_large() {
                    return;
                }
                let visible = self
                    .hierarchy
                    .ancestors(&step.from.class.text)
                    .filter_map(|class| by_name.get(&(class, &name.text)));
                let wider: Vec<_> = visible.flatten().copied().filter(|&other| other != position).collect();
                if wider.is_empty() {
                    let message = format!(
                        "`{}` inherits no end `{}`, so this `{relation}` is left out",
                        step.from.class.text, name.text
                    );
                    self.file.warnings.push(Diagnostic::new(
                        name.span,
                        message,
                        "name an end of an association of a superclass",
                    ));
                }
                for other in wider {
                    let (narrow, wide) =
                        (format!("self.{}", step.role()), format!("self.{}", steps[other].role()));
                    let back = if relation == "redefines" {
                        format!(" and {narrow}->includesAll({wide})")
                    } else {
                        String::new()
                    };
                    let title = format!("{} {relation} {}", step.to.role.text, name.text);
                    self.require(
                        &step.from.class,
                        title,
                        &format!("{wide}->includesAll({narrow}){back}"),
                        name.span,
                    );
                    members[other].push(*step);
                    // The two ways along an association are next to each other.
                    members[other ^ 1].push(step.back());
                }
            }
        }
        for (step, members) in steps.iter().zip(members).filter(|(step, _)| step.to.is_union) {
            let holds =
                any_of(members.iter().map(|member| format!("{}->includes(x)", member.taken_from("self"))));
            let rule = format!("self.{}->forAll(x | {holds})", step.role());
            self.require(&step.from.class, format!("{} is a union", step.to.role.text), &rule, step.to.span);
        }
    }
}
