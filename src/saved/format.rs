//! The shape of saved runs. `docs/scenarios.md` is its contract: later releases may add optional
//! fields, and must go on reading all that is here.

use bauml_lang::model::Tag;
use serde::{Deserialize, Serialize};

/// The version that this release writes, and the highest that it reads.
pub const VERSION: u64 = 1;

/// Values by name.
pub type Fields = serde_json::Map<String, serde_json::Value>;

/// A witness or a test scenario.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SavedRun {
    /// What reports call it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The ids of the checks that it shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub covers: Vec<String>,
    /// Whether it is a run that the model allows but, by its own queries, should not.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub flaw: bool,
    /// The state that it starts in.
    pub initial: SavedState,
    /// In the order in which they happen.
    pub events: Vec<SavedEvent>,
    /// The values of a query's variables.
    #[serde(skip_serializing_if = "Fields::is_empty")]
    pub bindings: Fields,
}

/// A whole database.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SavedState {
    /// The instances of all classes.
    pub objects: Vec<SavedObject>,
    /// The links of all associations.
    pub links: Vec<SavedLink>,
}

/// An instance of a class.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedObject {
    /// The name by which the rest of the run refers to it.
    pub id: String,
    /// Ancestors may be left out.
    pub classes: Vec<String>,
    /// The values of its attributes.
    #[serde(default)]
    pub attributes: Fields,
}

/// A link of an association.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedLink {
    /// The association's name.
    pub association: String,
    /// The id of the object at each role.
    pub ends: Fields,
    /// For an association class, the id of the link's own object.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
}

/// One event of a run, with the choices made inside it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedEvent {
    /// The event's name.
    pub event: String,
    /// Its arguments.
    #[serde(default)]
    pub args: Fields,
    /// The end at which it commits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<SavedTag>,
    /// The tasks that it executes, in order.
    #[serde(default)]
    pub tasks: Vec<SavedTask>,
    /// The ways that it takes where the model leaves a choice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<SavedDecision>,
    /// The task at which an event that does not commit stops.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrives: Option<SavedTask>,
    /// Set if the model must refuse the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<SavedRefusal>,
    /// The state after it, which a replay compares with its own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<SavedState>,
}

/// The ends of an activity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SavedTag {
    /// The end `success`.
    Success,
    /// The end `fail`.
    Fail,
}

/// One execution of a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedTask {
    /// The name of its node in the activity.
    pub node: String,
    /// Its arguments.
    #[serde(default)]
    pub args: Fields,
    /// Its result, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<serde_json::Value>,
    /// The objects that it creates, each with the attributes that nothing determines.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub created: Vec<SavedObject>,
    /// The same for existing objects that enter a class.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entered: Vec<SavedObject>,
}

/// The way taken at a decision.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedDecision {
    /// The name of the decision.
    pub node: String,
    /// The name of the node that comes next.
    pub to: String,
    /// How many of the event's tasks come before it.
    #[serde(default)]
    pub after: usize,
}

/// Why an event must be refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SavedRefusal {
    /// With `None`, any rule of the model may stop the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Rule>,
    /// The name of the constraint, or of the task that has the precondition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The reason in words, for people. Replay ignores it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
}

/// The kinds of rule that can stop an event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    /// A `pre` of a task.
    Precondition,
    /// The guard of a transition in a lifecycle.
    Guard,
    /// A constraint of the model.
    Constraint,
}

impl From<Tag> for SavedTag {
    fn from(tag: Tag) -> Self {
        if tag == Tag::Success { Self::Success } else { Self::Fail }
    }
}

impl From<SavedTag> for Tag {
    fn from(tag: SavedTag) -> Self {
        if tag == SavedTag::Success { Self::Success } else { Self::Fail }
    }
}
