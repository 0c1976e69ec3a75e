//! A file as written: names are unresolved and nothing is typed.
//!
//! Readers of other formats build these declarations too, so that one checker serves all formats.

mod damage;
mod expr;
mod imported;
mod workflow;

pub use damage::*;
pub use expr::*;
pub use imported::*;
pub use workflow::*;

use crate::model::{GlobalKind, QueryKind, Tag};
use crate::source::{Diagnostic, Span};

/// What reading one file gives. With errors, the declarations are those that could be read.
#[derive(Clone, Debug, Default)]
pub struct File {
    pub name: Option<String>,
    /// Whether it comes from another tool. Its OCL then gets the freedoms that such tools allow: values of
    /// unrelated types may meet, and a `def` may be recursive, overloaded or overridden.
    pub foreign: bool,
    pub declarations: Vec<Declaration>,
    pub errors: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// Set if it has errors, and its declarations are worth checking all the same.
    pub damage: Option<Damage>,
    /// The span of each declaration and of each member, if it is a `.bauml` file.
    pub items: Vec<Span>,
}

#[derive(Clone, Debug)]
pub enum Declaration {
    /// A path, relative to the importing file.
    Import(Name),
    Enum(Enum),
    Class(Class),
    Artifact(Artifact),
    Association(Association),
    Constraint(Constraint),
    /// More members for a class that is declared elsewhere.
    Context(Name, Vec<Member>),
    Initially(Expr),
    Global(Global),
    Task(Task),
    Event(Event),
    Query(Query),
    Expect(Expect),
    Workflow(Workflow),
    /// A workflow that the reader of another format has built.
    Imported(Box<crate::workflow::Workflow>),
    Temporal(Temporal),
    DiagramNote(DiagramNote),
}

#[derive(Clone, Debug)]
pub struct Enum {
    pub name: Name,
    pub literals: Vec<Name>,
}

#[derive(Clone, Debug)]
pub struct Class {
    pub name: Name,
    pub given: bool,
    pub is_abstract: bool,
    pub overlapping: bool,
    /// Whether a reader made it up to stand for something else, so that it gets no `live:` check.
    pub auxiliary: bool,
    pub parents: Vec<Name>,
    pub members: Vec<Member>,
}

impl Class {
    /// A class with no modifier and no parent.
    pub fn plain(name: Name, members: Vec<Member>) -> Self {
        Self {
            name,
            given: false,
            is_abstract: false,
            overlapping: false,
            auxiliary: false,
            parents: Vec::new(),
            members,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Member {
    Attribute(Attribute),
    Def(Def),
    Constraint(Constraint),
}

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: Name,
    pub key: bool,
    pub ty: TypeName,
    pub optional: bool,
    pub default: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Def {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub ty: TypeName,
    pub body: Expr,
}

/// A `const`, a `clock`, or a `def` outside any class.
#[derive(Clone, Debug)]
pub struct Global {
    pub kind: GlobalKind,
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub ty: TypeName,
    pub value: Option<Expr>,
}

#[derive(Clone, Debug)]
pub struct Constraint {
    pub name: Name,
    pub body: Expr,
    pub standing: Standing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Stated,
    /// A reader is not sure that it is OCL about the model's classes. If it is not, it counts as not modelled.
    Tentative,
    /// A reader wrote it to keep two copies of a value equal, as for a static attribute.
    Copy,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: Name,
    pub ty: TypeName,
}

#[derive(Clone, Debug)]
pub struct Artifact {
    pub class: Class,
    pub states: Vec<Class>,
    /// The states that are declared with `end`.
    pub ends: Vec<Name>,
    pub transitions: Vec<Transition>,
    /// All of the declaration.
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Transition {
    /// States, or `initial`.
    pub sources: Vec<Name>,
    /// A state, or `final`.
    pub target: Name,
    pub event: Name,
    pub tag: Option<Tag>,
    pub guard: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Association {
    pub name: Name,
    pub given: bool,
    /// As [`Class::auxiliary`].
    pub auxiliary: bool,
    pub roles: Vec<Role>,
    /// Set for an `association class`.
    pub class: Option<Class>,
}

#[derive(Clone, Debug)]
pub struct Role {
    pub name: Name,
    pub class: Name,
    pub lower: u64,
    /// `None` is `*`.
    pub upper: Option<u64>,
    pub ordered: bool,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Task {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub result: Option<TypeName>,
    pub pre: Vec<Expr>,
    pub post: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub name: Name,
    pub parameters: Vec<Parameter>,
    pub controls: Vec<(Control, Name)>,
    pub flows: Vec<Flow>,
    /// Set if it has a contract of its own, and so no controls or flows.
    pub contract: Option<Task>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Decision,
    Merge,
    Fork,
    Join,
}

/// A chain of edges.
#[derive(Clone, Debug)]
pub struct Flow {
    pub first: Node,
    pub rest: Vec<(Option<Guard>, Node)>,
}

#[derive(Clone, Debug)]
pub struct Guard {
    /// `None` is `else`.
    pub condition: Option<Expr>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Node {
    /// Its label, else its name.
    pub name: Name,
    /// Set where a task's node is defined, and not just mentioned.
    pub call: Option<Call>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Call {
    pub keeps: Option<Name>,
    pub task: Name,
    /// `None` is `_`.
    pub arguments: Vec<Option<Expr>>,
}

#[derive(Clone, Debug)]
pub struct Query {
    pub name: Name,
    pub kind: QueryKind,
    pub parameters: Vec<Parameter>,
    pub from: Option<Expr>,
    pub steps: Vec<QueryStep>,
}

#[derive(Clone, Debug)]
pub struct QueryStep {
    pub next: bool,
    pub matcher: Matcher,
    pub without: Vec<Pattern>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Matcher {
    Condition(Expr),
    On(Vec<Pattern>, Option<Expr>),
}

#[derive(Clone, Debug)]
pub struct Pattern {
    pub event: Name,
    /// `None` without parentheses. An argument that is `None` is `_`.
    pub arguments: Option<Vec<Option<Expr>>>,
    pub tag: Option<Tag>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Expect {
    pub reachable: bool,
    pub id: Name,
}
