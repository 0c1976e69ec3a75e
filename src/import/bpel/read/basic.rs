//! Basic activities.

use bauml_lang::workflow::{Access, Affects, ElementId, ElementKind};
use roxmltree::Node;

use super::{Reader, named};
use crate::import::bpel::process::{Basic, Effect, Fault, FaultName, Kind, Undeclared};
use crate::import::xml::{self, flag, tag};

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
const RECEIVE_RISKS: &[&str] = &["correlationViolation", "ambiguousReceive"];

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
    /// `bearer` is the element that has the activity's name.
    pub(super) fn basic(&mut self, node: Node<'a, 'a>, bearer: Node<'a, 'a>) -> (ElementId, ElementId, Kind) {
        let element = self.draw(bearer, ElementKind::Action);
        let mut undeclared = self.written_by_extensions(node);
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
            "assign" => (Vec::new(), Effect::Assign(self.copies(node)), ASSIGN_RISKS),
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
            _ => (Vec::new(), self.plain_effect(node, bearer, element, &mut undeclared), &[]),
        };
        let likely_risk = match tag(node) {
            "assign" if self.may_fail_to_select(node) => Some("selectionFailure"),
            "assign" if flag(node, "validate") == Some(true) => Some("invalidVariables"),
            "validate" => Some("invalidVariables"),
            _ => None,
        };
        (element, element, Kind::Basic(Basic { accesses, effect, undeclared, risks, likely_risk }))
    }

    /// The effect of an activity that names no variable. Code that is not shown may still write any.
    fn plain_effect(
        &mut self,
        node: Node<'a, 'a>,
        bearer: Node<'a, 'a>,
        element: ElementId,
        undeclared: &mut Undeclared,
    ) -> Effect {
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
            "opaqueActivity" => {
                self.note(node, "an opaque activity is taken to read and initialise nothing");
                *undeclared = Undeclared::Anything;
            }
            name => {
                self.process.diagram[element].must_run =
                    name == "extensionActivity" || bearer.has_attribute("name");
                if self.extension(bearer, "activity", Affects::Data) {
                    *undeclared = Undeclared::Anything;
                }
            }
        }
        Effect::None
    }
}
