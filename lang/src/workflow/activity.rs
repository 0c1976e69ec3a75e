//! A UML-style activity graph: what `.bauml` workflows, XMI activities and WBM processes become.

use super::{Access, ElementId, Slot, Updates};

/// Position in [`Activity::nodes`].
pub type NodeId = usize;
/// Position in [`Activity::edges`].
pub type EdgeId = usize;

/// A graph of actions and control nodes, through which tokens flow.
#[derive(Clone, Debug, Default)]
pub struct Activity {
    /// The notation that it was written in.
    pub dialect: Dialect,
    /// Its nodes. Those of a subprocess are in that node's body.
    pub nodes: Vec<Node>,
    /// The flows between its nodes.
    pub edges: Vec<Edge>,
    /// The alternative sets of [`NodeKind::Input`] nodes that start with a token. With none, all do.
    pub input_sets: Vec<Vec<NodeId>>,
    /// The sets of [`NodeKind::Output`] nodes of which a WBM process must fill exactly one.
    pub output_sets: Vec<Vec<NodeId>>,
    /// For each output set, the positions of the input sets that it can follow. With none, any.
    pub related: Vec<Vec<usize>>,
    /// The values that its guards depend on. A subprocess uses those of the whole activity.
    pub slots: Vec<Slot>,
}

/// The notation of an activity, which decides the default token flow and what a proper end is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Dialect {
    /// A `workflow` of a `.bauml` file.
    #[default]
    Bauml,
    /// A UML activity in XMI.
    Xmi,
    /// A process of IBM WebSphere Business Modeler.
    Wbm,
}

/// An action, a control node or an object node.
#[derive(Clone, Debug)]
pub struct Node {
    /// The element of the diagram that it stands for.
    pub element: ElementId,
    /// What it does with tokens.
    pub kind: NodeKind,
    /// What it does to variables, in order.
    pub accesses: Vec<Access>,
    /// What it needs of the values when it starts.
    pub precondition: Updates,
    /// What it does to the values, and what must hold of them when it ends.
    pub updates: Updates,
    /// For a decision that evaluates opaque values, the step in which no guard holds.
    pub gap: Option<Gap>,
    /// For a decision, the unexpected values with which no guard holds. See [`Net::excuses`](super::Net::excuses).
    pub excuse: Option<Updates>,
    /// Alternative sets of incoming edges. With none, the kind says which edges the node needs.
    pub input_sets: Vec<PinSet>,
    /// Alternative sets of outgoing edges. With none, the kind says which edges the node marks.
    pub output_sets: Vec<PinSet>,
    /// Whether it gets a token of its own when the activity starts, as an action with no way in does.
    pub starts: bool,
    /// Whether tokens that wait in front of it may be left over, as at an accept-event action.
    pub may_wait: bool,
    /// Whether its step discards every other token of its activity, as an unhandled exception does.
    pub aborts: bool,
    /// The interruptible region that holds it. Tokens inside one may be left over.
    pub region: Option<usize>,
    /// How often a subprocess runs its body for one token.
    pub rounds: Rounds,
    /// Whether the source lets more instances of it run at once than its tokens show. Only a query could
    /// observe the difference.
    pub has_more_instances: bool,
    /// For a data store or an output parameter, how many tokens the source lets it hold. The net puts in more,
    /// so no check passes if it can.
    pub capacity: Option<u32>,
    /// For a stop node, the position of the output set on which it ends the activity.
    pub delivers: Option<usize>,
}

/// The values with which a token cannot leave a decision. Opaque values are chosen in the decision's own step, so a token
/// that merely waited would get new ones until a guard held.
#[derive(Clone, Debug)]
pub struct Gap {
    /// That no guard holds.
    pub updates: Updates,
    /// See [`Branching::entangled`](super::Branching::entangled).
    pub entangled: Option<[String; 2]>,
}

/// How often a subprocess runs its body for one token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rounds {
    /// Exactly once.
    One,
    /// Once or more.
    AtLeastOne,
    /// Any number of times, perhaps never.
    Any,
}

/// How many tokens a pin takes or gives in one step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Multiplicity {
    /// The lower bound.
    pub least: u32,
    /// The upper bound, which may be [`Self::UNLIMITED`].
    pub most: u32,
}

impl Multiplicity {
    /// The upper bound `*`.
    pub const UNLIMITED: u32 = u32::MAX;
    /// Exactly one token.
    pub const ONE: Self = Self { least: 1, most: 1 };
    const GREATEST: u32 = 1_000_000;

    /// Reads a file's lower and upper bound, each of which is 1 if missing. The error is the text of a bound
    /// that is no number, or is too large.
    pub fn parse<'t>(lower: Option<&'t str>, upper: Option<&'t str>) -> Result<Self, &'t str> {
        let number = |text: Option<&'t str>| match text.map(str::trim) {
            None | Some("") => Ok(1),
            Some(text) => text.parse().ok().filter(|&bound| bound <= Self::GREATEST).ok_or(text),
        };
        let is_unlimited = matches!(upper.map(str::trim), Some("*" | "-1" | "n" | "unbounded" | "unlimited"));
        let (least, most) = (number(lower)?, if is_unlimited { Self::UNLIMITED } else { number(upper)? });
        Ok(Self { least, most: most.max(least).max(1) })
    }
}

