//! A Petri net whose places and transitions remember their source elements.
//!
//! # How a notation maps onto it
//!
//! | To say | Use |
//! | --- | --- |
//! | a token on a flow, or a running activity | [`Place::control`] |
//! | a message or stored object: any number, may be left over | [`Place::store`] |
//! | a flag, counter, link status or lock | [`Place::flag`] |
//! | everything stops now (terminate, `exit`, an uncaught fault) | produce a token on a [`Place::halt`] |
//! | a read arc | a guard of [`Condition::marked`] |
//! | an inhibitor arc; "the subprocess has no token left" | a guard of [`Condition::Empty`] |
//! | an inclusive join, a join condition | a guard built with `All`, `Any` and `Not` |
//! | cancelling a region; emptying an optional pin | [`Transition::resets`] |
//! | `a` has priority over `b` | give `b` the guard `!a.enabling()` |
//! | a proper end | [`Net::proper_end`], usually `Any([Drained, marked(terminated)])` |
//! | an improper end | [`Net::improper_ends`], such as `AtLeast(reached_end, 2)` |
//! | a condition on data, or an assignment | [`Transition::updates`], from a [`Lowering`](super::Lowering) |
//! | a behaviour that is left out, such as a second instance | a [`Narrowing`] |
//!
//! The verifier shrinks and searches plain arcs best, so use guards and resets only where they
//! are needed. It treats the places of one `Empty` or one `resets` list as a region, and still
//! shrinks the inside of a region: one long list is much better than many short ones.
//!
//! Keep the net finite where the notation allows, for example by not counting past two. In an
//! unbounded net failures are still found, but `completes` may be unknown.

use super::{Access, ElementId, Slot, Updates};

/// Position in [`Net::places`].
pub type PlaceId = usize;
/// Position in [`Net::transitions`].
pub type TransitionId = usize;

/// A Petri net with weighted arcs, reset arcs and guards on markings.
#[derive(Clone, Debug, Default)]
pub struct Net {
    /// Its places, each with its initial tokens.
    pub places: Vec<Place>,
    /// Its transitions, each with its arcs.
    pub transitions: Vec<Transition>,
    /// `completes` passes if such a marking stays reachable, and `finished` is true in it.
    pub proper_end: Condition,
    /// `proper` fails if one of these is reachable.
    pub improper_ends: Vec<ImproperEnd>,
    /// Where the net does less than its source.
    pub narrowings: Vec<Narrowing>,
    /// The values that its steps depend on.
    pub slots: Vec<Slot>,
    /// The gaps in conditions that only an unexpected value falls into, such as null. Each is written as the step that
    /// would take the token. It never fires, and a state that it would stop is left out of the checks.
    pub excuses: Vec<Transition>,
    /// Elements that the reader has given no step, each with a clause that says why.
    pub closed: Vec<(ElementId, String)>,
}

/// A place where the net does less than its source, such as making a second instance wait for the first.
///
/// Every run of the net is still a run of the source, so a verdict that a run shows stands. A verdict that
/// there is no such run is unknown if the condition can hold. So is a deadlock in which it holds.
#[derive(Clone, Debug)]
pub struct Narrowing {
    /// The markings in which the source could do what the net does not.
    pub condition: Condition,
    /// What is left out, as a noun phrase: "several instances of `Review` at once".
    pub what: String,
    /// The checks that could miss something because of it.
    pub loss: Loss,
}

/// What a [`Narrowing`] can hide, as far as the reader knows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Loss {
    /// Only the order or number of these elements' steps. That matters to queries on them, on what they hold
    /// or touch, or on the next step, and to no generated check.
    Steps(Vec<ElementId>),
    /// Ways to get stuck, or to continue. That matters to `completes` and to all queries.
    Completion,
    /// Any behaviour, which matters to every check.
    Anything,
}

impl Narrowing {
    /// A narrowing that may apply in any marking, and that only queries on these elements can observe.
    pub fn for_queries(what: String, elements: Vec<ElementId>) -> Self {
        Self { condition: Condition::TRUE, what, loss: Loss::Steps(elements) }
    }
}

/// Markings that fail the check `proper`.
#[derive(Clone, Debug)]
pub struct ImproperEnd {
    /// The markings in question.
    pub condition: Condition,
    /// What went wrong, as a clause in the diagram's words: "the end event `Done` is reached twice".
    pub message: String,
    /// Where the report points. With `None`, at the last step of the run.
    pub element: Option<ElementId>,
}

