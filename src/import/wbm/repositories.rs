//! A local repository is a variable, which the nodes that fill it write and those that draw on it read.
//! A global one is filled from outside, and so is one with a default value.

use ahash::AHashMap;
use bauml_lang::workflow::{Access, Affects, Unmodelled, Variable, VariableId};
use roxmltree::Node;

use super::pins::{INPUT, Side};
use super::{Reader, content, name};
use crate::import::xml::{child, flag};

/// The local repositories of one process or subprocess. One that starts filled has no variable.
pub type Repositories<'a> = AHashMap<&'a str, Option<VariableId>>;

impl<'a> Reader<'a, '_> {
    pub(super) fn declare_repositories(&mut self, process: Node<'a, 'a>) -> Repositories<'a> {
        let declare = |repository: Node<'a, 'a>| {
            let variable = child(repository, "defaultValue").is_none().then(|| {
                self.workflow.variables.push(Variable::new(
                    name(repository),
                    self.xml.span(repository),
                    false,
                ));
                self.variable_ids.push(self.xml.id(repository));
                self.variable_ids.len() - 1
            });
            (name(repository), variable)
        };
        content(process, "localRepository").map(declare).collect()
    }

    /// What a node's pins on one side do to repositories. `is_node` is false for the process's own pins.
    pub(super) fn accesses(&mut self, pins: &Side<'a>, side: usize, is_node: bool) -> Vec<Access> {
        let mut accesses = Vec::new();
        for used in pins.repository_uses() {
            let declared = self.repositories.iter().rev().find_map(|level| level.get(used.repository));
            let Some(&Some(variable)) = declared else { continue };
            let removes = flag(used.source, "isRemove") == Some(true);
            if is_node && used.is_certain && !removes {
                accesses.push(if side == INPUT { Access::Read(variable) } else { Access::Write(variable) });
            } else if !(is_node && side == INPUT && used.is_optional && !removes) {
                let what = format!("how many items this pin leaves in the repository `{}`", used.repository);
                let span = self.xml.span(used.source);
                self.workflow.unmodelled.push(Unmodelled { span, what, affects: Affects::Data });
            }
        }
        accesses
    }
}
