//! XPath's conversions between truth values, numbers and texts, spelt out.
//!
//! A variable has a slot for each type in which it is used, and those slots know nothing of each other. So each
//! expression is rewritten to use a variable only in the type that it has. A variable that is declared as a Boolean or a
//! number has that one type. Any other is *loose*: it holds a text, which may be a numeral. If the process treats it
//! as a number anywhere, its number stands for every numeral, and its text only for the *words* that it is compared
//! with or given.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::Expression::{self, All, Any, Arithmetic, Boolean, Compare, Count, If, Not};
use bauml_lang::workflow::Expression::{Number, Text, Variable};
use bauml_lang::workflow::{Operator, Order, Sort};
use indexmap::IndexSet;
use num_rational::BigRational;
use petgraph::unionfind::UnionFind;

use super::process::{Assignment, Type};
use crate::import::conditions::Language;
use crate::import::xml::local;

/// The text of a variable that holds a number, which is none of its words.
const NUMERAL: &str = "a number";

pub struct Conversions<'p> {
    types: &'p AHashMap<String, Type>,
    /// The group of each [`key`]. Loose variables that are compared with or copied to each other are in one.
    groups: AHashMap<String, usize>,
    /// The words of each group that is treated as a number.
    words: AHashMap<usize, IndexSet<String>>,
    /// The keys of the paths of which the process asks whether they select a node.
    optional: AHashSet<String>,
}

/// The last name of a path, which stays the same when a message is copied whole.
fn key(path: &str) -> &str {
    local(path.rsplit(['.', '/']).next().unwrap_or(path))
}

/// `None` where XPath has NaN.
fn numeral(text: &str) -> Option<BigRational> {
    let is_plain = text.trim().chars().all(|next| next.is_ascii_digit() || matches!(next, '.' | '-'));
    if is_plain && let Some(Number(number)) = Language::XPath.try_parse(text) { Some(number) } else { None }
}

/// The number that XPath would write as this very text.
fn canonical(text: &str) -> Option<BigRational> {
    numeral(text).filter(|number| number.to_string() == text || (text.contains('.') && !text.ends_with('0')))
}

fn equal(left: Expression, right: Expression) -> Expression {
    Expression::compare(left, Order::Equal, right)
}

fn choice(test: Expression, then: Expression, otherwise: Expression) -> Expression {
    If(Box::new([test, then, otherwise]))
}

/// The same number, in a form that shows its type.
fn as_number(expression: Expression) -> Expression {
    if let Variable(_) = expression { Arithmetic(Operator::Add, vec![expression]) } else { expression }
}

impl<'p> Conversions<'p> {
    pub fn new(
        types: &'p AHashMap<String, Type>,
        conditions: &[&Expression],
        assignments: &[&Assignment],
    ) -> Self {
        let mut all =
            Self { types, groups: AHashMap::new(), words: AHashMap::new(), optional: AHashSet::new() };
        let copies: Vec<_> = assignments
            .iter()
            .filter_map(|copy| Some((Variable(copy.target.clone()), copy.source.as_ref()?)))
            .collect();
        let wholes = conditions.iter().chain(copies.iter().map(|copy| &copy.1));
        let logical = wholes
            .flat_map(|whole| whole.all_parts())
            .filter(|part| matches!(part, Not(_) | All(_) | Any(_)));
        for test in logical.flat_map(Expression::parts).chain(conditions.iter().copied()) {
            if let Variable(path) = test
                && path.contains('/')
            {
                all.optional.insert(key(path).to_owned());
            }
        }
        let (mut pairs, zero) = (Vec::new(), Number(BigRational::default()));
        pairs.extend(copies.iter().map(|(target, source)| [target, *source]));
        for part in
            conditions.iter().chain(copies.iter().map(|copy| &copy.1)).flat_map(|whole| whole.all_parts())
        {
            match part {
                Compare(Order::Equal, sides) => pairs.push(sides.each_ref()),
                Compare(..) | Arithmetic(..) if part.without_cast() == part => {
                    pairs.extend(part.parts().iter().map(|operand| [operand, &zero]));
                }
                _ => {}
            }
        }
        let (mut keys, mut uses) = (IndexSet::new(), Vec::new());
        for (one, other) in pairs.into_iter().flat_map(|[one, other]| [(one, other), (other, one)]) {
            uses.extend(all.loose(one).map(|path| (keys.insert_full(key(path)).0, other)));
        }
        let mut groups = UnionFind::new(keys.len());
        for &(one, other) in &uses {
            if let Some(other) = all.loose(other).and_then(|path| keys.get_index_of(key(path))) {
                groups.union(one, other);
            }
        }
        let groups = groups.into_labeling();
        let numeric = uses.iter().filter(|(_, other)| all.type_of(other) == Some(Type::Number));
        let numeric: AHashSet<_> = numeric.map(|&(one, _)| groups[one]).collect();
        for &(one, other) in uses.iter().filter(|(one, _)| numeric.contains(&groups[*one])) {
            let words = all.words.entry(groups[one]).or_default();
            if let Text(text) = other
                && canonical(text).is_none()
            {
                words.insert(text.clone());
            }
        }
        all.groups = keys.into_iter().map(str::to_owned).zip(groups).collect();
        all
    }

