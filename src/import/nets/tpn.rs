//! Woflan's text format: `place p init 1;` and `trans t ~ label in p out q r;`.

use bauml_lang::source::{Diagnostic, FileId};

use super::ArcKind;
use super::scanner::{Lexicon, Scanner};
use crate::import::Workflows;

const LEXICON: Lexicon = Lexicon {
    punctuation: b",;~",
    comments: &[("--", "\n"), ("//", "\n"), ("/*", "*/")],
    quotes_names: true,
    keywords_ignore_case: true,
};

pub fn read(name: &str, text: &str, file: FileId) -> Result<Workflows, Diagnostic> {
    let mut scanner = Scanner::new(text, file, &LEXICON)?;
    let span = scanner.next.span;
    // A place may be declared after its first use.
    let mut arcs = Vec::new();
    while !scanner.is_done() {
        if scanner.takes("place")? {
            let place = scanner.new_place()?;
            if scanner.takes("init")? {
                scanner.draft.net.places[place].initial = scanner.count()?;
            }
            scanner.expect(";")?;
        } else if scanner.takes("trans")? {
            let transition = scanner.new_transition()?;
            if scanner.takes("~")? {
                // ProM writes an activity and its event type with `\n` between them.
                let label = scanner.name("transition")?.text.replace("\\n", " ");
                let element = scanner.draft.net.transitions[transition].element.unwrap_or_default();
                scanner.draft.diagram[element].name = label.trim().to_owned();
            }
            let mut side = None;
            while !scanner.takes(";")? {
                if scanner.takes("in")? {
                    side = Some(ArcKind::Takes);
                } else if scanner.takes("out")? {
                    side = Some(ArcKind::Puts);
                } else if scanner.sees("trans") || scanner.sees("place") {
                    return Err(scanner.unexpected("`;`"));
                } else if !scanner.takes(",")? {
                    let kind = side.ok_or_else(|| scanner.unexpected("`in` or `out`"))?;
                    arcs.push((kind, scanner.name("place")?, transition));
                }
            }
        } else {
            return Err(scanner.unexpected("`place` or `trans`"));
        }
    }
    for (kind, name, transition) in arcs {
        let place = scanner.known_place(name)?;
        scanner.draft.arc(kind, (place, 1), transition, name.span);
    }
    Ok(Workflows { workflows: vec![scanner.draft.finish(name.to_owned(), span)?], warnings: Vec::new() })
}
