//! The nodes and variables of workflows, and their uses in temporal formulas.
//!
//! A node or variable that nothing declares is declared by its first mention. Workflows that call each other share their
//! variables, and a formula about a workflow may name the actions of those that it calls.

use ahash::AHashMap;
use petgraph::unionfind::UnionFind;

use super::declarations::Builder;
use super::{Form, Kind, SymbolId};
use crate::syntax::*;
use crate::workflow::Behaviour;

const FIXED: [&str; 3] = ["start", "stop", "end"];

struct Calls {
    callees: AHashMap<SymbolId, Vec<SymbolId>>,
    connected: UnionFind<SymbolId>,
    /// By the representative of the connected workflows, and by name.
    variables: AHashMap<(SymbolId, String), SymbolId>,
}

impl Calls {
    fn reached_from(&self, workflow: SymbolId) -> Vec<SymbolId> {
        let (mut reached, mut seen) = (vec![workflow], ahash::AHashSet::from([workflow]));
        let mut done = 0;
        while let Some(next) = reached.get(done).copied() {
            reached
                .extend(self.callees.get(&next).into_iter().flatten().filter(|&&callee| seen.insert(callee)));
            done += 1;
        }
        reached
    }
}

impl Builder {
    /// `symbols` has the symbol of each declaration.
    pub fn workflows(&mut self, declarations: &[Declaration], symbols: &[Option<SymbolId>]) {
        let declared =
            || declarations.iter().zip(symbols).filter_map(|(one, symbol)| Some((one, (*symbol)?)));
        let connected = UnionFind::new(self.index.symbols.len());
        let mut calls = Calls { callees: AHashMap::new(), connected, variables: AHashMap::new() };
        for (declaration, caller) in declared() {
            let callees: Vec<_> = match declaration {
                Declaration::Workflow(workflow) => {
                    let names = workflow.actions.iter().flat_map(|action| &action.calls);
                    names.filter_map(|name| self.mention(name, Kind::Workflow)).collect()
                }
                Declaration::Imported(workflow)
                    if let Behaviour::Activity(activity) = &workflow.behaviour =>
                {
                    let names = activity.callees().into_iter().map(|name| Name::new(name, workflow.span));
                    names.filter_map(|name| self.mention(&name, Kind::Workflow)).collect()
                }
                _ => continue,
            };
            callees.iter().for_each(|&callee| _ = calls.connected.union(caller, callee));
            calls.callees.insert(caller, callees);
        }
        for (declaration, symbol) in declared() {
            match declaration {
                Declaration::Workflow(workflow) => self.workflow(workflow, symbol, &mut calls),
                Declaration::Imported(workflow) => self.imported_workflow(workflow, symbol, &mut calls),
                _ => {}
            }
        }
        for declaration in declarations {
            if let Declaration::Temporal(query) = declaration
                && let Some(workflow) = self.mention(&query.workflow, Kind::Workflow)
            {
                let reached = calls.reached_from(workflow);
                for name in &query.injecting {
                    self.action_in(&reached, name);
                    self.variable_in(workflow, name, &calls);
                }
                self.formula(&query.formula, &reached, &calls);
            }
        }
    }

    fn workflow(&mut self, workflow: &Workflow, symbol: SymbolId, calls: &mut Calls) {
        let parent = Some(symbol);
        workflow.controls.iter().for_each(|(_, name)| _ = self.declare_name(name, Kind::Node, parent));
        workflow.actions.iter().for_each(|action| _ = self.declare(&action.name, Kind::Node, parent));
        for name in workflow.edges.iter().flat_map(|edge| [&edge.from, &edge.to]) {
            match self.find(parent, Kind::Node, &name.text) {
                None if !FIXED.contains(&name.text.as_str()) => {
                    _ = self.declare_name(name, Kind::Node, parent)
                }
                node => self.occurs(name.span, node, Form::Plain),
            }
        }
        let accessed = workflow.actions.iter().flat_map(|action| action.writes.iter().chain(&action.reads));
        let declared: Vec<_> = workflow.variables.iter().map(|variable| &variable.name).collect();
        let mut conditions: Vec<_> =
            workflow.actions.iter().flat_map(|action| action.pre.iter().chain(&action.post)).collect();
        let mut read = Vec::new();
        for guard in workflow.edges.iter().flat_map(|edge| &edge.guard) {
            match &guard.kind {
                WorkflowGuardKind::Else => {}
                WorkflowGuardKind::Label(label, reads) => {
                    read.extend(reads);
                    read.extend(declared.iter().any(|name| name.text == label.text).then_some(label));
                }
                WorkflowGuardKind::Condition(condition) => conditions.push(condition),
            }
        }
        while let Some(condition) = conditions.pop() {
            match &condition.kind {
                ExprKind::Operation(_, operands) => conditions.extend(operands),
                ExprKind::If(parts) => conditions.extend(&parts[..]),
                ExprKind::Feature(feature) => match (&feature.source, &feature.arguments) {
                    (Some(source), Arguments::Values(others)) => {
                        conditions.extend(others.iter().chain([source]))
                    }
                    _ if declared.iter().any(|name| name.text == feature.name.text) => {
                        read.push(&feature.name)
                    }
                    _ => {}
                },
                _ => {}
            }
        }
        for name in declared.iter().copied().chain(accessed).chain(read) {
            self.variable(name, symbol, calls);
        }
    }

    fn imported_workflow(
        &mut self,
        workflow: &crate::workflow::Workflow,
        symbol: SymbolId,
        calls: &mut Calls,
    ) {
        for (label, element) in workflow.diagram.labels().into_iter().zip(&workflow.diagram.elements) {
            if element.kind.ends().is_none() {
                self.declare_name(&Name::new(label, element.span), Kind::Node, Some(symbol));
            }
        }
        for variable in workflow.variables.iter().filter(|variable| !variable.hidden) {
            self.variable(&Name::new(&variable.name, variable.span), symbol, calls);
        }
    }

    fn variable(&mut self, name: &Name, workflow: SymbolId, calls: &mut Calls) {
        let key = (calls.connected.find(workflow), name.text.clone());
        let symbol = *calls
            .variables
            .entry(key)
            .or_insert_with(|| self.declare_name(name, Kind::Variable, Some(workflow)));
        self.occurs(name.span, Some(symbol), Form::Plain);
    }

    fn variable_in(&mut self, workflow: SymbolId, name: &Name, calls: &Calls) {
        let key = (calls.connected.find(workflow), name.text.clone());
        self.occurs(name.span, calls.variables.get(&key).copied(), Form::Plain);
    }

    /// The name stands for the action of that name in each of the workflows.
    fn action_in(&mut self, workflows: &[SymbolId], name: &Name) {
        for &workflow in workflows {
            self.occurs(name.span, self.find(Some(workflow), Kind::Node, &name.text), Form::Plain);
        }
    }

    fn formula(&mut self, formula: &Expr, reached: &[SymbolId], calls: &Calls) {
        let (operator, operands) = match &formula.kind {
            ExprKind::Operation(_, operands) => ("", operands),
            ExprKind::Feature(feature) if let Arguments::Values(operands) = &feature.arguments => {
                (feature.name.text.as_str(), operands)
            }
            _ => return,
        };
        for operand in operands {
            match (operator, operand.as_name()) {
                ("fired" | "enabled", Some(name)) => self.action_in(reached, name),
                (_, Some(name)) => self.variable_in(reached[0], name, calls),
                (_, None) => self.formula(operand, reached, calls),
            }
        }
    }
}
