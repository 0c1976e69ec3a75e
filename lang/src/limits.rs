//! The largest input that is accepted. Anything beyond is refused with an error, so that code which
//! recurses over an expression needs no guard of its own.

/// Bytes in one file.
pub const FILE_SIZE: usize = 64 << 20;

/// Files in one chain of imports.
pub const IMPORT_DEPTH: usize = 64;

/// Brackets, `if`s and `let`s inside each other.
pub const NESTING: usize = 100;

/// Levels of an expression's tree, counting those of the `def`s that it calls. A run of `and`s or of
/// `or`s is balanced first, and so may be of any length.
pub const TREE_DEPTH: usize = 200;

/// Classes that one class inherits from, directly or not.
pub const ANCESTORS: usize = 200;

/// Roles of one association.
pub const ROLES: usize = 100;

/// Digits of a number, and the size of its exponent.
pub const DIGITS: usize = 4000;

/// Collections, tuples and fields that make up one type.
pub const TYPE_SIZE: usize = 200;
