//! Goals: for each check, a predicate that holds at a time if the run up to that time is a witness.

pub(super) mod continuations;
pub(super) mod queries;
pub(super) mod sites;

use bauml_lang::model::{EventId, Goal, Obstacle, TransitionId};

use super::Translation;
use super::logic::Prop;
use super::state::State;
use super::state::fluents::Fluent;
use super::transition::events::Passage;
use super::transition::markings::MoveKind;
use crate::solver::datalog::PredicateId;

impl Translation<'_> {
    /// The predicates for a goal. Each holds at the end of every witness, so refuting any one is a proof. For
    /// a search there is just one, and it holds of witnesses only.
    pub fn goal(&mut self, goal: Goal, id: &str) -> Vec<PredicateId> {
        if let Some(known) = self.goals.get(&goal) {
            return known.clone();
        }
        self.about(id);
        let mut predicates = Vec::new();
        for prop in self.aims(goal) {
            let head = self.rules.seal(id, &[], std::slice::from_ref(&self.time), None, vec![prop.into()]);
            self.rules.comment(&head, format!("the goal of check {id}"));
            predicates.extend(head.predicate);
        }
        self.goals.insert(goal, predicates.clone());
        predicates
    }

    fn aims(&mut self, goal: Goal) -> Vec<Prop> {
        let (state, is_first) = (State::at(&self.time), self.time.term().equals(&0.into()));
        let is_state = is_first.clone() | self.transitions.committed.clone();
        let stops = self.transitions.rolled_back.holds(&[]);
        vec![match goal {
            Goal::Consistent => is_first & self.is_initial(),
            Goal::LiveClass(class) => is_state & self.instances(&state, class).has(true.into()),
            Goal::LiveAssociation(id) => {
                let (keys, links) =
                    (self.signature(Fluent::Links(id)).0, self.reader(&state, Fluent::Links(id)));
                is_state & Prop::exists(&keys, links.holds(&super::logic::terms(&keys)))
            }
            Goal::Applicable(event, node) => {
                stops
                    & self.some_passage(event, MoveKind::Task(node), |passage| {
                        passage.arrives.clone() & Prop::all(passage.preconditions.clone())
                    })
            }
            Goal::Executable(event, node) => return self.commits_after(event, MoveKind::Task(node)),
            Goal::Branch(event, edge) => return self.commits_after(event, MoveKind::Branch(edge)),
            Goal::Transition(id) => {
                let occurrence = self.transitions.occurrences[self.model[id].event.0].clone();
                let involved = self
                    .involved(self.model[id].event, &occurrence, self.model[id].artifact, false)
                    .into_iter();
                let matches = involved.map(|(object, quantified, involved)| {
                    Prop::exists(&quantified, involved & self.matches(id, &object, &quantified, &occurrence))
                });
                occurrence.commits.clone() & Prop::any(matches.collect::<Vec<_>>())
            }
            Goal::Query(query) => self.query(query),
            Goal::Violates(constraint) => {
                let (context, holds, this) = self.constraint(constraint, &state);
                is_state & Prop::exists(&this, context & !holds)
            }
            Goal::Refused(event, Obstacle::Precondition(node, position)) => {
                let only_unmet = |passage: &Passage| {
                    let met = passage
                        .preconditions
                        .iter()
                        .enumerate()
                        .map(|(at, pre)| pre.clone().when(at != position));
                    passage.arrives.clone() & Prop::all(met)
                };
                stops & self.some_passage(event, MoveKind::Task(node), only_unmet)
            }
            Goal::Refused(event, Obstacle::Constraint(constraint)) => {
                let (finishes, end) = (
                    self.transitions.occurrences[event.0].finishes.clone(),
                    self.transitions.occurrences[event.0].end.clone(),
                );
                let (context, holds, this) = self.constraint(constraint, &end);
                stops & finishes & Prop::exists(&this, context & !holds)
            }
            Goal::Refused(event, Obstacle::TransitionGuard(transition)) => {
                stops & self.guard_bites(event, transition)
            }
            // No one run shows it, so the verifier asks other questions instead. Any state may have it.
            Goal::Halts(_) => is_state,
        }]
    }

    fn some_passage(&mut self, event: EventId, step: MoveKind, condition: impl Fn(&Passage) -> Prop) -> Prop {
        let occurrence = &self.transitions.occurrences[event.0];
        let moves = occurrence
            .markings
            .all
            .iter()
            .zip(&occurrence.passages)
            .flat_map(|(marking, passages)| marking.moves.iter().zip(passages));
        Prop::any(
            moves.filter(|(candidate, _)| candidate.kind == step).map(|(_, passage)| condition(passage)),
        )
    }

    fn commits_after(&mut self, event: EventId, step: MoveKind) -> Vec<Prop> {
        let taken = self.some_passage(event, step, |passage| passage.taken.clone());
        let occurrence = &self.transitions.occurrences[event.0];
        let (markings, commits) = (&occurrence.markings, occurrence.commits.clone());
        let repeats = (0..markings.all.len()).any(|at| {
            markings.all[at]
                .moves
                .iter()
                .any(|candidate| candidate.kind == step && markings.repeats(at, candidate))
        });
        match &occurrence.rounds {
            // A proof cuts loops and sees only two rounds, so the step may have been taken in a round
            // between.
            Some(rounds) if repeats && self.purpose.cuts_loops() => {
                let goes_round = Prop::any(rounds.entries.iter().map(|(_, entry)| entry.at.clone()));
                vec![taken.clone(), commits & (taken | goes_round)]
            }
            _ => vec![commits & taken],
        }
    }

    fn guard_bites(&mut self, event: EventId, id: TransitionId) -> Prop {
        let (occurrence, artifact) = (self.transitions.occurrences[event.0].clone(), self.model[id].artifact);
        let mut ways = Vec::new();
        for (subject, _) in
            self.subjects(event, &occurrence.env).into_iter().filter(|(_, class)| *class == artifact)
        {
            let closed = self.is_at_source(id, &subject, &occurrence.env)
                & !self.may_move(event, &subject, artifact, &occurrence.env);
            ways.push(occurrence.occurs.clone() & self.transitions.refused.holds(&[]) & closed);
        }
        let mut valid = vec![occurrence.finishes.clone()];
        for constraint in self.model.constraint_ids() {
            let (context, holds, this) = self.constraint(constraint, &occurrence.end);
            valid.push(!Prop::exists(&this, context & !holds));
        }
        for (object, quantified, involved) in self.involved(event, &occurrence, artifact, false) {
            let matches = self
                .transitions(event, artifact)
                .into_iter()
                .map(|other| self.matches(other, &object, &quantified, &occurrence));
            let unmatched = !Prop::any(matches.collect::<Vec<_>>());
            ways.push(
                Prop::all(valid.clone())
                    & Prop::exists(
                        &quantified,
                        involved & self.follows(id, &object, &occurrence) & unmatched,
                    ),
            );
        }
        Prop::any(ways)
    }
}
