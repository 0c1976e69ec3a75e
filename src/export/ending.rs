//! One place at which an exported net ends.
//!
//! Standard PNML has no final markings, so tools take the sink for the end. pm4py also merges several
//! final markings into one that no run reaches. So each proper end gets a silent step into a single sink.

use bauml_lang::workflow::{Arc, Condition, Net, Place, PlaceId, Transition};

use super::plain::{Plain, has_one_token, with_a_sink};
use crate::net::{Options, Subject};

/// The subject's net with plain arcs and at most one final marking, which is one token on a sink.
pub fn with_one_end(subject: &Subject, options: &Options) -> Result<Plain, String> {
    let source = with_a_sink(subject.net.clone());
    // The exact way needs a safe net. Without it the same runs end, but one may also take the last step too early.
    let exact = (!ends_at_one_token(&source)).then(|| Plain::of_net(subject, closed(&source), options).ok());
    let mut plain = exact.flatten().map_or_else(|| Plain::of_net(subject, source, options), Ok)?;
    let markings = std::mem::take(&mut plain.final_markings);
    let is_only_sink = |marking: &[Arc]| matches!(*marking, [(place, 1)] if plain.net.sinks() == [place]);
    if markings.is_empty() || matches!(&markings[..], [marking] if is_only_sink(marking)) {
        return Ok(Plain { final_markings: markings, ..plain });
    }
    // A step that takes no token could be taken again and again.
    let open = markings.iter().any(Vec::is_empty).then(|| plain.place("not ended".to_owned(), 1));
    let end = plain.place("end".to_owned(), 0);
    for consume in markings {
        plain
            .net
            .add_transition(Transition { consume, ..Transition::default() }.consumes(open).produces([end]));
    }
    Ok(Plain { final_markings: vec![vec![(end, 1)]], ..plain })
}

/// The places that may be marked at a proper end.
fn leftovers(net: &Net) -> Vec<PlaceId> {
    (0..net.places.len()).filter(|&place| !net.places[place].must_drain).collect()
}

/// Whether a proper end is always one token on a sink and nothing else, and to take it early does no harm.
fn ends_at_one_token(net: &Net) -> bool {
    let (sinks, leftovers) = (net.sinks(), leftovers(net));
    let always_keeps_one = net.transitions.iter().all(|step| !step.produce.is_empty());
    always_keeps_one
        && leftovers.iter().all(|place| sinks.contains(place))
        && (has_one_token(net) || leftovers.len() == 1)
}

/// The net with a last step, which waits for a proper end, clears what is left and halts.
fn closed(source: &Net) -> Net {
    let (mut net, running) = (source.clone(), source.running());
    net.transitions = net.transitions.into_iter().map(|step| step.when(running.clone())).collect();
    net.places.iter_mut().for_each(|place| place.halts = false);
    let needs_drained = match &source.proper_end {
        Condition::All(parts) => parts.contains(&Condition::Drained),
        whole => *whole == Condition::Drained,
    };
    let cleared = if needs_drained { leftovers(source) } else { (0..source.places.len()).collect() };
    let end = net.add_place(Place::halt());
    let proper_end = std::mem::replace(&mut net.proper_end, Condition::marked(end));
    net.add_transition(Transition::default().when(proper_end).resets(cleared).produces([end]));
    net
}
