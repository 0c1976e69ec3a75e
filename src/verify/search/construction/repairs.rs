//! Random changes that might mend a broken rule. Each changes one thing that the rule has read. They serve where
//! [abduction](super::abduction) cannot work back through an operation, or gets only part of the way.

use bauml_lang::model::{AssociationId, AttributeId, Navigation, Type};

use super::draft::Draft;
use super::suspects::{Site, Suspects};
use crate::interpret::scenario::ObjectId;
use crate::interpret::{Value, Violation};
use crate::verify::simulation::{Position, Terms};

/// In each, `None` is a change that was drawn and cannot be made.
impl Draft<'_> {
    pub fn repair_diagram(&mut self, violation: &Violation) -> Option<()> {
        let model = self.catalogue.model;
        match *violation {
            Violation::Key { class, second, .. } => {
                let key: Vec<_> =
                    model[class].attributes.iter().copied().filter(|&id| model[id].key).collect();
                let attribute = self.random.choice(key)?;
                self.change_value(second, attribute, &[])
            }
            Violation::Multiplicity { association, role, ref others, count } => {
                if count >= model[association].roles[role].lower {
                    return self.drop_link(*others.first()?, association);
                }
                let roles = (0..model[association].roles.len()).filter(|&other| other != role);
                self.link(association, &roles.zip(others.iter().copied()).collect::<Vec<_>>())
            }
            Violation::Unpaired { association, ref objects } => {
                self.drop_link(*objects.first()?, association)
            }
            _ => None,
        }
    }

    pub fn repair_condition(&mut self, Suspects { sites, values }: &Suspects) -> Option<()> {
        // A link that is missing is the likeliest cause.
        let rank = |site: &Site| match *site {
            Site::Links(object, navigation) if self.state.navigate(object, navigation).is_empty() => 0,
            _ => 1,
        };
        let draws = self.random.usize(1..=2);
        match (0..draws).filter_map(|_| self.random.choice(sites).copied()).min_by_key(rank)? {
            Site::Value(object, attribute) => self.change_value(object, attribute, values),
            Site::Links(object, navigation) => {
                let is_empty = self.state.navigate(object, navigation).is_empty();
                match navigation {
                    Navigation::ToEnd { association, from, .. }
                    | Navigation::ToLinks { association, from }
                        if is_empty || self.random.bool() =>
                    {
                        self.add_link_at(object, association, from, values)
                    }
                    _ => self.drop_link(object, navigation.association()),
                }
            }
            Site::Kind(object) if self.random.u8(..4) > 0 => self.reclassify(object, |_| true),
            Site::Kind(object) => {
                self.delete(object);
                Some(())
            }
            Site::Instances(class) if self.random.bool() => self.create(class).map(|_| ()),
            Site::Instances(class) => self
                .random
                .choice(self.state.members(class).collect::<Vec<_>>())
                .map(|object| self.delete(object)),
        }
    }

    fn change_value(&mut self, object: ObjectId, id: AttributeId, met: &[Value]) -> Option<()> {
        let (model, attribute) = (self.catalogue.model, &self.catalogue.model[id]);
        let old = self.state.attribute(object, id).clone();
        let is_other = |value: &Value| *value != old;
        let met: Vec<_> = met
            .iter()
            .filter(|value| self.state.admits(model, &attribute.ty, value) && is_other(value))
            .cloned()
            .collect();
        let mut values = match !met.is_empty() && self.random.u8(..3) == 0 {
            true => met,
            false => self.plain_values(&attribute.ty, &attribute.name),
        };
        values.extend(attribute.optional.then_some(Value::Null));
        values.retain(is_other);
        self.state.set(object, id, self.random.choice(values)?);
        Some(())
    }

    /// Some values of the type. A new text is made from the name.
    pub fn plain_values(&mut self, ty: &Type, name: &str) -> Vec<Value> {
        match ty {
            Type::Boolean => vec![false.into(), true.into()],
            Type::Enum(id) => {
                (0..self.catalogue.model[*id].literals.len()).map(|at| Value::Enum(*id, at)).collect()
            }
            Type::String if self.random.u8(..4) > 0 => {
                vec![Terms::plainest(ty, name, self.random.usize(..1_000))]
            }
            Type::Integer | Type::Real | Type::Date | Type::String => {
                let mut values = self.catalogue.terms.nearby(ty, &Position::at(self.state.clone()));
                values.push(Terms::plainest(ty, name, 0));
                values
            }
            _ => Vec::new(),
        }
    }

    /// Links the object in its role, mostly to one that the rule has met.
    fn add_link_at(
        &mut self,
        object: ObjectId,
        association: AssociationId,
        role: usize,
        met: &[Value],
    ) -> Option<()> {
        let (roles, mut ends) = (&self.catalogue.model[association].roles, vec![(role, object)]);
        if roles.len() == 2 {
            let linked =
                self.state.navigate(object, Navigation::ToEnd { association, from: role, to: 1 - role });
            let fits = |other: &ObjectId| {
                *other != object && !linked.contains(other) && self.state.is_in(*other, roles[1 - role].class)
            };
            let partner =
                self.random.choice(met.iter().filter_map(Value::as_object).filter(fits).collect::<Vec<_>>());
            ends.extend(partner.filter(|_| self.random.u8(..3) > 0).map(|partner| (1 - role, partner)));
        }
        self.link(association, &ends)
    }

    fn drop_link(&mut self, object: ObjectId, association: AssociationId) -> Option<()> {
        let links: Vec<_> =
            self.state.links_at(object).filter(|link| link.association == association).cloned().collect();
        let link = self.random.choice(links)?;
        self.unlink(&link);
        Some(())
    }
}
