//! A workflow's net with plain arcs only, which is all that every Petri-net tool reads.
//!
//! A place that is tested for emptiness or reset gets a complement, which is exact once it is proved
//! never to hold two tokens. A guard becomes one transition for each way to meet it. A reset becomes a
//! chain of steps that hold the `running` token, which every transition needs and a halt keeps.

use std::collections::BTreeMap;

use bauml_lang::workflow::{Arc, Condition, Net, Place, PlaceId, Transition};

use super::names::title;
use crate::net::{Options, Subject, places_in, size_of_step, stay_safe};
use crate::report::reasons;

const MOST_CASES: usize = 4096;
/// Transitions and arcs together.
const LARGEST: usize = 4_000_000;
/// What the steps that empty one place count towards that.
const RESET_SIZE: usize = 12;

/// One way to meet a guard: the fewest tokens on some places, where 0 says that the place is empty.
type Case = BTreeMap<PlaceId, u32>;

pub struct Plain {
    /// The subject's places come first. Its `proper_end` is all that is kept of the ends.
    pub net: Net,
    pub place_titles: Vec<String>,
    /// Markings that are a proper end, with at most one sink marked unless the end spells out more.
    pub final_markings: Vec<Vec<Arc>>,
    pub(super) complements: BTreeMap<PlaceId, PlaceId>,
}

impl Plain {
    pub fn of(subject: &Subject, options: &Options) -> Result<Self, String> {
        Self::of_net(subject, with_a_sink(subject.net.clone()), options)
    }

    /// `source` is the subject's net, perhaps with more places and transitions.
    pub(super) fn of_net(subject: &Subject, source: Net, options: &Options) -> Result<Self, String> {
        super::require_exact(subject, false)?;
        let place_titles = source
            .places
            .iter()
            .map(|place| if place.halts { "end".to_owned() } else { title(&subject.diagram, place.element) });
        let net =
            Net { places: source.places.clone(), proper_end: source.proper_end.clone(), ..Net::default() };
        let mut plain = Self {
            net,
            place_titles: place_titles.collect(),
            final_markings: Vec::new(),
            complements: BTreeMap::new(),
        };

        let (mut tested, mut size) = (Vec::new(), 0);
        let guards = source.transitions.iter().map(|step| {
            let cases = cases(&source, &step.guard, true, &mut tested)?;
            size += cases.len() * size_of_step(&source, step) + RESET_SIZE * step.reset.len();
            (size <= LARGEST).then_some(cases)
        });
        let guards =
            guards.collect::<Option<Vec<_>>>().ok_or("the net would be too large with plain arcs")?;
        tested.extend(source.transitions.iter().flat_map(|step| &step.reset));
        tested.sort_unstable();
        tested.dedup();
        let is_safe =
            if tested.is_empty() { Ok(true) } else { stay_safe(&source, &tested, &options.budget()) };
        if !is_safe.map_err(|stop| {
            format!(
                "it is not known whether plain arcs can say `{}`: {}",
                subject.name,
                reasons::of_workflow(&stop.into())
            )
        })? {
            return Err(format!(
                "`{}` tests or empties a place that may hold several tokens, which plain arcs cannot say",
                subject.name
            ));
        }
        for place in tested {
            let complement =
                plain.place(format!("no {}", plain.place_titles[place]), 1 - source.places[place].initial);
            plain.complements.insert(place, complement);
        }
        let resets = source.transitions.iter().any(|step| !step.reset.is_empty());
        let running = (resets || halting_matters(&source)).then(|| plain.place("running".to_owned(), 1));
        let first_pause = plain.net.places.len();
        for (step, cases) in source.transitions.iter().zip(guards) {
            plain.add(step, &cases, running);
        }
        let halts: Vec<_> = (0..source.places.len()).filter(|&place| source.places[place].halts).collect();
        let once = halts.iter().map(|&halt| !Condition::AtLeast(halt, 2));
        let pauses = (first_pause < plain.net.places.len())
            .then(|| Condition::Empty((first_pause..plain.net.places.len()).collect()));
        plain.net.proper_end = once.chain(pauses).fold(source.proper_end.clone(), Condition::and);
        plain.find_final_markings(&source, running);
        Ok(plain)
    }

