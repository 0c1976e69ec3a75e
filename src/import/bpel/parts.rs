//! The parts of a message variable, which are written and read one by one.
//!
//! No WSDL is read, so a message's parts are those that the process names. Variables that are copied
//! to each other have one type, and so the same parts. The reader gives each part that it meets a hidden
//! variable. Where one part can be written without another, this pass makes every access say what it
//! does to the message and to each part. Elsewhere a part simply stands for its message.

use ahash::AHashMap;
use bauml_lang::workflow::{Access, Affects, Unmodelled, Variable, VariableId};
use indexmap::{IndexMap, IndexSet};
use petgraph::unionfind::UnionFind;

use super::process::{Copy, Effect, Kind, Process};

/// Each write of a whole message lists all its parts.
const MOST_PARTS: usize = 64;

/// The hidden variable of each part, by its message and its name.
pub type Named = IndexMap<(VariableId, String), VariableId>;

struct Splitter {
    /// For each variable, its message if it is a part.
    wholes: Vec<Option<VariableId>>,
    /// The parts of each message that is split. Messages of one type list them in one order.
    parts: AHashMap<VariableId, Vec<VariableId>>,
}

pub fn split(process: &mut Process, named: &Named) {
    let parts = declare_parts(process, named);
    let splitter = Splitter { wholes: process.variables.iter().map(|one| one.part_of).collect(), parts };
    for activity in &mut process.activities {
        activity.access_lists().into_iter().for_each(|list| splitter.rewrite(list));
        let Kind::Basic(basic) = &mut activity.kind else { continue };
        match &mut basic.effect {
            Effect::Assign(copies) => {
                *copies = std::mem::take(copies).into_iter().flat_map(|copy| splitter.copy(copy)).collect();
            }
            // A message that is sent needs all its parts.
            Effect::Invoke | Effect::Reply(_) | Effect::Throw(_) => {
                let sent = basic.accesses.iter().filter(|access| matches!(access, Access::Read(_)));
                let parts = sent.flat_map(|read| splitter.parts_of(read.variable())).copied();
                basic.accesses.splice(0..0, parts.map(Access::Read).collect::<Vec<_>>());
            }
            _ => {}
        }
    }
}

fn copies(process: &Process) -> impl Iterator<Item = &Copy> {
    process.activities.iter().flat_map(|activity| match &activity.kind {
        Kind::Basic(basic) => match &basic.effect {
            Effect::Assign(copies) => &copies[..],
            _ => &[],
        },
        _ => &[],
    })
}

/// Finds the messages that must be split, and gives each a variable for every part of its type.
fn declare_parts(process: &mut Process, named: &Named) -> AHashMap<VariableId, Vec<VariableId>> {
    let mut types = UnionFind::new(process.variables.len());
    copies(process).filter_map(|copy| copy.message).for_each(|(from, to)| _ = types.union(from, to));
    let types = types.into_labeling();
    let mut names: AHashMap<usize, IndexSet<&String>> = AHashMap::new();
    named.keys().for_each(|(whole, name)| _ = names.entry(types[*whole]).or_default().insert(name));
    let mut is_written_by_part = vec![false; types.len()];
    for access in copies(process).flat_map(|copy| &copy.accesses) {
        if let Access::Write(part) = *access
            && let Some(whole) = process.variables[part].part_of
        {
            is_written_by_part[types[whole]] = true;
        }
    }
    let mut parts = AHashMap::new();
    for (whole, &of_type) in types.iter().enumerate().filter(|&(_, &of_type)| is_written_by_part[of_type]) {
        let Some(names) = names.get(&of_type).filter(|names| names.len() > 1) else { continue };
        let Variable { name: message, span, .. } = process.variables[whole].clone();
        if names.len() > MOST_PARTS {
            let what = format!("the message `{message}` of more than {MOST_PARTS} parts");
            process.unmodelled.push(Unmodelled { span, what, affects: Affects::Data });
            continue;
        }
        let declare = |&name: &&String| {
            let part = named.get(&(whole, name.clone())).copied().unwrap_or_else(|| {
                process.variables.push(Variable { part_of: Some(whole), ..Variable::new("", span, true) });
                process.variables.len() - 1
            });
            process.variables[part].name = format!("{message}.{name}");
            part
        };
        parts.insert(whole, names.iter().map(declare).collect());
    }
    parts
}

impl Splitter {
    fn parts_of(&self, message: VariableId) -> &[VariableId] {
        self.parts.get(&message).map_or(&[], |parts| parts)
    }

    /// The variable that keeps track of whether this one is written.
    fn tracked(&self, variable: VariableId) -> VariableId {
        self.wholes[variable].filter(|whole| !self.parts.contains_key(whole)).unwrap_or(variable)
    }

    fn rewrite(&self, accesses: &mut Vec<Access>) {
        for access in std::mem::take(accesses) {
            let variable = self.tracked(access.variable());
            let (same, parts): (fn(VariableId) -> Access, _) = match access {
                Access::Read(_) => (Access::Read, &[][..]),
                Access::Write(_) => (Access::Write, self.parts_of(variable)),
                Access::Forget(_) => (Access::Forget, self.parts_of(variable)),
            };
            let touched = self.wholes[variable].into_iter().chain([variable]).chain(parts.iter().copied());
            accesses.extend(touched.map(same));
        }
    }

    /// A copy of a whole message passes on just the parts that are written.
    fn copy(&self, mut copy: Copy) -> Vec<Copy> {
        copy.needs.iter_mut().for_each(|needed| *needed = self.tracked(*needed));
        let Some((from, to)) = copy.message.filter(|&(from, to)| from != to && self.parts.contains_key(&to))
        else {
            self.rewrite(&mut copy.accesses);
            return vec![copy];
        };
        let always_runs = copy.needs.is_empty();
        let part = |(&from, &to)| Copy {
            accesses: vec![Access::Read(from), Access::Write(to)],
            needs: vec![from],
            otherwise: always_runs.then_some(Access::Forget(to)).into_iter().collect(),
            ..Copy::default()
        };
        [copy].into_iter().chain(self.parts_of(from).iter().zip(self.parts_of(to)).map(part)).collect()
    }
}
