//! From statements to a schema: sorts are inferred where they are not declared, and each rule must be safe.
//!
//! A predicate with no rule is a base predicate. An argument that nothing gives a sort is an `object`,
//! or an `integer` if it meets arithmetic.

use std::ops::Range;
use std::sync::Arc;

use ahash::AHashMap;
use petgraph::unionfind::UnionFind;

use super::parse::{self, Statement, TextError};
use super::{
    Aggregate, Atom, Comparison, Literal, MAX_WIDTH, Origin, Predicate, PredicateId, Rule, Schema, Sort,
    SortDeclaration, SortId, Term, Variable, schedule, stratify,
};

/// A schema, the place in the text of each denial's [`Origin`], and a predicate without arguments that
/// holds when some instance of the goal does.
/// The goal may leave out all its arguments. Errors in it have an empty place.
pub fn parse_goal(text: &str, goal: &str) -> Result<(Schema, Vec<Range<usize>>, PredicateId), TextError> {
    let in_goal = |error: TextError| TextError { message: format!("in the goal: {error}"), place: 0..0 };
    resolve(text, parse::goal(goal).map_err(in_goal)?)
}

/// An error that is yet to get its place in the text.
type Message = String;
/// A sort variable. Sorts are inferred by unification, on a union-find structure over these.
type Slot = usize;

#[derive(Default)]
struct Resolver {
    schema: Schema,
    predicates: AHashMap<String, (PredicateId, Vec<Slot>)>,
    declared: ahash::AHashSet<PredicateId>,
    sorts: AHashMap<String, Sort>,
    /// The values of the finite sorts.
    values: ahash::AHashSet<(Sort, Arc<str>)>,
    symbols: AHashMap<String, Slot>,
    slots: UnionFind<Slot>,
    /// By root slot: its sort if known, and whether it must be a number or a symbol.
    facts: Vec<(Option<Sort>, Option<bool>)>,
    variables: Vec<(Arc<str>, Slot)>,
}

fn resolve(
    text: &str,
    parse::Atom(name, mut arguments): parse::Atom,
) -> Result<(Schema, Vec<Range<usize>>, PredicateId), TextError> {
    let statements = parse::statements(text)?;
    let mut resolver = Resolver::default();
    let at = |place: &Range<usize>| {
        let place = place.clone();
        move |message| TextError { message, place }
    };
    for sorts_first in [true, false] {
        for (statement, place) in
            statements.iter().filter(|(s, _)| matches!(s, Statement::Sort { .. }) == sorts_first)
        {
            resolver.declare(statement).map_err(at(place))?;
        }
    }
    let (mut rules, mut places) = (Vec::new(), Vec::new());
    for (statement, place) in &statements {
        if let Statement::Rule { head, body } = statement {
            let (mut rule, slots) = resolver.rule(head.as_ref(), body).map_err(at(place))?;
            rule.origin = rule.head.is_none().then_some(Origin(places.len()));
            places.extend(rule.origin.map(|_| place.clone()));
            rules.push((rule, slots, place.clone()));
        }
    }
    let asked = resolver.schema.declare(Predicate { name: "goal'".into(), ..Predicate::default() });
    let known = resolver
        .predicates
        .get(&name)
        .ok_or_else(|| at(&(0..0))(format!("the schema has no predicate `{name}`")))?;
    if arguments.is_empty() {
        arguments = vec![parse::Term::Variable("_".into()); known.1.len()];
    }
    let (mut rule, slots) =
        resolver.rule(None, &[parse::Literal::Holds(parse::Atom(name, arguments))]).map_err(at(&(0..0)))?;
    rule.head = Some(Atom { predicate: asked, arguments: Vec::new() });
    rules.push((rule, slots, 0..0));
    let mut declared: Vec<_> = resolver.predicates.values().cloned().collect();
    declared.sort();
    for (id, slots) in declared {
        resolver.schema.predicates[id.0].sorts = slots.into_iter().map(|slot| resolver.sort(slot)).collect();
    }
    let mut homes = AHashMap::new();
    for (mut rule, slots, place) in rules {
        resolver.finish(&mut rule, &slots).map_err(at(&place))?;
        homes.extend(rule.head.as_ref().map(|head| (head.predicate, place)));
        resolver.schema.rules.push(Arc::new(rule));
    }
    let schema = resolver.schema;
    if let Err(id) = stratify(&schema) {
        let message = format!("`{}` depends on its own negation, with no step back in time", schema[id].name);
        return Err(TextError { message, place: homes.remove(&id).unwrap_or(0..0) });
    }
    Ok((schema, places, asked))
}

