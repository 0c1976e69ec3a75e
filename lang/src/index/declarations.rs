//! Builds the index: enters the declarations of the syntax trees, and ties each use to one of them.

use ahash::AHashMap;

use super::{Form, Index, Kind, Occurrence, Symbol, SymbolId, Use};
use crate::model::lower_first;
use crate::parse;
use crate::source::{FileId, Sources, Span};
use crate::syntax::*;

#[derive(Default)]
pub struct Builder {
    pub index: Index,
    /// The spans of all declarations and members, in order of place.
    items: Vec<Span>,
    /// By where the span starts that the checked model has for them. A literal goes by its enum's.
    by_place: AHashMap<(FileId, usize), Vec<SymbolId>>,
    /// The first symbol of each parent, kind and name.
    by_name: AHashMap<(Option<SymbolId>, Kind, String), SymbolId>,
}

pub fn written(sources: &Sources, span: Span) -> &str {
    sources.get(span.file).ok().and_then(|file| file.source().get(span.start..span.end)).unwrap_or_default()
}

impl Builder {
    pub fn of(file: &File, sources: &Sources) -> Self {
        let mut builder = Self { items: file.items.clone(), ..Self::default() };
        builder.items.sort();
        let symbols: Vec<_> = file.declarations.iter().map(|one| builder.declaration(one)).collect();
        for (declaration, &symbol) in file.declarations.iter().zip(&symbols) {
            builder.uses_in(declaration, symbol);
        }
        builder.workflows(&file.declarations, &symbols);
        for declaration in &file.declarations {
            if let Declaration::Expect(expect) = declaration {
                builder.check_id(&expect.id, sources);
            }
        }
        builder
    }

    /// Enters a symbol whose declaration is the item that its name stands in.
    pub fn declare(&mut self, name: &Name, kind: Kind, parent: Option<SymbolId>) -> SymbolId {
        let started =
            self.items.partition_point(|item| (item.file, item.start) <= (name.span.file, name.span.start));
        let item = self.items[..started].last().filter(|item| item.covers(name.span)).copied();
        let symbol = self.declare_name(name, kind, parent);
        self.index.symbols[symbol].whole = item.unwrap_or(name.span);
        symbol
    }

    /// Enters a symbol whose declaration is no more than its name.
    pub fn declare_name(&mut self, name: &Name, kind: Kind, parent: Option<SymbolId>) -> SymbolId {
        let (symbol, span) = (self.index.symbols.len(), name.span);
        self.index.symbols.push(Symbol {
            name: name.text.clone(),
            kind,
            span,
            whole: span,
            parent,
            ty: None,
        });
        self.by_name.entry((parent, kind, name.text.clone())).or_insert(symbol);
        self.place(symbol, span);
        self.occurs(span, Some(symbol), Form::Plain);
        symbol
    }

    fn place(&mut self, symbol: SymbolId, span: Span) {
        self.by_place.entry((span.file, span.start)).or_default().push(symbol);
    }

    pub fn find(&self, parent: Option<SymbolId>, kind: Kind, name: &str) -> Option<SymbolId> {
        self.by_name.get(&(parent, kind, name.into())).copied()
    }

    pub fn occurs(&mut self, span: Span, symbol: Option<SymbolId>, form: Form) {
        self.index.occurrences.extend(symbol.map(|symbol| Occurrence { span, symbol, form }));
    }

    /// Notes a use of a top-level declaration.
    pub fn mention(&mut self, name: &Name, kind: Kind) -> Option<SymbolId> {
        let symbol = self.find(None, kind, &name.text);
        self.occurs(name.span, symbol, Form::Plain);
        symbol
    }

    fn declaration(&mut self, declaration: &Declaration) -> Option<SymbolId> {
        Some(match declaration {
            Declaration::Enum(Enum { name, literals }) => {
                let symbol = self.declare(name, Kind::Enum, None);
                for literal in literals {
                    let literal = self.declare_name(literal, Kind::Literal, Some(symbol));
                    self.place(literal, name.span);
                }
                symbol
            }
            Declaration::Class(class) => self.class(class, Kind::Class, None),
            Declaration::Artifact(Artifact { class, states, .. }) => {
                let symbol = self.class(class, Kind::Artifact, None);
                states.iter().for_each(|state| _ = self.class(state, Kind::State, Some(symbol)));
                symbol
            }
            Declaration::Association(Association { name, roles, class, .. }) => {
                let symbol = match class {
                    Some(class) => self.class(class, Kind::Class, None),
                    None => self.declare(name, Kind::Association, None),
                };
                for role in roles {
                    let id = self.declare(&role.name, Kind::Role, Some(symbol));
                    self.place(id, role.span);
                }
                symbol
            }
            Declaration::Context(_, members) => {
                members.iter().for_each(|member| self.member(member, None));
                return None;
            }
            Declaration::Constraint(constraint) => self.declare(&constraint.name, Kind::Constraint, None),
            Declaration::Global(Global { kind, name, .. }) => self.declare(name, (*kind).into(), None),
            Declaration::Task(task) => self.declare(&task.name, Kind::Task, None),
            Declaration::Event(event) => self.declare(&event.name, Kind::Event, None),
            Declaration::Query(Query { name, .. }) | Declaration::Temporal(Temporal { name, .. }) => {
                self.declare(name, Kind::Query, None)
            }
            Declaration::Workflow(workflow) => self.declare(&workflow.name, Kind::Workflow, None),
            Declaration::Imported(workflow) => {
                self.declare_name(&Name::new(&workflow.name, workflow.span), Kind::Workflow, None)
            }
            Declaration::Import(_)
            | Declaration::Initially(_)
            | Declaration::Expect(_)
            | Declaration::DiagramNote(_) => return None,
        })
    }

