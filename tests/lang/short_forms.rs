//! Each short form means what its long form does, and its mistakes are reported at what the user wrote.

use bauml::verify::Verdict;
use bauml_lang::load_text;
use bauml_lang::model::Model;

use crate::{assert_only, errors, failures, model, outcomes};

/// For each query, state and transition: the length of its witness, or `None` for a proof.
fn answers(model: &Model) -> Vec<(String, Option<usize>)> {
    let is_shared = |id: &str| ["query:", "transition:"].iter().any(|kind| id.starts_with(kind));
    let answer = |outcome: bauml::verify::Outcome| match outcome.verdict {
        Verdict::Reachable(run) => (outcome.check.id, Some(run.length())),
        Verdict::Unreachable(_) => (outcome.check.id, None),
        Verdict::Unknown(unknown) => panic!("{}: {unknown:?}", outcome.check.id),
    };
    outcomes(model).into_iter().filter(|outcome| is_shared(&outcome.check.id)).map(answer).collect()
}

#[test]
fn events_with_a_contract_do_what_the_tasks_written_out_do() {
    let common = "
        artifact Parcel {
          weight : Integer
          state Light  state Heavy { fee : Integer }  state Out  state Back
          initial -> Light on Post when w < 5
          initial -> Heavy on Post when w >= 5
          Light -> Heavy on Repack
          Light -> Light on Sort
          Light -> Out   on Sort when weight > 1
          Light -> final on Sort when weight = 0
          Heavy -> Out   on Turn
          Out   -> Back  on Turn
          Back  -> Back  on Turn
          Heavy -> Back  on Bounce [fail]
        }
        never heavyAtOnce(p : Parcel, w : Integer): on Post(w) where p.oclIsNew() and p.oclIsTypeOf(Heavy) and w < 5
        never featherOut(p : Parcel): on Sort(p) where p.oclIsTypeOf(Out) and p.weight <= 1
        possible staysOrGoes(p : Parcel): on Sort(p) then on Sort(p) where p.oclIsTypeOf(Out)
        possible charged(p : Parcel): on Repack(p) where p.oclAsType(Heavy).fee = 7
        never skips(p : Parcel): p.oclIsTypeOf(Heavy) then next p.oclIsTypeOf(Back)";
    let short = "
        event Post(w : Integer) : Parcel { post: result.weight = w }
        event Repack(p : Parcel) { post: p.fee = p.weight + 3 }
        event Sort(p : Parcel)
        event Turn(p : Parcel) {}
        event Bounce(p : Parcel)";
    let long = "
        task postLight(w : Integer) : Light { post: result.oclIsNew() and result.weight = w }
        task postHeavy(w : Integer) : Heavy { post: result.oclIsNew() and result.weight = w }
        task repack(p : Parcel) { post: p.oclIsTypeOf(Heavy) and p.oclAsType(Heavy).fee = p.weight + 3 }
        task out(p : Parcel) { post: p.oclIsTypeOf(Out) }
        task back(p : Parcel) { post: p.oclIsTypeOf(Back) }
        task drop(p : Parcel) { post: Parcel.allInstances()->excludes(p) }
        event Post(w : Integer) { decision d  start -> d -> postLight(w) -> success  d -> postHeavy(w) -> success }
        event Repack(p : Parcel) { start -> repack(p) -> success }
        event Sort(p : Parcel) { decision d  start -> d -> success  d -> out(p) -> success  d -> drop(p) -> success }
        event Turn(p : Parcel) { decision d  start -> d -> out(p) -> success  d -> back(p) -> success }
        event Bounce(p : Parcel) { start -> back(p) -> success }";
    let [short, long] = [short, long].map(|events| answers(&model(&format!("{common}{events}"))));
    assert_eq!(short, long);
    let dead: Vec<_> = short.iter().filter(|(_, length)| length.is_none()).map(|(id, _)| id).collect();
    assert_eq!(
        dead,
        ["transition:Heavy.Bounce.Back", "query:heavyAtOnce", "query:featherOut", "query:skips"]
    );
}

#[test]
fn a_post_that_sets_the_class_leaves_nothing_implied() {
    let text = "
        artifact Bill { left : Integer = 2  state Open  state Paid
          initial -> Open on Raise  Open -> Open on Pay  Open -> Paid on Pay }
        event Raise() : Bill
        event Pay(b : Bill) { post: b.left = b.left@pre - 1  post: let c = b in c.left = 0 implies c.oclIsTypeOf(Paid) }
        always paidUp(b : Paid): b.left = 0";
    assert_eq!(failures(&model(text)), [""; 0]);
}

#[test]
fn an_outcome_binds_the_events_since_the_last() {
    let model = model(
        "artifact A { state S  S -> S on P, Q [fail], R when true }  event P(a : A)  event Q(a : A)  event R(a : A)",
    );
    let tags: Vec<_> =
        model.transitions.iter().map(|one| (one.tag.map(|tag| tag.word()), one.guard.is_some())).collect();
    assert_eq!(tags, [(Some("fail"), true), (Some("fail"), true), (None, true)]);
}

