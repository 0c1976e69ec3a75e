//! Flattens first-order formulas into Datalog rules, in the manner of the Lloyd-Topor transformation.
//!
//! Conjunctions and function terms are written out in a rule's body. Each disjunction, negation, choice and
//! aggregate gets a helper predicate. Helpers are hash-consed: two with equal rules are the same predicate.

use std::sync::Arc;

use ahash::AHashMap;

use super::clause::{Clause, clock_of};
use super::names::Names;
use super::{Case, Definition, Prop, PropKind, Term, TermKind, Var};
use crate::runtime::stack::deep;
use crate::runtime::tuning::Threshold;
use crate::solver::datalog::{
    self, Aggregate, Atom, Comparison, Literal, Origin, Predicate, PredicateId, Schema, Sort,
};

const MAX_INPUTS: usize = 2;

/// The key under which a helper is shared: its rules, without the names of their variables and of their
/// predicate.
type Shape = (Vec<Sort>, bool, Vec<(Vec<datalog::Term>, Vec<Literal>, Vec<Sort>)>);

#[derive(Default)]
pub struct Rules {
    pub schema: Schema,
    pub names: Names,
    /// What helpers are named after.
    pub topic: String,
    /// While this is set, what is denied is listed here and does not become a rule.
    pub gathered: Option<Vec<Prop>>,
    helpers: AHashMap<Shape, PredicateId>,
}

impl Rules {
    /// A predicate over keys of these sorts, then the clocks, then a function's value.
    pub fn declare(&mut self, name: &str, keys: &[Sort], clocks: &[Var], sort: Option<Sort>) -> Definition {
        let sorts: Vec<Sort> =
            keys.iter().copied().chain(clocks.iter().map(|c| c.0.sort)).chain(sort).collect();
        let (name, value) = (self.names.unique(name), sort.map(|_| sorts.len() - 1));
        let predicate = self.schema.declare(Predicate { name, sorts, value, ..Predicate::default() });
        Definition { predicate: Some(predicate), captured: clocks.to_vec(), sort, total: false }
    }

    pub fn base(&mut self, name: &str, keys: &[Sort], clocks: &[Var], sort: Option<Sort>) -> Definition {
        let definition = self.declare(name, keys, clocks, sort);
        self.amend(&definition, |predicate| predicate.base = true);
        definition
    }

    pub fn total_base(&mut self, name: &str, keys: &[Sort], clocks: &[Var], sort: Sort) -> Definition {
        let definition = self.base(name, keys, clocks, Some(sort));
        self.amend(&definition, |predicate| predicate.total = true);
        Definition { total: true, ..definition }
    }

    pub fn amend(&mut self, definition: &Definition, change: impl FnOnce(&mut Predicate)) {
        if let Some(predicate) = definition.predicate {
            change(&mut self.schema.predicates[predicate.0]);
        }
    }

    pub fn comment(&mut self, definition: &Definition, comment: String) {
        self.amend(definition, |predicate| predicate.comment = Some(comment));
    }

    /// Gives a declared predicate its rules. Variables that are not in its head are existential.
    pub fn derive(&mut self, head: &Definition, keys: &[Var], cases: Vec<Case>) {
        for case in split(cases) {
            let clause = self.clause(&[keys, &head.captured].concat(), &case);
            let rule = self.close(clause).finish(head.predicate);
            self.schema.rules.push(Arc::new(rule));
        }
    }

    /// Declares a predicate of exactly these keys and clocks, and gives it its rules. Unlike
    /// [`Self::define`], it captures no variable and is never shared.
    pub fn seal(
        &mut self,
        name: &str,
        keys: &[Var],
        clocks: &[Var],
        sort: Option<Sort>,
        cases: Vec<Case>,
    ) -> Definition {
        let sorts: Vec<Sort> = keys.iter().map(|key| key.0.sort).collect();
        let head = self.declare(name, &sorts, clocks, sort);
        self.derive(&head, keys, cases);
        head
    }

    /// Defines a predicate of the clocks for the proposition, and returns its atom. Any other clock is
    /// existential.
    pub fn name(&mut self, name: &str, clocks: &[Var], prop: Prop) -> Prop {
        if prop.is(false) { prop } else { self.seal(name, &[], clocks, None, vec![prop.into()]).holds(&[]) }
    }