/// What a node does with tokens.
#[derive(Clone, Debug)]
pub enum NodeKind {
    /// An initial node: has a token when the activity starts.
    Start,
    /// A flow final node: takes one token.
    End,
    /// An activity final node: ends the activity.
    Stop,
    /// Waits for all its edges and marks all its edges.
    Action,
    /// An action that runs the workflow of this name. It is a plain action if the model has none.
    Call(String),
    /// An action that runs an activity of its own, whose elements are in the same diagram. If the body
    /// has input and output sets, they correspond by position to the node's.
    Subprocess(Box<Activity>),
    /// Takes a token from any edge and marks any one edge.
    Decision,
    /// Marks any non-empty choice of its output sets.
    InclusiveDecision,
    /// Passes on a token from any incoming edge.
    Merge,
    /// Marks all its outgoing edges.
    Fork,
    /// Waits for all its incoming edges.
    Join,
    /// Holds tokens from any incoming edge, and passes each along one outgoing edge.
    Buffer,
    /// A buffer whose tokens may pile up and be left over. A node that needs other tokens too only reads it.
    Store,
    /// An input parameter, which starts with a token.
    Input {
        /// Whether it may also start without one.
        optional: bool,
    },
    /// An output parameter, which keeps its tokens.
    Output {
        /// Whether the activity may end without filling it.
        optional: bool,
    },
}

/// Edges that are taken, or marked, together.
#[derive(Clone, Debug, Default)]
pub struct PinSet {
    /// The element of the diagram that it stands for, if there is one.
    pub element: Option<ElementId>,
    /// The edges at its pins.
    pub edges: Vec<EdgeId>,
    /// Those of `edges` at optional pins: an input is emptied if marked, an output may stay empty.
    pub optional: Vec<EdgeId>,
    /// For an output set, the positions of the input sets that it can follow. With none, any.
    pub follows: Vec<usize>,
}

/// A control flow or an object flow.
#[derive(Clone, Debug)]
pub struct Edge {
    /// The element of the diagram that it stands for.
    pub element: ElementId,
    /// The node at which it starts.
    pub from: NodeId,
    /// The node at which it ends.
    pub to: NodeId,
    /// Whether it has a guard. What a guard reads is in its node's accesses.
    pub guarded: bool,
    /// What the guard needs of the values. With nothing, the edge is a free choice.
    pub updates: Updates,
    /// What a fork needs of them to leave the edge out.
    pub unmet: Updates,
    /// The interruptible region that is emptied when a token leaves along this edge.
    pub interrupts: Option<usize>,
    /// The multiplicity of the pin at which it starts, if there is one.
    pub gives: Option<Multiplicity>,
    /// The multiplicity of the pin at which it ends, if there is one.
    pub takes: Option<Multiplicity>,
}

impl Node {
    /// A node with no accesses, pin sets or region, and with every flag off.
    pub fn new(element: ElementId, kind: NodeKind) -> Self {
        let (accesses, input_sets, output_sets) = Default::default();
        Self {
            element,
            kind,
            accesses,
            updates: Vec::new(),
            precondition: Vec::new(),
            gap: None,
            excuse: None,
            input_sets,
            output_sets,
            starts: false,
            may_wait: false,
            aborts: false,
            region: None,
            rounds: Rounds::One,
            has_more_instances: false,
            capacity: None,
            delivers: None,
        }
    }
}

impl Activity {
    /// Adds a node, and returns its position.
    pub fn add_node(&mut self, node: Node) -> NodeId {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Adds an edge with no guard and no pins, and returns its position.
    pub fn add_edge(&mut self, element: ElementId, from: NodeId, to: NodeId) -> EdgeId {
        self.edges.push(Edge {
            element,
            from,
            to,
            guarded: false,
            updates: Vec::new(),
            unmet: Vec::new(),
            interrupts: None,
            gives: None,
            takes: None,
        });
        self.edges.len() - 1
    }

    /// The actions that have an edge into them and none out, so that their tokens vanish without reaching a
    /// final node.
    pub fn dead_ends(&self) -> Vec<NodeId> {
        let mut sides = vec![(false, false); self.nodes.len()];
        for edge in &self.edges {
            (sides[edge.to].0, sides[edge.from].1) = (true, true);
        }
        let is_action = |id: NodeId| {
            matches!(self.nodes[id].kind, NodeKind::Action | NodeKind::Call(_) | NodeKind::Subprocess(_))
        };
        (0..sides.len()).filter(|&id| sides[id] == (true, false) && is_action(id)).collect()
    }

    /// The names that its calls refer to, those in its subprocesses included.
    pub fn callees(&self) -> Vec<&str> {
        let (mut names, mut pending) = (Vec::new(), vec![self]);
        while let Some(activity) = pending.pop() {
            for node in &activity.nodes {
                match &node.kind {
                    NodeKind::Call(name) => names.push(name.as_str()),
                    NodeKind::Subprocess(body) => pending.push(body),
                    _ => {}
                }
            }
        }
        names
    }
}
