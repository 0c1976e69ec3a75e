//! The SAT solver against truth tables.

use fastrand::Rng;

use super::*;

const VARIABLES: u32 = 10;

struct NoTheory;

impl Theory for NoTheory {
    fn assume(&mut self, _: Lit) -> Result<(), Conflict> {
        Ok(())
    }

    fn propagate(&mut self, _: &mut Vec<Lit>, _: &mut Budget) -> Result<Result<(), Conflict>, Stop> {
        Ok(Ok(()))
    }

    fn explain(&mut self, _: Lit) -> Vec<Lit> {
        Vec::new()
    }

    fn open_level(&mut self) {}

    fn backtrack(&mut self, _: usize) {}

    fn suggests(&self, _: Lit) -> Option<bool> {
        None
    }
}

/// A solver with this many variables, and after them a true literal on which clauses can be demanded.
fn solver(variables: u32) -> (Sat, Lit) {
    let mut sat = Sat::default();
    (0..variables).for_each(|_| _ = sat.new_lit());
    let root = sat.new_lit();
    sat.add_clause(&[root]);
    (sat, root)
}

fn require(sat: &mut Sat, trigger: Lit, options: &[Lit]) {
    sat.backtrack(0, &mut NoTheory);
    sat.add_clause(&[&[!trigger], options].concat());
    sat.relevancy.demand(trigger, options);
}

fn solve(sat: &mut Sat, assumptions: &[Lit]) -> Outcome {
    sat.backtrack(0, &mut NoTheory);
    sat.start(assumptions);
    let outcome = sat.search(assumptions, &mut NoTheory, &mut Budget::default().with_quota(100_000)).unwrap();
    if let Outcome::Sat = outcome {
        sat.audit(assumptions);
    }
    outcome
}

/// Literals may repeat, or contradict each other.
fn random_lits(rng: &mut Rng, count: usize) -> Vec<Lit> {
    (0..count).map(|_| Lit(rng.u32(..2 * VARIABLES))).collect()
}

/// A row of the truth table has one bit for each variable.
fn holds(row: u32, lit: Lit) -> bool {
    (row >> lit.variable() & 1 == 1) == lit.is_positive()
}

#[test]
fn answers_and_cores_agree_with_the_truth_table_as_clauses_are_added() {
    let (mut models, mut proper_cores) = (0, 0);
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let (mut sat, root) = solver(VARIABLES);
        let mut rows: Vec<u32> = (0..1 << VARIABLES).map(|row| row | 1 << root.variable()).collect();
        let mut clauses = Vec::new();
        while !rows.is_empty() {
            for _ in 0..4 {
                let length = if rng.u8(..12) == 0 { 2 } else { rng.usize(3..=5) };
                let clause = random_lits(&mut rng, length);
                require(&mut sat, root, &clause);
                rows.retain(|&row| clause.iter().any(|&lit| holds(row, lit)));
                clauses.push(clause);
            }
            if rng.u8(..4) == 0 {
                // Problems this small never learn enough for a reduction of their own.
                sat.learnt = usize::MAX;
                sat.reduce_clauses();
                sat.vary(seed);
            }
            let count = rng.usize(..5);
            let assumptions = [random_lits(&mut rng, count), vec![root]].concat();
            let allows = |lits: &[Lit]| rows.iter().any(|&row| lits.iter().all(|&lit| holds(row, lit)));
            match solve(&mut sat, &assumptions) {
                Outcome::Sat => {
                    let is_true = |&lit: &Lit| sat.value(lit) == Some(true);
                    assert!(assumptions.iter().all(is_true) && allows(sat.assigned()), "seed {seed}");
                    assert!(clauses.iter().all(|clause| clause.iter().any(is_true)), "seed {seed}");
                    models += 1;
                }
                Outcome::Unsat(core) => {
                    assert!(
                        core.iter().all(|lit| assumptions.contains(lit)) && !allows(&core),
                        "seed {seed}"
                    );
                    proper_cores += usize::from((2..count).contains(&core.len()));
                }
            }
            let mut fixed = (0..2 * VARIABLES).map(Lit).filter(|&lit| sat.fixed(lit) == Some(true));
            assert!(fixed.all(|lit| !allows(&[!lit])), "seed {seed}");
        }
    }
    assert!(models > 500 && proper_cores > 100, "{models} models, {proper_cores} cores");
}

/// This takes enough conflicts for restarts, and for learnt clauses to be minimised and dropped.
#[test]
fn pigeons_fit_only_when_one_of_them_is_left_out() {
    const HOLES: u32 = 7;
    let (mut sat, _) = solver((HOLES + 1) * HOLES);
    let sits = |pigeon: u32, hole: u32| Lit(2 * (pigeon * HOLES + hole));
    let pigeons: Vec<Lit> = (0..=HOLES).map(|_| sat.new_lit()).collect();
    for (pigeon, &is_there) in (0..).zip(&pigeons) {
        require(&mut sat, is_there, &(0..HOLES).map(|hole| sits(pigeon, hole)).collect::<Vec<_>>());
        for (other, hole) in (0..pigeon).flat_map(|other| (0..HOLES).map(move |hole| (other, hole))) {
            sat.add_clause(&[!sits(pigeon, hole), !sits(other, hole)]);
        }
    }
    let mut tuning = crate::runtime::tuning::Tuning::default();
    tuning.set("learnt-clauses=50").unwrap();
    let Outcome::Unsat(mut core) = tuning.during(|| solve(&mut sat, &pigeons)) else {
        panic!("they all fit")
    };
    core.sort();
    assert_eq!(core, pigeons);
    assert!(sat.reductions > 0);
    for absent in 0..pigeons.len() {
        let others = [&pigeons[..absent], &pigeons[absent + 1..]].concat();
        assert!(matches!(solve(&mut sat, &others), Outcome::Sat));
    }
}

#[test]
fn what_no_assumption_demands_stays_unassigned() {
    let (mut sat, _) = solver(0);
    let [old, new, a, b, c, d] = [(); 6].map(|()| sat.new_lit());
    require(&mut sat, old, &[a, b]);
    require(&mut sat, new, &[c, d]);
    assert!(matches!(solve(&mut sat, &[old]), Outcome::Sat));
    assert!(matches!(solve(&mut sat, &[new, !c]), Outcome::Sat));
    assert_eq!([old, a, b, d].map(|lit| sat.value(lit)), [None, None, None, Some(true)]);
}
