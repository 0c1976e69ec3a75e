//! Attributes, and what they have in common with the ends of associations.

use ahash::AHashSet;
use bauml_lang::model::{CollectionKind, Spoils};
use bauml_lang::syntax::{Def, Name};
use roxmltree::Node;

use super::Reader;
use super::types::{collection_kind, multiplicity};
use crate::import::classes::diagram::*;
use crate::import::xmi::model::metaclass;
use crate::import::xml::{self, attribute, children, flag};

#[derive(Clone)]
pub struct Property<'a> {
    /// The class whose instances have it. For one of three or more ends, the class at another.
    pub class: Node<'a, 'a>,
    pub name: Name,
    pub storage: Storage,
}

#[derive(Clone, PartialEq, Eq)]
pub enum Storage {
    Values,
    Derived,
    /// An end of the binary association with this name, which may stand for an attribute.
    End(String),
    /// One of three or more ends.
    EndAmongMany,
}

impl Property<'_> {
    /// The name by which OCL reads it.
    fn in_ocl(&self) -> Name {
        match &self.storage {
            Storage::End(association) => Name::new(full_role(association, &self.name.text), self.name.span),
            _ => self.name.clone(),
        }
    }

    fn is_end(&self) -> bool {
        matches!(self.storage, Storage::End(_) | Storage::EndAmongMany)
    }
}

impl<'a> Reader<'a> {
    /// Gives the attributes that the model gets.
    pub(super) fn name_attributes(
        &mut self,
        class: Node<'a, 'a>,
        ends: &AHashSet<Node<'a, 'a>>,
    ) -> Vec<Node<'a, 'a>> {
        let mut kept = Vec::new();
        for (node, name) in
            self.members(children(class, "ownedAttribute").filter(|node| !ends.contains(node)))
        {
            if let Some(Err(reference)) = self.documents.targets(node, "association").first() {
                let other = self.class_in(node, "type").unwrap_or(class);
                self.missing(node, "association", reference, Spoils::Witnesses, Some(other));
            }
            if let Err(reference) = self.value_type(node) {
                match self.documents.one(node, "type") {
                    Some(ty) => self.leave_out_for_type(node, class, ty),
                    None => self.leave_out(node, class, reference),
                }
                continue;
            }
            let holds_objects = self.class_in(node, "type").is_some_and(|ty| metaclass(ty) != "DataType")
                && metaclass(class) != "DataType"
                && collection_kind(node).is_none_or(CollectionKind::is_unique);
            let storage = if self.has_derivation(node) {
                Storage::Derived
            } else if holds_objects {
                Storage::End(format!("{}.{}", self.name(class).text, name.text))
            } else {
                Storage::Values
            };
            self.attributes.insert((class, name.text.clone()), node);
            self.properties.insert(node, Property { class, name, storage });
            kept.push(node);
        }
        kept
    }

    /// For a property of `class` whose type is not at hand. If it may be empty, it is.
    pub(super) fn leave_out(&mut self, node: Node<'a, 'a>, class: Node<'a, 'a>, reference: &str) {
        if multiplicity(node).lower > 0 {
            return self.missing(node, "type", reference, Spoils::Witnesses, Some(class));
        }
        self.diagram.left_out.insert(xml::name(node));
        let message = format!("the type `{reference}` is in no file at hand, so this property is left out");
        self.warn(node, message, "export it too, or put its file where the reference says");
    }

    /// For a property of `class` whose type is no class and no type of values, such as a signal.
    pub(super) fn leave_out_for_type(&mut self, node: Node<'a, 'a>, class: Node<'a, 'a>, ty: Node<'a, 'a>) {
        self.diagram.left_out.insert(xml::name(node));
        let what = format!("the {} `{}` as the type of a property", metaclass(ty), xml::name(ty));
        let advice = "make it a class or a data type";
        if multiplicity(node).lower > 0 {
            return self.unmodelled(node, what, advice, Spoils::Witnesses, Some(class));
        }
        self.warn(node, format!("{what} is not modelled, so this property is left out"), advice);
    }

