//! The values that conditions test and that copies write, as expressions over the paths of variables.

use bauml_lang::workflow::{Expression, VariableId};
use roxmltree::Node;

use super::vocabulary::marks_variables;
use super::{Reader, expression, named};
use crate::import::bpel::process::{Assignment, Type, Undeclared};
use crate::import::bpel::{paths, xpath};
use crate::import::conditions::Language;
use crate::import::vocabulary::lists;
use crate::import::xml::{self, child, tag};

const WHOLE_TYPES: &str = "int integer long short byte unsignedInt unsignedLong unsignedShort unsignedByte \
    nonNegativeInteger positiveInteger nonPositiveInteger negativeInteger";
const FRACTION_TYPES: &str = "float double decimal";
const TEXT_TYPES: &str = "string normalizedString token anyURI QName NCName date dateTime time duration";

/// Whether a file has both `$name/child` and paths from the root, as in `getVariableData` and in queries.
pub fn mixes_paths(root: Node) -> bool {
    let text = root.document().input_text();
    let is_absolute =
        |node| expression(node, "query").is_some_and(|query| query.trim_start().starts_with('/'));
    let is_relative = |node| expression(node, "query").is_some() && !is_absolute(node);
    (text.contains('$') || root.descendants().any(is_relative))
        && (text.contains("getVariableData") || root.descendants().any(is_absolute))
}

/// Whether an element's expression is in a language that marks its variables as XPath does.
pub fn is_xpath(node: Node) -> bool {
    node.ancestors()
        .find_map(|around| xml::attribute(around, "expressionLanguage"))
        .is_none_or(marks_variables)
}

