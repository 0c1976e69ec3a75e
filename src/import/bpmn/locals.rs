//! Local variables. An input mapping or a multi-instance marker gives a node variables of its own, which hide those of
//! the same name around it. Each gets a name such as `x#2`, so that all else can treat variables as global.

use ahash::{AHashMap, AHashSet};
use bauml_lang::workflow::{Expression, names_in};

use super::graph::{Graph, NodeId};
use super::mappings::{Assignment, Mappings};

/// From a name as it is written to that of a local variable.
type Names = AHashMap<String, String>;

#[derive(Default)]
pub struct Locals {
    by_node: AHashMap<NodeId, Names>,
    /// The nodes whose variables hide the outer ones even from code.
    sealed: AHashSet<NodeId>,
    /// The local variables of each written name.
    all: AHashMap<String, Vec<String>>,
}

pub fn root(path: &str) -> &str {
    path.split('.').next().unwrap_or(path)
}

/// The name of a variable as it is written.
pub fn written(name: &str) -> &str {
    name.rsplit_once('#').filter(|(_, count)| count.parse::<usize>().is_ok()).map_or(name, |(name, _)| name)
}

fn renamed_path(path: &str, new: &mut impl FnMut(&str) -> Option<String>) -> String {
    new(root(path)).map_or_else(|| path.to_owned(), |name| name + &path[root(path).len()..])
}

/// An opaque text with other names for its variables.
pub fn renamed_text(text: &str, new: &mut impl FnMut(&str) -> Option<String>) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for (start, name) in names_in(text) {
        if let Some(other) = new(name) {
            result.extend([&text[done..start], &other]);
            done = start + name.len();
        }
    }
    result + &text[done..]
}

fn rename(expression: &mut Expression, new: &mut impl FnMut(&str) -> Option<String>) {
    match expression {
        Expression::Variable(path) => *path = renamed_path(path, new),
        Expression::Opaque(text) | Expression::Count(text) => *text = renamed_text(text, new),
        _ => expression.parts_mut().iter_mut().for_each(|part| rename(part, new)),
    }
}

/// The subprocesses around a node, innermost first.
fn around(graph: &Graph, id: NodeId) -> impl Iterator<Item = NodeId> {
    graph.enclosing(graph.nodes[id].scope).filter_map(|scope| graph.scopes[scope].owner)
}

impl Locals {
    /// Adds a local variable to `names`, unless they have it, and gives its new name.
    fn add(&mut self, names: &mut Names, name: &str) -> String {
        let new = || {
            let all = self.all.entry(name.to_owned()).or_default();
            let local = format!("{name}#{}", all.len() + 2);
            all.push(local.clone());
            local
        };
        names.entry(name.to_owned()).or_insert_with(new).clone()
    }

    /// The local variable that a name means just outside a node, if any.
    fn outside(&self, graph: &Graph, id: NodeId, name: &str) -> Option<String> {
        around(graph, id).find_map(|holder| self.by_node.get(&holder)?.get(name).cloned())
    }

    /// Every variable with this written name or path.
    pub fn namesakes(&self, path: &str) -> Vec<String> {
        let locals = self.all.get(root(path)).into_iter().flatten();
        locals.map(|local| format!("{local}{}", &path[root(path).len()..])).chain([path.to_owned()]).collect()
    }

    pub fn of(&self, id: NodeId) -> impl Iterator<Item = &str> {
        self.by_node.get(&id).into_iter().flat_map(|names| names.values()).map(String::as_str)
    }

    /// The local variables that code at a node can write, and the global ones that it cannot.
    pub fn reach(&self, graph: &Graph, id: NodeId, is_inside: bool) -> [Vec<&str>; 2] {
        let (mut open, mut hidden) = (Vec::new(), AHashSet::new());
        for holder in is_inside.then_some(id).into_iter().chain(around(graph, id)) {
            for (name, local) in self.by_node.get(&holder).into_iter().flatten() {
                open.extend((!hidden.contains(&name[..])).then_some(&local[..]));
                hidden.extend(self.sealed.contains(&holder).then_some(&name[..]));
            }
        }
        [open, hidden.into_iter().collect()]
    }