impl Resolver {
    fn slot(&mut self, sort: Option<Sort>, numeric: Option<bool>) -> Slot {
        self.facts.push((sort, numeric.or(sort.map(|sort| !sort.is_symbolic()))));
        self.slots.new_set()
    }

    fn unify(&mut self, a: Slot, b: Slot) -> Result<Slot, Message> {
        let (left, right) = (self.facts[self.slots.find(a)], self.facts[self.slots.find(b)]);
        match (left, right) {
            // Numbers of different sorts meet freely; each keeps its own.
            ((Some(x), Some(true)), (Some(y), Some(true))) if x != y => return Ok(a),
            ((Some(x), _), (Some(y), _)) if x != y => {
                return Err(format!(
                    "`{}` and `{}` are different sorts",
                    self.schema.sort_name(x),
                    self.schema.sort_name(y)
                ));
            }
            ((_, Some(x)), (_, Some(y))) if x != y => {
                return Err("a symbol stands where a number must".into());
            }
            _ => {}
        }
        self.slots.union(a, b);
        self.facts[self.slots.find(a)] = (left.0.or(right.0), left.1.or(right.1));
        Ok(a)
    }

    fn named_sort(&self, name: &str) -> Option<Sort> {
        let mut built_in = [Sort::TIME, Sort::ROUND, Sort::Integer, Sort::Real].into_iter();
        built_in.find(|&sort| self.schema.sort_name(sort) == name).or_else(|| self.sorts.get(name).copied())
    }

    fn add_sort(&mut self, name: &str, values: Option<&Vec<String>>) -> Sort {
        let sort = Sort::Symbolic(SortId(self.schema.sorts.len()));
        let values: Option<Vec<Arc<str>>> =
            values.map(|values| values.iter().map(|value| value.as_str().into()).collect());
        self.values.extend(values.iter().flatten().map(|value| (sort, value.clone())));
        self.sorts.insert(name.into(), sort);
        self.schema.sorts.push(SortDeclaration { name: name.into(), values });
        sort
    }

    fn sort(&mut self, slot: Slot) -> Sort {
        match self.facts[self.slots.find(slot)] {
            (Some(sort), _) => sort,
            (None, Some(true)) => Sort::Integer,
            (None, _) => self.named_sort("object").unwrap_or_else(|| self.add_sort("object", None)),
        }
    }

    fn declare(&mut self, statement: &Statement) -> Result<(), Message> {
        match statement {
            Statement::Sort { name, .. } if self.named_sort(name).is_some() => {
                Err(format!("there is already a sort `{name}`"))
            }
            Statement::Sort { name, values } => {
                self.add_sort(name, values.as_ref());
                Ok(())
            }
            Statement::Declaration { name, .. } if self.predicates.contains_key(name) => {
                Err(format!("`{name}` is declared twice"))
            }
            Statement::Declaration { base, name, sorts, flags } => {
                let mut slots = Vec::new();
                for (_, sort) in sorts {
                    let sort = self.named_sort(sort).ok_or_else(|| {
                        format!("there is no sort `{sort}`; declare it with `%! sort {sort}`")
                    })?;
                    slots.push(self.slot(Some(sort), None));
                }
                let value = sorts.iter().position(|(value, _)| *value);
                if sorts.iter().filter(|(value, _)| *value).count() > 1
                    || value.is_some_and(|at| self.sort(slots[at]).is_clock())
                {
                    return Err("a function has one value, which is not a clock".into());
                }
                let [total, plain] = ["total", "plain"].map(|flag| flags.iter().any(|given| given == flag));
                if flags.len() > usize::from(*base && (total && value.is_some() || plain)) {
                    return Err("only `total` may follow a base function, or `plain` a base predicate".into());
                }
                let id = self.schema.declare(Predicate {
                    name: name.clone(),
                    base: *base,
                    value,
                    total,
                    plain,
                    ..Predicate::default()
                });
                self.predicates.insert(name.clone(), (id, slots));
                self.declared.insert(id);
                Ok(())
            }
            Statement::Rule { .. } => Ok(()),
        }
    }