impl<'a> Reader<'_, 'a> {
    /// A path that no other variable has.
    pub(super) fn new_path(&mut self, name: &'a str) -> String {
        let earlier = self.variables.namesakes.entry(name).or_default();
        *earlier += 1;
        if *earlier == 1 { name.to_owned() } else { format!("{name}#{earlier}") }
    }

    pub(super) fn declare_whole(&mut self, path: &str) {
        self.process.whole.push(path.to_owned());
        self.process.types.insert(path.to_owned(), Type::Number);
    }

    pub(super) fn declare_path(&mut self, source: Node, name: &'a str, variable: VariableId) {
        let path = self.new_path(name);
        let written = xml::attribute(source, "type").map(xml::local).unwrap_or_default();
        let declared = match written {
            "boolean" => Some(Type::Boolean),
            _ if lists(FRACTION_TYPES, written) => Some(Type::Number),
            _ if lists(TEXT_TYPES, written) => Some(Type::Text),
            _ => named(source, "element").or(named(source, "faultElement")).map(|_| Type::Node),
        };
        self.process.types.extend(declared.map(|declared| (path.clone(), declared)));
        if lists(WHOLE_TYPES, written) || tag(source) == "forEach" {
            self.declare_whole(&path);
        }
        self.process.paths.insert(variable, path);
    }

    /// A path as the process calls it. `None` if it starts at no declared variable.
    fn path(&self, written: &str) -> Option<String> {
        let (name, rest) = written.split_at(written.find(['.', '/']).unwrap_or(written.len()));
        Some(format!("{}{rest}", self.process.paths.get(&self.lookup(name)?)?))
    }

    /// `None` for an empty expression, as an abstract process has them, or if `holder` names another language.
    fn xpath(&self, holder: Node, text: &str) -> Option<Expression> {
        let text = Some(text).filter(|text| !text.trim().is_empty() && is_xpath(holder))?;
        let mut expression = Language::XPath.parse(text);
        expression.replace_variables(&mut |written| {
            self.path(written).map_or(Expression::Opaque(written.to_owned()), Expression::Variable)
        });
        self.resolve_counts(&mut expression);
        Some(expression)
    }

    /// Names each count of a path by the variable that it means here.
    fn resolve_counts(&self, expression: &mut Expression) {
        let resolved = paths::counted(expression).and_then(|written| self.path(written));
        match (expression, resolved) {
            (Expression::Count(text), Some(path)) => {
                *text = format!("{}({path})", text.split('(').next().unwrap_or_default())
            }
            (expression, _) => expression.parts_mut().iter_mut().for_each(|part| self.resolve_counts(part)),
        }
    }

    /// The expression in an attribute or a child of this name.
    pub(super) fn value(&self, node: Node, name: &'static str) -> Option<Expression> {
        self.xpath(child(node, name).unwrap_or(node), &expression(node, name)?)
    }

    /// The variable or the part that the attributes of a `from` or a `to` name.
    fn named_path(&self, node: Node<'a, 'a>) -> Option<String> {
        let part = named(node, "part").map_or(String::new(), |part| format!(".{part}"));
        self.path(&format!("{}{part}", named(node, "variable")?))
    }

    /// What a `from` or a `to` stands for, unless it has a property, or a query that is no plain path.
    fn side(&self, node: Node<'a, 'a>) -> Option<Expression> {
        if named(node, "property").is_some() {
            return None;
        } else if let Some(query) = expression(node, "query") {
            let steps = query.trim().strip_prefix('/').unwrap_or(query.trim());
            let holder = self.named_path(node).filter(|_| steps.split('/').all(paths::is_plain))?;
            return Some(Expression::Variable(format!("{holder}/{steps}")));
        } else if named(node, "variable").is_some() {
            return self.named_path(node).map(Expression::Variable);
        }
        match child(node, "literal") {
            Some(value) => (!value.children().any(|part| part.is_element()))
                .then(|| Expression::Text(xml::text(value).trim().to_owned())),
            None => self.value(node, "expression").or_else(|| self.xpath(node, &self.own_expression(node))),
        }
    }

    /// The variable or the part that a `to` writes into.
    fn holder(&self, to: Node<'a, 'a>) -> Option<String> {
        let text = expression(to, "expression").unwrap_or_else(|| xml::text(to));
        let mentioned = |(name, part): (&str, Option<&str>)| {
            self.path(&part.map_or(name.to_owned(), |part| format!("{name}.{part}")))
        };
        self.named_path(to).or_else(|| xpath::variables(&text).into_iter().find_map(mentioned))
    }

    pub(super) fn assignment(&self, from: Option<Node<'a, 'a>>, to: Node<'a, 'a>) -> Option<Assignment> {
        let Some(Expression::Variable(target)) = self.side(to) else {
            return Some(Assignment { target: self.holder(to)?, source: None });
        };
        Some(Assignment { target, source: from.and_then(|from| self.side(from)) })
    }

    pub(super) fn first_value(&self, from: Node<'a, 'a>, variable: VariableId) -> Assignment {
        Assignment {
            target: self.process.paths.get(&variable).cloned().unwrap_or_default(),
            source: self.side(from),
        }
    }

    /// What an extension's assign operation may write. Those of engines name it as a copy does.
    pub(super) fn written_by_operation(&self, operation: Node<'a, 'a>) -> Undeclared {
        let targets = operation.descendants().filter(|part| matches!(tag(*part), "to" | "target"));
        let holders: Option<Vec<_>> =
            targets.map(|to| Some(paths::holder(&self.holder(to)?).to_owned())).collect();
        holders.filter(|holders| !holders.is_empty()).map_or(Undeclared::Anything, Undeclared::Paths)
    }

    /// What an engine's elements inside an activity or an event may take from its message.
    pub(super) fn written_by_extensions(&self, node: Node<'a, 'a>) -> Undeclared {
        let parts =
            node.children().filter(|&part| self.may_receive_data(part)).flat_map(|part| part.descendants());
        let values = parts.flat_map(|part| part.attributes().map(|given| (given.name(), given.value())));
        let variables = values.filter(|(name, _)| name.to_ascii_lowercase().ends_with("variable"));
        Undeclared::Paths(variables.filter_map(|(_, variable)| self.path(variable.trim())).collect())
    }
}
