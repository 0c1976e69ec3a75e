//! The test oracle: judges each answer of the system by the model.
//!
//! Where the model leaves a choice and the system does not show which it made, several states fit. The oracle
//! keeps them all, as testing of nondeterministic systems does, and an answer is wrong only if none allows it.

use std::collections::BTreeSet;

use bauml_lang::model::{Model, Slot, Tag};
use bauml_lang::source::Span;
use serde_json::Value as Json;

use super::compare::{Comparison, Difference};
use super::protocol::{self, EventAnswer, Outcome, ResetAnswer, View};
use super::tables::{Ids, id_text};
use super::ways::{Search, Way};
use crate::interpret::{Cause, Names, State, Value};
use crate::runtime::tuning::Threshold;
use crate::suite::Case;
use crate::suite::play::{Call, Ending, Plain, Stage, Trial, link_slot};

pub struct Oracle<'a> {
    stage: &'a Stage<'a>,
    initial: State,
    /// The states that the system may be in. There is always one.
    worlds: Vec<World>,
    /// The slots that may hold something else than any world says, because the system made a choice that it
    /// has not shown.
    guessed: BTreeSet<Slot>,
}

#[derive(Clone)]
struct World {
    state: State,
    ids: Ids,
    history: im::Vector<Ending>,
}

/// An answer that the model does not explain.
#[derive(Clone, Debug)]
pub struct Mismatch {
    /// The run as the model has it. The answer was to its last event, or to the reset if it has none.
    pub case: Case,
    /// The answer, against the model's way that is nearest to it.
    pub differences: Vec<Difference>,
    /// Why the model refuses the event, if the system did not, and where that rule is written.
    pub rule: Option<(String, Option<Span>)>,
    /// What the adapter said with its answer.
    pub message: Option<String>,
    /// Set if the system may be right all the same, with the reason.
    pub doubt: Option<String>,
}

/// The outer error says what is wrong with the answer as such.
pub type Judgement = Result<Option<Box<Mismatch>>, String>;

impl<'a> Oracle<'a> {
    pub fn new(stage: &'a Stage<'a>, initial: &State) -> Self {
        let names = Names::in_state(stage.model, initial);
        let ids = initial.objects().into_iter().map(|object| (object, names.of(object).into())).collect();
        let world = World { state: initial.clone(), ids, history: im::Vector::new() };
        Self { stage, initial: initial.clone(), worlds: vec![world], guessed: BTreeSet::new() }
    }

    /// A state that the system may be in.
    pub fn state(&self) -> &State {
        &self.worlds[0].state
    }

    /// The run so far, and one more event.
    pub fn case(&self, last: Option<&Trial>) -> Case {
        self.case_of(&self.worlds[0], last)
    }

    fn case_of(&self, world: &World, last: Option<&Trial>) -> Case {
        Case::of(self.initial.clone(), world.history.iter().chain(last.map(|trial| &trial.ending)).cloned())
    }

    pub fn reset_request(&self) -> Json {
        protocol::reset(self.stage.model, &self.initial, &self.worlds[0].ids)
    }

    pub fn judge_reset(&mut self, answer: &ResetAnswer, seen: &mut BTreeSet<Slot>) -> Judgement {
        let (model, ids) = (self.stage.model, &mut self.worlds[0].ids);
        let sent: Vec<_> = ids.iter().map(|(&object, name)| (id_text(name), object)).collect();
        for (name, id) in &answer.ids {
            let names = sent.iter().map(|(name, _)| name.as_str());
            let (_, object) = (sent.iter().find(|(sent, _)| sent == name))
                .ok_or_else(|| protocol::no_such("the starting data has no object", name, names))?;
            ids.insert(*object, protocol::check_id(id)?.clone());
        }
        let view = View::read(model, answer.state.as_ref(), &Default::default())?;
        seen.extend(view.shown(model));
        let comparison = Comparison::new(model, Names::in_state(model, &self.initial), &self.initial, &view);
        let differences = comparison.differences(ids, &self.initial);
        let mismatch = |differences| Mismatch {
            case: self.case(None),
            differences,
            rule: None,
            message: None,
            doubt: None,
        };
        Ok(Some(differences).filter(|differences| !differences.is_empty()).map(mismatch).map(Box::new))
    }

