//! Executes one event from start to commit, by playing the token game on its activity.
//!
//! Tokens lie on edges. Tasks and decisions move them one step at a time, and every other node passes them on
//! at once. The state before the event is never changed, so dropping the [`Activation`] rolls the event back.

use bauml_lang::model::{EdgeId, Event, EventId, Guard, Model, NodeId, NodeKind, Tag, TaskId, VariableId};

use super::evaluate::holds;
use super::lifecycle::Trigger;
use super::{
    Act, Attempt, Cause, Choice, Chooser, Halt, Limit, Next, State, Step, Upkeep, Value, effects, evaluate,
    violations,
};
use crate::runtime::ambient;
use crate::runtime::cost::price;

/// How often tokens may pass control nodes between two steps. Only a cycle with no step on it needs more.
const MAX_PASSES: usize = 1_000_000;

/// An event that has started.
#[derive(Clone, Debug)]
pub struct Activation<'a> {
    model: &'a Model,
    event: EventId,
    before: State,
    state: State,
    /// The event's parameters, then the local variables that have received the result of a task.
    variables: Vec<(VariableId, Value)>,
    tokens: Vec<usize>,
    acts: Vec<Act>,
}

impl<'a> Activation<'a> {
    /// Starts the event in a valid state, if the arguments are of their types and each subject has an open
    /// transition.
    pub fn start(
        model: &'a Model,
        state: &State,
        event: EventId,
        arguments: &[Value],
    ) -> Result<Self, Cause> {
        let activity = &model[event];
        if arguments.len() != activity.parameters.len() {
            return Err(Cause::Arity(activity.parameters.len()));
        }
        let variables: Vec<_> = activity.parameters.iter().copied().zip(arguments.iter().cloned()).collect();
        check_arguments(model, state, &variables)?;
        let tokens = vec![0; activity.edges.len()];
        let mut activation = Self {
            model,
            event,
            before: state.clone(),
            state: state.clone(),
            variables,
            tokens,
            acts: Vec::new(),
        };
        activation.trigger().check_start()?;
        let starts = activity.nodes.iter().filter(|node| matches!(node.kind, NodeKind::Start));
        activation.mark(starts.flat_map(|start| start.outgoing.iter().copied()).collect())?;
        Ok(activation)
    }

