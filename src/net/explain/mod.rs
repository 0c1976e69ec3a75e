//! Turns an engine's run into a finding: replayed on the unreduced net, cut down to what matters, and
//! worded in the diagram's own names with a likely cause.

mod blocking;
mod crowding;
mod history;
mod lasso;
mod trace;
mod values;
mod words;

use std::cell::{Cell, OnceCell};

use ahash::AHashSet;
use bauml_lang::workflow::{Access, Arc, ElementId, Loss, Narrowing, PlaceId, TransitionId, VariableId};
use history::{History, without_cycles};
pub use lasso::Fate;
pub use values::when;
use words::Flows;

use super::conditions::{self, Found, Values};
use super::data::reads_unwritten;
use super::game::{Game, Goal, Run, weight};
use super::observers::places_in;
use super::sat::up_to_overflow;
use super::{Stop, Subject, Trace, narrowing};
use crate::runtime::Fault;
use crate::runtime::outcome::UnknownReason;
use crate::solver::sets::Set;

/// How many steps the long runs of one workflow's checks may have together, or those of one query.
const MOST_STEPS_SHOWN: usize = 200_000;
/// A run with no more steps is always shown.
const SHORT_RUN: usize = 100;
/// A longer run is only replayed, since the search for its cause takes seconds.
const LONGEST_EXPLAINED: usize = 500_000;

const STUCK: &str = "it can come to a state from which no proper end is reachable";

/// What a finding says.
#[derive(Default)]
pub struct Account {
    pub message: String,
    pub cause: Option<String>,
    /// The report points at the first.
    pub culprits: Vec<ElementId>,
    pub trace: Option<Trace>,
    /// Set if the run may not be a failure of the source, because it gets stuck where the net leaves out some
    /// behaviour.
    pub doubt: Option<UnknownReason>,
    /// The run of the trace, until it has been given its values.
    pub run: Run,
    /// Whether nothing can follow that run.
    pub is_deadlock: bool,
}

impl Account {
    pub fn plain(message: impl Into<String>) -> Self {
        Self { message: message.into(), ..Self::default() }
    }

    fn because(self, cause: Option<Cause>) -> Self {
        let Some((cause, mut culprits)) = cause else { return self };
        culprits
            .extend(self.culprits.iter().filter(|culprit| !culprits.contains(culprit)).collect::<Vec<_>>());
        Self { cause: Some(cause), culprits, ..self }
    }
}

/// A likely cause, and the elements that it names.
type Cause = (String, Vec<ElementId>);

pub struct Explainer<'a> {
    pub subject: &'a Subject,
    pub game: &'a Game<'a>,
    pub values: Option<&'a Values<'a>>,
    steps_left: Cell<usize>,
    flows: OnceCell<Flows>,
}

impl<'a> Explainer<'a> {
    pub fn new(subject: &'a Subject, game: &'a Game<'a>, values: Option<&'a Values<'a>>) -> Self {
        Self { subject, game, values, steps_left: Cell::new(MOST_STEPS_SHOWN), flows: OnceCell::new() }
    }

    pub fn failure(&self, goal: Goal, mut found: Found) -> Result<Account, Stop> {
        // A marking is a goal whatever its values, unless they are what leaves it stuck.
        found.within.retain(|within| goal == Goal::Stuck && within.1 != Set::ALL);
        if found.within.is_empty() && goal != Goal::Unsafe && found.run.len() <= LONGEST_EXPLAINED {
            found.run = self.without_cycles(found.run)?;
        }
        let account = match goal {
            _ if found.run.len() > LONGEST_EXPLAINED => self.unexplained(goal, &found.run),
            Goal::Unsafe => self.overflow(up_to_overflow(self.game, found.run)?),
            Goal::Improper => self.improper(found.run),
            Goal::Stuck | Goal::Firings => {
                let fate = match self.values {
                    Some(values) => conditions::follow(values, &mut found)?,
                    None => lasso::follow(self.game, &mut found.run)?,
                };
                self.stuck(found.run, fate)
            }
        };
        self.with_values(account?, found.within)
    }

    fn without_cycles(&self, run: Run) -> Result<Run, Stop> {
        Ok(Some(without_cycles(self.game, run.clone())?)
            .filter(|shorter| self.allows(shorter))
            .unwrap_or(run))
    }

    fn unexplained(&self, goal: Goal, run: &[TransitionId]) -> Result<Account, Stop> {
        let (game, marking) = (self.game, self.game.replay(run)?);
        let message = match goal {
            Goal::Unsafe => game.unsafe_place(&marking).map(|place| self.crowding(place)),
            Goal::Improper => {
                game.improper_end(&marking).map(|end| game.net.improper_ends[end].message.clone())
            }
            Goal::Stuck | Goal::Firings => (!game.finished(&marking)).then(|| STUCK.to_owned()),
        };
        let doubt = self.narrowed_at(&marking).filter(|_| goal == Goal::Stuck);
        Ok(Account {
            doubt,
            ..self.shown(message.ok_or(Stop::Fault(Fault::Replay))?, Vec::new(), run, None)?
        })
    }

