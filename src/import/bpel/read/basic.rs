//! Basic activities, and the requests that `receive` and `reply` pair up.

use ahash::AHashMap;
use bauml_lang::workflow::{Access, Affects, ElementId, ElementKind};
use roxmltree::{Node, NodeId};

use super::{ACTIVITIES, Reader, named};
use crate::import::bpel::process::{Basic, Effect, Fault, FaultName, Inbound, Kind, Request, RequestId};
use crate::import::xml::{self, children, flag, tag};

/// By partner link, operation, message exchange, and the event handler that has the exchange to itself.
pub type Requests<'a> = AHashMap<([Option<&'a str>; 3], Option<NodeId>), RequestId>;

const ASSIGN_RISKS: &[&str] = &[
    "selectionFailure",
    "mismatchedAssignmentFailure",
    "invalidVariables",
    "subLanguageExecutionFault",
    "uninitializedPartnerRole",
    "unsupportedReference",
    "xsltInvalidSource",
    "xsltStylesheetNotFound",
];
const RECEIVE_RISKS: &[&str] = &["correlationViolation", "conflictingReceive", "ambiguousReceive"];

pub fn fault_name(node: Node) -> Option<FaultName> {
    let name = xml::attribute(node, "faultName").map(str::trim).filter(|name| *name != "##opaque")?;
    let prefix = name.split_once(':').map(|(prefix, _)| prefix);
    let namespace = node.lookup_namespace_uri(prefix).or(prefix).unwrap_or("none");
    let is_standard = matches!(namespace, "bpel" | "bpws")
        || ["/wsbpel/", "/business-process"].iter().any(|part| namespace.contains(part));
    Some(FaultName {
        namespace: if is_standard { String::new() } else { namespace.to_owned() },
        local: xml::local(name).to_owned(),
    })
}

