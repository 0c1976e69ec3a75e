//! Predicates for asking whether a state has a continuation: formulas about particular objects, the steps of an
//! `always possible` query, and the supply of reference data.

use std::collections::BTreeMap;

use bauml_lang::model::{AssociationId, ClassId, EventId, Expr, Matcher, QueryId, Type, VariableId};

use super::queries::History;
use crate::interpret::scenario::Datum;
use crate::solver::datalog::{PredicateId, Sort};
use crate::translate::Translation;
use crate::translate::logic::{Definition, Prop, Term, terms};
use crate::translate::ocl::values::Env;
use crate::translate::runs::encode::known_name;
use crate::translate::state::fluents::Fluent;
use crate::translate::state::{Change, State};
use crate::translate::transition::inputs::pinned;

/// Variables that keep one value at all times.
#[derive(Clone, Default)]
pub struct Valuation(BTreeMap<VariableId, Term>);

/// One step of a query, as predicates of the time.
#[derive(Clone, Copy)]
pub struct StepPredicates {
    /// An event commits that the step's `without` allows.
    pub skips: PredicateId,
    /// The step matches, with the state at this time or with the event that leads to it.
    pub matches: PredicateId,
}

/// A step of supply, seen from the state after it. The solver chooses which objects are the new ones.
#[derive(Clone)]
pub struct SupplyStep {
    before: State,
    /// The predicate of the times at which the choice is one that supply could have made.
    pub is_legal: PredicateId,
}

impl<'m> Translation<'m> {
    /// Gives each variable a value. An object is the one with that id in a state from [`Self::encode`].
    pub fn valuation<'t>(
        &mut self,
        values: impl Iterator<Item = (VariableId, &'t Type, Datum)>,
    ) -> Valuation {
        let term = |(variable, ty, datum): (VariableId, &Type, Datum)| match (datum, ty) {
            (Datum::Object(id), Type::Class(class)) => {
                (variable, Term::symbol(self.words.hierarchy(*class), known_name(id).into(), &[]))
            }
            (Datum::Object(_), _) => (variable, Term::null()),
            (Datum::Plain(literal), _) => (variable, self.constant(&literal)),
        };
        Valuation(values.map(term).collect())
    }

    /// Leaves the values of the variables to the solver. Decoding for the query gives those of its own variables.
    pub fn open_valuation(&mut self, query: QueryId, variables: &[(VariableId, Type)]) -> Valuation {
        let (mut valuation, mut decoded) = (Valuation::default(), Vec::new());
        for (variable, ty) in variables {
            let function =
                self.rules.total_base("any", &[], &[], self.words.sort(ty).unwrap_or(Sort::Integer));
            valuation.0.insert(*variable, pinned("Any", function.value(&[])));
            decoded.extend(self.model[query].variables.contains(variable).then_some((*variable, function)));
        }
        let bindings = self.environment(&valuation).variables;
        self.histories.insert(query, History { variables: decoded, flags: Vec::new(), bindings });
        valuation
    }

    /// The predicate of the times at which the expression is true; with a step of supply, true before that step.
    pub fn holds_at(
        &mut self,
        expr: &Expr,
        valuation: &Valuation,
        supply: Option<&SupplyStep>,
    ) -> PredicateId {
        self.about("fact");
        let mut env = self.environment(valuation);
        if let Some(supply) = supply {
            (env.now, env.before) = (supply.before.clone(), supply.before.clone());
        }
        let holds = self.truth(expr, &env).yes;
        self.of_time(holds)
    }

    /// Two predicates of the time: that a later round of the event's loops starts where the truth of the expression
    /// is not `wanted`, and that a round returns to a loop head there.
    pub fn fails_in_loop(
        &mut self,
        event: EventId,
        expr: &Expr,
        wanted: bool,
        valuation: &Valuation,
    ) -> [PredicateId; 2] {
        self.about("fact");
        let rounds = self.transitions.occurrences[event.0].rounds.iter();
        let (entries, returns): (Vec<_>, Vec<_>) =
            rounds.map(|rounds| (rounds.entries.clone(), rounds.returns.clone())).unzip();
        [entries, returns].map(|places| {
            let mut failures = Vec::new();
            for (_, place) in places.concat() {
                let env = Env { variables: self.environment(valuation).variables, ..place.env };
                failures.push(place.at & self.truth(expr, &env).yes.when(!wanted));
            }
            self.of_time(Prop::any(failures))
        })
    }

    /// The steps of an `always possible` query. Unlike in other queries, a variable need not keep its type.
    pub fn steps_of(&mut self, query: QueryId, valuation: &Valuation) -> Vec<StepPredicates> {
        let steps = self.step_conditions(query, valuation).into_iter();
        steps
            .map(|[skips, matches]| StepPredicates {
                skips: self.of_time(skips),
                matches: self.of_time(matches),
            })
            .collect()
    }

