//! As much XPath as the checks need: which variables an expression names, and join conditions.

use bauml_lang::workflow::Condition;

use crate::import::vocabulary::lists;

const MAX_NESTING: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Token<'a> {
    /// Without its prefix.
    Name(&'a str),
    Variable(&'a str),
    Text(&'a str),
    Symbol(char),
}

fn tokens(mut text: &str) -> Vec<Token<'_>> {
    let is_name = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '.' | ':');
    let mut tokens = Vec::new();
    while let Some(first) = text.trim_start().chars().next() {
        text = text.trim_start();
        let rest = &text[first.len_utf8()..];
        let (word, after) = rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len()));
        let (token, after) = match first {
            '\'' | '"' => {
                let (quoted, after) = rest.split_once(first).unwrap_or((rest, ""));
                (Token::Text(quoted), after)
            }
            '$' => (Token::Variable(word), after),
            _ if first.is_alphabetic() || first == '_' => {
                (Token::Name(crate::import::xml::local(&text[..first.len_utf8() + word.len()])), after)
            }
            _ => (Token::Symbol(first), rest),
        };
        tokens.push(token);
        text = after;
    }
    tokens
}

/// The variables that an expression names, in order, each with the part that a function is asked for.
/// A `$name` comes with any `.part` after it.
pub fn variables(expression: &str) -> Vec<(&str, Option<&str>)> {
    use Token::{Name, Symbol, Text, Variable};
    let tokens = tokens(expression);
    let named = |at: usize| match tokens[at..] {
        [Variable(name), ..] => Some((name, None)),
        [Name("getVariableData"), Symbol('('), Text(name), Symbol(','), Text(part), ..]
            if !part.is_empty() && !part.contains('/') =>
        {
            Some((name, Some(part)))
        }
        [Name("getVariableData" | "getVariableProperty"), Symbol('('), Text(name), ..] => Some((name, None)),
        _ => None,
    };
    (0..tokens.len()).filter_map(named).collect()
}

/// Whether an expression may give no node at all, as a path may and a number, string or variable cannot.
pub fn may_select_nothing(expression: &str) -> bool {
    use Token::{Name, Symbol, Text, Variable};
    const SCALAR_FUNCTIONS: &str = "concat string number boolean count sum not true false contains starts-with \
        substring substring-before substring-after string-length normalize-space translate round floor ceiling \
        name local-name";
    let (tokens, mut depth) = (tokens(expression), 0_usize);
    let mut outermost = tokens.clone();
    outermost.retain(|token| {
        depth += usize::from(matches!(token, Symbol('(' | '[')));
        let is_outermost = depth == 0;
        depth = depth.saturating_sub(usize::from(matches!(token, Symbol(')' | ']'))));
        is_outermost
    });
    // After a `/` or `@`, these are steps of a path.
    let computes = outermost.windows(2).any(|pair| match pair {
        [Symbol('/' | '@'), _] => false,
        [_, operator] => {
            matches!(operator, Symbol('+' | '-' | '*' | '=' | '<' | '>') | Name("div" | "mod" | "and" | "or"))
        }
        _ => false,
    });
    let is_number = tokens.iter().all(|token| matches!(token, Symbol('0'..='9' | '.' | '-')));
    match (&tokens[..], &outermost[..]) {
        ([Variable(_) | Text(_)], _) => false,
        ([Name("getVariableData"), ..], [_]) => {
            let is_argument = |token: &Token| match token {
                Text(text) => !text.contains('/'),
                other => matches!(other, Symbol('(' | ',' | ')')),
            };
            !tokens[1..].iter().all(is_argument)
        }
        ([Name(function), Symbol('('), ..], [_]) => !lists(SCALAR_FUNCTIONS, function),
        _ => !computes && !is_number,
    }
}

/// The value of an expression that is made of `true()` and `false()` alone.
pub fn constant(expression: &str) -> Option<bool> {
    let condition = join_condition(expression, &|_| None)?;
    Some(bauml_lang::workflow::Net::default().holds(&condition, &[]))
}

