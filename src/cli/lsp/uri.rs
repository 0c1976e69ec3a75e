//! Between the editor's URIs and paths.

use std::path::{Path, PathBuf};

use gen_lsp_types::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// `None` unless it is a `file:` URI.
pub fn to_path(uri: &Uri) -> Option<PathBuf> {
    let rest = uri.0.strip_prefix("file:")?;
    let rest = rest
        .strip_prefix("//localhost")
        .or(rest.strip_prefix("//").filter(|rest| rest.starts_with('/')))
        .unwrap_or(rest);
    let path = percent_decode_str(rest).decode_utf8_lossy();
    let has_drive = cfg!(windows) && path.get(2..3) == Some(":");
    Some(path.strip_prefix('/').filter(|_| has_drive).unwrap_or(&path).into())
}

/// A path for a document that has none, such as `untitled:Untitled-1`. No file is there.
pub fn stand_in(uri: &Uri) -> PathBuf {
    format!("/unsaved/{}.bauml", utf8_percent_encode(&uri.0, NON_ALPHANUMERIC)).into()
}

pub fn of(path: &Path) -> Uri {
    let path = path.to_string_lossy();
    let path = if cfg!(windows) { path.trim_start_matches(r"\\?\").replace('\\', "/") } else { path.into() };
    // Two slashes start the name of a host, and a path on Windows starts with its drive.
    let start = if path.starts_with("//") {
        ""
    } else if path.starts_with('/') {
        "//"
    } else {
        "///"
    };
    Uri(format!("file:{start}{}", utf8_percent_encode(&path, ESCAPED)))
}
