//! Names with packages, such as `sales::Order`. A model has no packages, so they are resolved before parsing.

use ahash::{AHashMap, AHashSet};
use bauml_lang::parse::lexer::Token;
use bauml_lang::source::Span;

use crate::import::xml::MAX_DEPTH;

type Tokens<'a> = [(Token<'a>, Span)];

/// The classes and enums of a diagram, by the name that they have in their package.
#[derive(Default)]
pub struct Packages(AHashMap<String, Vec<Member>>);

struct Member {
    /// The names of what it is in, outermost first.
    package: Vec<String>,
    /// Its name in the model, as it is written between double quotes.
    spelling: String,
}

/// The words of `a::b::c` at the start of the tokens.
fn path<'a>(tokens: &Tokens<'a>) -> Vec<&'a str> {
    let mut words = Vec::new();
    for pair in tokens.chunks(2).take(MAX_DEPTH) {
        let (Token::Word(word) | Token::Quoted(word)) = pair[0].0 else { break };
        words.push(word);
        if !matches!(pair, [_, (Token::Symbol("::"), _)]) {
            break;
        }
    }
    words
}

/// Whether these tokens, after the word `package`, make it a keyword and not the name of a property.
fn opens_package(after: &Tokens) -> bool {
    let next = (2 * path(after).len()).checked_sub(1).and_then(|length| after.get(length));
    matches!(next, Some((Token::Word("context" | "endpackage"), _)))
}

/// Makes one token of each `_'a name'`.
fn with_escaped_names<'a>(tokens: Vec<(Token<'a>, Span)>) -> Vec<(Token<'a>, Span)> {
    let mut kept: Vec<(Token, Span)> = Vec::new();
    for (token, span) in tokens {
        match (kept.last_mut(), token) {
            (Some(last @ (Token::Word("_"), _)), Token::Text(name)) => {
                *last = (Token::Quoted(name), last.1.to(span))
            }
            _ => kept.push((token, span)),
        }
    }
    kept
}

impl Packages {
    pub fn add(&mut self, package: Vec<String>, name: String, in_model: &str) {
        let spelling = in_model.replace('\\', "\\\\").replace('"', "\\\"");
        self.0.entry(name).or_default().push(Member { package, spelling });
    }

    /// What a path means to a text in `scope`. Of several that fit, it is the nearest, if there is one.
    fn find(&self, path: &[&str], scope: &[&str]) -> Option<&Member> {
        let (name, qualifiers) = path.split_last()?;
        let ends_with = |member: &Member, names: &[&str]| {
            member.package.len().checked_sub(names.len()).is_some_and(|rest| member.package[rest..] == *names)
        };
        let nearness = |member: &Member| {
            let shared = member.package.iter().zip(scope).take_while(|(outer, name)| outer == name).count();
            (!scope.is_empty() && ends_with(member, scope), shared, shared == member.package.len())
        };
        let fitting = self.0.get(*name)?.iter().filter(|member| ends_with(member, qualifiers));
        let best = fitting.clone().map(nearness).max()?;
        let mut nearest = fitting.filter(|member| nearness(member) == best);
        nearest.next().filter(|_| nearest.next().is_none())
    }

    /// Replaces each name that is qualified, or that several packages have, by its name in the model. Drops
    /// each `package a::b`, which sets the scope of what follows.
    pub fn resolve<'a>(
        &'a self,
        tokens: Vec<(Token<'a>, Span)>,
        scope: &'a [String],
    ) -> Vec<(Token<'a>, Span)> {
        let tokens = with_escaped_names(tokens);
        let mut scope: Vec<_> = scope.iter().map(String::as_str).collect();
        let mut declared: AHashSet<_> = scope.iter().copied().collect();
        let (mut kept, mut rest) = (Vec::new(), &tokens[..]);
        while let [first, after @ ..] = rest {
            let is_feature = matches!(kept.last(), Some((Token::Symbol("." | "->" | "::"), _)));
            let words = if is_feature { Vec::new() } else { path(rest) };
            let is_repeated = |name: &str| self.0.get(name).is_some_and(|members| members.len() > 1);
            let mut lengths = (1..=words.len()).rev().filter(|&length| length > 1 || is_repeated(words[0]));
            let used = if words == ["package"] && opens_package(after) {
                scope = path(after);
                declared.extend(&scope);
                2 * scope.len()
            } else if let Some((member, length)) =
                lengths.find_map(|length| Some((self.find(&words[..length], &scope)?, length)))
            {
                kept.push((Token::Quoted(&member.spelling), first.1.to(rest[2 * length - 2].1)));
                2 * length - 1
            } else if let [package, name, ..] = words[..]
                && declared.contains(package)
                && name != "allInstances"
                && !self.0.contains_key(package)
            {
                // The class is in a USE or `.bauml` file, which has no packages.
                2
            } else {
                kept.push(*first);
                1
            };
            rest = &rest[used..];
        }
        kept
    }
}
