//! Random models, on which the verifier must agree with brute force.
//!
//! `RANDOM_SEEDS=0..10000` sets the models to try. With `RANDOM_OUT=folder`, each disagreement is shrunk and
//! written there, and so is each model with an unknown check. `RANDOM_MILLISECONDS` is the effort for a check,
//! in millions of steps. Odd seeds run with some techniques off and some thresholds changed.

#![allow(clippy::unwrap_used, clippy::panic, reason = "a test's helpers fail as the test does")]

mod compare;
mod enumerate;
mod generate;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use bauml::runtime::Limits;
use bauml::{Technique, Threshold, Tuning};
use bauml_lang::model::snapshot::Start;
use bauml_lang::model::{Expr, Model};
use bauml_lang::print;
use compare::{Agreement, Comparison, Trial, compare, shrink};
use generate::Size;

/// A check that needs more effort is unknown, which is no fault.
fn trial(seed: u64) -> Trial {
    let millions: u64 = std::env::var("RANDOM_MILLISECONDS").map_or(100, |text| text.parse().unwrap());
    let (mut tuning, mut random) = (Tuning::default(), fastrand::Rng::with_seed(seed));
    let is_tuned = seed % 2 == 1;
    if is_tuned {
        Technique::ALL.iter().for_each(|&technique| tuning.switch(technique, random.u8(..4) > 0));
        for threshold in Threshold::ALL {
            let (usual, range) = (threshold.default(), threshold.range());
            let value =
                [*range.start(), usual / 4, 2 * usual].get(random.usize(..24)).copied().unwrap_or(usual);
            let value = value.clamp(*range.start(), *range.end());
            tuning.set(&format!("{}={value}", threshold.setting().name)).unwrap();
        }
    }
    Trial { limits: Limits { effort: Some(millions * 1_000_000), ..Limits::default() }, tuning, is_tuned }
}

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("RANDOM_SEEDS") else { return usual };
    let (first, last) = text.split_once("..").unwrap();
    first.parse().unwrap()..last.parse().unwrap()
}

fn folder() -> Option<PathBuf> {
    std::env::var_os("RANDOM_OUT")
        .map(PathBuf::from)
        .inspect(|folder| std::fs::create_dir_all(folder).unwrap())
}

fn agree(size: Size, usual: Range<u64>) -> BTreeMap<Agreement, usize> {
    agree_under(trial, size, usual)
}

fn agree_under(trial: fn(u64) -> Trial, size: Size, usual: Range<u64>) -> BTreeMap<Agreement, usize> {
    let (mut counts, mut faults) = (BTreeMap::new(), Vec::new());
    for seed in seeds(usual) {
        let (text, model) = generate::model(seed, size);
        let comparisons = compare(&model, &model.checks, size, &trial(seed));
        comparisons.iter().for_each(|one| *counts.entry(one.agreement).or_default() += 1);
        if seed % 100 == 99 {
            println!("{size:?} up to {seed}: {counts:?}");
        }
        let Some(worst) = comparisons.iter().rev().max_by_key(|one| one.agreement) else { continue };
        let line = |one: &Comparison| {
            format!("-- {size:?} {seed}: {:?} of {} ({})\n", one.agreement, one.check, one.detail)
        };
        let title: String =
            comparisons.iter().filter(|one| one.agreement >= Agreement::Unknown).map(line).collect();
        if let Some(folder) = folder().filter(|_| worst.agreement >= Agreement::Unknown) {
            let text =
                if worst.agreement.is_fault() { shrink(&text, worst, &trial(seed)) } else { text.clone() };
            std::fs::write(
                folder.join(format!("{:?}-{size:?}-{seed}.bauml", worst.agreement)),
                title.clone() + &text,
            )
            .unwrap();
        }
        faults.extend(worst.agreement.is_fault().then_some(title));
    }
    println!("{size:?}: {counts:?}");
    assert!(faults.is_empty(), "{}", faults.concat());
    counts
}

#[test]
fn a_variable_may_get_its_type_through_a_second_root() {
    for seed in [4196, 4617] {
        assert!(agree(Size::Finite, seed..seed + 1)[&Agreement::Reached] > 0);
    }
}

#[test]
fn finite_models_agree_with_brute_force() {
    let counts = agree(Size::Finite, 0..15);
    let share = |agreement| 100 * counts.get(&agreement).unwrap_or(&0) / counts.values().sum::<usize>();
    assert!(share(Agreement::Reached) >= 30 && share(Agreement::Proved) >= 10, "{counts:?}");
}

