//! Scopes and their handlers. The process is a scope, and so is an `invoke` with handlers of its own.

use bauml_lang::workflow::{Access, Affects, ElementId, ElementKind, Narrowing};
use roxmltree::Node;

use super::basic::fault_name;
use super::data::data_type;
use super::structured::{events, repeats};
use super::{Reader, inherited, named};
use crate::import::bpel::process::{Activity, ActivityId, Branch, Catch, Fault, Kind, Linkage, Scope};
use crate::import::xml::{self, child, children, flag, tag};

impl<'a> Reader<'_, 'a> {
    /// `start` is the node of the flowchart that leads to its body.
    pub(super) fn scope(&mut self, node: Node<'a, 'a>, start: Option<ElementId>) -> Kind {
        let (siblings, first) = (std::mem::take(&mut self.scopes), self.next_element);
        self.messages.enter_scope(node);
        let scope = self.with_frame(|reader| reader.scope_parts(node));
        // The caller adds the scope's own activity next. An event handler may reply after the body has ended.
        let last = [self.process.activities.len(), scope.body];
        self.leave_frame(&last[..if scope.events.is_empty() { 2 } else { 1 }]);
        self.scopes = siblings;
        self.scope_names.insert(scope.name.clone());
        if let Some(start) = start {
            self.connect(start, self.process.activities[scope.body].element, "");
        }
        if scope.is_isolated && !self.is_second_instance {
            let what = format!(
                "the steps of other isolated scopes between those of the one at line {}",
                self.xml.line(node)
            );
            self.process.narrowings.push(Narrowing::for_queries(what, (first..self.next_element).collect()));
        }
        Kind::Scope(Box::new(scope))
    }

    fn scope_parts(&mut self, node: Node<'a, 'a>) -> Scope {
        let mut scope = Scope {
            name: xml::name(node),
            exits_on_standard_fault: inherited(node, "exitOnStandardFault"),
            is_isolated: tag(node) == "scope"
                && flag(node, "isolated").or(flag(node, "variableAccessSerializable")) == Some(true),
            ..Scope::default()
        };
        let declarations = children(node, "variables").flat_map(|list| children(list, "variable"));
        let declared: Vec<_> =
            declarations.filter_map(|source| Some((source, self.declare(source, "name")?))).collect();
        if tag(node) != "process" {
            scope.opening.extend(declared.iter().map(|&(_, variable)| Access::Forget(variable)));
        }
        for (source, variable) in declared {
            if let Some(from) = child(source, "from") {
                scope.opening.extend(self.source_reads(from));
                scope.opening.push(Access::Write(variable));
                scope.first_values.push(self.first_value(from, variable));
            }
        }
        scope.body = if tag(node) == "invoke" {
            let (element, exit, kind) = self.basic(node, node);
            self.add(Activity { element, exit, kind, links: Linkage::default() })
        } else {
            self.body(node)
        };
        for event in children(node, "eventHandlers").flat_map(events) {
            scope.events.extend(self.event_handler(event));
        }
        scope.children = std::mem::take(&mut self.scopes);
        let catches = children(node, "faultHandlers").chain([node]).flat_map(|list| list.children());
        let catches = catches.filter(|catch| matches!(tag(*catch), "catch" | "catchAll"));
        scope.catches = catches.map(|catch| self.with_frame(|reader| reader.catch(catch))).collect();
        scope.termination = child(node, "terminationHandler").map(|handler| self.handler(handler).1);
        if let Some(handler) = child(node, "compensationHandler") {
            let first = self.next_element;
            scope.compensation = Some(self.handler(handler).1);
            if tag(node) == "process" {
                self.process.diagram.elements[first..]
                    .iter_mut()
                    .for_each(|element| element.must_run = false);
                self.unmodelled(handler, "the compensation of a whole instance".to_owned(), Affects::Data);
            } else if node
                .ancestors()
                .any(|around| matches!(tag(around), "while" | "repeatUntil" | "forEach" | "eventHandlers"))
            {
                self.allow_more_instances(handler, first);
            }
        }
        scope
    }

    /// One branch for each instance that is built.
    fn event_handler(&mut self, node: Node<'a, 'a>) -> Vec<Branch> {
        let read = |reader: &mut Self| {
            reader.messages.enter_instance(node);
            let event = reader.event(node);
            reader.leave_frame(event.body.as_slice());
            event.body.into_iter().for_each(|body| reader.lead_to(event.element, body));
            event
        };
        let (first, second) = if repeats(node) { self.side_by_side(node, read) } else { (read(self), None) };
        [first]
            .into_iter()
            .chain(second.map(|second| Branch { is_second_instance: true, ..second }))
            .collect()
    }

    fn lead_to(&mut self, event: ElementId, body: ActivityId) {
        self.connect(event, self.process.activities[body].element, "");
    }

    fn handler(&mut self, node: Node<'a, 'a>) -> (ElementId, ActivityId) {
        let (element, body) = (self.draw(node, ElementKind::Event), self.body(node));
        self.lead_to(element, body);
        (element, body)
    }

    fn catch(&mut self, node: Node<'a, 'a>) -> Catch {
        // In 2.0 a `catch` declares its variable, with a type. In 1.1 it names one of the scope's.
        let is_known = named(node, "faultVariable")
            .is_some_and(|name| self.process.is_legacy || self.lookup(name).is_some());
        let variable = if is_known && data_type(node).is_none() {
            self.variable(node, "faultVariable")
        } else {
            self.declare(node, "faultVariable")
        };
        let data = variable.map(|variable| self.type_of(variable));
        let (element, body) = self.handler(node);
        let name = fault_name(node);
        self.process.diagram[element].name = name.as_ref().map(|name| name.local.clone()).unwrap_or_default();
        let writes = variable.map(Access::Write).into_iter().collect();
        Catch { element, fault: Fault { name, data, is_deliberate: false }, writes, body }
    }
}
