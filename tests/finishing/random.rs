//! On random finite models, each verdict must be that of `AG EF` on the whole state graph.
//!
//! `FINISHING_SEEDS=0..5000` sets the models to try. With `FINISHING_OUT=folder`, each model with a wrong or an unknown
//! verdict is written there.

use std::collections::BTreeMap;

use bauml::runtime::Limits;
use bauml::runtime::tuning::Tuning;
use bauml::verify::{self, Verdict};
use bauml::{Stop, UnknownReason};
use bauml_lang::model::{Goal, Halting};

use crate::graph::Graph;
use crate::{generate, oracle};

/// A check that needs more steps is unknown, which is no fault.
const EFFORT: u64 = 400_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Agreement {
    Stuck,
    Free,
    Unknown,
    Wrong,
}

/// `None` if the model has too many states.
fn compare(generated: &generate::Generated, tuning: &Tuning) -> Option<Vec<(String, Agreement)>> {
    let loaded = bauml_lang::load_text(&generated.text);
    let model = &loaded.model.unwrap_or_else(|| panic!("{}\n{:?}", generated.text, loaded.errors));
    let graph = Graph::of(model, generated)?;
    let checks: Vec<_> =
        model.checks.iter().filter(|check| matches!(check.goal, Goal::Halts(_))).cloned().collect();
    let is_checked = |failure: &Halting| checks.iter().any(|check| check.goal == Goal::Halts(*failure));
    assert!(graph.failures.iter().all(is_checked), "a failure has no check:\n{}", generated.text);
    let limits = Limits { effort: Some(EFFORT), ..Limits::default() };
    let outcomes =
        bauml::on_pool(Some(1), || tuning.during(|| verify::verify(model, &checks, &limits, &|_| {})))
            .unwrap();
    let judge = |verify::Outcome { check, verdict, .. }| {
        let is_stuck = match check.goal {
            Goal::Halts(Halting::State(state)) => !oracle::stuck_in(model, &graph, state).is_empty(),
            Goal::Halts(Halting::Query(query)) => !oracle::stuck_for(model, &graph, &model[query]).is_empty(),
            goal => graph.failures.iter().any(|&failure| goal == Goal::Halts(failure)),
        };
        let agreement = match verdict {
            Verdict::Reachable(_) if is_stuck => Agreement::Stuck,
            Verdict::Unreachable(_) if !is_stuck => Agreement::Free,
            Verdict::Unknown(why) if !matches!(why.reason, UnknownReason::Stopped(Stop::Fault(_))) => {
                Agreement::Unknown
            }
            _ => Agreement::Wrong,
        };
        (format!("{}, which is {}", check.id, if is_stuck { "stuck" } else { "free" }), agreement)
    };
    Some(outcomes.into_iter().map(judge).collect())
}

#[test]
fn verdicts_are_those_of_the_state_graph() {
    let seeds = std::env::var("FINISHING_SEEDS").unwrap_or("0..40".into());
    let (first, last) = seeds.split_once("..").unwrap();
    let (mut counts, mut models, mut wrong) = (BTreeMap::<Agreement, usize>::new(), 0, String::new());
    for seed in first.parse().unwrap()..last.parse::<u64>().unwrap() {
        // Few of these models are hard enough to get to likely invariants, so some are sent there at once.
        let mut tuning = Tuning::default();
        if seed % 4 == 3 {
            tuning.set("steps-before-assuming=0").unwrap();
        }
        // A model with too many states gives way to another, so that each seed is a comparison.
        let candidates = (0..).map(|retry| generate::model(seed + (retry << 32)));
        let (text, compared) = candidates
            .filter_map(|one| Some((compare(&one, &tuning)?, one.text)))
            .map(|(all, text)| (text, all))
            .next()
            .unwrap();
        models += 1;
        compared.iter().for_each(|(_, agreement)| *counts.entry(*agreement).or_default() += 1);
        let Some((check, worst)) =
            compared.iter().max_by_key(|(_, agreement)| *agreement).filter(|one| one.1 >= Agreement::Unknown)
        else {
            continue;
        };
        let text = format!("-- seed {seed}: {worst:?} verdict for {check}\n{text}");
        if let Some(folder) = std::env::var_os("FINISHING_OUT").map(std::path::PathBuf::from) {
            std::fs::create_dir_all(&folder).unwrap();
            std::fs::write(folder.join(format!("{worst:?}-{seed}.bauml")), &text).unwrap();
        }
        wrong.extend((*worst == Agreement::Wrong).then_some(text));
    }
    println!("{models} models: {counts:?}");
    assert!(wrong.is_empty(), "{wrong}");
    let share = |agreement| 100 * counts.get(&agreement).unwrap_or(&0) / counts.values().sum::<usize>();
    assert!(
        models < 100
            || (share(Agreement::Stuck) >= 20
                && share(Agreement::Free) >= 20
                && share(Agreement::Unknown) <= 15),
        "{counts:?}"
    );
}
