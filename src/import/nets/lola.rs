//! Place/transition nets in the text format of LoLA 1 and 2.

use bauml_lang::source::{Diagnostic, FileId, Span};
use bauml_lang::workflow::Arc;

use super::ArcKind;
use super::scanner::{Lexicon, Scanner};
use crate::import::Workflows;

const LEXICON: Lexicon = Lexicon {
    punctuation: b",;:()}",
    comments: &[("{", "}"), ("/*", "*/")],
    quotes_names: false,
    keywords_ignore_case: false,
};

pub fn read(name: &str, text: &str, file: FileId) -> Result<Workflows, Diagnostic> {
    let mut scanner = Scanner::new(text, file, &LEXICON)?;
    let span = scanner.next.span;
    if scanner.sees("SORT") || scanner.sees("FUNCTION") {
        return Err(Diagnostic::new(
            span,
            "high-level nets are not supported",
            "unfold it into a place/transition net",
        ));
    }
    scanner.expect("PLACE")?;
    while !scanner.takes("MARKING")? {
        places(&mut scanner)?;
    }
    for ((place, tokens), _) in arcs(&mut scanner)? {
        let initial = &mut scanner.draft.net.places[place].initial;
        *initial = initial.saturating_add(tokens);
    }
    while scanner.takes("TRANSITION")? {
        let transition = scanner.new_transition()?;
        if scanner.takes("WEAK")? || scanner.takes("STRONG")? {
            scanner.expect("FAIR")?;
        }
        for (keyword, kind) in [("CONSUME", ArcKind::Takes), ("PRODUCE", ArcKind::Puts)] {
            scanner.expect(keyword)?;
            for (arc, span) in arcs(&mut scanner)?.into_iter().filter(|(arc, _)| arc.1 > 0) {
                scanner.draft.arc(kind, arc, transition, span);
            }
        }
    }
    let mut warnings = Vec::new();
    if ["FORMULA", "ANALYSE", "AUTOMATON"].iter().any(|task| scanner.sees(task)) {
        let help = "import the net into a `.bauml` file, and write an `ltl` or `ctl` query there";
        warnings.push(Diagnostic::new(scanner.next.span, "LoLA's own task is not checked", help));
    } else if !scanner.is_done() {
        return Err(scanner.unexpected("`TRANSITION`"));
    }
    Ok(Workflows { workflows: vec![scanner.draft.finish(name.to_owned(), span)?], warnings })
}

/// `SAFE` promises a bound that LoLA does not enforce, so it changes nothing.
fn places(scanner: &mut Scanner) -> Result<(), Diagnostic> {
    if scanner.takes("SAFE")? && !scanner.takes(":")? {
        scanner.count()?;
        scanner.expect(":")?;
    }
    scanner.new_place()?;
    while scanner.takes(",")? {
        scanner.new_place()?;
    }
    scanner.expect(";")
}

fn arcs(scanner: &mut Scanner) -> Result<Vec<(Arc, Span)>, Diagnostic> {
    let mut arcs = Vec::new();
    while !scanner.takes(";")? {
        let name = scanner.name("place")?;
        let place = scanner.known_place(name)?;
        arcs.push(((place, if scanner.takes(":")? { scanner.count()? } else { 1 }), name.span));
        if !scanner.takes(",")? && !scanner.sees(";") {
            return Err(scanner.unexpected("`,` or `;`"));
        }
    }
    Ok(arcs)
}
