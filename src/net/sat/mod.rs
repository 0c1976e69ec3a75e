//! The SAT engine: bounded model checking that deepens until it finds the goal or has a proof.
//!
//! One step of the unrolling is a [sweep](unroll) through all transitions. A proof comes from structural
//! [`invariants`], or from reaching the recurrence diameter: no run without a repeated marking needs another sweep.
//! The encoding has one bit for each place, so either proof first shows that the net is 1-safe.

mod invariants;
mod solver;
mod unroll;

use bauml_lang::workflow::{Net, TransitionId};
use invariants::Invariants;
use solver::{Meter, Solver};
use unroll::Unrolling;
use varisat::{CnfFormula, Lit};

use super::game::{Answer, Fired, Game, Goal, Run};
use super::{Budget, Engine, Stop};
use crate::runtime::Fault;
use crate::runtime::cost::Activity;

/// Invariants are sought once the unrolling has this many markings, that is, after one sweep has found no goal.
const INVARIANTS_AT: usize = 2;

/// `effort` bounds the work, in bytes of proof.
pub fn decide(game: &Game, goal: Goal, effort: usize, fired: &mut Fired, budget: &Budget) -> Answer {
    budget.doing(Activity::Sat, || deepen(game, goal, effort, fired, budget))
}

fn deepen(game: &Game, goal: Goal, effort: usize, fired: &mut Fired, budget: &Budget) -> Answer {
    let meter = Meter::new(budget, effort);
    let mut runs = Unrolling::new(game, meter.solver());
    let all_distinct = runs.circuit.fresh();
    let mut invariants = None;
    loop {
        let literals_in_a_sweep = game.net.places.len() + game.net.transitions.len();
        budget.check_holding(runs.sweeps.len() * literals_in_a_sweep * size_of::<Lit>())?;
        runs.add_sweep();
        runs.forbid_idling();
        if let Some(run) = find(game, &mut runs, goal, fired)? {
            return Ok(Some(run));
        }
        if goal == Goal::Firings && fired.all() {
            return Ok(None);
        }
        if goal != Goal::Stuck {
            if runs.sweeps.len() == INVARIANTS_AT {
                invariants = Invariants::of_safe_net(game, &meter)?;
            }
            if let Some(invariants) = &mut invariants
                && (goal == Goal::Unsafe || invariants.exclude(goal, &unfired(fired))?)
            {
                return Ok(None);
            }
        }
        let needed = last_sweep_needed(&mut runs, all_distinct);
        if runs.circuit.formula.solve(&[needed, all_distinct])?.is_some() {
            continue;
        }
        let overflow = runs.circuit.any(runs.last().overflows);
        if runs.circuit.formula.solve(&[overflow])?.is_some() {
            return Err(Stop::NotOneSafe);
        }
        // There is no deadlock. If all runs are finite the net completes, and otherwise it might have a livelock.
        // Halting transitions are left out: they may fire in any sweep, so they are no sign of a cycle.
        let moves: Vec<_> =
            runs.firings(runs.last()).filter(|&(id, _)| !game.halts(id)).map(|(_, fires)| fires).collect();
        let moves = runs.circuit.any(moves);
        let cyclic = goal == Goal::Stuck && runs.circuit.formula.solve(&[moves])?.is_some();
        return if cyclic { Err(Stop::Cyclic) } else { Ok(None) };
    }
}

/// A formula that is satisfiable just if some run of at most `sweeps` sweeps puts a second token on a
/// place, ends improperly or is stuck, with each transition's variable in each sweep.
pub fn clauses(net: &Net, sweeps: usize) -> (CnfFormula, Vec<Vec<(TransitionId, Lit)>>) {
    let game = Game::new(net);
    let mut runs = Unrolling::new(&game, CnfFormula::new());
    (0..sweeps).for_each(|_| runs.add_sweep());
    let mut failures = [Goal::Improper, Goal::Stuck].map(|goal| runs.reaches(goal, &[])).to_vec();
    failures.extend(runs.last().overflows);
    runs.circuit.require(&failures);
    let firings = runs.sweeps[1..].iter().map(|sweep| runs.firings(sweep).collect()).collect();
    (runs.circuit.formula, firings)
}

fn unfired(fired: &Fired) -> Vec<usize> {
    (0..fired.by.len()).filter(|&id| fired.by[id].is_none()).collect()
}

/// A run to the goal within the sweeps so far.
fn find(game: &Game, runs: &mut Unrolling<Solver>, goal: Goal, fired: &mut Fired) -> Answer {
    loop {
        let reached = runs.reaches(goal, &unfired(fired));
        let Some(model) = runs.circuit.formula.solve(&[reached])? else { return Ok(None) };
        let run = runs.run(&model);
        match goal {
            Goal::Firings => {
                game.replay(&run)?;
                run.into_iter().for_each(|id| fired.note(id, Engine::Sat));
            }
            Goal::Unsafe => return up_to_overflow(game, run).map(Some),
            _ => return Ok(Some(run)),
        }
    }
}

/// Cuts the run at its first overflow, after which the encoding is not exact.
pub fn up_to_overflow(game: &Game, mut run: Run) -> Result<Run, Stop> {
    let mut marking = game.net.initial_marking();
    if game.unsafe_place(&marking).is_some() {
        return Ok(Vec::new());
    }
    for (position, &id) in run.iter().enumerate() {
        if !game.ready(id, &marking) {
            break;
        }
        game.fire(id, &mut marking)?;
        if game.overfilled_by(id, &marking).is_some() {
            run.truncate(position + 1);
            return Ok(run);
        }
    }
    Err(Stop::Fault(Fault::Replay))
}

/// The literal that the last sweep fires something, with no overflow before it. Adds the simple-path constraint
/// under `all_distinct`: the markings before that sweep all differ, as they do in a shortest run.
fn last_sweep_needed(runs: &mut Unrolling<Solver>, all_distinct: Lit) -> Lit {
    let Unrolling { circuit, sweeps, .. } = runs;
    let [earlier @ .., before, last] = &sweeps[..] else { return circuit.truth };
    for other in earlier {
        let mut differences = vec![!all_distinct];
        for (&one, &another) in
            before.marked.iter().zip(&other.marked).filter(|(one, another)| one != another)
        {
            differences.extend([circuit.all([one, !another]), circuit.all([!one, another])]);
        }
        circuit.require(&differences);
    }
    let fires = circuit.any(last.fires.iter().copied());
    circuit.all([fires, !before.overflows[0], !before.overflows[1]])
}