    /// How the model plays the call, unless it names an object that this run has not got.
    pub fn rehearse(&self, call: &Call) -> Option<Trial> {
        let is_there =
            call.arguments.iter().filter_map(Value::as_object).all(|object| self.state().exists(object));
        is_there.then(|| self.stage.play(self.state(), call, &mut Plain::default()))
    }

    pub fn event_request(&self, planned: &Trial) -> Result<Json, String> {
        protocol::event(self.stage.model, planned, &self.worlds[0].ids)
    }

    pub fn judge_event(
        &mut self,
        planned: &Trial,
        answer: &EventAnswer,
        seen: &mut BTreeSet<Slot>,
    ) -> Judgement {
        let model = self.stage.model;
        let view = View::read(model, answer.state.as_ref(), &answer.created)?;
        seen.extend(view.shown(model));
        let (mut fitting, mut nearest, mut is_partial) = (Vec::new(), None::<(_, &World, Way)>, false);
        let mut guessed = BTreeSet::new();
        for world in &self.worlds {
            let suggested = self.translated(&planned.call, world);
            let mut call = Call::new(suggested.event, suggested.arguments.clone());
            call.inputs.extend(suggested.inputs.clone().into_iter().filter(|(input, _)| input.is_identity()));
            protocol::apply_choices(model, &answer.choices, &world.state, &world.ids, &mut call)?;
            let search = Search { stage: self.stage, state: &world.state, ids: &world.ids, view: &view };
            let ways = search.ways(call, &suggested);
            is_partial |= ways.is_partial && answer.outcome == Outcome::Committed;
            let allowed = allowed(&ways.all, planned, answer);
            let mut kept: Vec<Way> = Vec::new();
            for (way, is_allowed) in ways.all.into_iter().zip(allowed) {
                if !(is_allowed && way.differences.is_empty()) {
                    let rank = (!is_allowed, way.trial.step().is_none(), way.differences.len());
                    if nearest.as_ref().is_none_or(|(best, ..)| rank < *best) {
                        nearest = Some((rank, world, way));
                    }
                } else if let Some(twin) = kept
                    .iter()
                    .find(|twin| twin.trail == way.trail && twin.trial.call.moves == way.trial.call.moves)
                {
                    guessed.extend(unlike(model, twin.trial.after(), way.trial.after()));
                } else {
                    kept.push(way);
                }
            }
            // The suggested way comes first, since the rest of the scenario builds on it.
            kept.sort_by_key(|way| way.trial.after() != planned.after());
            fitting.extend(kept.into_iter().flat_map(|way| world.successors(way)));
        }
        let footprint = self.stage.footprint(planned.call.event);
        let reads_a_guess = footprint.reads.intersection(&self.guessed).next().copied();
        if let (true, Some((_, world, way))) = (fitting.is_empty(), nearest) {
            let shown_guess =
                way.differences.iter().map(|one| one.slot.filter(|slot| self.guessed.contains(slot)));
            let shown_guess =
                shown_guess.collect::<Option<Vec<_>>>().and_then(|slots| slots.first().copied());
            let doubt = match reads_a_guess.or(shown_guess) {
                Some(slot) => Some(format!(
                    "the system made a choice earlier that it has not shown, and {} depends on it",
                    slot_name(model, slot)
                )),
                None => {
                    is_partial.then(|| "not every choice that the model leaves here could be tried".into())
                }
            };
            return Ok(Some(Box::new(Mismatch { doubt, ..self.mismatch(world, &way, answer, &view) })));
        }
        let mut distinct = BTreeSet::new();
        fitting.retain(|world: &World| {
            distinct.insert((
                world.state.clone(),
                world.ids.iter().map(|(&at, id)| (at, id_text(id))).collect::<Vec<_>>(),
            ))
        });
        if fitting.len() > Threshold::TestedStates.get() {
            let dropped = fitting.split_off(Threshold::TestedStates.get());
            guessed.extend(dropped.iter().flat_map(|world| unlike(model, &fitting[0].state, &world.state)));
            is_partial = true;
        }
        if is_partial || reads_a_guess.is_some() {
            guessed.extend(&footprint.writes);
        }
        self.guessed = &(&self.guessed | &guessed) - &view.slots(model);
        self.worlds = fitting;
        Ok(None)
    }

