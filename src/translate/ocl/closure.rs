//! OCL's `closure`, as a transitive closure: a recursive predicate over the relation that the body defines.
//!
//! A proof also gets laws that hold of every transitive closure. They need induction over paths, so the solver could
//! not get them by unfolding the definition.

use std::collections::BTreeMap;

use bauml_lang::model::{Expr, ExprKind, Navigation, VariableId};

use super::collections::Member;
use super::values::Env;
use crate::solver::datalog::{PredicateId, Sort};
use crate::translate::logic::{Case, Definition, Prop, Term, Var};
use crate::translate::{Purpose, Translation};

/// The earlier closures that a new one is related to.
const MOST_RELATIVES: usize = 3;

/// A relation among objects of several sorts, as one predicate for each pair of sorts.
#[derive(Clone)]
struct Relation(BTreeMap<[Sort; 2], Definition>);

/// A relation and its transitive closure.
#[derive(Clone)]
pub struct Closure {
    step: Relation,
    path: Relation,
    /// Whether the steps are the links of one association.
    is_of_links: bool,
}

impl Relation {
    fn holds(&self, from: &Term, to: &Term) -> Prop {
        self.0
            .get(&[from.sort(), to.sort()])
            .map_or(false.into(), |part| part.holds(&[from.clone(), to.clone()]))
    }

    fn sorts(&self) -> Vec<Sort> {
        let mut sorts: Vec<_> = self.0.keys().flatten().copied().collect();
        sorts.sort_unstable();
        sorts.dedup();
        sorts
    }

    /// What its predicates depend on besides the two objects.
    fn captured(&self) -> Vec<Var> {
        let mut captured = Vec::new();
        for variable in self.0.values().flat_map(|part| &part.captured) {
            captured.extend((!captured.contains(variable)).then(|| variable.clone()));
        }
        captured
    }

    /// The same with each of the `old` captured variables replaced.
    fn renamed(&self, old: &[Var], new: &[Var]) -> Relation {
        let rename =
            |variable: &Var| old.iter().position(|it| it == variable).map_or(variable, |at| &new[at]).clone();
        let part = |part: &Definition| part.at(&part.captured.iter().map(rename).collect::<Vec<_>>());
        Relation(self.0.iter().map(|(&sorts, definition)| (sorts, part(definition))).collect())
    }

    /// What tells it from other relations: its predicates, and which captured variable each of their arguments is.
    fn shape(&self) -> Vec<(Option<PredicateId>, Vec<usize>)> {
        let captured = self.captured();
        let position = |variable: &Var| captured.iter().position(|it| it == variable);
        self.0
            .values()
            .map(|part| (part.predicate, part.captured.iter().filter_map(position).collect()))
            .collect()
    }
}

impl Closure {
    fn at(&self, captured: &[Var]) -> Closure {
        let old = self.step.captured();
        Closure { step: self.step.renamed(&old, captured), path: self.path.renamed(&old, captured), ..*self }
    }

    /// The closure at a time, if it depends on nothing else.
    fn at_time(&self, time: &Var) -> Option<Closure> {
        match &self.step.captured()[..] {
            [] => Some(self.clone()),
            [only] => (only.0.sort == Sort::TIME).then(|| self.at(std::slice::from_ref(time))),
            _ => None,
        }
    }
}

/// The condition that some object of one of the sorts passes the test.
fn some(sorts: &[Sort], test: impl Fn(&Term) -> Prop) -> Prop {
    Prop::any(
        sorts
            .iter()
            .map(|&sort| Var::new("Via", sort))
            .map(|via| Prop::exists(std::slice::from_ref(&via), test(&via.term()))),
    )
}

fn same(left: &Term, right: &Term) -> Prop {
    if left.sort() == right.sort() { left.equals(right) } else { false.into() }
}

