//! Attributes of any type. One that holds an object is an association. A collection or a tuple is kept in
//! objects of auxiliary classes, and the attribute is a `def` that reads it back.

use ahash::AHashMap;
use bauml_lang::model::CollectionKind;
use bauml_lang::print::name as quote;
use bauml_lang::source::Diagnostic;
use bauml_lang::syntax::{self, Declaration, Def, Member, Name, TypeName};

use super::{Lowering, within};
use crate::import::classes::diagram::*;

impl Lowering<'_> {
    pub(super) fn attributes(&mut self, class: &Class, classes: &AHashMap<&str, &Class>) {
        class.attributes.iter().for_each(|attribute| self.attribute(&class.name, attribute));
        if class.kind == ClassKind::DataType && !self.is_too_large() {
            self.value_semantics(class, classes);
        }
    }

    fn value_semantics(&mut self, class: &Class, classes: &AHashMap<&str, &Class>) {
        let owners = self.hierarchy.ancestors(&class.name.text).filter_map(|owner| classes.get(owner));
        let fields: Vec<_> =
            owners.flat_map(|owner| &owner.attributes).map(|field| quote(&field.name.text)).collect();
        // A type that shows no fields is opaque, and has as many values as are wanted.
        if !fields.is_empty() {
            let name = quote(&class.name.text);
            let same: String = fields.iter().map(|field| format!(" and x.{field} = self.{field}")).collect();
            let rule = format!(
                "{name}.allInstances()->forAll(x | x.oclIsTypeOf({name}) and self.oclIsTypeOf({name}){same} implies x = self)"
            );
            self.require(&class.name, format!("a {} is a value", class.name.text), &rule, class.name.span);
        }
    }

    pub(super) fn attribute(&mut self, owner: &Name, attribute: &Attribute) {
        let Attribute { name, ty, multiplicity, initial } = attribute;
        let value = match ty {
            TypeName::Named(class) if self.hierarchy.contains(&class.text) => {
                return self.reference(
                    owner,
                    End::new(name.clone(), class.clone(), multiplicity.unwrap_or(Range::OPTIONAL)),
                    Range::ANY,
                );
            }
            TypeName::Collection(Some(kind), element, _)
                if let (TypeName::Named(class), Some(range)) = (&**element, multiplicity)
                    && kind.is_unique()
                    && self.hierarchy.contains(&class.text) =>
            {
                return self.reference(
                    owner,
                    End { ordered: kind.is_ordered(), ..End::new(name.clone(), class.clone(), *range) },
                    Range::ANY,
                );
            }
            TypeName::Named(plain) if !plain.is("OclAny") => {
                let optional = multiplicity.is_none_or(|range| range.lower == 0);
                let attribute = syntax::Attribute {
                    name: name.clone(),
                    key: false,
                    ty: ty.clone(),
                    optional,
                    default: initial.clone(),
                };
                return self.add_member(owner, Member::Attribute(attribute));
            }
            TypeName::Collection(Some(kind), element, _) => match multiplicity {
                Some(range) => format!("self.{}", self.elements(owner, name, *kind, element, *range)),
                None => self.unless_undefined(owner, name, |this, holder| {
                    format!("held.{}", this.elements(holder, name, *kind, element, Range::ANY))
                }),
            },
            TypeName::Tuple(fields, _) => self.unless_undefined(owner, name, |this, holder| {
                let field = |(name, ty): &(Name, TypeName)| {
                    this.attribute(
                        holder,
                        &Attribute { name: name.clone(), ty: ty.clone(), multiplicity: None, initial: None },
                    );
                    format!("{0} = held.{0}", quote(&name.text))
                };
                format!("Tuple{{{}}}", fields.iter().map(field).collect::<Vec<_>>().join(", "))
            }),
            TypeName::Named(_) | TypeName::Collection(None, ..) => {
                let message = format!("`{}` may hold values of any kind, and is left out", name.text);
                return self.file.warnings.push(Diagnostic::new(
                    name.span,
                    message,
                    "to use it in OCL, give it a definite type",
                ));
            }
        };
        self.define(owner, name, ty, &value);
    }

    pub(super) fn define(&mut self, owner: &Name, name: &Name, ty: &TypeName, value: &str) {
        let body = self.ocl(value, name.span);
        self.add_member(
            owner,
            Member::Def(Def { name: name.clone(), parameters: Vec::new(), ty: ty.clone(), body }),
        );
    }

    /// An association that only `owner` navigates. Each object at `end` has `owners` many.
    fn reference(&mut self, owner: &Name, end: End, owners: Range) {
        let name = Name::new(format!("{}.{}", owner.text, end.role.text), end.role.span);
        let back = End::new(Name::new(format!("owner of {}", name.text), name.span), owner.clone(), owners);
        self.auxiliary_association(name, [back, end]);
    }

    /// A class whose instances each belong to one `owner`, which reaches them by `role`.
    fn owned_class(&mut self, owner: &Name, role: &Name, range: Range) -> Name {
        let name = Name::new(format!("{} {}", owner.text, role.text), role.span);
        self.file.declarations.push(Declaration::Class(syntax::Class {
            auxiliary: true,
            ..syntax::Class::plain(name.clone(), Vec::new())
        }));
        self.reference(owner, End::new(role.clone(), name.clone(), range), Range::ONE);
        name
    }

    /// Keeps a value in an object of its own, which is missing where the attribute is undefined. `store` adds
    /// the members that hold the value to that object's class, and gives the OCL that reads them from `held`.
    fn unless_undefined(
        &mut self,
        owner: &Name,
        name: &Name,
        store: impl FnOnce(&mut Self, &Name) -> String,
    ) -> String {
        let role = Name::new(format!("{} value", name.text), name.span);
        let holder = self.owned_class(owner, &role, Range::OPTIONAL);
        let value = store(self, &holder);
        format!(
            "let held = self.{} in if held.oclIsUndefined() then null else {value} endif",
            quote(&role.text)
        )
    }

    /// Gives the OCL that reads the collection, less its source.
    fn elements(
        &mut self,
        owner: &Name,
        name: &Name,
        kind: CollectionKind,
        element: &TypeName,
        size: Range,
    ) -> String {
        let named = |text: &str| Name::new(text, name.span);
        let role = named(&format!("{} element", name.text));
        let class = self.owned_class(owner, &role, Range::ANY);
        let multiplicity =
            (size != Range::ANY).then_some(Range::ONE).filter(|_| matches!(element, TypeName::Named(_)));
        self.attribute(
            &class,
            &Attribute { name: named("value"), ty: element.clone(), multiplicity, initial: None },
        );
        let mut elements = quote(&role.text);
        if kind.is_ordered() {
            let ty = TypeName::Named(named("Integer"));
            self.attribute(
                &class,
                &Attribute { name: named("position"), ty, multiplicity: Some(Range::ONE), initial: None },
            );
            elements += "->sortedBy(x | x.position)";
        }
        if size != Range::ANY {
            let all = format!("self.{}", quote(&role.text));
            let distinct =
                if kind.is_unique() { format!(" and {all}->isUnique(x | x.value)") } else { String::new() };
            let rule = within(&format!("{all}->size()"), &[size]) + &distinct;
            self.require(owner, format!("multiplicity of {}", name.text), &rule, name.span);
        }
        let collect = if matches!(element, TypeName::Collection(..)) { "collectNested" } else { "collect" };
        format!("{elements}->{collect}(x | x.value)->as{kind:?}()")
    }
}
