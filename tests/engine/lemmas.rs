//! Lemma inference: what it finds with no hint, that the lemmas are true, and that a flaw is never proved away.

use bauml::interpret::{State, evaluate};
use bauml::report::reasons;
use bauml::verify::{Method, Verdict, verify};

use crate::support::{effort, model, outcomes, proof, witness};

/// The query `safe` is proved, and each lemma of every state is proved again when it is pasted back as a query. With
/// `guard` replaced by `slip`, a run breaks the query. Gives the lemmas.
fn proves(text: &str, guard: &str, slip: &str) -> Vec<String> {
    assert!(text.contains(guard), "{guard}");
    witness(&text.replacen(guard, slip, 1), "query:safe");
    let lemmas = proof(text, "query:safe").lemmas;
    let general = lemmas.iter().filter(|lemma| !lemma.contains(": "));
    let queries: String =
        general.enumerate().map(|(at, lemma)| format!("\nalways pasted{at}: {lemma}")).collect();
    for outcome in
        if queries.is_empty() { Vec::new() } else { outcomes(&format!("{text}{queries}"), "query:pasted") }
    {
        assert!(matches!(outcome.verdict, Verdict::Unreachable(_)), "{} of {queries}", outcome.check.id);
    }
    lemmas
}

fn has(lemmas: &[String], part: &str) {
    assert!(lemmas.iter().any(|lemma| lemma.contains(part)), "no `{part}` in {lemmas:#?}");
}

#[test]
fn two_unlinked_objects_exclude_each_other() {
    proves(include_str!("../../bench/protocols/passed-lock.bauml"), "not a.holding and ", "");
}

#[test]
fn numbers_are_ordered_across_objects() {
    proves(
        include_str!("../../bench/protocols/ticket-lock.bauml"),
        "t.ticket <= d.serving",
        "t.ticket <= d.serving + 1",
    );
    let text = "class Order { count : Integer = 0 }  class Line { number : Integer }
        association Has { role order : Order [1]  role lines : Line [*] }
        event Open() : Order
        event Add(o : Order) : Line { post: result.order = o and result.number = o.count@pre + 1 and o.count = o.count@pre + 1 }
        event Drop(l : Line) { post: Line.allInstances()->excludes(l) }
        always safe(o : Order): o.lines->isUnique(number)";
    has(
        &proves(text, "result.number = o.count@pre + 1", "result.number = o.lines@pre->size()"),
        "x.order.count",
    );
}

#[test]
fn some_quorum_has_voted_for_what_is_chosen() {
    let lemmas = proves(include_str!("../../bench/protocols/toy-consensus.bauml"), "not n.voted\n", "true\n");
    has(&lemmas, "Quorum.allInstances()->exists(");
}

#[test]
fn two_majorities_overlap() {
    let text = "given class Member { voted : Boolean }  given class Motion { carried : Boolean }
        association Vote { role voters : Member [*]  role ballots : Motion [*] }
        initially Motion.allInstances()->forAll(m | not m.carried)
        event Cast(m : Member, o : Motion) { pre: not m.voted  post: m.voted and o.voters->includes(m) }
        event Carry(o : Motion) { pre: 2 * o.voters->size() > Member.allInstances()->size()  post: o.carried }
        never safe(a : Motion, b : Motion): a <> b and a.carried and b.carried";
    proves(text, "size() > Member", "size() >= Member");
}

#[test]
fn equations_and_bounds_have_any_factors() {
    let text = "class Mix { a : Integer = 0  b : Integer = 0  c : Integer = 4 }
        event Make() : Mix
        event Add(m : Mix, i : Integer, j : Integer) {
          post: m.a = m.a@pre + i and m.b = m.b@pre + j and m.c = m.c@pre + 3 * i + 5 * j
        }
        never safe(m : Mix): m.a = 1 and m.b = 1 and m.c <> 12";
    assert_eq!(
        proves(text, "5 * j", "6 * j"),
        ["Mix.allInstances()->forAll(x | 3 * x.a + 5 * x.b = x.c - 4)"]
    );
    let text = "class Card { spent : Integer = 0  points : Integer = 0 }
        event Open() : Card
        event Buy(c : Card) { post: c.spent = c.spent@pre + 5 and c.points = c.points@pre + 2 }
        event Tip(c : Card) { post: c.spent = c.spent@pre + 1 }
        event Twice(c : Card) { post: c.spent = 2 * c.spent@pre and c.points = 2 * c.points@pre }
        never safe(c : Card): c.points > 100 and c.spent < 250";
    has(&proves(text, "c.spent = 2 * c.spent@pre and ", ""), "2 * x.spent >= 5 * x.points");
}

#[test]
fn a_balance_is_a_sum_of_sums() {
    let text = "class Customer { owed : Integer = 0 }  class Order  class Line { amount : Integer }
        association Places { role customer : Customer [1]  role orders : Order [*] }
        association Has { role order : Order [1]  role lines : Line [*] }
        event Join() : Customer
        event Open(c : Customer) : Order { post: result.customer = c }
        event Add(o : Order, n : Integer) : Line {
          pre: n > 0
          post: result.order = o and result.amount = n and o.customer.owed = o.customer.owed@pre + n
        }
        event Drop(l : Line) {
          post: Line.allInstances()->excludes(l) and l.order@pre.customer.owed = l.order@pre.customer.owed@pre - l.amount@pre
        }
        always safe(c : Customer): c.owed >= 0";
    has(&proves(text, "Line.allInstances()->excludes(l) and ", ""), "x.owed = x.orders->");
}