    pub(super) fn attribute(&mut self, node: Node<'a, 'a>, ancestors: &[Node<'a, 'a>], class: &mut Class) {
        let Property { class: owner, name, storage } = self.properties[&node].clone();
        let mut redefined = self.related(node, "redefinedProperty");
        let namesakes =
            self.namesakes(node, ancestors).into_iter().filter(|other| !redefined.contains(other));
        redefined.extend(namesakes.collect::<Vec<_>>());
        // Without an association that lists both ends, nothing ties this one to the other.
        if self.documents.one(node, "association").or(self.documents.one(node, "opposite")).is_some() {
            self.not_for_this(node, "the opposite end");
        }
        if let Storage::End(_) = storage {
            let Some(end) = self.end(node, redefined) else { return };
            let mut association = Association::of_attribute(&class.name, end, Range::ANY);
            association.ends[0].aggregation = composite(node);
            return self.diagram.associations.push(association);
        }
        self.report_bounds(node, owner);
        self.flags(node);
        self.subsets(node);
        if flag(node, "isDerivedUnion") == Some(true) {
            self.not_for_this(node, "`union`");
        }
        if composite(node).is_some()
            && self.class_in(node, "type").is_some_and(|ty| metaclass(ty) != "DataType")
        {
            self.not_for_this(node, "composition");
        }
        let (ty, range) = (self.type_of(node), multiplicity(node));
        if matches!(redefined[..], [other] if self.is_restated(node, other)) {
            return self.rule(node, RuleKind::Multiplicity(range));
        }
        redefined.iter().for_each(|&other| self.redefines(node, other));
        match self.derivation(node) {
            Some(body) => {
                // The new derivation replaces the inherited one, also under that one's name.
                for other in redefined {
                    let wide = &self.properties[&other];
                    if wide.storage == Storage::Derived
                        && wide.name.text != name.text
                        && collection_kind(node) == collection_kind(other)
                    {
                        let name = Name { span: name.span, ..wide.name.clone() };
                        class.defs.push(Def {
                            name,
                            parameters: Vec::new(),
                            ty: ty.clone(),
                            body: body.clone(),
                        });
                    }
                }
                class.defs.push(Def { name, parameters: Vec::new(), ty, body });
                if self.value_type(node).is_ok_and(|ty| ty.as_primitive() == Some("UnlimitedNatural")) {
                    self.rule(node, RuleKind::NotNegative);
                }
                self.rule(node, RuleKind::Multiplicity(range));
            }
            None => {
                // The declaration of a single value only says whether it is optional.
                if range.upper == Some(1) && range.lower > 1 {
                    self.rule(node, RuleKind::Multiplicity(range));
                }
                class.attributes.push(Attribute { name, ty, multiplicity: Some(range), initial: None });
            }
        }
    }

    /// The nearest inherited attributes of the same name, which one redefines even if the file does not say so.
    /// That is how a class takes up the attributes of its interfaces.
    fn namesakes(&self, node: Node<'a, 'a>, ancestors: &[Node<'a, 'a>]) -> Vec<Node<'a, 'a>> {
        let (name, mut found, mut hidden) = (&self.properties[&node].name.text, Vec::new(), AHashSet::new());
        for &ancestor in ancestors {
            let Some(&other) = self.attributes.get(&(ancestor, name.clone())) else { continue };
            if !hidden.contains(&ancestor)
                && attribute(other, "visibility") != Some("private")
                && self.conforms(node, other)
            {
                found.push(other);
                hidden.extend(self.ancestors(ancestor));
            }
        }
        found.retain(|other| !hidden.contains(&self.properties[other].class));
        found
    }

    fn has_same_values(&self, node: Node<'a, 'a>, other: Node<'a, 'a>) -> bool {
        let [left, right] = [node, other].map(|node| self.value_type(node).map(|ty| ty.text));
        left == right
    }

    fn conforms(&self, node: Node<'a, 'a>, other: Node<'a, 'a>) -> bool {
        let classes = self.class_in(node, "type").zip(self.class_in(other, "type"));
        self.has_same_values(node, other)
            || classes.is_some_and(|(below, above)| self.ancestors(below).contains(&above))
    }

    /// Whether the attribute differs from the one that it redefines only in its bounds, and so needs no
    /// declaration of its own.
    fn is_restated(&self, node: Node<'a, 'a>, other: Node<'a, 'a>) -> bool {
        let [narrow, wide] = [node, other].map(|node| &self.properties[&node]);
        narrow.name.text == wide.name.text
            && [narrow, wide].iter().all(|property| property.storage == Storage::Values)
            && self.has_same_values(node, other)
            && collection_kind(node) == collection_kind(other)
    }

