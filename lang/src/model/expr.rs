//! Typed OCL. Shorthands are spelt out: `self` is a variable, a dot on a collection is a `collect`,
//! and a single value before `->` is an [`Op::OclAsSet`].

use num_bigint::BigInt;
use num_rational::BigRational;

use super::{AssociationId, AttributeId, ClassId, DefId, EnumId, VariableId};
use crate::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CollectionKind {
    Set,
    Bag,
    Sequence,
    OrderedSet,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    Boolean,
    Integer,
    Real,
    String,
    Date,
    Enum(EnumId),
    Class(ClassId),
    Collection(CollectionKind, Box<Type>),
    /// Fields in order of name.
    Tuple(Vec<(String, Type)>),
    /// The type of `null`, and of the elements of `Set{}`.
    Void,
    /// Values of unrelated types, as in `Set{1, 'a'}`.
    Any,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Literal {
    Null,
    Boolean(bool),
    Integer(BigInt),
    Real(BigRational),
    String(String),
    /// Days since 1970-01-01.
    Date(BigInt),
    /// An enum and the position of one of its literals.
    Enum(EnumId, usize),
}

/// The state that a property is read in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Moment {
    Now,
    /// `@pre`
    Before,
}

/// A step along an association. `from` and `to` are positions among its roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Navigation {
    /// From an object at one end to the objects at another.
    ToEnd { association: AssociationId, from: usize, to: usize },
    /// From an object at one end to the instances of the association class.
    ToLinks { association: AssociationId, from: usize },
    /// From an instance of the association class to the object at one of its ends.
    FromLink { association: AssociationId, to: usize },
}

