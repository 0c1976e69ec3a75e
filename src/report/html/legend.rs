//! What the colours and marks of a picture mean.

use maud::{Markup, html};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Key {
    Token,
    Busy,
    Fired,
    Number,
    Culprit,
    Subject,
    Added,
    Changed,
    Removed,
    Dead,
    Unknown,
}

pub(super) fn legend(keys: impl IntoIterator<Item = Key>) -> Markup {
    let entry = |key| match key {
        Key::Token => ("token", "a token: where the work is now"),
        Key::Busy => ("busy", "has tokens inside"),
        Key::Fired => ("fired", "the step just taken"),
        Key::Number => ("number", "the steps taken here"),
        Key::Culprit => ("culprit", "has a part in the failure"),
        Key::Subject => ("subject", "what was checked"),
        Key::Added => ("added", "added by this step"),
        Key::Changed => ("changed", "changed by it"),
        Key::Removed => ("removed", "removed by it"),
        Key::Dead => ("dead", "never happens"),
        Key::Unknown => ("unknown", "not known to happen"),
    };
    let entries: Vec<_> = keys.into_iter().map(entry).collect();
    html! {
        @if !entries.is_empty() {
            ul.legend aria-label="Legend" { @for (class, meaning) in entries { li class={ "key-" (class) } { (meaning) } } }
        }
    }
}
