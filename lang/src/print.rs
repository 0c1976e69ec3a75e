//! Typed OCL as text that parses back to the same meaning.

use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{Signed, Zero};

use crate::date;
use crate::model::*;
use crate::parse::lexer::{RESERVED, is_word};

/// How tightly a piece of text binds; the binary operators lie between `LET` and `PREFIX`.
type Level = u8;
const LET: Level = 0;
const PREFIX: Level = 9;
const POSTFIX: Level = 10;

/// The expression as OCL text. A free variable is written by its name, and a bound one is renamed if its name
/// is taken.
pub fn expression(model: &Model, expr: &Expr) -> String {
    let names = expr.free_variables().into_iter().map(|free| (free, model[free].name.clone())).collect();
    Printer { model, names }.at(expr, LET)
}

/// The name, in double quotes if it needs them.
pub fn name(text: &str) -> String {
    if is_word(text) && !RESERVED.contains(&text) && text != "_" {
        return text.into();
    }
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

/// The name of a class, which for a state may have its artifact's in front.
fn class_name(model: &Model, class: ClassId) -> String {
    let text = &model[class].name;
    if let ClassKind::State(artifact) = model[class].kind
        && let Some(state) = text.strip_prefix(&model[artifact].name).and_then(|rest| rest.strip_prefix("::"))
    {
        return format!("{}::{}", name(&model[artifact].name), name(state));
    }
    name(text)
}

/// The type as a model writes it, such as `Set(Order)`.
pub fn type_name(model: &Model, ty: &Type) -> String {
    match ty {
        Type::Enum(id) => name(&model[*id].name),
        Type::Class(id) => class_name(model, *id),
        Type::Collection(kind, element) => format!("{kind:?}({})", type_name(model, element)),
        Type::Tuple(fields) => {
            let fields =
                fields.iter().map(|(field, ty)| format!("{} : {}", name(field), type_name(model, ty)));
            format!("Tuple({})", commas(fields))
        }
        Type::Void => "OclVoid".into(),
        Type::Any => "OclAny".into(),
        Type::Boolean | Type::Integer | Type::Real | Type::String | Type::Date => format!("{ty:?}"),
    }
}

/// The value as an OCL expression.
pub fn literal(model: &Model, value: &Literal) -> String {
    match value {
        Literal::Null => "null".into(),
        Literal::Boolean(value) => value.to_string(),
        Literal::Integer(value) => value.to_string(),
        Literal::Real(value) if value.is_integer() => format!("{value}.0"),
        Literal::Real(value) => {
            decimal(value).unwrap_or_else(|| format!("({} / {})", value.numer(), value.denom()))
        }
        Literal::String(text) => string(text),
        Literal::Date(days) => format!("Date('{}')", date::format(days)),
        Literal::Enum(id, position) => {
            format!("{}::{}", name(&model[*id].name), name(&model[*id].literals[*position]))
        }
    }
}

/// The text in single quotes, with OCL's escapes.
pub fn string(text: &str) -> String {
    let escaped = text.chars().map(|c| match c {
        '\'' | '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        c if c.is_control() => format!("\\u{:04X}", u32::from(c)),
        c => c.into(),
    });
    format!("'{}'", escaped.collect::<String>())
}

/// The number in decimal notation, or `None` if that needs infinitely many digits.
pub fn decimal(number: &BigRational) -> Option<String> {
    // A denominator made of twos and fives divides ten to the power of its length in bits.
    let places = u32::try_from(number.denom().bits()).ok()?;
    let scaled = number.numer().abs() * BigInt::from(10).pow(places);
    if !(&scaled % number.denom()).is_zero() {
        return None;
    }
    let digits = (scaled / number.denom()).to_string();
    let digits = "0".repeat((places as usize + 1).saturating_sub(digits.len())) + &digits;
    let (whole, fraction) = digits.split_at(digits.len() - places as usize);
    let sign = if number.is_negative() { "-" } else { "" };
    Some(format!("{sign}{whole}.{}", fraction.trim_end_matches('0')).trim_end_matches('.').into())
}

fn commas(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn at_pre(moment: Moment) -> &'static str {
    if moment == Moment::Before { "@pre" } else { "" }
}

struct Printer<'a> {
    model: &'a Model,
    /// The variables in scope.
    names: Vec<(VariableId, String)>,
}