#[derive(Clone, Debug)]
pub struct Expr {
    pub kind: ExprKind,
    pub ty: Type,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum ExprKind {
    Literal(Literal),
    Variable(VariableId),
    /// `null` unless the object is in the attribute's class.
    Attribute {
        object: Box<Expr>,
        attribute: AttributeId,
        moment: Moment,
    },
    /// With a collection type, all the linked objects (none from `null`). With a class type, the only
    /// one, else `null`. A role that stands directly before `->` has a collection type whatever its bounds.
    Navigate {
        object: Box<Expr>,
        navigation: Navigation,
        moment: Moment,
    },
    /// `null` unless the object is in the def's class. The whole body is read at `moment`.
    Call {
        object: Box<Expr>,
        def: DefId,
        arguments: Vec<Expr>,
        moment: Moment,
    },
    AllInstances {
        class: ClassId,
        moment: Moment,
    },
    Classify {
        object: Box<Expr>,
        test: ClassTest,
        class: ClassId,
        moment: Moment,
    },
    /// The object exists now and did not before; `null` on `null`.
    IsNew(Box<Expr>),
    /// `C.allInstances()->exists(x | x.oclIsNew() and …)` where a postcondition reads it as an effect.
    /// The variable is the object that this effect created; true when that is in `class` and `body` is true.
    /// It stays an `exists` where the task creates another object that could make it true.
    Created {
        variable: VariableId,
        class: ClassId,
        body: Box<Expr>,
    },
    /// The source of a method is its first operand.
    Operation {
        op: Op,
        operands: Vec<Expr>,
    },
    If {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Let {
        variable: VariableId,
        value: Box<Expr>,
        body: Box<Expr>,
    },
    Collection {
        kind: CollectionKind,
        items: Vec<Item>,
    },
    /// Only `forAll` and `exists` have several variables.
    Loop {
        iterator: Loop,
        source: Box<Expr>,
        variables: Vec<VariableId>,
        body: Box<Expr>,
    },
    Iterate {
        source: Box<Expr>,
        variable: VariableId,
        accumulator: VariableId,
        initial: Box<Expr>,
        body: Box<Expr>,
    },
    /// Fields in order of name.
    Tuple(Vec<(String, Expr)>),
    Field {
        tuple: Box<Expr>,
        name: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClassTest {
    IsKindOf,
    IsTypeOf,
    AsType,
}

#[derive(Clone, Debug)]
pub enum Item {
    One(Expr),
    /// Empty if a bound is `null`.
    Range(Expr, Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Loop {
    ForAll,
    Exists,
    Select,
    Reject,
    /// Flattens: a body that is a collection adds its elements (none if it is `null`).
    Collect,
    One,
    IsUnique,
    Closure,
    Any,
    SortedBy,
    CollectNested,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Not,
    And,
    Or,
    Xor,
    Implies,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    IsUndefined,
    /// Only in the OCL of other tools, and the checker rewrites it.
    IsInvalid,
    /// The empty set for `null`, else the set of the value.
    OclAsSet,

    // Numbers. `Add` and `Subtract` also take dates.
    Negate,
    Add,
    Subtract,
    Multiply,
    Divide,
    Div,
    Mod,
    Abs,
    Min,
    Max,
    Floor,
    Round,

    // Collections. A `null` where a collection is expected counts as an empty one.
    Size,
    IsEmpty,
    NotEmpty,
    Includes,
    Excludes,
    IncludesAll,
    ExcludesAll,
    Count,
    /// `null` if an element is, as are `Least` and `Greatest`.
    Sum,
    Least,
    Greatest,
    Union,
    Intersection,
    Difference,
    SymmetricDifference,
    Including,
    Excluding,
    Convert(CollectionKind),
    Flatten,

    /// The rest of OCL's standard library, which is evaluated but not reasoned about.
    Library(LibraryOp),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LibraryOp {
    // Sequences and ordered sets.
    At,
    First,
    Last,
    IndexOf,
    Append,
    Prepend,
    InsertAt,
    Slice,
    Reverse,
    Product,

    // Strings.
    Length,
    Concat,
    Substring,
    CharacterAt,
    Characters,
    Find,
    ToUpper,
    ToLower,
    EqualsIgnoreCase,
    ToInteger,
    ToReal,
    ToBoolean,
    ToString,

    // Reals. `null` where the result is not rational.
    Power,
    SquareRoot,

    /// The name of the value's own type, to which type tests on values are lowered: `'Boolean'`,
    /// `'Integer'`, `'Real'`, `'String'`, `'Date'`, `'Tuple'`, a collection's kind, an enum's name, or
    /// `'OclAny'` for an object. `null` on `null`.
    TypeName,

    /// The value of a data type, from the type's name and the fields. It cannot be evaluated.
    Construct,
}

/// The expressions directly inside a shared or a mutable [`ExprKind`].
macro_rules! children {
    ($kind:expr, $iter:ident, $unbox:ident) => {{
        use ExprKind::*;
        match $kind {
            Literal(_) | Variable(_) | AllInstances { .. } => Vec::new(),
            Attribute { object, .. } | Navigate { object, .. } | Classify { object, .. } | IsNew(object) => {
                vec![object.$unbox()]
            }
            Call { object, arguments, .. } => std::iter::once(object.$unbox()).chain(arguments).collect(),
            Created { body, .. } => vec![body.$unbox()],
            Operation { operands, .. } => operands.$iter().collect(),
            If { condition, then, otherwise } => vec![condition.$unbox(), then, otherwise],
            Let { value, body, .. } => vec![value.$unbox(), body],
            Collection { items, .. } => (items.$iter())
                .flat_map(|item| match item {
                    Item::One(value) => vec![value],
                    Item::Range(first, last) => vec![first, last],
                })
                .collect(),
            Loop { source, body, .. } => vec![source.$unbox(), body],
            Iterate { source, initial, body, .. } => vec![source.$unbox(), initial, body],
            Tuple(fields) => fields.$iter().map(|(_, value)| value).collect(),
            Field { tuple, .. } => vec![tuple.$unbox()],
        }
    }};
}

impl Expr {
    /// The expressions directly inside this one.
    pub fn children(&self) -> Vec<&Expr> {
        children!(&self.kind, iter, as_ref)
    }

    pub fn children_mut(&mut self) -> Vec<&mut Expr> {
        children!(&mut self.kind, iter_mut, as_mut)
    }

    /// Calls `visit` on this expression and on all inside it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        for child in self.children() {
            child.walk(visit);
        }
    }
}
