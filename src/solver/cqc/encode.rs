//! The Tseitin encoding of formulas into clauses, by polarity as Plaisted and Greenbaum do it: a gate gets only the
//! clauses for the direction in which it is used.
//!
//! An existential quantifier that may be true is Skolemised. One that is false stays an opaque literal, for
//! [`refine`](super::refine) to instantiate. Beside its clauses, each gate tells the core's relevancy what it
//! demands.

use ahash::AHashMap;

use super::Stop;
use super::formula::{Formula, Gate, Shape, Store, Value};
use super::ground::Grounder;
use crate::runtime::tuning::Threshold;
use crate::solver::datalog::PredicateId;
use crate::solver::smt::{Column, Core, Lit, Node};

/// The core's name for the predicate that is false of exactly the stamped symbols. A schema's predicate `p` has the
/// name `2p`, and its value, if it is a function, `2p + 1`.
const PLAIN: u32 = u32::MAX;

/// When an asserted formula is relevant, so that the search must satisfy it and not merely keep it from being
/// false.
#[derive(Clone, Copy)]
pub enum RelevantWhen {
    Always,
    /// The formula holds only when this literal is assumed.
    Switch(Lit),
    /// While this formula is relevant.
    Formula(Formula),
    /// While a relevant atom mentions this value.
    Value(Value),
}

#[derive(Default)]
pub struct Encoder {
    pub core: Core,
    /// By gate: its literal, and whether the clauses for its negative and its positive use were added.
    gates: Vec<Option<(Lit, [bool; 2])>>,
    nodes: AHashMap<Value, Node>,
    columns: AHashMap<Value, Column>,
    plain: AHashMap<Node, Lit>,
    /// What is always true of a value.
    axioms: AHashMap<Value, Formula>,
    /// By value, the literal that is relevant when the value is.
    anchors: AHashMap<Value, Lit>,
    root: Option<Lit>,
    /// The facts and equations that are not yet known to be decided.
    facts: Vec<(Formula, Lit)>,
    /// The gates that still lack their clauses.
    to_define: Vec<Formula>,
    /// The values that still lack their axioms.
    to_tie: Vec<Value>,
}

impl Encoder {
    /// A literal that implies the formula.
    pub fn encode(&mut self, grounder: &mut Grounder, formula: Formula) -> Result<Lit, Stop> {
        let lit = self.use_lit(grounder, formula);
        self.finish(grounder)?;
        Ok(lit)
    }

    /// The literal to assume in every question.
    pub fn root(&mut self) -> Lit {
        *self.root.get_or_insert_with(|| self.core.anchor())
    }

    pub fn assert(
        &mut self,
        grounder: &mut Grounder,
        formula: Formula,
        trigger: RelevantWhen,
    ) -> Result<(), Stop> {
        let lit = self.use_lit(grounder, formula);
        let switch = if let RelevantWhen::Switch(switch) = trigger { Some(!switch) } else { None };
        self.core.add_clause(&[&[lit], switch.as_slice()].concat());
        let trigger = match trigger {
            RelevantWhen::Always => self.root(),
            RelevantWhen::Switch(switch) => switch,
            RelevantWhen::Formula(formula) => self.use_lit(grounder, formula),
            RelevantWhen::Value(value) => self.anchor(value),
        };
        self.core.demand(trigger, &[lit]);
        self.finish(grounder)
    }

    fn lit(&self, formula: Formula) -> Option<Lit> {
        Some(self.gates.get(formula.gate()).copied()??.0.when(formula.is_positive()))
    }

    /// Whether the formula is true and relevant in the core's model, so that the model justifies it.
    pub fn holds(&self, formula: Formula) -> bool {
        self.lit(formula).is_some_and(|lit| self.core.is_relevant(lit))
    }

    /// Whether an atom is true in the core's model, relevant or not.
    pub fn happens_to_hold(&self, atom: Formula) -> bool {
        self.lit(atom).is_some_and(|lit| self.core.holds(lit))
    }

