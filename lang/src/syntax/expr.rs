//! OCL as written.

use crate::limits;
use crate::model::{CollectionKind, Literal, Op};
use crate::source::Span;

#[derive(Clone, Debug)]
pub struct Name {
    pub text: String,
    /// A name in double quotes is never a word of the language.
    pub quoted: bool,
    pub span: Span,
}

impl Name {
    pub fn new(text: impl Into<String>, span: Span) -> Self {
        Self { text: text.into(), quoted: false, span }
    }

    /// `self::inner`, as one name.
    pub fn qualifying(&self, inner: &Name) -> Self {
        Self::new(format!("{}::{}", self.text, inner.text), self.span.to(inner.span))
    }

    /// Whether this is the given word, without quotes.
    pub fn is(&self, word: &str) -> bool {
        !self.quoted && self.text == word
    }
}

#[derive(Clone, Debug)]
pub enum TypeName {
    Named(Name),
    /// A collection type. With no kind, it is `Collection(…)`.
    Collection(Option<CollectionKind>, Box<TypeName>, Span),
    Tuple(Vec<(Name, TypeName)>, Span),
}

impl TypeName {
    pub fn span(&self) -> Span {
        match self {
            Self::Named(name) => name.span,
            Self::Collection(_, _, span) | Self::Tuple(_, span) => *span,
        }
    }
}

/// A tree that is never deeper than [`limits::TREE_DEPTH`], so that it is safe to walk and to drop.
#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
    depth: usize,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Literal),
    /// `Colour::red`
    Path(Name, Name),
    /// A variable, or a property or operation with or without its source.
    Feature(Box<Feature>),
    /// An operator with its operands. A chain such as `a and b and c` is one operation with all of them.
    Operation(Op, Vec<Expr>),
    If(Box<[Expr; 3]>),
    Let(Box<(Binding, Expr, Expr)>),
    /// Each item is a value, or the two ends of a range.
    Collection(CollectionKind, Vec<(Expr, Option<Expr>)>),
    Tuple(Vec<(Binding, Expr)>),
    /// An expression with another tool's rules for undefined values.
    In(Dialect, Box<Expr>),
    /// Stands for a tree that was over the limit.
    TooDeep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// OCL 2.4
    Standard,
    /// `xor` binds more tightly than `or`, an enum's literal may be `#red`, and qualifiers follow a role in `[…]`.
    Use,
}

#[derive(Clone, Debug)]
pub struct Feature {
    pub source: Option<Expr>,
    /// After `->`, not after a dot.
    pub arrow: bool,
    pub name: Name,
    pub at_pre: bool,
    pub arguments: Arguments,
}

#[derive(Clone, Debug)]
pub enum Arguments {
    /// No parentheses.
    Absent,
    Values(Vec<Expr>),
    Type(TypeName),
    /// `(x, y | body)`, or `(x; sum = 0 | body)`.
    Loop {
        variables: Vec<Binding>,
        accumulator: Option<Box<(Binding, Expr)>>,
        body: Expr,
    },
}

#[derive(Clone, Debug)]
pub struct Binding {
    pub name: Name,
    pub ty: Option<TypeName>,
}

impl Feature {
    /// A name and nothing more.
    pub fn bare(name: Name) -> Self {
        Self { source: None, arrow: false, name, at_pre: false, arguments: Arguments::Absent }
    }
}

impl Expr {
    pub fn name(name: Name) -> Self {
        let span = name.span;
        Self::feature(Feature::bare(name), span)
    }

    pub fn new(kind: ExprKind, span: Span) -> Self {
        let depth = 1 + kind.children().iter().map(|child| child.depth).max().unwrap_or(0);
        Self::within_limit(kind, span, depth)
    }

    pub fn binary(op: Op, left: Expr, right: Expr) -> Self {
        let span = left.span.to(right.span);
        let depth = left.depth.max(right.depth + 1);
        match left.kind {
            ExprKind::Operation(same, mut operands) if same == op && matches!(op, Op::And | Op::Or) => {
                operands.push(right);
                Self::within_limit(ExprKind::Operation(op, operands), span, depth)
            }
            _ => Self::new(ExprKind::Operation(op, vec![left, right]), span),
        }
    }

    pub fn feature(feature: Feature, span: Span) -> Self {
        Self::new(ExprKind::Feature(Box::new(feature)), span)
    }

    pub fn in_dialect(self, dialect: Dialect) -> Self {
        let span = self.span;
        Self::new(ExprKind::In(dialect, Box::new(self)), span)
    }

    /// Whether a property, operation or variable in it has a name that passes the test.
    pub fn mentions(&self, test: &impl Fn(&Name) -> bool) -> bool {
        matches!(&self.kind, ExprKind::Feature(feature) if test(&feature.name))
            || self.kind.children().into_iter().any(|child| child.mentions(test))
    }

    /// The name, if the expression is nothing more.
    pub fn as_name(&self) -> Option<&Name> {
        let ExprKind::Feature(feature) = &self.kind else { return None };
        let bare = feature.source.is_none() && !feature.at_pre;
        (bare && matches!(feature.arguments, Arguments::Absent)).then_some(&feature.name)
    }

    /// The name, if the expression is nothing more than one that a class may have.
    pub fn as_class_name(&self) -> Option<Name> {
        match &self.kind {
            ExprKind::Path(artifact, state) => Some(artifact.qualifying(state)),
            _ => self.as_name().cloned(),
        }
    }

    fn within_limit(kind: ExprKind, span: Span, depth: usize) -> Self {
        Self { kind: if depth > limits::TREE_DEPTH { ExprKind::TooDeep } else { kind }, span, depth }
    }
}

impl ExprKind {
    fn children(&self) -> Vec<&Expr> {
        match self {
            Self::Literal(_) | Self::Path(..) | Self::TooDeep => Vec::new(),
            Self::Feature(feature) => {
                let mut children: Vec<_> = feature.source.iter().collect();
                match &feature.arguments {
                    Arguments::Absent | Arguments::Type(_) => {}
                    Arguments::Values(values) => children.extend(values),
                    Arguments::Loop { accumulator, body, .. } => {
                        children.extend(accumulator.iter().map(|accumulator| &accumulator.1).chain([body]));
                    }
                }
                children
            }
            Self::Operation(_, operands) => operands.iter().collect(),
            Self::In(_, inner) => vec![inner],
            Self::If(parts) => parts.iter().collect(),
            Self::Let(parts) => vec![&parts.1, &parts.2],
            Self::Collection(_, items) => {
                items.iter().flat_map(|(first, last)| std::iter::once(first).chain(last)).collect()
            }
            Self::Tuple(fields) => fields.iter().map(|(_, value)| value).collect(),
        }
    }
}
