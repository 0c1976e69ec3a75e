//! Class models from other tools: USE files, class diagrams in XMI, and Complete OCL.
//!
//! A reader fills a [`diagram::Diagram`], and [`lower`] says the same in the declarations of a `.bauml`
//! file. What that language lacks, such as composition, becomes constraints and auxiliary classes.

mod complete_ocl;
mod diagram;
mod invariants;
mod lower;
mod use_file;
mod xmi;

pub use complete_ocl::read_complete_ocl;
pub use use_file::UseFiles;
pub use xmi::read_xmi_classes;
