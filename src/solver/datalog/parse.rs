//! The syntax of a schema in text. Names are resolved and sorts inferred in [`super::resolve`].

use std::ops::Range;

use bauml_lang::limits::DATA_DIGITS;
use chumsky::pratt::{infix, left, prefix};
use chumsky::prelude::*;
use num_bigint::BigInt;

use super::{Comparison, Number, Operator};

/// The most operators and brackets that one term may have.
const MAX_TERM_SIZE: usize = 200;

/// What is wrong with a schema's text, and at which bytes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct TextError {
    pub message: String,
    pub place: Range<usize>,
}

#[derive(Clone, Debug)]
pub enum Term {
    Variable(String),
    Number(Number),
    /// A name with any arguments, or a string with its quotes.
    Symbol(String, Vec<Term>),
    Arithmetic(Operator, Box<[Term; 2]>),
}

#[derive(Clone, Debug)]
pub struct Atom(pub String, pub Vec<Term>);

#[derive(Clone, Debug)]
pub enum Literal {
    Holds(Atom),
    Not(Atom),
    Compare(Term, Comparison, Term),
    Between(Term, Term, Term),
    /// The total is compared with `bound`, which stands on the left if `bound_first`.
    Aggregate {
        weighted: bool,
        tuple: Vec<Term>,
        body: Vec<Literal>,
        comparison: Comparison,
        bound: Term,
        bound_first: bool,
    },
}

#[derive(Clone, Debug)]
pub enum Statement {
    Sort { name: String, values: Option<Vec<String>> },
    Declaration { base: bool, name: String, sorts: Vec<(bool, String)>, flags: Vec<String> },
    Rule { head: Option<Atom>, body: Vec<Literal> },
}

type Extra<'a> = extra::Err<Rich<'a, char>>;

pub fn statements(text: &str) -> Result<Vec<(Statement, Range<usize>)>, TextError> {
    refuse_large_terms(text)?;
    let located = statement().map_with(|statement, extra| (statement, extra.span().into_range()));
    finish(gap().ignore_then(located.then_ignore(gap()).repeated().collect()).parse(text))
}

pub fn goal(text: &str) -> Result<Atom, TextError> {
    refuse_large_terms(text)?;
    finish(atom().padded().parse(text))
}

fn finish<T>(result: ParseResult<T, Rich<char>>) -> Result<T, TextError> {
    let explain = |error: &Rich<char>| match error.found() {
        Some(letter) if letter.is_alphabetic() && !letter.is_ascii() => {
            format!(
                "`{letter}` cannot be part of a name; only a string or a comment may hold more than ASCII"
            )
        }
        _ => error.to_string(),
    };
    result.into_result().map_err(|errors| match errors.first() {
        Some(error) => TextError { message: explain(error), place: error.span().into_range() },
        None => TextError { message: "this is not a schema".into(), place: 0..0 },
    })
}

/// Terms are walked by recursion and their numbers multiplied out, so both are limited before a tree is built.
fn refuse_large_terms(text: &str) -> Result<(), TextError> {
    let (mut size, mut digits, mut depth, mut closer, mut next) = (0, 0, 0usize, None, 0);
    let refuse = |at: usize, message: String| Err(TextError { message, place: at..at + 1 });
    for (at, character) in text.char_indices() {
        match (closer, character) {
            _ if at < next => {}
            (Some('"'), '\\') => next = at + 2,
            (Some(end), _) => closer = Some(end).filter(|&end| end != character && character != '\n'),
            (None, '"') => closer = Some('"'),
            (None, '%') => match text[at..].strip_prefix("%*").map(|comment| comment.find("*%")) {
                Some(Some(length)) => next = at + length + "%**%".len(),
                Some(None) => return refuse(at, "this comment is never closed; end it with `*%`".into()),
                // A directive is no comment, and a rule may follow it on its line.
                None if text[at..].starts_with("%!") => (size, digits) = (0, 0),
                None => closer = Some('\n'),
            },
            (None, '(') => (size, depth) = (size + 1, depth + 1),
            (None, ')') => depth = depth.saturating_sub(1),
            (None, '+' | '-' | '*' | '/' | '\\') => size += 1,
            (None, '0'..='9') => digits += 1,
            (None, ',' | '.') if depth == 0 => (size, digits) = (0, 0),
            _ => {}
        }
        if size > MAX_TERM_SIZE {
            return refuse(at, format!("a literal may have at most {MAX_TERM_SIZE} operators and brackets"));
        }
        if digits > DATA_DIGITS {
            return refuse(at, format!("a literal may have at most {DATA_DIGITS} digits"));
        }
    }
    Ok(())
}

