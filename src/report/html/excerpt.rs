//! The source lines of a span, with the span marked.

use bauml_lang::source::{Sources, Span};
use maud::{Markup, html};

use crate::report::place::shown_part;
use crate::report::{Place, printable};

pub(super) fn excerpt(sources: &Sources, span: Span, note: &str) -> Markup {
    let lines = |part: &str| {
        let lines = part
            .split('\n')
            .map(|line| printable(&line.trim_end_matches('\r').replace('\t', "    ")).into_owned());
        lines.collect::<Vec<_>>().join("\n")
    };
    let code = sources.get(span.file).ok().zip(shown_part(sources, span)).map(|(file, range)| {
        let (before, after) = (&file.source()[..range.start], &file.source()[range.end..]);
        let (before, after) =
            (before.rsplit('\n').next().unwrap_or_default(), after.lines().next().unwrap_or_default());
        html! { pre { code { (lines(before)) mark { (lines(&file.source()[range])) } (lines(after)) } } }
    });
    html! {
        div.excerpt {
            p {
                @if !note.is_empty() { b { (super::prose(note)) } " " }
                @if let Some(place) = Place::of(sources, span) { span.faint { (printable(&place.to_string())) } }
            }
            @if let Some(code) = code { (code) }
        }
    }
}
