//! Accept-event actions with no incoming edge, which keep listening after they have accepted an event.
//!
//! To keep the net bounded, events that come too early wait outside the activity, like unread messages. The
//! action accepts the next one when the tokens of the last are gone. If those tokens meet others at a join,
//! it also waits until the others are there. A query could observe that events never overlap, so this is
//! recorded as a narrowing.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Access, Affects, Condition, Narrowing, Net, PlaceId, TransitionId, Unmodelled};

use super::Builder;
use super::body::Site;
use crate::net::Stop;

pub struct Listener {
    /// Marked until the first event is accepted.
    pub first: PlaceId,
    /// Marked from then on.
    pub again: PlaceId,
    pub steps: Vec<TransitionId>,
    pub region: Option<usize>,
}

/// Where the tokens of one event can get with no other token's help.
#[derive(Default)]
struct Path {
    places: Vec<PlaceId>,
    steps: Vec<TransitionId>,
    /// The steps that need other tokens too.
    joins: Vec<TransitionId>,
}

impl Path {
    fn of(net: &Net, consumers: &AHashMap<PlaceId, Vec<TransitionId>>, first: &[TransitionId]) -> Self {
        let mut path = Self { steps: first.to_vec(), ..Self::default() };
        let (mut seen, mut inputs_reached, mut done) = (AHashSet::new(), AHashMap::<_, usize>::new(), 0);
        while let Some(&step) = path.steps.get(done) {
            done += 1;
            for &(place, _) in net.transitions[step].produce.iter().filter(|arc| seen.insert(arc.0)) {
                path.places.push(place);
                for &next in consumers.get(&place).into_iter().flatten() {
                    let reached = inputs_reached.entry(next).or_default();
                    *reached += 1;
                    path.steps.extend((*reached == net.transitions[next].consume.len()).then_some(next));
                }
            }
        }
        let waiting =
            inputs_reached.into_iter().filter(|&(id, count)| count < net.transitions[id].consume.len());
        path.joins = waiting.map(|(id, _)| id).collect();
        path.joins.sort_unstable();
        path.places.sort_unstable();
        path
    }

    /// When the next event may be accepted.
    fn is_ready(&self, net: &Net) -> Condition {
        let flowing = self.places.iter().copied().filter(|&place| net.places[place].must_be_safe);
        let is_clear = Condition::Empty(flowing.collect());
        if self.joins.is_empty() {
            return is_clear;
        }
        let has_others = |&join: &TransitionId| {
            let others =
                net.transitions[join].consume.iter().filter(|arc| self.places.binary_search(&arc.0).is_err());
            Condition::All(others.map(|&(place, weight)| Condition::AtLeast(place, weight)).collect())
        };
        is_clear.and(Condition::Any(self.joins.iter().map(has_others).collect()))
    }
}

impl Site<'_> {
    /// Adds the steps by which each listener accepts again. The activity's steps begin at `first`.
    pub(super) fn listen_again(&mut self, builder: &mut Builder, first: TransitionId) -> Result<(), Stop> {
        if self.listeners.is_empty() {
            return Ok(());
        }
        let mut consumers = AHashMap::<_, Vec<_>>::new();
        for (id, step) in builder.subject.net.transitions.iter().enumerate().skip(first) {
            step.consume.iter().for_each(|arc| consumers.entry(arc.0).or_default().push(id));
        }
        let mut interrupted = AHashMap::<_, Vec<_>>::new();
        self.interruptions
            .iter()
            .for_each(|&(step, region)| interrupted.entry(step).or_default().push(region));
        for mut listener in std::mem::take(&mut self.listeners) {
            let regions = |step: &TransitionId| interrupted.get(step).into_iter().flatten().copied();
            // A step that interrupts the listener's own region ends its listening.
            listener.steps.retain(|step| regions(step).all(|region| Some(region) != listener.region));
            let path = Path::of(&builder.subject.net, &consumers, &listener.steps);
            builder.grow(path.places.len() + path.steps.len() + path.joins.len())?;
            let is_ready = path.is_ready(&builder.subject.net);
            builder.allow_overlap(&path.steps);
            for step in &listener.steps {
                let mut repeated = builder.subject.net.transitions[*step].clone();
                repeated.consume.retain(|arc| arc.0 != listener.first);
                let repeated = repeated.consumes([listener.again]).produces([listener.again]);
                let repeated = builder.add(repeated.when(is_ready.clone()))?;
                builder.patient.push(repeated);
                self.interruptions.extend(regions(step).map(|region| (repeated, region)));
                builder.amend(*step, |step| step.produces([listener.again]));
            }
        }
        Ok(())
    }
}

impl Builder {
    /// Records that overlapping events could interleave in these steps, the first of which accepts an event.
    /// That can change the check `initialised` only if one of the steps clears a variable.
    fn allow_overlap(&mut self, steps: &[TransitionId]) {
        let subject = &mut self.subject;
        let mut elements = Vec::new();
        for step in steps.iter().map(|&id| &subject.net.transitions[id]) {
            elements.extend(step.element);
            let clears = step.accesses.iter().any(|access| matches!(access, Access::Forget(_)));
            if let Some(element) = step.element.filter(|_| clears).map(|element| &subject.diagram[element]) {
                let what =
                    format!("the clearing of a variable by {} for overlapping events", element.phrase());
                subject.unmodelled.push(Unmodelled { span: element.span, what, affects: Affects::Data });
            }
        }
        if let Some(&listener) = elements.first() {
            let what = format!("overlapping events at {}", subject.diagram[listener].phrase());
            subject.net.narrowings.push(Narrowing::for_queries(what, elements));
        }
    }
}
