//! Flaws that lie too many events away for unrolling.

use bauml::Tuning;
use bauml::interpret::scenario::Scenario;
use bauml::interpret::{Run, reaches, replay};
use bauml::runtime::cost::Activity;
use bauml::verify::{Outcome, Verdict, Warning, verify};
use bauml_lang::model::Goal;

use crate::support::{effort, model, outcomes, witness};

/// A member may borrow a rare book after six loans that came back in time. A loan that is renewed loses its lateness.
const LIBRARY: &str = "
    class Book { key isbn : Integer  copies : Integer  constraint shelved: copies >= 0 }
    artifact Member { good : Integer = 0  overdue : Integer = 0  state Plain  state Trusted
        initial -> Plain on Join  Plain -> Trusted on Promote }
    artifact Loan { state Out  state Late  state Renewed  state Back  state Lost
        initial -> Out on Lend  Out -> Late on Expire  Late -> Renewed on Renew
        Out, Renewed -> Back on Return  Out, Late -> Lost on Lose }
    association Takes { role member : Member [1]  role loans : Loan [*] }
    association Of { role book : Book [1]  role loans : Loan [*] }
    task join() : Plain { post: result.oclIsNew() }
    task lend(m : Member, b : Book) : Out {
        post: result.oclIsNew() and result.member = m and result.book = b and b.copies = b.copies@pre - 1 }
    task expire(l : Loan) { post: l.oclIsTypeOf(Late) and l.member.overdue = l.member.overdue@pre + 1 }
    task renew(l : Loan) { post: l.oclIsTypeOf(Renewed) }
    task takeBack(l : Loan) {
        post: l.oclIsTypeOf(Back) and l.member.good = l.member.good@pre + 1 and l.book.copies = l.book.copies@pre + 1 }
    task lose(l : Loan) { post: l.oclIsTypeOf(Lost) }
    task promote(m : Member) { pre: m.good >= 6 and m.loans->size() = m.good  post: m.oclIsTypeOf(Trusted) }
    event Join() { start -> join() -> success }
    event Lend(m : Member, b : Book) { start -> lend(m, b) -> success }
    event Expire(l : Loan) { start -> expire(l) -> success }
    event Renew(l : Loan) { start -> renew(l) -> success }
    event Return(l : Loan) { start -> takeBack(l) -> success }
    event Lose(l : Loan) { start -> lose(l) -> success }
    event Promote(m : Member) { start -> promote(m) -> success }
    never alwaysLate(m : Trusted): m.overdue = m.good
    never lostSoonAfter(m : Member, l : Loan): on Promote(m) then on Lose(l) where l.member = m";

/// A lifecycle of this many steps, with `last` as the contract of the last.
fn process(steps: usize, last: &str) -> String {
    let states: String = (0..=steps).map(|at| format!("state S{at} ")).collect();
    let arrows: String = (1..=steps).map(|at| format!("S{} -> S{at} on Go{at} ", at - 1)).collect();
    let event = |at| {
        let pre = if at == steps { last } else { "" };
        format!(
            "task go{at}(x : Claim) {{ {pre} post: x.oclIsTypeOf(S{at}) }}  event Go{at}(x : Claim) {{ start -> go{at}(x) -> success }}\n"
        )
    };
    format!(
        "artifact Claim {{ a : Integer  b : Integer  {states} initial -> S0 on File {arrows} }}
        task file(a : Integer, b : Integer) : S0 {{ post: result.oclIsNew() and result.a = a and result.b = b }}
        event File(a : Integer, b : Integer) {{ start -> file(a, b) -> success }}\n{}",
        (1..=steps).map(event).collect::<String>()
    )
}

fn tuned(text: &str, id: &str, settings: &[&str]) -> Outcome {
    let mut tuning = Tuning::default();
    settings.iter().for_each(|setting| tuning.set(setting).unwrap());
    tuning.during(|| outcomes(text, id)).swap_remove(0)
}

fn run_of(outcome: &Outcome) -> &Run {
    let Verdict::Reachable(run) = &outcome.verdict else { panic!("{outcome:?}") };
    run
}

#[test]
fn a_flaw_behind_a_count_is_found_and_no_event_of_it_can_go() {
    let (model, outcome) = (model(LIBRARY), tuned(LIBRARY, "query:alwaysLate", &["shortening-quota=0"]));
    let run = run_of(&outcome);
    assert_eq!(run.events.len(), 1 + 6 * 4 + 1);
    assert!(matches!(outcome.warning, Some(Warning::MayNotBeShortest { .. })));
    let bindings = run.bindings.iter().map(|(id, value)| (*id, value.to_datum(&model[*id].ty).unwrap()));
    let events = run.events.iter().map(|step| step.occurrence(&model)).collect();
    let whole = Scenario { initial: run.initial.to_snapshot(&model), events, bindings: bindings.collect() };
    let shows = |scenario: &Scenario| {
        replay(&model, scenario).is_ok_and(|run| reaches(&model, &run, outcome.check.goal))
    };
    assert!(shows(&whole));
    for at in 0..whole.events.len() {
        let mut shorter = whole.clone();
        shorter.events.remove(at);
        assert!(!shows(&shorter), "event {at} can go");
    }
}

