//! The files that hold saved runs: a suite, the JSON of `check`, or one run by itself.

use std::path::Path;

use serde::Deserialize;
use serde::de::{Error as _, IgnoredAny};
use serde_json::{Error, from_str};

use super::format::{SavedRun, VERSION};

/// The few fields that tell the kinds of file apart. They are read first, so that a file of a later version
/// is reported as such, and not for its unknown fields.
#[derive(Deserialize)]
#[serde(expecting = "an object with `scenarios`, `files` or `events`")]
struct Outline {
    version: Option<u64>,
    scenarios: Option<IgnoredAny>,
    files: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Suite {
    scenarios: Vec<SavedRun>,
}

#[derive(Deserialize)]
struct Report {
    files: Vec<File>,
}

#[derive(Deserialize)]
struct File {
    path: String,
    #[serde(default)]
    checks: Vec<Check>,
}

#[derive(Deserialize)]
struct Check {
    id: String,
    status: Option<String>,
    witness: Option<SavedRun>,
}

/// The runs in the text. From a report on several files, those of the one that is named like `model`.
pub fn parse(text: &str, model: &Path) -> Result<Vec<SavedRun>, Error> {
    let runs = match from_str(text)? {
        Outline { version: Some(version), .. } if version > VERSION => {
            return Err(Error::custom(format!(
                "it has format version {version}, and this release reads up to {VERSION}"
            )));
        }
        Outline { scenarios: Some(_), .. } => from_str::<Suite>(text)?.scenarios,
        Outline { files: Some(_), .. } => witnesses(from_str::<Report>(text)?.files, model)?,
        _ => Vec::from_iter(Some(from_str(text)?).filter(|run| *run != SavedRun::default())),
    };
    if runs.is_empty() { Err(Error::custom("it holds no scenario and no witness")) } else { Ok(runs) }
}

fn witnesses(mut files: Vec<File>, model: &Path) -> Result<Vec<SavedRun>, Error> {
    let likeness = |file: &File| {
        let pairs = Path::new(&file.path).components().rev().zip(model.components().rev());
        pairs.take_while(|(saved, given)| saved == given).count()
    };
    let best = files.iter().map(likeness).max();
    files.retain(|file| Some(likeness(file)) == best);
    let [file] = <[File; 1]>::try_from(files)
        .map_err(|_| Error::custom(format!("it does not tell which of its files is {}", model.display())))?;
    // The witness of a `redundant:` check is a run of the model without that constraint.
    let checks = file.checks.into_iter().filter(|check| !check.id.starts_with("redundant:"));
    let named = |Check { id, status, witness }| {
        Some(SavedRun { name: Some(id), flaw: status.as_deref() == Some("fail"), ..witness? })
    };
    Ok(checks.filter_map(named).collect())
}
