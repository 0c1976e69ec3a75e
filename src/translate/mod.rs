//! Encodes a model as a symbolic transition system, written as a Datalog schema with a time argument, and
//! decodes the schema's instances back to runs.
//!
//! The base facts, which the solver chooses, are the first state, the event at each time and the choices made
//! inside it. All else is derived. Whatever can stop a run is a denial that knows its place in the source, so
//! an unsatisfiable core can be told in the model's terms. The encoding follows Estañol, Sancho and
//! Teniente's, but one time step is a whole event; `docs/architecture.md` lists the other differences.
//!
//! - `ocl` turns OCL into the first-order formulas of `logic`, which flattens them into rules.
//! - `state` holds the data at each time, and says which states are valid.
//! - `transition` is the transition relation: what one event does.
//! - `frame` says what a set of events leaves as it is.
//! - `goals` has a predicate for each check.
//! - `runs` converts between base facts and concrete runs.
//! - `census` is a schema of its own, which only counts the objects of each class.

mod census;
mod frame;
mod gaps;
mod goals;
mod logic;
mod ocl;
mod reason;
mod runs;
mod state;
mod transition;

use std::collections::{BTreeMap, BTreeSet};

use ahash::AHashMap;
use bauml_lang::model::{Check, ClassId, ConstraintId, Goal, Model, QueryId};
use bauml_lang::source::{Sources, Span};
pub use census::Census;
use codespan_reporting::files::Files;
pub use gaps::Gap;
pub use goals::continuations::{StepPredicates, SupplyStep, Valuation};
pub use goals::queries::Milestone;
pub use goals::sites::{Observation, Site, View};
pub use ocl::opaque::Approximation;
pub use reason::Reason;
pub use runs::copies::add_copies;
pub use runs::encode::Start;
pub use transition::TransitionRelation;

use self::logic::rules::Rules;
use self::logic::{Definition, Prop, Var};
use self::state::fluents::Fluent;
use self::state::vocabulary::Vocabulary;
use crate::runtime::Stop;
use crate::solver::datalog::{Constant, Origin, PredicateId, Schema, Sort};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Time 0 is an initial state, and instances are runs.
    Search,
    /// Time 0 is any valid state, unless a base fact says that it is initial. This extends a known run.
    Continuation,
    /// As for `Continuation`, and each loop is cut: its second round stands for all later ones.
    Proof,
    /// As for `Proof`, but no rule is simplified by assuming a multiplicity or a type. So an explanation can
    /// test whether the proof holds without one.
    Explanation,
}

impl Purpose {
    fn cuts_loops(self) -> bool {
        matches!(self, Purpose::Proof | Purpose::Explanation)
    }
}

pub struct Translation<'m> {
    model: &'m Model,
    purpose: Purpose,
    rules: Rules,
    words: Vocabulary,
    /// By sort, the classes that have no parent.
    roots: BTreeMap<Sort, Vec<ClassId>>,
    time: Var,
    earlier: Var,
    round: (Var, Var),
    /// The base fact that time 0 is an initial state.
    initial_flag: Option<Definition>,
    pub transitions: TransitionRelation<'m>,
    changing: BTreeSet<Fluent>,
    given: BTreeMap<Fluent, Definition>,
    initial: BTreeMap<Fluent, Definition>,
    /// The content of each fluent in the model's one initial state, if it has just one.
    start: BTreeMap<Fluent, Vec<Vec<Constant>>>,
    layers: BTreeMap<Fluent, Definition>,
    histories: BTreeMap<QueryId, goals::queries::History<'m>>,
    goals: AHashMap<Goal, Vec<PredicateId>>,
    /// By sort and position, the constants for the objects that break a lemma.
    culprits: BTreeMap<(Sort, usize), Definition>,
    closures: Vec<ocl::closure::Closure>,
    /// The literals whose order as texts was stated.
    ranked: BTreeSet<String>,
    shared: Vec<(ocl::opaque::Shared, Definition)>,
    origins: indexmap::IndexSet<Reason, ahash::RandomState>,
    approximations: Vec<Approximation>,
    /// How many subexpressions of the current constraint, contract or query have been translated.
    parts: usize,
}