    /// `None` if only the WSDL or a schema could tell.
    fn type_of(&self, expression: &Expression) -> Option<Type> {
        match expression {
            Boolean(_) | Not(_) | All(_) | Any(_) | Compare(..) => Some(Type::Boolean),
            Text(_) => Some(Type::Text),
            Variable(path) if path.contains('/') => Some(Type::Node),
            Variable(path) => self.types.get(path).copied(),
            // A number's text is taken for that number.
            Arithmetic(..) if let inner @ Variable(_) = expression.without_cast() => {
                self.type_of(inner).filter(|&own| own == Type::Number).or(Some(Type::Text))
            }
            Number(_) | Count(_) | Arithmetic(..) => Some(Type::Number),
            _ => None,
        }
    }

    fn loose<'e>(&self, expression: &'e Expression) -> Option<&'e str> {
        let variable @ Variable(path) = expression.without_cast() else { return None };
        (!matches!(self.type_of(variable), Some(Type::Boolean | Type::Number))).then_some(path)
    }

    /// For a loose variable that is treated as a number, the tests that it holds each of its wanted words.
    fn holds_word(&self, variable: &Expression, is_wanted: fn(&str) -> bool) -> Option<Vec<Expression>> {
        let words = self.words.get(self.groups.get(key(self.loose(variable)?))?)?.iter();
        Some(
            words
                .filter(|word| is_wanted(word))
                .map(|word| equal(self.text(variable), Text(word.clone())))
                .collect(),
        )
    }

    /// The tests that a path has a node, as far as the process doubts it or one of the paths around it.
    fn existence(&self, expression: &Expression) -> Vec<Expression> {
        let Variable(path) = expression else { return Vec::new() };
        let paths = path.match_indices('/').map(|(end, _)| &path[..end]).chain([&path[..]]).skip(1);
        paths.filter(|path| self.optional.contains(key(path))).map(|path| Variable(path.to_owned())).collect()
    }

    /// A comparison with a path that selects nothing is false, unless the other side is a truth value.
    fn if_present(&self, sides: &[Expression; 2], test: Expression) -> Expression {
        if sides.iter().any(|side| self.type_of(side) == Some(Type::Boolean)) {
            return test;
        }
        All(sides.iter().flat_map(|side| self.existence(side)).chain([test]).collect())
    }

    /// XPath's `boolean()`. The truth value of a path is that it selects a node, whatever the node holds.
    pub fn truth(&self, expression: &Expression) -> Expression {
        let each = |parts: &[Expression]| parts.iter().map(|part| self.truth(part)).collect();
        match (expression, self.type_of(expression)) {
            (Not(inner), _) => !self.truth(inner),
            // This is `!=`.
            (All(parts), _)
                if let [Not(inner)] = &parts[..]
                    && let Compare(order, sides) = &**inner =>
            {
                self.if_present(sides, !self.comparison(&sides[0], *order, &sides[1]))
            }
            (All(parts), _) => All(each(parts)),
            (Any(parts), _) => Any(each(parts)),
            (Compare(order, sides), _) => {
                self.if_present(sides, self.comparison(&sides[0], *order, &sides[1]))
            }
            (_, Some(Type::Node)) => {
                All(self.existence(expression).into_iter().chain([expression.clone()]).collect())
            }
            (_, Some(Type::Number)) if expression.without_cast() != expression => Boolean(true),
            (_, Some(Type::Number)) => {
                let zero = Number(BigRational::default());
                self.number(expression).map_or(Boolean(false), |number| !equal(number, zero))
            }
            (_, Some(Type::Text)) => !equal(self.text(expression), Text(String::new())),
            _ => expression.clone(),
        }
    }

    fn comparison(&self, left: &Expression, order: Order, right: &Expression) -> Expression {
        let has = |wanted: Type| [left, right].into_iter().any(|side| self.type_of(side) == Some(wanted));
        if order == Order::Equal && has(Type::Boolean) {
            return equal(!self.truth(left), !self.truth(right));
        }
        let numbers = || match (self.number(left), self.number(right)) {
            (Some(left), Some(right)) => Expression::compare(as_number(left), order, right),
            _ => Boolean(false),
        };
        if order != Order::Equal || has(Type::Number) {
            let variables = left.variables().chain(right.variables()).map(|path| Variable(path.to_owned()));
            let no_numbers =
                variables.filter_map(|variable| self.holds_word(&variable, |word| numeral(word).is_none()));
            return All(vec![numbers(), !Any(no_numbers.flatten().collect())]);
        }
        let texts = equal(self.text(left), self.text(right));
        let is_word = |side: &Expression| matches!(side, Text(text) if canonical(text).is_none());
        match [left, right].map(|side| self.holds_word(side, |_| true)) {
            _ if is_word(left) || is_word(right) => texts,
            [None, None] => texts,
            [Some(one), Some(other)] if one.len() + other.len() > 0 => {
                choice(Any([one, other].concat()), texts, numbers())
            }
            words => All(vec![numbers(), !Any(words.into_iter().flatten().flatten().collect())]),
        }
    }

    /// XPath's `number()`. `None` for NaN.
    fn number(&self, expression: &Expression) -> Option<Expression> {
        let whole = |number: u8| Number(BigRational::from_integer(number.into()));
        match expression.without_cast() {
            Text(text) => numeral(text).map(Number),
            Arithmetic(operator, parts) => Some(Arithmetic(
                *operator,
                parts.iter().map(|part| self.number(part)).collect::<Option<_>>()?,
            )),
            other if self.type_of(other) == Some(Type::Boolean) => {
                Some(choice(self.truth(other), whole(1), whole(0)))
            }
            other => Some(other.clone()),
        }
    }

    /// XPath's `string()`.
    fn text(&self, expression: &Expression) -> Expression {
        let plain = expression.without_cast();
        match (plain, self.type_of(plain)) {
            (_, Some(Type::Boolean)) => choice(self.truth(plain), Text("true".into()), Text("false".into())),
            (_, Some(Type::Number)) => Text(NUMERAL.into()),
            (Variable(_), _) => plain.clone().cast_to_text(),
            _ => plain.clone(),
        }
    }

    /// What a copy puts into its target's slot of this sort. `None` if that may be anything.
    pub fn copied(&self, Assignment { target, source }: &Assignment, sort: &Sort) -> Option<Expression> {
        if *sort == Sort::Boolean && self.type_of(&Variable(target.clone())) == Some(Type::Node) {
            return Some(Boolean(true));
        }
        let source = source.as_ref()?;
        match (sort, self.type_of(source)) {
            // A Boolean variable reads a text as XML Schema does, for which `false` is false.
            (Sort::Boolean, _) if let Text(text) = source => {
                Some(Boolean(!matches!(text.trim(), "false" | "0" | "")))
            }
            (Sort::Boolean, Some(Type::Text | Type::Node)) => Some(Any(["true", "1"]
                .map(|text| self.comparison(source, Order::Equal, &Text(text.into())))
                .into())),
            (Sort::Boolean, _) => Some(All(vec![self.truth(source)])),
            (Sort::Integer | Sort::Real, _) => self.number(source).map(as_number),
            (Sort::Text, _) => Some(self.text(source)),
            _ => None,
        }
    }

    /// The source of a copy that brings the paths inside it along.
    pub fn copied_tree<'e>(&self, Assignment { target, source }: &'e Assignment) -> Option<&'e str> {
        let source @ Variable(path) = source.as_ref()? else { return None };
        let may_be_tree = |side: &Expression| matches!(self.type_of(side), None | Some(Type::Node));
        (may_be_tree(source) && may_be_tree(&Variable(target.clone()))).then_some(path)
    }
}
