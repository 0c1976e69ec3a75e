//! Random changes that might mend a broken rule. Each changes one thing that the rule has read.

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
            Site::Kind(object) if self.random.u8(..4) > 0 => self.reclassify(object),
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
        let is_other = |value: &Value| value != self.state.attribute(object, id);
        let met: Vec<_> = met
            .iter()
            .filter(|value| self.state.admits(model, &attribute.ty, value) && is_other(value))
            .cloned()
            .collect();
        let mut values = match (&attribute.ty, self.random.u8(..3)) {
            (Type::Boolean, _) => vec![false.into(), true.into()],
            (_, 0 | 1) if !met.is_empty() && self.random.bool() => met,
            (Type::Enum(id), _) => (0..model[*id].literals.len()).map(|at| Value::Enum(*id, at)).collect(),
            (Type::String, 0 | 1) => {
                vec![Terms::plainest(&attribute.ty, &attribute.name, self.random.usize(..1_000))]
            }
            (ty, _) => self.catalogue.terms.nearby(ty, &Position::at(self.state.clone())),
        };
        values.extend(attribute.optional.then_some(Value::Null));
        values.retain(is_other);
        self.state.set(object, id, self.random.choice(values)?);
        Some(())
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
            // Where an object can have only one link, the new one takes the place of the old.
            for &(role, end) in ends.iter().filter(|(role, _)| roles[1 - role].upper == Some(1)) {
                let old = self
                    .state
                    .links_at(end)
                    .find(|link| link.association == association && link.ends[role] == end)
                    .cloned();
                old.inspect(|link| self.unlink(link));
            }
        }
        let are_members = ends.iter().all(|&(role, end)| self.state.is_in(end, roles[role].class));
        are_members.then(|| self.link(association, &ends))?
    }

    fn drop_link(&mut self, object: ObjectId, association: AssociationId) -> Option<()> {
        let links: Vec<_> =
            self.state.links_at(object).filter(|link| link.association == association).cloned().collect();
        let link = self.random.choice(links)?;
        self.unlink(&link);
        Some(())
    }
}