    fn class(&mut self, class: &Class, kind: Kind, parent: Option<SymbolId>) -> SymbolId {
        let symbol = self.declare(&class.name, kind, parent);
        class.members.iter().for_each(|member| self.member(member, Some(symbol)));
        symbol
    }

    fn member(&mut self, member: &Member, parent: Option<SymbolId>) {
        match member {
            Member::Attribute(attribute) => self.declare(&attribute.name, Kind::Attribute, parent),
            Member::Def(def) => self.declare(&def.name, Kind::Def, parent),
            Member::Constraint(constraint) => self.declare(&constraint.name, Kind::Constraint, parent),
        };
    }

    /// The uses of events, tasks and nodes.
    fn uses_in(&mut self, declaration: &Declaration, symbol: Option<SymbolId>) {
        match declaration {
            Declaration::Artifact(artifact) => {
                artifact
                    .transitions
                    .iter()
                    .for_each(|transition| _ = self.mention(&transition.event, Kind::Event));
            }
            Declaration::Query(query) => {
                for step in &query.steps {
                    let awaited =
                        if let Matcher::On(patterns, _) = &step.matcher { &patterns[..] } else { &[] };
                    awaited
                        .iter()
                        .chain(&step.without)
                        .for_each(|pattern| _ = self.mention(&pattern.event, Kind::Event));
                }
            }
            Declaration::Event(event) => self.activity(event, symbol),
            _ => {}
        }
    }

    /// A call without a label has no name of its own, so a mention of its node is one of its task.
    fn activity(&mut self, event: &Event, parent: Option<SymbolId>) {
        event.controls.iter().for_each(|(_, name)| _ = self.declare_name(name, Kind::Node, parent));
        let nodes = || {
            let flows = event.flows.iter();
            flows.flat_map(|flow| std::iter::once(&flow.first).chain(flow.rest.iter().map(|(_, node)| node)))
        };
        for (node, call) in nodes().filter_map(|node| Some((node, node.call.as_ref()?))) {
            let task = self.mention(&call.task, Kind::Task);
            if node.name.span != call.task.span {
                self.declare_name(&node.name, Kind::Node, parent);
            } else if let Some(task) = task {
                self.by_name.entry((parent, Kind::Node, node.name.text.clone())).or_insert(task);
            }
        }
        for Node { name, .. } in nodes().filter(|node| node.call.is_none()) {
            self.occurs(name.span, self.find(parent, Kind::Node, &name.text), Form::Plain);
        }
    }

    /// Enters the variables that are written in the text, and not `self`, `result` or those of a short form.
    pub fn add_variables(&mut self, variables: Vec<(Name, String)>, sources: &Sources) {
        for (name, ty) in variables {
            if !self.by_place.contains_key(&(name.span.file, name.span.start))
                && spells(sources, name.span, &name.text)
            {
                let symbol = self.declare_name(&name, Kind::Variable, None);
                self.index.symbols[symbol].ty = Some(ty);
            }
        }
    }

    pub fn add_use(&mut self, Use { name, kind, declared }: &Use, sources: &Sources) {
        let placed = self.by_place.get(&(declared.file, declared.start)).into_iter().flatten().copied();
        let is_of_kind =
            |&id: &SymbolId| (self.index.symbols[id].kind == Kind::Literal) == (*kind == Kind::Literal);
        let candidates: Vec<_> = placed.filter(is_of_kind).collect();
        for id in candidates {
            let symbol = &self.index.symbols[id];
            if symbol.name == name.text {
                return self.occurs(name.span, Some(id), Form::Plain);
            }
            if symbol.kind == Kind::Class && lower_first(&symbol.name) == name.text {
                return self.occurs(name.span, Some(id), Form::Lowered);
            }
            if symbol.kind == Kind::State {
                // `Refund::Canceled` names the artifact too.
                let (parent, names) =
                    (symbol.parent, parse::names(written(sources, name.span), name.span.file));
                let moved = |Span { file, start, end }| Span {
                    file,
                    start: name.span.start + start,
                    end: name.span.start + end,
                };
                if let [artifact, state] = &names[..] {
                    self.occurs(moved(artifact.span), parent, Form::Plain);
                    self.occurs(moved(state.span), Some(id), Form::Plain);
                }
            }
        }
    }
}

/// Whether the text of the span is the name, with or without quotes.
fn spells(sources: &Sources, span: Span, name: &str) -> bool {
    let text = written(sources, span);
    text == name
        || text.strip_prefix('"').and_then(|text| text.strip_suffix('"')) == Some(&Form::InId.spell(name))
}
