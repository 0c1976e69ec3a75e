//! `ltl` and `ctl` queries, answered on the states of the unreduced net with its variables.
//!
//! Both logics work on as much of the state space as has been built, so a counterexample or a witness
//! is found even where the states are too many to list.

mod automaton;
mod ctl;
mod ltl;
mod space;

use bauml_lang::workflow::{Atom, Logic, TemporalQuery};
use space::{IDLE, Space};

use super::data::{Injection, Machine, Proposition};
use super::explain::{Account, Explainer};
use super::game::Game;
use super::graph::Edge;
use super::{Budget, Engine, Status, Subject};

/// A run through the state space, whose labels are transitions.
#[derive(Default)]
struct Path {
    edges: Vec<Edge>,
    /// The edges from this position on repeat for ever.
    loop_from: Option<usize>,
}

/// The error says why the answer is unknown.
pub fn answer(
    subject: &Subject,
    query: &TemporalQuery,
    budget: &Budget,
) -> Result<(Status, Account, Engine), String> {
    let missing = |name: &str| {
        format!(
            "`{name}` is no action or variable of `{}` or of a call that is flattened into it",
            subject.name
        )
    };
    let atoms = query.formula.atoms();
    let propositions: Vec<_> = atoms
        .iter()
        .map(|atom| Proposition::new(subject, atom))
        .collect::<Result<_, _>>()
        .map_err(missing)?;
    let injection = Injection::new(subject, &query.injecting).map_err(missing)?;
    let needs_colours =
        !query.injecting.is_empty() && atoms.iter().any(|atom| matches!(atom, Atom::Faulty(_)));
    let game = Game::new(&subject.net);
    let machine = Machine::new(subject, &game, needs_colours.then_some(&injection), &propositions);
    let mut space = Space::new(&machine, atoms.len());
    let (holds, path) = match query.logic {
        Logic::Ltl => {
            ltl::counterexample(&mut space, &query.formula, &atoms, budget).map(|path| (path.is_none(), path))
        }
        Logic::Ctl => ctl::decide(&mut space, &query.formula, &atoms, budget),
    }
    .map_err(|stop| stop.to_string())?;

    let message = match (holds, &path) {
        (true, None) => "the formula holds",
        (true, Some(_)) => "the formula holds, as this run shows",
        (false, None) => "the formula does not hold: no run bears it out",
        (false, Some(_)) => "the formula does not hold, as this run shows",
    };
    let trace = path.map(|Path { edges, loop_from }| {
        let steps = |edges: &[Edge]| {
            edges.iter().filter(|edge| edge.1 != IDLE).map(|edge| edge.1 as usize).collect::<Vec<_>>()
        };
        Explainer { subject, game: &game }
            .trace(&steps(&edges), loop_from.map(|start| steps(&edges[..start]).len()))
    });
    let account =
        Account { trace: trace.transpose().map_err(|stop| stop.to_string())?, ..Account::plain(message) };
    Ok((if holds { Status::Pass } else { Status::Fail }, account, Engine::Search))
}
