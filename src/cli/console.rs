//! Standard output and error. Styles are kept only for a terminal, and `NO_COLOR` turns them off.

use std::io::{ErrorKind, Write};

use bauml::report::text;
use bauml_lang::source::{Diagnostic, Sources};

/// Why a command could not do its work, ready to be shown.
pub struct Failure(String);

impl Failure {
    pub fn at(sources: &Sources, errors: &[Diagnostic]) -> Self {
        Self(text::diagnostics(sources, errors, &[]))
    }

    pub fn show(&self) {
        note(&format!("{}\n", self.0.trim_end()));
    }
}

impl From<String> for Failure {
    fn from(message: String) -> Self {
        Self::at(&Sources::new(), &[Diagnostic { span: None, message, help: None }])
    }
}

/// Prints text that is meant for a program, byte for byte.
pub fn print(text: &str) -> Result<(), Failure> {
    write(&mut std::io::stdout().lock(), text)
}

pub fn print_styled(text: &str) -> Result<(), Failure> {
    write(&mut anstream::stdout().lock(), text)
}

/// Says something beside the output. If even that fails, there is nowhere left to complain.
pub fn note(styled: &str) {
    let _ = anstream::stderr().write_all(styled.as_bytes());
}

/// A reader that has seen enough, such as `head`, is no error.
fn write(stream: &mut impl Write, text: &str) -> Result<(), Failure> {
    match stream.write_all(text.as_bytes()).and_then(|()| stream.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write the output: {error}").into())
        }
        _ => Ok(()),
    }
}