#[test]
fn a_query_of_several_steps_is_followed_through_a_long_run() {
    let outcome = tuned(LIBRARY, "query:lostSoonAfter", &["shortening-quota=0"]);
    assert_eq!(run_of(&outcome).events.len(), 1 + 6 * 2 + 1 + 2);
}

#[test]
fn a_guard_that_takes_many_rounds_of_a_lifecycle_is_met() {
    let text = "class Depot { strict : Boolean }
        artifact Parcel { tries : Integer = 0  state Waiting  state Loaded  state Out  state Held  state Collected
            initial -> Waiting on Accept  Waiting -> Loaded on Load  Loaded -> Out on Leave
            Out -> Waiting on Miss  Out -> Held on Miss  Held -> Collected on Collect }
        association At { role depot : Depot [1]  role parcels : Parcel [*] }
        task accept(d : Depot) : Waiting { post: result.oclIsNew() and result.depot = d }
        task load(p : Parcel) { post: p.oclIsTypeOf(Loaded) }
        task leave(p : Parcel) { post: p.oclIsTypeOf(Out) }
        task retry(p : Parcel) { post: p.oclIsTypeOf(Waiting) and p.tries = p.tries@pre + 1 }
        task hold(p : Parcel) { post: p.oclIsTypeOf(Held) }
        task collect(p : Parcel) { post: p.oclIsTypeOf(Collected) }
        event Accept(d : Depot) { start -> accept(d) -> success }
        event Load(p : Parcel) { start -> load(p) -> success }
        event Leave(p : Parcel) { start -> leave(p) -> success }
        event Collect(p : Parcel) { start -> collect(p) -> success }
        event Miss(p : Parcel) { decision again  start -> again
            again -> [p.tries >= 12 and p.depot.strict] hold(p) -> success  again -> [else] retry(p) -> success }";
    assert_eq!(witness(text, "transition:Held").events.len(), 1 + 13 * 3 + 1);
}

#[test]
fn data_from_the_first_event_is_chosen_afresh_for_the_last() {
    let text = process(18, "pre: 7 * x.a + x.b = 1000 and x.a - x.b = 104");
    let run = witness(&text, "live:S18");
    assert_eq!(run.events[0].arguments, [138, 34].map(bauml::interpret::Value::integer));
}

#[test]
fn a_run_of_nothing_but_landmarks_is_known_to_be_the_shortest() {
    for outcome in outcomes(&process(60, ""), "live:S") {
        let state: usize = outcome.check.id["live:S".len()..].parse().unwrap();
        assert_eq!((run_of(&outcome).events.len(), &outcome.warning), (state + 1, &None));
    }
}

#[test]
fn the_witnesses_of_a_long_process_share_their_work() {
    let effort = |steps| {
        let spent =
            |outcome: &Outcome| outcome.cost.of(Activity::Search) + outcome.cost.of(Activity::Simulation);
        outcomes(&process(steps, ""), "executable:").iter().map(spent).sum::<u64>()
    };
    let (short, long) = (effort(100), effort(200));
    assert!(long < 4 * short && long < 500_000_000, "{short} and {long}");
}

#[test]
fn a_witness_says_so_if_more_rounds_of_a_loop_might_shorten_it() {
    let jar = |goal: &str| {
        let text = "class Jar { beans : Integer }
            initially Jar.allInstances()->forAll(j | j.beans = 0)
            task add(j : Jar) { post: j.beans = j.beans@pre + 1 }
            task scoop(j : Jar) { post: j.beans = j.beans@pre + 5000 }
            event Fill(j : Jar) { merge again  decision more  start -> again -> add(j) -> more  more -> again  more -> success }
            event Scoop(j : Jar) { start -> scoop(j) -> success }";
        outcomes(&format!("{text} possible full(j : Jar): {goal}"), "query:").swap_remove(0).warning
    };
    assert_eq!(jar("j.beans = 10000"), Some(Warning::LoopMayShorten { iterations: 3 }));
    assert_eq!(jar("j.beans = 5000"), None);
}