    /// A rule whose sorts are still to be filled in, with the slots of its variables.
    fn rule(
        &mut self,
        head: Option<&parse::Atom>,
        body: &[parse::Literal],
    ) -> Result<(Rule, Vec<Slot>), Message> {
        let head = head.map(|head| self.atom(head)).transpose()?;
        if let Some(id) = head.as_ref().map(|head| head.predicate) {
            let predicate = &mut self.schema.predicates[id.0];
            if predicate.base && self.declared.contains(&id) {
                return Err(format!("`{}` is declared `base`, so it cannot have a rule", predicate.name));
            }
            predicate.base = false;
        }
        let body = self.body(body)?;
        let (names, slots): (Vec<_>, _) = std::mem::take(&mut self.variables).into_iter().unzip();
        let variables = names.into_iter().map(|name| (name, Sort::Integer)).collect();
        Ok((Rule { head, body, variables, origin: None }, slots))
    }

    fn body(&mut self, literals: &[parse::Literal]) -> Result<Vec<Literal>, Message> {
        let mut body = Vec::new();
        for literal in literals {
            let literal = match literal {
                parse::Literal::Holds(parse::Atom(name, arguments))
                    if let (Some(sort), [only]) = (self.named_sort(name), &arguments[..])
                        && (sort.is_clock() || sort.is_symbolic()) =>
                {
                    let (variable, slot) = self.as_variable(only, &mut body)?;
                    let new_slot = self.slot(Some(sort), None);
                    self.unify(new_slot, slot)?;
                    Literal::Any(variable)
                }
                parse::Literal::Holds(atom) => Literal::Holds(self.atom(atom)?),
                parse::Literal::Not(atom) => Literal::Not(self.atom(atom)?),
                parse::Literal::Compare(left, comparison, right) => {
                    let ((left, a), (right, b)) = (self.term(left)?, self.term(right)?);
                    let slot = self.unify(a, b)?;
                    if matches!(comparison, Comparison::Less | Comparison::LessOrEqual) {
                        self.numeric(slot)?;
                    }
                    Literal::Compare(left, *comparison, right)
                }
                parse::Literal::Between(term, low, high) => {
                    let ((variable, slot), (low, a), (high, b)) =
                        (self.as_variable(term, &mut body)?, self.term(low)?, self.term(high)?);
                    [slot, a, b].into_iter().try_for_each(|slot| self.numeric(slot))?;
                    Literal::Between(variable, low, high)
                }
                parse::Literal::Aggregate {
                    weighted,
                    tuple,
                    body: members,
                    comparison,
                    bound,
                    bound_first,
                } => {
                    let mut members = self.body(members)?;
                    let mut keys = tuple
                        .iter()
                        .map(|term| self.as_variable(term, &mut members))
                        .collect::<Result<Vec<_>, _>>()?;
                    let weight = (*weighted && !keys.is_empty()).then(|| keys.remove(0));
                    let (result, slot) = match comparison {
                        Comparison::Equal => self.as_variable(bound, &mut body)?,
                        _ => {
                            let ((result, slot), (bound, other)) = (self.variable("_"), self.term(bound)?);
                            self.numeric(other)?;
                            let (left, right) = if *bound_first {
                                (bound, Term::Variable(result))
                            } else {
                                (Term::Variable(result), bound)
                            };
                            body.push(Literal::Compare(left, *comparison, right));
                            (result, slot)
                        }
                    };
                    let slot = weight.map_or(Ok(slot), |(_, weight)| self.unify(slot, weight))?;
                    self.numeric(slot)?;
                    let (weight, keys) =
                        (weight.map(|weight| weight.0), keys.into_iter().map(|key| key.0).collect());
                    Literal::Aggregate(Box::new(Aggregate {
                        result,
                        weight,
                        keys,
                        body: members,
                        outer: Vec::new(),
                    }))
                }
            };
            body.push(literal);
        }
        Ok(body)
    }