    fn anchor(&mut self, value: Value) -> Lit {
        *self.anchors.entry(value).or_insert_with(|| self.core.anchor())
    }

    /// Makes the values relevant whenever one of the triggers is.
    fn involve(&mut self, grounder: &Grounder, triggers: &[Lit], values: &[Value]) {
        for &value in values {
            match grounder.store.shape(value) {
                Shape::Number(_) | Shape::Symbol(..) => {}
                Shape::Linear(_, terms) => {
                    terms.iter().for_each(|(term, _)| self.involve(grounder, triggers, &[*term]))
                }
                _ => {
                    let anchor = self.anchor(value);
                    triggers.iter().for_each(|&trigger| self.core.demand(trigger, &[anchor]));
                }
            }
        }
    }

    /// Adds the clause that the trigger implies an option, and demands it while the trigger is relevant.
    fn require(&mut self, trigger: Lit, options: &[Lit]) {
        self.core.add_clause(&[&[!trigger], options].concat());
        self.core.demand(trigger, options);
    }

    /// Whether the core was told what follows from the formula.
    pub fn has_defined(&self, formula: Formula) -> bool {
        self.gates
            .get(formula.gate())
            .copied()
            .flatten()
            .is_some_and(|(_, defined)| defined[usize::from(formula.is_positive())])
    }

    pub fn node(&self, value: Value) -> Option<Node> {
        self.nodes.get(&value).copied()
    }

    pub fn column(&self, value: Value) -> Option<Column> {
        self.columns.get(&value).copied()
    }

    pub fn axiom(&self, value: Value) -> Option<Formula> {
        self.axioms.get(&value).copied()
    }

    /// Tells the store which facts and equations the clauses alone decide.
    pub fn settle_facts(&mut self, grounder: &mut Grounder) {
        self.facts.retain(|&(fact, lit)| {
            self.core.fixed(lit).inspect(|&truth| grounder.store.settle(fact.when(truth))).is_none()
        });
    }

    /// Adds the clauses and axioms that are still missing. A gate stays listed until it is done, so nothing is lost
    /// when the budget ends a call.
    pub fn finish(&mut self, grounder: &mut Grounder) -> Result<(), Stop> {
        loop {
            grounder.budget.tick()?;
            if self.core.size() > Threshold::SatVariables.get() {
                return Err(Stop::Memory);
            }
            if let Some(formula) = self.to_define.pop() {
                self.define(grounder, formula).inspect_err(|_| self.to_define.push(formula))?;
            } else if let Some(value) = self.to_tie.pop() {
                self.tie(grounder, value);
            } else {
                return Ok(());
            }
        }
    }

    fn use_lit(&mut self, grounder: &Grounder, formula: Formula) -> Lit {
        self.gates.resize(grounder.store.gate_count(), None);
        let (lit, mut defined) = match self.gates[formula.gate()] {
            Some(known) => known,
            None => self.declare(grounder, formula.unsigned()),
        };
        if !std::mem::replace(&mut defined[usize::from(formula.is_positive())], true) {
            self.to_define.push(formula);
        }
        self.gates[formula.gate()] = Some((lit, defined));
        lit.when(formula.is_positive())
    }

    fn declare(&mut self, grounder: &Grounder, formula: Formula) -> (Lit, [bool; 2]) {
        let lit = match grounder.store.gate(formula) {
            Gate::And(_) | Gate::Exists(_) => return (self.core.new_lit(), [false; 2]),
            Gate::True => self.core.anchor(),
            Gate::Equal(left, right) => {
                let (left, right) = (self.use_node(grounder, *left), self.use_node(grounder, *right));
                let lit = self.core.equation(left, right);
                self.facts.push((formula, lit));
                lit
            }
            Gate::NotPositive(value) => {
                let (constant, terms) = grounder.store.linear(*value);
                let mut sum: Vec<_> =
                    terms.into_iter().map(|(v, factor)| (self.use_column(grounder, v), factor)).collect();
                sum.sort_by_key(|term| term.0);
                self.core.at_most(&sum, &-&constant)
            }
            Gate::Fact(predicate, keys) => self.declare_fact(grounder, formula, *predicate, keys),
        };
        match grounder.store.gate(formula) {
            Gate::Equal(left, right) => self.involve(grounder, &[lit, !lit], &[*left, *right]),
            Gate::NotPositive(value) => self.involve(grounder, &[lit, !lit], &[*value]),
            Gate::Fact(_, keys) => self.involve(grounder, &[lit, !lit], keys),
            _ => {}
        }
        (lit, [true; 2])
    }

