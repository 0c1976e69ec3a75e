//! From the XML to a [`Process`], and to a flowchart of it, since a BPEL file has no drawing.

mod basic;
mod counting;
mod data;
mod instances;
mod linkage;
mod messages;
mod scope;
mod structured;
mod values;
mod vocabulary;

use ahash::{AHashMap, AHashSet};
use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::{Affects, Element, ElementId, ElementKind, Note, Unmodelled};
use roxmltree::{Node, NodeId};
use vocabulary::{is_activity, may_be_activity};

use super::links::{self, Usage};
use super::order::Order;
use super::parts;
use super::process::{Activity, ActivityId, Kind, LinkId, Linkage, Process};
use crate::import::budget::count_drawn;
use crate::import::xml::{self, Xml, child, flag, tag};

struct Reader<'r, 'a> {
    xml: &'a Xml<'a>,
    process: Process,
    errors: Vec<Diagnostic>,
    warnings: &'r mut Vec<Diagnostic>,
    /// The container of the elements being drawn.
    parent: Option<ElementId>,
    variables: data::Variables<'a>,
    /// The links of each enclosing flow.
    flows: Vec<AHashMap<&'a str, LinkId>>,
    usages: Vec<Usage<'a>>,
    /// The links whose source has been read, in that order.
    sourced: Vec<LinkId>,
    /// The scopes read so far directly inside the current one.
    scopes: Vec<ActivityId>,
    messages: messages::Messages<'a>,
    /// The names of the scopes read so far. A handler is read after the scopes that it can compensate.
    scope_names: AHashSet<String>,
    /// Whether each namespace that the file declares as an extension must be understood.
    declared_extensions: AHashMap<&'a str, bool>,
    /// The elements from outside the standard that have been reported.
    extensions: AHashSet<NodeId>,
    /// The id of the next element to draw. It is rewound for a second instance, which so reuses the elements
    /// of the first.
    next_element: ElementId,
    is_second_instance: bool,
    /// How many of the parts around what is being read have two instances.
    nesting: usize,
}

pub fn process(xml: &Xml, warnings: &mut Vec<Diagnostic>) -> Result<Process, Vec<Diagnostic>> {
    let root = xml.root();
    count_drawn(xml, root.descendants().filter(|&node| is_activity(node)))?;
    let namespace = root.tag_name().namespace();
    let is_legacy = namespace.is_some_and(|uri| uri.contains("/2003/03/"));
    let process = Process { is_legacy, mixes_paths: values::mixes_paths(root), ..Process::default() };
    let (errors, parent, variables, flows, usages, sourced, scopes, messages) = Default::default();
    let (scope_names, declared_extensions, extensions) = Default::default();
    let mut reader = Reader {
        xml,
        process,
        errors,
        warnings,
        parent,
        variables,
        flows,
        usages,
        sourced,
        scopes,
        messages,
        scope_names,
        declared_extensions,
        extensions,
        next_element: 0,
        is_second_instance: false,
        nesting: 0,
    };
    if !root.children().any(is_activity) {
        return Err(vec![xml.diagnostic(root, "the process has no activity")]);
    }
    reader.declare_extensions();
    if namespace.is_none() {
        reader.warn(root, "the process has no BPEL namespace");
    }
    if child(root, "import").is_none() && !reader.process.is_legacy {
        reader.warn(root, "the process imports no WSDL; the checks do not need one");
    }
    let start = reader.draw_mark(root, ElementKind::Start, "start");
    let kind = reader.scope(root, Some(start));
    let end = reader.draw_mark(root, ElementKind::End, "end");
    if let Kind::Scope(scope) = &kind {
        reader.connect(reader.process.activities[scope.body].exit, end, "");
    }
    reader.add(Activity { element: start, exit: end, kind, links: Linkage::default() });
    if !reader.process.has_start {
        reader.warn(
            root,
            "no `receive` or `pick` has `createInstance=\"yes\"`, so the process is taken to start by itself",
        );
    }
    reader.report_unknowns();
    reader.name_variables();
    reader.draw_links();
    let Reader { mut process, mut errors, usages, variables, .. } = reader;
    let order = Order::of(&process);
    links::check(xml, &process, &order, &usages, &mut errors);
    if !errors.is_empty() {
        // A part that is read twice, for two instances, reports each of its errors twice.
        errors.sort_by(|one, other| (one.span, &one.message).cmp(&(other.span, &other.message)));
        errors.dedup();
        return Err(errors);
    }
    order.arrange_scopes(&mut process);
    parts::split(&mut process, &variables.parts);
    Ok(process)
}

/// Whether a yes-or-no attribute holds here, as the nearest element that has it says.
fn inherited(node: Node, attribute: &str) -> bool {
    node.ancestors().find_map(|around| flag(around, attribute)).unwrap_or(false)
}

