//! Variables: which declaration a name means, and what expressions and copies read and write.

use ahash::AHashMap;
use bauml_lang::workflow::{Access, Affects, Variable, VariableId};
use roxmltree::Node;

use super::values::is_xpath;
use super::vocabulary::may_be_activity;
use super::{Reader, expression, named};
use crate::import::bpel::parts;
use crate::import::bpel::process::{Copy, DataType, Guard, Undeclared};
use crate::import::bpel::xpath;
use crate::import::xml::{self, child, children, flag, tag};

#[derive(Default)]
pub struct Variables<'a> {
    /// The declarations of each enclosing scope or handler.
    frames: Vec<AHashMap<&'a str, VariableId>>,
    /// Each variable's declaration.
    sources: Vec<Node<'a, 'a>>,
    pub parts: parts::Named,
    /// How many variables have had each name.
    pub namesakes: AHashMap<&'a str, usize>,
}

/// The type that a variable, event handler or `catch` declares.
pub fn data_type(node: Node) -> Option<DataType> {
    let given = |one, other| {
        xml::attribute(node, one).or(xml::attribute(node, other)).map(|name| xml::local(name).to_owned())
    };
    let message = given("messageType", "faultMessageType").map(DataType::Message);
    message.or_else(|| given("element", "faultElement").map(DataType::Element))
}

