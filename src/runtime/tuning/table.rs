//! Every switch and threshold, with its name, default, range and meaning. `docs/tuning.md` is made from this.
//!
//! A *quota* is counted in the solver's units, of about a tenth of a millisecond each.

use std::ops::RangeInclusive;

use super::Setting;

macro_rules! settings {
    ($(#[$doc:meta])* $kind:ident { $($id:ident $name:literal $meaning:literal)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $kind { $(#[doc = $meaning] $id),* }

        impl $kind {
            /// All of them, in the order of the table.
            pub const ALL: &[$kind] = &[$(Self::$id),*];

            /// Its name and meaning.
            pub fn setting(self) -> Setting {
                match self { $(Self::$id => Setting { name: $name, meaning: $meaning }),* }
            }
        }
    };
}

macro_rules! thresholds {
    ($($id:ident $name:literal = $default:literal in $range:expr, $meaning:literal)*) => {
        settings! {
            /// A number that steers an engine.
            Threshold { $($id $name $meaning)* }
        }

        impl Threshold {
            /// Its value unless it is tuned.
            pub const fn default(self) -> usize {
                match self { $(Self::$id => $default),* }
            }

            /// The values that it may have.
            pub fn range(self) -> RangeInclusive<usize> {
                match self { $(Self::$id => $range),* }
            }
        }
    };
}

settings! {
    /// A technique that can be switched off. All are on by default.
    Technique {
        Slicing "slicing" "Settles each check on its cone of influence."
        SharedWitnesses "shared-witnesses" "Lets one run settle every goal that it shows."
        DeepSearch "deep-search" "Reaches far goals by running concrete states forward."
        FreshData "fresh-data" "Keeps the events of a promising run, and has the solver choose its data afresh."
        Construction "construction" "Builds an initial state by local search."
        Localisation "localisation" "In a large class model, asks the solver about a few constraints at a time."
        Relaxation "relaxation" "Works out how many events a goal needs at least, and which."
        Sketches "sketches" "Meets a large count with copies of one object."
        Shrinking "shrinking" "Drops spare events and objects from a witness, and makes its numbers small."
        Lemmas "lemmas" "Infers lemmas where plain induction fails."
        ArithmeticLemmas "arithmetic-lemmas" "Tries bounds, sums and remainders as lemmas."
        FinitenessLaws "finiteness-laws" "Assumes laws that hold because a database is finite."
        CaseSplit "case-split" "Tries a hard induction step one event at a time."
        Minimisation "minimisation" "Drops the lemmas and the rules that a proof does not need."
        VacuityCheck "vacuity-check" "Warns of a query that passes although a part of it can never matter."
        LazyDenials "lazy-denials" "Grounds a denial only once a candidate model could violate it."
        TermReuse "term-reuse" "Lets a new term try the elements that are already in use."
        SumDifferences "sum-differences" "Treats the difference of two sums as a sum of its own."
        IntegerCuts "integer-cuts" "Adds cuts from proofs to branch and bound."
        NetReductions "net-reductions" "Shrinks a net by structural rules before any search."
        StubbornSets "stubborn-sets" "Fires only a stubborn set of transitions in each marking."
        RandomWalks "random-walks" "Looks for a flaw in a net by seeded random runs."
        NetSat "net-sat" "Gives the SAT encoding turns beside the state search."
        FreeChoicesFirst "free-choices-first" "Tries a net that has values without them first."
        UnboundedProofs "unbounded-proofs" "Tries coverability and descent on nets with very many markings."
    }
}

const ANY: RangeInclusive<usize> = 0..=1_000_000_000;
const POSITIVE: RangeInclusive<usize> = 1..=1_000_000_000;

thresholds! {
    // The scheduler and the slices.
    FirstQuota "first-quota" = 1_000 in 10..=1_000_000, "Each goal's quota in the first round. It doubles from round to round."
    FirstLength "first-length" = 4 in 0..=100, "The events that are tried before any proof."
    LengthBeforeLemmas "length-before-lemmas" = 7 in 0..=100, "The events that are tried before any lemma."
    LargeModel "large-model" = 40 in ANY, "With more events, a proof looks at one event and its data at a time, and vacuity checks start on concrete states."
    CrowdOfGoals "crowd-of-goals" = 40 in ANY, "With more goals open that should be reachable, proofs of them wait while the search finds any."
    VacuityRounds "vacuity-rounds" = 3 in 1..=30, "How often the quota doubles for a vacuity check."
    VacuityProbes "vacuity-probes" = 12 in 1..=1_000, "The parts of one query that are checked for vacuity."
    SharedStates "shared-states" = 1_000 in 0..=100_000, "The reached states that are kept, for testing lemmas."
    AuditedStates "audited-states" = 4 in 1..=1_000, "The newest reached states on which each round confirms the proved lemmas."
    SliceGrowth "slice-growth" = 4 in 1..=1_000, "A slice takes in other cones until it is this many times its smallest."
    SlicingSteps "slicing-steps" = 500_000_000 in ANY, "The steps for evaluating rules on the empty state. A rule that is cut short stays in every slice."

    // The translation.
    UnfoldedParts "unfolded-parts" = 40_000 in 1_000..=10_000_000, "An expression that unfolds into more parts is approximated from there on."
    UnfoldedCalls "unfolded-calls" = 3 in 1..=20, "How often a recursive `def` is unfolded."
    ActivityMarkings "activity-markings" = 3_000 in 100..=1_000_000, "With more combinations of positions in its branches, an event is searched in part and nothing is proved."
    ListedObjects "listed-objects" = 100 in ANY, "Of a `--from` state with more objects, a proof knows only which `always` queries and `initially` conditions hold there."
    Conjuncts "conjuncts" = 12 in 4..=16, "A longer conjunction is nested, so that each rule stays short."
    RuleBody "rule-body" = 28 in 16..=32, "What would make a rule's body longer goes into a helper predicate."

    // The search for witnesses.
    Rejections "rejections" = 24 in POSITIVE, "The runs of one length that may fail replay before longer ones are tried."
    SkippedLengths "skipped-lengths" = 32 in 0..=1_000, "The lengths that are tried beyond one that the solver could not settle."
    LoopLevels "loop-levels" = 5 in 2..=8, "The bounds on loops that are tried: 3 iterations, and four times as many at each further level."
    SmallSolver "small-solver" = 2_000 in ANY, "Up to this many variables, higher bounds on loops are tried on runs of any length."
    LargeSolver "large-solver" = 150_000 in ANY, "From this many variables, the bounded search gives most of its quota up."
    UnrolledLength "unrolled-length" = 14 in 1..=1_000, "If runs of this many events or more fill a solver, no goal tries that length again."
    UnrolledAtFirst "unrolled-at-first" = 8_000 in ANY, "With more open goals times events or classes, the searches on concrete states come before the bounded one."
    BuiltAtFirst "built-at-first" = 40 in ANY, "With more classes and associations, and no event, local search comes before the solver."
    BuiltRounds "built-rounds" = 3 in 0..=30, "How often the quota doubles before the solver gets the whole of such a model."
    ShorteningQuota "shortening-quota" = 16_000 in ANY, "The quota for finding shorter witnesses than those at hand, for all the goals of a slice."
    DeepRounds "deep-rounds" = 4 in 0..=30, "How often the quota doubles before a deep search that finds no new state is given up."
    ExploredStates "explored-states" = 30_000 in POSITIVE, "The most states in one tree of the deep search, at about 5,000 bytes each."
    OfferedStates "offered-states" = 60 in 0..=100_000, "The states that the deep search offers for testing lemmas, in each round."
    RecentObjects "recent-objects" = 12 in 1..=1_000, "The objects that were touched last, which are tried first and described for novelty."
    ArgumentCombinations "argument-combinations" = 24 in POSITIVE, "The choices of objects and branches that are tried for one event in one state."
    ValueVariety "value-variety" = 1 in 0..=100, "The values that are tried for each such choice, besides the first that commits."
    SimulatedMoves "simulated-moves" = 200 in 0..=100_000, "The moves that the loops of one simulated event may add."
    RolloutLength "rollout-length" = 16 in 1..=10_000, "The events of one random run."
    BarrenRollouts "barren-rollouts" = 100 in ANY, "The random runs in a row that may find no new state before a turn ends."
    QueryThreads "query-threads" = 64 in 1..=100_000, "The partial matches of queries that are followed along one run."
    FreshDataLength "fresh-data-length" = 24 in 0..=1_000, "The most events whose data the solver chooses at once. A longer witness is only shrunk."
    FreshDataQuota "fresh-data-quota" = 300 in POSITIVE, "The least quota for choosing the data of one run."
    Drafts "drafts" = 200 in POSITIVE, "The states that local search may start from, for one goal in one round."
    DraftsBeforeSolver "drafts-before-solver" = 2 in ANY, "The drafts that must fail before the solver is asked about a few constraints."
    LocalisationQuota "localisation-quota" = 600 in POSITIVE, "The quota for one such call, in the first round."
    DraftObjects "draft-objects" = 60 in 1..=10_000, "The most objects in such a state."
    CountedObjects "counted-objects" = 1_000 in 1..=100_000, "The most objects in a state whose counts the solver has given."
    Repairs "repairs" = 32 in POSITIVE, "The repairs of one broken rule that local search tries."
    Setbacks "setbacks" = 50 in POSITIVE, "The repairs of one draft that may break other rules, in the first round."
    Wishes "wishes" = 300 in POSITIVE, "The changes that one repair may try, on its way back from a broken rule."
    Seed "seed" = 0 in ANY, "What the random choices of the searches on concrete states start from."
    LendingSteps "lending-steps" = 2_000_000_000 in ANY, "The steps for evaluating the checks that are left unknown on the witnesses of all others."
    ShrinkWork "shrink-work" = 6_000 in ANY, "The objects and events that may be replayed to shrink one witness."

    // Induction.
    InductionDepth "induction-depth" = 5 in 1..=20, "The most events in the induction step of a query that ties them with `next`."
    CaseSplitQuota "case-split-quota" = 400 in POSITIVE, "The quota for an induction step before it is split by event."
    CandidatesAtOnce "candidates-at-once" = 8 in POSITIVE, "The candidate lemmas that one counterexample to induction brings in."
    LemmaTiers "lemma-tiers" = 2 in 1..=8, "The tiers of ever heavier lemmas that are tried."
    LemmaWeight "lemma-weight" = 20 in 0..=100, "The most that a lemma of the first tier weighs. An object weighs 2, and a plain condition 3."
    SimpleLemmaWeight "simple-lemma-weight" = 13 in 0..=100, "The most that a lemma weighs which is preferred for having little arithmetic."
    StructuralTiers "structural-tiers" = 0 in 0..=100, "In this many tiers, a claim without numbers first gets lemmas without numbers. The checks of finishing use 1."
    LemmaWeightStep "lemma-weight-step" = 7 in 0..=100, "How much more a lemma may weigh in each further tier."
    LemmaLiterals "lemma-literals" = 6 in 1..=12, "The most conditions in a lemma."
    ConjectureSteps "conjecture-steps" = 100_000_000 in ANY, "The steps for finding candidates against one counterexample. Each further tier gets twice as many."
    Samples "samples" = 1_500 in POSITIVE, "With more sample states, only one that refutes a candidate lemma is kept."
    SampleLength "sample-length" = 40 in 0..=10_000, "The most events that one random run adds to the samples."
    FirstSamplingSteps "first-sampling-steps" = 8_000_000 in ANY, "The steps for random runs before the first lemma is guessed."
    SamplingShare "sampling-share" = 30 in 0..=1_000, "The steps for further random runs, in per cent of all others that are spent on lemmas."
    ChallengeLength "challenge-length" = 5 in 0..=100, "The most events in a run that the solver seeks in order to refute a candidate lemma."
    Quantities "quantities" = 12 in 0..=1_000, "The most words of one kind that one link, task or object gives to lemmas."
    Aggregates "aggregates" = 60 in ANY, "The most sizes and sums over one set of objects."
    Coordinates "coordinates" = 160 in 0..=10_000, "The most numbers of one object among which equations are sought."
    EquationTerms "equation-terms" = 6 in 0..=1_000, "The most terms in such an equation."
    CountedClasses "counted-classes" = 12 in ANY, "With more classes, a lemma counts or sums only those that the event at hand mentions."
    MinedBounds "mined-bounds" = 8 in 0..=1_000, "The constants of the model that are tried as bounds on one attribute."
    MinedSize "mined-size" = 120 in ANY, "The most parts in an expression that is taken from the model into a lemma."
    MinimisedObligations "minimised-obligations" = 80 in ANY, "A proof with more obligations is not minimised."
    MinimisingQuota "minimising-quota" = 3_000 in ANY, "The quota for dropping the lemmas that one proof does not need, and again for dropping rules."
    ExplanationQuota "explanation-quota" = 20 in 0..=10_000, "The quota for explaining and certifying a proof, as a multiple of the round's."
    SolverGrowth "solver-growth" = 6 in 0..=10_000, "The solver for proofs starts afresh once it is this many times its first size."

    // Finishing.
    PlanLength "plan-length" = 3 in 1..=20, "The events in a short plan. A longer one is sought with twice as many, then with three times."
    PlanQuota "plan-quota" = 2_000 in POSITIVE, "The quota for seeking a short plan. Longer plans and traps get 4 times as much, then 16 times."
    Plans "plans" = 24 in 1..=1_000, "The most reachable states that are given a plan for one check."
    GuessedPlans "guessed-plans" = 10 in 0..=1_000, "The most valid states that are given a plan before it is known whether a run reaches them."
    Leads "leads" = 12 in 0..=1_000, "The most unreachable kinds of state without a plan that are ruled out one by one, for one check."
    LeadsAtOnce "leads-at-once" = 2 in 1..=1_000, "The most of those that are asked about in one turn."
    StepsBeforeAssuming "steps-before-assuming" = 500_000_000 in ANY, "After this many steps on one check of finishing, likely invariants are tried. They are also tried when a lead fails."
    AssumingSteps "assuming-steps" = 4_000_000_000 in ANY, "After this many further steps, they are given up."
    AssumingSamplingSteps "assuming-sampling-steps" = 400_000_000 in ANY, "The most steps for the random runs that they must hold in."
    AssumedAtOnce "assumed-at-once" = 3 in POSITIVE, "The most conjectures that are assumed against one state without a plan."
    PlannedSamples "planned-samples" = 100 in 0..=10_000, "The most instances in a batch of those runs on which the plans are tested."
    SafetySteps "safety-steps" = 1_500_000_000 in 1_000_000..=4_000_000_000, "The steps for the first try at proving that no run gets to a state without a plan."
    PlanExamples "plan-examples" = 6 in 0..=1_000, "The other states on which a term for an argument is tested."
    PairedTerms "paired-terms" = 16 in 0..=100, "The quantities whose sums and differences are tried as an argument."
    UnusedValues "unused-values" = 3 in 1..=20, "The unused values of one attribute that a plan may take."
    StepPlacements "step-placements" = 500 in POSITIVE, "The ways to match the steps of a query to a continuation that are tried."
    Measures "measures" = 4 in 0..=20, "The most parts in the measure of one check."
    MeasureTries "measure-tries" = 8 in 0..=1_000, "The measures that are tried for one state."
    Phrases "phrases" = 60 in ANY, "The conditions and quantities of the model that are said of one object, in plans and traps."
    NearObjects "near-objects" = 12 in 1..=1_000, "The objects around an instance whose values are tried as arguments and measures."
    NamedObjects "named-objects" = 16 in 0..=1_000, "The objects of a stuck state that a trap may speak of one by one."
    TrapFacts "trap-facts" = 1_500 in POSITIVE, "The most facts from which a trap is built."

    // The CQC solver.
    FormulaNodes "formula-nodes" = 2_000_000 in POSITIVE, "The most nodes in one solver's formula, at about 250 bytes each."
    SatVariables "sat-variables" = 700_000 in POSITIVE, "The most variables in one solver's clauses, at about 500 bytes each."
    EagerInstances "eager-instances" = 12 in ANY, "A denial with more instances at one time is asserted only where it is violated."
    LazyCandidates "lazy-candidates" = 16 in POSITIVE, "After this many candidate models have each needed more denials, all are grounded."
    FreeGenerations "free-generations" = 2 in 0..=100, "A term nested this deep at most may be a new element without trying the old ones."
    FreeCandidates "free-candidates" = 4 in ANY, "After this many candidate models, every term tries the old elements first."
    ReusedElements "reused-elements" = 12 in 1..=10_000, "The most old elements that a term tries, and the most products that one is related to."
    InstancesAtOnce "instances-at-once" = 16 in POSITIVE, "The instances of one quantifier that one candidate model brings in."
    ListedRange "listed-range" = 64 in 1..=10_000, "A longer range of integers is left to a quantifier."
    SumPartners "sum-partners" = 4 in ANY, "The other sums that one sum is compared with."
    UnrelatedSumsAfter "unrelated-sums-after" = 16 in ANY, "After this many candidate models, sums over different objects are compared too."
    SketchFrom "sketch-from" = 8 in POSITIVE, "A count that lacks fewer members gets them one by one."
    CoreQuota "core-quota" = 2_000 in ANY, "The quota with which `solve` shows that an explanation needs a denial."
    SolveInductionQuota "solve-induction-quota" = 60_000 in ANY, "The quota with which `solve` tries to rule out all later times by induction."
    GuessQuota "guess-quota" = 100 in ANY, "The quota for a search under guesses, such as that a term is an old element, before they are dropped."
    RestartConflicts "restart-conflicts" = 100 in POSITIVE, "The conflicts before the SAT core first restarts. Later intervals are multiples of this, by Luby's sequence."
    LearntClauses "learnt-clauses" = 4_000 in ANY, "The clauses that the SAT core learns before it first drops the unused ones."

    // Test suites, and tests of a system.
    SuiteRounds "suite-rounds" = 60 in 0..=100_000, "How often the search for scenarios aims at each goal and fault, if its effort lasts."
    SuiteEvents "suite-events" = 40 in POSITIVE, "With more events in the model, a suite's effort grows in proportion."
    SuitePursuit "suite-pursuit" = 16 in 1..=1_000, "The events that this search may try for in order to make one event possible."
    SuiteWalk "suite-walk" = 4 in 1..=1_000, "The events in one random walk of that search."
    SuiteLength "suite-length" = 40 in 1..=10_000, "That search does not build on longer runs."
    SuiteSeed "suite-seed" = 1 in ANY, "The seed of that search. Another gives another suite."
    SuiteFirstShares "suite-first-shares" = 10 in POSITIVE, "A suite's first questions to the verifier get the limits of a check, divided by this."
    FlawBindings "flaw-bindings" = 64 in POSITIVE, "The values of a broken query's variables with which a scenario is tested for having that flaw."
    PlayedMoves "played-moves" = 300 in POSITIVE, "The tasks and decisions after which a random event is given up."
    TestedWays "tested-ways" = 2_000 in POSITIVE, "The ways through one event that `test` holds against a system's answer."
    TestedStates "tested-states" = 64 in POSITIVE, "The states that `test` keeps while a system has not shown which of them it is in."

    // The net engine.
    FirstStates "first-states" = 1_000 in ANY, "The markings that are searched before any other technique."
    FirstValuedMarkings "first-valued-markings" = 2_000 in POSITIVE, "The markings in the first fixpoint over a net's values."
    WideningDelay "widening-delay" = 12 in 1..=1_000, "How often a marking's values may grow there before they are widened."
    SecondStates "second-states" = 30_000 in ANY, "The markings that are searched before the proofs for unbounded nets."
    SatTurn "sat-turn" = 1_048_576 in POSITIVE, "The bytes of proof in the SAT encoding's first turn."
    SatTurnPerTransition "sat-turn-per-transition" = 1_000 in 0..=100_000, "The bytes that each transition adds to that turn."
    SatTurnGrowth "sat-turn-growth" = 16 in 1..=1_000, "How many times as long its second turn is."
    WalkWork "walk-work" = 3_000_000 in ANY, "The places and transitions that the random runs may look at."
    CoverWork "cover-work" = 100_000_000 in ANY, "The token counts that the coverability graph may compare."
    DescentWork "descent-work" = 60_000_000 in ANY, "The token counts that a proof by descent may copy for one ceiling."
    StubbornSeeds "stubborn-seeds" = 12 in POSITIVE, "The enabled transitions that are tried as the seed of a stubborn set."
    TrapSinks "trap-sinks" = 8 in 0..=1_000, "The sink places that get a trap test of their own."
    FusionGrowth "fusion-growth" = 12 in 0..=1_000, "The arcs that one fusion of transitions may add."
    ShortTemporalSearch "short-temporal-search" = 2_000_000 in ANY, "The token counts that the first search for a temporal query may store."
    ReducedTemporalStates "reduced-temporal-states" = 200_000 in ANY, "The states of the reduced net on which a temporal query is tried."
    TracedDeadActions "traced-dead-actions" = 40 in ANY, "The dead actions of one workflow that are traced back to a cause."
}
