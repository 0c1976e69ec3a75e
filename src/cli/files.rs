//! The files that commands read.

use std::path::Path;

use bauml::report::text;
use bauml::saved::Origin;
use bauml_lang::model::Model;
use bauml_lang::source::{Diagnostic, Sources, Span};

use super::console::{self, Failure};

/// Loads a model, and shows its warnings.
pub fn model(path: &Path) -> Result<(Model, Sources), Failure> {
    let loaded = bauml::load(path, &[]);
    let model = loaded.model.ok_or_else(|| Failure::at(&loaded.sources, &loaded.errors))?;
    console::note(&text::diagnostics(&loaded.sources, &[], &loaded.warnings));
    Ok((model, loaded.sources))
}

/// Reads what `--from` names: a file, or `FILE#NAME` for one of the scenarios in it.
pub fn origin(given: &Path, model: &Path) -> Result<Origin, Failure> {
    let text = given.to_str().filter(|_| !given.exists()).unwrap_or_default();
    let mut splits = text.match_indices('#').map(|(at, _)| (Path::new(&text[..at]), Some(&text[at + 1..])));
    let (path, name) = splits.find(|(path, _)| path.exists()).unwrap_or((given, None));
    let runs = json(path, |text| Origin::runs(text, model))?;
    Ok(Origin::choose(path.display().to_string(), runs, name)?)
}

/// The text of a file that is no model, and any fault in its encoding.
pub fn data(path: &Path) -> Result<(String, Option<Diagnostic>), String> {
    bauml::import::read(&bauml::Disk, path, bauml_lang::limits::DATA_SIZE)
        .map_err(|reason| format!("cannot read {}: {reason}", path.display()))
}

/// Reads a file, and shows a fault in it at its line.
pub fn json<T>(path: &Path, parse: impl FnOnce(&str) -> serde_json::Result<T>) -> Result<T, Failure> {
    let (text, undecodable) = data(path)?;
    let located = |error: serde_json::Error| {
        let line: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
        let start = line + error.column().saturating_sub(1);
        let message = error.to_string();
        let message = message
            .strip_suffix(&format!(" at line {} column {}", error.line(), error.column()))
            .unwrap_or(&message);
        let span = (error.line() > 0).then_some(Span { file: 0, start, end: start + 1 });
        let cause = if error.is_data() { "" } else { "it is not valid JSON: " };
        Diagnostic { span, message: format!("cannot read {}: {cause}{message}", path.display()), help: None }
    };
    undecodable.map_or_else(|| parse(&text).map_err(located), Err).map_err(|error| {
        let mut sources = Sources::new();
        sources.add(path.display().to_string(), text.clone());
        Failure::at(&sources, &[error])
    })
}