/// Every model counts as large, and the prover has the first word. Every second one has each step split into its cases.
#[test]
fn proofs_by_narrowed_solvers_agree_with_brute_force() {
    fn narrowed(seed: u64) -> Trial {
        let mut tuning = Tuning::default();
        let split = (seed % 2 == 1).then_some("case-split-quota=1");
        for setting in ["large-model=0", "first-length=0", "length-before-lemmas=0"].into_iter().chain(split)
        {
            tuning.set(setting).unwrap();
        }
        Trial { tuning, is_tuned: true, ..trial(seed) }
    }
    assert!(agree_under(narrowed, Size::Finite, 20..26).contains_key(&Agreement::Proved));
}

#[test]
fn nothing_proved_of_an_unbounded_model_is_reached() {
    let counts = agree(Size::Unbounded, 0..10);
    assert!(counts.contains_key(&Agreement::ProvedUnopposed), "{counts:?}");
}

/// The start is a state that some run reaches, so its classes and `initially` conditions are not those of the model's own.
#[test]
fn checks_from_a_given_state_agree_with_brute_force() {
    let mut counts = BTreeMap::<_, usize>::new();
    for seed in seeds(0..4) {
        let (text, mut model) = generate::model(seed, Size::Finite);
        let Some(state) = enumerate::glance(&model).states().last().map(|state| state.to_snapshot(&model))
        else {
            continue;
        };
        model.start_in(Start { state, names: BTreeMap::new() });
        for one in compare(&model, &model.checks, Size::Finite, &trial(seed)) {
            assert!(
                !one.agreement.is_fault(),
                "{seed}: {:?} of {} ({})\n{text}",
                one.agreement,
                one.check,
                one.detail
            );
            *counts.entry(one.agreement).or_default() += 1;
        }
    }
    println!("from a state: {counts:?}");
    assert!(
        counts.contains_key(&Agreement::Reached) && counts.contains_key(&Agreement::Proved),
        "{counts:?}"
    );
}

#[test]
fn the_searches_on_concrete_states_agree_with_brute_force_when_they_come_first() {
    for seed in seeds(0..4) {
        let ((text, model), mut trial) = (generate::model(seed, Size::Finite), trial(2 * seed));
        ["unrolled-at-first=0", "built-at-first=0", "first-quota=100"]
            .iter()
            .for_each(|setting| trial.tuning.set(setting).unwrap());
        for one in compare(&model, &model.checks, Size::Finite, &Trial { is_tuned: true, ..trial }) {
            assert!(
                !one.agreement.is_fault(),
                "{seed}: {:?} of {} ({})\n{text}",
                one.agreement,
                one.check,
                one.detail
            );
        }
    }
}

#[test]
fn printed_ocl_parses_back_to_the_same_tree() {
    /// The operations from the outside in, less the conversions that printing may spell out.
    fn shape(expr: &Expr) -> Vec<String> {
        let mut parts = Vec::new();
        expr.walk(&mut |part| match &part.kind {
            bauml_lang::model::ExprKind::Operation { op, .. } => parts.push(format!("{op:?}")),
            other => parts.push(format!("{:?}", std::mem::discriminant(other))),
        });
        parts.retain(|part| !["And", "Or"].contains(&part.as_str()) && !part.starts_with("Convert"));
        parts
    }
    for seed in seeds(0..100) {
        let (_, model) = generate::model(seed, Size::Finite);
        let rules = model.constraints.iter().map(|constraint| &constraint.body);
        for expr in rules.chain(model.tasks.iter().flat_map(|task| &task.pre)) {
            let text = print::expression(&model, expr);
            let free: Vec<_> = expr
                .free_variables()
                .into_iter()
                .map(|id| (model[id].name.clone(), model[id].ty.clone()))
                .collect();
            let again = bauml_lang::expression(&mut Model::clone(&model), &text, 1, &free);
            assert_eq!(again.map(|again| shape(&again.expr)), Ok(shape(expr)), "{text}");
        }
    }
}

#[test]
#[ignore = "writes unbounded models to RANDOM_OUT, for second_opinion.py"]
fn write_models() {
    for seed in seeds(0..2000) {
        std::fs::write(
            folder().unwrap().join(format!("{seed}.bauml")),
            generate::model(seed, Size::Unbounded).0,
        )
        .unwrap();
    }
}