    pub(super) fn place(&mut self, title: String, initial: u32) -> PlaceId {
        self.place_titles.push(title);
        self.net.add_place(Place::flag().marked(initial))
    }

    fn add(&mut self, step: &Transition, cases: &[Case], running: Option<PlaceId>) {
        let halts = step.produce.iter().any(|arc| self.net.places[arc.0].halts);
        let mut outputs = step.produce.clone();
        outputs.extend(running.filter(|_| !halts).map(|running| (running, 1)));
        if !step.reset.is_empty() {
            let mut pause = self.place("clearing".to_owned(), 0);
            let first = pause;
            for &place in &step.reset {
                let next = self.place("clearing".to_owned(), 0);
                let passing = Transition::default().consumes([pause]).produces([next]);
                self.push(passing.clone().consumes([place]), &Case::new());
                self.push(passing, &[(place, 0)].into());
                pause = next;
            }
            let produce = std::mem::replace(&mut outputs, vec![(first, 1)]);
            self.push(Transition { produce, ..Transition::default() }.consumes([pause]), &Case::new());
        }
        for case in cases {
            let firing = Transition {
                element: step.element,
                executes: step.executes,
                consume: step.consume.clone(),
                produce: outputs.clone(),
                ..Transition::default()
            };
            self.push(firing.consumes(running), case);
        }
    }

    /// Adds the arcs that test `case`, and those that keep the complements.
    fn push(&mut self, mut step: Transition, case: &Case) {
        let mut arcs: BTreeMap<PlaceId, [u32; 2]> = BTreeMap::new();
        for (side, list) in [&step.consume, &step.produce].into_iter().enumerate() {
            list.iter().for_each(|&(place, weight)| arcs.entry(place).or_default()[side] += weight);
        }
        for (place, [taken, put]) in arcs.clone() {
            if let Some(&complement) = self.complements.get(&place) {
                arcs.insert(complement, [put.saturating_sub(taken), taken.saturating_sub(put)]);
            }
        }
        for (&place, &tokens) in case {
            let read = if tokens == 0 { self.complements[&place] } else { place };
            let [taken, put] = arcs.entry(read).or_default();
            let more = tokens.max(1).saturating_sub(*taken);
            (*taken, *put) = (*taken + more, *put + more);
        }
        [step.consume, step.produce] = [0, 1].map(|side| {
            arcs.iter().map(|(&place, arc)| (place, arc[side])).filter(|arc| arc.1 > 0).collect()
        });
        self.net.add_transition(step);
    }

    fn find_final_markings(&mut self, source: &Net, running: Option<PlaceId>) {
        const MOST: usize = 64;
        let mut candidates: Vec<Vec<Arc>> =
            source.sinks().into_iter().take(MOST).map(|sink| vec![(sink, 1)]).collect();
        candidates.extend(source.transitions.iter().any(|step| step.produce.is_empty()).then(Vec::new));
        candidates.extend(
            spelt_out(&source.proper_end).into_iter().filter(|marking| !marking.is_empty()).take(MOST),
        );
        candidates.sort_unstable();
        candidates.dedup();
        for mut arcs in candidates {
            let mut marking = vec![0; source.places.len()];
            arcs.iter().for_each(|&(place, tokens)| marking[place] = tokens);
            if source.holds(&source.proper_end, &marking) {
                let halted = arcs.iter().any(|arc| source.places[arc.0].halts);
                let empty = self
                    .complements
                    .iter()
                    .filter(|(place, _)| marking[**place] == 0)
                    .map(|(_, &complement)| complement);
                arcs.extend(empty.chain(running.filter(|_| !halted)).map(|place| (place, 1)));
                self.final_markings.push(arcs);
            }
        }
    }
}

pub(super) fn has_one_token(net: &Net) -> bool {
    let is_single = |arcs: &[Arc]| arcs.iter().map(|arc| u64::from(arc.1)).sum::<u64>() <= 1;
    net.places.iter().map(|place| u64::from(place.initial)).sum::<u64>() == 1
        && net.transitions.iter().all(|step| !step.consume.is_empty() && is_single(&step.produce))
}

