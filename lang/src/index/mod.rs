//! The symbol index of a model, for editors: where each name is declared and where it is used.
//!
//! The declarations come from the syntax trees, and so do the uses that need no types, such as the event of a transition.
//! The checker notes the others as it resolves them. A model with errors has an index too, of all that could be read.

mod completion;
mod declarations;
mod fixes;
mod ids;
mod workflows;

use std::path::Path;

pub use completion::{Completion, complete};
pub use fixes::{Fix, fix};

use crate::model::{GlobalKind, lower_first};
use crate::parse::lexer::{self, Token};
use crate::source::{FileId, Span};
use crate::syntax::Name;
use crate::{Loaded, Loader, parse, print};

/// The name that completion puts where the cursor is, for the checker to come across.
pub(crate) const CURSOR: &str = "bauml_cursor_0";

/// What a name stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Variable,
    Attribute,
    Role,
    Def,
    Constant,
    Clock,
    Literal,
    Node,
    State,
    Class,
    Artifact,
    Association,
    Enum,
    Task,
    Event,
    Workflow,
    Constraint,
    Query,
    /// One of OCL's own.
    Operation,
    Keyword,
}

impl From<GlobalKind> for Kind {
    fn from(kind: GlobalKind) -> Self {
        match kind {
            GlobalKind::Constant => Self::Constant,
            GlobalKind::Clock => Self::Clock,
            GlobalKind::Def => Self::Def,
        }
    }
}

/// A position in [`Index::symbols`].
pub type SymbolId = usize;

/// Something that the model declares.
#[derive(Clone, Debug)]
pub struct Symbol {
    pub name: String,
    pub kind: Kind,
    /// Where its name is written.
    pub span: Span,
    /// All of its declaration.
    pub whole: Span,
    /// The declaration that it is a part of.
    pub parent: Option<SymbolId>,
    /// The type of a variable, which its declaration need not state.
    pub ty: Option<String>,
}

/// A place where a symbol is named, which may be its declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Occurrence {
    pub span: Span,
    pub symbol: SymbolId,
    pub form: Form,
}

/// How an occurrence spells the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    Plain,
    /// With a lower-case first letter, as in a navigation to the instances of an association class.
    Lowered,
    /// Inside the quoted id of a check.
    InId,
}

impl Form {
    /// The text of an occurrence of a symbol with this name.
    pub fn spell(self, name: &str) -> String {
        match self {
            Self::Plain => print::name(name),
            Self::Lowered => print::name(&lower_first(name)),
            Self::InId => name.replace('\\', "\\\\").replace('"', "\\\""),
        }
    }
}

/// A name that could be written at the cursor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Offer {
    /// As it is written, with quotes if it needs them.
    pub text: String,
    pub kind: Kind,
    /// Its type, or nothing.
    pub detail: String,
}

impl Offer {
    pub(crate) fn new(name: &str, kind: Kind, detail: String) -> Self {
        Self { text: print::name(name), kind, detail }
    }

    /// A word of the language, which needs no quotes even if it is reserved.
    pub(crate) fn word(word: &str, kind: Kind) -> Self {
        Self { text: word.into(), kind, detail: String::new() }
    }
}

/// A name that the checker has resolved, to the element of the model with the span `declared`.
pub(crate) struct Use {
    pub name: Name,
    pub kind: Kind,
    pub declared: Span,
}

/// What the checker finds out for the index.
#[derive(Default)]
pub(crate) struct Notes {
    pub uses: Vec<Use>,
    /// The variables that have a name, each with its type.
    pub variables: Vec<(Name, String)>,
    /// What could stand in place of [`CURSOR`], if the checker got there.
    pub offers: Option<Vec<Offer>>,
}

#[derive(Debug, Default)]
pub struct Index {
    /// Each comes after its parent.
    pub symbols: Vec<Symbol>,
    /// In order of place.
    pub occurrences: Vec<Occurrence>,
    /// The path in each `import`, and the file that it names.
    pub imports: Vec<(Span, FileId)>,
    offers: Option<Vec<Offer>>,
}

impl Index {
    /// The name that the offset is in, or just after.
    pub fn at(&self, file: FileId, offset: usize) -> Option<Occurrence> {
        let place = Span { file, start: offset, end: offset };
        self.occurrences.iter().rfind(|occurrence| occurrence.span.covers(place)).copied()
    }

    pub fn occurrences_of(&self, symbol: SymbolId) -> impl Iterator<Item = Occurrence> {
        self.occurrences.iter().copied().filter(move |occurrence| occurrence.symbol == symbol)
    }
}

/// As [`crate::load()`], with the index.
pub fn load(path: &Path, loader: &dyn Loader) -> (Loaded, Index) {
    let mut read = crate::load::read(path, loader, &[]);
    let mut builder = declarations::Builder::of(&read.whole, &read.sources);
    let imports = std::mem::take(&mut read.imports);
    let (loaded, notes) = read.check(Some(Notes::default()));
    let Notes { uses, variables, offers } = notes.unwrap_or_default();
    builder.add_variables(variables, &loaded.sources);
    uses.iter().for_each(|used| builder.add_use(used, &loaded.sources));
    let mut index = Index { imports, offers, ..builder.index };
    index.occurrences.sort();
    index.occurrences.dedup();
    (loaded, index)
}

/// The paths that a `.bauml` text imports. It is quicker than parsing, and as forgiving.
pub fn imports(text: &str) -> Vec<String> {
    let tokens = lexer::tokens(text, 0);
    let import = |pair: &[(Token, Span)]| match pair {
        [(Token::Word("import"), _), (path @ Token::Quoted(_), _)] => parse::name_of(*path),
        _ => None,
    };
    tokens.windows(2).filter_map(import).collect()
}
