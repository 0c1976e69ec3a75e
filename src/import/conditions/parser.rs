//! The grammar of conditions, by recursive descent. What it cannot read between brackets is opaque as a whole.

use bauml_lang::limits::NESTING;
use bauml_lang::model::Literal;
use bauml_lang::workflow::{Expression, Operator, Order};

use super::lexer::{Token, spelling};
use super::{Language, calls};

/// A condition with more arithmetic operators is opaque, since each makes its formula deeper.
const MOST_OPERATORS: usize = 500;
/// `x in (…)` repeats `x` for each item, so only a small `x` is read there.
const MOST_REPEATED_PARTS: usize = 16;
/// These end a FEEL name, which may have spaces.
const FEEL_WORDS: [&str; 17] = [
    "and",
    "or",
    "in",
    "between",
    "if",
    "then",
    "else",
    "instance",
    "some",
    "every",
    "satisfies",
    "for",
    "return",
    "true",
    "false",
    "null",
    "not",
];

pub fn parse(tokens: &[Token], language: Language) -> Option<Expression> {
    let mut parser =
        Parser { tokens, at: 0, language, depth: 0, open_choices: 0, operators: 0, is_too_deep: false };
    let expression = parser.conditional()?;
    (parser.at == tokens.len() && !parser.is_too_deep && parser.operators <= MOST_OPERATORS)
        .then_some(expression)
}

struct Parser<'a> {
    tokens: &'a [Token<'a>],
    at: usize,
    language: Language,
    depth: usize,
    /// How many `?` wait for their `:`.
    open_choices: usize,
    operators: usize,
    is_too_deep: bool,
}

