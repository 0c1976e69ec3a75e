//! Attributes of any type. One that holds an object is an association. A collection or a tuple is kept in
//! objects of auxiliary classes, and the attribute is a `def` that reads it back.

use ahash::AHashMap;
use bauml_lang::model::CollectionKind;
use bauml_lang::print::name as quote;
use bauml_lang::source::Diagnostic;
use bauml_lang::syntax::{self, Declaration, Def, DiagramNote, Member, Name, Stored, TypeName, Writers};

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
        let Attribute { name, ty, multiplicity, .. } = attribute;
        match ty {
            TypeName::Named(class) if self.hierarchy.contains(&class.text) => {
                let end = End::new(name.clone(), class.clone(), multiplicity.unwrap_or(Range::OPTIONAL));
                self.association(&Association::of_attribute(owner, end, Range::ANY), None);
            }
            TypeName::Collection(Some(kind), element, _)
                if let (TypeName::Named(class), Some(range)) = (&**element, multiplicity)
                    && kind.is_unique()
                    && self.hierarchy.contains(&class.text) =>
            {
                let end = End { ordered: kind.is_ordered(), ..End::new(name.clone(), class.clone(), *range) };
                self.association(&Association::of_attribute(owner, end, Range::ANY), None);
            }
            TypeName::Named(plain) if !plain.is("OclAny") => self.single_value(owner, attribute, plain),
            TypeName::Collection(Some(kind), element, _) => self.collection(owner, attribute, *kind, element),
            TypeName::Tuple(fields, _) => self.tuple(owner, attribute, fields),
            TypeName::Named(_) | TypeName::Collection(None, ..) => {
                let message = format!("`{}` may hold values of any kind, and is left out", name.text);
                let help = "to use it in OCL, give it a definite type";
                self.file.warnings.push(Diagnostic::new(name.span, message, help));
            }
        }
    }

    fn single_value(&mut self, owner: &Name, attribute: &Attribute, type_name: &Name) {
        let Attribute { name, ty, multiplicity, initial } = attribute;
        let optional = multiplicity.is_none_or(|range| range.lower == 0);
        if self.empty_enums.contains(&type_name.text) {
            if !optional {
                let title = format!("{} needs a literal of {}, which has none", name.text, type_name.text);
                self.require(owner, title, "false", name.span);
            }
            return self.define(owner, name, ty, "null");
        }
        if type_name.as_primitive().unwrap_or(&type_name.text) == "UnlimitedNatural" {
            let rule = format!("self.{0}.oclIsUndefined() or self.{0} >= 0", quote(&name.text));
            self.require(owner, format!("{} is not negative", name.text), &rule, name.span);
        }
        let key = self.is_plain_key(owner, attribute);
        let attribute =
            syntax::Attribute { name: name.clone(), key, ty: ty.clone(), optional, default: initial.clone() };
        self.add_member(owner, Member::Attribute(attribute));
    }

    pub(super) fn define(&mut self, owner: &Name, name: &Name, ty: &TypeName, value: &str) {
        let body = self.ocl(value, name.span);
        self.add_member(
            owner,
            Member::Def(Def { name: name.clone(), parameters: Vec::new(), ty: ty.clone(), body }),
        );
    }

    /// A class whose instances each belong to one `owner`, which has `range` many.
    fn holder(&mut self, owner: &Name, role: String, range: Range, attribute: &Name) -> Holder {
        let role = Name::new(role, attribute.span);
        let class = Name::new(format!("{} {}", owner.text, role.text), role.span);
        // Like the value of any attribute, it may be there from the start even if a task sets it.
        self.file.declarations.push(Declaration::Class(syntax::Class {
            auxiliary: true,
            given: true,
            ..syntax::Class::plain(class.clone(), Vec::new())
        }));
        let association =
            Association::of_attribute(owner, End::new(role.clone(), class.clone(), range), Range::ONE);
        self.association(&association, None);
        self.note(DiagramNote::Holder(association.name));
        Holder { class, role: quote(&role.text), owner_role: quote(&association.ends[0].role.text) }
    }

    fn stored(&mut self, owner: &Name, attribute: &Attribute, value: &str, writers: Option<Writers>) {
        let Attribute { name, ty, multiplicity, .. } = attribute;
        self.define(owner, name, ty, value);
        let is_mandatory = multiplicity.is_some_and(|range| range.lower > 0);
        let stored = Stored { class: owner.clone(), name: name.clone(), is_mandatory, writers };
        self.note(DiagramNote::Stored(Box::new(stored)));
    }

    /// The fields are the attributes of a holder, which is missing where the tuple is undefined.
    fn tuple(&mut self, owner: &Name, attribute: &Attribute, fields: &[(Name, TypeName)]) {
        let holder =
            self.holder(owner, format!("{} value", attribute.name.text), Range::OPTIONAL, &attribute.name);
        let field = |(name, ty): &(Name, TypeName)| {
            let field = Attribute { name: name.clone(), ty: ty.clone(), multiplicity: None, initial: None };
            self.attribute(&holder.class, &field);
            format!("{0} = held.{0}", quote(&name.text))
        };
        let fields = fields.iter().map(field).collect::<Vec<_>>().join(", ");
        let value = format!(
            "let held = self.{} in if held.oclIsUndefined() then null else Tuple{{{fields}}} endif",
            holder.role
        );
        self.stored(owner, attribute, &value, None);
    }

    /// Each element is an object. A collection that can be undefined keeps them in batches, and is undefined
    /// where it has no batch. So each element that a task adds can come in a batch of its own.
    fn collection(&mut self, owner: &Name, attribute: &Attribute, kind: CollectionKind, ty: &TypeName) {
        let Attribute { name, multiplicity, .. } = attribute;
        let batch = multiplicity
            .is_none()
            .then(|| self.holder(owner, format!("{} value", name.text), Range::ANY, name));
        let keeper = batch.as_ref().map_or(owner, |batch| &batch.class);
        let element = self.holder(keeper, format!("{} element", name.text), Range::ANY, name);
        let field = |text: &str, ty: TypeName, multiplicity| Attribute {
            name: Name::new(text, name.span),
            ty,
            multiplicity,
            initial: None,
        };
        self.attribute(&element.class, &field("value", ty.clone(), multiplicity.map(|_| Range::ONE)));
        let mut value = elements(batch.as_ref(), &element, "");
        if kind.is_ordered() {
            let integer = TypeName::Named(Name::primitive("Integer", name.span));
            self.attribute(&element.class, &field("position", integer, Some(Range::ONE)));
            value += "->sortedBy(x | x.position)";
        }
        let collect = if matches!(ty, TypeName::Collection(..)) { "collectNested" } else { "collect" };
        value += &format!("->{collect}(x | x.value)->as{kind:?}()");
        if let Some(batch) = &batch {
            value = format!("if self.{}->isEmpty() then null else {value} endif", batch.role);
        }
        let is_flat = matches!(ty, TypeName::Named(plain) if !plain.is("OclAny"));
        let writers = is_flat.then(|| self.collection_writers(batch.as_ref(), &element, kind));
        self.stored(owner, attribute, &value, writers);
        if let Some(size) = multiplicity.filter(|&size| size != Range::ANY) {
            let rule = within(&format!("self.{}->size()", quote(&name.text)), &[size]);
            self.require(owner, format!("multiplicity of {}", name.text), &rule, name.span);
        }
    }

    fn collection_writers(
        &mut self,
        batch: Option<&Holder>,
        element: &Holder,
        kind: CollectionKind,
    ) -> Writers {
        let old = elements(batch, element, "@pre");
        let mut content = "e.value = item".to_owned();
        if kind.is_ordered() {
            content += &format!(" and e.position = {old}.position@pre->including(0)->max() + offset");
        }
        let add = match batch {
            Some(batch) => batch.creation("b", "self", &element.creation("e", "b", &content)),
            None => element.creation("e", "self", &content),
        };
        let remove = deletion(&element.class, &format!("{old}->select(e | e.value@pre = item)"));
        let outermost = batch.unwrap_or(element);
        let clear = deletion(&outermost.class, &format!("self.{}@pre", outermost.role));
        let define = batch.map_or("true".into(), |batch| batch.creation("b", "self", "true"));
        let [add, remove, clear, define] =
            [add, remove, clear, define].map(|post| self.ocl(&post, element.class.span));
        Writers { add, remove, clear, define }
    }
}

/// An auxiliary class, with its roles as OCL spells them.
pub struct Holder {
    pub class: Name,
    /// From the owner to its holders.
    pub role: String,
    pub owner_role: String,
}

impl Holder {
    /// The postcondition that `owner` has a new holder, called `variable`, of which `content` is true.
    pub fn creation(&self, variable: &str, owner: &str, content: &str) -> String {
        let (class, role) = (quote(&self.class.text), &self.owner_role);
        format!(
            "{class}.allInstances()->exists({variable} | {variable}.oclIsNew() and {variable}.{role} = {owner} and {content})"
        )
    }
}

/// The postcondition that the objects are deleted.
pub fn deletion(class: &Name, objects: &str) -> String {
    format!("{objects}->forAll(e | {}.allInstances()->excludes(e))", quote(&class.text))
}

/// The objects that hold the elements of a collection of `self`. `moment` is `@pre` or nothing.
fn elements(batch: Option<&Holder>, element: &Holder, moment: &str) -> String {
    let steps = batch.into_iter().chain([element]).map(|holder| format!(".{}{moment}", holder.role));
    format!("self{}", steps.collect::<String>())
}
