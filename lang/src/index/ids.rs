//! The names inside the id of a check, as in `expect unreachable "transition:Open.Pay.Paid"`.

use super::declarations::{Builder, written};
use super::{Form, Kind, SymbolId};
use crate::source::{Sources, Span};
use crate::syntax::Name;

impl Builder {
    pub fn check_id(&mut self, id: &Name, sources: &Sources) {
        // With an escape in it, offsets in the id are not those in the text.
        let is_verbatim = written(sources, id.span).len() == id.text.len() + 2;
        let Some((kind, rest)) = id.text.split_once(':').filter(|_| is_verbatim) else { return };
        let (mut start, mut event) = (id.span.start + 1 + kind.len() + 1, None);
        for (position, part) in rest.split('.').enumerate() {
            let span = Span { file: id.span.file, start, end: start + part.len() };
            start = span.end + 1;
            let symbol = match (kind, position) {
                ("query", _) => self.find(None, Kind::Query, part),
                ("live" | "finishes", _) | ("transition", 0 | 2) => {
                    self.class_in_id(part, span);
                    continue;
                }
                ("transition", _) | (_, 0) => {
                    event = self.find(None, Kind::Event, part);
                    event
                }
                // An event with a contract stands for one task of its own name.
                _ => self
                    .find(event, Kind::Node, part)
                    .or(event.filter(|&event| self.index.symbols[event].name == part)),
            };
            self.occurs(span, symbol, Form::InId);
        }
    }

    fn class_in_id(&mut self, name: &str, span: Span) {
        if let Some((artifact, state)) = name.split_once("::") {
            let parent = self.find(None, Kind::Artifact, artifact);
            self.occurs(Span { end: span.start + artifact.len(), ..span }, parent, Form::InId);
            let state_span = Span { start: span.end - state.len(), ..span };
            return self.occurs(state_span, self.find(parent, Kind::State, state), Form::InId);
        }
        let kinds = [Kind::Class, Kind::Artifact, Kind::State, Kind::Association];
        let is_it = |&id: &SymbolId| {
            kinds.contains(&self.index.symbols[id].kind) && self.index.symbols[id].name == name
        };
        self.occurs(span, (0..self.index.symbols.len()).find(is_it), Form::InId);
    }
}