    /// The predicate of the times by which the events since time 0 have matched the query's steps. It also holds
    /// where the shortcut is true after events that the first step may skip.
    pub fn continues(
        &mut self,
        query: QueryId,
        valuation: &Valuation,
        shortcut: Option<&Expr>,
    ) -> PredicateId {
        let (time, earlier) = ([self.time.clone()], [self.earlier.clone()]);
        let (mut matched, mut first) = (self.time.term().equals(&0.into()), None);
        for (step, [skips, matches]) in
            self.model[query].steps.iter().zip(self.step_conditions(query, valuation))
        {
            let armed = self.rules.declare("armed", &[], &time, None);
            let was_armed = self.is_later() & armed.at(&earlier).holds(&[]);
            let stays = was_armed.clone() & skips & (!step.next).into();
            self.rules.derive(&armed, &[], vec![matched.into(), stays.into()]);
            let needs_event = step.next || matches!(step.matcher, Matcher::On(..));
            matched = if needs_event { was_armed } else { armed.holds(&[]) } & matches;
            first.get_or_insert(armed);
        }
        if let Some((armed, shortcut)) = first.zip(shortcut) {
            let env = self.environment(valuation);
            matched = matched | (self.is_later() & armed.holds(&[]) & self.truth(shortcut, &env).yes);
        }
        self.of_time(matched)
    }

    /// A step that adds any objects to the classes that `may_grow`, with any links of the associations that
    /// `may_link`. The `promise` must be true after it, with `oclIsNew` for its objects.
    pub fn supply_step(
        &mut self,
        may_grow: impl Fn(ClassId) -> bool,
        may_link: impl Fn(AssociationId) -> bool,
        promise: &Expr,
    ) -> SupplyStep {
        self.about("supply");
        let (model, after) = (self.model, State::at(&self.time));
        let mut marks = BTreeMap::<Sort, Definition>::new();
        for class in model.class_ids().filter(|&class| may_grow(class)) {
            let sort = self.words.objects(class);
            marks.entry(sort).or_insert_with(|| self.rules.base("supplied", &[sort], &[], None));
        }
        let is_new = |object: &Term| {
            marks.get(&object.sort()).map_or(false.into(), |mark| mark.holds(std::slice::from_ref(object)))
        };
        let (mut before, mut breaches) = (after.clone(), Vec::new());
        let mut take_back = |this: &mut Self, fluent: Fluent, is_allowed: bool| {
            let keys = this.signature(fluent).0;
            let is_added = Prop::any(terms(&keys).iter().map(is_new));
            if is_allowed {
                let drop = this.rules.define("supplied", &keys, None, vec![is_added.into()]);
                this.set_change(&mut before, fluent, Change { put: Definition::never(None), drop });
            } else {
                breaches
                    .push(Prop::exists(&keys, this.reader(&after, fluent).holds(&terms(&keys)) & is_added));
            }
        };
        for class in model.class_ids() {
            take_back(self, self.membership(class), may_grow(class));
        }
        for id in model.association_ids().filter(|&id| model[id].class.is_none()) {
            take_back(self, Fluent::Links(id), may_link(id));
        }
        // An instance of an association class is new exactly if one of its ends is.
        for (id, class) in model.association_ids().filter_map(|id| Some((id, model[id].class?))) {
            let link = self.instances(&after, class);
            let key = terms(&link.variables);
            let end = |role| self.reader(&after, Fluent::End(id, role)).value(&key);
            let (has_new_end, is_new) =
                (Prop::any((0..model[id].roles.len()).map(|role| is_new(&end(role)))), is_new(&key[0]));
            breaches.push(link.has((has_new_end.clone() & !is_new.clone()) | (is_new & !has_new_end)));
        }
        let time = [self.time.clone()];
        let keeps_promise =
            self.truth(promise, &Env { before: before.clone(), ..Env::new(&time, &after) }).yes;
        let was_valid = self.is_still_valid(&after, &before, &time);
        SupplyStep { before, is_legal: self.of_time(!Prop::any(breaches) & keeps_promise & was_valid) }
    }

    /// For each step, what [`StepPredicates`] has.
    fn step_conditions(&mut self, query: QueryId, valuation: &Valuation) -> Vec<[Prop; 2]> {
        let (query, env) = (&self.model[query], self.environment(valuation));
        let across = Env { before: State::at(&self.earlier), ..env.clone() };
        let mut conditions = Vec::new();
        for step in &query.steps {
            self.about(&query.name);
            let banned: Vec<_> = step.without.iter().map(|pattern| self.pattern(pattern, &env)).collect();
            let skips = self.transitions.committed.clone() & !Prop::any(banned);
            let matches = match &step.matcher {
                Matcher::Condition(condition) if step.next => skips.clone() & self.truth(condition, &env).yes,
                Matcher::Condition(condition) => self.truth(condition, &env).yes,
                Matcher::On(patterns, condition) => {
                    let holds = condition.as_ref().map(|condition| self.truth(condition, &across).yes);
                    let occurs: Vec<_> = patterns.iter().map(|pattern| self.pattern(pattern, &env)).collect();
                    Prop::any(occurs) & Prop::all(holds)
                }
            };
            conditions.push([skips, matches]);
        }
        conditions
    }

    fn environment(&self, valuation: &Valuation) -> Env<'m> {
        let mut env = Env::new(std::slice::from_ref(&self.time), &State::at(&self.time));
        env.variables.extend(valuation.0.iter().map(|(&variable, term)| (variable, term.clone())));
        env
    }

    fn of_time(&mut self, condition: Prop) -> PredicateId {
        let predicate = PredicateId(self.schema().predicates.len());
        let (name, time) = (self.rules.topic.clone(), [self.time.clone()]);
        self.rules.seal(&name, &[], &time, None, vec![condition.into()]);
        predicate
    }
}
