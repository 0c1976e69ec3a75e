//! Meets a wish about `source.property`: by changing the property of an object of the source, or by leading the
//! source to an object whose property is right already.

use bauml_lang::model::{AttributeId, ClassId, Expr, ExprKind, Navigation, VariableId};

use super::{Abduction, EVEN, MOSTLY, Scope, Wish};
use crate::interpret::Value;
use crate::interpret::scenario::{Link, ObjectId};

pub(super) enum Property<'a> {
    Attribute(AttributeId),
    Role(Navigation),
    /// The body of a `def` or of a `collect`, with the variable for the object.
    Body(&'a Expr, VariableId, Scope<'a>),
}

impl<'a> Abduction<'a> {
    pub(super) fn through(
        &mut self,
        source: &'a Expr,
        scope: &Scope<'a>,
        property: &Property<'a>,
        wish: Wish,
    ) -> Option<()> {
        let is_fixed =
            matches!(source.kind, ExprKind::Variable(id) if scope.lets.iter().all(|(bound, _)| *bound != id));
        if is_fixed {
            return self.change(&self.value(source, scope)?, property, wish);
        }
        if !wish.is_positive() {
            // A property of no object is null.
            if wish.item().is_null() && source.ty.element().is_none() {
                self.element(source, scope)?;
            }
            return self.at_elements(source, scope, property, wish);
        }
        let redirect = |this: &mut Self| {
            let members = this.draft.state.members(this.class_of(source, property)?).map(Value::Object);
            let fitting = members.filter(|holder| this.suits(holder, property, wish) == Some(true)).collect();
            this.one_of(fitting, |this, holder| this.want(source, scope, Wish::Has(&holder)))
        };
        let extend = |this: &mut Self| {
            let holder = this.grow(source, scope)?;
            this.change(&holder, property, wish)
        };
        let is_empty = self.items(source, scope)?.is_empty();
        self.either(if is_empty { MOSTLY + 1 } else { EVEN }, redirect, |this| {
            this.either(MOSTLY - 1, |this| this.at_elements(source, scope, property, wish), extend)
        })
    }

    /// Changes the property of one element of the source to gain an item, or of all that have it to lose it.
    pub(super) fn at_elements(
        &mut self,
        source: &'a Expr,
        scope: &Scope<'a>,
        property: &Property<'a>,
        wish: Wish,
    ) -> Option<()> {
        let holders = self.items(source, scope)?;
        if wish.is_positive() {
            return self.one_of(holders, |this, holder| this.change(&holder, property, wish));
        }
        for holder in &holders {
            if !self.suits(holder, property, wish)? {
                let remove = |this: &mut Self| this.want(source, scope, Wish::Lacks(holder));
                self.either(MOSTLY, |this| this.change(holder, property, wish), remove)?;
            }
        }
        Some(())
    }

    /// The class of the objects that could be in the source, and have the property.
    fn class_of(&self, source: &Expr, property: &Property) -> Option<ClassId> {
        let own = source.ty.element().unwrap_or(&source.ty).class();
        if let Property::Body(_, variable, _) = property {
            own.or(self.model[*variable].ty.class())
        } else {
            own
        }
    }

    fn suits(&self, holder: &Value, property: &Property, wish: Wish) -> Option<bool> {
        let state = &self.draft.state;
        match (property, holder.as_object()) {
            (Property::Body(body, variable, scope), _) => {
                self.is_met(body, &scope.with(*variable, holder.clone()), wish)
            }
            (Property::Attribute(id), Some(object)) => {
                Some(wish.is_met_by(state.attribute(object, *id), false))
            }
            (Property::Role(navigation), Some(object)) => {
                let found = state.navigate(object, *navigation);
                let has = wish.item().as_object().map_or(found.is_empty(), |item| found.contains(&item));
                Some(has == wish.is_positive())
            }
            (_, None) => Some(wish.is_met_by(&Value::Null, false)),
        }
    }

    fn change(&mut self, holder: &Value, property: &Property<'a>, wish: Wish) -> Option<()> {
        match property {
            _ if self.suits(holder, property, wish)? => Some(()),
            Property::Body(body, variable, scope) => {
                self.want(body, &scope.with(*variable, holder.clone()), wish)
            }
            Property::Attribute(id) => self.set(holder.as_object()?, *id, wish),
            Property::Role(navigation) => self.relink(holder.as_object()?, *navigation, wish),
        }
    }

    fn set(&mut self, object: ObjectId, id: AttributeId, wish: Wish) -> Option<()> {
        let (model, attribute) = (self.model, &self.model[id]);
        self.admit(object, attribute.owner)?;
        let value = match wish {
            Wish::Has(value) => value.clone(),
            Wish::Lacks(old) => {
                let mut values = self.draft.plain_values(&attribute.ty, &attribute.name);
                values.retain(|value| value != old);
                self.draft.random.choice(values)?
            }
        };
        let fits = if value.is_null() {
            attribute.optional
        } else {
            self.draft.state.admits(model, &attribute.ty, &value)
        };
        fits.then(|| self.draft.state.set(object, id, value))
    }

    fn relink(&mut self, object: ObjectId, navigation: Navigation, wish: Wish) -> Option<()> {
        let (association, partner) = (navigation.association(), wish.item().as_object());
        let roles = &self.model[association].roles;
        let own: Vec<Link> = self
            .draft
            .state
            .links_at(object)
            .filter(|link| link.association == association)
            .cloned()
            .collect();
        match (navigation, wish.is_positive(), partner) {
            (Navigation::ToEnd { from, to, .. }, true, Some(partner)) => {
                self.admit(object, roles[from].class)?;
                self.admit(partner, roles[to].class)?;
                self.draft.link(association, &[(from, object), (to, partner)])
            }
            (Navigation::FromLink { to, .. }, true, Some(partner)) => {
                self.admit(partner, roles[to].class)?;
                let link = own.into_iter().find(|link| link.object == Some(object))?;
                let mut ends: Vec<_> = link.ends.iter().copied().enumerate().collect();
                ends[to].1 = partner;
                self.draft.state.unlink(&link);
                self.draft.unchecked.extend(&link.ends);
                self.draft.add_link(association, &ends, Some(object))
            }
            (Navigation::ToEnd { from, .. } | Navigation::ToLinks { from, .. }, false, None) => {
                self.draft.link(association, &[(from, object)])
            }
            (Navigation::ToEnd { from, .. } | Navigation::ToLinks { from, .. }, true, None)
            | (Navigation::ToEnd { from, .. } | Navigation::ToLinks { from, .. }, false, Some(_)) => {
                let far_end = |link: &Link| match navigation {
                    Navigation::ToEnd { to, .. } => Some(link.ends[to]),
                    _ => link.object,
                };
                let is_spare = |link: &&Link| {
                    link.ends[from] == object && (partner.is_none() || far_end(link) == partner)
                };
                own.iter().filter(is_spare).for_each(|link| self.draft.unlink(link));
                Some(())
            }
            _ => None,
        }
    }
}