fn gap<'a>() -> impl Parser<'a, &'a str, (), Extra<'a>> + Clone {
    let block = just("%*").then(any().and_is(just("*%").not()).repeated()).then(just("*%")).ignored();
    let line = just('%').then(just('!').not()).then(none_of('\n').repeated()).ignored();
    choice((text::whitespace().at_least(1), block, line)).repeated().labelled("a space")
}

fn sign<'a>(text: &'static str) -> impl Parser<'a, &'a str, (), Extra<'a>> + Clone {
    just(text).padded_by(gap()).ignored()
}

fn word<'a>(first: fn(&char) -> bool) -> impl Parser<'a, &'a str, String, Extra<'a>> + Clone {
    let rest = any().filter(|c: &char| c.is_ascii_alphanumeric() || "_'".contains(*c)).repeated();
    any().filter(first).then(rest).to_slice().map(String::from)
}

fn name<'a>() -> impl Parser<'a, &'a str, String, Extra<'a>> + Clone {
    word(char::is_ascii_lowercase).labelled("a name")
}

fn string<'a>() -> impl Parser<'a, &'a str, String, Extra<'a>> + Clone {
    let character = just('\\').then(any()).ignored().or(none_of("\"\n").ignored());
    character.repeated().delimited_by(just('"'), just('"')).to_slice().map(String::from).labelled("a string")
}

fn term<'a>() -> impl Parser<'a, &'a str, Term, Extra<'a>> + Clone {
    let apply = |operator: Operator, left: Term, right: Term| match (&left, &right) {
        (Term::Number(a), Term::Number(b)) if let Some(result) = operator.apply(a, b) => Term::Number(result),
        _ => Term::Arithmetic(operator, Box::new([left, right])),
    };
    recursive(|term| {
        let number = text::digits(10)
            .to_slice()
            .from_str::<BigInt>()
            .map(|n| Term::Number(n.unwrap_or_default().into()));
        let variable = word(|c| c.is_ascii_uppercase() || *c == '_').map(Term::Variable);
        let arguments =
            term.clone().separated_by(sign(",")).collect().delimited_by(sign("("), gap().then(just(')')));
        let symbol = name()
            .then(arguments.or_not())
            .map(|(name, stamps)| Term::Symbol(name, stamps.unwrap_or_default()));
        let call = (just("@ratio").to(Operator::Ratio).or(just("@floor").to(Operator::Floor)))
            .then(term.clone().then_ignore(sign(",")).then(term.clone()).delimited_by(sign("("), sign(")")))
            .map(move |(operator, (left, right))| apply(operator, left, right));
        let text = string().map(|text| Term::Symbol(text, Vec::new()));
        let product = choice((
            sign("*").to(Operator::Multiply),
            sign("/").to(Operator::Quotient),
            sign("\\").to(Operator::Remainder),
        ));
        let sum = sign("+").to(Operator::Add).or(sign("-").to(Operator::Subtract));
        choice((number, variable, symbol, text, call, term.delimited_by(sign("("), sign(")"))))
            .labelled("a term")
            .pratt((
                prefix(3, sign("-"), move |(), term, _| {
                    apply(Operator::Subtract, Term::Number(Number::ZERO), term)
                }),
                infix(left(2), product, move |left, operator, right, _| apply(operator, left, right)),
                infix(left(1), sum, move |left, operator, right, _| apply(operator, left, right)),
            ))
    })
    .boxed()
}

