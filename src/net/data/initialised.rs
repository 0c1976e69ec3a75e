//! Definite assignment: whether a variable can be read before it is written.
//!
//! Most reads come after a write on every path, which a bit-vector dataflow analysis shows for 64 variables at a
//! time. For the rest it is a question of reachability: the variable becomes a place, and an early read an improper
//! end.

use std::cell::OnceCell;

use bauml_lang::workflow::{Access, Condition, ImproperEnd, Net, Place, TransitionId, Variable, VariableId};

use crate::net::conditions::{DataDecider, Values};
use crate::net::game::{Game, Goal, Run, normalise};
use crate::net::{Budget, Engine, Stop, Strategy, Subject};

/// What a step's accesses do to one variable.
#[derive(Clone, Copy, Default)]
struct Use {
    /// It reads the value that it finds.
    reads_old: bool,
    /// It reads the variable after forgetting it.
    reads_forgotten: bool,
    /// Whether it leaves the variable written, if it changes that.
    leaves: Option<bool>,
}

impl Use {
    fn of(accesses: &[Access], variable: VariableId) -> Self {
        let mut found = Self::default();
        for access in accesses.iter().filter(|access| access.variable() == variable) {
            match access {
                Access::Read(_) => {
                    found.reads_old |= found.leaves.is_none();
                    found.reads_forgotten |= found.leaves == Some(false);
                }
                Access::Write(_) => found.leaves = Some(true),
                Access::Forget(_) => found.leaves = Some(false),
            }
        }
        found
    }
}

/// Whether the last step of a run reads the variable unwritten.
pub fn reads_unwritten(net: &Net, run: &[TransitionId], variable: VariableId) -> bool {
    let mut uses = run.iter().rev().map(|&id| Use::of(&net.transitions[id].accesses, variable));
    let last = uses.next().unwrap_or_default();
    last.reads_forgotten || (last.reads_old && uses.find_map(|earlier| earlier.leaves) != Some(true))
}

pub struct Initialisation<'a> {
    net: &'a Net,
    game: &'a Game<'a>,
    readers: Vec<Vec<TransitionId>>,
    /// For each variable, its parts.
    parts: Vec<Vec<VariableId>>,
    forgotten: Vec<bool>,
    variables: &'a [Variable],
    /// For each group of 64 variables, a bit for each one whose reads all come after a write.
    guarded: Vec<OnceCell<u64>>,
}

impl<'a> Initialisation<'a> {
    pub fn new(subject: &'a Subject, game: &'a Game<'a>) -> Self {
        let (net, count) = (&subject.net, subject.variables.len());
        let (mut readers, mut forgotten) = (vec![Vec::new(); count], vec![false; count]);
        for (id, transition) in net.transitions.iter().enumerate() {
            for access in &transition.accesses {
                match *access {
                    Access::Read(variable) => readers[variable].push(id),
                    Access::Forget(variable) => forgotten[variable] = true,
                    Access::Write(_) => {}
                }
            }
        }
        let mut parts = vec![Vec::new(); count];
        for (id, variable) in subject.variables.iter().enumerate() {
            variable.part_of.into_iter().for_each(|whole| parts[whole].push(id));
        }
        Self {
            net,
            game,
            readers,
            parts,
            forgotten,
            variables: &subject.variables,
            guarded: vec![OnceCell::new(); count.div_ceil(64)],
        }
    }

    /// Whether the structure alone shows that no read is early.
    fn is_evident(&self, variable: VariableId) -> bool {
        let group = variable / 64;
        let guarded = || {
            let bit = |access: &Access| match access {
                Access::Write(written) if written / 64 == group => 1 << (written % 64),
                _ => 0,
            };
            let written = |id: TransitionId| {
                self.net.transitions[id].accesses.iter().map(bit).fold(0, |all, bit| all | bit)
            };
            let unwritten = self.game.flood(|id| !written(id));
            let readers = self.readers[64 * group..].iter().zip(0..64);
            let early = readers.flat_map(|(readers, bit)| readers.iter().map(move |&id| (id, 1 << bit)));
            !early.fold(0, |all, (id, bit)| all | unwritten[id] & bit)
        };
        self.readers[variable].is_empty()
            || (!self.forgotten[variable]
                && self.guarded[group].get_or_init(guarded) >> (variable % 64) & 1 == 1)
    }

    /// The variable, or else the part of it, that can be read early, with a run that ends in that read.
    /// And the engine that settled it.
    pub fn early_read(
        &self,
        variable: VariableId,
        strategy: Strategy,
        budget: &Budget,
    ) -> Result<(Option<(VariableId, Run)>, Engine), Stop> {
        let mut settled_by = Engine::Reduction;
        for &read in [variable].iter().chain(&self.parts[variable]) {
            match self.early_run(read, strategy, budget)? {
                (Some(run), engine) => return Ok((Some((read, run)), engine)),
                (None, Engine::Reduction) => {}
                (None, engine) => settled_by = engine,
            }
        }
        Ok((None, settled_by))
    }

    fn early_run(
        &self,
        variable: VariableId,
        strategy: Strategy,
        budget: &Budget,
    ) -> Result<(Option<Run>, Engine), Stop> {
        budget.check()?;
        if self.variables[variable].starts_written
            || (strategy == Strategy::Auto && self.is_evident(variable))
        {
            return Ok((None, Engine::Reduction));
        }
        let mut net = Net { proper_end: Condition::TRUE, improper_ends: Vec::new(), ..self.net.clone() };
        net.places.iter_mut().for_each(|place| place.must_be_safe = false);
        let (unwritten, misread) = (net.add_place(Place::flag().marked(1)), net.add_place(Place::halt()));
        net.improper_ends.push(ImproperEnd {
            condition: Condition::marked(misread),
            message: String::new(),
            element: None,
        });
        // Each read gets a twin that fires only if it is early.
        let mut twins = Vec::new();
        for (id, original) in self.net.transitions.iter().enumerate() {
            let used = Use::of(&original.accesses, variable);
            if used.reads_old || used.reads_forgotten {
                let mut twin = original.clone().consumes((!used.reads_forgotten).then_some(unwritten));
                twin.produce = vec![(misread, 1)];
                net.add_transition(twin);
                twins.push(id);
            }
            if let Some(written) = used.leaves {
                net.transitions[id] =
                    original.clone().resets([unwritten]).produces((!written).then_some(unwritten));
            }
        }
        net.transitions.iter_mut().for_each(normalise);
        let game = Game::new(&net);
        let values = Values::new(&game, budget);
        let (found, engine) =
            DataDecider::new(&game, values.as_ref(), strategy, budget).find(Goal::Improper, budget)?;
        let original =
            |id: TransitionId| id.checked_sub(self.net.transitions.len()).map_or(id, |twin| twins[twin]);
        Ok((found.map(|found| found.run.into_iter().map(original).collect()), engine))
    }
}
