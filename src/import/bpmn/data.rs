//! Data objects as variables, and data associations as their reads and writes.
//!
//! A data store or property has a value that the diagram does not show being set. It is a hidden
//! variable: it carries faults, but gets no `initialised` check.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Access, ElementKind, Variable, VariableId};
use roxmltree::{Node as XmlNode, NodeId as XmlId};

use super::graph::{Kind, NodeId, ScopeId};
use super::read::{Instance, Reader};
use crate::import::xml::{self, children, tag};

type Variables = AHashMap<XmlId, VariableId>;

impl<'a> Reader<'_, 'a> {
    pub fn data(&mut self, instance: &mut Instance<'a>) {
        let mut variables = Variables::new();
        for (scope, container) in instance.scopes.clone() {
            self.declare(scope, container, &mut variables, instance);
        }
        for &(scope, container) in &instance.scopes {
            let references = children(container, "dataObjectReference");
            for reference in references.chain(children(container, "dataStoreReference")) {
                let variable = self.referred(reference, scope, &mut variables);
                variables.insert(reference.id(), variable);
                // Some tools name only the shape, not the object behind it.
                if self.graph.variables[variable].name.is_empty() {
                    self.graph.variables[variable].name = xml::name(reference);
                }
                let noun = if tag(reference) == "dataStoreReference" { "data store" } else { "data object" };
                let element =
                    self.draw(reference, ElementKind::Data, noun, Some(self.graph.scopes[scope].element));
                instance.elements.insert(reference.id(), element);
            }
        }
        for &node in &instance.order {
            self.data_associations(node, &variables, instance);
        }
        // Older tools draw data flow as a plain association with an arrowhead.
        for &association in instance
            .associations
            .iter()
            .filter(|a| xml::attribute(**a, "associationDirection") == Some("One"))
        {
            let ends = ["sourceRef", "targetRef"].map(|end| self.document.referent(association, end));
            let [Some(from), Some(to)] = ends else { continue };
            if let (Some(&variable), Some(&node)) = (variables.get(&from.id()), instance.nodes.get(&to.id()))
            {
                self.graph.nodes[node].reads.push(variable);
            } else if let (Some(&node), Some(&variable)) =
                (instance.nodes.get(&from.id()), variables.get(&to.id()))
            {
                self.graph.nodes[node].writes.push(variable);
            }
        }
        for &association in &instance.associations {
            let ends = ["sourceRef", "targetRef"].map(|end| self.document.referent(association, end));
            if let [Some(from), Some(to)] = ends {
                self.draw_association(association, from, to, instance);
            }
        }
    }

    fn variable(&mut self, source: XmlNode<'a, 'a>, hidden: bool) -> VariableId {
        let span = self.document.xml.span(source);
        self.graph.variables.push(Variable::new(xml::name(source), span, hidden));
        self.variable_ids.push(self.document.xml.id(source));
        self.graph.variables.len() - 1
    }

    /// A variable that is unwritten whenever its scope is entered. A copy's is checked under its own process.
    fn local(&mut self, source: XmlNode<'a, 'a>, scope: ScopeId) -> VariableId {
        let variable = self.variable(source, self.graph.scopes[scope].is_copy || tag(source) == "property");
        self.graph.scopes[scope].opening.push(Access::Forget(variable));
        variable
    }

    fn declare(
        &mut self,
        scope: ScopeId,
        container: XmlNode<'a, 'a>,
        variables: &mut Variables,
        instance: &mut Instance,
    ) {
        let interface = children(container, "ioSpecification").flat_map(|io| io.children());
        for item in container.children().chain(interface) {
            let is_drawn = match tag(item) {
                "dataInput" | "dataOutput" if tag(container) == "process" => true,
                "dataObject" => self.document.layout.shows(item),
                "dataInput" | "property" => false,
                _ => continue,
            };
            let variable = self.local(item, scope);
            variables.insert(item.id(), variable);
            if tag(item) == "dataInput" {
                self.graph.variables[variable].hidden |= !is_drawn;
                self.graph.scopes[scope].opening.push(Access::Write(variable));
            }
            if is_drawn {
                let element =
                    self.draw(item, ElementKind::Data, "data object", Some(self.graph.scopes[scope].element));
                instance.elements.insert(item.id(), element);
            }
        }
    }

    /// The variable behind a data object reference or data store reference.
    fn referred(
        &mut self,
        reference: XmlNode<'a, 'a>,
        scope: ScopeId,
        variables: &mut Variables,
    ) -> VariableId {
        if tag(reference) == "dataStoreReference" {
            let store = self.document.referent(reference, "dataStoreRef").unwrap_or(reference);
            let variable =
                self.stores.get(&store.id()).copied().unwrap_or_else(|| self.variable(store, true));
            self.stores.insert(store.id(), variable);
            return variable;
        }
        let object = self.document.referent(reference, "dataObjectRef").unwrap_or(reference);
        let variable = variables.get(&object.id()).copied().unwrap_or_else(|| self.local(object, scope));
        variables.insert(object.id(), variable);
        variable
    }

    fn data_associations(&mut self, id: NodeId, variables: &Variables, instance: &Instance) {
        let (document, source) = (self.document, self.sources[id]);
        let sets = children(source, "ioSpecification").flat_map(|io| children(io, "inputSet"));
        let optional: AHashSet<_> = sets
            .flat_map(|set| document.referents(set, "optionalInputRefs"))
            .map(|input| input.id())
            .collect();
        for association in children(source, "dataInputAssociation") {
            let is_optional =
                document.referents(association, "targetRef").iter().any(|t| optional.contains(&t.id()));
            for item in document.referents(association, "sourceRef") {
                self.graph.nodes[id].reads.extend(variables.get(&item.id()).filter(|_| !is_optional));
                self.draw_association(association, item, source, instance);
            }
        }
        for association in children(source, "dataOutputAssociation") {
            for item in document.referents(association, "targetRef") {
                self.graph.nodes[id].writes.extend(variables.get(&item.id()));
                self.draw_association(association, source, item, instance);
            }
        }
        let node = &self.graph.nodes[id];
        if node.kind == Kind::Activity && !node.reads.is_empty() && !node.writes.is_empty() {
            let carrier = self.variable(source, true);
            self.graph.nodes[id].carrier = Some(carrier);
        }
    }

    fn draw_association(
        &mut self,
        association: XmlNode<'a, 'a>,
        from: XmlNode,
        to: XmlNode,
        instance: &Instance,
    ) {
        if let [Some(&from), Some(&to)] = [from, to].map(|end| instance.elements.get(&end.id())) {
            self.draw(association, ElementKind::Message { from, to }, "association", None);
        }
    }
}
