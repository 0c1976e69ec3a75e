//! Splits a claim's domain into *regions*, each of which is covered by the plans that start with a few events.
//!
//! That none of several long plans works is a hard question for the solver. That the plan to deliver fails although
//! some shipment is on its way is an easy one. So each region has a *guard*, a plain condition that is learnt from
//! samples. The regions are a decision list: a state belongs to the first whose guard is true, or else to the last, which
//! has none. So they leave no state out, whatever the guards are.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{EventId, Expr};
use bauml_lang::print;

use super::case::Case;
use super::claim::Sample;
use super::facts::{Detail, Facts};
use super::ocl;
use super::plan::Plan;
use super::workshop::Workshop;
use crate::verify::induction::likely::Arithmetic;

/// Past this many guards, the samples that are left share the last region.
const MOST_GUARDS: usize = 8;

/// The [openings](Plan::opening) of the plans that count in a region.
pub type Openings = BTreeSet<Option<EventId>>;

pub struct Regions {
    /// One fewer than there are regions.
    pub guards: Vec<Expr>,
    pub openings: Vec<Openings>,
}

impl Regions {
    /// Regions in which each of the samples has a plan, if the strategy has one for it.
    pub fn learn(shop: &Workshop, case: &Case, samples: &[Sample]) -> Regions {
        let mut groups = BTreeMap::<_, Vec<Expr>>::new();
        for plan in &case.strategy.plans {
            groups.entry(plan.opening()).or_default().push(plan.formula(
                shop,
                &case.claim,
                &case.strategy.measures,
            ));
        }
        let groups: Vec<_> = groups.into_iter().map(|(opening, plans)| (opening, ocl::any(plans))).collect();
        let working = |sample| {
            groups.iter().filter(|(_, works)| shop.holds(sample, works)).map(|group| group.0).collect()
        };
        let mut left: Vec<(&Sample, Openings)> =
            samples.iter().map(|sample| (sample, working(sample))).collect();
        left.retain(|(_, working)| !working.is_empty());
        left.sort_by_cached_key(|(sample, _)| sample.state.objects().len());

        let (mut regions, mut last) = (Regions { guards: Vec::new(), openings: Vec::new() }, Openings::new());
        while let Some((sample, working)) = left.iter().find(|(_, working)| working.is_disjoint(&last)) {
            let served =
                |opening: &&Option<EventId>| left.iter().filter(|other| other.1.contains(*opening)).count();
            let Some(&opening) = working.iter().max_by_key(served) else { break };
            let may_split = regions.guards.len() < MOST_GUARDS;
            match may_split.then(|| learn_guard(shop, case, sample, opening, &left)).flatten() {
                Some(guard) => {
                    tracing::debug!(guard = print::expression(&shop.variables.added_to(shop.model), &guard));
                    let first = std::ptr::from_ref(*sample);
                    left.retain(|(other, _)| !std::ptr::eq(*other, first) && !shop.holds(other, &guard));
                    regions.guards.push(guard);
                    regions.openings.push([opening].into());
                }
                None => _ = last.insert(opening),
            }
        }
        regions.openings.push(last);
        regions
    }

    pub fn plans<'a>(&self, at: usize, case: &'a Case) -> impl Iterator<Item = &'a Plan> {
        case.strategy.plans.iter().filter(move |plan| self.openings[at].contains(&plan.opening()))
    }

    /// The condition that a state is in the region, and that none of the region's plans works there.
    pub fn gap(&self, at: usize, shop: &Workshop, case: &Case) -> Expr {
        let plans = self.plans(at, case).map(|plan| plan.formula(shop, &case.claim, &case.strategy.measures));
        let is_elsewhere = ocl::any(self.guards[..at].iter().cloned().chain(plans));
        let is_inside = [&case.claim.domain].into_iter().chain(self.guards.get(at)).cloned();
        ocl::all(is_inside.chain([ocl::is_not_true(is_elsewhere)]))
    }

    /// Lets a plan that works in the sample count in the region, and says whether there is one.
    pub fn serve(&mut self, at: usize, shop: &Workshop, case: &Case, sample: &Sample) -> bool {
        let works =
            |plan: &&Plan| shop.holds(sample, &plan.formula(shop, &case.claim, &case.strategy.measures));
        let shortest = case.strategy.plans.iter().filter(works).min_by_key(|plan| plan.moves.len());
        self.openings[at].extend(shortest.map(Plan::opening));
        shortest.is_some()
    }
}

/// A fact about the sample that others have only if the opening works in them, and as many of those as possible. `None`
/// if it works in all.
fn learn_guard(
    shop: &Workshop,
    case: &Case,
    sample: &Sample,
    opening: Option<EventId>,
    others: &[(&Sample, Openings)],
) -> Option<Expr> {
    let (served, unserved): (Vec<_>, Vec<_>) = others.iter().partition(|other| other.1.contains(&opening));
    unserved.first()?;
    let facts = Facts::of(shop, &case.claim, sample, Detail::Linked).all.into_iter();
    let literals =
        facts.map(|fact| if fact.is_true { fact.condition } else { ocl::is_not_true(fact.condition) });
    let is_own =
        |literal: &Expr| literal.free_variables().iter().all(|one| case.claim.query.variables.contains(one));
    let separates = |literal: &Expr| !unserved.iter().any(|(other, _)| shop.holds(other, literal));
    // What is said of the claim's own objects, and without numbers, is the least likely to fit by chance.
    let rank = |literal: &Expr| {
        let missed = served.iter().filter(|(other, _)| !shop.holds(other, literal)).count();
        (missed, literal.free_variables().is_empty(), Arithmetic::of(shop.model, literal))
    };
    literals.filter(is_own).filter(separates).min_by_key(rank)
}
