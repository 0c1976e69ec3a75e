//! One tier of candidate lemmas: for each scope its tables, with their features and their samples.

use std::collections::{BTreeMap, BTreeSet};

use bauml_lang::model::{Expr, Moment, Op, Type};

use super::build;
use super::features::{Features, Kind};
use super::lemmas::{LemmaId, LemmaStore, Scope, Table};
use super::mining::{self, MinedPredicates};
use super::samples::{self, Samples};
use crate::interpret::State;
use crate::runtime::Stop;
use crate::runtime::tuning::Threshold;
use crate::translate::{Test, Translation};

#[derive(Default)]
pub struct Tier {
    pub with_arithmetic: bool,
    /// Each list is sorted by table.
    pub tables: BTreeMap<Scope, Vec<Samples>>,
    /// The lemmas that were found not to be inductive, even with all of this tier's candidates.
    pub dropped: BTreeSet<LemmaId>,
}

impl Tier {
    /// Whether the lemma is proved, or still a candidate.
    pub fn allows(&self, store: &LemmaStore, id: LemmaId) -> bool {
        let (lemma, statement) = (&store.lemmas[id], &store.lemmas[id].statement);
        let tables = self.tables.get(&statement.table.scope).map_or(&[][..], Vec::as_slice);
        let samples =
            tables.binary_search_by_key(&statement.table, |samples| samples.table).ok().map(|at| &tables[at]);
        lemma.proved
            || !(self.dropped.contains(&id) || samples.is_some_and(|samples| samples.refutes(statement)))
    }

    /// Sets up the tables of a scope, unless that was done, and brings them up to date with the states.
    pub fn prepare(
        &mut self,
        scope: Scope,
        store: &mut LemmaStore,
        mined: &MinedPredicates,
        translation: &mut Translation,
        states: &[State],
    ) -> Result<(), Stop> {
        let with_arithmetic = self.with_arithmetic;
        let tables = self.tables.entry(scope).or_insert_with(|| {
            let roots = store.model.class_ids().filter(|&class| store.model[class].parents.is_empty());
            let roots: Vec<_> =
                roots.filter(|_| with_arithmetic || !matches!(scope, Scope::History(_))).collect();
            let marks: Vec<(Kind, Test)> = match scope {
                Scope::State => Vec::new(),
                Scope::History(query) => translation
                    .milestones(query)
                    .into_iter()
                    .map(|flag| (Kind::Flag, Test::Flag(flag)))
                    .collect(),
                Scope::Loop(event) if translation.transitions.loop_heads(event) == 1 => Vec::new(),
                Scope::Loop(event) => (0..translation.transitions.loop_heads(event))
                    .map(|head| (Kind::State, Test::Head(head)))
                    .collect(),
            };
            if matches!(scope, Scope::History(_)) && marks.is_empty() {
                return Vec::new();
            }
            let table = |subject: Option<_>| {
                let table = Table {
                    scope,
                    subject: subject
                        .map(|class: bauml_lang::model::ClassId| (store.variables[0][class.0], class)),
                };
                let tests = tests(table, store, mined, with_arithmetic, states)
                    .into_iter()
                    .map(|(kind, expr)| (kind, Test::Holds(expr)));
                let features: BTreeSet<_> = marks
                    .iter()
                    .cloned()
                    .chain(tests)
                    .map(|(kind, test)| store.feature(table, kind, test))
                    .collect();
                Samples::new(table, features.into_iter().collect())
            };
            [None].into_iter().chain(roots.into_iter().map(Some)).map(table).collect()
        });
        let mut learning = tables.iter_mut().filter(|_| !matches!(scope, Scope::History(_)));
        learning.try_for_each(|samples| samples.learn(store, states))
    }
}

/// The features of a table.
fn tests(
    table: Table,
    store: &LemmaStore,
    mined: &MinedPredicates,
    with_arithmetic: bool,
    states: &[State],
) -> Vec<(Kind, Expr)> {
    let model = &store.model;
    let mut features = Features {
        model,
        mined,
        spare: &store.variables[1],
        with_arithmetic,
        found: Vec::new(),
        quantities: Vec::new(),
        aggregates: Vec::new(),
    };
    let value = |variable| model.variable(variable, model[variable].span);
    match table.subject {
        Some((variable, _)) => features.of_object(&value(variable), false),
        None => features.of_the_whole_state(),
    }
    // A class with at most one object may be a register, whose attributes count or sum all objects of another
    // class.
    let is_alone = |(_, class)| states.iter().all(|state| state.members(class).nth(1).is_none());
    if with_arithmetic
        && model.classes.len() <= Threshold::CountedClasses.get()
        && table.subject.is_some_and(is_alone)
    {
        model
            .class_ids()
            .filter(|&class| model[class].parents.is_empty())
            .for_each(|root| features.add_aggregates(build::instances(root), root));
    }
    match (table.scope, table.subject) {
        (Scope::History(query), None) => {
            for &variable in &model[query].variables {
                let Some(root) = model[variable].ty.class().and_then(|class| model.ancestors(class).pop())
                else {
                    features.value(value(variable));
                    continue;
                };
                let object = Expr { ty: Type::Class(root), ..value(variable) };
                features.found.push((Kind::State, build::is_kind_of(&object, root)));
                features.of_object(&object, false);
            }
            let is_about_the_query = |part: &Expr| {
                part.free_variables().iter().all(|variable| model[query].variables.contains(variable))
            };
            mining::conditions(&model[query]).for_each(|condition| {
                condition.walk(&mut |part| {
                    let now = (mining::is_atom(part) && is_about_the_query(part))
                        .then(|| build::read_at(part, Moment::Now));
                    features.found.extend(now.filter(mining::is_about_a_state).map(|now| (Kind::Plain, now)));
                });
            });
        }
        (Scope::Loop(event), subject) => {
            for &variable in model[event].parameters.iter().chain(&model[event].locals) {
                match (subject, model[variable].ty.class()) {
                    (Some((row_variable, root)), Some(class)) if model.inherits(class, root) => {
                        features.found.push((
                            Kind::State,
                            build::compare(&value(row_variable), Op::Equal, &value(variable)),
                        ));
                    }
                    (_, None) => features.value(value(variable)),
                    _ => {}
                }
            }
            // Whether a quantity has fallen or risen since the event began.
            let drift = |(now, _): &(Expr, _)| {
                [Op::Less, Op::Greater].map(|op| {
                    (Kind::Arithmetic, build::compare(now, op, &build::read_at(now, Moment::Before)))
                })
            };
            let drifts: Vec<_> = features
                .quantities
                .iter()
                .filter(|(quantity, _)| quantity.as_variable().is_none())
                .flat_map(drift)
                .collect();
            features.found.extend(drifts);
        }
        _ => {}
    }
    features.finish(|quantity| samples::numbers(store, table, states, quantity))
}
