//! Calls from one BPMN file into another.
//!
//! A file that calls a process which it does not hold is read last, once the model's imports are known. If
//! none of them has the process, the other files that are being checked may. Those are *companions*: they
//! are loaded for their processes alone, and get their own checks in their own reports.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use ahash::{AHashMap, AHashSet};
use bauml_lang::source::{Diagnostic, FileId};
use bauml_lang::{limits, without_dots};

use super::calls::{Callables, Callee, Elsewhere};
use super::document::Document;
use crate::import::xml::{self, Xml, children, tag};
use crate::import::{Root, Workflows, XmlFormat, read};
use crate::runtime::files::Files;

/// Which of the files that are being checked has each process. They are read only once a call needs it.
pub struct ProcessIndex<'a> {
    files: &'a dyn Files,
    paths: Vec<&'a Path>,
    /// For each id, the paths as given and the real ones.
    holders: OnceLock<AHashMap<String, Vec<(&'a Path, PathBuf)>>>,
}

impl<'a> ProcessIndex<'a> {
    pub fn new(files: &'a dyn Files, paths: Vec<&'a Path>) -> Self {
        Self { files, paths, holders: OnceLock::new() }
    }

    fn holders(&self, process: &str) -> &[(&'a Path, PathBuf)] {
        self.holders.get_or_init(|| self.build()).get(process).map_or(&[], Vec::as_slice)
    }

    /// A file that cannot be read has no processes, and its own report says why.
    fn build(&self) -> AHashMap<String, Vec<(&'a Path, PathBuf)>> {
        let (mut holders, mut seen) = (AHashMap::<_, Vec<_>>::new(), AHashSet::new());
        for &path in &self.paths {
            let Some(real) = self.files.real_path(path).ok().filter(|real| seen.insert(real.clone())) else {
                continue;
            };
            let Ok((text, None)) = read(self.files, path, limits::FILE_SIZE) else { continue };
            if Root::of(&text).and_then(|root| root.format()) == Some(XmlFormat::Bpmn)
                && let Ok(xml) = Xml::parse(&text, 0)
            {
                for process in Callables::of(xml.root()).processes() {
                    holders.entry(process.to_owned()).or_default().push((path, real.clone()));
                }
            }
        }
        holders
    }
}

/// The BPMN files of one model.
#[derive(Default)]
pub struct BpmnFiles {
    sources: Vec<Source>,
    /// For each id of a process, the positions of the sources that have it.
    holders: AHashMap<String, Vec<usize>>,
    /// How many sources have had their calls looked up among the companions.
    looked_up: usize,
}

struct Source {
    real_path: PathBuf,
    text: String,
    file: FileId,
    is_companion: bool,
    /// The ids of the processes that it calls and does not hold.
    needs: Vec<String>,
    /// The files that its `import` elements name.
    imports: AHashSet<PathBuf>,
}

impl Source {
    /// How likely it is that a call in this file means a process in that one. Greater is likelier.
    fn nearness(&self, other: &Path) -> (bool, usize, Reverse<usize>) {
        let shared =
            self.real_path.components().zip(other.components()).take_while(|(one, other)| one == other);
        (self.imports.contains(other), shared.count(), Reverse(other.components().count()))
    }
}

impl BpmnFiles {
    /// The file's workflows, unless they have to wait for [`Self::finish`] or it is a companion.
    pub fn read(&mut self, real_path: PathBuf, text: &str, xml: &Xml) -> Result<Workflows, Vec<Diagnostic>> {
        let (root, callables) = (xml.root(), Callables::of(xml.root()));
        let calls = root.descendants().filter(|&node| tag(node) == "callActivity");
        let outside = |call| {
            if let Callee::Outside { id, .. } = callables.callee(call) { Some(id.to_owned()) } else { None }
        };
        let mut needs: Vec<_> = calls.filter_map(outside).collect();
        needs.sort_unstable();
        needs.dedup();
        for process in callables.processes() {
            self.holders.entry(process.to_owned()).or_default().push(self.sources.len());
        }
        let locations = children(root, "import").filter_map(|import| xml::attribute(import, "location"));
        let imports = locations.map(|location| without_dots(&real_path.with_file_name(location))).collect();
        let (file, is_companion) = (xml.span(root).file, self.looked_up > 0);
        let is_due = needs.is_empty() && !is_companion;
        self.sources.push(Source { real_path, text: text.to_owned(), file, is_companion, needs, imports });
        if is_due { super::read(xml) } else { Ok(Workflows::default()) }
    }

    /// The files to load next as companions, for the calls in those that were read since the last time.
    pub fn companions(&mut self, index: &ProcessIndex) -> Vec<PathBuf> {
        let mut wanted = Vec::new();
        for caller in &self.sources[self.looked_up..] {
            let is_imported = |process: &String| {
                let mut holders =
                    self.holders.get(process).into_iter().flatten().map(|&at| &self.sources[at]);
                holders.any(|holder| !holder.is_companion && holder.file != caller.file)
            };
            for process in caller.needs.iter().filter(|process| !is_imported(process)) {
                let others = index.holders(process).iter().filter(|(_, real)| *real != caller.real_path);
                // A second one is enough to show that the call is unclear.
                let best = best(others, |(_, real)| caller.nearness(real));
                wanted.extend(best.into_iter().take(2).map(|(path, _)| path.to_path_buf()));
            }
        }
        self.looked_up = self.sources.len();
        wanted
    }

    /// What each file that had to wait holds.
    pub fn finish(self) -> Vec<Result<Workflows, Vec<Diagnostic>>> {
        let sources = &self.sources;
        let mut is_needed: Vec<_> = sources.iter().map(|source| !source.needs.is_empty()).collect();
        let mut targets = AHashMap::new();
        for caller in sources {
            for process in &caller.needs {
                let holders = self.holders.get(process).into_iter().flatten().copied();
                let others = holders.filter(|&at| sources[at].file != caller.file);
                let best =
                    best(others, |&at| (!sources[at].is_companion, caller.nearness(&sources[at].real_path)));
                best.iter().take(1).for_each(|&at| is_needed[at] = true);
                targets.insert((caller.file, process.clone()), best);
            }
        }
        let needed = sources.iter().zip(is_needed).map(|(source, is_needed)| is_needed.then_some(source));
        let trees: Vec<_> = needed.map(|source| Xml::parse(&source?.text, source?.file).ok()).collect();
        let documents: Vec<_> = trees.iter().map(|xml| xml.as_ref().map(Document::new)).collect();
        let find =
            |file: FileId, process: &str| match targets.get(&(file, process.to_owned())).map(Vec::as_slice) {
                None | Some([]) => Elsewhere::Nowhere,
                Some(&[at]) => match &documents[at] {
                    Some(Ok(document)) => Elsewhere::In(document),
                    _ => Elsewhere::Unclear,
                },
                Some(_) => Elsewhere::Unclear,
            };
        let waiting = sources
            .iter()
            .zip(&documents)
            .filter(|(source, _)| !source.is_companion && !source.needs.is_empty());
        let documents = waiting.filter_map(|(_, document)| document.as_ref());
        documents.map(|document| super::workflows(document.as_ref().map_err(Vec::clone)?, &find)).collect()
    }
}

/// The items that share the greatest rank.
fn best<T, R: Ord>(items: impl Iterator<Item = T> + Clone, rank: impl Fn(&T) -> R) -> Vec<T> {
    let greatest = items.clone().map(|item| rank(&item)).max();
    items.filter(|item| Some(rank(item)) == greatest).collect()
}
