//! The largest input that is accepted. Anything beyond is refused with an error, so that code which
//! recurses over an expression needs no guard of its own.

/// Bytes in one file.
pub const FILE_SIZE: usize = 64 << 20;

/// Lines in one file.
pub const LINES: usize = 4_000_000;

/// Words and symbols in one text.
pub const TOKENS: usize = 2_000_000;

/// Errors that are shown. Checking stops there, since each "did you mean" compares with every known name.
pub const ERRORS: usize = 100;

/// Warnings that are shown.
pub const WARNINGS: usize = 1000;

/// Files in one chain of imports.
pub const IMPORT_DEPTH: usize = 64;

/// Brackets, `if`s and `let`s inside each other.
pub const NESTING: usize = 100;

/// Levels of an expression's tree, counting those of the `def`s that it calls. A run of `and`s or of
/// `or`s is balanced first, and so may be of any length.
pub const TREE_DEPTH: usize = 200;

/// Steps that rewriting another tool's OCL may take, besides an allowance for each part of an expression.
pub const DIALECT_STEPS: usize = 2_000_000;

/// Classes that one class inherits from, directly or not.
pub const ANCESTORS: usize = 200;

/// Roles of one association.
pub const ROLES: usize = 100;

/// Events that one transition lists.
pub const TRIGGERS: usize = 100;

/// Parts of expressions that the uses of constants and top-level `def`s stand for, all together.
pub const EXPANDED_PARTS: usize = 2_000_000;

/// Digits of a number, and the size of its exponent.
pub const DIGITS: usize = 4000;

/// Collections, tuples and fields that make up one type.
pub const TYPE_SIZE: usize = 200;

/// Bytes in a Datalog schema or a file of saved runs. Both may be far larger than their model.
pub const DATA_SIZE: usize = 256 << 20;

/// Digits of a number in such a file. Reading a number takes time quadratic in its length.
pub const DATA_DIGITS: usize = 100_000;