/// A place, and what its tokens mean to the checks.
#[derive(Clone, Debug)]
pub struct Place {
    /// Where its tokens are drawn and said to wait. Tokens on a place with none are never shown.
    pub element: Option<ElementId>,
    /// How many tokens it starts with.
    pub initial: u32,
    /// Whether two tokens here fail `safe`.
    pub must_be_safe: bool,
    /// Whether a token here is left over, and so makes [`Condition::Drained`] false.
    pub must_drain: bool,
    /// Whether its tokens carry the colour of a fault.
    pub carries_faults: bool,
    /// While it is marked, no transition is enabled.
    pub halts: bool,
}

impl Place {
    /// A place for control tokens: two at once fail `safe`, and one that stays is left over.
    pub fn control(element: ElementId) -> Self {
        Self { must_be_safe: true, must_drain: true, ..Self::store(element) }
    }

    /// A place for messages or objects, which may pile up and be left over.
    pub fn store(element: ElementId) -> Self {
        Self { element: Some(element), carries_faults: true, ..Self::flag() }
    }

    /// A place for bookkeeping, whose tokens are never shown, and may pile up and be left over.
    pub fn flag() -> Self {
        Self {
            element: None,
            initial: 0,
            must_be_safe: false,
            must_drain: false,
            carries_faults: false,
            halts: false,
        }
    }

    /// A flag that stops the whole net once it is marked.
    pub fn halt() -> Self {
        Self { halts: true, ..Self::flag() }
    }

    /// Where the token stays, and the whole net stops, when no flow leaves an element.
    pub fn gap(element: ElementId) -> Self {
        Self { halts: true, must_be_safe: false, ..Self::control(element) }
    }

    /// The same place, with this many tokens at the start.
    #[must_use]
    pub fn marked(self, initial: u32) -> Self {
        Self { initial, ..self }
    }
}

/// A place and a weight. A place may be listed twice; the weights add up.
pub type Arc = (PlaceId, u32);

/// It is enabled when `guard` holds and `consume` can be taken. Firing takes those tokens, then
/// empties `reset`, then adds `produce`. Each firing is one step of a temporal formula.
#[derive(Clone, Debug, Default)]
pub struct Transition {
    /// The element that a trace shows for it. With `None` it is bookkeeping, and is left out.
    pub element: Option<ElementId>,
    /// Whether this is its element executing, for `runs`, `fired` and `enabled`. Of an element that
    /// starts and ends in separate transitions, only one kind should execute.
    pub executes: bool,
    /// The flow, pinset or handler that this transition picks among its element's alternatives.
    pub choice: Option<ElementId>,
    /// The tokens that it takes.
    pub consume: Vec<Arc>,
    /// The tokens that it adds.
    pub produce: Vec<Arc>,
    /// The places that it empties.
    pub reset: Vec<PlaceId>,
    /// What must hold of the marking for it to fire.
    pub guard: Condition,
    /// What it does to variables, in order.
    pub accesses: Vec<Access>,
    /// Whether what it reads steers control, so that a faulty value makes its tokens faulty.
    pub decides: bool,
    /// What it needs of the values, and what it does to them.
    pub updates: Updates,
    /// Whether it stands for no flow leaving its element, and marks a [`Place::gap`].
    pub is_gap: bool,
}

impl Transition {
    /// The step in which `element` executes.
    pub fn executing(element: ElementId) -> Self {
        Self { executes: true, ..Self::of(element) }
    }

    /// Any other step of `element`.
    pub fn of(element: ElementId) -> Self {
        Self { element: Some(element), ..Self::default() }
    }

    /// Also takes one token from each of these places.
    #[must_use]
    pub fn consumes(mut self, places: impl IntoIterator<Item = PlaceId>) -> Self {
        self.consume.extend(places.into_iter().map(|place| (place, 1)));
        self
    }

    /// Also adds one token to each of these places.
    #[must_use]
    pub fn produces(mut self, places: impl IntoIterator<Item = PlaceId>) -> Self {
        self.produce.extend(places.into_iter().map(|place| (place, 1)));
        self
    }

    /// Also empties these places.
    #[must_use]
    pub fn resets(mut self, places: impl IntoIterator<Item = PlaceId>) -> Self {
        self.reset.extend(places);
        self
    }

    /// Adds a conjunct to the guard.
    #[must_use]
    pub fn when(mut self, condition: Condition) -> Self {
        self.guard = self.guard.and(condition);
        self
    }

    /// Also applies these updates, after those that it has.
    #[must_use]
    pub fn updating(mut self, updates: impl IntoIterator<Item = std::sync::Arc<super::Update>>) -> Self {
        self.updates.extend(updates);
        self
    }

    /// The markings that enable it, halting aside, provided that `consume` lists no place twice.
    pub fn enabling(&self) -> Condition {
        let tokens = self.consume.iter().map(|&(place, weight)| Condition::AtLeast(place, weight));
        Condition::All(tokens.collect()).and(self.guard.clone())
    }
}

