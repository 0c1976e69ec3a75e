//! What an editor needs from the checker: what each name in an expression or a type stands for, and which names could
//! stand where the cursor is.

use super::Checker;
use super::names::Property;
use crate::index::{CURSOR, Kind, Offer, Use};
use crate::model::*;
use crate::print;
use crate::source::Span;
use crate::syntax::Name;

impl Checker<'_> {
    /// Notes that the name stands for the element of the model that has the span `declared`.
    pub(super) fn refer(&mut self, name: &Name, kind: Kind, declared: Span) {
        if let Some(notes) = &mut self.notes {
            notes.uses.push(Use { name: name.clone(), kind, declared });
        }
    }

    pub(super) fn refer_to_type(&mut self, name: &Name, ty: &Type) {
        match *ty {
            Type::Class(class) => self.refer(name, Kind::Class, self.model[class].span),
            Type::Enum(id) => self.refer(name, Kind::Enum, self.model[id].span),
            _ => {}
        }
    }

    pub(super) fn refer_to_property(&mut self, name: &Name, property: Property) {
        let (kind, declared) = match property {
            Property::Attribute(id) => (Kind::Attribute, self.model[id].span),
            Property::Def(id) => (Kind::Def, self.model[id].span),
            Property::Navigation(
                Navigation::ToEnd { association, to, .. } | Navigation::FromLink { association, to },
            ) => (Kind::Role, self.model[association].roles[to].span),
            Property::Navigation(navigation) => (Kind::Class, self.model[navigation.association()].span),
        };
        self.refer(name, kind, declared);
    }

    pub(super) fn note_variables(&mut self) {
        let Some(notes) = &mut self.notes else { return };
        let named = self.model.variables.iter().filter(|variable| !variable.name.is_empty());
        let note = |Variable { name, ty, span }: &Variable| {
            (Name::new(name, *span), print::type_name(self.model, ty))
        };
        notes.variables = named.map(note).collect();
    }

    /// If the name stands in for the cursor, notes what could be written there.
    pub(super) fn offer(&mut self, name: &Name, offers: impl FnOnce(&Self) -> Vec<Offer>) {
        if self.notes.is_some() && name.text == CURSOR {
            let offers = offers(self);
            self.notes.iter_mut().for_each(|notes| notes.offers = Some(offers.clone()));
        }
    }

    /// The properties of a class, with those that it inherits, or the fields of a tuple.
    pub(super) fn property_offers(&self, ty: &Type) -> Vec<Offer> {
        if let Type::Tuple(fields) = ty {
            return fields
                .iter()
                .map(|(name, ty)| Offer::new(name, Kind::Attribute, self.show(ty)))
                .collect();
        }
        let owners = ty.class().map(|class| self.model.ancestors(class)).unwrap_or_default();
        let tables = owners.into_iter().flat_map(|owner| &self.names.properties[owner.0]);
        let offer = |(name, properties): (&String, &Vec<Property>)| {
            Some(match *properties.first()? {
                Property::Attribute(id) => Offer::new(name, Kind::Attribute, self.show(&self.model[id].ty)),
                Property::Def(id) => Offer::new(
                    name,
                    Kind::Def,
                    self.signature(&self.model[id].parameters, &self.model[id].ty),
                ),
                Property::Navigation(navigation) => {
                    let one = Type::Class(self.model.navigation_target(navigation)?);
                    let is_one = self.model.leads_to_one(navigation);
                    let ty = if is_one { one } else { Type::collection(CollectionKind::Set, one) };
                    Offer::new(name, Kind::Role, self.show(&ty))
                }
            })
        };
        // A name with `::` is one that only the rules of a reader use.
        tables.filter(|(name, _)| !name.contains("::")).filter_map(offer).collect()
    }

    pub(super) fn global_offers(&self) -> impl Iterator<Item = Offer> {
        self.model.globals.iter().map(|Global { name, kind, parameters, value, .. }| {
            Offer::new(name, (*kind).into(), self.signature(parameters, &value.ty))
        })
    }

    /// The classes that an object of this class can be tested for.
    pub(super) fn family_offers(&self, class: ClassId) -> Vec<Offer> {
        let offer = |other: ClassId| {
            let kind =
                if matches!(self.model[other].kind, ClassKind::State(_)) { Kind::State } else { Kind::Class };
            Offer::new(super::states::bare_name(self.model, other), kind, String::new())
        };
        self.family(class).map(offer).collect()
    }

    fn signature(&self, parameters: &[VariableId], result: &Type) -> String {
        let parameter =
            |&id: &VariableId| format!("{} : {}", self.model[id].name, self.show(&self.model[id].ty));
        match parameters {
            [] => self.show(result),
            _ => format!(
                "({}) : {}",
                parameters.iter().map(parameter).collect::<Vec<_>>().join(", "),
                self.show(result)
            ),
        }
    }
}
