//! The source lines of a span, with the span marked.

use bauml_lang::source::Span;
use maud::{Markup, html};

use crate::report::place::shown_part;
use crate::report::{Places, printable};

/// The lines go on to the end of `through`, if that follows closely.
pub(super) fn excerpt(places: &Places, span: Span, through: Option<Span>, note: &str) -> Markup {
    let sources = places.sources;
    let lines = |part: &str| {
        let lines = part
            .split('\n')
            .map(|line| printable(&line.trim_end_matches('\r').replace('\t', "    ")).into_owned());
        lines.collect::<Vec<_>>().join("\n")
    };
    let code = sources.get(span.file).ok().zip(shown_part(sources, span)).map(|(file, range)| {
        let longer =
            through.filter(|last| last.file == span.file).and_then(|last| shown_part(sources, span.to(last)));
        let (text, end) = (file.source(), longer.map_or(range.end, |longer| longer.end.max(range.end)));
        let before = text[..range.start].rsplit('\n').next().unwrap_or_default();
        let after = &text[range.end..text[end..].find('\n').map_or(text.len(), |rest| end + rest)];
        html! { pre { code { (lines(before)) mark { (lines(&file.source()[range])) } (lines(after)) } } }
    });
    html! {
        div.excerpt {
            p {
                @if !note.is_empty() { b { (super::prose(note)) } " " }
                @if let Some(place) = places.of(span) { span.faint { (printable(&place.to_string())) } }
            }
            @if let Some(code) = code { (code) }
        }
    }
}