#[test]
fn a_new_link_closes_no_cycle() {
    let text = "class Job  association Needs { role needs : Job [*]  role neededBy : Job [*] }
        event Add() : Job
        event Link(a : Job, b : Job) { pre: a <> b and a.neededBy->closure(neededBy)->excludes(b)  post: a.needs->includes(b) }
        event Unlink(a : Job, b : Job) { post: a.needs->excludes(b) }
        never safe(j : Job): j.needs->closure(needs)->includes(j)";
    proves(text, "a.neededBy->closure(neededBy)", "a.neededBy");
}

#[test]
fn a_product_distributes_over_what_an_event_adds() {
    let text = "class Line { units : Integer = 0  price : Integer  total : Integer = 0 }
        event Make(p : Integer) : Line { post: result.price = p }
        event More(l : Line, k : Integer) { post: l.units = l.units@pre + k and l.total = l.total@pre + k * l.price }
        always safe(l : Line): l.total = l.units * l.price";
    proves(text, "k * l.price", "l.price");
}

#[test]
fn a_lemma_between_two_steps_is_told_by_the_first() {
    let text = "class Doc { version : Integer = 0  signed : Integer = -1 }
        event New() : Doc
        event Edit(d : Doc) { post: d.version = d.version@pre + 1 }
        event Sign(d : Doc, v : Integer) { pre: v = d.version and d.signed < v  post: d.signed = v }
        never safe(d : Doc, v : Integer): on Sign(d, v) then on Sign(d, v)";
    assert_eq!(proves(text, "d.signed < v", "d.signed <= v"), ["after Sign(d, v): d.signed >= v"]);
}

#[test]
fn a_loop_counts_what_it_makes() {
    let text = "class Box  class Egg  association Holds { role box : Box [1]  role eggs : Egg [*] }
        task box() : Box { post: result.oclIsNew() }
        task none() : Integer { post: result = 0 }
        task egg(b : Box, n : Integer) : Integer {
          post: result = n + 1 and Egg.allInstances()->exists(e | e.oclIsNew() and e.box = b)
        }
        event Pack() {
          merge again  decision full
          start -> b = box() -> n = none() -> again -> full
          full -> [n < 3] n = egg(b, n) -> again
          full -> [else] success
        }
        always safe(b : Box): b.eggs->size() = 3";
    has(&proves(text, "n < 3", "n < 2"), "each time Pack comes back to full: n = b.eggs->size()");
}

#[test]
fn literal_texts_have_their_order() {
    let text =
        "class Item { code : String  constraint early: code < 'm' }  never safe(i : Item): i.code = 'x'";
    proves(text, "'m'", "'y'");
}

/// No conjecture is a polynomial, so the query needs the hint.
const SQUARES: &str = "class Tile { side : Integer = 0  area : Integer = 0  paint : Integer = 0 }
    event Make() : Tile
    event Grow(t : Tile) { post: t.side = t.side@pre + 1 and t.area = t.area@pre + 2 * t.side@pre + 1 }
    event Coat(t : Tile) { post: t.paint = t.paint@pre + 1 }
    never safe(t : Tile): t.side = 1000 and t.area < 1000000";

#[test]
fn a_hint_helps_however_it_is_spelt() {
    let hints = [
        "always hint(t : Tile): t.area = t.side * t.side",
        "never hint(t : Tile): t.area <> t.side * t.side",
        "always hint: Tile.allInstances()->forAll(t | t.area = t.side * t.side)",
        "always hint(t : Tile): t.paint < 2 and t.area = t.side * t.side",
        "always hint(t : Tile, fresh : Boolean): fresh implies t.area = t.side * t.side",
    ];
    for hint in hints {
        assert_eq!(proof(&format!("{SQUARES}\n{hint}"), "query:safe").method, Method::Lemmas, "{hint}");
    }
}

#[test]
fn a_run_that_begins_halfway_refutes_no_lemma_about_the_start() {
    let text = "class Gate { armed : Boolean }  initially Gate.allInstances()->forAll(g | not g.armed)
        event Arm(g : Gate) { post: g.armed }
        event Fire(g : Gate) { pre: g.armed }
        never safe(g : Gate): on Fire(g) without Arm(g)";
    has(&proves(text, "pre: g.armed", "pre: true"), "not g.armed");
}

