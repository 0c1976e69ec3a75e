//! From a finished refinement to the outcomes of its checks, in the terms of the whole model.

use bauml_lang::model::{Check, Model};
use bauml_lang::print;

use super::case::{Case, Standing};
use super::claim::Sample;
use super::evidence::{Finishing, OpenState};
use super::refine::Refinement;
use super::{ocl, runs, summary};
use crate::interpret::{Names, Run, ocl_literal, replay};
use crate::runtime::cost::Cost;
use crate::runtime::outcome::UnknownReason;
use crate::runtime::{Fault, Stop};
use crate::verify::slice::Slice;
use crate::verify::{Method, Outcome, Proof, Unknown, Verdict, Warning};

impl Refinement<'_> {
    /// `printed` is the workshop's model with all its variables.
    pub fn outcome(&self, at: usize, check: &Check, slice: &Slice, printed: &Model) -> Outcome {
        let case = &self.cases[at];
        let relied: Vec<&Case> = self.relied_on(at).into_iter().map(|at| &self.cases[at]).collect();
        let unknown = |reason: UnknownReason| {
            let timeout = self.request.limits.timeout;
            Verdict::Unknown(Box::new(Unknown { reason, coverage: case.coverage.clone(), timeout }))
        };
        let mut warning = None;
        let (verdict, finishing) = match &case.standing {
            _ if let Some(fault) = relied.iter().find_map(|case| case.purse.fault) => {
                (unknown(Stop::Fault(fault).into()), None)
            }
            Standing::Stuck(sample, stuck) => match self.witness(case, sample, slice) {
                Some(run) => (Verdict::Reachable(Box::new(run)), Some(Finishing::Stuck(*stuck.clone()))),
                None => (unknown(Stop::Fault(Fault::Replay).into()), None),
            },
            Standing::Covered if relied.iter().all(|case| matches!(case.standing, Standing::Covered)) => {
                warning = self.supply_warning(&relied);
                (
                    Verdict::Unreachable(self.proof(&relied, printed)),
                    Some(Finishing::Plans(summary::of(&self.shop, printed, &case.strategy))),
                )
            }
            Standing::Undecided(reason, sample) => (
                unknown(reason.clone()),
                sample.as_ref().map(|sample| Finishing::Open(self.open_state(sample, slice))),
            ),
            Standing::Open | Standing::Covered => (unknown(UnknownReason::Exhausted), None),
        };
        let mut cost = Cost::default();
        relied
            .iter()
            .filter(|other| std::ptr::eq(**other, case) || !other.is_asked)
            .for_each(|case| cost += case.purse.cost);
        cost.was_cut_short = matches!(verdict, Verdict::Unknown(_))
            && matches!(case.purse.check(), Err(Stop::Effort | Stop::Timeout));
        Outcome { warning, cost, finishing: finishing.map(Box::new), ..Outcome::new(check, verdict) }
    }

    /// The sample's run, replayed on the whole model.
    fn witness(&self, case: &Case, sample: &Sample, slice: &Slice) -> Option<Run> {
        // The variable of `finishes:` is not the model's.
        let bindings = if case.claim.state.is_some() { Vec::new() } else { sample.bindings.clone() };
        let run = Run { bindings, ..sample.run.clone()? };
        replay(slice.whole, &slice.widen(runs::scenario(self.shop.model, &run))).ok()
    }

    fn open_state(&self, sample: &Sample, slice: &Slice) -> OpenState {
        let model = self.shop.model;
        let names = Names::in_state(model, &sample.state);
        let bindings = sample.bindings.iter().map(|(variable, value)| {
            format!("{} = {}", model[*variable].name, ocl_literal(model, &names, value, &model[*variable].ty))
        });
        OpenState {
            state: slice.widen(sample.state.to_snapshot(model)),
            about: bindings.collect::<Vec<_>>().join(", "),
            reached_in: sample.run.as_ref().map(Run::length),
        }
    }

    fn supply_warning(&self, relied: &[&Case]) -> Option<Warning> {
        let scripts = relied.iter().flat_map(|case| &case.strategy.plans).flat_map(|plan| plan.supplies());
        let classes: std::collections::BTreeSet<_> =
            scripts.flat_map(|script| self.shop.supply.created_by(script)).collect();
        (!classes.is_empty()).then(|| {
            Warning::Supply(classes.into_iter().map(|class| self.shop.model[class].name.clone()).collect())
        })
    }

    fn proof(&self, relied: &[&Case], printed: &Model) -> Proof {
        let own = relied.first().into_iter();
        let unreached = own
            .clone()
            .flat_map(|case| case.unreached.iter().map(|cube| (&case.claim.domain, cube)))
            .map(|(domain, cube)| {
                print::expression(printed, &ocl::not(ocl::all([domain.clone(), cube.clone()])))
            });
        let lemmas = own.flat_map(|case| case.lemmas.iter().cloned()).chain(unreached);
        Proof {
            method: Method::Plans,
            because: Vec::new(),
            minimal: false,
            lemmas: Vec::from_iter(lemmas.collect::<indexmap::IndexSet<_, ahash::RandomState>>()),
            certificate: self.request.certifies.then(|| self.certificate(relied, printed)).flatten(),
        }
    }
}