const SHARED_NAMES: &str = "
    artifact Order { state Open  state Shut { by : Integer }  initial -> Open on Place  Open -> Order::Shut on Close
      def isShut : Boolean = Shut.allInstances()->includes(self)
      def isClear : Boolean = claims->forAll(c | c.oclIsTypeOf(Shut)) }
    artifact Claim { state Shut  initial -> Shut on Raise }
    association About { role order : Order::Shut [1]  role claims : Claim [*] }
    event Place() : Order
    event Close(o : Order) { post: o.by = 1 }
    event Raise(o : Order::Shut) : Claim { post: result.order = o }";

#[test]
fn states_of_two_artifacts_may_share_a_name() {
    let text = SHARED_NAMES.replace("claims->forAll", "Claim.allInstances()->forAll")
        + " possible both(o : Order): o.isShut and o.isClear and Claim::Shut.allInstances()->notEmpty()
            always cast(o : Order): o.oclIsKindOf(Shut) implies o.oclAsType(Shut).by = 1";
    let model = model(&text);
    let ids: Vec<_> = model.checks.iter().map(|check| check.id.as_str()).collect();
    for id in ["live:Open", "live:Order::Shut", "live:Claim::Shut", "transition:Open.Close.Order::Shut"] {
        assert!(ids.contains(&id), "{id} in {ids:?}");
    }
    assert_eq!(failures(&model), [""; 0]);
}

#[test]
fn a_proof_covers_every_value_of_a_constant_and_every_start_of_the_clock() {
    let text = "
        clock day : Date
        const grace : Integer
        const strict : Boolean
        const twice : Integer = 2 * grace
        initially grace >= 1
        def age(b : Bill) : Integer = day - b.raised
        artifact Bill { raised : Date = day  state Open  state Late { dunned : Date = day }
          initial -> Open on Raise  Open -> Late on Dun when age(self) > twice }
        event Raise() : Bill
        event Dun(b : Bill) { post: strict }
        always late(b : Late): age(b) > 2 and strict
        always inOrder(b : Late): b.dunned <= day and b.raised <= b.dunned
        never back: on any where day < day@pre
        never ages(b : Bill): on Raise, Dun where age(b) > age@pre(b)
        possible patient(b : Late): grace = 40 and day < Date('1900-01-01')
        possible exact: on Wait(grace)
        always soon(b : Late): age(b) > 3";
    let model = model(text);
    assert_eq!(failures(&model), ["query:soon"]);
    assert!(model.checks.iter().all(|check| !check.id.contains("Globals")));
}

#[test]
fn a_top_level_def_in_a_post_changes_nothing() {
    let text = "
        class Till { cash : Integer }
        def isEmpty(t : Till) : Boolean = t.cash = 0
        def cashOf(t : Till) : Integer = t.cash
        event Audit(t : Till) { post: isEmpty(t) }
        event Count(t : Till) { post: cashOf(t) = 5 }
        never changed(t : Till): on any where t.cash <> t.cash@pre";
    assert_eq!(failures(&model(text)), [""; 0]);
}

#[test]
fn a_step_may_list_events() {
    let text = "
        artifact Job { state New  state Done  initial -> New on Add  New -> New on Edit  New -> Done on End  Done -> Done on Rate }
        event Add() : Job  event Edit(j : Job)  event End(j : Job)  event Rate(j : Job)
        never afterEnd(j : Job): on End(j) then on Edit(j), End(j)
        never either(j : Job): on End(j) then on Edit(j), Rate(j)
        never unseen(j : Job): on Add, Edit(j) where j.oclIsTypeOf(Done) and j.oclIsTypeOf@pre(New)
        never anything(j : Job): on End(j) then next on any
        never quiet(j : Job): j.oclIsTypeOf(New) then j.oclIsTypeOf(Done) without any";
    assert_eq!(failures(&model(text)), ["query:either", "query:anything"]);
}

#[test]
fn the_new_words_are_still_names() {
    let text = "
        class clock { const : Integer  clock : Integer }
        task const(any : clock) { post: any.const = any.clock }
        event any(c : clock) { start -> const(c) -> success }
        event Wait(c : clock) { start -> success }
        never other(c : clock): on any where c.const <> c.clock and clock.allInstances()->size() = 1";
    assert_eq!(failures(&model(text)), [""; 0]);
}

