//! What the conditions of one step say by themselves, whatever the run.
//!
//! A step that no values allow is taken out of the net, so that the engines for plain nets do not try it. That is all
//! that most gateways need: it removes the gaps that cannot occur, and the sets of flows that exclude each other.

use std::sync::Arc;

use bauml_lang::workflow::{Basis, Note, Transition, Update};

use super::Values;
use crate::net::explain::when;
use crate::net::game::{Game, normalise};
use crate::net::{Budget, Subject};
use crate::solver::sets::Set;

/// A step that is too hard to judge stays.
fn is_possible(values: &Values, updates: &[Arc<Update>]) -> bool {
    let step = Transition { updates: updates.to_vec(), ..Transition::default() };
    values.before(&step, Set::ALL).and_then(|before| values.and(before, values.domain()?)) != Ok(Set::NONE)
}

pub fn prepare(subject: &mut Subject, budget: &Budget) {
    subject.net.excuses.iter_mut().for_each(normalise);
    if subject.unbuilt.is_some() || subject.net.transitions.iter().all(|step| step.updates.is_empty()) {
        return;
    }
    let game = Game::new(&subject.net);
    let Some(values) = Values::new(&game, budget) else { return };
    let judge = |steps: &[Transition]| -> Vec<_> {
        steps.iter().map(|step| is_possible(&values, &step.updates)).collect()
    };
    let (steps, excuses) = (judge(&subject.net.transitions), judge(&subject.net.excuses));

    let possible = subject
        .net
        .transitions
        .iter()
        .zip(&steps)
        .filter(|(step, is_possible)| **is_possible && !step.is_gap);
    let stepping: ahash::AHashSet<_> = possible.filter_map(|(step, _)| step.element).collect();
    for (step, _) in subject
        .net
        .transitions
        .iter()
        .zip(&steps)
        .filter(|(step, is_possible)| !**is_possible && !step.is_gap)
    {
        let own: Vec<_> =
            step.updates.iter().filter(|update| update.basis != Basis::Precedence).cloned().collect();
        let reason = match is_possible(&values, &own) {
            true if own.iter().all(|update| !update.writes.is_empty()) => {
                "one of the conditions beside it always holds"
            }
            true => "an earlier flow is taken whenever its condition holds",
            false => "its condition never holds",
        };
        let element = step.choice.or(step.element.filter(|element| !stepping.contains(element)));
        subject.closed.extend(element.map(|element| (element, reason.to_owned())));
    }
    let mut warned = ahash::AHashSet::new();
    for (excuse, _) in subject.net.excuses.iter().zip(&excuses).filter(|(_, is_possible)| **is_possible) {
        if let Some(gateway) = excuse
            .element
            .map(|element| &subject.diagram[element])
            .filter(|gateway| warned.insert(gateway.span))
        {
            let when = when(&values.example(excuse).unwrap_or_default());
            let message = format!(
                "no flow leaves {}{when}; the checks assume that such a value never comes",
                gateway.phrase()
            );
            subject.notes.push(Note { span: gateway.span, message });
        }
    }

    let net = &mut subject.net;
    for (list, keep) in [(&mut net.transitions, steps), (&mut net.excuses, excuses)] {
        let mut keep = keep.into_iter();
        list.retain(|_| keep.next() == Some(true));
    }
    // A place that could halt the net would keep the reductions from it.
    let marked: ahash::AHashSet<_> =
        net.transitions.iter().flat_map(|step| &step.produce).map(|arc| arc.0).collect();
    for (id, place) in net.places.iter_mut().enumerate() {
        place.halts &= !place.must_drain || marked.contains(&id);
    }
}