    fn numeric(&mut self, slot: Slot) -> Result<(), Message> {
        let number = self.slot(None, Some(true));
        self.unify(slot, number).map(drop)
    }

    fn variable(&mut self, name: &str) -> (Variable, Slot) {
        let known = self.variables.iter().position(|(other, _)| name != "_" && **other == *name);
        let variable = known.unwrap_or_else(|| {
            let slot = self.slot(None, None);
            self.variables.push((name.into(), slot));
            self.variables.len() - 1
        });
        (variable, self.variables[variable].1)
    }

    /// The term as a variable, which may take an equation in the body.
    fn as_variable(
        &mut self,
        term: &parse::Term,
        body: &mut Vec<Literal>,
    ) -> Result<(Variable, Slot), Message> {
        let (term, slot) = self.term(term)?;
        if let Some(variable) = term.variable() {
            return Ok((variable, slot));
        }
        let (variable, new_slot) = self.variable("_");
        body.push(Literal::Compare(Term::Variable(variable), Comparison::Equal, term));
        Ok((variable, self.unify(new_slot, slot)?))
    }

    fn atom(&mut self, parse::Atom(name, terms): &parse::Atom) -> Result<Atom, Message> {
        if !self.predicates.contains_key(name) {
            if terms.len() == 1
                && self.named_sort(name).is_some_and(|sort| sort.is_clock() || sort.is_symbolic())
            {
                return Err(format!("`{name}` is a sort, which can only be tested in a body, without `not`"));
            }
            let id =
                self.schema.declare(Predicate { name: name.clone(), base: true, ..Predicate::default() });
            let slots = terms.iter().map(|_| self.slot(None, None)).collect();
            self.predicates.insert(name.clone(), (id, slots));
        }
        let (predicate, slots) = self.predicates.get(name).cloned().ok_or("no such predicate")?;
        if slots.len() != terms.len() {
            return Err(format!(
                "`{name}` has {} arguments elsewhere, but {} here",
                slots.len(),
                terms.len()
            ));
        }
        let mut arguments = Vec::new();
        for (term, expected) in terms.iter().zip(slots) {
            let (term, slot) = self.term(term)?;
            self.unify(expected, slot)?;
            arguments.push(term);
        }
        Ok(Atom { predicate, arguments })
    }

    /// Until [`Self::finish`], a symbol's sort holds its slot.
    fn term(&mut self, term: &parse::Term) -> Result<(Term, Slot), Message> {
        if self.variables.len() > MAX_WIDTH {
            return Err(format!("a rule may have at most {MAX_WIDTH} variables"));
        }
        Ok(match term {
            parse::Term::Variable(name) => {
                let (variable, slot) = self.variable(name);
                (Term::Variable(variable), slot)
            }
            parse::Term::Number(number) => (
                Term::Number(number.clone()),
                self.slot((!number.is_integer()).then_some(Sort::Real), Some(true)),
            ),
            parse::Term::Symbol(name, terms) => {
                let fresh = self.slot(None, Some(false));
                let slot = *self.symbols.entry(name.clone()).or_insert(fresh);
                let mut stamps = Vec::new();
                for term in terms {
                    let (stamp, slot) = self.term(term)?;
                    self.numeric(slot)
                        .map_err(|_| format!("the arguments of `{name}` can only be times and rounds"))?;
                    stamps.push(stamp);
                }
                (Term::Symbol { sort: SortId(slot), name: name.as_str().into(), stamps }, slot)
            }
            parse::Term::Arithmetic(operator, operands) => {
                let ((left, a), (right, b)) = (self.term(&operands[0])?, self.term(&operands[1])?);
                [a, b].into_iter().try_for_each(|slot| self.numeric(slot))?;
                let is_real = |slot: Slot| self.facts[self.slots.find(slot)].0 == Some(Sort::Real);
                let slot = match operator {
                    super::Operator::Ratio => self.slot(Some(Sort::Real), None),
                    super::Operator::Quotient | super::Operator::Floor => self.slot(None, Some(true)),
                    _ if is_real(a) || is_real(b) => self.slot(Some(Sort::Real), None),
                    _ => self.unify(a, b)?,
                };
                (left.apply(*operator, right), slot)
            }
        })
    }

