//! `bauml fmt`

use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use bauml::report::printable;
use bauml_lang::limits::FILE_SIZE;
use bauml_lang::source::{Sources, unix_lines};

use super::console::{self, Failure};
use super::{Exit, USAGE_ERROR};

/// Lay out `.bauml` files in the standard way, keeping every comment
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  bauml fmt shop.bauml
  bauml fmt --check models/
  bauml fmt - < shop.bauml")]
pub struct Args {
    /// Files to rewrite, or folders to look for them in; `-` formats standard input to standard output
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,

    /// Change nothing: list the files that would change, and exit with 1 if there is one
    #[arg(long)]
    check: bool,
}

/// A file that cannot be formatted is left as it is, and does not stop the others.
pub fn run(args: Args) -> Exit {
    let mut code = 0;
    for file in args.paths.iter().flat_map(|path| files(path)) {
        match file.and_then(|path| format(&path, args.check)) {
            Ok(differs) => code = code.max(u8::from(differs && args.check)),
            Err(failure) => {
                failure.show();
                code = USAGE_ERROR;
            }
        }
    }
    Ok(code)
}

fn is_bauml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("bauml"))
}

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// The file itself, or the `.bauml` files under the folder.
fn files(path: &Path) -> Vec<Result<PathBuf, Failure>> {
    let Some(entries) = bauml::Files::list(&bauml::Disk, path).filter(|_| !is_standard_input(path)) else {
        let refusal =
            || format!("{} is not a .bauml file, and only those are formatted", path.display()).into();
        return vec![if is_bauml(path) || is_standard_input(path) {
            Ok(path.into())
        } else {
            Err(refusal())
        }];
    };
    let found = entries.into_iter().filter_map(|entry| match entry {
        Ok(path) => is_bauml(&path).then_some(Ok(path)),
        Err(entry) => (entry.is_folder || is_bauml(&entry.path))
            .then(|| Err(format!("cannot read {}: {}", entry.path.display(), entry.error).into())),
    });
    let found: Vec<_> = found.collect();
    if found.is_empty() {
        vec![Err(format!("there is no .bauml file under {}", path.display()).into())]
    } else {
        found
    }
}

/// Whether the file's layout differed from the standard one.
fn format(path: &Path, check: bool) -> Result<bool, Failure> {
    let text = read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let formatted = bauml_lang::format(&text).map_err(|errors| {
        let mut sources = Sources::new();
        sources.add(
            path.display().to_string(),
            unix_lines(text.strip_prefix('\u{feff}').unwrap_or(&text).into()),
        );
        Failure::at(&sources, &errors)
    })?;
    let differs = formatted != text;
    if is_standard_input(path) && !check {
        console::print(&formatted)?;
    } else if differs {
        if !check {
            replace(path, &formatted).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        }
        let verb = if check { "is not formatted" } else { "formatted" };
        console::print(&format!("{}: {verb}\n", printable(&path.display().to_string())))?;
    }
    Ok(differs)
}

/// The text must be UTF-8 as it stands: writing back a guess at another encoding could damage it.
fn read(path: &Path) -> std::io::Result<String> {
    let source: Box<dyn Read> = match is_standard_input(path) {
        true => Box::new(std::io::stdin()),
        false if !path.metadata()?.is_file() => {
            return Err(std::io::Error::other("it is not a regular file"));
        }
        false => Box::new(std::fs::File::open(path)?),
    };
    let mut bytes = Vec::new();
    if source.take(FILE_SIZE as u64 + 1).read_to_end(&mut bytes)? > FILE_SIZE {
        return Err(std::io::Error::other(format!("it is larger than {} MiB", FILE_SIZE >> 20)));
    }
    String::from_utf8(bytes).map_err(|_| std::io::Error::other("it is not UTF-8"))
}

/// Writes beside the file and then renames, so that a full disk or an interrupt leaves the old text whole.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    let real = path.canonicalize()?;
    let permissions = real.metadata()?.permissions();
    if permissions.readonly() {
        return Err(std::io::ErrorKind::PermissionDenied.into());
    }
    let draft = real.with_file_name(format!(".bauml-fmt-{}", std::process::id()));
    let mut file = std::fs::File::create_new(&draft)?;
    let written = file.set_permissions(permissions).and_then(|()| file.write_all(text.as_bytes()));
    written.and_then(|()| std::fs::rename(&draft, &real)).inspect_err(|_| _ = std::fs::remove_file(&draft))
}