    pub fn deny(&mut self, origin: Option<Origin>, prop: Prop) {
        if let Some(gathered) = &mut self.gathered {
            return gathered.push(prop);
        }
        for case in split(vec![prop.into()]) {
            let clause = self.clause(&[], &case);
            let rule = self.close(clause).finish(None);
            self.schema.rules.push(Arc::new(datalog::Rule { origin, ..rule }));
        }
    }

    /// Adds denials which say that the condition holds wherever the context does.
    pub fn require(&mut self, origin: Option<Origin>, context: &Prop, condition: &Prop) {
        match &condition.0.kind {
            PropKind::And(parts) if condition.0.width < 20 * Threshold::RuleBody.get() => {
                parts.iter().for_each(|part| self.require(origin, context, part));
            }
            _ => self.deny(origin, context.clone() & !condition.clone()),
        }
    }

    /// A helper predicate of the keys and of whatever else the cases mention.
    pub fn define(&mut self, name: &str, keys: &[Var], sort: Option<Sort>, cases: Vec<Case>) -> Definition {
        let mut clauses: Vec<Clause> =
            split(cases).iter().map(|case| deep(|| self.clause(keys, case))).collect();
        if clauses.is_empty() {
            return Definition::never(sort);
        }
        let mut captured = self.captured(keys, &mut clauses);
        // An input is a value that the event chooses. Passing it as an argument lets all events share the
        // helper, but each argument multiplies the tuples of a bottom-up evaluation. So the helper looks its
        // inputs up itself if they are many, or if it depends on the current time anyway.
        let knows_time =
            captured.iter().any(|variable| variable.0.sort == Sort::TIME && clock_of(variable).is_none());
        if knows_time || captured.iter().filter(|variable| variable.is_input()).count() > MAX_INPUTS {
            clauses.iter_mut().for_each(|clause| self.expand(clause, Var::is_input));
            captured = self.captured(keys, &mut clauses);
        }
        let is_implied = |variable: &Var| clock_of(variable).is_some_and(|clock| captured.contains(&clock));
        let (earlier, mut captured): (Vec<Var>, Vec<Var>) = captured.iter().cloned().partition(is_implied);
        captured.sort_by_key(|variable| variable.0.sort.is_clock().then_some(variable.0.sort));
        let unnamed = Some(PredicateId(self.schema.predicates.len()));
        let finish = |mut clause: Clause| {
            earlier.iter().for_each(|variable| clause.spell_out(variable));
            let more: Vec<_> =
                captured.iter().map(|variable| datalog::Term::Variable(clause.variable(variable))).collect();
            clause.head.splice(keys.len()..keys.len(), more);
            clause.finish(unnamed)
        };
        let rules: Vec<_> = clauses.into_iter().map(finish).collect();
        let sorts: Vec<Sort> = keys.iter().chain(&captured).map(|variable| variable.0.sort).collect();
        let outline = |rule: &datalog::Rule| {
            let head = rule.head.iter().flat_map(|head| head.arguments.clone()).collect();
            (head, rule.body.clone(), rule.variables.iter().map(|variable| variable.1).collect())
        };
        let shape =
            ([&sorts[..], sort.as_slice()].concat(), sort.is_some(), rules.iter().map(outline).collect());
        let predicate = self.helpers.get(&shape).copied().or_else(|| {
            let predicate = self.declare(name, &sorts, &[], sort).predicate?;
            self.schema.rules.extend(rules.into_iter().map(Arc::new));
            self.helpers.insert(shape, predicate);
            Some(predicate)
        });
        Definition { predicate, captured, sort, total: false }
    }

    /// The free variables of the clauses. Making a numeric one safe can bring in more, so this runs to a
    /// fixpoint.
    fn captured(&mut self, keys: &[Var], clauses: &mut [Clause]) -> Vec<Var> {
        let mut captured: Vec<Var> = Vec::new();
        loop {
            for variable in keys.iter().chain(&captured) {
                clauses.iter_mut().for_each(|clause| self.confine(clause, variable));
            }
            let known = captured.len();
            for (variable, _) in clauses.iter().flat_map(|clause| &clause.free) {
                captured.extend((!captured.contains(variable)).then(|| variable.clone()));
            }
            if captured.len() == known {
                return captured;
            }
        }
    }