impl Printer<'_> {
    /// The text, in parentheses unless it binds as tightly as `level`.
    fn at(&mut self, expr: &Expr, level: Level) -> String {
        let (text, precedence) = self.text(expr);
        if precedence < level { format!("({text})") } else { text }
    }

    fn list(&mut self, exprs: &[Expr]) -> String {
        commas(exprs.iter().map(|expr| self.at(expr, LET)))
    }

    fn text(&mut self, expr: &Expr) -> (String, Level) {
        let model = self.model;
        let class_name = |class: &ClassId| class_name(model, *class);
        let text = match &expr.kind {
            ExprKind::Literal(value) => {
                let text = literal(model, value);
                let level = if text.starts_with('-') { PREFIX } else { POSTFIX };
                return (text, level);
            }
            ExprKind::Operation { op, operands } => return self.operation(*op, operands),
            ExprKind::Let { variable, value, body } => {
                let value = self.at(value, LET + 1);
                let (variable, body) = self.binding(&[*variable], body);
                return (format!("let {variable} = {value} in {body}"), LET);
            }
            ExprKind::Variable(id) => {
                let known = self.names.iter().rfind(|(other, _)| other == id);
                let text = known.map_or(&model[*id].name, |(_, text)| text);
                if text == "self" { text.clone() } else { name(text) }
            }
            ExprKind::Attribute { object, attribute, moment }
                if model.singleton_read_by(object).is_some() =>
            {
                format!("{}{}", name(&model[*attribute].name), at_pre(*moment))
            }
            ExprKind::Attribute { object, attribute, moment } => {
                self.property(object, &model[*attribute].name, *moment)
            }
            ExprKind::Navigate { object, navigation, moment } => {
                let text = self.property(object, &model.navigation_name(*navigation), *moment);
                let widened = expr.ty.element().is_some() && model.leads_to_one(*navigation);
                if widened { format!("{text}->asSet()") } else { text }
            }
            ExprKind::Call { object, def, arguments, moment } => {
                let text = self.property(object, &model[*def].name, *moment);
                if arguments.is_empty() { text } else { format!("{text}({})", self.list(arguments)) }
            }
            ExprKind::AllInstances { class, moment } => {
                format!("{}.allInstances{}()", class_name(class), at_pre(*moment))
            }
            ExprKind::Classify { object, test, class, moment } => {
                format!("{}({})", self.property(object, &format!("ocl{test:?}"), *moment), class_name(class))
            }
            ExprKind::IsNew(object) => format!("{}.oclIsNew()", self.at(object, POSTFIX)),
            ExprKind::Created { variable, class, body } => {
                let (variable, body) = self.binding(&[*variable], body);
                format!("{}.allInstances()->exists({variable} | {body})", class_name(class))
            }
            ExprKind::If { condition, then, otherwise } => {
                let [condition, then, otherwise] =
                    [condition, then, otherwise].map(|part| self.at(part, LET));
                format!("if {condition} then {then} else {otherwise} endif")
            }
            ExprKind::Collection { kind, items } => {
                let items = items.iter().map(|item| match item {
                    Item::One(value) => self.at(value, LET),
                    Item::Range(first, last) => format!("{}..{}", self.at(first, LET), self.at(last, LET)),
                });
                format!("{kind:?}{{{}}}", commas(items))
            }
            ExprKind::Loop { iterator, source, variables, body } => {
                let source = self.before_arrow(source);
                let (variables, body) = self.binding(variables, body);
                format!("{source}->{}({variables} | {body})", iterator.name())
            }
            ExprKind::Iterate { source, variable, accumulator, initial, body } => {
                let (source, initial) = (self.before_arrow(source), self.at(initial, LET));
                let (each, sum) = (self.bind(*variable), self.bind(*accumulator));
                let (ty, body) = (type_name(model, &model[*accumulator].ty), self.at(body, LET));
                self.names.truncate(self.names.len() - 2);
                format!("{source}->iterate({each}; {sum} : {ty} = {initial} | {body})")
            }
            ExprKind::Tuple(fields) => {
                let fields =
                    fields.iter().map(|(field, value)| format!("{} = {}", name(field), self.at(value, LET)));
                format!("Tuple{{{}}}", commas(fields))
            }
            ExprKind::Field { tuple, name } => self.property(tuple, name, Moment::Now),
            ExprKind::After { script, inputs, body } => {
                let event = script.event.map(|event| name(&model[event].name)).unwrap_or_default();
                format!("<{event}({})>({})", self.list(inputs), self.at(body, LET))
            }
        };
        (text, POSTFIX)
    }

    fn operation(&mut self, op: Op, operands: &[Expr]) -> (String, Level) {
        match (op.spelling(), operands) {
            (Spelling::Infix(symbol, level), [left, right]) => {
                let associative = matches!(op, Op::And | Op::Or);
                let right = self.at(right, level + Level::from(!associative));
                (format!("{} {symbol} {right}", self.at(left, level)), level)
            }
            // Two minus signs in a row would start a comment.
            (Spelling::Prefix(symbol), [operand]) => {
                (format!("{symbol}{}", self.at(operand, POSTFIX)), PREFIX)
            }
            (Spelling::Arrow(word), [source, rest @ ..]) => {
                (format!("{}->{word}({})", self.before_arrow(source), self.list(rest)), POSTFIX)
            }
            (Spelling::Dot(word), [source, rest @ ..]) => {
                // A dot on a collection would collect.
                let access = if source.ty.element().is_some() { "->" } else { "." };
                (format!("{}{access}{word}({})", self.at(source, POSTFIX), self.list(rest)), POSTFIX)
            }
            _ => (format!("{op:?}({})", self.list(operands)), POSTFIX),
        }
    }

    /// Leaves out the conversions that `->` makes by itself.
    fn before_arrow(&mut self, source: &Expr) -> String {
        match &source.kind {
            ExprKind::Navigate { object, navigation, moment } => {
                self.property(object, &self.model.navigation_name(*navigation), *moment)
            }
            ExprKind::Operation { op: Op::OclAsSet, operands }
                if let [value] = &operands[..]
                    && !matches!(value.kind, ExprKind::Navigate { .. }) =>
            {
                self.at(value, POSTFIX)
            }
            _ => self.at(source, POSTFIX),
        }
    }

    fn property(&mut self, object: &Expr, property: &str, moment: Moment) -> String {
        format!("{}.{}{}", self.at(object, POSTFIX), name(property), at_pre(moment))
    }

    /// The variables' names, and the body with them in scope.
    fn binding(&mut self, variables: &[VariableId], body: &Expr) -> (String, String) {
        let names = commas(variables.iter().map(|&variable| self.bind(variable)));
        let body = self.at(body, LET);
        self.names.truncate(self.names.len() - variables.len());
        (names, body)
    }

    fn bind(&mut self, variable: VariableId) -> String {
        let stem = Some(self.model[variable].name.as_str())
            .filter(|name| !["", "self"].contains(name))
            .unwrap_or("x");
        let numbered = (2..).map(|number| format!("{stem}{number}"));
        let mut candidates = std::iter::once(stem.to_string()).chain(numbered);
        let free =
            candidates.find(|text| self.names.iter().all(|(_, taken)| taken != text)).unwrap_or_default();
        self.names.push((variable, free.clone()));
        name(&free)
    }
}
