//! Place/transition nets in PNML, as ProM, pm4py, WoPeD, jBPT, Yasper and PIPE save them.

use ahash::{AHashMap, AHashSet};
use bauml_lang::source::Diagnostic;
use bauml_lang::workflow::{
    Affects, Arc, Condition, ElementId, Note, PlaceId, Point, TransitionId, Unmodelled, Workflow,
    unique_labels,
};
use indexmap::IndexMap;
use roxmltree::Node;

use super::{ArcKind, Draft, count};
use crate::import::Workflows;
use crate::import::xml::{Xml, child, children, text, tidy};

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
    let workflows = nets
        .into_iter()
        .zip(labels)
        .map(|(net, name)| Reader::new(xml).workflow(net, &beside[&net.parent()], name));
    Ok(Workflows { workflows: workflows.collect::<Result<_, _>>()?, warnings: Vec::new() })
}

/// The text of an annotation. PIPE and older files have `value` for `text`.
fn label(node: Node, name: &'static str) -> Option<String> {
    child(node, name).map(content).filter(|text| !text.is_empty())
}

fn content(annotation: Node) -> String {
    let holder = child(annotation, "text").or_else(|| child(annotation, "value")).unwrap_or(annotation);
    tidy(&annotation.attribute("value").map_or_else(|| text(holder), str::to_owned))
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
    notes: Vec<Note>,
    unmodelled: Vec<Unmodelled>,
}

impl<'a> Reader<'a> {
    fn new(xml: &'a Xml<'a>) -> Self {
        let (draft, ids, capacities, notes, unmodelled) = Default::default();
        Self { xml, draft, ids, capacities, notes, unmodelled }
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
        let is_subprocess =
            |page: &Node| children(*page, "net").any(|inner| child(inner, "transition").is_some());
        let refined: AHashSet<_> =
            named("page").filter(is_subprocess).filter_map(|page| page.attribute("id")).collect();
        let mut own_final_marking = Vec::new();
        for node in all.iter().copied() {
            let object = match node.tag_name().name() {
                // A subprocess repeats the places at its border.
                "place"
                    if node.ancestors().find(|up| up.tag_name().name() == "net") != Some(net)
                        && self.ids.contains_key(self.id(node)?) =>
                {
                    continue;
                }
                "place" => Object::Place(self.place(node, &mut own_final_marking)?),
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
        named("arc").try_for_each(|arc| self.arc(arc))?;
        self.keep_capacities();
        let beside = beside.iter().copied();
        for marking in named("finalmarkings").chain(beside).flat_map(|markings| children(markings, "marking"))
        {
            let tokens = children(marking, "place").map(|entry| match self.object(entry, "idref")? {
                Object::Place(place) => Ok((place, self.tokens(Some(entry))?.unwrap_or(1))),
                _ => Err(self.xml.diagnostic(entry, "a final marking must name places")),
            });
            let tokens = tokens.collect::<Result<_, _>>()?;
            self.draft.final_markings.push(tokens);
        }
        self.draft.final_markings.push(own_final_marking);
        let Self { draft, notes, unmodelled, xml, .. } = self;
        Ok(Workflow { notes, unmodelled, ..draft.finish(name, xml.span(net))? })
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
            self.draft.diagram[element].layout = vec![corner(-0.5), corner(0.5)];
        }
    }

    fn place(&mut self, node: Node<'a, 'a>, final_marking: &mut Vec<Arc>) -> Result<PlaceId, Diagnostic> {
        let place =
            self.draft.place(self.id(node)?, &label(node, "name").unwrap_or_default(), self.xml.span(node));
        self.draw(self.draft.places[place], node);
        self.draft.net.places[place].initial = self.tokens(child(node, "initialMarking"))?.unwrap_or(0);
        final_marking.extend(self.tokens(child(node, "finalMarking"))?.map(|tokens| (place, tokens)));
        let capacity = self.tokens(child(node, "capacity"))?.filter(|&capacity| capacity > 0);
        self.capacities.extend(capacity.map(|capacity| (place, capacity)));
        Ok(place)
    }

    fn transition(&mut self, node: Node<'a, 'a>) -> Result<TransitionId, Diagnostic> {
        let (id, span) = (self.id(node)?, self.xml.span(node));
        let transition = self.draft.transition(id, &label(node, "name").unwrap_or_default(), span);
        self.draw(self.draft.diagram.elements.len() - 1, node);
        if node.attribute("guard").is_some_and(|guard| !matches!(guard.trim(), "" | "true"))
            && self.notes.is_empty()
        {
            self.notes.push(Note { span, message: "guards on data are read as free choices".into() });
        }
        if label(node, "type").is_some_and(|kind| kind.eq_ignore_ascii_case("xor")) {
            self.unmodelled.push(Unmodelled {
                span,
                what: format!("the XOR transition `{id}`"),
                affects: Affects::Everything,
            });
        }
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
                self.unmodelled.push(Unmodelled {
                    span,
                    what: format!("an arc of type `{other}`"),
                    affects: Affects::Everything,
                });
                &[plain]
            }
        };
        let weight = self.tokens(child(node, "inscription"))?.unwrap_or(1);
        for &kind in kinds {
            // PIPE gives an inhibitor arc the weight 0.
            let weight = if kind == ArcKind::Inhibits { weight.max(1) } else { weight };
            let element = self.draft.arc(kind, (place, weight), transition, span);
            self.draft.diagram[element].id = node.attribute("id").unwrap_or_default().to_owned();
        }
        Ok(())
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