    fn narrowed_at(&self, marking: &[u32]) -> Option<UnknownReason> {
        let net = &self.subject.net;
        let applies = |narrowing: &&Narrowing| {
            !matches!(narrowing.loss, Loss::Steps(_)) && net.holds(&narrowing.condition, marking)
        };
        net.narrowings.iter().find(applies).map(narrowing::reason)
    }

    /// An account with the run as its trace. A run that is too long to show is left out, but is still
    /// replayed.
    pub fn shown(
        &self,
        message: String,
        culprits: Vec<ElementId>,
        run: &[TransitionId],
        loop_from: Option<usize>,
    ) -> Result<Account, Stop> {
        let comes_to_rest = loop_from == Some(run.len()) && !self.subject.net.narrowings.is_empty();
        let doubt = if comes_to_rest { self.narrowed_at(&self.game.replay(run)?) } else { None };
        let cost = if run.len() > SHORT_RUN { run.len() } else { 0 };
        let Some(left) = self.steps_left.get().checked_sub(cost) else {
            self.game.replay(run)?;
            let message = format!("{message} (the run has {} steps, and is left out)", run.len());
            return Ok(Account { culprits, doubt, run: run.to_vec(), ..Account::plain(message) });
        };
        self.steps_left.set(left);
        Ok(Account {
            culprits,
            doubt,
            run: run.to_vec(),
            trace: Some(self.trace(run, loop_from)?),
            ..Account::plain(message)
        })
    }

    fn improper(&self, mut run: Run) -> Result<Account, Stop> {
        let game = self.game;
        let improper = |run: &[TransitionId]| game.improper_end(&game.replay(run).ok()?);
        let end = &game.net.improper_ends[improper(&run).ok_or(Stop::Fault(Fault::Replay))?];
        let history = History::of(game, &run);
        let counted = places_in(game.net, &end.condition)
            .into_iter()
            .filter(|&place| !game.net.places[place].must_drain);
        let origins: Vec<_> = counted.flat_map(|place| history.origins(place)).collect();
        run = Some(history.slice(&origins))
            .filter(|shorter| improper(shorter).is_some() && self.allows(shorter))
            .unwrap_or(run.clone());

        let marking = game.replay(&run)?;
        let end = &game.net.improper_ends[game.improper_end(&marking).ok_or(Stop::Fault(Fault::Replay))?];
        let (history, left) = (History::of(game, &run), self.waiting(&marking));
        let last = run.iter().rposition(|&id| self.element_of(id).is_some());
        let ending = last.and_then(|step| self.element_of(run[step]));
        let strays = left.iter().flat_map(|&place| history.origins(place)).filter(|&step| Some(step) != last);
        let fork = strays.take(1).find_map(|stray| history.common_ancestor(&[stray, last?]));
        let fork = fork.and_then(|step| self.fork_of(run[step])).filter(|&fork| self.host(fork).is_none());
        let cause = fork.zip(ending).filter(|(fork, ending)| fork != ending).map(|(fork, ending)| {
            (
                format!(
                    "the branches of the {} are not joined before {}",
                    self.forking(fork),
                    self.name(ending)
                ),
                vec![fork],
            )
        });
        let spots = self.nodes_at(&left);
        let mut account = self.shown(end.message.clone(), spots.clone(), &run, None)?.because(cause);
        if !spots.is_empty() {
            account.message += &format!("; left over at {}", self.list(&spots));
        }
        account.culprits.splice(0..0, end.element.or(ending));
        Ok(account)
    }

