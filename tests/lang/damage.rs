//! A short, seeded run of each fuzz target: a damaged file is read or refused, and never a panic.

use std::path::{Path, PathBuf};

use crate::mutate::Mutator;
use crate::readers::{FORMATS, read, vocabulary};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn seeds(format: &str) -> Vec<PathBuf> {
    let folder = |name| Path::new(ROOT).join(name).read_dir().unwrap().map(|entry| entry.unwrap().path());
    let all = ["tests/fuzz/seeds", "examples", "tests/cli/saved"].into_iter().flat_map(folder);
    let mut seeds: Vec<_> = all.filter(|path| path.extension().is_some_and(|own| own == format)).collect();
    seeds.retain(|path| !path.ends_with("damage-report-queries.bauml"));
    seeds.sort();
    seeds
}

#[test]
fn edited_files_are_read_or_refused() {
    for (format, _) in FORMATS {
        let (words, seeds) = (vocabulary(ROOT, format), seeds(format));
        let mut mutator = Mutator::new(1, &words);
        let mut outcomes = [0; 2];
        for seed in &seeds {
            let text = std::fs::read_to_string(seed).unwrap();
            assert!(read(format, text.as_bytes()), "{}", seed.display());
            for round in 0..300 / seeds.len() {
                let edited = (0..=round % 3).fold(text.clone(), |edited, _| mutator.edit(&edited, &text));
                outcomes[usize::from(read(format, edited.as_bytes()))] += 1;
            }
        }
        assert!(!outcomes.contains(&0), "{format}: {outcomes:?} refused and read");
    }
}