impl<'a> Reader<'_, 'a> {
    /// `own` is the element that has the activity's name.
    pub(super) fn basic(&mut self, node: Node<'a, 'a>, own: Node<'a, 'a>) -> (ElementId, ElementId, Kind) {
        let element = self.draw(own, ElementKind::Action);
        let (accesses, effect, risks): (_, _, &[&str]) = match tag(node) {
            "receive" => (
                self.message(node, "variable", false),
                Effect::Receive(self.inbound(node, element)),
                RECEIVE_RISKS,
            ),
            "reply" => {
                let request = self.request(node);
                request.into_iter().for_each(|request| self.process.requests[request].has_reply = true);
                (self.message(node, "variable", true), Effect::Reply(request), &["correlationViolation"])
            }
            "invoke" => {
                self.check_partner_link(node);
                let accesses =
                    [self.message(node, "inputVariable", true), self.message(node, "outputVariable", false)];
                (accesses.concat(), Effect::Invoke, &[])
            }
            "assign" => (self.copies(node), Effect::None, ASSIGN_RISKS),
            "validate" => {
                let names = named(node, "variables").unwrap_or_default().split_whitespace();
                (
                    names.filter_map(|name| self.require(node, name)).map(Access::Read).collect(),
                    Effect::None,
                    &["invalidVariables"],
                )
            }
            "wait" => (self.reads(node, &["for", "until"]), Effect::None, &["invalidExpressionValue"]),
            "throw" => {
                let variable = self.variable(node, "faultVariable");
                let data = variable.map(|variable| self.type_of(variable));
                let fault = Fault { name: fault_name(node), data, is_deliberate: true };
                (variable.map(Access::Read).into_iter().collect(), Effect::Throw(fault), &[])
            }
            _ => (Vec::new(), self.plain_effect(node, own, element), &[]),
        };
        (element, element, Kind::Basic(Basic { accesses, effect, risks }))
    }

    /// The effect of an activity that touches no variable.
    fn plain_effect(&mut self, node: Node<'a, 'a>, own: Node<'a, 'a>, element: ElementId) -> Effect {
        let is_in = |handlers: &[&str]| node.ancestors().any(|around| handlers.contains(&tag(around)));
        match tag(node) {
            "exit" | "terminate" => return Effect::Exit,
            "rethrow" if is_in(&["catch", "catchAll"]) => return Effect::Rethrow,
            "compensate" | "compensateScope"
                if is_in(&["catch", "catchAll", "compensationHandler", "terminationHandler"]) =>
            {
                let target = named(node, "target").or(named(node, "scope")).map(xml::tidy);
                if let Some(name) = target.as_ref().filter(|name| !self.scope_names.contains(*name)) {
                    self.warn(node, format!("there is no scope `{name}` to compensate"));
                }
                return Effect::Compensate(target);
            }
            name @ ("rethrow" | "compensate" | "compensateScope") => {
                self.unmodelled(node, format!("a `{name}` outside a handler"), Affects::Everything);
            }
            "empty" => {}
            "opaqueActivity" => self.note(node, "an opaque activity is taken to read and write nothing"),
            name => {
                self.process.diagram[element].must_run =
                    name == "extensionActivity" || own.has_attribute("name");
                self.extension(own, "activity", Affects::Data);
            }
        }
        Effect::None
    }

    /// Reports an element from outside the standard. One that the file says need not be understood is
    /// ignored, as the standard allows. One that holds activities could do anything.
    pub(super) fn extension(&mut self, node: Node<'a, 'a>, role: &str, affects: Affects) {
        let node =
            node.first_element_child().filter(|_| tag(node) == "extensionAssignOperation").unwrap_or(node);
        let namespace = node.tag_name().namespace();
        let mut declared =
            children(self.xml.root(), "extensions").flat_map(|list| children(list, "extension"));
        let is_optional = declared
            .any(|e| xml::attribute(e, "namespace") == namespace && flag(e, "mustUnderstand") == Some(false));
        let is_foreign = namespace != self.xml.root().tag_name().namespace();
        let steers = node.descendants().any(|part| ACTIVITIES.contains(&tag(part)));
        let what = format!("the {} {role} `{}`", if is_foreign { "extension" } else { "unknown" }, tag(node));
        if is_optional && !steers {
            self.warn(
                node,
                format!("{what} is taken to do nothing, since its namespace has `mustUnderstand=\"no\"`"),
            );
        } else {
            self.unmodelled(node, what, if steers || !is_foreign { Affects::Everything } else { affects });
        }
    }

    /// For a `receive`, `onMessage` or `onEvent`.
    pub(super) fn inbound(&mut self, node: Node<'a, 'a>, element: ElementId) -> Inbound {
        let pick = node.parent().filter(|parent| tag(*parent) == "pick");
        let creates_instance = flag(pick.unwrap_or(node), "createInstance") == Some(true);
        self.process.has_start |= creates_instance;
        let request = self.request(node);
        if let Some(request) = request {
            self.process.requests[request].receiver.get_or_insert(element);
        }
        Inbound { request, creates_instance }
    }

    fn request(&mut self, node: Node<'a, 'a>) -> Option<RequestId> {
        self.check_partner_link(node);
        let key =
            |node| ["partnerLink", "operation", "messageExchange"].map(|attribute| named(node, attribute));
        let operation = named(node, "operation")?;
        let is_own_handler = |around: &Node<'a, 'a>| {
            around.parent().map(tag) == Some("eventHandlers") && key(*around) == key(node)
        };
        let handler = node.ancestors().find(is_own_handler).map(|handler| handler.id());
        let requests = &mut self.process.requests;
        Some(*self.requests.entry((key(node), handler)).or_insert_with(|| {
            requests.push(Request { operation: operation.to_owned(), has_reply: false, receiver: None });
            requests.len() - 1
        }))
    }

    fn check_partner_link(&mut self, node: Node<'a, 'a>) {
        if let Some(name) = named(node, "partnerLink")
            && self.partner_links.insert(name)
        {
            self.warn(node, format!("the partner link `{name}` is not declared"));
        }
    }
}