impl<'a> Reader<'_, 'a> {
    /// Reads something that may declare variables of its own.
    pub(super) fn with_frame<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        self.variables.frames.push(AHashMap::new());
        let result = read(self);
        self.variables.frames.pop();
        result
    }

    pub(super) fn new_variable(&mut self, source: Node<'a, 'a>, name: &str, hidden: bool) -> VariableId {
        self.process.variables.push(Variable::new(name, self.xml.span(source), hidden));
        self.variables.sources.push(source);
        self.process.variables.len() - 1
    }

    pub(super) fn declare(&mut self, source: Node<'a, 'a>, attribute: &str) -> Option<VariableId> {
        let name = named(source, attribute)?;
        let variable = self.new_variable(source, name, self.is_second_instance);
        self.declare_path(source, name, variable);
        if self.variables.frames.last_mut()?.insert(name, variable).is_some() {
            self.refuse(
                source,
                format!("the variable `{name}` is declared twice in one scope (rule SA00023)"),
            );
        }
        Some(variable)
    }

    /// Variables of different scopes that share a name go by their kind and line.
    pub(super) fn name_variables(&mut self) {
        let ids: Vec<_> = self.variables.sources.iter().map(|&source| self.xml.id(source)).collect();
        crate::import::name_variables(&mut self.process.variables, ids.iter());
    }

    pub(super) fn lookup(&self, name: &str) -> Option<VariableId> {
        self.variables.frames.iter().rev().find_map(|frame| frame.get(name)).copied()
    }

    pub(super) fn type_of(&self, variable: VariableId) -> DataType {
        data_type(self.variables.sources[variable]).unwrap_or(DataType::Unknown)
    }

    pub(super) fn require(&mut self, node: Node, name: &str) -> Option<VariableId> {
        let variable = self.lookup(name);
        if variable.is_none() {
            self.refuse(node, format!("the variable `{name}` is not declared"));
        }
        variable
    }

    /// The variable that an attribute names.
    pub(super) fn variable(&mut self, node: Node<'a, 'a>, attribute: &str) -> Option<VariableId> {
        self.require(node, named(node, attribute)?)
    }

    /// The hidden variable for a part of a message. With no part, or no message, it is the variable itself.
    fn part(&mut self, variable: VariableId, part: Option<&str>) -> VariableId {
        let Some(part) = part.filter(|_| matches!(self.type_of(variable), DataType::Message(_))) else {
            return variable;
        };
        let key = (variable, part.to_owned());
        self.variables.parts.get(&key).copied().unwrap_or_else(|| {
            let id = self.new_variable(self.variables.sources[variable], "", true);
            self.process.variables[id].part_of = Some(variable);
            self.variables.parts.insert(key, id);
            id
        })
    }

    /// The variable, or the part of one, that the attributes of a `from` or `to` name.
    fn operand(&mut self, node: Node<'a, 'a>) -> Option<VariableId> {
        let variable = self.variable(node, "variable")?;
        Some(self.part(variable, named(node, "part")))
    }

    /// The variables of a message: the one in `attribute`, and those of its `toParts` or `fromParts`.
    pub(super) fn message(&mut self, node: Node<'a, 'a>, attribute: &str, is_sent: bool) -> Vec<Access> {
        let (list, part, name) = if is_sent {
            ("toParts", "toPart", "fromVariable")
        } else {
            ("fromParts", "fromPart", "toVariable")
        };
        let parts =
            children(node, list).chain([node]).flat_map(|list| children(list, part)).map(|part| (part, name));
        let variables =
            [(node, attribute)].into_iter().chain(parts).filter_map(|(node, name)| self.variable(node, name));
        variables.map(if is_sent { Access::Read } else { Access::Write }).collect()
    }

    /// The declared variables in an expression. Others may be bound by XPath or by the engine.
    fn mentioned(&mut self, node: Node, expression: &str) -> Vec<VariableId> {
        let mut found = Vec::new();
        for (word, part) in xpath::variables(expression) {
            let (name, part) = match word.split_once('.').filter(|_| self.lookup(word).is_none()) {
                Some((name, part)) => (name, Some(part)),
                None => (word, part),
            };
            match self.lookup(name) {
                Some(variable) => found.push(self.part(variable, part)),
                None if name.contains(':') => {}
                None => self.warn(node, format!("`{name}` in this expression is not a declared variable")),
            }
        }
        found
    }

    /// What the expressions of these names read.
    pub(super) fn reads(&mut self, node: Node, names: &[&'static str]) -> Vec<Access> {
        let texts = names.iter().filter_map(|name| expression(node, name));
        texts.flat_map(|text| self.mentioned(node, &text)).map(Access::Read).collect()
    }

    pub(super) fn guard(&mut self, node: Node, name: &'static str) -> Guard {
        let value = expression(node, name).and_then(|text| xpath::constant(&text));
        let condition = self.value(node, name).filter(|_| value.is_none());
        Guard { value, condition, reads: self.reads(node, &[name]) }
    }

    /// The expression that is the text of a `from` or `to`. In 1.1, such text is a literal.
    pub(super) fn own_expression(&self, node: Node) -> String {
        Some(xml::text(node))
            .filter(|text| !self.process.is_legacy || text.trim_start().starts_with('$'))
            .unwrap_or_default()
    }

    /// Whether a `from` or `to` looks for a node that its variable may not have.
    fn selects(&self, node: Node) -> bool {
        let expression_given = expression(node, "expression").unwrap_or_else(|| self.own_expression(node));
        named(node, "property").is_some()
            || expression(node, "query").is_some()
            || xpath::may_select_nothing(&expression_given)
    }

    pub(super) fn may_fail_to_select(&self, assign: Node) -> bool {
        children(assign, "copy").any(|copy| {
            let from = child(copy, "from").filter(|_| flag(copy, "ignoreMissingFromData") != Some(true));
            from.into_iter().chain(child(copy, "to")).any(|side| self.selects(side))
        })
    }

    /// What a `from` reads.
    pub(super) fn source_reads(&mut self, from: Node<'a, 'a>) -> Vec<Access> {
        let mut variables = Vec::from_iter(self.operand(from));
        variables.extend(self.mentioned(from, &self.own_expression(from)));
        variables.into_iter().map(Access::Read).chain(self.reads(from, &["expression", "query"])).collect()
    }

    pub(super) fn copies(&mut self, assign: Node<'a, 'a>) -> Vec<Copy> {
        let is_extension = |part: &Node| may_be_activity(*part) || tag(*part) == "extensionAssignOperation";
        let mut copies = Vec::new();
        for part in assign.children() {
            if tag(part) == "copy" {
                copies.push(self.copy(part));
            } else if is_extension(&part) && self.extension(part, "assign operation", Affects::Data) {
                copies.push(Copy { undeclared: self.written_by_operation(part), ..Copy::default() });
            }
        }
        copies
    }

    fn copy(&mut self, node: Node<'a, 'a>) -> Copy {
        let from = child(node, "from");
        let mut copy = Copy {
            accesses: from.map(|from| self.source_reads(from)).unwrap_or_default(),
            ..Copy::default()
        };
        if flag(node, "ignoreUninitializedFromVariable") == Some(true) {
            copy.needs = copy.accesses.iter().map(|read| read.variable()).collect();
        }
        copy.may_miss =
            flag(node, "ignoreMissingFromData") == Some(true) && from.is_some_and(|from| self.selects(from));
        let Some(to) = child(node, "to") else { return copy };
        // In `$list/item[$i]`, the first variable is written and the others are read.
        let text = xml::attribute(to, "expression").map_or_else(|| xml::text(to), str::to_owned);
        let mut variables = self.operand(to).into_iter().chain(self.mentioned(to, &text));
        let written = variables.next();
        copy.accesses.extend(variables.map(Access::Read).chain(self.reads(to, &["query"])));
        copy.accesses.extend(written.map(Access::Write));
        copy.assignment = self.assignment(from, to);
        if written.is_none() && !is_xpath(to) && !xml::text(to).trim().is_empty() {
            copy.undeclared = Undeclared::Anything;
        }
        let is_message = |variable: VariableId| {
            self.process.variables[variable].part_of.is_none()
                && matches!(self.type_of(variable), DataType::Message(_))
        };
        if let [Access::Read(source), Access::Write(target)] = copy.accesses[..]
            && is_message(source)
            && is_message(target)
            && !from.into_iter().chain([to]).any(|side| self.selects(side))
        {
            copy.message = Some((source, target));
        }
        copy
    }
}
