//! Between runs as plain data and the base facts of the schema.

pub(super) mod copies;
pub(super) mod decode;
pub(super) mod encode;