impl<'m> Translation<'m> {
    /// Encodes the model's states and events. `waived` is a constraint to leave out, to test whether it is
    /// redundant.
    pub fn new(model: &'m Model, purpose: Purpose, waived: Option<ConstraintId>) -> Result<Self, Stop> {
        let constraints: Vec<_> = model.constraint_ids().filter(|&id| Some(id) != waived).collect();
        Self::with_constraints(model, purpose, &constraints)
    }

    /// The same with only these of the model's constraints.
    pub fn with_constraints(
        model: &'m Model,
        purpose: Purpose,
        constraints: &[ConstraintId],
    ) -> Result<Self, Stop> {
        let mut rules = Rules::default();
        let words = Vocabulary::new(model, &mut rules);
        let (time, earlier) = Var::clock("T", Sort::TIME);
        let transitions = TransitionRelation::declare(&mut rules, &words, &time);
        let mut roots = BTreeMap::<Sort, Vec<ClassId>>::new();
        for root in model.class_ids().filter(|&class| model[class].parents.is_empty()) {
            roots.entry(words.objects(root)).or_default().push(root);
        }
        let mut translation = Translation {
            initial_flag: (purpose != Purpose::Search).then(|| rules.base("initial", &[], &[], None)),
            model,
            purpose,
            rules,
            words,
            roots,
            time,
            earlier,
            transitions,
            round: Var::clock("R", Sort::ROUND),
            changing: BTreeSet::new(),
            given: BTreeMap::new(),
            initial: BTreeMap::new(),
            start: BTreeMap::new(),
            layers: BTreeMap::new(),
            histories: BTreeMap::new(),
            goals: AHashMap::new(),
            culprits: BTreeMap::new(),
            closures: Vec::new(),
            ranked: BTreeSet::new(),
            shared: Vec::new(),
            origins: indexmap::IndexSet::default(),
            approximations: Vec::new(),
            parts: 0,
        };
        if let Some(start) = &model.start {
            translation.start = translation.tuples(&start.state);
        }
        translation.define_transitions()?;
        translation.require_validity(constraints)?;
        translation.require_initial_state()?;
        Ok(translation)
    }

    pub fn schema(&self) -> &Schema {
        &self.rules.schema
    }

    /// For each [`Origin`] of a group of denials, the part of the model that it comes from.
    pub fn reasons(&self) -> &indexmap::IndexSet<Reason, ahash::RandomState> {
        &self.origins
    }

    pub fn approximations(&self) -> &[Approximation] {
        &self.approximations
    }

    fn origin(&mut self, what: String, span: Span) -> Option<Origin> {
        self.origin_of(Reason { what, span })
    }

    fn origin_of(&mut self, reason: Reason) -> Option<Origin> {
        Some(Origin(self.origins.insert_full(reason).0))
    }

    /// Begins the translation of another part of the model: helper predicates are named after `topic`, and
    /// the count of subexpressions starts again.
    fn about(&mut self, topic: &str) {
        (self.rules.topic, self.parts) = (topic.into(), 0);
    }

    fn is_initial(&self) -> Prop {
        self.initial_flag.as_ref().map_or(true.into(), |flag| flag.holds(&[]))
    }

    /// The schema as text, with the source of each group of denials.
    pub fn to_text(&self, sources: &Sources) -> String {
        let describe = |origin: Origin| {
            let Some(Reason { what, span }) = self.origins.get_index(origin.0) else { return String::new() };
            let line = sources.line_index(span.file, span.start).map_or(0, |line| line + 1);
            format!("{what} ({}:{line})", sources.name(span.file).unwrap_or_default())
        };
        self.schema().to_text(&self.goals.values().flatten().copied().collect::<Vec<_>>(), &describe)
    }
}

/// The schema that a search solves, with a goal for each check.
pub fn datalog_text(model: &Model, checks: &[Check], sources: &Sources) -> Result<String, Stop> {
    let mut translation = Translation::new(model, Purpose::Search, None)?;
    let about_one_run = checks.iter().filter(|check| !matches!(check.goal, Goal::Halts(_)));
    about_one_run.for_each(|check| _ = translation.goal(check.goal, &check.id));
    Ok(translation.to_text(sources))
}