fn unescaped(text: &str) -> Option<String> {
    let (mut plain, mut rest) = (String::new(), text.chars());
    while let Some(next) = rest.next() {
        plain.push(match next {
            '\\' => rest.next().filter(|escaped| matches!(escaped, '\\' | '"' | '\''))?,
            _ => next,
        });
    }
    Some(plain)
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<Token<'a>> {
        self.tokens.get(self.at).copied()
    }

    /// Takes the next token if it is one of these symbols or words.
    fn eat(&mut self, wanted: &[&str]) -> Option<&'a str> {
        let (Token::Symbol(text) | Token::Word(text)) = self.peek()? else { return None };
        wanted.contains(&text).then(|| self.at += 1).map(|()| text)
    }

    fn eat_in(&mut self, languages: &[Language], wanted: &[&str]) -> Option<&'a str> {
        if languages.contains(&self.language) { self.eat(wanted) } else { None }
    }

    fn opaque(&self, start: usize) -> Expression {
        Expression::Opaque(spelling(&self.tokens[start..self.at]))
    }

    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        self.is_too_deep |= self.depth > NESTING;
        let result = if self.is_too_deep { None } else { read(self) };
        self.depth -= 1;
        result
    }

    /// Moves from just inside a bracket to the one that closes it.
    fn skip_inside(&mut self) -> Option<()> {
        let mut open = 0usize;
        while !self.is_too_deep {
            match self.peek()? {
                Token::Symbol(")" | "]" | "}") if open == 0 => return Some(()),
                Token::Symbol(",") if open == 0 => return Some(()),
                Token::Symbol(")" | "]" | "}") => open -= 1,
                Token::Symbol("(" | "[" | "{") => open += 1,
                _ => {}
            }
            self.at += 1;
        }
        None
    }

    /// The items up to a closing bracket, whose opening one has been read.
    fn items(&mut self, close: &str) -> Option<Vec<Expression>> {
        let mut items = Vec::new();
        while self.eat(&[close]).is_none() {
            let start = self.at;
            let item = self.nested(Self::conditional);
            let is_whole = matches!(self.peek(), Some(Token::Symbol(next)) if next == close || next == ",");
            items.push(match item.filter(|_| is_whole) {
                Some(item) => item,
                None => {
                    self.at = start;
                    self.skip_inside().filter(|()| self.at > start)?;
                    self.opaque(start)
                }
            });
            self.eat(&[","]);
        }
        Some(items)
    }

    fn conditional(&mut self) -> Option<Expression> {
        let choice = |test, then, otherwise| Some(Expression::If(Box::new([test, then, otherwise])));
        let after = |parser: &mut Self, word: &str| {
            parser.eat(&[word]).and_then(|_| parser.nested(Self::conditional))
        };
        if self.eat_in(&[Language::Feel], &["if"]).is_some() {
            return choice(self.nested(Self::conditional)?, after(self, "then")?, after(self, "else")?);
        }
        let both = |parser: &mut Self| parser.chain(&["and", "&&"], Self::negation, Expression::All);
        let first = self.chain(&["or", "||"], both, Expression::Any)?;
        match self.eat_in(&[Language::Juel, Language::Script], &["?"]) {
            Some(_) => {
                self.open_choices += 1;
                let then = self.nested(Self::conditional);
                self.open_choices -= 1;
                choice(first, then?, after(self, ":")?)
            }
            None => Some(first),
        }
    }

    fn chain(
        &mut self,
        operators: &[&str],
        item: impl Fn(&mut Self) -> Option<Expression>,
        join: fn(Vec<Expression>) -> Expression,
    ) -> Option<Expression> {
        let mut items = vec![item(self)?];
        while self.eat(operators).is_some() {
            items.push(item(self)?);
        }
        if items.len() == 1 { items.pop() } else { Some(join(items)) }
    }

    /// Python's `not` is looser than a comparison.
    fn negation(&mut self) -> Option<Expression> {
        match self.eat_in(&[Language::Script], &["not"]) {
            Some(_) => self.nested(Self::negation).map(|inner| !inner),
            None => self.equation(),
        }
    }

    fn equation(&mut self) -> Option<Expression> {
        let left = self.order()?;
        let operators: &[_] = match self.language {
            Language::Feel | Language::XPath => &["=", "!="],
            Language::Juel => &["==", "!=", "eq", "ne"],
            Language::Script => &["==", "!=", "===", "!==", "is"],
            Language::Prom => &["==", "!="],
        };
        let Some(operator) = self.eat(operators) else { return Some(left) };
        let differs =
            matches!(operator, "!=" | "!==" | "ne") || (operator == "is" && self.eat(&["not"]).is_some());
        let same = Expression::compare(left, Order::Equal, self.order()?);
        Some(match differs {
            // On a path with no node, XPath's `a != b` is false and `not(a = b)` is true, so the two get different forms.
            true if self.language == Language::XPath => Expression::All(vec![!same]),
            true => !same,
            false => same,
        })
    }

    fn order_operator(&mut self) -> Option<fn(Expression, Expression) -> Expression> {
        let operator = self
            .eat(&["<", "<=", ">", ">="])
            .or_else(|| self.eat_in(&[Language::Juel], &["lt", "le", "gt", "ge"]));
        Some(match operator? {
            "<" | "lt" => |left, right| Expression::compare(left, Order::Less, right),
            "<=" | "le" => |left, right| Expression::compare(left, Order::AtMost, right),
            ">" | "gt" => |left, right| Expression::compare(right, Order::Less, left),
            _ => |left, right| Expression::compare(right, Order::AtMost, left),
        })
    }

    fn order(&mut self) -> Option<Expression> {
        let (start, left) = (self.at, self.sum()?);
        let is_small = |subject: &Expression| subject.all_parts().nth(MOST_REPEATED_PARTS).is_none();
        if let Some(compare) = self.order_operator() {
            let right = self.sum()?;
            // Python reads `1 < x < 5` as two comparisons.
            let further =
                (self.language == Language::Script && is_small(&right)).then(|| self.order_operator());
            return Some(match further.flatten() {
                Some(next) => Expression::All(vec![compare(left, right.clone()), next(right, self.sum()?)]),
                None => compare(left, right),
            });
        } else if !is_small(&left) {
            return Some(left);
        } else if self.eat_in(&[Language::Feel], &["between"]).is_some() {
            let (least, most) = (self.sum()?, self.eat(&["and"]).and_then(|_| self.sum())?);
            return interval(&left, (least, Order::AtMost), (most, Order::AtMost));
        }
        let (end, is_negated) = (self.at, self.eat_in(&[Language::Script], &["not"]).is_some());
        if self.eat_in(&[Language::Feel, Language::Script], &["in"]).is_none() {
            return (!is_negated).then_some(left);
        }
        let list = self.at;
        let member = self.membership(&left).or_else(|| {
            self.at = list;
            self.nested(Self::sum)?;
            Some(Expression::Opaque(format!(
                "{} in {}",
                spelling(&self.tokens[start..end]),
                spelling(&self.tokens[list..self.at])
            )))
        })?;
        Some(if is_negated { !member } else { member })
    }

    fn literal(&mut self) -> Option<Expression> {
        let is_negative = self.eat(&["-"]).is_some();
        let literal = match self.peek()? {
            Token::Number(_) => self.primary()?,
            Token::Text(_) if !is_negative => self.primary()?,
            _ => return None,
        };
        Some(if is_negative { Expression::negated(literal) } else { literal })
    }

    /// What follows `in`: one test, or several in brackets. Only literals are read, since a variable there may be a list.
    fn membership(&mut self, subject: &Expression) -> Option<Expression> {
        let start = self.at;
        if let Some(test) = self.unary_test(subject).filter(|_| self.language == Language::Feel) {
            return Some(test);
        }
        self.at = start;
        let close = if self.eat(&["(", "["])? == "(" { ")" } else { "]" };
        let tests = self.chain(&[","], |parser| parser.unary_test(subject), Expression::Any)?;
        self.eat(&[close]).map(|_| tests)
    }

    fn unary_test(&mut self, subject: &Expression) -> Option<Expression> {
        if let Some(compare) = self.order_operator() {
            return Some(compare(subject.clone(), self.literal()?));
        }
        let Some(open) = self.eat(&["[", "(", "]"]) else {
            return Some(Expression::compare(subject.clone(), Order::Equal, self.literal()?));
        };
        let (least, most) = (self.literal()?, self.eat(&[".."]).and_then(|_| self.literal())?);
        let order = |is_closed: bool| if is_closed { Order::AtMost } else { Order::Less };
        interval(subject, (least, order(open == "[")), (most, order(self.eat(&["]", ")", "["])? == "]")))
    }

    fn sum(&mut self) -> Option<Expression> {
        let mut terms = vec![self.product()?];
        while let Some(operator) = self.eat(&["+", "-"]) {
            let term = self.product()?;
            terms.push(if operator == "-" { Expression::negated(term) } else { term });
            self.operators += 1;
        }
        if terms.len() == 1 { terms.pop() } else { Some(Expression::Arithmetic(Operator::Add, terms)) }
    }

    fn product(&mut self) -> Option<Expression> {
        let (start, mut left) = (self.at, Some(self.unary()?));
        let mut length = 0;
        while let Some(symbol) = self
            .eat(&["*", "/", "%", "**", "//"])
            .or_else(|| self.eat_in(&[Language::Juel, Language::XPath], &["div", "mod"]))
        {
            let right = self.unary()?;
            (length, self.operators) = (length + 1, self.operators + 1);
            let operator = match symbol {
                "*" => Some(Operator::Multiply),
                // Java drops the remainder, and the other script languages do not.
                "/" | "div" if self.language != Language::Script => Some(Operator::Divide),
                _ => None,
            };
            left = left
                .zip(operator)
                .filter(|_| length < 8)
                .map(|(left, operator)| Expression::Arithmetic(operator, vec![left, right]));
        }
        Some(left.unwrap_or_else(|| self.opaque(start)))
    }

    fn unary(&mut self) -> Option<Expression> {
        let start = self.at;
        let Some(operator) =
            self.eat(&["-", "!"]).or_else(|| self.eat_in(&[Language::Juel], &["not", "empty"]))
        else {
            return self.postfix();
        };
        let inner = self.nested(Self::unary)?;
        Some(match operator {
            "-" => Expression::negated(inner),
            "empty" => self.opaque(start),
            _ => !inner,
        })
    }

    /// A primary with the paths, calls and indices that follow it. `None` stands for an opaque value meanwhile.
    fn postfix(&mut self) -> Option<Expression> {
        let (start, mut value) = (self.at, Some(self.primary()?));
        let (separators, mut length): (&[_], _) =
            (if self.language == Language::XPath { &["/", "//"] } else { &[".", "?."] }, 0);
        loop {
            let path = match &value {
                Some(Expression::Variable(path)) if length < NESTING => Some(path.clone()),
                _ => None,
            };
            length += 1;
            if let Some(separator) = self.eat(separators) {
                let name = self.name()?;
                value = match (self.eat(&["("]), separator) {
                    (Some(_), _) => calls::method(value.filter(|_| length < 8), &name, self.items(")")?),
                    (None, "//") => None,
                    (None, "/") => path.map(|path| Expression::Variable(format!("{path}/{name}"))),
                    (None, _) if name == "length" && self.language == Language::Script => {
                        calls::method(value, &name, Vec::new())
                    }
                    (None, _) => path.map(|path| Expression::Variable(format!("{path}.{name}"))),
                };
            } else if self.eat(&["["]).is_some() {
                let is_keyed = matches!(self.language, Language::Juel | Language::Script);
                value = match (&self.items("]")?[..], path) {
                    ([Expression::Text(key)], Some(path)) if is_keyed => {
                        Some(Expression::Variable(format!("{path}.{key}")))
                    }
                    _ => None,
                };
            } else {
                return Some(value.unwrap_or_else(|| self.opaque(start)));
            }
        }
    }

    fn name(&mut self) -> Option<String> {
        let (first @ (Token::Word(_) | Token::Name(_)), start) = (self.peek()?, self.at) else { return None };
        let is_plain =
            |token: Option<Token>| matches!(token, Some(Token::Word(word)) if !FEEL_WORDS.contains(&word));
        self.at += 1;
        while self.language == Language::Feel && is_plain(Some(first)) && is_plain(self.peek()) {
            self.at += 1;
        }
        Some(spelling(&self.tokens[start..self.at]))
    }

    /// The name in JUEL's `prefix:name(…)`. In `a ? b : f(x)`, the colon is no part of one.
    fn prefixed_function(&mut self) -> Option<String> {
        let [Token::Word(prefix), Token::Symbol(":"), Token::Word(name), Token::Symbol("("), ..] =
            self.tokens[self.at..]
        else {
            return None;
        };
        let is_one = calls::VARIABLE_PREFIXES.contains(&prefix) || self.open_choices == 0;
        (self.language == Language::Juel && is_one).then(|| self.at += 3).map(|()| format!("{prefix}:{name}"))
    }

    fn primary(&mut self) -> Option<Expression> {
        let (start, token) = (self.at, self.peek()?);
        // FEEL's date, time or duration.
        if self.language == Language::Feel
            && let [first, Token::Text(_), ..] = self.tokens[start..]
            && spelling(&[first]) == "@"
        {
            self.at += 2;
            return Some(self.opaque(start));
        }
        let Some(name) = self.prefixed_function().or_else(|| self.name()) else {
            self.at += 1;
            return match token {
                Token::Number(digits) => match bauml_lang::parse::number(digits)? {
                    Literal::Integer(number) => Some(Expression::Number(number.into())),
                    Literal::Real(number) => Some(Expression::Number(number)),
                    _ => None,
                },
                Token::Text(text) if self.language == Language::XPath => {
                    Some(Expression::Text(text.to_owned()))
                }
                Token::Text(text) => {
                    Some(unescaped(text).map_or_else(|| self.opaque(start), Expression::Text))
                }
                Token::Symbol("(") => self.items(")").filter(|items| items.len() == 1)?.pop(),
                Token::Symbol("[") => self.items("]").map(|_| self.opaque(start)),
                _ => None,
            };
        };
        if self.eat(&["("]).is_some() {
            let arguments = self.items(")")?;
            return Some(
                calls::function(&name, arguments, self.language).unwrap_or_else(|| self.opaque(start)),
            );
        }
        let is_lenient = matches!(self.language, Language::Script | Language::Prom);
        Some(match &name[..] {
            _ if matches!(token, Token::Name(_)) => Expression::Variable(name),
            "true" | "false" => Expression::Boolean(name == "true"),
            "True" | "False" | "TRUE" | "FALSE" if is_lenient => Expression::Boolean(name.starts_with('T')),
            "null" => Expression::Null,
            "None" | "undefined" if is_lenient => Expression::Null,
            _ if self.language == Language::Feel && FEEL_WORDS.contains(&&name[..]) => return None,
            _ if self.eat_in(&[Language::Prom], &["'"]).is_some() => Expression::Written(name),
            _ => Expression::Variable(name),
        })
    }
}

/// FEEL's test that a value lies between two others. It is null if one of the three is.
fn interval(
    subject: &Expression,
    least: (Expression, Order),
    most: (Expression, Order),
) -> Option<Expression> {
    let ends = [&least.0, &most.0];
    if ends.iter().any(|end| end.all_parts().nth(MOST_REPEATED_PARTS).is_some()) {
        return None;
    }
    let variable_ends = ends.into_iter().filter(|end| !matches!(end, Expression::Number(_)));
    let nulls: Vec<_> =
        variable_ends.map(|end| Expression::compare(end.clone(), Order::Equal, Expression::Null)).collect();
    let sides = [
        Expression::compare(least.0, least.1, subject.clone()),
        Expression::compare(subject.clone(), most.1, most.0),
    ];
    let inside = Expression::All(sides.into());
    Some(if nulls.is_empty() {
        inside
    } else {
        Expression::If(Box::new([Expression::Any(nulls), Expression::Null, inside]))
    })
}
