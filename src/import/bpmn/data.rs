//! Data objects as variables, and data associations as their reads and writes.
//!
//! A data store or property has a value that the diagram does not show being set. It is a hidden
//! variable: it carries faults, but gets no `initialised` check. A data object that nothing writes comes
//! from outside, and so starts written.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Access, Affects, ElementKind, Unmodelled, Variable, VariableId};
use indexmap::IndexSet;
use petgraph::unionfind::UnionFind;
use roxmltree::{Node as XmlNode, NodeId as XmlId};

use super::graph::{Kind, NodeId, ScopeId};
use super::io_sets::Sets;
use super::read::{Instance, Reader};
use super::vocabulary::extension;
use crate::import::xml::{self, children, tag};

type Variables = AHashMap<XmlId, VariableId>;

impl<'a> Reader<'_, 'a> {
    pub fn data(&mut self, instance: &mut Instance<'a>) {
        let (mut variables, first_variable) = (Variables::new(), self.graph.variables.len());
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
        self.supply_from_outside(first_variable, instance);
        // An arrowhead at both ends is an update. It creates no document, so it is added only now.
        let is_update =
            |association: &&XmlNode| xml::attribute(**association, "associationDirection") == Some("Both");
        for &association in instance.associations.iter().filter(is_update) {
            let ends = ["sourceRef", "targetRef"].map(|end| self.document.referent(association, end));
            let variable = ends.iter().flatten().find_map(|end| variables.get(&end.id()));
            let node = ends.iter().flatten().find_map(|end| instance.nodes.get(&end.id()));
            if let Some((&variable, &node)) = variable.zip(node) {
                self.graph.nodes[node].reads.push(variable);
                self.graph.nodes[node].writes.push(variable);
            }
        }
    }

    /// Writes, on entry to its scope, each of the instance's variables that no node writes.
    fn supply_from_outside(&mut self, first_variable: VariableId, instance: &Instance) {
        let mut is_written = vec![false; self.graph.variables.len() - first_variable];
        let writes = instance.order.iter().flat_map(|&node| &self.graph.nodes[node].writes);
        // A data store may be older than the instance.
        writes
            .filter_map(|variable| variable.checked_sub(first_variable))
            .for_each(|at| is_written[at] = true);
        for &(scope, _) in &instance.scopes {
            let opening = &mut self.graph.scopes[scope].opening;
            let supplied = opening.iter().filter_map(|access| match *access {
                Access::Forget(variable) if !is_written[variable - first_variable] => {
                    Some(Access::Write(variable))
                }
                _ => None,
            });
            opening.extend(supplied.collect::<Vec<_>>());
        }
    }

    /// For each data object of a scope, and each reference to none, the first that has the same name.
    /// Modellers give each drawn copy of a document an object of its own.
    fn documents(&self, container: XmlNode<'a, 'a>) -> AHashMap<XmlId, XmlId> {
        let mut items: Vec<_> = children(container, "dataObject").collect();
        let mut positions: AHashMap<_, _> = items.iter().map(XmlNode::id).zip(0..).collect();
        let mut names: Vec<_> = items.iter().map(|&object| xml::name(object)).zip(0..).collect();
        for reference in children(container, "dataObjectReference") {
            let object = self.document.referent(reference, "dataObjectRef").unwrap_or_else(|| {
                positions.insert(reference.id(), items.len());
                items.push(reference);
                reference
            });
            names.extend(positions.get(&object.id()).map(|&position| (xml::name(reference), position)));
        }
        let (mut sets, mut first_named) = (UnionFind::<usize>::new(items.len()), AHashMap::new());
        for (name, position) in names.into_iter().filter(|(name, _)| !name.is_empty()) {
            sets.union(position, *first_named.entry(name).or_insert(position));
        }
        let mut firsts = AHashMap::new();
        let first = |(position, item): (usize, &XmlNode)| {
            (item.id(), *firsts.entry(sets.find_mut(position)).or_insert(item.id()))
        };
        items.iter().enumerate().map(first).collect()
    }

    fn variable(&mut self, source: XmlNode<'a, 'a>, hidden: bool) -> VariableId {
        let span = self.document.xml.span(source);
        self.graph.variables.push(Variable::new(xml::name(source), span, hidden));
        self.variable_ids.push(self.document.xml.id(source));
        self.graph.variables.len() - 1
    }

    /// A variable that is unwritten whenever its scope is entered. In the copy of a called process it is
    /// hidden, because it is checked with that process itself.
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
        let (documents, mut shared) = (self.documents(container), Variables::new());
        for item in container.children().chain(interface) {
            let is_drawn = match tag(item) {
                "dataInput" | "dataOutput" if tag(container) == "process" => true,
                "dataObject" => self.document.layout.shows(item),
                "dataInput" | "property" => false,
                "dataObjectReference" if documents.contains_key(&item.id()) => false,
                _ => continue,
            };
            let document = documents.get(&item.id()).copied().unwrap_or(item.id());
            let variable = *shared.entry(document).or_insert_with(|| self.local(item, scope));
            variables.insert(item.id(), variable);
            // Activiti and Flowable let a data object have a first value.
            if extension(item, "value").is_some_and(|value| !xml::text(value).trim().is_empty()) {
                self.graph.scopes[scope].opening.push(Access::Write(variable));
            }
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
            let key = (self.document.file(), store.id());
            let variable = self.stores.get(&key).copied().unwrap_or_else(|| self.variable(store, true));
            self.stores.insert(key, variable);
            return variable;
        }
        let object = self.document.referent(reference, "dataObjectRef").unwrap_or(reference);
        let variable = variables.get(&object.id()).copied().unwrap_or_else(|| self.local(object, scope));
        variables.insert(object.id(), variable);
        variable
    }

    fn data_associations(&mut self, id: NodeId, variables: &Variables, instance: &Instance) {
        let (document, source) = (self.document, self.sources[id]);
        let first = |association, end| document.referents(association, end).first().map(XmlNode::id);
        let (mut inputs, mut outputs) = (Vec::new(), Vec::new());
        for association in children(source, "dataInputAssociation") {
            let input = first(association, "targetRef");
            for item in document.referents(association, "sourceRef") {
                inputs.extend(variables.get(&item.id()).map(|&variable| (variable, input)));
                self.draw_association(association, item, source, instance);
            }
        }
        for association in children(source, "dataOutputAssociation") {
            let output = first(association, "sourceRef");
            for item in document.referents(association, "targetRef") {
                outputs.extend(variables.get(&item.id()).map(|&variable| (variable, output)));
                self.draw_association(association, source, item, instance);
            }
        }
        let reads = Sets::of_inputs(document, source).required(&inputs);
        let choices = Sets::of_outputs(document, source).choices(&outputs);
        for (is_modelled, what) in [
            (reads.is_some(), "a choice among input sets"),
            (choices.is_some(), "a choice among very many sets of outputs"),
        ] {
            if !is_modelled {
                let (span, what) = (document.xml.span(source), what.to_owned());
                self.graph.remarks.unmodelled.push(Unmodelled { span, what, affects: Affects::Data });
            }
        }
        let node = &mut self.graph.nodes[id];
        node.reads.extend(reads.into_iter().flatten());
        node.writes.extend(outputs.iter().map(|&(variable, _)| variable));
        let written = |choice: Vec<VariableId>| choice.into_iter().collect::<AHashSet<_>>();
        let omitted = |kept: AHashSet<_>| {
            node.writes.iter().copied().filter(|variable| !kept.contains(variable)).collect()
        };
        let omissions: IndexSet<Vec<_>> = choices.into_iter().flatten().map(written).map(omitted).collect();
        node.omissions = omissions.into_iter().collect();
        for marker in children(source, "multiInstanceLoopCharacteristics") {
            let named = |name| {
                document.referents(marker, name).into_iter().filter_map(|item| variables.get(&item.id()))
            };
            self.graph.nodes[id].reads.extend(named("loopDataInputRef"));
            self.graph.nodes[id].writes.extend(named("loopDataOutputRef"));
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
