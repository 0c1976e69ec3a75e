//! The ground formula behind a refutation, in SMT-LIB, for another solver to confirm.
//!
//! It has no quantifier. Each quantified formula of the schema is a Boolean constant, tied to its
//! witness and to the instances that the refutation drew on.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use ahash::AHashMap;

use super::encode::Encoder;
use super::formula::{Formula, Gate, Shape, Value};
use super::ground::Grounder;
use super::{Stop, deep};
use crate::solver::datalog::{Number, PredicateId, Sort, SortId};

pub struct Printer<'a> {
    grounder: &'a mut Grounder,
    encoder: &'a Encoder,
    declared: BTreeSet<String>,
    /// Declarations and definitions, each before its first use.
    text: String,
    gates: AHashMap<Formula, String>,
    values: AHashMap<Value, String>,
    symbols: BTreeMap<SortId, Vec<String>>,
    /// What is true of the terms and atoms so far, and still to be printed.
    pending: Vec<Formula>,
    laws: Vec<String>,
}

impl<'a> Printer<'a> {
    pub fn new(grounder: &'a mut Grounder, encoder: &'a Encoder) -> Printer<'a> {
        let (declared, text, gates, values, symbols, pending, laws) = Default::default();
        Printer { grounder, encoder, declared, text, gates, values, symbols, pending, laws }
    }

    /// Everything that the formulas printed so far need, as commands.
    pub fn finish(mut self) -> Result<String, Stop> {
        while let Some(formula) = self.pending.pop() {
            let law = self.formula(formula)?;
            self.laws.push(law);
        }
        let distinct = self
            .symbols
            .values()
            .filter(|names| names.len() > 1)
            .map(|names| format!("(distinct {})", names.join(" ")));
        self.text.push_str("; what holds of constants, witnesses and arithmetic terms\n");
        distinct.chain(self.laws).for_each(|law| _ = writeln!(self.text, "(assert {law})"));
        Ok(self.text)
    }

    pub fn formula(&mut self, formula: Formula) -> Result<String, Stop> {
        let gate = formula.unsigned();
        if !self.gates.contains_key(&gate) {
            let name = deep(|| self.define_gate(gate))?;
            self.gates.insert(gate, name);
        }
        Ok(if formula.is_positive() {
            self.gates[&gate].clone()
        } else {
            format!("(not {})", self.gates[&gate])
        })
    }

    fn define_gate(&mut self, gate: Formula) -> Result<String, Stop> {
        let body = match self.grounder.store.gate(gate).clone() {
            Gate::True => return Ok("true".into()),
            Gate::And(parts) => format!(
                "(and {})",
                parts.iter().map(|&part| self.formula(part)).collect::<Result<Vec<_>, _>>()?.join(" ")
            ),
            Gate::Equal(left, right) => format!("(= {} {})", self.value(left)?, self.value(right)?),
            Gate::NotPositive(value) => format!(
                "(<= {} {})",
                self.value(value)?,
                number(&Number::ZERO, self.grounder.store.sort(value))
            ),
            Gate::Fact(predicate, keys) => self.fact(predicate, &keys)?,
            Gate::Exists(_) => {
                if self.encoder.has_defined(gate) {
                    let witness = self.grounder.witness(gate)?;
                    let instance = self.grounder.instance(gate, witness)?;
                    self.pending.push(
                        self.grounder
                            .store
                            .formula(Gate::And(smallvec::smallvec![gate, !instance]))
                            .when(false),
                    );
                }
                return Ok(self.declare(format!("some{}", gate.gate()), &[], "Bool"));
            }
        };
        _ = writeln!(self.text, "(define-fun g{} () Bool {body})", gate.gate());
        Ok(format!("g{}", gate.gate()))
    }

    fn fact(&mut self, predicate: PredicateId, keys: &[Value]) -> Result<String, Stop> {
        let declared = self.grounder.program.predicates[predicate.0].clone();
        let fact = self.apply(if declared.value.is_some() { "has_" } else { "" }, predicate, keys, "Bool")?;
        let value = self.grounder.store.application(predicate, keys);
        for key in keys.iter().copied().chain(value).filter(|_| declared.plain) {
            if let Sort::Symbolic(sort) = self.grounder.store.sort(key) {
                let (key, plain) = (self.value(key)?, self.plain(sort));
                self.laws.push(format!("(=> {fact} ({plain} {key}))"));
            }
        }
        Ok(fact)
    }

    /// The predicate that is false of the objects which events create.
    fn plain(&mut self, sort: SortId) -> String {
        let sort = self.sort(Sort::Symbolic(sort));
        self.declare(format!("old{sort}"), &[sort], "Bool")
    }

    fn apply(
        &mut self,
        prefix: &str,
        predicate: PredicateId,
        keys: &[Value],
        result: &str,
    ) -> Result<String, Stop> {
        let mut declared = self.grounder.program.predicates[predicate.0].clone();
        declared.value.map(|at| declared.sorts.remove(at));
        let sorts: Vec<String> = declared.sorts.iter().map(|&sort| self.sort(sort)).collect();
        let function = self.declare(format!("{prefix}${}", declared.name), &sorts, result);
        let keys = keys
            .iter()
            .zip(declared.sorts)
            .map(|(&key, sort)| self.value_as(key, sort))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(if keys.is_empty() { function } else { format!("({function} {})", keys.join(" ")) })
    }

    fn declare(&mut self, name: String, arguments: &[String], result: &str) -> String {
        if self.declared.insert(name.clone()) {
            _ = writeln!(self.text, "(declare-fun {name} ({}) {result})", arguments.join(" "));
        }
        name
    }

    fn sort(&mut self, sort: Sort) -> String {
        let Sort::Symbolic(id) = sort else { return if sort == Sort::Real { "Real" } else { "Int" }.into() };
        let name = format!("${}", self.grounder.program.sorts[id.0].name);
        if self.declared.insert(format!("sort {name}")) {
            _ = writeln!(self.text, "(declare-sort {name} 0)");
        }
        name
    }

    fn value_as(&mut self, value: Value, sort: Sort) -> Result<String, Stop> {
        let text = self.value(value)?;
        Ok(match (self.grounder.store.sort(value), sort) {
            (Sort::Integer, Sort::Real) => format!("(to_real {text})"),
            (Sort::Real, Sort::Integer) => format!("(to_int {text})"),
            _ => text,
        })
    }

    fn value(&mut self, value: Value) -> Result<String, Stop> {
        if !self.values.contains_key(&value) {
            let name = deep(|| self.define_value(value))?;
            self.values.insert(value, name);
            self.pending.extend(self.encoder.axiom(value));
        }
        Ok(self.values[&value].clone())
    }

    fn define_value(&mut self, value: Value) -> Result<String, Stop> {
        let (sort, index) = (self.grounder.store.sort(value), value.index());
        let sort_name = self.sort(sort);
        let body = match self.grounder.store.shape(value).clone() {
            Shape::Number(constant) => return Ok(number(&constant, sort)),
            Shape::Symbol(symbol_sort, name, stamps) => {
                let stem = if name.starts_with('"') { "text" } else { &name };
                let name = self.declare(format!("${stem}.{index}"), &[], &sort_name);
                self.symbols.entry(symbol_sort).or_default().push(name.clone());
                if !stamps.is_empty() {
                    let plain = self.plain(symbol_sort);
                    self.laws.push(format!("(not ({plain} {name}))"));
                }
                return Ok(name);
            }
            Shape::Apply(predicate, keys) => {
                let is_rank = self.grounder.program.recursive[predicate.0].is_some();
                self.apply(if is_rank { "rank_" } else { "" }, predicate, &keys, &sort_name)?
            }
            Shape::If(condition, then, otherwise) => {
                format!(
                    "(ite {} {} {})",
                    self.formula(condition)?,
                    self.value_as(then, sort)?,
                    self.value_as(otherwise, sort)?
                )
            }
            Shape::Linear(constant, terms) => {
                let terms = terms.iter().map(|(term, factor)| {
                    Ok(format!(" (* {} {})", number(factor, sort), self.value_as(*term, sort)?))
                });
                format!("(+ {}{})", number(&constant, sort), terms.collect::<Result<String, Stop>>()?)
            }
            Shape::Operation(operator, ..) => {
                return Ok(self.declare(format!("{operator:?}{index}").to_lowercase(), &[], &sort_name));
            }
            Shape::Witness(_) => return Ok(self.declare(format!("witness{index}"), &[], &sort_name)),
            Shape::Total(_) => return Ok(self.declare(format!("total{index}"), &[], &sort_name)),
            Shape::Fresh(_) => return Ok(self.declare(format!("rest{index}"), &[], &sort_name)),
        };
        _ = writeln!(self.text, "(define-fun v{index} () {sort_name} {body})");
        Ok(format!("v{index}"))
    }
}

fn number(number: &Number, sort: Sort) -> String {
    let size = number.abs().to_rational();
    let text = if sort == Sort::Real {
        format!("(/ {}.0 {}.0)", size.numer(), size.denom())
    } else {
        size.numer().to_string()
    };
    if number.is_negative() { format!("(- {text})") } else { text }
}
