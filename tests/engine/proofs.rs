//! Proofs, and what they say.

use bauml::verify::{Method, Proof, Verdict, redundancy_checks, verify};

use crate::support::{model, options, outcomes, proof};

const MACHINE: &str = "
    class Machine { coins : Integer  cans : Integer  constraint few: cans <= 9  constraint fewer: cans <= 5 }
    initially Machine.allInstances()->forAll(m | m.coins = 0 and m.cans = 2)
    task sell(m : Machine) {
      pre: m.cans > 0
      pre: m.coins < 100
      post: m.coins = m.coins@pre + 1 and m.cans = m.cans@pre - 1
    }
    task overfill(m : Machine) { post: m.coins = 0  post: m.cans = 7 }
    event Buy(m : Machine) { start -> sell(m) -> success }
    event Fill(m : Machine) { start -> overfill(m) -> success }
    always stocked(m : Machine): m.cans >= 0
    never rich(m : Machine): m.coins = 3
    never spent(m : Machine): m.coins = 3 then m.cans = 2";

/// The source text of each reason.
fn underlined<'a>(text: &'a str, proof: &Proof) -> Vec<&'a str> {
    proof.because.iter().map(|reason| &text[reason.span.start..reason.span.end]).collect()
}

#[test]
fn a_task_that_cannot_execute_names_the_postcondition_and_the_constraint() {
    let proof = proof(MACHINE, "executable:Fill.overfill");
    assert_eq!((proof.method, proof.minimal), (Method::Contracts, true));
    let reasons: Vec<_> = proof.because.iter().map(|reason| reason.what.as_str()).collect();
    assert_eq!(reasons, ["the constraint `fewer`", "a postcondition of `overfill`"]);
    assert_eq!(underlined(MACHINE, &proof)[1], "m.cans = 7");
}

#[test]
fn an_induction_names_only_the_precondition_that_it_needs() {
    let proof = proof(MACHINE, "query:stocked");
    assert_eq!((proof.method, proof.minimal), (Method::Induction, true));
    assert_eq!(
        underlined(MACHINE, &proof),
        ["Machine.allInstances()->forAll(m | m.coins = 0 and m.cans = 2)", "m.cans > 0"]
    );
}

#[test]
fn inferred_lemmas_are_ocl_that_holds() {
    let lemmas = proof(MACHINE, "query:rich").lemmas;
    assert!(!lemmas.is_empty());
    let queries: String =
        lemmas.iter().enumerate().map(|(at, lemma)| format!("\nalways lemma{at}: {lemma}")).collect();
    for outcome in outcomes(&format!("{MACHINE}{queries}"), "query:lemma") {
        assert!(matches!(outcome.verdict, Verdict::Unreachable(_)), "{}", outcome.check.id);
    }
}

#[test]
fn a_query_whose_first_step_is_unreachable_is_vacuous() {
    let warnings: Vec<_> =
        outcomes(MACHINE, "query:").into_iter().map(|outcome| outcome.warning.is_some()).collect();
    assert_eq!(warnings, [false, false, true]);
}

#[test]
fn a_constraint_that_the_rest_guarantees_is_redundant() {
    let model = model(MACHINE);
    let outcomes = verify(&model, &redundancy_checks(&model), &options(), &|_| {});
    assert!(matches!(outcomes[0].verdict, Verdict::Unreachable(_)));
    assert!(matches!(&outcomes[1].verdict, Verdict::Reachable(run) if run.events.len() == 1));
}

#[test]
fn a_dead_state_is_one_finding() {
    let text = "artifact Order {
          total : Integer  constraint positive: total > 0
          state Open  state Free  state Archived
          initial -> Open on Place  Open -> Free on Waive when self.total = 0  Free -> Archived on File
        }
        task place() : Open { post: result.oclIsNew() }
        task waive(o : Order) { post: o.oclIsTypeOf(Free) }
        task file(o : Order) { post: o.oclIsTypeOf(Archived) }
        event Place() { start -> place() -> success }
        event Waive(o : Order) { start -> waive(o) -> success }
        event File(o : Order) { start -> file(o) -> success }";
    let failed: Vec<_> = outcomes(text, "")
        .into_iter()
        .filter(|outcome| !matches!(outcome.verdict, Verdict::Reachable(_)))
        .collect();
    let causes: Vec<_> = failed
        .iter()
        .filter(|outcome| outcome.follows_from.is_none())
        .map(|outcome| &outcome.check.id)
        .collect();
    assert_eq!((causes, failed.len()), (vec![&"live:Free".to_string()], 8));
}

#[test]
fn a_loop_head_has_lemmas_of_its_own() {
    let text = "class Jar { beans : Integer }
        initially Jar.allInstances()->forAll(j | j.beans = 0)
        task add(j : Jar) { post: j.beans = j.beans@pre + 2 }
        event Fill(j : Jar) { merge again  decision more  start -> again -> add(j) -> more  more -> again  more -> success }
        never odd(j : Jar): j.beans = 7";
    assert!(
        proof(text, "query:odd")
            .lemmas
            .iter()
            .any(|lemma| lemma.starts_with("each time Fill comes back to add"))
    );
}

