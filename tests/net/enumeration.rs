//! Both token semantics, the data checks, faults, CTL and LTL against plain enumeration.

use std::collections::BTreeSet;

use bauml::net::{self, Detail, Library, Options, Route, Semantics, Status, Strategy};
use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::random::{Atom, CTL, Flow, Formula, LTL, VARIABLES};
use crate::reference::Enumeration;
use crate::support::{check_model, model, patient};

const FORMULAS: usize = 8;

fn generated_checks(flow: &Flow, all: &Enumeration) -> Vec<(String, bool)> {
    let can_finish = all.ctl(&Formula::Unary("EF", Box::new(Formula::Atom(Atom::Finished))));
    let mut expected = vec![
        ("completes:W".to_owned(), can_finish.iter().all(|&can| can)),
        ("proper:W".to_owned(), !all.states.iter().any(|state| state.is_improper())),
        ("safe:W".to_owned(), !all.states.iter().any(|state| state.is_unsafe())),
    ];
    let runs = |action| (0..all.states.len()).any(|state| all.atom(Atom::Fired(action), state));
    expected.extend(flow.actions().into_iter().map(|action| (format!("runs:W.n{action}"), runs(action))));
    expected.extend(
        (0..VARIABLES)
            .map(|variable| (format!("initialised:W.v{variable}"), !all.read_early.contains(&variable))),
    );
    expected
}

/// Whether one of some random runs, each closed into a loop, refutes the formula.
fn is_refuted(all: &Enumeration, formula: &Formula, random: &mut Rng) -> bool {
    (0..30).any(|_| {
        let mut states = vec![0];
        loop {
            let next = *random.choice(&all.successors[states[states.len() - 1]]).unwrap();
            match states.iter().position(|&state| state == next).filter(|_| random.bool()) {
                Some(position) => return !all.ltl(formula, &states, position),
                None => states.push(next),
            }
        }
    })
}

fn agree(random: &mut Rng, semantics: Semantics) {
    let flow = Flow::random(random);
    let injected = random.choice(flow.actions()).unwrap();
    let Some(all) = Enumeration::of(&flow, semantics == Semantics::Uml, injected) else { return };
    let (mut text, mut expected) = (flow.text(), generated_checks(&flow, &all));
    for number in 0..FORMULAS {
        let [branching, linear] = [&CTL, &LTL].map(|operators| Formula::random(random, &flow, operators, 3));
        text += &branching.query(&format!("c{number}"), &CTL, injected);
        text += &linear.query(&format!("l{number}"), &LTL, injected);
        expected.push((format!("query:c{number}"), all.ctl(&branching)[0]));
        expected.extend(is_refuted(&all, &linear, random).then(|| (format!("query:l{number}"), false)));
    }
    let model = model(&[("model.bauml", &text)]);
    let options = |strategy| Options { semantics: Some(semantics), strategy, ..patient() };
    let [auto, search] =
        [Strategy::Auto, Strategy::Search].map(|strategy| check_model(&model, &options(strategy)));
    for (id, passes) in expected {
        let found = auto.get(&id);
        assert_eq!(
            found.status,
            if passes { Status::Pass } else { Status::Fail },
            "{id}: {} in\n{text}",
            found.message
        );
    }
    for (one, other) in auto.0.iter().zip(&search.0) {
        assert!(one.status == other.status && one.status != Status::Unknown, "{} in\n{text}", one.id);
    }

    let subject = Library::new(&model.workflows).subject(0, Some(semantics), Detail::Steps);
    let region = net::confinement(&subject, &[format!("n{injected}")], &patient()).unwrap();
    assert_eq!(
        region.reached.iter().map(|reached| reached.name.clone()).collect::<BTreeSet<_>>(),
        all.infected,
        "{text}"
    );
    for reached in region.reached {
        let (first, last) = (&reached.path[0], &reached.path[reached.path.len() - 1]);
        assert_eq!(
            (&first.name, first.route, &last.name),
            (&format!("n{injected}"), Route::Injection, &reached.name),
            "{text}"
        );
    }
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, max_shrink_iters: 0, ..Config::default() })]

    #[test]
    fn committed_tokens_agree_with_enumeration(seed: u64) {
        agree(&mut Rng::with_seed(seed), Semantics::Token);
    }

    #[test]
    fn offers_agree_with_enumeration(seed: u64) {
        agree(&mut Rng::with_seed(seed), Semantics::Uml);
    }
}
