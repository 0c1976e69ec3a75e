//! The shape of saved runs. `docs/scenarios.md` is its contract: later releases may add optional
//! fields, and must go on reading all that is here.

use bauml_lang::model::Tag;
use serde::{Deserialize, Serialize};

/// The version that this release writes, and the highest that it reads.
pub const VERSION: u64 = 1;

/// Values by name.
pub type Fields = serde_json::Map<String, serde_json::Value>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SavedRun {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// The ids of the checks that it shows.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub covers: Vec<String>,
    /// Whether it is a run that the model allows but, by its own queries, should not.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub flaw: bool,
    pub initial: SavedState,
    pub events: Vec<SavedEvent>,
    /// The values of a query's variables.
    #[serde(skip_serializing_if = "Fields::is_empty")]
    pub bindings: Fields,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SavedState {
    pub objects: Vec<SavedObject>,
    pub links: Vec<SavedLink>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedObject {
    pub id: String,
    /// Ancestors may be left out.
    pub classes: Vec<String>,
    #[serde(default)]
    pub attributes: Fields,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedLink {
    pub association: String,
    pub ends: Fields,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedEvent {
    pub event: String,
    #[serde(default)]
    pub args: Fields,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<SavedTag>,
    #[serde(default)]
    pub tasks: Vec<SavedTask>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub decisions: Vec<SavedDecision>,
    /// The task at which an event that does not commit stops.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arrives: Option<SavedTask>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refused: Option<SavedRefusal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<SavedState>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SavedTag {
    Success,
    Fail,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedTask {
    pub node: String,
    #[serde(default)]
    pub args: Fields,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub result: Option<serde_json::Value>,
    /// The objects that it creates, each with the attributes that nothing determines.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub created: Vec<SavedObject>,
    /// The same for existing objects that enter a class.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entered: Vec<SavedObject>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedDecision {
    pub node: String,
    pub to: String,
    /// How many of the event's tasks come before it.
    #[serde(default)]
    pub after: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SavedRefusal {
    /// With `None`, any rule of the model may stop the event.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<Rule>,
    /// The name of the constraint, or of the task that has the precondition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// For readers only.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub because: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    Precondition,
    Guard,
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