#[test]
fn a_query_is_not_unknown_while_the_witness_of_another_check_breaks_it() {
    let text = "class Word { text : String }
        possible named(w : Word): w.text = 'secret'
        never shouted(w : Word): w.text.toUpperCase().substring(1, 3).concat('!') = 'SEC!'";
    let model = model(text);
    let checks: Vec<_> =
        model.checks.iter().filter(|check| matches!(check.goal, Goal::Query(_))).cloned().collect();
    for outcome in verify(&model, &checks, &effort(100), &|_| {}) {
        assert_eq!(run_of(&outcome).initial.objects().len(), 1);
    }
}

/// Many kinds of grant that all draw on one fund. `refund` is what revoking the last kind gives back.
fn fund(kinds: usize, refund: &str, first: &str) -> String {
    let kind = |at: usize| {
        let back = if at + 1 == kinds { refund } else { "g.cents" };
        format!(
            "artifact Grant{at} {{ cents : Integer  state Paid{at}  state Revoked{at}
                initial -> Paid{at} on Pay{at}  Paid{at} -> Revoked{at} on Revoke{at} }}
            association From{at} {{ role fund : Fund [1]  role grants{at} : Grant{at} [*] }}
            event Pay{at}(f : Fund, n : Integer) : Grant{at} {{
                post: result.fund = f and result.cents = n and f.spent = f.spent@pre + n }}
            event Revoke{at}(g : Grant{at}) {{ post: g.fund.spent = g.fund.spent@pre - {back} }}\n"
        )
    };
    let paid = |at| format!("f.grants{at}->select(g | g.oclIsTypeOf(Paid{at})).cents->sum()");
    format!(
        "class Fund {{ spent : Integer }}  initially Fund.allInstances()->forAll(f | {first})\n{}
        always booked(f : Fund): f.spent = {}",
        (0..kinds).map(kind).collect::<String>(),
        (0..kinds).map(paid).collect::<Vec<_>>().join(" + ")
    )
}

#[test]
fn a_step_is_proved_event_by_event_and_misses_none() {
    // With no search before it, and every obligation split, the prover has the first word.
    let settings = ["case-split-quota=1", "large-model=0", "first-length=0", "length-before-lemmas=0"];
    let verdict = |refund, first| tuned(&fund(8, refund, first), "query:booked", &settings);
    assert!(matches!(verdict("g.cents", "f.spent = 0").verdict, Verdict::Unreachable(_)));
    assert_eq!(run_of(&verdict("1", "f.spent = 0")).events.len(), 2);
    assert_eq!(run_of(&verdict("g.cents", "f.spent >= 0")).events.len(), 0);
}

#[test]
fn a_total_over_many_artifacts_is_proved_in_the_first_rounds() {
    let outcome = outcomes(&fund(22, "g.cents", "f.spent = 0"), "query:booked").swap_remove(0);
    assert!(matches!(outcome.verdict, Verdict::Unreachable(_)), "{outcome:?}");
    assert_eq!(outcome.cost.of(Activity::Lemmas), 0);
}

#[test]
fn each_way_out_of_a_late_decision_is_found_though_the_initial_data_picks_one() {
    let ways = ["Fined", "Warned", "Barred", "Pardoned", "Tried"];
    let each = |text: fn(&str) -> String| ways.map(text).concat();
    let text = format!(
        "class Town {{ policy : Integer }}
        artifact Case {{ strikes : Integer = 0  state Quiet  state Noted  state Heard {} state Filed
            initial -> Quiet on Open  Quiet -> Noted on Note  Noted -> Heard on Hear  Heard -> Quiet on Rule
            {} {} -> Filed on File }}
        association In {{ role town : Town [1]  role cases : Case [*] }}
        event Open(t : Town) : Case {{ post: result.town = t }}
        event Note(c : Case)  event Hear(c : Case)  event File(c : Case)
        task strike(c : Case) {{ post: c.oclIsTypeOf(Quiet) and c.strikes = c.strikes@pre + 1 }} {}
        event Rule(c : Case) {{ decision how  start -> how  how -> [else] strike(c) -> success {} }}",
        each(|way| format!("state {way} ")),
        each(|way| format!("Heard -> {way} on Rule ")),
        ways.join(", "),
        each(|way| format!("task to{way}(c : Case) {{ post: c.oclIsTypeOf({way}) }} ")),
        each(|way| {
            let code = 7 * u32::from(way.as_bytes()[0]);
            format!(
                "how -> [c.strikes >= 4 and 3 * c.town.policy + 1 = 3 * {code} + 1] to{way}(c) -> success "
            )
        }),
    );
    for outcome in outcomes(&text, "transition:").iter().filter(|it| it.check.id.ends_with(".File.Filed")) {
        assert_eq!(run_of(outcome).events.len(), 1 + 5 * 3 + 1, "{}", outcome.check.id);
    }
}
