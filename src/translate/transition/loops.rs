//! Loops inside an event, on a second clock. A *round* runs from the start or a loop head to the end or the
//! next back edge, which is called a *return*.
//!
//! For a search, loops are unrolled: a round continues where the one before stopped. For a proof they are cut
//! at their heads, as in deductive verification. There are two rounds, and the second starts at any head,
//! with arbitrary values for all that a loop can change (havoc). So it stands for every later round, and
//! lemmas at the heads serve as loop invariants.

use std::collections::BTreeSet;

use bauml_lang::model::{EventId, NodeKind, VariableId};

use super::events::Place;
use super::inputs::Counters;
use super::markings::{Markings, MoveKind};
use crate::solver::datalog::{Comparison, Sort};
use crate::translate::Translation;
use crate::translate::logic::{Case, Definition, Prop, Term, Var, terms};
use crate::translate::ocl::values::Env;
use crate::translate::state::fluents::Fluent;
use crate::translate::state::{Change, State};

#[derive(Clone)]
pub struct Rounds<'m> {
    clocks: Vec<Var>,
    /// By head: the place at which a later round starts there.
    pub entries: Vec<(usize, Place<'m>)>,
    /// The places just after the moves that return, each with its head.
    pub returns: Vec<(usize, Place<'m>)>,
    /// With `changes` and `locals`, what a round hands to the next: the head that it returns to, the changes
    /// to the state so far, and the values of the local variables.
    heads: Vec<(usize, Definition)>,
    changes: Vec<(Fluent, Change)>,
    locals: Vec<(VariableId, Definition)>,
}

impl<'m> Rounds<'m> {
    pub fn first(&self, starts: Prop, env: &Env<'m>) -> Place<'m> {
        let at = starts & self.clocks[1].term().equals(&0.into());
        Place { at, env: env.under(&self.clocks[1..]), counters: Counters::new(&self.clocks) }
    }
}

impl<'m> Translation<'m> {
    /// Declares the predicates that one round hands to the next, and adds to `ways` the entry at each loop
    /// head.
    pub(crate) fn open_rounds(
        &mut self,
        id: EventId,
        markings: &Markings,
        env: &Env<'m>,
        ways: &mut [Vec<Place<'m>>],
    ) -> Rounds<'m> {
        let (model, event) = (self.model, &self.model[id]);
        let (round, last_round) = self.round.clone();
        let (clocks, before) = (vec![self.time.clone(), round.clone()], [self.time.clone(), last_round]);
        let (mut written, mut repeated, mut kept_again) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
        for (at, step) in markings
            .all
            .iter()
            .enumerate()
            .flat_map(|(at, marking)| marking.moves.iter().map(move |step| (at, step)))
        {
            if let MoveKind::Task(node) = step.kind
                && let NodeKind::Call { task, keeps, .. } = &event.nodes[node].kind
            {
                written.extend(self.written(&model[*task]));
                if self.purpose.cuts_loops() && markings.repeats(at, step) {
                    repeated.extend(self.written(&model[*task]));
                    kept_again.extend(*keeps);
                }
            }
        }
        let mut env = env.under(&clocks[1..]);
        let handed = |this: &mut Self, name: String, keys: &[Sort], sort: Option<Sort>, is_free: bool| {
            let outgoing = this.rules.declare(&format!("{name}_after_round"), keys, &clocks, sort);
            let read = if is_free {
                this.rules.base(&format!("{name}_so_far"), keys, &clocks[..1], sort)
            } else {
                outgoing.at(&before)
            };
            (outgoing, read)
        };
        let (mut changes, mut locals) = (Vec::new(), Vec::new());
        for fluent in written {
            let ((keys, sort), name) =
                (self.signature(fluent), format!("{}_{}", self.fluent_name(fluent), event.name));
            let keys: Vec<Sort> = keys.iter().map(|key| key.0.sort).collect();
            let put = handed(self, format!("add_{name}"), &keys, sort, repeated.contains(&fluent));
            let drop = handed(self, format!("del_{name}"), &keys, None, repeated.contains(&fluent));
            self.set_change(&mut env.now, fluent, Change { put: put.1, drop: drop.1 });
            changes.push((fluent, Change { put: put.0, drop: drop.0 }));
        }
        env.before = env.now.clone();
        for &local in &event.locals {
            let sort = self.words.sort(&model[local].ty).or(Some(Sort::Integer));
            let (outgoing, read) = handed(
                self,
                format!("{}_{}", event.name, model[local].name),
                &[],
                sort,
                kept_again.contains(&local),
            );
            env.variables.insert(local, read.value(&[]).into());
            locals.push((local, outgoing));
        }
        let heads = (0..markings.all.len()).filter(|&at| markings.all[at].is_head);
        let heads: Vec<_> = heads
            .map(|at| (at, handed(self, format!("returns_{}", event.name), &[], None, false).0))
            .collect();
        let is_later = Term::from(0).compare(Comparison::Less, &round.term());
        let mut undecided =
            is_later.clone() & Prop::any(heads.iter().map(|(_, returns)| returns.at(&before).holds(&[])));
        let mut entries = Vec::new();
        for (head, returns) in &heads {
            let at = if !self.purpose.cuts_loops() {
                is_later.clone() & returns.at(&before).holds(&[])
            } else {
                let resumes =
                    self.rules.base(&format!("resumes_{}", event.name), &[], &clocks[..1], None).holds(&[]);
                let rest = undecided.clone() & !resumes.clone();
                std::mem::replace(&mut undecided, rest) & resumes
            };
            entries.push((*head, Place { at, env: env.clone(), counters: Counters::new(&clocks) }));
            ways[*head].extend(entries.last().map(|entry| entry.1.clone()));
        }
        // The arbitrary state at a head is still one between two tasks, where no link has lost an end.
        let resumed = Prop::any(entries.iter().map(|(_, entry)| entry.at.clone()));
        for &fluent in &repeated {
            let (Fluent::Links(association), ends) = (fluent, terms(&self.signature(fluent).0)) else {
                continue;
            };
            let is_linked = resumed.clone() & self.reader(&env.now, fluent).holds(&ends);
            for (end, role) in ends.iter().zip(&model[association].roles) {
                self.rules.require(None, &is_linked, &self.is_in(&env.now, &end.clone().into(), role.class));
            }
        }
        Rounds { clocks, entries, returns: Vec::new(), heads, changes, locals }
    }

    /// Gives rules to the predicates that [`Self::open_rounds`] declared, and returns the state after the
    /// last round.
    pub(crate) fn close_rounds(
        &mut self,
        id: EventId,
        rounds: &Rounds<'m>,
        finishes: &Prop,
        last: &State,
    ) -> State {
        for (head, definition) in &rounds.heads {
            let returns = rounds.returns.iter().filter(|(to, _)| to == head);
            self.rules.derive(definition, &[], returns.map(|(_, place)| place.at.clone().into()).collect());
        }
        for (local, definition) in &rounds.locals {
            let cases = rounds
                .returns
                .iter()
                .map(|(_, place)| Case::giving(place.at.clone(), self.local(&place.env, *local)));
            self.rules.derive(definition, &[], cases.collect());
        }
        let mut end = State::at(&self.earlier);
        for (fluent, handed) in &rounds.changes {
            let (keys, name) =
                (self.signature(*fluent).0, format!("{}_{}", self.fluent_name(*fluent), self.model[id].name));
            let mut close = |prefix: &str, part: fn(&Change) -> &Definition| {
                let case = |at: &Prop, state: &State| {
                    Some(part(&state.changes.get(fluent)?.0).case(at.clone(), &terms(&keys)))
                };
                let cases = rounds.returns.iter().filter_map(|(_, place)| case(&place.at, &place.env.now));
                self.rules.derive(part(handed), &keys, cases.collect());
                self.rules.seal(
                    &format!("{prefix}_{name}"),
                    &keys,
                    &rounds.clocks[..1],
                    part(handed).sort,
                    Vec::from_iter(case(finishes, last)),
                )
            };
            let change =
                Change { put: close("add", |change| &change.put), drop: close("del", |change| &change.drop) };
            self.set_change(&mut end, *fluent, change);
        }
        end
    }
}