    fn declare_fact(
        &mut self,
        grounder: &Grounder,
        formula: Formula,
        predicate: PredicateId,
        keys: &[Value],
    ) -> Lit {
        let nodes: Vec<Node> = keys.iter().map(|&key| self.use_node(grounder, key)).collect();
        let constant = |key: &Value| grounder.store.constant(*key).is_some();
        let lit = match keys.iter().all(constant) {
            true => self.core.new_lit(),
            false => self.core.predicate(2 * predicate.0 as u32, &nodes),
        };
        let declared = &grounder.program.predicates[predicate.0];
        if declared.plain {
            let symbolic = keys.iter().zip(nodes).filter(|(key, _)| grounder.store.sort(**key).is_symbolic());
            let mut nodes: Vec<Node> = symbolic.map(|(_, node)| node).collect();
            nodes.extend(
                grounder
                    .store
                    .application(predicate, keys)
                    .filter(|&v| grounder.store.sort(v).is_symbolic())
                    .map(|v| self.use_node(grounder, v)),
            );
            for node in nodes {
                let plain = self.plain(node);
                self.core.add_clause(&[!lit, plain]);
            }
        }
        self.facts.push((formula, lit));
        lit
    }

    fn plain(&mut self, node: Node) -> Lit {
        *self.plain.entry(node).or_insert_with(|| self.core.predicate(PLAIN, &[node]))
    }

    /// The value's term in congruence closure. A number gets a node that is never merged, so congruence over
    /// numeric arguments is checked on each candidate instead.
    fn use_node(&mut self, grounder: &Grounder, value: Value) -> Node {
        if let Some(&node) = self.nodes.get(&value) {
            return node;
        }
        let store = &grounder.store;
        let node = match store.shape(value) {
            _ if !store.sort(value).is_symbolic() => {
                store.linear(value).1.iter().for_each(|(term, _)| _ = self.use_column(grounder, *term));
                self.core.leaf(false)
            }
            Shape::Apply(predicate, keys) => {
                let nodes: Vec<Node> =
                    keys.iter().map(|&key| super::deep(|| self.use_node(grounder, key))).collect();
                self.core.application(2 * predicate.0 as u32 + 1, &nodes)
            }
            shape => self.core.leaf(matches!(shape, Shape::Symbol(..))),
        };
        self.nodes.insert(value, node);
        if store.sort(value).is_symbolic() {
            self.to_tie.push(value);
        }
        node
    }

    fn use_column(&mut self, grounder: &Grounder, value: Value) -> Column {
        *self.columns.entry(value).or_insert_with(|| {
            self.to_tie.push(value);
            self.core.column(grounder.store.is_whole(value))
        })
    }

