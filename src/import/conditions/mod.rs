//! The languages in which other tools write conditions: JUEL, FEEL, scripts, XPath and ProM's guards.
//!
//! They differ little in the part that bauml understands, so one `lexer` and one `parser` read them all. Whatever
//! the parser does not know becomes an opaque value, named by its text, and is never an error.

mod calls;
mod coercion;
mod lexer;
mod parser;

use bauml_lang::syntax::{self, Arguments, ExprKind};
use bauml_lang::workflow::{Expression, Nulls, Order};

pub use coercion::Types;
use lexer::Token;

use super::xml::tidy;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Juel,
    Feel,
    /// What Java, JavaScript, Groovy and Python have in common.
    Script,
    XPath,
    Prom,
}

impl Language {
    pub fn nulls(self) -> Nulls {
        match self {
            Self::Feel => Nulls::Spread,
            Self::Juel => Nulls::Coerced,
            Self::Script | Self::XPath | Self::Prom => Nulls::WhereTested,
        }
    }

    /// The language that a file names by a word or a URI.
    pub fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        match () {
            () if has(&["feel", "spec/dmn"]) => Some(Self::Feel),
            () if has(&["xpath"]) => Some(Self::XPath),
            () if has(&["juel"]) => Some(Self::Juel),
            () if has(&["java", "groovy", "python", "jython", "mvel", "ecmascript"]) || name == "js" => {
                Some(Self::Script)
            }
            () => None,
        }
    }

    /// `None` if the text is no expression of this language as far as bauml knows it.
    pub fn try_parse(self, text: &str) -> Option<Expression> {
        parser::parse(&lexer::tokens(text, self)?, self)
    }

    pub fn parse(self, text: &str) -> Expression {
        let opaque =
            || lexer::tokens(text, self).map_or_else(|| tidy(text), |tokens| lexer::spelling(&tokens));
        self.try_parse(text).unwrap_or_else(|| Expression::Opaque(opaque()))
    }
}

/// An expression whose marks say what it is: `${…}` and `#{…}` for JUEL, or a leading `=` for FEEL.
pub fn marked(text: &str) -> Option<(Expression, Language)> {
    let text = text.trim();
    let braced = || text.strip_prefix(['$', '#'])?.strip_prefix('{')?.strip_suffix('}');
    match (text.strip_prefix('=').filter(|rest| !rest.starts_with(['=', '<', '>'])), braced()) {
        (Some(feel), _) => Some((Language::Feel.parse(feel), Language::Feel)),
        (None, Some(juel)) => Some((Language::Juel.parse(juel), Language::Juel)),
        (None, None) => None,
    }
}

/// A script of one expression, with or without `return` and `;`.
pub fn script_body(text: &str) -> &str {
    let text = text.trim().trim_end_matches(';');
    text.strip_prefix("return")
        .filter(|rest| rest.starts_with(|next: char| !next.is_alphanumeric() && next != '_'))
        .unwrap_or(text)
}

/// Whether a text that parses as a script is rather English, unless it is known to be Python: `Document is complete`,
/// or just `None`.
pub fn reads_as_english(text: &str) -> bool {
    let mut tokens = lexer::tokens(text, Language::Script).unwrap_or_default();
    let is_constant = |token: &Token| matches!(token, Token::Word("None" | "True" | "False"));
    tokens.retain(|token| *token != Token::Word("not"));
    matches!(tokens[..], [Token::Word("None" | "True" | "False" | "TRUE" | "FALSE")])
        || tokens.windows(2).any(|pair| pair[0] == Token::Word("is") && !is_constant(&pair[1]))
}

/// `None` if the text is not OCL.
pub fn ocl(text: &str) -> Option<Expression> {
    fn path(expr: &syntax::Expr) -> Option<String> {
        let ExprKind::Feature(feature) = &expr.kind else { return None };
        let holder = feature.source.as_ref().map_or(Some("self".to_owned()), path)?;
        let name = &feature.name.text;
        (matches!(feature.arguments, Arguments::Absent) && !feature.arrow && !feature.at_pre)
            .then(|| if holder == "self" { name.clone() } else { format!("{holder}.{name}") })
    }
    let expr = bauml_lang::parse::expression(text, 0).ok()?;
    Some(Expression::from_ocl(&expr, &mut |part| {
        let written = text.get(part.span.start..part.span.end).unwrap_or(text);
        let spelling = lexer::tokens(written, Language::Juel)
            .map_or_else(|| tidy(written), |tokens| lexer::spelling(&tokens));
        match &part.kind {
            ExprKind::Path(holder, literal) => Expression::Text(format!("{}::{}", holder.text, literal.text)),
            ExprKind::Feature(feature) if feature.name.text == "size" && path(part).is_none() => {
                Expression::Count(spelling)
            }
            ExprKind::Feature(feature)
                if feature.arrow
                    && let name @ ("isEmpty" | "notEmpty") = &feature.name.text[..]
                    && let Some(holder) = spelling.strip_suffix(&format!("{name}()")) =>
            {
                let size = Expression::Count(format!("{holder}size()"));
                let is_empty =
                    Expression::compare(size, Order::Equal, Expression::Number(Default::default()));
                if name == "isEmpty" { is_empty } else { !is_empty }
            }
            _ => path(part).map_or(Expression::Opaque(spelling), Expression::Variable),
        }
    }))
}
