//! `bauml check` on files in memory, for the playground's worker. `page/library.d.ts` has its JavaScript types.

#![cfg(target_family = "wasm")]

use std::sync::Arc;

use bauml::report::{FileReport, html, json};
use bauml::{InMemory, Progress, Selection, Settings, Status};
use js_sys::Uint8Array;
use wasm_bindgen::prelude::wasm_bindgen;

// These are in `page/host.js`.
#[wasm_bindgen(raw_module = "bauml-host")]
extern "C" {
    fn planned(checks: usize);
    fn settled(has_failed: bool);
    fn panicked(message: &str);
    #[wasm_bindgen(js_name = isStopWanted)]
    fn is_stop_wanted() -> bool;
}

/// The report of a run.
#[wasm_bindgen(getter_with_clone)]
pub struct Checked {
    pub html: String,
    pub json: String,
    /// The paths of the files that were checked or imported.
    pub read: Vec<String>,
}

/// Checks the file or folder `target`, among the files with these paths and contents.
#[wasm_bindgen]
pub fn check(
    paths: Vec<String>,
    contents: Vec<Uint8Array>,
    target: &str,
    only: Vec<String>,
    effort: f64,
) -> Checked {
    // A panic ends in a trap, which has no message of its own.
    std::panic::set_hook(Box::new(|panic| panicked(&panic.to_string())));
    bauml::runtime::interrupt::ask(is_stop_wanted);
    let settings = Settings {
        files: Arc::new(InMemory::from_iter(paths.iter().zip(contents.iter().map(Uint8Array::to_vec)))),
        selection: Selection { only, skip: Vec::new() },
        effort: Some(effort),
        jobs: Some(1),
        ..Settings::default()
    };
    let report = bauml::check_with_progress(&[target], &settings, &|progress| match progress {
        Progress::Planned(checks) => planned(checks),
        Progress::Settled(_, status) => settled(status == Status::Fail),
        _ => {}
    });
    let read = report.files.iter().flat_map(paths_read).collect();
    Checked { html: html::render(&report), json: json::render(&report), read }
}

fn paths_read(file: &FileReport) -> impl Iterator<Item = String> {
    let sources = (0..).map_while(|id| file.sources.get(id).ok());
    sources.map(|source| source.name().clone()).chain([file.path.clone()])
}