    fn define(&mut self, grounder: &mut Grounder, formula: Formula) -> Result<(), Stop> {
        let lit = self.use_lit(grounder, formula);
        match grounder.store.gate(formula) {
            Gate::And(parts) if formula.is_positive() => {
                for &part in parts {
                    let part = self.use_lit(grounder, part);
                    self.require(lit, &[part]);
                }
            }
            Gate::And(parts) => {
                // Options are tried in this order. The absence of a fact needs nothing more, while a fact that is
                // present can violate denials, and a true quantifier needs a witness.
                let mut parts = parts.clone();
                parts.sort_by_key(|&part| match grounder.store.gate(part) {
                    Gate::Fact(..) if part.is_positive() => 0,
                    Gate::Fact(..) | Gate::Exists(_) if !part.is_positive() => 2,
                    _ => 1,
                });
                let options: Vec<Lit> = parts.iter().map(|&part| self.use_lit(grounder, !part)).collect();
                self.require(lit, &options);
            }
            Gate::Exists(_) if formula.is_positive() => {
                let witness = grounder.witness(formula)?;
                let instance = grounder.instance(formula, witness)?;
                let instance = self.use_lit(grounder, instance);
                self.require(lit, &[instance]);
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds what holds of a value by its shape.
    fn tie(&mut self, grounder: &mut Grounder, value: Value) {
        let (mut axioms, anchor) = (Vec::new(), self.anchor(value));
        match grounder.store.shape(value).clone() {
            Shape::Symbol(_, _, stamps) if !stamps.is_empty() => {
                let node = self.use_node(grounder, value);
                let plain = self.plain(node);
                self.core.add_clause(&[!plain]);
            }
            Shape::If(condition, then, otherwise) => {
                return self.tie_choice(grounder, value, condition, [then, otherwise]);
            }
            Shape::Apply(_, keys) => {
                keys.iter().for_each(|&key| _ = self.use_node(grounder, key));
                self.involve(grounder, &[anchor], &keys);
            }
            Shape::Witness(exists) => {
                let either = [!exists, exists].map(|formula| self.use_lit(grounder, formula));
                self.core.demand(anchor, &either);
            }
            Shape::Operation(operator, left, right) => {
                _ = [left, right].map(|operand| self.use_node(grounder, operand));
                self.involve(grounder, &[anchor], &[left, right]);
                axioms.push(grounder.store.operation_axiom(value, operator, left, right));
            }
            Shape::Total(closure) if grounder.program.bodies[closure.body].value.is_none() => {
                axioms.push(grounder.store.at_most(Value::ZERO, value));
            }
            _ => {}
        }
        if !grounder.store.is_symbol(value)
            && let Some(options) = grounder.options(value)
        {
            // The store takes a narrowing for granted, so the core has to be told of it in plain equations.
            let equal = if grounder.store.options(value).is_some() { Store::equation } else { Store::equal };
            let options: Vec<Formula> =
                options.into_iter().map(|option| equal(&mut grounder.store, value, option)).collect();
            axioms.push(grounder.store.or(&options));
        }
        if !axioms.is_empty() {
            let axiom = grounder.store.and(&axioms);
            self.axioms.insert(value, axiom);
            let lit = self.use_lit(grounder, axiom);
            self.require(anchor, &[lit]);
        }
    }

    /// Says that an if-then-else term equals the branch that its condition picks.
    fn tie_choice(
        &mut self,
        grounder: &mut Grounder,
        value: Value,
        condition: Formula,
        branches: [Value; 2],
    ) {
        let store = &mut grounder.store;
        let mut clauses = vec![vec![!condition, condition]];
        for (condition, branch) in [condition, !condition].into_iter().zip(branches) {
            if store.sort(value).is_symbolic() {
                clauses.push(vec![!condition, store.equation(value, branch)]);
            } else {
                clauses.push(vec![!condition, store.at_most(value, branch)]);
                clauses.push(vec![!condition, store.at_most(branch, value)]);
            }
        }
        // Where the branches differ by a constant, the value lies between them before the choice is made.
        if !store.sort(value).is_symbolic() {
            let gap = store.subtract(branches[0], branches[1]);
            if let Some(rising) = store.constant(gap).map(|gap| usize::from(gap.is_negative())) {
                clauses.push(vec![store.at_most(value, branches[rising])]);
                clauses.push(vec![store.at_most(branches[1 - rising], value)]);
            }
        }
        for clause in clauses {
            let lits: Vec<Lit> = clause.into_iter().map(|formula| self.use_lit(grounder, formula)).collect();
            match lits.len() {
                1 => self.core.add_clause(&lits),
                _ => {
                    let anchor = self.anchor(value);
                    self.require(anchor, &lits);
                }
            }
        }
    }
}
