//! Typed OCL. Shorthands are spelt out: `self` is a variable, a dot on a collection is a `collect`,
//! and a single value before `->` is an [`Op::OclAsSet`].

use num_bigint::BigInt;
use num_rational::BigRational;

use super::{AssociationId, AttributeId, ClassId, DefId, EnumId, Script, VariableId};
use crate::source::Span;

/// OCL's four kinds of collection.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CollectionKind {
    /// Unordered, without duplicates.
    Set,
    /// Unordered, with duplicates.
    Bag,
    /// Ordered, with duplicates.
    Sequence,
    /// Ordered, without duplicates.
    OrderedSet,
}

/// The static type of an expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// `true` or `false`.
    Boolean,
    /// A whole number of any size.
    Integer,
    /// An exact rational number.
    Real,
    /// A text.
    String,
    /// A day of the Gregorian calendar.
    Date,
    /// A literal of the enumeration.
    Enum(EnumId),
    /// An instance of the class.
    Class(ClassId),
    /// A collection of this kind, with elements of this type.
    Collection(CollectionKind, Box<Type>),
    /// A tuple, with its fields sorted by name.
    Tuple(Vec<(String, Type)>),
    /// The type of `null`, and of the elements of `Set{}`.
    Void,
    /// Values of unrelated types, as in `Set{1, 'a'}`.
    Any,
}

/// A parameter, an iterator, a `let`, a `self` or any other name for a value.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name, which other variables may share.
    pub name: String,
    /// The type of its values.
    pub ty: Type,
    /// Where it is introduced.
    pub span: Span,
}

/// A constant.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Literal {
    /// `null`
    Null,
    /// `true` or `false`.
    Boolean(bool),
    /// A whole number.
    Integer(BigInt),
    /// An exact rational number.
    Real(BigRational),
    /// A text, with its escapes resolved.
    String(String),
    /// Days since 1970-01-01.
    Date(BigInt),
    /// An enum and the position of one of its literals.
    Enum(EnumId, usize),
}

/// The state that a property is read in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Moment {
    /// The current state. In a postcondition, that is the state after the task.
    Now,
    /// The state before the change, written `@pre`.
    Before,
}

/// A step along an association. `from` and `to` are positions among its roles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Navigation {
    /// From an object at one end to the objects at another.
    ToEnd {
        /// The association to follow.
        association: AssociationId,
        /// The role of the object to start from.
        from: usize,
        /// The role to arrive at.
        to: usize,
    },
    /// From an object at one end to the instances of the association class.
    ToLinks {
        /// The association to follow.
        association: AssociationId,
        /// The role of the object to start from.
        from: usize,
    },
    /// From an instance of the association class to the object at one of its ends.
    FromLink {
        /// The association to follow.
        association: AssociationId,
        /// The role to arrive at.
        to: usize,
    },
}

/// A typed OCL expression.
#[derive(Clone, Debug)]
pub struct Expr {
    /// Its outermost construct, with the operands.
    pub kind: ExprKind,
    /// Its static type.
    pub ty: Type,
    /// The text that it comes from.
    pub span: Span,
}

