//! The formatter. It changes only the white space between tokens, so it cannot change what a model means.
//!
//! The parser's outline says where declarations, blocks and expressions are. [`pieces`] turns that into what may stand
//! between each two tokens, and [`lines`] breaks, indents and aligns. As in `gofmt`, the writer's line breaks and blank
//! lines stay where they are sensible, since they group what belongs together.

mod lines;
mod pieces;

use crate::parse::{self, lexer};
use crate::source::{Diagnostic, unix_lines};

/// The width that lines are broken to fit. Comments and the padding of columns do not count.
const WIDTH: usize = 110;
const INDENT: usize = 2;

/// The text of a `.bauml` file in the standard layout, or its syntax errors.
///
/// Every comment stays, and so do a byte order mark and the kind of line ending. Imports are not read, and names are
/// not resolved. The spans of errors are in file 0, and count from after a byte order mark.
///
/// ```
/// assert_eq!(bauml_lang::format("class Lamp{lit:Boolean}").unwrap(), "class Lamp { lit : Boolean }\n");
/// ```
pub fn format(text: &str) -> Result<String, Vec<Diagnostic>> {
    let body = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mark = &text[..text.len() - body.len()];
    let body = unix_lines(body.into());
    let tokens = lexer::tokens(&body, 0);
    let (file, outline) = parse::outlined_file(&body, &tokens, 0);
    if !file.errors.is_empty() {
        return Err(file.errors);
    }
    let formatted = lines::lay_out(&pieces::of(&body, &tokens, &outline));
    // The layout never joins two tokens into one. If it did, that bug must not reach the user's file.
    if !lexer::tokens(&formatted, 0).iter().map(|(token, _)| token).eq(tokens.iter().map(|(token, _)| token))
    {
        let help = Some("this is a bug in bauml; please report it with the model".into());
        return Err(vec![Diagnostic {
            span: None,
            message: "formatting would change the model".into(),
            help,
        }]);
    }
    let is_crlf = body.find('\n').is_some_and(|end| body[..end].ends_with('\r'));
    Ok(mark.to_owned() + &if is_crlf { formatted.replace('\n', "\r\n") } else { formatted })
}
