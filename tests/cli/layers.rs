//! Holds each `crate::` path in the sources to the table of layers in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};

use crate::sandbox::project;

fn first_word(text: &str) -> &str {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

/// What follows each `prefix`.
fn words_after<'a>(text: &'a str, prefix: &str) -> impl Iterator<Item = &'a str> {
    text.split(prefix).skip(1).map(first_word)
}

#[test]
fn each_layer_uses_only_what_its_row_names() {
    let page = std::fs::read_to_string(project("docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Layers")).unwrap();
    let (introduction, table) = section.split_once("\n|").unwrap();
    let helpers: BTreeSet<_> = introduction.split('`').skip(1).step_by(2).collect();
    let mut uses: BTreeMap<_, BTreeSet<_>> =
        helpers.iter().map(|&helper| (helper, BTreeSet::new())).collect();
    for row in table.lines() {
        let [_, paths, _, used, _] = row.split('|').collect::<Vec<_>>()[..] else { continue };
        let used: BTreeSet<_> = used.split(',').map(str::trim).collect();
        let is_above = |name: &&str| uses.contains_key(name) || ["", "---", "the library"].contains(name);
        assert!(used.iter().all(is_above), "a row may name only those above it: {row}");
        uses.extend(words_after(paths, "`src/").map(|layer| (layer, used.clone())));
    }
    let mut paths = 0;
    for file in walkdir::WalkDir::new(project("src")).into_iter().map(|entry| entry.unwrap().into_path()) {
        let layer = first_word(file.strip_prefix(project("src")).unwrap().to_str().unwrap());
        if file.extension().is_none_or(|extension| extension != "rs") || ["lib", "main"].contains(&layer) {
            continue;
        }
        let allowed = uses.get(layer).unwrap_or_else(|| panic!("`{layer}` has no row"));
        for used in words_after(&std::fs::read_to_string(&file).unwrap(), "crate::") {
            assert!(
                used == layer || helpers.contains(used) || allowed.contains(used),
                "{} uses `{used}`",
                file.display()
            );
            paths += 1;
        }
    }
    assert!(paths > 0);
}