/// The constructs of OCL.
#[derive(Clone, Debug)]
pub enum ExprKind {
    /// A constant.
    Literal(Literal),
    /// The value of a variable.
    Variable(VariableId),
    /// `object.attribute`. It is `null` unless the object is in the attribute's class.
    Attribute {
        /// The object to read.
        object: Box<Expr>,
        /// The attribute to read.
        attribute: AttributeId,
        /// The state to read it in.
        moment: Moment,
    },
    /// `object.role`. With a collection type, all the linked objects (none from `null`). With a class type,
    /// the only one, else `null`. A role that stands directly before `->` has a collection type whatever its
    /// bounds.
    Navigate {
        /// The object to start from.
        object: Box<Expr>,
        /// The association to follow, and the direction.
        navigation: Navigation,
        /// The state whose links are followed.
        moment: Moment,
    },
    /// `object.def(arguments)`. It is `null` unless the object is in the def's class.
    Call {
        /// The value of `self` in the body.
        object: Box<Expr>,
        /// The derived attribute or query operation.
        def: DefId,
        /// One for each of its parameters.
        arguments: Vec<Expr>,
        /// The state in which the whole body is evaluated.
        moment: Moment,
    },
    /// `C.allInstances()`
    AllInstances {
        /// The class, whose instances include those of its subclasses.
        class: ClassId,
        /// The state to read.
        moment: Moment,
    },
    /// A type test or a cast on an object.
    Classify {
        /// The object to test.
        object: Box<Expr>,
        /// The test or cast.
        test: ClassTest,
        /// The class to test for.
        class: ClassId,
        /// The state in which membership is read.
        moment: Moment,
    },
    /// `object.oclIsNew()`: the object exists now and did not before. It is `null` on `null`.
    IsNew(Box<Expr>),
    /// `C.allInstances()->exists(x | x.oclIsNew() and …)` where a postcondition reads it as an effect.
    /// The variable is the object that this effect created; true when that is in `class` and `body` is true.
    /// It stays an `exists` where the task creates another object that could make it true.
    Created {
        /// The created object.
        variable: VariableId,
        /// The class that it must be in.
        class: ClassId,
        /// What else must be true of it.
        body: Box<Expr>,
    },
    /// An operator, or a method of the standard library.
    Operation {
        /// Which one.
        op: Op,
        /// Its operands. The source of a method comes first.
        operands: Vec<Expr>,
    },
    /// `if … then … else … endif`
    If {
        /// What chooses the branch.
        condition: Box<Expr>,
        /// The value if the condition is true.
        then: Box<Expr>,
        /// The value if it is false.
        otherwise: Box<Expr>,
    },
    /// `let variable = value in body`
    Let {
        /// The variable that it introduces.
        variable: VariableId,
        /// The variable's value.
        value: Box<Expr>,
        /// The result, which may use the variable.
        body: Box<Expr>,
    },
    /// A collection literal, such as `Set{1, 3..5}`.
    Collection {
        /// The kind of collection.
        kind: CollectionKind,
        /// What stands between the braces.
        items: Vec<Item>,
    },
    /// `source->iterator(variables | body)`
    Loop {
        /// Which iterator.
        iterator: Loop,
        /// The collection to go through.
        source: Box<Expr>,
        /// The variables that range over it. Only `forAll` and `exists` have several.
        variables: Vec<VariableId>,
        /// What is evaluated for each element.
        body: Box<Expr>,
    },
    /// `source->iterate(variable; accumulator = initial | body)`, which is a fold.
    Iterate {
        /// The collection to go through.
        source: Box<Expr>,
        /// The current element.
        variable: VariableId,
        /// The result so far.
        accumulator: VariableId,
        /// The accumulator's first value.
        initial: Box<Expr>,
        /// The accumulator's next value.
        body: Box<Expr>,
    },
    /// A tuple literal, with its fields sorted by name.
    Tuple(Vec<(String, Expr)>),
    /// `tuple.name`
    Field {
        /// The tuple to read.
        tuple: Box<Expr>,
        /// The name of the field.
        name: String,
    },
    /// The diamond of dynamic logic: the script would commit from the current state, and the body would be true
    /// after it. It is never `null`. It reads all that the script's tasks and the model's rules do, which its
    /// children do not show.
    After {
        /// What would happen.
        script: Box<Script>,
        /// The values that the script refers to, read in the current state. Each must be defined.
        inputs: Vec<Expr>,
        /// What must be true afterwards. In it, `@pre` reads the state before the script.
        body: Box<Expr>,
    },
}

/// The operations of [`ExprKind::Classify`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClassTest {
    /// `oclIsKindOf`: the object is in the class.
    IsKindOf,
    /// `oclIsTypeOf`: the object is in the class, and in none of its subclasses.
    IsTypeOf,
    /// `oclAsType`: the object if it is in the class, else `null`.
    AsType,
}

/// A part of a collection literal.
#[derive(Clone, Debug)]
pub enum Item {
    /// One element.
    One(Expr),
    /// The integers `first..last`, both included. It is empty if a bound is `null`.
    Range(Expr, Expr),
}

/// OCL's iterators, apart from `iterate`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Loop {
    /// `forAll`: whether the body holds for every element.
    ForAll,
    /// `exists`: whether the body holds for some element.
    Exists,
    /// `select`: the elements for which the body holds.
    Select,
    /// `reject`: the elements for which the body is not true.
    Reject,
    /// `collect`: the values of the body. One that is a collection adds its elements (none if it is `null`).
    Collect,
    /// `one`: whether the body holds for exactly one element.
    One,
    /// `isUnique`: whether the body has a different value for each element.
    IsUnique,
    /// `closure`: the transitive closure of the body, from the source.
    Closure,
    /// `any`: an element for which the body holds.
    Any,
    /// `sortedBy`: the elements in ascending order of the body.
    SortedBy,
    /// `collectNested`: the values of the body, without flattening.
    CollectNested,
}