impl<'a> Reader<'_, 'a> {
    fn warn(&mut self, node: Node, message: impl Into<String>) {
        self.warnings.push(self.xml.diagnostic(node, message));
    }

    fn refuse(&mut self, node: Node, message: String) {
        self.errors.push(self.xml.diagnostic(node, message));
    }

    fn note(&mut self, node: Node, message: &str) {
        let note = Note { span: self.xml.span(node), message: message.to_owned() };
        self.process.notes.extend((!self.is_second_instance).then_some(note));
    }

    fn unmodelled(&mut self, node: Node, what: String, affects: Affects) {
        let unmodelled = Unmodelled { span: self.xml.span(node), what, affects };
        self.process.unmodelled.extend((!self.is_second_instance).then_some(unmodelled));
    }

    fn add(&mut self, activity: Activity) -> ActivityId {
        self.process.activities.push(activity);
        let id = self.process.activities.len() - 1;
        self.scopes.extend(self.process.scope(id).map(|_| id));
        id
    }

    fn add_element(&mut self, element: Element) -> ElementId {
        if !self.is_second_instance {
            self.process.diagram.add(Element { parent: self.parent, ..element });
        }
        self.next_element += 1;
        self.next_element - 1
    }

    fn draw(&mut self, node: Node, kind: ElementKind) -> ElementId {
        let noun = vocabulary::noun(node).unwrap_or("element");
        self.add_element(Element { noun, ..self.xml.element(node, kind) })
    }

    /// A node of the flowchart that has no element of its own, such as the end of a `flow`.
    fn draw_mark(&mut self, node: Node, kind: ElementKind, role: &str) -> ElementId {
        let owner = self.xml.element(node, kind);
        let element = Element::new(kind, format!("{role} of {}", owner.title()), "", owner.span);
        self.add_element(element)
    }

    fn connect(&mut self, from: ElementId, to: ElementId, label: &str) -> ElementId {
        let diagram = &self.process.diagram;
        let (id, span) = (format!("{} to {}", diagram[from].title(), diagram[to].title()), diagram[to].span);
        self.add_element(Element::new(ElementKind::Flow { from, to }, id, label, span))
    }

    /// The activities that an element holds. One of an unknown kind counts, so that it is reported.
    fn held(&self, node: Node<'a, 'a>) -> Vec<Node<'a, 'a>> {
        node.children().filter(|&part| may_be_activity(part)).collect()
    }

    /// The one activity that an element holds. With none it does nothing; several run in order.
    fn body(&mut self, node: Node<'a, 'a>) -> ActivityId {
        let mut held = self.held(node);
        // If there is a known activity, unknown elements beside it are not taken for further activities.
        if held.iter().any(|&part| is_activity(part)) {
            held.retain(|&part| is_activity(part));
        }
        if let Some(&second) = held.get(1) {
            self.warn(second, format!("`{}` takes one activity; these are run as a sequence", tag(node)));
        }
        if let [only] = held[..] {
            return self.activity(only);
        }
        let (element, exit, kind) = self.sequence(node, &held);
        self.add(Activity { element, exit, kind, links: Linkage::default() })
    }

    fn activity(&mut self, node: Node<'a, 'a>) -> ActivityId {
        // An extension activity's standard attributes and elements are on the element that it wraps.
        let wrapped = node.children().find(|inner| inner.is_element() && tag(*inner) != "documentation");
        let bearer = wrapped.filter(|_| tag(node) == "extensionActivity").unwrap_or(node);
        let (first_sourced, outer_links) = (self.sourced.len(), self.process.links.len());
        let mut links = self.linkage(bearer);
        let has_handlers =
            || node.children().any(|part| matches!(tag(part), "catch" | "catchAll" | "compensationHandler"));
        let (element, exit, kind) = match tag(node) {
            "sequence" => {
                let held = self.held(node);
                self.sequence(node, &held)
            }
            "flow" => self.flow(node),
            "if" | "switch" => self.conditional(node),
            "pick" => self.pick(node),
            "while" | "repeatUntil" | "forEach" => self.repetition(node),
            name if name == "scope" || (name == "invoke" && has_handlers()) => {
                let element = self.draw(node, ElementKind::Container);
                let parent = self.parent.replace(element);
                let kind = self.scope(node, None);
                self.parent = parent;
                (element, element, kind)
            }
            _ => self.basic(node, bearer),
        };
        links.leaving =
            self.sourced[first_sourced..].iter().copied().filter(|&link| link < outer_links).collect();
        self.sourced.truncate(first_sourced);
        self.sourced.extend(&links.leaving);
        self.add(Activity { element, exit, kind, links })
    }
}

/// An attribute that names something. In an abstract process, `##opaque` names nothing.
fn named<'a>(node: Node<'a, 'a>, attribute: &str) -> Option<&'a str> {
    xml::attribute(node, attribute).map(str::trim).filter(|name| !name.is_empty() && *name != "##opaque")
}

/// An expression, which 1.1 writes as an attribute and 2.0 as a child element. It is empty if opaque.
fn expression(node: Node, name: &'static str) -> Option<String> {
    let text = xml::attribute(node, name).map(str::to_owned).or_else(|| child(node, name).map(xml::text))?;
    Some(if text.trim() == "##opaque" { String::new() } else { text })
}
