//! Words that other modelling languages have and this one lacks, each with how to say it here.

const LIVENESS: &str = "to ask whether something can always still happen, write \
    `always possible name(o : Order): condition`; whether it can happen at all, `possible name(o : Order): condition`";

/// For a temporal formula where there is no workflow for it to be about.
pub const TEMPORAL_LOGIC: &str = "`ltl` and `ctl` are about a `workflow`, as in `ctl name in Workflow: …`; on data, \
    write `always` for AG, `possible` for EF, and `always possible name(o : Order): condition` for AG EF";

pub const FINAL_STATE: &str = "write `end state Paid` for a state in which an instance may rest, \
    or `Paid -> final on Event` to delete the instance";

pub const INITIAL_STATE: &str =
    "declare a plain `state Open`, and say which event starts there: `initial -> Open on Event`";

const TIMER: &str = "time is data: declare `clock today : Date`, keep the day in an attribute, and guard an event \
    with it, as in `Open -> Lapsed on Lapse when today - openedOn >= 90`";

const WORDS: &[(&[&str], &str)] = &[
    (&["eventually", "finally", "leadsto", "leadsTo", "liveness", "AF", "EF"], LIVENESS),
    (
        &["AG", "EG", "globally", "henceforth"],
        "write `always name(o : Order): condition`, with no operator before the condition",
    ),
    (
        &["until", "unless"],
        "say what must not happen in between: `never name(o : Order): on Pay(o) then on Ship(o) without Check(o)`",
    ),
    (&["after", "timeout", "timer", "every", "within", "deadline"], TIMER),
    (
        &["inv", "invariant", "fact", "context"],
        "write `constraint name: condition` for a rule that is enforced, or `always name: condition` for one to check",
    ),
    (
        &["assert", "check", "property", "query"],
        "a query starts with `always`, `never` or `possible`, as in `always name(o : Order): condition`",
    ),
    (&["requires", "require", "precondition"], "write `pre: condition` between the braces"),
    (&["ensures", "ensure", "postcondition", "effect"], "write `post: condition` between the braces"),
    (&["guard"], "a transition's guard follows `when`"),
    (
        &["entry", "exit", "do"],
        "states and transitions have no actions; put the effect in a `post` of the event",
    ),
    (
        &["transition", "trigger"],
        "write a transition inside its artifact, as `Open -> Paid on Pay when condition`",
    ),
    (
        &["statemachine", "lifecycle", "states"],
        "an `artifact` holds the lifecycle: `artifact Order { state Open  initial -> Open on Place }`",
    ),
    (
        &["entity", "sig", "struct", "record"],
        "declare it as a `class`, or as an `artifact` if it has a lifecycle",
    ),
    (&["function", "fun", "fn", "pred"], "write `def name(n : Integer) : Integer = expression`"),
    (&["operation", "command"], "write `event Name(parameters) { pre: …  post: … }`"),
    (
        &["constant", "var", "val"],
        "write `const name : Integer = 60` for a constant; what changes is an attribute of a class",
    ),
    (
        &["forall", "forAll", "exists"],
        "a quantifier follows its collection: `o.lines->forAll(l | condition)`",
    ),
];

/// How to say what the word says in another language.
pub fn advice(word: &str) -> Option<&'static str> {
    WORDS.iter().find(|(words, _)| words.contains(&word)).map(|&(_, advice)| advice)
}