    /// A clause whose head is the keys and then the case's value.
    fn clause(&mut self, keys: &[Var], case: &Case) -> Clause {
        let mut clause = Clause::default();
        clause.open(keys);
        clause.head = (0..keys.len()).map(datalog::Term::Variable).collect();
        clause.open(&case.variables);
        self.write_out(&mut clause, &case.guard);
        if let Some(value) = &case.value {
            let is_whole_rule = case.guard.is(true) && keys.is_empty() && case.variables.is_empty();
            let value =
                if is_whole_rule { self.spell(&mut clause, value) } else { self.term(&mut clause, value) };
            clause.head.push(value);
        }
        clause.bound.truncate(keys.len());
        clause
    }

    /// Makes a numeric variable safe.
    fn confine(&mut self, clause: &mut Clause, variable: &Var) {
        if let Some(domain) = &variable.0.domain {
            let numbered = clause.variable(variable);
            if !clause.safe()[numbered] {
                self.write_out(clause, &domain.holds(&[variable.term()]));
            }
        }
    }

    /// Adds an equation between each chosen variable and the term that it abbreviates, so that it is no
    /// longer free.
    fn expand(&mut self, clause: &mut Clause, is_chosen: impl Fn(&Var) -> bool) {
        while let Some(at) = clause.free.iter().position(|(variable, _)| is_chosen(variable)) {
            let (variable, numbered) = clause.free.remove(at);
            let Some(meaning) = &variable.0.meaning else { continue };
            let value = self.spell(clause, meaning);
            clause.push(Literal::Compare(value, Comparison::Equal, datalog::Term::Variable(numbered)));
        }
    }

    fn close(&mut self, mut clause: Clause) -> Clause {
        self.expand(&mut clause, |variable| variable.0.meaning.is_some() && !variable.0.sort.is_clock());
        clause.free.clone().iter().for_each(|(variable, _)| clause.spell_out(variable));
        clause
    }

    fn write(&mut self, clause: &mut Clause, prop: &Prop) {
        if prop.0.width > 1 && clause.literals.len() + prop.0.width > Threshold::RuleBody.get() {
            let atom = self.helper_atom(clause, prop);
            clause.push(Literal::Holds(atom));
        } else {
            deep(|| self.write_out(clause, prop));
        }
    }

    fn write_out(&mut self, clause: &mut Clause, prop: &Prop) {
        let literal = match &prop.0.kind {
            PropKind::Constant(true) => return,
            PropKind::Constant(false) => {
                Literal::Compare(datalog::Term::integer(0), Comparison::Less, datalog::Term::integer(0))
            }
            PropKind::Holds(predicate, arguments) => Literal::Holds(self.atom(clause, *predicate, arguments)),
            PropKind::Compare(left, comparison, right) => {
                Literal::Compare(self.term(clause, left), *comparison, self.term(clause, right))
            }
            PropKind::Defined(term) => match self.spell(clause, term) {
                // A literal that divides by zero is false.
                value @ datalog::Term::Arithmetic(..) => {
                    Literal::Compare(value.clone(), Comparison::LessOrEqual, value)
                }
                _ => return,
            },
            PropKind::Between(variable, low, high) => {
                Literal::Between(clause.variable(variable), self.term(clause, low), self.term(clause, high))
            }
            PropKind::And(parts) => return parts.iter().for_each(|part| self.write(clause, part)),
            PropKind::Or(_) => Literal::Holds(self.helper_atom(clause, prop)),
            PropKind::Not(inner) => Literal::Not(match &inner.0.kind {
                PropKind::Holds(predicate, arguments) if arguments.iter().all(Term::is_total) => {
                    self.atom(clause, *predicate, arguments)
                }
                _ => self.helper_atom(clause, inner),
            }),
            PropKind::Exists(variables, body) => {
                let outside = clause.bound.len();
                clause.open(variables);
                self.write_out(clause, body);
                return clause.bound.truncate(outside);
            }
        };
        clause.push(literal);
    }

    fn helper_atom(&mut self, clause: &mut Clause, prop: &Prop) -> Atom {
        let helper = prop
            .0
            .named
            .get_or_init(|| self.define(&self.topic.clone(), &[], None, vec![prop.clone().into()]));
        let predicate = helper.predicate.or_else(|| self.declare("impossible", &[], &[], None).predicate);
        self.atom(clause, predicate.unwrap_or(PredicateId(0)), &super::terms(&helper.captured))
    }