/// OCL's operators and standard methods. Below, `c` and `d` are collections.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// `not a`
    Not,
    /// `a and b`
    And,
    /// `a or b`
    Or,
    /// `a xor b`
    Xor,
    /// `a implies b`
    Implies,
    /// `a = b`
    Equal,
    /// `a <> b`
    NotEqual,
    /// `a < b`
    Less,
    /// `a <= b`
    LessOrEqual,
    /// `a > b`
    Greater,
    /// `a >= b`
    GreaterOrEqual,
    /// `a.oclIsUndefined()`
    IsUndefined,
    /// `a.oclIsInvalid()`. It occurs only in the OCL of other tools, and the checker rewrites it.
    IsInvalid,
    /// `a.oclAsSet()`: the empty set for `null`, else the set of the value.
    OclAsSet,

    // Numbers. `Add` and `Subtract` also take dates.
    /// `-a`
    Negate,
    /// `a + b`
    Add,
    /// `a - b`
    Subtract,
    /// `a * b`
    Multiply,
    /// `a / b`, whose result is a real.
    Divide,
    /// `a div b`, on integers.
    Div,
    /// `a mod b`, on integers.
    Mod,
    /// `a.abs()`
    Abs,
    /// `a.min(b)`
    Min,
    /// `a.max(b)`
    Max,
    /// `a.floor()`
    Floor,
    /// `a.round()`
    Round,

    // Collections. A `null` where a collection is expected counts as an empty one.
    /// `c->size()`
    Size,
    /// `c->isEmpty()`
    IsEmpty,
    /// `c->notEmpty()`
    NotEmpty,
    /// `c->includes(a)`
    Includes,
    /// `c->excludes(a)`
    Excludes,
    /// `c->includesAll(d)`
    IncludesAll,
    /// `c->excludesAll(d)`
    ExcludesAll,
    /// `c->count(a)`
    Count,
    /// `c->sum()`, which is `null` if an element is.
    Sum,
    /// `c->min()`, which is `null` if an element is.
    Least,
    /// `c->max()`, which is `null` if an element is.
    Greatest,
    /// `c->union(d)`
    Union,
    /// `c->intersection(d)`
    Intersection,
    /// `c - d`
    Difference,
    /// `c->symmetricDifference(d)`
    SymmetricDifference,
    /// `c->including(a)`
    Including,
    /// `c->excluding(a)`
    Excluding,
    /// `c->asSet()`, `asBag()`, `asSequence()` or `asOrderedSet()`.
    Convert(CollectionKind),
    /// `c->flatten()`
    Flatten,

    /// The rest of OCL's standard library, which is evaluated but not reasoned about.
    Library(LibraryOp),
}

/// The standard methods that the interpreter evaluates, and that proofs treat as uninterpreted functions.
/// Below, `c` and `d` are collections, and `s` and `t` are strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LibraryOp {
    // Sequences and ordered sets.
    /// `c->at(i)`
    At,
    /// `c->first()`
    First,
    /// `c->last()`
    Last,
    /// `c->indexOf(a)`
    IndexOf,
    /// `c->append(a)`
    Append,
    /// `c->prepend(a)`
    Prepend,
    /// `c->insertAt(i, a)`
    InsertAt,
    /// `c->subSequence(i, j)`, or the same part of an ordered set.
    Slice,
    /// `c->reverse()`
    Reverse,
    /// `c->product(d)`
    Product,

    // Strings.
    /// `s.size()`
    Length,
    /// `s.concat(t)`
    Concat,
    /// `s.substring(i, j)`
    Substring,
    /// `s.at(i)`
    CharacterAt,
    /// `s.characters()`
    Characters,
    /// `s.indexOf(t)`
    Find,
    /// `s.toUpperCase()`
    ToUpper,
    /// `s.toLowerCase()`
    ToLower,
    /// `s.equalsIgnoreCase(t)`
    EqualsIgnoreCase,
    /// `s.toInteger()`
    ToInteger,
    /// `s.toReal()`
    ToReal,
    /// `s.toBoolean()`
    ToBoolean,
    /// `a.toString()`
    ToString,

    // Reals. `null` where the result is not rational.
    /// `a.pow(b)`
    Power,
    /// `a.sqrt()`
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
            After { inputs, body, .. } => inputs.$iter().chain([body.$unbox()]).collect(),
        }
    }};
}

impl Expr {
    /// The expressions directly inside this one.
    pub fn children(&self) -> Vec<&Expr> {
        children!(&self.kind, iter, as_ref)
    }

    /// The expressions directly inside this one, for changing them.
    pub fn children_mut(&mut self) -> Vec<&mut Expr> {
        children!(&mut self.kind, iter_mut, as_mut)
    }

    /// Lets `change` work on this expression and on all inside it, innermost first.
    pub fn rewrite(&mut self, change: &mut impl FnMut(&mut Expr)) {
        self.children_mut().into_iter().for_each(|child| child.rewrite(change));
        change(self);
    }

    /// Calls `visit` on this expression and on all inside it, outermost first.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Expr)) {
        visit(self);
        for child in self.children() {
            child.walk(visit);
        }
    }
}
