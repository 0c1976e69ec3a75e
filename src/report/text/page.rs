//! Styled lines for a terminal. All text goes through here, so none of the user's reaches it raw.

use std::cell::OnceCell;
use std::fmt::Write;

use anstyle::Style;
use bauml_lang::source::{Diagnostic, Sources, Span};
use codespan_reporting::diagnostic::{self, Label, LabelStyle, Severity};
use codespan_reporting::term::termcolor::Ansi;
use codespan_reporting::term::{self, Config};

use crate::report::place::shown_part;
use crate::report::printable::is_unprintable;
use crate::report::{Places, printable};

pub mod style {
    use anstyle::{AnsiColor, Style};

    pub const PLAIN: Style = Style::new();
    pub const HEADING: Style = Style::new().bold();
    pub const FAINT: Style = Style::new().dimmed();
    pub const BAD: Style = AnsiColor::Red.on_default().bold();
    pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default().bold();
    pub const GOOD: Style = AnsiColor::Green.on_default().bold();
    pub const ADDED: Style = AnsiColor::Green.on_default();
    pub const CHANGED: Style = AnsiColor::Yellow.on_default();
    pub const REMOVED: Style = AnsiColor::Red.on_default();
}

/// Text about one model, with ANSI styles that the writer strips where they are not wanted.
pub struct Page<'a> {
    places: Places<'a>,
    printable_sources: OnceCell<Sources>,
    text: String,
}

impl<'a> Page<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self { places: Places::new(sources), printable_sources: OnceCell::new(), text: String::new() }
    }

    pub fn sources(&self) -> &'a Sources {
        self.places.sources
    }

    /// `file:line:column`
    pub fn place(&self, span: Span) -> Option<String> {
        self.places.of(span).map(|place| place.to_string())
    }

    /// The text so far, which leaves the page empty.
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.text)
    }

    pub fn line(&mut self, indent: usize, parts: &[(Style, &str)]) {
        self.text += &"  ".repeat(indent);
        for (style, part) in parts {
            let _ = write!(self.text, "{style}{}{style:#}", printable(part));
        }
        self.text.push('\n');
    }

    pub fn plain(&mut self, indent: usize, text: &str) {
        self.line(indent, &[(style::PLAIN, text)]);
    }

    /// An empty line, unless there is one already.
    pub fn gap(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }

    pub fn error(&mut self, error: &Diagnostic) {
        self.diagnostic((style::BAD, "error"), Severity::Error, error);
    }

    pub fn warning(&mut self, warning: &Diagnostic) {
        self.diagnostic((style::DOUBTFUL, "warning"), Severity::Warning, warning);
    }

    fn diagnostic(&mut self, heading: (Style, &str), severity: Severity, diagnostic: &Diagnostic) {
        self.line(0, &[heading, (style::HEADING, ": "), (style::HEADING, &diagnostic.message)]);
        if let Some(span) = diagnostic.span {
            self.excerpt(severity, span, &[]);
        }
        if let Some(help) = &diagnostic.help {
            self.line(1, &[(style::HEADING, "help: "), (style::PLAIN, help)]);
        }
        self.gap();
    }

    /// The source lines with the span underlined, and others underlined with their notes.
    pub fn excerpt(&mut self, severity: Severity, span: Span, others: &[(Span, &str)]) {
        let sources = self.printable_sources.get_or_init(|| printable_copy(self.places.sources));
        let others = others.iter().map(|&(span, note)| (LabelStyle::Secondary, span, note));
        let (mut labels, mut unshown) = (Vec::new(), Vec::new());
        for (kind, span, note) in std::iter::once((LabelStyle::Primary, span, "")).chain(others) {
            match shown_part(sources, span) {
                Some(range) => labels.push(Label::new(kind, span.file, range).with_message(printable(note))),
                None => unshown.push((self.places.of(span), note)),
            }
        }
        let mut rendered = Ansi::new(Vec::new());
        let diagnostic = diagnostic::Diagnostic::new(severity).with_labels(labels);
        if term::emit_to_write_style(&mut rendered, &Config::default(), sources, &diagnostic).is_ok() {
            // The first line would be a heading, which the caller has written in its own way.
            let rendered = String::from_utf8_lossy(rendered.get_ref());
            let lines = rendered.lines().skip(1).filter(|line| !line.is_empty());
            self.text.extend(lines.flat_map(|line| [line, "\n"]));
        }
        for (place, note) in unshown {
            let place = place.map(|place| format!("at {place}"));
            self.plain(1, [note, &place.unwrap_or_default()].join(" ").trim());
        }
    }
}

/// The sources with unprintable characters replaced. Each replacement has as many bytes as the original, so
/// that spans still fit.
fn printable_copy(sources: &Sources) -> Sources {
    let stand_in = |c: char| match c {
        '\n' | '\t' => c,
        c if !is_unprintable(c) => c,
        '\r' => ' ',
        c if c.len_utf8() == 1 => '?',
        c if c.len_utf8() == 2 => '¿',
        _ => char::REPLACEMENT_CHARACTER,
    };
    let mut copy = Sources::new();
    for file in (0..).map_while(|file| sources.get(file).ok()) {
        let lines = file.source().split_inclusive('\n').map(|line| {
            let body = line.strip_suffix("\r\n").unwrap_or(line);
            body.chars().map(stand_in).chain(line[body.len()..].chars()).collect::<String>()
        });
        copy.add(printable(file.name()).into(), lines.collect());
    }
    copy
}
