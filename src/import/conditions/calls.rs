//! The functions and methods whose meaning is known. Each gives `None` for any other, which is then opaque.

use bauml_lang::workflow::Expression::{self, Arithmetic, Boolean, Count, Null, Number, Text, Variable};
use bauml_lang::workflow::{Operator, Order};

use super::Language;
use crate::import::xml::local;

fn equals(left: Expression, right: Expression) -> Option<Expression> {
    Some(Expression::compare(left, Order::Equal, right))
}

/// The prefixes of Flowable's functions on variables.
pub const VARIABLE_PREFIXES: [&str; 3] = ["variables", "vars", "var"];

/// Their first argument is a variable, with or without quotes.
fn variable_function(name: &str, arguments: &[Expression]) -> Option<Expression> {
    let (Variable(variable) | Text(variable), rest) = arguments.split_first()? else { return None };
    let variable = Variable(variable.clone());
    match (name, rest.to_vec().pop()) {
        ("get", None) => Some(variable),
        ("exists" | "exist", None) => equals(variable, Null).map(|is_null| !is_null),
        ("getOrDefault", Some(other)) => {
            Some(Expression::If(Box::new([equals(variable.clone(), Null)?, other, variable])))
        }
        ("equals" | "eq", Some(other)) => equals(variable, other),
        ("notEquals" | "ne", Some(other)) => equals(variable, other).map(|same| !same),
        ("lowerThan" | "lessThan" | "lt", Some(other)) => {
            Some(Expression::compare(variable, Order::Less, other))
        }
        ("lowerThanOrEquals" | "lessThanOrEquals" | "lte", Some(other)) => {
            Some(Expression::compare(variable, Order::AtMost, other))
        }
        ("greaterThan" | "gt", Some(other)) => Some(Expression::compare(other, Order::Less, variable)),
        ("greaterThanOrEquals" | "gte", Some(other)) => {
            Some(Expression::compare(other, Order::AtMost, variable))
        }
        _ => None,
    }
}

pub fn function(name: &str, mut arguments: Vec<Expression>, language: Language) -> Option<Expression> {
    if language == Language::Juel
        && let Some((prefix, name)) = name.split_once(':')
    {
        return variable_function(name, &arguments).filter(|_| VARIABLE_PREFIXES.contains(&prefix));
    }
    let is_xpath = language == Language::XPath;
    match (local(name), &arguments[..]) {
        ("not", [_]) => arguments.pop().map(|inner| !inner),
        ("true" | "false", []) => Some(Boolean(name == "true")),
        ("abs", [_]) => Some(Arithmetic(Operator::Abs, arguments)),
        ("min", [_, _, ..]) if arguments.len() < 8 => Some(Arithmetic(Operator::Min, arguments)),
        ("max", [_, _, ..]) if arguments.len() < 8 => Some(Arithmetic(Operator::Max, arguments)),
        ("count" | "len" | "length" | "string length" | "string-length", [counted]) => {
            Some(Count(format!("{name}({counted})")))
        }
        ("number", [Variable(_)]) if is_xpath => Some(Arithmetic(Operator::Add, arguments)),
        ("string", [Variable(_)]) if is_xpath => arguments.pop().map(Expression::cast_to_text),
        ("getDataObject" | "getVariableData", [Text(variable)]) => Some(Variable(variable.clone())),
        ("getVariableData", [Text(variable), Text(part)]) if !part.contains('/') => {
            Some(Variable(format!("{variable}.{part}")))
        }
        ("getVariableData", [Text(variable), Text(part), Text(path)])
            if !path.contains(['[', '(', '$', '*']) =>
        {
            Some(Variable(format!("{variable}.{part}/{}", path.trim_start_matches('/'))))
        }
        _ => None,
    }
}

/// A `receiver` of `None` is opaque.
pub fn method(
    receiver: Option<Expression>,
    name: &str,
    mut arguments: Vec<Expression>,
) -> Option<Expression> {
    let receiver = receiver?;
    let holder = if let Variable(holder) = &receiver { &holder[..] } else { "" };
    let size = || Count(format!("{receiver}.size()"));
    match (holder, name, &arguments[..]) {
        ("execution" | "kcontext", "getVariable", [Text(variable)]) => Some(Variable(variable.clone())),
        ("Math", "abs" | "min" | "max", _) => function(name, arguments, Language::Script),
        // jBPM's editor writes its conditions with these.
        ("KieFunctions", "isTrue" | "isFalse", [_]) => equals(arguments.pop()?, Boolean(name == "isTrue")),
        ("KieFunctions", "isNull", [_]) => equals(arguments.pop()?, Null),
        ("KieFunctions", "equalsTo", [_, _]) => equals(arguments.remove(0), arguments.pop()?),
        (_, "equals", [_]) => equals(receiver, arguments.pop()?),
        (_, "size" | "length", []) => Some(size()),
        (_, "isEmpty", []) => equals(size(), Number(Default::default())),
        (_, "booleanValue" | "text", []) => Some(receiver),
        _ => None,
    }
}
