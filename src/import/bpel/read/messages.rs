//! Which `receive` a `reply` answers, and which receives would conflict if they waited at once.
//!
//! Both depend on declarations: two scopes, or two instances of one, that each declare a partner link,
//! correlation set or message exchange of some name do not share it.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::ElementId;
use roxmltree::Node;

use super::{Reader, named};
use crate::import::bpel::process::{ActivityId, ChannelId, Inbound, Request, RequestId};
use crate::import::xml::{children, flag, tag};

/// Numbers the scopes and instances as they are read, so an inner one has a higher number.
type Owner = usize;

/// Stands for the process, and for whatever is not declared.
const PROCESS: Owner = 0;

/// A name with the owner of its declaration.
type Declared<'a> = (Owner, Option<&'a str>);

#[derive(Default)]
pub struct Messages<'a> {
    /// The scopes and instances around what is being read, outermost first.
    frames: Vec<Frame<'a>>,
    owners: usize,
    /// By partner link, operation and message exchange.
    requests: AHashMap<(Declared<'a>, &'a str, Declared<'a>), RequestId>,
    /// By partner link, operation and correlation sets.
    channels: AHashMap<(Declared<'a>, &'a str, Vec<Declared<'a>>), ChannelId>,
    /// The channel on which each request was first received.
    first_channels: AHashMap<RequestId, Option<ChannelId>>,
    undeclared_partner_links: AHashSet<&'a str>,
}

#[derive(Default)]
struct Frame<'a> {
    owner: Owner,
    /// By the declaration's tag and name.
    names: AHashSet<(&'static str, &'a str)>,
    /// For an instance, the partner links and operations that it receives in its own default exchange.
    received: AHashSet<[Option<&'a str>; 2]>,
    /// The requests that cannot be answered once it has ended.
    requests: Vec<RequestId>,
}

pub fn is_inbound(node: Node) -> bool {
    matches!(tag(node), "receive" | "onMessage" | "onEvent")
}

fn operation<'a>(node: Node<'a, 'a>) -> [Option<&'a str>; 2] {
    [named(node, "partnerLink"), named(node, "operation")]
}

fn declarations<'a>(scope: Node<'a, 'a>) -> impl Iterator<Item = (&'static str, &'a str)> {
    let lists = [
        ("partnerLinks", "partnerLink"),
        ("correlationSets", "correlationSet"),
        ("messageExchanges", "messageExchange"),
    ];
    lists.into_iter().flat_map(move |(list, kind)| {
        let declared = children(scope, list).flat_map(move |list| children(list, kind));
        declared.filter_map(move |declaration| Some((kind, named(declaration, "name")?)))
    })
}

impl<'a> Messages<'a> {
    fn enter(&mut self, frame: Frame<'a>) {
        self.frames.push(Frame { owner: self.owners, ..frame });
        self.owners += 1;
    }

    pub fn enter_scope(&mut self, scope: Node<'a, 'a>) {
        let is_declared = scope.parent().map(tag) == Some("onEvent");
        let names = declarations(scope).filter(|_| !is_declared).collect();
        self.enter(Frame { names, ..Frame::default() });
    }

    /// For an event handler or a parallel `forEach`. An `onEvent` sees what its own scope declares.
    pub fn enter_instance(&mut self, node: Node<'a, 'a>) {
        let scopes = children(node, "scope").filter(|_| tag(node) == "onEvent");
        let received = node.descendants().filter(|&part| is_inbound(part)).map(operation).collect();
        self.enter(Frame { names: scopes.flat_map(declarations).collect(), received, ..Frame::default() });
    }

    fn find(&self, kind: &'static str, name: Option<&'a str>) -> Option<Owner> {
        let name = name?;
        self.frames.iter().rev().find(|frame| frame.names.contains(&(kind, name))).map(|frame| frame.owner)
    }

    fn declared(&self, kind: &'static str, name: Option<&'a str>) -> Declared<'a> {
        (self.find(kind, name).unwrap_or(PROCESS), name)
    }

    fn exchange(&self, node: Node<'a, 'a>) -> Declared<'a> {
        let name = named(node, "messageExchange");
        let instance = || self.frames.iter().rev().find(|frame| frame.received.contains(&operation(node)));
        let owner = self.find("messageExchange", name).or_else(|| instance().map(|frame| frame.owner));
        (owner.unwrap_or(PROCESS), name)
    }
}

impl<'a> Reader<'_, 'a> {
    /// Leaves a scope or an instance. Its own requests must be answered by the end of `last`.
    pub(super) fn leave_frame(&mut self, last: &[ActivityId]) {
        let frame = self.messages.frames.pop().filter(|frame| frame.owner != PROCESS);
        for request in frame.into_iter().flat_map(|frame| frame.requests) {
            self.process.requests[request].due_after = last.to_vec();
        }
    }

    /// For a `receive`, `onMessage` or `onEvent`.
    pub(super) fn inbound(&mut self, node: Node<'a, 'a>, element: ElementId) -> Inbound {
        let pick = node.parent().filter(|parent| tag(*parent) == "pick");
        let creates_instance = flag(pick.unwrap_or(node), "createInstance") == Some(true);
        self.process.has_start |= creates_instance;
        let (request, channel) = (self.request(node), self.channel(node));
        if let Some(id) = request {
            let is_first_channel = *self.messages.first_channels.entry(id).or_insert(channel) == channel;
            let request = &mut self.process.requests[id];
            request.receiver.get_or_insert(element);
            request.is_told_apart |= self.process.is_legacy && !is_first_channel;
        }
        Inbound { request, channel, creates_instance }
    }

    fn channel(&mut self, node: Node<'a, 'a>) -> Option<ChannelId> {
        let [partner_link, operation] = operation(node);
        let correlations = children(node, "correlations").flat_map(|list| children(list, "correlation"));
        let mut sets: Vec<_> =
            correlations.map(|used| self.messages.declared("correlationSet", named(used, "set"))).collect();
        sets.sort_unstable();
        let key = (self.messages.declared("partnerLink", Some(partner_link?)), operation?, sets);
        let receivers = &mut self.process.receivers;
        let channel = *self.messages.channels.entry(key).or_insert_with(|| {
            receivers.push(0);
            receivers.len() - 1
        });
        receivers[channel] += 1;
        Some(channel)
    }

    pub(super) fn request(&mut self, node: Node<'a, 'a>) -> Option<RequestId> {
        self.check_partner_link(node);
        let [partner_link, operation] = operation(node);
        let (messages, requests) = (&mut self.messages, &mut self.process.requests);
        let (partner_link, exchange) =
            (messages.declared("partnerLink", partner_link), messages.exchange(node));
        let (operation, owner) = (operation?, partner_link.0.max(exchange.0));
        Some(*messages.requests.entry((partner_link, operation, exchange)).or_insert_with(|| {
            if let Some(frame) = messages.frames.iter_mut().find(|frame| frame.owner == owner) {
                frame.requests.push(requests.len());
            }
            requests.push(Request { operation: operation.to_owned(), ..Request::default() });
            requests.len() - 1
        }))
    }

    pub(super) fn check_partner_link(&mut self, node: Node<'a, 'a>) {
        if let Some(name) = named(node, "partnerLink")
            && self.messages.find("partnerLink", Some(name)).is_none()
            && self.messages.undeclared_partner_links.insert(name)
        {
            self.warn(node, format!("the partner link `{name}` is not declared"));
        }
    }
}