/// A statement about a marking. It is walked recursively, so a reader must bound its depth.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    /// The place has at least this many tokens.
    AtLeast(PlaceId, u32),
    /// None of these places has a token.
    Empty(Vec<PlaceId>),
    /// No place that [`Place::must_drain`] has a token.
    Drained,
    /// The condition does not hold.
    Not(Box<Condition>),
    /// All of the conditions hold.
    All(Vec<Condition>),
    /// At least one of the conditions holds.
    Any(Vec<Condition>),
}

impl Condition {
    /// Holds in every marking.
    pub const TRUE: Self = Self::All(Vec::new());
    /// Holds in no marking.
    pub const FALSE: Self = Self::Any(Vec::new());

    /// The place has a token.
    pub fn marked(place: PlaceId) -> Self {
        Self::AtLeast(place, 1)
    }

    /// The conjunction of the two conditions.
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        match self {
            _ if other == Self::TRUE => self,
            Self::All(mut parts) => {
                parts.push(other);
                Self::All(parts)
            }
            _ => Self::All(vec![self, other]),
        }
    }
}

impl Default for Condition {
    fn default() -> Self {
        Self::TRUE
    }
}

impl std::ops::Not for Condition {
    type Output = Self;
    fn not(self) -> Self {
        Self::Not(Box::new(self))
    }
}

impl Net {
    /// Adds a place, and returns its position.
    pub fn add_place(&mut self, place: Place) -> PlaceId {
        self.places.push(place);
        self.places.len() - 1
    }

    /// Adds a transition, and returns its position.
    pub fn add_transition(&mut self, transition: Transition) -> TransitionId {
        self.transitions.push(transition);
        self.transitions.len() - 1
    }

    /// The places that a transition marks and none takes from or empties.
    pub fn sinks(&self) -> Vec<PlaceId> {
        let mut sinks = self.places_with_only(|transition| (&transition.produce, &transition.consume));
        let emptied: ahash::AHashSet<_> =
            self.transitions.iter().flat_map(|transition| &transition.reset).collect();
        sinks.retain(|sink| !emptied.contains(sink));
        sinks
    }

    /// The places that a transition takes from and none marks.
    pub fn sources(&self) -> Vec<PlaceId> {
        self.places_with_only(|transition| (&transition.consume, &transition.produce))
    }

    fn places_with_only(&self, sides: fn(&Transition) -> (&Vec<Arc>, &Vec<Arc>)) -> Vec<PlaceId> {
        let mut arcs = vec![(false, false); self.places.len()];
        for (wanted, unwanted) in self.transitions.iter().map(sides) {
            wanted.iter().for_each(|&(place, _)| arcs[place].0 = true);
            unwanted.iter().for_each(|&(place, _)| arcs[place].1 = true);
        }
        (0..arcs.len()).filter(|&place| arcs[place] == (true, false)).collect()
    }

    /// Makes it a proper end that some of these places are marked, once each, and nothing else is.
    pub fn end_at_sinks(&mut self, sinks: &[PlaceId]) {
        self.places.iter_mut().for_each(|place| place.must_drain = true);
        sinks.iter().for_each(|&sink| self.places[sink].must_drain = false);
        let mut parts = vec![Condition::Drained, !Condition::Empty(sinks.to_vec())];
        parts.extend(sinks.iter().map(|&sink| !Condition::AtLeast(sink, 2)));
        self.proper_end = Condition::All(parts);
    }

    /// The condition that no halting place is marked.
    pub fn running(&self) -> Condition {
        let halts = (0..self.places.len()).filter(|&place| self.places[place].halts);
        Condition::All(halts.map(|place| !Condition::marked(place)).collect())
    }

    /// The number of tokens on each place at the start.
    pub fn initial_marking(&self) -> Vec<u32> {
        self.places.iter().map(|place| place.initial).collect()
    }

    /// Whether the condition holds in a marking, which gives the number of tokens on each place.
    pub fn holds(&self, condition: &Condition, marking: &[u32]) -> bool {
        match condition {
            Condition::AtLeast(place, tokens) => marking[*place] >= *tokens,
            Condition::Empty(places) => places.iter().all(|&place| marking[place] == 0),
            Condition::Drained => {
                self.places.iter().zip(marking).all(|(place, &tokens)| tokens == 0 || !place.must_drain)
            }
            Condition::Not(inner) => !self.holds(inner, marking),
            Condition::All(parts) => parts.iter().all(|part| self.holds(part, marking)),
            Condition::Any(parts) => parts.iter().any(|part| self.holds(part, marking)),
        }
    }
}
