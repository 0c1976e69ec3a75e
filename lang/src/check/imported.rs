//! Resolves what a reader notes about an imported class diagram. See [`DiagramNote`].

use std::collections::BTreeSet;

use ahash::{AHashMap, AHashSet};

use super::names::Property;
use super::{Checker, each};
use crate::model::*;
use crate::source::Span;
use crate::syntax::{self, Declaration, DiagramNote, Name, Stored};

#[derive(Default)]
pub struct Imported {
    /// Each pair in both orders.
    pub independent: AHashSet<(ClassId, ClassId)>,
    pub interfaces: BTreeSet<ClassId>,
    pub data_types: AHashSet<ClassId>,
    pub holders: Vec<AssociationId>,
    pub stored: AHashMap<DefId, Stored>,
    pub derivations: Vec<Derivation>,
    /// The constraints that keep two copies of a value equal.
    pub copies: Vec<ConstraintId>,
}

#[derive(Clone)]
pub struct Derivation {
    pub class: ClassId,
    pub this: VariableId,
    pub property: Expr,
    pub value: Expr,
    pub title: Name,
    /// Whether a subclass derives the property in another way.
    pub is_overridden: bool,
}

impl Checker<'_> {
    /// Gives each extension point that nothing extends a subclass, and warns of it.
    pub(super) fn extend_open_classes(&mut self, declarations: &mut Vec<Declaration>) {
        let link_classes = each!(declarations, Association).flat_map(|association| &association.class);
        let classes = each!(declarations, Class).chain(link_classes);
        let extended: AHashSet<_> = classes.flat_map(|class| &class.parents).map(|name| &name.text).collect();
        let mut stand_ins = Vec::new();
        for note in each!(declarations, DiagramNote) {
            if let DiagramNote::ExtensionPoint(class) = note
                && !extended.contains(&class.text)
            {
                let message = format!("`{}` is abstract, and no class of the model extends it", class.text);
                self.warn(class.span, message, "the checks assume that a class elsewhere does");
                let name = Name::new(format!("Subclass of {}", class.text), class.span);
                stand_ins.push(Declaration::Class(syntax::Class {
                    auxiliary: true,
                    parents: vec![class.clone()],
                    ..syntax::Class::plain(name, Vec::new())
                }));
            }
        }
        declarations.extend(stand_ins);
    }

    pub(super) fn diagram_notes(&mut self, declarations: &[Declaration]) {
        let associations: AHashMap<_, _> =
            self.model.association_ids().map(|id| (self.model[id].name.clone(), id)).collect();
        // A constraint may be unreadable only because of what a note reports, so the notes are named first.
        let unreadable = std::mem::take(&mut self.model.unmodelled);
        let mut deriving = AHashMap::<_, Vec<_>>::new();
        for note in each!(declarations, DiagramNote) {
            if let DiagramNote::Derived(derived) = note {
                let class = self.names.types.get(&derived.class.text).and_then(|ty| ty.class());
                deriving.entry(&derived.property.text).or_default().extend(class);
            }
        }
        for note in each!(declarations, DiagramNote) {
            match note {
                DiagramNote::ExtensionPoint(_) => {}
                DiagramNote::Interface(name) => {
                    let class = self.class_named(name);
                    self.imported.interfaces.extend(class);
                }
                DiagramNote::DataType(name) => {
                    let class = self.class_named(name);
                    self.imported.data_types.extend(class);
                }
                DiagramNote::Independent(left, right) => {
                    if let Some((left, right)) = self.class_named(left).zip(self.class_named(right)) {
                        self.imported.independent.extend([(left, right), (right, left)]);
                    }
                }
                DiagramNote::Holder(name) => self.imported.holders.extend(associations.get(&name.text)),
                DiagramNote::Stored(stored) => self.stored(stored),
                DiagramNote::Derived(derived) => _ = self.derived(derived, &deriving[&derived.property.text]),
                DiagramNote::Unmodelled(Unmodelled { span, what, advice, spoils, class }) => {
                    let class = class.as_ref().and_then(|name| self.names.types.get(&name.text)?.class());
                    let (what, advice) = (what.clone(), advice.clone());
                    self.unmodelled(Unmodelled { span: *span, what, advice, spoils: *spoils, class });
                }
            }
        }
        self.model.unmodelled.extend(unreadable);
    }

    pub(super) fn unmodelled(&mut self, element: Unmodelled) {
        let message = format!("{} is not modelled, so a check that it could affect is unknown", element.what);
        self.warn(element.span, message, element.advice.clone());
        self.model.unmodelled.push(element);
    }

    /// Notes that a task may do more than its effects say.
    pub(super) fn unmodelled_change(&mut self, span: Span, what: String, advice: &str) {
        self.unmodelled(Unmodelled {
            span,
            what,
            advice: advice.into(),
            spoils: Spoils::Proofs,
            class: None,
        });
    }

    fn stored(&mut self, stored: &Stored) {
        let Some(class) = self.class_named(&stored.class) else { return };
        for (owner, property) in self.properties(class, &stored.name.text) {
            if let (Property::Def(def), true) = (property, owner == class) {
                self.imported.stored.insert(def, stored.clone());
            }
        }
    }

    /// `deriving` are the classes that derive a property of this name. A subclass among them overrides.
    fn derived(&mut self, derived: &syntax::Derived, deriving: &[ClassId]) -> Option<()> {
        let (class, span) = (self.class_named(&derived.class)?, derived.value.span);
        let this = self.enter_class(class, derived.title.span);
        let property = self.expr(&syntax::Expr::name(derived.property.clone()))?;
        let mut value = self.expr(&derived.value)?;
        let as_set = |expr: Expr| expr.into_collection().converted(CollectionKind::Set);
        let compared = if derived.as_set || matches!(property.kind, ExprKind::Navigate { .. }) {
            let members = as_set(value);
            let (ty, null) = (members.ty.clone(), Expr::literal(Literal::Null, span));
            value = Expr::operation(Op::Excluding, vec![members, null], ty, span);
            as_set(property.clone())
        } else {
            if property.ty.element().or(value.ty.element()).is_some() {
                value = self.coerce(value, &property.ty)?;
            }
            property.clone()
        };
        let mut body = Expr::operation(Op::Equal, vec![compared, value.clone()], Type::Boolean, span);
        let mut is_overridden = false;
        for &below in deriving.iter().filter(|&&other| other != class && self.model.inherits(other, class)) {
            let (object, test) = (Box::new(self.model.variable(this, span)), ClassTest::IsKindOf);
            let kind = ExprKind::Classify { object, test, class: below, moment: Moment::Now };
            body = Expr::operation(
                Op::Or,
                vec![Expr { kind, ty: Type::Boolean, span }, body],
                Type::Boolean,
                span,
            );
            is_overridden = true;
        }
        let title = derived.title.clone();
        let context = Some((class, this));
        self.model.constraints.push(Constraint { name: title.text.clone(), context, body, span });
        self.imported.derivations.push(Derivation { class, this, property, value, title, is_overridden });
        Some(())
    }

    /// The associations whose links follow from other data, and so may be there from the start.
    pub(super) fn derived_associations(&self) -> BTreeSet<AssociationId> {
        let association = |derivation: &Derivation| match derivation.property.kind {
            ExprKind::Navigate { navigation, .. } => Some(navigation.association()),
            _ => None,
        };
        self.imported.derivations.iter().filter_map(association).collect()
    }
}
