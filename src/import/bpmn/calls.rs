//! Call activities. A process that is at hand, in this file or another, is copied into its caller.

use ahash::{AHashMap, AHashSet};
use bauml_lang::source::FileId;
use roxmltree::Node as XmlNode;

use super::document::{Document, has_flow_nodes};
use super::graph::{NodeId, Scope, Work};
use super::read::{Reader, Remark};
use super::vocabulary::{engine_attribute, extension, is_expression, unquoted, work};
use crate::import::xml::{self, MAX_DEPTH, children, tag};

/// Looks in the other files for the process with this id, on behalf of a file that calls it.
pub type Finder<'r, 'a> = &'r dyn Fn(FileId, &str) -> Elsewhere<'r, 'a>;

pub enum Elsewhere<'r, 'a> {
    In(&'r Document<'a>),
    Nowhere,
    /// Several files have it and none is nearer than the others, or the one that has it is refused.
    Unclear,
}

/// The processes and global tasks of one file.
pub struct Callables<'a> {
    by_id: AHashMap<&'a str, XmlNode<'a, 'a>>,
    /// The namespaces of the other files that it imports.
    imported: AHashSet<&'a str>,
}

/// What a call activity names.
pub enum Callee<'a> {
    /// A global task, or a process with contents, of the same file.
    Here(XmlNode<'a, 'a>),
    /// A process that another file may have. This one may declare it, with no contents.
    Outside { id: &'a str, is_declared: bool },
    /// Nothing, or what an expression gives at run time.
    Unnamed,
}

impl<'a> Callables<'a> {
    pub fn of(root: XmlNode<'a, 'a>) -> Self {
        let callables =
            root.children().filter(|&node| tag(node) == "process" || tag(node).starts_with("global"));
        let by_id = callables.filter_map(|node| Some((xml::attribute(node, "id")?.trim(), node))).collect();
        let namespaces = children(root, "import").filter_map(|import| xml::attribute(import, "namespace"));
        let imported = namespaces
            .filter(|&namespace| Some(namespace) != xml::attribute(root, "targetNamespace"))
            .collect();
        Self { by_id, imported }
    }

    /// The ids of the processes that have contents.
    pub fn processes(&self) -> impl Iterator<Item = &'a str> {
        self.by_id.iter().filter(|(_, node)| has_flow_nodes(**node)).map(|(&id, _)| id)
    }

    pub fn callee(&self, call: XmlNode<'a, 'a>) -> Callee<'a> {
        let zeebe = || xml::attribute(extension(call, "calledElement")?, "processId");
        let name = xml::attribute(call, "calledElement").filter(|name| !name.is_empty()).or_else(zeebe);
        let name = unquoted(name.unwrap_or_default());
        if name.is_empty() || is_expression(name) {
            return Callee::Unnamed;
        }
        let namespace = name.split_once(':').and_then(|(prefix, _)| call.lookup_namespace_uri(Some(prefix)));
        let is_imported = namespace.is_some_and(|namespace| self.imported.contains(namespace));
        let id = xml::local(name);
        match self.by_id.get(name).or(self.by_id.get(id)).filter(|_| !is_imported) {
            Some(&found) if tag(found) != "process" || has_flow_nodes(found) => Callee::Here(found),
            found => Callee::Outside { id, is_declared: found.is_some() },
        }
    }
}

impl<'r, 'a> Reader<'r, 'a> {
    /// Reads what a call activity calls, into `body` if that is a process.
    pub fn call(&mut self, id: NodeId, body: Scope) {
        let source = self.sources[id];
        // jBPM can start a process and go on at once. That process is checked on its own.
        if engine_attribute(source, "waitForCompletion") == Some("false") {
            return;
        }
        self.graph.nodes[id].work = Work::Unseen;
        match self.document.callables.callee(source) {
            Callee::Unnamed => {}
            Callee::Here(process) if tag(process) == "process" => {
                self.flatten(id, self.document, process, body)
            }
            Callee::Here(task) => self.graph.nodes[id].work = work(task),
            Callee::Outside { id: name, is_declared } => match (self.find)(self.document.file(), name) {
                Elsewhere::In(document) => {
                    if let Some(&process) = document.callables.by_id.get(name) {
                        self.graph.remarks.unmodelled.extend(document.unmodelled.first().cloned());
                        self.flatten(id, document, process, body);
                    }
                }
                Elsewhere::Nowhere if is_declared => {}
                Elsewhere::Nowhere => {
                    let words = format!(
                        "calls `{name}`, which is in no file being checked, so it is taken to return"
                    );
                    self.remark(id, Remark::Warning, words);
                }
                Elsewhere::Unclear => {
                    let words =
                        format!("a process `{name}` that several files define, or a refused one, for");
                    self.remark(id, Remark::Unmodelled, words);
                }
            },
        }
    }

    fn flatten(&mut self, id: NodeId, document: &'r Document<'a>, process: XmlNode<'a, 'a>, body: Scope) {
        if let Some(&(_, scope)) = self.open_processes.iter().find(|(open, _)| *open == process) {
            self.graph.nodes[id].calls_again = Some(scope);
        } else if self.graph.enclosing(self.graph.nodes[id].scope).count() >= MAX_DEPTH {
            self.remark(id, Remark::Unmodelled, format!("a call nested more than {MAX_DEPTH} deep, at"));
        } else if !self.budget.is_spent() {
            // Each call reads the callee's text again, also where that draws nothing.
            self.budget.spend(process.range().len() / 16);
            self.graph.nodes[id].work = Work::Plain;
            let caller = std::mem::replace(&mut self.document, document);
            self.process(process, Scope { is_called: true, is_copy: true, ..body });
            self.document = caller;
        }
    }
}
