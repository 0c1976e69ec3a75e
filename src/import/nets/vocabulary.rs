//! The elements of PNML that the reader models, and those that change no verdict.

use crate::import::vocabulary::Vocabulary;

const LABELS: &str =
    "initialMarking finalMarking marking capacity inscription weight arctype type priority timed place";

pub const PNML: Vocabulary = Vocabulary {
    modelled: &[
        (
            "net page",
            "page place transition arc referencePlace referenceTransition finalmarkings initialmarkings",
        ),
        ("page", "net"),
        ("finalmarkings initialmarkings", "marking"),
        ("marking", "place"),
        ("place", "initialMarking finalMarking marking capacity type"),
        ("transition", "type priority timed"),
        ("arc", "inscription weight arctype type"),
        (LABELS, "text value"),
    ],
    // `data` reads the variables and writes, and what else they hold is layout. Rates and delays rule out no
    // run. The rest is layout and tools' own records.
    harmless: "name graphics toolspecific description labels variables readVariable writeVariable rate \
        infiniteServer orientation arcpath token tokenclass definition stategroup tagged",
    closed: "",
    single: "initialMarking finalMarking capacity inscription arctype",
    values: &[],
};

/// Whether the `type` of a net is one that tools give to place/transition nets.
pub fn is_plain(net_type: &str) -> bool {
    let letters: String = net_type.chars().filter(char::is_ascii_alphabetic).collect();
    let known = ["ptnet", "petrinet", "pnmlcoremodel", "basicpnml", "epnml", "resetnet", "inhibitornet"];
    letters.is_empty() || known.iter().any(|name| letters.to_ascii_lowercase().contains(name))
}