/// Where there is only ever one token, its end can be a sink, as a workflow net has.
pub(super) fn with_a_sink(mut net: Net) -> Net {
    if has_one_token(&net)
        && net.proper_end == Condition::Drained
        && net.transitions.iter().any(|step| step.produce.is_empty())
    {
        let sink =
            net.places.iter().position(|place| place.halts).unwrap_or_else(|| net.add_place(Place::halt()));
        net.transitions
            .iter_mut()
            .filter(|step| step.produce.is_empty())
            .for_each(|step| step.produce.push((sink, 1)));
    }
    net
}

/// A halt can be a plain sink if a token that it leaves behind could never go away.
fn halting_matters(net: &Net) -> bool {
    let halts = |step: &Transition| step.produce.iter().any(|arc| net.places[arc.0].halts);
    let keeps_a_token = |step: &Transition| step.produce.iter().any(|arc| net.places[arc.0].must_drain);
    let (halting, others): (Vec<_>, Vec<_>) = net.transitions.iter().partition(|step| halts(step));
    let is_sink = net.proper_end == Condition::Drained
        && net.places.iter().filter(|place| !place.must_drain).count() == 1
        && others.into_iter().all(keeps_a_token);
    !halting.is_empty() && !is_sink
}

/// For each alternative of a condition, the tokens that it asks for.
fn spelt_out(condition: &Condition) -> Vec<Vec<Arc>> {
    match condition {
        Condition::AtLeast(place, tokens) => vec![vec![(*place, *tokens)]],
        Condition::Any(parts) => parts.iter().flat_map(spelt_out).collect(),
        Condition::All(parts) => {
            parts.iter().map(spelt_out).fold(vec![Vec::new()], |mut all, part| match &part[..] {
                [only] => {
                    all.iter_mut().for_each(|marking| marking.extend(only));
                    all
                }
                _ => all
                    .iter()
                    .flat_map(|marking| part.iter().map(move |more| [&marking[..], more].concat()))
                    .take(MOST_CASES)
                    .collect(),
            })
        }
        _ => vec![Vec::new()],
    }
}

/// The ways for a condition to have the truth `value`, provided that the places in `tested` are safe.
fn cases(net: &Net, condition: &Condition, value: bool, tested: &mut Vec<PlaceId>) -> Option<Vec<Case>> {
    let (parts, all): (Vec<Vec<Case>>, bool) = match condition {
        Condition::AtLeast(_, 0) => (Vec::new(), value),
        Condition::AtLeast(place, tokens) if value => return Some(vec![[(*place, *tokens)].into()]),
        Condition::AtLeast(place, tokens) => {
            tested.push(*place);
            return Some(vec![(*tokens == 1).then_some((*place, 0)).into_iter().collect()]);
        }
        Condition::Not(inner) => return cases(net, inner, !value, tested),
        Condition::Empty(_) | Condition::Drained => {
            let places = places_in(net, condition).into_iter();
            (
                places
                    .map(|place| cases(net, &Condition::marked(place), !value, tested))
                    .collect::<Option<_>>()?,
                value,
            )
        }
        Condition::All(parts) | Condition::Any(parts) => {
            let all = matches!(condition, Condition::All(_)) == value;
            (parts.iter().map(|part| cases(net, part, value, tested)).collect::<Option<_>>()?, all)
        }
    };
    if !all {
        return Some(parts.concat());
    }
    let both = |mut one: Case, other: &Case| {
        for (&place, &tokens) in other {
            let known = one.entry(place).or_insert(tokens);
            *known = ((*known == 0) == (tokens == 0)).then_some(tokens.max(*known))?;
        }
        Some(one)
    };
    parts.iter().try_fold(vec![Case::new()], |so_far, part| match &part[..] {
        [only] => Some(so_far.into_iter().filter_map(|one| both(one, only)).collect()),
        _ if so_far.len() * part.len() > MOST_CASES => None,
        _ => Some(
            so_far.iter().flat_map(|one| part.iter().filter_map(|other| both(one.clone(), other))).collect(),
        ),
    })
}