#[test]
fn a_hint_about_totals_is_used_owner_by_owner() {
    let text = "given class Yard { stock : Integer }  initially Yard.allInstances()->forAll(y | y.stock = 0)
        class Batch { size : Integer  constraint real: size > 0 }
        class Sale { units : Integer }  class Loss { units : Integer }
        association Sells { role batch : Batch [1]  role sales : Sale [*] }
        association Loses { role batch : Batch [1]  role losses : Loss [*] }
        constraint oneYard: Yard.allInstances()->size() = 1
        event Receive(y : Yard, n : Integer) : Batch { post: result.size = n and y.stock = y.stock@pre + n }
        event Sell(y : Yard, b : Batch, n : Integer) : Sale {
          pre: 0 < n and n <= b.size - b.sales.units->sum() - b.losses.units->sum()
          post: result.batch = b and result.units = n and y.stock = y.stock@pre - n
        }
        event Lose(y : Yard, b : Batch, n : Integer) : Loss {
          pre: 0 < n and n + b.sales.units->sum() + b.losses.units->sum() <= b.size
          post: result.batch = b and result.units = n and y.stock = y.stock@pre - n
        }
        always books(y : Yard):
          y.stock + Sale.allInstances().units->sum() = Batch.allInstances().size->sum() - Loss.allInstances().units->sum()
        always withinBatch(b : Batch): b.sales.units->sum() + b.losses.units->sum() <= b.size
        always safe(y : Yard): y.stock >= 0";
    has(
        &proves(text, " - b.losses.units->sum()\n", "\n"),
        "Batch.allInstances()->collect(x | x.size - x.sales",
    );
}

#[test]
fn the_state_of_an_unknown_obeys_what_is_proved() {
    let text = "class Tile { side : Integer = 0  area : Integer = 0  volume : Integer = 0  mark : Integer = 9 }
        event Make() : Tile
        event Grow(t : Tile) {
          post: t.side = t.side@pre + 1 and t.area = t.area@pre + 2 * t.side@pre + 1 and t.mark = t.mark@pre + 1
          post: t.volume = t.volume@pre + t.area@pre
        }
        never open(t : Tile): t.side = 100000 and t.volume.mod(1009) = 5 and t.area.mod(1013) = 7
        always marked(t : Tile): t.mark = t.side + 9
        always squared(t : Tile): t.area >= 0";
    let mut model = model(text);
    let checks: Vec<_> =
        model.checks.iter().filter(|check| check.id.starts_with("query:")).cloned().collect();
    let verdicts: Vec<_> =
        verify(&model, &checks, &effort(600), &|_| {}).into_iter().map(|it| it.verdict).collect();
    let [Verdict::Unknown(open), Verdict::Unreachable(_), Verdict::Unreachable(squared)] = &verdicts[..]
    else {
        panic!("{verdicts:?}")
    };
    let state = State::from(&open.coverage.counterexample.as_ref().unwrap().state);
    let queries = "Tile.allInstances()->forAll(t | t.mark = t.side + 9 and t.area >= 0)".to_string();
    for proved in squared.lemmas.iter().chain([&queries]) {
        let proved = bauml_lang::expression(&mut model, proved, 1, &[]).unwrap().expr;
        assert!(evaluate(&model, &state, &[], &proved).unwrap().is_true());
    }
}

#[test]
fn the_reason_names_a_product_that_was_approximated() {
    let model = model(
        "class Cubes { a : Integer  b : Integer  c : Integer }
        never fermat(s : Cubes): s.a > 0 and s.b > 0 and s.a * s.a * s.a + s.b * s.b * s.b = s.c * s.c * s.c",
    );
    let check = model.checks.iter().find(|check| check.id == "query:fermat").unwrap().clone();
    let Verdict::Unknown(unknown) = verify(&model, &[check], &effort(400), &|_| {}).swap_remove(0).verdict
    else {
        panic!("decided")
    };
    assert!(reasons::of_data(&unknown).reason.contains("a product of two unknowns"));
}

#[test]
fn a_claim_about_a_late_state_is_tried_on_the_states_before_it() {
    let text = "class Pilot { licence : Integer }
        artifact Flight { weight : Integer
            state Planned  state Crewed  state Fuelled  state Boarded  state Airborne { height : Integer }
            initial -> Planned on Plan  Planned -> Planned on Load  Planned -> Crewed on Crew
            Crewed -> Fuelled on Fuel  Fuelled -> Boarded on Board  Boarded -> Airborne on Depart }
        association Flies { role pilot : Pilot [0..1]  role flights : Flight [*] }
        event Plan() : Flight
        event Load(f : Flight, tons : Integer) { post: f.weight = tons }
        event Crew(f : Flight, p : Pilot) { pre: p.licence >= 3 * f.weight  post: f.pilot = p }
        event Fuel(f : Flight)
        event Board(f : Flight)
        event Depart(f : Flight)
        always safe(f : Airborne): f.pilot.licence >= 3 * f.weight";
    let lemmas = proves(
        text,
        "event Board(f : Flight)",
        "event Board(f : Flight) { post: f.weight = f.weight@pre + 1 }",
    );
    assert_eq!(lemmas.len(), 3, "{lemmas:#?}");
    for state in ["Crewed", "Fuelled", "Boarded"] {
        has(&lemmas, &format!("{state}.allInstances()->forAll(x | x.pilot.licence >= 3 * x.weight)"));
    }
    // No earlier state has a height, so there the claim would be about nothing.
    witness(&format!("{text}\nalways high(f : Airborne): f.height > f.weight"), "query:high");
}