    /// Fills in the sorts, and checks that each variable gets its values from the body.
    fn finish(&mut self, rule: &mut Rule, slots: &[Slot]) -> Result<(), Message> {
        for (at, (name, sort)) in rule.variables.iter_mut().enumerate() {
            *sort = self.sort(slots[at]);
            if **name == *"_" {
                *name = format!("Any{at}'").into();
            }
        }
        let mut global = vec![false; slots.len()];
        let head_terms = rule.head.iter().flat_map(|head| &head.arguments);
        head_terms.for_each(|term| term.each_variable(&mut |variable| global[variable] = true));
        rule.body.iter().for_each(|literal| literal.each_variable(&mut |variable| global[variable] = true));
        rule.head.iter_mut().flat_map(|head| &mut head.arguments).try_for_each(|term| self.place(term))?;
        self.place_all(&mut rule.body, &global)?;

        let check = |body: &[Literal], bound: &mut Vec<bool>, needed: &dyn Fn(Variable) -> bool| {
            if body.len() >= MAX_WIDTH {
                return Err(format!("a body must have fewer than {MAX_WIDTH} literals"));
            }
            let complete = schedule(body, bound).len() == body.len();
            let mut mentioned = vec![false; bound.len()];
            body.iter().for_each(|literal| literal.each_variable(&mut |variable| mentioned[variable] = true));
            match (0..bound.len()).find(|&v| !bound[v] && (needed(v) || !complete && mentioned[v])) {
                Some(variable) => Err(format!(
                    "`{}` is unsafe: no positive literal gives it a value",
                    rule.variables[variable].0
                )),
                None => Ok(()),
            }
        };
        check(&rule.body, &mut vec![false; slots.len()], &|variable| global[variable])?;
        rule.body.iter().try_for_each(|literal| match literal {
            Literal::Aggregate(sum) => {
                check(&sum.body, &mut global.clone(), &|v| sum.weight == Some(v) || sum.keys.contains(&v))
            }
            _ => Ok(()),
        })
    }

    fn place_all(&mut self, body: &mut [Literal], global: &[bool]) -> Result<(), Message> {
        body.iter_mut().try_for_each(|literal| match literal {
            Literal::Holds(atom) | Literal::Not(atom) => {
                atom.arguments.iter_mut().try_for_each(|term| self.place(term))
            }
            Literal::Compare(left, _, right) | Literal::Between(_, left, right) => {
                self.place(left).and(self.place(right))
            }
            Literal::Any(_) => Ok(()),
            Literal::Aggregate(aggregate) => {
                let mut used: Vec<Variable> =
                    aggregate.keys.iter().copied().chain(aggregate.weight).collect();
                aggregate
                    .body
                    .iter()
                    .for_each(|literal| literal.each_variable(&mut |variable| used.push(variable)));
                aggregate.outer = (0..global.len())
                    .filter(|&variable| global[variable] && used.contains(&variable))
                    .collect();
                self.place_all(&mut aggregate.body, global)
            }
        })
    }

    fn place(&mut self, term: &mut Term) -> Result<(), Message> {
        if let Term::Symbol { sort, name, .. } = term
            && let found @ Sort::Symbolic(id) = self.sort(sort.0)
        {
            *sort = id;
            if self.schema.values(found).is_some() && !self.values.contains(&(found, name.clone())) {
                return Err(format!(
                    "`{name}` is not a value of the sort `{}`",
                    self.schema.sort_name(found)
                ));
            }
        }
        Ok(())
    }
}
