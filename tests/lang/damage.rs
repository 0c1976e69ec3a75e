//! A damaged file gives a model or errors that can be shown, and never a panic.

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;

use crate::{classes, errors, load, shown};

const USE: &str = "model M enum E { a, b } dataType Day operations Day(n : Integer) end
    abstract class A attributes day : Day marks : Sequence(Set(E)) n : Integer derive = marks->size()
      operations f(k : Integer) : Integer = if k < 1 then n else f(k - 1) endif g() begin end pre: true end
    class B < A end class C < A end class D < B, C end
    composition R between A[0..1] role up qualifier(k : E) A[0,2..*] role down ordered end
    associationclass S between B[*] subsets up C[1] derived = down->selectByKind(C) attributes w : Real end
    constraints context x, y : A inv: x.down[#a]->iterate(e; t : Integer = 0 | t + e.f(1)) <> y.day.n";

const FILES: [(&str, &str); 5] = [
    ("m.bauml", include_str!("../../examples/bicing.bauml")),
    ("m.bauml", include_str!("../../examples/conference.bauml")),
    (
        "m.bauml",
        "workflow W { fork f action a reads é writes v calls W start -> f -> a -> stop } ctl q in W injecting v: A[ not fired(a) U EG read(v) ]",
    ),
    ("m.use", USE),
    ("m.uml", classes::XMI),
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Each edit puts one of the file's own words in the place of another, or removes that one.
    #[test]
    fn edited_files_are_read_or_refused(file: Index, edits in prop::collection::vec(any::<(Index, Option<Index>)>(), 1..4)) {
        let (name, text) = file.get(&FILES);
        let mut words: Vec<_> = text.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
        for (place, other) in edits {
            *place.get_mut(&mut words) = other.map_or(" ", |other| *other.get(&words));
        }
        let loaded = load(&[(name, &words.concat())], &[]);
        let warnings = loaded.warnings.iter().map(|warning| shown(&loaded, warning));
        for message in errors(&loaded).into_iter().chain(warnings) {
            prop_assert!(!message.contains("] ;"), "{message}");
        }
    }
}
