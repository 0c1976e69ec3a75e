//! Hands libFuzzer's inputs to the reader that `FORMAT` names.

#![no_main]

mod mutate;
mod readers;

use std::sync::LazyLock;

use libfuzzer_sys::{Corpus, fuzz_crossover, fuzz_mutator, fuzz_target, fuzzer_mutate};
use mutate::Mutator;

static FORMAT: LazyLock<String> = LazyLock::new(|| std::env::var("FORMAT").expect("FORMAT is set"));
static WORDS: LazyLock<Vec<String>> =
    LazyLock::new(|| readers::vocabulary(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."), &FORMAT));

/// Broken files soon fill the corpus, and their edits seldom get past the parser.
static KEEPS_BROKEN: LazyLock<bool> = LazyLock::new(|| std::env::var_os("VALID").is_none());

fuzz_target!(|bytes: &[u8]| -> Corpus {
    if readers::read(&FORMAT, bytes) || *KEEPS_BROKEN { Corpus::Keep } else { Corpus::Reject }
});

fuzz_mutator!(|bytes: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match std::str::from_utf8(&bytes[..size]) {
        Ok(text) if !seed.is_multiple_of(16) => {
            let edited = Mutator::new(seed.into(), &WORDS).edit(text, text);
            store(&edited, &mut bytes[..max_size])
        }
        _ => fuzzer_mutate(bytes, size, max_size),
    }
});

fuzz_crossover!(|one: &[u8], other: &[u8], out: &mut [u8], seed: u32| {
    let [one, other] = [one, other].map(String::from_utf8_lossy);
    store(&Mutator::new(seed.into(), &WORDS).edit(&one, &other), out)
});

fn store(text: &str, out: &mut [u8]) -> usize {
    let size = text.len().min(out.len());
    out[..size].copy_from_slice(&text.as_bytes()[..size]);
    size
}
