//! Message flows. Messages are unordered, so those for one receiver share an inbox.

use bauml_lang::workflow::{ElementId, ElementKind};
use roxmltree::Node as XmlNode;

use super::document::MessageFlow;
use super::graph::Inbox;
use super::read::Reader;
use crate::import::xml::{flag, tag};

impl<'a> Reader<'_, 'a> {
    pub fn message_flows(&mut self, messages: &[MessageFlow<'a>]) {
        for message in messages {
            let [sender, receiver] =
                [message.from, message.to].map(|end| self.pools.nodes.get(&end?.id()).copied());
            let ends = self.message_end(message.from).zip(self.message_end(message.to));
            let element = ends.map(|(from, to)| {
                self.draw(message.flow, ElementKind::Message { from, to }, "message flow", None)
            });
            let Some(receiver) = receiver else { continue };
            let Some((sender, element)) = sender.zip(element) else {
                self.graph.nodes[receiver].hears_outside = true;
                continue;
            };
            let needs_all = flag(self.sources[receiver], "parallelMultiple") == Some(true);
            let graph = &mut self.graph;
            let node = &mut graph.nodes[receiver];
            if node.inboxes.is_empty() || needs_all {
                node.inboxes.push(graph.inboxes.len());
                graph.inboxes.push(Inbox { element, receiver });
            }
            let inbox = node.inboxes.last().copied();
            graph.nodes[sender].sends.extend(inbox);
        }
    }

    /// A pool with no process of this workflow is drawn once a message flow touches it.
    fn message_end(&mut self, end: Option<XmlNode<'a, 'a>>) -> Option<ElementId> {
        let end = end?;
        if tag(end) == "participant" && !self.pools.elements.contains_key(&end.id()) {
            let pool = self.draw(end, ElementKind::Lane, "pool", None);
            self.pools.elements.insert(end.id(), pool);
        }
        self.pools.elements.get(&end.id()).copied()
    }
}