    pub fn activity(&self) -> &'a Event {
        &self.model[self.event]
    }

    /// The current state, which need not be valid.
    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn variables(&self) -> &[(VariableId, Value)] {
        &self.variables
    }

    /// The number of tokens on each edge.
    pub fn tokens(&self) -> &[usize] {
        &self.tokens
    }

    pub fn acts(&self) -> &[Act] {
        &self.acts
    }

    /// The tasks that control has arrived at, and the edges that decisions may take.
    pub fn options(&self) -> Result<Vec<Next>, Limit> {
        let mut options = Vec::new();
        for node in self.waiting() {
            match self.activity().nodes[node].kind {
                NodeKind::Call { .. } => options.push(Next::Task(node)),
                NodeKind::Decision => options.extend(self.open_edges(node)?.into_iter().map(Next::Branch)),
                _ => {}
            }
        }
        Ok(options)
    }

    /// Makes moves until the chooser has no more.
    pub fn play(&mut self, chooser: &mut dyn Chooser) -> Result<(), Cause> {
        while let Some(next) = chooser.next(self) {
            self.advance(next, chooser)?;
        }
        Ok(())
    }

    pub fn advance(&mut self, next: Next, chooser: &mut dyn Chooser) -> Result<(), Cause> {
        match next {
            Next::Branch(edge) => self.branch(edge),
            Next::Task(node) => self.perform(node, chooser),
        }
    }

    /// The task at the node, with its arguments, if control has arrived there and its preconditions hold.
    pub fn arrive(&self, node: NodeId, chooser: &mut dyn Chooser) -> Result<(TaskId, Vec<Value>), Cause> {
        let (model, event) = (self.model, self.event);
        self.token_before(node)?;
        let NodeKind::Call { task, arguments: written, .. } = &self.activity().nodes[node].kind else {
            return Err(Cause::NotArrived { event, node });
        };
        let mut bindings = Vec::new();
        for (position, (&parameter, argument)) in model[*task].parameters.iter().zip(written).enumerate() {
            let ty = &model[parameter].ty;
            let value = match argument {
                Some(argument) => evaluate(model, &self.state, &self.variables, argument)?,
                None => effects::choose(model, &self.state, chooser, *task, Choice::Argument(position), ty)?,
            };
            bindings.push((parameter, value));
        }
        check_arguments(model, &self.state, &bindings)?;
        let mut unmet = Vec::new();
        for (position, pre) in model[*task].pre.iter().enumerate() {
            if !holds(model, &self.state, &bindings, pre)? {
                unmet.push(position);
            }
        }
        let arguments = bindings.into_iter().map(|(_, value)| value).collect();
        if unmet.is_empty() {
            Ok((*task, arguments))
        } else {
            Err(Cause::Precondition { node, task: *task, arguments, unmet })
        }
    }

    /// The tag of the end that control has reached, if no other token is left.
    pub fn tag(&self) -> Option<Tag> {
        match (self.waiting().as_slice(), self.tokens.iter().sum()) {
            (&[node], 1usize) => match self.activity().nodes[node].kind {
                NodeKind::End(tag) => Some(tag),
                _ => None,
            },
            _ => None,
        }
    }

    pub fn commit(&self) -> Result<Step, Cause> {
        self.commit_with(None)
    }

    /// With an [`Upkeep`], only the rules that the event can have broken are checked.
    pub fn commit_with(&self, upkeep: Option<&Upkeep>) -> Result<Step, Cause> {
        ambient::charge(price::MOVE).map_err(|_| Limit::Deadline)?;
        let tag =
            self.tag().ok_or_else(|| Cause::Unfinished { event: self.event, waiting: self.waiting() })?;
        let broken = match upkeep {
            Some(upkeep) => upkeep.violations(self.model, &self.before, &self.state)?,
            None => violations(self.model, &self.state)?,
        };
        if !broken.is_empty() {
            return Err(Cause::Invalid(broken));
        }
        let created: Vec<_> =
            self.acts.iter().filter_map(Act::task).flat_map(|task| task.created.clone()).collect();
        let transitions = self.trigger().matches(&self.state, tag, &created)?;
        let (arguments, acts, state) = (self.arguments(), self.acts.clone(), self.state.clone());
        Ok(Step { event: self.event, arguments, acts, tag, transitions, state })
    }

    /// Gives the event up without committing, and returns the record of what it did.
    pub fn halt(self, halt: Halt) -> Attempt {
        Attempt { event: self.event, arguments: self.arguments(), acts: self.acts, halt, state: self.state }
    }

    fn parameters(&self) -> &[(VariableId, Value)] {
        &self.variables[..self.activity().parameters.len()]
    }

    fn arguments(&self) -> Vec<Value> {
        self.parameters().iter().map(|(_, value)| value.clone()).collect()
    }

    fn trigger(&self) -> Trigger<'_> {
        Trigger { model: self.model, event: self.event, parameters: self.parameters(), before: &self.before }
    }

    /// The nodes that have a token on an incoming edge.
    fn waiting(&self) -> Vec<NodeId> {
        (0..self.activity().nodes.len()).filter(|&node| self.token_before(node).is_ok()).collect()
    }

    fn token_before(&self, node: NodeId) -> Result<EdgeId, Cause> {
        let incoming = self.activity().nodes.get(node).map_or(&[][..], |node| &node.incoming);
        let marked = incoming.iter().copied().find(|&edge| self.tokens[edge] > 0);
        marked.ok_or(Cause::NotArrived { event: self.event, node })
    }

    fn open_edges(&self, decision: NodeId) -> Result<Vec<EdgeId>, Limit> {
        let (mut open, mut otherwise) = (Vec::new(), Vec::new());
        for &edge in &self.activity().nodes[decision].outgoing {
            match &self.activity().edges[edge].guard {
                Guard::Else => otherwise.push(edge),
                Guard::When(guard) if !holds(self.model, &self.state, &self.variables, guard)? => {}
                Guard::When(_) | Guard::Open => open.push(edge),
            }
        }
        Ok(if open.is_empty() { otherwise } else { open })
    }

    fn branch(&mut self, edge: EdgeId) -> Result<(), Cause> {
        let (event, activity) = (self.event, self.activity());
        let decision = activity.edges.get(edge).map_or(usize::MAX, |edge| edge.from);
        let token = self.token_before(decision)?;
        if !matches!(activity.nodes[decision].kind, NodeKind::Decision)
            || !self.open_edges(decision)?.contains(&edge)
        {
            return Err(Cause::Guard { event, edge });
        }
        self.tokens[token] -= 1;
        self.acts.push(Act::Branch(edge));
        self.mark(vec![edge])
    }

    fn perform(&mut self, node: NodeId, chooser: &mut dyn Chooser) -> Result<(), Cause> {
        let (task, arguments) = self.arrive(node, chooser)?;
        ambient::count(price::MOVE + price::VALUE * self.model[task].writes.len() as u64);
        let (performed, state) = effects::execute(self.model, &self.state, node, task, arguments, chooser)?;
        let earlier = || self.acts.iter().filter_map(Act::task).flat_map(|task| &task.created);
        let is_old = |object| self.before.exists(object) || earlier().any(|other| other.object == object);
        if let Some(reused) = performed.created.iter().find(|creation| is_old(creation.object)) {
            return Err(Cause::NotNew(reused.class));
        }
        let call = &self.activity().nodes[node];
        if let (NodeKind::Call { keeps: Some(variable), .. }, Some(result)) = (&call.kind, &performed.result)
        {
            let mut locals = self.variables.split_off(self.activity().parameters.len());
            locals.retain(|(local, _)| local != variable);
            locals.push((*variable, result.clone()));
            locals.sort();
            self.variables.extend(locals);
        }
        let token = self.token_before(node)?;
        self.tokens[token] -= 1;
        self.state = state;
        self.acts.push(Act::Task(performed));
        self.mark(call.outgoing.clone())
    }

    /// Puts a token on each edge, and lets merges, forks and joins pass them on.
    fn mark(&mut self, mut edges: Vec<EdgeId>) -> Result<(), Cause> {
        let activity = self.activity();
        for _ in 0..MAX_PASSES {
            let Some(edge) = edges.pop() else { return Ok(()) };
            self.tokens[edge] += 1;
            let node = &activity.nodes[activity.edges[edge].to];
            let taken = match node.kind {
                NodeKind::Merge | NodeKind::Fork => std::slice::from_ref(&edge),
                NodeKind::Join if node.incoming.iter().all(|&edge| self.tokens[edge] > 0) => &node.incoming,
                _ => continue,
            };
            taken.iter().for_each(|&edge| self.tokens[edge] -= 1);
            edges.extend(&node.outgoing);
        }
        Err(Limit::Work.into())
    }
}

fn check_arguments(model: &Model, state: &State, bindings: &[(VariableId, Value)]) -> Result<(), Cause> {
    match bindings.iter().find(|(parameter, value)| !state.admits(model, &model[*parameter].ty, value)) {
        Some((parameter, value)) => Err(Cause::Argument { parameter: *parameter, value: value.clone() }),
        None => Ok(()),
    }
}