    fn atom(&mut self, clause: &mut Clause, predicate: PredicateId, arguments: &[Term]) -> Atom {
        Atom { predicate, arguments: arguments.iter().map(|argument| self.term(clause, argument)).collect() }
    }

    fn term(&mut self, clause: &mut Clause, term: &Term) -> datalog::Term {
        // An aggregate always gets a helper, so that all its uses share one term and are known to be equal.
        let is_total = matches!(term.0.kind, TermKind::Total(..));
        if is_total || (term.0.width > 1 && clause.literals.len() + term.0.width > Threshold::RuleBody.get())
        {
            self.helper_value(clause, term, || vec![Case::giving(true.into(), term.clone())])
        } else {
            deep(|| self.spell(clause, term))
        }
    }

    fn spell(&mut self, clause: &mut Clause, term: &Term) -> datalog::Term {
        match &term.0.kind {
            TermKind::Variable(variable) => datalog::Term::Variable(clause.variable(variable)),
            TermKind::Number(number) => datalog::Term::Number(number.clone()),
            TermKind::Symbol(sort, name, stamps) => {
                let stamps = stamps.iter().map(|stamp| self.spell(clause, stamp)).collect();
                datalog::Term::Symbol { sort: *sort, name: name.clone(), stamps }
            }
            TermKind::Arithmetic(operator, left, right) => {
                self.term(clause, left).apply(*operator, self.term(clause, right))
            }
            TermKind::Apply(predicate, keys) => {
                let mut atom = self.atom(clause, *predicate, keys);
                let known = clause.literals.iter().find_map(|literal| match literal {
                    Literal::Holds(other) if other.predicate == *predicate => other
                        .arguments
                        .split_last()
                        .filter(|(_, keys)| *keys == atom.arguments)
                        .map(|(value, _)| value.clone()),
                    _ => None,
                });
                known.unwrap_or_else(|| {
                    let value =
                        datalog::Term::Variable(clause.fresh(self.value_name(term.sort()), term.sort()));
                    atom.arguments.push(value.clone());
                    clause.push(Literal::Holds(atom));
                    value
                })
            }
            TermKind::Choice(cases) => match &cases[..] {
                [Case { variables, guard, value: Some(value) }] if variables.is_empty() => {
                    self.write(clause, guard);
                    self.term(clause, value)
                }
                _ => self.helper_value(clause, term, || cases.clone()),
            },
            TermKind::Total(members, keys) => {
                let keys: Vec<_> =
                    keys.iter().map(|&sort| clause.fresh(self.value_name(sort), sort)).collect();
                let outer: Vec<_> =
                    members.captured.iter().map(|variable| clause.variable(variable)).collect();
                let weight = members.sort.map(|sort| clause.fresh("W", sort));
                let arguments =
                    keys.iter().chain(&outer).chain(&weight).map(|&v| datalog::Term::Variable(v)).collect();
                let body = members.predicate.map(|predicate| Literal::Holds(Atom { predicate, arguments }));
                let result = clause.fresh("N", term.sort());
                let aggregate = Aggregate { result, weight, keys, body: body.into_iter().collect(), outer };
                clause.push(Literal::Aggregate(Box::new(aggregate)));
                datalog::Term::Variable(result)
            }
        }
    }

    fn helper_value(
        &mut self,
        clause: &mut Clause,
        term: &Term,
        cases: impl FnOnce() -> Vec<Case>,
    ) -> datalog::Term {
        let helper =
            term.0.named.get_or_init(|| self.define(&self.topic.clone(), &[], Some(term.sort()), cases()));
        if helper.predicate.is_none() {
            self.write_out(clause, &false.into());
            return datalog::Term::integer(0);
        }
        self.spell(clause, &helper.value(&[]))
    }

    fn value_name(&self, sort: Sort) -> &str {
        if sort.is_symbolic() { self.schema.sort_name(sort).get(..1).unwrap_or("V") } else { "N" }
    }
}

/// The cases that can apply, with one for each side of a disjunction.
fn split(cases: Vec<Case>) -> Vec<Case> {
    let mut single = Vec::new();
    for case in cases.into_iter().filter(Case::is_possible) {
        match &case.guard.0.kind {
            PropKind::Or(parts) => {
                single.extend(parts.iter().map(|part| Case { guard: part.clone(), ..case.clone() }))
            }
            _ => single.push(case),
        }
    }
    single
}
