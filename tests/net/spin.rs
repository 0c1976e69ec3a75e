//! SPIN must agree on each `ltl` query. This needs `spin` and `cc`, so `.ci/checks/nets.sh` runs it.

use std::path::Path;
use std::process::Command;

use bauml::export::promela;
use bauml::net::{Detail, Library, Options, Semantics, Status};
use bauml_lang::model::Model;
use bauml_lang::workflow::Logic;
use fastrand::Rng;

use crate::random::{Flow, Formula, LTL};
use crate::reference::Enumeration;
use crate::support::{check_model, model, patient};

/// Returns how many queries failed and how many held.
fn agree(name: &str, model: &Model, semantics: Option<Semantics>) -> [usize; 2] {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("spin-{name}"));
    std::fs::create_dir_all(&folder).unwrap();
    let run = |program: &Path, arguments: &[&str]| {
        let output = Command::new(program).args(arguments).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{program:?} in {folder:?}: {output:?}");
        String::from_utf8_lossy(&output.stdout).into_owned()
    };
    let (checked, mut tally) = (check_model(model, &Options { semantics, ..patient() }), [0, 0]);
    for position in 0..model.workflows.len() {
        let queries =
            model.temporal.iter().filter(|query| query.workflow == position && query.logic == Logic::Ltl);
        if queries.clone().next().is_none() {
            continue;
        }
        let subject = Library::new(&model.workflows).subject(position, semantics, Detail::Steps);
        std::fs::write(folder.join("model.pml"), promela::render(&subject, queries.clone()).unwrap())
            .unwrap();
        run(Path::new("spin"), &["-a", "model.pml"]);
        run(Path::new("cc"), &["-w", "-DNOREDUCE", "-o", "pan", "pan.c"]);
        for query in queries {
            let report =
                run(&folder.join("pan"), &["-a", "-w16", "-m20000", "-N", &format!("q_{}", query.name)]);
            assert!(report.contains("errors: ") && !report.contains("too small"), "{report}");
            let (holds, found) =
                (report.contains("errors: 0"), checked.get(&format!("query:{}", query.name)));
            assert_eq!(
                found.status,
                if holds { Status::Pass } else { Status::Fail },
                "{} in {folder:?}",
                query.name
            );
            tally[usize::from(holds)] += 1;
        }
    }
    std::fs::remove_dir_all(folder).unwrap();
    tally
}

#[test]
#[ignore = "needs SPIN"]
fn spin_agrees_on_the_examples() {
    let mut queries = 0;
    for entry in walkdir::WalkDir::new(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples")) {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "bauml") {
            let model = bauml::load(&path, &[]).model.unwrap();
            if !model.temporal.is_empty() {
                queries += agree("example", &model, None).iter().sum::<usize>();
            }
        }
    }
    assert!(queries > 0);
}

#[test]
#[ignore = "needs SPIN"]
fn spin_agrees_on_random_workflows() {
    let (mut random, mut tally) = (Rng::with_seed(7), [0, 0]);
    for semantics in [Semantics::Token, Semantics::Uml].repeat(6) {
        // SPIN needs a finite model.
        let is_finite = |flow: &Flow| {
            Enumeration::of(flow, semantics == Semantics::Uml, 3).is_some_and(|all| all.states.len() > 20)
        };
        let flow = std::iter::repeat_with(|| Flow::random(&mut random)).find(is_finite).unwrap();
        let mut text = flow.text();
        for number in 0..12 {
            let injected = flow.actions()[number % 2];
            text +=
                &Formula::random(&mut random, &flow, &LTL, 3).query(&format!("l{number}"), &LTL, injected);
        }
        let [failed, held] = agree("random", &model(&[("model.bauml", &text)]), Some(semantics));
        tally = [tally[0] + failed, tally[1] + held];
    }
    assert!(tally.iter().all(|&count| count >= 20), "{tally:?}");
}
