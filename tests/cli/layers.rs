//! Holds the sources to the table of layers in `docs/architecture.md`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::sandbox::project;

fn first_word(text: &str) -> &str {
    text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
}

/// The first segment of each path in `a::b` or `{a::{b, c}, d}`.
fn heads(tree: &str) -> Vec<&str> {
    let Some(group) = tree.strip_prefix('{') else { return vec![first_word(tree)] };
    let (mut heads, mut depth) = (vec![first_word(group)], 0);
    for (at, c) in group.char_indices() {
        match c {
            '{' => depth += 1,
            '}' if depth == 0 => break,
            '}' => depth -= 1,
            ',' if depth == 0 => heads.push(first_word(&group[at + 1..])),
            _ => {}
        }
    }
    heads.retain(|head| !head.is_empty());
    heads
}

/// The layers that a module so many levels below the root names, from the root or by climbing to it.
fn layers_named(source: &str, depth: usize) -> Vec<&str> {
    // A module of tests inside the file is one level further down.
    let (outer, tests) = source.split_once("\nmod tests {").unwrap_or((source, ""));
    let from_root = source.split("crate::").skip(1);
    let climbing = [(outer, depth), (tests, depth + 1)]
        .map(|(text, depth)| text.split(&"super::".repeat(depth)).skip(1).collect::<Vec<_>>());
    from_root.chain(climbing.concat()).flat_map(heads).collect()
}

/// Each source file below `src/`, with its layer and its text.
fn sources() -> Vec<(PathBuf, String, String)> {
    let paths = walkdir::WalkDir::new(project("src")).into_iter().map(|entry| entry.unwrap().into_path());
    let source = |path: PathBuf| {
        let relative = path.strip_prefix(project("src")).unwrap().to_owned();
        let layer = first_word(relative.to_str().unwrap()).to_owned();
        (relative, layer, std::fs::read_to_string(&path).unwrap())
    };
    let sources =
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).map(source);
    sources.filter(|(_, layer, _)| !["lib", "main"].contains(&layer.as_str())).collect()
}

#[test]
fn every_way_to_name_a_layer_is_seen() {
    let source =
        "use crate::{net::{a, b},\n    report, };  use super::super::saved::X;  crate::suite::f(super::g)";
    assert_eq!(layers_named(source, 2), ["net", "report", "suite", "saved"]);
}

#[test]
fn each_layer_uses_only_what_its_row_names() {
    let page = std::fs::read_to_string(project("docs/architecture.md")).unwrap();
    let section = page.split("\n## ").find(|section| section.starts_with("Layers")).unwrap();
    let mut uses = BTreeMap::<_, BTreeSet<_>>::new();
    for row in section.lines() {
        let [_, path, _, used, _] = row.split('|').collect::<Vec<_>>()[..] else { continue };
        let Some((_, layer)) = path.split_once("`src/") else { continue };
        let used: BTreeSet<_> = used.split(',').map(str::trim).collect();
        let is_above = |name: &&str| uses.contains_key(name) || ["", "the library"].contains(name);
        assert!(used.iter().all(is_above), "a row may name only those above it: {row}");
        uses.insert(first_word(layer), used);
    }
    for (path, layer, source) in sources() {
        let allowed = uses.get(layer.as_str()).unwrap_or_else(|| panic!("`{layer}` has no row"));
        let depth = path.components().count() - usize::from(path.ends_with("mod.rs"));
        for used in layers_named(&source, depth) {
            let is_allowed = used == layer || used == "runtime" || allowed.contains(used);
            assert!(is_allowed, "{} uses `{used}`", path.display());
        }
    }
}

#[test]
fn only_the_runtime_and_the_command_touch_the_system() {
    let system =
        ["Instant", "SystemTime", "std::fs", "std::thread", "rayon", "sysinfo", "stacker", "canonicalize"];
    for (path, _, source) in sources().iter().filter(|(_, layer, _)| layer != "runtime" && layer != "cli") {
        let words: BTreeSet<_> = source.split(|c: char| !c.is_alphanumeric()).collect();
        let is_used =
            |name: &&&str| words.contains(**name) || (name.contains("::") && source.contains(**name));
        assert_eq!(system.iter().find(is_used), None, "in {}", path.display());
    }
}