    /// Gives the variables of a condition that leaves a node their new names.
    pub fn resolve_condition(&self, graph: &Graph, id: NodeId, condition: &mut Expression) {
        rename(condition, &mut |name| self.outside(graph, id, name));
    }

    /// Does the same for a node's mappings. It comes after the subprocesses around the node.
    ///
    /// `known` is given if the node's work has results that only its outputs see. It has the names that the process uses.
    pub fn resolve(
        &mut self,
        graph: &Graph,
        id: NodeId,
        node: &mut Mappings,
        known: Option<&AHashSet<String>>,
    ) {
        let mut own = Names::new();
        node.unset.iter().for_each(|name| _ = self.add(&mut own, root(name)));
        let unset = own.clone();
        for Assignment { target, source, .. } in &mut node.inputs {
            // Camunda 8 lets an input read an earlier one. Camunda 7 does not promise which of the two it gets.
            let is_earlier = |path: &str| own.contains_key(root(path)) && !unset.contains_key(root(path));
            if !node.is_zeebe && source.variables().any(is_earlier) {
                *source = Expression::Opaque(source.to_string());
            }
            rename(source, &mut |name| own.get(name).cloned().or_else(|| self.outside(graph, id, name)));
            *target = renamed_path(target, &mut |name| Some(self.add(&mut own, name)));
        }
        if let Some(Assignment { target, source, .. }) = &mut node.script {
            rename(source, &mut |name| own.get(name).cloned().or_else(|| self.outside(graph, id, name)));
            if node.is_zeebe && !node.outputs.is_empty() {
                self.add(&mut own, root(target));
            }
            *target = renamed_path(target, &mut |name| {
                own.get(name).cloned().or_else(|| self.outside(graph, id, name))
            });
        }
        self.resolve_outputs(graph, id, node, [&own, &unset], known);
        let lists = node.collections.iter_mut().map(|list| &mut list.target);
        for target in lists.chain(&mut node.associated) {
            *target = renamed_path(target, &mut |name| self.outside(graph, id, name));
        }
        self.sealed.extend(node.is_zeebe.then_some(id));
        self.by_node.insert(id, own);
    }

    fn resolve_outputs(
        &mut self,
        graph: &Graph,
        id: NodeId,
        node: &mut Mappings,
        [own, unset]: [&Names; 2],
        known: Option<&AHashSet<String>>,
    ) {
        let (mut results, mut earlier) = (Names::new(), Names::new());
        // An instance of a multi-instance activity hands its outputs to its own scope first.
        let is_instance = node.is_zeebe && unset.contains_key("loopCounter");
        for Assignment { target, source, language } in &mut node.outputs {
            if let Some(known) = known {
                // A name that nothing else uses, or that is mapped to itself, is surely a result of the node's own work.
                let is_copy = matches!(source, Expression::Variable(path) if path == target);
                source.replace_variables(&mut |path| {
                    let is_given = own.contains_key(root(path)) || (!is_copy && known.contains(root(path)));
                    if is_given {
                        Expression::Variable(path.to_owned())
                    } else {
                        Expression::Opaque(path.to_owned())
                    }
                });
            }
            rename(source, &mut |name| {
                if let Some(local) = earlier.get(name).or(own.get(name)) {
                    return Some(local.clone());
                }
                let outer = self.outside(graph, id, name);
                if known.is_none() {
                    return outer;
                }
                let (is_new, local) = (!results.contains_key(name), self.add(&mut results, name));
                let source = Expression::Variable(outer.unwrap_or_else(|| name.to_owned()));
                node.results.extend(is_new.then(|| Assignment {
                    target: local.clone(),
                    source,
                    language: *language,
                }));
                Some(local)
            });
            let name = std::mem::take(target);
            *target = renamed_path(&name, &mut |name| {
                own.get(name).filter(|_| is_instance).cloned().or_else(|| self.outside(graph, id, name))
            });
            if node.is_zeebe {
                earlier.insert(name, target.clone());
            }
        }
    }
}
