//! The elements of a process that the reader models, and those that change no verdict.

use crate::import::vocabulary::{BOOLEAN, Vocabulary};

/// Nodes that take their inputs and give their outputs, and do nothing else to the flow.
const TASKS: &str =
    "task humanTask businessRulesTask service map notificationBroadcaster process loop forLoop";

pub const WBM: Vocabulary = Vocabulary {
    modelled: &[
        (TASKS, "inputs outputs"),
        ("process loop forLoop", "flowContent"),
        ("flowContent", TASKS),
        (
            "flowContent",
            "startNode endNode stopNode callToTask callToService callToProcess decision merge fork join connection \
             localRepository",
        ),
        ("inputs", "input inputCriterion"),
        ("outputs", "output outputCriterion"),
        ("inputCriterion inputBranch", "input"),
        ("outputCriterion outputBranch", "output"),
        ("outputCriterion", "relatedInputCriteria"),
        ("relatedInputCriteria additionalInput", "inputCriterion"),
        ("additionalOutput", "outputCriterion"),
        ("callToTask callToService callToProcess", "additionalInput additionalOutput"),
        ("decision merge fork join", "inputBranch outputBranch"),
        ("input output additionalInput additionalOutput", "repositoryValue constantValue"),
        ("repositoryValue", "localRepository globalRepository repository"),
        ("localRepository", "defaultValue"),
        ("connection", "source target"),
    ],
    // Conditions are free choices. The rest is documentation, cost, time and who does the work.
    harmless: "condition constraint loopCondition precondition postcondition preconditions postconditions \
        description documentation annotation attachments operationalData resources organizations classifiers \
        classifierValue businessMeasures extendedAttributes primaryOwner inputForm outputForm businessRules",
    closed: "constantValue defaultValue",
    single: "source target",
    values: &[("isInclusive callSynchronously isConditionTestedFirst isRemove", BOOLEAN)],
};
