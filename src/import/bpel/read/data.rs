//! Variables: which declaration a name means, and what expressions and copies read and write.

use ahash::AHashMap;
use bauml_lang::workflow::{Access, Affects, Variable, VariableId};
use roxmltree::Node;

use super::{Reader, expression, named};
use crate::import::bpel::process::{DataType, Guard};
use crate::import::bpel::xpath;
use crate::import::xml::{self, child, children, flag, tag};

#[derive(Default)]
pub struct Variables<'a> {
    /// The declarations of each enclosing scope or handler.
    frames: Vec<AHashMap<&'a str, VariableId>>,
    /// Each variable's declaration.
    sources: Vec<Node<'a, 'a>>,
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
        let variable = self.new_variable(source, name, false);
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
        for word in xpath::variables(expression) {
            let name = word.split('.').next().unwrap_or(word);
            match self.lookup(word).or_else(|| self.lookup(name)) {
                Some(variable) => found.push(variable),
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
        Guard { value, reads: self.reads(node, &[name]) }
    }

    /// What a `from` reads. In 1.1, its own text is a literal.
    pub(super) fn source_reads(&mut self, from: Node<'a, 'a>) -> Vec<Access> {
        let mut variables = Vec::from_iter(self.variable(from, "variable"));
        if !self.process.is_legacy || xml::text(from).trim_start().starts_with('$') {
            variables.extend(self.mentioned(from, &xml::text(from)));
        }
        variables.into_iter().map(Access::Read).chain(self.reads(from, &["expression", "query"])).collect()
    }

    /// The accesses of an `assign`, copy by copy.
    pub(super) fn copies(&mut self, assign: Node<'a, 'a>) -> Vec<Access> {
        let mut accesses = Vec::new();
        for copy in self.held(assign) {
            if tag(copy) != "copy" {
                self.extension(copy, "assign operation", Affects::Data);
                continue;
            }
            let reads = child(copy, "from").map(|from| self.source_reads(from)).unwrap_or_default();
            if flag(copy, "ignoreUninitializedFromVariable") != Some(true) {
                accesses.extend(reads);
            }
            let Some(to) = child(copy, "to") else { continue };
            // In `$list/item[$i]`, the first variable is written and the others are read.
            let text = xml::attribute(to, "expression").map_or_else(|| xml::text(to), str::to_owned);
            let mut variables = self.variable(to, "variable").into_iter().chain(self.mentioned(to, &text));
            let written = variables.next();
            accesses.extend(variables.map(Access::Read).chain(self.reads(to, &["query"])));
            accesses.extend(written.map(Access::Write));
        }
        accesses
    }
}
