//! Place/transition nets in PNML, as ProM, pm4py, WoPeD, jBPT, Yasper and PIPE save them.

use ahash::{AHashMap, AHashSet};
use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::drawing::Drawing;
use bauml_lang::workflow::{
    Affects, Arc, Condition, ElementId, PlaceId, Point, TransitionId, Unmodelled, Workflow, unique_labels,
};
use indexmap::IndexMap;
use roxmltree::Node;

use super::vocabulary::{PNML, is_plain};
use super::{ArcKind, Draft, count, data};
use crate::import::Workflows;
use crate::import::vocabulary::lists;
use crate::import::xml::{Xml, child, children, tag, text, tidy};

/// `fallback` names a net that has neither name nor id.
pub fn read(fallback: &str, xml: &Xml) -> Result<Workflows, Diagnostic> {
    let holders = std::iter::once(xml.root()).chain(children(xml.root(), "module"));
    let nets: Vec<_> = holders.clone().flat_map(|holder| children(holder, "net")).collect();
    // Some tools write the final markings beside the net.
    let beside: AHashMap<_, Vec<_>> =
        holders.map(|holder| (Some(holder), children(holder, "finalmarkings").collect())).collect();
    if nets.is_empty() {
        return Err(xml.diagnostic(xml.root(), "this PNML file has no `net`"));
    }
    let names: Vec<_> = nets.iter().map(|&net| label(net, "name").unwrap_or_default()).collect();
    let ids = nets.iter().map(|net| net.attribute("id").filter(|id| !id.is_empty()).unwrap_or(fallback));
    let labels = unique_labels(names.iter().map(String::as_str).zip(ids));
    let is_known = |node: &Node| {
        matches!(tag(*node), "" | "net" | "module" | "finalmarkings") || lists(PNML.harmless, tag(*node))
    };
    let stray = beside.keys().flatten().flat_map(Node::children).filter(|node| !is_known(node)).min();
    let workflows = nets.into_iter().zip(labels).map(|(net, name)| {
        let mut reader = Reader::new(xml);
        stray
            .into_iter()
            .for_each(|node| reader.unmodelled(node, format!("the element `{}` beside the net", tag(node))));
        reader.workflow(net, &beside[&net.parent()], name)
    });
    Ok(Workflows { workflows: workflows.collect::<Result<_, _>>()?, warnings: Vec::new() })
}

/// The text of an annotation. PIPE and older files have `value` for `text`, and DPNVerifier `tokens`.
fn label(node: Node, name: &'static str) -> Option<String> {
    child(node, name).map(content).filter(|text| !text.is_empty())
}

fn content(annotation: Node) -> String {
    let holder = child(annotation, "text").or_else(|| child(annotation, "value")).unwrap_or(annotation);
    tidy(
        &annotation
            .attribute("value")
            .or(annotation.attribute("tokens"))
            .map_or_else(|| text(holder), str::to_owned),
    )
}

/// DPNVerifier counts tokens in an attribute, and names the types of variables without Java's package.
fn is_from_dpn_verifier(net: Node) -> bool {
    net.descendants().any(|node| match tag(node) {
        "initialMarking" | "finalMarking" => node.has_attribute("tokens"),
        "variable" => matches!(node.attribute("type"), Some("Real" | "Integer" | "Boolean")),
        _ => false,
    })
}

/// A transition's priority in PIPE, where a timed one comes after all others.
fn priority(transition: Node) -> String {
    let timed = label(transition, "timed").filter(|timed| timed == "true");
    timed.or_else(|| label(transition, "priority")).unwrap_or_else(|| "1".to_owned())
}

fn point(node: Node) -> Option<Point> {
    let coordinate =
        |name| node.attribute(name)?.trim().parse().ok().filter(|number: &f64| number.is_finite());
    Some(Point { x: coordinate("x")?, y: coordinate("y")? })
}

/// The objects of a net, through its pages and the nets that WoPeD nests in them.
fn objects<'a, 'text>(node: Node<'a, 'text>, found: &mut Vec<Node<'a, 'text>>) {
    for object in node.children().filter(Node::is_element) {
        found.push(object);
        if matches!(object.tag_name().name(), "page" | "net") {
            objects(object, found);
        }
    }
}