fn atom<'a>() -> impl Parser<'a, &'a str, Atom, Extra<'a>> + Clone {
    let arguments = term().separated_by(sign(",")).collect().delimited_by(sign("("), gap().then(just(')')));
    name().then(arguments.or_not()).map(|(name, arguments)| Atom(name, arguments.unwrap_or_default())).boxed()
}

fn literal<'a>() -> impl Parser<'a, &'a str, Literal, Extra<'a>> + Clone {
    // `>` and `>=` are read as `<` and `<=`; the flag says that the sides are swapped.
    let comparison = choice((
        sign("!=").to((Comparison::NotEqual, false)),
        sign("<=").to((Comparison::LessOrEqual, false)),
        sign(">=").to((Comparison::LessOrEqual, true)),
        sign("<").to((Comparison::Less, false)),
        sign(">").to((Comparison::Less, true)),
        sign("=").to((Comparison::Equal, false)),
    ));
    let between = term().then_ignore(sign("=")).then(term()).then_ignore(sign("..")).then(term());
    let compare =
        term().then(comparison.clone()).then(term()).map(|((a, (comparison, swapped)), b)| match swapped {
            true => Literal::Compare(b, comparison, a),
            false => Literal::Compare(a, comparison, b),
        });
    let simple = choice((
        text::keyword("not").ignore_then(gap()).ignore_then(atom()).map(Literal::Not),
        between.map(|((term, low), high)| Literal::Between(term, low, high)),
        compare,
        atom().map(Literal::Holds),
    ))
    .boxed();
    let members = (term().separated_by(sign(",")).at_least(1).collect().then_ignore(sign(":")))
        .then(simple.clone().separated_by(sign(",")).at_least(1).collect());
    let total =
        just("#sum").to(true).or(just("#count").to(false)).then(members.delimited_by(sign("{"), sign("}")));
    let aggregate = |(weighted, (tuple, body)), (comparison, swapped): (_, bool), bound, on_left: bool| {
        Literal::Aggregate { weighted, tuple, body, comparison, bound, bound_first: on_left != swapped }
    };
    choice((
        term()
            .then(comparison.clone())
            .then(total.clone())
            .map(move |((bound, c), total)| aggregate(total, c, bound, true)),
        total.then(comparison).then(term()).map(move |((total, c), bound)| aggregate(total, c, bound, false)),
        simple,
    ))
    .boxed()
}

fn statement<'a>() -> impl Parser<'a, &'a str, Statement, Extra<'a>> + Clone {
    let blank = || text::inline_whitespace();
    let token = |text: &'static str| just(text).padded_by(blank());
    let values = name().or(string()).separated_by(token(",")).at_least(1).collect();
    let sort = (token("sort").ignore_then(name()).then(token("=").ignore_then(values).or_not()))
        .map(|(name, values)| Statement::Sort { name, values });
    let argument = just('=').or_not().map(|value| value.is_some()).then(name());
    let sorts = argument.separated_by(token(",")).collect().delimited_by(token("("), token(")"));
    let declaration = (token("base").to(true).or(token("derived").to(false)))
        .then(name())
        .then(sorts.or_not())
        .then(name().padded_by(blank()).repeated().collect())
        .map(|(((base, name), sorts), flags)| Statement::Declaration {
            base,
            name,
            sorts: sorts.unwrap_or_default(),
            flags,
        });
    let body = || sign(":-").ignore_then(literal().separated_by(sign(",")).at_least(1).collect());
    let rule = choice((
        body().map(|body| Statement::Rule { head: None, body }),
        atom()
            .then(body().or_not())
            .map(|(head, body)| Statement::Rule { head: Some(head), body: body.unwrap_or_default() }),
    ));
    just("%!").ignore_then(sort.or(declaration)).or(rule.then_ignore(gap()).then_ignore(just('.'))).boxed()
}