impl<'m> Translation<'m> {
    /// The members of the source, and all that repeated steps of the body lead to from them.
    pub(crate) fn closure<'e>(
        &mut self,
        source: &'e Expr,
        variable: VariableId,
        body: &'e Expr,
        env: &Env<'e>,
    ) -> Option<Vec<Member<'e>>>
    where
        'm: 'e,
    {
        let (starts, mut sorts, mut step) = (self.objects(source, env)?, Vec::new(), BTreeMap::new());
        let meet = |sorts: &mut Vec<Sort>, term: &Term| {
            sorts.extend((!sorts.contains(&term.sort())).then(|| term.sort()))
        };
        starts.iter().for_each(|(term, _)| meet(&mut sorts, term));
        let links = self.along_links(variable, body, env);
        let mut done = if links.is_some() { usize::MAX } else { 0 };
        if let Some((part, sort, _)) = &links {
            step.extend(part.predicate.map(|_| ([*sort; 2], part.clone())));
            sorts = vec![*sort];
        }
        while let Some(from) = sorts.get(done).map(|&sort| Var::new("From", sort)) {
            done += 1;
            let next =
                self.objects(body, &env.with(variable, from.term().into(), std::slice::from_ref(&from)))?;
            next.iter().for_each(|(term, _)| meet(&mut sorts, term));
            for to in sorts.iter().map(|&sort| Var::new("To", sort)) {
                let case = |(term, member): &(Term, Member)| Case {
                    variables: member.variables.clone(),
                    guard: member.guard.clone() & same(term, &to.term()),
                    value: None,
                };
                let (name, ends) = (format!("step_{}", self.rules.topic), [from.clone(), to.clone()]);
                let part = self.rules.define(&name, &ends, None, next.iter().map(case).collect());
                step.extend(part.predicate.map(|_| (ends.map(|end| end.0.sort), part)));
            }
        }
        let (path, mut all) = (self.paths(Relation(step), links.is_some())?, Vec::new());
        for (start, member) in starts {
            for end in sorts.iter().map(|&sort| Var::new("To", sort)) {
                let is_backward = links.as_ref().is_some_and(|links| links.2);
                let guard = if is_backward {
                    path.holds(&end.term(), &start)
                } else {
                    path.holds(&start, &end.term())
                };
                all.push(Member { value: end.term().into(), variables: vec![end], guard }.inside(&member));
            }
            all.push(member.given(start.defined()));
        }
        Some(all)
    }

    /// If the body just follows an association within one hierarchy: its links from the first end to the second, their
    /// sort, and whether the body goes the other way. So ancestors and descendants are one closure.
    fn along_links(
        &mut self,
        variable: VariableId,
        body: &Expr,
        env: &Env,
    ) -> Option<(Definition, Sort, bool)> {
        let ExprKind::Navigate { object, navigation, moment } = &body.kind else { return None };
        let (&Navigation::ToEnd { association, from, .. }, state) = (navigation, env.state(*moment)) else {
            return None;
        };
        let [first, second] = &self.model[association].roles[..] else { return None };
        let sort = self.words.objects(first.class);
        let gives_all = body.ty.element().is_some() || self.is_single(state, *navigation);
        if object.as_variable() != Some(variable) || sort != self.words.objects(second.class) || !gives_all {
            return None;
        }
        let ends = [Var::new("From", sort), Var::new("To", sort)];
        let forward = Navigation::ToEnd { association, from: 0, to: 1 };
        let (variables, guard, far) = self.neighbours(state, &ends[0].term().into(), forward);
        let case = Case { variables, guard: guard & far.term.equals(&ends[1].term()), value: None };
        Some((
            self.rules.define(&format!("step_{}", self.rules.topic), &ends, None, vec![case]),
            sort,
            from == 1,
        ))
    }

    /// The members of a collection, each with its term. `None` unless all are symbolic, as objects are.
    fn objects<'e>(&mut self, collection: &'e Expr, env: &Env<'e>) -> Option<Vec<(Term, Member<'e>)>>
    where
        'm: 'e,
    {
        let members = self.members(collection, env, false).into_iter();
        let mut members: Vec<_> =
            members.map(|it| Some((self.as_scalar(&it.value)?.term, it))).collect::<Option<_>>()?;
        members.retain(|(term, _)| !term.is_null());
        members.iter().all(|(term, _)| term.sort().is_symbolic()).then_some(members)
    }

    /// The transitive closure of a binary relation.
    fn paths(&mut self, step: Relation, is_of_links: bool) -> Option<Relation> {
        let captured = step.captured();
        if captured.iter().any(|variable| variable.0.domain.is_some()) {
            return None;
        }
        if let Some(known) = self.closures.iter().find(|known| known.step.shape() == step.shape()) {
            return Some(known.at(&captured).path);
        }
        let others: Vec<Var> = captured.iter().map(|other| Var::new(&other.0.name, other.0.sort)).collect();
        let (step, sorts, name) =
            (step.renamed(&captured, &others), step.sorts(), format!("path_{}", self.rules.topic));
        let pairs = sorts.iter().flat_map(|&from| sorts.iter().map(move |&to| [from, to]));
        let path =
            Relation(pairs.map(|ends| (ends, self.rules.declare(&name, &ends, &others, None))).collect());
        for (&[from, to], part) in &path.0 {
            let ends = [Var::new("From", from), Var::new("To", to)];
            let [from, to] = ends.each_ref().map(Var::term);
            let cases =
                [step.holds(&from, &to), some(&sorts, |via| step.holds(&from, via) & path.holds(via, &to))];
            self.rules.derive(part, &ends, cases.map(Case::from).into());
            if self.purpose != Purpose::Search {
                // Paths compose, and each has a last step.
                let composed = some(&sorts, |via| path.holds(&from, via) & path.holds(via, &to));
                self.rules.deny(None, composed & !path.holds(&from, &to));
                let last =
                    some(&sorts, |via| step.holds(via, &to) & (same(via, &from) | path.holds(&from, via)));
                self.rules.deny(None, path.holds(&from, &to) & !last);
            }
        }
        let closure = Closure { step, path, is_of_links };
        if self.purpose != Purpose::Search {
            self.relate_closures(&closure);
        }
        self.closures.push(closure.clone());
        Some(closure.at(&captured).path)
    }

    /// Relates the closure to itself before an event, and to others over the same objects, which may run either way.
    fn relate_closures(&mut self, closure: &Closure) {
        let Some((now, before)) = closure.at_time(&self.time).zip(closure.at_time(&self.earlier)) else {
            return;
        };
        if !closure.step.captured().is_empty() {
            self.require_differing_steps(self.is_later(), [&now, &before], false);
        }
        let relatives = self.closures.iter().filter(|other| {
            other.step.sorts() == closure.step.sorts() && !(other.is_of_links && closure.is_of_links)
        });
        for other in
            relatives.filter_map(|other| other.at_time(&self.time)).take(MOST_RELATIVES).collect::<Vec<_>>()
        {
            for is_reversed in [false, true] {
                self.require_differing_steps(true.into(), [&now, &other], is_reversed);
            }
        }
    }

    /// A path that only one of two relations has contains a first step that the other lacks, and a last one. Up to the
    /// first, and from the last on, it is a path of both. Where an event adds or removes one link, the two steps are
    /// that link, and this says exactly which paths come or go.
    fn require_differing_steps(&mut self, context: Prop, closures: [&Closure; 2], is_reversed: bool) {
        for [one, other] in [closures, [closures[1], closures[0]]] {
            let sorts = one.step.sorts();
            let theirs = |relation: &Relation, a: &Term, b: &Term| {
                if is_reversed { relation.holds(b, a) } else { relation.holds(a, b) }
            };
            for &[from, to] in one.path.0.keys() {
                let [from, to] = [Var::new("From", from), Var::new("To", to)].map(|end| end.term());
                let is_extra =
                    context.clone() & one.path.holds(&from, &to) & !theirs(&other.path, &from, &to);
                for is_first in [true, false] {
                    let leads = |a: &Term, b: &Term, in_both: bool| {
                        same(a, b)
                            | if in_both {
                                one.path.holds(a, b) & theirs(&other.path, a, b)
                            } else {
                                one.path.holds(a, b)
                            }
                    };
                    let differs = |a: &Term, b: &Term| {
                        one.step.holds(a, b)
                            & !theirs(&other.step, a, b)
                            & leads(&from, a, is_first)
                            & leads(b, &to, !is_first)
                    };
                    self.rules
                        .deny(None, is_extra.clone() & !some(&sorts, |a| some(&sorts, |b| differs(a, b))));
                }
            }
        }
    }
}