#[derive(Clone, Copy)]
enum Object<'a> {
    Place(PlaceId),
    Transition(TransitionId),
    Reference(&'a str),
    /// A WoPeD subprocess, which its page stands for.
    Refined,
}

struct Reader<'a> {
    xml: &'a Xml<'a>,
    draft: Draft,
    ids: AHashMap<&'a str, Object<'a>>,
    capacities: Vec<Arc>,
    /// Each transition's element, and its priority as the file writes it.
    priorities: Vec<(Node<'a, 'a>, String)>,
    /// Whether an arc's `name` is its weight, as in DPNVerifier's files.
    names_are_weights: bool,
    unmodelled: Vec<Unmodelled>,
}

impl<'a> Reader<'a> {
    fn new(xml: &'a Xml<'a>) -> Self {
        let (draft, ids, capacities, priorities, names_are_weights, unmodelled) = Default::default();
        Self { xml, draft, ids, capacities, priorities, names_are_weights, unmodelled }
    }

    fn unmodelled(&mut self, node: Node, what: String) {
        self.unmodelled.push(Unmodelled { span: self.xml.span(node), what, affects: Affects::Everything });
    }

    fn workflow(
        mut self,
        net: Node<'a, 'a>,
        beside: &[Node<'a, 'a>],
        name: String,
    ) -> Result<Workflow, Diagnostic> {
        let mut all = Vec::new();
        objects(net, &mut all);
        let named = |name| all.iter().copied().filter(move |node| node.tag_name().name() == name);
        if let Some(node) = all
            .iter()
            .find_map(|&node| child(node, "hlinitialMarking").or_else(|| child(node, "hlinscription")))
        {
            return Err(self.xml.diagnostic(
                node,
                "high-level nets are not supported; unfold it into a place/transition net",
            ));
        }
        if let Some(net_type) = net.attribute("type").filter(|&net_type| !is_plain(net_type)) {
            self.unmodelled(net, format!("a net of type `{net_type}`"));
        }
        let unknowns = PNML.unknowns(net).into_iter();
        self.unmodelled.extend(unknowns.map(|unknown| unknown.affecting(Affects::Everything, self.xml)));
        let is_subprocess =
            |page: &Node| children(*page, "net").any(|inner| child(inner, "transition").is_some());
        let refined: AHashSet<_> =
            named("page").filter(is_subprocess).filter_map(|page| page.attribute("id")).collect();
        let mut marked_as_final = Vec::new();
        for node in all.iter().copied() {
            let object = match node.tag_name().name() {
                // A subprocess repeats the places at its border.
                "place"
                    if node.ancestors().find(|up| up.tag_name().name() == "net") != Some(net)
                        && self.ids.contains_key(self.id(node)?) =>
                {
                    continue;
                }
                "place" => Object::Place(self.place(node, &mut marked_as_final)?),
                "transition" if refined.contains(self.id(node)?) => Object::Refined,
                "transition" => Object::Transition(self.transition(node)?),
                "referencePlace" | "referenceTransition" => {
                    Object::Reference(node.attribute("ref").unwrap_or_default())
                }
                _ => continue,
            };
            let id = self.id(node)?;
            if self.ids.insert(id, object).is_some() {
                return Err(self.xml.diagnostic(node, format!("the id `{id}` is used twice")));
            }
        }
        self.names_are_weights = is_from_dpn_verifier(net);
        let transitions: Vec<_> = self.priorities.iter().map(|(source, _)| *source).collect();
        self.unmodelled.extend(data::read(self.xml, &all, &transitions, &mut self.draft.net)?);
        named("arc").try_for_each(|arc| self.arc(arc))?;
        self.keep_capacities();
        self.compare_priorities();
        for (position, marking) in
            named("initialmarkings").flat_map(|list| children(list, "marking")).enumerate()
        {
            if position > 0 {
                self.unmodelled(marking, "a second initial marking".to_owned());
            }
            for (place, tokens) in self.marking(marking)?.into_iter().filter(|arc| arc.1 > 0) {
                self.draft.net.places[place].initial = tokens;
            }
        }
        for marking in
            named("finalmarkings").chain(beside.iter().copied()).flat_map(|list| children(list, "marking"))
        {
            let tokens = self.marking(marking)?;
            self.draft.final_markings.push(tokens);
        }
        self.draft.final_markings.push(marked_as_final);
        let Self { draft, unmodelled, xml, .. } = self;
        Ok(Workflow { unmodelled, ..draft.finish(name, xml.span(net))? })
    }

