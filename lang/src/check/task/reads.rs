//! What an expression reads of the old state and of the new one.

use std::collections::BTreeSet;

use crate::check::defs::call_graph;
use crate::graph;
use crate::model::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Read {
    Attribute(AttributeId),
    Navigation(Navigation),
    Members(ClassId),
    /// The members that are in none of the subclasses.
    Exactly(ClassId),
    /// The members, only to see whether a cast or a call gives `null`.
    Guard(ClassId),
    Variable(VariableId),
}

pub type Reads = BTreeSet<(Read, Moment)>;

impl Read {
    /// The slots that decide what is read.
    pub fn slots(self, model: &Model) -> Vec<Slot> {
        match self {
            Self::Attribute(id) => vec![Slot::Attribute(id)],
            Self::Navigation(navigation) => {
                let id = navigation.association();
                vec![model[id].class.map_or(Slot::Association(id), Slot::Class)]
            }
            Self::Members(class) | Self::Guard(class) => vec![Slot::Class(class)],
            Self::Exactly(class) => {
                model[class].children.iter().chain([&class]).map(|&class| Slot::Class(class)).collect()
            }
            Self::Variable(variable) => vec![Slot::Variable(variable)],
        }
    }
}

/// What the body of each def reads, worked out once.
#[derive(Default)]
pub struct DefReads(Vec<Reads>);

impl DefReads {
    pub fn of(model: &Model) -> Self {
        let mut all = Self(vec![Reads::new(); model.defs.len()]);
        for component in graph::components(&call_graph(model)) {
            let mut reads: Reads =
                component.iter().flat_map(|&def| all.reads(model, &model.defs[def].body)).collect();
            reads.retain(|(read, _)| !matches!(read, Read::Variable(_)));
            component.iter().for_each(|&def| all.0[def] = reads.clone());
        }
        all
    }

    pub fn reads(&self, model: &Model, expr: &Expr) -> Reads {
        let mut reads = Reads::new();
        expr.walk(&mut |part| match part.kind {
            ExprKind::Variable(variable) => reads.extend([(Read::Variable(variable), Moment::Now)]),
            ExprKind::Attribute { attribute, moment, .. } => {
                reads.extend([(Read::Attribute(attribute), moment)])
            }
            ExprKind::Navigate { navigation, moment, .. } => {
                reads.extend([(Read::Navigation(navigation), moment)])
            }
            ExprKind::AllInstances { class, moment } => reads.extend([(Read::Members(class), moment)]),
            ExprKind::Classify { test, class, moment, .. } => {
                let read = match test {
                    ClassTest::IsKindOf => Read::Members(class),
                    ClassTest::IsTypeOf => Read::Exactly(class),
                    ClassTest::AsType => Read::Guard(class),
                };
                reads.insert((read, moment));
            }
            ExprKind::Call { def, moment, .. } => {
                reads.extend(self.0[def.0].iter().map(|&(read, _)| (read, moment)));
                reads.insert((Read::Guard(model[def].owner), moment));
            }
            ExprKind::IsNew(ref object) => {
                let classes = object.ty.class().into_iter().flat_map(|class| model.ancestors(class));
                let roots = classes.filter(|&class| model[class].parents.is_empty());
                reads.extend(roots.map(|class| (Read::Guard(class), Moment::Now)));
            }
            _ => {}
        });
        reads
    }
}
