//! Adds links to a draft and takes them out, together with those that the upper bounds and the
//! [inclusions](super::inclusions) tie to them.

use bauml_lang::model::{AssociationId, Navigation};

use super::draft::Draft;
use crate::interpret::scenario::{Link, ObjectId};
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::runtime::stack::deep;
use crate::runtime::tuning::Threshold;

/// A draft that has dropped this many links takes no new one. Two mandatory links that displace each other would
/// otherwise do so for ever.
const DROPPED_LINKS: usize = 200;

impl Draft<'_> {
    /// Adds a link, of which `ends` are given by role. The others are old objects that have room for it, or new ones.
    pub fn link(&mut self, association: AssociationId, ends: &[(usize, ObjectId)]) -> Option<()> {
        let (model, inclusions) = (self.catalogue.model, &self.catalogue.inclusions);
        if let Some(class) = model[association].class {
            return self.create_with_ends(class, ends).map(|_| ());
        }
        if !inclusions.is_union(association) {
            return self.add_link(association, ends, None);
        }
        // A union gets its links through a narrower association.
        let restated = |(source, is_flipped): (AssociationId, bool)| {
            let ends: Vec<_> =
                ends.iter().map(|&(role, end)| (role ^ usize::from(is_flipped), end)).collect();
            let fits = ends.iter().all(|&(role, end)| self.state.is_in(end, model[source].roles[role].class));
            fits.then_some((source, ends))
        };
        let options: Vec<_> = inclusions.sources(association).into_iter().filter_map(restated).collect();
        ambient::count(price::DRAFTED_FACT * options.len() as u64);
        let (source, ends) = self.random.choice(options)?;
        self.add_link(source, &ends, None)
    }

    pub fn add_link(
        &mut self,
        association: AssociationId,
        given: &[(usize, ObjectId)],
        object: Option<ObjectId>,
    ) -> Option<()> {
        let (declared, mut ends) = (&self.catalogue.model[association], given.to_vec());
        for role in (0..declared.roles.len()).filter(|role| given.iter().all(|(taken, _)| taken != role)) {
            // New partners need partners too, so a draft that is growing large makes do with the old.
            let is_new = self.strays() && self.room > Threshold::DraftObjects.get() * 3 / 4;
            let old = if is_new { None } else { self.partner(association, role, &ends) };
            // A link from an object to itself closes a cycle, which few models allow where they have a choice.
            let is_loop = |old: &ObjectId| ends.iter().any(|(_, end)| end == old);
            let is_forced = declared.roles[role].lower > 0;
            let old = old.filter(|old| is_forced || !is_loop(old) || self.random.u8(..8) == 0);
            ends.push((role, old.or_else(|| self.create(declared.roles[role].class))?));
        }
        ends.sort();
        self.insert(Link { association, ends: ends.into_iter().map(|(_, end)| end).collect(), object })
    }

    /// Where an object can have only one link, the new one takes the place of the old.
    fn insert(&mut self, link: Link) -> Option<()> {
        let declared = &self.catalogue.model[link.association];
        if self.state.has_link(&link) {
            return Some(());
        }
        ambient::count(price::DRAFTED_FACT);
        for role in
            (0..2).filter(|role| declared.roles.len() == 2 && declared.roles[1 - role].upper == Some(1))
        {
            let is_rival =
                |old: &&Link| old.association == link.association && old.ends[role] == link.ends[role];
            let rival = self.state.links_at(link.ends[role]).find(is_rival).cloned();
            rival.inspect(|rival| self.unlink(rival));
        }
        let are_members =
            declared.roles.iter().zip(&link.ends).all(|(role, &end)| self.state.is_in(end, role.class));
        if !are_members
            || !self.catalogue.is_linkable[link.association.0]
            || self.dropped.len() > DROPPED_LINKS
        {
            return None;
        }
        let wider = self.catalogue.inclusions.wider(&self.state, &link);
        self.state.link(link);
        wider.into_iter().try_for_each(|wide| deep(|| self.insert(wide)))
    }

    /// An object that could take the role in one more link with these other ends. The one with the fewest such links
    /// is taken, so that none is left short. One that is another end already comes last.
    fn partner(
        &mut self,
        association: AssociationId,
        role: usize,
        ends: &[(usize, ObjectId)],
    ) -> Option<ObjectId> {
        let roles = &self.catalogue.model[association].roles;
        let mut members: Vec<_> = self.state.members(roles[role].class).collect();
        self.random.shuffle(&mut members);
        let rank = |object: ObjectId| {
            let linked = if roles.len() == 2 { self.linked(object, association, role) } else { Vec::new() };
            let has_room =
                roles.len() > 2 || roles[1 - role].upper.is_none_or(|upper| (linked.len() as u64) < upper);
            let was_dropped = self.dropped.iter().any(|link| {
                link.association == association
                    && link.ends[role] == object
                    && ends.iter().all(|&(role, end)| link.ends[role] == end)
            });
            let rank = (linked.len(), ends.iter().any(|(_, end)| *end == object));
            (has_room && !was_dropped && ends.iter().all(|(_, end)| !linked.contains(end)))
                .then_some((rank, object))
        };
        members.into_iter().filter_map(rank).min_by_key(|(rank, _)| *rank).map(|(_, object)| object)
    }

    /// The objects at the other end of a binary association.
    pub fn linked(&self, object: ObjectId, association: AssociationId, from: usize) -> Vec<ObjectId> {
        ambient::count(price::VALUE);
        self.state.navigate(object, Navigation::ToEnd { association, from, to: 1 - from })
    }

    /// Takes the link out, with its instance, the links that call for it, and those of unions that only it called for.
    pub fn unlink(&mut self, link: &Link) {
        let inclusions = &self.catalogue.inclusions;
        if !self.state.has_link(link) {
            return;
        }
        ambient::count(price::DRAFTED_FACT);
        self.state.unlink(link);
        self.unchecked.extend(&link.ends);
        self.dropped.push(link.clone());
        deep(|| {
            link.object.into_iter().for_each(|object| self.delete(object));
            inclusions.narrower(&self.state, link).iter().for_each(|narrow| self.unlink(narrow));
            for wide in inclusions.wider(&self.state, link) {
                if inclusions.is_union(wide.association) && inclusions.narrower(&self.state, &wide).is_empty()
                {
                    self.unlink(&wide);
                }
            }
        });
    }
}