/// A Boolean expression over link statuses. `link` gives the number that stands for a link's place.
pub fn join_condition(expression: &str, link: &dyn Fn(&str) -> Option<usize>) -> Option<Condition> {
    let tokens = tokens(expression);
    let mut parser = Parser { rest: &tokens, link };
    parser.either(0).filter(|_| parser.rest.is_empty())
}

struct Parser<'a> {
    rest: &'a [Token<'a>],
    link: &'a dyn Fn(&str) -> Option<usize>,
}

impl Parser<'_> {
    fn eat(&mut self, expected: &[Token]) -> bool {
        let found = self.rest.starts_with(expected);
        self.rest = &self.rest[if found { expected.len() } else { 0 }..];
        found
    }

    fn list(&mut self, word: &str, item: impl Fn(&mut Self) -> Option<Condition>) -> Option<Vec<Condition>> {
        let mut items = vec![item(self)?];
        while self.eat(&[Token::Name(word)]) {
            items.push(item(self)?);
        }
        Some(items)
    }

    fn either(&mut self, depth: usize) -> Option<Condition> {
        let both =
            |parser: &mut Self| parser.list("and", |parser| parser.comparison(depth)).map(Condition::All);
        self.list("or", both).map(Condition::Any)
    }

    /// An operand, perhaps compared with `true()` or `false()`.
    fn comparison(&mut self, depth: usize) -> Option<Condition> {
        let operand = self.operand(depth)?;
        let differs = self.eat(&[Token::Symbol('!'), Token::Symbol('=')]);
        if !differs && !self.eat(&[Token::Symbol('=')]) {
            return Some(operand);
        }
        Some(if self.truth()? == differs { !operand } else { operand })
    }

    fn truth(&mut self) -> Option<bool> {
        let mut call = |name| self.eat(&[Token::Name(name), Token::Symbol('('), Token::Symbol(')')]);
        if call("true") { Some(true) } else { call("false").then_some(false) }
    }

    fn operand(&mut self, depth: usize) -> Option<Condition> {
        if let Some(value) = self.truth() {
            return Some(if value { Condition::TRUE } else { Condition::FALSE });
        }
        if let [Token::Variable(name), rest @ ..]
        | [
            Token::Name("getLinkStatus"),
            Token::Symbol('('),
            Token::Text(name),
            Token::Symbol(')'),
            rest @ ..,
        ] = self.rest
        {
            self.rest = rest;
            return (self.link)(name).map(Condition::marked);
        }
        let negated = self.eat(&[Token::Name("not")]);
        if depth >= MAX_NESTING || !self.eat(&[Token::Symbol('(')]) {
            return None;
        }
        let inner = self.either(depth + 1)?;
        self.eat(&[Token::Symbol(')')]).then(|| if negated { !inner } else { inner })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn variables_are_found_outside_strings() {
        let found = variables("concat($größe.part/a, '$5', b:getVariableData( \"v\", 'p'), $n+1)");
        assert_eq!(found, [("größe.part", None), ("v", Some("p")), ("n", None)]);
    }

    #[test]
    fn only_a_path_may_select_nothing() {
        for path in
            ["$m.p/a", "$m.p/*", "$m/a[b = 1]/div", "b:getVariableData('m', 'p', '/a')", "x:first($m)"]
        {
            assert!(may_select_nothing(path), "{path}");
        }
        for value in
            ["", "-1.5", "'a/b'", "$m.p", "$m.p/a * 2", "concat($m/a, 'x')", "getVariableData('m', 'p')"]
        {
            assert!(!may_select_nothing(value), "{value}");
        }
    }

    #[test]
    fn and_binds_tighter_than_or() {
        assert_eq!(constant("true() or true() and false()"), Some(true));
        assert_eq!(constant(" not(true() or false()) != false() "), Some(false));
        assert_eq!(constant("true() and $x"), None);
        assert_eq!(constant(&"(".repeat(100_000)), None);
    }
}