#[test]
fn what_needs_an_infinite_state_is_unreachable() {
    let text = "class Boss { pay : Integer  constraint less: chief.pay > pay }
        association Reports { role chief : Boss [1]  role staff : Boss [*] }
        class Link  association Follows { role before : Link [0..1]  role after : Link [1] }
        never first(l : Link): l.before->isEmpty()";
    assert_eq!(["live:Boss", "query:first"].map(|id| proof(text, id).method), [Method::Finiteness; 2]);
}

#[test]
fn a_running_product_is_kept_by_adding_one_factor() {
    let text = "class Line { units : Integer  price : Real  total : Real }
        initially Line.allInstances()->forAll(l | l.units = 0 and l.total = 0)
        task add(l : Line) { post: l.units = l.units@pre + 1 and l.total = l.total@pre + l.price }
        event Add(l : Line) { start -> add(l) -> success }
        always right(l : Line): l.total = l.units * l.price";
    assert_eq!(proof(text, "query:right").method, Method::Induction);
}

#[test]
fn a_counter_is_found_to_equal_a_size() {
    let text = "class Item { done : Boolean = false }
        class Desk { finished : Integer }
        association Holds { role desk : Desk [1]  role items : Item [*] }
        initially Desk.allInstances()->forAll(d | d.finished = 0)
        task add(d : Desk) : Item { post: result.oclIsNew() and result.desk = d }
        task finish(i : Item) { pre: not i.done  post: i.done and i.desk.finished = i.desk.finished@pre + 1 }
        event Add(d : Desk) { start -> add(d) -> success }
        event Finish(i : Item) { start -> finish(i) -> success }
        never ahead(d : Desk): d.finished > d.items->size()";
    let lemmas = proof(text, "query:ahead").lemmas;
    assert!(
        lemmas.iter().any(|lemma| lemma.contains(".finished = x.items->select(u | u.done)->size()")),
        "{lemmas:?}"
    );
}

#[test]
fn a_tree_needs_a_root() {
    let text = "class Node { constraint acyclic: child->closure(n | n.child)->excludes(self) }
        association Tree { role parent : Node [1]  role child : Node [*] }";
    assert_eq!(proof(text, "live:Node").method, Method::Finiteness);
}

#[test]
fn pigeons_are_counted() {
    let text = "class Hole { key number : Integer  constraint numbered: 1 <= number and number <= 30 }
        class Pigeon  association Nests { role pigeon : Pigeon [0..1]  role hole : Hole [1] }
        never crowded: Pigeon.allInstances()->size() > 30";
    assert_eq!(proof(text, "query:crowded").because.len(), 4);
}

#[test]
fn a_postcondition_that_plays_no_part_is_not_underlined() {
    let text = "class Tank { level : Integer  constraint holds: level <= 9 }
        task pump(from : Tank, to : Tank) { post: from.level = 0  post: to.level = 12 }
        event Pump(from : Tank, to : Tank) { start -> pump(from, to) -> success }";
    let proof = proof(text, "executable:Pump.pump");
    assert_eq!((&underlined(text, &proof)[1..], proof.minimal), (&["to.level = 12"][..], true));
}

#[test]
fn a_proof_says_when_it_rests_on_a_precondition_or_on_nothing_being_created() {
    let text = "artifact Pass { state Valid  Valid -> Valid on Show }
        class Gate { constraint some: Gate.allInstances()->size() < 0 }
        task show(p : Pass) { pre: true }
        task count(n : Integer) { pre: n < n }
        event Show(p : Pass) { start -> show(p) -> success }
        event Count(n : Integer) { start -> count(n) -> success }";
    assert_eq!(proof(text, "live:Gate").method, Method::Constraints);
    assert_eq!(proof(text, "applicable:Count.count").method, Method::Contracts);
    for id in ["live:Valid", "executable:Show.show"] {
        let proof = proof(text, id);
        assert_eq!(proof.method, Method::NeverCreated);
        assert!(proof.because.iter().any(|reason| reason.what == "no event creates an instance of `Pass`"));
    }
}

#[test]
fn a_proof_that_needs_the_hierarchy_at_a_loop_head_is_no_contradiction() {
    let text = "class Bin  class Part  class Bolt extends Part
        task sort(b : Bolt) {
            post: if Bin.allInstances@pre()->notEmpty() then b.oclIsTypeOf(Bolt) else Part.allInstances()->excludes(b) endif
        }
        task fit(b : Bolt) {}
        event Fit(b : Bolt) { merge again  decision more
            start -> again -> sort(b) -> more -> [Bin.allInstances()->size() = 2] again
            more -> [Part.allInstances()->isEmpty()] fit(b) -> success }";
    assert_eq!(proof(text, "applicable:Fit.fit").method, Method::Contracts);
}