#[test]
fn mistakes_are_reported_at_what_was_written() {
    let base = "clock now : Integer  const cap : Integer
        artifact A { n : Integer = 0  state Open  state Shut  initial -> Open on Make }
        artifact B { state Shut }  event Make() : A ";
    for (addition, place, words) in [
        ("event E() { post: now = now@pre + 1 }", "now = now@pre + 1", "only the event `Wait`"),
        ("event E(k : Integer) { post: cap = k }", "cap = k", "is a constant"),
        ("event Wait()", "Wait", "advances the clock"),
        ("clock other : Date", "other", "already has the clock `now`"),
        ("const late : Integer = now + 1", "now + 1", "declare it with `def`"),
        ("const first : A", "A", "no value"),
        ("const cap : Integer = 1", "cap", "already declared"),
        ("def f(k : Integer) : Integer = f(k)", "f", "recursive"),
        ("constraint c: cpa > 0", "cpa", "did you mean `cap`?"),
        ("event E() : Integer", "Integer", "creates its result"),
        ("event E() : A", "A", "`initial -> Open on E`"),
        ("event E() { pre: true  start -> success }", "true", "has an activity"),
        ("event E(x : Shut)", "Shut", "`A::Shut` or `B::Shut`"),
        ("constraint c: A::Shut = 1", "A::Shut", "is a state"),
        ("class Shut", "Shut", "already declared"),
        ("never q: on any(1)", "any(1)", "no arguments"),
    ] {
        assert_only(&errors(&load_text(&format!("{base}{addition}"))), place, words);
    }
    assert_only(&errors(&load_text("clock t : Real")), "Real", "`Date` or an `Integer`");
    assert_only(&errors(&load_text("clock t : Integer = 0")), "0", "initially t =");
}

#[test]
fn defs_that_double_are_refused_and_not_written_out() {
    let chain: String = (1..60).map(|n| format!("def d{n} : Integer = d{0} + d{0}\n", n - 1)).collect();
    let found = errors(&load_text(&format!("def d0 : Integer = 1\n{chain}")));
    assert!(found[0].contains("more than 2000000 parts"), "{found:?}");
}

#[test]
fn phrases_of_other_languages_are_translated() {
    let order = |inside: &str, after: &str| {
        let text =
            format!("artifact Order {{ state Open  state Paid  {inside} }}  event Pay(o : Order)  {after}");
        errors(&load_text(&text))
    };
    assert_only(&order("final state Done", ""), "final state", "`end state Paid`");
    assert_only(&order("initial state New", ""), "initial state", "`initial -> Open on Event`");
    assert_only(&order("Open -> Paid after 90", ""), "after", "`clock today : Date`");
    assert_only(&order("Open -> Paid on Pay after 90 days", ""), "after", "`clock today : Date`");
    for query in [
        "eventually paid(o : Order): o.oclIsTypeOf(Paid)",
        "always paid(o : Order): eventually o.oclIsTypeOf(Paid)",
        "always paid(o : Order): eventually(o.oclIsTypeOf(Paid))",
        "always paid(o : Order): o.oclIsTypeOf(Open) implies eventually o.oclIsTypeOf(Paid)",
        "always eventually paid(o : Order): o.oclIsTypeOf(Paid)",
    ] {
        assert_only(&order("", query), "eventually", "`always possible");
    }
    assert_only(&order("", "ctl paid in Order: AG EF finished"), "Order", "`always possible");
    assert_only(&order("", "ctl paid: AG EF o.paid"), ":", "`always possible");
    assert_only(&order("", "event Ship(o : Order) { requires: true }"), "requires", "`pre: condition`");
    assert_only(&order("", "const grace = 60"), "=", "`const grace : Integer = 60`");
}

#[test]
fn reading_a_subject_that_final_deletes_gets_a_warning() {
    let found = |value: &str| {
        let loaded = load_text(&format!(
            "class Bin {{ n : Integer }}  artifact Slip {{ n : Integer  state Kept  Kept -> final on Toss }}
             event Toss(s : Slip, b : Bin) {{ post: b.n = {value} }}"
        ));
        loaded.warnings.iter().map(|warning| crate::shown(&loaded, warning)).collect::<Vec<_>>()
    };
    assert_only(&found("s.n"), "s.n", "`@pre`");
    assert_eq!(found("s.n@pre"), [""; 0]);
}

#[test]
fn reading_the_state_that_was_left_gets_a_warning() {
    let found = |value: &str| {
        let loaded = load_text(&format!(
            "artifact Order {{ state Open {{ coupon : Integer }}  state Paid {{ off : Integer }}  Open -> Paid on Pay }}
             event Pay(o : Open) {{ post: o.off = {value} }}"
        ));
        loaded.warnings.iter().map(|warning| crate::shown(&loaded, warning)).collect::<Vec<_>>()
    };
    assert_only(&found("o.coupon"), "o.coupon", "out of `Open`");
    assert_eq!(found("o.coupon@pre"), [""; 0]);
}

#[test]
fn a_subclass_that_is_entered_under_a_condition_leaves_the_move_implied() {
    let text = "
        artifact Order { state Open  state Shipped  initial -> Open on Place  Open -> Shipped on Ship }
        class Insured extends Shipped
        event Place() : Order
        event Ship(o : Order, insure : Boolean) { post: insure implies o.oclIsKindOf(Insured) }
        always allInsured(o : Shipped): o.oclIsKindOf(Insured)";
    assert_eq!(failures(&model(text)), ["query:allInsured"]);
}

#[test]
fn a_lemma_may_compare_an_attribute_with_the_clock() {
    let text = "
        clock now : Integer
        artifact Loan { begun : Integer = now  ended : Integer [0..1]  state Out  state Back
          initial -> Out on Lend  Out -> Back on End }
        event Lend() : Loan
        event End(l : Loan) { post: l.ended = now }
        always inOrder(l : Back): l.begun <= l.ended";
    assert_eq!(failures(&model(text)), [""; 0]);
}