    /// The properties that `node` subsets or redefines, as far as they can be modelled.
    pub(super) fn related(&mut self, node: Node<'a, 'a>, relation: &'static str) -> Vec<Node<'a, 'a>> {
        let Property { class, storage, .. } = self.properties[&node].clone();
        let mut found = Vec::new();
        for target in self.documents.targets(node, relation) {
            match target.map(|other| (other, self.properties.get(&other))) {
                Ok((other, _)) if other == node => {}
                Ok((other, Some(wide))) if storage == Storage::EndAmongMany && wide.is_end() => {
                    found.push(other)
                }
                Ok((other, Some(wide)))
                    if ![&storage, &wide.storage].contains(&&Storage::EndAmongMany)
                        && (wide.class == class || self.ancestors(class).contains(&wide.class)) =>
                {
                    found.push(other);
                }
                Ok((other, _)) => {
                    self.not_for_this(node, &format!("the `{relation}` `{}`", xml::name(other)))
                }
                Err(reference) => self.missing(node, "property", reference, Spoils::Witnesses, Some(class)),
            }
        }
        found
    }

    /// Makes a rule of each `subsettedProperty`, except between two ends. Those it gives back.
    pub(super) fn subsets(&mut self, node: Node<'a, 'a>) -> Vec<Name> {
        let related = self.related(node, "subsettedProperty");
        let (roles, others) = self.split_ends(node, related);
        for wide in others.iter().map(|other| self.properties[other].clone()).collect::<Vec<_>>() {
            self.rule(node, RuleKind::Subsets { owner: self.name(wide.class), wider: wide.in_ocl() });
        }
        roles
    }

    /// The roles of the others that are ends like `node`, and the rest.
    pub(super) fn split_ends(
        &self,
        node: Node<'a, 'a>,
        others: Vec<Node<'a, 'a>>,
    ) -> (Vec<Name>, Vec<Node<'a, 'a>>) {
        let narrow = &self.properties[&node];
        let (ends, rest): (Vec<_>, _) =
            others.into_iter().partition(|other| narrow.is_end() && self.properties[other].is_end());
        // A class may reach several ends of one name, so a binary end goes by its association too.
        let role = |end| {
            let wide = &self.properties[&end];
            let name =
                if narrow.storage == Storage::EndAmongMany { wide.name.clone() } else { wide.in_ocl() };
            Name { span: narrow.name.span, ..name }
        };
        (ends.into_iter().map(role).collect(), rest)
    }

    pub(super) fn redefines(&mut self, node: Node<'a, 'a>, other: Node<'a, 'a>) {
        let compared_as = match [node, other].map(collection_kind) {
            [narrow, wide] if narrow == wide => None,
            kinds => {
                Some(CollectionKind::of(false, kinds.into_iter().flatten().all(CollectionKind::is_unique)))
            }
        };
        let wide = &self.properties[&other];
        let (owner, redefined) = (self.name(wide.class), wide.in_ocl());
        self.rule(node, RuleKind::Redefines { owner, redefined, compared_as });
    }

    pub(super) fn flags(&mut self, node: Node<'a, 'a>) {
        for (name, kind) in [("isStatic", RuleKind::Static), ("isID", RuleKind::Identifies)] {
            match flag(node, name) {
                Some(true) if self.properties[&node].storage == Storage::EndAmongMany => {
                    self.not_for_this(node, &format!("`{name}`"));
                }
                Some(true) => self.rule(node, kind),
                _ => {}
            }
        }
    }

    fn rule(&mut self, node: Node<'a, 'a>, kind: RuleKind) {
        let property = &self.properties[&node];
        if !matches!(kind, RuleKind::Multiplicity(Range::ANY)) {
            let (class, property) = (self.name(property.class), property.in_ocl());
            self.diagram.property_rules.push(PropertyRule { class, property, kind });
        }
    }

    /// Notes a rule that is not modelled for this kind of property.
    fn not_for_this(&mut self, node: Node<'a, 'a>, rule: &str) {
        let Property { class, name, .. } = self.properties[&node].clone();
        let what = format!("{rule} of the property `{}`", name.text);
        self.unmodelled(node, what, "state the rule as an invariant instead", Spoils::Witnesses, Some(class));
    }
}

/// What the other end is, if this property holds the parts of a composition.
pub fn composite(node: Node) -> Option<Aggregation> {
    (attribute(node, "aggregation") == Some("composite")).then_some(Aggregation::Composite)
}
