//! Text annotations and groups, which BPMN calls artifacts. They do nothing, and are read only to be drawn.

use ahash::AHashMap;
use bauml_lang::workflow::{ElementId, ElementKind};
use roxmltree::{Node, NodeId};

use super::document::{Document, Group};
use super::read::Reader;
use crate::import::xml::{self, child, tag};

/// How many pools are tried in search of the one that an artifact is drawn on.
const MOST_POOLS: usize = 100;

/// For each process, the artifacts that the file draws with it, and the associations of their annotations.
pub fn by_process<'a>(
    document: &Document<'a>,
    processes: &[Node<'a, 'a>],
) -> AHashMap<NodeId, Vec<Node<'a, 'a>>> {
    let process_of = |node: Node<'a, 'a>| {
        document
            .referent(node, "processRef")
            .or_else(|| node.ancestors().find(|&outer| tag(outer) == "process"))
    };
    let holders =
        document.xml.root().children().filter(|&node| matches!(tag(node), "process" | "collaboration"));
    let drawn = holders.flat_map(|holder| holder.descendants()).filter(|&node| document.layout.shows(node));
    let drawn: Vec<_> = drawn.collect();
    let (mut found, mut annotated) = (AHashMap::<_, Vec<_>>::new(), AHashMap::new());
    for &association in drawn.iter().filter(|&&node| tag(node) == "association") {
        if let Some([from, to]) = ends(document, association) {
            let (text, subject) = if tag(from) == "textAnnotation" { (from, to) } else { (to, from) };
            if let Some(process) = process_of(subject).filter(|_| tag(text) == "textAnnotation") {
                annotated.insert(text.id(), process);
                found.entry(process.id()).or_default().push(association);
            }
        }
    }
    for &artifact in drawn.iter().filter(|&&node| matches!(tag(node), "textAnnotation" | "group")) {
        let is_under = |process: &&Node| {
            document.pool(**process).is_some_and(|pool| document.layout.overlap(pool, artifact))
        };
        let process = (annotated.get(&artifact.id()).copied().or_else(|| process_of(artifact)))
            .or_else(|| processes.iter().take(MOST_POOLS).find(is_under).or(processes.first()).copied());
        process.into_iter().for_each(|process| found.entry(process.id()).or_default().push(artifact));
    }
    found
}

fn ends<'a>(document: &Document<'a>, association: Node) -> Option<[Node<'a, 'a>; 2]> {
    Some([document.referent(association, "sourceRef")?, document.referent(association, "targetRef")?])
}

impl<'a> Reader<'_, 'a> {
    pub fn artifacts(&mut self, group: &Group<'a>) {
        let document = self.document;
        let all =
            group.processes.iter().filter_map(|process| document.artifacts.get(&process.id())).flatten();
        let (associations, artifacts): (Vec<Node>, Vec<Node>) =
            all.partition(|&&node| tag(node) == "association");
        if artifacts.is_empty() {
            return;
        }
        let own = self.drawn.iter().enumerate().rev().filter(|(_, (file, _))| file.file() == document.file());
        let mut elements: AHashMap<NodeId, ElementId> = own.map(|(id, (_, node))| (node.id(), id)).collect();
        for artifact in artifacts {
            let parent = artifact.parent().and_then(|holder| elements.get(&holder.id())).copied();
            let (noun, text) = match tag(artifact) {
                "group" => {
                    let category = document.referent(artifact, "categoryValueRef");
                    ("group", category.and_then(|value| xml::attribute(value, "value")).map(str::to_owned))
                }
                _ => ("text annotation", child(artifact, "text").map(xml::text)),
            };
            let element = self.draw(artifact, ElementKind::Artifact, noun, parent);
            self.graph.diagram[element].name = xml::tidy(&text.unwrap_or_default());
            elements.insert(artifact.id(), element);
        }
        for association in associations {
            let ends = ends(document, association).map(|ends| ends.map(|end| elements.get(&end.id())));
            if let Some([Some(&from), Some(&to)]) = ends {
                self.draw(association, ElementKind::Message { from, to }, "association", None);
            }
        }
    }
}
