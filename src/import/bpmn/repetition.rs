//! How often a loop, a multi-instance activity or a timer repeats.

use roxmltree::Node as XmlNode;

use super::graph::Graph;
use super::vocabulary::{engine_attribute, extension, unquoted};
use crate::import::xml::{self, child, flag, tag};

/// A larger count is read as "any number", since counting would only multiply the states. An activity that
/// exchanges messages keeps its exact count.
const MOST_COUNTED: u32 = 100;

#[derive(Clone, Copy)]
pub struct Repetition {
    pub least: u32,
    /// `None` is any number.
    pub most: Option<u32>,
    /// Whether the rounds may overlap.
    pub is_parallel: bool,
    /// Whether a condition can end it while rounds are under way.
    pub may_end_early: bool,
    /// Whether it writes its outputs as a list, which exists even after no round.
    pub collects: bool,
    /// Whether it is read as one round, because data may tie its count to that of another activity.
    pub is_tied: bool,
}

/// How an activity repeats, if it does.
pub fn of(activity: XmlNode) -> Option<Repetition> {
    let once = Repetition {
        least: 1,
        most: Some(1),
        is_parallel: false,
        may_end_early: false,
        collects: false,
        is_tied: false,
    };
    let mut repetition = match (
        child(activity, "multiInstanceLoopCharacteristics"),
        child(activity, "standardLoopCharacteristics"),
    ) {
        (Some(marker), _) => multi_instance(marker, once),
        (None, Some(marker)) => Repetition {
            least: u32::from(flag(marker, "testBefore") != Some(true)),
            // Some tools save 0 or -1 where the modeller gave no maximum.
            most: xml::attribute(marker, "loopMaximum").and_then(constant::<u32>).filter(|&most| most > 0),
            ..once
        },
        (None, None) => once,
    };
    // Each round of an ad-hoc subprocess runs some of its activities once.
    if tag(activity) == "adHocSubProcess" {
        let may_end_early = child(activity, "completionCondition").is_some();
        repetition = Repetition { most: None, is_parallel: true, may_end_early, ..repetition };
    }
    if engine_attribute(activity, "skipExpression").is_some() {
        repetition.least = 0;
    }
    Some(repetition).filter(|repetition| (repetition.least, repetition.most) != (1, Some(1)))
}

fn multi_instance(marker: XmlNode, once: Repetition) -> Repetition {
    let given = |name| child(marker, name).map(xml::text).filter(|text| !text.trim().is_empty());
    let cardinality = given("loopCardinality");
    let has_collection = given("loopDataInputRef").is_some()
        || engine_attribute(marker, "collection").is_some()
        || ["collection", "loopCharacteristics"].iter().any(|name| extension(marker, name).is_some());
    let most = cardinality.as_deref().and_then(constant::<u32>);
    let least = match most {
        Some(count) if given("completionCondition").is_some() => count.min(1),
        Some(count) => count,
        None if has_collection || cardinality.is_some() => 0,
        // A multi-instance marker with no count and no collection means "several", so at least one round
        // runs.
        None => 1,
    };
    let is_parallel = flag(marker, "isSequential") != Some(true);
    let may_end_early = is_parallel && given("completionCondition").is_some();
    Repetition {
        least,
        most,
        is_parallel,
        may_end_early,
        collects: given("loopDataOutputRef").is_some(),
        ..once
    }
}

/// A number, bare or as an engine's expression: `3`, `${3}`, `=3`.
fn constant<Number: std::str::FromStr>(text: &str) -> Option<Number> {
    let text = text.trim();
    let braced = || text.strip_prefix(['$', '#'])?.strip_prefix('{')?.strip_suffix('}');
    text.strip_prefix('=').or_else(braced).unwrap_or(text).trim().parse().ok()
}

/// Whether a text is a number that cannot count instances, such as `-1` or `2.5`.
pub fn is_no_count(text: &str) -> bool {
    constant::<f64>(text).is_some_and(|number| number.is_finite() && (number < 0.0 || number.fract() > 0.0))
}

/// How often an event with this definition can fire while one activity runs, if there is a limit.
pub fn most_firings(definition: XmlNode) -> Option<u32> {
    let given = |name| child(definition, name).map(xml::text).filter(|text| !text.trim().is_empty());
    // A cycle is sometimes saved as a duration.
    let misplaced = || given("timeDuration").filter(|duration| unquoted(duration).starts_with('R'));
    match given("timeCycle").or_else(misplaced) {
        Some(cycle) => {
            let count: u32 = constant(unquoted(&cycle).strip_prefix('R')?.split_once('/')?.0)?;
            (count <= MOST_COUNTED).then_some(count.max(1))
        }
        None => child(definition, "timeDuration").or(child(definition, "timeDate")).map(|_| 1),
    }
}

/// Settles the counts that depend on what an activity exchanges with others.
///
/// One activity may ask each supplier, and another await each answer. Choosing their two counts freely would
/// give a deadlock that the data rules out, so both are read as one round.
pub fn tie_counts(graph: &mut Graph) {
    let is_open = |repetition: Repetition| repetition.most != Some(repetition.least);
    let open: Vec<_> = graph
        .nodes
        .iter()
        .filter(|node| node.contacts.communicates() && node.repetition.is_some_and(is_open))
        .collect();
    let are_tied = open.len() > 1 && open.iter().any(|node| node.contacts.waits);
    for node in &mut graph.nodes {
        let Some(repetition) = &mut node.repetition else { continue };
        if !node.contacts.communicates() {
            if repetition.most.is_some_and(|most| most > MOST_COUNTED) {
                (repetition.least, repetition.most) = (repetition.least.min(1), None);
            }
        } else if are_tied && is_open(*repetition) {
            (repetition.least, repetition.most, repetition.is_tied) = (1, Some(1), true);
        }
    }
}