    fn marking(&mut self, marking: Node<'a, 'a>) -> Result<Vec<Arc>, Diagnostic> {
        let tokens = |entry| match self.object(entry, "idref")? {
            Object::Place(place) => Ok((place, self.tokens(Some(entry))?.unwrap_or(1))),
            _ => Err(self.xml.diagnostic(entry, "a marking must name places")),
        };
        children(marking, "place").map(tokens).collect()
    }

    fn id(&self, node: Node<'a, 'a>) -> Result<&'a str, Diagnostic> {
        node.attribute("id").ok_or_else(|| {
            self.xml.diagnostic(node, format!("this `{}` has no `id`", node.tag_name().name()))
        })
    }

    /// PIPE writes a count after the name of its one kind of token.
    fn tokens(&self, annotation: Option<Node>) -> Result<Option<u32>, Diagnostic> {
        let Some(annotation) = annotation else { return Ok(None) };
        let text = content(annotation);
        let number = text.strip_prefix("Default,").unwrap_or(&text).trim();
        (!number.is_empty()).then(|| count(number, self.xml.span(annotation))).transpose()
    }

    fn draw(&mut self, element: ElementId, node: Node) {
        let part = |name| child(child(node, "graphics")?, name).and_then(point);
        if let Some(centre) = part("position") {
            let size = part("dimension").unwrap_or(Point { x: 30.0, y: 30.0 });
            let corner = |side: f64| Point { x: centre.x + side * size.x, y: centre.y + side * size.y };
            let drawing = Drawing { points: vec![corner(-0.5), corner(0.5)], ..Drawing::default() };
            self.draft.diagram[element].drawing = Some(drawing.into());
        }
    }

    fn place(&mut self, node: Node<'a, 'a>, final_marking: &mut Vec<Arc>) -> Result<PlaceId, Diagnostic> {
        let place =
            self.draft.place(self.id(node)?, &label(node, "name").unwrap_or_default(), self.xml.span(node));
        self.draw(self.draft.places[place], node);
        let initial = child(node, "initialMarking").or_else(|| child(node, "marking"));
        self.draft.net.places[place].initial = self.tokens(initial)?.unwrap_or(0);
        if let Some(kind) = label(node, "type").filter(|kind| !kind.eq_ignore_ascii_case("channel")) {
            self.unmodelled(node, format!("a place of type `{kind}`"));
        }
        final_marking.extend(self.tokens(child(node, "finalMarking"))?.map(|tokens| (place, tokens)));
        let capacity = self.tokens(child(node, "capacity"))?.filter(|&capacity| capacity > 0);
        self.capacities.extend(capacity.map(|capacity| (place, capacity)));
        Ok(place)
    }

    fn transition(&mut self, node: Node<'a, 'a>) -> Result<TransitionId, Diagnostic> {
        let (id, span) = (self.id(node)?, self.xml.span(node));
        let transition = self.draft.transition(id, &label(node, "name").unwrap_or_default(), span);
        self.draw(self.draft.diagram.elements.len() - 1, node);
        if let Some(kind) = label(node, "type").filter(|kind| !kind.eq_ignore_ascii_case("and")) {
            self.unmodelled(node, format!("the {kind} transition `{id}`"));
        }
        self.priorities.push((node, priority(node)));
        Ok(transition)
    }

    /// What an attribute refers to, through any reference nodes.
    fn object(&mut self, node: Node<'a, 'a>, attribute: &str) -> Result<Object<'a>, Diagnostic> {
        let (mut id, mut passed) = (node.attribute(attribute).unwrap_or_default(), Vec::new());
        // Each reference is taken out while it is followed, so a circle of them ends.
        let object = loop {
            match self.ids.remove(id) {
                Some(Object::Reference(next)) => passed.push(std::mem::replace(&mut id, next)),
                Some(object) => break object,
                None => {
                    return Err(self.xml.diagnostic(
                        node,
                        format!("the {attribute} `{id}` is no place or transition of this net"),
                    ));
                }
            }
        };
        self.ids.extend(passed.into_iter().chain([id]).map(|id| (id, object)));
        Ok(object)
    }

    fn arc(&mut self, node: Node<'a, 'a>) -> Result<(), Diagnostic> {
        let (place, transition, plain) = match (self.object(node, "source")?, self.object(node, "target")?) {
            (Object::Refined, _) | (_, Object::Refined) => return Ok(()),
            (Object::Place(place), Object::Transition(transition)) => (place, transition, ArcKind::Takes),
            (Object::Transition(transition), Object::Place(place)) => (place, transition, ArcKind::Puts),
            _ => return Err(self.xml.diagnostic(node, "an arc must join a place and a transition")),
        };
        let span = self.xml.span(node);
        let written = label(node, "arctype")
            .or_else(|| label(node, "type"))
            .or_else(|| node.attribute("type").map(str::to_owned));
        let kinds = match written.unwrap_or_default().to_ascii_lowercase().as_str() {
            "" | "normal" => &[plain][..],
            "inhibitor" => &[ArcKind::Inhibits],
            "reset" => &[ArcKind::Resets],
            "read" | "test" => &[ArcKind::Reads],
            "biflow" => &[ArcKind::Takes, ArcKind::Puts],
            other => {
                self.unmodelled(node, format!("an arc of type `{other}`"));
                &[plain]
            }
        };
        let as_attribute = node.attribute("weight").map(|weight| count(weight.trim(), span)).transpose()?;
        let is_count =
            |name: &Node| self.names_are_weights && content(*name).bytes().all(|byte| byte.is_ascii_digit());
        let written =
            child(node, "inscription").or(child(node, "weight")).or(child(node, "name").filter(is_count));
        let weight = self.tokens(written)?.or(as_attribute).unwrap_or(1);
        for &kind in kinds {
            // PIPE gives an inhibitor arc the weight 0.
            let weight = if kind == ArcKind::Inhibits { weight.max(1) } else { weight };
            let element = self.draft.arc(kind, (place, weight), transition, span);
            self.draft.diagram[element].id = node.attribute("id").unwrap_or_default().to_owned();
        }
        Ok(())
    }

    /// Priorities are left out. That is exact for a choice among transitions of one priority, but of two
    /// that compete for a token with different priorities, one may never get it.
    fn compare_priorities(&mut self) {
        let mut first_takers = AHashMap::new();
        let mut steps = self.draft.net.transitions.iter().zip(&self.priorities);
        let outranked = steps.find(|(step, (_, priority))| {
            step.consume.iter().any(|arc| *first_takers.entry(arc.0).or_insert(priority) != priority)
        });
        if let Some((_, &(node, _))) = outranked {
            self.unmodelled(node, "a choice between transitions of different priorities".to_owned());
        }
    }

    /// A transition waits while it would overfill a place.
    fn keep_capacities(&mut self) {
        let capacities: AHashMap<_, _> = self.capacities.iter().copied().collect();
        for transition in &mut self.draft.net.transitions {
            let mut gains = IndexMap::<_, i64>::new();
            for &(place, weight) in transition.produce.iter().filter(|arc| capacities.contains_key(&arc.0)) {
                *gains.entry(place).or_default() += i64::from(weight);
            }
            for &(place, weight) in &transition.consume {
                gains.entry(place).and_modify(|gain| *gain -= i64::from(weight));
            }
            for (place, gain) in gains {
                let (capacity, gain) = (capacities[&place], u32::try_from(gain.max(0)).unwrap_or(u32::MAX));
                transition.guard = std::mem::take(&mut transition.guard)
                    .and(!Condition::AtLeast(place, (capacity + 1).saturating_sub(gain)));
            }
        }
    }
}
