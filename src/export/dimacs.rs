//! The SAT encoding of a workflow's net, as clauses for any solver.

use super::names::{Names, title};
use crate::net::{Subject, clauses, size_of_step};

/// Places, transitions and arcs, summed over the sweeps.
const LARGEST: usize = 5_000_000;

pub fn render(subject: &Subject, sweeps: usize) -> Result<String, String> {
    let net = &subject.net;
    super::require_exact(subject, false)?;
    let steps: usize = net.transitions.iter().map(|step| size_of_step(net, step)).sum();
    if sweeps.saturating_mul(net.places.len() + steps) > LARGEST {
        return Err(format!("{sweeps} sweeps through this net make too large a formula"));
    }
    let (formula, firings) = clauses(net, sweeps);
    let mut text =
        format!("c Satisfiable just if a run of at most {sweeps} sweeps is stuck, ends improperly,\n");
    text += "c or puts a second token on a place. The true variables below, in this order, are the run.\n";
    let mut names = Names::default();
    let steps: Vec<_> =
        net.transitions.iter().map(|step| names.fresh("t", &title(&subject.diagram, step.element))).collect();
    for (sweep, firings) in (1..).zip(firings) {
        text.extend(
            firings
                .into_iter()
                .map(|(id, fires)| format!("c {fires} fires {} in sweep {sweep}\n", steps[id])),
        );
    }
    let mut bytes = text.into_bytes();
    varisat::dimacs::write_dimacs(&mut bytes, &formula).map_err(|error| error.to_string())?;
    String::from_utf8(bytes).map_err(|error| error.to_string())
}
