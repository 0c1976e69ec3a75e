//! What a node says of variables, in the words of the standard and of each engine.

use bauml_lang::workflow::Expression;
use roxmltree::Node as XmlNode;

use super::document::Document;
use super::vocabulary::{engine_attribute, extension};
use crate::import::conditions::{Language, marked};
use crate::import::xml::{self, child, children, tag};

pub struct Assignment {
    /// A variable or path.
    pub target: String,
    pub source: Expression,
    pub language: Language,
}

#[derive(Default)]
pub struct Mappings {
    /// They create local variables.
    pub inputs: Vec<Assignment>,
    /// The local variables that start with any value, such as the item of a multi-instance activity.
    pub unset: Vec<String>,
    pub script: Option<Assignment>,
    /// The variables that its outputs read, copied so that a result of its work can take their place.
    pub results: Vec<Assignment>,
    pub outputs: Vec<Assignment>,
    /// The lists in which it collects the results of its rounds.
    pub collections: Vec<Assignment>,
    /// The targets of its data output associations.
    pub associated: Vec<String>,
    /// Camunda 8 keeps the results of a node with outputs local, and lets no work reach a variable that a local one hides.
    pub is_zeebe: bool,
    /// Whether one of Camunda 7's inputs, or one of its outputs, runs code that can set variables.
    pub runs_code: [bool; 2],
}

fn assignment(target: &str, source: Expression, language: Language) -> Assignment {
    Assignment { target: target.trim().to_owned(), source, language }
}

/// Camunda 8's source is FEEL after `=`, and otherwise a plain text.
fn zeebe_assignment(holder: XmlNode, target: &str, source: &str) -> Option<Assignment> {
    let text = xml::attribute(holder, source)?;
    let source = marked(text).map_or_else(|| Expression::Text(text.to_owned()), |(expression, _)| expression);
    Some(assignment(xml::attribute(holder, target)?, source, Language::Feel))
}

/// A text of Camunda 7 or its relatives, which may be an expression or have some in it.
pub fn template(text: &str) -> Expression {
    match text.trim() {
        "" => Expression::Null,
        text if !text.contains("${") && !text.contains("#{") => Expression::Text(text.to_owned()),
        text => match marked(text) {
            Some((expression, Language::Juel)) => expression,
            _ => Expression::Opaque(text.to_owned()),
        },
    }
}

/// A list or a map. Like a count, it is opaque but never null.
fn collection(name: &str) -> Expression {
    Expression::Count(format!("{name}[]"))
}

/// Camunda 7's `inputParameter` or `outputParameter`.
pub fn parameter(parameter: XmlNode) -> Option<Assignment> {
    let name = xml::attribute(parameter, "name")?;
    let source = match parameter.children().find(XmlNode::is_element).map(tag) {
        Some("list" | "map") => collection(name),
        Some(_) => Expression::Opaque(name.to_owned()),
        None => template(&xml::text(parameter)),
    };
    Some(assignment(name, source, Language::Juel))
}

fn script(node: XmlNode) -> Option<Assignment> {
    if let Some(script) = extension(node, "script") {
        return zeebe_assignment(script, "resultVariable", "expression");
    }
    let language = xml::attribute(node, "scriptFormat").and_then(Language::named);
    let feel = language.filter(|&language| language == Language::Feel)?;
    let source = feel.parse(&xml::text(child(node, "script")?));
    Some(assignment(engine_attribute(node, "resultVariable")?, source, feel))
}

/// The names by which a condition may mean a data object, or a reference to one.
fn names_of<'a>(document: &Document<'a>, item: XmlNode<'a, 'a>) -> impl Iterator<Item = String> {
    let items = document.referent(item, "dataObjectRef").into_iter().chain([item]);
    items.filter_map(|item| xml::attribute(item, "name").or(xml::attribute(item, "id"))).map(str::to_owned)
}

impl Mappings {
    pub fn of<'a>(document: &Document<'a>, node: XmlNode<'a, 'a>) -> Self {
        let listed =
            |list, item| extension(node, list).into_iter().flat_map(move |list| children(list, item));
        let both = |zeebe, classic| {
            let mapped =
                listed("ioMapping", zeebe).filter_map(|one| zeebe_assignment(one, "target", "source"));
            mapped.chain(listed("inputOutput", classic).filter_map(parameter)).collect()
        };
        let is_code = |part: XmlNode| {
            tag(part) == "script" || part.text().is_some_and(|text| text.contains("setVariable"))
        };
        let data = children(node, "dataObject").chain(children(node, "property"));
        let mut found = Self {
            inputs: both("input", "inputParameter"),
            unset: data.filter_map(|item| xml::attribute(item, "name")).map(str::to_owned).collect(),
            script: script(node),
            outputs: both("output", "outputParameter"),
            is_zeebe: ["ioMapping", "taskDefinition", "script"]
                .iter()
                .any(|name| extension(node, name).is_some()),
            runs_code: ["inputParameter", "outputParameter"]
                .map(|item| listed("inputOutput", item).any(|one| one.descendants().any(is_code))),
            ..Self::default()
        };
        for association in children(node, "dataOutputAssociation") {
            for target in document.referents(association, "targetRef") {
                found.associated.extend(names_of(document, target));
            }
            for to in children(association, "assignment").filter_map(|copy| child(copy, "to")) {
                match template(&xml::text(to)) {
                    Expression::Variable(name) | Expression::Text(name) => found.associated.push(name),
                    _ => {}
                }
            }
        }
        found.collect(
            extension(node, "adHoc").and_then(|settings| xml::attribute(settings, "outputCollection")),
        );
        if let Some(marker) = child(node, "multiInstanceLoopCharacteristics") {
            found.multi_instance(document, marker);
        }
        found
    }

    fn collect(&mut self, name: Option<&str>) {
        self.collections.extend(name.map(|name| assignment(name, collection(name), Language::Feel)));
    }

    fn multi_instance<'a>(&mut self, document: &Document<'a>, marker: XmlNode<'a, 'a>) {
        let settings = extension(marker, "loopCharacteristics");
        let zeebe = |name| settings.and_then(|settings| xml::attribute(settings, name));
        self.is_zeebe |= settings.is_some();
        let items = ["inputDataItem", "outputDataItem"]
            .map(|name| child(marker, name).and_then(|item| xml::attribute(item, "name")));
        let engine = ["elementVariable", "elementIndexVariable"].map(|name| engine_attribute(marker, name));
        let counters = ["loopCounter", "nrOfInstances", "nrOfActiveInstances", "nrOfCompletedInstances"];
        let names = items.into_iter().chain(engine).chain([zeebe("inputElement")]).flatten().chain(counters);
        self.unset.extend(names.map(|name| name.trim().to_owned()));
        if let Some((Expression::Variable(path), _)) = zeebe("outputElement").and_then(marked) {
            self.unset.push(path);
        }

        self.collect(zeebe("outputCollection"));
        for part in marker.descendants().filter(|&part| tag(part) == "variableAggregation") {
            self.collect(xml::attribute(part, "target"));
        }
        // Activiti names the variable itself, where the standard refers to an element.
        self.collect(child(marker, "loopDataOutputRef").map(xml::text).as_deref());
        for list in document.referents(marker, "loopDataOutputRef") {
            self.collect(xml::attribute(list, "name"));
        }
    }

    pub fn assignments(&mut self) -> impl Iterator<Item = &mut Assignment> {
        let lists = [&mut self.inputs, &mut self.results, &mut self.outputs, &mut self.collections];
        lists.into_iter().flatten().chain(&mut self.script)
    }
}
