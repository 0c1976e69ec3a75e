//! What all the claims about one slice share: the model with its supply, and the stock of terms.

use bauml_lang::model::*;

use super::claim::Sample;
use super::ocl::{self, Variables};
use super::phrases::Phrases;
use super::supply::Supply;
use crate::interpret::{Value, evaluate};
use crate::runtime::tuning::Threshold;

pub struct Workshop<'m> {
    /// The slice, with a query for each claim and the tasks of supply.
    pub model: &'m Model,
    pub supply: &'m Supply,
    pub variables: Variables,
    pub phrases: Phrases,
    /// The lemmas that earlier answers rested on, by their text. They are only hints: each use proves them again.
    pub invariants: indexmap::IndexMap<String, Expr, ahash::RandomState>,
    /// For each attribute that a plan may need an unused value of, the variables that hold such values.
    unused: std::cell::RefCell<std::collections::BTreeMap<AttributeId, Vec<Expr>>>,
}

impl<'m> Workshop<'m> {
    pub fn new(model: &'m Model, supply: &'m Supply) -> Workshop<'m> {
        let variables = Variables::after(model);
        Workshop {
            model,
            supply,
            phrases: Phrases::of(model, &variables),
            variables,
            invariants: Default::default(),
            unused: Default::default(),
        }
    }

    /// Keeps those of a proof's lemmas that hold in every state.
    pub fn remember(&mut self, lemmas: &[String]) {
        for text in lemmas {
            if !self.invariants.contains_key(text)
                && let Some(formula) = self.variables.parse(self.model, text)
            {
                self.invariants.insert(text.clone(), formula);
            }
        }
    }

    /// Terms for different values that no object has for the attribute. A state is finite, so there always are some.
    pub fn unused_values(&self, id: AttributeId) -> Vec<Expr> {
        let Attribute { name, owner, ty, .. } = &self.model[id];
        let variable = |suffix: String| {
            self.variables.named(&format!("unused{}_{name}{suffix}", self.model[*owner].name), ty)
        };
        let count = Threshold::UnusedValues.get();
        let variables: Vec<Expr> = match ty {
            Type::String => (1..=count)
                .map(|rank| variable(if rank == 1 { String::new() } else { rank.to_string() }))
                .collect(),
            _ if ocl::is_ordered(ty) => vec![variable(String::new())],
            _ => return Vec::new(),
        };
        self.unused.borrow_mut().insert(id, variables.clone());
        let higher =
            (1..count as u64).map(|step| ocl::arithmetic(&variables[0], Op::Add, &ocl::integer(step)));
        variables.iter().cloned().chain(higher.filter(|_| *ty != Type::String)).collect()
    }

    /// The variables for unused values that the formula has, each with its attribute.
    pub fn unused_in(&self, formula: &Expr) -> Vec<(Expr, AttributeId)> {
        let (free, unused) = (formula.free_variables(), self.unused.borrow());
        let all =
            unused.iter().flat_map(|(&id, variables)| variables.iter().map(move |one| (one.clone(), id)));
        all.filter(|(variable, _)| free.contains(&ocl::id(variable))).collect()
    }

    /// What is known of those variables. A number is the one after the highest in use, and at least 1.
    pub fn define_unused(&self, unused: &[(Expr, AttributeId)]) -> Expr {
        let model = self.model;
        let definition = |(at, (variable, id)): (usize, &(Expr, AttributeId))| {
            let holder = self.variables.named("holder", &Type::Class(model[*id].owner));
            let some_value = |op, other: &Expr| {
                ocl::quantified(
                    Loop::Exists,
                    &holder,
                    ocl::compare(&ocl::attribute(model, &holder, *id), op, other),
                )
            };
            if variable.ty == Type::String {
                let earlier = unused[..at].iter().filter(|(_, of)| of == id);
                let differs = earlier.map(|(other, _)| ocl::compare(variable, Op::NotEqual, other));
                return ocl::all(differs.chain([ocl::not(some_value(Op::Equal, variable))]));
            }
            let highest = ocl::arithmetic(variable, Op::Subtract, &ocl::integer(1));
            let least = ocl::constant(variable.ty.plainest_value());
            ocl::all([
                ocl::not(some_value(Op::Greater, &highest)),
                ocl::compare(&highest, Op::GreaterOrEqual, &least),
                ocl::any([ocl::compare(&highest, Op::Equal, &least), some_value(Op::Equal, &highest)]),
            ])
        };
        ocl::all(unused.iter().enumerate().map(definition))
    }

    /// The sample's bindings, and those for the unused values that the formula has.
    pub fn bindings(&self, sample: &Sample, formula: &Expr) -> Vec<(VariableId, Value)> {
        let mut bindings = sample.bindings.clone();
        for (variable, id) in self.unused_in(formula) {
            let in_use =
                sample.state.members(self.model[id].owner).map(|object| sample.state.attribute(object, id));
            let in_use: Vec<Value> = in_use.filter(|value| !value.is_null()).cloned().collect();
            let highest = in_use.iter().cloned().chain([Value::from(&variable.ty.plainest_value())]).max();
            let value = match highest {
                Some(Value::Number(number)) => Value::Number(number + num_bigint::BigInt::from(1)),
                Some(Value::Date(day)) => Value::Date(day + 1),
                _ => {
                    let is_free = |text: &Value| {
                        !in_use.contains(text) && bindings.iter().all(|(_, held)| held != text)
                    };
                    (1..).map(|number| Value::from(&*format!("unused{number}"))).find(is_free).into()
                }
            };
            bindings.push((ocl::id(&variable), value));
        }
        bindings
    }

    pub fn holds(&self, sample: &Sample, formula: &Expr) -> bool {
        evaluate(self.model, &sample.state, &self.bindings(sample, formula), formula)
            .is_ok_and(|value| value.is_true())
    }
}
