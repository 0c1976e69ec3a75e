//! What is worked out once about a class diagram, for all the drafts.

use bauml_lang::model::{AssociationId, ClassId, ConstraintId, Model, Spoils};

use super::inclusions::Inclusions;
use crate::interpret::State;
use crate::runtime::ambient;
use crate::runtime::cost::price;
use crate::verify::simulation::Terms;

/// How many links deep the weight of a class looks.
const WEIGHED_LINKS: usize = 3;
/// The weight of a class on whose objects no witness can be trusted, since a rule about it is not modelled.
const UNTRUSTED: u64 = 1_000;

pub struct Catalogue<'m> {
    pub model: &'m Model,
    pub terms: Terms<'m>,
    pub inclusions: Inclusions,
    /// By class, itself and all that it inherits from.
    pub ancestors: Vec<Vec<ClassId>>,
    /// By class, itself and its subclasses as far as they can have instances of their own, lightest first.
    pub concrete: Vec<Vec<ClassId>>,
    /// By association, whether an initial state may have links of it.
    pub is_linkable: Vec<bool>,
    /// By class, the binary associations in which its objects need links, with their own role.
    pub demands: Vec<Vec<(AssociationId, usize)>>,
    /// By class, the constraints that have it as their context.
    pub constraints: Vec<Vec<ConstraintId>>,
    /// By class, about how many rules and other objects one of its objects brings with it.
    pub weights: Vec<u64>,
}

impl<'m> Catalogue<'m> {
    pub fn of(model: &'m Model) -> Self {
        let mut demands = vec![Vec::new(); model.classes.len()];
        for id in model.association_ids().filter(|&id| model[id].roles.len() == 2) {
            let roles = &model[id].roles;
            (0..2)
                .filter(|&own| roles[1 - own].lower > 0)
                .for_each(|own| demands[roles[own].class.0].push((id, own)));
        }
        let mut constraints = vec![Vec::new(); model.classes.len()];
        for id in model.constraint_ids() {
            model[id].context.into_iter().for_each(|(class, _)| constraints[class.0].push(id));
        }
        let is_concrete = |class: &ClassId| !model[*class].is_abstract && !model[*class].starts_empty;
        let below = |class| model.descendants(class).into_iter().filter(is_concrete).collect();
        let mut catalogue = Catalogue {
            model,
            terms: Terms::of(model),
            inclusions: Inclusions::of(model),
            ancestors: model.class_ids().map(|id| model.ancestors(id)).collect(),
            concrete: model.class_ids().map(below).collect(),
            is_linkable: model.associations.iter().map(|association| !association.starts_empty).collect(),
            demands,
            constraints,
            weights: Vec::new(),
        };
        catalogue.weigh();
        catalogue
    }

    pub fn inherits(&self, class: ClassId, ancestor: ClassId) -> bool {
        self.ancestors[class.0].contains(&ancestor)
    }

    /// Its number of objects, where one that a witness should not have counts for many.
    pub fn weight_of(&self, state: &State) -> u64 {
        let untrusted = untrusted(self.model).filter(|&class| state.members(class).next().is_some());
        state.objects().len() as u64 + UNTRUSTED * untrusted.count() as u64
    }

    /// Keeps the drafts from using classes that are proved to be empty.
    pub fn rule_out(&mut self, empty: &[ClassId]) {
        let is_possible = |all: &Vec<ClassId>| !all.iter().any(|class| empty.contains(class));
        let possible: Vec<_> = self.ancestors.iter().map(is_possible).collect();
        self.concrete.iter_mut().for_each(|classes| classes.retain(|class| possible[class.0]));
        self.weigh();
    }

    fn weigh(&mut self) {
        let Catalogue { model, ancestors, concrete, demands, .. } = self;
        let mut own: Vec<_> = self.constraints.iter().map(|rules| 1 + rules.len() as u64).collect();
        untrusted(model).for_each(|class| own[class.0] += UNTRUSTED);
        let mut weights = vec![0u64; own.len()];
        for _ in 0..WEIGHED_LINKS {
            let partner = |&(id, role): &(AssociationId, usize)| {
                let far = &model[id].roles[1 - role];
                let lightest = concrete[far.class.0].iter().map(|class| weights[class.0]).min();
                lightest.unwrap_or(u64::MAX).saturating_mul(far.lower)
            };
            let of_class =
                |class: ClassId| demands[class.0].iter().map(partner).fold(own[class.0], u64::saturating_add);
            let brought: Vec<u64> = model.class_ids().map(of_class).collect();
            weights = ancestors
                .iter()
                .map(|all| all.iter().map(|class| brought[class.0]).fold(0, u64::saturating_add))
                .collect();
        }
        concrete.iter_mut().for_each(|classes| classes.sort_by_key(|class| weights[class.0]));
        ambient::count(price::VALUE * concrete.iter().map(|classes| classes.len() as u64).sum::<u64>());
        self.weights = weights;
    }
}

fn untrusted(model: &Model) -> impl Iterator<Item = ClassId> {
    model
        .unmodelled
        .iter()
        .filter(|element| element.spoils != Spoils::Proofs)
        .filter_map(|element| element.class)
}
