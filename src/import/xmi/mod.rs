//! UML 2 models in XMI, as Papyrus, Enterprise Architect, Visual Paradigm, MagicDraw and Modelio save them.

mod activity;
pub mod model;

use bauml_lang::source::Diagnostic;

use super::Workflows;
use super::xml::{Xml, tag};
use model::Xmi;

/// The file's activities. It may have none.
pub fn read(xml: &Xml) -> Result<Workflows, Vec<Diagnostic>> {
    if let Some(old) = xml.root().children().find(|node| tag(*node) == "XMI.content") {
        let help = Some("export the model as UML 2, in XMI 2.1 or later".to_owned());
        return Err(vec![Diagnostic {
            help,
            ..xml.diagnostic(old, "this is UML 1.x, which is not supported")
        }]);
    }
    activity::read(&Xmi::new(xml))
}