    /// The call as the system understands it if it is in that world, where the ids may stand for other objects.
    fn translated(&self, call: &Call, world: &World) -> Call {
        let (first, mut call) = (&self.worlds[0], call.clone());
        for value in call.values_mut() {
            let Some(meant) =
                value.as_object().filter(|object| first.ids.get(object) != world.ids.get(object))
            else {
                continue;
            };
            let mut relatives = first.state.classes_of(meant).flat_map(|class| world.state.members(class));
            if let Some(object) = relatives.find(|object| world.ids.get(object) == first.ids.get(&meant)) {
                *value = object.into();
            }
        }
        call
    }

    fn mismatch(&self, world: &World, way: &Way, answer: &EventAnswer, view: &View) -> Mismatch {
        let (model, trial) = (self.stage.model, &way.trial);
        let case = self.case_of(world, Some(trial));
        let names = case.names(model);
        let words = |is_committed: bool, tag: Option<Tag>| match (is_committed, tag) {
            (true, Some(tag)) => format!("committed, with {}", tag.word()),
            (true, None) => "committed".to_owned(),
            (false, _) => "refused".to_owned(),
        };
        let tag = trial.step().map(|step| step.tag).filter(|_| answer.tag.is_some());
        let (expected, got) =
            (words(trial.step().is_some(), tag), words(answer.outcome == Outcome::Committed, answer.tag()));
        let rule = trial
            .cause()
            .filter(|_| expected != got)
            .map(|cause| (cause.describe(model, &names), cause.span(model)));
        let differences = match way.pairings.first() {
            Some(ids) if expected == got => {
                Comparison::new(model, names, trial.after(), view).differences(ids, &trial.before)
            }
            _ => vec![Difference::new("outcome".into(), got.clone(), expected, got)],
        };
        Mismatch { case, differences, rule, message: answer.message.clone(), doubt: None }
    }
}

impl World {
    fn successors(&self, way: Way) -> Vec<World> {
        let mut history = self.history.clone();
        let state = way.trial.after().clone();
        history.push_back(way.trial.ending);
        way.pairings
            .into_iter()
            .map(|ids| World { state: state.clone(), ids, history: history.clone() })
            .collect()
    }
}

/// For each way, whether it has the outcome of the answer and the system may take it.
///
/// A system may not refuse an event merely because some free value would not do, or it could refuse nearly
/// all. It may if no value does on the branches that it took, or if it followed a suggestion that fails.
fn allowed(ways: &[Way], planned: &Trial, answer: &EventAnswer) -> Vec<bool> {
    let commits_after = |refused: &Trial| {
        ways.iter().any(|way| way.trial.step().is_some() && way.trial.picks.starts_with(&refused.picks))
    };
    let is_allowed = |Way { trial, .. }: &Way| match (answer.outcome, trial.step()) {
        (Outcome::Committed, Some(step)) => answer.tag().is_none_or(|tag| tag == step.tag),
        (Outcome::Refused, None) => {
            matches!(trial.cause(), Some(Cause::Limit(_)))
                || (planned.step().is_none() && trial.cause() == planned.cause())
                || !commits_after(trial)
        }
        _ => false,
    };
    ways.iter().map(is_allowed).collect()
}

/// The slots in which two states differ.
fn unlike(model: &Model, one: &State, other: &State) -> BTreeSet<Slot> {
    let mut slots: BTreeSet<_> = one.reclassified(other).map(|(class, _)| Slot::Class(class)).collect();
    for (state, against) in [(one, other), (other, one)] {
        for object in state.objects() {
            let changed =
                state.attributes_of(object).filter(|(id, value)| against.attribute(object, *id) != *value);
            slots.extend(changed.map(|(id, _)| Slot::Attribute(id)));
        }
        let links = state.links().filter(|link| !against.has_link(link));
        slots.extend(links.map(|link| link_slot(model, link.association)));
    }
    slots
}

pub fn slot_name(model: &Model, slot: Slot) -> String {
    match slot {
        Slot::Class(id) => model[id].name.clone(),
        Slot::Attribute(id) => format!("{}.{}", model[model[id].owner].name, model[id].name),
        Slot::Association(id) => model[id].name.clone(),
        Slot::Variable(id) => model[id].name.clone(),
    }
}