    fn stuck(&self, mut run: Run, mut fate: Fate) -> Result<Account, Stop> {
        let marking = self.game.replay(&run)?;
        if self.game.finished(&marking) {
            return Err(Stop::Fault(Fault::Replay));
        }
        let mut waiting = self.waiting(&marking);
        // The loop may be a mere symptom: a reminder, say, repeats only because a token waits in vain
        // elsewhere. Then report the waiting token.
        if let Fate::Loops(start) = fate {
            let idle = self.never_taken(&waiting, &run[start..]);
            if self.blocked_join(&run, &marking, &idle).is_some() {
                run.truncate(start);
                (fate, waiting) = (Fate::GoesOn, idle);
            }
        }
        let (spots, cause) = (self.nodes_at(&waiting), self.blocked_join(&run, &marking, &waiting));
        let improper = self.game.improper_end(&marking).map(|end| &self.game.net.improper_ends[end].message);
        let at = if spots.is_empty() {
            String::new()
        } else {
            format!(", with tokens waiting at {}", self.list(&spots))
        };
        let (message, loop_from, cause) = match (fate, improper) {
            (Fate::Rests, Some(end)) => (format!("it can miss a proper end: {end}{at}"), None, cause),
            (Fate::Rests, None) if spots.is_empty() => {
                ("it can stop short of a proper end".to_owned(), None, cause)
            }
            (Fate::Rests, None) => {
                (format!("it can deadlock{at}"), None, cause.or_else(|| self.dead_end(&waiting)))
            }
            (Fate::Loops(start), _) => {
                let round = self.distinct(run[start..].iter().filter_map(|&id| self.element_of(id)));
                let cause = (
                    format!("no way out of the loop through {} leads to a proper end", self.list(&round)),
                    round,
                );
                (
                    "it can go round for ever, with no way left to a proper end".to_owned(),
                    Some(start),
                    Some(cause),
                )
            }
            (Fate::GoesOn, _) => (format!("{STUCK}{at}"), None, cause),
        };
        let account = self.shown(message, spots, &run, loop_from)?.because(cause);
        Ok(Account { doubt: self.narrowed_at(&marking), is_deadlock: matches!(fate, Fate::Rests), ..account })
    }

    /// Those of the places from which none of these steps removes a token. Taking one and putting it back
    /// does not count.
    fn never_taken(&self, places: &[PlaceId], steps: &[TransitionId]) -> Vec<PlaceId> {
        let taken = steps.iter().map(|&id| &self.game.net.transitions[id]).flat_map(|step| {
            step.consume.iter().filter(|arc| weight(&step.produce, arc.0) < arc.1).map(|arc| arc.0)
        });
        let taken: AHashSet<_> = taken.collect();
        places.iter().copied().filter(|place| !taken.contains(place)).collect()
    }

    /// Explains a read of a variable that has not been written. `run` ends with that read.
    pub fn early_read(&self, variable: VariableId, run: Run) -> Result<Account, Stop> {
        let (net, name) = (self.game.net, &self.subject.variables[variable].name);
        let shows = |run: &Run| {
            self.game.replay(run).is_ok() && reads_unwritten(net, run, variable) && self.allows(run)
        };
        let shorter = History::of(self.game, &run).slice(&[run.len().saturating_sub(1)]);
        let run = [shorter, run].into_iter().find(shows).ok_or(Stop::Fault(Fault::Replay))?;
        let (&read, before) = run.split_last().ok_or(Stop::Fault(Fault::Replay))?;
        let reader = self.element_of(read);
        let writes = |&id: &TransitionId| net.transitions[id].accesses.contains(&Access::Write(variable));
        let writers: Vec<_> = (0..net.transitions.len()).filter(writes).collect();
        let marking = self.game.replay(before)?;
        // Look for a write that races with the read. A step that takes the reader's token, or that of a
        // subprocess around it, is an alternative to the read and not concurrent with it.
        let holders: AHashSet<_> =
            reader.into_iter().flat_map(|reader| self.subject.diagram.ancestors(reader)).collect();
        let is_holder =
            |place: PlaceId| net.places[place].element.is_some_and(|element| holders.contains(&element));
        let rivals = |id: TransitionId| {
            let step = &net.transitions[id];
            let leaves_holder = |arc: &Arc| is_holder(arc.0) && weight(&step.produce, arc.0) == 0;
            step.consume.iter().any(|arc| net.transitions[read].consume.contains(arc) || leaves_holder(arc))
        };
        let ahead = self.game.flood_from(&marking, |id| u64::from(!rivals(id)));
        let racing = writers.iter().copied().filter(|&id| ahead[id] & 1 == 1 && !rivals(id));
        let racing = self
            .distinct(racing.filter_map(|id| self.element_of(id)).filter(|&writer| Some(writer) != reader));
        let writers = self.distinct(writers.iter().filter_map(|&id| self.element_of(id)));
        let cause = match () {
            () if !racing.is_empty() => (
                format!("the read races with the write by {} in a parallel branch", self.list(&racing)),
                racing,
            ),
            () if writers.is_empty() => (format!("nothing writes `{name}`"), writers),
            () => (format!("this run comes to the read without a write by {}", self.list(&writers)), writers),
        };
        let subject = reader.map_or("a step".to_owned(), |reader| self.name(reader));
        let mut account = self
            .shown(format!("{subject} can read `{name}` before it is written"), Vec::new(), &run, None)?
            .because(Some(cause));
        account.culprits.splice(0..0, reader);
        self.with_values(account, Vec::new())
    }
}
