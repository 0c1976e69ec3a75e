//! The schema as the grounder reads it: rules are indexed by predicate and rectified, so that the arguments of each
//! head are distinct variables.
//!
//! Recursion is encoded by level ranking, as in translations of answer set programs to SMT: a true fact needs a
//! rule that derives it from facts of lower rank, and a denial makes each rule's head true whenever its body is.

use std::sync::Arc;

use ahash::AHashSet;

use crate::runtime::id_type;
use crate::solver::datalog::{
    Aggregate, Atom, Comparison, Literal, MAX_WIDTH, Origin, Predicate, PredicateId, Rule, Schema, Sort,
    SortDeclaration, Stratum, Term, Variable, stratify_rules,
};

id_type!(
    /// A position in [`Program::bodies`].
    BodyId
);

#[derive(Debug, Default)]
pub struct Body {
    pub literals: Vec<Literal>,
    /// For each literal, its variables as a set of bits.
    pub variables: Vec<u128>,
    /// For each literal that is an aggregate, the body inside it.
    pub inner: Vec<BodyId>,
    pub sorts: Vec<Sort>,
    /// The arguments of the head; for the body of an aggregate, what tells its members apart.
    pub head: Vec<Variable>,
    /// The variable that the head determines: a function's value, or the weight of a member.
    pub value: Option<Variable>,
    /// For a rule of a recursive predicate: the facts of its stratum must rank below that of the head.
    pub supports: Option<PredicateId>,
}

impl Body {
    /// Its first variable of the sort `time`, leaving out those that are local to an aggregate.
    pub fn time(&self) -> Option<Variable> {
        let shared = self.variables.iter().fold(0, |all, variables| all | variables);
        (0..self.sorts.len())
            .find(|&variable| self.sorts[variable] == Sort::TIME && shared >> variable & 1 == 1)
    }
}

pub struct Denial {
    pub body: BodyId,
    pub origin: Option<Origin>,
    /// The recursive predicate, if this denial says that one of its rules derives no missing fact. It is grounded
    /// only once that predicate is asked for.
    pub closes: Option<PredicateId>,
}

#[derive(Default)]
pub struct Program {
    pub sorts: Vec<SortDeclaration>,
    pub predicates: Vec<Predicate>,
    pub bodies: Vec<Arc<Body>>,
    /// By predicate.
    pub rules: Vec<Vec<BodyId>>,
    /// By predicate: a name for its stratum, if that is recursive. Its facts are then guessed like base
    /// facts; each must follow from facts of lower rank, and the rules must derive no others.
    pub recursive: Vec<Option<PredicateId>>,
    pub denials: Vec<Denial>,
    /// The symbols that the rules mention, which no new element may be named.
    pub names: AHashSet<Arc<str>>,
    rules_read: usize,
}

impl Program {
    /// Reads what was appended to the schema since last time. New rules must define new predicates.
    /// `None` if they are not stratified, or too wide.
    pub fn extend(&mut self, schema: &Schema) -> Option<()> {
        self.sorts.extend_from_slice(&schema.sorts[self.sorts.len()..]);
        self.predicates.extend_from_slice(&schema.predicates[self.predicates.len()..]);
        self.rules.resize(self.predicates.len(), Vec::new());
        self.recursive.resize(self.predicates.len(), None);
        let rules = &schema.rules[self.rules_read..];
        self.mark_recursion(&stratify_rules(schema, rules).ok()?);
        for rule in rules {
            self.read(rule)?;
        }
        self.rules_read = schema.rules.len();
        Some(())
    }

    pub fn values(&self, sort: Sort) -> Option<&[Arc<str>]> {
        match sort {
            Sort::Symbolic(id) => self.sorts[id.0].values.as_deref(),
            _ => None,
        }
    }

    fn mark_recursion(&mut self, strata: &[Stratum]) {
        for stratum in strata {
            match stratum {
                Stratum::Plain(_) => {}
                Stratum::Each(_, inner) => self.mark_recursion(inner),
                Stratum::Recursive(members) => {
                    for member in members {
                        self.recursive[member.0] = members.first().copied();
                        self.predicates[member.0].value = None;
                    }
                }
            }
        }
    }

