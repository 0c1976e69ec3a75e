//! As much XPath as the checks need: which variables an expression names, and join conditions.

use bauml_lang::workflow::Condition;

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

/// The variables that an expression names, in order. A `$name` comes with any `.part` after it.
pub fn variables(expression: &str) -> Vec<&str> {
    let tokens = tokens(expression);
    let named = |at: usize| match tokens[at..] {
        [Token::Variable(name), ..] => Some(name),
        [
            Token::Name("getVariableData" | "getVariableProperty"),
            Token::Symbol('('),
            Token::Text(name),
            ..,
        ] => Some(name),
        _ => None,
    };
    (0..tokens.len()).filter_map(named).collect()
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
        assert_eq!(found, ["größe.part", "v", "n"]);
    }

    #[test]
    fn and_binds_tighter_than_or() {
        assert_eq!(constant("true() or true() and false()"), Some(true));
        assert_eq!(constant(" not(true() or false()) != false() "), Some(false));
        assert_eq!(constant("true() and $x"), None);
        assert_eq!(constant(&"(".repeat(100_000)), None);
    }
}
