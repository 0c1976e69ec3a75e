//! The part that values play in a finding: those that drive its run, and the step that they stop.

use bauml_lang::workflow::{ElementId, ElementKind, TransitionId};

use super::{Account, Explainer};
use crate::net::Stop;
use crate::net::conditions::{Found, Reading, Valuation};
use crate::solver::sets::Set;

/// Such as " when amount = 100 and rush = true". It is empty if no value matters.
pub fn when(readings: &[Reading]) -> String {
    let equations: Vec<_> = readings.iter().map(|(name, value)| format!("{name} = {value}")).collect();
    if equations.is_empty() { String::new() } else { format!(" when {}", equations.join(" and ")) }
}

impl Explainer<'_> {
    /// Whether some values drive a run. One that was cut down may have lost the step that wrote them.
    pub(super) fn allows(&self, run: &[TransitionId]) -> bool {
        self.values.is_none_or(|values| values.allows(run) == Ok(true))
    }

    /// Gives the account's run its values, which must lie `within` these sets.
    pub fn with_values(&self, mut account: Account, within: Vec<(usize, Set)>) -> Result<Account, Stop> {
        let Some(values) = self.values else { return Ok(account) };
        let mut found = Found { run: std::mem::take(&mut account.run), within };
        found.within.retain(|within| within.0 <= found.run.len());
        let valuation = values.valuation(&found)?;
        let (mut steps, mut shown) = (account.trace.iter_mut().flat_map(|trace| &mut trace.steps), None);
        let mut undeclared = Vec::new();
        for (&id, effect) in found.run.iter().zip(&valuation.effects) {
            // Bookkeeping shows as part of the step before it.
            shown = if self.element_of(id).is_some() { steps.next() } else { shown };
            if let Some(step) = &mut shown {
                step.reads.extend(effect.reads.iter().cloned());
                step.writes.extend(effect.writes.iter().cloned());
                undeclared.extend(effect.undeclared.iter().map(|(name, _)| (step.element, name)));
            }
        }
        if let Some(message) =
            account.is_deadlock.then(|| self.stopped_by_values(&found.run, &valuation)).flatten()
        {
            (account.message, account.cause) = (message.0, None);
            account.culprits.retain(|&culprit| culprit != message.1);
            account.culprits.insert(0, message.1);
        }
        if let Some(&(writer, _)) = undeclared.first() {
            let mut names: Vec<_> = undeclared
                .iter()
                .filter(|write| write.0 == writer)
                .map(|write| format!("`{}`", write.1))
                .collect();
            names.dedup();
            let (name, names) = (self.name(writer), names.join(" and "));
            account.message += &format!(
                "; this run needs {name} to change {names}, as it may, since it does not declare what it writes"
            );
            account.culprits.push(writer);
        }
        Ok(account)
    }

    /// Says which node the values stop at the end of a run, if they stop one.
    fn stopped_by_values(&self, run: &[TransitionId], valuation: &Valuation) -> Option<(String, ElementId)> {
        let (game, values) = (self.game, self.values?);
        if let Some((&last, effect)) = run.last().zip(valuation.effects.last())
            && game.net.transitions[last].is_gap
        {
            let node = self.element_of(last)?;
            return Some((format!("no flow leaves {}{}", self.name(node), when(&effect.reads)), node));
        }
        let marking = game.replay(run).ok()?;
        let held: Vec<_> = game.enabled(&marking).collect();
        let nodes = self.distinct(held.iter().filter_map(|&id| self.element_of(id)));
        let (&first, when) = (nodes.first()?, when(&valuation.read_by(values, &held)));
        Some(match nodes[..] {
            [node] if self.subject.diagram[node].kind == ElementKind::Decision => {
                (format!("no flow leaves {}{when}", self.name(node)), node)
            }
            _ => {
                let spots = self.list(&self.nodes_at(&self.waiting(&marking)));
                (format!("it can deadlock at {spots}: {} cannot fire{when}", self.list(&nodes)), first)
            }
        })
    }

    /// Why no token ever passes an element, if a condition or a timer is to blame.
    pub(super) fn closure(&self, element: ElementId) -> Option<&str> {
        let mut closed = self.subject.closed.iter().chain(&self.game.net.closed);
        closed.find(|closed| closed.0 == element).map(|closed| &closed.1[..])
    }
}