    fn read(&mut self, rule: &Rule) -> Option<()> {
        let mut sorts: Vec<Sort> = rule.variables.iter().map(|(_, sort)| *sort).collect();
        let Some(atom) = &rule.head else {
            let body = self.add(Body { literals: rule.body.clone(), sorts, ..Body::default() })?;
            self.denials.push(Denial { body, origin: rule.origin, closes: None });
            return Some(());
        };
        let (mut head, mut literals) = (Vec::new(), Vec::new());
        for (term, &sort) in atom.arguments.iter().zip(&self.predicates[atom.predicate.0].sorts) {
            match term.variable().filter(|variable| !head.contains(variable) && sorts[*variable] == sort) {
                Some(variable) => head.push(variable),
                None => {
                    head.push(sorts.len());
                    literals.push(Literal::Compare(
                        Term::Variable(sorts.len()),
                        Comparison::Equal,
                        term.clone(),
                    ));
                    sorts.push(sort);
                }
            }
        }
        literals.extend(rule.body.iter().cloned());
        let supports = self.recursive[atom.predicate.0].map(|_| atom.predicate);
        if supports.is_some() {
            let missing = Atom {
                predicate: atom.predicate,
                arguments: head.iter().map(|&v| Term::Variable(v)).collect(),
            };
            let literals = [&literals[..], &[Literal::Not(missing)]].concat();
            let body = self.add(Body { literals, sorts: sorts.clone(), ..Body::default() })?;
            self.denials.push(Denial { body, origin: None, closes: supports });
        }
        let value = self.predicates[atom.predicate.0].value.map(|position| head[position]);
        let body = self.add(Body { literals, sorts, head, value, supports, ..Body::default() })?;
        self.rules[atom.predicate.0].push(body);
        Some(())
    }

    fn add(&mut self, mut body: Body) -> Option<BodyId> {
        if body.sorts.len() > 2 * MAX_WIDTH || body.literals.len() >= 2 * MAX_WIDTH {
            return None;
        }
        for literal in &body.literals {
            let mut variables = 0;
            literal.each_variable(&mut |variable| variables |= 1 << variable);
            body.variables.push(variables);
            let terms = match literal {
                Literal::Holds(atom) | Literal::Not(atom) => atom.arguments.iter().collect(),
                Literal::Compare(left, _, right) => vec![left, right],
                _ => Vec::new(),
            };
            let name =
                |term: &Term| if let Term::Symbol { name, .. } = term { Some(name.clone()) } else { None };
            self.names.extend(terms.into_iter().filter_map(name));
            body.inner.push(match literal {
                Literal::Aggregate(aggregate) => self.add(self.members(aggregate, &body.sorts))?,
                _ => BodyId(0),
            });
        }
        self.bodies.push(Arc::new(body));
        Some(BodyId(self.bodies.len() - 1))
    }

    /// The body that lists an aggregate's members.
    fn members(&self, aggregate: &Aggregate, sorts: &[Sort]) -> Body {
        let mut head: Vec<_> =
            aggregate.keys.iter().copied().filter(|key| !aggregate.outer.contains(key)).collect();
        let mut known: Vec<_> = head.iter().chain(&aggregate.outer).copied().collect();
        let follows = |known: &[Variable], literal: &Literal| {
            let mut fresh = literal.binds(&|variable| known.contains(&variable))?;
            fresh.retain(|variable| !known.contains(variable));
            let determined = match literal {
                Literal::Holds(atom) => {
                    atom.arguments.get(self.predicates[atom.predicate.0].value?)?.variable()
                }
                Literal::Compare(..) => fresh.first().copied(),
                _ => None,
            };
            determined.filter(|&variable| fresh == [variable])
        };
        while let Some(variable) = aggregate.body.iter().find_map(|literal| follows(&known, literal)) {
            known.push(variable);
        }
        // A weight that the keys do not determine is part of a member's identity.
        head.extend(aggregate.weight.filter(|weight| !known.contains(weight)));
        Body {
            literals: aggregate.body.clone(),
            sorts: sorts.to_vec(),
            head,
            value: aggregate.weight,
            ..Body::default()
        }
    }
}
