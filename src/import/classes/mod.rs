//! Class models from other tools: USE files, class diagrams in XMI, and Complete OCL.
//!
//! A class may be used, extended or constrained in another file than its own. So the readers fill one
//! [`diagram::Diagram`] from all the files of a model, and [`lower`] says the same in the declarations of a
//! `.bauml` file. What that language lacks, such as composition, becomes constraints and auxiliary classes.

mod complete_ocl;
mod diagram;
mod invariants;
mod lower;
mod packages;
mod use_file;
mod xmi;

use std::path::{Path, PathBuf};

use ahash::AHashSet;
use bauml_lang::source::FileId;
use bauml_lang::syntax::{File, Name};
pub use complete_ocl::imports as ocl_imports;

use super::xml::Xml;

/// The files of one model that say something about its classes.
#[derive(Default)]
pub struct ClassFiles {
    diagram: diagram::Diagram,
    /// These are read last, since their references and qualified names may lead into any of the others.
    xmi: Vec<Source>,
    ocl: Vec<Source>,
    /// The files that those refer to, which [`Self::take_mentioned`] has not yet returned.
    mentioned: Vec<PathBuf>,
    /// Those that it has returned.
    at_hand: AHashSet<PathBuf>,
}

struct Source {
    path: PathBuf,
    text: String,
    file: FileId,
}

/// Gives the same path for all paths to one file.
pub type Identity<'a> = &'a dyn Fn(&Path) -> PathBuf;

impl ClassFiles {
    /// Gives the file's name, imports and syntax errors, and keeps the rest.
    pub fn add_use(&mut self, text: &str, file: FileId) -> File {
        use_file::read(&mut self.diagram, text, file)
    }

    pub fn add_xmi(&mut self, path: &Path, xml: &Xml) {
        let (text, file) = (xml.root().document().input_text().into(), xml.span(xml.root()).file);
        self.xmi.push(Source { path: path.into(), text, file });
        self.mention(path, xmi::linked_files(xml));
    }

    pub fn add_ocl(&mut self, path: &Path, text: &str, file: FileId) {
        self.ocl.push(Source { path: path.into(), text: text.into(), file });
        self.mention(path, ocl_imports(text, file));
    }

    fn mention(&mut self, from: &Path, others: Vec<Name>) {
        self.mentioned.extend(others.into_iter().map(|other| from.with_file_name(other.text)));
    }

    /// The files that belong to the model too, as far as they can be read.
    pub fn take_mentioned(&mut self, can_read: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
        let found: Vec<_> = self.mentioned.drain(..).filter(|path| can_read(path)).collect();
        self.at_hand.extend(found.iter().cloned());
        found
    }

    pub fn lower(mut self, identity: Identity) -> File {
        let packages = xmi::read(&mut self.diagram, &self.xmi, identity);
        complete_ocl::read(&mut self.diagram, &self.ocl, &packages, &self.at_hand);
        lower::lower(self.diagram)
    }
}
