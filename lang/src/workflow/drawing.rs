//! How a file draws an element: where it is, where its label is, and BPMN's symbol for it.
//!
//! None of this has a bearing on a verdict.

use super::Point;
use crate::source::FileId;

/// How the file draws one element.
#[derive(Clone, Debug, Default)]
pub struct Drawing {
    /// `None` in a notation other than BPMN.
    pub symbol: Option<Symbol>,
    /// The file, and which of its pages the points are on. BPMN calls a page a plane.
    pub plane: (FileId, usize),
    /// A node's top left and bottom right corners, or a flow's waypoints. Empty if the file has none.
    pub points: Vec<Point>,
    /// The top left and bottom right corners of its label.
    pub label: Option<[Point; 2]>,
    /// Whether a subprocess shows what it holds, if the file says so.
    pub is_expanded: Option<bool>,
}

/// A symbol of BPMN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbol {
    /// A circle.
    Event {
        /// What decides its border, and whether its icon is filled.
        position: EventPosition,
        /// What decides its icon. A plain event has none.
        trigger: Option<EventTrigger>,
        /// One that does not interrupt is dashed.
        interrupts: bool,
    },
    /// A diamond.
    Gateway(GatewayType),
    /// A rounded box.
    Activity {
        /// What decides its border, or the icon in its corner.
        kind: ActivityType,
        /// The marker for a loop or for several instances.
        repeats: Option<LoopType>,
        /// Whether it has the marker for compensation.
        compensates: bool,
    },
    /// A sheet of paper.
    DataObject {
        /// Whether it is an input or an output of its process.
        role: Option<DataRole>,
        /// Whether it stands for a list.
        is_collection: bool,
    },
    /// A cylinder.
    DataStore,
    /// The box of a participant.
    Pool {
        /// Whether its name is at the top, and not along the left side.
        is_vertical: bool,
        /// Whether it stands for several participants.
        is_multiple: bool,
    },
    /// A part of a pool.
    Lane {
        /// Whether its name is at the top, and not along the left side.
        is_vertical: bool,
    },
    /// A text beside a bracket.
    Annotation,
    /// A dashed box around elements that belong together.
    Group,
    /// A solid arrow.
    SequenceFlow,
    /// A sequence flow with a slash at its start.
    DefaultFlow,
    /// A sequence flow with a small diamond at its start, which only one that leaves an activity has.
    ConditionalFlow,
    /// A dashed arrow that starts with a small circle.
    MessageFlow,
    /// A dotted line.
    Association {
        /// Whether it has an arrowhead at its start, and at its end.
        heads: [bool; 2],
    },
}

/// Where in a process an event is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are BPMN's own")]
pub enum EventPosition {
    Start,
    /// On a flow, or on the boundary of an activity.
    Catch,
    Throw,
    End,
}

/// What an event waits for or brings about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are BPMN's own")]
pub enum EventTrigger {
    Message,
    Timer,
    Conditional,
    Signal,
    Link,
    Terminate,
    Compensation,
    Error,
    Escalation,
    Cancel,
    Multiple,
    ParallelMultiple,
}

/// How a gateway splits and joins.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are BPMN's own")]
pub enum GatewayType {
    Exclusive,
    Parallel,
    Inclusive,
    Complex,
    EventBased,
    /// An event-based gateway that starts its process.
    Instantiating,
    ParallelEventBased,
}

/// The kinds of task and subprocess.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are BPMN's own")]
pub enum ActivityType {
    Task,
    User,
    Manual,
    Service,
    Script,
    BusinessRule,
    Send,
    Receive,
    Call,
    Subprocess,
    EventSubprocess,
    AdHoc,
    Transaction,
}

/// How an activity repeats.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are BPMN's own")]
pub enum LoopType {
    Standard,
    Parallel,
    Sequential,
}

/// Which way a process passes a data object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the names are BPMN's own")]
pub enum DataRole {
    Input,
    Output,
}
