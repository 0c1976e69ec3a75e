//! The values that conditions test and that copies write, as expressions over the paths of variables.

use bauml_lang::workflow::{Expression, VariableId};
use roxmltree::Node;

use super::{Reader, expression, named};
use crate::import::bpel::process::Assignment;
use crate::import::conditions::Language;
use crate::import::xml::{self, child};

const WHOLE_TYPES: &str =
    "int integer long short byte unsignedInt unsignedLong unsignedShort nonNegativeInteger positiveInteger";

/// A literal has no type of its own, so it is taken for what it looks like.
fn literal(text: &str) -> Expression {
    match Language::XPath.try_parse(text) {
        Some(plain @ (Expression::Number(_) | Expression::Boolean(_))) => plain,
        _ => Expression::Text(text.to_owned()),
    }
}

impl<'a> Reader<'_, 'a> {
    pub(super) fn declare_path(&mut self, source: Node, name: &'a str, variable: VariableId) {
        let earlier = self.variables.namesakes.entry(name).or_default();
        *earlier += 1;
        let path = if *earlier == 1 { name.to_owned() } else { format!("{name}#{earlier}") };
        if xml::attribute(source, "type")
            .is_some_and(|name| crate::import::vocabulary::lists(WHOLE_TYPES, xml::local(name)))
        {
            self.process.whole.push(path.clone());
        }
        self.process.paths.insert(variable, path);
    }

    /// A path as the process calls it. `None` if it starts at no declared variable.
    fn path(&self, written: &str) -> Option<String> {
        let (name, rest) = written.split_at(written.find(['.', '/']).unwrap_or(written.len()));
        Some(format!("{}{rest}", self.process.paths.get(&self.lookup(name)?)?))
    }

    /// `None` for an empty expression, as an abstract process has them.
    pub(super) fn xpath(&self, text: &str) -> Option<Expression> {
        let mut expression = Language::XPath.parse(Some(text).filter(|text| !text.trim().is_empty())?);
        expression.replace_variables(&mut |written| {
            self.path(written).map_or(Expression::Opaque(written.to_owned()), Expression::Variable)
        });
        Some(expression)
    }

    /// What a `from` or a `to` stands for, unless it has a property or a query.
    fn side(&self, node: Node<'a, 'a>) -> Option<Expression> {
        if named(node, "property").is_some() || expression(node, "query").is_some() {
            return None;
        } else if let Some(variable) = named(node, "variable") {
            let part = named(node, "part").map_or(String::new(), |part| format!(".{part}"));
            return self.path(&format!("{variable}{part}")).map(Expression::Variable);
        }
        match child(node, "literal") {
            Some(value) => {
                (!value.children().any(|part| part.is_element())).then(|| literal(xml::text(value).trim()))
            }
            None => self.xpath(&expression(node, "expression").unwrap_or_else(|| self.own_expression(node))),
        }
    }

    /// `written` is the variable or the part that the copy writes into.
    pub(super) fn assignment(
        &self,
        from: Option<Node<'a, 'a>>,
        to: Node<'a, 'a>,
        written: VariableId,
    ) -> Assignment {
        let whole = self.process.variables[written].part_of.unwrap_or(written);
        let holder = self.process.paths.get(&whole).cloned().unwrap_or_default();
        let Some(Expression::Variable(target)) = self.side(to) else {
            return Assignment { holder, exact: None };
        };
        let holder = target.split('/').next().unwrap_or_default().to_owned();
        Assignment { holder, exact: from.and_then(|from| self.side(from)).map(|source| (target, source)) }
    }

    pub(super) fn first_value(&self, from: Node<'a, 'a>, variable: VariableId) -> Assignment {
        let holder = self.process.paths.get(&variable).cloned().unwrap_or_default();
        Assignment { exact: self.side(from).map(|source| (holder.clone(), source)), holder }
    }
}
